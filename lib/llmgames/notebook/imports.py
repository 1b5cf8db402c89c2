"""A user's earlier replies, kept in `data/imports/` as the text that their files held.

They never enter the reply log. Like replies, they are read afresh at each replay.
"""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from .. import home
from ..datasets.decisions import KNOWN, Columns, open_decisions, several, tabulate
from ..datasets.sheets import Sheet
from ..design.design import Design
from ..errors import InputError, unknown
from ..exhibits.writing import write_whole
from ..files import Row
from ..games.players import Script
from ..models.model import Model
from ..models.roster import look_up
from ..play.keys import canonical, digest

FORMAT = 1
FOLDER = Path("data/imports")
ROUTE = "imported/"  # starts the id of a model that can only be shown


def stored(root: Path) -> dict[Path, dict[str, Any]]:
    found = {}
    for path in sorted((root / FOLDER).glob("*.json")):
        try:
            found[path] = json.loads(path.read_text("utf-8"))
            newer = found[path]["format"] > FORMAT
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged. Delete it, and import its file again.") from None
        if newer:
            raise InputError(f"{path} is from a newer llmgames. Upgrade.")
    return found


def models_called(name: str, root: Path) -> list[Model]:
    """The roster's or litellm's model of this name, and the imported one, which is never pooled with it."""
    names = [
        each["model"]
        for each in stored(root).values()
        if each["model"].casefold() == name.strip().casefold()
    ]
    try:
        known = [look_up(name, root / home.ROSTER)]
    except InputError:
        if not names:
            raise
        known = []
    return known + [Model(ROUTE + each, each + " (imported)" * bool(known)) for each in names[:1]]


def add(
    root: Path,
    path: Path,
    design: Design,
    model: str,
    columns: Columns,
    fixed: Mapping[str, str],
    replace: bool,
) -> tuple[Path, pd.DataFrame]:
    """Check a file against its design, and keep it. `fixed` gives labels that all its rows share."""
    for name in [*columns, *fixed]:
        if name not in design.levels and (name in fixed or name not in KNOWN):
            raise unknown(
                "name",
                name,
                [*design.levels, *KNOWN * (name not in fixed)],
                f"design {design.name}",
            )
    sheet, mapping = open_decisions(
        path, columns, [name for name in design.levels if name not in fixed]
    )
    rows = [[row.number, row.cells, sorted(row.typed)] for row in sheet.body]
    content = {
        "format": FORMAT,
        "design": design.name,
        "model": model,
        "file": path.name,
        "columns": mapping,
    }
    content |= {
        "fixed": dict(fixed),
        "header_row": sheet.header_row,
        "names": list(sheet.names.items()),
        "rows": rows,
    }
    decisions = read(content, design)
    stem = re.sub(r"[^\w.-]+", "_", f"{design.name}-{model}-{path.stem}")[:100]
    target = (
        root
        / FOLDER
        / f"{stem}-{digest(canonical([design.name, model.casefold(), path.name]))[:8]}.json"
    )
    for other, old in stored(root).items():
        alike = (old["design"], old["model"].casefold(), old["fixed"]) == (
            design.name,
            model.casefold(),
            fixed,
        )
        if other != target and alike and old["rows"] == rows:
            raise InputError(
                f"These rows were imported before, from {old['file']}. They would count twice."
            )
        if other == target and not replace and canonical(old) != canonical(content):
            raise InputError(
                f"Another {path.name} was imported before. Rename this one to add it, or pass --replace."
            )
    write_whole(target, json.dumps(content) + "\n")
    return target, decisions


