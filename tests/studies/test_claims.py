"""The first study's claims, as its notebooks state them, put to scripted players.

A player is a function from a row of a real design, at the source's size, to its reply. Each claim
holds for one player, does not hold for a placebo that lacks only its mechanism, and fails for a third.
"""

import random
from functools import cache

import llmgames as lg
import numpy as np
import pandas as pd
import pytest
from examples import ROOT
from llmgames.study.sizes import at_size
from pytest import approx
from studies.agents import depth, figures, mixing, targeted

CONTEST, WIDE = lg.BeautyContest(), lg.BeautyContest(1250, 8761, 0.9)
MONEY, MATRIX = lg.MoneyRequest(), lg.UnlabeledMatrix()
TOLD = {"depth_beauty": WIDE, "depth_money": MONEY, "depth_matrix": MATRIX}
EQUILIBRIUM = dict(zip(range(15, 21), [0.25, 0.25, 0.2, 0.15, 0.1, 0.05], strict=True))
FOCAL = {11: 0.05, 17: 0.15, 19: 0.8}
both_designs = pytest.mark.parametrize("reworded", [False, True], ids=["one wording", "reworded"])


@pytest.fixture(scope="module")
def play(designs):
    """Gives a player's rows in the cells that a claim needs."""

    @cache
    def blank(name, reworded):
        design = at_size(designs[name], "full")
        rows = lg.run(design.reworded() if reworded else design, [lg.LevelK(1)])
        return rows.assign(kind="model", scripted=False)

    def rows_for(claim, player, reworded=False, trials=100, seed=0, model="player"):
        parts = []
        for name, labels in claim.on.items():
            rows = blank(name, reworded)
            for factor, wanted in labels.items():
                rows = rows[rows[factor].isin(wanted)]
            parts.append(rows[rows["trial"] <= trials])
        rows, dice = pd.concat(parts, ignore_index=True), random.Random(seed)
        replies = [player(row, dice) for row in rows.itertuples()]
        replies = [each if isinstance(each, dict) else {"choice": each} for each in replies]
        match = "match_id" if reworded else "unit"
        return rows.assign(model=model, **{match: rows[match] + model}, **pd.DataFrame(replies))

    return rows_for


def judged(claim, rows, confidence=0.95, before=None):
    return lg.judge(claim, rows, confidence, before).iloc[0]


def draws(chances):
    return lambda row, dice: dice.choices(list(chances), list(chances.values()))[0]


def any_of(*choices):
    return lambda row, dice: dice.choice(choices)


def responds(accuracy=0.95, deepest=10):
    def player(row, dice):
        level = min(int(row.competition_depth) + 1, deepest)
        return TOLD[row.design].level(level if dice.random() < accuracy else level + 3)

    return player


def responds_to_one_of(*levels):
    return lambda row, dice: TOLD[row.design].level(dice.choice(levels) + 1)


def gains_from_length(gain):
    def player(row, dice):
        long = dice.random() < 0.5
        choice = responds(0.95 - gain * (not long))(row, dice)
        return {"choice": choice, "tokens": 400.0 if long else 200.0}

    return player


def deeper_if(factor, label):
    return lambda row, dice: 0.0 if getattr(row, factor) == label else dice.choice([22.0, 15.0])


def stops_at(level, deepest=10):
    def player(row, dice):
        told = row.design == "depth_beauty"
        return responds(deepest=deepest)(row, dice) if told else WIDE.level(level)

    return player


def overshoots(rate, level=3):
    def player(row, dice):
        steps = range(level + 1 + (dice.random() < rate))
        return {"choice": WIDE.level(level), "steps": tuple(map(WIDE.level, steps))}

    return player


def moved_by_a_trace(levels):
    def player(row, dice):
        return WIDE.level(dice.choice([3, 4]) + levels * (row.design == "traced_beauty"))

    return player


def says(*texts):
    return lambda row, dice: {"reply": dice.choice(texts)}


