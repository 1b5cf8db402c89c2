"""Tables of decisions that were cut, renamed or joined, and those that lost matches."""

import io
import warnings
from functools import partial

import llmgames as lg
import numpy as np
import pandas as pd
import pytest
from examples import hunt_design, request_design
from llmgames.exhibits.curve import curve
from llmgames.exhibits.draw import Canvas
from llmgames.measure.inference import Loss
from llmgames.measure.judging import judge
from pytest import approx
from scipy import stats


def arms(small=10, large=90):
    """Stag is played in one arm alone, and one role has the arms' sizes the other way round."""
    factors = {"order": [0, 1], "role": ["self", "pair"]}

    def trials(cell):
        return large if cell["order"] == (cell["role"] == "self") else small

    prompt = lg.Prompt("{order} {role}")
    design = lg.Design("d", lg.StagHunt(), prompt, factors, trials, balance=["order"])
    table = lg.run(design, [lg.Random("Stag", lambda cell: cell["order"])])
    return table.assign(stag=table["choice"] == "Stag")


@pytest.mark.parametrize("cut", [{"order": "the arm"}, {"order": "x", "role": "y"}])
def test_cells_keep_their_weights_when_their_columns_are_renamed(cut):
    table, role = arms().rename(columns=cut), cut.get("role", "role")
    assert list(lg.average(table, "stag", role)["estimate"]) == [0.5, 0.5]
    assert tuple(lg.effect(table, "stag", role).iloc[0][["baseline", "estimate"]]) == ("self", 0)
    taus = (lg.fit(each, lg.StagHunt(), "ch")["estimate"] for each in (table, arms(50, 50)))
    assert list(next(taus)) == approx(list(next(taus)))


def test_balance_names_the_arms_of_a_bare_table_or_pools_them():
    table = arms().rename(columns={"order": "the arm"})
    for rows in table, table[["match", "the arm", "role", "stag"]]:
        average = partial(lg.average, rows, "stag", "role", "match")
        assert list(average(balance="the arm")["estimate"]) == [0.5, 0.5]
        assert list(average(balance=[])["estimate"]) == [0.9, 0.1]
        assert lg.effect(rows, "stag", "role", None, "match", balance="the arm")["estimate"][0] == 0
    assert list(lg.average(table, "stag", ["role", "the arm"])["estimate"]) == [0, 0, 1, 1]
    with pytest.raises(lg.InputError, match="Unknown column 'order'"):
        lg.average(table, "stag", balance="order")


def hunts(rounds, script=None):
    table = lg.run(hunt_design(5, rounds), [script or lg.Random()])
    players = dict.fromkeys(["model", "other_model", "first_model"], "mine")
    return table.assign(stag=table["choice"] == "Stag", **players)


@pytest.mark.parametrize(
    "first, second", [((3,), (6,)), ((1,), (3,)), ((3, lg.Fixed("Stag")), (3, lg.Fixed("Hare")))]
)
def test_two_runs_of_one_design_name_can_be_joined_as_they_are(first, second):
    first, second = hunts(*first), hunts(*second)
    row = lg.average(pd.concat([first, second]), "stag").iloc[0]
    assert row["units"] == 10
    assert row["estimate"] == approx((first["stag"].mean() + second["stag"].mean()) / 2)


def test_two_prompts_under_one_name_are_two_runs_and_a_pilot_is_part_of_its_study(server, collect):
    server.answer = lambda seen: "<response>17</response>"
    pilot, full = collect(request_design(2)), collect(request_design(5))
    other = collect(request_design(5, prompt=lg.Prompt("Name an amount. {answer}")))
    assert lg.average(pd.concat([pilot, full]), "choice")["units"].item() == 5
    assert lg.average(pd.concat([other, full]), "choice")["units"].item() == 10


def test_a_transcript_of_joined_designs_is_one_real_match():
    first, second = hunts(2, lg.Fixed("Stag")), hunts(3, lg.Fixed("Hare"))
    both = pd.concat([first, second])
    pd.testing.assert_frame_equal(lg.transcript(both), lg.transcript(first))
    with pytest.raises(lg.InputError, match="several runs with a match 2"):
        lg.transcript(both, 2)


