"""The report gives each verdict one place, each model one section, and a difference its interval."""

import re
from html import unescape

import pandas as pd
import pytest
from llmgames.exhibits import scoreboard
from llmgames.exhibits.folder import Folder
from llmgames.exhibits.report.claims import rows_in
from llmgames.exhibits.report.differences import pairs_in
from llmgames.exhibits.verdicts import gathered, sentence
from llmgames.measure.judging import COLUMNS
from pytest import approx
from reports import report, verdict
from statsmodels.stats.proportion import proportion_confint


@pytest.fixture(autouse=True)
def no_picture(monkeypatch):
    monkeypatch.setattr("llmgames.exhibits.folder.render", lambda _: {"png": b"", "pdf": b""})


def compare(*rows):
    ((found,),) = pairs_in(rows_in(pd.DataFrame(rows, columns=COLUMNS)))
    return found


def part(page, anchor):
    return re.search(rf'<(\w+)[^>]* id="{anchor}">.*?</\1>', page, re.DOTALL)[0]


def words(html):
    return " ".join(unescape(re.sub("<[^>]*>", "", html)).split())


def test_a_difference_has_the_interval_of_newcombes_first_example():
    first = verdict("a", 48 / 80, *proportion_confint(48, 80, method="wilson"))
    second = verdict("b", 56 / 70, *proportion_confint(56, 70, method="wilson"))
    found = compare(first, second)
    assert (found["low"], found["high"]) == approx((0.0524, 0.3339), abs=5e-5)
    assert (found["result"], found["interval"]) == ("differ", "+20.0 points (+5.2 to +33.4)")


@pytest.mark.parametrize(
    "second, result, interval",
    [
        (verdict("b", 0.53, 0.49, 0.57, verdict="too little data"),
         "not shown to differ", "−2.0 points (−7.0 to +3.0)"),
        (verdict("b", 0.56), "alike", "+1.0 points (−2.0 to +4.0)"),
        (verdict("b", 0.9, 0.8, 1, verdict="not testable"), "not compared", None),
        (verdict("b", 0.9, verdict="too little data"), "not compared", None),
        (verdict("b", None, verdict="not collected"), "not compared", None),
    ],
)  # fmt: skip
def test_two_verdicts_that_differ_are_not_a_difference(second, result, interval):
    found = compare(verdict("a", 0.55, 0.52, 0.58), second)
    assert (found["result"], found.get("interval")) == (result, interval)


@pytest.mark.parametrize(
    "first, second, said",
    [
        (verdict("a", 0.6), verdict("b", 0.8), "+20.0 points, exact for these prompts"),
        (verdict("a", 0.6), verdict("b", 0.8, 0.7, 0.9, confidence=0.99), "to +30.0), at 99% "),
        (verdict("a", 0.6, 0.55, 0.65), verdict("b", 0.8, 0.7, 0.9, confidence=0.99), "at 95% or more"),
        (verdict("a", 0.6, arms=1), verdict("b", 0.8, arms=4), "not asked under the same prompts"),
    ],
)  # fmt: skip
def test_a_difference_says_what_it_rests_on(tmp_path, first, second, said):
    assert said in words(report(tmp_path, first, second))


def test_a_cell_leads_to_all_that_is_needed_to_check_its_verdict(tmp_path):
    example = {"model": "a", "messages": [{"role": "user", "content": "Share or keep?"}]}
    facts = {"n_valid": 38, "n": 40, "reported": "People do.", "marks": "*", "example": example}
    page = report(tmp_path, verdict("a", 0.75, 0.6, 0.9, confidence=0.99, n_units=19, **facts))
    (anchor,) = re.findall('<td[^>]*><a href="#([^"]*)', part(page, "scoreboard-own"))
    card = part(page, anchor)
    wanted = [
        "75.0% (60.0 to 90.0), and its 99% interval",
        "Most share.",
        "People do.",
        "38 valid of 40",
    ]
    wanted += ["could overturn it", "Share or keep?", "holds above 50.0%", "19 independent units"]
    assert [text for text in wanted if text not in words(card)] == []
    threshold, dot = (float(re.search(f'{x}="([0-9.]+)%', card)[1]) for x in ("<rect x", "cx"))
    low, high = map(float, re.search('"bar" x1="(.*?)%" x2="(.*?)%', card).groups())
    assert [(x - threshold) / (high - threshold) for x in (low, dot)] == approx([0.25, 0.625])


