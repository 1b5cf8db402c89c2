"""Who met whom in a file, whatever else it holds and however its columns are mapped."""

import random
from itertools import permutations, product

import llmgames as lg
import pandas as pd
import pytest
from llmgames.measure import units
from llmgames.study import imports

HUNT, MONEY, GOODS = lg.StagHunt(), lg.MoneyRequest(), lg.PublicGoods()


@pytest.fixture
def read(tmp_path):
    def read(rows, game, *factors, **columns):
        """`rows` is a table, or lines with spaces between them."""
        text = rows.replace(" ", "\n") if isinstance(rows, str) else rows.to_csv(index=False)
        (tmp_path / "mine.csv").write_text(text, "utf-8")
        columns = {name: name for name in factors} | columns
        return lg.read_decisions(tmp_path / "mine.csv", game, columns)

    return read


def mixed_pairs():
    """Sessions start again in each treatment, and each pair is a man and a woman."""
    names = ["treatment", "session", "period", "group", "sex"]
    lab = pd.DataFrame(product(["low", "high"], [1, 2, 3], [1, 2], [1, 2], "mf"), columns=names)
    return lab.assign(
        subject=lab["treatment"] + lab["group"].astype(str) + lab["sex"],
        choice=lab["treatment"].map({"low": "Hare", "high": "Stag"}),
        arm=lab["treatment"].str.upper(),
    )


@pytest.mark.parametrize(
    "order", [*permutations(["treatment", "sex"]), *permutations(["treatment", "sex", "arm"])]
)
def test_a_file_whose_sessions_could_start_again_by_either_factor_is_refused(read, order):
    lab = mixed_pairs()
    with pytest.raises(lg.InputError, match="start again for .* map `match` to a list"):
        read(lab, HUNT, *order)
    told = read(lab, HUNT, *order, match=["treatment", "session"])
    alone = [name for name in order if name != "arm"]  # so that only the treatment parts two rows
    restarting = read(lab.assign(subject=lab["subject"].str[-2:]), HUNT, *alone)
    for table in told, restarting:
        assert table.groupby("treatment")["payoff"].mean().to_dict() == {"high": 9, "low": 8}
        assert table["match"].nunique() == 6 and table["round"].max() == 2


def strangers():
    """Six sessions of eight subjects, who are paired anew in each of ten periods."""
    chance, rows = random.Random(1), []
    for session, period in product(range(1, 7), range(1, 11)):
        subjects = chance.sample(range(1, 9), 8)
        for group in range(1, 5):
            pair = ["Stag" if chance.random() < [0.1, 0.9][session % 2] else "Hare" for _ in "ab"]
            for place in 0, 1:
                subject = subjects[2 * group - 2 + place]
                rows.append(
                    {"session": session, "period": period, "group": group, "subject": subject}
                    | {"place": place + 1, "choice": pair[place], "partner": pair[1 - place]}
                    | {"sex": "mf"[subject % 2], "age": 20 + subject, "stake": "ab"[group % 2]}
                )
    return pd.DataFrame(rows)


@pytest.mark.parametrize("factors", [["sex"], ["age"], ["stake"], ["stake", "age", "sex"]])
@pytest.mark.parametrize("columns", [{}, {"seat": "place"}])
def test_a_factor_of_subjects_or_of_groups_leaves_sessions_of_strangers_whole(
    read, factors, columns
):
    table = read(strangers().drop(index=5), HUNT, *factors, other_choice="partner", **columns)
    mean = lg.average(table.assign(stag=table["choice"] == "Stag"), "stag", balance=[]).iloc[0]
    assert (mean["units"], mean["n_valid"]) == (6, 479)
    assert list(mean[["estimate", "low", "high"]]) == pytest.approx([0.485, 0.16, 0.82], abs=0.005)


def test_a_factor_of_groups_needs_subjects_to_tell_it_from_sessions_that_start_again(read):
    lab, columns = strangers(), {"match": "session", "round": "period", "seat": "place"}
    assert read(lab, HUNT, "stake", **columns)["match"].nunique() == 6
    with pytest.raises(lg.InputError, match="another stake.* If not, map it to a list of one"):
        read(lab.drop(columns="subject"), HUNT, "stake", **columns)
    told = read(lab.drop(columns="subject"), HUNT, "stake", **columns | {"match": ["session"]})
    assert told["match"].nunique() == 6 and told["payoff"].notna().all()


def test_a_stated_other_choice_joins_a_match_only_if_the_other_rows_bear_it_out(read):
    head = "match,seat,mood,choice,other_choice"
    rows = " 1,1,a,0,{} 1,2,b,10,10 1,3,a,10,10 1,4,b,20,6.67"
    assert read(head + rows.format(13.3), GOODS, "mood")["match"].nunique() == 1
    with pytest.raises(lg.InputError, match="row 2 is in a group whose choices are not its"):
        read(head + rows.format(2), GOODS, "mood")
    pair = read("match,seat,mood,reply,other_choice 1,1,a,stag,Hare 1,2,b,hare,Stag", HUNT, "mood")
    assert list(pair["match"]) == [1, 1]


