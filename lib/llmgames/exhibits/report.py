"""`report.html` and `numbers.tex`, from a folder of exhibits."""

import csv
from base64 import b64encode
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from .folder import contents
from .writing import as_macros, printable, write_whole


def write_report(folder: Path) -> None:
    notebooks = contents(folder)
    exhibits = [
        with_content(exhibit | {"notebook": notebook}, folder)
        for notebook, content in notebooks.items()
        for exhibit in content["exhibits"]
    ]
    exhibits.sort(key=lambda exhibit: exhibit["name"] != "findings")
    runs = {(r["design"], r["model"]): r for content in notebooks.values() for r in content["runs"]}
    templates = {name: text for run in runs.values() for name, text in run["templates"].items()}
    pages = Environment(
        loader=PackageLoader("llmgames.exhibits", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = pages.get_template("report.html").render(
        exhibits=exhibits, runs=list(runs.values()), templates=templates
    )
    numbers = {k: v for content in notebooks.values() for k, v in content["numbers"].items()}
    write_whole(folder / "report.html", printable(page))
    write_whole(folder / "numbers.tex", as_macros(numbers))


def with_content(exhibit: dict[str, Any], folder: Path) -> dict[str, Any]:
    path = folder / f"{exhibit['name']}.{'png' if exhibit['kind'] == 'figure' else 'csv'}"
    if not path.is_file():
        return exhibit | {"kind": "missing"}
    if exhibit["kind"] == "figure":
        return exhibit | {"image": b64encode(path.read_bytes()).decode()}
    with path.open(encoding="utf-8", newline="") as file:  # a folder from before `rows` was kept
        return exhibit | {"rows": exhibit.get("rows") or list(csv.reader(file))}
