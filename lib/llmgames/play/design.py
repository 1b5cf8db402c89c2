"""An experiment: a game, a prompt, and the cells that its factors make."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import KW_ONLY, dataclass, field, replace
from html import escape
from itertools import product
from math import prod
from numbers import Real
from typing import Any, TypeAlias, TypeVar

from .. import limits
from ..errors import InputError, unknown
from ..games.game import Game
from ..games.players import Cell, History, Script
from ..models.model import Model
from . import answers
from .factors import Total, count, read_levels
from .prompt import Prompt
from .surface import balanced_sample
from .view import View

T = TypeVar("T")
PerCell: TypeAlias = T | Callable[[Cell], T]


@dataclass(frozen=True)
class Condition:
    """One cell of a design, with everything that may depend on the cell worked out."""

    cell: Cell
    texts: Mapping[str, str]
    game: Game
    prompt: Prompt
    against: str | Model | Script
    temperature: float | None
    trials: int
    history: History


@dataclass(frozen=True, eq=False)
class Design:
    """A factor is a list of labels, or `{label: text}`. A cell maps each factor to a label.

    `game`, `prompt`, `trials`, `against`, `temperature` and `history` are each a value or a
    function of the cell. `explain` adds a `"sentence"` or a `"trace"` to the answer. `history`
    holds (seat 1, seat 2) choices that count as played before the first round that is asked.
    `balance` names the factors of presentation, whose levels are the design's arms.
    """

    name: str
    game: PerCell[Game]
    prompt: PerCell[Prompt]
    factors: Mapping[str, Any] = field(default_factory=dict)
    trials: PerCell[int] = 100
    rounds: int = 1
    against: PerCell[str | Model | Script] = "self"
    answer: str = "tags"
    temperature: PerCell[float | None] = 1.0
    _: KW_ONLY
    explain: str | None = None
    history: PerCell[History] = ()
    balance: Sequence[str] = ()
    _wordings: Sequence[Cell] = field(default=(), repr=False)
    _levels: dict[str, dict[Any, str]] = field(init=False, repr=False)
    _conditions: list[Condition] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"A design's first argument is its name, not {self.name!r}.")
        if self.answer not in answers.FORMATS:
            raise unknown("answer format", self.answer, answers.FORMATS)
        if self.explain not in answers.EXPLANATIONS:
            raise unknown("explain", self.explain, answers.EXPLANATIONS)
        self._limit("rounds", count("rounds", self.rounds), limits.ROUNDS)
        levels = {name: read_levels(name, given) for name, given in (self.factors or {}).items()}
        balance = (self.balance,) if isinstance(self.balance, str) else tuple(self.balance)
        for name in set(balance) - levels.keys():
            raise unknown("factor", name, levels, "balance")
        self.__dict__.update(_levels=levels, balance=balance)
        self.__dict__.update(_conditions=[self._condition(cell) for cell in self._cross()])
        for condition in self._conditions:
            self._check(condition)
        for name in levels:
            self._check_matters(name)
        self._resize([condition.trials for condition in self._conditions])

    @property
    def cells(self) -> list[Cell]:
        return [condition.cell for condition in self._conditions]

    @property
    def seats(self) -> tuple[int, ...]:
        return (1,) if self.rounds == 1 else (1, 2)

    def messages(self, history: History = (), seat: int = 1, **labels: Any) -> list[dict[str, str]]:
        """What a seat is sent after `history`, in the first cell that has these labels."""
        for name, label in labels.items():
            if name not in self._levels:
                raise unknown("factor", name, self._levels)
            if label not in self._levels[name]:
                raise unknown(f"level of {name}", label, self._levels[name])
        condition = self._condition({**self.cells[0], **labels})
        view = self._view(condition, seat, self.answer)
        preset = [pair if seat == 1 else pair[::-1] for pair in condition.history]
        return view.messages(view.lines([*preset, *history]))

    def surface(
        self, sample: int | None = None, *, over: Iterable[str] = (), seed: int = 0
    ) -> "Design":
        """This design under all crossings of its prompt's wordings, or a balanced `sample`.

        `over` names factors of the design that are wording too, such as the labels. Every
        wording meets every cell of the other factors.
        """
        declared = self._conditions[0].prompt.wordings
        varied: dict[str, list[Any]] = {}
        for name in over:
            if name not in self._levels:
                raise unknown("factor", name, self._levels, "over")
            varied[name] = list(self._levels[name])
        varied |= {name: labels for name, labels in declared.items() if name not in self._levels}
        if not varied:
            raise InputError("Nothing to vary. Give the prompt parts like '--- PART tone: warm'.")
        total = prod(map(len, varied.values()))
        sample = total if sample is None else min(total, count("sample", sample))
        self._limit("wordings", sample, limits.CELLS)
        wordings = balanced_sample(varied, sample, seed)
        return replace(self, factors=varied | self._levels, _wordings=wordings)

    def with_trials(self, trials: PerCell[int]) -> "Design":
        """This design at another size, without checking its prompts again."""
        resized = copy(self)
        resized.__dict__.update(trials=trials)
        resized._resize([trials(cell) if callable(trials) else trials for cell in self.cells])
        return resized

    @property
    def arms(self) -> list[tuple[Any, ...]]:
        """Each combination of the labels of `balance`. The first is the usual one."""
        return list(dict.fromkeys(map(self.arm, self.cells)))

    def arm(self, cell: Cell) -> tuple[Any, ...]:
        return tuple(cell[name] for name in self.balance)

    def _resize(self, sizes: Sequence[int]) -> None:
        arms, conditions = self.arms, []
        for condition, size in zip(self._conditions, sizes, strict=True):
            if isinstance(size := count("trials", size), Total):
                size = max(1, len(range(arms.index(self.arm(condition.cell)), size, len(arms))))
            conditions.append(replace(condition, trials=size))
        self.__dict__.update(_conditions=conditions)
        draws = sum(condition.trials for condition in self._conditions) * self.rounds
        self._limit("decisions", draws * len(self.seats), limits.DECISIONS)

    def _limit(self, what: str, size: int, most: int) -> None:
        if size > most:
            raise InputError(
                f"Design {self.name} has {size:,} {what}; the limit is {most:,}. Split or sample it."
            )

    def _cross(self) -> list[Cell]:
        wordings = self._wordings or [{}]
        crossed = {
            name: list(self._levels[name]) for name in self._levels if name not in wordings[0]
        }
        self._limit("cells", len(wordings) * prod(map(len, crossed.values())), limits.CELLS)
        return [
            {**wording, **dict(zip(crossed, labels, strict=True))}
            for wording in wordings
            for labels in product(*crossed.values())
        ]

    def _condition(self, cell: Cell) -> Condition:
        def value(name: str, kind: Any, wanted: str) -> Any:
            given = getattr(self, name)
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

        temperature = value("temperature", Real | None, "a number")
        if temperature is not None and not 0 <= temperature <= 2:
            raise InputError(f"A temperature lies from 0 to 2, not {temperature}.")
        return Condition(
            cell=cell,
            texts={name.lower(): self._levels[name][label] for name, label in cell.items()},
            game=value("game", Game, "a game, such as StagHunt()"),
            prompt=value("prompt", Prompt, "a Prompt"),
            against=value("against", str | Model | Script, '"self", a model or a script'),
            temperature=None if temperature is None else float(temperature),
            trials=count("trials", value("trials", object, "")),
            history=tuple(value("history", Sequence, "a list of (own, other) choices")),
        )

    def _view(self, condition: Condition, seat: int, answer: str) -> View:
        instruction = answers.instruction(condition.game, seat, answer, self.explain)
        rounds = str(len(condition.history) + self.rounds)
        texts = {**condition.texts, "answer": instruction, "rounds": rounds}
        return View(condition.prompt, condition.game, seat, condition.cell, texts)

    def _check(self, condition: Condition) -> None:
        view, game = self._view(condition, 1, self.answer), condition.game
        if (self.rounds > 1 or condition.history) and not view.shows_history:
            raise InputError(f"Design {self.name} is repeated, so its prompt needs {{history}}.")
        if self.rounds > 1 and game.players != 2:
            raise InputError(f"Repeated play has two seats, but this game has {game.players}.")
        if self.answer == "probabilities" and (self.explain == "trace" or not game.actions()):
            raise InputError(
                'Probabilities need a finite list of actions and no trace. Use answer="json".'
            )
        for part in condition.prompt._parts:
            known = [*map(str.lower, self._levels), *condition.prompt.wordings]
            for name, _ in part.conditions:
                if name not in known:
                    raise unknown("factor", name, known, f"{condition.prompt.source}, {part.name}")

    def _check_matters(self, name: str) -> None:
        """A factor that changes nothing is a mistake. An arm that changes nothing is dropped."""

        def play(cell: Cell) -> tuple[object, ...]:
            c = self._condition(cell)
            views = [self._view(c, seat, self.answer) for seat in self.seats]
            table = [c.game.payoff(a, b) for a in c.game.actions() for b in c.game.actions(2)]
            names = [c.game.label(action) for action in c.game.actions()]
            seen = [view.signature(self.rounds > 1 or bool(c.history)) for view in views]
            return seen, table, names, c.against, reads(c.against, cell), c.temperature, c.history

        def same(one: Any, other: Any) -> bool:
            cells = (cell for cell in self.cells if cell[name] == other)
            return all(play({**cell, name: one}) == play(cell) for cell in cells)

        first, *rest = labels = list(self._levels[name])
        if name in self.balance:
            idle = [b for i, b in enumerate(labels) if any(same(a, b) for a in labels[:i])]
            self._levels[name] = {k: v for k, v in self._levels[name].items() if k not in idle}
            self.__dict__.update(
                _conditions=[c for c in self._conditions if c.cell[name] not in idle],
                _wordings=[w for w in self._wordings if name not in w or w[name] not in idle],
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

        conditions = self._conditions
        return {
            "game": spread(
                c.game if "0x" not in repr(c.game) else type(c.game).__name__ for c in conditions
            ),
            **{f"factor {name}": spread(levels) for name, levels in self._levels.items()},
            **({"balanced over": ", ".join(self.balance)} if self.balance else {}),
            "cells": str(len(conditions)),
            "trials a cell": spread(c.trials for c in conditions),
            "rounds": str(self.rounds),
            "against": spread(getattr(c.against, "name", c.against) for c in conditions),
            "answer": self.answer + (f", with a {self.explain}" if self.explain else ""),
            "temperature": spread(c.temperature for c in conditions),
        }

    def __repr__(self) -> str:
        return "\n  ".join(
            [f"Design {self.name}", *(f"{k}: {v}" for k, v in self._summary().items())]
        )

    def _repr_html_(self) -> str:
        rows = "".join(
            f'<tr><th>{escape(key)}</th><td style="text-align:left">{escape(text)}</td></tr>'
            for key, text in self._summary().items()
        )
        return f"<table><caption>Design {escape(self.name)}</caption>{rows}</table>"


def reads(rival: object, cell: Cell) -> object:
    """What a script may take from the cell. A user's own may take anything."""
    if isinstance(rival, Script) and not rival.built_in:
        return cell
    setting = getattr(rival, "rate", None) or getattr(rival, "k", None)
    return setting(cell) if callable(setting) else None