SOME_SEATS = "match,seat,choice,other_choice 1,1,10,12 1,2,5,7 2,1,4,12.5 3,3,6,7"


def test_a_row_of_a_part_of_a_group_is_paid_by_the_mean_that_it_states(read, tmp_path):
    table = read(SOME_SEATS, GOODS)
    design = lg.Design("d", GOODS, lg.Prompt("{answer}"))
    _, stored = imports.add(tmp_path, tmp_path / "mine.csv", design, "m", {}, {}, False)
    for each in table, stored:
        assert list(each["other_choice"]) == [12, 7, 12.5, 7]
        assert list(each["payoff"]) == pytest.approx([28.4, 25.4, 32.6, 24.8])
        assert lg.average(each, "payoff")["n_valid"].item() == 4


def test_a_row_keeps_its_stated_other_choice_beside_an_unusable_reply(read):
    table = read("match,seat,reply,other_choice 1,1,Stag,Hare 1,2,eh,Stag", HUNT)
    assert table["payoff"][0] == 1 and not table["complete"].any()


@pytest.mark.parametrize("rows", ["1,2,5 2,2,7", "1,1,5 2,2,7"])
def test_a_file_with_one_seat_of_each_match_is_usable(read, rows):
    mean = lg.average(read("match,seat,choice " + rows, lg.Trust()), "choice").iloc[0]
    assert (mean["estimate"], mean["n_valid"]) == (6, 2)


@pytest.mark.parametrize("word", ["None", "NA"])
def test_a_games_action_is_no_missing_value(read, word):
    game = lg.MatrixGame({word: {word: 1, "All": 3}, "All": {word: 0, "All": 2}})
    table = read(f"choice,other_choice All,{word} {word},All All,NaN", game)
    assert list(table["other_choice"].dropna()) == [word, "All"]
    assert list(table["payoff"].dropna()) == [0, 3]


ALONE = "1,1,Stag,Hare,1 1,2,Stag,Stag,1 1,1,Hare,Hare,2 1,2,Hare,Stag,2"


def test_a_mapped_group_is_a_factor_in_a_file_without_subjects(read):
    table = read(f"match,round,choice,other_choice,group {ALONE}", HUNT, "group")
    assert list(table["match"]) == [1, 1, 2, 2] and units.factors(table) == ["group"]
    assert list(lg.average(table, "payoff", "group")["estimate"]) == [5, 8]


def test_subjects_who_share_a_match_number_and_did_not_meet_are_told_apart(read):
    rows = f"match,round,choice,other_choice,subject {ALONE}"
    with pytest.raises(lg.InputError, match="choices are not its `other_choice`. Check `match`"):
        read(rows, HUNT, "subject")
    table = read(rows, HUNT, "subject", match=["subject", "match"])
    assert list(table["match"]) == [1, 1, 2, 2]
    assert list(lg.average(table, "payoff", "subject")["estimate"]) == [5, 8]


def test_subjects_meet_whether_or_not_their_column_is_mapped(read):
    for mapped in [], ["subject"]:
        table = read("match,subject,choice 1,a,Stag 1,b,Hare", HUNT, *mapped)
        assert list(table["payoff"]) == [1, 8] and units.factors(table) == []


def test_a_labs_file_may_have_any_names(read):
    names = {"session": "Sitzung", "period": "Runde", "group": "Gruppe"}
    lab = strangers().rename(columns=names)
    table = read(lab, HUNT, match="Sitzung", round="Runde", group="Gruppe")
    assert table["match"].nunique() == 6 and table["payoff"].notna().all()


@pytest.mark.parametrize("factors", [[], ["group"]])
@pytest.mark.parametrize("also", [["session"], ["period"], ["session", "period"]])
def test_a_one_shot_file_with_a_treated_group_gains_no_opponents(read, also, factors):
    people = {"subject": range(1, 6), "group": ["control"] * 2 + ["treated"] * 3}
    lab = pd.DataFrame(dict.fromkeys(also, 1) | people | {"choice": range(16, 21)})
    if len(also) == 2:  # it has all of a lab's columns
        with pytest.raises(lg.InputError, match="if that is a treatment, map it under another"):
            read(lab, MONEY, *factors)
        table = read(lab, MONEY, treatment="group").rename(columns={"treatment": "group"})
    else:
        table = read(lab, MONEY, *factors)
    pd.testing.assert_frame_equal(table[list(lab)], lab, check_dtype=False)
    assert table["match"].nunique() == 5 and table["other_choice"].isna().all()


def test_a_labs_session_and_period_stay_as_columns(read):
    for factors in [], ["session", "period"]:
        table = read(strangers(), HUNT, *factors)
        assert table["session"].equals(table["match"]) and table["period"].equals(table["round"])


