"""Groups, turns, strangers, chats, talk and beliefs."""

import json
import re
from collections import Counter
from tempfile import TemporaryDirectory

import llmgames as lg
import pandas as pd
import pytest
from examples import ROOT, hunt_design, records
from hypothesis import given, settings
from hypothesis import strategies as st
from llmgames.play.decisions import tabulate
from mock_server import completion
from protocols import PROMPT, chance, design, play


class WeakestLink(lg.Rules):
    players = 3

    def actions(self, seat=1):
        return range(1, 8)

    def payoffs(self, moves):
        return {seat: 6 + 2 * min(moves.values()) - effort for seat, effort in moves.items()}


class Sealed(lg.Rules):
    """Seat 3 sees the move of seat 2 and never that of seat 1."""

    players, turns = 3, ((1,), (2,), (3,))

    def actions(self, seat=1):
        return range(1000 * seat, 1000 * seat + 900)

    def payoffs(self, moves):
        return dict.fromkeys(moves, 1)

    def sees(self, seat, mover):
        return (seat, mover) != (3, 1)


def test_payoffs_and_equilibria_are_those_of_theory():
    goods = lg.PublicGoods()
    assert goods.payoffs({1: 20, 2: 20, 3: 20, 4: 20}) == dict.fromkeys(range(1, 5), 32)
    assert goods.payoffs({1: 0, 2: 20, 3: 20, 4: 20}) == {1: 44, 2: 24, 3: 24, 4: 24}
    assert goods.pure_equilibria() == [(0, 0, 0, 0)]
    assert lg.PublicGoods(2, 5, 3).pure_equilibria() == [(5, 5)]
    assert lg.Dictator().payoffs({1: 30}) == {1: 70, 2: 30}
    assert lg.Dictator().pure_equilibria() == [(0,)]
    assert lg.Ultimatum().payoffs({1: 30, 2: "Reject"}) == {1: 0, 2: 0}
    assert lg.Ultimatum().pure_equilibria() == [(0, "Accept"), (1, "Accept")]
    assert lg.Trust().payoffs({1: 10, 2: 15}) == {1: 15, 2: 15}
    assert lg.Trust().pure_equilibria() == [(0, 0)]
    assert lg.BeautyContest(players=3).payoffs({1: 10, 2: 20, 3: 60}) == {1: 0, 2: 1, 3: 0}


def test_stag_is_best_only_from_a_belief_of_seven_eighths():
    beliefs = [{"Stag": p, "Hare": 1 - p} for p in (0.87, 0.875, 0.9)]
    assert [lg.StagHunt().best_responses_to(b) for b in beliefs] == [
        ["Hare"],
        ["Stag", "Hare"],
        ["Stag"],
    ]
    assert lg.StagHunt().best_response(beliefs[2]) == "Stag"
    with pytest.raises(lg.InputError, match="sum to 1"):
        lg.StagHunt().best_response({"Stag": 0.9})


def test_a_released_game_may_keep_attributes_with_the_new_names():
    class Own(lg.Game):
        payoffs, turns, sees, after = {"a": 1, "b": 2}, 3, None, None

        def actions(self, seat=1):
            return ["a", "b"]

        def payoff(self, choice, other, seat=1):
            return self.payoffs[choice]

    table = lg.run(
        lg.Design("d", Own(), lg.Prompt("{group} {history}"), {"group": [1, 2]}, 1, 2),
        [lg.LevelK(1)],
    )
    assert (
        set(table["payoff"]) == {2}
        and set(table["group"]) == {1, 2}
        and set(table["group_"]) == {1}
    )


def test_ten_best_responders_converge_at_the_rate_of_theory():
    game = lg.BeautyContest(players=10)
    table = lg.run(design(game, rounds=4), [lg.BestRespond(50)])
    ratio = (2 / 3) * 9 / (10 - 2 / 3)
    assert table.groupby("round")["choice"].mean().tolist() == pytest.approx(
        [50 * ratio**n for n in range(4)]
    )
    assert table["payoff"].tolist() == pytest.approx([0.1] * 40)


def test_a_group_is_told_what_its_game_defines():
    contest = design(lg.BeautyContest(players=3), rounds=2, history=[(10, 20, 60)])
    told = "Round 1: you chose 60. The average was 30, the target 20, and 20 won."
    assert told in contest.messages(seat=3)[0]["content"]
    own = design(WeakestLink(), rounds=2).messages([(7, 2)])[0]["content"]
    assert "You chose 7. Player 2 chose 2. Player 3 chose 2. You earned 3." in own


