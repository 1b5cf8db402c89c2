"""`llmgames export`: each design's decisions as CSV, Stata or Parquet, with a codebook."""

import json
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd

from ..exhibits.writing import as_csv, inert, write_whole
from ..files.tables import RESERVED
from ..labelling import beside
from ..study.replaying import Replay
from .codebook import meaning

NUMBERS = {"boolean": "boolean", "integer": "Int64"}
NUMBERS |= dict.fromkeys(("floating", "mixed-integer-float"), "float64")
KINDS = {"b": "true or false", "i": "whole number", "f": "number"}
STATA_NAME, STATA_LABEL = 32, 80  # characters
TRUTHS = "The columns whose 1 and 0 stand for true and false"


def export(replays: Iterable[Replay], formats: Sequence[str], folder: Path) -> list[Path]:
    """Nothing is written unless every table can be."""
    files: dict[str, str | bytes] = {}
    stems, codebook = ["codebook"], []
    for replay in replays:
        if replay.decisions.empty:
            continue
        name = replay.design.name + ("_reworded" if replay.declared.derived else "")
        stem = unused(re.sub(r"[^\w-]+", "_", name)[:100], stems)
        stems.append(stem)
        table = replay.decisions.reset_index(drop=True).apply(typed)
        book = pd.DataFrame(
            {
                "file": stem,
                "column": table.columns,
                "stata_name": stata_names(table.columns),
                "type": [KINDS.get(kind.kind, "text") for kind in table.dtypes],
                "meaning": [meaning(column, replay.design) for column in table],
            }
        )
        files |= {f"{stem}.{form}": FORMATS[form](table, book) for form in formats}
        codebook.append(book)
    if codebook:
        files["codebook.csv"] = as_csv(pd.concat(codebook))
    for name, content in files.items():
        write_whole(folder / name, content)
    return [folder / name for name in files]


def typed(column: pd.Series) -> pd.Series:
    """One type for a whole column: text, unless it holds only numbers or only truth values."""
    if column.dtype.kind in KINDS:
        return column
    if kind := NUMBERS.get(pd.api.types.infer_dtype(column)):
        return column.astype(kind)
    return column.astype(object).map(as_text, na_action="ignore").astype("string")


def as_text(value: Any) -> str:
    text = json.dumps(value, default=str) if isinstance(value, list | tuple) else str(value)
    return text.replace("\0", "\ufffd")  # where Stata would end it


def unused(name: str, taken: Sequence[str], longest: int = 200) -> str:
    """`name`, numbered if it is taken in any letter case."""
    known = {each.casefold() for each in taken}
    ends = ["", *(f"_{number}" for number in range(2, len(taken) + 2))]
    tries = (name[: longest - len(end)] + end for end in ends)
    return next(each for each in tries if each.casefold() not in known)


def stata_names(columns: Iterable[str]) -> list[str]:
    names: list[str] = []
    for column in columns:
        name = re.sub(r"\W", "_", column, flags=re.ASCII)
        legal = f"_{name}" if name in RESERVED or name[:1].isdigit() else name
        names.append(unused(legal, names, STATA_NAME))
    return names


def to_csv(table: pd.DataFrame, book: pd.DataFrame) -> bytes:
    texts = {
        name: table[name].map(inert, na_action="ignore") for name in table.select_dtypes("string")
    }
    return str(table.assign(**texts).to_csv(index=False, lineterminator="\r\n")).encode()


def to_stata(table: pd.DataFrame, book: pd.DataFrame) -> bytes:
    """Stata has no missing text and no truth values, so they become "" and 0 or 1."""
    texts = table.select_dtypes("string").fillna("").astype(object)
    table = table.assign(**texts).set_axis(book["stata_name"], axis=1)
    truths = list(table.select_dtypes(["bool", "boolean"]))
    table = table.astype(dict.fromkeys(truths, "Int8"))
    note = pd.DataFrame({"true_or_false": " ".join(truths)}, table.index)
    table = beside(table, note)
    labels = []
    for row in book.itertuples():
        was = "" if row.column == row.stata_name else f"[was {row.column}] "
        labels.append((was + row.meaning)[:STATA_LABEL])
    file = BytesIO()
    table.to_stata(
        file,
        write_index=False,
        version=118,
        time_stamp=datetime(2000, 1, 1),  # so that the same decisions give the same bytes
        variable_labels=dict(zip(table, [*labels, TRUTHS], strict=True)),
    )
    return file.getvalue()


def to_parquet(table: pd.DataFrame, book: pd.DataFrame) -> bytes:
    return bytes(table.to_parquet(index=False))


FORMATS: dict[str, Callable[[pd.DataFrame, pd.DataFrame], bytes]] = {
    "csv": to_csv,
    "dta": to_stata,
    "parquet": to_parquet,
}