@pytest.mark.parametrize(
    ("written", "levels"),
    [
        ("0.25 0.50 1.00", [0.25, 0.5, 1]),
        ("0 0.50 1.0", [0, 0.5, 1]),
        ("0.25 0.5", [0.25, 0.5]),
        ("1.1 1.10", ["1.1", "1.10"]),
        ("1.9 1.10", ["1.9", "1.10"]),
        ("01 02", ["01", "02"]),
    ],
)
def test_levels_are_numbers_unless_their_writing_has_a_meaning(read, written, levels):
    lab = pd.DataFrame({"level": written.split(), "choice": 17})
    assert list(read(lab, MONEY, "level")["level"]) == levels


def test_rows_are_not_paired_against_the_other_choice_that_they_state(read):
    rows = "model,match,subject,group,choice,other_choice a,1,1,1,Stag,Stag b,1,2,1,Hare,Hare"
    for text in rows, rows.replace("b,", "a,"):
        with pytest.raises(lg.InputError, match="choices are not its `other_choice`"):
            read(text, HUNT)
    table = read(rows, HUNT, match=["model", "match"])
    assert list(table["payoff"]) == [9, 8] and list(table["model"]) == ["a", "b"]


@pytest.mark.parametrize(
    "header, columns",
    [
        ("Session,Period,Subject,Group,Role,Contribution", {"choice": "Contribution"}),
        (
            "session.code,subsession.round_number,participant.code,group.id_in_subsession,"
            "player.id_in_group,player.contribution",
            {"match": "session.code", "round": "subsession.round_number"}
            | {"subject": "participant.code", "group": "group.id_in_subsession"}
            | {"seat": "player.id_in_group", "choice": "player.contribution"},
        ),
    ],
    ids=["z-Tree", "oTree"],
)
def test_a_labs_own_export_is_paid_by_its_groups(read, header, columns):
    places = product(["x1", "x2"], [1, 2], range(8))
    rows = [f"{s},{p},{i},{i // 4 + 1},{i % 4 + 1},{(0, 10, 10, 20)[i % 4]}" for s, p, i in places]
    table = read(" ".join([header, *rows]), GOODS, **columns)
    assert list(table["payoff"]) == [36, 26, 26, 16] * 8 and table["unit"].nunique() == 2


def test_subjects_may_have_names_where_each_row_stands_alone(read):
    table = read("session,subject,group,choice 1,ann,control,17 1,bo,treated,19", MONEY)
    assert lg.average(table, "choice")["estimate"].item() == 18


@pytest.mark.parametrize(
    "written, levels",
    [("1.10 1.20", ["1.10", "1.20"]), ("1.10 2", ["1.10", "2"]), ("1.50 2.00", [1.5, 2])],
)
def test_a_version_keeps_its_last_zero_and_a_padded_amount_is_a_number(read, written, levels):
    rows = " ".join(["v,choice", *(f"{label},17" for label in written.split())])
    assert list(read(rows, MONEY, "v")["v"]) == levels


def test_a_labs_subjects_keep_their_names(read):
    rows = ["1,1,ann,1,Stag", "1,1,bo,1,Stag", "1,1,cy,2,Hare", "1,1,di,2,Stag"]
    lab = read(" ".join(["session,period,subject,group,choice", *rows]), HUNT)
    assert list(lab.set_index("subject")["payoff"][["ann", "bo", "cy", "di"]]) == [9, 9, 8, 1]
    assert lg.transcript(lab)["subject di: mine", "payoff"].item() == 1
    assert lg.average(lab, "payoff", cluster="subject")["units"].item() == 4
    assert lg.scores(lab)["estimate"].notna().all()


def test_named_subjects_are_not_packaged_in_silence_nor_guessed_to_be_the_model(read, tmp_path):
    rows = ["1,1,ann,1,Stag", "1,1,bo,1,Stag", "1,1,cy,2,Hare", "1,1,di,2,Stag"]
    read(" ".join(["session,period,subject,group,choice", *rows]), HUNT)

    def add(**options):
        prompt = lg.Prompt("{answer}")
        design = lg.Design("d", HUNT, prompt, subjects=4, matching="strangers", **options)
        return imports.add(tmp_path, tmp_path / "mine.csv", design, "m", {}, {}, False)

    with pytest.raises(lg.InputError, match="scripts play all but subject 1"):
        add(against=lg.Fixed("Stag"))
    kept, _ = add()
    with pytest.warns(UserWarning, match="holds the subjects of mine.csv as written"):
        imports.mapped_only(imports.stored(tmp_path)[kept])


def test_a_trait_never_parts_a_group_whose_members_have_no_names(read):
    rows = "match,group,sex,choice 1,1,m,Stag 1,1,f,Hare 2,1,m,Stag 2,1,f,Stag"
    with pytest.raises(lg.InputError, match="shares its match with another sex"):
        read(rows, HUNT, "sex")
    pairs = read(rows, HUNT, "sex", match=["match"])
    met = [("Stag", "Hare"), ("Hare", "Stag"), ("Stag", "Stag"), ("Stag", "Stag")]
    assert list(pairs["payoff"]) == [HUNT.payoff(*pair) for pair in met]
    assert pairs["unit"].nunique() == 2
    assert read(rows, HUNT, "sex", match=["sex", "match"])["unit"].nunique() == 4
