"""From a user's results to what they hand in."""

import gzip
import hashlib
import json
import re
import shlex
import tomllib
import zipfile
from importlib.metadata import version

import llmgames as lg
import nbformat
import pandas as pd
import pytest
from examples import in_process, records, request_design, succeeds
from llmgames.study.declared import DeclaredDesign
from llmgames.study.replaying import Replay
from llmgames.submission import codebook, contents
from llmgames.submission.export import export

KEY = "a-key-that-must-stay-here"
ROUND = lg.Prompt("{this_round} {answer}")
FORMATS = ["csv", "dta", "parquet"]


def exported(folder, design, decisions):
    export([Replay(DeclaredDesign(design), decisions)], FORMATS, folder)
    readers = pd.read_csv, pd.read_stata, pd.read_parquet
    return [
        read(folder / f"{design.name}.{kind}") for read, kind in zip(readers, FORMATS, strict=True)
    ]


@pytest.mark.parametrize(
    "design, script",
    [
        (request_design(), lg.Random()),
        (request_design(explain="trace"), lg.LevelK(2)),
        (
            lg.Design("talk", lg.StagHunt(), ROUND, trials=2, stages=[lg.Talk(), lg.Belief()]),
            lg.Copy(),
        ),
        (lg.Design("split", lg.Ultimatum(), ROUND, trials=3), lg.Random()),
        (lg.Design("guess", lg.BeautyContest(), lg.Prompt("{answer}"), trials=2), lg.LevelK(1)),
    ],
    ids=["one shot", "traced", "stages", "mixed choices", "thirds"],
)
def test_each_format_holds_the_same_decisions_and_the_codebook_every_column(
    tmp_path, design, script
):
    decisions = lg.run(design, [script])
    for table in exported(tmp_path, design, decisions):
        assert [name for name in table if name != "true_or_false"] == list(decisions)
        assert list(table["choice"].astype(str)) == list(decisions["choice"].astype(str))
        assert list(table["payoff"]) == pytest.approx(list(decisions["payoff"]), nan_ok=True)
    book = pd.read_csv(tmp_path / "codebook.csv")
    assert list(book["column"]) == list(decisions) and "imported file" not in str(
        set(book["meaning"])
    )


def test_text_and_odd_names_survive_an_export(tmp_path, server, collect):
    said = '=1+1, "鹿"\r\n' + "long " * 1000 + '{"choice": "in/out"}'
    server.answer = lambda seen: said
    game = lg.MatrixGame(
        {"in/out": {"in/out": 1, "in out": 0}, "in out": {"in/out": 0, "in out": 1}}
    )
    factors = {"using": [None, 2]}
    design = lg.Design("odd", game, lg.Prompt("{using} {answer}"), factors, 1, answer="json")
    decisions = collect(design).assign(**{"p_in/out": 0.25, "p_in out": 0.75})
    csv, stata, parquet = exported(tmp_path, design, decisions)
    assert csv["reply"][0] == f"'{said}" and stata["reply"][0] == parquet["reply"][0] == said
    assert list(stata.iloc[0][["p_in_out", "p_in_out_2"]]) == [0.25, 0.75]
    assert list(stata["_using"].fillna(0)) == [0, 2]
    assert codebook.meaning("using", design) == "A factor of the design: None; 2"


@pytest.fixture
def study(compendium, server):
    """A user's compendium, with a key, a password, and a model that the paper leaves out."""
    server.answer = lambda seen: f"<response>{seen.body['seed'] % 50}</response>"
    address = server.url.replace("://", "://me:a-long-password@") + "/v1"
    (compendium / "data/models.toml").write_text(
        f'[mine]\nid = "openai/mine"\napi_base = "{server.url}/v1"\napi_key_env = "MINE"\n'
        f'[other]\nid = "openai/other"\napi_base = "{server.url}/v1"\nshipped = true\n'
        f'[locked]\nid = "openai/locked"\napi_base = "{address}"\n'
    )
    (compendium / ".env").write_text(f"MINE={KEY}\n")
    return compendium


def notebook(folder, name, *code):
    start = "import llmgames as lg, pandas as pd\nstudy = lg.Study(models, prompts, trials=trials)"
    cells = ["models = []\nprompts = None\ntrials = None", start, *code]
    made = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    made.cells[0].metadata["tags"] = ["parameters"]
    nbformat.write(made, folder / f"notebooks/{name}.ipynb")


