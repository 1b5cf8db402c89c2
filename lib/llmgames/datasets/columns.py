"""Which of a file's columns is which of ours, and what a row says in each."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..answers.parsing import STATUSES, Parser, parse
from ..answers.reading import UNREADABLE, Reading, counts, judge
from ..errors import InputError, unknown
from ..files import Row
from ..files.numerals import readings
from ..files.tables import check_no_percentage
from ..games.game import Game
from ..games.rules import fixed_turns, rules_of, whole_range
from ..games.trials import named_runs, names_in
from .sheets import MISSING, Sheet, read_sheet

Columns = Mapping[str, str | Sequence[str]]  # ours: theirs
TEXTS = ["reply", "choice", "other_choice", "finish", "reasoning"]
PLAYERS = ["model", "other_model"]
KNOWN = [*TEXTS, *PLAYERS, "match", "round", "seat", "tokens"]
GROUPED = ["subject", "group"]  # known where a file has matches
LAB = {"session": "match", "period": "round"}  # a lab's words, for two of ours
COMPUTED = "design trial scripted status payoff steps complete kind origin".split()
# The columns by which one of our own tables is known.
EXPORTED = set("choice other_choice other_model status payoff complete reply kind".split())
DESIGN_COLUMNS = {"unit", "cell", "arm"}, {"design_factors", "design_balance"}  # now, and in 1.2
CUT = """length max_tokens max_output_tokens model_length model_context_window_exceeded
    incomplete""".split()
BLOCKED = """refusal content_filter content_filtered guardrail_intervened safety recitation blocklist
    prohibited_content spii""".split()
FINISHES = dict.fromkeys(CUT, "length") | dict.fromkeys(BLOCKED, "refusal")


def several(theirs: str | Sequence[str]) -> list[str]:
    return [theirs] if isinstance(theirs, str) else list(theirs)


def by_move(game: Game) -> bool:
    """Whether it has its own `play`, so that a seat may have several rows in a round."""
    return not fixed_turns(rules_of(game))


def read_by(game: Game) -> list[str]:
    """The further columns that a game's own `play` reads: its moves and its draws."""
    runs = named_runs(game)
    return ["move", "about", "repeat", *sorted(names_in(runs, "drawn"))] if runs else []


def open_decisions(
    path: str | Path, columns: Columns, also: Collection[str], reread: bool
) -> tuple[Sheet, Columns]:
    """The sheet, and the mapping with each column added that has one of our names, or one in `also`.

    One of our own exports gives the choices that were played, unless its replies are `reread`.
    """
    for name in columns:
        if name in COMPUTED:
            raise InputError(
                f"{name!r} is worked out, not read. Map one of {', '.join(KNOWN)}, or a factor."
            )
    said = [str(columns[name]) for name in ("reply", "choice") if name in columns]
    mapped = [each for theirs in columns.values() for each in several(theirs)]
    sheet = read_sheet(path, said[:1] or ["reply", "choice"], labels=[*mapped, *also])
    if not sheet.body:
        raise InputError(f"{path} has a header and no rows.")
    taken = {name.casefold() for name in mapped}
    for name in several(columns.get("match", [])):
        if name.casefold() in PLAYERS:  # it tells matches apart, and still names their player
            taken.discard(name.casefold())
    present = {name.casefold() for name in sheet.names.values()} - taken
    usual = [name for name in [*KNOWN, *also] if not (said and name in ("reply", "choice"))]
    exported = any(present >= EXPORTED | design for design in DESIGN_COLUMNS)
    if exported and not (said or reread):
        usual += ["status", "complete", "payoff"]
        for row in sheet.body:  # an export guards text that a spreadsheet would run as a formula
            row.cells[:] = [re.sub(r"^'(?=\s*[-=+@])", "", cell) for cell in row.cells]
    found = {name: name for name in usual if name.casefold() in present} | dict(columns)
    words = (present | found.keys()) - set(also)
    sessions = "match" in columns or ("session" in words and "match" not in found)
    if sessions and words >= set(GROUPED) and words & {"period", "round"}:
        for word, ours in LAB.items():
            if word in words:
                found.setdefault(ours, found.get(word, word))
    if "match" in found:
        found = {name: name for name in GROUPED if name in present} | found
    elif "round" in found:
        raise InputError(
            f"{path} has rounds, so it needs a column that tells its matches apart. Map `match` to "
            f"one or more of: {', '.join(sheet.names.values())}."
        )
    if not exported:  # a design's own levels may differ in letter case alone
        check_labels(sheet, found, also)
    return sheet, found


def check_labels(sheet: Sheet, columns: Columns, unchecked: Collection[str]) -> None:
    """Two spellings of one model, match or level would count as two."""
    for name, theirs in columns.items():
        if name in TEXTS or name in unchecked:
            continue
        if messages := sheet.misspelt(places_of(sheet, theirs)):
            raise InputError(messages[0])


