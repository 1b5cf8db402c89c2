"""From a row of a table back to what was said: its match is played again from the log."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ..answers.stages import MOVE
from ..design.design import Design
from ..design.view import Messages
from .lineup import Ask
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
        return any(self._is_of(row, design, player) for design, player in self.played)

    def exchange(self, row: Row) -> Exchange | None:
        """The one that has the row's place and its reply."""
        for design, player in self.played:
            if not self._is_of(row, design, player):
                continue
            for condition in design.conditions:
                if all(row.get(name, label) == label for name, label in condition.cell.items()):
                    match = matches_of(design, player, [condition])[0].again(int(row["trial"]))
                    match.advance(self.log)
                    for found in asked_at(match, row):
                        if found.decision.reply == row["reply"]:
                            return found
        return None

    @staticmethod
    def _is_of(row: Row, design: Design, player: Player) -> bool:
        return (row["design"], row.get("first_model", row["model"])) == (design.name, player.name)


def asked_at(match: Match, row: Row) -> Iterator[Exchange]:
    own = {name: value for name, value in row.items() if name not in match.design.levels}
    own |= {name: row[f"{name}_"] for name in match.design.levels if f"{name}_" in row}
    for ask, group in steps(match):
        if ask.meeting.number > row["round"]:
            break
        here = {"stage": MOVE, "repeat": 0, "subject": ask.subject, "model": ask.seat.player.name}
        address = ask.seat.address(match.trial, ask.meeting)
        here |= {name: address[name] for name in PLACE if name in address}
        if all(own.get(name, value) == value for name, value in here.items()):
            yield exchange(match, ask, group)


def steps(match: Match) -> Iterator[tuple[Ask, list[Ask]]]:
    """Play the match again. Gives each ask that was answered, with all that were made at once."""
    made = match.progress.made
    for asks in match.lineup.course(match.trial, made, []):
        if not all(ask.place in made for ask in asks):
            return
        for ask in asks:
            yield ask, asks


def exchange(match: Match, ask: Ask, group: list[Ask]) -> Exchange:
    made = match.progress.made
    sent = [*ask.memory.messages(ask.seat.view, ask.meeting), *made[ask.place].again]
    others = [made[each.place] for each in group if each.meeting is ask.meeting and each is not ask]
    return Exchange(ask.seat, sent, made[ask.place], others)
