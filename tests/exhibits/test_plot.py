import llmgames as lg
import matplotlib
import numpy as np
import pandas as pd
import pytest
from IPython.core.formatters import PNGFormatter
from llmgames.exhibits.draw import COLOURS, Canvas, render

AWKWARD = "_=1+1 <script>x</script> | $\\bad{ 50% *a* 鹿"


@pytest.fixture(scope="module")
def decisions():
    levels = {"model": ["a", "b"], "role": ["self", "pair"], "round": [3, 1, 2], "match": range(8)}
    table = pd.MultiIndex.from_product(levels.values(), names=levels).to_frame(index=False)
    table["match"] += 8 * (table["role"] == "pair")
    table["stag"] = np.random.RandomState(0).random_sample(len(table)) < 0.5
    return lg.as_decisions(table, ["model", "match"], {"role": levels["role"]})


def results(**columns):
    return pd.DataFrame(columns).assign(estimate=0.4, low=0.3, high=0.6)


def dots(figure):
    """Each dot's estimate and the ends of its interval."""
    found = []
    for ax in figure.axes:
        for mark, _, (bars,) in ax.containers:
            for x, ends in zip(mark.get_xdata(), bars.get_segments(), strict=True):
                found.append((x, *ends[:, 0]))
    return sorted(found)


def titles(figure):
    return [ax.get_title() for ax in figure.axes if ax.get_visible()]


def legend(figure):
    return [text.get_text() for key in figure.legends for text in key.get_texts()]


def notes(figure):
    return [text.get_text() for ax in figure.axes for text in ax.texts]


def test_numbers_give_a_line_in_their_order_within_a_band(decisions):
    table = lg.average(decisions, "stag", ["role", "round"])
    figure = lg.plot(table)
    assert titles(figure) == ["role: self", "role: pair"] and legend(figure) == ["a", "b"]
    own = table.query("model == 'a' and role == 'pair'").sort_values("round")
    ax = figure.axes[1]
    assert ax.lines[0].get_xydata().tolist() == own[["round", "estimate"]].to_numpy().tolist()
    band = set(ax.collections[0].get_paths()[0].vertices[:, 1])
    assert band == {*own["low"], *own["high"]}


def test_models_get_panels_when_colour_shows_a_factor(decisions):
    figure = lg.plot(lg.average(decisions, "stag", ["role", "round"]), x="round", by="role")
    assert titles(figure) == ["a", "b"] and legend(figure) == ["role: self", "role: pair"]


@pytest.mark.parametrize("by", [None, "role", ["role", "round"]])
@pytest.mark.parametrize("x", ["model", "role"])
def test_every_row_has_its_dot_and_its_interval(decisions, by, x):
    table = lg.average(decisions, "stag", by)
    figure = lg.plot(table, x=x if by else None)
    assert np.allclose(dots(figure), sorted(table[["estimate", "low", "high"]].to_numpy().tolist()))


def test_a_lone_point_on_a_line_keeps_its_interval():
    (ax,) = lg.plot(results(round=[1]), "round").axes
    assert ax.collections[-1].get_segments()[0].tolist() == [[1, 0.3], [1, 0.6]]


def test_a_rates_effect_reads_in_points_from_a_zero_line(decisions):
    (ax,) = lg.plot(lg.effect(decisions, "stag", "role"), unit="rate").axes
    assert (ax.get_title(), ax.get_xlabel()) == ("role: pair", "Difference from self, points")
    assert ax.xaxis.get_major_formatter()(0.25, 0) == "25"
    assert list(ax.lines[-1].get_xdata()) == [0, 0]


def test_means_and_effects_never_share_an_axis(decisions):
    both = pd.concat([lg.average(decisions, "stag", "role"), lg.effect(decisions, "stag", "role")])
    labels = [ax.get_xlabel() for ax in lg.plot(both, unit="rate").axes]
    assert labels == ["Mean", "Difference from self, points"]


def test_the_unit_comes_from_a_column_and_never_from_a_title():
    table = results(check=["level", "weight", "rate"]).assign(unit=["rate", "levels", "points"])
    figure = lg.plot(table, panel="check")
    render(figure)
    ticks = [float(ax.xaxis.get_major_formatter()(0.5, 0).strip("%")) for ax in figure.axes]
    assert ticks == [50, 0.5, 50]


