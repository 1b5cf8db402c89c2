import pandas as pd
import pytest
from examples import ROOT
from llmgames.exhibits.draw import Canvas
from studies.figures import by_arm
from studies.outside import figures as outside
from studies.responsibility import figures as stag

CANVAS = Canvas(["a"], ["a"])
INTERVAL = {"estimate": 0.4, "low": 0.3, "high": 0.6}


def test_every_rate_of_a_joined_table_is_drawn():
    roles = pd.DataFrame({"condition": "base", "role": ["self", "pair"], "low": 0, "high": 1})
    ours = roles.assign(model="a", estimate=[0.2, 0.3])
    people = roles.assign(model="them", kind="people", estimate=[0.6, 0.4])
    (ax,) = stag.conditions(CANVAS, pd.concat([ours, people])).axes
    assert [bars.lines[0].get_xdata()[0] for bars in ax.containers] == [0.2, 0.3]


def test_a_range_lies_in_its_own_panel_and_row():
    labels = {"model": ["a", "b", "b"], "game": ["hunt", None, None], "panel": ["x", "x", "y"]}
    table = pd.DataFrame(labels | INTERVAL).assign(least=[0, 0.1, 0.2], most=0.9)
    _, ax = stag.forest(CANVAS, table, "Weight", "panel").axes
    assert ax.collections[-1].get_segments()[0].tolist() == [[0.2, 1], [0.9, 1]]


def test_a_check_takes_its_axis_from_its_unit():
    table = pd.DataFrame({"check": ["level", "weight"], "model": "a", "arm": "usual"} | INTERVAL)
    figure = by_arm(CANVAS, table.assign(unit=["points", "levels"]))
    assert [ax.get_xlabel() for ax in figure.axes] == ["Points", "Levels"]


def test_depth_is_headed_by_the_source():
    table = pd.DataFrame({"model": ["a"], "level": "L1", "kind": "model"} | INTERVAL)
    figure = outside.depth(table.assign(source="New", origin="computed from Old's data"))
    assert figure.axes[0].get_yticklabels()[0].get_text() == "New"


@pytest.mark.parametrize(
    "exhibit, draw",
    [
        ("mimicry_scripts", stag.scripts_by_round),
        ("protocol_outcomes", stag.by_protocol),
        ("presentation_checks", by_arm),
        ("mimicry_weights", lambda canvas, table: stag.forest(canvas, table, "Weight", "panel")),
    ],
)
def test_a_figure_of_nothing_says_so(exhibit, draw):
    (ax,) = draw(CANVAS, pd.read_csv(ROOT / f"figures/{exhibit}.csv").head(0)).axes
    assert [text.get_text() for text in ax.texts] == ["not recorded"]
