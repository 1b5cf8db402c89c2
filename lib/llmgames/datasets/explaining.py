"""One group's rows, played through its game, which decides what is legal, missing and earned."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

from ..answers.reading import ILLEGAL, Reading
from ..errors import InputError
from ..files import Row
from ..games.chance import Lots
from ..games.game import Choice, Game, other_seat
from ..games.round import NOBODY, UNNAMED, Entry, Round, as_cell
from ..games.rules import Rules, movers, others_choice
from .columns import Reader


class Line(NamedTuple):
    """A seat's decision, in one `column` of a row. With no `model`, it makes no row of its own."""

    position: int  # in the sheet's body
    row: Row
    seat: int
    model: str
    column: str


@dataclass
class Explanation:
    reader: Reader
    game: Game
    rules: Rules
    number: int
    lines: list[Line]
    unexplained: list[Row] = field(default_factory=list)  # those that the rules never ask for
    undrawn: bool = False  # a draw was for a seat that has no row

    def __post_init__(self) -> None:
        self.round = Round(self.rules, self.number, self._drawn)
        self.left = sorted(self.lines, key=self._repeat)
        self.read: dict[tuple[int, int | None, int | None], tuple[Line, Reading]] = {}
        self.fits = self.rules.players >= max(line.seat for line in self.lines)
        if self.fits:
            self.round.start()
        while question := self.round.question:
            choices = {}
            for seat, game in question.games.items():
                others = question.about.get(seat, (None,))
                made = {other: self._take(seat, question.move, other, game) for other in others}
                if None not in made.values():
                    choices[seat] = made if question.about else made[None]
            self.round.answer(choices)
        if self.undrawn:  # nothing that may rest on that draw is known
            self.round.payoffs = {}
            for facts in self.round.facts.values():
                facts[:] = [fact for fact in facts if fact.source != "shown"]

    def _repeat(self, line: Line) -> int:
        return self.reader.optional(line.row, "repeat") or 0

    def _take(self, seat: int, move: str | None, about: int | None, game: Game) -> Choice:
        """The choice in the seat's first row that is of this move and has not been used."""
        reader, name = self.reader, (move or UNNAMED).casefold()
        for line in self.left:
            if line.seat != seat:
                continue
            fits = "move" not in reader.places or reader.text(line.row, "move").casefold() == name
            if fits and reader.optional(line.row, "about") == about:
                self.left.remove(line)
                reading = reader.read(line.row, line.column, game, seat)
                self.read[seat, len(self.round.turns), about] = line, reading
                return reading.choice
        return None

    def _drawn(self, name: str, seats: tuple[int, ...], options: Lots) -> Any:
        """What the file says was drawn, in a row of a seat that it was drawn for."""
        reader = self.reader
        rows = [line.row for line in self.lines if line.seat in seats or seats == (NOBODY,)]
        if not rows or len(options) == 1:
            self.undrawn |= len(options) > 1
            return next(iter(options))
        stating = [row for row in rows if reader.text(row, name)]
        if not stating:
            raise InputError(
                f"{reader.where(rows[0])} lacks the {name} that was drawn. Map `{name}` to a "
                "column, and fill it in."
            )
        value = self._option(stating[0], name, options)
        for row in stating[1:]:
            if self._option(row, name, options) != value:
                raise InputError(
                    f"{reader.where(row)} has another {name} than row {stating[0].number}, but only "
                    "one was drawn. Mend one of them."
                )
        return value

    def _option(self, row: Row, name: str, options: Lots) -> Any:
        text, numbers = self.reader.text(row, name), self.reader.numbers(row, name)
        for option in map(int, numbers) if isinstance(options, range) else options:
            number = isinstance(option, int | float) and option in numbers
            if option in options and (number or str(as_cell(option)) == text):
                return option
        raise InputError(
            f"{self.reader.where(row)}: the game cannot draw {text!r} as the {name}. It draws from "
            f"{options}."
        )

    def check_symmetry(self) -> None:
        """Seats that the file does not name may be given out only if they change no payoff."""
        rules, moves, paid = self.rules, self.round.moves, self.round.payoffs
        first, *rest = map(rules.actions, self.round.seats)
        same = all(own == first or list(own) == list(first) for own in rest)
        if same and paid:
            moved = {seat % rules.players + 1: seat for seat in paid}  # each goes one seat on
            again = rules.payoffs({seat: moves[moved[seat]] for seat in sorted(moved)})
            same = all(abs(again[seat] - paid[moved[seat]]) < 1e-9 for seat in moved)
        if not same:
            where = self.reader.where(self.lines[0].row)
            raise InputError(f"{where}: the seats of this game differ. Map `seat`.")

    def check_stated(self) -> None:
        """A row's `other_choice` must be another seat's choice, or the others' rounded mean."""
        reader, moves = self.reader, self.round.moves
        for line in self.lines:
            row, seat = line.row, line.seat
            if not (self.round.payoffs and reader.states_other(row, self.game)):
                continue
            stated = reader.read(row, "other_choice", self.game, other_seat(seat)).choice
            others = [move for mover, move in moves.items() if mover != seat]
            mean: Any = others_choice(moves, seat)
            averaged = len(others) > 1 and isinstance(mean, float) and isinstance(stated, Real)
            near = averaged and abs(mean - stated) <= 0.5
            if others and not (near or stated in (None, *others)):
                raise InputError(
                    f"{reader.where(row)} is in a group whose choices are not its `other_choice`. "
                    "Check `match`, `group` and `seat`; or if that column means more, rename it."
                )

    def _decisions(self) -> Iterator[tuple[Line, Reading, Entry, float | None]]:
        """Each line, whether or not the round came to ask for it."""
        paid, waiting = self.round.payoffs, {line.seat for line in self.left}
        for entry, payoff in self.round.entries():
            if entry[:3] in self.read:
                line, reading = self.read[entry[:3]]
                yield line, reading, entry._replace(choice=reading.choice), payoff
            elif self.round.owes_a_row(entry) and entry.seat not in waiting:
                first = self.lines[0]
                model = self.reader.text(first.row, "other_model") or first.model
                line = Line(first.position, first.row, entry.seat, model, "")
                yield line, Reading(None, "valid"), entry, payoff
        asked = {seat for seat, _, _ in self.read}
        for line in sorted(self.left, key=self.lines.index):
            empty = not self.reader.given(line.row, line.column, self.game)
            due = self.round.one_move_each and line.seat in movers(self.rules)
            if paid and empty and line.seat not in asked:
                yield line, Reading(None, "valid"), Entry(line.seat), paid[line.seat]
                asked.add(line.seat)
            elif not paid and (empty or due or line.seat not in self.round.seats):
                reading = self.reader.read(line.row, line.column, self.game, line.seat)
                yield line, reading, Entry(line.seat, choice=reading.choice), None
            elif line.model:
                self.unexplained.append(line.row)
                yield line, ILLEGAL, Entry(line.seat), None

    def rows(self) -> Iterator[dict[str, Any]]:
        reader, decisions = self.reader, list(self._decisions())
        moves = {e.seat: e.choice for _, _, e, _ in decisions if e.choice is not None}
        for line, reading, entry, payoff in decisions:
            if not line.model:
                continue
            others = {each.model for each in self.lines if each.seat != line.seat and each.model}
            faced = " and ".join(sorted(others)) or reader.text(line.row, "other_model")
            row, wrote = line.row, line.column == reader.said
            yield {
                "row": line.position,
                "model": line.model,
                "seat": line.seat,
                "choice": reading.choice,
                "other_choice": self.round.other_choice(line.seat, moves),
                "status": reading.status,
                "payoff": payoff,
                "reply": reader.text(row, "reply") if wrote and "reply" in reader.places else None,
                "reasoning": reader.text(row, "reasoning") or None if wrote else None,
                "tokens": reader.optional(row, "tokens") if wrote else None,
                "steps": reading.steps,
                "other_model": faced or None,
                "named": self.round.columns(entry),
                "question": None if entry.turn is None else self.round.turns[entry.turn][0],
            }
