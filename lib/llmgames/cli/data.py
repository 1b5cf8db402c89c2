"""The commands that bring files in."""

from pathlib import Path

import click

from .. import home
from .selection import FOLDER


@click.command()
@click.option("--from", "copy", type=FOLDER, help="A folder with a copy of each source.")
def sources(copy: Path | None) -> None:
    """Get the other researchers' data, and recompute its summaries."""
    from ..datasets.refresh import refresh

    *summaries, prompt = refresh(home.required(), copy)
    click.echo(f"Wrote {len(summaries)} summaries to {summaries[0].parent}")
    click.echo(f"The original stag-hunt wording runs with --prompts {prompt.parent}")


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Write a fresh compendium to FOLDER. Never overwrites."""
    click.echo(f"Wrote {home.create(folder)} files. Next: cd {folder} && llmgames paper")


COMMANDS = [sources, init]
