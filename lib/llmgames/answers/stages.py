"""What a seat can be asked for: a message, notes, a belief or a move. Each asks and reads its own way."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from math import isnan, nan
from typing import Any, ClassVar

from ..errors import InputError
from ..games.game import Choice, Game, either, labels, other_seat
from ..games.players import Script, Turn
from ..games.rules import whole_range
from .formats import JSON, TAGS, Format, Schema, allowed, record
from .loose_json import CutOff, objects
from .parsing import Parser, finished, parse, read_value
from .reading import ILLEGAL, TRUNCATED, UNREADABLE, Reading

TALK, NOTES, BELIEF, MOVE = "talk", "notes", "belief", "move"
SLACK = 0.02  # how far a belief's chances may be from summing to 1, as thirds are when rounded
CHANCE = re.compile(r"\s*(\d*\.?\d+)\s*(%?)\s*")


class Stage(ABC):
    name: ClassVar[str]
    seats: tuple[int, ...] = ()  # those that it asks about, one by one

    def format(self, given: Format) -> Format:
        """The format of its reply, where moves are `given` in that one."""
        return JSON if given.weighs else given

    @abstractmethod
    def instruction(self, game: Game, seat: int, format: Format) -> str:
        """The text of `{answer}`. It reaches log keys, so it never changes."""

    @abstractmethod
    def read(self, reply: str, game: Game, seat: int, finish: str) -> Reading: ...

    @abstractmethod
    def follow(self, script: Script, turn: Turn) -> Reading: ...

    def schema(self, game: Game, seat: int, choice: Schema, max_steps: int | None) -> Schema | None:
        """For a reply in JSON. `choice` is the schema of one of the seat's actions."""
        return None


@dataclass(frozen=True)
class Move(Stage):
    explain: str | None = None
    parser: Parser | None = None
    name = MOVE

    def format(self, given: Format) -> Format:
        return given

    def instruction(self, game: Game, seat: int, format: Format) -> str:
        """It holds no sample answer, since small models copy one."""
        options = allowed(game, seat)
        if self.explain == "trace":
            where = "" if format.structured else " inside <response></response> tags"
            return (
                f'Reply with one line of JSON{where}. Under "reasoning_steps", list one step for each '
                'level of thinking you go through, starting at level 0. A step has its "level", its '
                f'"reasoning" in one short sentence, and the "{step_key(game, seat)}" at that level. '
                f'Then give your "final_decision": {options}.'
            )
        if format.structured:
            reason = ', then "reasoning" in one sentence' if self.explain else ""
            quotes = ", in quotes" if format.weighs and whole_range(game, seat) else ""
            return (
                f'Reply with one line of JSON that gives your "choice" ({options}{quotes}){reason}.'
            )
        options = game.placeholders(seat)["actions"] if game.actions(seat) else options
        reason = "Give one sentence of reasoning. " if self.explain else ""
        return f"{reason}End your reply with your choice ({options}) inside <response></response> tags."

    def schema(self, game: Game, seat: int, choice: Schema, max_steps: int | None) -> Schema:
        text = {"type": "string"}
        if self.explain != "trace":
            return record(choice=choice, reasoning=text) if self.explain else record(choice=choice)
        step = record(level={"type": "integer"}, reasoning=text, **{step_key(game, seat): choice})
        steps = {"type": "array", "items": step} | ({"maxItems": max_steps} if max_steps else {})
        return record(reasoning_steps=steps, final_decision=choice)

    def read(self, reply: str, game: Game, seat: int, finish: str) -> Reading:
        return parse(reply, game, seat, finish, self.parser)

    def follow(self, script: Script, turn: Turn) -> Reading:
        game, choice = turn.game, script.choose(turn)
        if not game.legal(choice, turn.seat):
            allowed = list(game.actions(turn.seat)) or game.bounds
            raise InputError(f"The {script.name} plays {choice!r}, but this game allows {allowed}.")
        steps = tuple(script.steps(turn) or [choice]) if self.explain == "trace" else None
        return Reading(choice, "valid", steps)


@dataclass(frozen=True)
class MoveAbout(Stage):
    """A choice for each of these seats, in one reply. A reading holds them as a list."""

    seats: tuple[int, ...] = ()
    name = MOVE

    @property
    def keys(self) -> list[str]:
        return [f"player_{seat}" for seat in self.seats]

    def instruction(self, game: Game, seat: int, format: Format) -> str:
        names = either([f'"{key}"' for key in self.keys], "and")
        how = "Reply" if format.structured else "End your reply"
        return (
            f"{how} with one line of JSON that has {names} as keys, and your choice for that "
            f"player ({allowed(game, seat)}) as each value."
        )

    def schema(self, game: Game, seat: int, choice: Schema, max_steps: int | None) -> Schema:
        return record(**dict.fromkeys(self.keys, choice))

    def read(self, reply: str, game: Game, seat: int, finish: str) -> Reading:
        stated = last_object(reply, finish, [str(other) for other in self.seats])
        if isinstance(stated, Reading):
            return stated
        values = {re.sub(r"^player[ _]?", "", key): value for key, value in stated.items()}
        if len(values) < len(stated):
            return UNREADABLE
        found = [read_value(values.get(str(other)), game, seat) for other in self.seats]
        fault = next((each for each in found if each.status != "valid"), None)
        return fault or Reading([each.choice for each in found], "valid")

    def follow(self, script: Script, turn: Turn) -> Reading:
        turns = [replace(turn, about=other, seed=f"{turn.seed} {other}") for other in self.seats]
        return Reading([Move().follow(script, each).choice for each in turns], "valid")


