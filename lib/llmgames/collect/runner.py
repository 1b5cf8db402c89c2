"""`run`: a design and its players in, a table of decisions out."""

from pathlib import Path

import pandas as pd

from ..design.design import Design
from ..errors import InputError, MissingRepliesError
from ..play.decisions import tabulate
from ..play.log import open_log
from ..play.match import Job, Players, jobs_of, models_in, owed
from . import collector
from .budget import Budget


def run(
    design: Design,
    models: Players,
    log: str | Path = "data/replies",
    collect: bool = False,
    budget: float | None = None,
    *,
    batch: bool = False,
    wait: bool = True,
) -> pd.DataFrame:
    """One row for each decision, replayed from `log`. Nothing is sent unless `collect` is true.

    With `batch`, replies are bought at half price. Unless it may `wait` for them, those that are
    still pending are an error, and the same call later takes them in.
    """
    return played(design, jobs_of(design, models), log, collect, budget, batch, wait)


def tournament(
    design: Design,
    players: Players,
    log: str | Path = "data/replies",
    collect: bool = False,
    budget: float | None = None,
    *,
    batch: bool = False,
    wait: bool = True,
) -> pd.DataFrame:
    """As `run`, for every ordered pair of players, each with itself too, under one budget."""
    return played(design, jobs_of(design, players, True), log, collect, budget, batch, wait)


def played(
    design: Design,
    jobs: list[Job],
    log: str | Path,
    collect: bool,
    budget: float | None,
    batch: bool,
    wait: bool,
) -> pd.DataFrame:
    if batch and not collect:
        raise InputError("batch=True is a way to collect. Pass collect=True too.")
    if not isinstance(collect, bool):
        raise InputError(f"collect is True or False, not {collect!r}.")
    replies = open_log(log)
    if collect:
        said = collector.collect(jobs, replies, Budget(budget), batch, wait)
        if owed(jobs, replies):
            raise MissingRepliesError(said)
    elif any(map(models_in, jobs)):
        replies.load()
    if missing := owed(jobs, replies):
        counts = ", ".join(f"{count:,} of {name}" for name, count in missing.items())
        raise MissingRepliesError(
            f"For design {design.name}, {log} lacks up to this many replies: {counts}. Collect "
            "them with run(..., collect=True, budget=USD), or for a compendium's notebook with "
            f"`llmgames collect --models {','.join(missing)}`."
        )
    return tabulate(design, [match for job in jobs for match in job])
