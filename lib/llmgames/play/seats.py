"""One seat's decision at one stage: a script's answer, a sampled reply, or a draw from probabilities."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from ..answers import formats
from ..answers.parsing import CHAT_THINKING, OVERFLOW, split_thinking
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
from ..answers.stages import BELIEF, MOVE, TALK, Stage, by_action
from ..design.condition import Condition, Task
from ..design.design import Design
from ..design.meeting import Meeting
from ..design.memory import Memory
from ..design.view import Messages
from ..errors import InputError
from ..files import encodable
from ..games.game import Choice, Game, labels
from ..games.players import Script, Turn
from ..models.model import Model
from . import keys
from .keys import Request
from .log import Replies, Reply

Player = Model | Script
Address = dict[str, Any]
LONGEST_LIST = 20  # of likeliest tokens
TOP = {"temperature": 1.0, "logprobs": True, "top_logprobs": LONGEST_LIST}
SAMPLE = 'Sample its choices instead: use answer="json" in the design or for the model.'
SWOLLEN = 0.25  # the share of a prompt at which one player's text is to blame for an overflow


class Decision(NamedTuple):
    reading: Reading
    reply: str | None = None
    reasoning: str | None = None
    tokens: int | None = None
    probabilities: dict[Choice, float] | None = None
    coverage: float | None = None
    disputed: bool = False  # today's parser reads another move than the one that was played
    likeliest: tuple[str, Top] | None = None  # a prefill, and the likeliest tokens after it
    contested: bool = False  # the log has two replies for it, and nobody has said which counts
    again: tuple[dict[str, str], ...] = ()  # each earlier reply, and what was said to it
    failed: tuple["Decision", ...] = ()  # those unusable replies, as they were read
    final: bool = False  # its prompt did not fit, and a retry's would be longer
    cut_short: bool = False  # its list of tokens was too short, which is no fault of the model's


Outcome = Decision | list[Request]  # the requests are those that it still needs


def identity(player: Player) -> str:
    return player.identity if isinstance(player, Model) else player.name


@dataclass
class Seat:
    """A player in one seat, at one stage of one cell. All the cell's matches share it."""

    design: Design
    condition: Condition
    number: int
    stage: Stage
    game: Game  # as it stands after the moves that this seat has seen
    named: str | None  # the name that the game's `play` gives this move
    player: Player
    rival: Player
    _readings: dict[tuple[str, str], Reading] = field(default_factory=dict)
    _tallies: dict[tuple[str, ...], Decision] = field(default_factory=dict)

    def __post_init__(self) -> None:
        model, condition = self.player, self.condition
        self.opponent = "self" if condition.against == "self" else identity(self.rival)
        self.factors = keys.factor_labels(condition.cell)
        if not isinstance(model, Model):
            return
        self.format = self.stage.format(condition.format_for(model))
        task = Task(self.number, self.stage, self.game, self.named)
        self.view = condition.view(task, self.format)
        self.prefills = self.format.weighs and model.logprobs == "prefill"
        self.seeded = model.seed and not self.format.weighs
        self.settings: dict[str, Any] = {**model.params, "max_tokens": model.max_tokens}
        self.schema = None
        structure = model.structure if self.format.structured and not self.prefills else None
        if structure == "schema":
            choice = formats.choice_schema(self.game, self.number, self.format, model.local)
            self.schema = self.stage.schema(self.game, self.number, choice, model.max_steps)
        elif structure == "object":
            self.settings["response_format"] = {"type": "json_object"}
        if self.format.weighs:
            if model.logprobs == "none" or model.temperature != "honoured":
                raise InputError(f"{model.name} gives no probabilities. {SAMPLE}")
            self.settings |= TOP
            if self.prefills:
                self.settings["max_tokens"] = 1
        elif model.temperature == "honoured" and self.condition.temperature is not None:
            self.settings["temperature"] = self.condition.temperature

    def check_before_buying(self) -> None:
        """Refuses a list of tokens too short to hold each action. What is stored still replays."""
        model, actions = self.player, len(self.game.actions(self.number))
        if not isinstance(model, Model) or not self.format.weighs:
            return
        if model.top_logprobs < min(actions, LONGEST_LIST):
            raise InputError(
                f"{model.name} lists only its {model.top_logprobs} likeliest tokens, which cannot "
                f"give the probabilities of the {actions} actions in {self.design.name}. {SAMPLE}"
            )

    def address(self, trial: int, meeting: Meeting) -> Address:
        """A version, a subject, a stage, a move and its repeat enter only where they are used."""
        address: Address = {"design": self.design.logged_as, "factors": self.factors}
        address |= {"opponent": self.opponent, "trial": trial}
        address |= {"round": meeting.number, "seat": self.number}
        if self.design.versions:
            address["version"] = self.design.version(trial)
        if self.condition.present > self.condition.played.players:
            address["subject"] = meeting.subjects[self.number - 1]
        if self.stage.name != MOVE:
            return address | {"stage": self.stage.name}
        if self.named:
            address["move"] = self.named
        repeats = meeting.turns and meeting.repeats(self.number, self.named)
        return address | {"repeat": repeats} if repeats else address

    def follow(self, script: Script, trial: int, meeting: Meeting, memory: Memory) -> Decision:
        seat, condition = self.number, self.condition
        chances = meeting.answers.get(BELIEF, {}).get(seat)
        turn = Turn(
            self.game,
            seat,
            {**condition.cell, **memory.traits} if memory.traits else condition.cell,
            list(memory.history),
            self._seed(self.address(trial, meeting)),
            moves=meeting.seen(seat),
            messages=dict(meeting.answers.get(TALK, {})),
            belief=chances and by_action(chances, condition.game, seat),
            move=self.named,
            known=meeting.known(seat),
            past=list(memory.past),
            met=frozenset(memory.met),
        )
        return Decision(self.stage.follow(script, turn))

    def decide(self, trial: int, meeting: Meeting, memory: Memory, replies: Replies) -> Outcome:
        """A model's decision, after any retries; or the requests that the log lacks for it."""
        assert isinstance(self.player, Model)
        address, messages = self.address(trial, meeting), memory.messages(self.view, meeting)
        attempt = self._draw if self.format.weighs else self._sample
        found = attempt(self.player, address, messages, replies)
        again: Messages = []
        failed: list[Decision] = []
        while isinstance(found, Decision):
            ends = found.reading.status == "valid" or found.final or found.cut_short
            if ends or len(failed) == self.condition.retries:
                return found._replace(again=tuple(again), failed=tuple(failed)) if again else found
            failed.append(found)
            again += self._correction(found, messages, meeting, memory)
            address = address | {"attempt": len(failed) + 1}
            found = attempt(self.player, address, messages + again, replies)
        if not messages[-1]["content"]:
            raise InputError(
                f"In design {self.design.name}, round {meeting.number}, the user's turn is empty, and "
                "providers refuse or rewrite that. Give the USER text some words of its own."
            )
        longest = max([memory.longest, *(len(reply["content"]) for reply in again[::2])])
        if longest > SWOLLEN * sum(len(message["content"]) for message in messages + again):
            return [replace(request, swollen=True) for request in found]
        return found

    def _seed(self, address: Address) -> str:
        return f"{keys.digest(keys.canonical(address))} {identity(self.player)}"

    def _correction(
        self, failed: Decision, asked: Messages, meeting: Meeting, memory: Memory
    ) -> Messages:
        """The unusable reply, then what was wrong, with `{answer}` if the prompt had it."""
        values = self.view.values(meeting, memory.traits, memory.totals)
        answer = self.view.answer().fill(values | {"history": "", "notes": memory.notes})
        answer = answer if any(answer in message["content"] for message in asked) else ""
        said = self.view.phrases.say(f"retry_{failed.reading.status}", answer=answer).strip()
        reply = split_thinking(failed.reply or "")[0].strip() or "…"
        reply = formats.OPENING + reply if self.prefills else reply
        return [{"role": "assistant", "content": reply}, {"role": "user", "content": said}]

    def spoken(self, decision: Decision) -> str:
        """A reply as a chat keeps it: less its thinking, or as the move that was drawn."""
        if self.format.weighs:
            return f'{formats.OPENING}{self.game.label(decision.reading.choice)}"}}'
        return split_thinking(decision.reply or "", CHAT_THINKING)[0].strip()

    def read(self, text: str, finish: str) -> Reading:
        if (text, finish) not in self._readings:
            self._readings[text, finish] = self.stage.read(text, self.game, self.number, finish)
        return self._readings[text, finish]

    def move(self, text: str, finish: str) -> dict[str, Any] | None:
        """What the log keeps of a reply on which later prompts are built."""
        if not self.condition.builds or self.format.weighs:
            return None
        reading = self.read(encodable(text), finish)
        return {"choice": reading.choice, "status": reading.status}

    @property
    def calls_a_decision(self) -> int:
        """At most. After a prefill, labels that share a token take a further call."""
        return 1 + (extra_calls(labels(self.game, self.number)) if self.prefills else 0)

    def _sample(self, model: Model, address: Address, said: Messages, replies: Replies) -> Outcome:
        digest = keys.digest(keys.canonical(address))
        settings = {**self.settings, "seed": keys.seed(digest)} if model.seed else self.settings
        sent = {"messages": said, "prefill": None, "schema": self.schema, "settings": settings}
        key = keys.key(model, digest, sent)
        if (reply := replies(key)) is None:
            return [Request(key, model, address, sent)]
        reading = self.read(reply.text, reply.finish)
        disputed = reply.move is not None and reply.move != (reading.choice, reading.status)
        if reply.move and disputed and self.condition.builds:
            reading = Reading(*reply.move)
        return Decision(
            reading,
            reply.text,
            reply.reasoning or split_thinking(reply.text)[1] or None,
            reply.tokens,
            disputed=disputed,
            contested=reply.contested,
            final=reply.finish == OVERFLOW,
        )

    def _draw(self, model: Model, address: Address, said: Messages, replies: Replies) -> Outcome:
        """Equal prompts share their probabilities, and each address has its own draw from them."""
        question = tuple(message["content"] for message in said)
        found = self._tallies.get(question) or self._weigh(model, address, said, replies)
        if isinstance(found, list):
            return found
        self._tallies[question] = found
        if found.probabilities is None:
            return found
        choice = Turn(self.game, self.number, {}, (), self._seed(address)).draw(found.probabilities)
        return found._replace(reading=Reading(choice, "valid"))

    def _weigh(self, model: Model, address: Address, said: Messages, replies: Replies) -> Outcome:
        labels = {self.game.label(a): a for a in self.game.actions(self.number)}
        missing: list[Request] = []
        used: list[Reply] = []

        # Only one token is read. A second keeps a server's slot busy until the other seat
        # arrives, which then gets a slot, and so a cached history, of its own.
        spare = {"max_tokens": 2} if self.prefills and address["round"] > 1 else {}

        def ask(prefill: str | None) -> list[dict[str, Any]]:
            sent = {"messages": said, "prefill": prefill, "schema": self.schema}
            sent |= {"settings": self.settings | spare}
            key = keys.key(model, None, sent)
            if (reply := replies(key)) is None:
                missing.append(Request(key, model, address, sent))
                return []
            used.append(reply)
            return reply.logprobs or []

        def prefilled(text: str) -> Top | None:
            return next((sound(token, text, labels) for token in ask(formats.OPENING + text)), None)

        temperature = self.condition.temperature
        tally = Tally(labels, 1.0 if temperature is None else temperature, model.top_logprobs)
        start = shared_words(list(labels))
        if self.prefills:
            tally.walk(start, prefilled)
        else:
            tokens = ask(None)
            answer, _, thinking = split_thinking(used[0].text if used else "")
            tally.walk("", along_reply([] if thinking else tokens, answer, labels).get)
        if missing:
            return missing
        first, chances = used[0], tally.probabilities()
        if tally.cut_short or (tally.lost > MOST_LOST and not self.prefills and tally.mass):
            warnings.warn(
                f"The tokens that {model.name} lists leave over 1% of some choices' probability "
                f"unknown, so those replies are unreadable. {SAMPLE}",
                stacklevel=1,
            )
        refused = first.finish in ("refusal", "content_filter", OVERFLOW)
        top = first.logprobs[0]["top"] if self.prefills and first.logprobs else None
        return Decision(
            self.read("", first.finish) if refused else UNREADABLE,
            first.text,
            probabilities=chances,
            coverage=min(1.0, tally.coverage),
            likeliest=None if top is None else (formats.OPENING + start, top),
            contested=first.contested,
            final=first.finish == OVERFLOW,
            cut_short=tally.cut_short,
        )
