"""Putting a claim to each model's rows, as a whole and under each arm."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from math import inf, isfinite, isnan, nan
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..errors import InputError, TooLittleData
from . import units
from .arms import Arm, arms_of, differ, in_words, under
from .claim import (
    DEPENDS,
    FAILS,
    HOLDS,
    LOST,
    MARKS,
    UNCOLLECTED,
    UNDECIDED,
    UNTESTABLE,
    UNTESTED,
    Claim,
    in_unit,
)
from .inference import INTERVAL, NOTABLE, CostlyPadding
from .intervals import OBSERVED
from .wordings import ONE_WORDING, count_of, spread_of

COLUMNS = """claim model source verdict marks estimate low high confidence n_valid n n_units note
    wording wordings reworded arms unit test study reported exhibits whose protocol url label snapshot""".split()
COLUMNS += ["above", "below", "small"]  # the claim's thresholds, empty where it has none
COLUMNS += ["requires"]  # the name of its precondition
COLUMNS += ["look", "registration"]  # empty unless a model was settled, or a notebook registered
OWN, CONTROL, OUTSIDE = "own", "control", "outside"  # `whose` model a row is about
PADDED = "padding more than doubles its interval, so let the measure choose a `method`"
CONFLICT = (
    "two files of the log hold different replies to its draws. Move the files that you copied in "
    "into a folder named spare, beside them"
)
ABREAST = 0.8  # of the whole's margin: what an arm needs for an early `holds`, unless it holds too
ENOUGH = 30  # units in each level, for an early look to trust their spread with no known range


class Found(NamedTuple):
    """The row of a measure's table. An exact value is its own interval."""

    estimate: float = nan
    low: float = nan
    high: float = nan
    n_valid: float = nan
    n: float = nan
    units: float = nan
    obstacle: str = ""
    note: str = ""
    method: str = ""
    fewest_units: float = nan
    worst_low: float = nan
    worst_high: float = nan

    @property
    def exact(self) -> bool:
        """Whether its interval has no width, but for rounding."""
        return not self.high - self.low > 1e-9 * max(abs(self.low), abs(self.high), 1e-3)

    @property
    def rests_on_spread(self) -> bool:
        """Whether a few units that are alike by chance would make its interval too narrow."""
        return self.method in ("", "Welch", "paired t") or self.method.endswith(OBSERVED)


@dataclass(frozen=True)
class Judged:
    claim: Claim
    rows: pd.DataFrame
    verdicts: pd.DataFrame

    def unmet(self, model: str) -> str:
        """Why this claim, as a precondition, bars another for a model; or nothing."""
        own, about = (
            self.verdicts[self.verdicts["model"] == model],
            f"its precondition, {self.claim.name},",
        )
        if own.empty or own["verdict"].iloc[0] == UNCOLLECTED:
            return f"{about} was not tested: collect {', '.join(self.claim.on)}"
        return "" if own["verdict"].iloc[0] == HOLDS else f"{about} is not shown to hold"

    def holds_under(self, arm: Arm, model: str, confidence: float) -> bool:
        found = measured(self.claim, under(arm, rows_of(model, self.claim, self.rows)), confidence)
        return not found.obstacle and self.claim.verdict(found.low, found.high) == HOLDS


def in_turn(forms: Sequence[Judged]) -> Judged:
    """All the verdicts of a claim's forms. A model's first one leads, and the rows are that one's."""
    if len(forms) == 1:
        return forms[0]
    table = pd.concat([each.verdicts.assign(form=n) for n, each in enumerate(forms)])
    table = table.sort_values("verdict", key=lambda said: said == UNCOLLECTED, kind="stable")
    spare = table.duplicated("model") & (table["verdict"] == UNCOLLECTED)
    order = {model: n for n, model in enumerate(forms[-1].verdicts["model"])}
    table = table[~spare].sort_values("model", key=lambda names: names.map(order), kind="stable")
    leads = table.drop_duplicates("model").set_index("model")["form"]
    rows = [each.rows[each.rows["model"].map(leads) == n] for n, each in enumerate(forms)]
    return Judged(forms[0].claim, pd.concat(rows), table[COLUMNS].reset_index(drop=True))