@pytest.mark.slow
def test_a_package_rebuilds_its_tables_with_no_server_and_holds_only_what_they_use(
    study, server, tmp_path
):
    (study / "data/prompts/guess.txt").write_text("--- USER\nYou face {opponent_type}. {answer}")
    notebook(
        study,
        "guesses",
        "factors = {'opponent_type': ['human', 'expert']}",
        "design = lg.Design('guess', lg.BeautyContest(), study.prompt('guess'), factors, study.trials(9, 9))",
        "table = study.run(design)",
        "study.exhibit('means', lg.average(table, 'choice'), 'Mean guesses.', table)",
    )
    (prompts := tmp_path / "my prompts").mkdir()
    (prompts / "guess.txt").write_text("--- USER\nBeat {opponent_type}. {answer}")
    (earlier := tmp_path / "earlier.csv").write_text(
        "choice,opponent_type,who\n22,human,private-name\n15,expert,\n"
    )
    options = ["--prompts", prompts, "-p", "trials=2"]
    succeeds(study, "collect", "guesses", "--models", "mine,other", *options)
    succeeds(
        study,
        "import",
        earlier,
        "--design",
        "guess",
        "--model",
        "old",
        "--notebook",
        "guesses",
    )
    sent = len(server.seen)
    succeeds(study, "package", "out.zip", "guesses", "--only", "mine,old", *options)
    zipfile.ZipFile(study / "out.zip").extractall(tmp_path)
    package = tmp_path / "out"
    files = {
        p.relative_to(package).as_posix(): p.read_bytes() for p in package.rglob("*") if p.is_file()
    }
    sums = dict(line.split("  ")[::-1] for line in files.pop("SHA256SUMS").decode().splitlines())
    assert sums == {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    assert not re.search(
        f"{KEY}|a-long-password|private-name|{tmp_path}".encode(), b"".join(files.values())
    )
    assert [name for name in files if name.endswith(".ipynb")] == ["notebooks/guesses.ipynb"]
    kept = [
        json.loads(line)
        for name in files
        if ".jsonl" in name
        for line in gzip.decompress(files[name]).splitlines()
    ]
    assert kept == [
        record for record in records(study / "data") if record["model"] == "openai/mine"
    ]
    assert f"pandas=={version('pandas')}\n" in files["requirements.txt"].decode()
    assert "library/llmgames/exhibits/report/page.html" in files

    command = re.search(r"bin/llmgames (paper .*)", files["README.md"].decode())[1]
    succeeds(package, *shlex.split(command))
    table = (package / "rebuilt/means.csv").read_bytes()
    assert table == files["exhibits/means.csv"] and len(server.seen) == sent
    assert b"\nmine," in table and b"\nold," in table and b"\nother," not in table

    succeeds(study, "export", "guesses", "--only", "mine,old", *options, "--format", "dta")
    decisions = pd.read_stata(study / "results/decisions/guess.dta")
    assert decisions.query("kind == 'model'")["model"].value_counts().to_dict() == {
        "mine": 4,
        "old": 2,
    }


def test_people_who_are_imported_are_people_in_a_notebooks_decisions(study, tmp_path):
    notebook(
        study,
        "gifts",
        "design = lg.Design('gift', lg.Dictator(10), lg.Prompt('{answer}'), trials=2)",
        "table = study.run(design)",
    )
    (file := tmp_path / "lab.csv").write_text("given\n0\n5\n4\n")
    options = ["--design", "gift", "--notebook", "gifts", "--map", "choice=given"]
    said = succeeds(study, "import", file, *options, "--model", "students", "--people").stdout
    assert "Stored 3 decisions (3 valid)" in said
    succeeds(study, "import", file, *options, "--model", "old")
    succeeds(study, "export", "gifts", "--only", "students,old")
    table = pd.read_csv(study / "results/decisions/gift.csv").query("origin == 'imported'")
    means = lg.average(table, "payoff").set_index("model")
    assert means["kind"].to_dict() == {"students": "people", "old": "model"}
    assert list(means["estimate"]) == pytest.approx([7, 7])


@pytest.mark.slow
@pytest.mark.parametrize(
    "code, sentence",
    [
        (f"key = {KEY!r}", "notebooks/mine.ipynb holds the value of MINE"),
        (f"key = 'AIza{'a1' * 20}'", "what looks like an API key"),
        ("open('../outside.txt').read()", "would not build.*in data/ or notebooks/"),
        ("import os; table = pd.DataFrame({'a': [os.urandom(8).hex()]})", "rebuild another t.csv"),
    ],
)
def test_no_package_is_written_with_a_key_or_if_it_would_not_rebuild(study, code, sentence):
    (study / "outside.txt").touch()
    notebook(
        study, "mine", "table = pd.DataFrame({'a': [1]})", code, "study.exhibit('t', table, 'A.')"
    )
    done = in_process(study, "package", "out.zip", "mine")
    assert re.search(sentence, done.stderr) and KEY not in done.stderr
    assert not (study / "out.zip").exists()


def test_a_packaged_roster_replays_a_gguf_without_its_file(compendium, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    (weights := tmp_path / "tiny.gguf").write_bytes(b"weights")
    model = lg.Model(f"gguf/{weights}")
    text = contents.roster(compendium, [model])["data/models.toml"].decode()
    weights.unlink()
    again = lg.Model(**tomllib.loads(text)["tiny.gguf"])
    assert again.identity == model.identity and str(tmp_path) not in text


def test_init_pins_the_version_keeps_a_readme_and_lets_git_take_paid_replies(tmp_path):
    succeeds(tmp_path, "init", "new")
    assert f"llmgames=={version('llmgames')}\n" in (tmp_path / "new/constraints.txt").read_text()
    assert (tmp_path / "new/notebooks/studies/report.toml").is_file()
    assert "llmgames paper" in (tmp_path / "new/README.md").read_text()
    ignored = (tmp_path / "new/.gitignore").read_text()
    assert ".env" in ignored and "replies" not in ignored
    (tmp_path / "README.md").write_text("Mine.")
    succeeds(tmp_path, "init", ".")
    assert (tmp_path / "README.md").read_text() == "Mine."
