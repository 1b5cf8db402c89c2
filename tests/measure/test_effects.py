"""`effect` and `average` on tables from `run`: other factors, seats, arms and unusable replies."""

import warnings

import llmgames as lg
import numpy as np
import pandas as pd
import pytest
from examples import hunt_design
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

ROLES = ["self", "pair"]


def planted(rate, factors, trials, **options):
    prompt = lg.Prompt(" ".join(f"{{{name}}}" for name in factors))
    design = lg.Design("d", lg.StagHunt(), prompt, factors, trials, **options)
    decisions = lg.run(design, [lg.Random("Stag", rate)])
    return decisions.assign(stag=decisions["choice"] == "Stag")


def test_on_yes_or_no_units_the_default_is_agresti_and_coulls_and_agresti_and_caffos():
    table = pd.DataFrame({"arm": ["a"] * 400 + ["b"] * 500, "x": np.arange(900) % 400 < 150})
    table = lg.as_decisions(table, None)
    one, gap = lg.average(table, "x", "arm").iloc[0], lg.effect(table, "x", "arm").iloc[0]
    assert (one["low"], one["high"]) == approx(
        proportion_confint(150, 400, method="agresti_coull"), abs=4e-4
    )
    expected = confint_proportions_2indep(250, 500, 150, 400, method="agresti-caffo")
    assert (gap["low"], gap["high"]) == approx(expected, abs=3e-4)


def test_unequal_cells_of_another_factor_make_no_effect():
    def size(cell):
        return 500 if cell == {"condition": "high", "role": "self"} else 150

    table = planted(
        lambda c: 0.7 if c["condition"] == "high" else 0.02,
        {"condition": ["high", "low"], "role": ROLES},
        size,
    )
    row, pooled = (lg.effect(table, "stag", "role", balance=b).iloc[0] for b in (None, []))
    assert row["low"] < 0 < row["high"] and pooled["high"] < -0.05
    assert tuple(row[["n_valid_baseline", "n_valid_level"]]) == (650, 300)


def test_a_factor_that_moves_the_rate_does_not_drown_the_effect():
    """In theory the power is 48%, and 4% if the orders are pooled."""
    table = planted(0.5, {"order": ["a", "b"], "role": ROLES}, 100, balance=["order"])
    rates = 0.03 + 0.85 * (table["order"] == "b") + 0.05 * (table["role"] == "pair")
    random = np.random.RandomState(0)
    draws = (table.assign(stag=random.random_sample(len(table)) < rates) for _ in range(100))
    assert np.mean([lg.effect(each, "stag", "role")["p"][0] < 0.05 for each in draws]) == approx(
        0.48, abs=0.12
    )


def test_a_column_made_from_a_factor_can_be_compared():
    table = planted(lambda cell: cell["k"] / 3, {"k": range(4)}, 50)
    row = lg.effect(table.assign(deep=table["k"] > 1), "stag", "deep").iloc[0]
    assert row["low"] < 2 / 3 < row["high"] and row["n_valid"] == 200


def test_the_two_seats_of_a_match_are_paired():
    pennies = lg.MatrixGame({a: {b: (1, -1) if a == b else (-1, 1) for b in "HT"} for a in "HT"})
    table = lg.run(hunt_design(40, 3, pennies, against=lg.Random("H")), [lg.Random()])
    row = lg.effect(table, "payoff", by="model", method="welch").iloc[0]
    first = table.query("seat == 1").groupby("match")["payoff"].mean()
    assert row["units"] == 40 and row["p"] == approx(stats.ttest_1samp(first, 0).pvalue)


def test_a_round_robin_is_grouped_by_the_other_model_and_not_by_the_cells_label():
    game = lg.MatrixGame({"C": {"C": 8, "D": 0}, "D": {"C": 10, "D": 5}})
    rivals = {"kind": lg.Fixed("C"), "mean": lg.Fixed("D")}
    design = hunt_design(
        game=game, factors={"rival": list(rivals)}, against=lambda c: rivals[c["rival"]]
    )
    table = lg.run(design, list(rivals.values()))
    with pytest.raises(lg.InputError, match="other_model"):
        lg.average(table, "payoff", by="rival", scripts=True)
    assert sorted(lg.average(table, "payoff", "other_model", scripts=True)["estimate"]) == [
        0,
        5,
        8,
        10,
    ]


DILEMMA = lg.MatrixGame({"C": {"C": 8, "D": 0}, "D": {"C": 10, "D": 5}})


def by_tournament(players):
    return lg.tournament(hunt_design(game=DILEMMA), players)


def by_hand(players):
    designs = (hunt_design(game=DILEMMA, against=rival) for rival in players)
    return pd.concat(lg.run(design, [player]) for design in designs for player in players)


def with_columns_dropped(players):
    return by_tournament(players).drop(columns=["other_model", "first_model"])


