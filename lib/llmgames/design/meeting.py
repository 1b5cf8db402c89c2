"""Who meets whom, and what one group has said and done in one round."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from hashlib import sha256

from ..games.game import Choice
from ..games.round import Round


@dataclass(slots=True, eq=False)
class Meeting(Round):
    group: int = 1
    subjects: Sequence[int] = ()  # by seat, from seat 1
    answers: dict[str, dict[int, Choice]] = field(default_factory=dict)  # by stage, then by seat


def seatings(round: int, subjects: int, players: int, seed: str | None) -> list[list[int]]:
    """Partners have no `seed`, and keep their groups and seats. Strangers draw both anew."""
    order = list(range(1, subjects + 1))
    if seed is not None:
        order.sort(key=lambda subject: sha256(f"{seed} {round} {subject}".encode()).digest())
    return [order[at : at + players] for at in range(0, subjects, players)]
