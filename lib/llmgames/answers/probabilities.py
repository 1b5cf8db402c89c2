"""From log-probabilities of tokens to probabilities of actions."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import exp
from os.path import commonprefix
from typing import Any

from ..games.game import Choice

FLOOR = 0.5  # a reply with less raw mass on legal actions is unreadable
WORTH_A_CALL = 1e-3  # a shared token with less raw mass is not followed
MOST_LOST = 0.01  # with more mass than this on paths that cannot be followed, it is unreadable
VALUE = re.compile(r'"choice"\s*:\s*"', re.IGNORECASE)

Top = Sequence[Sequence[Any]]  # (token, log-probability) pairs


@dataclass
class Tally:
    """Mass by action, gathered along token paths."""

    labels: Mapping[str, Choice]
    temperature: float
    mass: dict[Choice, float] = field(default_factory=dict)
    coverage: float = 0.0
    lost: float = 0.0

    def walk(
        self, text: str, follow: Callable[[str], Top | None], raw: float = 1, tempered: float = 1
    ) -> None:
        """Credit each token that can come after `text`, and go on where actions still share it."""
        if not (top := follow(text)):
            self.lost += raw
            return
        for (token, logprob), share in zip(top, temper(top, self.temperature), strict=True):
            path, chance = text + token, raw * exp(logprob)
            fits, settled = candidates(path, self.labels)
            if settled:
                action = self.labels[fits[0]]
                self.mass[action] = self.mass.get(action, 0) + tempered * share
                self.coverage += chance
            elif fits and path.strip() != text.strip() and chance >= WORTH_A_CALL:
                self.walk(path, follow, chance, tempered * share)

    def probabilities(self) -> dict[Choice, float] | None:
        total = sum(self.mass.values())
        if self.coverage < FLOOR or self.lost > MOST_LOST or total == 0:
            return None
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


def candidates(path: str, labels: Mapping[str, Choice]) -> tuple[list[str], bool]:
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


def along_reply(tokens: Sequence[Mapping[str, Any]]) -> dict[str, Top]:
    """For a model with no prefill: the alternatives at each token of its own `choice` value."""
    found: dict[str, Top] = {}
    opening = VALUE.search("".join(token["token"] for token in tokens))
    if opening is None:
        return found
    start, text = opening.end(), ""
    for token in tokens:
        if len(text) + len(token["token"]) > start:
            lead = token["token"][: max(0, start - len(text))]  # a token may straddle the quote
            found[text[start:]] = [
                (other[len(lead) :] if other.startswith(lead) else "\0", logprob)
                for other, logprob in token["top"]
            ]
        text += token["token"]
        if '"' in text[start:]:
            break
    return found


def extra_calls(labels: Sequence[str]) -> int:
    """About how many more calls a decision takes because its labels share tokens."""
    start = len(shared_words(labels))
    firsts = [label[start:].strip()[:1].casefold() for label in labels if len(label) > 1]
    return len({first for first in firsts if firsts.count(first) > 1 or first.isdigit()})
