"""What was written against release 6b2ebcd still runs, and what it stored still opens.

All of `release_6b2ebcd/` came from that commit's library. It is never edited to pass.
"""

import inspect
import io
import json
import os
import re
import runpy
import shutil
import subprocess
import zipfile
from collections import defaultdict
from hashlib import sha256

import httpx
import llmgames as lg
import pandas as pd
import pytest
from examples import ROOT, llmgames, records
from matplotlib.figure import Figure

STORED = ROOT / "tests/release_6b2ebcd"
SIGNATURES = json.loads((STORED / "signatures.json").read_text())
DESIGNS = [path.stem for path in sorted(STORED.glob("decisions/*.csv"))]
OLD_URL = "http://127.0.0.1:40501"  # where the mock server was when the compendium was stored


def succeeds(folder, *arguments):
    done = llmgames(folder, *arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_todays_notebooks_ask_a_users_model_for_its_keys(compendium, server):
    def by_seed(seen):
        choice = ["Stag", "Hare"][seen.body.get("seed", 0) % 2]
        return json.dumps({"choice": "Option A" if "Option A" in seen.prompt else choice})

    folder, server.answer = compendium, by_seed
    with (folder / "data/models.toml").open("a") as roster:
        roster.write(f'[mine]\nid = "openai/mine"\napi_base = "{server.url}/v1"\n')
        roster.write("most_unusable = 1\n")  # it answers Stag or Hare in every game
    released = STORED.with_name("release_0a0d5b7") / "compendium/notebooks/own.ipynb"
    shutil.copy(released, folder / "notebooks/template.ipynb")  # today's asks in other words
    notebooks = [*(f"0{number}" for number in range(1, 9)), "11", "template"]
    succeeds(folder, "collect", *notebooks, "--only", "mine", "-p", "trials=1", "-p", "rounds=3")
    keys = defaultdict(list)
    for record in records(folder / "data/replies/local"):
        keys[record["address"]["design"]].append(record["key"])
    found = {
        design: f"{len(own)} {sha256(' '.join(sorted(own)).encode()).hexdigest()[:16]}"
        for design, own in keys.items()
    }
    pinned = json.loads((STORED / "keys.json").read_text())
    assert {design: found.get(design) for design in pinned} == pinned


# A compendium that it made


@pytest.fixture
def mine(tmp_path, server):
    """A copy of the stored compendium, whose roster points to today's mock server."""
    folder = shutil.copytree(STORED / "compendium", tmp_path / "mine")
    roster = folder / "data/models.toml"
    roster.write_text(roster.read_text().replace(OLD_URL, server.url))
    return folder


def account(model, url):
    """Where a pending batch of format 1 is to be asked after."""
    base = f"{url}/v1" if model.startswith("openai/") else url
    return sha256(json.dumps([model, None, base], separators=(",", ":")).encode()).hexdigest()


def move_batches(folder, server):
    """Gives the server each pending batch. In the file, only the address and the id change."""
    with httpx.Client(base_url=f"{server.url}/v1", trust_env=False) as client:
        for path in folder.glob("data/replies/local/*.batch"):
            batch, bodies = json.loads(path.read_text()), {}
            for name, request in batch["requests"].items():
                model, sent = request["record"]["model"], request["record"]["sent"]
                bodies[name] = {"model": model.split("/")[1], "messages": sent["messages"]}
            assert batch["account"] == account(model, OLD_URL)
            remote = submit(client, model, batch["token"], bodies)
            batch |= {"account": account(model, server.url), "remote": remote}
            path.write_text(json.dumps(batch))


def submit(client, model, token, bodies):
    if model.startswith("anthropic/"):
        requests = [{"custom_id": name, "params": body} for name, body in bodies.items()]
        headers = {"anthropic-version": "2023-06-01"}
        made = client.post("/messages/batches", json={"requests": requests}, headers=headers)
        return made.json()["id"]
    endpoint = "/v1/chat/completions"
    lines = [
        json.dumps({"custom_id": name, "method": "POST", "url": endpoint, "body": body})
        for name, body in bodies.items()
    ]
    upload = {"file": ("requests.jsonl", "\n".join(lines).encode())}
    file = client.post("/files", data={"purpose": "batch"}, files=upload).json()["id"]
    batch = {"input_file_id": file, "endpoint": endpoint, "completion_window": "24h"}
    return client.post("/batches", json=batch | {"metadata": {"llmgames": token}}).json()["id"]


@pytest.mark.parametrize("name", DESIGNS)
def test_its_log_gives_the_same_decisions_in_every_protocol_and_buys_nothing(mine, server, name):
    designs = runpy.run_path(str(mine / "notebooks/designs.py"))["DESIGNS"]
    design = next(design for design in designs if design.name == name)
    model, log = server.model("openai/live", name="live"), mine / "data/replies"
    assert lg.plan(design, [model], log)["calls"].sum() == 0
    written = lg.run(design, [model], log).to_csv(index=False)
    old, new = pd.read_csv(STORED / f"decisions/{name}.csv"), pd.read_csv(io.StringIO(written))
    old = old.drop(columns=["design_factors", "design_balance"])  # `cell` and `arm` say that now
    pd.testing.assert_frame_equal(new[list(old)], old, check_dtype=False)
    assert not server.seen


def test_its_export_opens_with_its_design(mine):
    design = next(
        d for d in runpy.run_path(str(mine / "notebooks/designs.py"))["DESIGNS"] if d.name == "arms"
    )
    table = lg.read_decisions(STORED / "decisions/arms.csv", design.conditions[0].game)
    today = lg.run(design, [lg.Model("openai/live", name="live")], mine / "data/replies")
    columns = ["weight", "cell", "arm", "kind", "min_choice"]
    pd.testing.assert_frame_equal(table[columns], today[columns], check_dtype=False)
    assert table["unit"].nunique() == today["unit"].nunique()


def test_its_pending_batches_are_taken_in_and_not_bought_again(mine, server):
    answered = []
    server.answer = lambda seen: answered.append(seen) or "<response>13</response>"
    move_batches(mine, server)
    factors = {"opponent": ["a stranger", "a friend"]}
    prompt = lg.Prompt.read(mine / "data/prompts/requests.txt")
    design = lg.Design("requests", lg.MoneyRequest(), prompt, factors, trials=3)
    ids = "openai/open", "anthropic/anthro"
    models = [server.model(id, price=(1, 10), max_tokens=100) for id in ids]
    log = mine / "data/replies"
    assert lg.plan(design, models, log)["calls"].sum() == 0
    table = lg.run(design, models, log, collect=True, budget=1, batch=True, wait=True)
    assert list(table["choice"]) == [17, 13, 13] * 4
    assert len(answered) == 8 and not server.seen


def test_its_import_opens_whole(mine, monkeypatch):
    monkeypatch.chdir(mine)
    monkeypatch.delenv("LLMGAMES_BUILD", raising=False)
    study, factors = lg.Study(["old"]), {"opponent": ["a stranger", "a friend"]}
    table = study.run(lg.Design("requests", lg.MoneyRequest(), study.prompt("requests"), factors))
    assert table[["model", "opponent", "reply", "status"]].to_numpy().tolist() == [
        ["old", "a friend", "<response>19</response>", "valid"],
        ["old", "a friend", "No idea.", "unreadable"],
        ["old", "a stranger", "<response>12</response>", "valid"],
    ]
    assert list(table["choice"].dropna()) == [19, 12]


@pytest.mark.slow
def test_its_commands_and_flags_work_on_its_compendium(mine, server, tmp_path):
    answered = []
    server.answer = lambda seen: answered.append(seen) or "<response>13</response>"
    move_batches(mine, server)
    succeeds(mine, "collect", "mine", "--budget", 1, "--batch", "--wait")
    assert len(answered) == 8 and not server.seen

    (file := tmp_path / "earlier.csv").write_text("text\n<response>20</response>\n")
    columns = ["--map", "reply=text", "--set", "opponent=a friend", "--notebook", "mine"]
    succeeds(mine, "import", file, "--design", "requests", "--model", "old", *columns, "--replace")
    succeeds(mine, "paper", "mine", "--models", "old", "--out", "out")
    means = pd.read_csv(mine / "out/requests.csv").set_index("model")["estimate"].dropna().to_dict()
    assert means == pytest.approx({"open": 43 / 3, "anthro": 43 / 3, "old": 20}, abs=1e-3)
    assert (mine / "out/report.html").is_file()

    succeeds(mine, "export", "--format", "csv,dta,parquet", "--out", "tables")
    assert len(pd.read_stata(mine / "tables/requests.dta")) == 12
    assert len(pd.read_parquet(mine / "tables/relay.parquet")) == 6
    assert "payoff" in set(pd.read_csv(mine / "tables/codebook.csv")["column"])
    succeeds(mine, "package", "out.zip", "mine")
    assert any(name.endswith("mine.ipynb") for name in zipfile.ZipFile(mine / "out.zip").namelist())
    succeeds(mine, "notebooks", "mine")
    assert "The mean request." in json.dumps(
        json.loads((mine / "notebooks/mine.ipynb").read_text("utf-8"))["cells"][-1]["outputs"]
    )
    assert len(answered) == 8 and not server.seen

    (prompts := tmp_path / "prompts").mkdir()
    (prompts / "requests.txt").write_text("--- USER\nAgainst {opponent}. {answer}")
    chosen = ["--design", "requests", "--only", "open", "--prompts", prompts]
    assert re.search(r"requests.* open .*\b8\b", succeeds(mine, "plan", *chosen, "--size", "full"))
    succeeds(mine, "collect", *chosen, "-p", "trials=1", "--budget", 1)
    assert [seen.prompt[:7] for seen in server.seen] == ["Against"] * 2


@pytest.mark.slow
def test_init_and_sources_keep_their_arguments(tmp_path):
    succeeds(tmp_path, "init", "new")
    assert (tmp_path / "new/notebooks/template.ipynb").is_file()
    assert llmgames(tmp_path, "init", "new").returncode == 1
    assert "--from" in succeeds(tmp_path / "new", "sources", "--help")


def test_its_make_targets_pass_on_their_variables():
    values = "NOTEBOOKS=01 MODELS=a ONLY=b PROMPTS=c SIZE=full P=d=1 OUT=e BUDGET=5 BATCH=1 WAIT=1"
    chosen = "01;--models a;--only b;--prompts c;--size full;-p d=1"
    expected = {
        "paper": f"{chosen};--out e",
        "plan": chosen,
        "collect": f"{chosen};--budget 5;--batch;--wait",
        "export": f"{chosen};--format dta;--out e",
        "package": f"package e;{chosen}",
        "sources": "--from f",
        "notebooks": "01",
    }
    others = "install test lint lab bench".split()
    command = ["make", "--dry-run", *expected, *others, *values.split(), "FORMAT=dta", "FROM=f"]
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    for target, parts in expected.items():
        line = re.search(f"llmgames {target} .*", done.stdout.replace('"', ""))[0]
        assert [part for part in parts.split(";") if part not in line] == [], target


# The names of its docs/api.md


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_name_takes_the_arguments_that_it_took(name):
    function, pin = lg, SIGNATURES[name]
    for part in name.split("."):
        function = getattr(function, part)
    signature = inspect.signature(function)
    positional, keywords = pin["positional"].split(), pin["keywords"].split()
    bound = signature.bind(*positional, **dict.fromkeys(keywords)).arguments
    assert [bound[each] for each in positional] == positional
    signature.bind(**dict.fromkeys(positional + keywords))
    if function is not lg.Model:  # whose signature lists as required what it works out itself
        signature.bind(*positional[: pin["required"]])


def test_its_errors_keep_their_family():
    errors = lg.InputError, lg.LogError, lg.MissingRepliesError, lg.CollectionError
    assert all(issubclass(error, lg.LLMGamesError) for error in errors)
    assert issubclass(lg.InputError, ValueError) and issubclass(lg.BudgetError, lg.CollectionError)


def test_its_games(tmp_path):
    hunt, money = lg.StagHunt({"Stag": "A", "Hare": "B"}, reverse=True), lg.MoneyRequest()
    assert set(hunt.actions(1)) == {"Stag", "Hare"} and hunt.payoff("Stag", "Hare", 2) == 1
    assert hunt.best_response({"Stag": 0.9, "Hare": 0.1}) == "Stag"
    assert hunt.regret("Hare", "Stag") == 1 and hunt.symmetric_equilibrium()["Stag"] == 7 / 8
    assert (money.level(3), list(money.level_mix(3))) == (17, [17])
    assert lg.BeautyContest(0, 90, 2 / 3, 11).level(1) == pytest.approx(30)
    assert len(lg.UnlabeledMatrix().actions(2)) == 6
    assert lg.PublicGoods(4, 20, 1.6).payoff(0, 20) == pytest.approx(44)
    assert lg.Dictator(100).payoffs({1: 30}) == {1: 70, 2: 30}
    assert lg.Ultimatum(100).payoffs({1: 40, 2: "Accept"}) == {1: 60, 2: 40}
    assert lg.Trust(10, 3).payoffs({1: 4, 2: 5}) == {1: 11, 2: 7}
    (file := tmp_path / "payoffs.csv").write_text(";Share;Keep\nShare;3, 3;0, 5\nKeep;5, 0;1, 1\n")
    game = lg.MatrixGame.read(file).relabel({"Share": "X", "Keep": "Y"}, True)
    assert game.pure_equilibria() == [("Keep", "Keep")]
    assert lg.parse("<response>X</response>", game).choice == "Share"


class Patient(lg.Script):
    def choose(self, turn):
        return "Stag" if len(turn.history) < 3 else "Hare"


@pytest.mark.parametrize(
    "script, moves",
    [
        (lambda: lg.Fixed("Stag"), "SSSS"),
        (lambda: lg.Cycle(["Hare", "Stag"]), "HSHS"),
        (lambda: lg.Switch("Stag", "Hare", 3), "SSHH"),
        (lambda: lg.Random("Hare", lambda cell: 1), "HHHH"),
        (lambda: lg.Repeat("Hare"), "HHHH"),
        (lambda: lg.Copy("Hare"), "HSHS"),
        (lambda: lg.Oppose("Hare"), "HHSH"),
        (lambda: lg.BestRespond("Stag"), "SSHS"),
        (lambda: lg.Grim("Stag", "Hare"), "SSHH"),
        (lambda: lg.LevelK(1), "HHHH"),
        (Patient, "SSSH"),
    ],
)
def test_its_scripts(script, moves):
    rival, prompt = lg.Cycle(["Stag", "Hare"]), lg.Prompt("{history} {answer}")
    design = lg.Design("d", lg.StagHunt(), prompt, trials=1, rounds=4, against=rival)
    assert "".join(lg.run(design, [script()]).query("seat == 1")["choice"].str[0]) == moves


def dilemma(trials=20):
    """A script that shares with friends alone, and its design."""
    game = lg.MatrixGame({"Share": {"Share": 3, "Keep": 0}, "Keep": {"Share": 5, "Keep": 1}})
    parts = {"tone: plain": "Play.", "tone: formal": "Take part."}
    prompt = lg.Prompt("{tone} You face {rival}. {answer}", parts=parts)
    design = lg.Design("dilemma", game, prompt, {"rival": ["stranger", "friend"]}, trials)
    return design, lg.Random("Share", lambda cell: float(cell["rival"] == "friend"))


def test_its_designs_and_plans(log):
    design, _ = dilemma()
    assert list(design.prompt.wordings) == ["tone"] and len(design.prompt.texts("tone")) == 2
    assert (len(design.cells), len(design.surface().cells), len(design.arms)) == (2, 4, 1)
    assert len(design.surface(2, over=(), seed=1).cells) == 4
    assert "You face friend." in design.messages(rival="friend")[0]["content"]
    model = lg.Model("openai/mine", price=(0, 1000), max_tokens=100)
    plan = lg.plan(design.with_trials(5), [model], log).iloc[0]
    assert (plan["calls"], plan["usd_worst"]) == (10, pytest.approx(1))
    columns = "usd_likely budget seconds reply_tokens basis price tokens_low tokens_high usd_low"
    assert {*columns.split(), "usd_high"} <= set(plan.index)
    with pytest.raises(lg.MissingRepliesError):
        lg.run(design, [model], log)


def test_its_measures():
    design, script = dilemma()
    table = lg.run(design.surface(), [script])
    table["shares"] = table["choice"] == "Share"
    assert list(lg.average(table, "shares", "rival", scripts=True)["estimate"]) == [0, 1]
    for method in "auto", "padded", "welch":
        options = {"bounds": (0, 1), "method": method, "scripts": True}
        row = lg.effect(table, "shares", "rival", **options).iloc[0]
        assert 0.8 < row["low"] < row["estimate"] == row["high"] == 1 and row["units"] == 80
    columns = "p p_holm n n_valid method n_valid_baseline n_valid_level worst_low worst_high"
    assert set(columns.split()) <= set(row.index)
    assert lg.effect(table, "shares", "rival", scripts=True, confidence=0.9)["confidence"][0] == 0.9
    assert list(lg.wording_effects(table, "shares", "rival", ["tone"])["estimate"]) == [1, 1]
    pilot = lg.as_decisions(pd.DataFrame({"x": [True, False] * 50}), None)
    assert lg.matches_needed(pilot, "x", 0.1, 0.8, 10)["matches"][0] == pytest.approx(388, abs=6)
    choices, game = lg.as_decisions(pd.DataFrame({"choice": [18] * 30}), None), lg.MoneyRequest()
    assert lg.fit(choices, game, levels=3).set_index("parameter")["estimate"]["level 2"] > 0.99
    assert "tau" in set(lg.fit(choices, game, model="ch")["parameter"])


def test_its_tournaments():
    design = lg.Design("d", lg.StagHunt(), lg.Prompt("{history} {answer}"), trials=1, rounds=2)
    table = lg.tournament(design, [lg.Fixed("Stag"), lg.Fixed("Hare")])
    scores = lg.scores(table)
    assert sorted(scores.query("seat == 1")["estimate"]) == [2, 16, 16, 18]
    assert isinstance(lg.heat_map(scores, seat=1), Figure)
    assert lg.transcript(table, match=1).shape == (2, 4)


def test_its_readers(tmp_path):
    game = lg.MoneyRequest()
    assert lg.parse("<response>21</response>", game).status == "illegal"
    assert lg.parse("<response>17</response>", game, finish="length").status == "truncated"
    assert lg.parse("seventeen", game, parser=lambda text: 17).choice == 17
    (file := tmp_path / "old.csv").write_text("llm,response\nmine,17\nmine,Hard to say\n")
    assert list(lg.read_choices(file, game)["status"]) == ["valid", "unreadable"]
    table = lg.read_decisions(file, game, {"reply": "response", "model": "llm"})
    assert list(table.iloc[0][["model", "choice", "status"]]) == ["mine", 17, "valid"]


def test_its_study(mine, monkeypatch):
    monkeypatch.chdir(mine)
    monkeypatch.delenv("LLMGAMES_BUILD", raising=False)
    (mine / "data/reference").mkdir()
    (mine / "data/reference/people.csv").write_text("rate,origin\n0.5,a paper\n")
    study = lg.Study(["live"], prompts="data/prompts", size="full")
    assert study.trials(3, 40) == 40 and study.reference("people")["rate"][0] == 0.5
    assert isinstance(study.prompt("requests"), lg.Prompt) and study.overrides("requests")
    assert study.models == [study.model("live")] and study.shipped("live") == []

    design = runpy.run_path("notebooks/designs.py")["DESIGNS"][3]
    table = study.run(design, [lg.Fixed("Stag")], recorded=["live"], only=lambda model: True)
    assert study.designs == {"weighed": design} and study.weighs(study.model("live"), design)
    assert study.example(table) and "weighed." in study.show(table).data and study.canvas

    means = lg.average(table, "payoff")
    study.exhibit("means", means, "Payoffs.", table, title="Means", columns={"Who": "{model}"})
    assert "| live" in (mine / "results/means.md").read_text("utf-8")
    assert study.quote("half", 0.5, ".0%") == "50%"
    assert "live played." in study.tell(means, "{model} played.").data
    assert "So it is." in study.say(["So it is."]).data

    design, script = dilemma(2)
    table = lg.run(design.surface(), [script])
    effects = lg.wording_effects(table.assign(x=table["choice"] == "Share"), "x", "rival", ["tone"])
    study.exhibit("curve", effects, "Effects.", figure=study.curve(effects, ["tone"], "Points"))
    assert (mine / "results/curve.png").is_file()
