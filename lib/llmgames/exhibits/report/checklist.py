"""The items of the GUIDE-LLM checklist that only an author can answer."""

import tomllib
from pathlib import Path

from ...errors import InputError, check_names
from ...files import read_text

FILE = Path("data/checklist.toml")
ITEMS = "tuning", "personal_data", "checks", "sharing", "funding"


def answers_in(root: Path) -> dict[str, str]:
    """What the compendium's author has answered."""
    if not (path := root / FILE).is_file():
        return {}
    try:
        answers = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise InputError(f'{path} is not valid TOML: {error}. Write funding = "None."') from None
    check_names("item", answers, ITEMS, str(path))
    return {name: str(text) for name, text in answers.items()}
