"""Putting a claim to each model's rows, as a whole and under each arm."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from math import isfinite, isnan, nan
from typing import Any

import pandas as pd

from . import units
from .arms import Arm, arms_of, decide, under
from .claim import FAILS, HOLDS, LOST, MARKS, UNCOLLECTED, UNDECIDED, UNTESTABLE, UNTESTED, Claim
from .measuring import measured
from .wordings import ONE_WORDING, count_of, spread_of

COLUMNS = """claim model source verdict marks estimate low high confidence n_valid n n_units note
    wording wordings reworded arms unit test study reported exhibits whose protocol url label snapshot""".split()
COLUMNS += ["above", "below", "small"]  # the claim's thresholds, empty where it has none
COLUMNS += ["requires"]  # the name of its precondition
COLUMNS += ["look", "registration"]  # empty unless a model was settled, or a notebook registered
OWN, CONTROL, OUTSIDE = "own", "control", "outside"  # `whose` model a row is about


@dataclass(frozen=True)
class Judged:
    claim: Claim
    rows: pd.DataFrame
    verdicts: pd.DataFrame

    def unmet(self, model: str) -> str:
        """Why this claim, as a precondition, bars another for a model; or nothing."""
        own = self.verdicts["verdict"][self.verdicts["model"] == model]
        about = f"its precondition, {self.claim.name},"
        if own.empty or own.iloc[0] == UNCOLLECTED:
            return f"{about} was not tested: collect {', '.join(self.claim.on)}"
        return "" if own.iloc[0] == HOLDS else f"{about} is not shown to hold"

    def holds_under(self, model: str, confidence: float, arm: Arm) -> bool:
        rows = under(arm, rows_of(model, self.claim, self.rows))
        return measured(self.claim, rows, confidence).verdict == HOLDS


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

    def conclusion(model: str, own: pd.DataFrame) -> dict[str, Any]:
        reworded, wordings, arms = units.is_reworded(own), count_of(own), arms_of(own)
        sure = exact and not reworded  # wordings are a sample, however they are asked
        found = measured(claim, own, confidence, sure, early)
        said: dict[str, Any] = found._asdict()
        said |= {"model": model, "confidence": confidence, "n_units": found.units}
        said |= {"arms": len(arms) or 1, "wordings": wordings}
        said["reworded"] = reworded and wordings > 1
        said["wording"] = f"over {wordings} wordings" if wordings > 1 else ONE_WORDING
        if found.low == found.high:
            said |= {"low": nan, "high": nan}
        if not found.obstacle and isnan(found.estimate):
            return said | {"verdict": UNDECIDED, "note": "too few valid replies"}
        if obstacle := found.obstacle or (before and before.unmet(model)):
            return said | {"verdict": UNTESTABLE, "note": obstacle}

        by_arm = [(arm, measured(claim, under(arm, own), confidence, sure, early)) for arm in arms]
        can_test = partial(before.holds_under, model, confidence) if before else None
        result, why = decide(found, by_arm, confidence, last, can_test)
        notes = [why, found.note]
        marks = [UNTESTED] if claim.requires and not before else []
        if result == HOLDS and claim.rules_out(found.low, found.high):
            notes.insert(0, "but it is small")
        if result == HOLDS and claim.grazes(found.low, found.high):
            notes.insert(0, "by less than the last digit shown")
        if result in (HOLDS, FAILS) and arms:
            alone = Counter(each.verdict for _, each in by_arm)
            counts = ", ".join(f"{name} in {n}" for name, n in alone.items())
            said["wording"] += f"; its {len(arms)} arms, each judged alone: {counts}"
        if result in (HOLDS, FAILS) and not found.survives_losses(own):
            marks.append(LOST)
        note = "; ".join(filter(None, [*notes, *map(MARKS.get, marks)]))
        return said | {"verdict": result, "marks": "".join(marks), "note": note}

    names = rows["model"].unique() if models is None else models
    verdicts = [conclusion(model, rows_of(model, claim, rows)) for model in names]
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
    if verdict["verdict"] == UNTESTABLE or not verdict.get("wordings", 1) > 1:
        return dict(verdict)
    spread = spread_of(claim, rows_of(verdict["model"], claim, rows), verdict["confidence"])
    return {**verdict, "wording": f"{verdict['wording']}; {spread}"}


def rows_of(model: str, claim: Claim, rows: pd.DataFrame) -> pd.DataFrame:
    names = dict.fromkeys([model, claim.beside.get(model, model)])
    return pd.concat([rows[rows["model"] == name] for name in names])


def table_of(claim: Claim, verdicts: Sequence[Mapping[str, Any]]) -> pd.DataFrame:
    about: dict[str, Any] = {"claim": claim.name, "test": claim.test, "study": claim.study}
    about |= {"unit": claim.unit, "reported": claim.reported, "exhibits": " ".join(claim.exhibits)}
    about["requires"] = getattr(claim.requires, "name", claim.requires)
    for name in "above", "below", "small":
        about[name] = float(getattr(claim, name)) if isfinite(getattr(claim, name)) else nan
    usual = {"note": "", "wording": "", "marks": "", "reworded": False}
    return pd.DataFrame([{**usual, **row, **about} for row in verdicts], columns=COLUMNS)
