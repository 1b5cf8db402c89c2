"""The commands, run on the studies' notebooks against mock models."""

import json
import re

import llmgames as lg
import pandas as pd
import pytest
from examples import enrol, in_process, succeeds
from matplotlib.image import imread

DEPTHS = {f"depth-{k}": k for k in range(1, 8)}


def planted(seen):
    """Right against stated levels below its own, and otherwise at its own level."""
    text = seen.prompt
    if "schema" in str(seen.body.get("response_format")):
        options = seen.body["response_format"]["json_schema"]["schema"]["properties"]["choice"][
            "enum"
        ]
        choice = options[seen.body["seed"] % 2]
        return "I pass." if seen.body["model"] == "silent" else json.dumps({"choice": choice})
    if (depth := DEPTHS.get(seen.body["model"])) is None:
        return "I would rather talk about something else."
    games = {
        "shekels": lg.MoneyRequest(),
        "row": lg.UnlabeledMatrix(),
        "8761": lg.BeautyContest(1250, 8761, 0.9),
    }
    game = next((game for word, game in games.items() if word in text), lg.BeautyContest())
    if stated := re.search(r"is level (\d)\.", text):
        depth = min(depth, int(stated[1]) + 1)
    if "reasoning_steps" not in text:
        return f"<response>{game.level(depth)}</response>"
    steps = [
        {"level": k, "reasoning": "A Nash mix.", "chosen_number": game.level_mix(k)[0]}
        for k in range(depth + 2)
    ]
    return f"<response>{json.dumps({'reasoning_steps': steps, 'final_decision': game.level(depth)})}</response>"


@pytest.mark.slow
def test_eight_planted_models_come_out_of_the_first_studys_notebooks(compendium, server):
    server.answer = planted
    for name, size in DEPTHS.items():
        enrol(compendium, server, name, extra=f'family = "planted"\nsize = {size}')
    enrol(compendium, server, "silent", extra='temperature = "ignored"\nmost_unusable = 1')
    chosen = ["00", "01", "02", "03", "04", "--models", ",".join([*DEPTHS, "silent"])]
    succeeds(compendium, "collect", *chosen, "-p", "trials=1")
    sent = len(server.seen)
    succeeds(compendium, "paper", *chosen)
    results = compendium / "results"
    assert len(server.seen) == sent and not (compendium / "figures").exists()

    def table(name):
        return pd.read_csv(results / f"agents_{name}.csv").set_index("model")

    right = (
        table("fig1_best_response")
        .query("panel == '11–20 game'")["estimate"]
        .groupby("model")
        .sum()
    )
    assert right[list(DEPTHS)].to_dict() == DEPTHS
    assert (
        table("table4_opponents")["mean_level"].groupby("model").mean()[list(DEPTHS)].to_dict()
        == DEPTHS
    )
    traced = table("table3_backtracking")
    assert (
        traced["tau"][list(DEPTHS)].to_dict()
        == (traced["first_terminal"][list(DEPTHS)] - 1).to_dict()
        == DEPTHS
    )
    assert set(traced["backtracking"][list(DEPTHS)]) == {1}
    assert set(table("table4_opponents")["modal_level"]["silent"]) == {"no valid replies"}
    page = (results / "report.html").read_text("utf-8")
    assert "silent 0 of 60" in page and "silent is left out, as it refuses or ignores" in page
    assert len(figures := list(results.glob("agents_*.png"))) == 10
    assert all(max(imread(figure).shape) < 2000 for figure in figures)


@pytest.mark.slow
def test_sampled_models_run_through_the_second_study_and_the_findings(compendium, server):
    server.answer = planted
    enrol(compendium, server, "depth-3", "silent", extra="most_unusable = 1")
    chosen = ["--models", "depth-3,silent", "-p", "rounds=3"]
    succeeds(compendium, "collect", "05", "06", "08", *chosen, "-p", "trials=1")
    succeeds(compendium, "collect", "05", *chosen, "-p", "trials=4")
    succeeds(compendium, "paper", *chosen, "--out", "out")
    rates = pd.read_csv(compendium / "out/stag_fig1_replication.csv").set_index("model")
    assert (
        rates.loc[["depth-3", "silent"], ["completed", "started"]].to_numpy().tolist()
        == [[16, 16]] * 2 + [[0, 16]] * 2
    )
    page = (compendium / "out/report.html").read_text("utf-8")
    assert "depth-3 16 of 16 (self), 16 of 16 (pair); silent 0 of 16 (self)" in page
    findings = pd.read_csv(compendium / "out/findings.csv").set_index(["model", "claim"])
    assert set(findings["verdict"]["silent"]) == {"too little data", "not collected"}
    assert findings["verdict"]["GPT-4o-mini", "the responsibility effect"] == "holds"


def test_prompts_in_the_first_studys_form_run_from_a_folder(compendium, server, tmp_path):
    enrol(compendium, server, "mine", extra="most_unusable = 1")  # 17 is no guess from 1250 up
    (folder := tmp_path / "theirs").mkdir()
    (folder / "depth_beauty.txt").write_text(
        "```\n\n--- SYSTEM\nThey are level {COMPETITION_DEPTH}.\n--- USER\n{N_PARTICIPANTS} of you pick "
        "{MIN_RANGE}-{MAX_RANGE} by $\\text{mean}$ from {{A, B}}.\n```"
    )
    (folder / "opponent_beauty.txt").write_text(
        '-- SYSTEM\n{\n  "steps": [{"a": 1}]\n}\n--- USER\nAll {OPPONENT_TYPE}s.'
    )
    succeeds(
        compendium, "collect", "01", "02", "--models", "mine", "--prompts", folder, "-p", "trials=1"
    )
    prompts = {seen.prompt for seen in server.seen}
    assert "They are level 4.\n11 of you pick 1250-8761 by $\\text{mean}$ from {A, B}." in prompts
    assert (
        len(server.seen) == 10 + 2 * 10 + 10 + 5 + 3 * 2
    )  # the arms that change nothing are dropped
    assert '{\n  "steps": [{"a": 1}]\n}\nAll humans.' in prompts


@pytest.mark.slow
def test_a_model_with_no_replies_is_told_how_to_collect_them(compendium, server):
    enrol(compendium, server, "mine")
    done = in_process(compendium, "paper", "02", "--models", "mine")
    assert done.returncode == 1
    assert re.search("lacks all 510 replies of mine.*llmgames collect --models mine", done.stderr)


@pytest.mark.slow
def test_a_studys_notebook_makes_a_package_that_rebuilds(compendium, server):
    server.answer = planted
    enrol(compendium, server, "depth-3")
    chosen = ["02", "--only", "depth-3", "-p", "trials=1"]
    succeeds(compendium, "collect", *chosen)
    assert "rebuilds the same tables" in succeeds(compendium, "package", "out.zip", *chosen).stdout
