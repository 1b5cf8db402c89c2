"""One seat's decision: a script's move, a sampled reply, or a draw from probabilities."""

import re
import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from ..answers import formats
from ..answers.parsing import parse, split_thinking
from ..answers.probabilities import (
    MOST_LOST,
    Tally,
    Top,
    along_reply,
    extra_calls,
    shared_words,
    sound,
)
from ..answers.reading import UNREADABLE, Reading
from ..design.condition import Condition
from ..design.design import Design
from ..errors import InputError
from ..games.game import Choice
from ..games.players import History, Script, Turn
from ..models.model import Model
from . import keys
from .keys import Request
from .log import Log, Reply

Player = Model | Script
MARKED = re.compile("[<[◁]")  # how every marker of thinking starts
TOP = {"temperature": 1.0, "logprobs": True, "top_logprobs": 20}


class Decision(NamedTuple):
    reading: Reading
    reply: str | None = None
    reasoning: str | None = None
    tokens: int | None = None
    probabilities: dict[Choice, float] | None = None
    coverage: float | None = None
    disputed: bool = False  # today's parser reads another move than the one that was played
    likeliest: tuple[str, Top] | None = None  # a prefill, and the likeliest tokens after it
    rivals: tuple[int, ...] = ()  # other files of the log that answer the same request


def identity(player: Player) -> str:
    return player.identity if isinstance(player, Model) else player.name


