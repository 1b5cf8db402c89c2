"""What is counted is what a provider bills. Each mock keeps its own bill, from published prices."""

import time
from datetime import date

import llmgames as lg
import pytest
from examples import ROOT, records, request_design
from llmgames.collect.account import Account
from llmgames.collect.budget import Budget, Overbilled, cost_in_words
from llmgames.collect.runner import finish
from llmgames.models.prices import Tariff
from llmgames.models.roster import look_up, read_roster
from llmgames.play.log import Log
from llmgames.play.match import jobs_of
from mock_server import Raw, completion, gemini, message
from pytest import approx

ROSTER = ROOT / "data/models.toml"
EVE, NEW_YEAR = date(2026, 12, 31), date(2027, 1, 1)


@pytest.fixture
def on(monkeypatch):
    return lambda day: monkeypatch.setattr("llmgames.models.prices.today", lambda: day)


@pytest.fixture
def bills(server):
    """The server gives one reply, and adds its price in dollars to the list that is returned."""

    def begin(reply, usd):
        bill = []
        server.answer = lambda seen: bill.append(usd) or reply
        return bill

    return begin


def counted(log, model):
    return Account(Log(log).load()).bill([model]).total


@pytest.mark.parametrize("name", ["gemini-3-6-flash", "gemini/gemini-3.8-flash"])
@pytest.mark.parametrize("day, price", [(EVE, (0.75, 3.75)), (NEW_YEAR, (1.5, 7.5))])
def test_gemini_flash_is_planned_capped_and_counted_at_the_price_of_the_day(
    server, collect, log, on, bills, name, day, price
):
    on(day)
    model = look_up(name, ROSTER).model_copy(update={"api_base": server.url})
    assert lg.plan(request_design(), [model], log)["price"][0] == "{} in, {} out".format(*price)
    bill = bills(gemini("17", 100, 10, 29_990), (100 * price[0] + 30_000 * price[1]) / 1e6)
    with pytest.raises(lg.BudgetError, match="would pass the budget"):
        collect(request_design(50), model, budget=1)
    assert 0.75 < sum(bill) <= 1 and counted(log, model) == approx(sum(bill))


def test_a_roster_dates_a_price(server, log, on, tmp_path):
    (file := tmp_path / "models.toml").write_text(
        f'[m]\nid = "openai/m"\napi_base = "{server.url}/v1"\nprice = [0, 1]\n'
        "price_from = { 2027-06-01 = [0, 3], 2027-01-01 = [0, 2] }"
    )
    for trials, day in enumerate([EVE, NEW_YEAR, date(2027, 5, 31), date(2027, 6, 1)], 1):
        on(day)
        lg.run(request_design(trials), read_roster(file).values(), log, True, 1)
    by_trial = {r["address"]["trial"]: r["cost"] / 5e-6 for r in records(log)}
    assert by_trial == approx({1: 1, 2: 2, 3: 2, 4: 3})


def test_a_batch_is_priced_on_the_day_that_it_was_submitted(server, collect, log, on):
    model = server.model(price=(0, 2), price_from={date(2999, 1, 1): (0, 1)})
    server.held = True
    with pytest.raises(lg.MissingRepliesError):
        collect(request_design(1), model, budget=1, batch=True, wait=False)
    on(date(2999, 1, 1))
    server.held = False
    collect(request_design(1), model, budget=1, batch=True)
    assert counted(log, model) == approx(5 * 2 / 2 / 1e6)


def test_a_new_price_carries_its_tiers_with_it_and_yields_to_the_users_own():
    flash = "gemini/gemini-3.6-flash"
    assert Tariff(lg.Model(flash)).price("flex", day=NEW_YEAR) == approx((0.75, 3.75))
    assert Tariff(lg.Model(flash, price=(0, 0))).price(day=NEW_YEAR) == (0, 0)


def test_flash_lite_is_collected_until_the_day_it_retires(server, collect, on):
    model = look_up("gemini-flash-lite", ROSTER).model_copy(update={"api_base": server.url})
    server.answer = lambda seen: gemini("17")
    on(date(2027, 5, 6))
    collect(request_design(1), model, budget=1)
    on(date(2027, 5, 7))
    with pytest.raises(lg.CollectionError, match="retired on 2027-05-07. Use gemini/"):
        collect(request_design(2), model, budget=1)
    assert len(server.seen) == 1


def openai(tier="default", cached=0):
    body = completion("17", tokens=(100, 10)).body | {"service_tier": tier}
    body["usage"] |= {"prompt_tokens_details": {"cached_tokens": cached}}
    return Raw(200, body)


def claude(**usage):
    return Raw(
        200, message("17").body | {"usage": {"input_tokens": 20, "output_tokens": 10} | usage}
    )


FAST, SOL = {"params": {"service_tier": "fast"}}, "openai/gpt-6-sol"  # $2 in, $0.20 cached, $10 out
OPUS = "anthropic/claude-opus-5"  # $5 in, $0.50 cached, $25 out


