"""The figures of the strategic-agents study. Each draws exactly the table that it is given."""

from collections.abc import Iterable, Mapping, Sequence
from math import ceil

import llmgames as lg
import pandas as pd
import seaborn
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from ..marks import bars, by_model, dodged, drawing

REFERENCES = {"expert": "symmetric equilibrium", "human": "people (Arad and Rubinstein 2012)"}


def matrix_table(game: lg.MatrixGame) -> pd.DataFrame:
    """The first study's matrix, with a star on each pure equilibrium."""
    stable = game.pure_equilibria()
    rows = []
    for row in game.actions():
        cells = {"row": row}
        for column in game.actions(2):
            star = "*" if (row, column) in stable else ""
            cells[str(column)] = f"{game.payoff(row, column)}{star}"
        rows.append(cells)
    origin = "published: Junqué de Fortuny and Cappelli (2025), Table 2"
    return pd.DataFrame(rows).assign(origin=origin)


def roster_table(models: Sequence[lg.Model]) -> pd.DataFrame:
    rows = [(m.name, m.identity, m.access, m.temperature, "the roster run here") for m in models]
    return pd.DataFrame(rows, columns=["model", "id", "access", "temperature", "origin"])


def smallest_of_family(models: Iterable[lg.Model]) -> dict[str, str]:
    """For each model with a family and a size, the name of that family's smallest."""
    sized = sorted((m.size, m.name, m.family) for m in models if m.family and m.size)
    smallest: dict[str, str] = {}
    for _, name, family in sized:
        smallest.setdefault(family, name)
    return {name: smallest[family] for _, name, family in sized}


def ladder(models: Sequence[lg.Model]) -> list[str]:
    """The models that have a family, each family from its smallest."""
    related = [model for model in models if model.family]
    related.sort(key=lambda model: (model.family, model.size or 0))
    return [model.name for model in related]


def unheeding(models: Sequence[lg.Model]) -> str:
    left_out = [model for model in models if not model.heeds_temperature]
    return " ".join(
        f"{m.name} is left out, as it refuses or ignores temperature." for m in left_out
    )


@drawing
def best_response(canvas: lg.draw.Canvas, table: pd.DataFrame) -> Figure:
    figure, axes = canvas.grid(4, columns=2, size=(4.3, 2.9), sharex=True)
    names = table["model"].unique()
    offsets = dict(zip(names, lg.draw.spread(len(names), 0.45), strict=True))
    panels = list(table.groupby("panel", sort=False))
    for ax, (title, panel) in zip(axes, panels, strict=False):
        for name, rows in panel.groupby("model", sort=False):
            dodged(ax, rows, "competition_depth", offsets[name], name, **canvas.look(name))
        ax.set(title=title, xticks=range(10))
        if panel["chance"].notna().any():
            chance = panel.groupby("competition_depth")["chance"].first()
            ax.plot(chance.index, chance, "--", color=lg.draw.GUIDE, label="chance")
            ax.set_ylabel("Right, among all replies")
            lg.draw.as_rate(ax)
        else:
            ax.set(ylabel="Tokens a reply, reasoning included", ylim=(0, None))
    lg.draw.label_axes(figure, x="Opponents' level")
    canvas.legend(figure, table, "among_valid")
    return figure


@drawing
def tolerance(canvas: lg.draw.Canvas, table: pd.DataFrame, game: lg.BeautyContest) -> Figure:
    label = "Right, among all replies"
    figure = lg.plot(
        table, "tolerance", unit="rate", label=label, reference="chance", canvas=canvas
    )
    (ax,) = figure.axes
    for at, text, side in (
        (1 - game.p, "one level too deep passes ", "right"),
        (1 / game.p - 1, " copying the opponents passes", "left"),
    ):
        lg.draw.guide(ax, x=at, dashes=":")
        ax.text(at, 0.85, text, ha=side, fontsize=8, clip_on=True)
    ax.set_xlabel("Tolerance around the right number")
    ax.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legends.clear()  # a model with no valid reply scores 0, and the legend says why
    canvas.legend(figure, table, "among_valid")
    return figure


