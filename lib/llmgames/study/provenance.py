"""What a result rests on: its replies, settings and prompts, for captions and the report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

from ..answers.stages import MOVE
from ..collect.budget import cost_in_words
from ..design.design import Design
from ..models.model import Model
from ..play import keys
from ..play.log import Log, settings_sent
from ..play.match import Match
from ..play.seats import Seat

ONE_ARM = "only the usual prompt of a counterbalanced design was asked"
STOPPED_EARLY = (
    "cells were collected only until their claims were decided, so they differ in size and some "
    "may be absent; stopping early inflates an estimate, and only the verdicts' intervals allow for it"
)


@dataclass(frozen=True)
class Recording:
    """One model's finished matches in one design, as plain facts."""

    facts: dict[str, Any]
    remarks: list[str]  # where it was not asked as the design says


def record(
    design: Design, model: Model, matches: Sequence[Match], log: Log, unfinished: int
) -> Recording:
    firsts = {id(match.condition): match for match in reversed(matches)}
    cells = list(firsts.values())[::-1]
    own = [seat for seat in cells[0].seats if seat.player is model]
    seat = max(own, key=lambda seat: seat.stage.name == MOVE)
    said = remarks(seat, model) + lacking_arms(design, cells)
    if unfinished:
        said.append(
            f"{unfinished:,} more matches of {design.name} were begun, and are left out as unfinished"
        )
    return Recording(facts(seat, model, matches, log), said)


def remarks(seat: Seat, model: Model) -> list[str]:
    found = []
    if seat.format.weighs:
        found.append("moves are drawn from the probabilities that the model gives each action")
        if seat.condition.repeated:
            found.append("an interval shows the error of that simulation, for these prompts")
    elif seat.format.name != seat.design.answer:
        found.append(f"replies were given {seat.format.words}")
    if not model.heeds_temperature:
        fate = "refused" if model.temperature == "refused" else "ignored"
        found.append(f"no temperature is sent, as it is {fate}")
    if model.max_steps and seat.design.explain == "trace" and seat.schema:
        found.append(f"a trace is capped at {model.max_steps} steps")
    return found


def lacking_arms(design: Design, cells: Sequence[Match]) -> list[str]:
    arms = Counter(design.arm(match.condition.cell) for match in cells)
    if len(design.arms) > 1 and list(arms) == design.arms[:1]:
        return [ONE_ARM]
    uneven = len(arms) < len(design.arms) or len(set(arms.values())) > 1
    return ["some cells lack some of the counterbalanced prompts"] if uneven else []


def facts(seat: Seat, model: Model, matches: Sequence[Match], log: Log) -> dict[str, Any]:
    made = (decision for match in matches for decision in match.decisions_of(model))
    statuses = Counter(decision.reading.status for decision in made)
    replies = [receipt for receipt in log.used.values() if receipt.model == model.id]
    temperatures = ", ".join(dict.fromkeys(str(c.temperature) for c in seat.design.conditions))
    settings = {k: v for k, v in model.adapted(seat.settings).items() if k != "temperature"}
    unusable = [f"{n} {status}" for status, n in sorted(statuses.items()) if status != "valid"]
    return {
        "design": seat.design.name,
        "model": model.name,
        "id": model.identity,
        "control": model.control,
        "served": log.served.get((model.id, model.revision), "not reported")
        + "".join(f", at {host}" for host in sorted(log.hosts[model.id, model.revision])),
        "access": model.access,
        "first": min(receipt.day for receipt in replies),
        "last": max(receipt.day for receipt in replies),
        "answer": seat.format.name + (" under a schema" if seat.schema else ""),
        "temperature": temperatures if model.heeds_temperature else "none sent",
        "settings": settings_sent(replies, settings, {"seed": "by address"} if seat.seeded else {}),
        "rounds": max(ceil(condition.mean_rounds) for condition in seat.design.conditions),
        "chat": any(match.condition.memory == "chat" for match in matches),
        "arms": f"{len({seat.design.arm(m.condition.cell) for m in matches})} of {len(seat.design.arms)}",
        "decisions": statuses.total(),
        "unusable": ", ".join(unusable) or "none",
        "calls": len(replies),
        "cost": cost_in_words(replies),
        "templates": templates(seat),
    }


def templates(seat: Seat) -> dict[str, str]:
    prompts = {id(c.prompt): c.prompt for c in seat.design.conditions}.values()
    found = {prompt.as_file(seat.view.needs("history")): prompt.source for prompt in prompts}
    return {f"{source} ({keys.digest(body)[:6]})": body for body, source in found.items()}
