"""A design as a study declares it: with the models and scripts that play it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..design.design import Design
from ..games.players import Script
from ..models.model import Model
from ..play.exchanges import Replayable
from ..play.log import Log
from ..play.match import Job, matches_of, models_in, owed, players_of
from ..settling.evidence import REWORDED, Sample, rivals_in, settled_sizes
from . import imports
from .sizes import at_size


@dataclass(frozen=True, eq=False)
class DeclaredDesign:
    design: Design
    models: Sequence[Model] = ()  # those that its exhibits draw
    scripts: Sequence[Script] = ()
    left_out: Sequence[Model] = ()  # those of `models` that `only` keeps from it
    added: Sequence[Model] = ()  # the user's. Once there are any, replies are bought for no other
    once: bool = False  # whether a model that gives probabilities has one trial a cell and wording
    exact: bool = False  # whether the trials were given, so that no model shows more
    own_prompts: Sequence[str] = ()
    notebook: str = ""  # empty in JupyterLab
    options: Sequence[str] = ()  # its study's settings but for the models, as a command takes them
    late: bool = False  # whether only `run` was given it, below `declare`, where no command looks
    derived: bool = False  # whether it is another's `reworded` form, which no exhibit needs

    def __post_init__(self) -> None:
        if self.playing or self.scripts:
            players_of(self.design, [*self.playing, *self.scripts])

    @property
    def name(self) -> str:
        return self.design.logged_as if self.derived else self.design.name

    @cached_property
    def reworded(self) -> "DeclaredDesign | None":
        """Its form over wordings, if it has versions enough and is not that form already."""
        if self.design.versions or not self.design.has_many_versions:
            return None
        models = [model for model in self.models if not model.imported]
        return replace(self, design=self.design.reworded(), models=models, scripts=(), derived=True)

    def asked_reworded(self, log: Log) -> list[Model]:
        """The models that the log knows in that form. It is quick, as `reworded` is not."""
        names = [((self.design.name + REWORDED, m.id, m.revision), m) for m in self.playing]
        return [model for who, model in names if log.usage[who].replies or who in log.settled]

    @property
    def playing(self) -> list[Model]:
        return [m for m in self.models if m not in self.left_out and not m.imported]

    @property
    def imported(self) -> list[Model]:
        return [m for m in self.models if m not in self.left_out and m.imported]

    @property
    def wanted(self) -> list[Model]:
        """Those that `collect` and `settle` buy replies for."""
        return [model for model in self.playing if model in self.added or not self.added]

    def asks_as(self, other: "DeclaredDesign") -> bool:
        """Whether the two need the same replies."""
        same_design = self.design is other.design and self.once == other.once
        same_scripts = self.scripts == other.scripts or not rivals_in(self.design)
        return same_design and same_scripts and self.playing == other.playing

    def single(self, model: Model) -> bool:
        return self.once and weighs(model, self.design)

    def design_for(self, model: Model) -> Design:
        wordings = len(self.design.versions) or 1
        return self.design.with_trials(wordings) if self.single(model) else self.design

    def jobs(self, log: Log) -> list[Job]:
        """All that `collect` would finish."""
        jobs = [matches_of(self.design_for(model), model) for model in self.wanted]
        if rivals_in(self.design):
            scripted = [matches_of(self.design, script) for script in self.scripts]
            jobs += [job for job in scripted if self.needs_replies(job, log)]
        return jobs

    def needs_replies(self, scripted: Job, log: Log) -> bool:
        """A script does if it faces a model. Beside models it may go without, but not with only some."""
        if not owed([scripted], log):
            return False
        return not self.playing or bool(models_in([match for match in scripted if match.over]))

    def to_settle(self, root: Path, log: Log, size: str | None, reworded: bool) -> Sample:
        """Its trials, or those of another `size`, are the last look of the wanted models."""
        sized = replace(self, design=at_size(self.design, size)) if size else self
        design = sized.design
        full = settled_sizes(design, self.playing, log)
        for model in self.wanted:
            full[model.name] = [each.trials for each in sized.design_for(model).conditions]
        imported = [t for model in self.imported for t in imports.decisions(root, design, model, 0)]
        other = (
            self.reworded.to_settle(root, log, size, False) if reworded and self.reworded else None
        )
        return Sample(design, self.models, full, {}, imported, self.wanted, other)


def replayable(declared: Iterable[DeclaredDesign], log: Log) -> Replayable:
    played: list[tuple[Design, Model | Script]] = []
    for each in declared:
        played += [(each.design, player) for player in each.models]
        played += [(each.design, script) for script in each.scripts]
    return Replayable(played, log)


def weighs(model: Model, design: Design) -> bool:
    return design.conditions[0].format_for(model).weighs
