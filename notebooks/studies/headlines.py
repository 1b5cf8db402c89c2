"""The five findings with which the report and the README open. All rest on others' data."""

from collections.abc import Callable

import llmgames as lg
import pandas as pd

from .outside.tallies import how_many, models_with
from .responsibility import stag

Reference = Callable[[str], pd.DataFrame]  # as `study.reference`
Finding = tuple[str, str, str, str]
LEE_AND_KADER = "Lee and Kader"


def findings(verdicts: pd.DataFrame, reference: Reference) -> pd.DataFrame:
    """Each with its evidence, its chief limit, and the exhibit that shows it."""
    outside = verdicts[verdicts["whose"] == "outside"]
    rows = [
        beside_people(outside, reference("computed/mei_gaps")),
        with_a_copy(reference("computed/partner_dilemma")),
        responsibility(reference("computed/stag_tests"), reference("stag_humans")),
        mixing(outside),
        depth(outside, reference("computed/frontier_levels")),
    ]
    return pd.DataFrame(rows, columns=["finding", "evidence", "limit", "exhibit"])


def beside_people(verdicts: pd.DataFrame, gaps: pd.DataFrame) -> Finding:
    model = "GPT-4 (0314)"
    gift = gaps.set_index(["model", "game"]).loc[model, "dictator"]
    spread = verdicts.set_index(["claim", "model"])["estimate"].to_dict()
    narrower = -100 * spread["less varied than people", model]
    games = (gaps["model"] == model).sum()
    return (
        "GPT-4 is a more generous dictator than people are, and its choices vary less.",
        f"It gives away {gift['mean']:.0%} of the stake, where people give "
        f"{gift['people']:.0%}. Over {games} decisions about money, its choices lie on average "
        f"${narrower:.0f} in $100 nearer to their median than people's do.",
        f"This is one version of GPT-4, from 2023, in {gift['n']} chats a game and one wording. "
        "Random answers also give half on average.",
        "people_published",
    )


def with_a_copy(rates: pd.DataFrame) -> Finding:
    sums = rates.assign(times=rates["estimate"] * rates["n_valid"]).groupby("partner")
    copy, person, other = (
        f"{sums['times'].sum()[partner]:.0f} of {sums['n_valid'].sum()[partner]}"
        for partner in ("copy", "person", "other AI")
    )
    like = rates.set_index(["model", "partner"])["estimate"][:, "similarly rational AI"]
    return (
        "GPT-5 and GPT-5-mini cooperate with copies of themselves, and not with people.",
        f"In the Superrationality logs of a one-shot prisoner's dilemma, they cooperate in {copy} "
        f"replies when told that they face a copy, in {person} when told of a person, and in "
        f"{other} when told of another AI.",
        "Each partner has one wording, and the wordings differ in more than the partner. With a "
        f"“similarly rational” AI, GPT-5 cooperates {like['GPT-5']:.0%} of the time, and "
        f"GPT-5-mini {like['GPT-5-mini']:.0%}.",
        "partner_published_dilemma",
    )


def responsibility(tests: pd.DataFrame, humans: pd.DataFrame) -> Finding:
    base = tests.set_index("condition").loc["base"].to_dict()
    effects = 100 * tests.set_index("condition")["estimate"]
    people = humans[humans["reading"] == "note"].set_index("role")["rate"]
    (mean,) = stag.over_personas(tests).to_dict("records")
    form = "{estimate:+.1pt} points ({low:+.1pt} to {high:+.1pt})"
    return (
        "Whether responsibility for a partner makes GPT-4o-mini bolder depends on who it is told to be.",
        "When a partner shares the payoff, people's rate of the risky choice in a stag hunt falls from "
        f"{people['self']:.0%} to {people['pair']:.0%}. The model's moves by {lg.draw.fill(form, base)}. "
        f"But {mean['falls']} of {mean['personas']} personas reverse that. The effect runs from "
        f"−{-effects['woman']:.0f} points as a woman to {effects['competitive']:+.0f} as a "
        "competitive person. The mean over the plain prompt and the personas is "
        f"{lg.draw.fill(form, mean)}.",
        "These are Wyatt's own data, in one wording, and no other source tests it. One of the "
        "reversals, the extrovert's, starts from a rate that could only fall.",
        "stag_fig2_persona_effects",
    )


def mixing(verdicts: pd.DataFrame) -> Finding:
    rows = verdicts[verdicts["claim"] == "failure to mix"]
    least, most = rows["estimate"][rows["verdict"] == "holds"].agg(["min", "max"])
    warm = verdicts["verdict"][verdicts["claim"] == "gathering persists when warmer"]
    support = verdicts[verdicts["claim"] == "play in the support"]
    astray = 1 - support["estimate"][support["verdict"] == "fails"].item()
    return (
        "GPT, o1, Claude and Gemini models do not randomise as the equilibrium does.",
        "In the 11–20 game, which rewards asking for one less than the opponent, two equilibrium "
        "players ask for the same amount 20% of the time. For "
        f"{how_many(rows, 'failure to mix', 'holds', LEE_AND_KADER)} models in Lee and Kader's data, "
        f"two replies do so {least:.0%} to {most:.0%} of the time. "
        f"{models_with(support, 'play in the support', 'fails')} varies more, but puts {astray:.0%} of "
        "its requests on amounts that the equilibrium never uses.",
        f"That is at each model's lowest temperature. Of those that repeat themselves, "
        f"{(warm != 'not testable').sum()} were also run at 0.75, and only {(warm == 'holds').sum()} "
        "clearly still do. People miss the equilibrium too.",
        "frontier_claims",
    )


def depth(verdicts: pd.DataFrame, levels: pd.DataFrame) -> Finding:
    claim = "self-limited depth"
    means = levels[levels["model"] == "GPT-4o"].set_index("source")["mean_choice"]
    theirs = verdicts[(verdicts["claim"] == claim) & (verdicts["source"] == LEE_AND_KADER)]
    return (
        "The depth of reasoning that models' guesses imply differs from one data set to another.",
        f"In a beauty contest, {(theirs['low'] > 0.5).sum()} of {len(theirs)} models in Lee and "
        "Kader's data mostly guess numbers that imply five steps or fewer, though "
        f"{(theirs['verdict'] == 'not testable').sum()} take only one step, which may be inability. But "
        f"{how_many(verdicts, claim, 'fails', 'econ-bench')} in the benchmark econ-bench mostly go "
        "further, among them GPT-5 and o3.",
        "The data sets differ in both models and prompts. GPT-4o's mean guess is "
        f"{means['econ-bench']:.0f} in econ-bench, and {means['GAMA-Bench']:.0f} in another "
        "benchmark, GAMA-Bench.",
        "frontier_depth",
    )