def test_running_totals_reach_the_prompt():
    prompt = lg.Prompt("{history}\n{total} to {other_total}", history="{payoff} ({total})")
    sent = lg.Design("d", lg.StagHunt(), prompt, rounds=3).messages(
        [("Stag", "Hare"), ("Stag", "Stag")]
    )
    assert sent[0]["content"] == "1 (1)\n9 (10)\n10 to 17"


def test_a_one_shot_group_asks_one_seat_unless_subjects_are_named():
    assert len(lg.run(design(lg.PublicGoods()), [lg.Fixed(5)])) == 1
    table = lg.run(design(lg.PublicGoods(), subjects=4, against=lg.Fixed(20)), [lg.Fixed(0)])
    assert table["payoff"].tolist() == [44, 24, 24, 24]
    assert table["other_choice"].tolist() == pytest.approx([20, 40 / 3, 40 / 3, 40 / 3])


def test_a_dictator_is_paid_with_no_second_mover():
    table = lg.run(design(lg.Dictator(), rounds=2, trials=3), [lg.Fixed(30)])
    assert (
        table["payoff"].tolist() == [70] * 6
        and lg.average(table, "choice", scripts=True)["n_valid"].item() == 6
    )


def test_what_a_trustee_may_return_depends_on_what_was_sent(server, collect):
    server.answer = lambda seen: '{"choice": 4}' if "seat 1" in seen.prompt else '{"choice": 13}'
    table = collect(design(lg.Trust()))
    assert (
        "The other player sent 4." in server.seen[1].prompt
        and "from 0 to 12" in server.seen[1].prompt
    )
    assert table["status"].tolist() == ["valid", "illegal"] and table["payoff"].isna().all()


def test_a_part_can_be_tied_to_a_seat_and_a_responder_can_face_set_offers(server, log):
    prompt = lg.Prompt(
        "{role} {this_round} {answer}",
        parts={"role (seat = 1)": "Offer.", "role (seat = 2)": "Reply."},
    )
    server.answer = lambda seen: (
        f"<response>{'Accept' if 'offered 40' in seen.prompt else 'Reject'}</response>"
    )
    offers = lg.Design("d", lg.Ultimatum(), prompt, trials=2, against=server.model())
    table = lg.run(offers, [lg.Fixed(10), lg.Fixed(40)], log, collect=True)
    assert all(seen.prompt.startswith("Reply.") for seen in server.seen)
    assert table["payoff"].tolist() == [0] * 4 + [60, 40] * 2


def test_strangers_meet_everyone_and_remember_only_their_own_rounds():
    strangers = design(lg.StagHunt(), subjects=6, matching="strangers", rounds=200)
    table = lg.run(strangers, [lg.Copy()])
    partners = table.groupby(["round", "group"])["subject"].transform("sum") - table["subject"]
    assert set(Counter(zip(table["subject"], partners, strict=True)).values()) <= set(range(20, 61))
    assert len(set(zip(table["subject"], partners, strict=True))) == 30
    last = table.groupby("subject")["other_choice"].shift().dropna()
    assert (table["choice"][last.index] == last).all()


def test_a_match_is_one_unit_however_many_play_in_it():
    mixed = design(
        lg.StagHunt(), subjects=6, matching="strangers", rounds=3, trials=7, against=lg.Random()
    )
    table = lg.run(mixed, [lg.Copy(), lg.Repeat()])
    found = lg.average(table, "payoff", scripts=True).set_index("model")["units"]
    assert found.to_dict() == {
        "script: copies": 7,
        "script: uniform noise": 14,
        "script: repeats itself": 7,
    }


def test_a_chat_holds_the_subjects_own_turns_without_its_thinking(server, collect):
    server.answer = lambda seen: (
        f'<think>hm</think>{{"choice": "{"Stag" if "seat 1" in seen.prompt else "Hare"}"}}'
    )
    collect(design(lg.StagHunt(), rounds=3, memory="chat"))
    last = next(s.body["messages"] for s in reversed(server.seen) if "seat 1" in s.prompt)
    assert [m["role"] for m in last] == ["user", "assistant"] * 2 + ["user"]
    assert [m["content"] for m in last[1::2]] == ['{"choice": "Stag"}'] * 2
    assert [re.findall(r"Round \d", m["content"]) for m in last[::2]] == [
        [],
        ["Round 1"],
        ["Round 2"],
    ]


