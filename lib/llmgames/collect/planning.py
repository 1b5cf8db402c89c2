"""What collecting would cost, and how long it would take. Nothing is sent."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, sqrt
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from ..design.design import Design
from ..errors import InputError
from ..models.model import Model
from ..models.prices import Tariff, dollars
from ..play import keys
from ..play.log import Log, Usage, open_log
from ..play.match import Job, Players, jobs_of, seats_in, unfinished
from ..play.seats import Seat
from . import pending
from .budget import FRAMING, TOOL_PREAMBLE, most_output
from .losses import begins_small


class Guess(NamedTuple):
    low: float
    likely: float
    high: float


TOKENS_PER_CHARACTER = Guess(1 / 5, 1 / 3.7, 1 / 2)  # until the log shows this model's own
CORRECTION = 400  # tokens at most, in what a retry is told
SHORTEST_REPLY, BYTES_A_TOKEN = 5, 6
LIKELY_REPLY = {"tags": 300, "json": 50, "probabilities": 50}  # tokens, before a pilot
LIKELY_TRACE, LIKELY_REASONING = 400, 2000  # tokens more
TOKENS_A_SECOND, FIRST_TOKEN, CPU_A_CALL = 50, 1.0, 0.007
PILOT = 2  # trials a cell
ENOUGH = 5  # logged replies, for a design's own spread to count
COLUMNS = "design model calls tokens_low tokens_high usd_low usd_high price".split()
COLUMNS += "usd_likely usd_worst budget seconds reply_tokens basis".split()
COLUMNS += "usd_call usd_half usd_wave waves usd_pilot".split()
MONEY = "usd_low usd_high usd_likely usd_worst budget usd_call usd_half usd_wave usd_pilot".split()


@dataclass
class Owed:
    """One model's calls at one stage of one design."""

    seat: Seat
    model: Model
    calls: int = 0  # at most: an unusable reply ends a match, and equal prompts share probabilities
    characters: int = 0
    pasted: int = 0  # earlier replies that these prompts hold, as messages or as turns of a chat
    pilot_calls: int = 0
    sure_calls: int = 0
    sure_characters: int = 0
    longest: int = 0  # prompt, in characters
    most_pasted: int = 0  # in one prompt
    ready: Counter[str] = field(default_factory=Counter)  # calls that could start now, by key
    by_step: Counter[int] = field(default_factory=Counter)  # calls, which a batch holds together


def plan(
    design: Design,
    models: Players,
    log: str | Path = "data/replies",
    *,
    tournament: bool = False,
    reply_tokens: float | None = None,
) -> pd.DataFrame:
    """The calls, tokens, dollars and seconds still owed for each model. An unknown price gives no dollars.

    `reply_tokens` is a reply's mean length, reasoning included, in place of what the log suggests.
    With `tournament`, every pair of `models` plays. The other arguments are those of `run`.
    """
    return plan_jobs(jobs_of(design, models, tournament), open_log(log).load(), reply_tokens)


def plan_jobs(jobs: Sequence[Job], log: Log, reply_tokens: float | None = None) -> pd.DataFrame:
    """A row for each design and model. A call that is pending, or that jobs share, is not added."""
    rows = stage_rows(jobs, log, reply_tokens)
    stages = pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(MONEY, float))
    grouped = stages.groupby(["design", "model"], sort=False)
    largest = ["price", "reply_tokens", "basis", "usd_call", "usd_wave"]
    summed = grouped[[name for name in COLUMNS[2:] if name not in largest]].sum(min_count=1)
    return summed.join(grouped[largest].max()).reset_index()[COLUMNS]


def stage_rows(jobs: Sequence[Job], log: Log, reply_tokens: float | None) -> list[list[Any]]:
    if reply_tokens is not None and not reply_tokens >= 1:
        raise InputError(f"A reply's length is a number of tokens from 1, not {reply_tokens!r}.")
    found = count_owed(jobs, log)
    wide = Counter[tuple[str, str]]()
    for (design, model, _), owed in found.items():
        wide[design, model] += owed.ready.total()
    return [
        row(owed, Tariff(owed.model), log, wide[key[:2]], reply_tokens)
        for key, owed in found.items()
    ]


