"""`study.show` gives the exchange that was asked for, and `study.unusable` says what went wrong."""

import json
from html import escape

import llmgames as lg
import pandas as pd
import pytest
from examples import by_seed, enrol, hunt_design, request_design


@pytest.fixture
def study(compendium, server, monkeypatch):
    enrol(compendium, server, "mine", "other")
    monkeypatch.chdir(compendium)
    monkeypatch.delenv("LLMGAMES_BUILD", raising=False)
    return lg.Study(["mine"])


@pytest.fixture
def sent(server):
    """By reply, the messages that got it. Each reply is unique."""
    found = {}

    def answer(seen):
        choice = 1 if "Bid" in seen.prompt else json.loads(by_seed(seen))["choice"]
        about = dict.fromkeys(["player_1", "player_2"], choice) if "player_" in seen.prompt else {}
        reply = json.dumps({**(about or {"choice": choice}), "reasoning": str(seen.body["seed"])})
        found[reply] = [message["content"] for message in seen.body["messages"]]
        return reply

    server.answer = answer
    return found


def collected(study, design):
    lg.run(design, ["mine"], collect=True)
    return study.run(design)


class Clock(lg.Rules):
    players = 2

    def play(self, round):
        for price in range(2):
            round.show("price", price)
            yield round.ask("bid", range(3))
        return dict.fromkeys(round.seats, 0)


def clock():
    return lg.Design(
        "clock", Clock(), lg.Prompt("Bid at {price}. {answer}"), trials=2, answer="json"
    )


@pytest.mark.parametrize(
    "design",
    [
        lambda: hunt_design(factors={"heat": [0.5, None]}, temperature=lambda cell: cell["heat"]),
        lambda: hunt_design(memory="chat"),
        lambda: hunt_design(trials=1, subjects=4, matching="strangers"),
        clock,
    ],
    ids=["repeated", "chat", "strangers", "a move asked twice"],
)
def test_every_row_shows_what_the_server_was_sent(study, sent, design):
    table = collected(study, design())
    for _, row in table.iterrows():
        shown = [message["content"] for message in study.example(row)["messages"]]
        assert shown == [*sent[row["reply"]], row["reply"]]


def test_a_design_that_the_study_was_not_given_shows_its_reply_and_the_cure(study, sent):
    table = lg.tournament(hunt_design(trials=1, rounds=2), ["mine", "other"], collect=True)
    for _, row in table.iterrows():
        found = study.example(row)
        assert (found["model"], found["messages"][-1]["content"]) == (row["model"], row["reply"])
    assert "given to study.run" in study.show(table).data


def test_a_scripts_move_and_a_models_reasoning_are_shown(study, server):
    server.answer = lambda seen: "<think>Undercut twenty.</think><response>19</response>"
    lg.run(request_design(1), ["mine"], collect=True)
    table = study.run(request_design(1), [lg.Fixed(17)])
    assert study.example(table)["reasoning"] == "Undercut twenty."
    assert "Read as: 17" in study.show(table, model="script: always 17").data


def test_labels_choose_the_exchange_and_its_heading_names_it(study, sent):
    lg.run(hunt_design(rounds=4), ["mine"], collect=True)
    table = study.run(hunt_design(rounds=4), [lg.Fixed("Stag")])
    page = study.show(table, match=2, round=4, seat=2).data
    reply = table.query("match == 2 and round == 4 and seat == 2")["reply"].item()
    assert "mine, design hunt, match 2, round 4, seat 2" in page and escape(reply) in page
    assert "has status=&#x27;illegal&#x27;" in study.show(table, status="illegal").data
    for labels in {"match": 9}, {"mtach": 1}, {"status": "ilegal"}, {"model": "mien"}:
        with pytest.raises(lg.InputError, match="Unknown"):
            study.show(table, **labels)
    with pytest.raises(lg.InputError, match="as the study has it"):
        study.show(table.assign(trial=3 - table["trial"]))


def test_a_notebook_that_lacks_replies_runs_on(study):
    table = study.run(hunt_design(), [lg.Fixed("Stag")])
    assert "No reply" in study.show(table, model="mine").data and study.unusable(table).empty


def test_each_unusable_reply_has_its_reason_and_its_ending(study, server):
    reasons = {
        '{"choice": 25}': "out of range: 25",
        '{"choice": 12.5}': "not whole: 12.5",
        "Let me think. " * 9 + "12 or 13.": "no single choice is stated",
        '{"choice": "1': "cut off before its end",
        "15": None,
    }
    replies = iter(reasons)
    server.answer = lambda seen: next(replies)
    table = collected(study, request_design(trials=5))
    found = study.unusable(table)
    assert dict(found.join(table["reply"])[["reply", "reason"]].to_numpy()) == {
        reply: reason for reply, reason in reasons.items() if reason
    }
    assert found["ending"].str.fullmatch("….*12 or 13.").sum() == 1
    assert "not whole: 12.5" in study.show(table[table["reply"] == '{"choice": 12.5}']).data
    assert "Read as: truncated" in study.show(table, status="truncated").data


def test_a_retry_is_shown_with_the_reply_before_it(study, server):
    server.answer = lambda seen: "15" if len(seen.body["messages"]) > 1 else "99"
    table = collected(study, request_design(trials=1, retries=1))
    roles = [(each["role"], each["content"]) for each in study.example(table)["messages"]]
    assert (roles[1], roles[-1]) == (("assistant", "99"), ("reply", "15"))


def test_every_attempt_that_failed_is_listed(study, server):
    """Seven decisions, each of which takes three unusable replies before a valid one."""
    replies = {1: "99", 3: "Hmm.", 5: "12.5", 7: "15"}
    server.answer = lambda seen: replies[len(seen.body["messages"])]
    found = study.unusable(collected(study, request_design(trials=7, retries=3)))
    assert list(found["attempt"]) == [1, 2, 3] * 7
    assert list(found["reason"][:3]) == [
        "out of range: 99",
        "no single choice is stated",
        "not whole: 12.5",
    ]


def test_a_table_of_results_is_refused(study):
    with pytest.raises(lg.InputError, match="with the column design"):
        study.show(pd.DataFrame({"estimate": [1]}))


def test_an_edited_table_is_refused_and_gives_no_other_rows_exchange(study, sent):
    design = lg.Design("hunt", lg.StagHunt(), lg.Prompt("{f} {answer}"), {"f": ["u", "v"]}, 2)
    table = collected(study, design)
    with pytest.raises(lg.InputError, match="keep the table's factors"):
        study.show(table.assign(f=table["f"].str.upper()))
    with pytest.raises(lg.InputError, match="with the column reply"):
        study.show(table.drop(columns="reply"), f="v")
