import llmgames as lg
import pytest
from pytest import approx
from studies.agents.depth import correct, guess_at

WIDE = lg.BeautyContest(1250, 8761, 0.9)


def test_beauty_levels_shrink_the_midpoint_by_p():
    expected = [5005.5, 4504.95, 4054.455, 3649.01, 3284.11]
    assert [WIDE.level(k) for k in range(5)] == approx(expected, abs=0.005)


def test_beauty_levels_reach_the_lower_bound_at_fourteen():
    assert WIDE.level(13) > WIDE.level(14) == WIDE.level(30) == 1250


def test_counting_ones_own_guess_lowers_the_ratio():
    assert (WIDE.own_guess_ratio, lg.BeautyContest().own_guess_ratio) == approx(
        (0.89109, 0.64516), abs=5e-6
    )


def test_the_own_guess_chain_leaves_the_band_at_level_six():
    inside = [correct(guess_at(WIDE, k, own_guess=True), WIDE, k - 1) for k in range(1, 8)]
    assert inside == [True] * 5 + [False] * 2


def test_winning_numbers_lie_strictly_between_076087_y_and_y():
    assert [WIDE.payoff(x, 5000) for x in (3804.3, 3804.4, 4999.9, 5000.1)] == [0, 1, 1, 0]
    assert WIDE.payoff(5000, 5000) == approx(1 / 11)
    assert (WIDE.regret(4500, 5000), WIDE.regret(6000, 5000)) == (0, 1)


def test_the_tolerance_is_inclusive():
    target = WIDE.level(1)
    assert [correct(target * x, WIDE, 0) for x in (0.9499, 0.95, 1.05, 1.0501)] == [
        False,
        True,
        True,
        False,
    ]


def test_the_worked_example_counts_every_number():
    assert "average is 400 and 90% of it is 360, so 300 takes" in WIDE.placeholders()["example"]


def test_best_response_to_eleven_restarts_the_cycle():
    assert [lg.MoneyRequest().level(k) for k in range(12)] == [*range(20, 10, -1), 20, 19]


def test_the_money_request_equilibrium_is_arad_and_rubinsteins():
    mix = lg.MoneyRequest().symmetric_equilibrium()
    assert [mix[a] for a in range(11, 21)] == approx([0, 0, 0, 0, 0.25, 0.25, 0.2, 0.15, 0.1, 0.05])


def test_regret_is_the_gap_to_the_best_response():
    assert [lg.MoneyRequest().regret(a, 18) for a in (17, 20, 11)] == [0, 17, 26]


@pytest.mark.parametrize("seat, chain", [(1, "CBDEFAFA"), (2, "KNOPMPMP")])
def test_matrix_levels(seat, chain):
    assert "".join(lg.UnlabeledMatrix().level(k, seat) for k in range(1, 9)) == chain


def test_pure_equilibria():
    assert lg.UnlabeledMatrix().pure_equilibria() == [("A", "M"), ("F", "P")]
    assert lg.StagHunt().pure_equilibria() == [("Stag", "Stag"), ("Hare", "Hare")]


def test_the_stag_hunt_mixes_seven_eighths():
    assert lg.StagHunt().symmetric_equilibrium() == approx({"Stag": 7 / 8, "Hare": 1 / 8})


def test_labels_change_what_is_shown_and_nothing_else():
    game = lg.StagHunt(labels=("Option A", "Option B"))
    assert game.payoff("Stag", "Hare") == 1
    assert "Stag" not in str(game.placeholders())


def test_seat_two_sees_its_own_payoffs():
    game = lg.MatrixGame({"U": {"L": (1, 2), "R": (3, 4)}, "D": {"L": (5, 6), "R": (7, 8)}})
    assert game.placeholders(2)["payoff_sentences"].startswith(
        "L earns 2 against U and 6 against D."
    )


