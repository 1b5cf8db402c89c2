"""Showing what was really said: one exchange, or every reply that was of no use."""

from collections.abc import Mapping, Sequence
from html import escape
from math import exp, inf
from typing import Any

import pandas as pd

from ..answers.formats import allowed
from ..answers.reading import Reading
from ..answers.stages import BELIEF, MOVE
from ..datasets.decisions import IMPORTED
from ..errors import InputError, unknown
from ..exhibits.writing import printable
from ..games.game import Choice, Game
from ..measure import units
from ..measure.claim import listed
from ..play.exchanges import Exchange, Replayable, Row
from ..play.seats import Decision

NEEDED = "design", "model", "trial", "round", "seat", "status", "reply"
PLACE = "match", "round", "seat", "move"
SHOWN_ROUND = 3
ENDING = 45  # characters, of which pandas prints all
REASONS = {
    "unreadable": "no single choice is stated",
    "illegal": "not one of the options",
    "truncated": "cut off before its end",
    "refused": "refused, or filtered by the provider",
}


class AnyNumber(Game):
    """Under these rules a reply gives the number that it names, whichever that is."""

    bounds = -inf, inf

    def actions(self, seat: int = 1) -> Sequence[Choice]:
        return ()

    def payoff(self, choice: Choice, other: Choice, seat: int = 1) -> float:
        return 0


def as_table(data: pd.DataFrame | pd.Series) -> pd.DataFrame:
    table = data.to_frame().T if isinstance(data, pd.Series) else data
    for name in NEEDED:
        if name not in getattr(table, "columns", ()):
            raise InputError(f"This needs decisions as `run` returns them, with the column {name}.")
    return table


def check_labels(
    table: pd.DataFrame, labels: Mapping[str, Any], possible: Mapping[str, Sequence[Any]]
) -> None:
    """A label is one that the table has, or one that is `possible` in its column."""
    for name, label in labels.items():
        known = [*table[name].drop_duplicates(), *possible.get(name, ())]
        if label not in known:
            raise unknown(f"label of {name}", label, list(dict.fromkeys(map(str, known)))[:30])


def typical(table: pd.DataFrame, labels: Mapping[str, Any], models: Sequence[str]) -> Row | None:
    """Of the replies with these labels: one of the last model's first match, near its third round."""
    rows = table[table["origin"] != IMPORTED] if "origin" in table else table
    for name, label in labels.items():
        rows = rows[rows[name].isin([label])] if name in rows else rows[:0]
    if rows["reply"].notna().any():
        rows = rows[rows["reply"].notna()]
    if rows.empty:
        return None
    order = list(dict.fromkeys([*reversed(models), *rows["model"].unique()]))
    rows = rows[rows["model"] == min(rows["model"].unique(), key=order.index)]
    for name in rows.filter(["design", "match", "trial"]):
        rows = rows[rows[name] == rows[name].iloc[0]]
    rows = rows[rows["round"] == rows["round"].unique()[:SHOWN_ROUND][-1]]
    return as_rows(rows[:1])[0]


def example(row: Row, known: Replayable) -> dict[str, Any]:
    """What `study.example` gives for one row."""
    place = {name: row[name] for name in PLACE if row.get(name) is not None}
    where = {"design": row["design"], "place": place}
    if row["reply"] is None or not known.knows(row):
        return without_prompt(row) | where
    found = known.exchange(row)
    if found is None:
        raise InputError(
            f"This row is not of design {row['design']} as the study has it. Run the design again, "
            "and keep the table's factors, model, trial and reply as they come."
        )
    shown = described(found, row["round"]) | where
    return shown | {"reason": reason(found.decision, found), "reasoning": found.decision.reasoning}


def for_report(
    table: pd.DataFrame, labels: Mapping[str, Any], models: Sequence[str], known: Replayable
) -> dict[str, Any] | None:
    """A request behind these rows, and its reply, unless they no longer lead to one."""
    if not set(NEEDED) <= set(table):
        return None
    table = table[table["model"].isin(models)]
    row = typical(table, labels, models) or typical(table, {}, models)
    found = known.exchange(row) if row else None
    return described(found, row["round"]) if row and found else None


def described(exchange: Exchange, round: int) -> dict[str, Any]:
    """One request as it was sent, and its reply."""
    seat, sent, decision, others = exchange
    messages = [*sent, {"role": "reply", "content": reply_of(decision)}]
    readings = [each.reading for each in (decision, *others)]
    return {
        "model": seat.player.name,
        "cell": dict(seat.condition.cell),
        "messages": [each | {"content": printable(each["content"])} for each in messages],
        "round": round,
        "read": [read_as(each.choice, each.status) for each in readings],
        "drawn": decision.probabilities is not None,
    }


def reply_of(decision: Decision) -> str:
    """Its text, or after a prefill the likeliest tokens."""
    if not decision.likeliest:
        return decision.reply or ""
    start, top = decision.likeliest
    sound = [(token, p) for token, p in top[:5] if isinstance(p, int | float) and p < 1]
    tokens = ", ".join(f"{token!r} {exp(p):.3f}" for token, p in sound)
    return f"Prefilled: {start}\nLikeliest next tokens: {tokens}"


