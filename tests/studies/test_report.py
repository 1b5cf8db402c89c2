"""A reader can follow the report from a claim to its figure, its prompt and its numbers."""

import json
import re
import shutil
from base64 import b64decode
from html import unescape

import llmgames as lg
import pandas as pd
import pytest
from browser import NONE
from examples import ROOT
from llmgames.exhibits import catalogue
from llmgames.exhibits.draw import Canvas
from llmgames.exhibits.folder import contents
from llmgames.exhibits.report import checklist, write_report
from studies import replication
from studies.responsibility import figures as stag
from studies.responsibility import original
from studies.responsibility import stag as measures

SHIPPED = catalogue.entries(ROOT / "notebooks", "studies")


@pytest.fixture
def figures(tmp_path):
    return shutil.copytree(ROOT / "figures", tmp_path / "figures")


def built(folder, **options):
    write_report(folder, **options)
    return (folder / "report.html").read_text("utf-8")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return built(shutil.copytree(ROOT / "figures", tmp_path_factory.mktemp("all") / "figures"))


def section(page, anchor):
    return re.search(f'<section[^>]* id="{anchor}">.*?</section>', page, re.DOTALL)[0]


def test_every_claim_names_exhibits_and_only_real_ones():
    named = pd.read_csv(ROOT / "figures/verdicts.csv")["exhibits"]
    assert named.notna().all() and set(" ".join(named).split()) <= SHIPPED.keys()


def test_the_persona_claim_leads_to_its_figure_its_prompt_and_its_numbers(page):
    claim = section(page, "claim-personas")
    assert "Wyatt (2025)" in claim and 'href="#exhibit-stag_fig2_persona_effects"' in claim
    exhibit = section(page, "exhibit-stag_fig2_persona_effects")
    assert "condition = <b>introvert</b>" in exhibit and "The move drawn" in exhibit
    assert re.search("<pre>[^<]*introvert", exhibit)
    numbers = b64decode(re.search('data:text/csv[^,]*,([^"]*)', exhibit)[1])
    assert numbers == (ROOT / "figures/stag_fig2_persona_effects.csv").read_bytes()


def test_every_link_has_its_target_and_the_page_is_one_file(page):
    targets = re.findall(r'(?:href="(?!https:)|src=")(?!data:)([^"]*)', page)
    assert targets and set(targets) <= {f"#{name}" for name in re.findall(' id="([^"]*)', page)}


def test_it_opens_with_the_findings_and_what_replicated_and_ends_with_the_terms(page):
    order = "exhibit-headlines", "exhibit-replication", "try", "scoreboard", "exhibits", "terms"
    places = [page.index(f'id="{name}"') for name in order]
    assert places == sorted(places)
    assert section(page, "exhibit-headlines").count('href="#exhibit-') == 5
    assert "<img" in section(page, "exhibit-headlines")
    assert section(page, "exhibit-replication").count('href="#exhibit-') == 21


def test_a_models_section_links_every_exhibit_that_has_it(page):
    tables = {path.stem: pd.read_csv(path) for path in ROOT.glob("figures/frontier_*.csv")}
    names = [name for name, rows in tables.items() if "GPT-4o" in set(rows.get("model", []))]
    model = section(page, "model-gpt-4o")
    assert len(names) > 5 and [name for name in names if f"#exhibit-{name}" not in model] == []


def test_the_page_and_the_csv_give_a_verdict_in_the_same_words(figures):
    page = unescape(built(figures))
    assert all(said in page for said in pd.read_csv(figures / "verdicts.csv")["sentence"])


@pytest.mark.parametrize(
    "verdicts, result",
    [
        ([], "not tested"),
        ([(original.SOURCE.name, "holds")], "reproduced"),
        (
            [(original.SOURCE.name, "holds"), ("other", "fails")],
            "not replicated in the models tested",
        ),
        ([("other", "holds"), ("other", "not testable")], "replicates in part"),
        ([("other", "holds")], "replicates"),
        ([("other", "too little data")], "undecided"),
    ],
)
def test_only_other_data_can_replicate_a_result(verdicts, result):
    assert replication.result(pd.DataFrame(verdicts, columns=["source", "verdict"])) == result


