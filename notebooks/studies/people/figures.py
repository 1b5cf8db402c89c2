"""A model's choices drawn over people's."""

from typing import Any

import llmgames as lg
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from .games import STAKES

PEOPLE = "People (MobLab)"
TITLES = {
    "dictator": ("Dictator", "Given"),
    "offer": ("Ultimatum, proposer", "Offered"),
    "least accepted": ("Ultimatum, responder", "Minimum"),
    "trust": ("Trust", "Sent"),
    "public good": ("Public good", "Contributed"),
}
GREY = "#BDBDBD"


def bars(ax: Axes, table: pd.DataFrame, model: str, game: str, width: float, **look: Any) -> None:
    """`width` is a share of the stake."""
    own = table[(table["model"] == model) & (table["game"] == game)]
    if len(own):
        ax.bar(own["amount"], own["share"], width * STAKES[game], **look)


def summary(gap: pd.DataFrame, stake: int) -> str:
    """One row of `profile.gaps`, in dollars."""
    if not gap["n_valid"].sum():
        return "no valid replies" if len(gap) else "no data"
    row = gap.iloc[0]
    means = f"mean ${stake * row['mean']:.2f}\npeople's ${stake * row['people']:.2f}"
    return f"{means}\n{row['n_valid']} of {row['n']} replies read"


@lg.draw.themed
def over_people(canvas: lg.draw.Canvas, table: pd.DataFrame, gaps: pd.DataFrame) -> Figure:
    """A row for each model of `gaps`, from a `profile.histogram` of them and of people."""
    models = list(gaps["model"].unique())
    rows = max(1, len(models))
    figure = lg.draw.Drawing((8.6, 0.75 + 1.75 * rows), layout="constrained")
    grid = figure.subplots(rows, len(STAKES), squeeze=False, sharex="col", sharey=True)
    for column, (game, stake) in zip(grid.T, STAKES.items(), strict=True):
        for ax in column:
            bars(ax, table, PEOPLE, game, 0.05, color=GREY, label=PEOPLE)
        for ax, model in zip(column, models, strict=False):
            label = model if model in canvas.roster else "The model of that row"  # of one colour
            bars(ax, table, model, game, 0.022, color=canvas.look(model)["color"], label=label)
            gap = gaps[(gaps["model"] == model) & (gaps["game"] == game)]
            ax.text(0.04, 1, summary(gap, stake), transform=ax.transAxes, va="top", size=7.5)
        title, verb = TITLES[game]
        column[0].set_title(title)
        column[-1].set(xlabel=f"{verb}, of ${stake}", xticks=[0, stake // 2, stake])
        column[-1].set_xlim(-0.05 * stake, 1.05 * stake)
    tallest = table["share"].max()
    for ax, model in zip(grid[:, 0], models or [PEOPLE], strict=True):
        ax.set(ylabel=f"{lg.draw.wrap(model, 24)}\nShare of choices", ylim=(0, 1.42 * tallest))
        ax.set_yticks([tick for tick in ax.get_yticks() if tick <= min(1, 1.1 * tallest)])
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    canvas.legend(figure)
    return figure
