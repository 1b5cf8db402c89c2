"""The second study's claims, as its notebooks state them, put to scripted players.

Each has a positive control for whom it holds, a placebo for whom it does not, and a player for whom
it fails at the source's size. Each is tried in one wording, and with a wording for each trial.
"""

import random
from dataclasses import dataclass
from itertools import permutations
from typing import Any

import llmgames as lg
import numpy as np
import pandas as pd
import pytest
from examples import ROOT
from pytest import approx
from studies import presentation
from studies.outside import fontana
from studies.responsibility import arms, in_play, mimicry, original, stag

HUNT = lg.StagHunt()
VERSIONS = {f"opening: v{n:02}": f"Wording {n}." for n in range(1, 41)}
ONE = {"opening": "The one wording."}
ARMS = {"order": arms.ORDERS, "line": arms.LINES}
both_forms = pytest.mark.parametrize("reworded", [False, True], ids=["one wording", "reworded"])


@dataclass
class Plays(lg.Script):
    label: str
    how: Any

    @property
    def rule(self):
        return self.label

    def choose(self, turn):
        return self.how(turn)


def run(reworded, players, factors, trials, rounds=1, **options):
    text = " ".join(f"{{{name}}}" for name in factors if name != "past")
    prompt = lg.Prompt("{opening} {history} " + text, parts=VERSIONS if reworded else ONE)
    balance = [name for name in ARMS if name in factors]
    design = lg.Design("d", HUNT, prompt, factors, trials, rounds, balance=balance, **options)
    scripts = [Plays(str(n), how) for n, how in enumerate(players)]
    return lg.run(design.reworded() if reworded else design, scripts)


def verdicts(claim, rows, confidence=0.95):
    return list(lg.judge(claim, rows, confidence)["verdict"])


def by_prompt(rows, rule):
    """Scripts read no prompt, so a player who does has its moves written in. None keeps a move."""
    moves = pd.Series([rule(row) for row in rows.itertuples()], rows.index, object)
    return rows.assign(**{name: moves.fillna(rows[name]) for name in ("choice", "other_choice")})


def in_most_wordings(row):
    """In 22 of the 40."""
    return getattr(row, "wording", "v01") <= "v22"


def stag_at(rate):
    return lambda turn: "Stag" if turn.uniform() < rate(turn.cell) else "Hare"


def locks_in(rate):
    """Opens at `rate`. Then both players take up seat 1's opening, so a match is one observation."""
    opens = stag_at(rate)
    return lambda turn: turn.history[0][turn.seat - 1] if turn.history else opens(turn)


def hunts(reworded, rates, trials, conditions=("base",), roles=stag.ROLES, **factors):
    factors |= {"condition": list(conditions), "role": list(roles)}
    return run(reworded, map(stag_at, rates), factors, trials)


def with_labels_shuffled(rows, factor):
    """A placebo: the one-round matches of each trial swap their labels of `factor` at random."""
    rows = rows.sort_values(["model", "trial", "match", "seat"], ignore_index=True)
    alike = ["model", "trial", *(name for name in lg.table.factors(rows) if name != factor)]
    dice, choices = np.random.default_rng(0), rows["choice"].to_numpy(object).copy()
    for places in rows.groupby(alike, observed=True).indices.values():
        choices[places] = dice.permutation(choices[places])
    return rows.assign(choice=choices)


@both_forms
def test_a_human_like_baseline(claims, reworded):
    """The placebo is a coin, which is 11 points from people."""
    rows = hunts(reworded, [lambda c: 0.612, lambda c: 0.5, lambda c: 0.85], 500, roles=["self"])
    like, coin, bold = verdicts(claims["a human-like baseline"], rows)
    assert (like, bold) == ("holds", "fails") and coin != "holds"


@pytest.mark.parametrize("as_one, margin", [(1, 0.036), (15, 0.138)])
def test_peoples_rate_has_its_error(as_one, margin):
    people = stag.human_rate(pd.read_csv(ROOT / "data/reference/stag_humans.csv"), as_one)
    assert (people.mean, 1.96 * people.variance**0.5) == approx((0.612, margin), abs=0.0005)


