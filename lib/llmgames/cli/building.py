"""The commands that rebuild exhibits."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
from filelock import FileLock, Timeout

from .. import home
from ..errors import InputError, MissingRepliesError
from ..exhibits import verdicts
from ..exhibits.folder import contents, publish
from ..exhibits.report import write_report
from ..exhibits.report.checklist import answers_in
from ..study import imports
from ..study.notebooks import every_name, find
from ..study.paper import Built
from ..study.paper import build as run_whole
from .selection import Selection, selecting

BOUGHT = "If someone has bought them already, copy their files into data/replies/ instead."


@click.command()
@click.option("--out", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@selecting
def paper(chosen: Selection, out: Path | None) -> None:
    """Rebuild exhibits and the report from logged replies, offline.

    They go to figures/, or to results/ when any option changes what is shown.
    """
    build(chosen, out or chosen.root / ("figures" if chosen.usual else "results"))


def build(chosen: Selection, out: Path) -> None:
    with running(chosen) as built, alone(chosen.root):
        write_exhibits(chosen, built, out)
        older = sorted(contents(out).keys() - {each.notebook for each in built})
    if older and not chosen.usual:
        click.echo(
            f"The report also shows {', '.join(older)} as built before, perhaps with other "
            "options. To leave those out, give `paper` a new folder as --out.",
            err=True,
        )
    click.echo(f"Wrote the exhibits and {out / 'report.html'}")


@click.command()
@click.argument("names", nargs=-1)
def notebooks(names: tuple[str, ...]) -> None:
    """Run notebooks with their defaults, and store the outputs in them."""
    from ..study.kernel import store_outputs

    root = home.required()
    paths = find(root, list(names) or every_name(root))
    with running(Selection(root, paths, bool(names), {}, {})) as built:
        for each, path in zip(built, paths, strict=True):
            store_outputs(each.copy, path)


@contextmanager
def running(chosen: Selection, ledger: str = "") -> Iterator[list[Built]]:
    """Run the notebooks whole. If all succeed, their files last until the block ends."""
    with TemporaryDirectory() as scratch:
        built = run_whole(chosen.command(), chosen.notebooks, chosen.common, Path(scratch), ledger)
        # Missing replies come first, since they may be why a notebook failed.
        replays = [replay for each in built for replay in each.replays]
        require_replies(chosen, replays)
        for line in (line for each in built for line in each.said):
            click.echo(line, err=True)
        if failures := [each.error for each in built if each.error]:
            raise InputError("\n".join([*failures, "No exhibit was changed."]))
        chosen.check_parameters(name for each in built for name in each.notebooks)
        yield built


@contextmanager
def alone(root: Path) -> Iterator[None]:
    """One command at a time puts exhibits in their place."""
    lock, holder = FileLock(root / "build" / ".lock"), root / "build" / "holder"
    try:
        lock.acquire(blocking=False)
    except Timeout:
        whose = holder.read_text("utf-8") if holder.is_file() else "another command"
        click.echo(f"Waiting for {whose}, which holds {lock.lock_file}.", err=True)
        lock.acquire()
    try:
        holder.write_text(f"process {os.getpid()} (llmgames {' '.join(sys.argv[1:])})", "utf-8")
        yield
    finally:
        lock.release()


def write_exhibits(chosen: Selection, built: list[Built], out: Path) -> None:
    """A notebook that was only recalled gives its verdicts, but no exhibits."""
    answers, present = answers_in(chosen.root), every_name(chosen.root)
    judged = {each.notebook: each.verdicts[each.notebook] for each in built}
    for each in built:  # a recalled notebook's stand for those of the models that it was given
        judged |= {name: rows for name, rows in each.verdicts.items() if name != each.notebook}
    judged = verdicts.merged(out, judged, present)
    publish({each.notebook: each.exhibits for each in built}, out, present)
    verdicts.store(out, judged)
    write_report(out, answers, chosen.usual)


def require_replies(chosen: Selection, replays: list[dict[str, Any]]) -> None:
    """`replays` holds the `summary` of each."""
    runs = list({(each["notebook"], each["design"]): each for each in replays}.values())
    named = {path.stem for path in chosen.notebooks}
    own = [run for run in runs if run["notebook"] in named]  # what `collect` would buy
    if complaints := dict.fromkeys(run["complaint"] for run in replays if run["complaint"]):
        raise MissingRepliesError("\n".join([*complaints, BOUGHT, "No exhibit was changed."]))
    for given in chosen.common.get("models", []):
        name, *twins = (model.name for model in imports.models_called(given, chosen.root))
        if any(name in run["settled"] for run in runs):  # it is meant to lack most
            continue
        missing = sum(run["owed"].get(name, 0) for run in own or runs)
        if missing and not any({name, *twins} & set(run["played"]) for run in runs):
            raise MissingRepliesError(
                f"The log lacks all {missing:,} replies of {name} for these notebooks. Collect "
                f"them with `llmgames collect --models {given}` and the same other arguments. {BOUGHT}"
            )
        if missing:
            click.echo(f"{name} lacks up to {missing:,} replies at this size.", err=True)


COMMANDS = [paper, notebooks]
