"""A user's way through an installed llmgames, far from the checkout: init, settle, package, rebuild.

Usage: python .ci/outside.py LLMGAMES FOLDER [--rebuild]. `package` itself rebuilds once, with that
installation. With --rebuild, the commands of the package's README then do, in a new environment.
"""

import json
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from mock_server import Server  # noqa: E402

program, study = sys.argv[1], Path(sys.argv[2])
chosen = ["template", "--only", "mock"]


def llmgames(*words):
    subprocess.run([program, *words], cwd=study, check=True)


def shares_with_friends(seen):
    return json.dumps({"choice": "Share" if "friend" in seen.prompt.lower() else "Keep"})


study.mkdir()
llmgames("init", ".")
with Server() as server, (study / "data/models.toml").open("a") as roster:
    server.answer = shares_with_friends
    print(f'[mock]\nid = "openai/mock"\napi_base = "{server.url}/v1"', file=roster)
    print("price = [1, 1]", file=roster, flush=True)
    llmgames("settle", *chosen, "--budget", "1")
    server.shutdown()

llmgames("package", "study.zip", *chosen)
zipfile.ZipFile(study / "study.zip").extractall(study.parent / f"{study.name}-unpacked")
package = study.parent / f"{study.name}-unpacked" / "study"
tables = [study / "results/verdicts.csv", package / "exhibits/verdicts.csv"]
if "--rebuild" in sys.argv:
    (commands,) = re.findall(r"```sh\n(.*?)```", (package / "README.md").read_text(), re.DOTALL)
    subprocess.run(["bash", "-ec", f"export PIP_QUIET=1\n{commands}"], cwd=package, check=True)
    tables.append(package / "rebuilt/verdicts.csv")
for table in tables:
    assert pd.read_csv(table)[["model", "verdict"]].values.tolist() == [["mock", "holds"]], table
