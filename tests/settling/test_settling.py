"""Settling buys few replies, keeps one total, and reaches the verdicts that a later build does."""

import json
import random
import shutil
from collections import Counter
from dataclasses import replace
from math import inf, isfinite

import llmgames as lg
import pandas as pd
import pytest
from examples import records
from llmgames.errors import BudgetError, CollectionError
from llmgames.measure.judging import judge
from llmgames.play.log import home_log
from llmgames.settling.looks import confidence_of, looks_at
from llmgames.settling.settle import settle
from llmgames.study.declared import DeclaredDesign
from llmgames.study.plan import Plan
from mock_server import Seen, completion

GAME = lg.MatrixGame({"Share": {"Share": 3, "Keep": 0}, "Keep": {"Share": 5, "Keep": 1}})
RATES = {"friend": 1, "rival": 0, "stranger": 0.5, "cousin": 0.85}
PRICE = (0, 1000)  # a reply of ten tokens costs a cent
SAME = ["claim", "model", "verdict", "estimate", "low", "high", "confidence", "look", "n", "note"]


def design(name="d", trials=40, **options):
    prompt = lg.Prompt("{order} {opponent} {answer}\n{history}")
    factors = {"order": ["one", "two"], "opponent": list(RATES)}
    return lg.Design(
        name, GAME, prompt, factors, trials, answer="json", balance=["order"], **options
    )


def sharing(rows, confidence):
    return lg.average(rows.assign(x=rows["choice"] == "Share"), "x", confidence=confidence)


def shares(opponent, on="d", measure=sharing, **options):
    on = {on: {"opponent": [opponent]}}
    return lg.Claim(opponent, "Most moves are Share.", on, measure, above=0.5, **options)


def by_opponent(seen):
    rate = next(rate for word, rate in RATES.items() if word in seen.prompt)
    shared = random.Random(seen.body["seed"]).random() < rate
    text = json.dumps({"choice": "Share" if shared else "Keep"})
    return completion(text, model=seen.body["model"], tokens=(20, 10))


class Bench:
    """Does as the commands do, with no notebook."""

    def __init__(self, root, server):
        self.root, self.server, server.answer = root, server, by_opponent
        self.models = [server.model(price=PRICE, max_tokens=10)]

    def plan(self, designs, claims=()):
        plan = Plan("own", self.root, home_log(self.root))
        for each in designs:
            plan.add_design(DeclaredDesign(each, self.models, added=self.models))
        for claim in claims:
            plan.add_claim(claim)
        return plan

    def paper(self, claims, designs=None):
        plan = self.plan(designs or [design(trials=3)], claims)
        return pd.concat(plan.verdicts())[SAME].set_index("claim")

    def settle(self, claims, budget=100, designs=None, **options):
        plan, names = self.plan(designs or [design()], claims), [claim.name for claim in claims]
        self.settler = settle(plan.stated(), names, plan.log, budget, **options)
        rows = [test.row | {"claim": test.claim.name} for test in self.settler.tests]
        return pd.DataFrame(rows, columns=SAME).set_index("claim")

    def collect(self, design):
        lg.run(design, self.models, self.root / "data/replies", collect=True, budget=100)

    def bought(self):
        return Counter(each["address"]["factors"]["opponent"] for each in records(self.root))


@pytest.fixture
def bench(tmp_path, server, monkeypatch):
    async def without_http(model, **request):
        server.seen.append(seen := Seen(request | {"model": model.split("/")[1]}, {}, "", 0))
        reply = server.answer(seen)
        return (
            completion(reply, model=seen.body["model"]) if isinstance(reply, str) else reply
        ).body

    monkeypatch.setattr("llmgames.models.client.litellm.acompletion", without_http)
    return Bench(tmp_path, server)


def same(one, other):
    pd.testing.assert_frame_equal(one, other, check_dtype=False)