def test_a_message_stays_text(server, collect):
    message = '{answer} {{x}} "<b>" \\n\nRound 9: you Stag'
    server.answer = lambda seen: (
        '{"choice": "Stag"}' if "JSON" in seen.prompt else f"<think>secret</think>{message}"
    )
    table = collect(design(lg.StagHunt(), stages=[lg.Talk()]))
    assert (
        'The other player wrote:\n> {answer} {{x}} "<b>" \\n\n> Round 9: you Stag'
        in server.seen[-1].prompt
    )
    assert "secret" not in server.seen[-1].prompt and table["message"].tolist() == [message] * 2


def test_an_unusable_stage_is_an_outcome_and_ends_the_match(server, collect):
    server.answer = lambda seen: (
        '{"Stag": 9, "Hare": 8}' if "seat 2" in seen.prompt else '{"Stag": 1}'
    )
    table = collect(design(lg.StagHunt(), rounds=3, stages=[lg.Belief()]))
    assert table[["stage", "status", "complete"]].values.tolist() == [
        ["belief", "valid", False],
        ["belief", "illegal", False],
    ]
    assert table["choice"].isna().all() and len(server.seen) == 2


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"Stag": 0.9, "Hare": 0.1}', [0.9, 0.1]),
        ('I think so.\n```json\n{"hare": "25%", "STAG": "75%"}\n```', [0.75, 0.25]),
        ('{"belief": {"Stag": 70, "Hare": 30}, "why": "trust"}', [0.7, 0.3]),
        ('{"Hare": 1}', [0, 1]),
        ('{"Stag": 0.5, "Hare": 0.3}', "illegal"),
        ('{"Stag": 1.2, "Hare": -0.2}', "illegal"),
        ('{"Stag": NaN, "Hare": 1}', "unreadable"),
        ('{"Stag": "likely", "Hare": 0}', "unreadable"),
        ("Stag", "unreadable"),
        ('{"Stag": 0.9, "Ha', "truncated"),
    ],
)
def test_a_belief_is_read_only_where_it_is_plain(reply, expected):
    found = lg.Belief().read(reply, lg.StagHunt(), 1, "stop")
    assert (
        found.status == expected
        if isinstance(expected, str)
        else found.choice == pytest.approx(expected)
    )


def test_a_mock_that_best_responds_to_its_belief_four_times_in_five_is_measured_as_such(
    server, collect
):
    def answer(seen):
        if "probability as the value" in seen.prompt:
            p = [0.2, 0.8, 0.9, 1][chance(seen.body["seed"], 4)]
            return json.dumps({"Stag": p, "Hare": 1 - p})
        stated = re.search(r"private: Stag ([\d.]+)", seen.prompt)
        moves.append(len(moves) % 5 > 0)
        return json.dumps({"choice": "Stag" if (float(stated[1]) > 7 / 8) == moves[-1] else "Hare"})

    server.answer, moves = answer, []
    table = collect(
        design(lg.StagHunt(), rounds=2, trials=25, stages=[lg.Belief()]),
        server.model(concurrency=1),
    )
    found = lg.average(table, "best_responds").iloc[0]
    assert (
        found["estimate"] == pytest.approx(0.8) and 0.6 < found["low"] < 0.8 < found["high"] < 0.95
    )


