"""Depth of reasoning: accuracy against a stated level, and the level that a choice implies."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from math import ceil, inf, isclose, log
from statistics import fmean

import llmgames as lg
import numpy as np
import pandas as pd
import scipy

from ..padded import average, rate

TOLERANCE = 0.05  # how near the right number a choice in a contest must be
CAP = 10  # L∞ counts as this level in means
LEVELS = 0, CAP
DEPTH = "competition_depth"
SHARES = ["capped", "at_lower_bound", "above_midpoint", "on_a_level"]
DESCRIPTION = ["modal_level", *SHARES, "mean_choice", "median_choice"]
HALF = 0.5 - 1e-9, 0.5 + 1e-9  # a median lies between the choices on either side


def guess_at(game: lg.BeautyContest, k: int, own_guess: bool = False) -> float:
    """With `own_guess` each level is an exact best response, which counts its own number."""
    ratio = game.own_guess_ratio if own_guess else game.p
    return game.inside(game.midpoint * ratio**k)


def correct(
    choice: float, game: lg.Game, k: int, tolerance: float = TOLERANCE, own_guess: bool = False
) -> bool:
    """Whether `choice` is that of level `k` + 1; in a contest, within `tolerance`, edge included."""
    if isinstance(game, lg.BeautyContest):
        target = guess_at(game, k + 1, own_guess)
        return abs(choice - target) <= target * (tolerance + 1e-12)
    return choice in game.level_mix(k + 1)


def score(decisions: pd.DataFrame, game: lg.Game, tolerance: float = TOLERANCE) -> pd.DataFrame:
    """Adds `correct` and `regret`; for a beauty contest also `correct_own_guess` and `wins`."""

    if not 0 <= tolerance < 1:
        raise lg.InputError(
            f"A tolerance is a share below 1, such as 0.05 for 5%, not {tolerance}."
        )

    def marks(choice: float, k: int) -> dict[str, float]:
        if not isinstance(game, lg.BeautyContest):
            others = game.level_mix(k, 2)
            best = fmean(game.payoff(game.level(k + 1), other) for other in others)
            earned = fmean(game.payoff(choice, other) for other in others)
            return {"correct": correct(choice, game, k), "regret": best - earned}
        return {
            "correct": correct(choice, game, k, tolerance),
            "regret": game.regret(choice, game.level(k)),
            "correct_own_guess": correct(choice, game, k, tolerance, own_guess=True),
            "wins": game.payoff(choice, game.level(k)) == 1,
        }

    pairs = list(zip(decisions["choice"], decisions[DEPTH], strict=True))
    known = {(choice, k): marks(choice, k) for choice, k in set(pairs) if pd.notna(choice)}
    columns = list(marks(game.level(1), 0))
    rows = [known.get(pair, {}) for pair in pairs]
    scores = pd.DataFrame(rows, decisions.index, columns, float)
    return decisions.assign(**scores)


def with_right(
    told: pd.DataFrame, games: Mapping[str, lg.Game], tolerance: float = TOLERANCE
) -> pd.DataFrame:
    """Adds `right`: the best response by either chain of levels. An unusable reply is not right.

    games: by the name of the design.
    """
    designs = lg.table.groups(told, ["design"])
    parts = [score(rows, games[design], tolerance) for (design,), rows in designs]
    table = pd.concat(parts, ignore_index=True)
    return table.assign(right=table.filter(["correct", "correct_own_guess"]).eq(1).any(axis=1))


def accuracy(scored: pd.DataFrame, by: Sequence[str], column: str = "correct") -> pd.DataFrame:
    """Accuracy among all replies, where an unusable one is wrong, and among the valid ones."""
    everything = scored.assign(**{column: scored[column].fillna(0)})
    overall = rate(everything, column, by, scripts=True, unusable=True)
    overall = overall.drop(columns=["n_valid", "units"])
    valid = rate(scored, column, by, scripts=True)
    return overall.assign(
        n_valid=valid["n_valid"],
        among_valid=valid["estimate"],
        among_valid_low=valid["low"],
        among_valid_high=valid["high"],
    )


def by_tolerance(
    decisions: pd.DataFrame, game: lg.BeautyContest, tolerances: Iterable[float]
) -> pd.DataFrame:
    scored = [score(decisions, game, t).assign(tolerance=t) for t in tolerances]
    return accuracy(pd.concat(scored), ["tolerance"])


def chance(game: lg.Game, k: int, tolerance: float = TOLERANCE) -> float:
    """The accuracy of uniform noise against level `k`."""
    if not isinstance(game, lg.BeautyContest):
        return len(game.level_mix(k + 1)) / len(game.actions())
    target = game.level(k + 1)
    band = min(game.high, target * (1 + tolerance)) - max(game.low, target * (1 - tolerance))
    return band / (game.high - game.low)


def best_constant(
    game: lg.Game, levels: Sequence[int], tolerance: float = TOLERANCE, either: bool = False
) -> float:
    """The highest accuracy that one answer, given at every level, can reach; by `either` chain."""
    if not len(levels):
        return np.nan
    if not isinstance(game, lg.BeautyContest):
        return max(fmean(correct(a, game, k) for k in levels) for a in game.actions())
    chains = (False, True) if either else (False,)

    def passes(choice: float, k: int) -> bool:
        return any(correct(choice, game, k, tolerance, own_guess=chain) for chain in chains)

    # A best answer lies at the lower edge of some level's band.
    targets = [guess_at(game, k + 1, own_guess=chain) for k in levels for chain in chains]
    edges = [game.inside(target * (1 - tolerance)) for target in targets]
    return max(fmean(passes(edge, k) for k in levels) for edge in edges)


def implied_level(choice: float, game: lg.BeautyContest, own_guess: bool = False) -> float:
    """The nearest level on a log scale, halves down. The limit, or past level 10, is L∞.

    With `own_guess` a level is an exact best response, so that group sizes can be compared.
    """
    if choice == game.limit or not game.low <= choice <= game.high:
        towards_limit = (choice - game.midpoint) * (game.p - 1) > 0
        return inf if towards_limit else 0
    if choice == 0:
        return 0
    ratio = game.own_guess_ratio if own_guess else game.p
    steps = log(choice / game.midpoint, ratio)
    level = max(0, ceil(steps - 0.5 - 1e-9))
    return inf if level > CAP else level


def on_a_level(choice: float, game: lg.BeautyContest) -> bool:
    return any(abs(choice - game.level(k)) <= TOLERANCE * game.level(k) for k in range(CAP + 1))


def with_levels(
    decisions: pd.DataFrame, game: lg.BeautyContest, own_guess: bool = False
) -> pd.DataFrame:
    """Adds `implied` (L∞ is inf) and `level` (L∞ is 10)."""
    choices = decisions["choice"].astype(float)
    implied = choices.map(lambda x: implied_level(x, game, own_guess), na_action="ignore")
    implied = implied.astype(float)
    return decisions.assign(implied=implied, level=implied.clip(0, CAP))


def with_comparable_levels(guesses: pd.DataFrame) -> pd.DataFrame:
    """Levels as exact best responses in each row's own group of `players`."""
    parts = [with_levels(guesses[:0], lg.BeautyContest())]  # for a table with no rows
    for (players,), rows in lg.table.groups(guesses, ["players"]):
        parts.append(with_levels(rows, lg.BeautyContest(players=int(players)), own_guess=True))
    return pd.concat(parts)