@pytest.mark.parametrize("played", [by_tournament, by_hand, with_columns_dropped])
def test_the_players_of_a_round_robin_are_compared_against_the_same_opponents(played):
    """C earns 8 and 0, and D earns 10 and 5. By match, the gap would be 8.33 − 2.67."""
    table = played([lg.Fixed("C"), lg.Fixed("D")])
    assert lg.effect(table, "payoff", "model")["estimate"].item() == approx(3.5)
    for (_, rows), mean in zip(table.groupby("model"), (4, 7.5), strict=True):
        assert lg.average(rows, "payoff")["estimate"].item() == approx(mean)


def test_people_can_be_joined_to_a_round_robin():
    people = lg.as_decisions(pd.DataFrame({"payoff": [2, 4]}), None, kind="people")
    both = pd.concat([by_hand([lg.Fixed("C"), lg.Fixed("D")]), people])
    assert list(lg.average(both, "payoff", scripts=True)["estimate"]) == approx([4, 7.5, 3])


def test_the_weights_of_a_tournament_give_each_opponent_an_equal_total():
    table = by_tournament([lg.Fixed("C"), lg.Fixed("D")])
    assert list(table.groupby(["model", "other_model"])["weight"].sum()) == approx([1] * 4)


def test_an_exported_tournament_opens_with_the_same_effect(tmp_path):
    by_tournament([lg.Fixed("C"), lg.Fixed("D")]).to_csv(file := tmp_path / "t.csv", index=False)
    table = lg.read_decisions(file, DILEMMA)
    assert lg.effect(table, "payoff", "model")["estimate"].item() == approx(3.5)


def test_uneven_refusals_get_a_warning_and_bounds_that_hold_the_truth():
    table = planted(0.5, {"role": ROLES}, 500)
    truth = lg.effect(table, "stag", "role")["estimate"][0]
    refused = (table["role"] == "pair") & ~table["stag"] & (table["trial"] % 10 < 3)
    with pytest.warns(UserWarning, match="unusable replies cost 1.% and 0%.*lies between"):
        row = lg.effect(
            table.assign(status=table["status"].mask(refused, "refused")), "stag", "role"
        ).iloc[0]
    assert tuple(row[["n_valid_baseline", "n_valid_level"]]) == (500, 500 - refused.sum())
    assert (row["worst_low"], row["worst_high"]) == approx((truth, truth + refused.sum() / 500))


def test_a_table_of_ones_own_must_name_its_unit():
    table = pd.DataFrame({"round": [1, 2, 1, 2], "x": [0, 0, 1, 1], "pair": list("aabb")})
    with pytest.raises(lg.InputError, match="cluster=.*as_decisions"):
        lg.average(table, "x")
    with warnings.catch_warnings(action="error"):
        assert lg.average(table, "x", cluster="pair")["units"][0] == 2


@pytest.mark.parametrize(
    "name", "p n method kind complete origin other_model unit weight cell arm".split()
)
def test_a_factor_may_have_the_name_of_a_result_or_of_a_column(name):
    table = planted(lambda cell: float(cell[name]), {name: [False, True]}, 20)
    means, gap = lg.average(table, "stag", name), lg.effect(table, "stag", name)
    assert (list(means["estimate"]), list(means["n"]), gap["estimate"][0]) == ([0, 1], [20, 20], 1)
    assert means.columns.is_unique and gap.columns.is_unique and gap["p"][0] < 0.001


@pytest.mark.parametrize("other", [{}, {"other_choice": None}])
def test_the_rows_of_a_four_seat_table_count(other):
    table = pd.DataFrame({"match": np.repeat([1, 2], 4), "seat": [1, 2, 3, 4] * 2, "x": range(8)})
    row = lg.average(table.assign(status="valid", **other), "x", cluster="match").iloc[0]
    assert tuple(row[["estimate", "n_valid", "units"]]) == (3.5, 8, 2)


def test_arms_get_equal_weights_whatever_their_sizes():
    table = planted(
        lambda c: c["order"], {"order": [0, 1]}, lambda c: 10 + 80 * c["order"], balance=["order"]
    )
    assert lg.average(table, "stag")["estimate"][0] == 0.5


class Counting(lg.Script):
    moves = 0

    def choose(self, turn):
        self.moves += 1
        return "Stag" if self.moves <= turn.cell.get("patience", 1) else "Hare"


def test_each_seat_of_each_match_has_its_own_copy_of_a_script(server, collect):
    assert (
        list(lg.run(hunt_design(2, 2), [Counting()])["choice"])
        == ["Stag", "Stag", "Hare", "Hare"] * 2
    )
    server.answer = lambda seen: '{"choice": "Hare"}'
    design = hunt_design(1, 3, factors={"patience": [1, 2]}, against=Counting())
    assert "".join(collect(design).query("seat == 2")["choice"].str[0]) == "SHHSSH"


def test_seat_two_is_shown_a_preset_history_from_its_own_side(server, collect):
    server.answer = lambda seen: '{"choice": "Hare"}'
    design = hunt_design(1, 2, history=[("Stag", "Hare")])
    collect(design)
    shown = design.messages(seat=2)[0]["content"]
    assert shown.endswith("Hare/Stag") and shown in [seen.prompt for seen in server.seen]