def test_a_clear_claim_ends_at_the_first_look_that_shows_it_and_a_build_agrees(bench):
    claims = [shares("friend"), shares("rival"), shares("stranger")]
    found = bench.settle(claims)
    # Wilson's 99% interval for n of n starts at n / (n + 6.63): above a half from n = 7.
    assert found["verdict"].tolist() == ["holds", "fails", "too little data"]
    assert bench.bought()["stranger"] == 80 and "cousin" not in bench.bought()
    assert bench.bought()["friend"] == bench.bought()["rival"] == 2 ** found["look"]["friend"] <= 16
    assert set(found["confidence"]) == {0.99} and "inflates" in found["note"]["friend"]
    same(found, bench.paper(claims))


def test_collected_replies_are_reused_and_neither_they_nor_later_ones_undo_the_looks(bench):
    claims = [shares("friend")]
    bench.collect(design(trials=10))
    fixed = bench.paper(claims)
    assert (
        fixed[["confidence", "n"]].to_numpy().tolist() == [[0.95, 20]]
        and fixed["look"].isna().all()
    )
    calls, found = len(bench.server.seen), bench.settle(claims)
    assert len(bench.server.seen) == calls and found["n"].item() < 20
    same(found, bench.paper(claims))
    bench.collect(design(trials=12))
    same(found, bench.paper(claims))


def test_a_claim_that_was_not_settled_is_judged_by_looks_on_data_that_stopped_early(bench):
    bench.settle([shares("friend")])
    again = lg.Claim("again", "The same.", shares("friend").on, sharing, above=0.1)
    found = bench.paper([again, shares("cousin")])
    assert found["verdict"].tolist() == ["holds", "not collected"]
    assert found["confidence"]["again"] == 0.99


def test_the_replies_alone_still_say_that_they_were_settled(bench):
    found = bench.settle([shares("friend")])
    (note,) = bench.root.rglob("*.settled")
    note.write_text("{")
    with pytest.raises(lg.LogError, match="damaged"):
        bench.paper([shares("friend")])
    note.unlink()
    same(found, bench.paper([shares("friend")]))


@pytest.mark.filterwarnings("ignore:.*different replies")
@pytest.mark.parametrize("settled", [True, False])
def test_a_log_of_an_earlier_release_that_is_copied_in_cannot_flip_a_verdict(bench, settled):
    claims, designs = [shares("rival"), shares("friend")], [design(trials=8)]
    bench.settle(claims, designs=designs) if settled else bench.collect(designs[0])
    mine = [{k: v for k, v in each.items() if k != "wire"} for each in records(bench.root)]
    for file in bench.root.rglob("*.jsonl"):
        file.unlink()
    log = bench.root / "data/replies"
    (log / "mine.jsonl").write_text("".join(json.dumps(each) + "\n" for each in mine))
    before = bench.paper(claims, designs)
    assert before["verdict"].tolist() == ["fails", "holds"]

    theirs = [each | {"text": '{"choice": "Share"}', "time": "2001-01-01"} for each in mine]
    (log / "theirs.jsonl").write_text("".join(json.dumps(each) + "\n" for each in theirs))
    after = bench.paper(claims, designs)
    assert after["verdict"].tolist() == [
        "not testable",
        "holds",
    ]  # to friends, both files say Share
    assert "named spare" in after["note"]["rival"] and pd.isna(after["estimate"]["rival"])

    (log / "spare").mkdir()
    (log / "theirs.jsonl").rename(log / "spare/theirs.jsonl")
    same(before, bench.paper(claims, designs))


@pytest.mark.parametrize("trials", [2, 80])
def test_a_new_size_is_refused_once_a_verdict_was_reached(bench, trials):
    claims = [shares("friend"), shares("stranger")]
    bench.settle(claims[1:], 0.1, [design(trials=trials)])  # with no verdict, it may still change
    found, calls = bench.settle(claims[:1]), len(bench.server.seen)
    plan = bench.plan([design(trials=trials)], claims)
    with pytest.raises(lg.InputError, match="'friend'.*'holds'.*up to 40 trials"):
        settle(plan.stated(), ["stranger"], plan.log, 100)
    same(found, bench.paper(claims[:1]))
    assert len(bench.server.seen) == calls


