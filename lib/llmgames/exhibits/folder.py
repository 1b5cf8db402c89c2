"""A folder of exhibits, with a `captions/NOTEBOOK.json` that says what each one is."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, Image, Markdown
from matplotlib.figure import Figure

from ..errors import InputError
from .catalogue import for_print
from .draw import render
from .writing import as_csv, as_latex, as_markdown, markdown_text, with_headings, write_whole


@dataclass
class Exhibit:
    name: str
    kind: str  # figure or table
    caption: str
    n: str
    origin: str
    example: dict[str, Any] | None
    title: str = ""
    rows: list[list[str]] = field(default_factory=list)  # a table as printed, header first
    imported: bool = False  # whether any of its decisions came from a user's file
    catalogue: str = ""  # the folder in notebooks/ that gave its caption, if one did


@dataclass
class Folder:
    """What one notebook writes. `runs` and `numbers` go to the report and to numbers.tex."""

    path: Path
    notebook: str
    exhibits: dict[str, Exhibit] = field(default_factory=dict)
    runs: dict[str, dict[str, Any]] = field(default_factory=dict)
    numbers: dict[str, str] = field(default_factory=dict)

    def add(
        self,
        exhibit: Exhibit,
        table: pd.DataFrame,
        figure: Figure | None,
        columns: Mapping[str, str] | None = None,
        write: bool = True,
    ) -> list[object]:
        """Writes its files, if it may, and returns what a notebook should display."""
        if any(name is not None for name in table.index.names):
            table = table.reset_index()
        caption = " ".join(filter(None, [exhibit.caption, exhibit.n, f"Origin: {exhibit.origin}."]))
        title, numbers = exhibit.title or exhibit.name, as_csv(table)
        heading = f"**{markdown_text(title)}.** {markdown_text(caption)}"
        files: dict[str, str | bytes] = {"csv": numbers}
        if figure is None:
            printed = for_print(table, columns or {})
            exhibit.rows = with_headings(printed)
            files["md"] = f"{heading}\n\n{as_markdown(printed)}"
            files["tex"] = as_latex(printed, title, caption)
            shown: list[object] = [Markdown(files["md"])]
        else:
            files |= render(figure)
            drawn = f"<details><summary>The numbers drawn</summary><pre>{escape(numbers)}</pre></details>"
            shown = [Image(files["png"]), Markdown(heading), HTML(drawn)]
        if not write:
            return shown
        for suffix, content in files.items():
            write_whole(self.path / f"{exhibit.name}.{suffix}", content)
        self.exhibits[exhibit.name] = exhibit
        self.save()
        return shown

    def save(self) -> None:
        exhibits = [asdict(exhibit) for exhibit in self.exhibits.values()]
        content = {"exhibits": exhibits, "runs": list(self.runs.values()), "numbers": self.numbers}
        if self.notebook:
            write_whole(captions(self.path, self.notebook), json.dumps(content, indent=1) + "\n")


def captions(folder: Path, notebook: str) -> Path:
    return folder / "captions" / f"{notebook}.json"


def contents(folder: Path) -> dict[str, dict[str, Any]]:
    """By notebook, what it wrote to `folder`."""
    return by_notebook(folder / "captions")


def by_notebook(folder: Path) -> dict[str, Any]:
    return {path.stem: json.loads(path.read_bytes()) for path in sorted(folder.glob("*.json"))}


def check_owners(things: Iterable[tuple[str, str]], verb: str) -> None:
    """Refuses a thing that comes with the names of two notebooks."""
    owners: dict[str, str] = {}
    for notebook, thing in things:
        if owners.setdefault(thing, notebook) != notebook:
            raise InputError(f"Both {owners[thing]} and {notebook} {verb} {thing}. Rename one.")


def publish(finished: dict[str, Path], out: Path, notebooks: Collection[str]) -> None:
    """Move finished notebooks' exhibits into `out`, in place of those that they wrote before.

    `notebooks` are all that the compendium still has. The exhibits of any other go.
    """
    before = contents(out)
    kept = {name: before[name] for name in before if name in notebooks and name not in finished}
    fresh = {name: new for folder in finished.values() for name, new in contents(folder).items()}
    written = []
    for notebook, content in (kept | fresh).items():
        written += [(notebook, exhibit["name"]) for exhibit in content["exhibits"]]
    check_owners(written, "write the exhibit")
    for notebook in before.keys() - kept.keys():
        for exhibit in before[notebook]["exhibits"]:
            remove(out, exhibit["name"])
        captions(out, notebook).unlink()
    for folder in finished.values():
        for file in filter(Path.is_file, folder.rglob("*")):
            write_whole(out / file.relative_to(folder), file.read_bytes())


def remove(folder: Path, exhibit: str) -> None:
    for suffix in "csv", "md", "tex", "png", "pdf":
        (folder / f"{exhibit}.{suffix}").unlink(missing_ok=True)
