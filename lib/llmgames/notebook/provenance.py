"""What a result rests on: its replies, settings and prompts, for captions and the report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import exp
from typing import Any

import pandas as pd

from ..measure.units import finished, groups
from ..models.model import Model
from ..play import answers, keys
from ..play.budget import money
from ..play.log import Log, Reply
from ..play.match import Match
from ..play.probabilities import shared_words
from ..play.prompt import Prompt
from ..play.seats import Seat

SHOWN_ROUND = 3
OURS = "recorded here"


@dataclass(frozen=True)
class Recording:
    """One model's finished matches in one design."""

    model: Model
    matches: Sequence[Match]
    replies: Sequence[Reply]
    log: Log

    @property
    def seat(self) -> Seat:
        return self.matches[0].seats[0]

    def remarks(self) -> list[str]:
        """Where this model was not asked as the design says."""
        seat, model = self.seat, self.model
        found = []
        if seat.format == "probabilities":
            found.append("moves are drawn from the model's probabilities")
            if seat.design.rounds > 1:
                found.append("an interval over matches is simulation error for one wording")
        elif seat.format != seat.design.answer:
            found.append(f"answers are {seat.format}, not {seat.design.answer}")
        if model.temperature != "honoured":
            found.append(f"no temperature is sent, as it is {model.temperature}")
        if model.max_steps and seat.design.explain == "trace" and seat.schema:
            found.append(f"a trace is capped at {model.max_steps} steps")
        return found

    def facts(self) -> dict[str, Any]:
        seat, model = self.seat, self.model
        statuses = Counter(
            decision.reading.status
            for match in self.matches
            for decisions in match.played
            for own, decision in zip(match.seats, decisions, strict=True)
            if own.player is model
        )
        conditions, costs = seat.design._conditions, [reply.cost for reply in self.replies]
        temperatures = ", ".join(dict.fromkeys(str(c.temperature) for c in conditions))
        seeded = model.seed and seat.format != "probabilities"
        settings = {k: v for k, v in seat.settings.items() if k != "temperature"}
        unusable = [f"{n} {status}" for status, n in sorted(statuses.items()) if status != "valid"]
        return {
            "design": seat.design.name,
            "model": model.name,
            "id": model.identity,
            "served": self.log.served.get((model.id, model.revision), "not reported"),
            "access": model.access,
            "first": min(reply.day for reply in self.replies),
            "last": max(reply.day for reply in self.replies),
            "answer": seat.format + (" under a schema" if seat.schema else ""),
            "temperature": temperatures if model.temperature == "honoured" else "none sent",
            "settings": keys.canonical(settings | ({"seed": "by address"} if seeded else {})),
            "decisions": statuses.total(),
            "unusable": ", ".join(unusable) or "none",
            "calls": len(self.replies),
            "cost": "unknown" if None in costs else money(sum(filter(None, costs))),
            "templates": templates(seat),
        }

    def example(self, labels: Mapping[str, Any]) -> dict[str, Any]:
        """One request as it was sent, and its reply, from a cell with these labels if there is one."""

        def fits(match: Match) -> bool:
            return all(labels.get(k, v) == v for k, v in match.seats[0].condition.cell.items())

        match = next(filter(fits, self.matches), self.matches[0])
        seat, earlier = match.seats[0], min(SHOWN_ROUND, len(match.played)) - 1
        history = Match(match.seats, match.trial, match.played[:earlier]).history(seat)
        decisions = match.played[earlier]
        reply = decisions[0].reply or ""
        if seat.format == "probabilities":
            self.log.used = {}
            seat._tallies.clear()
            seat.decide(match.trial, history, self.log)
            first = next(iter(self.log.used.values())).logprobs
            if seat.prefills and first:
                top = ", ".join(f"{token!r} {exp(p):.3f}" for token, p in first[0]["top"][:5])
                start = answers.OPENING + shared_words(answers.labels(seat.game, 1))
                reply = f"Prefilled: {start}\nLikeliest next tokens: {top}"
        messages = [
            *seat.view.messages(seat.view.lines(history)),
            {"role": "reply", "content": reply},
        ]
        read = [
            str(d.reading.status if d.reading.choice is None else d.reading.choice)
            for d in decisions
        ]
        return {
            "model": self.model.name,
            "messages": messages,
            "round": len(history) + 1,
            "read": read,
        }


