"""The `llmgames` command."""

import signal
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click
import pandas as pd

from . import home
from .errors import InputError, LLMGamesError, MissingRepliesError, unknown
from .models.roster import look_up
from .notebook import cells
from .notebook.gathering import gather
from .notebook.study import SIZES
from .play import collector
from .play.budget import money
from .play.log import home_log
from .play.planning import plan_jobs

FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)
FLAGS = ("models", "prompts", "size")


class Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
        try:
            return super().invoke(context)
        except LLMGamesError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            raise click.ClickException(
                f"{error}. Check the path, its permissions and the free space."
            ) from None


@dataclass(frozen=True)
class Selection:
    root: Path
    notebooks: list[Path]
    common: dict[str, Any]  # those of FLAGS that were given
    parameters: dict[str, Any]

    def jobs(self) -> list[collector.Job]:
        return gather(self.notebooks, home_log(self.root), self.common | self.parameters)


def selecting(command: Callable[..., None]) -> Callable[..., None]:
    """The arguments that paper, plan and collect share, checked before anything runs."""

    @click.argument("notebooks", nargs=-1)
    @click.option("--models", help="Roster names or litellm ids, separated by commas.")
    @click.option("--prompts", type=FOLDER, help="A folder of prompts to use in place of ours.")
    @click.option("--size", type=click.Choice(SIZES), help="How many trials. [default: shipped]")
    @click.option("-p", "pairs", multiple=True, metavar="NAME=VALUE", help="A notebook parameter.")
    @wraps(command)
    def checked(notebooks: tuple[str, ...], pairs: tuple[str, ...], **options: Any) -> None:
        root = home.required()
        paths = cells.find(root, list(notebooks))
        common = {flag: value for flag in FLAGS if (value := options.pop(flag))}
        if "models" in common:
            names = filter(None, map(str.strip, common["models"].split(",")))
            common["models"] = list(dict.fromkeys(names))
            for name in common["models"]:
                look_up(name, root / home.ROSTER)
        if "prompts" in common:
            check_prompts(common["prompts"], root)
            common["prompts"] = str(common["prompts"])
        command(Selection(root, paths, common, read_parameters(pairs, paths)), **options)

    return checked


def read_parameters(pairs: tuple[str, ...], paths: list[Path]) -> dict[str, Any]:
    if any(map(cells.recalls, paths)):  # a recalled notebook takes them too
        paths = [*cells.find(paths[0].parents[1], []), *paths]
    known = {name: value for path in paths for name, value in cells.defaults(path).items()}
    parameters = {}
    for name, equals, text in (pair.partition("=") for pair in pairs):
        if name in FLAGS:
            raise InputError(f"Give {name} as --{name}, not with -p.")
        if name not in known:
            raise unknown("parameter", name, sorted(known.keys() - set(FLAGS)))
        if not equals:
            raise InputError(f"Write -p {name}=VALUE.")
        parameters[name] = cells.typed(name, text, known[name])
    return parameters


def check_prompts(folder: Path, root: Path) -> None:
    """A misnamed file would leave our wording in force, in silence."""
    valid = sorted(path.name.lower() for path in (root / "data" / "prompts").glob("*.txt"))
    names = [path.name for path in folder.iterdir() if not path.name.startswith(".")]
    texts = [name for name in names if name.lower().endswith(".txt")]
    for name in texts or names or ["(none)"]:
        if name.lower() not in valid:
            raise unknown("prompt file", name, valid, str(folder))


@click.group(cls=Commands)
@click.version_option(package_name="llmgames")
def main() -> None:
    """Economic games played by language models."""


@main.command()
@click.option("--out", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@selecting
def paper(chosen: Selection, out: Path | None) -> None:
    """Rebuild exhibits and the report from logged replies, offline.

    They go to figures/, or to results/ when any option changes what is shown.
    """
    from .notebook import building

    if names := chosen.common.get("models"):
        require_replies(chosen, names)
    out = out or chosen.root / ("results" if chosen.common or chosen.parameters else "figures")
    building.paper(chosen.notebooks, chosen.root, out, chosen.common, chosen.parameters)
    click.echo(f"Wrote the exhibits and {out / 'report.html'}")


def require_replies(chosen: Selection, names: list[str]) -> None:
    """Absent cells are marked, but a model with no reply to these designs is a mistake."""
    log, jobs = home_log(chosen.root).load(), chosen.jobs()
    for name in names:
        model = look_up(name, chosen.root / home.ROSTER)
        own = [job for job in jobs if job[0].seats[0].player == model]
        missing = collector.owed(own, log).total()
        if missing and not any(match.played for job in own for match in job):
            raise MissingRepliesError(
                f"The log lacks all {missing:,} replies of {model.name} for these notebooks. Collect "
                f"them with `llmgames collect --models {name}` and the same other arguments."
            )


@main.command()
@selecting
def plan(chosen: Selection) -> None:
    """Print the calls, tokens and dollars that collecting would take. Sends nothing."""
    table = plan_jobs(chosen.jobs(), home_log(chosen.root).load())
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


@main.command()
@click.option("--budget", type=float, metavar="USD", help="The most that this whole run may spend.")
@selecting
def collect(chosen: Selection, budget: float | None) -> None:
    """Buy the missing replies, into data/replies/local/."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.echo(collector.collect(chosen.jobs(), home_log(chosen.root), budget))


@main.command()
@click.option("--from", "copy", type=FOLDER, help="A folder with kader-lee/ and responsibility/.")
def sources(copy: Path | None) -> None:
    """Get the other researchers' data, and recompute its summaries."""
    from .sources.refresh import refresh

    *summaries, prompt = refresh(home.required(), copy)
    click.echo(f"Wrote {len(summaries)} summaries to {summaries[0].parent}")
    click.echo(f"The original stag-hunt wording runs with --prompts {prompt.parent}")


@main.command()
@click.argument("names", nargs=-1)
def notebooks(names: tuple[str, ...]) -> None:
    """Run notebooks with their defaults, and store the outputs in them."""
    from .notebook import building

    root = home.required()
    everything = [path.stem for path in (root / "notebooks").glob("*.ipynb")]
    building.refresh(cells.find(root, list(names) or everything), root)


@main.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Write a fresh compendium to FOLDER. Never overwrites."""
    click.echo(f"Wrote {home.create(folder)} files. Next: cd {folder} && llmgames paper")
