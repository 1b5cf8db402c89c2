"""How often the whole rule of `settle` gives each verdict, and how often its last interval covers.

The looks, the intervals and the decision are the library's own. Only the tables are left out: the
data are arrays, by cell and trial. `tests/settling/test_error_rates.py` checks that this is the same.
"""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import inf

import llmgames as lg
import numpy as np
import pandas as pd
from llmgames.measure import intervals
from llmgames.measure.arms import decide
from llmgames.measure.claim import DEPENDS, FAILS, HOLDS, UNDECIDED
from llmgames.measure.measuring import Found
from llmgames.settling.looks import confidence_of, looks_at
from numpy.typing import NDArray

RUNS, VERSIONS = 1000, 40
LUMPY = {0.33: 0.4, 0.35: 0.3, 0.67: 0.3}  # each guess's chance
Values = NDArray[np.floating]
Dice = np.random.Generator
Draw = Callable[[Dice], Values]  # by arm, level and trial


def rate(rows: pd.DataFrame, confidence: float) -> pd.DataFrame:
    return lg.average(rows, "x", bounds=(0, 1), method="padded", confidence=confidence)


def gap(rows: pd.DataFrame, confidence: float) -> pd.DataFrame:
    return lg.effect(rows, "x", "level", bounds=(0, 1), method="padded", confidence=confidence)


EFFECT = lg.Claim("an effect", "It is positive.", {"d": {}}, gap, above=0, small=0.05)


def above(threshold: float) -> lg.Claim:
    return lg.Claim("a rate", "It is above a threshold.", {"d": {}}, rate, above=threshold)


@dataclass(frozen=True)
class Setting:
    """A claim, on a design of `arms` times `levels` cells with `full` trials each."""

    claim: lg.Claim
    arms: int
    levels: int
    full: int
    reworded: bool = True

    @cached_property
    def design(self) -> lg.Design:
        parts = {f"tone: v{n}": f"Tone {n}." for n in range(VERSIONS)}
        prompt = lg.Prompt("{tone} {order} {level} {answer}", parts=parts)
        factors = {"order": range(self.arms), "level": range(self.levels)}
        design = lg.Design("d", lg.StagHunt(), prompt, factors, self.full, balance=["order"])
        return design.reworded() if self.reworded else design

    @cached_property
    def looks(self) -> list[NDArray[np.intp]]:
        """Each look's trials, from 0, by arm and level."""
        full = {"d": [self.full] * self.arms * self.levels}
        looks = looks_at(self.claim, {"d": self.design}, full)
        return [
            np.reshape([*look["d"].values()], (self.arms, self.levels, -1)) - 1 for look in looks
        ]

    def found(self, values: Values, trials: NDArray[np.intp], confidence: float) -> Found:
        """What the claim's measure gives for these trials of these arms."""
        arms, levels, size = trials.shape
        cells = np.repeat(np.arange(arms * levels), size)
        taken = np.take_along_axis(values, trials, 2).ravel()
        units, depths = np.arange(len(cells)), None
        if self.reworded:
            entries, place, counts = np.unique(
                cells * VERSIONS + trials.ravel() % VERSIONS, False, True, True
            )
            taken = np.bincount(place, taken) / counts
            cells, units = np.divmod(entries, VERSIONS)
            depths = size / np.bincount(cells)
        sides, weights = np.zeros(arms * levels, int), np.full(arms * levels, 1 / (arms * levels))
        if self.claim.measure is gap:
            sides, weights = np.tile([0, 1], arms), np.tile([-1, 1], arms) / arms
        sample = intervals.Sample(taken.astype(float), units, cells, weights, sides, depths)
        result = intervals.interval(sample, intervals.Range(0, 1), True, confidence)
        return Found(self.claim, *result[:3])

    def settle(self, values: Values) -> tuple[str, Found, int]:
        """The verdict, the last interval, and the matches that it took."""
        confidence = confidence_of([{}] * len(self.looks))
        for trials in self.looks:
            last = trials is self.looks[-1]
            found = self.found(values, trials, confidence)
            by_arm = [
                ({"order": str(arm)}, self.found(values[[arm]], trials[[arm]], confidence))
                for arm in range(self.arms if self.arms > 1 else 0)
            ]
            verdict, _ = decide(found, by_arm, confidence, last)
            if verdict != UNDECIDED:
                break
        return verdict, found, trials.size

    def rates(self, draw: Draw, truth: float, runs: int = RUNS) -> dict[str, float]:
        dice, ends = np.random.default_rng(0), []
        for _ in range(runs):
            verdict, found, matches = self.settle(draw(dice))
            said = [verdict == each for each in (HOLDS, DEPENDS, FAILS)]
            ends.append([*said, found.low <= truth <= found.high, found.estimate, matches])
        names = "holds", "depends", "fails", "covers", "estimate", "matches"
        return dict(zip(names, np.mean(ends, axis=0), strict=True))


