"""Who meets whom, and what one group has said and done in one round."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from ..answers.stages import MOVE
from ..games.game import Choice

MATCHINGS = ("partners", "strangers")


@dataclass(slots=True)
class Meeting:
    round: int
    group: int
    subjects: Sequence[int]  # by seat, from seat 1
    answers: dict[str, dict[int, Choice]] = field(default_factory=dict)  # by stage, then by seat
    payoffs: Mapping[int, float] = field(default_factory=dict)  # by seat, once all have moved

    @property
    def moves(self) -> dict[int, Choice]:
        return self.answers.get(MOVE, {})


def meetings(round: int, subjects: int, players: int, seed: str | None) -> list[Meeting]:
    """Partners have no `seed`, and keep their groups and seats. Strangers draw both anew."""
    order = list(range(1, subjects + 1))
    if seed is not None:
        order.sort(key=lambda subject: sha256(f"{seed} {round} {subject}".encode()).digest())
    starts = range(0, subjects, players)
    return [Meeting(round, n, order[at : at + players]) for n, at in enumerate(starts, 1)]