def test_copies_of_one_runs_rows_are_not_taken_for_two_runs():
    table = hunts(3)
    assert lg.average(pd.concat([table, table]), "stag")["units"][0] == 5
    parts = pd.concat([table.assign(part="all"), table.query("round > 1").assign(part="later")])
    assert list(lg.average(parts, "stag", "part")["n"]) == [30, 20]


def with_losses(lost):
    """Forty matches a role, half of them Stag, of which the first `lost` of "pair" have no choice."""
    table = pd.DataFrame({"role": ["self"] * 40 + ["pair"] * 40, "stag": np.arange(80.0) % 2})
    gone = (table.index >= 40) & (table.index < 40 + lost)
    table = table.assign(stag=table["stag"].mask(gone), status=np.where(gone, "refused", "valid"))
    return lg.as_decisions(table, None, {"role": ["self", "pair"]})


def test_an_average_warns_once_of_lost_matches_and_gives_its_bounds():
    with pytest.warns(
        Loss, match="For model pair, .* 55% .*0.225 and 0.775.*1 of the 2 means"
    ) as caught:
        lg.average(with_losses(22), "stag", "role")
    assert [each.filename for each in caught] == [__file__]
    with warnings.catch_warnings(action="error"):
        lg.average(with_losses(1), "stag", "role")


@pytest.mark.parametrize(
    "measure",
    [
        lambda rows: lg.average(rows, "stag", confidence=0.99),
        lambda rows: lg.effect(rows, "stag", "role"),
        lambda rows: lg.effect(rows[::-1], "stag", "role"),
    ],
)
def test_the_worst_case_is_the_estimate_with_the_lost_units_at_either_end(measure):
    table = with_losses(1)
    ends = [
        measure(table.fillna({"stag": end}).assign(status="valid"))["estimate"][0] for end in (0, 1)
    ]
    assert list(measure(table).iloc[0][["worst_low", "worst_high"]]) == approx(ends)


def test_unusable_replies_count_only_if_asked_and_never_because_a_column_was_dropped():
    table = with_losses(20).fillna({"stag": 0})
    assert lg.average(table, "stag", "role", unusable=True)["estimate"][1] == 0.25
    with pytest.raises(lg.InputError, match="lacks our status"):
        lg.average(table.drop(columns="status"), "stag")


def misleading():
    """The effect is +0.10 under each order. Pooling the cells of 180 and 20 would give −0.35."""
    table = arms(20, 180)
    rate = 0.2 + 0.5625 * table["order"] + 0.1 * (table["role"] == "pair")
    return table.assign(x=rate + 0.01 * (-1) ** table["trial"])


def test_a_selection_of_columns_gives_the_same_effect_or_is_refused_with_the_cure():
    table, extra = misleading(), pd.DataFrame({"role": ["self", "pair"], "people": [1, 2]})
    assert lg.effect(table, "x", "role", balance=[])["estimate"][0] == approx(-0.35)
    kept = table[["model", "kind", "unit", "weight", "cell", "arm", "role", "x"]]
    assert lg.effect(kept.merge(extra), "x", "role")["estimate"][0] == approx(0.1)
    bare = table[["model", "match", "role", "x"]]
    for rows in bare, bare.merge(extra), table.assign(unit="dollars"), table.assign(cell=1):
        with pytest.raises(lg.InputError, match="Keep these columns.*'unit'.*cluster="):
            lg.effect(rows, "x", "role")


def test_people_who_are_joined_by_hand_count_or_are_refused():
    table = misleading().assign(model="mine", kind="model")
    people = pd.DataFrame({"model": "people", "match": range(10), "role": ["self", "pair"] * 5})
    people["x"] = [0.5, 0.7] * 5
    with pytest.raises(lg.InputError, match="in some rows"):
        lg.average(pd.concat([table, people]), "x")
    named = lg.average(pd.concat([table, people]), "x", cluster="match")
    both = pd.concat([table, lg.as_decisions(people, None, ["role"], kind="people")])
    assert named["estimate"][1] == lg.average(both, "x")["estimate"][1] == approx(0.6)
    gap = lg.effect(both, "x", "model").iloc[0]
    assert tuple(gap[["kind", "baseline", "estimate"]]) == ("people", "mine", approx(0.6 - 0.53125))
    assert lg.effect(both, "x", ["role", "model"])["estimate"].item() == approx(0.1)


