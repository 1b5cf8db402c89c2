"""The figures of what goes beyond the source: wordings, mimicry and protocols."""

import llmgames as lg
import pandas as pd
from matplotlib.figure import Figure

from ..marks import by_model, drawing


@drawing
def forest(
    canvas: lg.draw.Canvas, table: pd.DataFrame, x_label: str, panel: str, points: bool = True
) -> Figure:
    """A row for each model, and a panel for each level of `panel`. A range is a pale band."""
    unit = "points" if points else None
    drawn = table[["model", panel, "estimate", "low", "high"]]  # other labels make no panels
    figure = lg.plot(drawn, "model", panel=panel, unit=unit, label=x_label, canvas=canvas)
    names = list(table["model"].unique())
    for ax, (_, rows) in zip(figure.axes, lg.table.groups(table, [panel]), strict=False):
        if not points:
            lg.draw.guide(ax, x=0)
        if "least" in rows:
            colours = [canvas.look(name)["color"] for name in rows["model"]]
            at = lg.draw.places(rows["model"], names)
            ax.hlines(at, rows["least"], rows["most"], colours, alpha=0.3, linewidth=6)
    if "least" in table and table["least"].notna().any():
        band = "range over histories, and not an interval"
        figure.axes[0].plot([], [], color=lg.draw.GUIDE, alpha=0.3, linewidth=6, label=band)
        figure.legends.clear()
        canvas.legend(figure, table)
    return figure


@drawing
def scripts_by_round(canvas: lg.draw.Canvas, table: pd.DataFrame) -> Figure:
    """Models in the upper panels and scripted controls in the lower, a column for each opponent."""
    scripted = table["model"].map(canvas.kind) == "script"
    table = table.assign(
        players=scripted.map({False: "Models", True: "Scripted controls"}),
        script="opponent " + table["script"].astype(str),
    )
    table = table.sort_values("players", kind="stable")
    panels = ["players", "script"]
    return lg.plot(table, "round", panel=panels, unit="rate", label="Stag rate", canvas=canvas)


def by_protocol(canvas: lg.draw.Canvas, table: pd.DataFrame) -> Figure:
    """A panel for each measure, a row for each protocol, and a dot for each player."""
    table = table.assign(measure=[name[:1].upper() + name[1:] for name in table["measure"]])
    return lg.plot(
        table,
        "protocol",
        panel="measure",
        unit="rate",
        label="Rate",
        reference="chance",
        canvas=canvas,
    )


@drawing
def heat(
    canvas: lg.draw.Canvas, table: pd.DataFrame, rows: str, columns: str, label: str
) -> Figure:
    """A heat map of `estimate`, in points, for each model."""
    import seaborn

    names = [name for name in canvas.names(table) if name in set(table["model"])]
    size = 3.2, 0.4 * table[rows].nunique() + 0.9
    figure, panels = by_model(
        canvas, table, names, columns=3, size=size, sharex=False, sharey=False
    )
    for ax, _, own in panels:
        grid = own.pivot_table("estimate", rows, columns, sort=False).astype(float)
        look = {"cmap": "vlag", "vmin": -100, "vmax": 100, "annot": True, "fmt": "z.0f"}
        seaborn.heatmap(100 * grid, ax=ax, cbar=False, linewidths=1, **look)
        ax.set(xlabel=label, ylabel="")
        ax.tick_params(rotation=0, length=0)
    figure.suptitle("Rise in the chance of Stag when that move was Stag, in points", size=9.3)
    return figure


@drawing
def variance(canvas: lg.draw.Canvas, table: pd.DataFrame, titles: dict[str, str]) -> Figure:
    """A bar for each source of variance. `titles` names the panel of each outcome."""
    names = [name for name in canvas.names(table) if not lg.draw.absence(table, name, "sd")]
    known = table.dropna(subset="sd")
    sources = list(known["source"].unique())
    size = 4.6, (0.1 + 0.11 * len(names)) * len(sources) + 0.9
    figure, axes = canvas.grid(len(titles), size=size, sharex=True, sharey=True)
    for ax, (outcome, title) in zip(axes, titles.items(), strict=True):
        for name, offset in zip(names, lg.draw.spread(len(names), 0.85), strict=True):
            rows = known[(known["model"] == name) & (known["outcome"] == outcome)]
            at, look = lg.draw.places(rows["source"], sources) + offset, canvas.look(name)
            drawn = ax.barh(at, rows["sd"], 0.85 / len(names), color=look["color"], label=name)
            shares = [f"{share:.0%}" if share >= 0.005 else "" for share in rows["share"]]
            ax.bar_label(drawn, shares, fontsize=7, padding=2)
        lg.draw.row_labels(ax, sources)
        lg.draw.as_points(ax, "x")
        ax.margins(x=0.12)
        ax.set(title=title, xlabel="Standard deviation, points (label: share of variance)")
    canvas.legend(figure, table, "sd")
    return figure
