"""Buying stops when most replies are of no use."""

import time

import llmgames as lg
import pytest
from examples import records, request_design
from llmgames.collect.budget import Budget
from llmgames.collect.runner import finish
from llmgames.play.log import Log
from llmgames.play.match import jobs_of
from mock_server import Raw, completion, gemini, message

PAID = {"price": (1, 1), "max_tokens": 100}
DETAILS = {"stop_details": {"type": "refusal", "category": "reasoning_extraction"}}
REFUSAL = Raw(200, message(None, "refusal").body | DETAILS)


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr("llmgames.collect.courier.POLL", (0, 0))


@pytest.mark.parametrize("batch, most", [(False, 6 + 15), (True, 10)])
def test_billed_refusals_stop_it_early_and_for_good_with_their_category(
    server, collect, log, batch, most
):
    server.answer, bought = (lambda seen: REFUSAL), []
    for _ in range(2):
        with pytest.raises(lg.CollectionError, match="refused.*category: reasoning_extraction"):
            collect(
                request_design(200), server.model("anthropic/mock", **PAID), budget=1, batch=batch
            )
        bought.append(len(server.seen) + len(server.billed))
    assert bought[0] == bought[1] == len(records(log)) <= most
    willing = server.model("anthropic/mock", most_unusable=1, **PAID)
    table = collect(request_design(30), willing, budget=1, batch=False)
    assert list(table["status"]) == ["refused"] * 30


def test_geminis_category_is_shown(server, collect):
    server.answer = lambda seen: gemini("", finish="PROHIBITED_CONTENT")
    with pytest.raises(lg.CollectionError, match="category: PROHIBITED_CONTENT"):
        collect(request_design(50), server.model("gemini/mock", concurrency=1, **PAID), budget=1)
    assert len(server.seen) == 6


@pytest.mark.parametrize(
    "settings, budget",
    [(PAID, 1), ({"price": (0, 0)}, None), ({"api_key_env": "GATEWAY_KEY"}, None)],
    ids=["paid", "free", "behind a gateway on this machine"],
)
def test_unreadable_replies_stop_a_run_with_or_without_a_budget(
    server, collect, monkeypatch, settings, budget
):
    monkeypatch.setenv("GATEWAY_KEY", "unused")
    server.answer = lambda seen: "I would rather not."
    with pytest.raises(lg.CollectionError, match="6 of 6.*unreadable.*I would rather not"):
        collect(request_design(30), server.model(concurrency=1, **settings), budget=budget)
    assert len(server.seen) == 6
    willing = server.model(most_unusable=1, **settings)
    assert len(collect(request_design(30), willing, budget=budget)) == len(server.seen) == 30


def test_a_parser_that_reads_them_lets_the_run_go_on_and_buys_none_again(server, collect):
    server.answer, model = (lambda seen: "The usual, please."), server.model(concurrency=1)
    with pytest.raises(lg.CollectionError, match="give the design a `parser`"):
        collect(request_design(30), model)
    table = collect(request_design(30, parser=lambda text: 17), model)
    assert list(table["choice"]) == [17] * 30 and len(server.seen) == 30


@pytest.mark.parametrize("cells, trials", [(4, 12), (48, 1)])
def test_a_quarter_that_is_refused_first_and_fastest_stops_nothing(server, collect, cells, trials):
    def answer(seen):
        if int(seen.prompt) < cells / 4:
            return completion(None, refusal="No.")
        time.sleep(0.2)
        return "17"

    server.answer = answer
    design = request_design(trials, prompt=lg.Prompt("{n}"), factors={"n": range(cells)})
    assert (collect(design, server.model(**PAID), budget=1)["status"] == "valid").sum() == 36


@pytest.mark.parametrize("batch, bought", [(False, 6), (True, 10)])
def test_one_useless_design_is_set_aside_and_the_others_are_bought(server, log, batch, bought):
    server.answer = lambda seen: REFUSAL if "trace" in seen.prompt else "17"
    model = server.model("anthropic/mock", concurrency=1, **PAID)
    designs = [
        lg.Design(name, lg.MoneyRequest(), lg.Prompt(name), trials=25)
        for name in ("a", "trace", "b")
    ]
    with pytest.raises(lg.CollectionError, match="replies of mock in trace are unusable"):
        finish(
            [job for d in designs for job in jobs_of(d, [model])], Log(log), Budget(1), batch, True
        )
    asked = [record["address"]["design"] for record in records(log)]
    assert [asked.count(design.name) for design in designs] == [25, bought, 25]