def templates(seat: Seat) -> dict[str, str]:
    def text(prompt: Prompt) -> str:
        parts = {"SYSTEM": prompt.system, "USER": prompt.user}
        parts["HISTORY"] = prompt.history if seat.view.shows_history else None
        parts |= {f"PART {heading}": body for heading, body in prompt.parts.items()}
        return "\n".join(f"--- {heading}\n{body}" for heading, body in parts.items() if body)

    prompts = {id(c.prompt): c.prompt for c in seat.design._conditions}.values()
    found = {text(prompt): prompt.source for prompt in prompts}
    return {f"{source} ({keys.digest(body)[:6]})": body for body, source in found.items()}


def describe_n(
    data: pd.DataFrame, models: Sequence[str], recordings: Mapping[tuple[str, str], Recording]
) -> str:
    """Each model's valid n out of n, and how it was asked where that departs from the design."""
    counts, remarks = [], dict[str, dict[str, None]]()
    for name in dict.fromkeys([*models, *data["model"][~data["scripted"]]]):
        own = data[data["model"] == name]
        valid = int((own["status"] == "valid").sum())
        counts.append(f"{name} {valid:,} of {len(own):,}" if len(own) else f"{name} not recorded")
        for design in own["design"].unique():
            for remark in (
                recordings[design, name].remarks() if (design, name) in recordings else ()
            ):
                remarks.setdefault(remark, {})[name] = None
    shared: dict[str, list[str]] = {}
    for remark, names in remarks.items():
        shared.setdefault(", ".join(names), []).append(remark)
    notes = [f" For {names}: {'; '.join(said)}." for names, said in shared.items()]
    return f"Valid decisions: {'; '.join(counts)}.{completion(data, recordings)}{''.join(notes)}"


def completion(data: pd.DataFrame, recordings: Mapping[tuple[str, str], Recording]) -> str:
    """In repeated play, each model's complete matches out of those started, by role if any."""
    repeated = {design for (design, _), own in recordings.items() if own.seat.design.rounds > 1}
    own = data[data["design"].isin(repeated)].reset_index(drop=True)
    own = own.assign(whole=finished(own), role=own.get("role"))[~own["scripted"]]
    counts = [
        f"{model} "
        + ", ".join(
            f"{cell['whole'].sum():,} of {len(cell):,}" + (f" ({role})" if pd.notna(role) else "")
            for (role,), cell in groups(matches, ["role"])
        )
        for (model,), matches in groups(
            own.drop_duplicates(["design", "model", "match"]), ["model"]
        )
    ]
    return f" Complete matches: {'; '.join(counts)}." if counts else ""


def with_origins(table: pd.DataFrame) -> pd.DataFrame:
    """Every row says whose it is. Others' numbers come with an origin already."""
    table = table.reset_index(drop=all(name is None for name in table.index.names))
    scripted = table["model"].astype(str).str.startswith("script:")
    ours = scripted.map({True: "scripted control", False: OURS}).astype(object)
    origin = table["origin"].astype(object).fillna(ours) if "origin" in table else ours
    return table.drop(columns="origin", errors="ignore").assign(origin=origin)


def with_absent(table: pd.DataFrame, data: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """Adds a row for each model that has none, to say why."""
    present = set(table["model"][table["origin"] == OURS])
    reasons = dict.fromkeys(data["model"], "no valid replies")
    reasons |= dict.fromkeys(data["model"][data["status"] == "valid"], "too few valid replies")
    rows = [
        {"model": name, "origin": reasons.get(name, "not recorded")}
        for name in models
        if name not in present
    ]
    return pd.concat([table.astype(object), pd.DataFrame(rows, dtype=object)]).infer_objects()