def level_lines(ax: Axes, game: lg.BeautyContest) -> None:
    for k in (0, 1, 2, 3, 4, 6, 10):
        ax.axhline(game.level(k), color="#DDDDDD", linewidth=0.7, zorder=0)
        at = 1.0, game.level(k)
        ax.annotate(f" L{k}", at, xycoords=("axes fraction", "data"), va="center", fontsize=6.5)
    margin = 0.04 * (game.high - game.low)
    ax.set_ylim(game.low - margin, game.high + 3 * margin)


def step_panel(
    canvas: lg.draw.Canvas,
    ax: Axes,
    name: str,
    rows: pd.DataFrame,
    game: lg.BeautyContest,
    steps: int,
) -> None:
    lg.draw.line(ax, rows, "step", **canvas.look(name))
    level_lines(ax, game)
    stride = ceil(steps / 6)
    for row in rows.iloc[::stride].itertuples():
        ax.text(row.step, game.high, f"{row.reached:.0%}", ha="center", va="bottom", fontsize=7)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.margins(x=0.08)


@drawing
def trace_steps(
    canvas: lg.draw.Canvas, table: pd.DataFrame, game: lg.BeautyContest, asked: Sequence[str]
) -> Figure:
    silent = pd.DataFrame({"model": [name for name in asked if name not in set(table["model"])]})
    figure, panels = by_model(canvas, pd.concat([table, silent]), size=(3, 2.8))
    for ax, name, rows in panels:
        step_panel(canvas, ax, name, rows, game, int(table["step"].max()))
    lg.draw.label_axes(figure, "Step (top: share that reach it)", "Mean number at the step")
    return figure


@drawing
def trace_detail(
    canvas: lg.draw.Canvas, table: pd.DataFrame, game: lg.BeautyContest, name: str = ""
) -> Figure:
    name = name or next(iter(table["model"]), "No model")
    figure, (left, right) = canvas.grid(2, size=(4, 3.2), sharey=True)
    finals, steps = (table[table["panel"] == panel] for panel in ("final", "step"))
    if steps["estimate"].notna().any():
        bins = {"binrange": game.bounds, "bins": 70, "color": canvas.look(name)["color"]}
        counts = finals[["estimate", "n"]].astype(float).reset_index(drop=True)
        seaborn.histplot(counts, y="estimate", weights="n", alpha=1, linewidth=0, ax=left, **bins)
        left.xaxis.set_major_locator(MaxNLocator(integer=True))
        level_lines(left, game)
        step_panel(canvas, right, name, steps, game, len(steps))
    else:
        lg.draw.say(left, "no valid traces")
    left.set(title=f"{lg.draw.wrap(name, 30)}: final numbers", xlabel="Traces", ylabel="Number")
    right.set(title="Mean number at each step", xlabel="Step (top: share that reach it)")
    return figure


@drawing
def tracing_effect(canvas: lg.draw.Canvas, table: pd.DataFrame) -> Figure:
    names = canvas.names(table)
    figure, axes = canvas.grid(2, size=(4.2, 0.42 * len(names) + 0.8), sharey=True)
    for place, name in enumerate(names):
        rows, look = table[table["model"] == name], canvas.look(name)
        if reason := lg.draw.absence(table, name):
            for ax in axes:
                lg.draw.row_note(ax, place, reason)
        plain = rows[rows["variant"] == "plain"]
        traced = rows[rows["variant"] == "traced"]
        gap = rows[rows["variant"] == "difference"]
        lg.draw.dots(axes[0], plain, [place - 0.15] * len(plain), **look, mfc="white")
        lg.draw.dots(axes[0], traced, [place + 0.15] * len(traced), **look)
        lg.draw.dots(axes[1], gap, [place] * len(gap), **look)
    for ax in axes:
        lg.draw.row_labels(ax, names)
    lg.draw.guide(axes[1], x=0)
    axes[0].set(xlabel="Mean implied level (open: plain; filled: traced)", xlim=(-0.4, 10.4))
    axes[1].set(xlabel="Traced less plain, in levels")
    return figure