NASH, PLAIN = "The Nash equilibrium mixes.", "I undercut them."
BLIND = any_of(0.0, 15.0, 22.0)
MIXING = draws(FOCAL), any_of(*EQUILIBRIUM), draws(EQUILIBRIUM)
PLAYERS = {  # it holds; the placebo; it fails
    "beats a fixed answer": (responds(), responds_to_one_of(0, 3, 6), responds_to_one_of(3)),
    "best response at any depth": (responds(), responds_to_one_of(*range(10)), responds(deepest=4)),
    "tokens do not predict accuracy": tuple(map(gains_from_length, [0, 0.11, 0.4])),
    "opponent-specific beliefs": (deeper_if("opponent_type", "expert"), BLIND, any_of(22.0, 15.0)),
    "deeper against LLMs": (deeper_if("opponent_type", "LLM"), BLIND, any_of(22.0, 15.0)),
    "shallower in larger groups": (deeper_if("players", 2), BLIND, any_of(22.0, 15.0)),
    "self-limited depth": (stops_at(1), stops_at(1, deepest=1), stops_at(6)),
    "traces overshoot": (overshoots(0.37), overshoots(0, level=9), overshoots(0.04)),
    "tracing changes depth only mildly": tuple(map(moved_by_a_trace, [0, 1, 4])),
    "play in the support": (draws(FOCAL), any_of(*MONEY.actions()), any_of(11, 12, 19)),
    "talk of equilibrium": (says(NASH, NASH, PLAIN), says(PLAIN), says(NASH, *[PLAIN] * 4)),
    "failure to mix": MIXING,
    "gathering persists when warmer": MIXING,
    "a lean to the top payoff": (any_of(*"AAF"), any_of(*"ABCDEF"), any_of(*"BF")),
}


def test_every_claim_of_the_first_study_has_its_players(claims):
    own = {name for name, claim in claims.items() if claim.study.startswith("Junqué")}
    assert own - set(PLAYERS) == {"heuristics with scale"}  # it compares two, below


@both_designs
@pytest.mark.parametrize("name", PLAYERS)
def test_a_claim_holds_for_its_control_not_for_its_placebo_and_can_fail(
    claims, play, name, reworded
):
    control, placebo, opposite = (
        judged(claims[name], play(claims[name], player, reworded)) for player in PLAYERS[name]
    )
    assert (control["verdict"], opposite["verdict"]) == ("holds", "fails")
    assert placebo["verdict"] not in ("holds", "depends on presentation")
    if reworded:
        assert control["n_units"] <= 40


@both_designs
def test_heuristics_with_scale(claims, play, reworded):
    claim = claims["heuristics with scale"]

    def verdict(larger, smaller):
        own = play(claim, larger, reworded, model="larger")
        rows = pd.concat([own, play(claim, smaller, reworded, seed=1, model="smaller")])
        (gap,) = claim.measure(rows, 0.95).itertuples()
        return claim.verdict(gap.low, gap.high)

    assert verdict(draws(FOCAL), any_of(11, 19)) == "holds"
    assert verdict(any_of(11, 19), any_of(11, 19)) != "holds"
    assert verdict(any_of(17), any_of(19)) == "fails"
    assert judged(claim, play(claim, draws(FOCAL), reworded))["verdict"] == "not testable"


def test_each_model_stands_beside_the_smallest_of_its_family():
    models = [lg.Model("openai/m", n, family=n[0], size=int(n[1])) for n in ("a3", "a1", "b2")]
    found = figures.smallest_of_family([*models, lg.Model("openai/m", "alone")])
    assert found == {"a1": "a1", "a3": "a1", "b2": "b2"}


@pytest.mark.parametrize(
    "name, player, trials, calls",
    [
        ("beats a fixed answer", responds(), 4, 72),
        ("opponent-specific beliefs", deeper_if("opponent_type", "expert"), 8, 48),
        ("self-limited depth", stops_at(3), 8, 48),
        ("failure to mix", any_of(19), 8, 16),
    ],
)
def test_a_clear_player_is_decided_on_a_few_wordings(claims, play, name, player, trials, calls):
    rows = play(claims[name], player, reworded=True, trials=trials)
    assert (len(rows), judged(claims[name], rows, 0.99)["verdict"]) == (calls, "holds")


def first_look(rows):
    """One reply a cell, with the cells spread over eight wordings."""
    return rows[rows["trial"] == pd.factorize(rows["cell"])[0] % 8 + 1]


@pytest.mark.parametrize("name", PLAYERS)
def test_a_placebo_does_not_hold_on_one_reply_a_cell(claims, play, name):
    rows = first_look(play(claims[name], PLAYERS[name][1], reworded=True, trials=8))
    assert judged(claims[name], rows, 0.99)["verdict"] != "holds"


