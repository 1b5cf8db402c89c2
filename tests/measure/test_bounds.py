"""A game's range as the bounds of `choice`, and the notice that padding is costly."""

import warnings
from functools import partial

import llmgames as lg
import numpy as np
import pandas as pd
import pytest
from llmgames.measure.inference import CostlyPadding
from llmgames.study.declared import DeclaredDesign
from llmgames.study.replaying import Replay
from llmgames.submission.export import export
from pytest import approx
from scipy import stats

ENDS = ["low", "high"]


def guesses(choices, high=100, **labels):
    table = pd.DataFrame({"choice": choices, "min_choice": 0, "max_choice": high, **labels})
    return lg.as_decisions(table, None)


def interval(table, **options):
    return list(lg.average(table, "choice", **options).iloc[0][ENDS])


def test_thirty_zeros_on_0_to_100_are_not_read_as_a_rate():
    rate = interval(guesses([0] * 30, high=1))
    assert rate == approx([0, 0.14], abs=0.005)
    assert interval(guesses([0] * 30)) == approx([0, 100 * rate[1]])


@pytest.mark.parametrize(
    "choices", [[0, 20, 40, 80], [50, 100, 20, 70], [33] * 40, [20, 22, 33, 25]]
)
def test_the_games_range_pads(choices):
    table = guesses(choices)
    assert interval(table, method="padded") == interval(table, method="padded", bounds=(0, 100))


@pytest.mark.parametrize("choices", [[20, 22, 33, 25], [0.4, 0.5, 0.6, 0.9]])
def test_without_padding_the_interval_is_students(choices):
    expected = stats.ttest_1samp(choices, 0).confidence_interval()
    assert interval(guesses(choices), method="welch") == approx(list(expected))


def test_each_result_has_the_range_of_its_own_game():
    table = pd.concat([guesses([pie] * 30, pie, pie=pie) for pie in (10, 100)])
    small, large = lg.average(table, "choice", "pie")[ENDS].to_numpy()
    assert list(10 * small) == approx(list(large))


def test_an_effect_takes_the_range_if_one_level_is_constant():
    table = pd.concat([guesses([33] * 4, rival="a"), guesses([20, 22, 30, 25], rival="b")])
    found, given = (
        lg.effect(table, "choice", "rival", method="padded", bounds=b) for b in (None, (0, 100))
    )
    assert found[ENDS].equals(given[ENDS])


def test_the_range_covers_the_mean_of_a_model_that_nearly_always_names_zero():
    """o3's thirty guesses in econ-bench, resampled ten at a time."""
    o3 = np.array([0] * 27 + [20, 21, 22])
    samples = np.random.RandomState(0).choice(o3, (200, 10))
    table = guesses(samples.ravel(), model=np.repeat(range(200), 10))
    found = lg.average(table, "choice", method="padded")
    assert ((found["low"] <= o3.mean()) & (o3.mean() <= found["high"])).mean() >= 0.99


