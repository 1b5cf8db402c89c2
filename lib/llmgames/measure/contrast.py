"""The one estimator: a weighted sum of cell means over units. A mean is a contrast of one level."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import nan, prod
from typing import Any

import numpy as np
import pandas as pd

from ..errors import TooLittleData
from . import units
from .intervals import Bounds, Codes, Range, Sample, Units
from .outcome import Rows
from .units import joint_codes


@dataclass(frozen=True)
class Contrast:
    """Each level's mean, times its sign. Levels are compared within strata, which weigh equally."""

    labels: list[Any]  # of its group, and then of the level that is set against the baseline
    baseline: Any
    places: Codes  # of its rows in the table, even those that have nothing to be compared with
    rows: Rows
    levels: Codes  # each row's
    strata: Codes  # each row's
    signs: Units  # each level's

    @property
    def valid(self) -> Codes:
        """For each level, its rows that have a value."""
        return np.bincount(self.levels[~np.isnan(self.rows.values)], minlength=len(self.signs))

    @cached_property
    def range(self) -> Range:
        """A game may differ from cell to cell, so each result has the range of its own rows."""
        used = ~np.isnan(self.rows.values)
        if not used.any():
            return Range(0, 0, False)
        known = not np.isnan(self.rows.ends[used]).any()
        values = (self.rows.ends if known else self.rows.values)[used]
        return Range(values.min(), values.max(), known, bool(self.rows.told.all()))

    @cached_property
    def sample(self) -> Sample:
        return self.sample_of(self.rows.values)

    def sample_of(self, values: Units) -> Sample:
        """The mean of each unit in each cell, in the strata where every level has a value."""
        kept = ~np.isnan(values)
        kept[kept] = has_every_level(self.strata[kept], self.levels[kept], len(self.signs))
        rows, level, stratum = self.rows.take(kept), self.levels[kept], self.strata[kept]
        cell, unit = crossed(level, rows.cells), joint_codes(rows.units)
        entry = crossed(cell, unit)
        trial = crossed(entry, rows.trials)
        turn, means = crossed(trial, rows.turns), values[kept]
        for group in turn, one_each(trial, turn), one_each(entry, trial):
            means = np.bincount(group, means) / np.bincount(group)
        cells, depths = one_each(cell, entry), None
        if (rows.trials >= 0).any():
            depths = np.bincount(one_each(cell, trial)) / np.bincount(cells)

        level, stratum = one_each(level, cell), one_each(stratum, cell)
        block = stratum * len(self.signs) + level
        weights = self.signs[level] / (len(set(stratum)) * np.bincount(block)[block])
        return Sample(means, one_each(unit, entry), cells, weights, level, depths)

    @cached_property
    def worst(self) -> Bounds:
        """Manski's (1990) bounds on the estimate, had the lost rows been at the ends of the range."""
        values, lost = self.rows.values, self.rows.lost
        if not lost.any() or np.isnan(values).all():
            return nan, nan
        (least, most, *_), added = self.range, self.signs[self.levels] > 0
        fills = np.where(added, least, most), np.where(added, most, least)
        low, high = (self.sample_of(np.where(lost, fill, values)).estimate for fill in fills)
        return low, high

    def losses(self, level: int) -> Units:
        """For each unit of a level, the share of its rows that are lost."""
        own = self.levels == level
        unit = joint_codes(self.rows.units[own])
        return np.asarray(np.bincount(unit, self.rows.lost[own]) / np.bincount(unit))


def contrasts(
    table: pd.DataFrame, rows: Rows, keys: Sequence[str], by: Sequence[str] = ()
) -> Iterator[Contrast]:
    """In each group of `keys`, each later level of `by` against the first; or with no `by`, the mean."""
    if table.empty:
        return
    levels, at = [], np.zeros((len(table), len(by)), int)
    for n, name in enumerate(by):
        levels.append(own := units.levels_of(table, name))
        if len(own) < 2:
            raise TooLittleData(
                f"An effect needs two levels of {name!r}; the table has only {own}."
            )
        at[:, n] = units.positions(table[name], own)
    baseline = levels[0][0] if len(by) == 1 else ", ".join(str(own[0]) for own in levels)
    signs = np.array([prod(each) for each in product([-1, 1], repeat=len(by))], float)
    group, columns = units.codes(table, keys), [table[key].tolist() for key in keys]
    for places in np.split(np.argsort(group, kind="stable"), np.bincount(group).cumsum()[:-1]):
        for later in product(*(range(1, len(own)) for own in levels)):
            labels = [column[places[0]] for column in columns]
            labels += [own[place] for own, place in zip(levels, later, strict=True)]
            both = places[((at[places] == 0) | (at[places] == later)).all(axis=1)]
            sides = (at[both] > 0) @ 2 ** np.arange(len(by))
            strata, kept = stratified(rows.factors[both], sides, len(signs))
            compared = rows.take(both[kept]), sides[kept], strata[kept]
            yield Contrast(labels, baseline, both, *compared, signs)


def stratified(factors: Codes, levels: Codes, count: int) -> tuple[Codes, np.ndarray]:
    """Like with like: each row's stratum, by all the factors, and whether that holds every level.

    A factor that leaves no such stratum is passed over, since the levels were made from it.
    """
    strata, kept = np.zeros(len(levels), int), np.ones(len(levels), bool)
    for factor in factors.T[(factors != factors[:1]).any(axis=0)]:
        finer = crossed(strata, factor)
        if (shared := has_every_level(finer, levels, count)).any():
            strata, kept = finer, shared
    return strata, kept


def has_every_level(strata: Codes, levels: Codes, count: int) -> np.ndarray:
    """For each row, whether its stratum has all `count` levels."""
    met = np.zeros((strata.max(initial=0) + 1, count), bool)
    met[strata, levels] = True
    return np.asarray(met.all(axis=1))[strata]


def crossed(outer: Codes, inner: Codes) -> Codes:
    """As `joint_codes`, and three times as quick for two columns that are codes already."""
    return np.asarray(pd.factorize(outer * (inner.max(initial=0) + 2) + inner)[0])


def one_each(values: Codes, groups: Codes) -> Codes:
    """The value of each group, whose rows all have the same."""
    found = np.zeros(groups.max(initial=-1) + 1, int)
    found[groups] = values
    return found
