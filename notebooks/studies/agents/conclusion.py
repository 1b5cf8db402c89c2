"""Sentences that say whether a claim replicated, and on whose data. They are true of any models."""

from collections.abc import Iterator, Sequence

import llmgames as lg
import pandas as pd

from ..joining import EXTENSION

VERBS = {
    "holds": "holds",
    "fails": "fails",
    "depends on presentation": "depends on presentation",
    "too little data": "has too little data",
    "not testable": "is not testable",
}
DECIDED = ["holds", "fails", "depends on presentation"]


def replicated(study: lg.Study, claims: Sequence[lg.Claim]) -> Iterator[str]:
    """A few sentences for each claim, from this notebook's verdicts and those on published data."""
    # A model that was judged both over wordings and in one has the former first.
    judged = study.verdicts_on(*claims).drop_duplicates(["claim", "model", "source"])
    verdicts = pd.concat([judged, study.reference("computed/claims")])
    for claim in claims:
        yield about(claim, verdicts[verdicts["claim"] == claim.name])


def about(claim: lg.Claim, verdicts: pd.DataFrame) -> str:
    """Controls cannot play, so they never count for or against a replication."""
    verdicts = verdicts[verdicts["verdict"].isin(list(VERBS))]
    own, controls, outside = (
        verdicts[verdicts["whose"] == whose] for whose in ("own", "control", "outside")
    )
    sentences = [f"“{claim.name}” {outcome(claim, pd.concat([own, outside]))}."]
    for row in own.fillna({"wording": ""}).itertuples():
        wording = f" ({row.wording})" if row.wording else ""
        sentences.append(f"For {row.model}, asked here, it {VERBS[row.verdict]}{wording}.")
    if len(outside):
        sentences.append(on_published_data(outside))
    if len(controls):
        sentences.append(f"Among the controls, it {counted(controls)}.")
    return " ".join(sentences)


def outcome(claim: lg.Claim, verdicts: pd.DataFrame) -> str:
    holds = verdicts["verdict"][verdicts["verdict"].isin(DECIDED)] == "holds"
    verb = "hold" if claim.study == EXTENSION else "replicate"
    if holds.empty:
        return "is still open: only new replies from a capable model can decide it"
    if holds.all():
        return f"{verb}s wherever it was decided"
    return f"{verb}s only in part" if holds.any() else f"does not {verb} where it was decided"


def on_published_data(verdicts: pd.DataFrame) -> str:
    """A sentence for each source of one claim's verdicts. Sources are never pooled."""
    sentences = []
    for source, rows in verdicts.groupby("source", sort=False):
        models = "1 model" if len(rows) == 1 else f"{len(rows)} models"
        unchecked = rows["marks"].astype(str).str.contains("†").any()
        caveat = ", not checked for the claim's precondition" if unchecked else ""
        sentences.append(f"In the data of {source} ({models}{caveat}), it {counted(rows)}.")
    return " ".join(sentences)


def counted(verdicts: pd.DataFrame) -> str:
    """As in "holds for 2, fails for 1 and is not testable for 1"."""
    counts = verdicts["verdict"].value_counts()
    *others, last = (f"{verb} for {counts[name]}" for name, verb in VERBS.items() if name in counts)
    return f"{', '.join(others)} and {last}" if others else last