def test_a_models_section_sums_the_cost_of_its_designs(tmp_path):
    run = dict.fromkeys(
        "id served access first last answer temperature settings unusable".split(), ""
    )
    run |= {"model": "a", "decisions": 1, "calls": 1, "templates": {}}
    runs = {cost: run | {"design": cost, "cost": cost} for cost in ("$1,200.50", "$0.25")}
    Folder(tmp_path, "mine", runs=runs).save()
    assert "cost about $1,200.75" in part(report(tmp_path), "model-a")


def test_names_that_differ_in_case_share_a_section_and_controls_are_in_no_tally(tmp_path):
    theirs = {"whose": "outside", "source": "Smith", "url": "https://example.org/data"}
    page = report(
        tmp_path,
        verdict("tiny", 0.9, whose="control"),
        verdict("GPT", 0.1, verdict="fails", **theirs),
        verdict("GPT", 0.9, claim="keeps", **theirs),
        verdict("gpt", 0.9),
    )
    assert re.findall('class="model" id="model-([^"]*)', page) == ["gpt", "tiny"]
    assert re.findall('id="scoreboard-([a-z]*)', page) == ["own", "outside", "control"]
    model = words(part(page, "model-gpt"))
    assert "on shares: holds in one wording (recorded here); fails in one wording (Smith)" in model
    assert "Not collected keeps" in model and 'id="differences"' not in page
    tallies = re.findall(r"(\w+) for (\d) of (\d)", words(part(page, "claim-shares")))
    assert tallies == [("holds", "1", "1"), ("fails", "1", "1")]
    assert 'href="https://example.org/data"' in page[page.index('id="references"') :]


@pytest.mark.parametrize(
    "row, ending",
    [
        (verdict("a", 0.7, 0.6, 0.8, wordings=8, requires="able"),
         "holds for a over 8 wordings: the estimate is 70.0% (60.0 to 80.0), and its 95% "
         "interval lies wholly above 50.0%; its precondition, able, holds."),
        (verdict("a", 0.7, requires="able", marks="†", note="its precondition was not tested"),
         "is 70.0%, and it lies above 50.0%; its precondition, able, was not tested."),
        (verdict("a", 0.2, 0.1, 0.3, verdict="fails"), "no part of its 95% interval lies above 50.0%."),
        (verdict("a", 0.9, 0.8, 1, verdict="fails", below=0.7), "lies between 50.0% and 70.0%."),
        (verdict("a", 0.5, 0.47, 0.53, verdict="fails"), "only for a small effect above 50.0%."),
        (verdict("a", 0.5, 0.3, 0.7, verdict="too little data"), "above 50.0% is still open."),
        (verdict("a", 0.9, verdict="not testable", note="why"), "not testable for a in one wording: why."),
        (verdict("a", None, verdict="not collected", wordings=None), "is not collected for a."),
    ],
)  # fmt: skip
def test_a_verdict_is_one_sentence_with_its_reason(row, ending):
    assert sentence(row).startswith("“Most share” ") and sentence(row).endswith(ending)


def test_a_users_report_opens_with_their_verdict_and_the_terms_come_last(tmp_path):
    page = words(report(tmp_path, verdict("mine", 0.7, 0.6, 0.8)))
    (said,) = gathered(tmp_path)["sentence"]
    assert page.index(said) < page.index("The scoreboard") < page.index("A design is one")


def test_the_scoreboard_shows_what_was_tested_and_says_what_a_control_passes(tmp_path):
    theirs = {"whose": "outside", "source": "Smith"}
    page = report(
        tmp_path,
        verdict("tiny", 0.9, whose="control"),
        verdict("tiny", 0.1, whose="control", claim="keeps", verdict="fails"),
        verdict("big", 0.9, **theirs),
        verdict("odd", 0.9, verdict="not testable", **theirs),
    )
    shown = words(part(page, "scoreboard-outside"))
    assert "shares (a control passes too) ✓ big" in shown and "odd" not in shown
    assert "✓ big Most share. All in one wording." in shown
    assert "1 not testable. No data on 1 of the 2 claims." in shown
    (ax,) = scoreboard.scoreboard(gathered(tmp_path)).axes
    assert len(ax.patches) == 3 + len(scoreboard.LOOKS)


def test_among_verdicts_over_wordings_one_in_one_wording_is_marked(tmp_path):
    untested = {"marks": "†", "requires": "able"}
    page = report(tmp_path, verdict("a", 0.9, wordings=8), verdict("b", 0.9, **untested))
    shown = words(part(page, "scoreboard-own"))
    assert "✓ a ✓ b†¹ Most share. † Its precondition, “able”, was not tested." in shown
    assert "All in one wording" not in shown