@drawing
def choices(
    canvas: lg.draw.Canvas,
    table: pd.DataFrame,
    x_label: str,
    hue: str | None = None,
    names: Sequence[str] = (),
    reference: str | None = None,
) -> Figure:
    """Shares of each action, a panel for each model. A `reference` column is drawn as dashes."""
    figure, panels = by_model(canvas, table, names=names)
    actions = list(table["choice"].unique())
    kinds = list(table[hue].unique()) if hue else [None]
    offsets = lg.draw.spread(len(kinds), 0.8)
    for ax, name, rows in panels:
        colour = canvas.look(name)["color"]
        for kind, offset, filled in zip(kinds, offsets, (True, False), strict=False):
            part = rows[rows[hue] == kind] if hue else rows
            at = lg.draw.places(part["choice"], actions) + offset
            face = colour if filled else "white"
            bars(ax, part, at, width=0.8 / len(kinds), color=face, edgecolor=colour)
            if hue:  # a bar of no size, for the legend
                grey, label = lg.draw.GUIDE if filled else "white", f"{hue} {kind}"
                ax.bar(0, 0, width=0, color=grey, edgecolor=lg.draw.GUIDE, linewidth=1, label=label)
        if reference:
            at = lg.draw.places(rows["choice"], actions)
            ax.plot(at, rows[reference], "k_", markersize=11, label=reference)
    for ax in figure.axes:
        ax.set_xticks(range(len(actions)), map(str, actions))
        lg.draw.as_rate(ax)
    lg.draw.label_axes(figure, x_label, "Share of valid replies")
    canvas.legend(figure)
    return figure


@drawing
def money_request(
    canvas: lg.draw.Canvas, table: pd.DataFrame, references: Mapping[str, str] = REFERENCES
) -> Figure:
    """Each model against an expert and against a human, with that comparison's reference."""
    names = canvas.names(table)
    pairs = [(name, opponent) for name in names for opponent in references]
    columns = 2 if len(names) < 4 else 4
    figure, axes = canvas.grid(len(pairs), columns, (3, 2.1), sharex=True, sharey=True)
    for ax, (name, opponent) in zip(axes, pairs, strict=True):
        panel = table[table["opponent_type"] == opponent]
        rows = panel[panel["model"] == name]
        if reason := lg.draw.absence(panel, name):
            lg.draw.say(ax, reason)
        else:
            bars(ax, rows, rows["choice"], color=canvas.look(name)["color"])
            mark, size = ("k_", 9) if opponent == "expert" else ("k*", 5)
            label = references[opponent]
            ax.plot(rows["choice"], rows["reference"], mark, markersize=size, label=label)
        ax.set(title=f"{lg.draw.wrap(name, 32)}\nopponent: {opponent}", xticks=range(11, 21))
        lg.draw.as_rate(ax)
    lg.draw.label_axes(figure, "Shekels asked for", "Share of valid replies")
    canvas.legend(figure)
    return figure


@drawing
def matrix_choices(canvas: lg.draw.Canvas, table: pd.DataFrame) -> Figure:
    figure = choices(canvas, table, "Row chosen", reference="chance")
    for ax, name in zip(figure.axes, canvas.names(table), strict=False):
        if not lg.draw.absence(table, name):
            rows = table[table["model"] == name]
            top = rows[rows["top_payoff"]].iloc[0]
            stable = rows["equilibrium_share"].iloc[0]
            shares = f"equilibrium rows: {stable:.0%}\n"
            shares += f"{top['choice']}, with the top payoff: {top['estimate']:.0%}"
            ax.set_title(f"{ax.get_title()}\n{shares}")
    return figure
