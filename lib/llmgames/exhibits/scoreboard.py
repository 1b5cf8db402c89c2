"""The scoreboard: every claim's verdict for every model, grouped by whose decisions they are."""

import re
from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..measure.claims.rule import UNTESTABLE, VERDICTS
from ..measure.units import groups
from .style import themed

LOOKS = dict(
    zip(
        VERDICTS,
        [("✓", "#0173B2"), ("✗", "#D55E00"), ("±", "#ECE133"), ("?", "#C4C4C4"), ("", "#F5F5F5")],
        strict=True,
    )
)
OURS, CONTROLS = "Recorded or imported here", "Small negative controls, recorded here"


def source_of(origin: str) -> str:
    return re.sub(r"^computed from (.*)'s data$", r"\1", origin)


def cells(findings: pd.DataFrame, controls: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each model and claim. Where a source has no such design, it is not testable."""
    ours = findings["model"].map(lambda name: CONTROLS if name in controls else OURS)
    theirs = (
        findings["origin"].where(findings["protocol"].notna()).map(source_of, na_action="ignore")
    )
    findings = findings.assign(source=theirs.astype(object).fillna(ours))
    findings["origin"] = findings["origin"].astype(object).fillna("recorded or imported here")
    players = findings.drop_duplicates(["source", "model"])[
        ["source", "model", "origin", "protocol"]
    ]
    players = players.sort_values(
        "source",
        kind="stable",
        key=lambda s: s.map({OURS: "", CONTROLS: "~"}).fillna(s.str.lower()),
    )
    board = players.merge(findings.drop_duplicates("claim")[["claim", "study"]], "cross")
    known = ["source", "model", "claim", "verdict", "estimate", "low", "high", "note"]
    board = board.merge(findings[known], "left", known[:3])
    board.loc[board["verdict"].isna(), ["verdict", "note"]] = (
        UNTESTABLE,
        "these data have no such design",
    )
    return board[[*known, "study", "protocol", "origin"]]


def tally(board: pd.DataFrame) -> pd.DataFrame:
    """For each claim, how many of the other researchers' models have each verdict."""
    outside = board[board["protocol"].notna()]
    counts = pd.crosstab(outside["claim"], outside["verdict"]).reindex(
        board["claim"].unique(), columns=VERDICTS, fill_value=0
    )
    return counts.rename_axis(index="claim", columns=None).reset_index()


def with_headings(table: pd.DataFrame, columns: str, values: str) -> tuple[pd.DataFrame, list[int]]:
    """A row for each model, under an empty row for each source; and the places of those."""
    order, headings = list(table[columns].unique()), []
    rows: list[pd.Series] = []
    for (source,), part in groups(table, ["source"]):
        headings.append(len(rows))
        wide = part.pivot(index="model", columns=columns, values=values).reindex(
            part["model"].unique(), columns=order
        )
        rows += [
            pd.Series(index=order, name=source, dtype=object),
            *(row for _, row in wide.iterrows()),
        ]
    return pd.DataFrame(rows), headings


def head(ax: Axes, headings: Sequence[int]) -> None:
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.set(xlabel="", ylabel="")
    for place, label in enumerate(ax.get_yticklabels()):
        label.set(rotation=0, weight="bold" if place in headings else "normal")


@themed
def draw(board: pd.DataFrame) -> Figure:
    import seaborn

    verdicts, headings = with_headings(board, "claim", "verdict")
    figure = Figure((8.6, 2.6 + 0.175 * len(verdicts)), layout="constrained")
    numbers = verdicts.map(lambda verdict: VERDICTS.index(verdict) if verdict in VERDICTS else None)
    marks = verdicts.map(lambda verdict: LOOKS[verdict][0] if verdict in LOOKS else "")
    look = {
        "cmap": [colour for _, colour in LOOKS.values()],
        "vmin": -0.5,
        "vmax": len(LOOKS) - 0.5,
    }
    labels = {"xticklabels": True, "yticklabels": True, "annot": marks, "fmt": ""}
    ax = seaborn.heatmap(
        numbers.astype(float), ax=figure.subplots(), cbar=False, linewidths=0.8, **look, **labels
    )
    head(ax, headings)
    for text in [*ax.texts]:
        text.set_in_layout(False) if text.get_text() else text.remove()
    for label in ax.get_xticklabels():
        label.set(rotation=90, ha="center")
    studies = board.drop_duplicates("claim")["study"].str.split(",").str[0].reset_index(drop=True)
    for (study,), rows in groups(studies.reset_index(), ["study"]):
        start, end = rows["index"].min(), rows["index"].max() + 1
        ax.axvline(start, color="white", linewidth=4 * bool(start))
        ax.text(
            (start + end) / 2,
            0.5,
            study if end - start > 3 else "",
            ha="center",
            va="center",
            style="italic",
            fontsize=8,
        )
    keys = [
        Patch(color=colour, label=f"{mark} {verdict}") for verdict, (mark, colour) in LOOKS.items()
    ]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    return figure
