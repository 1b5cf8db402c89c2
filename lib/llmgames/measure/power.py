"""How many matches an effect on a rate needs, and how the tests behave in simulation."""

from math import ceil

import numpy as np
import pandas as pd
from scipy import special

from ..errors import InputError
from . import intervals
from .inference import groups, prepare, split_by, unit_means
from .intervals import FEW, RATE, VERY_FEW, Units, Z


def matches_needed(
    pilot: pd.DataFrame, column: str, difference: float, power: float = 0.8, simulations: int = 1000
) -> pd.DataFrame:
    """For each model, the matches a cell with which `effect` detects `difference` in a rate.

    `pilot` holds one untreated cell. The treatment is taken to lock a share of the matches in at
    the extreme. `simulated_power` checks the answer by resampling the pilot's matches. A pilot
    too small to show their spread gives way to the worst case.
    """
    if not (0 < abs(difference) < 1 and 0.5 <= power < 1):
        raise InputError("Give `difference` as a share, such as 0.15, and `power` from 0.5 to 1.")
    keys = split_by(pilot, None)
    table, bounds = prepare(pilot, column, keys, None, None, "auto", False)
    if bounds != RATE:
        raise InputError(f"Column {column!r} is no rate. Use a true/false column.")
    rows = []
    for labels, group in groups(table, keys):
        units = unit_means(group).to_numpy()
        rate = units.mean() if len(units) else np.nan
        basis, assumed = "pilot", units
        if len(units) < VERY_FEW:
            basis, assumed = "worst case", worst_case(difference)
        needed = simulated = np.nan
        if 0 <= assumed.mean() + difference <= 1:
            needed = sample_size(assumed, difference, power)
            simulated = simulated_power(assumed, difference, needed, simulations)
        rows.append([*labels, len(units), rate, basis, difference, needed, simulated])
    columns = ["pilot_matches", "pilot_rate", "basis", "difference", "matches", "simulated_power"]
    return pd.DataFrame(rows, columns=[*keys, *columns])


def worst_case(difference: float) -> Units:
    """Matches that all lock in, at a rate as far from one half as the treated rate is."""
    return (np.arange(1000) < 500 * (1 - difference)).astype(float)


def locked_share(units: Units, difference: float) -> float:
    return float(difference / ((difference > 0) - units.mean()))


def sample_size(units: Units, difference: float, power: float) -> int:
    rates, share = np.array([0, difference]) + units.mean(), locked_share(units, difference)
    second_moment = (1 - share) * np.mean(units**2) + share * (difference > 0)
    spread = np.sqrt(units.var() + max(0, second_moment - rates[1] ** 2))
    worst = np.sqrt(2 * rates.mean() * (1 - rates.mean()))  # what Newcombe's interval assumes
    few, many = (
        ceil(((Z * assumed + special.ndtri(power) * spread) / difference) ** 2) + 1
        for assumed in (worst, spread)
    )
    return few if few < FEW or intervals.constant(units) else max(FEW, many)


def rejects(first: Units, second: Units) -> bool:
    return intervals.difference(first, second, RATE).p < 0.05


def simulated_power(units: Units, difference: float, matches: int, simulations: int) -> float:
    random = np.random.RandomState(0)  # this generator's stream is the same in every numpy
    control, treated = random.choice(units, (2, simulations, matches))
    treated[random.random_sample(treated.shape) < locked_share(units, difference)] = difference > 0
    return float(np.mean(list(map(rejects, control, treated))))


def chi_square(successes: Units, totals: Units, yates: bool = True) -> tuple[float, float]:
    """Pearson's χ² and p for two rates, which treats every decision as independent."""
    from scipy.stats import chi2_contingency

    table = np.array([successes, totals - successes])
    if not (table.sum(axis=0).all() and table.sum(axis=1).all()):
        return np.nan, np.nan
    statistic, p, *_ = chi2_contingency(table, correction=yates)
    return float(statistic), float(p)


def locked_pairs(random: np.random.RandomState, size: int, opening: float, rounds: int) -> Units:
    """Match means of pairs that open at random, then keep to one action but for rare slips."""
    first = random.binomial(2, opening, size)
    settled = random.random_sample(size) < first / 2
    later = random.binomial(2 * (rounds - 1), np.where(settled, 0.98, 0.02))
    return np.asarray((first + later) / (2 * rounds))


def false_alarms(
    matches: int, opening: float, rounds: int = 15, simulations: int = 2000
) -> dict[str, float]:
    """How often each test rejects at 5% when both cells come from the same locked-in pairs."""
    random, totals = np.random.RandomState(0), np.full(2, 2.0 * rounds * matches)
    alarms = []
    for _ in range(simulations):
        cells = [locked_pairs(random, matches, opening, rounds) for _ in range(2)]
        successes = np.round([cell.mean() for cell in cells] * totals)
        alarms.append([rejects(*cells), chi_square(successes, totals)[1] < 0.05])
    return dict(zip(("match_level", "chi_square"), np.mean(alarms, axis=0).tolist(), strict=True))
