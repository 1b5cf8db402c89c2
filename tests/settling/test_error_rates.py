"""The error rates of the whole rule, by a few runs of `benchmarks.stopping`'s simulation."""

from functools import partial

import llmgames as lg
import numpy as np
import pytest
from llmgames.settling.evidence import Sample
from llmgames.settling.looks import SequentialTest

from benchmarks.stopping import EFFECT, Setting, above, answers, one_in, pairs

HUNT = Setting(EFFECT, arms=4, levels=2, full=125)


def rates(points, sd, runs, setting=HUNT, fixed=False):
    effects = np.broadcast_to(points, 4) / 100
    return setting.rates(partial(pairs, setting, effects, sd / 100, fixed), effects.mean(), runs)


@pytest.mark.parametrize("reworded", [True, False])
@pytest.mark.parametrize("claim", [EFFECT, above(0.4)], ids=["effect", "rate"])
def test_the_simulation_stops_where_settle_does(claim, reworded):
    setting = Setting(claim, arms=2, levels=2, full=50, reworded=reworded)
    values = pairs(setting, [0.3, 0.2], 0.1, False, np.random.default_rng(1))
    table = lg.run(setting.design, [lg.Random()])
    places = table["order"], table["level"], table["trial"] - 1
    table = table.assign(x=values[places], model="m", kind="model")
    test = SequentialTest(claim, "m", {"d": Sample(setting.design)})
    while not test.over:
        trials = setting.looks[test.taken][places[:2]]
        test.take([table[(trials == places[2].to_numpy()[:, None]).any(axis=1)]], None)
    verdict, found, matches = setting.settle(values)
    assert test.taken > 1 and (test.found["verdict"], test.found["n"]) == (verdict, matches)
    assert [test.found[end] for end in ("low", "high")] == pytest.approx([found.low, found.high])


def test_wording_alone_makes_a_null_effect_hold_in_one_wording_and_not_over_many():
    assert rates(0, 25, 100, Setting(EFFECT, 4, 2, 125, reworded=False))["holds"] > 0.25
    found = rates(0, 25, 200)
    assert found["holds"] <= 0.03 and found["covers"] >= 0.95


def test_fifteen_points_are_found_nine_times_in_ten():
    assert rates(15, 7, 200)["holds"] >= 0.9


def test_a_model_that_gives_one_prompt_one_answer_never_fails_a_large_effect():
    assert rates(60, 10, 100, fixed=True)["fails"] == 0


@pytest.mark.parametrize(
    "points, most", [([100, 100, 0, 0], 0.02), ([60, 60, 60, 0], 0.16), ([40, 40, 40, -20], 0.21)]
)
def test_stopping_early_seldom_hides_an_arm(points, most):
    assert rates(points, 0, 100)["holds"] <= most


def test_many_cells_do_not_make_a_few_wordings_sure():
    setting = Setting(above(0.5), arms=1, levels=60, full=8)
    draw = partial(answers, setting, lambda dice: 1.0 * (dice.random(40) < 0.5))
    assert setting.rates(draw, 0.5, 300)["holds"] <= 0.03


def test_one_wording_in_five_that_breaks_a_model_seldom_gives_a_false_holds():
    setting = Setting(above(0.5), arms=1, levels=60, full=34)
    found = setting.rates(partial(answers, setting, partial(one_in, 5)), 0.5, 2000)
    assert found["holds"] <= 0.03 and found["covers"] >= 0.95
