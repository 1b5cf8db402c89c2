"""What collecting would cost. Nothing is sent."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, sqrt
from pathlib import Path

import pandas as pd

from ..design.design import Design
from ..models.model import Model
from ..play import keys
from ..play.log import Log, Usage, open_log
from ..play.match import Job, Players, matches_of, players_of
from ..play.seats import Seat
from .budget import dollars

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
    counted: set[str] = set()
    for match in (match for job in jobs for match in job):
        missing, ahead = match.advance(log), match.ahead()
        for seat in match.seats:
            if not isinstance(seat.player, Model):
                continue
            owed = found.setdefault((seat.design.name, seat.player.name), Owed(seat, seat.player))
            sizes = [size for asked, size in ahead if asked is seat]
            waiting = {request.key for asker, request in missing if asker is seat}
            now, later = sizes[:1] * len(waiting - counted), sizes[bool(waiting) :]
            counted |= waiting
            sure = now if seat.format.weighs else now + later
            owed.calls += seat.calls_a_decision * len(now + later)
            owed.characters += seat.calls_a_decision * sum(now + later)
            owed.sure_calls += len(sure)
            owed.sure_characters += sum(sure)
    return found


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
