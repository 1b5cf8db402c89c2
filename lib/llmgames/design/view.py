"""What one seat is sent at one stage of one cell. All that it learns of others passes through here."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from ..answers.formats import Format
from ..answers.stages import BELIEF, MOVE, NOTES, TALK, by_action
from ..games.game import Game, either, labels, other_seat, written
from ..games.round import UNNAMED, Round
from ..games.rules import movers, others_choice, seen, whole_range
from .meeting import Meeting
from .prompt import HISTORY

if TYPE_CHECKING:
    from .condition import Condition, Task

Messages = list[dict[str, str]]
Totals = tuple[float, float]
TOTALS = "total", "other_total"
# A factor or a game's own placeholder may take the name of any other placeholder, but not of these.
EACH_ROUND = {"history", "round"}
EACH_LINE = {"round", "choice", "other_choice", "payoff", "other_payoff"}


class View:
    """A prompt with all filled in that stays the same through a match.

    With no format to `answer` in, a view serves only for the lines of history.
    """

    def __init__(self, condition: "Condition", task: "Task", answer: Format | None) -> None:
        seat, stage, game, move = task
        prompt, example, rules = condition.prompt, condition.runs[0], condition.runs[0].rules
        self.rules, self.game, self.seat, self.names = rules, game, seat, condition.names
        cell: dict[str, object] = {"seat": seat, "stage": stage.name}
        if stage.name == MOVE and not example.one_move_each:
            cell["move"] = move or UNNAMED
        cell |= condition.cell
        self.phrases = prompt.phrases(cell)
        values = {"seat": str(seat), **self._placeholders(example), "answer": ""}
        values |= condition.duration | dict(condition.texts)
        others = [mover for mover in movers(rules) if mover != seat]
        public = example.one_move_each and all(rules.sees(seat, mover) for mover in others)
        hidden = set() if public else {"other_choice", "other_payoff", "other_total"}
        if answer:
            values["answer"] = stage.instruction(game, seat, stage.format(answer))
            later = EACH_ROUND | ({"this_round", "notes", *TOTALS} - values.keys())
            later = (later | self.names) - hidden
            self.system = prompt.bind(prompt.system or "", cell, values, later)
            self.user = prompt.bind(prompt.user, cell, values, later)
            self.answer = partial(prompt.bind, "{answer}", cell, values, later)
        told = {"moves", "messages", *TOTALS, *self._feedback(example)}
        usual = (rules.line or HISTORY) + ("\n{messages}" if condition.has(TALK) else "")
        line = usual if prompt.history == HISTORY else prompt.history
        later = EACH_LINE | (told - values.keys()) | self.names
        self.past = prompt.bind(line, cell, values, later - hidden)

    def _placeholders(self, example: Round) -> dict[str, str]:
        text = self.game.placeholders(self.seat)
        if not example.one_move_each:  # a question's options know nothing of the whole game
            players = {"n_participants": str(self.rules.players)}
            text = self.rules.placeholders(self.seat) | text | players
        for name, seat in ("actions", self.seat), ("other_actions", other_seat(self.seat)):
            if name not in text or not self.phrases.own.keys() & {"or", "whole_range"}:
                continue
            if amounts := whole_range(self.game, seat):
                text[name] = self.phrases.say("whole_range", low=amounts[0], high=amounts[-1])
            elif self.game.actions(seat):
                text[name] = either(labels(self.game, seat), self.phrases.say("or"))
        return {name.lower(): str(value) for name, value in text.items()}

    def needs(self, name: str) -> bool:
        return name in self.user.names or name in self.system.names

    def values(self, meeting: Meeting, traits: Mapping[str, Any], totals: Totals) -> dict[str, str]:
        """The placeholders that change within a match."""
        return self._known(meeting, traits, totals) | {"this_round": self._this_round(meeting)}

    def line(
        self, meeting: Meeting, traits: Mapping[str, Any], other_payoff: float, totals: Totals
    ) -> str:
        moves = meeting.seen(self.seat)
        values = self._feedback(meeting) | {
            "choice": self._label(moves.get(self.seat)),
            "other_choice": self._label(others_choice(moves, self.seat)),
            "payoff": written(meeting.payoffs[self.seat]),
            "other_payoff": written(other_payoff),
            "moves": " ".join(self._moves(meeting)) if "moves" in self.past.names else "",
            "messages": "\n".join(self._talk(meeting)),
        }
        return self.past.fill(values | self._known(meeting, traits, totals))

    def _feedback(self, round: Round) -> dict[str, str]:
        told = round.rules.feedback(round.moves, self.seat) if round.moves else {}
        texts = {
            name: self._label(None) if value is None else self.game.label(value)
            for name, value in told.items()
        }
        if "winning" in texts:  # a tie in the beauty contest
            texts["winning"] = texts["winning"].replace(" and ", f" {self.phrases.say('and')} ")
        return texts

    def _known(self, meeting: Meeting, traits: Mapping[str, Any], totals: Totals) -> dict[str, str]:
        """Its traits and totals, and what it has learnt in this round. All else is 'nothing'."""
        values = {name: self._label(None) for name in self.names}
        values["round"] = str(meeting.number)
        values["total"], values["other_total"] = written(totals[0]), written(totals[1])
        for name, value in traits.items():
            values[name.lower()] = written(value) if isinstance(value, float) else str(value)
        for fact in meeting.facts.get(self.seat, ()):
            if fact.name.lower() in self.names:
                values[fact.name.lower()] = self._label(fact.value, fact.game)
        return values

    def _this_round(self, meeting: Meeting) -> str:
        if not (meeting.answers or meeting.moves or meeting.facts):
            return ""
        told = [*self._talk(meeting), *self._private(meeting), *self._moves(meeting)]
        return "\n".join([self.phrases.say("so_far"), *told]) if told else ""

    def _talk(self, meeting: Meeting) -> list[str]:
        told = []
        for seat, message in meeting.answers.get(TALK, {}).items():
            told += [self._did(seat, "wrote" if message else "silent"), *quoted(message)]
        return told

    def _private(self, meeting: Meeting) -> list[str]:
        told = []
        if notes := meeting.answers.get(NOTES, {}).get(self.seat):
            told += [self.phrases.say("you_noted"), *quoted(notes)]
        if chances := meeting.answers.get(BELIEF, {}).get(self.seat):
            belief = by_action(chances, self.rules.after({}), self.seat)
            order = [a for a in self.rules.after({}).shown(other_seat(self.seat)) if belief[a]]
            listed = ", ".join(f"{self._label(action)} {belief[action]:.3g}" for action in order)
            told.append(self.phrases.say("you_believed", what=listed))
        return told

    def _moves(self, meeting: Meeting) -> list[str]:
        told = [
            self._did(seat, "moved", verb=self.rules.verb(seat), what=self._label(move))
            for seat, move in seen(self.rules, meeting.moves, self.seat).items()
        ]
        for fact in meeting.facts.get(self.seat, ()):
            phrase, name = "you_answered", fact.name.replace("_", " ")
            if fact.source != "chosen":
                phrase, name = "you_learnt", name[0].upper() + name[1:]
            told.append(
                self.phrases.say(phrase, name=name, what=self._label(fact.value, fact.game))
            )
        return told

    def _did(self, seat: int, deed: str, **values: str) -> str:
        phrase = f"you_{deed}" if seat == self.seat else f"other_{deed}"
        return self.phrases.say(phrase, who=self._who(seat), **values)

    def _who(self, seat: int) -> str:
        other = "who_other" if self.rules.players == 2 else "who_numbered"
        return self.phrases.say("who_you" if seat == self.seat else other, number=seat)

    def _label(self, value: Any, game: Game | None = None) -> str:
        if type(value) in (str, float, int):
            return (game or self.game).label(value)
        if value is None or (isinstance(value, Mapping | list | tuple) and not value):
            return self.phrases.say("nothing")
        if isinstance(value, Mapping):
            by_seat = value.keys() <= set(range(1, self.rules.players + 1))
            who = self._who if by_seat else str
            return ", ".join(f"{who(key)} ({self._label(v, game)})" for key, v in value.items())
        if isinstance(value, list | tuple):
            return either([self._label(each, game) for each in value], self.phrases.say("and"))
        return str(value) if game else self.game.label(value)

    def signature(self, repeated: bool) -> tuple[object, ...]:
        """Equal for two views exactly when a model could not tell them apart."""
        fixed = {"history": "\0" * repeated, "round": "\1", "total": "\2", "other_total": "\3"}
        fixed |= {name: f"\4{name}" for name in ("notes", *self.names)}
        texts = [text.fill(fixed | {"this_round": ""}) for text in (self.system, self.user)]
        return texts, self.past if repeated else None, self.phrases


def quoted(text: str) -> list[str]:
    """Each line of a player's text is marked as a quotation, so that none can pass for the game's."""
    return [f"> {line}" for line in text.splitlines()]
