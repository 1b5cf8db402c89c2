"""What collecting would cost. Nothing is sent."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from pathlib import Path

import pandas as pd

from ..models.model import Model
from . import keys
from .budget import dollars
from .collector import Job
from .design import Design
from .log import Log, Usage, open_log
from .match import matches_of
from .probabilities import extra_calls
from .runner import Players, players_of
from .seats import Seat

TOKENS_PER_CHARACTER = (1 / 5, 1 / 2)  # until the log shows this model's own ratio
SHORTEST_REPLY = 5
ENOUGH = 5  # logged replies, to narrow a range
COLUMNS = "design model calls tokens_low tokens_high usd_low usd_high price".split()


@dataclass
class Owed:
    seat: Seat
    model: Model
    calls: int = 0  # at most: an unusable reply ends a match, and equal prompts share probabilities
    characters: int = 0
    sure_calls: int = 0
    sure_characters: int = 0


def plan(design: Design, models: Players, log: str | Path = "data/replies") -> pd.DataFrame:
    """The calls, tokens and dollars still owed for each model. An unknown price gives no dollars."""
    jobs = [matches_of(design, player) for player in players_of(design, models)]
    return plan_jobs(jobs, open_log(log).load())


def plan_jobs(jobs: Sequence[Job], log: Log) -> pd.DataFrame:
    from ..models.client import price

    rows = []
    for (design, name), owed in count_owed(jobs, log).items():
        cost, model = price(owed.model), owed.model
        usage = log.usage[design, model.id, model.revision]
        ratio, reply = input_ratio(model, log), reply_length(owed.seat, usage)
        schema = (
            len(keys.canonical(owed.seat.schema)) if owed.seat.schema and not usage.calls else 0
        )
        low = owed.sure_characters * ratio[0], owed.sure_calls * reply[0]
        high = (owed.characters + schema * owed.calls) * ratio[1], owed.calls * reply[1]
        listed = (
            "unknown"
            if cost is None
            else "{:g} in, {:g} out".format(*cost)
            if any(cost)
            else "free"
        )
        usd = [dollars(cost, *tokens) for tokens in (low, high)]
        rows.append([design, name, owed.calls, int(sum(low)), ceil(sum(high)), *usd, listed])
    return pd.DataFrame(rows, columns=COLUMNS).astype({"usd_low": float, "usd_high": float})


def count_owed(jobs: Sequence[Job], log: Log) -> dict[tuple[str, str], Owed]:
    found: dict[tuple[str, str], Owed] = {}
    sizes: dict[int, list[int]] = defaultdict(list)
    counted: set[str] = set()
    for match in (match for job in jobs for match in job):
        missing = match.advance(log)
        for seat in match.seats:
            if not isinstance(seat.player, Model):
                continue
            owed = found.setdefault((seat.design.name, seat.player.name), Owed(seat, seat.player))
            if not missing:
                continue
            size = sizes[id(seat)] = sizes[id(seat)] or prompt_sizes(seat)
            new = {request.key for asker, request in missing if asker is seat} - counted
            counted |= new
            now, later = [size[len(match.played)]] * len(new), size[len(match.played) + 1 :]
            sure = now if seat.format == "probabilities" else now + later
            labels = list(map(seat.game.label, seat.game.actions(seat.number)))
            each = 1 + (extra_calls(labels) if seat.prefills else 0)
            owed.calls += each * len(now + later)
            owed.characters += each * sum(now + later)
            owed.sure_calls += len(sure)
            owed.sure_characters += sum(sure)
    return found


def prompt_sizes(seat: Seat) -> list[int]:
    """The characters sent in each round, as the history grows."""
    game, start = seat.game, len(seat.condition.history)
    typical = [
        max(game.actions(s) or game.bounds, key=lambda a: len(game.label(a)))
        for s in (seat.number, 3 - seat.number)
    ]
    lines = seat.view.lines([(typical[0], typical[1])] * (start + seat.design.rounds - 1))
    rounds = range(start, start + seat.design.rounds)
    return [
        sum(len(message["content"]) for message in seat.view.messages(lines[:n])) for n in rounds
    ]


def input_ratio(model: Model, log: Log) -> tuple[float, float]:
    seen = [
        usage for series, usage in log.usage.items() if series[1:] == (model.id, model.revision)
    ]
    ratios = [
        usage.tokens_in / usage.characters for usage in seen if usage.calls and usage.characters
    ]
    if sum(usage.calls for usage in seen) < ENOUGH or not ratios:
        return TOKENS_PER_CHARACTER
    return 0.8 * min(ratios), 1.3 * max(ratios)


def reply_length(seat: Seat, usage: Usage) -> tuple[float, float]:
    """Mean tokens a reply, reasoning included: up to the cap, or near what the log shows."""
    cap = seat.settings["max_tokens"] + seat.prefills
    if usage.calls < ENOUGH:
        return min(cap, SHORTEST_REPLY), cap
    mean = usage.tokens_out / usage.calls
    error = sqrt(max(0, usage.squares_out / usage.calls - mean**2) / usage.calls)
    margin = 0.2 * mean + 3 * error
    return max(1, mean - margin), min(cap, mean + margin)
