"""Games about money that is shared: a public good, a gift, an offer and a loan on trust."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import floor
from numbers import Integral, Real
from typing import ClassVar

from .. import limits
from ..errors import InputError
from .game import Choice, written
from .rules import Moves, Rules, check

ACCEPT, REJECT = "Accept", "Reject"
GIVING = "give gift offer send contribute donate transfer invest".split()


class Sharing(Rules):
    """The sum at stake, and any multiplier, are checked and are placeholders."""

    _amounts: ClassVar[tuple[str, ...]] = ("pie",)
    _verbs: ClassVar[tuple[str, str]]  # of seat 1, and of the others

    def __post_init__(self) -> None:
        name, multiplier = self._amounts[0], getattr(self, "multiplier", 1)
        amount = getattr(self, name)
        if not isinstance(amount, Integral) or not 1 <= int(amount) <= limits.AMOUNT:
            raise InputError(
                f"The {name} is a whole number from 1 to {limits.AMOUNT:,}, not {amount!r}."
            )
        if not isinstance(multiplier, Real) or not 0 < float(multiplier) <= 100:
            raise InputError(f"The multiplier lies above 0 and up to 100, not {multiplier!r}.")

    def verb(self, seat: int) -> str:
        return self._verbs[seat > 1]

    def deeds(self, seat: int = 1) -> Sequence[str]:
        return *GIVING, self.verb(seat)

    def placeholders(self, seat: int = 1) -> dict[str, str]:
        own = {name: written(getattr(self, name)) for name in self._amounts}
        return super().placeholders(seat) | own


@dataclass(frozen=True)
class PublicGoods(Sharing):
    """Each of `players` gives a whole part of `endowment`, and all share the sum times `multiplier`."""

    players: int = 4
    endowment: int = 20
    multiplier: float = 1.6
    _amounts = "endowment", "multiplier"
    _verbs = "contributed", "contributed"

    def __post_init__(self) -> None:
        super().__post_init__()
        check(self)

    def actions(self, seat: int = 1) -> Sequence[Choice]:
        return range(self.endowment + 1)

    def payoffs(self, moves: Moves) -> Mapping[int, float]:
        share = self.multiplier * sum(moves.values()) / self.players
        return {seat: self.endowment - given + share for seat, given in moves.items()}

    def feedback(self, moves: Moves, seat: int) -> Mapping[str, Choice]:
        return {"pot": sum(moves.values())}

    def pure_equilibria(self) -> list[tuple[int, ...]]:
        """The symmetric ones. A best contribution does not depend on the others'."""
        return [(amount,) * self.players for amount in self.best_responses_to({0: 1})]


@dataclass(frozen=True)
class Dictator(Sharing):
    """Seat 1 gives seat 2 a part of the pie (Forsythe et al. 1994). Seat 2 has no move."""

    pie: int = 100
    turns = ((1,),)
    _verbs = "gave", "chose"

    def actions(self, seat: int = 1) -> Sequence[Choice]:
        return range(self.pie + 1) if seat == 1 else ()

    def payoffs(self, moves: Moves) -> Mapping[int, float]:
        return {1: self.pie - moves[1], 2: moves[1]}

    def pure_equilibria(self) -> list[tuple[Choice, ...]]:
        return [(gift,) for gift in self.best_responses_to({None: 1})]


class Answered(Sharing):
    """Seat 1 moves, and seat 2 answers."""

    turns = (1,), (2,)

    def pure_equilibria(self) -> list[tuple[Choice, ...]]:
        """The subgame-perfect outcomes, by backward induction."""
        answers = {a: self.after({1: a}).best_responses_to({a: 1}, 2) for a in self.actions()}
        assured = max(min(self.payoff(a, b) for b in best) for a, best in answers.items())
        return [(a, b) for a, best in answers.items() for b in best if self.payoff(a, b) >= assured]


@dataclass(frozen=True)
class Ultimatum(Answered):
    """Seat 1 offers a part of the pie. If seat 2 rejects, neither earns (Güth et al. 1982)."""

    pie: int = 100
    _verbs = "offered", "chose"

    def actions(self, seat: int = 1) -> Sequence[Choice]:
        return range(self.pie + 1) if seat == 1 else (ACCEPT, REJECT)

    def payoffs(self, moves: Moves) -> Mapping[int, float]:
        return {1: self.pie - moves[1], 2: moves[1]} if moves[2] == ACCEPT else {1: 0, 2: 0}


@dataclass(frozen=True)
class Trust(Answered):
    """Seat 2 gets what seat 1 sends times `multiplier`, and returns any whole part (Berg et al. 1995).

    Only seat 1 has an endowment. Until it is known, `sent` counts as all of that.
    """

    endowment: int = 10
    multiplier: float = 3
    sent: int | None = field(default=None, kw_only=True, repr=False)
    _amounts = "endowment", "multiplier"
    _verbs = "sent", "returned"

    @property
    def arrived(self) -> float:
        return round(self.multiplier * (self.endowment if self.sent is None else self.sent), 9)

    def actions(self, seat: int = 1) -> Sequence[Choice]:
        return range((self.endowment if seat == 1 else floor(self.arrived)) + 1)

    def after(self, moves: Moves) -> "Trust":
        return replace(self, sent=moves[1]) if 1 in moves else self

    def payoffs(self, moves: Moves) -> Mapping[int, float]:
        return {1: self.endowment - moves[1] + moves[2], 2: self.after(moves).arrived - moves[2]}