def read_as(choice: Choice, status: str) -> str:
    if choice is None:
        return status
    return f"{choice:g}" if isinstance(choice, float) else printable(str(choice))


def without_prompt(row: Row) -> dict[str, Any]:
    """A script's move, or a reply in a design that the study was not given."""
    role, said = "reply, whose prompt shows once its design is given to study.run", row["reply"]
    if said is None:
        role, said = "script", "It follows its rule, and is sent no prompt."
    return {
        "model": row["model"],
        "cell": {},
        "messages": [{"role": role, "content": printable(str(said))}],
        "round": row["round"],
        "read": [read_as(row.get("choice"), row["status"])],
        "drawn": False,
        "reason": REASONS.get(row["status"], ""),
        "reasoning": row.get("reasoning"),
    }


def as_rows(table: pd.DataFrame) -> list[dict[Any, Any]]:
    values = table.to_numpy(object, na_value=None)
    return [dict(zip(table.columns, row, strict=True)) for row in values]


def as_page(found: Mapping[str, Any] | None, labels: Mapping[str, Any]) -> str:
    if found is None:
        asked = ", ".join(f"{name}={label!r}" for name, label in labels.items())
        return escape(
            f"No reply that was recorded here {f'has {asked}' if asked else 'is in this table'}."
        )
    place = ", ".join(f"{name} {value}" for name, value in found["place"].items())
    cell = ", ".join(f"{name} = {label}" for name, label in found["cell"].items())
    heading = f"{found['model']}, design {found['design']}, {place}" + (
        f" ({cell})" if cell else ""
    )
    read = found["read"][0] + (f": {found['reason']}" if found["reason"] else "")
    wrapped = 'style="white-space:pre-wrap;word-break:normal"'
    *sent, reply = found["messages"]
    thought = printable(found.get("reasoning") or "")
    if thought and thought not in reply["content"]:
        sent.append({"role": "reasoning", "content": thought})
    parts = "".join(
        f"<b>{part['role']}</b><pre {wrapped}>{escape(part['content'])}</pre>"
        for part in [*sent, reply]
    )
    verb = "Drawn from these probabilities" if found["drawn"] else "Read as"
    return f"<p><b>{escape(heading)}</b></p>{parts}<p>{verb}: {escape(read)}</p>"


def unusable(table: pd.DataFrame, known: Replayable) -> pd.DataFrame:
    """A row for each attempt that failed, under its decision's index."""
    retried = units.ours(table, "attempts")
    rows = table[(table["status"] != "valid") | (False if retried is None else retried > 1)]
    places, found = [], []
    for place, row in enumerate(as_rows(rows)):
        exchange = known.exchange(row)
        last = (
            exchange.decision if exchange else Decision(Reading(None, row["status"]), row["reply"])
        )
        moved = exchange and exchange.seat.stage.name == MOVE
        options = allowed(exchange.seat.game, exchange.seat.number) if exchange and moved else ""
        for attempt, each in enumerate(attempts_of(row, last, bool(exchange)), 1):
            text = " ".join(printable(str(each.reply or "")).split())
            ending = text if len(text) <= ENDING else f"…{text[-ENDING:]}"
            if each.reading.status != "valid":
                places.append(place)
                found.append(
                    (attempt, each.reading.status, reason(each, exchange), options, ending)
                )
    where = rows.iloc[places].filter(["design", "model", *PLACE, "stage"])
    said = pd.DataFrame(found, where.index, ["attempt", "status", "reason", "allowed", "ending"])
    return pd.concat([where, said.drop(columns=["attempt"] if retried is None else [])], axis=1)


def attempts_of(row: Row, last: Decision, replayed: bool) -> list[Decision]:
    if not replayed and (row.get("attempts") or 1) > 1:
        raise InputError(
            f"The table holds only each decision's last attempt. Give design {row['design']} to "
            "study.run, so that the earlier ones can be read from the log."
        )
    return [*last.failed, last]


def reason(decision: Decision, exchange: Exchange | None) -> str:
    """Why a reply was of no use. Without its exchange, as for an import, less can be said."""
    status, reply = decision.reading.status, str(decision.reply or "")
    if status == "unreadable" and not reply.strip():
        return "empty"
    if exchange is None:
        return REASONS.get(status, "")
    seat, game = exchange.seat, exchange.seat.game
    if decision.final:
        return "its prompt was too long for the model"
    if decision.cut_short:
        return "its list of likeliest tokens is too short"
    if status == "unreadable" and seat.format.weighs:
        return "no option is among its likeliest tokens"
    if status == "illegal" and seat.stage.name == BELIEF:
        return "its chances are negative, or do not sum to 1"
    if status == "illegal" and game.numeric(seat.number):
        low, *_, high = sorted([*game.actions(seat.number)] * 2 or game.bounds)
        named = seat.stage.read(reply, AnyNumber(), seat.number, "stop").choice
        for number in [] if named is None else listed(named):
            if not low <= number <= high:
                return f"out of range: {number:g}"
            if number % 1 and all(each % 1 == 0 for each in game.actions(seat.number) or [0.5]):
                return f"not whole: {number:g}"
    return REASONS.get(status, "")