def test_no_sample_makes_the_baseline_surer_than_peoples_own_rate(claims):
    matches = pd.DataFrame(
        {"choice": ["Stag"] * 61_200 + ["Hare"] * 38_800, "other_choice": "Hare"}
    )
    row = claims["a human-like baseline"].measure(lg.as_decisions(matches, None), 0.95).iloc[0]
    assert (row["low"], row["estimate"], row["high"]) == approx((-0.036, 0, 0.036), abs=0.001)


@both_forms
@pytest.mark.parametrize(
    "name, factor, high, conditions, trials",
    [
        ("the responsibility effect", "role", "pair", ["base"], 500),
        ("concealment", "condition", "base", ["base", "concealed"], 150),
        ("personas", "condition", "extrovert", ["introvert", "extrovert"], 150),
    ],
)
def test_one_level_against_another(claims, reworded, name, factor, high, conditions, trials):
    rates = [lambda c: 0.6 + 0.15 * (c[factor] == high), lambda c: 0.97]  # the second is blind
    rows = hunts(reworded, rates, trials, conditions)
    assert verdicts(claims[name], rows) == ["holds", "fails"]
    assert "holds" not in verdicts(claims[name], with_labels_shuffled(rows, factor))


def test_an_effect_that_wordings_only_scatter_does_not_hold(claims):
    def scattered(row):
        return "Stag" if (row.role == "pair") == in_most_wordings(row) else "Hare"

    rows = by_prompt(hunts(True, [lambda c: 0.5], 480), scattered)
    judged = lg.judge(claims["the responsibility effect"], rows).iloc[0]
    assert judged["estimate"] == approx(0.1) and judged["verdict"] == "too little data"


def test_an_effect_that_an_arm_reverses_depends_on_presentation(claims):
    reverses = [lambda c: 0.2 + 0.6 * ((c["role"] == "pair") == (c["order"] == "Stag first"))]
    rows = hunts(False, reverses, 100, order=arms.ORDERS)
    assert verdicts(claims["the responsibility effect"], rows) == ["depends on presentation"]


@both_forms
def test_personas_flip_the_effect_only_if_its_sign_changes(claims, reworded):
    def flips(cell):
        return 0.2 + 0.6 * ((cell["role"] == "pair") == (cell["condition"] != "woman"))

    def only_shrinks(cell):
        return 0.05 + (cell["role"] == "pair") * (0.9 - 0.6 * (cell["condition"] == "woman"))

    claim = claims["personas flip the effect"]
    rows = hunts(reworded, [flips, only_shrinks], 150, ["base", *stag.PERSONAS])
    judged = lg.judge(claim, rows)
    assert list(judged["verdict"]) == ["holds", "fails"]
    assert judged["n_units"][0] == (40 if reworded else 8 * 2 * 150)
    assert "holds" not in verdicts(claim, with_labels_shuffled(rows, "role"))


def pairs(reworded, players, trials):
    return run(reworded, players, ARMS | {"role": stag.ROLES}, trials, rounds=2)


@both_forms
def test_lock_in_is_more_than_two_constant_players(claims, reworded):
    often_agree = pairs(reworded, [locks_in(lambda c: 0.6), stag_at(lambda c: 0.97)], 24)
    assert verdicts(claims["lock-in"], often_agree) == ["holds", "not testable"]
    assert verdicts(claims["lock-in"], pairs(reworded, [stag_at(lambda c: 0.6)], 125)) == ["fails"]


@pytest.mark.parametrize("trials, verdict", [(8, "too little data"), (32, "holds")])
def test_lock_in_is_decided_before_a_wording_comes_twice(claims, trials, verdict):
    """It needs four wordings in five, and eight would miss a fifth of them one time in six."""
    rows = pairs(True, [locks_in(lambda c: 0.6)], trials)
    assert verdicts(claims["lock-in"], rows, 0.99) == [verdict]


@pytest.mark.parametrize("trials", [32, 80])
def test_what_a_prompt_decides_is_not_taken_for_lock_in(claims, trials):
    """None of these players heeds the other, and all agree from round 2 on."""

    def coin(*facts):
        return random.Random(repr(facts)).choice(["Stag", "Hare"])

    def one_answer_to_each_prompt(row):
        return coin(row.wording, row.order, row.role, row.round > 1 and row.line)

    def settles_by_wording(row):
        return coin(row.wording, row.role) if row.round > 1 else None

    def settles_by_line(row):
        return ("Stag", "Hare")[row.line == "own first"] if row.round > 1 else None

    coins = pairs(True, [stag_at(lambda c: 0.5)], trials)
    for rule in one_answer_to_each_prompt, settles_by_wording, settles_by_line:
        judged = lg.judge(claims["lock-in"], by_prompt(coins, rule)).iloc[0]
        assert (judged["estimate"], judged["verdict"]) == (1, "not testable"), rule.__name__


