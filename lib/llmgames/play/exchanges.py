"""From a row of a table back to what was said: its match is played again from the log."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..answers.stages import MOVE
from ..design.design import Design
from ..design.view import Messages
from .log import Log
from .match import Match, matches_of
from .seats import Decision, Player, Seat

Row = Mapping[Any, Any]
PLACE = "round", "seat", "stage", "move", "repeat"


class Exchange(NamedTuple):
    seat: Seat
    sent: Messages  # with any earlier attempts
    decision: Decision
    others: list[Decision]  # of those in its group who were asked at the same time


@dataclass(frozen=True)
class Replayable:
    """The designs that a study knows, each with a player of it, and the log of their replies."""

    played: Sequence[tuple[Design, Player]]
    log: Log

    def knows(self, row: Row) -> bool:
        return bool(self._runs_of(row))

    def exchange(self, row: Row) -> Exchange | None:
        """The one that has the row's place and its reply."""
        for design, player in self._runs_of(row):
            for condition in design.conditions:
                if all(row.get(name, label) == label for name, label in condition.cell.items()):
                    match = matches_of(design, player, [condition])[0].again(int(row["trial"]))
                    match.advance(self.log)
                    if found := said_in(match, row):
                        return found
        return None

    def _runs_of(self, row: Row) -> list[tuple[Design, Player]]:
        names = row["design"], row.get("first_model", row["model"])
        return [(d, player) for d, player in self.played if (d.name, player.name) == names]


def said_in(match: Match, row: Row) -> Exchange | None:
    """Its prompts are not kept, so its course is gone through again, as far as the row."""
    own = {name: value for name, value in row.items() if name not in match.design.levels}
    own |= {name: row[f"{name}_"] for name in match.design.levels if f"{name}_" in row}
    made = match.made
    for asks in match.lineup.course(match.trial, made, []):
        if not all(ask.place in made for ask in asks):
            break
        for seat, subject, meeting, memory, place in asks:
            here = {"stage": MOVE, "repeat": 0, "subject": subject, "model": seat.player.name}
            address = seat.address(match.trial, meeting)
            here |= {name: address[name] for name in PLACE if name in address}
            there = all(own.get(name, value) == value for name, value in here.items())
            if there and made[place].reply == row["reply"]:
                sent = [*memory.messages(seat.view, meeting), *made[place].again]
                others = [made[a.place] for a in asks if a.meeting is meeting and a.place != place]
                return Exchange(seat, sent, made[place], others)
    return None
