"""The tidy table: one row for each decision."""

import re
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from zlib import crc32

import pandas as pd

from ..answers.reading import Reading
from ..answers.stages import BELIEF, MOVE, NOTES, TALK, by_action
from ..design.design import Design
from ..design.meeting import Meeting
from ..errors import InputError
from ..games.columns import with_named, with_ranges
from ..games.game import Choice
from ..games.players import Script
from ..games.round import Entry
from ..games.rules import simultaneous
from ..labelling import labelled, own, run_name
from .lineup import Lineup
from .match import SENT, Match, without_gc
from .seats import Decision, Player, identity

OURS, SCRIPTED = "recorded here", "scripted control"
PLAYED = "game rounds temperature history subjects matching memory retries".split()
Chances = dict[Choice, float] | None
UNASKED = Decision(Reading(None, "valid"))
DTYPES = dict.fromkeys(("trial", "match", "round", "seat", "subject", "group"), "int64")
DTYPES |= {"scripted": "bool", "complete": "bool", "payoff": "float64", "tokens": "float64"}


class Row(NamedTuple):
    number: int  # of its match
    match: Match
    meeting: Meeting
    entry: Entry
    payoff: float | None
    subject: int
    player: Player
    stage: str
    decision: Decision


def rows_in(match: Match, number: int) -> Iterator[Row]:
    """A row for each choice. A seat that made none has one for its last stage, or for its payoff."""
    condition, made = match.condition, match.made
    stages = [stage.name for stage in reversed(condition.stages)]
    for meeting in match.meetings:
        for entry, payoff in meeting.entries():
            if condition.alone and entry.seat > 1:
                break
            subject, stage = meeting.subjects[entry.seat - 1], MOVE
            if entry.turn is not None:
                decision = made[meeting.number, subject, entry.turn]
            elif asked := [name for name in stages if (meeting.number, subject, name) in made]:
                stage, decision = asked[0], made[meeting.number, subject, asked[0]]
            elif meeting.owes_a_row(entry):
                decision = UNASKED
            else:
                continue
            player = match.lineup.player_of(subject)
            yield Row(number, match, meeting, entry, payoff, subject, player, stage, decision)


@without_gc()
def tabulate(design: Design, matches: Sequence[Match]) -> pd.DataFrame:
    rows = [row for number, match in enumerate(matches, 1) for row in rows_in(match, number)]
    complete = [match.complete for match in matches]
    scripted = [isinstance(row.player, Script) for row in rows]
    columns: dict[str, list[Any]] = {
        "model": [row.player.name for row in rows],
        "trial": [row.match.trial for row in rows],
        "match": [row.number for row in rows],
        "round": [row.meeting.number for row in rows],
        "seat": [row.entry.seat for row in rows],
        "scripted": scripted,
        "choice": [row.entry.choice for row in rows],
        "other_choice": [r.meeting.other_choice(r.entry.seat, r.meeting.moves) for r in rows],
        "status": [row.decision.reading.status for row in rows],
        "payoff": [row.payoff for row in rows],
        "reply": [row.decision.reply for row in rows],
        "reasoning": [row.decision.reasoning for row in rows],
        "tokens": [row.decision.tokens if row.entry.last else None for row in rows],
        "steps": [row.decision.reading.steps for row in rows],
        "other_model": [others_of(row) for row in rows],
        "complete": [complete[row.number - 1] for row in rows],
        "kind": ["script" if each else "model" for each in scripted],
        "origin": [SCRIPTED if each else OURS for each in scripted],
        "subject": [row.subject for row in rows],
        "group": [row.meeting.group for row in rows],
        "first_model": [row.match.lineup.player.name for row in rows],
        "named": [named_in(row) for row in rows],
    }
    table = pd.DataFrame(columns, dtype=object).astype(DTYPES)
    games = [(task.game, task.seat) for c in design.conditions for task in c.tasks]
    games += [(c.game, seat) for c in design.conditions for seat in (1, 2)]
    numeric = all(game.numeric(seat) for game, seat in games)
    if numeric and str not in map(type, columns["choice"]):
        table = table.astype({"choice": float, "other_choice": float})
    table = table.assign(**staged(design, rows))
    table = with_named(
        table, [run for c in design.conditions for run in c.runs], design.personas[0]
    )
    questions = [None if r.entry.turn is None else r.meeting.turns[r.entry.turn][0] for r in rows]
    table = with_ranges(table, [row.match.condition.game for row in rows], questions)
    table = with_labels(design, matches, table)
    table = table if design.explain == "trace" else table.drop(columns="steps")
    table = table.join(probabilities(design, rows))
    contested = [contested_in(match) for match in matches]
    if any(contested):
        table["replies_conflict"] = [contested[row.number - 1] for row in rows]
    report_disputes(design, matches)
    runs = {lineup: run_of(lineup) for lineup in {match.lineup for match in matches}}
    ids = [f"{runs[match.lineup]}-{match.trial}-{replies_in(match)}" for match in matches]
    by_row = [ids[row.number - 1] for row in rows]
    return labelled(table, by_row, design.levels, design.balance, bool(design.versions))