def test_a_reply_with_no_usage_makes_a_claims_cost_an_upper_bound(bench, capsys):
    uncounted = completion('{"choice": "Share"}', model="mock")
    del uncounted.body["usage"]
    bench.server.first(uncounted)
    bench.settle([shares("friend")])
    assert (
        f"{len(bench.server.seen)} calls, at most ${len(bench.server.seen) / 100:.2f};"
        in capsys.readouterr().out
    )
    assert (
        bench.plan([design()]).replay("d").recordings["mock"].facts["cost"].startswith("at most $")
    )


def test_a_claim_whose_precondition_fails_costs_nothing(bench):
    claims = [shares("cousin", requires=shares("rival")), shares("friend")]
    found = bench.settle(claims)
    assert found["verdict"]["cousin"] == "not testable" and "cousin" not in bench.bought()
    same(found, bench.paper(claims))


@pytest.mark.slow
def test_the_budget_is_a_total_and_no_look_is_left_half_bought(bench):
    claims = [shares("stranger"), shares("friend")]
    for _ in range(2):
        found = bench.settle(claims, 0.3)
        assert 0.15 < bench.settler.spent <= 0.3
        assert bench.bought().total() == round(100 * bench.settler.spent) == found["n"].sum()
    assert "still open" in found["note"]["stranger"]
    same(found, bench.paper(claims))
    assert bench.settle(claims, 2)["look"]["stranger"] == 7
    assert len(bench.server.seen) == len({each["key"] for each in records(bench.root)})


def test_a_paid_model_with_no_budget_is_refused_before_its_data_count_as_settled(bench):
    with pytest.raises(BudgetError, match="needs a budget"):
        bench.settle([shares("friend")], None)
    assert not list(bench.root.rglob("*.settled"))


@pytest.mark.slow
def test_a_run_cut_off_after_any_reply_ends_with_the_same_verdicts(bench):
    claims, designs = [shares("cousin", requires=shares("friend"))], [design(trials=8, rounds=2)]
    whole = bench.settle(claims, designs=designs)
    (file,) = bench.root.rglob("*.jsonl")
    lines = file.read_text().splitlines(keepends=True)
    for kept in 1, 7, len(lines) // 2 + 1, len(lines) - 1:
        for path in bench.root.rglob("*.jsonl"):
            path.unlink()
        file.write_text("".join(lines[:kept]))
        assert bench.paper(claims, designs)["confidence"].dropna().eq(0.99).all()
        bench.server.seen.clear()
        same(whole, bench.settle(claims, designs=designs))
        assert len(bench.server.seen) == len(lines) - kept


@pytest.mark.slow
def test_batches_take_one_wave_for_all_claims_and_count_while_they_are_pending(bench, monkeypatch):
    monkeypatch.setattr("llmgames.collect.courier.POLL", (0.001, 0.001))
    claims, server = [shares("friend"), shares("rival"), shares("cousin")], bench.server
    server.held = True
    for _ in range(2):
        bench.settle(claims, 0.04, batch=True)
        assert [len(each.requests) for each in server.batches.values()] == [4]
        assert bench.settler.spent == pytest.approx(0.02)
    bench.settle(claims)
    assert bench.bought().keys() == {"cousin"}  # a live run leaves the pending looks alone
    server.held = False
    found = bench.settle(claims, batch=True, wait=True)
    assert len(server.batches) == found["look"]["friend"]
    shutil.rmtree(bench.root / "data")
    same(found, bench.settle(claims))


@pytest.mark.filterwarnings("ignore:.*does not say that it served flex")
def test_flex_prices_a_look_at_half_and_asks_for_that_tier(bench):
    bench.models = [bench.server.model("openai/gpt-6-luna", params={"reasoning_effort": "none"})]
    costs = []
    for flex in False, True:
        bench.settle([shares("friend")], 0, flex=flex)
        costs.append(bench.settler.cost(bench.settler.tests[0].matches).usd)
    assert costs[1] == pytest.approx(costs[0] / 2) and not bench.server.seen
    bench.settle([shares("friend")], designs=[design(trials=1)], flex=True)
    assert [seen.body["service_tier"] for seen in bench.server.seen] == ["flex"] * 2


