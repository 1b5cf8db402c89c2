"""The figures of other researchers' decisions. Each draws exactly the table that it is given."""

from typing import Any

import llmgames as lg
import pandas as pd
import seaborn
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..responsibility.mimicry import TITLES

CANVAS = lg.draw.Canvas([], [])


def paired(ax: Axes, table: pd.DataFrame, by: str) -> None:
    """One panel of `lg.plot`: a row for each model, and a dot for each label of `by`."""
    lg.draw.dots_by(ax, table, "model", by, CANVAS.looks(table, by), list(table["model"].unique()))


def under_sources(table: pd.DataFrame) -> pd.DataFrame:
    """A row of estimates by level for each model, under an empty row for each source."""
    parts = []
    for source, own in table.groupby("source", sort=False):
        wide = own.pivot(index="model", columns="level", values="estimate")
        parts.append(
            wide.reindex([source, *own["model"].unique()], columns=table["level"].unique())
        )
    return pd.concat(parts).astype(float)


@lg.draw.themed
def depth(table: pd.DataFrame) -> Figure:
    """Within a `source`, the models stand in order of their mean level."""
    table = table.assign(source=table["source"].where(table["kind"] != "people", "People"))
    ranks = {level: rank for rank, level in enumerate(table["level"].unique())}
    weighted = table["level"].map(ranks) * table["estimate"]
    means = weighted.groupby([table["source"], table["model"]]).transform("sum")
    table = table.assign(alphabetical=table["source"].str.lower(), depth=means.round(6))
    table = table.sort_values(["alphabetical", "depth", "model"], kind="stable")
    shares = 100 * under_sources(table)
    figure = lg.draw.Drawing((7.2, 0.7 + 0.2 * len(shares)), layout="constrained")
    marks = shares.map(lambda share: f"{share:.0f}" if share >= 0.5 else "")
    look = {"cmap": "Blues", "vmin": 0, "vmax": 100, "linewidths": 0.8, "cbar": False}
    ax = seaborn.heatmap(
        shares, ax=figure.subplots(), annot=marks, fmt="", yticklabels=True, **look
    )
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    for label, is_heading in zip(ax.get_yticklabels(), shares.isna().all(axis=1), strict=True):
        label.set(rotation=0, weight="bold" if is_heading else "normal")
    title = "Percent of choices at each level of reasoning\nL0 is naive, and L∞ is the equilibrium"
    ax.set(title=title, xlabel="", ylabel="")
    return figure


@lg.draw.themed
def group_size(table: pd.DataFrame) -> Figure:
    figure = lg.draw.Drawing((9.5, 7.6), layout="constrained")
    upper, lower = figure.subfigures(2, 1, squeeze=False, height_ratios=[1.1, 1]).flat
    level, zero = upper.subplots(1, 2)
    paired(level, table[table["panel"] == "level"], "group")
    paired(zero, table[table["panel"] == "zero"], "group")
    level.set(xlabel="Mean implied level", xlim=(-0.3, 10.3))
    zero.set_xlabel("Choices of 0")
    lg.draw.as_rate(zero, "x")
    upper.suptitle("One shot, by the size of the group (Lee and Kader)")
    upper.legend(*zero.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    rounds = table[table["panel"] == "round"].astype({"round": int})
    means = rounds.pivot_table("estimate", "model", "round")
    means = means.sort_values(means.columns[-1], kind="stable")
    look = {"cmap": "rocket_r", "vmin": 0, "linewidths": 0.5, "cbar": False}
    ax = seaborn.heatmap(means, ax=lower.subplots(), annot=True, fmt=".0f", **look)
    ax.set_title("The mean guess in a group of ten, over five matches (GAMA-Bench)")
    ax.set(xlabel="Round", ylabel="")
    ax.tick_params(length=0)
    return figure


@lg.draw.themed
def personas(table: pd.DataFrame) -> Figure:
    figure, (rates, gaps) = CANVAS.grid(2, size=(4.3, 2.1), sharey=True)
    paired(rates, table[table["panel"] == "Stag rate"], "persona")
    effects = table[table["panel"] == "effect"]
    lg.draw.dots(
        gaps,
        effects,
        lg.draw.places(effects["model"], list(table["model"].unique())),
        color="k",
        marker="o",
    )
    gaps.grid(axis="x", color="#E8E8E8")
    gaps.tick_params(axis="y", length=0)
    lg.draw.as_rate(rates, "x")
    lg.draw.as_points(gaps, "x")
    lg.draw.guide(gaps, x=0)
    rates.set_xlabel("Stag rate, by own persona")
    gaps.set_xlabel("Cooperative less selfish, within cells, points")
    CANVAS.legend(figure)
    return figure


def lock_in(table: pd.DataFrame) -> Figure:
    label = "Pairs that agree, from round 2"
    return lg.plot(
        table, panel="pairing", unit="rate", label=label, reference="chance", canvas=CANVAS
    )


def mimicry(table: pd.DataFrame) -> Figure:
    table = table.assign(weight=table["weight"].map(TITLES))
    return lg.plot(table, "model", "game", panel="weight", unit="points", label="Weight, points")


@lg.draw.themed
def wording(table: pd.DataFrame) -> Figure:
    figure, (languages, wordings) = CANVAS.grid(2, size=(4.8, 3.4))
    spoken = table[table["panel"] == "language"].rename(columns={"wording": "language"})
    paired(languages, spoken, "language")
    paired(wordings, table[table["panel"] == "wording"], "wording")
    languages.set(title="Five languages (FAIRGAME)", xlabel="Stag rate")
    wordings.set_title("Five wordings, one match each (GAMA-Bench)")
    wordings.set(xlabel="Mean guess in round 1", xlim=(0, 60))
    lg.draw.as_rate(languages, "x")
    below: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, -0.16)}
    for ax in languages, wordings:
        ax.legend(ncols=3, handletextpad=0.1, columnspacing=0.8, **below)
    return figure


def lead(table: pd.DataFrame) -> Figure:
    """The quantity that the claim of mimicry judges, with a colour for each kind of opponent."""
    label = "Own last move's weight less the size of the opponent's, points"
    return lg.plot(
        table[["model", "against", "estimate", "low", "high"]],
        "model",
        "against",
        unit="points",
        label=label,
    )
