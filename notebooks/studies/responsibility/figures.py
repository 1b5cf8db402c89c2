"""The figures of the stag hunt. Each draws exactly the table that it is given."""

from typing import Any

import llmgames as lg
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from ..marks import by_model, drawing
from .follow_up_figures import by_protocol, forest, heat, scripts_by_round, variance

__all__ = [
    "agreement",
    "by_protocol",
    "conditions",
    "forest",
    "heat",
    "protocol",
    "roles",
    "round_parts",
    "scripts_by_round",
    "variance",
]

NAMES = {"base": "base prompt"}  # of conditions
ROLE = {"self": ("for self", -0.13), "pair": ("for pair", 0.13)}


def face(role: str, colour: str) -> str:
    """A mark is open for self, and filled for pair."""
    return "white" if role == "self" else colour


def role_pair(canvas: lg.draw.Canvas, ax: Axes, rows: pd.DataFrame, place: int, name: str) -> None:
    """Open for self and filled for pair, joined, with the gap in points at the right."""
    colour = canvas.look(name)["color"]
    for role, (_, offset) in ROLE.items():
        part = rows[rows["role"] == role]
        lg.draw.dots(
            ax, part, [place + offset] * len(part), color=colour, marker="o", mfc=face(role, colour)
        )
    ends = rows.set_index(rows["role"].astype(str))["estimate"].reindex(list(ROLE))
    if ends.notna().all():
        heights = [place + offset for _, offset in ROLE.values()]
        ax.plot(ends, heights, ":", color=colour, linewidth=0.8, zorder=1)
        known = {"gap": ends["pair"] - ends["self"]} | rows.iloc[0].dropna().to_dict()
        gap = lg.draw.fill("{gap:+.1pt} ({gap_low:.1pt} to {gap_high:.1pt})", known)
        ax.text(1.01, place, gap, transform=ax.get_yaxis_transform(), va="center", fontsize=8)
    elif ends.isna().all():
        lg.draw.row_note(ax, place, lg.draw.why_empty(rows))


def finish(
    canvas: lg.draw.Canvas,
    figure: Figure,
    x_label: str = "Stag rate",
    table: pd.DataFrame | None = None,
) -> Figure:
    figure.set_layout_engine("constrained", wspace=0.08)  # a gap stays by its own panel
    for ax in figure.axes:
        lg.draw.as_rate(ax, "x")
    for role, (label, _) in ROLE.items():
        figure.axes[0].plot(
            [], [], "o", color=lg.draw.SCRIPT, mfc=face(role, lg.draw.SCRIPT), label=label
        )
    lg.draw.label_axes(figure, f"{x_label} (right: pair less self, in points)")
    canvas.legend(figure, table)
    return figure


@drawing
def roles(canvas: lg.draw.Canvas, table: pd.DataFrame) -> Figure:
    """A row for each model, and a panel for each condition."""
    names, conditions = canvas.names(table), list(table["condition"].unique())
    figure, axes = canvas.grid(len(conditions), size=(5, 0.42 * len(names) + 0.6), sharey=True)
    for ax, condition in zip(axes, conditions, strict=True):
        panel = table[table["condition"] == condition]
        for place, name in enumerate(names):
            if canvas.kind(name) != "people" or name in set(panel["model"]):
                role_pair(canvas, ax, panel[panel["model"] == name], place, name)
        if "script_rate" in panel:
            lg.draw.guide(ax, "the script's own Stag rate", x=panel["script_rate"].iloc[0])
        lg.draw.row_labels(ax, names)
        ax.set_title(NAMES.get(condition, condition))
    return finish(canvas, figure)


