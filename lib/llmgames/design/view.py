"""What one seat is sent at one stage of one cell. All that it learns of others passes through here."""

from collections.abc import Mapping, Sequence

from ..answers.stages import BELIEF, TALK, by_action
from ..games.game import Choice, Game, other_seat, written
from ..games.players import Cell
from ..games.rules import Rules, movers, others_choice, sample, seen
from .meeting import Meeting
from .prompt import HISTORY, Prompt

Messages = list[dict[str, str]]
Totals = tuple[float, float]
# A factor or a game's own placeholder may take the name of any other placeholder, but not of these.
EACH_ROUND = {"history", "round"}
EACH_LINE = {"round", "choice", "other_choice", "payoff", "other_payoff"}


class View:
    """A prompt with all filled in that stays the same through a match."""

    def __init__(
        self,
        prompt: Prompt,
        rules: Rules,
        game: Game,
        seat: int,
        cell: Cell,
        texts: Mapping[str, str],
        talks: bool,
    ) -> None:
        self.rules, self.game, self.seat = rules, game, seat
        values = {name.lower(): str(text) for name, text in game.placeholders(seat).items()}
        values = {"seat": str(seat), **values, **texts}
        others = [mover for mover in movers(rules) if mover != seat]
        hidden = {"other_choice", "other_payoff", "other_total"}
        hidden = hidden if not all(rules.sees(seat, mover) for mover in others) else set()
        totals = {"total", "other_total"}
        later = (EACH_ROUND | ({"this_round", *totals} - values.keys())) - hidden
        self.system = prompt.bind(prompt.system or "", cell, values, later)
        self.user = prompt.bind(prompt.user, cell, values, later)
        told = {"moves", "messages", *totals, *rules.feedback(sample(rules), seat)}
        usual = (rules.line or HISTORY) + "\n{messages}" * talks
        line = usual if prompt.history == HISTORY else prompt.history
        self.past = prompt.bind(line, cell, values, (EACH_LINE | (told - values.keys())) - hidden)

    def needs(self, name: str) -> bool:
        return self.user.needs(name) or self.system.needs(name)

    def messages(
        self, meeting: Meeting, lines: Sequence[str], totals: Totals, told: int
    ) -> Messages:
        """The user's text leaves out the lines that were `told` in earlier turns."""
        values = {"round": str(meeting.round), "this_round": self._this_round(meeting)}
        values |= {"total": written(totals[0]), "other_total": written(totals[1])}
        user = self.user.fill(values | {"history": "\n".join(lines[told:])})
        system = self.system.fill(values | {"history": "\n".join(lines)})
        return [{"role": "system", "content": system}] * bool(system) + [
            {"role": "user", "content": user}
        ]

    def line(self, meeting: Meeting, other_payoff: float, totals: Totals) -> str:
        moves = seen(self.rules, meeting.moves, self.seat)
        values = {
            "round": str(meeting.round),
            "choice": self._label(moves.get(self.seat)),
            "other_choice": self._label(others_choice(moves, self.seat)),
            "payoff": written(meeting.payoffs[self.seat]),
            "other_payoff": written(other_payoff),
            "total": written(totals[0]),
            "other_total": written(totals[1]),
            "moves": " ".join(self._moves(meeting)) if self.past.needs("moves") else "",
            "messages": "\n".join(self._talk(meeting)),
        }
        feedback = self.rules.feedback(meeting.moves, self.seat).items()
        return self.past.fill({name: self._label(value) for name, value in feedback} | values)

    def _this_round(self, meeting: Meeting) -> str:
        if not meeting.answers:
            return ""
        told = [*self._talk(meeting), *self._belief(meeting), *self._moves(meeting)]
        return "\n".join(["In this round so far:", *told]) if told else ""

    def _talk(self, meeting: Meeting) -> list[str]:
        """Each line of a message is marked as a quotation, so that none can pass for the game's."""
        told = []
        for seat, message in meeting.answers.get(TALK, {}).items():
            told.append(f"{self._who(seat)} wrote" + (":" if message else " nothing."))
            told += [f"> {line}" for line in message.splitlines()]
        return told

    def _belief(self, meeting: Meeting) -> list[str]:
        if (chances := meeting.answers.get(BELIEF, {}).get(self.seat)) is None:
            return []
        belief = by_action(chances, self.rules.after({}), self.seat)
        order = [a for a in self.rules.after({}).shown(other_seat(self.seat)) if belief[a]]
        listed = ", ".join(f"{self._label(action)} {belief[action]:.3g}" for action in order)
        return [f"You put these probabilities on the other's choice, in private: {listed}."]

    def _moves(self, meeting: Meeting) -> list[str]:
        moves = seen(self.rules, meeting.moves, self.seat).items()
        return [f"{self._who(s)} {self.rules.verb(s)} {self._label(move)}." for s, move in moves]

    def _who(self, seat: int) -> str:
        if seat == self.seat:
            return "You"
        return "The other player" if self.rules.players == 2 else f"Player {seat}"

    def _label(self, choice: Choice) -> str:
        return "nothing" if choice is None else self.game.label(choice)

    def signature(self, repeated: bool) -> tuple[object, ...]:
        """Equal for two views exactly when a model could not tell them apart."""
        fixed = {"history": "\0" * repeated, "round": "\1", "total": "\2", "other_total": "\3"}
        texts = [text.fill(fixed | {"this_round": ""}) for text in (self.system, self.user)]
        return texts, self.past if repeated else None