@dataclass
class Seat:
    """A player in one seat of one cell. All the cell's matches share it."""

    design: Design
    condition: Condition
    number: int
    player: Player
    rival: Player
    _readings: dict[tuple[str, str], Reading] = field(default_factory=dict)
    _tallies: dict[str, Decision] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.game, model = self.condition.game, self.player
        self.opponent = "self" if self.condition.against == "self" else identity(self.rival)
        self.factors = keys.factor_labels(self.condition.cell)
        if not isinstance(model, Model):
            return
        self.format = self.condition.format_for(model)
        self.view = self.condition.view(self.number, self.format)
        self.prefills = self.format.weighs and model.logprobs == "prefill"
        self.seeded = model.seed and not self.format.weighs
        self.settings: dict[str, Any] = {**model.params, "max_tokens": model.max_tokens}
        self.schema = None
        structure = model.structure if self.format.structured and not self.prefills else None
        if structure == "schema":
            asked = self.game, self.number, self.design.explain
            self.schema = self.format.schema(*asked, model.local, model.max_steps)
        elif structure == "object":
            self.settings["response_format"] = {"type": "json_object"}
        if self.format.weighs:
            if model.logprobs == "none" or model.temperature != "honoured":
                raise InputError(
                    f"{model.name} gives no probabilities. Sample its choices instead: use "
                    'answer="json" in the design or for the model.'
                )
            self.settings |= TOP
            if self.prefills:
                self.settings["max_tokens"] = 1
        elif model.temperature == "honoured" and self.condition.temperature is not None:
            self.settings["temperature"] = self.condition.temperature

    def address(self, trial: int, round: int) -> dict[str, Any]:
        return {
            "design": self.design.name,
            "factors": self.factors,
            "opponent": self.opponent,
            "trial": trial,
            "round": round,
            "seat": self.number,
        }

    def decide(
        self,
        trial: int,
        history: History,
        log: Log,
        script: Script | None = None,
        prefer: int | None = None,
    ) -> Decision | list[Request]:
        """The decision after `history`, or the requests that the log lacks for it."""
        address = self.address(trial, len(history) + 1)
        digest = keys.digest(keys.canonical(address))
        if isinstance(self.player, Script):
            return self._follow(script or self.player, self._turn(history, digest))
        messages = self.view.messages(self.view.lines(history))
        if not self.format.weighs:
            return self._sample(self.player, address, digest, messages, log, prefer)
        found = self._weigh(self.player, address, messages, log)
        if isinstance(found, list) or found.probabilities is None:
            return found
        choice = self._turn(history, digest).draw(found.probabilities)
        return found._replace(reading=Reading(choice, "valid"))

    def _turn(self, history: History, digest: str) -> Turn:
        seed = f"{digest} {identity(self.player)}"
        return Turn(self.game, self.number, self.condition.cell, history, seed)

    def _follow(self, script: Script, turn: Turn) -> Decision:
        choice = script.choose(turn)
        if not self.game.legal(choice, self.number):
            allowed = list(self.game.actions(self.number)) or self.game.bounds
            raise InputError(f"The {script.name} plays {choice!r}, but this game allows {allowed}.")
        if self.design.explain != "trace":
            return Decision(Reading(choice, "valid"))
        steps = [choice] if type(script).steps is Script.steps else script.steps(turn)
        return Decision(Reading(choice, "valid", tuple(steps)))

    def read(self, text: str, finish: str) -> Reading:
        if (text, finish) not in self._readings:
            self._readings[text, finish] = parse(
                text, self.game, self.number, finish, self.design.parser
            )
        return self._readings[text, finish]

    def move(self, text: str, finish: str) -> dict[str, Any] | None:
        """What the log keeps of a reply on which later prompts are built."""
        if self.design.rounds == 1 or self.format.weighs:
            return None
        reading = self.read(text, finish)
        return {"choice": reading.choice, "status": reading.status}

    @property
    def calls_a_decision(self) -> int:
        """At most. After a prefill, labels that share a token take a further call."""
        return 1 + (extra_calls(formats.labels(self.game, self.number)) if self.prefills else 0)

    @cached_property
    def prompt_sizes(self) -> list[int]:
        """The characters sent in each round, as the history grows."""
        game, start, seats = self.game, len(self.condition.history), (self.number, 3 - self.number)
        own, other = (
            max(game.actions(s) or game.bounds, key=lambda a: len(game.label(a))) for s in seats
        )
        lines = self.view.lines([(own, other)] * (start + self.design.rounds - 1))
        prompts = (self.view.messages(lines[:n]) for n in range(start, start + self.design.rounds))
        return [sum(len(message["content"]) for message in prompt) for prompt in prompts]

    def _sample(
        self,
        model: Model,
        address: dict[str, Any],
        digest: str,
        messages: list[Any],
        log: Log,
        prefer: int | None,
    ) -> Decision | list[Request]:
        settings = {**self.settings, "seed": keys.seed(digest)} if model.seed else self.settings
        sent = {"messages": messages, "prefill": None, "schema": self.schema, "settings": settings}
        key = keys.key(model, digest, sent)
        if (reply := log.get(key, prefer)) is None:
            return [Request(key, model, address, sent)]
        reading = self.read(reply.text, reply.finish)
        disputed = reply.move is not None and reply.move != (reading.choice, reading.status)
        if reply.move and disputed and self.design.rounds > 1:
            reading = Reading(*reply.move)
        thinking = (
            reply.reasoning or (MARKED.search(reply.text) and split_thinking(reply.text)[1]) or None
        )
        return Decision(
            reading, reply.text, thinking, reply.tokens, disputed=disputed, rivals=reply.rivals
        )

    def _weigh(
        self, model: Model, address: dict[str, Any], messages: list[Any], log: Log
    ) -> Decision | list[Request]:
        question = keys.canonical(messages)
        if question in self._tallies:
            return self._tallies[question]
        labels = {self.game.label(a): a for a in self.game.actions(self.number)}
        missing: list[Request] = []
        used: list[Reply] = []

        # Only one token is read. A second keeps a server's slot busy until the other seat
        # arrives, which then gets a slot, and so a cached history, of its own.
        spare = {"max_tokens": 2} if self.prefills and address["round"] > 1 else {}

        def ask(prefill: str | None) -> list[dict[str, Any]]:
            sent = {"messages": messages, "prefill": prefill, "schema": self.schema}
            sent |= {"settings": self.settings | spare}
            key = keys.key(model, None, sent)
            if (reply := log.get(key)) is None:
                missing.append(Request(key, model, address, sent))
                return []
            used.append(reply)
            return reply.logprobs or []

        def prefilled(text: str) -> Top | None:
            return next((sound(token, text, labels) for token in ask(formats.OPENING + text)), None)

        temperature = self.condition.temperature
        tally = Tally(labels, 1.0 if temperature is None else temperature)
        if self.prefills:
            tally.walk(shared_words(list(labels)), prefilled)
        else:
            tokens = ask(None)
            answer, _, thinking = split_thinking(used[0].text if used else "")
            tally.walk("", along_reply([] if thinking else tokens, answer, labels).get)
        if missing:
            return missing
        first, chances = used[0], tally.probabilities()
        if tally.lost > MOST_LOST and not self.prefills and tally.mass:
            warnings.warn(
                f"{model.name} splits these actions into shared tokens and allows no prefill, so "
                'some probabilities are unreadable. Sample its choices instead: answer="json".',
                stacklevel=1,
            )
        refused = first.finish in ("refusal", "content_filter")
        reading = self.read("", first.finish) if refused else UNREADABLE
        found = Decision(reading, first.text, None, None, chances, min(1.0, tally.coverage))
        if self.prefills and first.logprobs:
            start = formats.OPENING + shared_words(list(labels))
            found = found._replace(likeliest=(start, first.logprobs[0]["top"]))
        return self._tallies.setdefault(question, found)
