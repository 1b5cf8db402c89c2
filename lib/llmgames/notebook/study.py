"""A notebook's link to its compendium: models, prompts, replies and exhibits."""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, Markdown
from matplotlib.figure import Figure

from .. import home
from ..errors import InputError, MissingRepliesError, unknown
from ..exhibits.effects import curve
from ..exhibits.folder import Exhibit, Folder
from ..exhibits.style import Canvas
from ..exhibits.writing import markdown_text
from ..games.players import Script
from ..models.model import Model
from ..models.roster import read_roster
from ..play.collector import owed
from ..play.decisions import tabulate
from ..play.design import Design
from ..play.factors import Total, count
from ..play.log import Log, home_log
from ..play.match import Match, matches_of, player_named
from ..play.prompt import Prompt
from ..play.runner import players_of
from ..play.seats import answer_format
from . import cells
from .partial import at_logged_size, finished, without_gaps
from .provenance import OURS, Recording, describe_n, with_absent, with_origins

SIZES = ("shipped", "pilot", "full")
PILOT = 2  # trials a cell
BUILD = "LLMGAMES_BUILD"  # JSON: the notebook being built, its folder for exhibits, -p values


@dataclass
class Visit:
    """While a notebook is run only for its designs: it writes nothing and shares one log."""

    log: Log
    wanted: list[tuple[Design, Model]] | None = None  # when planning or collecting
    notebook: str = ""  # when recalled by another
    studies: list["Study"] = field(default_factory=list)


visit: ContextVar[Visit | None] = ContextVar("visit", default=None)


