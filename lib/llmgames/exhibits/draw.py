"""`lg.draw`: the look and the marks of `lg.plot`, for a figure of your own in the same style."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from io import BytesIO
from math import ceil
from typing import Any

import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, PercentFormatter

from ..measure import units
from .catalogue import fill as fill

DPI = 130
MARKERS = "os^Dv<>ph*Xd"
ORIGINAL, SCRIPT, GUIDE = "#D55E00", "#555555", "#888888"
# Seaborn's colour-blind-safe palette, less the colours that stand for others; then its dark one.
COLOURS = ["#de8f05", "#0173b2", "#029e73", "#cc78bc", "#56b4e9", "#ca9161", "#fbafe4"]
COLOURS += ["#001c7f", "#b8850a", "#591e71", "#006374", "#8c0800"]
THEME = {
    "axes.labelsize": 9.3,
    "axes.titlesize": 9.3,
    "axes.linewidth": 0.9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.family": "DejaVu Sans",
    "font.size": 8.6,
    "image.cmap": "viridis",
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a dollar sign in a model's name stays one
}
Looks = Mapping[str, dict[str, Any]]  # for each label, the settings of its marks

# A function with this decorator draws in our theme, and leaves matplotlib's settings as they were.
themed = matplotlib.style.context(["seaborn-v0_8-ticks", THEME])


class Drawing(Figure):
    """A figure that a notebook shows as a picture, though pyplot knows nothing of it."""

    @themed
    def _repr_png_(self) -> bytes:
        return saved(self, "png")


def saved(figure: Figure, kind: str, **options: Any) -> bytes:
    """With no date or version inside, so that a rebuild changes nothing."""
    blank = {"png": ["Software"], "pdf": ["CreationDate", "Creator", "Producer"]}[kind]
    stream = BytesIO()
    figure.savefig(stream, format=kind, dpi=DPI, metadata=dict.fromkeys(blank), **options)
    return stream.getvalue()


@themed
def render(figure: Figure) -> dict[str, bytes]:
    """As a PNG and a PDF. One with no layout engine is cropped, to fit all its text."""
    if engine := figure.get_layout_engine():  # laid out once; savefig would draw twice each time
        figure.set_dpi(DPI)
        engine.execute(figure)
        figure.set_layout_engine(None)
    box = None if engine else "tight"
    return {kind: saved(figure, kind, bbox_inches=box) for kind in ("png", "pdf")}


@dataclass(frozen=True)
class Canvas:
    """Draws `models`. A model keeps the colour and marker of its place in `roster`."""

    models: Sequence[str]
    roster: Sequence[str]
    kinds: Mapping[str, str] = field(default_factory=dict)  # model, script or people, by name

    def knowing(self, table: pd.DataFrame) -> "Canvas":
        return replace(self, kinds={**self.kinds, **units.kinds(table)})

    def kind(self, name: str) -> str:
        return self.kinds.get(name, "model")

    def look(self, name: str) -> dict[str, Any]:
        """A model's marks lie over a script's."""
        if name in self.roster:
            place = self.roster.index(name)
            marker = MARKERS[(place + place // len(MARKERS)) % len(MARKERS)]
            return {"color": COLOURS[place % len(COLOURS)], "marker": marker, "zorder": 3}
        if self.kind(name) == "model":
            return {"color": ORIGINAL, "marker": "P", "zorder": 3}
        return {"color": SCRIPT, "marker": "x" if self.kind(name) == "script" else "*", "zorder": 2}

    def looks(self, table: pd.DataFrame, by: str, legend: bool = True) -> dict[str, dict[str, Any]]:
        """The marks of each label of `by`. A factor's colours are none of the models'."""
        names, looks = list(texts(table[by]).unique()), {}
        strangers = [name for name in names if name not in self.roster]
        for place, name in enumerate(names):
            if by != "model":
                colour = matplotlib.colormaps["plasma"](0.7 * place / max(1, len(names) - 1))
                look = {"color": colour, "marker": MARKERS[place % len(MARKERS)]}
            else:
                look = self.look(name)
            if by == "model" and legend and name in strangers[1:]:  # they may share a colour
                turn = strangers.index(name)
                look |= {"marker": "xd+1p2"[turn % 6], "linestyle": ("-", "--", ":")[turn % 3]}
                if self.kind(name) == "script":
                    look["color"] = (SCRIPT, "#A0A0A0", "#000000")[turn % 3]
            label = name if by == "model" else f"{by}: {name}"
            looks[name] = look | {"label": label if legend else None}
        return looks

    def names(self, table: pd.DataFrame) -> list[str]:
        """The study's models, recorded or not, and then the table's others."""
        return list(dict.fromkeys([*self.models, *table["model"]]))

    @themed
    def grid(
        self, count: int, columns: int = 4, size: tuple[float, float] = (2.9, 2.5), **shared: Any
    ) -> tuple[Figure, list[Axes]]:
        rows = ceil(max(1, count) / columns)
        columns = ceil(max(1, count) / rows)
        width = max(6.5, size[0] * columns)
        figure = Drawing((width, size[1] * rows + 0.6), layout="constrained")
        axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
        for place in range(count, len(axes)):
            axes[place].set_visible(False)
            axes[place - columns].tick_params(labelbottom=True)
        return figure, axes[:count]

    def legend(
        self, figure: Figure, table: pd.DataFrame | None = None, value: str = "estimate"
    ) -> None:
        """One legend below the panels. With a table, it names the models that it lacks."""
        entries: dict[str, Any] = {}
        for ax in figure.axes:
            handles, labels = ax.get_legend_handles_labels()
            entries |= dict(zip(labels, handles, strict=True))
        if table is not None:
            for name in filter(None, self.names(table)):
                if reason := absence(table, name, value):
                    blank = figure.axes[0].plot([], [], " ")[0]
                    entries[f"{literal(name)} ({reason})"] = entries.pop(literal(name), blank)
        if entries:
            across = figure.get_figwidth() / (0.065 * max(map(len, entries)) + 0.7)
            columns = max(1, min(len(entries), int(across)))
            figure.set_figheight(figure.get_figheight() + 0.19 * ceil(len(entries) / columns))
            figure.legend(entries.values(), entries, loc="outside lower center", ncols=columns)


def absence(table: pd.DataFrame, name: str, value: str = "estimate") -> str | None:
    rows = table[table["model"] == name]
    return None if rows[value].notna().any() else why_empty(rows)


def why_empty(rows: pd.DataFrame) -> str:
    if rows.empty:
        return "not recorded"
    return "no complete match" if {"completed", "round"} & set(rows) else "no valid replies"


def say(ax: Axes, text: str) -> None:
    ax.text(0.5, 0.5, text, transform=ax.transAxes, ha="center", va="center", color=SCRIPT)


def literal(label: object) -> str:
    """Matplotlib leaves a label that starts with an underscore out of legends."""
    return f" {label}" if str(label).startswith("_") else str(label)


def texts(labels: pd.Series) -> pd.Series:
    return labels.astype(object).where(labels.notna(), "none").map(str)


def wrap(text: object, width: int) -> str:
    return textwrap.fill(str(text), width)


def label_axes(figure: Figure, x: str | None = None, y: str | None = None) -> None:
    """Labels on the outer panels only."""
    axes = [ax for ax in figure.axes if ax.get_visible()]
    specs = [(ax, spec) for ax in axes if (spec := ax.get_subplotspec())]
    for ax, spec in specs:
        below = any(s.colspan == spec.colspan and s.num1 > spec.num1 for _, s in specs)
        if x and not below:
            ax.set_xlabel(x)
        if y and spec.is_first_col():
            ax.set_ylabel(y)


def as_rate(ax: Axes, axis: str = "y") -> None:
    ax.set(**{f"{axis}lim": (-0.04, 1.04)})
    getattr(ax, f"{axis}axis").set_major_formatter(PercentFormatter(1, decimals=0))


def as_points(ax: Axes, axis: str = "y") -> None:
    points = FuncFormatter(lambda value, _: f"{round(100 * value, 6) + 0:g}".replace("-", "−"))
    getattr(ax, f"{axis}axis").set_major_formatter(points)


def whiskers(rows: pd.DataFrame) -> np.ndarray:
    reach = np.array([rows["estimate"] - rows["low"], rows["high"] - rows["estimate"]], float)
    return np.asarray(np.nan_to_num(reach, posinf=0).clip(min=0))


def line(ax: Axes, rows: pd.DataFrame, x: str, label: str | None = None, **look: Any) -> None:
    at, y, low, high = (rows[name].to_numpy(float) for name in (x, "estimate", "low", "high"))
    ax.plot(at, y, label=label and literal(label), markersize=4, linewidth=1.3, **look)
    ax.fill_between(at, low, high, color=look["color"], alpha=0.13, linewidth=0)


def dots(ax: Axes, rows: pd.DataFrame, at: Any, label: str | None = None, **look: Any) -> None:
    """Estimates along x, with their intervals."""
    look |= {"markersize": 5.5, "elinewidth": 1.1, "linestyle": "none"}
    x = rows["estimate"].to_numpy(float)
    ax.errorbar(x, at, xerr=whiskers(rows), label=label and literal(label), **look)


def row_labels(ax: Axes, labels: Sequence[object], width: int = 34) -> None:
    ax.set_yticks(range(len(labels)), [wrap(label, width) for label in labels])
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.grid(axis="x", color="#E8E8E8")


def row_note(ax: Axes, row: float, text: str) -> None:
    across = ax.get_yaxis_transform()
    ax.text(0.5, row, text, transform=across, ha="center", va="center", color=GUIDE, fontsize=8)


def guide(ax: Axes, label: str | None = None, dashes: str = "--", **at: float) -> None:
    """A benchmark line at `x=` or `y=`."""
    ((axis, value),) = at.items()
    draw = ax.axvline if axis == "x" else ax.axhline
    draw(value, color=GUIDE, linestyle=dashes, linewidth=1, label=label, zorder=1)


def spread(count: int, width: float = 0.6) -> np.ndarray:
    """Offsets that set `count` marks side by side."""
    return (np.arange(count) - (count - 1) / 2) * width / max(1, count)


def places(labels: pd.Series, order: Sequence[Any]) -> np.ndarray:
    return np.array([order.index(label) for label in labels], float)


def dots_by(
    ax: Axes,
    rows: pd.DataFrame,
    x: str,
    by: str,
    looks: Looks,
    order: Sequence[str],
    reference: str | None = None,
) -> None:
    """A row for each label of `x` in `order`, and in it a dot for each label of `by`."""
    offsets = spread(len(looks), 0 if by == x else 0.7)
    for (name, look), offset in zip(looks.items(), offsets, strict=True):
        own = rows[texts(rows[by]) == name]
        at = places(texts(own[x]), order) + offset
        dots(ax, own, at, **look)
        if reference and own[reference].notna().any():
            ax.plot(own[reference], at, "k|", markersize=9, label=literal(reference), zorder=4)
        for place in at[own["estimate"].isna()]:
            row_note(ax, place, why_empty(own) if by == x else f"{name}: {why_empty(own)}")
    row_labels(ax, order)
