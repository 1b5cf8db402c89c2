"""Replaying a model that has some other number of trials than a design asks for."""

from collections.abc import Collection
from itertools import groupby, takewhile

from ..games.players import Cell
from ..play.design import Design
from ..play.log import Log, Usage
from ..play.match import Match


def at_logged_size(design: Design, usage: Usage) -> Design:
    """Large enough for all that was logged."""
    own = {id(condition.cell): condition.trials for condition in design._conditions}

    def trials(cell: Cell) -> int:
        return max(own[id(cell)], usage.last_trial, *usage.sizes)

    return design.with_trials(trials)


def finished(matches: list[Match], log: Log) -> list[Match]:
    return [match for match in matches if not match.advance(log)]


def without_gaps(matches: list[Match], design: Design, usage: Usage) -> list[Match]:
    """The finished matches, less those that finished only by luck.

    With probabilities, a trial that nobody collected can replay if it follows a common path.
    Counting it would favour common paths, so such a cell counts only at a size that replays whole.
    """
    kept: list[Match] = []
    cells = groupby(matches, lambda match: id(match.seats))
    for condition, (_, group) in zip(design._conditions, cells, strict=True):
        cell = list(group)
        if cell[0].seats[0].format == "probabilities":
            cell = largest_whole(cell, {condition.trials, usage.last_trial, *usage.sizes})
        kept += [match for match in cell if match.over]
    return kept


def largest_whole(cell: list[Match], sizes: Collection[int]) -> list[Match]:
    unbroken = len(list(takewhile(lambda match: match.over, cell)))
    return cell[: max((size for size in sizes if size <= unbroken), default=0)]