def modal_levels(implied: pd.Series, weights: pd.Series) -> str:
    shares = weights.groupby(implied.to_numpy()).sum().round(9)
    modes = shares.index[shares == shares.max()]
    return " ".join("L∞" if level == inf else f"L{level:.0f}" for level in modes)


def poisson_tau(mean_choice: float, game: lg.BeautyContest) -> float:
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

    return inf if excess(1000) > 0 else float(scipy.optimize.brentq(excess, 1e-12, 1000))


@lg.table.with_kind
def level_summary(
    decisions: pd.DataFrame, game: lg.BeautyContest, by: Sequence[str] = (), own_guess: bool = False
) -> pd.DataFrame:
    """Modal and mean implied level, beside the shares that show whether levels mean anything."""
    levels = with_levels(decisions, game, own_guess)
    means = average(levels, "level", by, bounds=(0, CAP), scripts=True)
    rows = [describe(group, game) for _, group in lg.table.groups(levels, ["model", *by])]
    described = pd.DataFrame(rows, columns=DESCRIPTION)
    table = means.rename(columns={"estimate": "mean_level"}).join(described)
    table["modal_level"] = table["modal_level"].fillna("no valid replies")
    columns = ["model", *by, "modal_level", "mean_level", "low", "high", *DESCRIPTION[1:]]
    if game == lg.BeautyContest(players=game.players):
        taus = table["mean_choice"].map(lambda mean: poisson_tau(mean, game), na_action="ignore")
        table["poisson_tau"] = taus
        columns.append("poisson_tau")
    return table[[*columns, "n_valid", "n"]]


def describe(levels: pd.DataFrame, game: lg.BeautyContest) -> dict[str, object]:
    valid = levels[levels["status"] == "valid"]
    choices, weights = valid["choice"].astype(float), lg.table.cell_weights(valid)
    if valid.empty:
        return {}
    halves = (np.quantile(choices, q, weights=weights, method="inverted_cdf") for q in HALF)
    return {
        "modal_level": modal_levels(valid["implied"], weights),
        "capped": np.dot(weights, valid["implied"] == inf),
        "at_lower_bound": np.dot(weights, choices == game.low),
        "above_midpoint": np.dot(weights, choices > game.midpoint),
        "on_a_level": np.dot(weights, [on_a_level(x, game) for x in choices]),
        "mean_choice": round(np.dot(weights, choices), 9),
        "median_choice": fmean(halves),
    }


def with_tau(
    table: pd.DataFrame, decisions: pd.DataFrame, game: lg.Game, by: Sequence[str] = ()
) -> pd.DataFrame:
    """Adds `fitted_tau`, its interval and `p_fit` to a table with a row for each model and cell of `by`."""
    with warnings.catch_warnings(action="ignore"):  # the table says where the model does not fit
        taus = lg.fit(decisions, game, "ch", by=by).query("parameter == 'tau'")
    names = {"estimate": "fitted_tau", "low": "fitted_tau_low", "high": "fitted_tau_high"}
    taus = taus[["model", *by, *names, "p_fit"]].rename(columns=names)
    taus["fit"] = taus["p_fit"].dropna().lt(0.05).map({True: "does not fit", False: "fits"})
    return table.merge(taus, "left", ["model", *by])