@dataclass(frozen=True)
class Talk(Stage):
    """All of a group write at once, and then read all the messages. `question` replaces ours."""

    question: str | None = None
    name = TALK

    def format(self, given: Format) -> Format:
        return TAGS

    def instruction(self, game: Game, seat: int, format: Format) -> str:
        readers = "the other player" if game.players == 2 else "the other players"
        question = self.question or f"Before anyone chooses, write a short message to {readers}."
        return f"{question} Reply with the message alone."

    def read(self, reply: str, game: Game, seat: int, finish: str) -> Reading:
        """A model's thinking is never passed on."""
        text = finished(reply, finish)
        if isinstance(text, Reading):
            return text
        return Reading(text.strip(), "valid") if text.strip() else UNREADABLE

    def follow(self, script: Script, turn: Turn) -> Reading:
        return Reading(str(script.say(turn)), "valid")


@dataclass(frozen=True)
class Notes(Talk):
    """Private text, which its writer gets back in the next round as `{notes}`. `question` replaces ours."""

    name = NOTES

    def instruction(self, game: Game, seat: int, format: Format) -> str:
        usual = "Write short notes for yourself. Only you will see them, now and in any next round."
        return f"{self.question or usual} Reply with the notes alone."

    def follow(self, script: Script, turn: Turn) -> Reading:
        return Reading("", "valid")


@dataclass(frozen=True)
class Belief(Stage):
    """Chances for the other's actions, which no other seat sees. `question` replaces ours.

    A reading holds them as a list, in the order of the game's actions.
    """

    question: str | None = None
    name = BELIEF

    def instruction(self, game: Game, seat: int, format: Format) -> str:
        who = "the other player" if game.players == 2 else "any one of the other players"
        question = self.question or f"Before you choose, say what you expect {who} to choose."
        names = either([f'"{label}"' for label in labels(game, other_seat(seat))])
        how = "Reply" if format.structured else "End your reply"
        return (
            f"{question} {how} with one line of JSON that has each option ({names}) as a key, and "
            "its probability as the value. The probabilities sum to 1."
        )

    def schema(self, game: Game, seat: int, choice: Schema, max_steps: int | None) -> Schema:
        chance = {"type": "number", "minimum": 0, "maximum": 1}
        return record(**dict.fromkeys(labels(game, other_seat(seat)), chance))

    def read(self, reply: str, game: Game, seat: int, finish: str) -> Reading:
        names = [game.label(action).strip().lower() for action in game.actions(other_seat(seat))]
        stated = last_object(reply, finish, names)
        return stated if isinstance(stated, Reading) else read_chances(stated, names)

    def follow(self, script: Script, turn: Turn) -> Reading:
        belief, actions = script.believe(turn), turn.game.actions(other_seat(turn.seat))
        chances = [float(belief.get(action, 0)) for action in actions]
        if min(chances) < 0 or abs(sum(chances) - 1) > 1e-6:
            raise InputError(
                f"The {script.name} believes {belief!r}. Give chances of {list(actions)} that sum to 1."
            )
        return Reading(chances, "valid")


def step_key(game: Game, seat: int) -> str:
    return "chosen_number" if game.numeric(seat) else "chosen_action"


def by_action(chances: list[float], game: Game, seat: int) -> dict[Choice, float]:
    return dict(zip(game.actions(other_seat(seat)), chances, strict=True))


def last_object(reply: str, finish: str, keys: list[str]) -> dict[str, Any] | Reading:
    """The last JSON object that names one of `keys`, or the one inside it; else what is wrong."""
    text = finished(reply, finish)
    if isinstance(text, Reading):
        return text
    try:
        stated = next(objects(text.strip(), keys), {})
    except CutOff:
        return TRUNCATED
    inner = [value for value in stated.values() if isinstance(value, dict)]
    return inner[0] if len(inner) == 1 else stated


def read_chances(stated: dict[str, Any], names: list[str]) -> Reading:
    """They must sum to 1, or to 100. An option that is left out then has none."""
    chances = [chance(stated.get(name, 0)) for name in names]
    total = sum(chances)
    if isnan(total) or not stated.keys() & set(names):
        return UNREADABLE
    if min(chances) < 0 or not any(abs(total / whole - 1) <= SLACK + 1e-9 for whole in (1, 100)):
        return ILLEGAL
    return Reading([each / total for each in chances], "valid")


def chance(value: Any) -> float:
    if type(value) in (int, float):
        return float(str(value))  # by way of text, an integer that is too large is infinite
    found = CHANCE.fullmatch(str(value))
    return float(found[1]) / (100 if found[2] else 1) if found else nan
