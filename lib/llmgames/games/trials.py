"""Trial runs of a round, which show what a game asks and tells before any player is called."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import product
from math import isfinite
from numbers import Real
from typing import Any

import numpy as np

from .chance import pick, seeded, uniform
from .game import Choice, Game
from .round import Question, Round
from .rules import Rules, TwoSides, fixed_turns, own_copy, rules_of

WIDEST, FIRST, LAST = range(3)  # the habits of stand-in players. Any higher one is random
HABITS = 16
PLACES = 11
Habit = Callable[[Game, int, int], Choice]  # of a game, a seat and the number of a question


def stand_in(habit: int, game: Game, seat: int, turn: int) -> Choice:
    options = game.actions(seat) or game.bounds
    if habit == WIDEST:
        return max(reversed(options), key=lambda action: len(game.label(action)))
    if habit in (FIRST, LAST):
        return options[0 if habit == FIRST else -1]
    return pick(options, uniform(f"{habit} {seat} {turn}"))


def play_out(round: Round, habit: Habit, until: Callable[[Question], bool] | None = None) -> Round:
    round.start()
    while (question := round.question) and not (until and until(question)):
        choices: dict[int, Any] = {}
        for seat, game in question.games.items():
            choice = habit(game, seat, len(round.turns))
            about = question.about.get(seat)
            choices[seat] = dict.fromkeys(about, choice) if about else choice
        round.answer(choices)
    round.stop()
    return round


def trial_runs(rules: Rules) -> list[Round]:
    """One for each habit; or one in all, if every round takes the same course."""
    runs = []
    for habit in range(1 if fixed_turns(rules) else HABITS):
        run = Round(own_copy(rules), 1, seeded(str(habit)))
        # A plain game's payoff is not tried, since a design that asks one seat never needs it.
        runs.append(play_out(run, partial(stand_in, habit), lambda _: isinstance(rules, TwoSides)))
    return runs


def named_runs(game: Game) -> list[Round]:
    """The trial runs that give a table its further columns. Fixed turns give none."""
    rules = rules_of(game)
    return [] if fixed_turns(rules) else trial_runs(rules)


def possible_payoffs(game: Game) -> list[float]:
    """What the seats earn in a round, as seat 1 and the rest try their options.

    Each side tries up to `PLACES` of them, evenly spaced and with both ends.
    """
    rules, earned = rules_of(game), list[float]()
    sizes = [len(rules.actions(seat)) or PLACES for seat in (1, 2)]
    places = np.linspace(0, 1, min(PLACES, max(2, *sizes)))
    for number, (own, rest) in enumerate(product(places.tolist(), repeat=2)):
        round = Round(own_copy(rules), 1, seeded(str(number)))
        # A game need not define what never happens, such as a contest in which nobody bids.
        with suppress(ArithmeticError, LookupError, ValueError):
            earned += play_out(round, partial(at, own, rest)).payoffs.values()
    return [payoff for payoff in earned if isinstance(payoff, Real) and isfinite(payoff)]


def at(own: float, rest: float, game: Game, seat: int, turn: int) -> Choice:
    """The option that lies a share of the way from the first to the last: `own` for seat 1."""
    place = own if seat == 1 else rest
    if options := game.actions(seat):
        return options[round(place * (len(options) - 1))]
    low, high = game.bounds
    return low + place * (high - low)


def outcomes(runs: list[Round]) -> str:
    """Equal for runs that told, asked and paid the same."""
    found = []
    for run in runs:
        facts = [(seat, *fact[:2]) for seat, known in run.facts.items() for fact in known]
        found.append([facts, run.moves, run.payoffs])
    return repr(found)


def names_in(runs: list[Round], source: str) -> set[str]:
    """Of all that was "drawn", "shown" or "chosen"."""
    facts = (fact for run in runs for known in run.facts.values() for fact in known)
    return {fact.name for fact in facts if fact.source == source}