@pytest.mark.parametrize(
    "id, settings, reply, batch, millionths",
    [
        (SOL, FAST, openai("fast"), False, 100 * 4 + 10 * 20),
        (SOL, FAST, openai("priority"), False, 100 * 4 + 10 * 20),
        (SOL, FAST, openai("default"), False, 100 * 2 + 10 * 10),
        (SOL, {"price": (1, 5)}, openai("fast"), False, 100 * 2 + 10 * 10),
        (SOL, {}, openai(cached=80), False, 20 * 2 + 80 * 0.2 + 10 * 10),
        (SOL, {}, openai(cached=80), True, 20 * 1 + 80 * 0.1 + 10 * 5),
        (SOL, FAST, openai("fast", 80), False, 20 * 4 + 80 * 0.4 + 10 * 20),
        ("openai/gpt-4o-mini", {}, openai(cached=80), True, 100 * 0.075 + 10 * 0.3),
        (OPUS, {}, claude(cache_read_input_tokens=80), False, 20 * 5 + 80 * 0.5 + 10 * 25),
        (OPUS, {}, claude(speed="fast"), False, 20 * 10 + 10 * 50),
        (OPUS, {}, claude(inference_geo="us"), False, 1.1 * (20 * 5 + 10 * 25)),
        ("gemini/gemini-3.1-pro-preview", {}, gemini("17", 100, 4, 6, 80), False, 40 + 16 + 120),
    ],
)
def test_a_tier_and_a_cache_are_priced_as_billed(
    server, collect, log, bills, id, settings, reply, batch, millionths
):
    bill, model = bills(reply, millionths / 1e6), server.model(id, **settings)
    collect(request_design(2), model, budget=5, batch=batch)
    assert len(bill) == 2 and counted(log, model) == approx(sum(bill))


@pytest.mark.parametrize("concurrency", [1, 16])
def test_a_server_that_begins_to_overbill_gets_only_the_calls_in_flight(
    server, collect, log, concurrency
):
    bill = []

    def answer(seen):
        bill.append(tokens := 2000 if len(bill) >= 17 else 50)
        time.sleep(0.05)
        return completion("17", tokens=(20, tokens))

    server.answer = answer
    model = server.model(price=(0, 100), max_tokens=50, concurrency=concurrency)
    with pytest.raises(Overbilled, match="2000 out.*over the budget"):
        collect(request_design(200), model, budget=0.25)
    assert 1 <= bill.count(2000) <= concurrency
    assert counted(log, model) == approx(sum(bill) / 1e4)


def test_an_empty_reply_that_is_overbilled_stops_the_run_as_any_other_does(server, collect, log):
    server.answer = lambda seen: completion("", tokens=(20, 2000))
    model = server.model(price=(0, 100), max_tokens=50)
    with pytest.raises(Overbilled, match="2000 out"):
        collect(request_design(), model, budget=1)
    assert len(server.seen) == 1 and counted(log, model) == approx(0.2)


def test_a_reply_with_no_usage_makes_the_sum_an_upper_bound(server, log):
    replies, model = Log(log), server.model(price=(0, 1000), max_tokens=100)
    said = []
    for trials, reply in (
        (2, completion("17", tokens=(20, 60))),
        (3, completion("17", tokens=(0, 0))),
    ):
        server.answer = lambda seen, reply=reply: reply
        finish(jobs_of(request_design(trials), [model]), replies, Budget(1))
        said.append(cost_in_words(replies.used.values()))
    assert said == ["$0.12", "at most $0.22"]
    finish(jobs_of(request_design(), [server.model("openai/unpriced")]), replies, Budget(None))
    assert cost_in_words(replies.used.values()) == "unknown"


def test_two_passes_under_one_budget_give_one_count(server, log, bills):
    bill = bills(completion("17", tokens=(20, 100)), 0.1)
    budget, model = Budget(1), server.model(price=(0, 1000), max_tokens=100)
    for trials in 2, 5:
        said = finish(jobs_of(request_design(trials), [model]), Log(log), budget)
    assert said.startswith(f"Logged {len(bill)} replies for at most ${sum(bill):.2f}; $0.50 of")


def test_the_plan_prices_the_pilot_that_narrows_its_range(server, collect, log, bills):
    def design(trials):
        return request_design(trials, prompt=lg.Prompt("{n} {answer}"), factors={"n": range(5)})

    bill, model = bills(completion("17", tokens=(30, 300)), 300e-5), server.model(price=(0, 10))
    blind = lg.plan(design(20), [model], log).iloc[0]
    collect(design(2), model, budget=1)
    assert blind["usd_pilot"] == approx(sum(bill)) == blind["usd_likely"] / 10
    informed = lg.plan(design(20), [model], log).iloc[0]
    assert informed["usd_pilot"] == 0
    assert informed["usd_low"] < 90 * 300e-5 < informed["usd_high"] < 2 * informed["usd_low"]
