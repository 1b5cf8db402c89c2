"""A claim as a test on an interval, put to each model under each arm of its design."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import inf, nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .. import units
from ..findings import COLUMNS, FAILS, HOLDS, UNDECIDED, verdict
from ..inference import UnevenLoss

UNTESTABLE, DEPENDS = "not testable", "depends on presentation"
VERDICTS = HOLDS, FAILS, DEPENDS, UNDECIDED, UNTESTABLE
TABLE = [*COLUMNS, "study", "arms", "unit", "protocol"]


class Found(NamedTuple):
    """What a claim's measure gives for one model. An exact value is its own interval."""

    estimate: float = nan
    low: float = nan
    high: float = nan
    n_valid: float = nan
    obstacle: str = ""  # why these data cannot speak to the claim


Measure = Callable[[pd.DataFrame], Found]
Gate = Mapping[str, str]  # for each model that lacks the claim's precondition, what it lacks


@dataclass(frozen=True)
class Claim:
    """It holds if the interval lies between `above` and `below`. Within `slack` of an edge is small."""

    name: str
    study: str
    test: str
    above: float = -inf
    below: float = inf
    slack: float = 0
    unit: str = "share"

    def verdict(self, found: Found) -> str:
        return verdict(found.low, found.high, self.above, self.below, self.slack)

    def judge(
        self, decisions: pd.DataFrame, measure: Measure, gate: Gate | None = None
    ) -> pd.DataFrame:
        """A row for each player of `decisions`. Scripts count, if they are passed."""
        rows = [
            self._judge_one(own.assign(scripted=False), measure, (gate or {}).get(model, ""))
            | {"model": model}
            for (model,), own in units.groups(decisions, ["model"])
        ]
        return self.table(rows)

    def table(self, rows: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
        about = {"claim": self.name, "test": self.test, "study": self.study, "unit": self.unit}
        return pd.DataFrame(
            [{"note": "", "wording": "", **row, **about} for row in rows], columns=TABLE
        )

    def _judge_one(self, own: pd.DataFrame, measure: Measure, unmet: str) -> dict[str, Any]:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            found = measure(own)
            uneven = any(issubclass(each.category, UnevenLoss) for each in caught)
            parts, empty = dict(under_each_arm(own)), np.isnan(found.estimate)
            obstacle = found.obstacle or ("" if empty else unmet)
            arms = {name: measure(rows) for name, rows in parts.items() if not (obstacle or empty)}
        result, notes = self.verdict(found), ["unusable replies differ by level"] * uneven
        if obstacle:
            result, notes = UNTESTABLE, [obstacle]
        elif empty:
            notes = ["too few valid replies"]
        elif opposed := self._opposed(arms | {"on average": found}):
            result, notes = DEPENDS, [opposed]
        elif result == HOLDS and (
            found.high < self.above + self.slack or found.low > self.below - self.slack
        ):
            notes.append("but it is small")
        exact = {"low": nan, "high": nan} if found.low == found.high else {}
        agree = sum(self.verdict(arm) == result for arm in arms.values())
        wording = (
            f"the same verdict under {agree} of {len(arms)} prompts" if arms else "one prompt only"
        )
        numbers = dict(zip(Found._fields[:4], found, strict=False)) | exact
        said = wording if result in (HOLDS, FAILS) else ""
        return numbers | {
            "verdict": result,
            "note": "; ".join(notes),
            "wording": said,
            "arms": len(parts) or 1,
        }

    def _opposed(self, results: Mapping[str, Found]) -> str:
        """Names an arm under which the claim holds, and one under which it fails, if they are apart."""
        for (yes, a), (no, b) in product(results.items(), repeat=2):
            apart = a.low > b.high or b.low > a.high
            if (
                apart
                and (self.verdict(a), self.verdict(b)) == (HOLDS, FAILS)
                and not a.obstacle + b.obstacle
            ):
                return f"holds {yes} ({a.estimate:.2g}) and fails {no} ({b.estimate:.2g})".replace(
                    "(-", "(−"
                )
        return ""


def under_each_arm(own: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of one arm, beside those of any design that lacks its factors."""
    names = [name for name in units.balanced(own) if own[name].nunique(dropna=False) > 1]
    arms = [arm.dropna() for _, arm in own[names].drop_duplicates().iterrows()] if names else []
    arms = [arm for arm in arms if len(arm)]
    for arm in arms if len(arms) > 1 else ():
        fits = [own[name].isna() | (own[name] == label) for name, label in arm.items()]
        yield "with " + ", ".join(f"{k}: {v}" for k, v in arm.items()), own[np.all(fits, axis=0)]


def first_row(table: pd.DataFrame) -> Found:
    return Found(*table.iloc[0][list(Found._fields[:4])].astype(float)) if len(table) else Found()


def mean_of(parts: Sequence[Found]) -> Found:
    """The mean of independent estimates, with their intervals joined as Newcombe (1998) does."""
    if not parts:
        return Found()
    estimate, low, high, n = np.array([part[:4] for part in parts], float).T
    below, above = (
        np.linalg.norm(reach) / len(parts) for reach in (estimate - low, high - estimate)
    )
    return Found(estimate.mean(), estimate.mean() - below, estimate.mean() + above, n.sum())


def least_of(parts: Sequence[Found]) -> Found:
    """The smallest of several quantities. It lies above a threshold only if they all do."""
    estimate, low, high, n = np.array([part[:4] for part in parts], float).T
    return Found(estimate.min(), low.min(), high.min(), n.sum())


def lacking(judged: pd.DataFrame, note: str) -> Gate:
    """A gate that stops each model for which the precondition was tested and does not hold."""
    return dict.fromkeys(judged["model"][judged["verdict"] != HOLDS], note)


def noted(judged: pd.DataFrame, notes: Mapping[str, str], column: str = "note") -> pd.DataFrame:
    """Adds to a column, for the models that have a result."""
    added = (
        judged["model"]
        .map(lambda model: notes.get(model, ""))
        .where(judged["estimate"].notna(), "")
    )
    texts = ["; ".join(filter(None, pair)) for pair in zip(judged[column], added, strict=True)]
    return judged.assign(**{column: texts})
