"""What one seat sees in one cell."""

from collections.abc import Mapping

from ..games.game import Choice, Game, written
from ..games.players import Cell, History
from .prompt import Prompt

EACH_ROUND = {"history", "round"}
EACH_LINE = {"round", "choice", "other_choice", "payoff", "other_payoff"}


class View:
    """A prompt with all filled in that stays the same through a match."""

    def __init__(
        self, prompt: Prompt, game: Game, seat: int, cell: Cell, texts: Mapping[str, str]
    ) -> None:
        values = {name.lower(): str(text) for name, text in game.placeholders(seat).items()}
        values |= texts
        self.game, self.seat = game, seat
        self.system = prompt.bind(prompt.system or "", cell, values, EACH_ROUND)
        self.user = prompt.bind(prompt.user, cell, values, EACH_ROUND)
        self.past = prompt.bind(prompt.history, cell, values, EACH_LINE)
        self.shows_history = self.user.needs("history") or self.system.needs("history")
        self._lines: dict[tuple[int, Choice, Choice], str] = {}

    def line(self, round: int, own: Choice, other: Choice) -> str:
        if (round, own, other) not in self._lines:
            self._lines[round, own, other] = self.past.fill(
                {
                    "round": str(round),
                    "choice": self.game.label(own),
                    "other_choice": self.game.label(other),
                    "payoff": written(self.game.payoff(own, other, self.seat)),
                    "other_payoff": written(self.game.payoff(other, own, 3 - self.seat)),
                }
            )
        return self._lines[round, own, other]

    def lines(self, history: History) -> list[str]:
        return [self.line(round, *choices) for round, choices in enumerate(history, 1)]

    def messages(self, lines: list[str]) -> list[dict[str, str]]:
        values = {"history": "\n".join(lines), "round": str(len(lines) + 1)}
        user = {"role": "user", "content": self.user.fill(values)}
        system = self.system.fill(values)
        return [{"role": "system", "content": system}, user] if system else [user]

    def signature(self, repeated: bool) -> tuple[object, ...]:
        """Equal for two views exactly when a model could not tell them apart."""
        return self.messages(["\0"] if repeated else []), self.past if repeated else None
