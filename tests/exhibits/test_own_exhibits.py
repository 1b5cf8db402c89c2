"""What a user hands to `study.exhibit` reaches its files."""

import llmgames as lg
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

# y is 1 + 2x, with errors of ±1: the slope's standard error is √(8/6 × 1/2) = 0.816.
ROWS = pd.DataFrame(
    {"x": list("aaaabbbb"), "y": [0, 2, 0, 2, 2, 4, 2, 4], "pair": [1, 2, 3, 4] * 2}
)
LEVEL, GAP = (smf.ols(formula, ROWS).fit() for formula in ("y ~ 1", "y ~ C(x)"))


@pytest.fixture(autouse=True)
def results(compendium, monkeypatch):
    monkeypatch.chdir(compendium / "notebooks")
    monkeypatch.delenv("LLMGAMES_BUILD", raising=False)
    return compendium / "results"


def test_regressions_are_written_as_a_journal_prints_them(results):
    clustered = smf.ols("y ~ 1", ROWS).fit(cov_type="cluster", cov_kwds={"groups": ROWS["pair"]})
    lg.Study().exhibit("gifts", {"Level": clustered, "Gap": GAP}, "What is given.")

    heading, printed = (results / "gifts.md").read_text("utf-8").split("\n\n")
    assert "What is given. Standard errors are in brackets." in heading
    cells = [line.replace("\\", "")[2:-2].split(" | ") for line in printed.splitlines()]
    assert cells[0] == ["Term", "(1) Level", "(2) Gap"]
    assert cells[2:] == [
        ["Intercept", "2***", "1"],
        ["", "(0.577)", "(0.577)"],
        ["x: b", "", "2**"],
        ["", "", "(0.816)"],
        ["Observations", "8", "8"],
        ["Clusters", "4", ""],
        ["R²", "0.000", "0.500"],
    ]
    assert "x: b &  & 2{*}{*} \\\\" in (results / "gifts.tex").read_text("utf-8")
    slope = pd.read_csv(results / "gifts.csv").query("term == 'x: b'")
    assert list(slope["value_2"]) == approx([2, (8 / 6 / 2) ** 0.5], rel=1e-5)
    assert slope["p_2"].iloc[0] == approx(0.0498, abs=1e-4)  # t = √6, with 6 degrees of freedom


def test_a_list_of_regressions_is_headed_by_their_outcomes(results):
    lg.Study().exhibit("gifts", [LEVEL, GAP], "What is given.")
    assert "| Term | (1) y | (2) y |" in (results / "gifts.md").read_text("utf-8")


@pytest.mark.parametrize("name", ["a b", "../up", "numbers", "verdicts", "Scoreboard"])
def test_a_name_that_cannot_have_its_own_files_is_refused(name):
    with pytest.raises(lg.InputError, match="cannot name an exhibit"):
        lg.Study().exhibit(name, ROWS, "Mine.")
