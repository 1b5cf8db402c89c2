import time

import llmgames as lg
import pytest
from examples import by_seed, hunt_design, records, request_design
from mock_server import completion, error
from pytest import approx

PAID = {"price": (0, 1000), "max_tokens": 100}  # at most ten cents a call


@pytest.mark.parametrize("concurrency", [1, 32])
@pytest.mark.parametrize("tokens, calls", [(100, 10), (25, 39)])
def test_spending_never_passes_the_budget(server, collect, log, concurrency, tokens, calls):
    server.answer = lambda seen: completion("<response>17</response>", tokens=(20, tokens))
    with pytest.raises(
        lg.BudgetError, match=f"Logged {calls} replies.*budget is left.*collect again"
    ):
        collect(request_design(100), server.model(concurrency=concurrency, **PAID), budget=1.06)
    assert len(server.seen) == calls
    assert sum(record["cost"] for record in records(log)) == approx(calls * tokens / 1000)


def test_input_is_reserved_too(server, collect):
    with pytest.raises(lg.BudgetError):
        collect(
            request_design(prompt=lg.Prompt("x" * 2000)), server.model(price=(1000, 0)), budget=1
        )
    assert not server.seen


def test_a_timed_out_call_keeps_its_reservation(server, collect):
    server.answer = lambda seen: (time.sleep(1), "late")[1]
    with pytest.raises(lg.BudgetError, match=r"for at most \$0.20"):
        collect(request_design(1), server.model(timeout=0.3, **PAID), budget=0.25)


def test_a_call_that_was_turned_away_costs_nothing(server, collect):
    server.first(error(429), error(503), error(429))
    assert len(collect(request_design(1), server.model(**PAID), budget=0.15)) == 1


def test_one_budget_covers_all_models(server, log):
    server.answer = lambda seen: completion("<response>17</response>", tokens=(20, 100))
    models = [server.model(f"openai/{name}", **PAID) for name in "ab"]
    with pytest.raises(lg.BudgetError):
        lg.run(request_design(4), models, log, collect=True, budget=0.65)
    assert len(server.seen) == 6


@pytest.mark.parametrize(
    "id, settings, budget, sentence",
    [
        ("openai/mock", PAID, None, "needs a budget"),
        ("openai/gpt-4o-mini", {}, None, "needs a budget"),
        ("openai/mock", {}, 5, "price of mock is unknown"),
        ("openai/mock", PAID, float("nan"), "number of US dollars"),
        ("openai/mock", PAID, 0, "would pass the budget"),
    ],
)
def test_a_paid_model_needs_a_budget_and_a_budget_a_price(
    server, collect, id, settings, budget, sentence
):
    with pytest.raises(lg.LLMGamesError, match=sentence):
        collect(request_design(), server.model(id, **settings), budget=budget)
    assert not server.seen


def test_an_unknown_price_is_not_zero(server, collect, log):
    row = lg.plan(request_design(), [server.model()], log).iloc[0]
    assert (row["calls"], row["price"]) == (3, "unknown") and row[
        ["usd_low", "usd_high"]
    ].isna().all()
    assert not server.seen
    collect(request_design())
    assert {record["cost"] for record in records(log)} == {None}


def test_the_plan_brackets_the_real_cost_and_a_pilot_narrows_it(server, collect, log):
    server.answer = lambda seen: completion(by_seed(seen), tokens=(len(seen.prompt) // 3, 300))
    model, design = server.model(price=(2, 8)), hunt_design(6, 10)
    blind = lg.plan(design, [model], log).iloc[0]
    collect(hunt_design(1, 10), model, budget=5)
    pilot = sum(record["cost"] for record in records(log))
    informed = lg.plan(design, [model], log).iloc[0]
    collect(design, model, budget=5)
    total = sum(record["cost"] for record in records(log))
    assert (blind["calls"], informed["calls"], lg.plan(design, [model], log)["calls"][0]) == (
        120,
        100,
        0,
    )
    assert blind["usd_low"] < total < blind["usd_high"]
    assert informed["usd_low"] < total - pilot < informed["usd_high"] < 2 * informed["usd_low"]
