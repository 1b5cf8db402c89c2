"""The named models of a compendium, from `data/models.toml`."""

import re
import tomllib
from datetime import date
from pathlib import Path
from typing import Any

from ..errors import InputError, unknown
from ..files import read_text
from . import weights
from .model import Model


def roster_text(path: Path) -> str:
    return re.sub("[\xa0\u202f]", " ", read_text(path))


def read_roster(path: Path) -> dict[str, Model]:
    """One model for each `[name]` table, in the file's order."""
    try:
        tables = tomllib.loads(roster_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text in straight quotes, write decimals "
            "with a point, and give each model once."
        ) from None
    roster: dict[str, Model] = {}
    if isinstance(tables.get("checked"), date):  # the day of its facts
        del tables["checked"]
    for name, table in tables.items():
        settings = tidied(table) if isinstance(table, dict) else {}
        if "id" not in settings:
            raise InputError(
                f'{path}: [{name}] needs a line like id = "openai/gpt-4o-mini". If its name holds '
                'a dot, quote it, as in ["my-1.5b"].'
            )
        if len(settings) < len(table) or name.strip().casefold() in map(str.casefold, roster):
            raise InputError(f"{path}: [{name}] or one of its settings is there twice. Keep one.")
        settings.setdefault("name", name.strip())
        if str(settings["id"]).startswith(weights.GGUF):  # a path starts at the compendium
            source = settings.get("weights") or settings["id"].removeprefix(weights.GGUF)
            if (file := path.parent.parent / source).is_file():
                settings["weights"] = str(file)
        try:
            roster[name.strip()] = Model(**settings)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return roster


def tidied(table: dict[str, Any]) -> dict[str, Any]:
    """Without stray spaces, and in small letters wherever capitals mean nothing."""
    settings = {key.strip().lower(): value for key, value in table.items()}
    for key, value in settings.items():
        if isinstance(value, str):
            keyword = key in ("answer", "temperature", "logprobs", "structure")
            settings[key] = value.strip().lower() if keyword else value.strip()
    return settings


def look_up(name: str, path: Path) -> Model:
    """A roster model in any letter case; a GGUF file; a model that Ollama has; or any litellm id."""
    roster = read_roster(path)
    named = [model for key, model in roster.items() if key.casefold() == name.strip().casefold()]
    if found := named or [model for model in roster.values() if model.id == name]:
        return found[0]
    if name.lower().endswith(".gguf"):
        return Model(weights.GGUF + name.removeprefix(weights.GGUF))
    pulled = re.sub("^ollama(_chat)?/", "", name)
    if weights.manifest(pulled):
        return Model(weights.PULLED + pulled)
    if "/" in name:  # DeepSeek's own service refuses a schema, so no reply is logged under one
        return Model(name, structure="object" if name.startswith("deepseek/") else "schema")
    raise unknown("model", name, roster, f"{path.name} or among those that Ollama has pulled")
