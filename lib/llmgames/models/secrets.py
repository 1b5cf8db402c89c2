"""API keys: where they come from, and keeping them out of all that is written."""

import os
import re
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from .. import home
from ..files import read_text

SHORTEST = 8  # anything shorter is a dummy, and replacing it would mangle replies
CLOUDS = {"azure": ("AZURE_",), "bedrock": ("AWS_",), "vertex": ("VERTEX", "GOOGLE_APPLICATION_")}


def environment() -> dict[str, str]:
    """The environment, over the compendium's own `.env`. No other folder's is read."""
    path = (home.nearest() or Path.cwd()) / ".env"
    saved = (
        dotenv_values(stream=StringIO(read_text(path)), interpolate=False) if path.is_file() else {}
    )
    pairs = [*saved.items(), *os.environ.items()]
    return {name: value.strip() for name, value in pairs if value and value.strip()}


def cloud_settings(route: str) -> dict[str, str]:
    """What a cloud needs beside a key, such as its address, region or credentials."""
    starts = CLOUDS.get(route.partition("_")[0], ())
    return {name: value for name, value in environment().items() if name.startswith(starts)}


class Scrubber:
    """Replaces the key in use, by value, wherever a server echoes it."""

    def __init__(self, key: str | None, api_base: str | None, cloud: dict[str, str]) -> None:
        password = re.search(r"://[^/:@]*:([^/@]+)@", api_base or "")
        found = [key, password[1] if password else None]
        found += [value for name, value in cloud.items() if re.search("KEY|SECRET|TOKEN", name)]
        self._secrets = [secret for secret in found if secret and len(secret) >= SHORTEST]

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text
