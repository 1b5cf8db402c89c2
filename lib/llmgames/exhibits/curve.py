"""The specification curve: an effect in each wording of a surface."""

from collections.abc import Sequence
from math import ceil

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..measure.claim import SHARE_GAP
from . import draw


@draw.themed
def curve(
    canvas: draw.Canvas,
    effects: pd.DataFrame,
    factors: Sequence[str],
    y_label: str,
    benchmarks: pd.DataFrame | None = None,
    points: bool | None = None,
) -> Figure:
    """A specification curve for each model: effects in order, over the wording behind each.

    `points` shows the effects times 100. With None, it does if they are differences of shares.
    """
    if points is None:
        points = "unit" in effects and bool((effects["unit"] == SHARE_GAP).any())
    benchmarks = effects[:0] if benchmarks is None else benchmarks
    canvas = canvas.knowing(effects).knowing(benchmarks)
    names = canvas.names(effects)
    drawn = [name for name in names if not draw.absence(effects, name)] or names[:1] or [""]
    levels = [(f, level) for f in factors for level in effects[f].unique()]
    rows = ceil(len(drawn) / 3)
    columns, lower = ceil(len(drawn) / rows), 0.135 * len(levels) + 0.3
    figure = draw.Drawing((max(7, 1.6 + 3.4 * columns), rows * (2.9 + lower)), layout="constrained")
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
        found = effects[effects["model"] == name].dropna(subset="estimate")
        found = found.sort_values("estimate", kind="stable")
        rank, y = np.arange(1, len(found) + 1), found["estimate"]
        many = len(found) > 60
        bounded = np.isfinite(found["low"]).to_numpy()
        top.vlines(rank[bounded], found["low"][bounded], found["high"][bounded], colour, alpha=0.35)
        top.plot(rank, y, ".", color=colour, markersize=3 if many else 7)
        draw.guide(top, y=0, dashes="-")
        for player, estimate in zip(benchmarks["model"], benchmarks["estimate"], strict=True):
            ink, dashes = ("k", ":") if canvas.kind(player) == "people" else (draw.ORIGINAL, "--")
            top.axhline(estimate, color=ink, linestyle=dashes, linewidth=1.1, label=player)
        for row, (factor, level) in enumerate(levels):
            at = rank[(found[factor] == level).to_numpy()]
            bottom.vlines(at, row - 0.35, row + 0.35, color=colour, linewidth=0.7 if many else 3)
            if factors.index(factor) % 2:
                bottom.axhspan(row - 0.5, row + 0.5, color="#F0F0F0", linewidth=0, zorder=0)
        draw.row_labels(bottom, [f"{factor}: {level}" for factor, level in levels])
        bottom.tick_params(axis="y", labelsize=7.5)
        bottom.grid(False)
        bottom.set(xlabel="Wordings, in order of effect", xlim=(0, len(found) + 1))
        top.set(title=draw.wrap(name, 34), xticks=[], xlim=(0, len(found) + 1))
        top.set_ylabel("" if place % columns else draw.wrap(y_label, 30))
        if points:
            draw.as_points(top)
        if found.empty:
            draw.say(top, str(draw.absence(effects, name)))
    canvas.legend(figure, effects)
    return figure
