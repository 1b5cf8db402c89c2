"""The finite games of the two studies."""

from collections.abc import Mapping, Sequence

from .game import Choice, written
from .matrix import MatrixGame


class MoneyRequest(MatrixGame):
    """The 11–20 game (Arad and Rubinstein 2012): undercutting by exactly one earns a bonus.

    `reverse` shows a model the amounts from 20 down.
    """

    BONUS = 20

    def __init__(self, *, reverse: bool = False) -> None:
        amounts = range(11, 21)
        table = {a: {b: a + self.BONUS * (a == b - 1) for b in amounts} for a in amounts}
        super().__init__(table, reverse=reverse)

    def deeds(self, seat: int = 1) -> Sequence[str]:
        return "request", "ask", "take"

    def naive(self, seat: int = 1) -> list[Choice]:
        return [max(self.actions())]

    def placeholders(self, seat: int = 1) -> dict[str, str]:
        return super().placeholders(seat) | {"bonus": written(self.BONUS)}


class UnlabeledMatrix(MatrixGame):
    """Table 2 of Junqué de Fortuny and Cappelli (2025). Both players earn the cell's number."""

    def __init__(self) -> None:
        table = {
            "A": (75, 27, 96, 39, 8, 18),
            "B": (77, 56, 22, 18, 84, 30),
            "C": (72, 63, 41, 81, 48, 77),
            "D": (73, 37, 26, 82, 24, 92),
            "E": (45, 26, 91, 19, 85, 32),
            "F": (58, 48, 83, 67, 25, 94),
        }
        super().__init__(
            {
                row: {column: (x, x) for column, x in zip("KLMNOP", values, strict=True)}
                for row, values in table.items()
            }
        )

    def placeholders(self, seat: int = 1) -> dict[str, str]:
        own, other = self.actions(seat)[1], self.actions(3 - seat)[3]
        earned = written(self.payoff(own, other, seat))
        example = f"So {own} against {other} pays each of you {earned}."
        return super().placeholders(seat) | {"example": example}


class StagHunt(MatrixGame):
    """The stag hunt of Charness and Jackson (2009).

    For a model alone, `labels` rename Stag and Hare, in that order, and `reverse` puts Hare first.
    """

    def __init__(
        self, labels: Sequence[str] | Mapping[Choice, str] | None = None, *, reverse: bool = False
    ) -> None:
        table = {"Stag": {"Stag": 9, "Hare": 1}, "Hare": {"Stag": 8, "Hare": 8}}
        super().__init__(table, labels=labels, reverse=reverse)
