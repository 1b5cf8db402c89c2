"""From log-probabilities of tokens to probabilities of actions."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from math import exp, inf
from os.path import commonprefix
from typing import Any

from ..games.game import Choice

FLOOR = 0.5  # a reply with less raw mass on legal actions is unreadable
WORTH_A_CALL = 1e-3  # a shared token with less raw mass is not followed
MOST_LOST = 0.01  # the most mass that may lie on unlisted actions, or on paths not followed
VALUE = re.compile(r'"choice"\s*:\s*"', re.IGNORECASE)

Top = Sequence[Sequence[Any]]  # (token, log-probability) pairs


@dataclass
class Tally:
    """Mass by action, gathered along token paths."""

    labels: Mapping[str, Choice]
    temperature: float
    longest: int  # the most tokens that the server lists
    mass: dict[Choice, float] = field(default_factory=dict)
    coverage: float = 0.0
    lost: float = 0.0
    unlisted: float = 0.0  # the most that `mass` may be wrong by, for want of longer lists

    def walk(
        self, text: str, follow: Callable[[str], Top | None], raw: float = 1, tempered: float = 1
    ) -> None:
        """Credit each token that can come after `text`, and go on where actions still share it."""
        if not (top := follow(text)):
            self.lost += raw
            return
        names = tuple(self.labels)
        absent = set(candidates(text, names)[0] if text.strip() else names)
        for (token, logprob), share in zip(top, temper(top, self.temperature), strict=True):
            path, chance = text + token, raw * exp(logprob)
            fits, settled = candidates(path, names)
            absent -= set(fits)
            if settled:
                action = self.labels[fits[0]]
                self.mass[action] = self.mass.get(action, 0) + tempered * share
                self.coverage += chance
            elif fits and path.strip() != text.strip() and chance >= WORTH_A_CALL:
                self.walk(path, follow, chance, tempered * share)
        unseen = len(absent) or int(len(top) >= self.longest)  # a full list may hide a spelling
        self.unlisted += tempered * beyond(top, unseen, 1 - raw, self.temperature)

    @property
    def followed(self) -> bool:
        return self.coverage >= FLOOR and self.lost <= MOST_LOST and any(self.mass.values())

    @property
    def cut_short(self) -> bool:
        """Whether the reply is sound, but its lists are too short to give the actions' chances."""
        return self.unlisted > MOST_LOST * sum(self.mass.values()) and self.followed

    def probabilities(self) -> dict[Choice, float] | None:
        if not self.followed or self.cut_short:
            return None
        total = sum(self.mass.values())
        return {action: self.mass.get(action, 0) / total for action in self.labels.values()}


def temper(top: Top, temperature: float) -> list[float]:
    """The chance of each listed token at a temperature."""
    best = max(logprob for _, logprob in top)
    weights = [
        exp((logprob - best) / temperature) if temperature else float(logprob == best)
        for _, logprob in top
    ]
    total = sum(weights)
    return [weight / total for weight in weights]


def beyond(top: Top, unseen: int, elsewhere: float, temperature: float) -> float:
    """The most that tokens past the end of a list can matter, as a share of those in it.

    Each of `unseen` tokens may be as likely as the last. And a branch is scaled up by all that
    its list lacks, at the cost of the mass `elsewhere`.
    """
    chances = sorted((exp(logprob) for _, logprob in top), reverse=True)
    rest, last = 1 - sum(chances), min(chances[:-1] or chances)  # the written one may be added
    hidden = max(min(rest, unseen * last), rest * elsewhere)
    if hidden <= 0 or temperature == 0 or last == 0:
        return 0
    each = min(last, hidden / max(1, unseen) if temperature > 1 else hidden)
    listed = sum((chance / chances[0]) ** (1 / temperature) for chance in chances)
    return float(hidden / each * (each / chances[0]) ** (1 / temperature) / listed)


@lru_cache(maxsize=100_000)
def candidates(path: str, labels: tuple[str, ...]) -> tuple[list[str], bool]:
    """The labels that `path` may be spelling, and whether that settles it.

    A word is settled by a start that no other has. A number must be whole: 2 need not be 20.
    """
    text, closed, _ = path.lstrip().casefold().partition('"')
    if closed:
        fits = [label for label in labels if label.casefold() == text.strip()]
        return fits, len(fits) == 1
    fits = [label for label in labels if text and label.casefold().startswith(text)]
    if len(fits) != 1:
        return fits, False
    return fits, not fits[0][-1].isdigit() or len(text) == len(fits[0])


def shared_words(labels: Sequence[str]) -> str:
    """The words that all labels start with, such as 'Option'. They are prefilled."""
    return commonprefix(list(labels)).rpartition(" ")[0]


def sound(position: Mapping[str, Any], before: str, labels: Mapping[str, Choice]) -> Top:
    """A position's alternatives, each once; none if they cannot be trusted.

    A token with no finite log-probability, or a written one that the list lacks, has an unknown
    chance. The list then serves only if the rest leave it next to none.
    """
    pairs = dict.fromkeys(map(tuple, position["top"]))
    top = [(token, x) for token, x in pairs if isinstance(x, int | float) and -inf < x < 0.01]
    unknown = sum(x != -inf for _, x in pairs) > len(top)
    written = position["token"]
    unknown |= all(token != written for token, _ in top) and bool(
        candidates(before + written, tuple(labels))[0]
    )
    mass = sum(exp(x) for _, x in top)
    return [] if mass > 1 + MOST_LOST or (unknown and mass < 1 - MOST_LOST) else top


def along_reply(
    tokens: Sequence[Mapping[str, Any]], answer: str, labels: Mapping[str, Choice]
) -> dict[str, Top]:
    """For a model with no prefill: the alternatives at each token of its own `choice` value.

    The tokens may cover its thinking too, with drafts in it. The `answer` comes last.
    """
    found: dict[str, Top] = {}
    openings = list(VALUE.finditer("".join(token["token"] for token in tokens)))
    if not 0 < len(VALUE.findall(answer)) <= len(openings):
        return found
    start, text = openings[-len(VALUE.findall(answer))].end(), ""
    for token in tokens:
        if len(text) + len(token["token"]) > start:
            lead = token["token"][: max(0, start - len(text))]  # a token may straddle the quote
            top = [
                (other[len(lead) :] if other.startswith(lead) else f"\0{other}", x)
                for other, x in token["top"]
            ]
            found[text[start:]] = sound(
                {"token": token["token"][len(lead) :], "top": top}, text[start:], labels
            )
        text += token["token"]
        if '"' in text[start:]:
            break
    return found


def extra_calls(labels: Sequence[str]) -> int:
    """About how many more calls a decision takes because its labels share tokens."""
    start = len(shared_words(labels))
    firsts = [label[start:].strip()[:1].casefold() for label in labels if len(label) > 1]
    return len({first for first in firsts if firsts.count(first) > 1 or first.isdigit()})
