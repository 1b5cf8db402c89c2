"""A claim is one object, and a mistake in it gets an error that says which."""

import llmgames as lg
import numpy as np
import pandas as pd
import pytest
from llmgames.measure.judging import judge


def share(rows, confidence):
    return lg.average(rows, "x", confidence=confidence)


def most(measure=share, **options):
    return lg.Claim("most", "Most are true.", {"d": {}}, measure, **{"above": 0.5} | options)


def rows(true, false, model="a", **columns):
    table = pd.DataFrame({"model": model, "x": [True] * true + [False] * false, **columns})
    order = [name for name in columns if name == "order"]
    return lg.as_decisions(table, None, order, order)


def test_a_verdict_follows_the_whole_interval():
    table = pd.concat([rows(90, 10, "a"), rows(10, 90, "b"), rows(6, 4, "c")])
    assert list(judge(most(), table).verdicts["verdict"]) == ["holds", "fails", "too little data"]


def test_an_effect_fails_once_all_but_a_small_one_is_ruled_out():
    claim = most(above=0, small=0.05)
    intervals = [(0.01, 0.04), (-0.01, 0.04), (-0.01, 0.06)]
    assert [claim.verdict(*ends) for ends in intervals] == ["holds", "fails", "too little data"]


def test_a_higher_confidence_can_withhold_a_verdict():
    """62 of 100 is 2.4 standard errors above one half."""
    found = [
        judge(most(), rows(62, 38), confidence=level).verdicts.iloc[0] for level in (0.95, 0.99)
    ]
    assert [(row.verdict, row.confidence) for row in found] == [
        ("holds", 0.95),
        ("too little data", 0.99),
    ]


@pytest.mark.parametrize(
    "measure, message",
    [
        (lambda rows, confidence: lg.average(rows, "x"), "ignores `confidence`"),
        (lambda rows, confidence: rows["x"].mean(), "no interval, but a float"),
        (lambda rows, confidence: pd.DataFrame({"estimate": [0.9]}), "returns no interval"),
        (lambda rows, confidence: share(rows, confidence).assign(low=None), "returns no interval"),
    ],
)
def test_a_measure_must_give_an_interval_at_the_confidence_asked(measure, message):
    with pytest.raises(lg.InputError, match=f"Claim 'most': its measure .*{message}"):
        judge(most(measure), rows(90, 10))


@pytest.mark.parametrize(
    "change, message",
    [
        ({"on": ["d"]}, "`on` names designs"),
        ({"on": {}}, "`on` names designs"),
        ({"measure": "x"}, "`measure` is a function"),
        ({"measure": lambda rows: rows}, "`measure` is a function of rows and a confidence"),
        ({"above": float("-inf")}, "give `above`"),
        ({"below": 0.2}, "give `above`"),
        ({"small": -1}, "`small` is a distance"),
    ],
)
def test_a_claim_that_cannot_be_judged_is_refused_as_it_is_written(change, message):
    usual = {"name": "n", "test": "t", "on": {"d": {}}, "measure": share, "above": 0.5}
    with pytest.raises(lg.InputError, match=message):
        lg.Claim(**usual | change)


def test_an_untested_precondition_bars_our_own_models_and_marks_outside_data():
    first = lg.Claim("first", "Most are true.", {"a design": {}}, share, above=0.5)
    claim, table = most(requires=first), rows(90, 10)
    (ours,) = judge(claim, table, judge(first, table[:0])).verdicts.itertuples()
    assert ours.verdict == "not testable" and "collect a design" in ours.note
    (outside,) = judge(claim, table).verdicts.itertuples()
    assert (outside.verdict, outside.marks) == ("holds", "†") and "not tested" in outside.note


def test_an_arm_in_which_the_precondition_is_unmet_reverses_nothing():
    def armed(*shares):
        parts = [rows(n, 100 - n, order=arm) for arm, n in enumerate(shares)]
        return pd.concat(parts, ignore_index=True)

    def verdict(before):
        return judge(most(requires="first"), armed(95, 5, 5), judge(most(), before)).verdicts[
            "verdict"
        ][0]

    assert (verdict(armed(95, 95, 95)), verdict(armed(50, 95, 95))) == (
        "depends on presentation",
        "fails",
    )


@pytest.mark.parametrize("cut_off, marks", [(0, ""), (5, ""), (70, "*")])
def test_a_verdict_is_marked_if_lost_replies_could_overturn_it(cut_off, marks):
    table = rows(100, 0, status=["truncated"] * cut_off + ["valid"] * (100 - cut_off))
    (found,) = judge(most(), table).verdicts.itertuples()
    assert (found.verdict, found.marks, "overturn" in found.note) == ("holds", marks, bool(marks))


def gap(rows, confidence):
    return lg.effect(rows, "x", "role", confidence=confidence)


