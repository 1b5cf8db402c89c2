"""The factors of presentation that the shipped notebooks balance. Each starts with its usual arm."""

from collections.abc import Sequence

from ..games.beauty import BeautyContest
from ..games.classics import MoneyRequest, StagHunt
from ..games.players import Cell
from .factors import Usual

AMOUNTS = Usual("11 first"), "20 first"
ORDERS = Usual("Stag first"), "Hare first"
LINES = Usual("own first"), "other first"
CONCEALED = "Option A", "Option B"


def examples(game: BeautyContest) -> dict[str, str]:
    """The text of `{example}` in each arm."""
    return {Usual("usual"): game.worked(), "other numbers": game.worked(True), "none": ""}


def money_request(cell: Cell) -> MoneyRequest:
    """The 11–20 game, with its amounts in the cell's order."""
    return MoneyRequest(reverse=cell["amounts"] == AMOUNTS[1])


def stag_hunt(cell: Cell, labels: Sequence[str] | None = None) -> StagHunt:
    """The stag hunt, with its actions in the cell's order, and renamed if they are concealed."""
    labels = CONCEALED if cell.get("condition") == "concealed" else labels
    return StagHunt(labels, reverse=cell.get("order") == ORDERS[1])
