"""Any two-player game given by its payoff table."""

import warnings
from collections.abc import Mapping, Sequence
from functools import lru_cache
from html import escape
from itertools import product
from math import isfinite
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError, check_names, unknown
from .game import Choice, Game, labels, written
from .payoff_file import read_payoffs

Payoffs = Mapping[Choice, Mapping[Choice, Any]]
Texts = tuple[str, ...]


class MatrixGame(Game):
    """`payoffs[row][column]` is the pair (seat 1's payoff, seat 2's).

    Single numbers are seat 1's payoffs in a symmetric game. A model sees the actions under
    `labels`, a list or `{action: label}`, and in `reverse` order. Results keep their own names.
    """

    def __init__(
        self,
        payoffs: Payoffs,
        *,
        labels: Sequence[str] | Mapping[Choice, str] | None = None,
        reverse: bool = False,
    ) -> None:
        self._rows = tuple(payoffs)
        self._columns = tuple(next(iter(payoffs.values()), ()))
        if not self._columns or any(set(row) != set(self._columns) for row in payoffs.values()):
            raise InputError("Every row of a payoff table needs a payoff for the same columns.")
        self._pairs = {(r, c): pair(payoffs, r, c) for r in self._rows for c in self._columns}
        self._labels = checked_labels(labels, list(dict.fromkeys(self._rows + self._columns)))
        self._reverse = reverse
        for seat in (1, 2):
            seen = [self.label(action).strip().casefold() for action in self.actions(seat)]
            if len(set(seen)) < len(seen) or not all(seen):
                raise InputError(f"Actions need names that differ beyond letter case, not {seen}.")

    @staticmethod
    def read(path: str | Path) -> "MatrixGame":
        """The game in a CSV or xlsx file: seat 2's actions on top, seat 1's down the side."""
        return MatrixGame(read_payoffs(path))

    def relabel(
        self, labels: Sequence[str] | Mapping[Choice, str] | None = None, reverse: bool = False
    ) -> "MatrixGame":
        """The same game, shown under other names or in the opposite order."""
        table = {r: {c: self._pairs[r, c] for c in self._columns} for r in self._rows}
        return MatrixGame(table, labels=labels, reverse=reverse)

    def actions(self, seat: int = 1) -> tuple[Choice, ...]:
        if seat not in (1, 2):
            raise unknown("seat", seat, (1, 2))
        return self._rows if seat == 1 else self._columns

    def payoff(self, choice: Choice, other: Choice, seat: int = 1) -> float:
        try:
            return self._pairs[(choice, other) if seat == 1 else (other, choice)][seat - 1]
        except KeyError:
            action, mover = (other, 3 - seat) if self.legal(choice, seat) else (choice, seat)
            raise unknown("action", action, self.actions(mover)) from None

    def label(self, action: Choice) -> str:
        return self._labels.get(action) or super().label(action)

    def shown(self, seat: int = 1) -> list[Choice]:
        return list(self.actions(seat))[:: -1 if self._reverse else 1]

    def pure_equilibria(self) -> list[tuple[Choice, Choice]]:
        rows = {column: self.best_responses_to({column: 1}) for column in self._columns}
        columns = {row: self.best_responses_to({row: 1}, 2) for row in self._rows}
        return [(r, c) for r, c in self._pairs if r in rows[c] and c in columns[r]]

    def symmetric_equilibrium(self) -> dict[Choice, float]:
        """The symmetric equilibrium that mixes the most actions, by Nashpy's vertex enumeration."""
        from nashpy.polytope import build_halfspaces, non_trivial_vertices

        actions = self._rows
        if set(actions) != set(self._columns) or any(
            self.payoff(a, b) != self.payoff(a, b, 2) for a, b in self._pairs
        ):
            raise InputError("This game is not symmetric. Use pure_equilibria.")
        table = np.array([[self.payoff(a, b) for b in actions] for a in actions], dtype=float)
        table = 1 + (table - table.min()) / (np.ptp(table) or 1)  # the same game, from 1 to 2
        with warnings.catch_warnings(action="ignore"):
            vertices = list(non_trivial_vertices(build_halfspaces(table)))
        mixes = [np.round(vertex / vertex.sum(), 12) + 0.0 for vertex, _ in vertices]
        stable = [mix for mix in mixes if (table @ mix).max() - mix @ table @ mix < 1e-9]
        return dict(zip(actions, max(stable, key=np.count_nonzero).tolist(), strict=True))

    def placeholders(self, seat: int = 1) -> dict[str, str]:
        pairs = list(product(self.shown(seat), self.shown(3 - seat)))
        mine = tuple(written(self.payoff(a, b, seat)) for a, b in pairs)
        other = tuple(written(self.payoff(b, a, 3 - seat)) for a, b in pairs)
        names = tuple(labels(self, seat)), tuple(labels(self, 3 - seat))
        return super().placeholders(seat) | payoff_texts(*names, mine, other)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, MatrixGame) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self._rows, self._columns))

    def __repr__(self) -> str:
        rows, columns = (", ".join(map(self.label, self.actions(seat))) for seat in (1, 2))
        return f"{type(self).__name__}({rows} against {columns})"

    def _repr_html_(self) -> str:
        stable = self.pure_equilibria()

        def cell(row: Choice, column: Choice) -> str:
            text = ", ".join(map(written, self._pairs[row, column]))
            return f"<td><b>{text} *</b></td>" if (row, column) in stable else f"<td>{text}</td>"

        head = "".join(f"<th>{escape(self.label(column))}</th>" for column in self._columns)
        body = "".join(
            f"<tr><th>{escape(self.label(r))}</th>{''.join(cell(r, c) for c in self._columns)}</tr>"
            for r in self._rows
        )
        note = "Seat 1 picks the row and earns the first number; * marks a pure equilibrium."
        return f"<table><tr><th></th>{head}</tr>{body}</table><small>{note}</small>"


