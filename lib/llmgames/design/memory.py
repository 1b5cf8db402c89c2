"""What one subject knows of its own past, and how a prompt shows it."""

from dataclasses import dataclass, field
from statistics import fmean

from ..games.game import Choice
from ..games.rules import Rules, others_choice, seen
from .meeting import Meeting
from .view import Messages, View

MEMORIES = ("summary", "chat")


@dataclass(slots=True)
class Memory:
    """A summary is pasted whole into each prompt. In a chat, each turn adds the lines that are new."""

    chat: bool
    history: list[tuple[Choice, Choice]] = field(default_factory=list)  # (own, other)
    lines: list[str] = field(default_factory=list)
    totals: tuple[float, float] = (0, 0)  # own, and of those whom it met
    turns: Messages = field(default_factory=list)
    told: int = 0  # lines that earlier turns hold

    def messages(self, view: View, meeting: Meeting) -> Messages:
        *system, user = view.messages(meeting, self.lines, self.totals, self.told)
        return [*system, *self.turns, user]

    def add_turn(self, view: View, meeting: Meeting, reply: str) -> None:
        self.turns += [self.messages(view, meeting)[-1], {"role": "assistant", "content": reply}]
        self.told = len(self.lines)

    def add_round(self, rules: Rules, meeting: Meeting, seat: int, view: View | None) -> None:
        """A script has no `view`."""
        moves, payoffs = seen(rules, meeting.moves, seat), meeting.payoffs
        self.history.append((moves.get(seat), others_choice(moves, seat)))
        if view:
            others = fmean([payoff for each, payoff in payoffs.items() if each != seat])
            self.totals = self.totals[0] + payoffs[seat], self.totals[1] + others
            self.lines.append(view.line(meeting, others, self.totals))