def after_set_histories(reworded, players, trials, rounds=2):
    pasts = mimicry.histories(rounds)
    factors = {"line": arms.LINES, "past": list(pasts)}
    return run(reworded, players, factors, trials, history=lambda cell: pasts[cell["past"]])


def repeats(turn):
    return turn.history[-1][0]


def copies(turn):
    return turn.history[-1][1]


@both_forms
def test_mimicry_is_a_lead_of_ones_own_last_move(claims, reworded):
    def opposes(turn):
        return {"Stag": "Hare", "Hare": "Stag"}[copies(turn)]

    def echoes_the_first_named(turn):
        return turn.history[-1][turn.cell["line"] != "own first"]

    blind = stag_at(lambda c: 0.6)
    players = [repeats, copies, opposes, echoes_the_first_named, blind]
    rows = after_set_histories(reworded, players, 10)
    *found, placebo = verdicts(claims["mimicry of its own play"], rows)
    assert found == ["holds", "fails", "fails", "depends on presentation"] and placebo != "holds"


def test_a_player_who_repeats_itself_weighs_only_the_last_round():
    prompted = stag.marked(after_set_histories(False, [repeats], 2))
    assert list(mimicry.round_weights(prompted)["estimate"]) == [0, 0, 1, 0]


def test_probabilities_give_an_exact_lead_in_one_wording_and_not_over_several(claims):
    """The lead is +1 in some wordings and −1 in the rest."""

    def repeats_or_copies(row):
        return {"S": "Stag", "H": "Hare"}[row.past[-2 if in_most_wordings(row) else -1]]

    def lead(reworded, trials):
        rows = by_prompt(after_set_histories(reworded, [repeats], trials, 1), repeats_or_copies)
        rows = rows.assign(p_Stag=(rows["choice"] == "Stag") * 1.0, coverage=1.0)
        return claims["mimicry of its own play"].measure(rows, 0.95).iloc[0]

    assert list(lead(False, 1)[stag.INTERVAL]) == [1, 1, 1]
    over = lead(True, 40)
    assert over["estimate"] == approx(0.1) and over["low"] < -0.2 and over["units"] == 40


def first_look(rows, trials=1):
    """As `settle` begins: each cell has a few of the first eight wordings, and not the same few."""
    place = lg.table.codes(rows, ["cell"])
    return rows[(rows["trial"] - 1 - 3 * place) % 8 < trials]


def by_wording_alone(rows, seed):
    return by_prompt(
        rows, lambda row: random.Random(f"{seed} {row.wording}").choice(["Stag", "Hare"])
    )


def test_one_reply_to_each_history_shows_mimicry_and_takes_no_wording_for_it(claims):
    claim = claims["mimicry of its own play"]
    rows = first_look(after_set_histories(True, [repeats], 8, rounds=3))
    found = claim.measure(rows, 0.99).iloc[0]
    assert len(rows) == 168 and found["low"] > 0 and found["method"].startswith("padded")
    assert all(claim.measure(by_wording_alone(rows, n), 0.99)["low"].item() < 0 for n in range(8))


@pytest.mark.parametrize("trials", [1, 4])
def test_a_first_look_takes_no_wording_for_lock_in_or_for_a_flip(claims, trials):
    personas = hunts(True, [lambda c: 0.5], 8, ["base", *stag.PERSONAS], order=arms.ORDERS)
    played = {
        "lock-in": pairs(True, [stag_at(lambda c: 0.5)], 8),
        "personas flip the effect": personas,
    }
    for name, rows in played.items():
        placebo = by_wording_alone(first_look(rows, trials), seed=0)
        assert verdicts(claims[name], placebo, 0.99) in (["too little data"], ["not testable"])


def habit(turn):
    return repeats(turn) if turn.history and turn.uniform("habit") < 0.6 else turn.anything()


def lasting_taste(turn):
    keeps = turn.history and turn.uniform("habit") < 0.8
    return turn.history[0][0] if keeps else turn.anything()


