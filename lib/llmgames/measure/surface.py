"""An effect as a distribution over wordings, with sampling noise kept apart."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..errors import InputError
from .inference import groups, levels_of, matches, prepare
from .intervals import Z


def cell_means(
    decisions: pd.DataFrame, column: str, by: str, factors: Sequence[str]
) -> pd.DataFrame:
    """Each cell's mean and its sampling variance, `noise`. Probabilities have none."""
    keys = ["model", "wording", *factors, by]
    weighed = (column == "chance" or column.startswith("p_")) and "coverage" in decisions
    exact = weighed and (decisions["seat"] == 1).all() and decisions["round"].nunique() == 1
    carried = decisions.assign(_coverage=decisions["coverage"] if exact else np.nan)
    table, _ = prepare(carried, column, [*keys, "_coverage"], None, None, "auto", True)
    units = table.groupby([*keys, "_unit"], sort=False, dropna=False, observed=True).agg(
        value=("_value", "mean"), coverage=("_coverage", "mean"), n_valid=("_value", "count")
    )
    cells = units.groupby(keys, sort=False, dropna=False, observed=True).agg(
        value=("value", "mean"), spread=("value", "var"), units=("value", "count"),
        coverage=("coverage", "mean"), n_valid=("n_valid", "sum"),
    )  # fmt: skip
    noise = (cells["spread"] / cells["units"]).where(cells["coverage"].isna(), 0)
    return cells.drop(columns=["spread", "units"]).assign(noise=noise).reset_index()


def wording_effects(
    decisions: pd.DataFrame, column: str, by: str, factors: Sequence[str] = ()
) -> pd.DataFrame:
    """For each model and wording, the second level of `by` less the first."""
    cells, keys = cell_means(decisions, column, by, factors), ["model", "wording", *factors]
    if len(levels := levels_of(decisions[by])) > 2:
        raise InputError(f"A surface compares two levels of {by!r}. Keep two of {levels}.")
    first, second = (cells[matches(cells[by], level)] for level in [*levels, None, None][:2])
    pairs = first.merge(second, "outer", keys, suffixes=("_first", "_second"), sort=False)
    pairs = pairs.sort_values("wording").sort_values(
        "model", key=lambda names: names.map(levels_of(cells["model"]).index), kind="stable"
    )
    return (
        pairs[keys]
        .reset_index(drop=True)
        .assign(
            first=pairs["value_first"].to_numpy(),
            second=pairs["value_second"].to_numpy(),
            estimate=(pairs["value_second"] - pairs["value_first"]).to_numpy().round(12),
            noise_sd=np.sqrt((pairs["noise_first"] + pairs["noise_second"]).to_numpy(float)),
            coverage=pairs[["coverage_first", "coverage_second"]].min(axis=1).to_numpy(),
            n_valid=pairs[["n_valid_first", "n_valid_second"]].sum(axis=1).to_numpy(),
        )
    )


def summary(effects: pd.DataFrame) -> pd.DataFrame:
    """The spread of effects. `wording_sd` has sampling noise taken out; the quantiles have not."""
    rows = []
    for (model,), group in groups(effects, ["model"]):
        x, noise = group["estimate"].dropna(), (group["noise_sd"] ** 2).mean()
        rows.append(
            [
                *(model, x.median(), x.quantile(0.05), x.quantile(0.95)),
                *((x > 0).mean(), (x < 0).mean(), (x == 0).mean()),
                *(np.sqrt(np.maximum(0, x.var() - noise)), np.sqrt(noise)),
                *(group["coverage"].median(), group["coverage"].min(), len(x), len(group)),
            ]
        )
    columns = "model median q05 q95 positive negative zero wording_sd noise_sd coverage_median"
    return pd.DataFrame(rows, columns=[*columns.split(), "coverage_min", "usable", "wordings"])


def explained(
    table: pd.DataFrame, column: str, noise: pd.Series, sources: Sequence[str]
) -> pd.DataFrame:
    """Each source's part of the variance of `column`: what a fit of the others leaves, net of noise."""
    used = table[table[column].notna()]
    y, noise_variance = used[column].to_numpy(float), noise[used.index].mean()
    if len(y) < 2:
        return pd.DataFrame(columns=["source", "sd", "share"])

    def fit(names: Sequence[str]) -> tuple[float, int]:
        dummies = [pd.get_dummies(used[name].astype(str)).to_numpy(float) for name in names]
        x = np.hstack([np.ones((len(y), 1)), *dummies])
        coefficients, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-10)
        return float(np.sum((y - x @ coefficients) ** 2)), int(rank)

    left, rank = fit(sources)
    parts = {}
    for source in sources:
        without, smaller = fit([name for name in sources if name != source])
        parts[source] = without - left - (rank - smaller) * np.nan_to_num(noise_variance)
    parts["interactions"] = left - (len(y) - rank) * np.nan_to_num(noise_variance)
    parts["sampling noise"] = (len(y) - 1) * noise_variance
    variance = (pd.Series(parts).clip(lower=0) / len(y)).round(14)
    share = variance / y.var() if y.var() > 1e-14 else np.nan
    return (
        pd.DataFrame({"sd": np.sqrt(variance), "share": share}).rename_axis("source").reset_index()
    )


def variance(decisions: pd.DataFrame, column: str, by: str, factors: Sequence[str]) -> pd.DataFrame:
    """What explains the level of `column`, and what explains the effect of `by` on it."""
    cells = cell_means(decisions, column, by, factors)
    effects = wording_effects(decisions, column, by, factors)
    parts = [
        explained(group, value, noise, sources).assign(model=model, outcome=outcome)
        for outcome, table, value, noise, sources in (
            ("level", cells, "value", cells["noise"], [by, *factors]),
            ("effect", effects, "estimate", effects["noise_sd"] ** 2, factors),
        )
        for (model,), group in groups(table, ["model"])
    ]
    columns = ["model", "outcome", "source", "sd", "share"]
    return pd.concat([pd.DataFrame(columns=columns), *parts], ignore_index=True).infer_objects()


def persona_spread(first_round: pd.DataFrame) -> pd.DataFrame:
    """The standard deviation across personas of first-round rates and effects, net of noise."""
    rates = first_round.assign(
        noise=((first_round["high"] - first_round["low"]) / (2 * Z)).fillna(0) ** 2
    )
    rows = []
    for (model,), group in groups(rates, ["model"]):
        wide = group.pivot(index="condition", columns="role", values="estimate").reindex(
            columns=["self", "pair"]
        )
        noise = group["noise"].mean() * (1 - 1 / len(wide))
        for outcome, x, scale in (
            ("level", wide.mean(axis=1), 0.5),
            ("effect", wide["pair"] - wide["self"], 2),
        ):
            rows.append(
                [model, outcome, "personas", np.sqrt(np.maximum(0, x.var(ddof=0) - scale * noise))]
            )
    return pd.DataFrame(rows, columns=["model", "outcome", "source", "sd"])
