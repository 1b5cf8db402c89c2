"""Imported rows go through the game, which decides what is legal, who is missing and what is earned."""

import json
from types import SimpleNamespace

import llmgames as lg
import pandas as pd
import pytest
from llmgames.measure import units
from llmgames.study import imports
from llmgames.submission.export import export
from protocols import MANUAL, PROMPT, chance, design, reply_to, table_of

HUNT = lg.StagHunt()


@pytest.fixture
def saved(tmp_path):
    def save(text, name="mine.csv"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save


def plain(table):
    """Equal for tables that hold the same values, whatever their types."""
    table = table.drop(columns="origin").astype(object)
    return table.where(table.notna(), None).to_dict("list")


def now_and_then_unusable(seat, request):
    return ["=?", '{"choice": 500}', *[reply_to(seat, request)] * 30][chance(request.key, 32)]


PEOPLE = pd.DataFrame({"age": range(20, 30), "job": ["nurse", "cook"] * 5})
STRANGERS = {"subjects": 8, "matching": "strangers", "rounds": 2}
DESIGNS = {
    "money": lambda: design(lg.MoneyRequest(), trials=20),
    "matrix": lambda: design(lg.UnlabeledMatrix(), trials=3, against=lg.Random()),
    "swapped labels": lambda: design(lg.StagHunt(["Hare", "Stag"]), trials=6, rounds=3),
    "contest": lambda: design(lg.BeautyContest(players=3), trials=4, rounds=2),
    "crowd": lambda: design(lg.BeautyContest(), trials=6, against=lg.Random()),
    "goods": lambda: design(lg.PublicGoods(), trials=3, **STRANGERS),
    "ultimatum": lambda: design(lg.Ultimatum(), trials=20),
    "trust": lambda: design(lg.Trust(), trials=8, rounds=2, retries=1),
    "stages": lambda: design(lg.Dictator(), trials=20, stages=[lg.Talk()]),
    "beliefs": lambda: design(HUNT, trials=8, rounds=2, stages=[lg.Belief()]),
    "factors": lambda: design(
        HUNT, lg.Prompt("{a} {b}"), factors={"a": [None, "x"], "b": [0.5, 1]}, balance=["a"]
    ),
    "auction": lambda: design(MANUAL.FirstPrice(), trials=8, rounds=2),
    "centipede": lambda: design(MANUAL.Centipede(), trials=5, **STRANGERS),
    "punishment": lambda: design(MANUAL.Punishment(), trials=8),
    "uncertain": lambda: design(HUNT, trials=8, rounds=lg.Continue(0.75), against=lg.Copy()),
    "personas": lambda: design(lg.Dictator(), lg.Prompt("{age} {job}"), trials=9, traits=PEOPLE),
}


@pytest.mark.parametrize("name", DESIGNS)
def test_exporting_and_importing_gives_the_same_table(name, tmp_path, log):
    played = DESIGNS[name]()
    table = table_of(played, log, reply=now_and_then_unusable)
    file, _ = export(
        [SimpleNamespace(design=played, decisions=table, declared=SimpleNamespace(derived=False))],
        ["csv"],
        tmp_path,
    )
    assert table["complete"].any()
    assert plain(lg.read_decisions(file, played.game)) == plain(table)

    _, stored = imports.add(tmp_path, file, played, "again", {}, {}, False)
    shared = ["round", "seat", "choice", "status", "payoff", "complete", "origin"]
    shared += [name for name in ("move", "about", "value", "price", "age") if name in table]
    assert plain(stored[shared]) == plain(table.query("not scripted")[shared])


@pytest.mark.parametrize(
    ("game", "rows", "statuses", "payoffs"),
    [
        (lg.Ultimatum(), "1,1,40 1,2,Accept", "valid valid", [60, 40]),
        (lg.Trust(10, 3), "1,1,2 1,2,25", "valid illegal", []),
        (lg.Trust(10, 3), "1,2,6 1,1,2", "valid valid", [14, 0]),
        (lg.PublicGoods(), "1,1,0 1,2,10 1,3,10 1,4,20", "valid " * 4, [36, 26, 26, 16]),
        (lg.PublicGoods(), "1,1,0 1,2,10", "valid valid", []),
        (lg.Dictator(), "1,1,30", "valid", [70]),
        (lg.Dictator(), "1,1,30 1,2,NA", "valid valid", [70, 30]),
        (MANUAL.Centipede(), "1,1,Pass 1,2,Take", "valid valid", [4, 16]),
        (MANUAL.Centipede(), "1,1,Take", "valid valid", [8, 2]),
    ],
)
def test_the_game_decides_what_is_legal_and_earned(saved, game, rows, statuses, payoffs):
    table = lg.read_decisions(saved("match,seat,choice\n" + rows.replace(" ", "\n")), game)
    assert list(table["status"]) == statuses.split() and list(table["payoff"].dropna()) == payoffs
    assert set(table["complete"]) == {bool(payoffs)}


AUCTION = "match,seat,choice,value"


@pytest.mark.parametrize(
    ("game", "text", "said"),
    [
        (lg.Dictator(), "match,seat,choice 1,1,30 1,2,5", "never asks for row 3"),
        (MANUAL.Centipede(), "match,seat,choice 1,1,Take 1,2,Pass", "never asks for row 3"),
        (MANUAL.FirstPrice(), "match,seat,choice 1,1,5", "row 2 lacks the value"),
        (MANUAL.FirstPrice(), f"{AUCTION} 1,1,5,9 1,2,5,200", "row 3: the game cannot draw '200'"),
        (MANUAL.FirstPrice(), f"{AUCTION} 1,1,5,9 1,2,5,9 1,3,0,9", "lacks the winner"),
        (
            MANUAL.Centipede(),
            "match,seat,move,choice 1,1,decison,Take",
            "move 'decison' in .*row 2",
        ),
        (lg.Ultimatum(), "match,subject,choice 1,a,40 1,b,Accept", "in turns. Map `seat`"),
        (lg.UnlabeledMatrix(), "match,subject,choice 1,a,A 1,b,K", "differ. Map `seat`"),
        (HUNT, "match,subject,choice 1,a,Stag 1,b,Stag 1,c,Stag", "row 4 is one more"),
        (HUNT, "match,group,subject,choice 1,1,a,Stag 1,2,a,Stag", "row 3 repeats"),
        (
            HUNT,
            "match,seat,model,choice 1,1,A,Stag 1,2,B,Hare 1,1,B,Hare 1,2,A,Hare",
            "row 4 repeats a player's match and round under another model",
        ),
    ],
)
def test_rows_that_the_rules_cannot_explain_are_named(saved, game, text, said):
    with pytest.raises(lg.InputError, match=said):
        lg.read_decisions(saved(text.replace(" ", "\n")), game)


def test_an_auction_is_paid_by_the_values_in_its_file(saved):
    file = saved("match,seat,choice,worth\n1,1,50,80\n1,2,20,30\n1,3,9,9\n2,1,5,6\n2,3,7,8\n")
    table = lg.read_decisions(file, MANUAL.FirstPrice(), {"value": "worth"})
    assert list(table["payoff"].dropna()) == [30, 0, 0] and set(table["status"]) == {"valid"}
    assert list(table["complete"]) == [True] * 3 + [False] * 2


def test_pairs_that_share_a_match_number_are_told_apart_by_the_other_model(saved):
    rows = "1,1,A,B,Stag\n1,2,B,A,Hare\n1,1,B,A,Hare\n1,2,A,B,Hare\n"
    table = lg.read_decisions(saved("match,seat,model,other_model,choice\n" + rows), HUNT)
    assert "".join(table["other_model"]) == "BAAB" and list(table["payoff"]) == [1, 8, 8, 8]


@pytest.mark.parametrize("columns", [{}, {"match": "Session", "round": "Period"}])
def test_a_labs_file_gives_payoffs_and_the_session_as_the_unit(tmp_path, columns):
    strangers = design(lg.PublicGoods(), trials=6, subjects=12, matching="strangers", rounds=3)
    played = lg.run(strangers, [lg.Random()]).sort_values(["match", "subject", "round"])
    names = {"match": "Session", "round": "Period", "subject": "Subject", "group": "Group"}
    lab = played[[*names, "choice", "payoff"]].rename(columns=names | {"choice": "Given"})
    lab.assign(Subject="P" + lab["Subject"].astype(str)).to_csv(tmp_path / "lab.csv", index=False)
    table = lg.read_decisions(tmp_path / "lab.csv", lg.PublicGoods(), columns | {"choice": "Given"})
    assert list(table["payoff"]) == pytest.approx(list(table["payoff_as_written"]))
    assert lg.average(table, "choice")["units"].item() == 6 and table["complete"].all()
    assert lg.average(table, "choice", cluster="subject")["units"].item() == 72


def test_a_group_that_is_a_treatment_stays_a_factor(saved):
    file = saved("arm,match,seat,choice\nx,1,1,Stag\nx,1,2,Stag\ny,1,1,Hare\ny,1,2,Stag\n")
    table = lg.read_decisions(file, HUNT, {"group": "arm"})
    assert list(table["match"]) == [1, 1, 2, 2] and units.factors(table) == ["group"]


def test_a_match_with_fewer_rounds_than_its_design_is_not_complete(saved, tmp_path):
    rows = "1,1,Stag,Stag\n2,1,Stag,Stag\n2,2,Stag,Hare\n"
    file = saved("match,round,choice,other_choice\n" + rows)
    _, table = imports.add(tmp_path, file, design(HUNT, rounds=2), "m", {}, {}, False)
    assert list(table["complete"]) == [False, True, True]


def test_a_longer_version_of_a_file_replaces_it_or_is_refused(saved, tmp_path):
    def add(text, name, replace=False):
        imports.add(tmp_path, saved(text, name), design(HUNT), "m", {}, {}, replace)
        return sorted(each["file"] for each in imports.stored(tmp_path).values())

    add("id,reply\n1,Stag\n2,Hare\n", "a.csv")
    for longer in "1,Stag\n2,Hare\n3,Hare\n", "3,Hare\n2,Hare\n1,Stag\n":
        with pytest.raises(lg.InputError, match="from a.csv.*--replace"):
            add("id,reply\n" + longer, "b.csv")
    assert add("id,reply\n" + longer, "b.csv", replace=True) == ["b.csv"]
    assert add("id,reply\n4,Stag\n5,Hare\n", "c.csv") == ["b.csv", "c.csv"]


def test_a_stored_import_opens_even_with_a_row_that_the_rules_never_ask_for(saved, tmp_path):
    dictator = design(lg.Dictator(), PROMPT)
    file = saved("match,seat,choice\n1,1,30\n")
    content = json.loads(imports.add(tmp_path, file, dictator, "m", {}, {}, False)[0].read_text())
    content["rows"].append([3, ["1", "2", "5"], []])
    with pytest.warns(UserWarning, match="never asks for row 3"):
        assert list(imports.read(content, dictator)["status"]) == ["valid", "illegal"]


@pytest.mark.parametrize("index", [True, False])
def test_replies_that_hold_tables_or_nothing_are_one_row_each(tmp_path, index):
    table = "| a | b |\n|---|---|\n| 17 | 18 |\n| 19 | 20 |\n<response>12</response>"
    replies = ["", table, "", table, "So; 13", ""]
    pd.DataFrame({"reply": replies}).to_csv(tmp_path / "r.csv", index=index)
    assert list(lg.read_decisions(tmp_path / "r.csv", lg.MoneyRequest())["reply"]) == replies


def test_an_empty_line_between_the_replies_of_one_column_is_an_empty_reply(saved):
    table = lg.read_decisions(saved("reply\n\n17\n\n18\n\n"), lg.MoneyRequest())
    assert list(table["status"]) == ["valid", "unreadable", "valid"]


def test_labels_tokens_and_finishes_are_read_as_other_programs_write_them(saved):
    rows = "low,1.10,17,NA,STOP\nhigh,1.2,17,9,max_output_tokens\naverage,1.2,17,9,SAFETY\n"
    file = saved("skill,v,reply,tokens,finish\n" + rows)
    table = lg.read_decisions(file, lg.MoneyRequest(), {"skill": "skill", "version": "v"})
    assert list(table["status"]) == ["valid", "truncated", "refused"]
    assert list(table["version"]) == ["1.10", "1.2", "1.2"] and table["tokens"].count() == 2
    with pytest.raises(lg.InputError, match="row 4 looks like a total"):
        lg.read_decisions(saved("name,reply\nAnn,17\nBo,19\nAverage,18\n"), lg.MoneyRequest())


def test_a_factor_of_subjects_leaves_sessions_whole_and_a_treatment_parts_them(saved):
    people = list(zip("abcd", "mfmf", (0, 10, 10, 20), strict=True))
    lines = [
        f"{treatment},{session},1,{subject},1,{sex},{given}\n"
        for treatment in ("low", "high")
        for session in (1, 2, 3)
        for subject, sex, given in people
    ]
    file = saved("treatment,session,period,subject,group,sex,given\n" + "".join(lines))
    columns = {"choice": "given", "sex": "sex", "treatment": "treatment"}
    table = lg.read_decisions(file, lg.PublicGoods(), columns)
    assert table["match"].nunique() == 6 and list(table["payoff"]) == [36, 26, 26, 16] * 6


@pytest.mark.parametrize(
    "lines, matches, payoffs",
    [
        ("1,1,1,a,Stag\n1,1,2,b,Hare\n", 1, [1, 8]),
        ("1,1,1,a,Stag\n1,1,2,a,Hare\n1,2,1,b,Stag\n1,2,2,b,Stag\n", 1, [1, 8, 9, 9]),
        ("1,1,1,a,Stag\n1,1,2,a,Hare\n1,1,1,b,Stag\n1,1,2,b,Stag\n", 2, [1, 8, 9, 9]),
    ],
    ids=["by seat", "by round", "numbers start again"],
)
def test_a_factor_parts_a_match_only_if_its_rows_do_not_fit_together(
    saved, lines, matches, payoffs
):
    file = saved("match,round,seat,mood,choice\n" + lines)
    table = lg.read_decisions(file, HUNT, {"mood": "mood"})
    assert table["match"].nunique() == matches and list(table["payoff"]) == payoffs


@pytest.mark.parametrize("order", [["sex", "age"], ["age", "sex"]])
def test_several_factors_of_subjects_leave_a_match_whole_in_any_order(saved, order):
    lines = "1,1,f,20,Stag\n1,2,m,31,Hare\n2,1,f,22,Stag\n2,2,f,25,Stag\n"
    file = saved("match,seat,sex,age,choice\n" + lines)
    table = lg.read_decisions(file, HUNT, {name: name for name in order})
    assert list(table["match"]) == [1, 1, 2, 2] and list(table["payoff"]) == [1, 8, 9, 9]


@pytest.mark.parametrize("who", ["subject", "seat"])
def test_rows_that_met_others_are_not_paired_with_each_other(saved, who):
    file = saved(f"arm,match,{who},choice,other_choice\nA,1,1,Stag,Stag\nB,1,2,Hare,Hare\n")
    with pytest.raises(lg.InputError, match="`match`"):
        lg.read_decisions(file, HUNT, {"arm": "arm"})
    table = lg.read_decisions(file, HUNT, {"arm": "arm", "match": ["arm", "match"]})
    assert list(table["match"]) == [1, 2] and list(table["payoff"]) == [9, 8]


def test_a_model_that_tells_matches_apart_is_still_their_player(saved):
    rows = "1,1,A,Stag\n1,2,A,Hare\n1,1,B,Hare\n1,2,B,Hare\n"
    file = saved("match,seat,Model,choice\n" + rows)
    table = lg.read_decisions(file, HUNT, {"match": ["Model", "match"]})
    assert "".join(table["model"]) == "AABB" and list(table["payoff"]) == [1, 8, 8, 8]
