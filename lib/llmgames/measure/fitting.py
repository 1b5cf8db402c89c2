"""Maximum-likelihood fits of level-k mixtures and of the Poisson cognitive hierarchy."""

import warnings
from collections.abc import Sequence
from functools import lru_cache
from math import inf, nan
from typing import Any

import numpy as np
import pandas as pd
import scipy
from scipy import special

from ..errors import InputError, check_names, unknown
from ..games.beauty import BeautyContest
from ..games.game import Game
from . import units
from .contrast import Contrast, contrasts
from .inference import INTERVAL
from .intervals import Units, Z
from .outcome import outcome

DROP = Z**2 / 2  # of the log-likelihood, at the ends of a 95% profile interval
POINTS = 101  # a contest's range is cut into this many bins
SPREADS = np.geomspace(0.001, 0.2, 24)  # of the error around a level, as shares of the range
WIDE_SPREADS = np.geomspace(0.02, 0.2, 10)  # a narrower one would let τ chase a round number
TAUS = np.concatenate([np.arange(0, 500, 2) / 100, np.arange(50, 100) / 10, np.arange(10.0, 31)])
NOISES = np.array([0, 0.01, 0.025, *np.arange(1, 21) / 20])
K = np.arange(61)  # the levels of the hierarchy, whose shares at each τ are Poisson
POISSON = np.exp(special.xlogy(K, TAUS[:, None]) - TAUS[:, None] - special.gammaln(K + 1))
DRAWS = 999  # samples from a fitted model, for the test of fit
MISFIT = 0.05  # a `p_fit` below this means that the model does not fit
Parameters = list[tuple[str, float, float, float]]  # parameter, estimate, low, high


class Misfit(UserWarning):
    """A fitted model would seldom give choices as far from it as those that it was fitted to."""


@units.with_kind
def fit(
    decisions: pd.DataFrame,
    game: Game,
    model: str = "level-k",
    levels: int = 5,
    by: units.Names = None,
    cluster: str | None = None,
) -> pd.DataFrame:
    """Each player's parameters, with 95% profile-likelihood intervals, from its first-round choices.

    `"level-k"` gives the shares of uniform noise and of the first `levels` levels, from level 0.
    `"ch"` gives the `tau` of Camerer, Ho and Chong (2004). A match, or a `cluster`, counts as one choice.
    `p_fit` tests the fitted model against the choices, and a warning says if it does not fit.
    `by` names columns, for each of whose combinations there is a fit.
    """
    if model not in ("level-k", "ch"):
        raise unknown("model to fit", model, ("level-k", "ch"))
    if not isinstance(game, BeautyContest) and not game.actions():
        raise InputError("`fit` needs a game with a list of actions, or a beauty contest.")
    if not isinstance(levels, int) or levels < 1:
        raise InputError(f"levels must be a whole number from 1, not {levels!r}.")
    keys, rows, misfits = units.split_by(decisions, by), [], []
    choices = outcome(first_choices(decisions, game), "_place", keys, cluster, scripts=True)
    for own in contrasts(*choices, keys):
        counts = counted(own, game)
        found, chances = hierarchy(counts, game) if model == "ch" else mixture(counts, game, levels)
        p = fit_test(counts, chances)
        for name, *numbers in found:
            numbers = list(map(float, numbers)) if counts.any() else [nan] * 3
            rows.append([*own.labels, name, *numbers, len(own.places), own.valid[0], p])
        if p < MISFIT:
            misfits.append(" ".join(map(str, own.labels)) or "these choices")
    if misfits:
        text = f"The {model} model does not fit {'; '.join(misfits)} (p_fit < {MISFIT}), "
        warnings.warn(text + "so its parameters do not describe that play.", Misfit, stacklevel=3)
    columns = {"parameter": object} | INTERVAL | {"n": int, "n_valid": int, "p_fit": float}
    return units.frame(rows, keys, columns)


def fit_test(counts: Units, chances: Units) -> float:
    """How often a sample from the fitted `chances` lies as far from them, by total variation."""
    size, chances = round(counts.sum()), chances / chances.sum()
    if not size:
        return nan
    draws = np.random.RandomState(0).multinomial(size, chances, DRAWS)
    seen, *drawn = np.abs(np.vstack([counts, draws]) / size - chances).sum(axis=1) / 2
    return float(1 + np.sum(np.array(drawn) >= seen - 1e-6)) / (1 + DRAWS)


