"""Finding the answer in a reply: past its thinking, inside its tags or its JSON."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from .. import limits
from ..files.numerals import NUMBER, readings
from ..games.game import Choice, Game
from .loose_json import CutOff, objects, strict
from .reading import ILLEGAL, REFUSED, TRUNCATED, UNREADABLE, Reading, counts, judge, read_answer
from .wording import are_plain, words

STATUSES = ("valid", "unreadable", "illegal", "truncated", "refused")
DECISION_KEYS = ("final_decision", "choice", "decision", "action", "answer", "response")
STEP_KEYS = ("chosen_number", "chosen_action", "choice", "action", "number")
MARKERS = r"""(?P<closes> </NAME> | \[/think\] | ◁/think▷ | <\|end_of_thought\|>
        | <\|channel\|>final<\|message\|> | <\|end_thinking\|> )
    | <NAME> | \[think\] | ◁think▷ | <\|begin_of_thought\|>
    | <\|channel\|>analysis<\|message\|> | <\|start_thinking\|>"""
ANY_NAME = r"(?:[\w-]{1,30}:)?(?:think|thinking|thoughts?|reasoning|scratchpad)"
THINKING = re.compile(MARKERS.replace("NAME", ANY_NAME), re.IGNORECASE | re.VERBOSE)
# What a chat drops from its subject's own earlier replies. The rest reaches log keys, so this stays.
CHAT_THINKING = re.compile(
    MARKERS.replace("NAME", "(?:seed:)?(?:think|thinking|thought)"), THINKING.flags
)
ALSO_PROSE = ("[think]", "<reasoning>")  # these open thinking only at the start, or if it is closed
OVERFLOW = "overflow"  # the finish of a call whose prompt a player's text made too long
MARKED = re.compile("[<[◁]")  # how every marker of thinking starts, and far quicker to look for
SPECIAL_TOKEN = re.compile(r"<\|\w{1,30}\|>")
RESPONSE, ANSWER = (
    re.compile(rf"<\s?(/?)\s?{tag}\s?>", re.IGNORECASE) for tag in ("response", "answer")
)
BOXED = re.compile(r"\\boxed\s?\{((?:[^{}]|\{[^{}]{0,99}\}){1,99})\}")
Parser = Callable[[str], Choice]  # a user's own: from a reply's text to its choice, or to None


def parse(
    reply: str | None, game: Game, seat: int = 1, finish: str = "stop", parser: Parser | None = None
) -> Reading:
    """The choice outside any thinking: in the last tags, in a JSON object, or plainly stated.

    Returns `.choice`, `.status` and a trace's `.steps`.
    seat: whose actions are legal.
    finish: why the reply ended. "length" makes it truncated, and "refusal" refused.
    parser: a function from the text to its choice, or to None, in place of our rules.
    """
    text = finished(reply or "", finish)
    if isinstance(text, Reading):
        return text
    if parser:
        try:
            return read_own(parser(text.strip()), game, seat)
        except Exception as error:
            cure = "Let it return None for a reply that it cannot read"
            error.add_note(f"Your parser was given a reply that ends {text[-200:]!r}. {cure}.")
            raise
    tagged, left_open = last_response(text, RESPONSE if RESPONSE.search(text) else ANSWER)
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


def finished(reply: str, finish: str) -> str | Reading:
    """A reply less its thinking; or what is wrong with it, whatever it says."""
    if finish in ("refusal", "content_filter"):
        return REFUSED
    if len(reply) > limits.REPLY_CHARACTERS:
        return UNREADABLE
    text, _, unfinished = split_thinking(reply)
    return TRUNCATED if finish in ("length", OVERFLOW) or unfinished else text


def split_thinking(reply: str, markers: re.Pattern[str] = THINKING) -> tuple[str, str, bool]:
    """The answer, the thinking, and whether the reply ends while still thinking."""
    if not MARKED.search(reply):
        return reply, "", False
    answer: list[str] = []
    thoughts: list[str] = []
    thinking, position = False, 0
    tags = list(markers.finditer(reply))
    closed = {tag[0].lower().replace("/", ""): tag.start() for tag in tags if tag["closes"]}
    start = len(reply) - len(reply.lstrip())
    for tag in tags:
        name = tag[0].lower()
        if name in ALSO_PROSE and tag.start() > max(start, closed.get(name, 0)):
            continue
        (thoughts if thinking else answer).append(reply[position : tag.start()])
        if tag["closes"] and not thinking:  # some servers drop the opening tag
            thoughts += answer
            answer = []
        thinking, position = not tag["closes"], tag.end()
    (thoughts if thinking else answer).append(reply[position:])
    return "".join(answer), "\n".join(thoughts), thinking


def last_response(text: str, tags: re.Pattern[str]) -> tuple[str | None, str | None]:
    """What the last filled pair of tags holds, and what follows a tag that never closes."""
    content, start = None, None
    for tag in tags.finditer(text):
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
            steps = read_steps(pairs, game, seat)
            found.append(replace(read_value(pairs[name], game, seat), steps=steps))
    if len({reading.choice for reading in found if reading.status == "valid"}) > 1:
        return UNREADABLE
    return found[0] if found else read_lone_field(text, game, seat)


def read_lone_field(text: str, game: Game, seat: int) -> Reading | None:
    """A reply that is one object of one field, if the field's name is plainly that of the choice."""
    pairs = strict(text.strip().strip("`").removeprefix("json")) if "{" in text else None
    if pairs is None or len(pairs) != 1:
        return None
    ((name, value),) = pairs.items()
    return read_value(value, game, seat) if are_plain(name, game.deeds(seat)) else None


def steps_beside(text: str, game: Game, seat: int) -> tuple[Choice, ...] | None:
    """A trace that stands outside the tags that hold the choice."""
    with suppress(CutOff):
        return read_steps(next(objects(text, ["reasoning_steps"]), {}), game, seat)
    return None


def read_steps(pairs: dict[str, Any], game: Game, seat: int) -> tuple[Choice, ...] | None:
    """Each step's choice; None for a step that names none."""
    if not isinstance(steps := pairs.get("reasoning_steps"), list):
        return None
    values = [next((s[k] for k in STEP_KEYS if k in s), None) for s in steps if isinstance(s, dict)]
    return tuple(read_step(value, game, seat) for value in values) or None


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


def read_own(choice: Choice, game: Game, seat: int) -> Reading:
    """What a user's parser gave: an action, its label, or None."""
    choice = choice.item() if hasattr(choice, "item") else choice
    labelled = any(choice == game.label(action) for action in game.actions(seat))
    if not labelled and isinstance(choice, str) and choice in game.actions(seat):
        return Reading(choice, "valid")
    return read_value(choice, game, seat)


def read_bare(text: str, game: Game, seat: int) -> Reading:
    """With neither tags nor JSON: a box, or a reply that does nothing but state a choice."""
    boxes = set(BOXED.findall(text))
    after = text.rpartition("\\boxed")[2].rpartition("}")[2]
    if len(boxes) == 1 and not words(after):
        return read_answer(boxes.pop(), game, seat)
    return read_answer(SPECIAL_TOKEN.sub("", text), game, seat, bare=True)
