"""A notebook's link to its compendium: models, prompts, replies and exhibits."""

import re
from collections import UserDict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
from IPython.display import HTML, Markdown, display
from matplotlib.figure import Figure

from .. import home
from ..answers.parsing import STATUSES
from ..design.design import Design
from ..design.factors import count
from ..design.prompt import Prompt
from ..errors import InputError, check_names, unknown
from ..exhibits import catalogue
from ..exhibits.curve import curve
from ..exhibits.draw import Canvas
from ..exhibits.regressions import side_by_side
from ..exhibits.verdicts import as_text, in_order
from ..exhibits.writing import markdown_text, printable
from ..games.players import Script
from ..measure.claim import Claim, listed
from ..measure.judging import COLUMNS
from ..models.model import Model
from ..models.roster import read_roster
from ..play.exchanges import Replayable
from ..play.match import player_named
from ..settling.settle import settle
from . import imports, showing
from .declared import DeclaredDesign, replayable, weighs
from .missing import names_of
from .notebooks import find
from .plan import Plan
from .running import Command, current, offline
from .sizes import SIZES, trials_at

Named = str | Model | Mapping[str, Any]
Scripts = Sequence[Script | str | Model]
Recorded = Sequence[str | Model] | str | None
Only = Callable[[Model], bool] | None


class Recalled(UserDict[str, Any]):
    """Decisions by design. Each table is replayed when it is first read, so a plan need not wait."""

    def __getitem__(self, design: str) -> Any:
        if isinstance(self.data[design], partial):
            self.data[design] = self.data[design]()
        return self.data[design]

    def __repr__(self) -> str:
        return f"The decisions of {', '.join(self) or 'no design'}"