def places_of(sheet: Sheet, theirs: str | Sequence[str]) -> list[int]:
    return [sheet.place(column) for column in several(theirs)]


@dataclass
class Reader:
    """A sheet's cells, by our names for its columns."""

    sheet: Sheet
    columns: Columns
    model: str  # the player of rows that name none
    parser: Parser | None
    strict: bool = True  # if not, as for a stored import, a faulty row is marked and not refused

    def __post_init__(self) -> None:
        self.places = {name: places_of(self.sheet, c) for name, c in self.columns.items()}
        self.exported = "status" in self.places
        self.said = "reply" if "reply" in self.places and not self.exported else "choice"

    def where(self, row: Row) -> str:
        return f"{self.sheet.path}, row {row.number}"

    def refuse(self, faulty: pd.Series, why: str) -> None:
        if faulty.any():
            raise InputError(f"{self.where(self.sheet.body[faulty.argmax()])} {why}")

    def text(self, row: Row, name: str) -> str:
        return "\n".join(row.cells[place] for place in self.places.get(name, ()))

    def given(self, row: Row, name: str, game: Game | None = None) -> bool:
        """Whether a cell holds something. A word such as `None` does if it is the `game`'s action."""
        text = self.text(row, name)
        if text not in MISSING:
            return bool(text)
        return game is not None and any(
            game.legal(text, seat) or parse(text, game, seat, parser=self.parser).status == "valid"
            for seat in range(1, game.players + 1)
        )

    def states_other(self, row: Row, game: Game) -> bool:
        """Whether a row gives the other seats' one choice. An export of a group has only their mean."""
        stated = self.given(row, "other_choice", game)
        return stated and not by_move(game) and not (self.exported and game.players > 2)

    def numbers(self, row: Row, name: str) -> set[float]:
        return self.sheet.numbers(row, self.places[name][0])

    def whole(self, row: Row, name: str, valid: range | None = None) -> int:
        found = self.numbers(row, name) if name in self.places else {1}
        if len(found) != 1 or min(found) % 1 or (valid and min(found) not in valid):
            raise unknown(name, self.text(row, name), valid or ["whole numbers"], self.where(row))
        return int(min(found))

    def optional(self, row: Row, name: str) -> int | None:
        return self.whole(row, name) if self.given(row, name) else None

    def read(self, row: Row, name: str, game: Game, seat: int) -> Reading:
        """The decision in the column `name`, for a seat that has this game's options."""
        if name == "reply":
            finish = FINISHES.get(self.text(row, "finish").rpartition(".")[2].lower(), "stop")
            return self._parsed(row, name, game, seat, finish)
        if self.exported:
            return self._as_played(row, name, game, seat)
        found = self._parsed(row, name, game, seat, "stop")
        if name == "other_choice" and game.players > 2 and found.status == "illegal":
            amounts, means = whole_range(game, seat), self.numbers(row, name)
            if amounts and len(means) == 1 and amounts[0] <= min(means) <= amounts[-1]:
                return Reading(min(means), "valid")  # a mean of whole amounts need not be whole
        misnamed = found.status != "valid" and not game.numeric(seat) and self.given(row, name)
        if misnamed and self.strict:
            valid = map(game.label, game.actions(seat))
            raise unknown("choice", self.text(row, name), valid, self.where(row))
        return found

    def _parsed(self, row: Row, name: str, game: Game, seat: int, finish: str) -> Reading:
        """As `parse` reads it, but a bare number goes by the file's own decimal mark."""
        check_no_percentage(self.sheet.path, row, self.places[name][0])
        cell = row.cells[self.places[name][0]]
        if self.parser or finish != "stop" or not (counts(game, seat) and readings(cell)):
            return parse(cell, game, seat, finish, self.parser)
        values = self.numbers(row, name)
        found = judge(values, game, seat)
        if found == UNREADABLE and len(values) > 1:
            raise InputError(
                f"{self.where(row)}: {cell!r} could be {min(values):g} or {max(values):g}. Drop "
                "the thousands separator, or add a fourth decimal."
            )
        return found

    def _as_played(self, row: Row, name: str, game: Game, seat: int) -> Reading:
        """An export holds the game's own names, not their labels, and says why a choice is empty."""
        text, status = self.text(row, name), self.text(row, "status")
        if status not in STATUSES:
            raise unknown("status", status, STATUSES, self.where(row))
        meant = [text, *self.numbers(row, name)]
        legal = [choice for choice in meant if game.legal(choice, seat)]
        if not (text and legal):
            return Reading(None, "illegal" if text else status)
        choice, reply = legal[0], self.text(row, "reply")
        if actions := game.actions(seat):
            choice = actions[actions.index(choice)]
        steps = parse(reply, game, seat).steps if "reasoning_steps" in reply else None
        return Reading(choice, "valid", steps)