def test_factors_may_be_called_unit_baseline_or_p():
    table = results(unit=["points", "dollars"], baseline="low", p=[0.5, 0.7])
    for ax in lg.plot(table).axes:
        assert ax.get_ylabel() in ("Mean", "") and ax.get_ylim()[0] > 0


def test_a_label_added_later_tells_rows_apart(decisions):
    table = lg.average(decisions, "stag", "round")
    both = pd.concat([table.assign(game="hunt"), table.assign(game="dilemma")])
    assert titles(lg.plot(both)) == ["game: hunt", "game: dilemma"]


def test_a_missing_label_is_drawn():
    (ax,) = lg.plot(results(stake=[1, None, 2])).axes
    assert [label.get_text() for label in ax.get_yticklabels()] == ["1.0", "none", "2.0"]


@pytest.mark.parametrize(
    "table, options, message",
    [
        (results(model=["a", "a"]).assign(stake=[0.5, 1.5]), {}, "differ in stake"),
        (results(model=["a", "a"]), {}, "drop the repeats"),
        (results(stake=[1, "1"]), {}, "in one place"),
        (results(round=[1]), {"x": "rond"}, "rond"),
        (results(round=[1]), {"reference": "chance"}, "chance"),
        (results(round=[1]), {"unit": "percent"}, "percent"),
        (results(round=[1]).assign(estimate=33), {"unit": "rate"}, "is for rates"),
        (results(model=["a", "b"]).assign(unit=["rate", "levels"]), {}, "several units"),
        (pd.DataFrame({"choice": [1]}), {}, "estimate"),
    ],
)
def test_what_cannot_be_drawn_truly_is_refused(table, options, message):
    with pytest.raises(lg.InputError, match=message):
        lg.plot(table, **options)


def test_a_model_keeps_its_colour_without_the_others():
    def colour(names, **options):
        figure = lg.plot(results(model=names, round=1), "round", **options)
        return figure.axes[0].lines[-1].get_color()

    assert colour(["SmolLM2-1.7B"]) == colour(["SmolLM2-135M", "mine", "SmolLM2-1.7B"])
    assert colour(["SmolLM2-1.7B"]) != colour(["mine"])
    assert colour(["b"], canvas=Canvas([], ["a", "b"])) == COLOURS[1]


def test_scripts_can_be_told_apart():
    (ax,) = lg.plot(results(model=list("abc"), round=1).assign(kind="script"), "round").axes
    assert len({line.get_marker() for line in ax.lines}) == 3
    assert len({line.get_color() for line in ax.lines}) == 3


def test_what_is_missing_is_said(decisions):
    assert notes(lg.plot(lg.average(decisions.head(0), "stag"))) == ["not recorded"]
    unusable = decisions.assign(status="illegal")
    assert notes(lg.plot(lg.average(unusable, "stag"))) == ["no valid replies"] * 2
    assert notes(lg.plot(lg.average(unusable, "stag", "round"))) == ["no complete match"]
    figure = lg.plot(results(model=["a"]), canvas=Canvas(["a", "b"], ["a", "b"]))
    assert legend(figure) == ["b (not recorded)"]
    gap = lg.effect(decisions, "stag", "model")
    assert legend(lg.plot(gap, canvas=Canvas(["a", "b"], ["a", "b"]))) == []


@pytest.mark.filterwarnings("ignore:Glyph")
def test_text_stays_text_and_a_rebuild_changes_no_byte():
    table = results(model=[AWKWARD], arm=AWKWARD, game=AWKWARD)
    first, second = (render(lg.plot(table, "arm")) for _ in range(2))
    assert first == second and b"CreationDate" not in first["pdf"]
    assert legend(lg.plot(table, "arm")) == [f" {AWKWARD}"]


def test_drawing_leaves_matplotlibs_settings_alone():
    before = dict(matplotlib.rcParams.copy()) | {"backend": None}
    render(lg.plot(results(model=["a"])))
    assert dict(matplotlib.rcParams.copy()) | {"backend": None} == before


def test_a_notebook_shows_a_plot_as_a_picture_and_it_can_still_be_an_exhibit():
    figure = lg.plot(results(model=["a", "b"]))
    assert PNGFormatter()(figure).startswith(b"\x89PNG") and figure.get_layout_engine()
