"""One cell of a design, with everything that may depend on the cell worked out."""

from collections.abc import Mapping
from dataclasses import dataclass

from ..answers.formats import FORMATS, JSON, Format
from ..errors import InputError
from ..games.game import Game
from ..games.players import Cell, History, Script
from ..models.model import Model
from .prompt import Prompt
from .view import View


@dataclass(frozen=True)
class Condition:
    cell: Cell
    texts: Mapping[str, str]
    rounds: int
    answer: Format
    explain: str | None
    game: Game
    prompt: Prompt
    against: str | Model | Script
    temperature: float | None
    trials: int
    history: History

    @property
    def seats(self) -> tuple[int, ...]:
        """The seats that are asked. In a one-shot game the others add nothing."""
        return (1,) if self.rounds == 1 else (1, 2)

    @property
    def decisions(self) -> int:
        """In one match that runs its course."""
        return self.rounds * len(self.seats)

    def format_for(self, model: Model) -> Format:
        """The design's format, or the one that the model's entry maps it to where that can work."""
        mapped = FORMATS[model.answers(self.answer.name)]
        return mapped if mapped.suits(self.game, self.explain) else JSON

    def view(self, seat: int, answer: Format | None = None) -> View:
        instruction = (answer or self.answer).instruction(self.game, seat, self.explain)
        rounds = str(len(self.history) + self.rounds)
        texts = {**self.texts, "answer": instruction, "rounds": rounds}
        return View(self.prompt, self.game, seat, self.cell, texts)

    def messages(self, history: History, seat: int) -> list[dict[str, str]]:
        view, preset = self.view(seat), [pair if seat == 1 else pair[::-1] for pair in self.history]
        return view.messages(view.lines([*preset, *history]))

    def check(self, design: str) -> None:
        view, game = self.view(1), self.game
        if (self.rounds > 1 or self.history) and not view.shows_history:
            raise InputError(f"Design {design} is repeated, so its prompt needs {{history}}.")
        if self.rounds > 1 and game.players != 2:
            raise InputError(f"Repeated play has two seats, but this game has {game.players}.")
        if not self.answer.suits(game, self.explain):
            raise InputError(
                'Probabilities need a finite list of actions and no trace. Use answer="json".'
            )
        self.prompt.check_factors(self.texts)

    def play(self) -> tuple[object, ...]:
        """Equal for two cells exactly when no player could tell them apart."""
        game, repeated = self.game, self.rounds > 1 or bool(self.history)
        table = [game.payoff(a, b) for a in game.actions() for b in game.actions(2)]
        names = [game.label(action) for action in game.actions()]
        seen = [self.view(seat).signature(repeated) for seat in self.seats]
        rival = self.against.reads(self.cell) if isinstance(self.against, Script) else None
        return seen, table, names, self.against, rival, self.temperature, self.history