def others_of(row: Row) -> str:
    lineup = row.match.lineup
    others = {lineup.player_of(each).name for each in row.meeting.subjects if each != row.subject}
    return " and ".join(sorted(others)) or lineup.rival.name


def named_in(row: Row) -> dict[str, Any]:
    traits = row.match.lineup.traits_of(row.match.trial, row.subject)
    return {**row.meeting.columns(row.entry), **traits}


def with_labels(design: Design, matches: Sequence[Match], table: pd.DataFrame) -> pd.DataFrame:
    """Adds the design, its factors and the wording. A column of a factor's name gains an underscore."""
    table = table.rename(columns={name: f"{name}_" for name in design.levels})
    cells = [match.condition.cell for match in matches]
    labels = {name: [cell[name] for cell in cells] for name in design.levels}
    if wordings := design.wordings:
        numbers = {tuple(wording.values()): n for n, wording in enumerate(wordings, 1)}
        labels["wording"] = [numbers[tuple(c[f] for f in wordings[0])] for c in cells]
    if design.versions:
        labels["wording"] = [design.version(match.trial) for match in matches]
    for place, (name, values) in enumerate(labels.items(), 1):
        table.insert(place, name, column(values).take(table["match"] - 1).reset_index(drop=True))
    table.insert(0, "design", design.name)
    return table


def run_of(lineup: Lineup) -> str:
    """The same for two cells only if they have the same players, and play the same."""
    players, condition = (lineup.player, lineup.rival), lineup.condition
    asked = [[p.name, identity(p), *(getattr(p, name, "") for name in SENT)] for p in players]
    rules = [getattr(condition, name) for name in PLAYED]
    prompts = condition.signatures
    settings = re.sub(r" at 0x[0-9a-f]+|\.0\b", "", repr([asked, rules, prompts]))  # 1.0 is 1
    return run_name(lineup.design.logged_as, dict(condition.cell), settings)


def replies_in(match: Match) -> str:
    """A checksum, which tells a match from one of the same trial that went another way."""
    said = [f"{at}{each.reading.choice}{each.reply}" for at, each in match.made.items()]
    return f"{crc32(''.join(sorted(said)).encode(errors='replace')):08x}"


def column(labels: list[Any]) -> pd.Series:
    """A `None` level stays `None`, and does not turn whole numbers into floats."""
    labels = [str(label) if isinstance(label, str) else label for label in labels]
    return pd.Series(labels, dtype=object if None in labels or not labels else None)


def staged(design: Design, rows: Sequence[Row]) -> dict[str, pd.Series]:
    """The columns of the stages that the design has, and of its retries."""

    def answers(stage: str) -> list[Any]:
        return [row.meeting.answers.get(stage, {}).get(row.entry.seat) for row in rows]

    asked = {stage.name for condition in design.conditions for stage in condition.stages}
    found = {"stage": pd.Series([row.stage for row in rows], dtype=object)} if asked else {}
    for name, stage in ("message", TALK), ("notes", NOTES):
        if stage in asked:
            found[name] = pd.Series(answers(stage), dtype=object)
    if design.retries:
        attempts = [0 if r.decision is UNASKED else 1 + len(r.decision.failed) for r in rows]
        found["attempts"] = pd.Series(attempts, dtype="int64")
    if BELIEF in asked:
        beliefs = list(map(believed, rows, answers(BELIEF)))
        games = [condition.game for condition in design.conditions if condition.has(BELIEF)]
        actions = [action for game in games for seat in (2, 1) for action in game.actions(seat)]
        found |= by_column("belief", actions, [belief for belief, _ in beliefs])
        found["best_responds"] = pd.Series([responds for _, responds in beliefs], dtype=float)
    return found


