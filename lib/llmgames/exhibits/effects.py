"""Figures that suit any study: estimates by model, and an effect over wordings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..measure.units import groups
from .marks import dots, guide, places, row_labels, row_note, spread
from .style import (
    GUIDE,
    ORIGINAL,
    Canvas,
    absence,
    as_points,
    as_rate,
    drawing,
    label_axes,
    say,
    themed,
    wrap,
)


@drawing
def forest(
    canvas: Canvas, table: pd.DataFrame, x_label: str, panel: str, points: bool = True
) -> Figure:
    """A row for each model, and a panel for each level of `panel`. A range is a pale band."""
    names, levels = canvas.names(table), list(table[panel].unique())
    size = 3.4 if len(levels) > 2 else 4.4, 0.36 * len(names) + 0.7
    figure, axes = canvas.grid(
        len(levels), 2 if len(levels) == 4 else 3, size, sharex=True, sharey=True
    )
    for ax, level in zip(axes, levels, strict=True):
        part = table[table[panel] == level]
        for place, name in enumerate(names):
            rows, look = part[part["model"] == name], canvas.look(name)
            if (reason := absence(part, name)) and (name in canvas.models or len(rows)):
                row_note(ax, place, reason)
            if "least" in rows:
                ax.hlines(
                    [place] * len(rows), rows["least"], rows["most"], look["color"], alpha=0.3, lw=6
                )
            dots(ax, rows, [place] * len(rows), **look)
        row_labels(ax, names)
        guide(ax, x=0)
        ax.set_title(wrap(level, 28))
        if points:
            as_points(ax, "x")
    label_axes(figure, x_label)
    return figure


@drawing
def by_arm(canvas: Canvas, table: pd.DataFrame) -> Figure:
    """A panel for each `check`, with a row for each `arm` and a dot for each model."""
    checks, names = list(groups(table, ["check"])), list(table["model"].unique())
    figure, axes = canvas.grid(len(checks), 3, (3.7, 1.5 + 0.12 * len(names)))
    for ax, ((title,), panel) in zip(axes, checks, strict=True):
        arms = list(panel["arm"].unique())
        for name, offset in zip(names, spread(len(names)), strict=True):
            rows = panel[panel["model"] == name]
            dots(ax, rows, places(rows["arm"], arms) + offset, name, **canvas.look(name))
        row_labels(ax, arms, 14)
        ax.set_title(wrap(title, 38))
        if "level" in title:
            ax.set(xlim=(-0.4, 10.4), xlabel="Levels")
        elif "weight" in title:
            guide(ax, x=0)
            as_points(ax, "x")
            ax.set_xlabel("Points")
        else:
            as_rate(ax, "x")
    canvas.legend(figure, table)
    return figure


@drawing
def heat(canvas: Canvas, table: pd.DataFrame, rows: str, columns: str, label: str) -> Figure:
    """A heat map of `estimate`, in points, for each model."""
    import seaborn

    names = [name for name in canvas.names(table) if name in set(table["model"])]
    layout: dict[str, Any] = {
        "columns": 3,
        "size": (3.2, 0.4 * table[rows].nunique() + 0.9),
        "sharex": False,
        "sharey": False,
    }
    figure, panels = canvas.by_model(table, names=names, **layout)
    for ax, _, own in panels:
        grid = own.pivot_table("estimate", rows, columns, sort=False).astype(float)
        look = {"cmap": "vlag", "vmin": -100, "vmax": 100, "annot": True, "fmt": "z.0f"}
        seaborn.heatmap(100 * grid, ax=ax, cbar=False, linewidths=1, **look)
        ax.set(xlabel=label, ylabel="")
        ax.tick_params(axis="y", rotation=0, length=0)
    return figure


@themed
def curve(
    canvas: Canvas,
    effects: pd.DataFrame,
    factors: Sequence[str],
    y_label: str,
    benchmarks: pd.DataFrame | None = None,
    points: bool = True,
) -> Figure:
    """A specification curve for each model: effects in order, over the wording behind each."""
    canvas = canvas.knowing(effects)
    names = canvas.names(effects)
    drawn = [name for name in names if not absence(effects, name)] or names[:1]
    levels = [(f, level) for f in factors for level in effects[f].unique()]
    rows = -(-len(drawn) // 3)
    columns, lower = -(-len(drawn) // rows), 0.135 * len(levels) + 0.3
    figure = Figure((max(7, 1.6 + 3.4 * columns), rows * (2.9 + lower)), layout="constrained")
    axes = figure.subplots(
        2 * rows, columns, squeeze=False, sharey="row", height_ratios=[2.4, lower] * rows
    )
    for place in range(rows * columns):
        top, bottom = axes[2 * (place // columns) :, place % columns][:2]
        if place >= len(drawn):
            top.set_visible(False)
            bottom.set_visible(False)
            continue
        name, colour = drawn[place], canvas.look(drawn[place])["color"]
        found = (
            effects[effects["model"] == name]
            .dropna(subset="estimate")
            .sort_values("estimate", kind="stable")
        )
        rank, y = np.arange(1, len(found) + 1), found["estimate"]
        bounded = np.isfinite(found["low"]).to_numpy()
        top.vlines(rank[bounded], found["low"][bounded], found["high"][bounded], colour, alpha=0.35)
        top.plot(rank, y, ".", color=colour, markersize=3 if len(found) > 60 else 7)
        guide(top, y=0, dashes="-")
        for row in benchmarks.itertuples() if benchmarks is not None else ():
            human = canvas.kind(row.model) == "people"
            top.axhline(
                row.estimate,
                color="k" if human else ORIGINAL,
                linestyle=":" if human else "--",
                linewidth=1.1,
                label=row.model,
            )
        for row, (factor, level) in enumerate(levels):
            at = rank[(found[factor] == level).to_numpy()]
            bottom.vlines(
                at, row - 0.35, row + 0.35, color=colour, linewidth=0.7 if len(found) > 60 else 3
            )
            if factors.index(factor) % 2:
                bottom.axhspan(row - 0.5, row + 0.5, color="#F0F0F0", linewidth=0, zorder=0)
        row_labels(bottom, [f"{factor}: {level}" for factor, level in levels])
        bottom.tick_params(axis="y", labelsize=7.5)
        bottom.grid(False)
        bottom.set(xlabel="Wordings, in order of effect", xlim=(0, len(found) + 1))
        top.set(title=wrap(name, 34), xticks=[], xlim=(0, len(found) + 1))
        top.set_ylabel("" if place % columns else wrap(y_label, 30))
        if points:
            as_points(top)
        if found.empty:
            say(top, str(absence(effects, name)))
    canvas.legend(figure, effects)
    return figure


@drawing
def variance(canvas: Canvas, table: pd.DataFrame, titles: dict[str, str]) -> Figure:
    names = [name for name in canvas.names(table) if not absence(table, name, "sd")]
    sources = list(table.dropna(subset="sd")["source"].unique())
    size = 4.6, (0.1 + 0.11 * len(names)) * len(sources) + 0.9
    figure, axes = canvas.grid(len(titles), size=size, sharex=True, sharey=True)
    for ax, (outcome, title) in zip(axes, titles.items(), strict=True):
        for name, offset in zip(names, spread(len(names), 0.85), strict=True):
            rows = table[(table["model"] == name) & (table["outcome"] == outcome)].dropna(
                subset="sd"
            )
            at, look = places(rows["source"], sources) + offset, canvas.look(name)
            drawn = ax.barh(at, rows["sd"], 0.85 / len(names), color=look["color"], label=name)
            shares = ["" if pd.isna(share) else f"{share:.0%}" for share in rows["share"]]
            ax.bar_label(drawn, shares, fontsize=6.5, padding=2, color=GUIDE)
        row_labels(ax, sources)
        as_points(ax, "x")
        ax.margins(x=0.12)
        ax.set(title=title, xlabel="Standard deviation, points (label: share of variance)")
    canvas.legend(figure, table, "sd")
    return figure


@drawing
def by_protocol(canvas: Canvas, table: pd.DataFrame) -> Figure:
    """A panel for each measure, a row for each protocol, and a dot for each player."""
    names, protocols = canvas.names(table), list(table["protocol"].unique())
    measures = list(table["measure"].unique())
    size = 3.4, max(2.6, 0.5 + 0.16 * len(names) * len(protocols))
    figure, axes = canvas.grid(len(measures), size=size, sharey=True)
    scripts = [name for name in names if canvas.kind(name) == "script"]
    for ax, measure in zip(axes, measures, strict=True):
        for name, offset in zip(names, spread(len(names), 0.7), strict=True):
            rows = table[(table["model"] == name) & (table["measure"] == measure)]
            at, look = places(rows["protocol"], protocols) + offset, canvas.look(name)
            look |= {"marker": "xd*p"[scripts.index(name) % 4]} if name in scripts else {}
            dots(ax, rows, at, name, **look)
            if rows["chance"].notna().any():
                ax.plot(rows["chance"], at, "k|", markersize=9, label="chance", zorder=4)
            for place in at[rows["estimate"].isna()]:
                row_note(ax, place, f"{name}: no complete match")
        row_labels(ax, protocols)
        as_rate(ax, "x")
        ax.set_title(measure[:1].upper() + measure[1:])
    canvas.legend(figure, table)
    return figure
