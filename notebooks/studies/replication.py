"""What the verdicts add up to, for each study and each body of data."""

import tomllib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import llmgames as lg
import pandas as pd

from .outside import tallies
from .responsibility import original

DECIDED = ["holds", "fails", "depends on presentation"]
TRIALS = 100  # a cell, in the first study
FORMS = {
    "share": "{estimate:.1pt}% ({low:.1pt} to {high:.1pt})",
    "difference of shares": "{estimate:+.1pt} points ({low:+.1pt} to {high:+.1pt})",
}
CHEAP, DEAR = 0.0002, 0.016  # dollars a call, as the table's caption explains


def with_scope(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Adds `scope`, such as "over 16 wordings" or "in one wording"."""
    counts = verdicts["wordings"].astype(float)
    scopes = [f"over {n:.0f} wordings" if n > 1 else "in one wording" for n in counts]
    return verdicts.assign(scope=scopes)


def in_numbers(row: pd.Series) -> str:
    """A verdict's estimate and interval, if it has them."""
    form = FORMS.get(row["unit"], "{estimate:.3g} ({low:.3g} to {high:.3g})")
    return lg.draw.fill(form, row.dropna().to_dict())


def in_brief(published: pd.DataFrame) -> Iterator[str]:
    """Whether each study replicated, from the verdicts on other researchers' data."""
    many = partial(tallies.how_many, published)
    depth, mimicry = "self-limited depth", "mimicry of its own play"
    yield (
        "The study of strategic reasoning replicates in part. In Lee and Kader's data, "
        f"{many('failure to mix', 'holds', 'Lee and Kader')} models fail to mix in the 11–20 game. "
        f"That models choose to stop after a few steps holds for {many(depth, 'holds', 'Lee and Kader')} "
        f"there, and fails for {many(depth, 'fails', 'econ-bench')} in econ-bench. Most of its claims "
        "need new replies."
    )
    own = published["verdict"][published["source"] == original.SOURCE.name]
    yield (
        f"Of the stag hunt study's {len(own)} claims, {(own == 'holds').sum()} hold in its own data, "
        "which is a reanalysis and no replication. No other data test the effect of responsibility. "
        f"Lock-in is shown for {many('lock-in', 'holds', 'FAIRGAME')} models in FAIRGAME's data, and "
        f"copying one's own last move for {many(mimicry, 'holds', 'Fontana, Pierri and Aiello')} in "
        "Fontana, Pierri and Aiello's."
    )


def by_source(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Counts of the decided verdicts, controls aside. One over wordings stands in for one in one wording."""
    leading = verdicts.drop_duplicates(["claim", "model", "source"])
    decided = leading["verdict"].isin(DECIDED)
    rows = leading[decided & (leading["whose"] != "control")]
    data = [
        f"the data of {source}" if whose == "outside" else "your replies"
        for source, whose in zip(rows["source"], rows["whose"], strict=True)
    ]
    rows = rows.assign(data=data, holds=rows["verdict"] == "holds")
    counts = rows.groupby(["study", "data"]).agg(
        holds=("holds", "sum"),
        decided=("holds", "size"),
        models=("model", "nunique"),
        claims=("claim", "nunique"),
    )
    return counts.reset_index()


def by_exhibit(
    verdicts: pd.DataFrame,
    designs: Mapping[str, lg.Design],
    rates: pd.DataFrame,
) -> pd.DataFrame:
    """A row for each of the sources' tables and figures. `rates` are the second study's own."""
    studies = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    leading = verdicts.drop_duplicates(["claim", "model", "source"])
    evidence = leading[(leading["whose"] != "control") & (leading["verdict"] != "not collected")]
    tests = verdicts.drop_duplicates("claim").set_index("claim")["test"]
    said = {claim: test.partition(". ")[0].removesuffix(".") for claim, test in tests.items()}
    rows = {}
    for study, items in studies.items():
        for number, item in items.items():
            about = {"study": study, "number": number, "reported": item["reported"]}
            about["topic"] = item.get("topic", "")
            rows[study, number] = about | outcome(item, evidence, designs, said)
    rows["Wyatt (2025)", "Figure 3"] |= competitive(rates)
    swing = " The estimate is the smaller of the largest rise and the largest fall."
    rows["Wyatt (2025)", "Figure 2"]["found"] += swing
    span = 100 * (rates["estimate"].max() - rates["estimate"].min())
    rows["Wyatt (2025)", "Figure 7"]["found"] += f" The study's rates span {span:.0f} points."
    return pd.DataFrame(rows.values())


def outcome(
    item: Mapping[str, Any],
    evidence: pd.DataFrame,
    designs: Mapping[str, lg.Design],
    said: Mapping[str, str],
) -> dict[str, str]:
    """`said` has each claim in words."""
    claims = item.get("claims", [])
    rows = evidence[evidence["claim"].isin(claims)]
    decided = rows[rows["verdict"].isin(DECIDED)]
    untested = [claim for claim in claims if claim not in set(decided["claim"])]
    tested = [claim for claim in claims if claim in set(rows["claim"])]
    found = [f"“{said[claim]}” {tally(rows[rows['claim'] == claim])}" for claim in tested]
    if found:
        found += [f"No data test “{said[claim]}”." for claim in claims if claim not in tested]
    row = {"result": result(rows), "found": " ".join(found), "cost": ""}
    row |= {"data": "; ".join(map(whose, rows["source"].unique())), "exhibit": item["exhibit"]}
    if "designs" in item and (untested or not claims):
        row["cost"] = cost([designs[name] for name in item["designs"]], item["notebook"])
    if untested and row["result"] == "replicates":
        row["result"] = "replicates in part"
    if not claims and "designs" not in item:
        row["result"] = "no result to test"
    return row


def result(rows: pd.DataFrame) -> str:
    """The study's own data can reproduce a result, but only other data can replicate it."""
    is_own = rows["source"] == original.SOURCE.name
    own, others = rows["verdict"][is_own], rows["verdict"][~is_own]
    if (others == "holds").any():
        return "replicates" if (others == "holds").all() else "replicates in part"
    if others.isin(DECIDED).any():
        return "not replicated in the models tested"
    if own.isin(DECIDED).any():
        return "reproduced" if (own == "holds").all() else "not reproduced"
    return "not tested" if others.empty else "undecided"


def tally(rows: pd.DataFrame) -> str:
    """One claim's verdicts, counted within each source."""
    parts = []
    for source, own in rows.groupby("source", sort=False):
        counts = own["verdict"].value_counts()
        said = [
            f"{words} {counts[name]}" for name, words in tallies.VERDICTS.items() if name in counts
        ]
        said[0] += f" of {len(own)} models"
        if len(own) == 1:
            said = [f"{tallies.VERDICTS[own['verdict'].item()]} {own['model'].item()}"]
        parts.append(f"{tallies.listed(said)} in {whose(str(source))}")
        if len(own) == 1 and in_numbers(own.iloc[0]):
            parts[-1] += f": {in_numbers(own.iloc[0])}"
    return f"{'. It '.join(parts)}."


def whose(source: str) -> str:
    names = {original.SOURCE.name: "the study's own data", "recorded here": "your replies"}
    names["imported"] = "your imported decisions"
    return names.get(source, f"the data of {source}")


def cost(designs: list[lg.Design], notebook: str) -> str:
    calls = sum(TRIALS * len(design.cells) // len(design.arms) for design in designs)
    dollars = f"${CHEAP * calls:.2f} to ${DEAR * calls:.0f}"
    return f"{calls:,} calls a model, or about {dollars}, in notebook {notebook}."


def competitive(rates: pd.DataFrame) -> dict[str, str]:
    """The second study's Figure 3 is no claim of ours, so its rates are read directly."""
    cells = rates.set_index(["condition", "role"])
    alone, paired = (cells["estimate"]["competitive", role] for role in ("self", "pair"))
    base, gap = (cells["gap"][name, "self"] for name in ("base", "competitive"))
    inverts = base * gap < 0
    found = (
        f"In the study's own data the rates are {alone:.0%} and {paired:.0%}. The effect is "
        f"{100 * gap:+.0f} points, against {100 * base:+.0f} with no persona, "
        f"so it is {'' if inverts else 'not '}inverted."
    )
    said = "reproduced" if inverts else "reproduced in part"
    topic = f"a competitive persona, which {'does' if inverts else 'does not'} invert the effect as reported"
    return {"result": said, "topic": topic, "found": found, "data": whose(original.SOURCE.name)}