def believed(row: Row, chances: Any) -> tuple[Chances, bool | None]:
    """A seat's belief, and in a simultaneous game of two, whether its move is a best response."""
    if chances is None:
        return None, None
    game, seat, moves = row.match.condition.game, row.entry.seat, row.meeting.moves
    belief = by_action(chances, game, seat)
    if game.players != 2 or not simultaneous(game) or seat not in moves:
        return belief, None
    return belief, moves[seat] in game.best_responses_to(belief, seat)


def probabilities(design: Design, rows: Sequence[Row]) -> pd.DataFrame:
    coverage = pd.Series([row.decision.coverage for row in rows], dtype=float)
    if not design.conditions[0].answer.weighs and coverage.isna().all():
        return pd.DataFrame(index=coverage.index)
    chances = [row.decision.probabilities for row in rows]
    actions = [a for c in design.conditions for seat in c.seats for a in c.game.actions(seat)]
    actions += [action for found in chances if found for action in found]
    return pd.DataFrame(by_column("p", actions, chances) | {"coverage": coverage})


def by_column(prefix: str, actions: list[Choice], chances: list[Chances]) -> dict[str, pd.Series]:
    return {
        f"{prefix}_{action}": pd.Series(
            [each and each.get(action) for each in chances], dtype=float
        )
        for action in dict.fromkeys(actions)
    }


def contested_in(match: Match) -> bool:
    made = match.made.values()
    return any(each.contested for last in made for each in (last, *last.failed))


def report_disputes(design: Design, matches: Sequence[Match]) -> None:
    disputes = [
        f"cell {match.seats[0].factors}, trial {match.trial}, round {round}, subject {subject}"
        for match in matches
        for (round, subject, _), decision in match.made.items()
        if decision.disputed
    ]
    if disputes:
        warnings.warn(
            f"In design {design.name}, today's parser disagrees with {len(disputes)} logged moves. "
            f"Replay follows the moves as played. First: {'; '.join(disputes[:3])}.",
            stacklevel=6,
        )


def transcript(decisions: pd.DataFrame, match: int | None = None) -> pd.DataFrame:
    """One match, by default the first: a row for each round, and each seat's choice and payoff."""
    rows = decisions[decisions["match"] == (decisions["match"].min() if match is None else match)]
    if rows.empty and match is not None:
        raise InputError(f"The table has no match {match!r}. Take a number from its match column.")
    unit = rows["match_id"].fillna(own(rows, "unit")) if "match_id" in rows else own(rows, "unit")
    if unit is not None and unit.nunique() > 1:
        if match is not None:
            raise InputError(
                f"The table joins several runs with a match {match}. Pass one of them."
            )
        rows = rows[(unit == unit.iloc[0]).to_numpy()]
    who = "subject" if rows.duplicated(["round", "seat"]).any() else "seat"
    names = rows[f"{who}_" if f"{who}_" in rows else who].infer_objects()
    if names.dtype.kind in "if":  # an imported file may name its subjects instead
        digits = names.astype(int).astype(str)
        names = digits.str.zfill(digits.str.len().max() if len(rows) else 1)
    shown = rows.assign(
        seat=f"{who} " + names.astype(str) + ": " + rows["model"].astype(str),
        choice=rows["choice"].where(rows["status"] == "valid", rows["status"]),
    )
    index = ["round"]
    if shown.duplicated(["round", "seat"]).any():  # several choices, in the order they were made
        shown["turn"] = shown.groupby(["round", "seat"]).cumcount() + 1
        index.append("turn")
    values = [name for name in ("move", "about") if name in shown and len(index) > 1]
    table = shown.pivot(index=index, columns="seat", values=[*values, "choice", "payoff"])
    return table.swaplevel(axis=1).sort_index(axis=1)
