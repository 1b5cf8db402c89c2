"""An experiment: a game, a prompt, and the cells that its factors make."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from itertools import product
from math import prod
from numbers import Real
from typing import Any, TypeAlias, TypeVar

import pandas as pd

from .. import limits
from ..answers.formats import EXPLANATIONS, FORMATS
from ..answers.parsing import Parser
from ..answers.stages import Belief, Move, Stage, Talk
from ..errors import InputError, check_names, unknown
from ..games.chance import Continue
from ..games.game import Game
from ..games.players import Cell, History, Script
from ..models.model import Model
from .checks import check, warn_of_unused_parts
from .condition import Condition
from .factors import Total, Traits, count, read_levels, read_traits
from .prompt import Prompt
from .summary import as_html, as_lines
from .surface import balanced_sample
from .versions import MANY, Versions, checked_names, versions_of, worded

T = TypeVar("T")
PerCell: TypeAlias = T | Callable[[Cell], T]
BY_CELL: dict[str, tuple[Any, str]] = {
    "temperature": (Real | None, "a number"),
    "game": (Game, "a game, such as StagHunt()"),
    "prompt": (Prompt, "a Prompt"),
    "against": (str | Model | Script, '"self", a model or a script'),
    "trials": (object, "a whole number"),
    "rounds": (object, "a whole number"),
    "history": (Sequence, "a list of (seat 1, seat 2) choices"),
    "subjects": (object, "a whole number"),
    "matching": (str, '"partners" or "strangers"'),
    "memory": (str, '"summary" or "chat"'),
    "stages": (Sequence, "a list such as [Talk(), Belief()]"),
}


@dataclass(frozen=True, eq=False)
class Design:
    """An experiment. A cell maps each factor to a label, and a match is one trial of a cell.

    name: part of every address, so another name buys other replies.
    factors: each is a list of labels, or `{label: text}`. A `None` label keeps older replies.
    trials: the matches of each cell.
    rounds: those of one match, or `Continue(chance)`.
    against: who takes all seats but the first subject's: "self", a model or a script.
    answer: "tags" for free text, "json", or "probabilities" to read each action's chance.
    temperature: None leaves it to the provider.
    explain: adds a "sentence" or a level-by-level "trace" to the answer.
    history: (seat 1, seat 2) choices that count as played before the first round that is asked.
    balance: the factors that are only presentation. Their combinations are the design's arms.
    parser: a function from a reply's text to its choice, or to None, in place of our rules.
    subjects: those of one match. Without it, one simultaneous round asks only seat 1.
    matching: "partners" keep their groups, and "strangers" draw them anew in each round.
    memory: a "summary" of past rounds in each prompt, or a "chat" of the earlier turns.
    stages: `Talk()`, `Notes()` or `Belief()`, asked before the move, in the order given.
    traits: a table of personas, of which each subject draws a row.
    retries: how often a model is told what was wrong with its reply, and asked again.

    All may be functions of the cell but `name`, `factors`, `answer`, `explain`, `balance`,
    `parser`, `traits` and `retries`.
    """

    name: str
    game: PerCell[Game]
    prompt: PerCell[Prompt]
    factors: Mapping[str, Any] = field(default_factory=dict)
    trials: PerCell[int] = 100
    rounds: PerCell[int | Continue] = 1
    against: PerCell[str | Model | Script] = "self"
    answer: str = "tags"
    temperature: PerCell[float | None] = 1.0
    _: KW_ONLY
    explain: str | None = None
    history: PerCell[History] = ()
    balance: Sequence[str] = ()
    parser: Parser | None = None
    subjects: PerCell[int | None] = None
    matching: PerCell[str] = "partners"
    memory: PerCell[str] = "summary"
    stages: PerCell[Sequence[Stage]] = ()
    traits: pd.DataFrame | None = None
    retries: int = 0
    wordings: Sequence[Cell] = field(default=(), repr=False)  # set by `surface`
    versions: Sequence[str] = field(default=(), repr=False)  # set by `reworded`, in trials' order
    personas: Traits = field(init=False, repr=False)
    levels: dict[str, dict[Any, str]] = field(init=False, repr=False)
    conditions: list[Condition] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"A design's first argument is its name, not {self.name!r}.")
        check_names("answer format", [self.answer], tuple(FORMATS))
        check_names("explain", [self.explain], EXPLANATIONS)
        self.limit("retries", count("retries", self.retries, least=0), limits.RETRIES)
        levels = {name: read_levels(name, given) for name, given in (self.factors or {}).items()}
        balance = (self.balance,) if isinstance(self.balance, str) else tuple(self.balance)
        check_names("factor", balance, levels, "balance")
        vars(self).update(levels=levels, balance=balance, personas=read_traits(self.traits, levels))
        vars(self).update(conditions=[self._condition(cell) for cell in self._cross()])
        for condition in self.conditions:
            check(condition, self.name)
        warn_of_unused_parts(self.conditions, self.name)
        for name in levels:
            self._check_matters(name)
        self._resize()
        if self.versions:
            self._take_versions()

    @property
    def cells(self) -> list[Cell]:
        return [condition.cell for condition in self.conditions]

    @property
    def arms(self) -> list[tuple[Any, ...]]:
        """Each combination of the labels of `balance`. The first is the usual one."""
        return list(dict.fromkeys(map(self.arm, self.cells)))

    @property
    def logged_as(self) -> str:
        """Its name in the log, which keeps apart the counts and notes of a design's two forms."""
        return f"{self.name} (reworded)" if self.versions else self.name

    @property
    def has_many_versions(self) -> bool:
        """Whether `reworded` would give enough wordings for a verdict about the model."""
        return not self.wordings and all(len(own) >= MANY for own in self._offered.values())

    @property
    def typical_version(self) -> str | None:
        """The version of median length, at which calls are priced before they are made."""
        if not self.versions:
            return None
        prompts = self._offered[self.conditions[0].prompt]
        by_length = sorted(prompts, key=lambda name: len(prompts[name].as_file()))
        return by_length[len(by_length) // 2]

    def version(self, trial: int) -> str | None:
        """The version that every cell and player gets at this trial, if the design is reworded."""
        return self.versions[(trial - 1) % len(self.versions)] if self.versions else None

    def worded(self, condition: Condition, version: str) -> Condition:
        return worded(condition, self._offered[condition.prompt][version])

    def arm(self, cell: Cell) -> tuple[Any, ...]:
        return tuple(cell[name] for name in self.balance)

    def messages(self, history: History = (), seat: int = 1, **labels: Any) -> list[dict[str, str]]:
        """What a seat is sent after its (own, other) `history`, in the first cell with these labels.

        `move=` picks one of several that the game asks for. In a reworded design, `wording=` names
        a version, by default that of the first trial.
        """
        version = labels.pop("wording", self.version(1)) if self.versions else None
        if self.versions and version not in self.versions:
            raise unknown("wording", version, sorted(self.versions))
        move = None if "move" in self.levels else labels.pop("move", None)
        check_names("factor", labels, self.levels)
        for name, label in labels.items():
            check_names(f"level of {name}", [label], self.levels[name])
        condition = self._condition({**self.cells[0], **labels})
        condition = self.worded(condition, version) if version else condition
        return condition.messages(history, seat, move)

    def reworded(self) -> "Design":
        """This design with another version of its prompt at each trial, until all have been used.

        A version is the alternatives of one name, in every part that has it and is no factor.
        """
        other = copy(self)
        other._take_versions()
        return other

    def surface(
        self, sample: int | None = None, *, over: Iterable[str] = (), seed: int = 0
    ) -> "Design":
        """This design under all crossings of its prompt's wordings, or a balanced `sample`.

        `over` names factors of the design that are wording too, such as the labels. Every
        wording meets every cell of the other factors. `seed` fixes which are sampled.
        """
        declared = self.conditions[0].prompt.wordings
        over = list(over)
        check_names("factor", over, self.levels, "over")
        varied: dict[str, list[Any]] = {name: list(self.levels[name]) for name in over}
        varied |= {name: labels for name, labels in declared.items() if name not in self.levels}
        if not varied:
            raise InputError("Nothing to vary. Give the prompt parts like '--- PART tone: warm'.")
        total = prod(map(len, varied.values()))
        sample = total if sample is None else min(total, count("sample", sample))
        self.limit("wordings", sample, limits.CELLS)
        wordings = balanced_sample(varied, sample, seed)
        return replace(self, factors=varied | self.levels, wordings=wordings)

    def with_trials(self, trials: PerCell[int]) -> "Design":
        """This design at another size, without checking its prompts again."""
        resized = copy(self)
        vars(resized).update(trials=trials)
        resized._resize()
        return resized

    @cached_property
    def _offered(self) -> dict[Prompt, Versions]:
        users: dict[Prompt, list[Condition]] = {}
        for condition in self.conditions:
            users.setdefault(condition.prompt, []).append(condition)
        return {prompt: versions_of(prompt, own) for prompt, own in users.items()}

    def _take_versions(self) -> None:
        if self.wordings:
            raise InputError(f"Design {self.name} cannot be both a surface and reworded. Drop one.")
        vars(self).update(versions=checked_names(self._offered, self.conditions, self.name))

    def _resize(self) -> None:
        arms, conditions = self.arms, []
        for condition in self.conditions:
            size = count("trials", self._value("trials", condition.cell))
            if isinstance(size, Total):
                size = max(1, len(range(arms.index(self.arm(condition.cell)), size, len(arms))))
            conditions.append(replace(condition, trials=size))
        vars(self).update(conditions=conditions)
        self.limit("decisions", sum(c.trials * c.decisions for c in conditions), limits.DECISIONS)

    def limit(self, what: str, size: int, most: int) -> None:
        if size > most:
            raise InputError(
                f"Design {self.name} has {size:,} {what}; the limit is {most:,}. Split or sample it."
            )

    def _cross(self) -> list[Cell]:
        wordings = self.wordings or [{}]
        crossed = {name: labels for name, labels in self.levels.items() if name not in wordings[0]}
        self.limit("cells", len(wordings) * prod(map(len, crossed.values())), limits.CELLS)
        return [
            {**wording, **dict(zip(crossed, labels, strict=True))}
            for wording in wordings
            for labels in product(*crossed.values())
        ]

    def _condition(self, cell: Cell) -> Condition:
        found = {name: self._value(name, cell) for name in BY_CELL}
        check_names("matching", [found["matching"]], ("partners", "strangers"))
        check_names("memory", [found["memory"]], ("summary", "chat"))
        if (temperature := found["temperature"]) is not None:
            if not 0 <= temperature <= 2:
                raise InputError(f"A temperature lies from 0 to 2, not {temperature}.")
            found["temperature"] = float(temperature)
        found["history"] = tuple(found["history"])
        if found["subjects"] is not None:
            found["subjects"] = count("subjects", found["subjects"])
        if not isinstance(found["rounds"], Continue):
            found["rounds"] = count("rounds", found["rounds"])
            self.limit("rounds", found["rounds"], limits.ROUNDS)
        if not all(isinstance(stage, Talk | Belief) for stage in found["stages"]):
            raise InputError(
                f"A stage is lg.Talk(), lg.Notes() or lg.Belief(), not {found['stages']!r}."
            )
        texts = {name.lower(): self.levels[name][label] for name, label in cell.items()}
        move = Move(self.explain, self.parser)
        answer = FORMATS[self.answer]
        return Condition(cell, texts, answer, move, self.personas, self.retries, **found)

    def _value(self, name: str, cell: Cell) -> Any:
        given, (kind, wanted) = getattr(self, name), BY_CELL[name]
        try:
            found = given(cell) if callable(given) and not isinstance(given, type) else given
        except KeyError as error:
            raise InputError(
                f"Design {self.name}: the function for {name} looked up {error} in vain, for "
                f"the cell {dict(cell)}."
            ) from error
        if not isinstance(found, kind):
            raise InputError(f"Design {self.name}: {name} must be {wanted}, not {found!r}.")
        return found

    def _check_matters(self, name: str) -> None:
        """A factor that changes nothing is a mistake. An arm that changes nothing is dropped."""

        def same(one: Any, other: Any) -> bool:
            own = (c for c in self.conditions if c.cell[name] == other)
            return all(self._condition({**c.cell, name: one}).play() == c.play() for c in own)

        first, *rest = labels = list(self.levels[name])
        if name in self.balance:
            idle = [b for i, b in enumerate(labels) if any(same(a, b) for a in labels[:i])]
            self.levels[name] = {k: v for k, v in self.levels[name].items() if k not in idle}
            vars(self).update(
                conditions=[c for c in self.conditions if c.cell[name] not in idle],
                wordings=[w for w in self.wordings if name not in w or w[name] not in idle],
            )
        elif rest and all(same(first, label) for label in rest):
            raise InputError(
                f"Design {self.name}: every level of {name!r} plays the same. Put {{{name}}} in "
                "the prompt, or let the game, opponent or temperature depend on it."
            )

    def _summary(self) -> dict[str, str]:
        def spread(values: Iterable[object]) -> str:
            distinct = list(dict.fromkeys(map(str, values)))
            more = f", … ({len(distinct)} in all)" if len(distinct) > 12 else ""
            return ", ".join(distinct[:12]) + more

        conditions, games = self.conditions, [c.game for c in self.conditions]
        roles = {name: "balanced" if name in self.balance else "factor" for name in self.levels}
        protocol = {
            "subjects": spread(c.subjects or c.game.players for c in conditions),
            "matching": spread(c.matching for c in conditions),
            "memory": spread(c.memory for c in conditions),
            "stages": spread(" then ".join(s.name for s in c.stages) or "none" for c in conditions),
            "retries": str(self.retries),
        }
        return {
            "game": spread(type(game).__name__ if "0x" in repr(game) else game for game in games),
            **{f"{roles[name]} {name}": spread(labels) for name, labels in self.levels.items()},
            "cells": str(len(conditions)),
            **({"wordings": f"{len(self.versions)}, one a trial"} if self.versions else {}),
            "trials a cell": spread(c.trials for c in conditions),
            "rounds": spread(c.rounds for c in conditions),
            **({"traits": spread(self.personas[0])} if self.personas[0] else {}),
            **{
                name: text
                for name, text in protocol.items()
                if getattr(self, name) != getattr(Design, name)
            },
            "against": spread(getattr(c.against, "name", c.against) for c in conditions),
            "answer": self.answer + (f", with a {self.explain}" if self.explain else ""),
            "temperature": spread(c.temperature for c in conditions),
        }

    def __repr__(self) -> str:
        return as_lines(f"Design {self.name}", self._summary())

    def _repr_html_(self) -> str:
        return as_html(f"Design {self.name}", self._summary())