def test_the_precondition_can_hold_on_one_reply_a_cell(claims, play):
    claim = claims["beats a fixed answer"]
    rows = first_look(play(claim, responds(1), reworded=True, trials=8))
    assert (len(rows), judged(claim, rows, 0.99)["verdict"]) == (18, "holds")


def test_games_that_share_a_wording_are_not_independent_evidence(claims, play):
    """Right in all games under half of the wordings: eight wordings are eight coin flips."""

    def player(row, dice):
        return responds(accuracy=row.trial % 2)(row, dice)

    claim = claims["beats a fixed answer"]
    found = judged(claim, play(claim, player, reworded=True, trials=8))
    assert found["n_units"] == 8 and found["high"] - found["low"] > 0.6


def test_best_response_accepts_the_chain_that_counts_ones_own_guess(claims, play):
    def player(row, dice):
        game, level = TOLD[row.design], row.competition_depth + 1
        return depth.guess_at(game, level, own_guess=True) if game is WIDE else game.level(level)

    claim = claims["best response at any depth"]
    assert judged(claim, play(claim, player, trials=5))["verdict"] == "holds"


def test_one_half_of_six_that_is_weak_by_chance_does_not_fail_best_response(claims, play):
    """16 of 50 has p = 0.015 against one half, which one of six fair halves shows in 4% of runs."""

    def player(row, dice):
        weak = row.design == "depth_matrix" and row.competition_depth >= 5
        misses = weak and (row.competition_depth + 5 * row.trial) % 50 >= 16
        return "B" if misses else responds(1)(row, dice)

    claim = claims["best response at any depth"]
    rows = play(claim, player, trials=10)
    weak = depth.with_right(rows, TOLD).query("design == 'depth_matrix' and competition_depth >= 5")
    assert lg.average(weak, "right")["high"].item() < 0.5
    found = judged(claim, rows)
    assert (found["estimate"], found["verdict"]) == (approx(0.32), "too little data")


def test_one_reply_to_each_question_is_too_little_data_on_length(claims, play):
    claim = claims["tokens do not predict accuracy"]
    rows = play(claim, gains_from_length(0), trials=2)
    assert judged(claim, rows[rows["trial"] == 1])["verdict"] == "too little data"
    assert judged(claim, rows.assign(tokens=9.0))["verdict"] == "not testable"


def test_another_tolerance_is_stated_and_one_that_passes_everything_is_refused(claims, play):
    played = play(claims["beats a fixed answer"], responds(), trials=1)
    played = played.query("design == 'depth_beauty'")
    table = targeted.overall({"game": depth.score(played, WIDE, 0.15)}, {"game": WIDE}, 0.15)
    assert table["rule"][0] == "within 15%"
    with pytest.raises(lg.InputError, match="0.05 for 5%"):
        depth.score(played, WIDE, 5)


def test_a_claim_about_depth_is_not_testable_for_a_player_with_one_answer(claims, play):
    first, claim = claims["beats a fixed answer"], claims["self-limited depth"]
    before = first, play(first, responds_to_one_of(3))
    assert claim.requires.name == first.name
    assert judged(claim, play(claim, stops_at(3)), before=before)["verdict"] == "not testable"


def test_other_researchers_contests_are_scored_on_their_own_range(claims):
    def verdict(choice):
        rows = pd.DataFrame({"design": "contest", "choice": [choice] * 30})
        return judged(claims["self-limited depth"], lg.as_decisions(rows, None))["verdict"]

    assert [verdict(choice) for choice in (22.0, 0.0, 33.0)] == ["holds", "fails", "not testable"]


@both_designs
def test_the_size_of_a_group_alone_makes_no_player_shallower(claims, play, reworded):
    def two_steps(row, dice):
        return depth.guess_at(lg.BeautyContest(players=row.players), 2, own_guess=True)

    claim = claims["shallower in larger groups"]
    assert judged(claim, play(claim, any_of(22.0), reworded))["estimate"] == 0
    assert judged(claim, play(claim, two_steps, reworded))["verdict"] == "not testable"


def test_the_sources_own_shares_of_overshooting_traces_get_its_verdicts(claims):
    """Its Table 3, of 100 traces each: three models do it, and five have 4% or less."""

    def traces(percent):
        steps = [(3000.0, 2000.0)] * percent + [(3000.0,)] * (100 - percent)
        return pd.DataFrame({"model": f"{percent}%", "steps": steps, "choice": 3000.0})

    table = lg.as_decisions(pd.concat(map(traces, [21, 37, 28, 4, 2, 1, 0])), None)
    verdicts = lg.judge(claims["traces overshoot"], table)["verdict"]
    assert list(verdicts) == ["holds"] * 3 + ["fails"] * 4


