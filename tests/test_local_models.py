"""Short collections from the real 135M model, on a private Ollama."""

import shutil
import socket

import llmgames as lg
import pytest
from examples import hunt_design, records, request_design
from llmgames.answers.parsing import STATUSES
from llmgames.models import ollama
from llmgames.models.roster import look_up


@pytest.fixture
def tiny(need):
    need(shutil.which("ollama"), "Ollama")
    return look_up("SmolLM2-135M", lg.home.roster()).model_copy(
        update={"answer": None, "max_tokens": 40}
    )


@pytest.fixture
def ports(monkeypatch):
    """The ports of the servers that a test starts."""
    seen, listening = set(), ollama.listening
    monkeypatch.setattr(ollama, "listening", lambda port: seen.add(port) or listening(port))
    return seen


def closed(ports):
    with socket.socket() as probe:
        return ports and all(probe.connect_ex(("127.0.0.1", port)) for port in ports)


@pytest.mark.parametrize("answer", ["tags", "json", "probabilities"])
def test_each_answer_format_collects_and_replays(tiny, log, ports, answer):
    design = hunt_design(1, 2, answer=answer, temperature=0.25)
    decisions = lg.run(design, [tiny], log, collect=True)
    assert set(decisions["status"]) <= (set(STATUSES) if answer == "tags" else {"valid"})
    assert decisions["reply"].str.len().gt(0).all() and decisions.equals(
        lg.run(design, [tiny], log)
    )
    assert {record["served"] for record in records(log)} == {
        f"HuggingFaceTB/SmolLM2-135M-Instruct@{tiny.revision}"
    }
    assert closed(ports)


def test_a_prompt_that_would_overflow_is_an_error_and_the_server_stops(tiny, log, ports):
    with pytest.raises(lg.CollectionError, match="would overflow the context"):
        lg.run(request_design(prompt=lg.Prompt("word " * 5000)), [tiny], log, collect=True)
    assert not records(log) and closed(ports)


def test_without_ollama_one_sentence_says_how_to_get_it(log, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    with pytest.raises(lg.CollectionError, match="^Local models need Ollama: install it"):
        lg.run(request_design(), ["SmolLM2-135M"], log, collect=True)


def test_a_users_server_that_cut_the_prompt_is_caught(server, collect, log):
    with pytest.raises(lg.CollectionError, match="would overflow the context"):
        collect(request_design(), server.model(context=20))
    assert not records(log)
