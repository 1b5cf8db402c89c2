"""API keys: where they come from, and keeping them out of all that is written."""

import os
import re
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from .. import home
from ..files import read_text

SHORTEST = 8  # anything shorter is a dummy, and replacing it would mangle replies


def environment() -> dict[str, str]:
    """The environment, over the compendium's own `.env`. No other folder's is read."""
    path = (home.nearest() or Path.cwd()) / ".env"
    saved = (
        dotenv_values(stream=StringIO(read_text(path)), interpolate=False) if path.is_file() else {}
    )
    pairs = [*saved.items(), *os.environ.items()]
    return {name: value.strip() for name, value in pairs if value and value.strip()}


class Scrubber:
    """Replaces the key in use, by value, wherever a server echoes it."""

    def __init__(self, key: str | None, api_base: str | None) -> None:
        password = re.search(r"://[^/:@]*:([^/@]+)@", api_base or "")
        found = [key, password[1] if password else None]
        self._secrets = [secret for secret in found if secret and len(secret) >= SHORTEST]

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[secret]")
        return text
