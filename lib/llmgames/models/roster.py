"""The named models of a compendium, from `data/models.toml`."""

import re
import tomllib
from pathlib import Path
from typing import Any

from ..errors import InputError, unknown
from ..files import read_text
from .model import Model


def read_roster(path: Path) -> dict[str, Model]:
    """One model for each `[name]` table, in the file's order."""
    text = re.sub("[\xa0\u202f]", " ", read_text(path))
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Put text in straight quotes, write decimals "
            "with a point, and give each model once."
        ) from None
    roster: dict[str, Model] = {}
    for name, table in tables.items():
        settings: dict[str, Any] = (
            {k.strip().lower(): v for k, v in table.items()} if isinstance(table, dict) else {}
        )
        if "id" not in settings:
            raise InputError(
                f'{path}: [{name}] needs a line like id = "openai/gpt-4o-mini". If its name holds '
                'a dot, quote it, as in ["my-1.5b"].'
            )
        if len(settings) < len(table) or name.strip().casefold() in map(str.casefold, roster):
            raise InputError(f"{path}: [{name}] or one of its settings is there twice. Keep one.")
        settings = {k: v.strip() if isinstance(v, str) else v for k, v in settings.items()}
        for key in settings.keys() & {"answer", "temperature", "logprobs", "structure"}:
            settings[key] = (
                settings[key].lower() if isinstance(settings[key], str) else settings[key]
            )
        settings.setdefault("name", name.strip())
        try:
            roster[name.strip()] = Model(**settings)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return roster


def look_up(name: str, path: Path) -> Model:
    """A roster model in any letter case, or any litellm id such as `openai/gpt-4o-mini`."""
    roster = read_roster(path)
    for key, model in roster.items():
        if key.casefold() == name.strip().casefold():
            return model
    if "/" in name:
        return next((model for model in roster.values() if model.id == name), None) or Model(name)
    raise unknown("model", name, roster, path.name)