class Study:
    """A notebook's models, prompts, replies and exhibits. Only `settle` sends anything.

    models: roster names, ids or `Model`s, which are drawn beside the shipped ones.
    prompts: a folder of prompts to use in place of ours.
    size: "shipped", "pilot" or "full", which `study.trials` turns into a number.
    trials: the trials a cell, in place of the size's.
    captions: a folder in `notebooks/` whose `exhibits.toml` files describe its exhibits.
    """

    def __init__(
        self,
        models: Iterable[Named] | str = (),
        prompts: str | Path | None = None,
        size: str = "shipped",
        trials: int | None = None,
        *,
        captions: str | None = None,
    ) -> None:
        check_names("size", [size], SIZES)
        self.root, self._size = home.required(), size
        self._trials = None if trials is None else count("trials", trials)
        self._prompts = None if prompts is None else self.root / Path(prompts).expanduser()
        if self._prompts and not any(self._prompts.glob("*")):
            raise InputError(f"{self._prompts} is no folder of prompts. Check the path.")
        self._catalogue = catalogue.entries(self.root / "notebooks", captions) if captions else {}
        self._running = running = current(self.root)
        self._plan, self._writer = running.plan, running.writer
        self._only = bool(running.command and running.command.only)
        self._parameters = running.command.parameters if running.command else {}
        self.roster = read_roster(self.root / home.ROSTER)
        self._added = named(models or (), self.root)
        self._usual = [] if self._only else [m for m in self.roster.values() if m.shipped]
        self.models = self._usual + [model for model in self._added if model not in self._usual]
        self.designs: dict[str, Design] = {}
        self._asked = {model.name for model in self._added}
        # By design, what `declare` was told and what it made of that; None until it is called.
        self._declared: dict[str, tuple[dict[str, Any], DeclaredDesign]] | None = None

    @property
    def canvas(self) -> Canvas:
        """Draws the models that this notebook's designs have asked for."""
        names = [model.name for model in self.models]
        return Canvas([name for name in names if name in self._asked], names, self._writer.kinds)

    def model(self, name: str) -> Model:
        """One of this study's models."""
        for model in self.models:
            if model.name.casefold() == name.casefold():
                return model
        raise unknown("model", name, self.canvas.roster)

    def shipped(self, *names: str) -> list[Model]:
        """Those of these models that the roster still marks as shipped."""
        return [model for model in self._usual if model.name in names]

    def prompt(self, name: str) -> Prompt:
        """`NAME.txt` from the user's folder if it is there, else from `data/prompts`."""
        own = {p.name.lower(): p for p in self._prompts.iterdir()} if self._prompts else {}
        if path := own.get(f"{name}.txt".lower()):
            self._writer.own_prompts[name] = None
        return Prompt.read(path or self.root / "data" / "prompts" / f"{name}.txt")

    def overrides(self, name: str) -> bool:
        """Whether `prompt(name)` came from the user's folder."""
        return name in self._writer.own_prompts

    def trials(self, shipped: int, full: int) -> int:
        """The trials a cell at this study's size: `shipped` for each arm, or `full` for all together."""
        return self._trials or trials_at(self._size, shipped, full)

    def reference(self, name: str) -> pd.DataFrame:
        """A table of others' numbers from `data/reference`, with its `origin` column."""
        return pd.read_csv(self.root / "data" / "reference" / f"{name}.csv")

    def weighs(self, model: Model, design: Design) -> bool:
        """Whether `model` answers `design` with probabilities."""
        return weighs(model, design)

    def declare(
        self,
        *stated: Design | Claim,
        scripts: Scripts = (),
        recorded: Recorded = None,
        only: Only = None,
        once: bool = False,
    ) -> None:
        """End the plan: the commands that plan, buy or register read the notebook no further.

        The options are those of `run`, which then takes them from here. Designs that differ in
        them need a call each, and the last call ends the plan.
        """
        for each in stated:
            if not isinstance(each, Design | Claim):
                raise InputError(
                    f"`declare` takes one design or claim after another, not {each!r}."
                )
        options: dict[str, Any] = {"scripts": scripts, "recorded": recorded}
        options |= {"only": only, "once": once}
        self._declared = self._declared or {}
        for design in (each for each in stated if isinstance(each, Design)):
            self._declared[design.name] = options, self._with_players(design, **options)
            self._add(self._declared[design.name][1])
        for claim in (each for each in stated if isinstance(each, Claim)):
            self._plan.add_claim(claim)

    def settle(
        self,
        budget: float | None = None,
        claim: str | Claim | Sequence[str | Claim] = (),
        *,
        size: str = "full",
        batch: bool = False,
        wait: bool = False,
        flex: bool = False,
        one_wording: bool = False,
    ) -> pd.DataFrame:
        """Buy what decides the declared claims, or only `claim`, and return their verdicts.

        As for `llmgames settle`, `budget` is a total in US dollars over all runs of either, and
        `size` is that of the last look. A prompt with 30 versions or more is asked in another at each
        trial, unless `one_wording`. `flex` pays half for slower calls, and `batch` for replies that
        a later run takes in, unless it may `wait`. Under a command or nbval, nothing is sent.
        """
        check_names("size", [size], SIZES)
        names = [each.name if isinstance(each, Claim) else each for each in listed(claim)]
        check_names("claim", names, self._plan.known_claims)
        if not (names := names or list(self._plan.claims)):
            raise InputError("There is no claim to settle. Give one to `study.declare` first.")
        if not offline():
            stated = self._plan.stated(size, one_wording)
            settle(stated, names, self._plan.log, budget, batch, wait, flex)
        return self.verdicts_on(*(self.claims[name] for name in names))

    def run(
        self,
        design: Design,
        scripts: Scripts = (),
        *,
        recorded: Recorded = None,
        only: Only = None,
        once: bool = False,
    ) -> pd.DataFrame:
        """Decisions of the `recorded` models (by default all shipped ones), added ones and `scripts`.

        `only` leaves models out. With `once`, a model that gives probabilities has one trial a cell,
        or in a reworded design one for each version.
        A model among the `scripts` is asked beside the others.
        """
        options, earlier = (self._declared or {}).get(design.name, ({}, None))
        declared = self._with_players(
            design,
            scripts or options.get("scripts", ()),
            options.get("recorded") if recorded is None else recorded,
            only or options.get("only"),
            once or options.get("once", False),
        )
        if self._declared is not None and not (earlier and earlier.asks_as(declared)):
            declared = replace(declared, late=True)
        self._add(declared)
        return self._decisions(self._plan, design.name)

    def recall(self, notebook: str) -> Recalled:
        """The decisions in the designs that another notebook declares. Its claims come too."""
        prompts = self._prompts and str(self._prompts)
        settings: dict[str, Any] = {"models": names_of(self._added, self.root), "prompts": prompts}
        settings |= {"size": self._size, "trials": self._trials}
        (path,) = find(self.root, [notebook])
        command = self._running.command or Command(self.root, self._plan.log)
        self._plan.recalled[path.stem] = plan = command.plan_of(path, settings)
        for declared in plan.designs.values():
            self._know(declared)
        return Recalled({name: partial(self._decisions, plan, name) for name in plan.designs})

    def judge(self, *claims: Claim) -> None:
        """Show each claim's verdicts, and hand them to the scoreboard and the report."""
        for claim in claims:
            for added in self._plan.add_claim(claim):
                display(Markdown(as_text(added, self.verdicts_on(added))))

    def verdicts_on(self, *claims: Claim) -> pd.DataFrame:
        """The verdicts on these declared claims alone, as a table."""
        check_names("claim", [claim.name for claim in claims], self._plan.known_claims)
        for claim in claims:
            for replay in self._plan.evidence(claim.name):
                self._running.tell_of(replay)
        tables = [self._plan.judge(claim.name).verdicts for claim in claims]
        return pd.concat(tables, ignore_index=True)

    def cite(self, verdicts: pd.DataFrame) -> None:
        """Hand on verdicts that `llmgames sources` reached on other researchers' data."""
        for name in ("claim", "model", "source", "verdict", "test", "whose"):
            if name not in verdicts:
                raise InputError(f"These verdicts lack {name}. Run `llmgames sources` again.")
        verdicts = verdicts.reindex(columns=list(dict.fromkeys([*verdicts, *COLUMNS])))
        self._plan.cited.append(verdicts)

    @property
    def claims(self) -> dict[str, Claim]:
        """By name, all that this notebook has declared, judged or recalled."""
        return {name: plan.claims[name] for name, plan in self._plan.known_claims.items()}

    @property
    def verdicts(self) -> pd.DataFrame:
        """All that this notebook has declared, judged, cited or recalled."""
        plans = [*self._plan.recalled.values(), self._plan]
        tables = [table for plan in plans for table in plan.verdicts()]
        table = pd.concat(tables or [pd.DataFrame(columns=COLUMNS)], ignore_index=True)
        return in_order(table)

    def _with_players(
        self, design: Design, scripts: Scripts, recorded: Recorded, only: Only, once: bool
    ) -> DeclaredDesign:
        usual = self._usual if recorded is None or self._only else named(recorded, self.root)
        players = [scripts] if isinstance(scripts, Model) else listed(scripts)
        asked = named([*usual, *self._added, *players], self.root)
        self.models += [model for model in asked if model not in self.models]
        models = [model for model in self.models if model in asked]
        return DeclaredDesign(
            design,
            models,
            scripts=[player for player in players if isinstance(player, Script)],
            left_out=[model for model in models if only and not only(model)],
            added=self._added,
            once=once,
            exact=bool(self._trials),
            own_prompts=list(self._writer.own_prompts),
            notebook=self._plan.notebook,
            options=self._options(),
        )

    def _add(self, declared: DeclaredDesign) -> None:
        self._plan.add_design(declared)
        self._know(declared)

    def _know(self, declared: DeclaredDesign) -> None:
        self._asked |= {model.name for model in declared.models}
        self.designs[declared.design.name] = declared.design

    def _decisions(self, plan: Plan, design: str) -> pd.DataFrame:
        self._running.tell_of(replay := plan.replay(design))
        return replay.decisions.copy()  # a notebook may edit its own

    def _replayable(self) -> Replayable:
        declared = [each for plan in self._plan.family for each in reversed(plan.declared)]
        return replayable(declared, self._plan.log.load())

    def _options(self) -> list[str]:
        words = ["--prompts", str(self._prompts)] if self._prompts else []
        words += ["--size", self._size] if self._size != "shipped" else []
        given = self._parameters | ({"trials": self._trials} if self._trials else {})
        return words + [word for name, value in given.items() for word in ("-p", f"{name}={value}")]

    def example(self, data: pd.DataFrame, **labels: Any) -> dict[str, Any] | None:
        """A real request and reply from the rows of `data` with these labels, if they have one."""
        table = showing.as_table(data)
        # A notebook must run on before its replies are in, and whatever a command changes in it.
        changed = self._writer.own_prompts or self._parameters
        if len(table) and not changed:
            check_names("column", labels, table.columns)
        if len(table) and not (changed or any(self._writer.lacking.values())):
            possible = {"status": list(STATUSES), "model": self.canvas.roster}
            for design in self.designs.values():
                if design.name in table["design"].to_numpy():
                    possible |= {name: list(levels) for name, levels in design.levels.items()}
            showing.check_labels(table, labels, possible)
        row = showing.typical(table, labels, self.canvas.roster)
        return showing.example(row, self._replayable()) if row else None

    def show(self, data: pd.DataFrame, **labels: Any) -> HTML:
        """`example`, under a heading that names it. A label may be that of any column."""
        return HTML(showing.as_page(self.example(data, **labels), labels))

    def unusable(self, data: pd.DataFrame) -> pd.DataFrame:
        """Each reply of `data` that gave no choice: where, why, and how its text ends."""
        return showing.unusable(showing.as_table(data), self._replayable())

    def curve(
        self,
        effects: pd.DataFrame,
        factors: Sequence[str],
        label: str,
        points: bool | None = None,
        benchmarks: pd.DataFrame | None = None,
    ) -> Figure:
        """The specification curve of `wording_effects`. `points` shows the effects times 100.

        `factors` are the parts of the prompt to mark under each effect, and `label` names the axis.
        `benchmarks` has a `model` and an `estimate` for each line to draw across it.
        """
        return curve(self.canvas, effects, list(factors), label, benchmarks, points)

    def exhibit(
        self,
        name: str,
        table: pd.DataFrame | Mapping[str, Any] | Sequence[Any],
        caption: str | None = None,
        data: pd.DataFrame | None = None,
        figure: Figure | None = None,
        *,
        title: str | None = None,
        columns: Mapping[str, str] | None = None,
        note: str = "",
    ) -> None:
        """Write and show `table`, or `figure` with `table` as its numbers. `data` gives its n.

        `columns` maps each printed header to a format, such as `"{estimate:.1%}"`. With no
        caption, it and the title and columns are those in the study's `captions`; `note` adds to it.
        """
        if isinstance(table, Mapping | Sequence):  # regressions that statsmodels fitted
            table, columns, legend = side_by_side(table)
            note = f"{note} {legend}"
        if not isinstance(table, pd.DataFrame):
            raise InputError(
                f"Exhibit {name} takes a DataFrame of its numbers, not a {type(table).__name__}. "
                "Give a figure as `figure=`."
            )
        if not isinstance(data, pd.DataFrame | None):
            raise InputError(
                f"`data` is the decisions behind exhibit {name}, not a {type(data).__name__}. Give "
                "a figure as `figure=`."
            )
        figure = getattr(figure, "figure", figure)  # that of an Axes, or of seaborn's grid
        if not isinstance(figure, Figure | None):
            raise InputError(f"`figure` is a matplotlib Figure, not a {type(figure).__name__}.")
        entry = catalogue.entry(self._catalogue, name, title, caption, columns, note)
        self._writer.write(name, entry, table, figure, data, self.canvas.models, self._replayable())

    def quote(self, name: str, value: float, form: str = ".3g") -> str:
        """`value` as text in the format `form`. It also goes to numbers.tex, under `name`."""
        text = "n/a" if pd.isna(value) else format(value, form).replace("-", "−", int(value < 0))
        self._writer.quote(name, text)
        return text

    def say(self, sentences: Iterable[str]) -> Markdown:
        """Computed sentences, as a list, with true minus signs and n/a for a missing number."""
        signed = (re.sub(r"(?<=[ (])-(?=\d)", "−", printable(s)) for s in sentences)
        lines = [markdown_text(re.sub(r"(?<=[ (])\+?nan\b%?", "n/a", s)) for s in signed]
        return Markdown("\n".join(f"- {line}" for line in lines) or "Nothing recorded.")

    def tell(self, table: pd.DataFrame, sentence: str, **quoted: str | tuple[str, str]) -> Markdown:
        """`sentence` for each row, filled as the columns of a printed table are.

        Each of `quoted` is a format that also goes to numbers.tex, under its own name, the model
        and the game; or a pair of formats, for that name and for the value.
        """
        rows = table.to_dict("records")
        for row, (field, form) in product(rows, quoted.items()):
            usual = f"{field} {{model}} {{game}}" if "game" in row else f"{field} {{model}}"
            name, form = (usual, form) if isinstance(form, str) else form
            row[field] = catalogue.fill(form, row) or "n/a"
            self._writer.quote(catalogue.fill(name, row), row[field])
        return self.say(catalogue.fill(sentence, row, missing="n/a") for row in rows)


def named(models: Iterable[Named] | Named, root: Path) -> list[Model]:
    if isinstance(models, str):
        models = models.split(",")
    elif isinstance(models, Model | Mapping):
        models = [models]
    found: list[Model | Script] = []
    for each in models:
        if isinstance(each, str):
            found += imports.models_called(each, root)
        else:
            found.append(Model(**each) if isinstance(each, Mapping) else player_named(each))
    return [m for i, m in enumerate(found) if isinstance(m, Model) and m not in found[:i]]
