"""A claim: a test on an interval, with all that it needs in order to be judged."""

import dis
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from inspect import signature
from math import inf, isfinite
from types import FunctionType
from typing import Any

import pandas as pd

from ..errors import InputError

HOLDS, FAILS, DEPENDS = "holds", "fails", "depends on presentation"
UNDECIDED, UNTESTABLE, UNCOLLECTED = "too little data", "not testable", "not collected"
VERDICTS = HOLDS, FAILS, DEPENDS, UNDECIDED, UNTESTABLE, UNCOLLECTED
LOST, UNTESTED = "*", "†"
MARKS = {LOST: "unusable replies could overturn it", UNTESTED: "its precondition was not tested"}
SHARE, SHARE_GAP = "share", "difference of shares"  # units that print as percent, and as points


@dataclass(frozen=True, eq=False)
class Claim:
    """It holds if its measure's interval lies above `above` and below `below`.

    `on` maps each design that it needs to the labels that it needs, by factor; `{}` is every cell.
    `measure(rows, confidence)` gets one model's rows of those cells, and returns a table of
    one row, with `estimate`, `low` and `high`. A `note` in that row is passed on, and an `obstacle`
    says why the rows cannot test the claim. An effect within `small` of a threshold counts as none.
    `requires` is a claim that must hold first, or the name of one that was judged or recalled.
    `beside` maps a model to another, whose rows then follow its own.
    `unit` is "share" for percent, "difference of shares" for points, or any word to print.
    For the report: `test` is the test in words, `study` says who made the claim and `reported` what
    they found, and `exhibits` names those to link.
    """

    name: str
    test: str
    on: Mapping[str, Mapping[str, Sequence[Any]]]
    measure: Callable[[pd.DataFrame, float], pd.DataFrame]
    _: KW_ONLY
    above: float = -inf
    below: float = inf
    small: float = 0
    requires: "Claim | str | None" = None
    unit: str = ""
    study: str = ""  # who made the claim
    reported: str = ""  # what they found, and for which models
    exhibits: Sequence[str] = ()  # the names of those that show its evidence
    beside: Mapping[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not all(isinstance(text, str) and text.strip() for text in (self.name, self.test)):
            raise InputError("A claim starts with its name, and then its test in words.")
        designs = self.on.values() if isinstance(self.on, Mapping) else ()
        if not designs or not all(isinstance(labels, Mapping) for labels in designs):
            raise self.fault('`on` names designs, as in {"design": {"factor": ["label"]}}.')
        try:
            signature(self.measure).bind("rows", "confidence")
        except TypeError:
            raise self.fault("`measure` is a function of rows and a confidence.") from None
        if (self.above, self.below) == (-inf, inf) or not self.above < self.below:
            raise self.fault("give `above`, `below`, or both with `above` the lower.")
        if not self.small >= 0:
            raise self.fault(f"`small` is a distance from the threshold, so not {self.small}.")
        on = {name: {k: listed(v) for k, v in labels.items()} for name, labels in self.on.items()}
        vars(self).update(on=on, exhibits=listed(self.exhibits))

    @property
    def uses_confidence(self) -> bool:
        """False for a function whose code never reads its second argument."""
        code = getattr(self.measure, "__code__", None)
        if not isinstance(self.measure, FunctionType) or not code or code.co_argcount < 2:
            return True
        return any(code.co_varnames[1] in listed(step.argval) for step in dis.Bytecode(code))

    def verdict(self, low: float, high: float) -> str:
        """What this interval says. No effect can be shown to be exactly nil, so a small one fails."""
        if self.above < low and high < self.below:
            return HOLDS
        return FAILS if self.rules_out(low, high) else UNDECIDED

    def rules_out(self, low: float, high: float) -> bool:
        """Whether this interval leaves room for no more than a small effect."""
        return high < self.above + self.small or low > self.below - self.small

    def grazes(self, low: float, high: float) -> bool:
        """Whether an end of this interval prints as a threshold does."""
        pairs = (low, self.above), (high, self.below)
        return any(
            isfinite(edge) and in_unit(end, self.unit) == in_unit(edge, self.unit)
            for end, edge in pairs
        )

    def fault(self, text: str) -> InputError:
        return InputError(f"Claim {self.name!r}: {text}")


def in_unit(value: float, unit: str) -> str:
    """As in 61.1%, +14.9 points or −1.25 levels."""
    forms = {SHARE: f"{100 * value:z.1f}%", SHARE_GAP: f"{100 * value:+z.1f} points"}
    plain = f"{value:z,.0f}" if abs(value) >= 999.5 else f"{value:z.3g}"
    return re.sub("^-", "−", forms.get(unit, f"{plain} {unit}".strip()))


def listed(labels: Any) -> list[Any]:
    """One label stands for a list of one."""
    several = isinstance(labels, Iterable) and not isinstance(labels, str)
    return list(labels) if several else [labels]
