import json
import re

import llmgames as lg
import pandas as pd
import pytest
from llmgames.exhibits import catalogue, writing
from llmgames.exhibits.folder import Exhibit, Folder, publish
from llmgames.exhibits.report import write_report

AWKWARD = "=1+1 <script>x</script> | $\\bad{ 50% *a* [b](c) 鹿"


def test_numbers_have_six_digits_and_no_rounding_noise():
    table = pd.DataFrame(
        {"x": [1 / 3, -1e-17, 1234567], "p": [1e-55, 0.5, None], "n": [1234567, 1, 2]}
    )
    assert writing.as_csv(table) == "x,p,n\n0.333333,1e-55,1234567\n0,0.5,1\n1.23457e+06,,2\n"


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", "\t=1"])
def test_a_spreadsheet_runs_no_text(text):
    assert writing.as_csv(pd.DataFrame({"a": [text], "b": [-0.5]})) == f"a,b\n'{text},-0.5\n"


def test_text_stays_text_in_markdown_and_latex():
    assert writing.markdown_text("<b> a|b *c* _d e_f $g$") == r"&lt;b&gt; a\|b \*c\* \_d e_f \$g\$"
    assert writing.latex_text("\\input{x} 5% é 鹿") == r"\textbackslash{}input\{x\} 5\% é U+9E7F"


def test_in_latex_every_row_stands_under_its_origin_even_past_a_page():
    origins = ["ours"] + ["theirs"] * writing.LATEX_ROWS
    table = pd.DataFrame({"x": range(len(origins)), "y": 0, "origin": origins})
    text = writing.as_latex(table, "c")
    pages = [re.findall(r"emph\{(\w+)", page) for page in text.split("(continued)")]
    assert pages == [["Ours", "Theirs"], ["Theirs"]]


def test_in_latex_a_page_counts_the_lines_that_narrow_columns_wrap_to():
    """Six columns share 91 characters, so 30 characters of five-letter words take three lines."""
    table = pd.DataFrame([["words " * 5] * 6] * 20, columns=list("abcdef"))
    pages = writing.as_latex(table, "c").split("(continued)")
    assert [page.count("words \\\\") for page in pages] == [16, 4]


def write(folder, notebook, *names):
    example = {"model": AWKWARD, "messages": [{"role": "reply", "content": AWKWARD}]}
    own = Folder(folder, notebook)
    for name in names:
        own.add(
            Exhibit(name, "table", AWKWARD, "", "here", example),
            pd.DataFrame({"a": [AWKWARD]}),
            None,
        )
    return folder


def test_text_stays_text_in_the_report(tmp_path):
    write_report(write(write(tmp_path, "01", "other"), "09", "third"), {"funding": AWKWARD})
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script>" not in page and ">=1+1 &lt;script&gt;" in page


def test_publishing_replaces_one_notebooks_exhibits_and_keeps_the_rest(tmp_path):
    out = write(write(tmp_path / "out", "a", "old"), "b", "kept")
    publish({"a": write(tmp_path / "stage", "a", "new")}, out, "ab")
    assert sorted(path.stem for path in out.glob("*.csv")) == ["kept", "new"]
    with pytest.raises(lg.InputError, match="Both b and c write the exhibit kept"):
        publish({"c": write(tmp_path / "clash", "c", "kept")}, out, "abc")
    assert json.loads((out / "captions/b.json").read_text())["exhibits"][0]["name"] == "kept"


def test_labels_that_look_like_numbers_are_printed_as_written(tmp_path):
    table = pd.DataFrame({"version": ["1.1", "1.10", "2024.10"], "year": 2024.1, "estimate": 1 / 3})
    exhibit = Exhibit("versions", "table", "A.", "", "here", None)
    Folder(tmp_path, "one").add(exhibit, table.assign(low=0.25, high=0.5), None)
    write_report(tmp_path)
    cells = re.findall(r"<td[^>]*>(.*?)</td>", (tmp_path / "report.html").read_text("utf-8"))
    assert {"1.1", "1.10", "2024.10", "2024.1", "0.333 (0.25 to 0.5)"} <= set(cells)


@pytest.mark.parametrize(
    "row, text",
    [
        ({"x": -0.123, "low": -0.2, "high": -0.0001}, "−12.3 (−20.0 to +0.0)"),
        ({"x": 0.5, "low": None, "high": None}, "+50.0"),
        ({"x": None, "low": 0, "high": 1}, ""),
    ],
)
def test_a_printed_estimate_stands_with_its_interval_if_it_has_one(row, text):
    assert catalogue.fill("{x:+.1pt} ({low:+.1pt} to {high:+.1pt})", row) == text


@pytest.mark.parametrize("confidence, header", [(0.95, "95% "), (0.9, "90% ")])
def test_a_printed_interval_is_headed_by_its_own_level(confidence, header):
    table = lg.as_decisions(pd.DataFrame({"arm": list("abab"), "x": [0, 1, 1, 1]}), None)
    printed = catalogue.for_print(lg.effect(table, "x", "arm", confidence=confidence), {})
    assert f"Estimate ({header}interval)" in printed


def test_the_exhibits_and_numbers_of_a_deleted_notebook_go(tmp_path):
    gone = Folder(out := write(tmp_path, "b", "stale"), "c", numbers={"rate": "61%"})
    gone.save()
    publish({}, out, ["a"])
    write_report(out)
    assert not (out / "stale.csv").exists() and "61" not in (out / "numbers.tex").read_text()
