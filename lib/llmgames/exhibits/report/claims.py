"""The report's claims: each with its test, its verdicts and the exhibits behind it."""

import re
from collections import Counter
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from ...measure.claims.rule import VERDICTS
from ...measure.units import groups
from .. import catalogue
from ..scoreboard import source_of

JUDGED = "findings", "frontier_claims"
NEEDED = {"claim", "model", "verdict", "test"}
TEXTS = ["claim", "model", "verdict", "test", "note", "wording", "origin", "study", "unit"]
FORMS = {"share": "{estimate:.1pt} ({low:.1pt} to {high:.1pt})"}
USUAL_FORM = "{estimate:.2f} ({low:.2f} to {high:.2f})"
UNITS = {"share": "percent or points", "numbers": "on the scale of 0 to 100"}


def claims_in(folder: Path, exhibits: Collection[str]) -> list[dict[str, Any]]:
    files = [folder / f"{name}.csv" for name in JUDGED if name in exhibits]
    tables = [read(file) for file in files if file.is_file()]
    if not (tables := [table for table in tables if set(table) >= NEEDED]):
        return []
    judged = pd.concat(tables, ignore_index=True)
    judged[TEXTS] = judged.reindex(columns=TEXTS).astype(object).fillna("")
    judged = judged.drop_duplicates(["claim", "model", "origin"])
    return [claim(name, rows, exhibits) for (name,), rows in groups(judged, ["claim"])]


def read(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, dtype=dict.fromkeys(TEXTS, str), keep_default_na=False, na_values="")


def claim(name: str, rows: pd.DataFrame, exhibits: Collection[str]) -> dict[str, Any]:
    first = rows.iloc[0]
    form = FORMS.get(first["unit"], USUAL_FORM)
    verdicts = [
        {
            "model": row["model"],
            "source": source_of(row["origin"]),
            "verdict": row["verdict"],
            "interval": catalogue.fill(form, row),
            "note": "; ".join(filter(None, [row["note"], row["wording"]])),
        }
        for row in rows.to_dict("records")
    ]
    counts = Counter(rows["verdict"])
    evidence = [key for key, entry in catalogue.shipped().items() if name in entry.claims]
    return {
        "name": name,
        "anchor": "claim-" + re.sub(r"\W+", "-", name.lower()),
        "study": first["study"],
        "test": first["test"],
        "unit": UNITS.get(first["unit"], first["unit"]),
        "verdicts": verdicts,
        "counts": {verdict: counts[verdict] for verdict in VERDICTS if counts[verdict]},
        "exhibits": [key for key in evidence if key in exhibits],
    }