def judge(
    claim: Claim,
    rows: pd.DataFrame,
    before: Judged | None = None,
    confidence: float = 0.95,
    models: Sequence[str] | None = None,
    early: bool = False,
    exact: bool = True,
    last: bool = True,
) -> Judged:
    """A verdict for each of `models`, by default every player of `rows`.

    `before` is the claim's precondition, unless none can be tested. A look is `early` if later ones
    may bring units unlike those seen. A value with no interval decides only if it may be `exact`.
    Before the `last` look, a verdict waits for its arms to agree.
    """
    verdicts = []
    for model in rows["model"].unique() if models is None else models:
        own = rows_of(model, claim, rows)
        sure = exact and not units.is_reworded(own)  # wordings are a sample, however they are asked
        case = Case(claim, model, own, before, confidence, early, sure, last)
        verdicts.append(case.conclusion() | {"model": model, "confidence": confidence})
    return Judged(claim, rows, table_of(claim, verdicts))


def verdicts_of(
    claim: Claim,
    rows: pd.DataFrame,
    confidence: float = 0.95,
    before: tuple[Claim, pd.DataFrame] | None = None,
) -> pd.DataFrame:
    """The claim's verdict for each player in `rows`, which are all taken as its evidence.

    before: its precondition, with the rows that test that. Without it such a verdict is marked.
    """
    first = judge(*before, None, confidence) if before else None
    table = judge(claim, rows, first, confidence).verdicts
    said = [with_spread(claim, row, rows) for row in table.to_dict("records")]
    return table_of(claim, said)


def with_spread(claim: Claim, verdict: Mapping[Any, Any], rows: pd.DataFrame) -> dict[Any, Any]:
    """Has a verdict over several wordings say how far they moved its estimate."""

    def estimate(part: pd.DataFrame) -> float:
        try:
            return measured(claim, part, verdict["confidence"], exact=False).estimate
        except InputError:  # a regression, say, needs more than one wording
            return nan

    if verdict["verdict"] == UNTESTABLE or not verdict.get("wordings", 1) > 1:
        return dict(verdict)
    spread = spread_of(rows_of(verdict["model"], claim, rows), estimate, claim.unit)
    return {**verdict, "wording": f"{verdict['wording']}; {spread}"}


def rows_of(model: str, claim: Claim, rows: pd.DataFrame) -> pd.DataFrame:
    names = dict.fromkeys([model, claim.beside.get(model, model)])
    return pd.concat([rows[rows["model"] == name] for name in names])


