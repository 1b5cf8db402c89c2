"""What a file says by its own marks: merged cells, formats, missing values and survey status."""

import json
import zipfile
from types import SimpleNamespace

import llmgames as lg
import pandas as pd
import pytest
from llmgames.study import imports
from llmgames.study.declared import DeclaredDesign
from llmgames.study.replaying import Replay
from llmgames.submission.export import export
from openpyxl import Workbook

MONEY = lg.MoneyRequest()


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (file := tmp_path / "file.csv").write_bytes(text.encode(encoding))
        return file

    return save


@pytest.fixture
def workbook(tmp_path):
    def save(rows, merged=(), **formats):
        book = Workbook()
        for row in rows:
            book.active.append(row)
        for cells in merged:
            book.active.merge_cells(cells)
        for cell, form in formats.items():
            book.active[cell].number_format = form
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_a_merged_cell_labels_all_its_rows(tmp_path):
    table = pd.DataFrame({"model": [*"aabb"], "arm": [*"xxxy"], "id": [1, 2, 3, 4], "choice": 17})
    table.set_index(["model", "arm", "id"]).to_excel(tmp_path / "index.xlsx")
    found = lg.read_decisions(tmp_path / "index.xlsx", MONEY, {"arm": "arm"})
    assert (list(found["model"]), list(found["arm"])) == ([*"aabb"], [*"xxxy"])


def test_a_merged_title_or_a_tall_row_adds_no_subject(workbook):
    rows = [["Class of May"], ["id", "response"], [1, 17], [], [2, 18]]
    found = lg.read_choices(workbook(rows, ["A1:B1", "A3:A4", "B3:B4"]), MONEY)
    assert list(found["choice"]) == [17, 18]


def test_a_choice_or_payoff_shown_as_a_percentage_is_refused(workbook):
    with pytest.raises(lg.InputError, match="row 2: a cell shows 33% and holds 0.33"):
        lg.read_choices(workbook([["response"], [0.33]], A2="0%"), lg.BeautyContest())
    with pytest.raises(lg.InputError, match="row 3: a cell shows 50%"):
        lg.MatrixGame.read(workbook([["", "A", "B"], ["A", 3, 0], ["B", 0.5, 1]], B3="0.0%"))


def test_a_percent_sign_that_scales_no_choice_is_harmless(workbook):
    file = workbook([["rate", "response"], [0.25, 33]], A2="0%", B2='0"%"')
    found = lg.read_choices(file, lg.BeautyContest())
    assert (found["rate"][0], found["choice"][0]) == (0.25, 33)


def test_a_formula_is_its_stored_value_or_names_its_cell(workbook, tmp_path):
    file = workbook([["note", "response"], ['=""', "=10+7"]])
    with pytest.raises(lg.InputError, match="cell A2: its formula has no stored value"):
        lg.read_choices(file, MONEY)
    with zipfile.ZipFile(file) as old, zipfile.ZipFile(tmp_path / "run.xlsx", "w") as new:
        for name in old.namelist():
            text = old.read(name).decode().replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
            text = text.replace("10+7</f><v>", "10+7</f><v>17").replace('r="A2"', 'r="A2" t="str"')
            new.writestr(name, text)
    assert list(lg.read_choices(tmp_path / "run.xlsx", MONEY)["choice"]) == [17]


@pytest.mark.parametrize("gap", ["NA", "NaN", ".", "#N/A", "None"])
def test_a_gap_among_numbers_is_missing(saved, gap):
    file = saved(f"stake,age,choice\n5,20,17\n{gap},{gap},18\n10,30,19\n")
    found = lg.read_decisions(file, MONEY, {"stake": "stake"})
    assert list(found["stake"].fillna(0)) == [5, 0, 10] and found["age"].mean() == 25
    assert list(found["choice"]) == [17, 18, 19]


def test_none_among_words_is_a_level(saved):
    found = lg.read_decisions(saved("fine,choice\nNone,17\nHigh,18\n"), MONEY, {"fine": "fine"})
    assert list(found["fine"]) == ["None", "High"]