@lru_cache(maxsize=256)
def payoff_texts(rows: Texts, columns: Texts, own: Texts, others: Texts) -> dict[str, str]:
    """From a seat's labels and the other's, and the payoffs of each, row by row."""
    mine = dict(zip(product(rows, columns), own, strict=True))
    other = dict(zip(mine, others, strict=True))

    def table(cell: Mapping[tuple[str, str], str]) -> str:
        lines = [["", *columns], *([a, *(cell[a, b] for b in columns)] for a in rows)]
        return "\n".join("| " + " | ".join(line) + " |" for line in lines)

    def sentence(a: str) -> str:
        return f"{a} earns " + " and ".join(f"{mine[a, b]} against {b}" for b in columns) + "."

    listed = [
        f"- You {a}, other {b}: you get {mine[a, b]}, other gets {other[a, b]}" for a, b in mine
    ]
    return {
        "payoff_table": table({key: f"{mine[key]}, {other[key]}" for key in mine}),
        "own_payoff_table": table(mine),
        "payoff_list": "\n".join(listed),
        "payoff_sentences": " ".join(map(sentence, rows)),
    }


def pair(payoffs: Payoffs, row: Choice, column: Choice) -> tuple[float, float]:
    cell = payoffs[row][column]
    try:
        first, second = (cell, payoffs[column][row]) if np.ndim(cell) == 0 else cell
        if isfinite(first) and isfinite(second):
            return first, second
    except (KeyError, TypeError, ValueError):
        pass
    raise InputError(
        f"The payoff for ({row}, {column}) is {cell!r}. Give two finite numbers in every cell, or "
        "one in every cell of a symmetric game, whose rows and columns have the same names."
    )


def checked_labels(
    labels: Sequence[str] | Mapping[Choice, str] | None, actions: list[Choice]
) -> dict[Choice, str]:
    if labels is None:
        return {}
    if isinstance(labels, str) or len(labels) != len(actions):
        raise InputError(f"Give one label for each of {actions}, not {labels!r}.")
    if not isinstance(labels, Mapping):
        labels = dict(zip(actions, labels, strict=True))
    check_names("action", labels, actions, "labels")
    return {action: str(label) for action, label in labels.items()}
