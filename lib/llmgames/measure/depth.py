"""Depth of reasoning: accuracy against a stated level, and the level that a choice implies."""

from collections.abc import Iterable, Sequence
from math import ceil, inf, isclose, log
from statistics import fmean

import numpy as np
import pandas as pd
from scipy import optimize

from ..games.beauty import TOLERANCE, BeautyContest
from ..games.game import Game
from .inference import average, groups

CAP = 10  # L∞ counts as this level in means
DEPTH = "competition_depth"


def score(decisions: pd.DataFrame, game: Game, tolerance: float = TOLERANCE) -> pd.DataFrame:
    """Adds `correct` and `regret`; for a beauty contest also `correct_own_guess` and `wins`."""

    def marks(choice: float, k: int) -> dict[str, float]:
        if not isinstance(game, BeautyContest):
            others = game.level_mix(k, 2)
            worth = [fmean(game.payoff(a, b) for b in others) for a in (game.level(k + 1), choice)]
            return {"correct": game.correct(choice, k), "regret": worth[0] - worth[1]}
        return {
            "correct": game.correct(choice, k, tolerance),
            "regret": game.regret(choice, game.level(k)),
            "correct_own_guess": game.correct(choice, k, tolerance, own_guess=True),
            "wins": game.payoff(choice, game.level(k)) == 1,
        }

    pairs = list(zip(decisions["choice"], decisions[DEPTH], strict=True))
    known = {pair: marks(*pair) if pd.notna(pair[0]) else {} for pair in set(pairs)}
    columns = list(marks(game.level(1), 0))
    scores = pd.DataFrame([known[pair] for pair in pairs], decisions.index, columns, float)
    return decisions.assign(**scores)


def accuracy(scored: pd.DataFrame, by: Sequence[str], column: str = "correct") -> pd.DataFrame:
    """Accuracy among all replies, where an unusable one is wrong, and among the valid ones."""
    everything = scored.assign(**{column: scored[column].fillna(0)}).drop(columns="status")
    overall = average(everything, column, by, scripts=True).drop(columns=["n_valid", "units"])
    valid = average(scored, column, by, scripts=True)
    return overall.assign(
        n_valid=valid["n_valid"], among_valid=valid["estimate"],
        among_valid_low=valid["low"], among_valid_high=valid["high"],
    )  # fmt: skip


def by_tolerance(
    decisions: pd.DataFrame, game: BeautyContest, tolerances: Iterable[float]
) -> pd.DataFrame:
    scored = [score(decisions, game, t).assign(tolerance=t) for t in tolerances]
    return accuracy(pd.concat(scored), ["tolerance"])


def chance(game: Game, k: int, tolerance: float = TOLERANCE) -> float:
    """The accuracy of uniform noise against level `k`."""
    if not isinstance(game, BeautyContest):
        return len(game.level_mix(k + 1)) / len(game.actions())
    target = game.level(k + 1)
    band = min(game.high, target * (1 + tolerance)) - max(game.low, target * (1 - tolerance))
    return band / (game.high - game.low)


def best_constant(game: Game, levels: Sequence[int], tolerance: float = TOLERANCE) -> float:
    """The highest accuracy that one answer, given at every level, can reach."""
    if isinstance(game, BeautyContest):
        edges = [max(game.low, game.level(k + 1) * (1 - tolerance)) for k in levels]
        return max(sum(game.correct(x, k, tolerance) for k in levels) for x in edges) / len(levels)
    return max(sum(game.correct(a, k) for k in levels) for a in game.actions()) / len(levels)


def implied_level(choice: float, game: BeautyContest) -> float:
    """The nearest level on a log scale, halves down. The lower bound, or past level 10, is L∞."""
    if choice <= game.low:
        return inf
    level = max(0, ceil(log(choice / game.midpoint, game.p) - 0.5 - 1e-9))
    return inf if level > CAP else level


def on_a_level(choice: float, game: BeautyContest) -> bool:
    return any(abs(choice - game.level(k)) <= TOLERANCE * game.level(k) for k in range(CAP + 1))


def with_levels(decisions: pd.DataFrame, game: BeautyContest) -> pd.DataFrame:
    """Adds `implied` (L∞ is inf) and `level` (L∞ is 10)."""
    implied = decisions["choice"].map(lambda x: implied_level(x, game), na_action="ignore")
    return decisions.assign(
        implied=implied.astype(float), level=implied.astype(float).clip(upper=CAP)
    )


def modal_levels(implied: pd.Series) -> str:
    return " ".join("L∞" if level == inf else f"L{level:.0f}" for level in implied.mode())


def poisson_tau(mean_choice: float, game: BeautyContest) -> float:
    """The τ of Camerer, Ho and Chong (2004) that predicts this mean, ignoring one's own guess."""
    if mean_choice >= game.midpoint:
        return 0
    if mean_choice <= game.low or isclose(mean_choice, game.low):
        return inf

    def excess(tau: float) -> float:
        mean, ratio = game.midpoint, 1.0  # ratio: the mass of lower levels over level k's
        for k in range(1, int(tau + 10 * tau**0.5) + 30):
            ratio = ratio * k / tau
            mean += (max(game.low, game.p * mean) - mean) / (1 + ratio)
            ratio += 1
        return mean - mean_choice

    return inf if excess(1000) > 0 else float(optimize.brentq(excess, 1e-12, 1000))


def level_summary(
    decisions: pd.DataFrame, game: BeautyContest, by: Sequence[str] = ()
) -> pd.DataFrame:
    """Modal and mean implied level, beside the shares that show whether levels mean anything."""
    levels = with_levels(decisions, game)
    means = average(levels, "level", by, bounds=(0, CAP), scripts=True)
    comparable = game == BeautyContest(players=game.players)
    rows = []
    for _, group in groups(levels, ["model", *by]):
        valid = group[group["status"] == "valid"]
        choices = valid["choice"].astype(float)
        tau = poisson_tau(choices.mean(), game) if comparable and len(valid) else np.nan
        rows.append(
            [
                modal_levels(valid["implied"]) or "no valid replies",
                (valid["implied"] == inf).mean(),
                (choices == game.low).mean(),
                (choices > game.midpoint).mean(),
                choices.map(lambda x: on_a_level(x, game)).astype(float).mean(),
                choices.mean(),
                choices.median(),
                tau,
            ]
        )
    columns = (
        "modal_level capped at_lower_bound above_midpoint on_a_level mean_choice median_choice"
    )
    shares = pd.DataFrame(rows, columns=[*columns.split(), "poisson_tau"])
    means = means.rename(columns={"estimate": "mean_level"})
    table = (
        means[["model", *by]].join(shares["modal_level"]).join(means[["mean_level", "low", "high"]])
    )
    table = table.join(shares.iloc[:, 1:]).join(means[["n_valid", "n"]])
    return table if comparable else table.drop(columns="poisson_tau")
