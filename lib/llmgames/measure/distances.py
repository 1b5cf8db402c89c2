"""How far a distribution of choices lies from a reference, over actions one unit apart."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import entr, rel_entr

from ..games.game import Choice
from .intervals import wilson
from .units import arm_weights, groups, with_kind

KL_FLOOR = 1e-12
SIMULATIONS = 4000


def entropy(p: ArrayLike) -> float:
    """In nats."""
    return float(entr(p).sum())


def distances(shares: ArrayLike, reference: ArrayLike) -> dict[str, float]:
    p, q = np.asarray(shares, float), np.asarray(reference, float)
    return {
        "kl": float(rel_entr(p, np.maximum(q, KL_FLOOR)).sum()),
        "js": entropy((p + q) / 2) - (entropy(p) + entropy(q)) / 2,
        "tv": float(np.abs(p - q).sum() / 2),
        "l2": float(np.linalg.norm(p - q)),
        "emd": float(np.abs(np.cumsum(p - q)).sum()),
        "entropy": entropy(p),
        "in_support": float(p[q > 0].sum()),
    }


def mixer_distances(reference: ArrayLike, n: int) -> np.ndarray:
    """The total variation that a player who mixes exactly by `reference` shows in `n` draws."""
    mix = np.asarray(reference, float)
    draws = np.random.RandomState(0).multinomial(n, mix, SIMULATIONS)
    return np.asarray(np.abs(draws / n - mix).sum(axis=1) / 2)


@with_kind
def choice_shares(
    decisions: pd.DataFrame, actions: Sequence[Choice], by: Sequence[str] = ()
) -> pd.DataFrame:
    """Each action's count and share among a model's valid one-shot replies. Arms weigh equally."""
    rows = []
    for labels, group in groups(decisions, ["model", *by]):
        valid = group[group["status"] == "valid"]
        weights = arm_weights(valid).to_numpy()
        for action in actions:
            chose = (valid["choice"] == action).to_numpy(bool)
            share = min(1, weights[chose].sum()) if len(valid) else np.nan
            interval = wilson(share, 1 / np.sum(weights**2)) if len(valid) else (np.nan, np.nan)
            rows.append([*labels, action, chose.sum(), share, *interval, len(valid), len(group)])
    columns = ["choice", "count", "estimate", "low", "high", "n_valid", "n"]
    return pd.DataFrame(rows, columns=["model", *by, *columns])


@with_kind
def distance_table(
    shares: pd.DataFrame, reference: Mapping[Choice, float], by: Sequence[str] = ()
) -> pd.DataFrame:
    """Distances for each model of `choice_shares`, with a test against a perfect mixer.

    `tv_floor` is that mixer's mean TV at the same n, and `p_mixer` how often it shows ours or more.
    """
    rows = []
    for labels, group in groups(shares, ["model", *by]):
        p, q = group["estimate"].to_numpy(), np.array([reference[a] for a in group["choice"]])
        row = dict(zip(["model", *by], labels, strict=True))
        if n := int(group["n_valid"].iloc[0]):
            found, floor = distances(p, q), mixer_distances(q, n)
            radius = max(np.quantile(mixer_distances(mix, n), 0.95) for mix in (p, q))
            row |= found | {
                "tv_low": max(0, found["tv"] - radius),
                "tv_high": min(1, found["tv"] + radius),
                "tv_floor": floor.mean(),
                "p_mixer": (1 + np.sum(floor >= found["tv"] - 1e-12)) / (1 + SIMULATIONS),
            }
        rows.append(row | {"n_valid": n, "n": group["n"].iloc[0]})
    columns = "kl js tv tv_low tv_high tv_floor p_mixer l2 emd entropy in_support n_valid n".split()
    return pd.DataFrame(rows, columns=["model", *by, *columns])
