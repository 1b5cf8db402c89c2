"""The commands that hand results on."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd

from ..errors import InputError, check_names
from ..exhibits.verdicts import with_sentences
from ..exhibits.writing import as_csv, write_whole
from ..measure.judging import COLUMNS
from ..study import imports, missing
from ..study.paper import verdicts_of
from ..study.writer import summary
from ..submission import export as exporting
from ..submission.contents import on_this_machine
from ..submission.package import PROMPTS, gather, write_package
from ..submission.registration import register as write_registration
from .building import require_replies, running, write_exhibits
from .selection import Selection, selecting
from .settling import ONE_WORDING, plans_to_settle


@click.command()
@click.option("--format", "listed", default="csv", help="Any of csv,dta,parquet. [default: csv]")
@click.option("--out", type=click.Path(file_okay=False, resolve_path=True, path_type=Path))
@selecting
def export(chosen: Selection, listed: str, out: Path | None) -> None:
    """Write each design's decisions, with a codebook and the verdicts, to results/decisions/."""
    formats = [name.strip().lower() for name in listed.split(",")]
    check_names("format", formats, exporting.FORMATS)
    plans = dict.fromkeys(each for plan in chosen.plans(whole=True) for each in plan.family)
    replays = [r for plan in plans for declared in plan.declared for r in plan.replays_of(declared)]
    lines = [missing.line(replay, chosen.root, interactive=False) for replay in replays]
    require_replies(chosen, list(map(summary, replays, lines)))
    rows = [row for plan in plans for row in verdicts_of(plan)]
    out = out or chosen.root / "results" / "decisions"
    if not (files := exporting.export(replays, formats, out)):
        raise InputError("These notebooks have no decisions. Name one that calls study.run.")
    if rows and out / "verdicts.csv" not in files:
        table = with_sentences(pd.DataFrame(rows, columns=COLUMNS))
        write_whole(out / "verdicts.csv", as_csv(table))
    click.echo(f"Wrote {len(files) - 1} tables and {files[-1]}")


@click.command()
@click.argument("target", type=click.Path(dir_okay=False, resolve_path=True, path_type=Path))
@selecting
def package(chosen: Selection, target: Path) -> None:
    """Write a replication package to the zip file TARGET, once it is seen to rebuild."""
    if target.suffix.lower() != ".zip":
        raise InputError(f"Name the zip first, as in: llmgames package study.zip {target.name}")
    with TemporaryDirectory() as scratch:
        exhibits, ledger = Path(scratch, "exhibits"), Path(scratch, "keys")
        ledger.touch()
        with running(chosen, str(ledger)) as built:
            write_exhibits(chosen, built, exhibits)
            keys = set(ledger.read_text().split())
            files = gather(chosen.root, built, exhibits, keys, chosen.common.get("prompts"))
        write_package(target, files, arguments(chosen), exhibits)
    click.echo(
        f"Wrote {target} ({target.stat().st_size / 1e6:.1f} MB). It rebuilds the same tables."
    )


def arguments(chosen: Selection) -> list[str]:
    """The same choices, as they read inside a package."""
    words = [path.stem for path in chosen.notebooks]
    if given := chosen.common.get("models"):
        models = [imports.models_called(name, chosen.root)[0] for name in given]
        names = [m.name if on_this_machine(m) else n for n, m in zip(given, models, strict=True)]
        words += ["--only" if chosen.only else "--models", ",".join(names)]
    words += ["--prompts", PROMPTS] if "prompts" in chosen.common else []
    words += ["--size", size] if (size := chosen.common.get("size")) else []
    for name, value in chosen.parameters.items():
        words += ["-p", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
    return words


@click.command()
@ONE_WORDING
@selecting
def register(chosen: Selection, one_wording: bool) -> None:
    """Write down one notebook's designs, prompts, claims, looks and models, with their hash."""
    if not chosen.named or len(chosen.notebooks) != 1:
        raise InputError("Name one notebook, as in: llmgames register my_study --models mine")
    (plan,) = plans_to_settle(chosen)
    name, page = plan.notebook, write_registration(plan, one_wording)
    click.echo(f"{name} is registered in {page}. To show when, deposit that page with a registry.")


COMMANDS = [export, package, register]
