"""What is printed with an exhibit: its title, its caption, and a table's few columns."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf
from numbers import Real
from pathlib import Path
from string import Formatter
from typing import Any

import pandas as pd

from ..errors import InputError, unknown
from ..measure.claim import SHARE, SHARE_GAP
from .writing import cell

HEADERS = {"n": "Decisions", "n_valid": "Valid", "units": "Units", "p_holm": "Holm p", "p": "p"}
BOOKKEEPING = {"kind", "origin", "method", "low", "high", "worst_low", "worst_high"}
BOOKKEEPING |= {"n_valid_baseline", "n_valid_level", "fewest_units"}
FORMS = {
    SHARE: "{estimate:.1pt}% ({low:.1pt} to {high:.1pt})",
    SHARE_GAP: "{estimate:+.1pt} points ({low:+.1pt} to {high:+.1pt})",
}


@dataclass(frozen=True)
class Entry:
    title: str = ""
    caption: str = ""
    columns: Mapping[str, str] = field(default_factory=dict)  # header: format
    shows: Mapping[str, Any] = field(default_factory=dict)  # the cell of its example
    part: str = "Further exhibits"  # of the report
    lists_verdicts: bool = False  # the report gives each verdict its own place instead
    opens: str = ""  # findings or replication, if the report opens with its rows
    catalogue: str = ""  # the folder in notebooks/ that describes it, if one does


def entries(notebooks: Path, catalogue: str) -> dict[str, Entry]:
    """What each `exhibits.toml` under a folder of `notebooks` holds, in the order of their `place`."""
    files = (notebooks / catalogue).glob("**/exhibits.toml")
    parts = [tomllib.loads(file.read_text("utf-8")) for file in files]
    found: dict[str, Entry] = {}
    for part in sorted(parts, key=lambda part: part["place"]):
        for name, settings in part.items():
            if isinstance(settings, dict):
                found[name] = Entry(**settings, part=part["part"], catalogue=catalogue)
    return found


def entry(
    known: Mapping[str, Entry],
    name: str,
    title: str | None,
    caption: str | None,
    columns: Mapping[str, str] | None,
    note: str,
) -> Entry:
    """An exhibit with a caption of its own takes nothing from a `known` one of its name."""
    if not re.fullmatch(r"\w[\w-]*", name):
        raise InputError(f"{name!r} cannot name an exhibit. Use letters, digits and _.")
    if name.lower() in ("numbers", "verdicts", "scoreboard"):
        raise InputError(
            f"{name!r} cannot name an exhibit, since the report has such a file. Rename it."
        )
    if caption is None and name not in known:
        raise InputError(
            f"Exhibit {name} needs a caption, as the third argument. A copy of a shipped notebook "
            'finds its captions with lg.Study(..., captions="studies").'
        )
    found = known[name] if caption is None else Entry(name.replace("_", " ").capitalize(), caption)
    text = " ".join(f"{found.caption} {note}".split())
    return replace(
        found, title=title or found.title, caption=text, columns=columns or found.columns
    )


def fill(form: str, row: Mapping[Any, Any], missing: str = "") -> str:
    """`form` with a row's values. A bracket that lacks one is left out, and `pt` writes points."""

    def lacks(text: str) -> bool:
        return any(name and not cell(row.get(name)) for _, name, _, _ in Formatter().parse(text))

    form = re.sub(r" \([^()]*\)", lambda bracket: "" if lacks(bracket[0]) else bracket[0], form)
    if lacks(form) and not missing:
        return ""
    return "".join(
        text + ((written(row.get(name), spec or "", name) or missing) if name else "")
        for text, name, spec, _ in Formatter().parse(form)
    )


def interval(row: Mapping[Any, Any], difference: bool = False) -> str:
    """An estimate and its interval, in the row's unit. A `difference` of shares is in points."""
    unit = SHARE_GAP if difference and row.get("unit") == SHARE else cell(row.get("unit"))
    named = " {unit}" if unit else ""
    return fill(FORMS.get(unit, "{estimate}" + named + " ({low} to {high})"), row)


def written(value: Any, spec: str = "", name: str = "") -> str:
    if not isinstance(value, Real) or isinstance(value, bool) or not cell(value):
        return cell(value)
    number = float(f"{float(value):.11g}")
    if spec == "p":
        return "<0.001" if number < 0.001 else f"{number:.3f}"
    if not spec or abs(number) == inf:
        return cell(value, name, 3).replace("-", "−", number < 0)
    if spec.endswith("pt"):
        number, spec = round(100 * number, 9), spec.replace("pt", "f")
    return format(number, re.sub(r"^\+?", r"\g<0>z", spec)).replace("-", "−")


def for_print(table: pd.DataFrame, columns: Mapping[str, str]) -> pd.DataFrame:
    """The table as text under headers in words, with its `origin` if it has one."""
    rows = table.astype(object).to_dict("records")
    if columns:
        rows = [{"in_unit": interval(row)} | row for row in rows]
        printed = {header: [fill(form, row) for row in rows] for header, form in columns.items()}
        names = {name for form in columns.values() for _, name, _, _ in Formatter().parse(form)}
        if rows and not names & set(rows[0]):
            raise unknown("column", min(filter(None, names)), table.columns, "`columns`")
        printed = {header: texts for header, texts in printed.items() if any(texts) or not rows}
    else:
        printed = plainly(table, rows)
    origins = {"origin": list(map(cell, table["origin"]))} if "origin" in table else {}
    return pd.DataFrame(printed | origins, dtype=object)


def plainly(table: pd.DataFrame, rows: list[dict[Any, Any]]) -> dict[str, list[str]]:
    """With no columns given: all but the bookkeeping, and an estimate beside its interval."""
    bounded, printed = {"estimate", "low", "high"} <= set(table), {}
    labels = list(table)[: list(table).index("estimate")] if bounded else []
    for name in table:
        words = str(name).replace("_", " ")
        if bounded and name == "estimate":
            header = f"Estimate ({confidence_of(table)}interval)"
            printed[header] = [fill("{estimate} ({low} to {high})", row) for row in rows]
        elif name != "origin" and not (bounded and name in BOOKKEEPING):
            header = HEADERS.get(name, words[:1].upper() + words[1:]) if bounded else words
            spec = ".12g" if name in labels else ""
            printed[header] = [written(row[name], spec, name) for row in rows]
    return printed


def confidence_of(table: pd.DataFrame) -> str:
    """Nothing, where the rows differ in it: their own column then says."""
    levels = set(table["confidence"].fillna(0.95)) if "confidence" in table else {0.95}
    return f"{100 * min(levels):g}% " if len(levels) == 1 else ""