def test_mostly_unusable_replies_stop_it_and_one_is_shown(bench):
    bench.server.answer = lambda seen: "I would rather not."
    for _ in range(2):
        with pytest.raises(CollectionError, match="unusable.*I would rather not"):
            bench.settle([shares("friend")])
        assert len(bench.server.seen) == 8


@pytest.mark.slow
def test_one_design_whose_replies_are_unusable_does_not_stop_the_others(bench):
    bench.server.answer = lambda seen: "No." if "rival" in seen.prompt else by_opponent(seen)
    claims = [shares("stranger"), shares("friend"), shares("cousin"), shares("rival", "e")]
    found = bench.settle(claims, designs=[design(), design("e")])
    assert bench.bought()["rival"] == 8 and found["look"]["stranger"] == 7
    assert "unusable" in bench.settler.tests[-1].aside


@pytest.mark.parametrize("width", [0, 1e-13])
def test_an_interval_with_no_width_decides_no_look(bench, width):
    def textbook(rows, confidence):
        x = rows["choice"] == "Share"
        half = confidence * 3 * x.std() / len(x) ** 0.5 + width
        return pd.DataFrame(
            [{"estimate": x.mean(), "low": x.mean() - half, "high": x.mean() + half}]
        )

    found = bench.settle([shares("friend", measure=textbook)], designs=[design(trials=4)])
    assert found[["verdict", "look"]].to_numpy().tolist() == [["too little data", 3]]


def early(measure, values, **columns):
    claim = lg.Claim("c", "Any.", {"d": {}}, measure, above=0)
    rows = lg.as_decisions(pd.DataFrame({"model": "m", "choice": values, **columns}), None)
    found = judge(claim, rows, None, 0.99, ["m"], early=True, exact=False)
    return tuple(found.verdicts[["low", "high"]].iloc[0])


def mean_choice(rows, confidence):
    return lg.average(rows, "choice", confidence=confidence)


def test_a_few_guesses_that_are_alike_leave_room_for_the_rest_of_the_range():
    # Of a player that names 67 three times in ten, one run in four starts like this.
    low, high = early(mean_choice, [33, 35, 33, 35], min_choice=0, max_choice=100)
    assert low < 0.4 * 33 + 0.3 * 35 + 0.3 * 67 < high < 100


@pytest.mark.parametrize("values", [[0, 1], [3.0, 3.1], [0.2, 0.3]])
def test_with_no_known_range_an_early_look_needs_thirty_units(values):
    assert early(mean_choice, values * 14) == (-inf, inf)
    assert all(map(isfinite, early(mean_choice, values * 15)))


def test_with_no_known_range_a_constant_column_decides_no_early_look():
    assert early(mean_choice, [1] * 28) == early(mean_choice, [1] * 30) == (-inf, inf)


def test_two_wordings_with_no_effect_do_not_rule_out_one_in_others():
    def gap(rows, confidence):
        options = {"bounds": (0, 1), "method": "welch", "confidence": confidence}
        return lg.effect(rows, "choice", "role", cluster="wording", **options)

    chances = [0.0010, 0.0011, 0.0010, 0.0012]
    assert early(gap, chances, role=["self", "pair"] * 2, wording=[1, 1, 2, 2])[1] > 0.25


def test_once_every_wording_is_in_a_look_judges_as_a_fixed_size_would(bench):
    def gap(rows, confidence):
        options = {"cluster": "wording", "method": "welch", "confidence": confidence}
        return lg.effect(rows.assign(x=rows["choice"] == "Share"), "x", "opponent", **options)

    prompt = lg.Prompt(
        "{tone} {opponent} {answer}", parts={f"tone: {n}": f"{n}." for n in range(6)}
    )
    factors = {"opponent": ["rival", "stranger"]}
    designs = [lg.Design("d", GAME, prompt, factors, 100, answer="json").surface()]
    claims = [lg.Claim("gap", "Any.", {"d": {}}, gap, above=0)]
    found = bench.settle(claims, designs=designs)
    assert found["verdict"].item() == "holds" and found["n"].item() <= 12 * 16
    same(found, bench.paper(claims, designs))


