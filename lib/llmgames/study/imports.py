"""A user's earlier replies, kept in `data/imports/` as the text that their files held.

They never enter the reply log. Like replies, they are read afresh at each replay.
"""

import json
import re
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from .. import home
from ..datasets.columns import GROUPED, KNOWN, Columns, Reader, open_decisions, read_by
from ..datasets.decisions import tabulate, units_of
from ..datasets.sheets import MISSING, Sheet
from ..design.design import Design
from ..errors import InputError, check_names, unknown
from ..exhibits.writing import write_whole
from ..files import Row
from ..games.chance import Continue
from ..games.players import Script
from ..labelling import labelled
from ..models.model import Model
from ..models.roster import look_up
from ..play.keys import canonical, digest

FORMAT = 1
FOLDER = Path("data/imports")
ROUTE = "imported/"  # starts the id of a model that can only be shown
Content = dict[str, Any]  # of one stored file


def stored(root: Path) -> dict[Path, Content]:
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


def is_of(content: Content, design: str, model_id: str) -> bool:
    whose = (ROUTE + content["model"]).casefold()
    return bool(content["design"] == design and whose == model_id.casefold())


def models_called(name: str, root: Path) -> list[Model]:
    """The roster's or litellm's model of this name, and the imported one, which is never pooled with it."""
    every = [each["model"] for each in stored(root).values()]
    names = [each for each in every if each.casefold() == name.strip().casefold()]
    try:
        known = [look_up(name, root / home.ROSTER)]
    except InputError:
        if not names:
            raise
        known = []
    suffix = " (imported)" if known else ""
    return known + [Model(ROUTE + each, each + suffix) for each in names[:1]]


def add(
    root: Path,
    path: Path,
    design: Design,
    model: str,
    columns: Columns,
    fixed: Mapping[str, str],
    replace: bool,
    people: bool = False,
) -> tuple[Path, pd.DataFrame]:
    """Check a file against its design, and keep it. `fixed` gives labels that all its rows share."""
    games = {id(condition.game): condition.game for condition in design.conditions}.values()
    played = [name for game in games for name in read_by(game)]
    further = [*dict.fromkeys(played), *design.personas[0]]
    where = f"design {design.name}"
    check_names("name", columns, [*design.levels, *KNOWN, *GROUPED, *further], where)
    check_names("name", fixed, design.levels, where)
    also = [name for name in design.levels if name not in fixed] + further
    sheet, mapping = open_decisions(path, columns, also, reread=design.parser is not None)
    content: Content = {
        "format": FORMAT,
        "design": design.name,
        "model": model,
        "file": path.name,
        "columns": {name: theirs for name, theirs in mapping.items() if name not in fixed},
        "fixed": dict(fixed),
        "header_row": sheet.header_row,
        "names": list(sheet.names.items()),
        "rows": [[row.number, row.cells, sorted(row.typed)] for row in sheet.body],
    }
    content |= {"kind": "people"} if people else {}
    decisions = read(content, design, strict=True)
    stem = re.sub(r"[^\w.-]+", "_", f"{design.name}-{model}-{path.stem}")[:100]
    stamp = digest(canonical([design.name, model.casefold(), path.name]))[:8]
    target = root / FOLDER / f"{stem}-{stamp}.json"
    others = stored(root)
    namesake = others.pop(target, content)
    if canonical(namesake) != canonical(content) and not replace:
        raise InputError(
            f"Another {path.name} was imported before. Rename this one to add it, or pass --replace."
        )
    earlier = [other for other, old in others.items() if overlap(old, content)]
    if earlier and not replace:
        raise InputError(
            f"Rows of {path.name} were imported before, from {others[earlier[0]]['file']}, and "
            "would count twice. Pass --replace to keep this file in place of that one. If they "
            "only look alike, add a column that tells them apart."
        )
    write_whole(target, json.dumps(content) + "\n")
    for other in earlier:
        other.unlink()
    return target, decisions


def overlap(old: Content, new: Content) -> bool:
    """Whether one file starts with all of the other; or holds it, where no two rows are alike."""
    same_player = is_of(old, new["design"], ROUTE + new["model"])
    if not same_player or old["fixed"] != new["fixed"]:
        return False
    files = [[tuple(cells) for _, cells, _ in each["rows"]] for each in (old, new)]
    short, long = sorted(files, key=len)
    distinct = len(set(long)) == len(long) and len(long[0]) > 1
    return short == long[: len(short)] or (distinct and set(short) <= set(long))


def reader_of(content: Content) -> Reader:
    body = [Row(number, cells, frozenset(typed)) for number, cells, typed in content["rows"]]
    sheet = Sheet(content["file"], content["header_row"], dict(content["names"]), body)
    return Reader(sheet, content["columns"], content["model"], None)


