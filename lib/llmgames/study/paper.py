"""Running notebooks whole, side by side, and reading the files that each wrote.

A kernel calls `begin` before the notebook's first cell, and `end` after its last.
"""

import json
import os
import sys
import warnings
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from ..collect.runner import OFFLINE
from ..errors import LogError
from ..exhibits.folder import Folder
from ..exhibits.verdicts import Rows, as_rows
from ..exhibits.writing import write_whole
from ..play.log import LEDGER, Log, home_log
from ..submission.registration import standings
from .declared import replayable
from .notebooks import given_to
from .plan import Plan
from .running import RUNNING, Command, Running
from .showing import for_report
from .writer import Writer

KERNEL = "LLMGAMES_KERNEL"  # holds a `Task`, as JSON
BEGIN, END = (
    f"__import__('importlib').import_module({__name__!r}).{f}()" for f in ("begin", "end")
)
AHEAD = "LLMGAMES_AHEAD"  # names the compendium whose log is read before kernels are forked
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}  # notebooks run side by side
MOST_AT_ONCE = 6


@dataclass(frozen=True)
class Task:
    """What a kernel is told."""

    root: str
    notebook: str
    folder: str  # for all that it writes
    parameters: dict[str, Any]
    only: bool
    built: dict[str, dict[str, Any]]  # each notebook of this command, with what it is given


@dataclass
class Built:
    """What came of one notebook."""

    notebook: str
    exhibits: Path
    copy: Path  # the executed notebook
    error: str = ""
    said: list[str] = field(default_factory=list)  # on stderr
    replays: list[dict[str, Any]] = field(default_factory=list)  # the `summary` of each
    # By notebook: its own verdicts, and those of any that it recalls and that has no kernel.
    verdicts: dict[str, Rows] = field(default_factory=dict)
    notebooks: list[str] = field(default_factory=list)  # itself, and all that it recalls


def build(
    command: Command, paths: Sequence[Path], settings: dict[str, Any], scratch: Path, ledger: str
) -> list[Built]:
    """`ledger` may name a file, which gains the key of each reply that is read."""
    common = ONE_THREAD | dict(os.environ) | {OFFLINE: "1", LEDGER: ledger}
    if sys.platform == "linux":
        from .forking import warm_up

        warm_up(common | {AHEAD: str(command.root)})
    from .kernel import execute  # it takes seconds to import

    given = {path.stem: given_to(path, command.parameters | settings) for path in paths}

    def run(path: Path) -> Built:
        folder, copy = scratch / path.stem, scratch / path.name
        task = Task(
            str(command.root), path.stem, str(folder), command.parameters, command.only, given
        )
        variables = common | {KERNEL: json.dumps(asdict(task))}
        said, error = execute(path, copy, given[path.stem], variables, BEGIN, END)
        if error and copy.is_file():
            write_whole(kept := command.root / "build" / path.name, copy.read_bytes())
            error += f" [see {kept}]"
        found = {file.stem: json.loads(file.read_bytes()) for file in folder.glob("*.json")}
        return Built(path.stem, folder / "exhibits", copy, error, said, **found)

    with ThreadPoolExecutor(min(MOST_AT_ONCE, (os.cpu_count() or 1) + 1)) as pool:
        # Large notebooks tend to take longest, so they start first.
        ordered = sorted(paths, key=lambda path: path.stat().st_size, reverse=True)
        built = dict(zip(ordered, pool.map(run, ordered), strict=True))
    return [built[path] for path in paths]


@cache
def shared_log(root: str, ledger: str) -> Log:
    return home_log(Path(root))


def read_ahead() -> None:
    """Read the log once, for kernels that are forked from here. If it has a fault, each says so."""
    with suppress(LogError, Warning), warnings.catch_warnings(action="error"):
        shared_log(os.environ[AHEAD], os.environ[LEDGER]).load()


def begin() -> None:
    task = Task(**json.loads(os.environ[KERNEL]))
    root, folder = Path(task.root), Path(task.folder)
    command = Command(root, shared_log(task.root, os.environ[LEDGER]), task.parameters, task.only)
    writer = Writer(Folder(folder / "exhibits", task.notebook), folder / "replays.json")
    RUNNING.append(Running(Plan(task.notebook, root, command.log), writer, command))


def end() -> None:
    """Hand on every verdict, with the facts of all the designs that it rests on."""
    task, (notebook,) = Task(**json.loads(os.environ[KERNEL])), RUNNING
    own, *recalled = notebook.plan.family
    unbuilt = [plan for plan in recalled if task.built.get(plan.notebook) != plan.given]
    for plan in [own, *unbuilt]:
        replays = [each for design in plan.designs for each in plan.replays(design)]
        for replay in replays + [each for name in plan.claims for each in plan.evidence(name)]:
            notebook.tell_of(replay)
    verdicts = {plan.notebook: verdicts_of(plan) for plan in [own, *unbuilt]}
    notebook.writer.save()
    notebooks = [plan.notebook for plan in notebook.plan.family]
    for name, content in {"verdicts": verdicts, "notebooks": notebooks}.items():
        write_whole(Path(task.folder, f"{name}.json"), json.dumps(content))


def verdicts_of(plan: Plan) -> Rows:
    """Its own, each with an example and how it stands to any registration; then those it cites."""
    rows: Rows = []
    for name, claim in plan.claims.items():
        table, examples = plan.judge(name).verdicts, []
        for model, reworded in zip(table["model"], table["reworded"], strict=True):
            designs = [replay.declared for replay in plan.forms(claim)[reworded].values()]
            evidence = plan.judge_forms(name)[reworded].rows
            examples.append(for_report(evidence, {}, [model], replayable(designs, plan.log)))
        rows += as_rows(table.assign(example=examples))
    for name in standings(plan, rows):
        warnings.warn(f"The registered claim {name!r} is no longer judged.", stacklevel=1)
    return rows + [row for table in plan.cited for row in as_rows(table)]