def test_a_false_effect_that_unusable_replies_make_is_marked():
    """Locked pairs, no effect. 0.8% of one role's Stag replies fail, and 1.25% of the other's Hare."""
    random, found = np.random.RandomState(0), []
    for _ in range(20):
        x, role = random.random_sample(1000) < 0.6, np.repeat([0, 1], 500)
        rate = np.where(x, 0.008, 0.0125) * (x != role)
        lost = random.random_sample(1000) < 1 - (1 - rate) ** 30
        table = pd.DataFrame(
            {"model": "a", "x": x, "role": role, "status": np.where(lost, "illegal", "valid")}
        )
        table = lg.as_decisions(table, None, ["role"])
        found.append(judge(most(gap, above=0, small=0.05), table).verdicts.iloc[0])
    held = [row.marks for row in found if row.verdict == "holds"]
    assert len(held) >= 17 and set(held) == {"*"}


@pytest.mark.parametrize(
    "effects, least, most_found", [([0.3, 0.3, 0, 0], 25, 30), ([0.15] * 4, 0, 1)]
)
def test_arms_that_differ_by_cochrans_q_make_a_verdict_depend_on_presentation(
    effects, least, most_found
):
    """Thirty runs, of 125 matches a cell."""
    arm, role = np.repeat(range(4), 250), np.tile(np.repeat([0, 1], 125), 4)
    random = np.random.RandomState(0)
    runs = []
    for run in range(30):
        x = random.random_sample(1000) < 0.4 + np.take(effects, arm) * role
        runs.append(pd.DataFrame({"model": str(run), "arm": arm, "role": role, "x": x}))
    table = lg.as_decisions(pd.concat(runs), None, ["arm", "role"], ["arm"])
    verdicts = judge(most(gap, above=0, small=0.05), table).verdicts["verdict"]
    assert least <= (verdicts == "depends on presentation").sum() <= most_found


def test_a_verdict_says_when_default_padding_more_than_doubles_its_interval():
    sessions = lg.as_decisions(pd.DataFrame({"x": [0.58, 0.62] * 5}), None)

    def usual(rows, confidence):
        return lg.average(rows, "x", confidence=confidence, bounds=(0, 1))

    def plain(rows, confidence):
        return lg.average(rows, "x", confidence=confidence, method="welch")

    padded, chosen = (judge(most(each), sessions).verdicts.iloc[0] for each in (usual, plain))
    assert (padded["verdict"], chosen["verdict"]) == ("too little data", "holds")
    assert "padding more than doubles" in padded["note"] and chosen["note"] == ""


def test_arms_that_differ_but_each_hold_do_not_make_a_claim_depend_on_presentation():
    """60% and 52% of 10,000 are both above a half, and the second is small."""
    arms = [rows(6000, 4000, order="a"), rows(5200, 4800, order="b")]
    table = pd.concat(arms)
    assert judge(most(small=0.05), table).verdicts["verdict"].item() == "holds"


@pytest.mark.parametrize("ends, marks", [([], ""), ([1] * 70, "*"), ([1] * 69 + [2], "*")])
def test_a_match_that_ended_before_the_rounds_that_are_measured_counts_as_lost(ends, marks):
    """30 whole matches of 100 cannot show that most are true."""
    lengths = pd.Series([10] * 30 + ends)
    table = pd.DataFrame(
        {"model": "a", "match": lengths.index.repeat(lengths), "seat": 1, "x": True}
    )
    table["round"] = table.groupby("match").cumcount() + 1
    table["complete"] = table["match"] < 30
    broke = ~table["complete"] & ~table["match"].duplicated(keep="last")
    table["status"] = np.where(broke, "truncated", "valid")
    later = most(lambda rows, confidence: share(rows.query("round > 1"), confidence))
    assert judge(later, lg.as_decisions(table, "match")).verdicts[
        ["verdict", "marks"]
    ].to_numpy().tolist() == [["holds", marks]]


def test_an_end_that_prints_as_the_threshold_is_explained():
    def close(rows, confidence):
        return pd.DataFrame([{"estimate": 63, "low": 61 - confidence / 0.96, "high": 66}])

    (found,) = judge(most(close, above=60), rows(1, 1)).verdicts.itertuples()
    assert (found.verdict, found.note) == ("holds", "by less than the last digit shown")


