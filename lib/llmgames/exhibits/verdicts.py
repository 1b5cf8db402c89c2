"""All the verdicts of a folder of exhibits: `verdicts.csv`, and how a verdict is printed."""

import json
from collections.abc import Collection, Mapping
from math import inf
from pathlib import Path
from typing import Any

import pandas as pd

from ..measure.claim import (
    FAILS,
    HOLDS,
    MARKS,
    UNCOLLECTED,
    UNDECIDED,
    UNTESTABLE,
    UNTESTED,
    Claim,
    in_unit,
)
from ..measure.judging import COLUMNS, OUTSIDE
from ..measure.wordings import ONE_WORDING
from .catalogue import interval
from .folder import by_notebook, check_owners
from .writing import as_markdown, cell, markdown_text, write_whole

FOLDER = Path("captions", "verdicts")  # holds a file for each notebook
VERBS = {UNDECIDED: "has ", UNTESTABLE: "is ", UNCOLLECTED: "is "}
Rows = list[dict[str, Any]]


def as_text(claim: Claim, verdicts: pd.DataFrame) -> str:
    """One claim's verdicts, in Markdown."""
    rows = []
    for row in verdicts.to_dict("records"):
        remarks = filter(None, [cell(row["note"]), cell(row["wording"])])
        rows.append((row["model"], row["verdict"], interval(row), "; ".join(remarks)))
    printed = pd.DataFrame(rows, columns=["Model", "Verdict", "Estimate (interval)", "Note"])
    heading = f"**Claim: {markdown_text(claim.name)}.** {markdown_text(claim.test)}"
    if claim.reported:
        heading += f" *The source reported:* {markdown_text(claim.reported)}"
    if verdicts.empty:
        return f"{heading}\n\nNo model is asked in its designs, and scripts get no verdict."
    return f"{heading}\n\n{as_markdown(printed)}"


def sentence(verdict: Mapping[Any, Any]) -> str:
    """A verdict in the words that the report, `verdicts.csv` and the terminal share."""
    row = {name: value for name, value in verdict.items() if cell(value)}
    result, wordings = row["verdict"], row.get("wordings")
    tested = row.get("test", row["claim"]).partition(". ")[0].removesuffix(".")
    opening = f"“{tested}” {VERBS.get(result, '')}{result} for {row['model']}"
    if wordings:
        opening += f" over {wordings:.0f} wordings" if wordings > 1 else f" {ONE_WORDING}"
    clauses = [reason(row)] if result in (HOLDS, FAILS, UNDECIDED) and "estimate" in row else []
    notes = [note for note in row.get("note", "").split("; ") if note not in ("", ONE_WORDING)]
    if "requires" in row and MARKS[UNTESTED] in notes:
        notes.remove(MARKS[UNTESTED])
        clauses.append(f"its precondition, {row['requires']}, was not tested")
    elif "requires" in row and result in (HOLDS, FAILS):
        clauses.append(f"its precondition, {row['requires']}, holds")
    why = "; ".join([*clauses, *notes])
    return f"{opening}: {why}." if why else f"{opening}."


def reason(row: Mapping[Any, Any]) -> str:
    """Where an estimate lies against the claim's thresholds."""
    ends = {
        side: in_unit(row[side], row.get("unit", "")) for side in ("above", "below") if side in row
    }
    goal = "".join(f"{side} {end}" for side, end in ends.items())
    if len(ends) == 2:
        goal = f"between {ends['above']} and {ends['below']}"
    span = f"its {100 * row.get('confidence', 0.95):.4g}% interval" if "low" in row else "it"
    low, high = row.get("low", row["estimate"]), row.get("high", row["estimate"])
    if row["verdict"] == UNDECIDED:
        where = f"whether it lies {goal} is still open"
    elif row["verdict"] == HOLDS:
        where = f"{span} lies wholly {goal}" if "low" in row else f"it lies {goal}"
    elif high > row.get("above", -inf) and low < row.get("below", inf):
        where = f"{span} leaves room only for a small effect {goal}"
    else:
        where = f"no part of {span} lies {goal}" if "low" in row else f"it is not {goal}"
    return f"the estimate is {interval(row)}, and {where}"


def with_sentences(verdicts: pd.DataFrame) -> pd.DataFrame:
    return verdicts.assign(sentence=[sentence(row) for row in verdicts.to_dict("records")])


def merged(folder: Path, fresh: Mapping[str, Rows], notebooks: Collection[str]) -> dict[str, Rows]:
    """`fresh` verdicts replace a notebook's earlier ones. Those of a notebook that is gone, go."""
    before = by_notebook(folder / FOLDER)
    kept = {name: rows for name, rows in before.items() if name in notebooks}
    found = {name: rows for name, rows in (kept | dict(fresh)).items() if rows}
    claims = []
    for notebook, rows in found.items():
        claims += [(notebook, repr(row["claim"])) for row in rows if row["whose"] != OUTSIDE]
    check_owners(claims, "judge")
    return found


def store(folder: Path, verdicts: Mapping[str, Rows]) -> None:
    for name in by_notebook(folder / FOLDER).keys() - verdicts.keys():
        (folder / FOLDER / f"{name}.json").unlink()
    for name, rows in verdicts.items():
        write_whole(folder / FOLDER / f"{name}.json", json.dumps(rows, indent=1) + "\n")


def as_rows(verdicts: pd.DataFrame) -> Rows:
    """For JSON, with a CSV's digits, so that no rounding noise differs between machines."""
    table = verdicts[COLUMNS].astype(object)
    rounded = table.map(lambda x: float(cell(x)) if isinstance(x, float) else x, na_action="ignore")
    rounded = rounded.astype(object).where(table.notna(), None)
    return list(rounded.assign(example=verdicts.get("example")).to_dict("records"))


def gathered(folder: Path) -> pd.DataFrame:
    """One table, with each claim's rows together. An `example` is a prompt and reply behind one."""
    rows: Rows = []
    for notebook, own in by_notebook(folder / FOLDER).items():
        rows += [row | {"notebook": notebook} for row in own]
    return with_sentences(in_order(pd.DataFrame(rows, columns=[*COLUMNS, "notebook", "example"])))


def in_order(verdicts: pd.DataFrame) -> pd.DataFrame:
    """By study and then by claim, as each first appears. Of two copies of a verdict, the later."""
    verdicts = verdicts.drop_duplicates(["claim", "model", "source", "reworded"], keep="last")
    ordered = verdicts.sort_values(
        ["study", "claim"], kind="stable", key=lambda names: pd.Series(pd.factorize(names)[0])
    )
    return ordered.reset_index(drop=True)
