"""The released notebooks and data build on today's library, and ask for the same log keys.

The pins in `release_keys.json` came from the released library. They never change.
"""

import io
import json
import subprocess
import tarfile
import tomllib
from collections import defaultdict
from hashlib import sha256

import llmgames as lg
import pandas as pd
import pytest
from examples import ROOT, hunt_design, llmgames, records, request_design

RELEASE = "e2e466f"
PINS = json.loads((ROOT / "tests/release_keys.json").read_text())


@pytest.fixture
def released(tmp_path, need):
    """The released compendium, without its library."""
    command = ["git", "archive", RELEASE, "notebooks", "data", "figures"]
    archive = subprocess.run(command, cwd=ROOT, capture_output=True)
    need(archive.returncode == 0, f"a clone that holds commit {RELEASE}")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            (path := tmp_path / "released" / member.name).parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files.extractfile(member).read())
    return tmp_path / "released"


def by_seed(seen):
    choice = ["Stag", "Hare"][seen.body.get("seed", 0) % 2]
    return json.dumps({"choice": "Option A" if "Option A" in seen.prompt else choice})


def digests(log, label):
    keys = defaultdict(list)
    for record in records(log):
        keys[label(record)].append(record["key"])
    return {
        name: f"{len(own)} {sha256(' '.join(sorted(own)).encode()).hexdigest()[:16]}"
        for name, own in sorted(keys.items())
    }


def test_the_released_notebooks_replay_the_released_replies(released):
    """With no --models, one changed key of a shipped model is an error."""
    notebooks = [path.stem for path in released.glob("notebooks/*.ipynb")]
    done = llmgames(released, "paper", *notebooks, "--out", "again")
    assert done.returncode == 0, done.stderr
    then, now = released / "figures", released / "again"
    assert {path.name for path in then.iterdir()} <= {path.name for path in now.iterdir()}
    for path in then.glob("*.csv"):
        old, new = pd.read_csv(path), pd.read_csv(now / path.name)
        assert set(old) <= set(new), path.name
        if "estimate" in old and path.stem != "findings":
            expected = pytest.approx(list(old["estimate"]), abs=1e-5, nan_ok=True)
            assert list(new["estimate"]) == expected, path.name


def test_the_released_notebooks_ask_a_users_model_for_the_same_keys(released, server):
    server.answer = by_seed
    with (released / "data/models.toml").open("a") as roster:
        roster.write(f'[mine]\nid = "openai/mine"\napi_base = "{server.url}/v1"\n')
    notebooks = [*(f"0{number}" for number in range(1, 9)), "template"]
    options = ["--models", "mine", "-p", "trials=1", "-p", "rounds=3"]
    done = llmgames(released, "collect", *notebooks, *options)
    assert done.returncode == 0, done.stderr
    found = digests(released / "data/replies/local", lambda record: record["address"]["design"])
    assert found == PINS["designs"]


def test_the_released_roster_entries_keep_their_keys_in_todays_roster(released, server, log):
    server.answer = by_seed
    today = tomllib.loads((ROOT / "data/models.toml").read_text())
    for name in tomllib.loads((released / "data/models.toml").read_text()):
        if today[name]["id"].startswith(("local/", "gemini/")):  # the mock speaks neither
            continue
        settings = {k: v for k, v in today[name].items() if k not in ("retired", "api_base")}
        model = server.model(**settings | {"price": (0, 0), "revision": name})
        for design in request_design(1), hunt_design(1, 2):
            lg.run(design, [model], log, collect=True)
    assert digests(log, lambda record: record["revision"]) == PINS["roster"]