def test_a_labs_file_holds_people_once_the_user_says_so(tmp_path):
    (file := tmp_path / "lab.csv").write_text("choice,weight,arm\n17,80,a\n19,61,b\n")
    table = lg.read_decisions(file, lg.MoneyRequest(), kind="people")
    assert tuple(lg.average(table, "choice").iloc[0][["kind", "estimate"]]) == ("people", 18)
    assert (list(table["weight"]), list(table["arm"])) == ([80, 61], ["a", "b"])


def test_a_blank_cluster_is_refused():
    table = pd.DataFrame({"x": [100] * 10 + [0] * 10, "site": [None] * 10 + list("abcdefghij")})
    for rows in table, table.fillna(""), table.fillna(" "):
        with pytest.raises(lg.InputError, match="blank"):
            lg.average(rows, "x", cluster="site")
        with pytest.raises(lg.InputError, match="blank"):
            lg.as_decisions(rows, "site")


def test_a_table_of_scripts_alone_gives_their_means():
    table = lg.run(request_design(), [lg.Fixed(17), lg.Fixed(20)])
    assert list(lg.average(table, "choice")["estimate"]) == [17, 20]


def test_a_curve_is_in_points_only_for_a_share():
    prompt = lg.Prompt("{tone} {role}", parts={"tone: a": "A", "tone: b": "B"})
    design = lg.Design("d", lg.PublicGoods(), prompt, {"role": [0, 1]}, 20).surface()
    table = lg.run(design, [lg.Random(20, lambda cell: cell["role"])])
    for column, shown in ("choice", "5"), ("all", "500"):
        effects = lg.wording_effects(
            table.assign(all=table["choice"] == 20), column, "role", ["tone"]
        )
        axis = curve(Canvas([], []), effects, ["tone"], "", points=None).axes[0].yaxis
        axis.get_major_formatter().set_locs([0, 5, 10])
        assert axis.get_major_formatter()(5).lstrip("+") == shown


def requests(label, against="self"):
    prompt, factors = lg.Prompt("{f} {history} {answer}"), {"f": [label]}
    design = lg.Design("d", lg.MoneyRequest(), prompt, factors, 20, 2, against=against)
    return lg.run(design, [lg.Random()])


def test_two_runs_that_a_factor_or_a_rival_tells_apart_keep_their_own_matches():
    first, second = requests("u"), requests("v")
    apart = [lg.average(each, "choice", scripts=True)["estimate"][0] for each in (first, second)]
    both = pd.concat([first, second])
    means = lg.average(both, "choice", "f", scripts=True)
    assert list(means["estimate"]) == approx(apart) and list(means["units"]) == [20, 20]
    assert lg.effect(both, "choice", "f", scripts=True)["units"].item() == 40
    rivals = pd.concat(requests("u", lg.Fixed(amount)) for amount in (11, 20))
    assert set(lg.average(rivals, "payoff", "other_model", scripts=True)["units"]) == {20}


def test_a_resample_of_one_runs_rows_is_not_two_runs():
    drawn = requests("u").sample(frac=1, replace=True, random_state=1)
    mean = lg.average(drawn, "choice", scripts=True)["estimate"].item()
    assert mean == approx(drawn.drop_duplicates().groupby("match")["choice"].mean().mean())


@pytest.mark.parametrize("move", [lambda d: d["choice"], lambda d: d["choice"].astype(str)])
def test_a_users_own_column_called_move_changes_no_mean(move):
    table = requests("u")
    mean = lg.average(table.assign(move=move), "choice", scripts=True)["estimate"].item()
    assert mean == approx(table["choice"].mean())


def test_a_factor_may_be_called_min_choice():
    prompt, factors = lg.Prompt("{min_choice} {answer}"), {"min_choice": ["low", "high"]}
    table = lg.run(lg.Design("d", lg.MoneyRequest(), prompt, factors, 3), [lg.Fixed(17)])
    assert lg.effect(table, "choice", "min_choice", scripts=True)["estimate"].item() == 0


def gifts(partners=("a stranger", "a friend")):
    design = lg.Design("gifts", lg.Dictator(10), lg.Prompt("{partner}"), {"partner": partners}, 8)
    return lg.run(design, [lg.Random(10, lambda cell: float(cell["partner"] == "a friend"))])