@pytest.mark.parametrize("measure", [lg.average, lg.effect])
def test_padding_that_doubles_a_width_is_announced_unless_it_was_chosen(measure):
    means = np.random.RandomState(0).normal([0.4, 0.6] * 10, 0.04)
    table = lg.as_decisions(pd.DataFrame({"arm": list("ab") * 10, "x": means}), None)
    measure = partial(measure, bounds=(0, 1))
    with pytest.warns(CostlyPadding, match='times as wide.*method="welch"') as caught:
        measure(table, "x", "arm")
    assert [each.filename for each in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        measure(table, "x", "arm", method="padded")
        measure(table, "x", "arm", method="welch")
        measure(table.assign(x=np.arange(20) % 3 == 0), "x", "arm")
        measure(table.assign(x=True), "x", "arm")


def test_means_of_large_groups_have_full_power_by_welch_and_little_by_padding():
    runs = np.random.RandomState(0).normal([[0.4], [0.6]], 0.04, (400, 2, 10))
    padded, welch = (
        np.mean([lg.interval(a, b, bounds=(0, 1), padded=m).p < 0.05 for a, b in runs])
        for m in (True, False)
    )
    assert (padded, welch) == (approx(0.1, abs=0.05), 1)


def test_a_run_and_an_import_bring_their_games_range(tmp_path):
    """Thirty zeros on 0–100 are no rate, so the interval reaches 14 and not 0.14."""
    contest = lg.BeautyContest()
    played = lg.run(lg.Design("d", contest, lg.Prompt("{answer}"), trials=30), [lg.Fixed(0)])
    (file := tmp_path / "zeros.csv").write_text("choice\n" + "0\n" * 30)
    for table in played, lg.read_decisions(file, contest, model="a"):
        assert interval(table, scripts=True, method="padded") == approx([0, 14], abs=0.5)


class Auction(lg.Rules):
    players = 2

    def play(self, round):
        bids = yield round.ask("bid", range(101))
        return {seat: (100 - bid) * (bid > bids[3 - seat]) for seat, bid in bids.items()}


@pytest.mark.parametrize("column", ["choice", "bid"])
def test_a_game_with_its_own_play_brings_its_range(column):
    """Five zeros, and two made-up units at each end, on Student's t with 8 degrees of freedom."""
    table = lg.run(lg.Design("d", Auction(), lg.Prompt("{answer}"), trials=5), [lg.Fixed(0)])
    high = 200 / 9 + 2.306 * np.std([0] * 7 + [100] * 2, ddof=1) / 3
    assert lg.average(table, column, method="padded")["high"].item() == approx(high, abs=0.01)
    assert round(high) == 56


class Contest(lg.Game):
    def actions(self, seat=1):
        return range(11)

    def payoff(self, choice, other, seat=1):
        return 20 * choice / (choice + other) - choice


@pytest.mark.parametrize(
    "game, ends",
    [
        (lg.StagHunt(), (1, 9)),
        (lg.PublicGoods(4, 20, 1.6), (8, 44)),
        (lg.Trust(10, 3), (0, 30)),
        (lg.Ultimatum(100), (0, 100)),
        (lg.BeautyContest(), (0, 1)),
        (Auction(), (0, 90)),
        (Contest(), (0, 19)),
    ],
)
def test_the_range_of_payoffs_is_the_games_whatever_was_earned(game, ends):
    class Middling(lg.Script):
        def choose(self, turn):
            actions = turn.game.actions(turn.seat) or [50]
            return actions[len(actions) // 2]

    table = lg.run(
        lg.Design("d", game, lg.Prompt("{history} {this_round} {answer}"), {}, 1, 2), [Middling()]
    )
    assert tuple(table[["min_payoff", "max_payoff"]].iloc[0]) == approx(ends)


@pytest.mark.parametrize(
    "column, usual, far", [("choice", [22, 22.2], 50), ("choice", [50], 100), ("payoff", [9], 1)]
)
def test_a_far_value_one_time_in_twenty_is_covered_at_thirty_units(column, usual, far):
    dice = np.random.RandomState(0)
    values = np.where(dice.random_sample(30_000) < 0.05, far, dice.choice(usual, 30_000))
    ranges = {"min_choice": 0, "max_choice": 100, "min_payoff": 1, "max_payoff": 9}
    table = pd.DataFrame({column: values, "model": np.arange(30_000) // 30 + 1, **ranges})
    with warnings.catch_warnings(action="ignore", category=CostlyPadding):
        found = lg.average(lg.as_decisions(table, None), column)
    truth = 0.95 * np.mean(usual) + 0.05 * far
    assert ((found["low"] <= truth) & (truth <= found["high"])).mean() >= 0.93


def test_a_value_outside_its_range_is_refused_with_the_cure():
    table = guesses([20, 22, 30])
    with pytest.raises(lg.InputError, match="outside min_choice to max_choice.*bounds"):
        interval(table.assign(choice=100 * table["choice"]))


def test_small_amounts_are_not_read_as_a_rate():
    dice = np.random.RandomState(0)
    costs = pd.DataFrame({"plan": list("ab") * 20, "usd": dice.normal([0.002, 0.004] * 20, 2e-4)})
    row = lg.effect(lg.as_decisions(costs, None), "usd", "plan").iloc[0]
    assert 0.001 < row["low"] < 0.002 < row["high"] < 0.0025


@pytest.mark.parametrize("n", [2, 4, 10])
def test_a_range_that_was_only_observed_never_narrows_students_interval(n):
    values = np.random.RandomState(n).normal(size=n)
    row = lg.average(lg.as_decisions(pd.DataFrame({"x": values}), None), "x").iloc[0]
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert row["low"] <= low + 1e-9 and high - 1e-9 <= row["high"]


def test_a_constant_column_with_no_range_has_no_interval():
    table = lg.as_decisions(pd.DataFrame({"x": [0] * 30}), None)
    assert list(lg.average(table, "x").iloc[0][ENDS]) == [-np.inf, np.inf]


@pytest.mark.parametrize("value, ends", [(0, [0, 0.14]), (1, [0.86, 1]), (7, [-np.inf, np.inf])])
def test_a_constant_true_or_false_has_its_interval_where_the_table_says_what_it_was(value, ends):
    table = pd.DataFrame({"x": [value] * 30, "true_or_false": "complete x"})
    found = lg.average(lg.as_decisions(table, None), "x").iloc[0]
    assert list(found[ENDS]) == approx(ends, abs=0.005)


def test_a_constant_true_or_false_keeps_its_interval_through_our_export_for_stata(tmp_path):
    design = lg.Design("d", lg.MoneyRequest(), lg.Prompt("{answer}"), trials=30)
    table = lg.run(design, [lg.Random()])
    file, _ = export([Replay(DeclaredDesign(design), table)], ["dta"], tmp_path)
    for each in table, pd.read_stata(file), lg.read_decisions(file, lg.MoneyRequest()):
        assert list(lg.average(each, "complete").iloc[0][ENDS]) == approx([0.86, 1], abs=0.005)
