"""`run`: a design and its players in, a table of decisions out."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from ..errors import InputError, MissingRepliesError
from ..games.players import Script
from ..models.model import Model
from . import collector
from .decisions import tabulate
from .design import Design
from .log import open_log
from .match import matches_of, player_named
from .seats import Player, identity

Players = Iterable[str | Player] | str | Player


def run(
    design: Design,
    models: Players,
    log: str | Path = "data/replies",
    collect: bool = False,
    budget: float | None = None,
) -> pd.DataFrame:
    """One row for each decision, replayed from `log`. Nothing is sent unless `collect` is true."""
    if not isinstance(collect, bool):
        raise InputError(f"collect is True or False, not {collect!r}.")
    jobs = [matches_of(design, player) for player in players_of(design, models)]
    replies = open_log(log)
    if collect:
        collector.collect(jobs, replies, budget)
    elif any(map(collector.models_in, jobs)):
        replies.load()
    if missing := collector.owed(jobs, replies):
        counts = ", ".join(f"{count:,} of {name}" for name, count in missing.items())
        raise MissingRepliesError(
            f"For design {design.name}, {log} lacks up to this many replies: {counts}. Collect "
            "them with run(..., collect=True, budget=USD), or for a compendium's notebook with "
            f"`llmgames collect --models {','.join(missing)}`."
        )
    return tabulate(design, [match for job in jobs for match in job])


def players_of(design: Design, models: Players) -> list[Player]:
    given = [models] if isinstance(models, str | Model | Script) else list(models)
    players = [player_named(each) for each in given]
    if not players:
        raise InputError("Name at least one model or script.")
    if len({player.name for player in players}) < len(players):
        raise InputError("Two players have the same name, so would be pooled. Set `name` for each.")
    sends = {(identity(p), *(repr(getattr(p, a, "")) for a in SENT)) for p in players}
    if len(sends) < len(players):
        raise InputError(
            "Two models have the same id and settings, so would share their replies. If they "
            "differ, give each its own `revision`."
        )
    for model in (player for player in players if isinstance(player, Model)):
        if model.temperature != "honoured" and len({c.temperature for c in design._conditions}) > 1:
            raise InputError(
                f"Design {design.name} contrasts temperatures, but temperature is "
                f"{model.temperature} by {model.name}. Leave that model out."
            )
    return players


SENT = (
    "params",
    "max_tokens",
    "answer",
    "temperature",
    "logprobs",
    "structure",
    "seed",
    "max_steps",
)