def row(owed: Owed, tariff: Tariff, log: Log, wide: int, given: float | None) -> list[Any]:
    seat, model, price = owed.seat, owed.model, tariff.price()
    own = log.usage[seat.design.logged_as, model.id, model.revision]
    same = (usage for (_, *who), usage in log.usage.items() if who == [model.id, model.revision])
    every = [usage for usage in same if usage.calls]
    ratio, (reply, basis) = input_ratio(own, every), reply_length(seat, tariff, own, every, given)
    schema = len(keys.canonical(seat.schema)) if seat.schema else 0
    characters = owed.characters + schema * owed.calls * (not own.calls)
    framing = FRAMING + (schema + TOOL_PREAMBLE if schema else 0)
    cap, longest_reply = most_output(model, seat.settings), model.max_tokens

    low = owed.sure_characters * ratio.low, owed.sure_calls * reply.low
    likely = characters * ratio.likely + owed.pasted * reply.likely, owed.calls * reply.likely
    high = characters * ratio.high + owed.pasted * reply.high, owed.calls * reply.high
    worst: tuple[float, float]
    worst = owed.characters + framing * owed.calls + longest_reply * owed.pasted, cap * owed.calls
    last = 3 * owed.longest + framing + BYTES_A_TOKEN * owed.most_pasted * reply.high
    if retries := seat.condition.retries:
        # Each attempt also holds those before it, and their answers.
        earlier, attempts = owed.calls * retries * (retries + 1) / 2, retries + 1
        high = attempts * high[0] + earlier * (reply.high + CORRECTION), attempts * high[1]
        worst = attempts * worst[0] + earlier * (longest_reply + CORRECTION), attempts * worst[1]
        last += retries * (BYTES_A_TOKEN * reply.high + CORRECTION)
    # The last call is reserved too.
    room = (high[0] + last, high[1] + cap) if owed.calls else (0, 0)
    usd = [dollars(price, *tokens) for tokens in (low, high, likely, worst, room)]
    listed = (
        "unknown" if price is None else "{:g} in, {:g} out".format(*price) if any(price) else "free"
    )
    counts = [seat.design.name, model.name, owed.calls, int(sum(low)), ceil(sum(high))]
    seconds = duration(owed, own, reply.likely, wide)
    call = dollars(price, last, cap) if owed.calls else 0
    batch, share = tariff.batch_share, tariff.flex_share or tariff.batch_share
    half = share * usd[2] if share and usd[2] is not None else None
    wave = (
        batch * call * max(owed.by_step.values(), default=0) if batch and call is not None else None
    )
    waves = sum(ceil(calls / model.batch_size) for calls in owed.by_step.values())
    waves += begins_small(own.calls, owed.ready.total())
    lengths = [seconds, round(reply.likely), basis]
    pilot = usd[2] and (0 if own.calls else usd[2] * owed.pilot_calls / owed.calls)
    return [*counts, *usd[:2], listed, *usd[2:], *lengths, call, half, wave, waves, pilot]


def count_owed(jobs: Sequence[Job], log: Log) -> dict[tuple[str, str, str], Owed]:
    found = {
        series(seat): Owed(seat, seat.player)
        for job in jobs
        for seat in seats_in(job)
        if isinstance(seat.player, Model)
    }
    counted = Counter(key for batch in pending.batches(log).values() for key in batch.keys)
    grouped = not counted  # a pending batch may hold some of a cell's trials and not others
    for match, times in (pair for job in jobs for pair in unfinished(job, log, grouped)):
        for step, subject, seat, characters, pasted in match.ahead():
            owed, now, asked = found[series(seat)], step == match.step, times
            if now:
                asked = 0
                for key in {request.key for request in match.lacks[subject]}:
                    asked += max(0, times - counted[key])
                    counted[key] = max(counted[key], times)
                    owed.ready[key] = max(owed.ready[key], times)
            sure = asked if now or not seat.format.weighs else 0
            calls = asked * seat.calls_a_decision
            owed.calls += calls
            beyond_pilot = min(times, max(0, match.trial + times - 1 - PILOT))
            owed.pilot_calls += max(0, asked - beyond_pilot) * seat.calls_a_decision
            if calls:
                owed.by_step[step - match.step] += calls
            owed.characters += calls * characters
            owed.pasted += calls * pasted
            owed.sure_calls += sure
            owed.sure_characters += sure * characters
            owed.longest = max(owed.longest, characters)
            owed.most_pasted = max(owed.most_pasted, pasted)
    return found


def series(seat: Seat) -> tuple[str, str, str]:
    return seat.design.name, seat.player.name, seat.stage.name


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


def reply_length(
    seat: Seat, tariff: Tariff, own: Usage, every: Sequence[Usage], given: float | None
) -> tuple[Guess, str]:
    """Mean tokens a reply, reasoning included, and what that rests on."""
    cap = most_output(tariff.model, seat.settings) + seat.prefills
    if given or not own.calls:
        likely, basis = (given, "given") if given else unseen_length(seat, tariff, every)
        return Guess(min(cap, SHORTEST_REPLY, likely), min(cap, likely), cap), basis
    mean = own.tokens_out / own.calls
    spread = (
        own.variation if own.calls >= ENOUGH else max(0.5, *(usage.variation for usage in every))
    )
    margin = mean * (0.2 + 3 * spread / sqrt(own.calls))
    high = max(mean, min(cap, mean + margin))
    return Guess(max(1, mean - margin), mean, high), f"{own.calls:,} logged"


def unseen_length(seat: Seat, tariff: Tariff, every: Sequence[Usage]) -> tuple[float, str]:
    """For a design with no reply yet: the model's other replies, and more if this one asks more."""
    written = LIKELY_REPLY[seat.format.name] + LIKELY_TRACE * (seat.design.explain == "trace")
    alike = [usage for usage in every if usage.answer == seat.format.name]
    alike = alike or [usage for usage in every if usage.answer != "probabilities"]
    if not alike:
        known = tariff.listing or tariff.model.local
        return written + LIKELY_REASONING * tariff.model.thinks, "assumed" if known else "a guess"
    calls = sum(usage.calls for usage in alike)
    more = max(0, written - max(LIKELY_REPLY[usage.answer] for usage in alike))
    return sum(u.tokens_out for u in alike) / calls + more, f"{calls:,} logged in other designs"


def duration(owed: Owed, own: Usage, reply: float, wide: int) -> float:
    """Seconds of a live run that meets no rate limit. A local model works on one call at a time."""
    each = own.seconds / own.timed if own.timed else FIRST_TOKEN + reply / TOKENS_A_SECOND
    at_once = 1 if owed.model.local else min(owed.model.concurrency, wide or 1)
    return round(max(ceil(owed.calls / at_once) * each, owed.calls * CPU_A_CALL), 1)
