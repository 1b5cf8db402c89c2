"""What one subject knows of itself and its past, and how a prompt shows it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from ..answers.stages import NOTES
from ..games.game import Choice
from ..games.rules import others_choice
from .meeting import Meeting
from .view import Messages, View


@dataclass(slots=True)
class Memory:
    """A summary is pasted whole into each prompt. In a chat, each turn adds the lines that are new.

    A model's memory is text. A script's is `history`, `past` and `met`, as its `Turn` has them.
    """

    chat: bool
    traits: Mapping[str, Any]
    history: list[tuple[Choice, Choice]] = field(default_factory=list)
    past: list[dict[str, Any]] = field(default_factory=list)
    met: set[Choice] = field(default_factory=set)
    lines: list[str] = field(default_factory=list)
    totals: tuple[float, float] = (0, 0)  # own, and of those whom it met
    notes: str = ""
    turns: Messages = field(default_factory=list)
    told: int = 0  # lines that earlier turns hold
    longest: int = 0  # of the players' own texts that its prompts may hold

    def messages(self, view: View, meeting: Meeting) -> Messages:
        values = view.values(meeting, self.traits, self.totals) | {"notes": self.notes}
        system = view.system.fill(values | {"history": "\n".join(self.lines)})
        user = view.user.fill(values | {"history": "\n".join(self.lines[self.told :])})
        opening = [{"role": "system", "content": system}] if system else []
        return [*opening, *self.turns, {"role": "user", "content": user}]

    def add_turn(self, view: View, meeting: Meeting, reply: str) -> None:
        self.turns += [self.messages(view, meeting)[-1], {"role": "assistant", "content": reply}]
        self.told, self.longest = len(self.lines), max(self.longest, len(reply))

    def add_round(self, meeting: Meeting, seat: int, view: View | None) -> None:
        """A script has no `view`."""
        if view is None:
            moves = meeting.seen(seat)
            self.history.append((moves.get(seat), others_choice(moves, seat)))
            self.past.append(meeting.known(seat))
            self.met.update(move for mover, move in moves.items() if mover != seat)
            return
        others = fmean([payoff for each, payoff in meeting.payoffs.items() if each != seat])
        self.totals = self.totals[0] + meeting.payoffs[seat], self.totals[1] + others
        self.lines.append(view.line(meeting, self.traits, others, self.totals))
        self.notes = meeting.answers.get(NOTES, {}).get(seat, "")
