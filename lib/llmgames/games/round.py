"""One group's round: what `Rules.play` draws, asks and shows, and what each seat then knows."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from math import isfinite
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from .. import limits
from ..errors import InputError, LLMGamesError
from .chance import Chance, Lots
from .game import Choice, Game
from .rules import Moves, Options, Rules, others_choice, seen

Seats = int | Iterable[int]
NOBODY = 0  # the seat that holds the draws which no player is told
UNNAMED = "choice"  # what tables and prompts call a move that comes from `turns`
# The table's columns and the prompt's placeholders, which no draw or trait may replace.
TAKEN = frozenset(
    """design model trial match round seat scripted choice other_choice status payoff reply coverage
    reasoning tokens steps wording other_model complete kind origin
    subject group first_model stage message notes move about repeat attempts finish answer history rounds
    this_round other_payoff total other_total moves messages""".split()
)


class Question(NamedTuple):
    move: str | None  # None for a move that comes from `turns`
    games: Mapping[int, Game]  # for each seat that is asked, what it may choose
    about: Mapping[int, tuple[int, ...]]  # the seats that it chooses for, if any


class Fact(NamedTuple):
    name: str
    value: Any
    source: str  # "drawn", "shown" or "chosen"
    turn: int  # the number of questions that came before it
    game: Game  # whose labels it is told in


class Entry(NamedTuple):
    """A row of the table. A seat that was never asked has one with no `turn`."""

    seat: int
    turn: int | None = None
    about: int | None = None
    choice: Choice = None
    last: bool = True  # of those that one reply gave


@dataclass(slots=True, eq=False)
class Round:
    """`play` uses `number`, `seats`, `draw`, `ask` and `show`. The rest is for whoever runs it."""

    rules: Rules
    number: int
    chance: Chance
    question: Question | None = None  # the one that awaits its answers
    turns: list[tuple[Question, Mapping[int, Any]]] = field(default_factory=list)
    moves: dict[int, Choice] = field(default_factory=dict)  # the unnamed ones, by seat
    facts: dict[int, list[Fact]] = field(default_factory=dict)  # by the seat that knows them
    payoffs: Mapping[int, float] = field(default_factory=dict)  # by seat, once it has ended
    _play: Any = None
    _drawn: set[str] = field(default_factory=set)
    _asks: int = 0  # that `play` has made, whether or not it yielded them

    @property
    def seats(self) -> range:
        return range(1, self.rules.players + 1)

    @property
    def questions(self) -> list[Question]:
        """All that have been asked, whether or not they were answered."""
        answered = [question for question, _ in self.turns]
        return [*answered, self.question] if self.question else answered

    @property
    def one_move_each(self) -> bool:
        """Whether it asks each mover for one move, which then needs no name."""
        return self._asks > 0 and type(self.rules).play is Rules.play

    def draw(self, name: str, options: Lots, to: Seats = ()) -> Any:
        """One of a list, evenly, or of `{option: weight}`. Only the seats in `to` are told."""
        seats = self._seats(to) or (NOBODY,)
        weights = options if isinstance(options, Mapping) else {}
        if not all(isinstance(w, Real) and 0 <= float(w) < 1e300 for w in weights.values()):
            raise self.fault(f"the weights of {name!r} must be numbers from 0, not {weights}")
        options = weights if any(weights.values()) else self._listed(name, options)
        if any(fact.name == name for seat in seats for fact in self.facts.get(seat, ())):
            raise self.fault(f"{name!r} is drawn for a seat that has one. Give each its own name")
        value = self.chance(name, seats, options)
        self._tell(name, value, "drawn", seats)
        return value

    def show(self, name: str, value: Any, to: Seats | None = None) -> None:
        """Tell all the seats, or those in `to`. A dict by seat is told player by player."""
        self._tell(name, value, "shown", self._seats(self.seats if to is None else to))

    def ask(
        self, name: str | None, options: Any, seats: Seats | None = None, about: Any = None
    ) -> Question:
        """Yield this, and get each seat's choice; with `about`, its `{other seat: choice}`.

        `options` is a list, a range or a game. It, and `about`, may also be a dict by seat.
        """
        self._asks += 1
        if name is None and isinstance(options, Mapping):
            return Question(None, options, {})
        if not isinstance(name, str) or not name.isidentifier():
            raise self.fault(f"a move cannot be called {name!r}. Use one word")
        by_seat = isinstance(options, Mapping)
        asked = self._seats(seats if seats is not None else options if by_seat else self.seats)
        games = {seat: self._game(name, options[seat] if by_seat else options) for seat in asked}
        if about is None:
            return Question(name, games, {})
        if not isinstance(about, Mapping):
            listed = self._seats(about)
            about = {seat: [other for other in listed if other != seat] for seat in asked}
        others = {seat: self._seats(about[seat]) for seat in asked}
        return Question(name, {seat: games[seat] for seat in asked if others[seat]}, others)

    def start(self) -> None:
        try:
            self._play = self.rules.play(self)
        except TypeError as error:
            raise self.fault(f"{error}. Write `def play(self, round)`") from error
        if not hasattr(self._play, "send"):
            raise self.fault("`play` asks nothing. Write `moves = yield round.ask(...)`")
        self._resume(None)

    def answer(self, choices: Mapping[int, Any]) -> None:
        """Go on to the next question. If a seat's choice is lacking, the round stops unpaid."""
        assert self.question
        question, self.question = self.question, None
        self.turns.append((question, choices))
        if question.move is None:
            self.moves |= choices
        else:
            for seat, choice in choices.items():
                self._tell(question.move, choice, "chosen", [seat])
        if len(choices) == len(question.games):
            self._resume(deepcopy(choices) if question.about else dict(choices))
        else:
            self.stop()

    def stop(self) -> None:
        self._play = None  # a generator would keep a design from being pickled

    def _resume(self, choices: Mapping[int, Any] | None) -> None:
        try:
            question = self._play.send(choices)
        except StopIteration as end:
            if self._asks > len(self.turns):
                raise self.fault("a question is not asked. Put `yield` before each `ask`") from None
            self.payoffs, self._play = self._checked(end.value), None
            return
        except LLMGamesError:
            raise
        except Exception as error:
            raise self.fault(f"the game raised {error!r}") from error
        if not isinstance(question, Question):
            raise self.fault(f"`play` yielded {question!r}. Yield only `round.ask(...)`")
        if not question.games:
            raise self.fault(f"{question.move!r} is asked of no seat. Skip it with an `if`")
        if len(self.turns) >= limits.ASKS:
            raise self._endless()
        self.question = question

    def _checked(self, paid: Any) -> Mapping[int, float]:
        whole = hasattr(paid, "keys") and set(paid.keys()) == set(self.seats)
        if whole and self.one_move_each:
            return dict(paid)  # as they are: stored prompts hold even a payoff of -0
        if whole:
            whole = all(isinstance(each, Real) and isfinite(each) for each in dict(paid).values())
        if not whole:
            raise self.fault(
                f"the payoffs are {paid!r}. Return a dict with a payoff for each of the seats 1 to "
                f"{self.rules.players}"
            )
        return {seat: paid[seat] + 0 for seat in self.seats}  # adding 0 makes 0 of -0.0

    def _seats(self, given: Seats) -> tuple[int, ...]:
        seats = list(given) if isinstance(given, Iterable) else [given]
        for seat in seats:
            if seat not in self.seats:
                raise self.fault(f"there is no seat {seat!r}. Use 1 to {self.rules.players}")
        return tuple(sorted(set(map(int, seats))))

    def _listed(self, name: str, options: Any) -> Sequence[Any]:
        options = options.tolist() if hasattr(options, "tolist") else options
        if isinstance(options, str) or not isinstance(options, Sequence) or not options:
            raise self.fault(f"{name!r} needs a list or a range of options, not {options!r}")
        return options

    def _game(self, name: str, options: Any) -> Game:
        if isinstance(options, Game):
            return options
        options = self._listed(name, options)
        if len(options) > limits.AMOUNT + 1:
            raise self.fault(f"{name!r} has {len(options):,} options. Use coarser steps")
        if not isinstance(options, range):
            options = tuple(each.item() if hasattr(each, "item") else each for each in options)
            plain = all(isinstance(each, str | int | float) for each in options)
            if not plain or len({str(each).casefold() for each in options}) < len(options):
                raise self.fault(f"the options of {name!r} must be distinct names or numbers")
        return Options(self.rules, options, name, self.rules.players)

    def _tell(self, name: str, value: Any, source: str, seats: Sequence[int]) -> None:
        if source != "chosen" and (not str(name).isidentifier() or name.lower() in TAKEN):
            raise self.fault(f"{name!r} cannot name a column and a placeholder. Use another word")
        self._keep_draws(name, value, source, seats)
        value = deepcopy(value)  # `play` may go on to change it
        games = self.turns[-1][0].games if self.turns else {}
        for seat in seats:
            known = self.facts.setdefault(seat, [])
            known.append(Fact(name, value, source, len(self.turns), games.get(seat, self.rules)))
            if len(known) > 10 * limits.ASKS:
                raise self._endless()

    def _keep_draws(self, name: str, value: Any, source: str, seats: Sequence[int]) -> None:
        """A column holds one value, so a draw's name may be used again only to reveal it."""
        if source == "drawn":
            self._drawn.add(name)
        if name not in self._drawn:
            return
        for seat in list(self.facts) if NOBODY in seats else [*seats, NOBODY]:
            for fact in self.facts.get(seat, ()):
                same = fact.name == name and "drawn" in (source, fact.source)
                if same and not np.array_equal(fact.value, value):
                    raise self.fault(
                        f"{name!r} names a draw and another value. Give each its own name"
                    )

    def _endless(self) -> InputError:
        return self.fault(
            f"`play` does not end within {limits.ASKS:,} questions. Let it return after a set "
            "number, whatever is chosen"
        )

    def fault(self, what: str) -> InputError:
        return InputError(f"{type(self.rules).__name__}, round {self.number}: {what}.")

    def known(self, seat: int, turn: int = limits.ASKS) -> dict[str, Any]:
        """The latest value of each name that a seat has learnt; or had, when `turn` was asked."""
        return {fact.name: fact.value for fact in self.facts.get(seat, ()) if fact.turn <= turn}

    def repeats(self, seat: int, move: str | None, turn: int = limits.ASKS) -> int:
        """How often a seat was asked for this move before `turn`."""
        return sum(asked.move == move and seat in asked.games for asked, _ in self.turns[:turn])

    def seen(self, seat: int) -> dict[int, Choice]:
        """The last move of each seat that this one knows of. Showing all of a turn's counts."""
        moves = seen(self.rules, self.moves, seat)
        for fact in self.facts.get(seat, ()):
            if fact.turn and not self.turns[fact.turn - 1][0].about:
                choices = self.turns[fact.turn - 1][1]
                if fact.source == "chosen":
                    moves[seat] = fact.value
                elif isinstance(fact.value, Mapping) and fact.value == choices:
                    moves |= choices
        return moves

    def entries(self) -> Iterator[tuple[Entry, float | None]]:
        """Each choice with its payoff, which stands only beside a seat's last."""
        found = []
        for turn, (question, choices) in enumerate(self.turns):
            for seat in question.games:
                choice = choices.get(seat)
                if question.about:
                    each, others = choice or {}, question.about[seat]
                    found += [Entry(seat, turn, s, each.get(s), s == others[-1]) for s in others]
                else:
                    found.append(Entry(seat, turn, None, choice))
        last = {entry.seat: entry for entry in found}
        if len(last) < self.rules.players:
            found += [last.setdefault(s, Entry(s)) for s in self.seats if s not in last]
        for entry in sorted(found) if self.one_move_each else found:
            yield entry, self.payoffs.get(entry.seat) if entry is last[entry.seat] else None

    def owes_a_row(self, entry: Entry) -> bool:
        """Whether a seat that was paid without being asked needs a row to hold its payoff."""
        return entry.turn is None and bool(self.payoffs) and not self.one_move_each

    def other_choice(self, seat: int, moves: Moves) -> Choice:
        """Of these `moves`, the others' as one; if each has one move, and none is still to come."""
        whole = self.payoffs or len(moves) + (seat not in moves) == self.rules.players
        return others_choice(moves, seat) if whole and self.one_move_each else None

    def columns(self, entry: Entry) -> dict[str, Any]:
        """The move itself; and for each name drawn or shown, what the seat knew as it chose, or
        else what it first learnt after."""
        if self.one_move_each:
            return {}
        seat, turn = entry.seat, limits.ASKS if entry.turn is None else entry.turn
        values: dict[str, Any] = {}
        for fact in [*self.facts.get(seat, ()), *self.facts.get(NOBODY, ())]:
            if fact.source != "chosen" and (fact.name not in values or fact.turn <= turn):
                values[fact.name] = as_cell(fact.value)
        place: dict[str, Any] = {"about": entry.about}
        if entry.turn is not None:
            move = self.turns[turn][0].move
            place |= {"move": move or UNNAMED, "repeat": self.repeats(seat, move, turn)}
            values[move or UNNAMED] = entry.choice
        named = {name: value for name, value in values.items() if name.lower() not in TAKEN}
        return {name: value for name, value in place.items() if value} | named


def as_cell(value: Any) -> Any:
    return json.dumps(value, default=str) if isinstance(value, dict | list | tuple) else value