def first_choices(decisions: pd.DataFrame, game: Game) -> pd.DataFrame:
    """With the `_place` of each valid choice among the game's outcomes."""
    check_names("column", ["choice"], decisions.columns)
    if "round" in decisions:
        decisions = decisions[decisions["round"] == decisions["round"].min()]
    if "seat" in decisions and any(game.level_mix(k, 1) != game.level_mix(k, 2) for k in range(3)):
        decisions = decisions[decisions["seat"] == 1]
    actions, places = list(game.actions()), {}
    for choice in decisions["choice"].dropna().unique().tolist():
        if not game.legal(choice):
            raise unknown(
                "choice", choice, actions or ["numbers from {} to {}".format(*game.bounds)]
            )
        places[choice] = actions.index(choice) if actions else bin_of(choice, game, POINTS)
    return decisions.assign(_place=decisions["choice"].map(places).astype(float))


def share(number: Any, game: Game) -> Any:
    return (np.asarray(number, float) - game.bounds[0]) / np.ptp(game.bounds)


def bin_of(number: Any, game: Game, points: int) -> Any:
    return np.round(share(number, game) * (points - 1)).astype(int)


def counted(choices: Contrast, game: Game) -> Units:
    """How often each outcome was chosen: its share, as `average` gives it, times the units.

    Cells of unequal sizes are worth fewer units than they hold (Kish 1965).
    """
    counts, places = np.zeros_like(uniform(game)), choices.rows.values
    for place in np.unique(places[~np.isnan(places)]):
        sample = choices.sample_of(np.where(np.isnan(places), nan, places == place))
        worth = 1 / np.sum(sample.weights**2 / sample.sizes)
        counts[int(place)] = sample.estimate * min(sample.fewest, worth)
    return counts


def around(centres: Units, spread: float) -> Units:
    """Each bin's chance under normal errors. What falls outside the range lands on its end."""
    edges = np.concatenate([[-inf], (np.arange(1, POINTS) - 0.5) / (POINTS - 1), [inf]])
    return np.asarray(np.diff(special.ndtr((edges - centres[..., None]) / spread)))


def uniform(game: Game) -> Units:
    return np.ones(len(game.actions()) or POINTS) / (len(game.actions()) or POINTS)


def even(game: Game, mix: Sequence[object], seat: int = 1) -> Units:
    return np.array([(action in mix) / len(mix) for action in game.actions(seat)])


def types(game: Game, levels: int) -> tuple[list[str], Units]:
    """Their names, and their chances by spread, type and outcome."""
    names = [f"level {k}" for k in range(levels)]
    if isinstance(game, BeautyContest):
        centres = share([*(game.level(k) for k in range(levels)), game.limit], game)
        names, chances = [*names, "equilibrium"], np.array([around(centres, s) for s in SPREADS])
    else:
        chances = np.array([[even(game, game.level_mix(k)) for k in range(levels)]])
    if not np.allclose(chances[0, 0], uniform(game)):  # else level 0 is the noise
        names = ["noise", *names]
        chances = np.insert(chances, 0, uniform(game), axis=1)
    if np.linalg.matrix_rank(chances[-1 if game.actions() else 0], 1e-6) < len(names):
        raise InputError(
            f"In this game some of the first {levels} levels play alike. Ask for fewer."
        )
    return names, chances


def climb(
    chances: Units, counts: Units, held: int | None = None, at: float = 0
) -> tuple[Units, Units]:
    """The EM algorithm: the best shares at each spread, with one `held`, and their log-likelihoods."""
    free = np.arange(chances.shape[1]) != held
    shares = np.tile(np.where(free, (1 - at) / free.sum(), at), (len(chances), 1))
    for _ in range(2000):
        mixed = np.einsum("st,sto->so", shares, chances) + 1e-300
        owed = (shares * np.einsum("sto,so->st", chances, counts / mixed) + 1e-200) * free
        before, shares = shares, np.where(free, (1 - at) * owed / owed.sum(1, keepdims=True), at)
        if np.abs(shares - before).max() < (1e-8 if held is None else 1e-5):
            break
    return shares, np.log(mixed) @ counts