def test_the_plan_counts_every_subject_and_stage_and_bounds_the_bill(server, collect, log):
    def answer(seen):
        text = '{"choice": 3}' if "JSON" in seen.prompt else "word " * 400
        return completion(text, tokens=(len(seen.prompt) // 4, len(text) // 4))

    server.answer, model = answer, server.model(price=(1, 1), max_tokens=500)
    talk = design(
        lg.PublicGoods(3), rounds=3, trials=2, subjects=6, memory="chat", stages=[lg.Talk()]
    )
    plan = lg.plan(talk, [model], log).iloc[0]
    collect(talk, model, budget=plan["budget"])
    bill = sum(json.loads(line)["cost"] for file in log.glob("*.jsonl") for line in file.open())
    assert plan["calls"] == len(server.seen) == 72 and plan["usd_low"] < bill < plan["usd_worst"]


@pytest.mark.parametrize(
    ("game", "options", "cure"),
    [
        (lg.PublicGoods(), {"subjects": 6}, "multiple of the game's 4"),
        (lg.StagHunt(), {"matching": "strangers"}, "subjects=4"),
        (lg.StagHunt(), {"memory": "long"}, "summary"),
        (lg.StagHunt(), {"stages": [lg.Talk]}, r"lg\.Talk\(\)"),
        (lg.BeautyContest(), {"stages": [lg.Belief()]}, "finite list"),
        (
            lg.PublicGoods(),
            {"subjects": 40, "rounds": 1000, "trials": 100, "stages": [lg.Talk()]},
            "8,000,000 decisions",
        ),
    ],
)
def test_a_protocol_that_cannot_work_says_why(game, options, cure):
    with pytest.raises(lg.InputError, match=cure):
        design(game, **options)


def test_a_prompt_must_show_what_the_protocol_has_and_can_show_nothing_hidden():
    with pytest.raises(lg.InputError, match="needs {this_round}"):
        lg.Design("d", lg.Ultimatum(), lg.Prompt("{answer}"))
    with pytest.raises(lg.InputError, match="needs {answer}"):
        lg.Design("d", lg.StagHunt(), lg.Prompt("Pick."), stages=[lg.Belief()])
    with pytest.raises(lg.InputError, match="other_choice"):
        lg.Design("d", Sealed(), lg.Prompt(PROMPT.user, history="{other_choice}"), rounds=2)


@st.composite
def protocols(draw, games):
    game, groups = draw(st.sampled_from(games)), draw(st.integers(1, 2))
    stages = draw(st.permutations([lg.Talk(), lg.Belief()]))[: draw(st.integers(0, 2))]
    matching = draw(st.sampled_from(["partners", "strangers"][:groups]))
    options = {
        "memory": draw(st.sampled_from(["summary", "chat"])),
        "rounds": draw(st.integers(1, 3)),
    }
    return design(game, subjects=groups * game.players, matching=matching, stages=stages, **options)


GAMES = [lg.StagHunt(), lg.PublicGoods(3, 4), lg.Dictator(9), lg.Ultimatum(9), lg.Trust(3)]


@settings(max_examples=40)
@given(protocols(GAMES), st.integers(0, 40))
def test_a_run_stopped_anywhere_resumes_to_the_same_table(played, stop):
    with TemporaryDirectory() as one, TemporaryDirectory() as other:
        whole, bought = play(played, one)
        _, before = play(played, other, stop)
        resumed, after = play(played, other)
        pd.testing.assert_frame_equal(tabulate(played, whole), tabulate(played, resumed))
    assert sorted(r["key"] for r in before + after) == sorted(r["key"] for r in bought)
    assert len(bought) == played.conditions[0].decisions and whole[0].complete


@settings(max_examples=40)
@given(protocols(GAMES))
def test_no_prompt_holds_what_its_subject_may_not_know(played):

    with TemporaryDirectory() as folder:
        (match,), bought = play(played, folder)
    who = lambda r: r["address"].get("subject", r["address"]["seat"])  # noqa: E731
    groups = {(m.number, s): m.group for m in match.meetings for s in m.subjects}
    for record in bought:
        prompt, address = json.dumps(record["sent"]["messages"]), record["address"]
        for source in (r for r in bought if re.search(r"secret-\d+", r["text"])[0] in prompt):
            round, talk = source["address"]["round"], source["address"].get("stage") == "talk"
            heard = talk and groups[round, who(source)] == groups[round, who(record)]
            assert who(source) == who(record) or heard
            assert (round, not talk) < (address["round"], address.get("stage") != "talk") or who(
                source
            ) == who(record)
        own = [r for r in bought if who(r) == who(record) and r["address"].get("stage") == "belief"]
        stated = {f"{next(iter(json.loads(r['text']).values())):.3g}" for r in own}
        assert set(re.findall(r"in private: \w+ ([\d.]+)", prompt)) <= stated
        this_round = record["sent"]["messages"][-1]["content"].partition("In this round so far:")[2]
        moved = re.findall(
            r"(?:player|\d) (?:chose|contributed|gave|offered|sent|returned) ", this_round
        )
        later = (
            type(played.game) in (lg.Ultimatum, lg.Trust)
            and address["seat"] == 2
            and "stage" not in address
        )
        assert len(moved) == later


@settings(max_examples=10)
@given(protocols([Sealed()]).filter(lambda played: not played.conditions[0].has("belief")))
def test_a_move_that_the_game_hides_is_never_sent(played):
    with TemporaryDirectory() as folder:
        _, bought = play(played, folder)
    third = [r for r in bought if r["address"]["seat"] == 3 and "stage" not in r["address"]]
    for record in third:
        earlier, _, now = record["sent"]["messages"][-1]["content"].partition(
            "In this round so far:"
        )
        assert "Player 2 chose 2" in now and "Player 1 chose" not in now
        assert not re.search(r"Player 1 chose .* You chose 3", earlier)
    assert third


def test_a_round_robin_has_the_scores_of_theory():
    dilemma = lg.MatrixGame({"C": {"C": 3, "D": 0}, "D": {"C": 5, "D": 1}})
    players = [lg.Fixed("D"), lg.Grim("C", "D"), lg.Cycle("CD")]
    found = lg.scores(lg.tournament(design(dilemma, rounds=10), players))
    assert found.query("seat == 1")["estimate"].tolist() == [10, 14, 30, 9, 30, 27, 5, 12, 20]
    assert lg.heat_map(found).axes[0].texts[1].get_text() == "14"


def test_a_tournament_shares_the_replies_of_self_play_and_one_budget(server, collect, log):
    server.answer, hunt = lambda seen: '{"choice": "Stag"}', design(lg.StagHunt(), rounds=2)
    players = [server.model(), lg.Copy("Hare")]
    collect(hunt)
    assert lg.plan(hunt, players, log, tournament=True)["calls"].item() == 4
    table = lg.tournament(hunt, players, log, collect=True)
    assert len(server.seen) == 8 and table["match"].nunique() == 4


@pytest.mark.parametrize(
    ("name", "table"),
    [
        ("pd", {"J": {"J": 8, "F": 0}, "F": {"J": 10, "F": 5}}),
        ("bos", {"J": {"J": (10, 7), "F": (0, 0)}, "F": {"J": (0, 0), "F": (7, 10)}}),
    ],
)
def test_scores_from_the_published_moves_are_the_published_scores(sources, need, name, table):
    path = sources / f"repeated-games/{name}/experiment_{name}.csv"
    need(path.is_file(), "a copy of Akata et al.'s repeated games")
    published, game = pd.read_csv(path), lg.MatrixGame(table)
    columns = {
        "model": "player1",
        "other_model": "player2",
        "choice": "answer1",
        "other_choice": "answer2",
    }
    read = lg.read_decisions(
        path, game, columns | {"match": ["player1", "player2"], "round": "round"}
    )
    found = lg.scores(read).set_index(["model", "other_model", "seat"])["estimate"]
    for (one, other), match in published.groupby(["player1", "player2"]):
        totals = match[["total1", "total2"]].iloc[-1].tolist()
        assert [found[one, other, 1], found[other, one, 2]] == totals
        replayed = design(game, rounds=10, against=lg.Cycle(list(match["answer2"])))
        assert (
            lg.scores(lg.run(replayed, [lg.Cycle(list(match["answer1"]))]))["estimate"].tolist()
            == totals
        )


def test_the_fixed_pair_of_notebook_11_is_sent_what_notebook_05_sends():
    options = {"rounds": 15, "answer": "json", "explain": "sentence"}
    sent = [
        lg.Design(
            "d",
            lg.StagHunt(),
            lg.Prompt.read(ROOT / f"data/prompts/{name}.txt"),
            factors,
            **options,
        )
        for name, factors in [
            ("stag_hunt", {"role": ["self"], "condition": ["base"]}),
            ("stag_protocol", {"protocol": ["fixed pair"]}),
        ]
    ]
    for history in [], [("Stag", "Hare")] * 2:
        assert sent[0].messages(history) == sent[1].messages(history)


def test_subjects_and_groups_of_different_matches_are_different_clusters():
    design = hunt_design(5, 2, subjects=4)
    decisions = lg.run(design, [lg.Random()])
    found = (
        lg.average(decisions, "payoff", cluster=name, scripts=True) for name in ("subject", "group")
    )
    assert [table["units"][0] for table in found] == [20, 10]
    own = decisions.assign(group=decisions["trial"] % 2)
    assert lg.average(own, "payoff", cluster="group", scripts=True)["units"][0] == 2


def test_strangers_have_no_score_by_pairing():
    decisions = lg.run(hunt_design(2, 10, subjects=8, matching="strangers"), [lg.Fixed("Stag")])
    with pytest.raises(lg.InputError, match="change seats"):
        lg.scores(decisions)


@pytest.mark.parametrize("memory", ["summary", "chat"])
def test_half_a_surrogate_pair_stays_in_the_log_and_reaches_no_prompt_or_table(
    server, collect, log, memory
):
    server.answer = lambda seen: "\ud83d <response>Stag</response>"
    prompt = lg.Prompt("{history} {this_round} {answer}")
    design = lg.Design("d", lg.StagHunt(), prompt, {}, 1, 2, stages=[lg.Talk()], memory=memory)
    decisions = collect(design)
    assert decisions["complete"].all() and set(decisions["reply"].astype(str).str[0]) == {"\ufffd"}
    assert {record["text"][0] for record in records(log)} == {"\ud83d"}
