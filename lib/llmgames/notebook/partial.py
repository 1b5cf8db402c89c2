"""Replaying a model that has some other number of trials than a design asks for."""

from itertools import groupby, takewhile

from ..games.players import Cell
from ..play.design import Design
from ..play.keys import canonical, factor_labels
from ..play.log import Log, Usage
from ..play.match import Match


def at_logged_size(design: Design, usage: Usage) -> Design:
    """Probabilities serve many trials each, so their records say how many were asked for."""
    own = {id(condition.cell): condition.trials for condition in design._conditions}

    def trials(cell: Cell) -> int:
        asked = usage.asked.get(canonical(factor_labels(cell)))
        return asked or max(own[id(cell)], usage.last_trial)

    return design.with_trials(trials)


def finished(matches: list[Match], log: Log) -> list[Match]:
    return [match for match in matches if not match.advance(log)]


def without_gaps(matches: list[Match], logged: int) -> list[Match]:
    """The finished matches, less those that finished only by luck.

    With probabilities, a trial that nobody collected can replay if it follows a common path.
    Counting it would favour common paths.
    """
    kept: list[Match] = []
    for _, group in groupby(matches, lambda match: id(match.seats)):
        cell = list(group)
        seat = cell[0].seats[0]
        if (
            seat.format == "probabilities"
            and seat.design.rounds > 1
            and not all(m.over for m in cell)
        ):
            cell = list(takewhile(lambda match: match.over, cell))[:logged]
        kept += [match for match in cell if match.over]
    return kept