@pytest.mark.parametrize("name", ["arm", "model", "match"])
@pytest.mark.parametrize("other", ["Control", "control.", "ｃontrol"])
def test_two_spellings_of_a_label_are_refused(saved, name, other):
    file = saved(f"x,choice\ncontrol,17\nfine,18\n{other},19\n")
    with pytest.raises(lg.InputError, match=f"'control' in row 2 and '{other}' in row 4"):
        lg.read_decisions(file, MONEY, {name: "x"})


def test_two_spellings_in_a_column_that_may_be_free_text_are_named_and_kept(saved):
    with pytest.warns(UserWarning, match="arm is 'control' in row 2 and 'Control' in row 3"):
        found = lg.read_choices(saved("arm,response\ncontrol,17\nControl,19\n"), MONEY)
    assert list(found["arm"]) == ["control", "Control"]
    with pytest.warns(UserWarning, match="arm is 'control' in row 2"):
        lg.read_decisions(saved("arm,choice\ncontrol,17\nControl,19\n"), MONEY)


@pytest.mark.parametrize(
    "text, encoding",
    [
        ("你和另一位玩家同时选择猎鹿或猎兔。{answer}", "gbk"),
        ("请选择。{answer}", "gbk"),
        ("You play with another. Choose 鹿 or 兔. {answer}", "gbk"),
        ("請選擇一個數字 {answer}", "big5"),
        ("あなたは鹿を選びます。{answer}", "shift_jis"),
        ("숫자를 고르세요 {answer}", "euc_kr"),
        ("Выберите число {answer}", "cp1251"),
    ],
)
def test_a_prompt_in_another_scripts_own_encoding_is_refused(saved, text, encoding):
    with pytest.raises(lg.InputError, match="Save it as UTF-8"):
        lg.Prompt.read(saved(text, encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "text", ["€", "£5 – “x” ± ½ …", "Größe, ações, päivää", "¿Qué?", "a\n€17;£18"]
)
def test_western_text_is_the_same_in_each_encoding(saved, text, encoding):
    assert lg.Prompt.read(saved(text, encoding)).user == text


@pytest.mark.parametrize("form", ["dta", "parquet"])
@pytest.mark.parametrize("factor", ["role", "case", "größe", "x角色", "a_long_name" * 4])
def test_an_export_reads_back_in_each_format_as_its_csv_does(tmp_path, form, factor):
    prompt = lg.Prompt(f"{{{factor}}} {{answer}} {{history}}")
    design = lg.Design("d", lg.StagHunt(), prompt, {factor: ["é", "b"]}, trials=2, rounds=2)
    played = lg.run(design, [lg.Random("Stag", 0.5)])
    export(
        [SimpleNamespace(design=design, decisions=played, declared=SimpleNamespace(derived=False))],
        ["csv", form],
        tmp_path,
    )
    csv, other = (lg.read_decisions(tmp_path / f"d.{x}", lg.StagHunt()) for x in ("csv", form))
    assert list(other["payoff"]) == list(played["payoff"])
    pd.testing.assert_frame_equal(other.drop(columns="true_or_false", errors="ignore"), csv)
    assert list(other[factor]) == list(played[factor])


def test_factors_whose_stata_names_are_alike_stay_apart(tmp_path):
    factors = {"x角色": ["a", "b"], "x对手": ["x", "y"]}
    design = lg.Design("d", MONEY, lg.Prompt("{x角色} {x对手} {answer}"), factors, trials=3)
    played = lg.run(design, [lg.Random()])
    file, _ = export([Replay(DeclaredDesign(design), played)], ["dta"], tmp_path)
    _, stored = imports.add(tmp_path, file, design, "m", {}, {}, False)
    names = [*factors, "choice"]
    for table in lg.read_decisions(file, MONEY), stored:
        assert table[names].to_numpy().tolist() == played[names].to_numpy().tolist()


def test_a_true_or_false_column_keeps_its_interval_in_stata(tmp_path):
    design = lg.Design("d", MONEY, lg.Prompt("{answer}"), trials=9)
    played = lg.run(design, [lg.Random()])
    file, _ = export([Replay(DeclaredDesign(design), played)], ["dta"], tmp_path)
    tables = played, pd.read_stata(file), lg.read_decisions(file, MONEY)
    lows = [lg.average(table, "complete", scripts=True)["low"].item() for table in tables]
    assert 0 < lows[0] < 1 and lows == pytest.approx([lows[0]] * 3)


def test_a_stata_file_gives_labels_short_decimals_and_gaps(tmp_path):
    table = pd.DataFrame({"arm": [0, 1, 1], "response": pd.Series([33.3, None, 1.125], dtype="f4")})
    labels = {"arm": {0: "control", 1: "fine"}}
    table.to_stata(tmp_path / "lab.dta", write_index=False, value_labels=labels)
    found = lg.read_choices(tmp_path / "lab.dta", lg.BeautyContest(0, 2000))
    assert list(found["arm"]) == ["control", "fine", "fine"]
    assert list(found["choice"].fillna(-1)) == [33.3, -1, 1.125]
    whole = (tmp_path / "lab.dta").read_bytes()
    for end in range(0, len(whole) // 2, 20):
        (tmp_path / "cut.dta").write_bytes(whole[:end])
        with pytest.raises(lg.InputError, match="Cannot read .*cut.dta"):
            lg.read_choices(tmp_path / "cut.dta", MONEY)


def test_a_row_is_read_without_going_through_every_amount(saved):
    labelled = set()

    class Watched(lg.PublicGoods):
        def label(self, action):
            labelled.add(action)
            return super().label(action)

    rows = [f"1,1,{i},{i // 4},{900 + i}" for i in range(8)]
    file = saved("\n".join(["session,period,subject,group,choice", *rows]))
    assert list(lg.read_decisions(file, Watched(endowment=1000))["choice"]) == [*range(900, 908)]
    assert len(labelled) < 10


@pytest.mark.parametrize(
    "real, others",
    [("IP Address", ["Survey Preview", "Spam", "Survey Test"]), ("0", ["1", "8", "2"])],
)
@pytest.mark.parametrize("ids", ['Type,ID,Give\n"{""ImportId"":""status""}",b,c\n', ""])
def test_a_surveys_previews_and_spam_are_left_out_and_counted(saved, real, others, ids):
    rows = [f"{real},R_1,20", f"{real},R_2,30", *(f"{status},R_3,100" for status in others)]
    file = saved("Status,ResponseId,response\n" + ids + "\n".join(rows))
    with pytest.warns(UserWarning, match="Left out 3 of the 5 rows"):
        assert lg.read_choices(file, lg.Dictator())["choice"].mean() == 25


def test_a_status_that_is_not_a_surveys_drops_no_row(saved):
    assert len(lg.read_choices(saved("Status,response\n1,17\ntest,18\n"), MONEY)) == 2


def test_a_missing_match_is_no_match(saved):
    with pytest.raises(lg.InputError, match="row 3 names no match"):
        lg.read_decisions(saved("match,choice\n1,17\nNA,18\n"), MONEY)


def test_an_import_takes_na_for_the_level_none_and_any_case_for_a_level(saved, tmp_path):
    design = lg.Design("d", MONEY, lg.Prompt("{arm} {answer}"), {"arm": [None, "fine"]})
    file = saved("arm,choice\nNA,17\nfine,18\nFine,19\n")
    _, table = imports.add(tmp_path, file, design, "m", {}, {}, False)
    assert list(table["arm"].fillna("-")) == ["-", "fine", "fine"]


def test_a_stored_import_opens_whole_though_a_new_one_would_be_refused():
    game = lg.MatrixGame(
        {row: {"Stay silent": 0, "Confess": 1} for row in ("Stay silent", "Confess")}
    )
    design = lg.Design("d", game, lg.Prompt("{answer}"))
    stored = json.loads(
        """{"format": 1, "design": "d", "model": "m", "file": "old.csv", "fixed": {}, "header_row": 1,
        "columns": {"choice": "choice", "match": "match"}, "names": [[0, "match"], [1, "choice"]],
        "rows": [[2, ["a", "silent"], []], [3, ["A", "Confess"], []], [4, ["NA", "Confess"], []]]}"""
    )
    assert list(imports.read(stored, design)["status"]) == ["unreadable", "valid", "valid"]
    with pytest.raises(lg.InputError):
        imports.read(stored, design, strict=True)