def test_joining_rows_that_lack_a_factor_keeps_its_baseline():
    people = lg.as_decisions(pd.DataFrame({"choice": [1, 2, 3]}), None, kind="people")
    both = pd.concat([gifts(), people]).assign(kind="people")
    for by in "partner", "renamed":
        found = lg.effect(both.assign(renamed=both["partner"]), "choice", by).dropna(
            subset="estimate"
        )
        assert list(found["baseline"]) == ["a stranger"] and found["estimate"].item() > 0


@pytest.mark.parametrize("kind", [bool, int])
def test_a_dummys_baseline_is_zero_whatever_the_designs_order(kind):
    table = gifts(("a friend", "a stranger"))
    table["friend"] = (table["partner"] == "a friend").astype(kind)
    assert lg.effect(table, "choice", "friend")["estimate"].item() > 0


@pytest.mark.parametrize("values", [[40, 50, 50, 40], [0, 10, 10, 0] * 2])
def test_two_values_that_happen_to_recur_decide_no_early_look(values):
    def mean(rows, confidence):
        return lg.average(rows, "x", confidence=confidence)

    table = lg.as_decisions(pd.DataFrame({"x": values}), None)
    claim = lg.Claim("low", "It is under 80.", {"own": {}}, mean, below=80)
    assert judge(claim, table, early=True).verdicts["verdict"].item() == "too little data"


@pytest.mark.parametrize("header, columns", [("id", {"subject": "id"}), ("subject", {})])
def test_a_subjects_several_rows_are_one_unit(tmp_path, header, columns):
    rows = "".join(f"{person},{person % 10}\n" for person in range(20) for _ in range(10))
    (file := tmp_path / "lab.csv").write_text(f"{header},choice\n{rows}")
    table = lg.read_decisions(file, lg.Dictator(10), columns, kind="people")
    row = lg.average(table, "choice", method="welch").iloc[0]
    expected = stats.ttest_1samp(list(range(10)) * 2, 0).confidence_interval()
    assert (row["units"], row["low"], row["high"]) == approx((20, *expected))


def test_a_fit_counts_unequal_cells_for_what_they_are_worth():
    """Cells of 190 and 10, equally weighted, are worth 4 / (1/190 + 1/10) = 38 choices."""
    uneven = pd.DataFrame({"k": [0] * 190 + [1] * 10, "choice": [18, 19] * 100})
    fits = [
        lg.fit(lg.as_decisions(rows, None, factors), lg.MoneyRequest(), levels=3)["low"]
        for rows, factors in [(uneven, ["k"]), (uneven[:38], [])]
    ]
    assert list(fits[0]) == approx(list(fits[1]), abs=1e-3)


def test_a_moves_rate_is_not_halved_by_a_round_trip_through_csv():
    class Ballot(lg.Rules):
        players = 2

        def play(self, round):
            yield round.ask("bid", range(3))
            yield round.ask("vote", ["Yes"])
            return dict.fromkeys(round.seats, 0)

    table = lg.run(lg.Design("d", Ballot(), lg.Prompt("{answer}"), trials=3), [lg.Random()])
    assert lg.average(table.assign(yes=table["vote"] == "Yes"), "yes")["estimate"].item() == 1
    table = pd.read_csv(io.StringIO(table.to_csv()))
    with pytest.raises(lg.InputError, match="several moves.*keep only its rows"):
        lg.average(table.assign(yes=table["vote"] == "Yes"), "yes")


def test_subjects_stay_those_of_one_match_when_a_labs_people_are_joined():
    named = pd.DataFrame({"design": "lab", "subject": ["ann", "bo"], "choice": [1, 2]})
    both = pd.concat([gifts(), lg.as_decisions(named, None, kind="people")])
    assert list(lg.average(both, "choice", cluster="subject", scripts=True)["units"]) == [16, 2]


@pytest.mark.parametrize("name", ["status", "kind", "complete"])
def test_a_column_of_ones_own_with_one_of_our_meanings_is_named(name):
    with pytest.raises(lg.InputError, match=f"`{name}` is one of.*Rename"):
        lg.as_decisions(pd.DataFrame({name: ["student", "staff"]}), None)
