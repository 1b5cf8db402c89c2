"""In a reworded design the unit is the wording."""

import llmgames as lg
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

PROMPT = lg.Prompt(
    "{tone} {role} {history}", parts={f"tone: v{n}": f"Tone {n}." for n in range(40)}
)


def played(trials, **options):
    design = lg.Design("d", lg.StagHunt(), PROMPT, {"role": ["self", "pair"]}, trials, **options)
    table = lg.run(design.reworded(), [lg.Random()])
    return table.assign(stag=table["choice"] == "Stag")


def test_without_padding_an_effect_is_a_paired_t_test_over_wordings():
    table = played(100, rounds=lg.Continue(0.5))
    matches = table.groupby(["wording", "role", "match"])["stag"].mean()
    by_wording = matches.groupby(["wording", "role"]).mean().unstack()
    expected = stats.ttest_rel(by_wording["pair"], by_wording["self"])
    row = lg.effect(table, "stag", "role", method="welch").iloc[0]
    assert (row["units"], row["p"]) == (40, approx(expected.pvalue))
    weighted = (table["weight"] * table["stag"]).groupby(table["role"]).sum()
    assert row["estimate"] == approx(weighted["pair"] - weighted["self"])


def test_padding_fades_as_the_trials_of_each_wording_grow():
    """With one made-up trial at each end, the gap in T trials of no Stag has an error of √2/T."""
    for trials in 40, 400:
        table = played(trials).assign(stag=False)
        high = lg.effect(table, "stag", "role")["high"].item()
        assert high == approx(2.02 * 2**0.5 / trials, rel=0.1)


def test_one_wording_gives_no_interval_however_many_cells_it_has():
    row = lg.average(played(1), "stag").iloc[0]
    assert (row["low"], row["high"], row["method"]) == (-np.inf, np.inf, "one wording")


def test_a_reworded_table_keeps_its_matches_apart():
    table = played(80, rounds=2)
    assert lg.average(table, "stag", cluster="match")["units"].item() == 160
    assert lg.transcript(pd.concat([table, played(3, rounds=3)])).shape == (2, 4)
    with pytest.raises(lg.InputError, match="lacks our match_id"):
        lg.average(table.drop(columns="match_id"), "stag")


def test_a_few_wordings_that_agree_leave_room_for_one_that_breaks_the_model():
    """With no noise, the ends are Wilson's for none of seven, as there are seven degrees of freedom."""
    table = played(800).assign(x=0.625)
    few = table[table["wording"].isin(table["wording"].unique()[:8])]
    share = proportion_confint(0, 7, method="wilson")[1]
    row = lg.average(few, "x", bounds=(0, 1), method="padded").iloc[0]
    assert (row["low"], row["high"]) == approx((0.625 * (1 - share), 0.625 + 0.375 * share), 1e-3)
    edge = lg.average(few, "x", bounds=(0, 1), against=lg.Published(row["low"], se=0))
    assert edge["p"].item() == approx(0.05)
