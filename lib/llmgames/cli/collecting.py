"""The commands that plan and buy replies."""

import signal

import click
import pandas as pd

from ..collect import collector
from ..collect.budget import Budget, money
from ..collect.planning import plan_jobs
from ..play.log import home_log
from ..play.match import owed
from .selection import Selection, selecting
from .wanted import wanted

DESIGN = click.option("--design", help="Only this design, in whichever notebook it stands.")


@click.command()
@DESIGN
@selecting
def plan(chosen: Selection, design: str | None) -> None:
    """Print the calls, tokens and dollars that collecting would take. Sends nothing."""
    table = plan_jobs(wanted(chosen, design).jobs, home_log(chosen.root).load())
    if (table := table[table["calls"] > 0]).empty:
        click.echo("Nothing is owed. Name a model with --models to plan for it.")
        return
    sums = table.drop(columns=["design", "price"]).groupby("model", sort=False).sum(min_count=1)
    rows = pd.concat([table, sums.reset_index().assign(design="ALL")])
    shown = rows[["design", "model"]].assign(
        calls=[f"{n:,}" for n in rows["calls"]],
        tokens=[f"{row.tokens_low:,} to {row.tokens_high:,}" for row in rows.itertuples()],
        dollars=[dollar_range(row.usd_low, row.usd_high) for row in rows.itertuples()],
    )
    click.echo(shown.to_string(index=False))
    click.echo("Calls are the most that it can take. A pilot (--size pilot) narrows the ranges.")


def dollar_range(low: float, high: float) -> str:
    return "unknown" if pd.isna(high) else f"{money(low)} to {money(high)}" if high else "free"


@click.command()
@click.option("--budget", type=float, metavar="USD", help="The most that this whole run may spend.")
@DESIGN
@selecting
def collect(chosen: Selection, budget: float | None, design: str | None) -> None:
    """Buy the missing replies, into data/replies/local/."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    purse, log = Budget(budget), home_log(chosen.root)
    while True:
        found = wanted(chosen, design)
        again = found.stopped and bool(owed(found.jobs, log.load()))
        click.echo(collector.collect(found.jobs, log, purse))
        if not again:
            return


COMMANDS = [plan, collect]
