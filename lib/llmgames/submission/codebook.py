"""What each column of a table of decisions means."""

import tomllib
from collections.abc import Collection
from functools import cache
from pathlib import Path

from ..design.design import Design


@cache
def meanings() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


def meaning(column: str, design: Design) -> str:
    if column in design.levels:
        kind = "A counterbalanced factor" if column in design.balance else "A factor"
        return f"{kind} of the design: {listed(design.levels[column])}"
    for name, text in meanings().items():
        start, open_ended, _ = name.partition("<action>")
        if open_ended and column.startswith(start):
            return text.replace("<action>", column.removeprefix(start))
        if column in (name, f"{name}_"):  # it gives way to a factor of its name
            return text
    return "A column of an imported file"


def listed(levels: Collection[object], most: int = 20) -> str:
    return "; ".join(map(str, list(levels)[:most])) + "; …" * (len(levels) > most)