def read(content: Mapping[str, Any], design: Design) -> pd.DataFrame:
    body = [Row(number, cells, frozenset(typed)) for number, cells, typed in content["rows"]]
    sheet = Sheet(content["file"], content["header_row"], dict(content["names"]), body)
    columns = content["columns"]
    conditions = {frozenset(c.cell.items()): c for c in design.conditions}
    labels = pd.DataFrame(
        {name: labels_of(name, sheet, content, design) for name in design.levels}, dtype=object
    )
    cells = [frozenset(cell.items()) for cell in labels.to_dict("records")]
    for row in (row for row, cell in zip(body, cells, strict=False) if cell not in conditions):
        raise InputError(f"{sheet.path}, row {row.number}: design {design.name} has no such cell.")
    if design.rounds > 1 and not ("round" in columns and {"seat", "other_choice"} & set(columns)):
        raise InputError(
            f"Design {design.name} is repeated. Map match, round, and seat or other_choice."
        )
    if (
        "model" in columns
        and len(names := {row.cells[sheet.place(columns["model"])] for row in body}) > 1
    ):
        raise InputError(
            f"{sheet.path} holds several models ({', '.join(sorted(names))}). Import one at a time."
        )
    own = {
        name: theirs for name, theirs in columns.items() if name in KNOWN and "model" not in name
    }
    table = tabulate(
        sheet,
        own,
        labels,
        lambda cell: conditions[frozenset(cell.items())].game,
        "-",
        design.parser,
    )
    rivals = [conditions[cells[row] if cells else frozenset()].against for row in table.pop("row")]
    scripts = pd.Series([isinstance(rival, Script) for rival in rivals], table.index, bool)
    scripted = scripts & (table["seat"] == 2)
    table = table[~scripted].assign(design=design.name, design_balance=" ".join(design.balance))
    if design.wordings:
        numbers = {tuple(wording.values()): n for n, wording in enumerate(design.wordings, 1)}
        table["wording"] = [
            numbers[key]
            for key in table[list(design.wordings[0])].itertuples(index=False, name=None)
        ]
    return table.drop(columns=[] if design.explain == "trace" else "steps").infer_objects()


def mapped_only(content: Mapping[str, Any]) -> dict[str, Any]:
    """An import with its unread columns emptied, since those may name people."""
    sheet = Sheet(content["file"], content["header_row"], dict(content["names"]), [])
    used = {sheet.place(name) for theirs in content["columns"].values() for name in several(theirs)}
    rows = [
        [number, [cell * (place in used) for place, cell in enumerate(cells)], typed]
        for number, cells, typed in content["rows"]
    ]
    return {**content, "rows": rows}


def labels_of(name: str, sheet: Sheet, content: Mapping[str, Any], design: Design) -> list[Any]:
    """Each row's level of a factor. One of presentation that is not mapped has its usual level."""
    levels = [str(level) if isinstance(level, str) else level for level in design.levels[name]]

    def level(text: str, numbers: set[float], where: str) -> Any:
        spelt = [
            each
            for each in levels
            if ("" if each is None else str(each)).casefold() == text.casefold()
        ]
        for found in spelt or [each for each in levels if each in numbers]:
            return found
        raise unknown(f"level of {name}", text, levels, where)

    if name in content["fixed"]:
        return [level(content["fixed"][name], set(), "--set")] * len(sheet.body)
    if name in content["columns"]:
        place = sheet.place(content["columns"][name])
        return [
            level(r.cells[place], sheet.numbers(r, place), f"{sheet.path}, row {r.number}")
            for r in sheet.body
        ]
    if name in design.balance or len(levels) == 1:
        return levels[:1] * len(sheet.body)
    raise InputError(
        f"{sheet.path} has no column for the factor {name}, whose levels are {', '.join(map(str, levels))}. "
        f"Name one with --map {name}=COLUMN, or one level for all rows with --set {name}=LEVEL."
    )


def decisions(root: Path, design: Design, model: Model, after: int) -> list[pd.DataFrame]:
    """The model's imported decisions in a design, with matches numbered from `after` + 1."""
    tables = []
    for content in stored(root).values():
        if (content["design"], (ROUTE + content["model"]).casefold()) == (
            design.name,
            model.id.casefold(),
        ):
            table = read(content, design)
            tables.append(
                table.assign(model=model.name, other_model=model.name, match=table["match"] + after)
            )
            after = int(tables[-1]["match"].max())
    return tables
