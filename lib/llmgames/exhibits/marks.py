"""Lines, bars and dots for rows that hold `estimate`, `low` and `high`."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from .style import GUIDE, literal, wrap


def whiskers(rows: pd.DataFrame) -> np.ndarray:
    reach = np.array([rows["estimate"] - rows["low"], rows["high"] - rows["estimate"]], float)
    return np.asarray(np.nan_to_num(reach, posinf=0).clip(min=0))


def line(ax: Axes, rows: pd.DataFrame, x: str, label: str | None = None, **look: Any) -> None:
    at, y, low, high = (rows[name].to_numpy(float) for name in (x, "estimate", "low", "high"))
    ax.plot(at, y, label=label and literal(label), markersize=4, linewidth=1.3, **look)
    ax.fill_between(at, low, high, color=look["color"], alpha=0.13, linewidth=0)


def dodged(ax: Axes, rows: pd.DataFrame, x: str, offset: float, label: str, **look: Any) -> None:
    """A line with whiskers, shifted so that several models stay apart."""
    at, y = rows[x].to_numpy(float) + offset, rows["estimate"].to_numpy(float)
    ax.errorbar(at, y, whiskers(rows), fmt="none", ecolor=look["color"], elinewidth=0.7, alpha=0.45)
    ax.plot(at, y, label=literal(label), markersize=4, linewidth=1.2, **look)


def bars(
    ax: Axes, rows: pd.DataFrame, at: Any, label: str | None = None, width: float = 0.8, **look: Any
) -> None:
    look |= {"yerr": whiskers(rows), "error_kw": {"elinewidth": 0.7, "ecolor": "#777777"}}
    ax.bar(at, rows["estimate"].to_numpy(float), width, label=label, **look)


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


def row_note(ax: Axes, row: int, text: str) -> None:
    ax.text(
        0.5, row, text, transform=ax.get_yaxis_transform(), ha="center", va="center", color=GUIDE
    )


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
