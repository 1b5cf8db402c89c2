"""`report.html` and `numbers.tex`, from a folder of exhibits."""

import tomllib
from base64 import b64encode
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from ... import home
from ...measure.claim import MARKS, VERDICTS, in_unit
from .. import catalogue, scoreboard
from ..catalogue import Entry
from ..folder import Exhibit, Folder, contents, remove
from ..verdicts import gathered
from ..writing import as_csv, as_macros, printable, write_whole
from .claims import anchors, models_in, rows_in
from .differences import pairs_in

Shown = dict[str, Any]
PAGES = Environment(
    loader=PackageLoader(__name__, "."),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
PAGES.globals.update(LOOKS=scoreboard.LOOKS, MARKS=MARKS, VERDICTS=VERDICTS, in_unit=in_unit)


def write_report(
    folder: Path, answers: Mapping[str, str] | None = None, usual: bool = False
) -> None:
    """`answers` are the author's, to the checklist. A `usual` build has no option that adds to it."""
    notebooks, verdicts = contents(folder), gathered(folder)
    written: dict[str, Shown] = {}
    for notebook, content in notebooks.items():
        written |= {each["name"]: each | {"notebook": notebook} for each in content["exhibits"]}
    runs = {(r["design"], r["model"]): r for content in notebooks.values() for r in content["runs"]}
    numbers = {k: v for content in notebooks.values() for k, v in content["numbers"].items()}
    entries, studies = catalogued(written)
    # We answer the checklist only for a report of our own exhibits and negative controls.
    ours = all(each.get("catalogue") and not each.get("imported") for each in written.values())
    ours = ours and usual and all(run.get("control") for run in runs.values())

    write_whole(folder / "verdicts.csv", as_csv(verdicts.drop(columns="example")))
    remove(folder, "scoreboard")
    if len(verdicts):
        written["scoreboard"] = write_scoreboard(folder, verdicts)
    own = [name for name in written if name not in entries]
    names = [*own, *(name for name in entries if name in written)]
    exhibits = {name: with_content(written[name], entries.get(name), folder) for name in names}
    rows = rows_in(verdicts)
    body = PAGES.get_template("body.html").render(
        exhibits=exhibits,
        studies=studies,
        verdicts=rows,
        claims=anchors("claim", verdicts["claim"]),
        models=models_in(rows, list(runs.values())),
        pairs=pairs_in(rows),
        panels=list(scoreboard.panels(scoreboard.board(verdicts))) if rows else [],
        opening={each["opens"]: each for each in exhibits.values() if "records" in each},
        runs=list(runs.values()),
        templates={name: text for run in runs.values() for name, text in run["templates"].items()},
        answers=(studies.get("checklist", {}) if ours else {}) | dict(answers or {}),
    )
    page = PAGES.get_template("page.html").render(body=body, verdicts=rows, studies=studies)
    write_whole(folder / "report.html", printable(page))
    write_whole(folder / "numbers.tex", as_macros(numbers))


def write_scoreboard(folder: Path, verdicts: pd.DataFrame) -> Shown:
    cells = scoreboard.board(verdicts)
    origins = "; ".join(cells["origin"].unique())
    board = Exhibit("scoreboard", "figure", scoreboard.CAPTION, "", origins, None, "The scoreboard")
    Folder(folder, "").add(board, cells, scoreboard.scoreboard(verdicts))
    return asdict(board) | {"notebook": ""}


def catalogued(exhibits: Mapping[str, Shown]) -> tuple[dict[str, Entry], dict[str, Any]]:
    """The catalogues' entries, less any whose name a user's own exhibit has; and their prose."""
    notebooks = (home.nearest() or home.packaged()) / "notebooks"
    entries: dict[str, Entry] = {}
    studies: dict[str, Any] = {}
    for folder in sorted({each.get("catalogue", "") for each in exhibits.values()} - {""}):
        if (prose := notebooks / folder / "report.toml").is_file():
            studies |= tomllib.loads(prose.read_text("utf-8"))
        for name, entry in catalogue.entries(notebooks, folder).items():
            if name not in exhibits or exhibits[name].get("catalogue") == folder:
                entries[name] = entry
    return entries, studies


def with_content(exhibit: Shown, entry: Entry | None, folder: Path) -> Shown:
    name = exhibit["name"]
    entry = entry or Entry(name)
    exhibit |= {"title": exhibit.get("title") or entry.title, "part": entry.part, "models": []}
    numbers, image = folder / f"{name}.csv", folder / f"{name}.png"
    if not numbers.is_file() or not (exhibit.get("rows") or image.is_file()):
        return exhibit | {"kind": "missing"}
    exhibit["csv"] = b64encode(numbers.read_bytes()).decode()
    table = pd.DataFrame()
    with suppress(pd.errors.EmptyDataError):  # a figure may come with no numbers
        table = pd.read_csv(numbers, dtype=str, keep_default_na=False)
    exhibit["models"] = [name.lower() for name in table.get("model", [])]
    if entry.opens:
        return exhibit | {"opens": entry.opens, "records": table.to_dict("records")}
    if entry.lists_verdicts and "verdict" in table:
        return exhibit | {"kind": "verdicts"}
    if exhibit["kind"] == "figure":
        return exhibit | {"image": b64encode(image.read_bytes()).decode()}
    return exhibit
