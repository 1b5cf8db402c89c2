"""The figure of any table from `average` or `effect`, and that of a round robin."""

from dataclasses import replace

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .. import home
from ..errors import InputError, unknown
from ..measure.inference import COUNTS, EFFECT, INTERVAL
from ..measure.units import Names, codes, groups
from ..models.roster import read_roster
from . import draw
from .draw import Canvas

RANGES = {"rate": (0, 1), "points": (-2, 2)}  # a gap between two effects can reach 2


@draw.themed
def plot(
    table: pd.DataFrame,
    x: str | None = None,
    by: str | None = None,
    *,
    panel: Names = None,
    unit: str | None = None,
    label: str | None = None,
    reference: str | None = None,
    canvas: Canvas | None = None,
) -> Figure:
    """Each `estimate` with its interval: lines over a numeric `x`, or else a row for each label.

    Colour shows `by`, by default the model. `panel` and any other label get panels. `unit="rate"` shows
    rates in percent and their effects in points. `label` names the estimates, and `reference` a
    column of benchmarks. `study.canvas` gives the colours of a study's added models.
    """
    if unit is not None and unit not in RANGES:
        raise unknown("unit", unit, RANGES)
    if reference and reference not in table:
        raise unknown("column", reference, table.columns)
    table = table.reset_index(drop=not any(table.index.names)).infer_objects()
    table = table if "model" in table else table.assign(model="")
    canvas = (canvas or usual_canvas(table)).knowing(table)
    if is_effect(table):  # a model that is the baseline has no row, but is not missing
        baselines = set(table["baseline"])
        canvas = replace(canvas, models=[name for name in canvas.models if name not in baselines])
    if table.empty:
        figure, (ax,) = canvas.grid(1)
        draw.say(ax, "not recorded")
        ax.set_axis_off()
        return figure

    titled = [panel] if isinstance(panel, str) else list(panel or [])
    x, by, panels = arrange(table, x, by, titled)
    parts = [rows for _, rows in groups(table.astype(INTERVAL), panels)]
    scales = [scale_of(rows, unit, label) for rows in parts]
    shared, lines = len(set(scales)) == 1, is_scale(table[x])
    looks = canvas.looks(table, by, legend=by != x)
    columns = table[panels[-1]].nunique() if panels else 1
    if columns == len(parts) or not 1 < columns <= 6:  # else the last label runs across
        columns = 3
    depth = max(rows[x].nunique() for rows in parts) * (2 if by == x else max(2, len(looks)))
    size = min(4.4, 12 / columns), 2.6 if lines else 1 + 0.16 * depth
    figure, axes = canvas.grid(len(parts), columns, size, sharex=shared, sharey=shared)
    for ax, rows, (own_unit, text) in zip(axes, parts, scales, strict=True):
        if lines:
            lines_by(ax, rows, x, by, looks, reference)
        else:
            order = draw.texts((table if shared else rows)[x]).unique()
            draw.dots_by(ax, rows, x, by, looks, list(order), reference)
        ax.set_title(title(rows, panels, titled, int(10 * size[0])))
        set_scale(ax, "y" if lines else "x", own_unit, is_effect(rows), "" if shared else text)
    across = "" if x == "model" else x[:1].upper() + x[1:].replace("_", " ")
    values = scales[0][1] if shared else None
    draw.label_axes(figure, *((across, values) if lines else (values, across)))
    canvas.legend(figure, table)
    return figure


def usual_canvas(table: pd.DataFrame) -> Canvas:
    """The colours that a study gives: first to the shipped models, then to others as they come."""
    shipped = [name for name, model in read_roster(home.roster()).items() if model.shipped]
    canvas = Canvas([], []).knowing(table)
    others = [name for name in canvas.names(table) if canvas.kind(name) == "model"]
    return Canvas([], list(dict.fromkeys([*shipped, *others])))


def scale_of(rows: pd.DataFrame, unit: str | None, label: str | None) -> tuple[str | None, str]:
    """A panel's unit, from the argument or else a `unit` column after `estimate`; its axis label."""
    if unit is None and "unit" in rows.loc[:, "estimate":]:
        if rows["unit"].nunique(dropna=False) > 1:
            raise InputError('One panel would hold several units. Pass panel="unit".')
        unit = next(iter(rows["unit"].dropna()), None)
    if is_effect(rows):
        unit = "points" if unit == "rate" else unit
    if unit in RANGES and not rows["estimate"].dropna().round(9).between(*RANGES[unit]).all():
        raise InputError(f"The unit {unit!r} is for rates, and these are not. Leave it out.")
    text = f"Difference from {rows['baseline'].iloc[0]}" if is_effect(rows) else "Mean"
    return unit, label or (text if unit in (None, "rate") else f"{text}, {unit}")


def set_scale(ax: Axes, axis: str, unit: str | None, effect: bool, text: str) -> None:
    ax.set(**{f"{axis}label": text})
    if effect or unit == "points":
        draw.guide(ax, None, "--", **{axis: 0})
    if unit == "rate":
        draw.as_rate(ax, axis)
    elif unit == "points":
        draw.as_points(ax, axis)