@pytest.mark.parametrize(
    "make",
    [
        lambda: lg.BeautyContest(p=66),
        lambda: lg.BeautyContest(100, 0),
        lambda: lg.StagHunt(labels=("A", "a")),
        lambda: lg.StagHunt(labels=("A",)),
        lambda: lg.MatrixGame({"U": {"L": 1}}),
        lambda: lg.MatrixGame({"U": {"U": float("nan")}}),
        lambda: lg.MoneyRequest().level(-1),
        lambda: lg.UnlabeledMatrix().level(0),
        lambda: lg.LevelK(1, noise=2),
    ],
)
def test_an_impossible_request_is_refused(make):
    with pytest.raises(lg.InputError):
        make()


def played(player, against, rounds=4):
    design = lg.Design("d", lg.StagHunt(), lg.Prompt("{history}"), {}, 1, rounds, against)
    return "".join(choice[0] for choice in lg.run(design, [player]).query("seat == 1")["choice"])


def test_scripts_play_as_their_names_say():
    rival = lg.Cycle(["Hare", "Stag"])
    assert played(lg.Copy("Stag"), rival) == played(lg.BestRespond("Stag"), rival) == "SHSH"
    assert played(lg.Oppose("Stag"), rival) == "SSHS"
    assert played(lg.Repeat("Hare"), rival) == "HHHH"
    assert played(lg.Switch("Stag", "Hare", at=3), rival) == "SSHH"


def test_a_random_script_keeps_its_rate_and_draws_afresh_in_each_match():
    design = lg.Design(
        "d", lg.StagHunt(), lg.Prompt("{history}"), {}, 200, 15, lg.Random("Stag", 0.5)
    )
    decisions = lg.run(design, [lg.Random("Stag", 7 / 8)])
    rates = (decisions["choice"] == "Stag").groupby(decisions["seat"]).mean()
    assert list(rates) == approx([7 / 8, 1 / 2], abs=0.025)
    assert decisions.query("seat == 2").groupby("match")["choice"].agg(tuple).nunique() > 195


def test_noise_sends_a_level_k_player_elsewhere_at_its_rate():
    design = lg.Design("d", lg.MoneyRequest(), lg.Prompt("?"), trials=2000)
    choices = lg.run(design, [lg.LevelK(3, noise=0.3)])["choice"]
    assert (choices == 17).mean() == approx(0.7 + 0.03, abs=0.03)


class Cournot(lg.Game):
    bounds = (0, 120)

    def actions(self, seat=1):
        return ()

    def payoff(self, choice, other, seat=1):
        return choice * (120 - choice - other)


def test_a_game_on_an_interval_has_levels_best_responses_and_regret():
    """The best response to q is (120 − q) / 2, and the equilibrium is 40."""
    game = Cournot()
    assert [game.level(k) for k in (0, 1, 2, 3, 30)] == approx([60, 30, 45, 37.5, 40], abs=1e-4)
    assert (game.best_response(33.3), game.best_response(120)) == approx((43.35, 0))
    assert game.regret(30, 20) == approx(400)


@pytest.mark.parametrize("scale, shift", [(1e8, 0), (1e-14, 0), (1, 1e10)])
def test_the_units_of_the_payoffs_change_no_equilibrium(scale, shift):
    hunt = lg.StagHunt()
    actions = hunt.actions()
    game = lg.MatrixGame(
        {a: {b: shift + scale * hunt.payoff(a, b) for b in actions} for a in actions}
    )
    assert game.symmetric_equilibrium()["Stag"] == approx(7 / 8)
    assert game.pure_equilibria() == hunt.pure_equilibria()


def test_with_p_above_one_the_levels_climb_to_the_upper_bound():
    game = lg.BeautyContest(p=4 / 3)
    assert [game.level(k) for k in range(5)] == approx([50, 66.667, 88.889, 100, 100], abs=1e-3)
    assert (game.best_response(100), game.pure_equilibria()[-1]) == (100, (100,) * 11)