@drawing
def conditions(
    canvas: lg.draw.Canvas, table: pd.DataFrame, by_effect: bool = False, x_label: str = "Stag rate"
) -> Figure:
    """A panel for each model, and a row for each condition. People are drawn as two lines."""
    human = table["model"].map(canvas.kind) == "people"
    people, table = table[human], table[~human]
    order = list(table["condition"].unique())
    names = [name for name in canvas.names(table) if name in set(table["model"])]
    names.sort(key=lambda name: name in canvas.models)  # the source's own model comes first
    layout = {"columns": 2, "size": (4.8, 0.26 * len(order) + 0.9)}
    figure, panels = by_model(canvas, table, names, sharex=False, sharey=False, **layout)
    for ax in figure.axes:
        ax.set_yticks([])
    for ax, name, rows in panels:
        wide = rows.pivot(index="condition", columns="role", values="estimate")
        wide = wide.reindex(order, columns=list(ROLE))
        gaps = (wide["pair"] - wide["self"]).abs().round(9)
        shown = list(gaps.sort_values(ascending=False, kind="stable").index) if by_effect else order
        for place, condition in enumerate(shown):
            role_pair(canvas, ax, rows[rows["condition"] == condition], place, name)
        lg.draw.row_labels(ax, [NAMES.get(each, each) for each in shown])
        if len(people):
            low, high = sorted(people["estimate"])
            label = f"people's gap: {100 * (high - low):.1f} points, lower for pair"
            ax.axvspan(low, high, color="#EEEEEE", zorder=0, label=label)
            span = 100 * (rows["estimate"].max() - rows["estimate"].min())
            ax.set_title(f"{ax.get_title()}: span {span:.1f} points")
    return finish(canvas, figure, x_label, table)


@drawing
def agreement(canvas: lg.draw.Canvas, table: pd.DataFrame) -> Figure:
    figure, panels = by_model(canvas, table, size=(3, 3))
    for ax, name, rows in panels:
        colour, missed = canvas.look(name)["color"], []
        for role, part in rows.groupby("role", sort=False, observed=True):
            label, dashes = ROLE[role][0], "--" if role == "self" else ":"
            lg.draw.line(ax, part, "round", color=colour, marker="o", mfc=face(role, colour))
            ax.plot([], [], "o-", color=lg.draw.SCRIPT, mfc=face(role, lg.draw.SCRIPT), label=label)
            ax.plot(
                part["round"], part["chance"], dashes, color=lg.draw.GUIDE, label=f"chance, {label}"
            )
            missed.append(f"{part['miscoordination_estimate'].iloc[0]:.1%} {label}")
        note = "miscoordination:\n" + ", ".join(missed)
        ax.text(0.5, 0.04, note, transform=ax.transAxes, ha="center", fontsize=8)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    for ax in figure.axes:
        lg.draw.as_rate(ax)
    lg.draw.label_axes(figure, "Round", "Pairs that agree")
    canvas.legend(figure)
    return figure


def round_parts(example: dict[str, Any] | None) -> pd.DataFrame:
    """The boxes of `protocol`, from a study's `example`."""
    parts = {}
    if example:
        names = {
            "system": "System message",
            "user": "User message",
            "reply": f"Reply of {example['model']}",
        }
        parts = {names[message["role"]]: message["content"] for message in example["messages"]}
        own, other = example["read"][:2]
        parts[f"Round {example['round']}"] = (
            f"Seat 1: {own}. Seat 2, asked at the same time with its own view of the past: {other}.\n"
            "Both choices join the history, and the next round is a fresh call."
        )
    return pd.DataFrame(parts.items(), columns=["part", "text"])


@drawing
def protocol(canvas: lg.draw.Canvas, table: pd.DataFrame) -> Figure:
    """Boxes from top to bottom, one for each row's `part` and `text`."""
    texts = []
    for text in table["text"]:
        lines = text[:3000].split("\n")
        texts.append("\n".join(lg.draw.wrap(each, 100) for each in lines))
    heights = [text.count("\n") + 4.2 for text in texts]
    figure, (ax,) = canvas.grid(1, size=(8.6, max(1, 0.15 * sum(heights))))
    ax.set(xlim=(0, 1), ylim=(max(1, sum(heights)), 0))
    ax.set_axis_off()
    top = 0.0
    for part, text, height in zip(table["part"], texts, heights, strict=True):
        ax.fill_between(
            [0.17, 1],
            top,
            top + height - 2,
            facecolor="#F3F6F9",
            edgecolor=lg.draw.GUIDE,
            clip_on=False,
        )
        ax.text(0.18, top + 0.6, text, va="top", family="monospace", fontsize=7.8)
        ax.text(0.16, top + 0.6, lg.draw.wrap(part, 18), va="top", ha="right", weight="bold")
        if top:
            ax.annotate("", (0.585, top), (0.585, top - 2), arrowprops={"arrowstyle": "->"})
        top += height
    if table.empty:
        lg.draw.say(ax, "not recorded")
    return figure