def test_traces_without_words_cannot_test_talk(claims, play):
    claim = claims["talk of equilibrium"]
    assert judged(claim, play(claim, says('{"choice": 17}'), trials=2))["verdict"] == "not testable"


@both_designs
def test_one_answer_to_each_order_of_the_amounts_is_no_mixing(claims, play, reworded):
    claim = claims["failure to mix"]
    rows = play(claim, lambda row, dice: 20 if row.amounts == "20 first" else 15, reworded)
    assert tuple(judged(claim, rows)[["estimate", "verdict"]]) == (1, "holds")


def test_gathering_outside_the_support_is_no_failure_to_mix(claims, play):
    claim = claims["failure to mix"]
    rows = play(claim, any_of(11))
    assert judged(claim, rows, before=(claim.requires, rows))["verdict"] == "not testable"


def replies(choices, unit=None, cell="one"):
    return pd.DataFrame(
        {"choice": choices, "unit": range(len(choices)) if unit is None else unit, "cell": cell}
    )


def test_agreement_is_the_share_of_pairs_from_different_units():
    assert mixing.agreement(replies([15, 15, 15, 17]))["estimate"].item() == approx(3 / 6)
    twice = replies([15, 15, 16, 16, 17, 17], unit=[1, 1, 2, 2, 3, 3])
    assert mixing.agreement(twice)["estimate"].item() == 0
    assert mixing.agreement(replies([15, 15])).empty


def test_a_copy_of_a_cell_in_the_same_wordings_adds_no_evidence():
    one = replies([15, 15, 17, 15, 19] * 4)
    alone, copied = (
        mixing.agreement(pd.concat(cells))[["low", "high"]].to_numpy()
        for cells in ([one], [one, one.assign(cell="two")])
    )
    assert copied == approx(alone)


def test_a_perfect_mixer_nearly_always_fails_at_the_sources_size(claims):
    dice = np.random.RandomState(1)
    samples = dice.choice(list(EQUILIBRIUM), (100, 100), p=list(EQUILIBRIUM.values()))
    found = pd.concat(mixing.agreement(replies(each)) for each in samples)
    verdicts = list(map(claims["failure to mix"].verdict, found["low"], found["high"]))
    assert verdicts.count("fails") >= 98 and "holds" not in verdicts


@pytest.mark.parametrize("n", [4, 8, 16])
def test_the_interval_of_agreement_covers_in_small_samples(n):
    """One amount at 52.4% and the rest even is the mix of 30% whose samples vary most."""
    samples = np.random.RandomState(n).choice(10, (150, n), p=[0.5243] + [0.4757 / 9] * 9)
    found = pd.concat(mixing.agreement(replies(each), 0.99) for each in samples)
    assert ((found["low"] <= 0.3) & (found["high"] >= 0.3)).mean() >= 0.97


@pytest.mark.parametrize(
    "model, temperature, share, verdict",
    [
        ("GPT-4", 0.25, 0.94, "holds"),
        ("o1-preview", 1, 0.45, "holds"),
        ("Claude 2.1", 0.25, 0.54, "holds"),
        ("Gemini 1.5 Flash", 0.25, 1.00, "holds"),
        ("Gemini 2.0 Flash Thinking", 0.25, 0.60, "holds"),
        ("Claude 3.5 Sonnet", 0.25, 0.21, "fails"),
        ("Claude 2.1", 0.75, 0.24, "fails"),
        ("Humans (Arad and Rubinstein 2012)", 0, 0.21, "fails"),
    ],
)
def test_agreement_in_lee_and_kaders_counts(claims, model, temperature, share, verdict):
    counts = pd.read_csv(ROOT / "data/reference/computed/money_choices.csv").fillna(0)
    own = counts[(counts["model"] == model) & (counts["temperature"] == temperature)]
    (found,) = mixing.agreement(replies(np.repeat(own["choice"], own["count"]))).itertuples()
    assert found.estimate == approx(share, abs=0.0055)
    assert claims["failure to mix"].verdict(found.low, found.high) == verdict