def by_trial(setting: Setting, by_version: Values) -> Values:
    """Along the last axis. In one wording, every trial has the first version."""
    return by_version[..., np.arange(setting.full) % (VERSIONS if setting.reworded else 1)]


def pairs(setting: Setting, effects: Sequence[float], sd: float, fixed: bool, dice: Dice) -> Values:
    """Pairs that lock in, so that a match is all Stag or all Hare. Each arm has its own effect.

    A `fixed` model always gives one prompt one answer.
    """
    moved = np.add.outer(effects, dice.normal(0, sd, VERSIONS))
    chances = 0.5 + np.stack([-moved, moved], axis=1) / 2
    if fixed:
        return by_trial(setting, 1.0 * (dice.random(chances.shape) < chances))
    chances = by_trial(setting, chances)
    return 1.0 * (dice.random(chances.shape) < chances)


def answers(setting: Setting, wordings: Callable[[Dice], Values], dice: Dice) -> Values:
    """One-shot answers, right or wrong. A wording's chance of a right one holds in every cell."""
    shape = setting.arms, setting.levels, setting.full
    return 1.0 * (dice.random(shape) < by_trial(setting, wordings(dice)))


def one_in(n: int, dice: Dice) -> Values:
    """One wording in `n` is always wrong, and the rest are alike. The mean is one half."""
    return (dice.random(VERSIONS) < 1 - 1 / n) * 0.5 / (1 - 1 / n)


def cases() -> Iterator[tuple[str, Setting, Draw, float]]:
    hunt = Setting(EFFECT, arms=4, levels=2, full=125)
    plain = replace(hunt, reworded=False)

    def effect(
        setting: Setting, points: Sequence[int], sd: float, fixed: bool = False
    ) -> tuple[str, Setting, Draw, float]:
        name = f"effects {points}, wording SD {sd}{', one answer a prompt' if fixed else ''}"
        effects = np.broadcast_to(points, setting.arms) / 100
        return name, setting, partial(pairs, setting, effects, sd / 100, fixed), effects.mean()

    for sd in 0, 3.5, 7, 15, 25:
        yield effect(hunt, [0], sd)
    yield effect(hunt, [15], 7)
    yield effect(hunt, [60], 10, fixed=True)
    for sd in 0, 7, 25:
        yield effect(plain, [0], sd)
    yield effect(plain, [15], 7)
    for points in [100, 100, 0, 0], [60, 60, 60, 0], [40, 40, 40, -20], [20, -60, -60, -60]:
        yield effect(hunt, points, 0)

    many, one = Setting(above(0.5), arms=3, levels=20, full=34), Setting(above(0.5), 1, 1, 100)
    for setting, name in (many, "60 cells"), (one, "one cell"):
        for sd in 7, 25:
            normal = partial(lambda sd, dice: dice.normal(0.5, sd / 100, VERSIONS), sd)
            draw = partial(answers, setting, normal)
            yield f"{name} at the threshold, wording SD {sd}", setting, draw, 0.5
    draw = partial(answers, many, lambda dice: 1.0 * (dice.random(VERSIONS) < 0.5))
    yield "60 cells at the threshold, a wording all right or all wrong", many, draw, 0.5
    for n in 3, 5, 10:
        draw = partial(answers, many, partial(one_in, n))
        yield f"60 cells at the threshold, one wording in {n} all wrong", many, draw, 0.5

    mean = sum(guess * chance for guess, chance in LUMPY.items())
    low = Setting(replace(above(0), above=-inf, below=mean), 1, 1, 100, reworded=False)

    def guesses(dice: Dice) -> Values:
        return dice.choice([*LUMPY], (1, 1, 100), p=[*LUMPY.values()])

    yield "a mean guess at its threshold", low, guesses, mean


def main(words: str) -> None:
    """Only the cases with these `words` in their names."""
    for name, setting, draw, truth in cases():
        name = f"{'Over wordings' if setting.reworded else 'In one wording'}, {name}"
        if words in name:
            found = setting.rates(draw, truth)
            estimate, matches = found.pop("estimate"), found.pop("matches")
            shares = ", ".join(f"{what} {share:.1%}" for what, share in found.items())
            print(f"{name}: {shares}; estimate {estimate:+.3f}, {matches:.0f} matches", flush=True)


if __name__ == "__main__":
    main(" ".join(sys.argv[1:]))
