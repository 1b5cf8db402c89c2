"""The scoreboard: every claim's verdict for every model, grouped by whose decisions they are."""

from collections.abc import Iterator
from math import ceil
from textwrap import wrap
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from ..measure.claim import DEPENDS, FAILS, HOLDS, MARKS, UNDECIDED
from ..measure.judging import CONTROL, OUTSIDE, OWN
from ..measure.wordings import ONE_WORDING
from .draw import SCRIPT, Drawing, themed

LOOKS = {  # of the verdicts that come of a test
    HOLDS: ("✓", "#9CCBEA"),
    FAILS: ("✗", "#F6B98E"),
    DEPENDS: ("±", "#F8F3A8"),
    UNDECIDED: ("?", "#DDDDDD"),
}
ONE = "¹"  # marks a verdict in one wording, among others over many
ACROSS = 4  # models in a line of the figure
CAPTION = (
    "Each claim that was tested, with its verdict for each model, grouped by whose decisions they "
    "are. Each source has its own prompts and protocol. Of a model's two verdicts on a claim, the one "
    "over wordings is shown."
)


class Panel(NamedTuple):
    """One source's part of the board."""

    title: str
    whose: str
    tested: list[list[dict[Any, Any]]]  # each claim's verdicts
    rest: str  # what they share, and what was not tested


def board(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Each leading verdict, with one's own models first and the negative controls last."""
    cells = verdicts.drop_duplicates(["source", "model", "claim"])
    easy = cells["claim"][(cells["whose"] == CONTROL) & (cells["verdict"] == HOLDS)]
    outside, rank = cells["whose"] == OUTSIDE, cells["whose"].map([OWN, OUTSIDE, CONTROL].index)
    cells = cells.assign(rank=rank, name=cells["source"].str.lower())
    cells["control_passes"] = cells["claim"].isin(easy)
    cells["origin"] = cells["source"].mask(outside, "computed from " + cells["source"] + "'s data")
    kept = """source model claim verdict marks estimate low high note wordings study protocol whose
        control_passes origin""".split()
    return cells.sort_values(["rank", "name"], kind="stable")[kept].fillna({"marks": ""})


def panels(board: pd.DataFrame) -> Iterator[Panel]:
    for (whose, source), cells in board.groupby(["whose", "source"], sort=False):
        is_tested = cells["verdict"].isin(LOOKS)
        tested, others = cells[is_tested], cells["verdict"][~is_tested].value_counts()
        single, said = tested["wordings"] == 1, []
        if tested.empty:
            said.append("Nothing was tested.")
        elif single.all():
            said.append(f"All {ONE_WORDING}.")
        else:
            tested = tested.assign(marks=tested["marks"].mask(single, tested["marks"] + ONE))
        if len(others):
            said.append(f"Not shown: {', '.join(f'{n} {name}' for name, n in others.items())}.")
        if absent := board["claim"].nunique() - cells["claim"].nunique():
            said.append(f"No data on {absent} of the {board['claim'].nunique()} claims.")
        titles = {OWN: f"Your models, {source}", CONTROL: "Negative controls, which cannot play"}
        claims = [own.to_dict("records") for _, own in tested.groupby("claim", sort=False)]
        yield Panel(titles.get(str(whose), str(source)), str(whose), claims, " ".join(said))


@themed
def scoreboard(verdicts: pd.DataFrame) -> Figure:
    """Each claim's verdict for each model, from `study.verdicts`."""
    figure = Drawing((10, 1), layout="constrained")
    ax, y = figure.subplots(), 1.0
    look: dict[str, Any] = {"va": "center", "fontsize": 8, "clip_on": True}

    def box(x: int, y: float, verdict: str, text: str) -> None:
        sign, colour = LOOKS[verdict]
        ax.add_patch(Rectangle((x, y - 0.44), 0.98, 0.88, color=colour))
        ax.text(x + 0.03, y, f"{sign} {text}", **look)

    for place, verdict in enumerate(LOOKS):
        box(place, 0, verdict, verdict)
    meanings = [f"{mark} {words}" for mark, words in (MARKS | {ONE: ONE_WORDING}).items()]
    ax.text(0, y, "    ".join(meanings), **look)
    for panel in panels(board(verdicts)):
        ax.axhline(y + 0.8, color=SCRIPT, linewidth=2 if panel.whose == CONTROL else 0.5)
        ax.text(-1.6, y := y + 1.5, panel.title, weight="bold", **look)
        ax.text(0, y, panel.rest, color=SCRIPT, **look)
        for cells in panel.tested:
            easy = cells[0]["control_passes"] and panel.whose != CONTROL
            lines = wrap(cells[0]["claim"] + (" (a control passes too)" if easy else ""), 50)
            for place, line in enumerate(lines):
                ax.text(-1.6, y + 1 + place, line, **look)
            for place, cell in enumerate(cells):
                down, x = divmod(place, ACROSS)
                box(x, y + 1 + down, cell["verdict"], f"{cell['model']} {cell['marks']}")
            y += max(len(lines), ceil(len(cells) / ACROSS))
    ax.set(xlim=(-1.6, ACROSS), ylim=(y + 0.6, -0.6))
    ax.set_axis_off()
    figure.set_figheight(0.19 * (y + 2))
    return figure
