"""`run`: a design and its players in, a table of decisions out."""

import os
import sys
from pathlib import Path

import pandas as pd

from ..design.design import Design
from ..errors import CollectionError, InputError, LogError, MissingRepliesError
from ..play.decisions import tabulate
from ..play.log import Log, open_log
from ..play.match import Job, Players, jobs_of, models_in, owed, unfinished
from .account import Account
from .budget import Budget
from .collector import Collector, admitted

OFFLINE = "LLMGAMES_OFFLINE"  # set for the kernels that run notebooks for a command


def run(
    design: Design,
    models: Players,
    log: str | Path = "data/replies",
    collect: bool = False,
    budget: float | None = None,
    *,
    batch: bool = False,
    wait: bool = True,
    flex: bool = False,
) -> pd.DataFrame:
    """One row for each decision, replayed from `log`. Nothing is sent unless `collect` is true.

    models: `Model`s, roster names or scripts, each of which plays the whole `design`.
    budget: the most that this call may spend, in US dollars. A paid model needs one.
    batch: buy at half price from a batch service. Unless it may `wait`, replies that are still
        pending are an error, and the same call later takes them in.
    flex: buy live, at the provider's slower half-price tier.
    """
    return played(jobs_of(design, models), log, collect, budget, batch=batch, wait=wait, flex=flex)


def tournament(
    design: Design,
    players: Players,
    log: str | Path = "data/replies",
    collect: bool = False,
    budget: float | None = None,
    *,
    batch: bool = False,
    wait: bool = True,
    flex: bool = False,
) -> pd.DataFrame:
    """As `run`, for every ordered pair of players, each with itself too, under one budget."""
    jobs = jobs_of(design, players, tournament=True)
    return played(jobs, log, collect, budget, batch=batch, wait=wait, flex=flex)


def played(
    jobs: list[Job], log: str | Path, collect: bool, budget: float | None, **ways: bool
) -> pd.DataFrame:
    if (ways["batch"] or ways["flex"]) and not collect:
        raise InputError("batch=True and flex=True are ways to collect. Pass collect=True too.")
    if not isinstance(collect, bool):
        raise InputError(f"collect is True or False, not {collect!r}.")
    design, replies = jobs[0][0].design, open_log(log)
    if collect:
        said = finish(jobs, replies, Budget(budget), **ways)
        if owed(jobs, replies):
            raise MissingRepliesError(said)
    elif any(map(models_in, jobs)):
        replies.load()
    if missing := owed(jobs, replies):
        counts = ", ".join(f"{count:,} of {name}" for name, count in missing.items())
        owing = [model for job in jobs for model in models_in(job) if model.name in missing]
        paid = any(model.may_charge or any(model.price or ()) for model in owing)
        raise MissingRepliesError(
            f"For design {design.name}, {log} lacks up to this many replies: {counts}. Collect "
            f"them with run(..., collect=True{', budget=USD' if paid else ''}). The command "
            "`llmgames collect` buys only for a design that a notebook gives to study.run."
        )
    return tabulate(design, [match for job in jobs for match in job])


def finish(
    jobs: list[Job],
    log: Log,
    budget: Budget,
    batch: bool = False,
    wait: bool = False,
    flex: bool = False,
) -> str:
    """Finish every match under one budget, and say what that took."""
    if batch and flex:
        raise InputError("Batch and flex are two ways to pay half. Choose one.")
    if os.environ.get(OFFLINE):
        if missing := owed(jobs, log.load()).total():
            raise MissingRepliesError(
                f"A notebook that a command runs cannot send, and this cell lacks {missing:,} "
                "replies. Give its design to study.run, or run the cell in JupyterLab."
            )
        return "The log already holds every reply."
    with log.collecting(), Account(log, budget) as account:
        lacking = [job for job in jobs if list(unfinished(job, log))]
        owing = [[match for match in job if not match.over] for job in lacking]
        clients = admitted(owing, budget, flex) if owing else {}
        for match in (match for job in jobs for match in job if owing):
            account.losses.add(match)
        try:
            if batch and (owing or account.batches):
                from .batching import Batcher  # it imports litellm

                Batcher(jobs, account).run(wait)
            elif owing:
                Collector(owing, account, clients).run()
        except (CollectionError, LogError) as error:
            raise type(error)(f"{error} {account.statement(jobs)}") from None
        except KeyboardInterrupt:
            print(f"Interrupted. {account.statement(jobs)}", file=sys.stderr)
            raise KeyboardInterrupt from None
        return account.statement(jobs)