def read(content: Content, design: Design, strict: bool = False) -> pd.DataFrame:
    """What is already stored always opens, so only a new import is `strict`."""
    whole = reader_of(content)
    sheet, columns = whole.sheet, whole.columns
    labels = pd.DataFrame(index=range(len(sheet.body)))
    for name in design.levels:
        levels = labels_of(name, whole, content["fixed"], design)
        labels[name] = pd.Series(levels, dtype=object)
    conditions = {frozenset(c.cell.items()): c for c in design.conditions}
    cells = [frozenset(cell.items()) for cell in labels.to_dict("index").values()]
    unplanned = pd.Series([cell not in conditions for cell in cells])
    whole.refuse(unplanned, f"is in no cell of design {design.name}. Check its factors.")
    seated = "round" in columns and {"seat", "subject", "other_choice"} & set(columns)
    if any(condition.repeated for condition in design.conditions) and not seated:
        raise InputError(
            f"Design {design.name} is repeated. Map match, round, and seat, subject or other_choice."
        )
    names = {whole.text(row, "model") for row in sheet.body}
    models = sorted(name for name in names if not name.startswith("script:"))
    if len(models) > 1:
        raise InputError(
            f"{sheet.path} holds several models ({', '.join(models)}). Import one at a time."
        )
    unread = ["model", "other_model", *(name for name in design.levels if name not in KNOWN)]
    columns = {name: theirs for name, theirs in columns.items() if name not in unread}
    reader = Reader(sheet, columns, content["model"], design.parser, strict)
    games = [conditions[cell].game for cell in cells]
    kind = content.get("kind", "model")
    table = tabulate(reader, labels, games, kind, designed=True)
    own = [conditions[cells[row]] for row in table.pop("row")]
    rounds = [1 if isinstance(c.rounds, Continue) else c.rounds for c in own]
    table["complete"] &= table.groupby("match")["round"].transform("nunique") >= rounds
    strangers = pd.Series([c.matching == "strangers" and "subject" in table for c in own])
    leads = table["seat"].mask(strangers, table.get("subject")) == 1
    scripted = ~leads & pd.Series([isinstance(c.against, Script) for c in own])
    if (scripted & strangers).groupby(table["match"]).all().any():
        raise InputError(
            f"In design {design.name} scripts play all but subject 1, and a match of {sheet.path} "
            "has no such subject. Give the model that number."
        )
    table = table[~scripted].assign(design=design.name)
    if design.wordings:
        numbers = {tuple(wording.values()): n for n, wording in enumerate(design.wordings, 1)}
        parts = table[list(design.wordings[0])].itertuples(index=False, name=None)
        table["wording"] = [numbers[key] for key in parts]
    table = table.drop(columns=[] if design.explain == "trace" else "steps").infer_objects()
    units = units_of(reader, table, design.name, content["fixed"])
    return labelled(table, units, design.levels, design.balance)


def mapped_only(content: Content) -> Content:
    """An import with its unread columns emptied, since those may name people."""
    reader = reader_of(content)
    used = {place for places in reader.places.values() for place in places}
    subjects = [reader.text(row, "subject") for row in reader.sheet.body]
    if "subject" in reader.places and not all(map(str.isdigit, subjects)):
        warnings.warn(
            f"The package holds the subjects of {content['file']} as written. If those name people, "
            "number them and import the file again, with --replace.",
            stacklevel=1,
        )
    rows = []
    for number, cells, typed in content["rows"]:
        kept = [cell if i in used else "" for i, cell in enumerate(cells)]
        rows.append([number, kept, typed])
    return content | {"rows": rows}


def labels_of(name: str, reader: Reader, fixed: Mapping[str, str], design: Design) -> list[Any]:
    """Each row's level of a factor. One of presentation that is not mapped has its usual level."""
    levels = [str(level) if isinstance(level, str) else level for level in design.levels[name]]
    written = {each: "" if each is None else str(each) for each in levels}
    body = reader.sheet.body

    def level(text: str, numbers: set[float], where: str) -> Any:
        spelt = [each for each in levels if written[each].casefold() == text.casefold()]
        if found := spelt or [each for each in levels if each in numbers]:
            return text if text in found else found[0]
        if text in MISSING and None in levels:
            return None
        raise unknown(f"level of {name}", text, levels, where)

    if name in fixed:
        return [level(fixed[name], set(), "--set")] * len(body)
    if name in reader.places:
        return [level(reader.text(r, name), reader.numbers(r, name), reader.where(r)) for r in body]
    if name in design.balance or len(levels) == 1:
        return levels[:1] * len(body)
    raise InputError(
        f"{reader.sheet.path} has no column for the factor {name}, whose levels are "
        f"{', '.join(map(str, levels))}. Name one with --map {name}=COLUMN, or one level for all "
        f"rows with --set {name}=LEVEL."
    )


def decisions(root: Path, design: Design, model: Model, after: int) -> list[pd.DataFrame]:
    """The model's imported decisions in a design, with matches numbered from `after` + 1."""
    tables = []
    for content in stored(root).values():
        if is_of(content, design.name, model.id):
            table = read(content, design)
            names = dict.fromkeys(("model", "other_model", "first_model"), model.name)
            tables.append(table.assign(**names, match=table["match"] + after))
            after = int(tables[-1]["match"].max())
    return tables