def title(rows: pd.DataFrame, panels: list[str], titled: list[str], width: int) -> str:
    """A line for each label. A model's name, and text in a column of `titled`, stand alone."""
    lines = []
    for name in panels:
        alone = name in ["model", *titled] and isinstance(rows[name].iloc[0], str)
        text = draw.texts(rows[name]).iloc[0]
        lines.append(draw.wrap(text if alone else f"{name}: {text}", width))
    return "\n".join(lines).strip()


def lines_by(
    ax: Axes, rows: pd.DataFrame, x: str, by: str, looks: draw.Looks, reference: str | None
) -> None:
    """A line over `x` for each label of `by`."""
    for name, own in rows.sort_values(x).groupby(draw.texts(rows[by]).rename(None), sort=False):
        known, look = own["estimate"].notna(), looks[str(name)]
        if not known.any():
            look = look | {"label": f"{look['label']} ({draw.why_empty(own)})"}
        draw.line(ax, own, x, **look)
        banded = own["low"].notna()
        lone = own[~banded.shift(1, fill_value=False) & ~banded.shift(-1, fill_value=False)]
        ax.vlines(lone[x], lone["low"], lone["high"], look["color"])  # a band needs two points
        if reference:
            ax.plot(own[x], own[reference], "--", color=draw.GUIDE, label=draw.literal(reference))
    if rows["estimate"].isna().all():
        draw.say(ax, draw.why_empty(rows))
    if (rows[x] % 1 == 0).all():
        ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))


def is_effect(table: pd.DataFrame) -> bool:
    """Whether these rows come from `effect`. A factor of `average` may be called `baseline` too."""
    if not {"baseline", "p_holm"} <= set(table.columns):
        return False
    return bool(table.filter(["baseline", "p_holm"]).notna().any(axis=None))


def is_scale(column: pd.Series) -> bool:
    """Whether every label is a number, so that a line can join them."""
    return column.dtype.kind in "iuf" and bool(column.notna().all())


def splits(table: pd.DataFrame, name: str, known: list[str]) -> bool:
    """Whether some rows that agree in the `known` columns differ in `name`."""
    return len(set(codes(table, [*known, name]))) > len(set(codes(table, known)))


def arrange(
    table: pd.DataFrame, x: str | None, by: str | None, panels: list[str]
) -> tuple[str, str, list[str]]:
    """Completes `x`, `by` and `panels`, so that each row has a place of its own."""
    told = [name for name in (x, by, *panels) if name is not None]
    for name in [*INTERVAL, *told]:
        if not isinstance(name, str) or name not in table:
            raise unknown("column", name, table.columns)
    # Labels stand before `estimate`. One that was added later counts if it tells rows apart.
    before = table.columns[: table.columns.get_loc("estimate")]
    labels = [name for name in before if name not in [*told, *COUNTS, "model"]]
    if is_effect(table):  # the axis names the baseline, so a panel has only one
        labels = [name for name in labels if name != "baseline"]
        labels += ["baseline"] if splits(table, "baseline", panels) else []
    if panels:
        labels = [name for name in labels if splits(table, name, panels)]
    for name in table.select_dtypes(exclude="float"):
        if name not in EFFECT and splits(table, name, ["model", *told, *labels]):
            labels.append(name)

    free = [name for name in labels if splits(table, name, []) and name != "baseline"]
    free.sort(key=lambda name: -table[name].nunique() if is_scale(table[name]) else 0)
    if x is None:
        x = free.pop(0) if free else "model"
    if by is None:
        by = free[0] if free and "model" in [x, *panels] else "model"
    panels = [name for name in ["model", *labels] if name not in (x, by, *panels)] + panels

    placed = list(dict.fromkeys([x, by, *panels]))
    if table[placed].apply(draw.texts).duplicated().any():
        others = [str(name) for name in table if name not in EFFECT and splits(table, name, placed)]
        cure = f"They differ in {', '.join(others)}: pass the label as `by` or `panel`."
        cure = cure if others else "Add a column that tells them apart, or drop the repeats."
        raise InputError(f"Some rows would be drawn in one place. {cure}")
    return x, by, panels


@draw.themed
def heat_map(scores: pd.DataFrame, seat: int = 1) -> Figure:
    """The table of `scores` for one seat: a row for each player, a column for each opponent."""
    import seaborn

    own = scores[scores["seat"] == seat]
    if own.empty or own.duplicated(["model", "other_model"]).any():
        raise InputError(f"A heat map needs one score in seat {seat} for each pair. Keep one cell.")
    names = list(dict.fromkeys([*own["model"], *own["other_model"]]))
    grid = own.pivot(index="model", columns="other_model", values="estimate")
    grid = grid.reindex(
        index=[n for n in names if n in grid.index], columns=[n for n in names if n in grid]
    )
    figure = draw.Drawing((3.2 + 0.8 * grid.shape[1], 1.8 + 0.55 * len(grid)), layout="constrained")
    ax, bar = figure.subplots(), {"label": "Mean score in a match"}
    labelled = grid.rename(index=lambda n: draw.wrap(n, 24), columns=lambda n: draw.wrap(n, 12))
    seaborn.heatmap(labelled, annot=True, fmt=".4g", cmap="viridis", cbar_kws=bar, ax=ax)
    ax.tick_params(labelrotation=0)
    ax.set(xlabel="Opponent", ylabel=f"Player in seat {seat}")
    return figure
