"""What a measure calls is part of its text, so that a registration sees it change."""

from functools import partial
from types import ModuleType

import llmgames as lg
import numpy as np
import pytest
from llmgames.submission.source import helpers_of


class Column:
    def __init__(self, name):
        self.name = name

    def __call__(self, rows):
        return rows[self.name]


def above(least):
    return lambda rows: rows > least


def in_package(least):
    package, module = ModuleType("package"), ModuleType("package.rules")
    package.__file__ = module.__file__ = __file__
    package.rules, module.package, module.LEAST = module, package, least
    return lambda rows: rows > package.rules.package.rules.LEAST


def text(helper):
    def measure(rows, confidence):
        return helper(rows)

    return helpers_of([measure], "")


@pytest.mark.parametrize(
    "helpers",
    [
        lambda: (partial(lg.effect, column="shares"), partial(lg.effect, column="keeps")),
        lambda: (partial(lg.effect, "x"), partial(lg.average, "x")),
        lambda: (Column("shares"), Column("keeps")),
        lambda: (np.mean, np.max),
        lambda: ([above(1), above(2)], [above(2), above(1)]),
        lambda: (in_package(1), in_package(2)),
    ],
)
def test_a_helper_with_other_settings_has_another_text(helpers):
    before, after = helpers()
    assert text(before) == text(helpers()[0]) != text(after)


def test_a_helper_that_an_object_holds_is_part_of_the_text():
    assert "def above(least):" in text(Column(above))
