"""Reading a choice from a reply. What is ambiguous is `unreadable`, never guessed."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass, replace
from math import isfinite
from typing import Any

from .. import limits
from ..files import NUMBER, readings
from ..games.game import Choice, Game
from .loose_json import CutOff, objects

STATUSES = ("valid", "unreadable", "illegal", "truncated", "refused")
DECISION_KEYS = ("final_decision", "choice", "decision", "action", "answer", "response")
STEP_KEYS = ("chosen_number", "chosen_action", "choice", "action", "number")
LONGEST_ANSWER = 500
THINKING = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)
RESPONSE = re.compile(r"<\s?(/?)\s?response\s?>", re.IGNORECASE)
DENIAL = re.compile(r"\b(?:not|no|never|avoid|neither|except|but)\b|n['’]t\b", re.IGNORECASE)
VAGUE = re.compile(
    r"\b(?:or|half|hundred|thousand|million|k|percent|less|more|lower|higher)\b|[<>≤≥^±√%]|\dk\b",
    re.IGNORECASE,
)
CLAUSE = re.compile(r"[,.;:!()\n—–]| - |\b(?:because|since|as)\b", re.IGNORECASE)
# The words that may stand beside a choice. With others, as in 'undercut 20', it may be no choice.
PLAIN = frozenset(
    """i d ll m we am my our the a an is be it will would choose chooses pick play request ask for
    select take go going with name guess say to final answer choice decision response number
    amount action option strategy row column about around approximately approx roughly exactly so
    therefore thus of this round""".split()
)


@dataclass(frozen=True, slots=True)
class Reading:
    """`choice` is None unless `status` is `valid`. `steps` holds a trace's choices, in order."""

    choice: Choice
    status: str
    steps: tuple[Choice, ...] | None = None


UNREADABLE, ILLEGAL = Reading(None, "unreadable"), Reading(None, "illegal")
TRUNCATED, REFUSED = Reading(None, "truncated"), Reading(None, "refused")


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


def counts(game: Game, seat: int) -> bool:
    """Whether the model is asked for a number."""
    return game.numeric(seat) and all(readings(game.label(a)) for a in game.actions(seat))


def read_answer(text: str, game: Game, seat: int = 1) -> Reading:
    """The one action that a short answer names."""
    if len(text := text.strip()) > LONGEST_ANSWER:
        return UNREADABLE
    for action in game.actions(seat):
        if text == game.label(action):
            return Reading(action, "valid")
    text = re.sub(r"\\(?:boxed|text\w*|math\w*|approx)", " ", text).replace("{,}", ",")
    text = unicodedata.normalize("NFKC", re.sub("[⁰¹²³⁴-⁹¼-¾⅐-⅞]", "^", text))
    return (read_number if counts(game, seat) else read_name)(text, game, seat)


def read_number(text: str, game: Game, seat: int) -> Reading:
    text = re.sub(r"\\d?frac\{([^{}]*)\}\{([^{}]*)\}", r"\1/\2", re.sub("[−–—]", "-", text))
    text = re.sub(r"-[$€£₪]", "-", text.replace("\\,", " ").replace("⁄", "/"))
    numbers = NUMBER.findall(text)
    if DENIAL.search(text) or VAGUE.search(text) or re.search(r"[^\W\d]\d", NUMBER.sub("0", text)):
        return UNREADABLE
    if not stands_plainly(NUMBER.sub("\0", text), unit=True):
        return UNREADABLE
    if len(numbers) == 2 and re.search(r"\s*/\s*".join(map(re.escape, numbers)), text):
        tops, bottoms = (readings(number).values() for number in numbers)
        return judge({top / bottom for top in tops for bottom in bottoms if bottom}, game, seat)
    joined = re.search(r"/|\d-[^\W\d]|[^\W\d]{2}-\d", text)  # as in #DIV/0! or 3-Feb
    found = readings(numbers[0]) if len(numbers) == 1 and not joined else {}
    if "." in found and ("." in numbers[0] or numbers[0].endswith(",000")):  # English usage
        return judge({found["."]}, game, seat)
    return judge(set(found.values()), game, seat)


def judge(values: set[float], game: Game, seat: int) -> Reading:
    """Of the values that a number may stand for, the only legal one."""
    if not (values := {value for value in values if isinstance(value, int) or isfinite(value)}):
        return UNREADABLE
    if actions := game.actions(seat):
        legal = [action for action in actions if readings(game.label(action))["."] in values]
    else:
        legal = [float(value) for value in values if game.legal(value, seat)]
    return Reading(legal[0], "valid") if len(legal) == 1 else UNREADABLE if legal else ILLEGAL


def read_name(text: str, game: Game, seat: int) -> Reading:
    own = {game.label(action): action for action in game.actions(seat)}
    for spelling in (words, lambda label: words(label)[-1:]):  # 'Option A' may come back as 'A'
        exact = [action for label, action in own.items() if spelling(label) == words(text) != []]
        if len(exact) == 1:
            return Reading(exact[0], "valid")
    named, marked = mentioned(text, list(own))
    if DENIAL.search(text) or re.search(r"(?i)\bor\b|/", text) or len(named) > 1:
        return UNREADABLE
    if named:
        return Reading(own[named[0]], "valid") if stands_plainly(marked) else UNREADABLE
    others = [game.label(action) for action in game.actions(3 - seat)]
    letter = all(len(label) == 1 for label in own) and [len(w) for w in words(text)] == [1]
    return ILLEGAL if letter or len(mentioned(text, others)[0]) == 1 else UNREADABLE


def stands_plainly(marked: str, unit: bool = False) -> bool:
    """Whether each clause with a mark only states a choice. One word after it may be a `unit`."""
    marked = re.sub(r"\0\W?[^\W\d]+", "\0", marked) if unit else marked
    return all(PLAIN.issuperset(words(c)) for c in CLAUSE.split(marked) if "\0" in c)


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def mentioned(text: str, labels: list[str]) -> tuple[list[str], str]:
    """The labels that stand in `text` as whole words, and the text with a mark in their place."""
    named, text = [], text.replace("_", " ")
    for label in sorted(labels, key=len, reverse=True):
        name = re.escape(label.replace("_", " "))
        if len(label) > 1:
            name = f"(?i:{name})"
        elif label.upper() in "AI":  # in lower case before a word, or as I, it is English
            word = "(?! [a-z]|['’])"
            name = (
                f"(?i:{name}){word}" if label == "I" else f"(?:{name.upper()}|{name.lower()}{word})"
            )
        else:
            name = f"(?<!['’.])(?i:{name})"
        text, times = re.subn(rf"(?<!\w){name}(?!\w)", "\0", text)
        named += [label] * bool(times)
    return named, text