def table_of(claim: Claim, verdicts: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    about: dict[str, Any] = {"claim": claim.name, "test": claim.test, "study": claim.study}
    about |= {"unit": claim.unit, "reported": claim.reported, "exhibits": " ".join(claim.exhibits)}
    about |= {
        "note": "",
        "wording": "",
        "marks": "",
        "reworded": False,
        "small": float(claim.small),
    }
    about["requires"] = getattr(claim.requires, "name", claim.requires)
    for name, threshold in {"above": claim.above, "below": claim.below}.items():
        about[name] = float(threshold) if isfinite(threshold) else nan
    return pd.DataFrame([{**about, **row} for row in verdicts], columns=COLUMNS)


def measured(claim: Claim, rows: pd.DataFrame, confidence: float, exact: bool = True) -> Found:
    if "replies_conflict" in rows and rows["replies_conflict"].eq(True).any():
        return Found(obstacle=CONFLICT)
    with warnings.catch_warnings(record=True, action="always") as caught:  # the note will say
        try:
            table = claim.measure(rows.copy(), confidence)
        except TooLittleData:
            return Found()
        except Exception as error:
            raise claim.fault(
                f"its measure stops with {type(error).__name__}: {str(error).rstrip('.')}. A measure "
                "gets the claim's cells as `study.run` first returns them, so it must make any "
                "other column itself, and use the design's labels."
            ) from error
    cure = "Return a table from `lg.average` or `lg.effect`, or one with estimate, low and high."
    if not isinstance(table, pd.DataFrame):
        raise claim.fault(f"its measure returns no interval, but a {type(table).__name__}. {cure}")
    if table.empty:
        return Found()
    row = {name: value for name, value in table.iloc[0].items() if name in Found._fields}
    found = Found(**{name: value for name, value in row.items() if pd.notna(value)})
    lacking = not found.obstacle and not INTERVAL.keys() <= row.keys()
    if not exact and not isnan(found.estimate) and isnan(found.high - found.low):
        found = found._replace(low=-inf, high=inf)  # as a formula may give for one trial
    if lacking or not (isnan(found.estimate) or found.low <= found.high):
        raise claim.fault(f"its measure returns no interval. {cure}")
    # Our own tables state their confidence, unless it is the usual one.
    stated = table.iloc[0].get("confidence", 0.95 if "worst_low" in table else confidence)
    if 0 < found.high - found.low < inf and (stated < confidence or not claim.uses_confidence):
        raise claim.fault("its measure ignores `confidence`. Pass it on to the interval.")
    notes = [which_row(claim, table), found.note]
    if any(each.category is CostlyPadding for each in caught or ()):
        notes.append(PADDED)
    return found._replace(note="; ".join(filter(None, notes)))


def which_row(claim: Claim, table: pd.DataFrame) -> str:
    """A table of several rows is refused, unless they are the levels of one effect."""
    if len(table) == 1:
        return ""
    *within, by = list(table.columns[: list(table).index("baseline")]) if is_effect(table) else [""]
    if not by or len(table[within].drop_duplicates()) > 1 or table[by].duplicated().any():
        raise claim.fault(
            f"its measure returns {len(table)} rows, and a verdict rests on one. Pick one, narrow "
            "`on`, or write a claim for each."
        )
    return f"judged on {by} {table[by].iloc[0]} against {table['baseline'].iloc[0]} alone"


def is_effect(table: pd.DataFrame) -> bool:
    return {"baseline", "p_holm"} <= set(table) and table.columns[0] != "baseline"


@dataclass(frozen=True)
class Case:
    """One claim, put to one model."""

    claim: Claim
    model: str
    rows: pd.DataFrame
    before: Judged | None
    confidence: float
    early: bool
    exact: bool
    last: bool

    def measure(self, rows: pd.DataFrame) -> Found:
        """With an unbounded interval, where this look cannot trust the measure's own."""
        found = measured(self.claim, rows, self.confidence, self.exact)
        unit = units.unit_of(rows)
        counts = found.fewest_units, found.units, len(rows) if unit is None else unit.nunique()
        unsure = self.early and found.rests_on_spread and np.nanmin(counts) < ENOUGH
        if not isnan(found.estimate) and (unsure or (found.exact and not self.exact)):
            return found._replace(low=-inf, high=inf)
        return found

    def conclusion(self) -> dict[str, Any]:
        claim, arms, found = self.claim, arms_of(self.rows), self.measure(self.rows)
        said: dict[str, Any] = found._asdict() | {"n_units": found.units, "arms": len(arms) or 1}
        said["wordings"] = wordings = count_of(self.rows)
        said["wording"] = f"over {wordings} wordings" if wordings > 1 else ONE_WORDING
        said["reworded"] = units.is_reworded(self.rows) and wordings > 1
        if found.low == found.high:
            said |= {"low": nan, "high": nan}
        if not found.obstacle and isnan(found.estimate):
            return said | {"verdict": UNDECIDED, "note": "too few valid replies"}
        unmet = self.before.unmet(self.model) if self.before else ""
        if found.obstacle or unmet:
            return said | {"verdict": UNTESTABLE, "note": found.obstacle or unmet}

        by_arm = [(arm, self.measure(under(arm, self.rows))) for arm in arms]
        result, why = self.decide(found, by_arm)
        notes = [why, found.note]
        marks = [UNTESTED] if claim.requires and not self.before else []
        if result == HOLDS and claim.rules_out(found.low, found.high):
            notes.insert(0, "but it is small")
        if result == HOLDS and claim.grazes(found.low, found.high):
            notes.insert(0, "by less than the last digit shown")
        if result in (HOLDS, FAILS):
            alone = Counter(self.verdict(each) for _, each in by_arm)
            if arms:
                counts = ", ".join(f"{name} in {n}" for name, n in alone.items())
                said["wording"] += f"; its {len(arms)} arms, each judged alone: {counts}"
            if not self.survives_losses(found):
                marks.append(LOST)
        notes += [MARKS[mark] for mark in marks]
        return said | {
            "verdict": result,
            "marks": "".join(marks),
            "note": "; ".join(filter(None, notes)),
        }

    def decide(self, found: Found, by_arm: Sequence[tuple[Arm, Found]]) -> tuple[str, str]:
        """The verdict, and what the arms did to it, if anything."""
        if reversal := self.reversal(found, by_arm):
            return DEPENDS, reversal
        result = self.verdict(found)
        if not self.last and (lagging := self.lagging(result, found, by_arm)):
            return UNDECIDED, f"it {result} on average, but not yet {in_words(lagging)}"
        return result, ""

    def verdict(self, found: Found) -> str:
        return UNTESTABLE if found.obstacle else self.claim.verdict(found.low, found.high)

    def reversal(self, found: Found, by_arm: Sequence[tuple[Arm, Found]]) -> str:
        """Names an arm under which the claim holds, and one that goes against it, if they are apart."""
        testable = [(arm, each) for arm, each in by_arm if not each.obstacle]
        unlike = differ([each[:3] for _, each in testable], self.confidence)
        for (yes, a), (no, b) in product([*testable, ({}, found)], repeat=2):
            if a is b or self.verdict(a) != HOLDS:
                continue
            fails = self.verdict(b) == FAILS and (a.low > b.high or b.low > a.high)
            against = self.slight(b) and not self.slight(a) and self.verdict(b) != HOLDS
            leans = unlike and yes and no and against
            if (fails or leans) and self.can_test(yes) and self.can_test(no):
                first, second = (in_words(arm) if arm else "on average" for arm in (yes, no))
                there, here = (in_unit(each.estimate, self.claim.unit) for each in (a, b))
                return f"holds {first} ({there}), but not {second} ({here})"
        return ""

    def lagging(self, result: str, found: Found, by_arm: Sequence[tuple[Arm, Found]]) -> Arm:
        """An arm that more trials might yet set against this result, if there is one.

        For `holds`, its estimate is slight, or well short of the whole's margin.
        """
        for arm, each in by_arm:
            if each.obstacle or self.verdict(each) == result:
                continue
            weak = self.claim.margin(each.estimate) < ABREAST * self.claim.margin(found.estimate)
            if result == HOLDS and (weak or self.slight(each)):
                return arm
            if result == FAILS and not (self.slight(each) or isnan(each.estimate)):
                return arm
        return {}

    def slight(self, found: Found) -> bool:
        """Whether an estimate is small, or on the side where the claim fails."""
        return self.claim.rules_out(found.estimate, found.estimate)

    def can_test(self, arm: Arm) -> bool:
        """A precondition applies to each arm too."""
        return not (arm and self.before) or self.before.holds_under(
            arm, self.model, self.confidence
        )

    def survives_losses(self, found: Found) -> bool:
        """Whether the verdict stands with the lost matches at their worst.

        An estimate carries its worst case. Where a measure has dropped it, changed the estimate
        since, seen only some of the rows, or known no range, a notable loss counts as too much.
        """
        lost = ~units.finished(self.rows).to_numpy()
        down, up = found.estimate - found.worst_low, found.worst_high - found.estimate
        rounding = 1e-9 * (found.worst_high - found.worst_low)
        carried = down >= -rounding and up >= -rounding
        if carried and self.claim.verdict(found.low - down, found.high + up) != self.verdict(found):
            return False
        whole = found.n >= len(lost) and found.n - found.n_valid >= lost.sum()
        if carried and whole and not found.rests_on_spread:
            return True
        match = units.match_of(self.rows)
        matches = np.arange(len(lost)) if match is None else match.to_numpy()
        return not pd.Series(lost).groupby(matches).any().mean() >= NOTABLE