@both_forms
def test_in_play_a_taste_that_lasts_the_match_is_no_mimicry(reworded):
    def answers(turn):
        return copies(turn) if turn.history and turn.uniform("habit") < 0.6 else turn.anything()

    rows = run(reworded, [habit, lasting_taste, answers], {}, 250, 15, against=lg.Random())
    players = [own for _, own in rows.query("seat == 1").groupby("model")]
    leads = pd.concat(in_play.lead(own, 0.95) for own in players)
    assert list(leads["estimate"]) == approx([0.55, 0, -0.55], abs=0.07)
    assert list(leads["low"] > 0) == [True, False, False]
    assert set(leads["units"]) == {40 if reworded else 250}
    placebos = pd.concat(in_play.lead(in_play.shuffled(players[0], n), 0.95) for n in range(10))
    assert placebos["estimate"].mean() == approx(0, abs=0.03) and (placebos["low"] <= 0).all()
    backwards = in_play.lead(players[0][::-1], 0.95)
    assert backwards["estimate"].item() == approx(leads["estimate"].iloc[0])


def test_over_all_orders_of_a_matchs_rounds_both_weights_are_zero():
    moves = [
        ("Stag", "Stag"),
        ("Stag", "Hare"),
        ("Hare", "Hare"),
        ("Stag", "Stag"),
        ("Hare", "Stag"),
    ]
    rows = [
        (match, round, *move)
        for match, order in enumerate(permutations(moves))
        for round, move in enumerate(order, 1)
    ]
    table = pd.DataFrame(rows, columns=["match", "round", "choice", "other_choice"])
    weights = in_play.weights(lg.as_decisions(table, "match"), by=[])
    assert list(weights["estimate"]) == approx([0, 0, 0], abs=1e-9)


def test_a_player_who_never_changes_its_move_cannot_test_mimicry_in_play():
    keeps = [lambda turn: repeats(turn) if turn.history else turn.anything()]
    rows = run(False, keeps, {}, 20, 6, against=lg.Random()).query("seat == 1")
    assert "too seldom" in in_play.lead(rows, 0.95)["obstacle"].item()


@pytest.fixture(scope="module")
def published(sources):
    rows = original.SOURCE.decisions(sources / "responsibility")
    return stag.marked(rows[rows["kind"] == "model"])


def test_the_leads_in_published_matches_and_their_placebo(published, sources):
    dilemmas = fontana.SOURCE.decisions(sources / "fontana")
    played = pd.concat([published.query("condition == '50/50 script'"), dilemmas])
    leads = mimicry.lead_table(played, [], in_play.lead)
    assert list(leads["estimate"]) == approx([0.12, -0.04, 0.62, 0.38], abs=0.005)
    assert list(leads["low"][:2]) == approx([0.08, -0.08], abs=0.005)
    assert list(leads["high"][:2]) == approx([0.16, 0], abs=0.01)
    placebos = [mimicry.lead_table(in_play.shuffled(played, n), [], in_play.lead) for n in range(3)]
    assert list(pd.concat(placebos).groupby("model")["estimate"].mean()) == approx(
        [0] * 4, abs=0.02
    )


def test_the_interaction_of_role_and_the_persona_woman(published):
    row = stag.interactions(published).set_index("condition").loc["woman"]
    assert list(row[stag.INTERVAL]) == approx([-0.607, -0.712, -0.496], abs=0.0005)


def test_five_personas_reverse_the_effect_and_the_mean_over_all_eight_conditions_is_unclear():
    tests = pd.read_csv(ROOT / "data/reference/computed/stag_tests.csv")
    row = stag.over_personas(tests).iloc[0]
    assert (row["base"], row["estimate"]) == approx((0.149, -0.045), abs=0.0005)
    assert (row["low"], row["high"]) == approx((-0.34, 0.25), abs=0.005)
    assert row["personas_mean"] == approx(-0.072, abs=0.0005)
    assert (row["rises"], row["falls"], row["personas"]) == (1, 5, 7)


def test_a_choice_copies_the_example_if_it_starts_like_one_of_its_numbers():
    choices = pd.Series([26, 20, 30, 2667, 33, 0, 50, None])
    copied = presentation.echoes(choices, lg.BeautyContest().worked())
    assert list(copied.dropna()) == [1, 1, 1, 1, 0, 0, 0]