def test_a_model_of_several_sources_has_one_section_that_says_where_they_disagree(page):
    model = section(page, "model-gpt-4o")
    assert "disagree on self-limited depth" in model
    assert all(
        f"In the data of {name}" in model for name in ("econ-bench", "GAMA-Bench", "FAIRGAME")
    )


def test_the_responsibility_effect_is_in_points_wherever_it_stands(page):
    assert "+14.9 points (+9.4 to +20.3)" in section(page, "model-gpt-4o-mini")
    assert "0.15 (0.09" not in page


def test_our_prompt_is_not_passed_off_as_that_of_others_numbers(page):
    assert "their sources' own prompts" in section(page, "exhibit-stag_fig1_replication")
    assert "their sources' own prompts" not in section(page, "exhibit-surface_summary")


def test_an_exhibit_says_which_of_its_models_are_controls(page):
    said = "which cannot play:</b> SmolLM2-360M, SmolLM2-1.7B."
    assert said in section(page, "exhibit-stag_fig1_replication")
    assert "cannot play" not in section(page, "exhibit-frontier_depth")


def test_every_source_is_among_the_references_with_its_link(page):
    references = page[page.index('id="references"') :]
    sources = pd.read_csv(ROOT / "data/reference/computed/frontier_sources.csv")
    studies = re.findall(r"url: (\S+)", (ROOT / "CITATION.cff").read_text("utf-8"))
    assert [url for url in [*sources["url"], *studies] if f'href="{url}"' not in references] == []
    assert all(citation in unescape(references) for citation in sources["citation"])


def test_an_exhibits_example_comes_from_the_cell_that_its_entry_names():
    exhibits = [each for own in contents(ROOT / "figures").values() for each in own["exhibits"]]
    shown = [(each, SHIPPED[each["name"]].shows) for each in exhibits]
    wrong = [
        each["name"]
        for each, labels in shown
        if labels and any(each["example"]["cell"].get(k, v) != v for k, v in labels.items())
    ]
    assert len(shown) > 50 and wrong == []


def test_we_answer_the_checklist_only_for_a_report_that_is_all_ours(figures, page):
    shutil.rmtree(figures / "captions/verdicts")  # they take the longest to draw
    blank = "For the author to fill in"
    assert blank not in built(figures, usual=True)
    assert page.count(blank) == 5
    path = figures / "captions/11_protocol.json"
    content = json.loads(path.read_text("utf-8"))
    content["runs"][0]["control"] = False
    path.write_text(json.dumps(content))
    page = built(figures, answers={"funding": "A grant."}, usual=True)
    assert page.count(blank) == 4 and "A grant." in page


def test_a_misspelt_checklist_item_is_named(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / checklist.FILE).write_text('fundng = "None."')
    with pytest.raises(lg.InputError, match="Did you mean 'funding'"):
        checklist.answers_in(tmp_path)


def test_a_printed_gap_comes_with_the_interval_of_its_effect():
    choices = {"self": ["Stag"] * 10 + ["Hare"] * 30, "pair": ["Stag"] * 30 + ["Hare"] * 10}
    table = pd.DataFrame(choices).melt(var_name="role", value_name="choice").rename_axis("match")
    same = {"model": "a", "condition": "base", "status": "valid", "scripted": False}
    rows = table.reset_index().assign(other_choice="Stag", **same)
    hunts = measures.marked(lg.as_decisions(rows, "match", ["role"]))
    (ax,) = stag.roles(Canvas(["a"], ["a"]), measures.rates(hunts)).axes
    # Agresti and Caffo: 31/42 less 11/42, with a standard error of 0.097
    assert [text.get_text() for text in ax.texts] == ["+50.0 (28.3 to 66.9)"]


@pytest.mark.slow
def test_the_shipped_report_fits_a_phone_and_stands_alone(browse, figures):
    write_report(figures)
    found = browse(figures)
    assert found["faults"] == NONE and found["links"] > 300
