"""What collecting would cost, and how long it would take. Nothing is sent."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, sqrt
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ..design.design import Design
from ..models.model import Model
from ..models.prices import Tariff, dollars
from ..play import keys
from ..play.log import Log, Usage, open_log
from ..play.match import Job, Players, matches_of, players_of
from ..play.seats import Seat
from .budget import FRAMING, TOOL_PREAMBLE, most_output
from .pending import pending_keys


class Guess(NamedTuple):
    low: float
    likely: float
    high: float


TOKENS_PER_CHARACTER = Guess(1 / 5, 1 / 3.7, 1 / 2)  # until the log shows this model's own
SHORTEST_REPLY = 5
LIKELY_REPLY = {"tags": 300, "json": 50, "probabilities": 50}  # tokens, before a pilot
LIKELY_TRACE, LIKELY_REASONING = 400, 2000  # tokens more
TOKENS_A_SECOND, FIRST_TOKEN, CPU_A_CALL = 50, 1.0, 0.007
ENOUGH = 5  # logged replies, for a design's own spread to count
COLUMNS = "design model calls tokens_low tokens_high usd_low usd_high price".split()
COLUMNS += "usd_likely usd_worst budget seconds reply_tokens basis".split()


@dataclass
class Owed:
    seat: Seat
    model: Model
    calls: int = 0  # at most: an unusable reply ends a match, and equal prompts share probabilities
    characters: int = 0
    sure_calls: int = 0
    sure_characters: int = 0
    longest: int = 0  # prompt, in characters
    ready: set[str] = field(default_factory=set)  # the calls that could start now


def plan(design: Design, models: Players, log: str | Path = "data/replies") -> pd.DataFrame:
    """The calls, tokens, dollars and seconds still owed for each model. An unknown price gives no dollars."""
    jobs = [matches_of(design, player) for player in players_of(design, models)]
    return plan_jobs(jobs, open_log(log).load())


def plan_jobs(jobs: Sequence[Job], log: Log) -> pd.DataFrame:
    from ..models.client import tariff

    rows = [row(owed, tariff(owed.model), log) for owed in count_owed(jobs, log).values()]
    money = ["usd_low", "usd_high", "usd_likely", "usd_worst", "budget"]
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(money, float))


def row(owed: Owed, tariff: Tariff, log: Log) -> list[Any]:
    seat, model, price = owed.seat, owed.model, tariff.price()
    own = log.usage[seat.design.name, model.id, model.revision]
    every = [
        usage
        for series, usage in log.usage.items()
        if series[1:] == (model.id, model.revision) and usage.calls
    ]
    ratio, (reply, basis) = input_ratio(own, every), reply_length(seat, model, own, every)
    schema = len(keys.canonical(seat.schema)) if seat.schema else 0
    characters = owed.characters + schema * owed.calls * (not own.calls)
    low = owed.sure_characters * ratio.low, owed.sure_calls * reply.low
    likely, high = (
        (characters * a, owed.calls * b) for a, b in zip(ratio[1:], reply[1:], strict=True)
    )
    framing, cap = (
        FRAMING + (schema + TOOL_PREAMBLE if schema else 0),
        most_output(model, seat.settings),
    )
    worst = owed.characters + framing * owed.calls, cap * owed.calls
    room = high[0] + 3 * owed.longest + framing, high[1] + cap  # the last call must be reserved too
    usd = [
        dollars(price, *tokens)
        for tokens in (low, high, likely, worst, room if owed.calls else (0, 0))
    ]
    listed = (
        "unknown" if price is None else "{:g} in, {:g} out".format(*price) if any(price) else "free"
    )
    counts = [seat.design.name, model.name, owed.calls, int(sum(low)), ceil(sum(high))]
    return [
        *counts,
        *usd[:2],
        listed,
        *usd[2:],
        duration(owed, own, reply.likely),
        round(reply.likely),
        basis,
    ]


def count_owed(jobs: Sequence[Job], log: Log) -> dict[tuple[str, str], Owed]:
    found: dict[tuple[str, str], Owed] = {}
    counted = pending_keys(log)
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
            owed.ready |= waiting
            owed.calls += seat.calls_a_decision * len(now + later)
            owed.characters += seat.calls_a_decision * sum(now + later)
            owed.sure_calls += len(sure)
            owed.sure_characters += sum(sure)
            owed.longest = max([owed.longest, *sizes])
    return found


def input_ratio(own: Usage, every: Sequence[Usage]) -> Guess:
    """Tokens for each character of a prompt: the design's own if it has any, else the model's."""
    ratios = [
        usage.tokens_in / usage.characters
        for usage in ([own] if own.calls else every)
        if usage.characters
    ]
    if not ratios:
        return TOKENS_PER_CHARACTER
    return Guess(0.8 * min(ratios), sum(ratios) / len(ratios), 1.3 * max(ratios))


def reply_length(seat: Seat, model: Model, own: Usage, every: Sequence[Usage]) -> tuple[Guess, str]:
    """Mean tokens a reply, reasoning included, and what that rests on."""
    cap = most_output(model, seat.settings) + seat.prefills
    if not own.calls:
        assumed = LIKELY_REPLY[seat.format.name] + LIKELY_TRACE * (seat.design.explain == "trace")
        assumed += LIKELY_REASONING * model.reasons
        return Guess(min(cap, SHORTEST_REPLY), min(cap, assumed), cap), "assumed"
    mean = own.tokens_out / own.calls
    spread = (
        own.variation if own.calls >= ENOUGH else max(0.5, *(usage.variation for usage in every))
    )
    margin = mean * (0.2 + 3 * spread / sqrt(own.calls))
    return Guess(
        max(1, mean - margin), mean, max(mean, min(cap, mean + margin))
    ), f"{own.calls:,} logged"


def duration(owed: Owed, own: Usage, reply: float) -> float:
    """Seconds of a live run that meets no rate limit. A local model works on one call at a time."""
    each = own.seconds / own.timed if own.timed else FIRST_TOKEN + reply / TOKENS_A_SECOND
    at_once = 1 if owed.model.local else min(owed.model.concurrency, len(owed.ready) or 1)
    return round(max(ceil(owed.calls / at_once) * each, owed.calls * CPU_A_CALL), 1)