def test_a_measure_of_ones_own_is_marked_when_a_partner_broke_many_matches():
    def own(rows, confidence):
        mean = rows.query("status == 'valid'").groupby("match")["x"].mean().mean()
        return pd.DataFrame([{"estimate": mean, "low": mean - confidence / 99, "high": 1}])

    places = [(m, r, s) for m in range(60) for r in range(1, 3 if m < 24 else 6) for s in (1, 2)]
    table = pd.DataFrame(places, columns=["match", "round", "seat"]).assign(model="a")
    broke = table.eval("match < 24 and round == 2 and seat == 1")
    table = table.assign(x=table["round"] > 1, status=np.where(broke, "illegal", "valid"))
    table["complete"] = table["match"] >= 24
    (found,) = judge(most(own), lg.as_decisions(table, "match")).verdicts.itertuples()
    assert (found.verdict, found.marks) == ("holds", "*")


def by_hand(a, b):
    return pd.DataFrame(
        {"estimate": a.estimate - b.estimate, "low": a.low - b.high, "high": a.high - b.low}
    )


@pytest.mark.parametrize("subtract", [by_hand, lambda a, b: a.assign(**by_hand(a, b))])
@pytest.mark.parametrize("lost, marks", [(0, ""), (25, "*")])
def test_a_difference_of_two_averages_keeps_its_mark(subtract, lost, marks):
    """60% against 10%. With a quarter of each lost, the truth may be 45% against 32.5%."""
    status = ["refused"] * 2 * lost + ["valid"] * (200 - 2 * lost)
    x = [np.arange(200) % 10 < 8, np.arange(200) % 10 < 1]
    table = pd.concat(pd.DataFrame({"role": r, "x": x[r], "status": status}) for r in (0, 1))

    def measure(rows, confidence):
        return subtract(*(share(rows[rows["role"] == role], confidence) for role in (0, 1)))

    found = judge(most(measure, above=0.3), lg.as_decisions(table, None)).verdicts.iloc[0]
    assert (found["verdict"], found["marks"]) == ("holds", marks)


def opponents():
    tables = [rows(70, 30, opponent="a"), rows(14, 86, opponent="b"), rows(90, 10, opponent="c")]
    return pd.concat(tables).assign(half=[0, 1] * 150)


@pytest.mark.parametrize(
    "measure",
    [
        lambda rows, confidence: lg.average(rows, "x", "opponent", confidence=confidence),
        lambda rows, confidence: lg.effect(rows, "x", "half", "opponent", confidence=confidence),
    ],
)
def test_a_measure_with_a_row_for_each_opponent_is_refused(measure):
    with pytest.raises(lg.InputError, match="returns 3 rows, and a verdict rests on one"):
        judge(most(measure), opponents())


def test_of_an_effects_levels_the_first_is_judged_and_named():
    def levels(rows, confidence):
        return lg.effect(rows, "x", "opponent", confidence=confidence)

    found = judge(most(levels, above=0), opponents()).verdicts.iloc[0]
    assert (found["verdict"], found["note"]) == ("fails", "judged on opponent b against a alone")


def test_an_own_interval_that_never_reads_the_confidence_is_refused():
    def fixed(rows, confidence):
        return pd.DataFrame([{"estimate": 0.9, "low": 0.8, "high": 1}])

    with pytest.raises(lg.InputError, match="ignores `confidence`"):
        judge(most(fixed), rows(9, 1))


@pytest.mark.parametrize(
    "options, n, verdict",
    [
        ({}, 8, "too little data"),
        ({}, 32, "holds"),
        ({"bounds": (0, 100), "method": "welch"}, 8, "too little data"),
        ({"bounds": (0, 100)}, 16, "holds"),
    ],
)
def test_an_early_look_trusts_a_few_units_only_if_they_are_padded_on_a_known_range(
    options, n, verdict
):
    table = lg.as_decisions(pd.DataFrame({"x": 90 + np.arange(n) / n}), None)
    claim = most(
        lambda rows, confidence: lg.average(rows, "x", confidence=confidence, **options), above=50
    )
    assert judge(claim, table, early=True).verdicts["verdict"].item() == verdict
    assert judge(claim, table).verdicts["verdict"].item() == "holds"


def test_a_claim_on_a_copier_has_one_sign_whatever_its_first_row():
    def follows(rows, confidence):
        later = rows.assign(last=rows.groupby("unit")["other_choice"].shift()).query("round > 1")
        later = later.assign(x=later["choice"] == "Stag")
        return lg.effect(later, "x", "last", confidence=confidence)

    for run in range(6):
        design = lg.Design(f"d{run}", lg.StagHunt(), lg.Prompt("{history}"), {}, 20, 4, lg.Random())
        table = lg.run(design, [lg.Copy()]).query("seat == 1")
        assert judge(most(follows), table).verdicts["estimate"].item() == 1


def test_draws_that_two_logs_answer_differently_give_no_verdict():
    found = judge(most(), rows(90, 10, replies_conflict=[True] + [False] * 99)).verdicts.iloc[0]
    assert found["verdict"] == "not testable" and "different replies" in found["note"]
    assert np.isnan(found["estimate"])
