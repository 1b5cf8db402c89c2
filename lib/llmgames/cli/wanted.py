"""Learning from a run of the chain what the notebooks want collected."""

from dataclasses import dataclass

import click

from ..design.design import Design
from ..errors import InputError, unknown
from ..notebook.chain import with_recalled
from ..notebook.stage import Stage
from ..play.match import Job, matches_of
from .selection import Selection


@dataclass(frozen=True)
class Wanted:
    jobs: list[Job]  # one for each design and model
    designs: list[Design]
    stopped: bool  # a notebook ended early for want of replies, so may hold more designs


def wanted(chosen: Selection, design: str | None = None) -> Wanted:
    """A model's jobs stand together, so that a local one is loaded once."""
    with chosen.running(draw=False) as stages:
        check(chosen, stages, design)
        replays = [replay for stage in stages for replay in stage.replays()]
        stopped = any(stage.error for stage in stages) and not design
    names = list(dict.fromkeys(replay.design.name for replay in replays))
    if design and design not in names:
        raise unknown("design", design, names, "the saved notebooks")
    pairs = [p for replay in replays for p in replay.wanted if design in (None, p[0].name)]
    order = list(dict.fromkeys(model.name for _, model in pairs))
    pairs.sort(key=lambda pair: order.index(pair[1].name))
    return Wanted([matches_of(*pair) for pair in pairs], [r.design for r in replays], stopped)


def check(chosen: Selection, stages: list[Stage], design: str | None) -> None:
    """A notebook's mistake stops everything, before any call. Its lack of data does not."""
    if design:
        stages = [s for s in stages if any(run["design"] == design for run in s.runs)] or stages
    for stage in stages:
        name = stage.state["notebook"]
        owing = any(run["owed"] for each in with_recalled([stage]) for run in each.runs)
        if stage.error and (stage.mistaken or not owing):
            raise InputError(f"{stage.error}\nNothing was sent.")
        if stage.error:
            note = (
                "It may only lack its replies. Any design after that cell counts once they are in."
            )
            click.echo(f"{stage.error}\n{note}", err=True)
        if others := [each.state["notebook"] for each in stage.recalled if each not in stages]:
            note = "which count only if they are named too"
            click.echo(f"{name} also shows the decisions of {', '.join(others)}, {note}.", err=True)
    if chosen.named and (idle := [s.state["notebook"] for s in stages if not (s.runs or s.error)]):
        fault = f"There is no design in {', '.join(idle)}: only one given to study.run counts."
        if len(idle) == len(stages):
            raise InputError(fault)
        click.echo(fault, err=True)