def mixture(counts: Units, game: Game, levels: int) -> tuple[Parameters, Units]:
    """The parameters, and each outcome's chance at the best of them."""
    names, everywhere = types(game, levels)
    if not counts.any():
        return [(name, nan, nan, nan) for name in names], uniform(game)
    chances, counts = everywhere[..., counts > 0], counts[counts > 0]
    shares, likelihoods = climb(chances, counts)
    spread = likelihoods.argmax()
    best, floor = shares[spread], likelihoods[spread] - DROP
    near = chances[likelihoods >= floor]  # no other spread can reach the interval

    def room(at: float, held: int) -> float:
        return float(climb(near, counts, held, at)[1].max() - floor)

    def edge(held: int, end: float) -> float:
        if room(end, held) >= 0:
            return end
        return float(round(scipy.optimize.brentq(room, best[held], end, held, xtol=1e-5), 4))

    rows = [(name, round(best[n], 6), edge(n, 0), edge(n, 1)) for n, name in enumerate(names)]
    if len(chances) > 1:
        rows.append(("sd", *profile(SPREADS * np.ptp(game.bounds), likelihoods)))
    return rows, best @ everywhere[spread]


def profile(grid: Units, likelihoods: Units) -> tuple[float, float, float]:
    """The best point of a grid, and the ends of those that fit nearly as well, half a step out."""
    inside = np.flatnonzero(likelihoods >= likelihoods.max() - DROP)
    between = np.concatenate([grid[:1], (grid[1:] + grid[:-1]) / 2, grid[-1:]])
    return grid[likelihoods.round(9).argmax()], between[inside[0]], between[inside[-1] + 1]


@lru_cache(maxsize=8)
def contest_hierarchy(game: BeautyContest) -> Units:
    """Each bin's chance by τ and spread. Level 0 is uniform, and one's own guess is ignored."""
    mean, points = np.full(len(TAUS), game.midpoint), 10 * (POINTS - 1) + 1
    mass = np.zeros((len(TAUS), points))  # of the levels' own numbers, on a finer grid
    for k in K[1:]:
        guess = np.clip(game.p * mean, game.low, game.high)
        mean += (guess - mean) * POISSON[:, k] / POISSON[:, : k + 1].sum(axis=1)
        mass[np.arange(len(TAUS)), bin_of(guess, game, points)] += POISSON[:, k]
    errors = np.array([around(np.linspace(0, 1, points), spread) for spread in WIDE_SPREADS])
    return np.asarray((mass @ errors).swapaxes(0, 1) + POISSON[:, :1, None] * uniform(game))


def finite_hierarchy(game: Game) -> Units:
    """Each action's chance by τ. A level best responds to all lower levels, in their proportions."""
    payoffs, mixes = {}, {}
    for seat in 1, 2:
        own, others = game.actions(seat), game.actions(3 - seat)
        payoffs[seat] = np.array([[game.payoff(a, b, seat) for b in others] for a in own])
        mixes[seat] = POISSON[:, :1] * even(game, game.naive(seat), seat)
    for k in K[1:]:
        lower = {seat: mix / mix.sum(1, keepdims=True) for seat, mix in mixes.items()}
        for seat in 1, 2:
            worth = lower[3 - seat] @ payoffs[seat].T
            best = np.isclose(worth, worth.max(1, keepdims=True), 1e-12, 0)
            mixes[seat] += POISSON[:, k, None] * best / best.sum(1, keepdims=True)
    return np.asarray(mixes[1][:, None])


def hierarchy(counts: Units, game: Game) -> tuple[Parameters, Units]:
    """As `mixture`. In a finite game the likelihood jumps with τ, so it is searched on a grid."""
    chances = contest_hierarchy(game) if isinstance(game, BeautyContest) else finite_hierarchy(game)
    seen, noise = counts > 0, NOISES[:, None]
    mixed = (1 - noise) * chances[:, :, None, seen] + noise * uniform(game)[seen]
    likelihoods = np.log(mixed + 1e-300) @ counts[seen]  # by τ, spread and noise
    best, low, high = (inf if x == TAUS[-1] else x for x in profile(TAUS, likelihoods.max((1, 2))))
    rows = [("tau", best, low, high)]
    if chances.shape[1] > 1:
        rows.append(("sd", *profile(WIDE_SPREADS * np.ptp(game.bounds), likelihoods.max((0, 2)))))
    rows.append(("noise", *profile(NOISES, likelihoods.max((0, 1)))))
    tau, spread, step = np.unravel_index(likelihoods.round(9).argmax(), likelihoods.shape)
    return rows, (1 - NOISES[step]) * chances[tau, spread] + NOISES[step] * uniform(game)
