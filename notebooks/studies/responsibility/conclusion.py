"""Sentences that say whether the second study replicated, and on whose data. They fit any models."""

from collections.abc import Iterator, Sequence

import llmgames as lg
import pandas as pd

from ..replication import in_numbers, with_scope
from .original import SOURCE

VERBS = {
    "holds": "holds",
    "fails": "fails",
    "depends on presentation": "depends on presentation",
    "too little data": "is undecided",
    "not testable": "is not testable",
}


def with_who(study: lg.Study, table: pd.DataFrame) -> pd.DataFrame:
    """Adds `who`: each model's name, with a word on it if it is one of our controls."""
    controls = {model.name: f"{model.name}, a control" for model in study.models if model.control}
    return table.assign(who=[controls.get(name, name) for name in table["model"]])


def replicated(study: lg.Study, claims: Sequence[lg.Claim]) -> Iterator[str]:
    """A paragraph for each claim, and one on what they add up to."""
    tables = [study.reference("computed/claims"), study.verdicts_on(*claims)]
    verdicts = pd.concat(tables, ignore_index=True)
    verdicts = verdicts[verdicts["claim"].isin([claim.name for claim in claims])]
    verdicts = verdicts[verdicts["verdict"].isin(list(VERBS))].fillna({"marks": ""})
    verdicts = with_scope(verdicts)
    for claim in claims:
        sentences = about(verdicts[verdicts["claim"] == claim.name])
        yield " ".join([f"“{claim.name[0].upper()}{claim.name[1:]}.”", *sentences])
    yield in_sum(verdicts)


def about(verdicts: pd.DataFrame) -> Iterator[str]:
    """One claim: on the source's own data, on other published data, and on replies recorded here."""
    original = verdicts["source"] == SOURCE.name
    for _, row in verdicts[original].iterrows():
        yield f"On the source's own data for {row['model']}, in one wording, it {result(row)}."
    for source, rows in verdicts[(verdicts["whose"] == "outside") & ~original].groupby("source"):
        yield f"In the data of {source}, it {by_verdict(rows)}."
    for _, row in verdicts[verdicts["whose"] == "own"].iterrows():
        yield f"For {row['model']}, {row['scope']}, it {result(row)}."
    for scope, rows in verdicts[verdicts["whose"] == "control"].groupby("scope"):
        yield f"Among our controls, {scope}, it {by_verdict(rows)}."


def result(row: pd.Series) -> str:
    number = in_numbers(row)
    return f"{VERBS[row['verdict']]}{row['marks']}{': ' if number else ''}{number}"


def by_verdict(rows: pd.DataFrame) -> str:
    names = rows["model"] + rows["marks"]
    found = {verb: list(names[rows["verdict"] == verdict]) for verdict, verb in VERBS.items()}
    return "; it ".join(f"{verb} for {', '.join(own)}" for verb, own in found.items() if own)


def in_sum(verdicts: pd.DataFrame) -> str:
    """Only data other than the source's own can replicate its result."""
    verdicts = verdicts.drop_duplicates(["claim", "model", "source"])  # one over wordings leads
    original = verdicts["source"] == SOURCE.name
    holds = verdicts["verdict"] == "holds"
    decided = verdicts["verdict"].isin(["holds", "fails", "depends on presentation"])
    fresh = decided & ~original & (verdicts["whose"] != "control")
    text = (
        f"Claims that hold on the source's own data: {(holds & original).sum()} of {original.sum()}. "
        "That is a reanalysis, and no new experiment. "
    )
    if not fresh.any():
        return text + "No other data on a capable model decide any, so replication is still open."
    claims = ", ".join(f"“{claim}”" for claim in verdicts["claim"][fresh].unique())
    return text + (
        f"Other data on a capable model decide {claims}, where {(holds & fresh).sum()} of the "
        f"{fresh.sum()} that were decided hold. No other claim has been replicated."
    )
