"""The tidy table: one row for each decision."""

import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from ..design.design import Design
from ..errors import InputError
from ..games.players import Script
from .match import Match

OURS, SCRIPTED = "recorded here", "scripted control"
OUTCOME = ["round", "seat", "scripted", "choice", "other_choice", "status", "payoff", "reply"]
EXTRA = ["reasoning", "tokens", "steps", "coverage", "chances"]
ABOUT = ["other_model", "complete", "kind", "origin"]  # a factor may have one of these names


def rows(match: Match, number: int) -> Iterator[tuple[Any, ...]]:
    first = match.seats[0]
    game, asked = first.game, match.seats[: len(first.design.seats)]
    rivals, complete = [first.rival.name, first.player.name], match.complete
    for round, decisions in enumerate(match.played, len(first.condition.history) + 1):
        choices = [decision.reading.choice for decision in decisions] + [None]
        for seat, decision in zip(asked, decisions, strict=False):
            own, other = choices[seat.number - 1], choices[2 - seat.number]
            yield (
                seat.player.name,
                match.trial,
                number,
                round,
                seat.number,
                isinstance(seat.player, Script),
                own,
                other,
                decision.reading.status,
                None if own is None or other is None else game.payoff(own, other, seat.number),
                decision.reply,
                decision.reasoning,
                decision.tokens,
                decision.reading.steps,
                decision.coverage,
                decision.probabilities,
                rivals[seat.number - 1],
                complete,
                *(("script", SCRIPTED) if isinstance(seat.player, Script) else ("model", OURS)),
            )


def tabulate(design: Design, matches: Sequence[Match]) -> pd.DataFrame:
    records = [row for number, match in enumerate(matches, 1) for row in rows(match, number)]
    table = pd.DataFrame(
        records, columns=["model", "trial", "match", *OUTCOME, *EXTRA, *ABOUT], dtype=object
    )
    kinds = dict.fromkeys(("trial", "match", "round", "seat"), "int64")
    kinds |= dict.fromkeys(("scripted", "complete"), "bool")
    kinds |= dict.fromkeys(("payoff", "tokens", "coverage"), "float64")
    if all(condition.game.numeric(s) for condition in design.conditions for s in (1, 2)):
        kinds |= dict.fromkeys(("choice", "other_choice"), "float64")
    table = table.astype(kinds).rename(columns={n: f"{n}_" for n in ABOUT if n in design.levels})
    cells = [match.seats[0].condition.cell for match in matches]
    labels = {name: column([cell[name] for cell in cells]) for name in design.levels}
    if wordings := design.wordings:
        numbers = {tuple(wording.values()): n for n, wording in enumerate(wordings, 1)}
        labels["wording"] = column([numbers[tuple(c[f] for f in wordings[0])] for c in cells])
    for place, (name, values) in enumerate(labels.items(), 1):
        table.insert(place, name, values.take(table["match"] - 1).reset_index(drop=True))
    table.insert(0, "design", design.name)
    report_disputes(design, matches)
    table = with_probabilities(
        design, table if design.explain == "trace" else table.drop(columns="steps")
    )
    return table.assign(
        design_factors=" ".join(design.levels), design_balance=" ".join(design.balance)
    )


def column(labels: list[Any]) -> pd.Series:
    """A `None` level stays `None`, and does not turn whole numbers into floats."""
    labels = [str(label) if isinstance(label, str) else label for label in labels]
    return pd.Series(labels, dtype=object if None in labels or not labels else None)


def with_probabilities(design: Design, table: pd.DataFrame) -> pd.DataFrame:
    chances = table.pop("chances")
    if not design.conditions[0].answer.weighs and table["coverage"].isna().all():
        return table.drop(columns="coverage")
    games = [condition.game for condition in design.conditions]
    actions = dict.fromkeys(a for game in games for s in design.seats for a in game.actions(s))
    columns = {f"p_{a}": [found and found.get(a) for found in chances] for a in actions}
    coverage = table.pop("coverage")
    return table.join(pd.DataFrame(columns, dtype="float64")).assign(coverage=coverage)


def report_disputes(design: Design, matches: Sequence[Match]) -> None:
    disputes = [
        f"cell {seat.factors}, trial {match.trial}, round {round}, seat {seat.number}"
        for match in matches
        for round, decisions in enumerate(match.played, 1)
        for seat, decision in zip(match.seats, decisions, strict=True)
        if decision.disputed
    ]
    if disputes:
        warnings.warn(
            f"In design {design.name}, today's parser disagrees with {len(disputes)} logged moves. "
            f"Replay follows the moves as played. First: {'; '.join(disputes[:3])}.",
            stacklevel=4,
        )


def transcript(decisions: pd.DataFrame, match: int | None = None) -> pd.DataFrame:
    """One match, by default the first: a row for each round, and each seat's choice and payoff."""
    rows = decisions[decisions["match"] == (decisions["match"].min() if match is None else match)]
    if rows.empty and match is not None:
        raise InputError(f"The table has no match {match!r}. Take a number from its match column.")
    shown = rows.assign(
        seat="seat " + rows["seat"].astype(str) + ": " + rows["model"].astype(str),
        choice=rows["choice"].where(rows["status"] == "valid", rows["status"]),
    )
    table = shown.pivot(index="round", columns="seat", values=["choice", "payoff"])
    return table.swaplevel(axis=1).sort_index(axis=1)
