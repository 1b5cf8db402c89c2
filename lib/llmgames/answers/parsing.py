"""Finding the answer in a reply: past its thinking, inside its tags or its JSON."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .. import limits
from ..files import NUMBER, readings
from ..games.game import Choice, Game
from .loose_json import CutOff, objects
from .reading import (
    ILLEGAL,
    LONGEST_ANSWER,
    REFUSED,
    TRUNCATED,
    UNREADABLE,
    Reading,
    counts,
    judge,
    read_answer,
)

STATUSES = ("valid", "unreadable", "illegal", "truncated", "refused")
DECISION_KEYS = ("final_decision", "choice", "decision", "action", "answer", "response")
STEP_KEYS = ("chosen_number", "chosen_action", "choice", "action", "number")
THINKING = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
RESPONSE = re.compile(r"<\s?(/?)\s?response\s?>", re.IGNORECASE)


def parse(reply: str | None, game: Game, seat: int = 1, finish: str = "stop") -> Reading:
    """The choice in the last `<response>` tags, or in a JSON object, outside any thinking."""
    if finish in ("refusal", "content_filter"):
        return REFUSED
    if len(reply or "") > limits.REPLY_CHARACTERS:
        return UNREADABLE
    text, _, unfinished = split_thinking(reply or "")
    if finish == "length" or unfinished:
        return TRUNCATED
    tagged, left_open = last_response(text)
    try:
        if left_open is not None and (
            tagged is None or NUMBER.search(left_open) or "{" in left_open
        ):
            return read_json(left_open, game, seat) or TRUNCATED
        if tagged is not None:
            found = read_json(tagged, game, seat) or read_answer(tagged, game, seat)
            return found if found.steps else replace(found, steps=steps_beside(text, game, seat))
        return read_json(text, game, seat) or read_bare(text, game, seat)
    except CutOff:
        return TRUNCATED


def split_thinking(reply: str) -> tuple[str, str, bool]:
    """The answer, the thinking, and whether the reply ends while still thinking."""
    answer: list[str] = []
    thoughts: list[str] = []
    thinking, position = False, 0
    for tag in THINKING.finditer(reply):
        (thoughts if thinking else answer).append(reply[position : tag.start()])
        if tag[1] and not thinking:  # some servers drop the opening tag
            thoughts += answer
            answer = []
        thinking, position = not tag[1], tag.end()
    (thoughts if thinking else answer).append(reply[position:])
    return "".join(answer), "\n".join(thoughts), thinking


def last_response(text: str) -> tuple[str | None, str | None]:
    """What the last filled pair of tags holds, and what follows a tag that never closes."""
    content, start = None, None
    for tag in RESPONSE.finditer(text):
        if tag[1] and start is not None:
            inside = text[start : tag.start()]
            content = inside if inside.strip() or content is None else content
        start = None if tag[1] else tag.end()
    return content, None if start is None else text[start:]


def read_json(text: str, game: Game, seat: int) -> Reading | None:
    """The last object's decision, unless an earlier one decides otherwise."""
    found = []
    for pairs in objects(text, DECISION_KEYS):
        if name := next((name for name in DECISION_KEYS if name in pairs), None):
            steps = read_steps(pairs.get("reasoning_steps"), game, seat)
            reading = read_value(pairs[name], game, seat)
            found.append(replace(reading, steps=steps) if steps else reading)
    if len({reading.choice for reading in found if reading.status == "valid"}) > 1:
        return UNREADABLE
    return found[0] if found else None


def steps_beside(text: str, game: Game, seat: int) -> tuple[Choice, ...] | None:
    """A trace that stands outside the tags that hold the choice."""
    with suppress(CutOff):
        for pairs in objects(text, ["reasoning_steps"]):
            return read_steps(pairs.get("reasoning_steps"), game, seat) or None
    return None


def read_steps(steps: Any, game: Game, seat: int) -> tuple[Choice, ...] | None:
    """Each step's choice; None for a step that names none."""
    if not isinstance(steps, list):
        return None
    values = [next((s[k] for k in STEP_KEYS if k in s), None) for s in steps if isinstance(s, dict)]
    return tuple(read_step(value, game, seat) for value in values)


def read_step(value: Any, game: Game, seat: int) -> Choice:
    """A step past the end of a range is held at that end, as a level is."""
    found = read_value(value, game, seat)
    if found == ILLEGAL and not game.actions(seat) and "." in (number := readings(str(value))):
        return float(min(max(number["."], game.bounds[0]), game.bounds[1]))
    return found.choice


def read_value(value: Any, game: Game, seat: int) -> Reading:
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return UNREADABLE
    if not isinstance(value, str) and counts(game, seat):
        return judge({value}, game, seat)
    return read_answer(str(value), game, seat)


def read_bare(text: str, game: Game, seat: int) -> Reading:
    """With neither tags nor JSON, only a reply that is nothing but an action is read."""
    bare = text.strip(" \t\n*_`\"'.!")
    names = {game.label(action).casefold() for action in game.actions(seat)}
    is_action = bare.casefold() in names or (counts(game, seat) and readings(bare[:LONGEST_ANSWER]))
    return read_answer(text, game, seat) if is_action else UNREADABLE