class Study:
    """`models` are drawn beside the shipped ones. `prompts` is a folder that overrides ours.

    It never sends anything: `llmgames collect` finds a notebook's designs through `run`.
    """

    def __init__(
        self,
        models: Iterable[str | Model] | str = (),
        prompts: str | Path | None = None,
        size: str = "shipped",
        trials: int | None = None,
    ) -> None:
        if size not in SIZES:
            raise unknown("size", size, SIZES)
        self.root, self._size = home.required(), size
        self._trials = None if trials is None else count("trials", trials)
        self._prompts = None if prompts is None else self.root / Path(prompts).expanduser()
        if self._prompts and not any(self._prompts.glob("*")):
            raise InputError(f"{self._prompts} is no folder of prompts. Check the path.")
        self.roster = read_roster(self.root / home.ROSTER)
        self._added = self._named(models.split(",") if isinstance(models, str) else models or ())
        shipped = [model for model in self.roster.values() if model.shipped]
        self.models = shipped + [model for model in self._added if model not in shipped]
        self._asked = {model.name for model in self._added}
        self._build: dict[str, Any] = json.loads(os.environ.get(BUILD, "{}"))
        out = Path(self._build.get("out", self.root / "results"))
        self._folder = Folder(out, self._build.get("notebook", ""))
        self._visit = visit.get()
        self._log = self._visit.log if self._visit else home_log(self.root)
        self._recordings: dict[tuple[str, str], Recording] = {}
        self.designs: dict[str, Design] = {}
        self._decisions: dict[str, pd.DataFrame] = {}
        self._overridden: list[str] = []
        if self._visit:
            self._visit.studies.append(self)

    @property
    def canvas(self) -> Canvas:
        """Draws the models that this notebook's designs have asked for."""
        names = [model.name for model in self.models]
        return Canvas([name for name in names if name in self._asked], names)

    def _named(self, models: Iterable[str | Model]) -> list[Model]:
        return [model for model in map(player_named, models) if isinstance(model, Model)]

    def model(self, name: str) -> Model:
        """One of this study's models."""
        for model in self.models:
            if model.name.casefold() == name.casefold():
                return model
        raise unknown("model", name, self.canvas.roster)

    def prompt(self, name: str) -> Prompt:
        """`NAME.txt` from the user's folder if it is there, else from `data/prompts`."""
        own = {p.name.lower(): p for p in self._prompts.iterdir()} if self._prompts else {}
        if path := own.get(f"{name}.txt".lower()):
            self._overridden.append(name)
        return Prompt.read(path or self.root / "data" / "prompts" / f"{name}.txt")

    def overrides(self, name: str) -> bool:
        """Whether `prompt(name)` came from the user's folder."""
        return name in self._overridden

    def trials(self, shipped: int, full: int) -> int:
        """The trials a cell at this study's size. At full size, a cell's arms share them."""
        sizes = {"shipped": shipped, "pilot": min(PILOT, shipped), "full": Total(full)}
        return self._trials or sizes[self._size]

    def reference(self, name: str) -> pd.DataFrame:
        """A table of others' numbers from `data/reference`, with its `origin` column."""
        return pd.read_csv(self.root / "data" / "reference" / f"{name}.csv")

    def weighs(self, model: Model, design: Design) -> bool:
        """Whether `model` answers `design` with probabilities."""
        return answer_format(design, design._conditions[0], model) == "probabilities"

    def run(
        self,
        design: Design,
        scripts: Sequence[Script] = (),
        *,
        recorded: Sequence[str | Model] | None = None,
        only: Callable[[Model], bool] = lambda model: True,
        once: bool = False,
    ) -> pd.DataFrame:
        """Decisions of the `recorded` models (by default all shipped ones), added ones and `scripts`.

        `only` leaves models out. With `once`, a model that gives probabilities has one trial a cell.
        """
        usual = [m for m in self.models if m.shipped] if recorded is None else self._named(recorded)
        self.models += [model for model in usual if model not in self.models]
        self._asked |= {model.name for model in usual}
        models = [m for m in self.models if (m in usual or m in self._added) and only(m)]
        if models or scripts:
            players_of(design, [*models, *scripts])
        matches: list[Match] = []
        for model in models:
            single = once and self.weighs(model, design)
            sized = design.with_trials(1) if single else design
            if not self._visit or self._visit.wanted is None:
                matches += self._replay(sized, model, model in self._added and not single)
                continue
            if model in self._added or not self._added:
                self._visit.wanted.append((sized, model))
            matches += finished(matches_of(sized, model), self._log.load())
        for script in scripts:
            matches += finished(matches_of(design, script), self._log.load())
        self.designs[design.name] = design
        self._decisions[design.name] = tabulate(design, matches)
        return self._decisions[design.name]

    def _replay(self, design: Design, model: Model, as_logged: bool) -> list[Match]:
        """An added model shows as many trials as it has. Without one, nothing may be missing."""
        log = self._log.load()
        usage = log.usage[design.name, model.id, model.revision]
        log.used = {}
        grown = at_logged_size(design, usage) if as_logged and not self._trials else design
        matches = matches_of(grown, model)
        if (missing := owed([matches], log)) and not self._added:
            raise MissingRepliesError(
                f"Design {design.name} lacks up to {missing.total():,} replies of {model.name}. "
                f"Collect them with `{self._collect_command()}`."
            )
        if matches := without_gaps(matches, design, usage):
            recording = Recording(model, matches, list(log.used.values()), log)
            self._recordings[design.name, model.name] = recording
            self._folder.runs[f"{design.name} {model.name}"] = recording.facts()
        return matches

    def _collect_command(self) -> str:
        words = ["llmgames collect", self._visit.notebook if self._visit else self._folder.notebook]
        words += [f"--prompts {self._prompts}"] * bool(self._prompts)
        words += [f"--size {self._size}"] * (self._size != "shipped")
        given = self._build.get("parameters", {}) | (
            {"trials": self._trials} if self._trials else {}
        )
        return " ".join(
            filter(None, words + [f"-p {name}={value}" for name, value in given.items()])
        )

    def recall(self, notebook: str) -> dict[str, pd.DataFrame]:
        """Another notebook's decisions, by design, so that each design is written only once."""
        own = {
            "models": self._added,
            "prompts": self._prompts,
            "size": self._size,
            "trials": self._trials,
        }
        token = visit.set(
            this := Visit(self._log, self._visit.wanted if self._visit else None, notebook)
        )
        try:
            cells.run_designs(
                cells.find(self.root, [notebook])[0], self._build.get("parameters", {}) | own
            )
        finally:
            visit.reset(token)
        for other in this.studies:
            self._asked |= other._asked
            self.designs |= other.designs
            self._recordings |= other._recordings
            self._folder.runs |= other._folder.runs
            self._overridden += other._overridden
        return {name: table for other in this.studies for name, table in other._decisions.items()}

    def example(self, data: pd.DataFrame) -> dict[str, Any] | None:
        """One real request and reply from `data`, of the last model that has any."""
        for model in reversed(self.models):
            for row in data[data["model"] == model.name].head(1).to_dict("records"):
                if recording := self._recordings.get((row["design"], model.name)):
                    return recording.example(row)
        return None

    def show(self, data: pd.DataFrame) -> HTML:
        """`example`, laid out for a notebook."""
        if (found := self.example(data)) is None:
            return HTML("Not recorded.")
        wrapped = 'style="white-space:pre-wrap;word-break:normal"'
        parts = "".join(
            f"<b>{part['role']}</b><pre {wrapped}>{escape(part['content'])}</pre>"
            for part in found["messages"]
        )
        return HTML(f"<p>{escape(found['model'])}, read as {escape(found['read'][0])}:</p>{parts}")

    def curve(
        self, effects: pd.DataFrame, factors: Sequence[str], label: str, points: bool = True
    ) -> Figure:
        """The specification curve of `wording_effects`. `points` shows a rate's effect in points."""
        return curve(self.canvas, effects, list(factors), label, points=points)

    def exhibit(
        self,
        name: str,
        table: pd.DataFrame,
        caption: str,
        data: pd.DataFrame | None = None,
        figure: Figure | None = None,
    ) -> None:
        """Write and show `table`, or `figure` with `table` as its numbers. `data` gives its n."""
        if self._visit:
            return
        origins, n, example = [], "", None
        if data is not None and "model" in table:
            table = with_origins(table)
        if "origin" in table:
            origins = list(table["origin"].dropna().unique())
        if data is not None:
            models = self.canvas.models
            n, example = describe_n(data, models, self._recordings), self.example(data)
            if self._overridden:
                n += f" The user's own prompts: {', '.join(dict.fromkeys(self._overridden))}."
            if "model" in table and figure is None:
                table = with_absent(table, data, models)
        origin = "; ".join(origins) or (OURS if data is not None else "computed here")
        kind = "table" if figure is None else "figure"
        self._folder.add(Exhibit(name, kind, caption, n, origin, example), table, figure)

    def quote(self, name: str, value: float, form: str = ".3g") -> str:
        """`value` as text for a sentence. It also goes to numbers.tex, under `name`."""
        text = "n/a" if pd.isna(value) else format(value, form).replace("-", "−", int(value < 0))
        self._folder.numbers[re.sub(r"[^a-z0-9.]+", "-", name.lower()).strip("-")] = text
        if not self._visit:
            self._folder.save()
        return text

    def say(self, sentences: Iterable[str]) -> Markdown:
        """Computed sentences, as a list, with true minus signs and n/a for a missing number."""
        signed = (re.sub(r"(?<=[ (])-(?=\d)", "−", sentence) for sentence in sentences)
        lines = [markdown_text(re.sub(r"(?<=[ (])\+?nan\b%?", "n/a", s)) for s in signed]
        return Markdown("\n".join(f"- {line}" for line in lines) or "Nothing recorded.")
