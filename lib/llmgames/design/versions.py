"""Versions of a prompt. A version is the alternatives of one name, in every part that has it."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

from ..errors import InputError
from ..files import read_text
from .checks import check
from .condition import Condition
from .prompt import Prompt, read_part

MANY = 30  # versions, from which a verdict is about the model and not about its prompts
FOLDER = "versions"  # beside a prompt's file, it may hold the versions under the same name
INCLUDE = re.compile(r"^--- INCLUDE (\w+\.txt)$", re.MULTILINE)
Versions = dict[str, Prompt]


def versions_of(prompt: Prompt, conditions: Sequence[Condition]) -> Versions:
    """Each version as a prompt of its own, for the cells that use `prompt`.

    Those kept apart count only if the first sends just what `prompt` does in each cell, so that
    they never undo an edit to it, or to a factor's text.
    """
    factors = {name.lower() for name in conditions[0].cell}
    apart = prompt.path and prompt.path.parent / FOLDER / prompt.path.name
    if apart and apart.is_file():
        kept = split(read_with_includes(apart), {*factors, *prompt.wordings})
        if kept and can_stand_in(next(iter(kept.values())), conditions):
            return kept
    return split(prompt, factors)


def read_with_includes(path: Path) -> Prompt:
    """A line `--- INCLUDE name.txt` stands for the parts in that file of the folder `shared`."""

    def parts(line: re.Match[str]) -> str:
        return re.sub(r"\A(#.*\n)+", "", read_text(path.parent / "shared" / line[1]))

    return Prompt.parse(INCLUDE.sub(parts, read_text(path)), path)


def split(prompt: Prompt, fixed: set[str]) -> Versions:
    """The `fixed` parts keep all their alternatives. A version that repeats another is dropped."""
    varied = {part: names for part, names in prompt.wordings.items() if part not in fixed}
    parts = {title: read_part(title, text, prompt.source) for title, text in prompt.parts.items()}
    found: dict[object, tuple[str, Prompt]] = {}
    for name in dict.fromkeys(name for names in varied.values() for name in names):
        used = {part: name if name in names else names[0] for part, names in varied.items()}
        own = {
            title: part.text
            for title, part in parts.items()
            if part.wording in (None, used.get(part.name, part.wording))
        }
        said = frozenset((parts[t].name, parts[t].conditions, text) for t, text in own.items())
        found.setdefault(said, (name, replace(prompt, parts=own)))
    return dict(found.values())


def can_stand_in(prompt: Prompt, conditions: Sequence[Condition]) -> bool:
    try:
        prompt.check_factors(conditions[0].texts)
        return all(worded(each, prompt).shown() == each.shown() for each in conditions)
    except InputError:  # it needs a factor that this design lacks
        return False


def worded(condition: Condition, prompt: Prompt) -> Condition:
    """Unlike `replace`, this keeps the trial runs of the game, which no wording changes."""
    other = copy(condition)
    vars(other).update(prompt=prompt)
    return other


def checked_names(
    offered: Mapping[Prompt, Versions], conditions: Sequence[Condition], design: str
) -> tuple[str, ...]:
    """In a shuffle that the names alone decide, so that designs with the same names are paired."""
    first, *others = offered.values()
    if any(own.keys() != first.keys() for own in others):
        raise InputError(f"Design {design}: give all its prompts versions of the same names.")
    if len(first) < 2:
        raise InputError(
            f"Design {design} has one wording: its prompt has no versions, or an edit to it or "
            "to a factor's text has left them behind. Write parts such as '--- PART opening: "
            "v02', or let lg.reword write them."
        )
    names = sorted(first, key=lambda name: sha256(name.encode()).digest())
    # Each must tell apart all that the prompt does, among the first cell and its neighbours.
    near = [c for c in conditions if len(c.cell.items() - conditions[0].cell.items()) <= 1]
    distinct = {repr(condition.shown()): condition for condition in reversed(near)}.values()
    for name in names:
        where = f"{design}, in version {name},"
        check(worded(conditions[0], first[name]), where)
        seen: dict[str, object] = {}
        for condition in distinct:
            shown = worded(condition, offered[condition.prompt][name]).shown()
            same = seen.setdefault(repr(shown), condition.cell)
            if same != condition.cell:
                raise InputError(
                    f"Design {where} reads the same in the cells {condition.cell} and {same}. "
                    "Give that version the placeholder or the part that it lacks."
                )
    return tuple(names)