def test_a_look_that_draws_no_new_persona_does_not_take_them_for_all(bench):
    """Two common jobs give about 50 and four rarer ones nothing, so the jobs' mean is 16.8."""
    gifts = {"nurse": 50, "clerk": 51, "trader": 0, "lawyer": 0, "banker": 0, "broker": 0}
    people = pd.DataFrame({"job": ["nurse"] * 6 + ["clerk"] * 6 + [*gifts][2:] * 2})
    bench.server.answer = lambda seen: json.dumps({"choice": gifts[seen.prompt.split()[0]]})

    def by_job(rows, confidence):
        return lg.average(rows, "choice", cluster="job", confidence=confidence)

    prompt = lg.Prompt("{job} {answer}")
    designs = [lg.Design("d4", lg.Dictator(), prompt, trials=16, traits=people, answer="json")]
    found = bench.settle([lg.Claim("gives", "Any.", {"d4": {}}, by_job, above=15)], 100, designs)
    assert found["verdict"].item() == "too little data"


def test_a_settled_model_lacks_nothing_until_its_prompt_changes(bench):
    bench.settle([shares("friend")])
    edited = replace(design(), prompt=lg.Prompt("Now {order} {opponent} {answer}"))
    kept, changed = (bench.plan([each]).replay("d") for each in (design(), edited))
    assert kept.owed and not kept.lacking and changed.lacking.total() == 2 * 4 * 40


def test_the_total_covers_a_paid_rival_of_a_claim_that_was_not_named(bench):
    rivals = {on: bench.server.model(f"openai/{on}", price=PRICE, max_tokens=10) for on in "de"}
    designs = [design(on, subjects=2, against=rival) for on, rival in rivals.items()]
    for on in rivals:
        bench.settle([shares("stranger", on)], 0.5, designs)
        assert bench.settler.spent == pytest.approx(len(bench.server.seen) / 100)
    assert 0.3 < bench.settler.spent <= 0.5


def test_an_obstacle_that_more_trials_do_not_lift_ends_a_claim(bench):
    claim = shares("friend", measure=lambda rows, confidence: pd.DataFrame({"obstacle": ["none"]}))
    assert bench.settle([claim])[["verdict", "look"]].to_numpy().tolist() == [["not testable", 3]]


@pytest.mark.slow
def test_a_model_is_set_beside_as_many_trials_of_the_other(bench):
    def gap(rows, confidence):
        assert len(set(rows["model"].value_counts())) == 1
        return sharing(rows, confidence)[:1].assign(note=" ".join(rows["model"].unique()))

    bench.models.append(bench.server.model("openai/small", price=PRICE, max_tokens=10))
    large, small = (model.name for model in bench.models)
    claims = [shares("cousin", measure=gap, beside={large: small})]
    found = bench.settle(claims)
    assert found["note"].iloc[0].startswith(f"{large} {small}")
    same(found, bench.paper(claims))


def test_trials_double_and_past_eight_looks_each_is_stricter():
    looks = looks_at(shares("friend"), {"d": design()}, {"d": [1000] * 8})
    assert [len(look["d"][0]) for look in looks] == [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1000]
    assert (confidence_of(looks), confidence_of(looks[:8])) == (1 - 0.08 / 11, 0.99)


def test_a_surface_doubles_its_wordings_and_then_its_trials():
    parts = {f"tone: {n}": f"Tone {n}." for n in range(6)}
    prompt = lg.Prompt("{tone} {opponent} {answer}", parts=parts)
    surface = lg.Design("d", GAME, prompt, {"opponent": list(RATES)}, answer="json").surface()
    looks = looks_at(shares("friend"), {"d": surface}, {"d": [100] * 24})
    sizes = [(len(look["d"]), *set(map(len, look["d"].values()))) for look in looks]
    assert sizes == [(1, 1), (2, 1), (4, 1), *((6, n) for n in (1, 2, 4, 8, 16, 32, 64, 100))]
    assert all(a["d"].keys() <= b["d"].keys() for a, b in zip(looks, looks[1:], strict=False))
