"""What the arbitrary parts of a prompt do: each outcome under each arm of its design."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import llmgames as lg
import pandas as pd

from .agents import depth
from .padded import average
from .responsibility import mimicry, stag

CONTESTS = {"opponent_beauty": "Contest, 0–100", "depth_beauty": "Contest, 1250–8761"}
DESIGNS = [*CONTESTS, "opponent_money", "stag_base", "mimicry_histories"]


def opening(number: float) -> str:
    """A number's first two digits, with a zero after a lone one."""
    return (re.sub(r"\D", "", f"{number:.6f}").lstrip("0") + "00")[:2]


def echoes(choices: pd.Series, example: str) -> pd.Series:
    """Whether each choice starts with the same two digits as a number of the example."""
    numbers = re.findall(r"\d{3,}(?:\.\d+)?", example)
    starts = {opening(float(number)) for number in numbers}
    return choices.map(lambda x: opening(x) in starts, na_action="ignore").astype(float)


def by_arm(
    decisions: pd.DataFrame, column: str, unit: str = "rate", **options: Any
) -> pd.DataFrame:
    options = {"bounds": (0, 1)} | options
    means = average(decisions, column, lg.table.balanced(decisions), **options)
    return named_arms(means, decisions).assign(unit=unit)


def named_arms(table: pd.DataFrame, decisions: pd.DataFrame) -> pd.DataFrame:
    labels = table[lg.table.balanced(decisions)].astype(str).itertuples(index=False)
    return table.assign(arm=[", ".join(arm) for arm in labels] or "usual")


def contest_checks(
    guesses: pd.DataFrame, game: lg.BeautyContest
) -> Iterator[tuple[str, pd.DataFrame]]:
    levels = depth.with_levels(guesses, game)
    yield "mean implied level", by_arm(levels, "level", "levels", bounds=(0, depth.CAP))
    for name, example in ("usual", game.worked()), ("other", game.worked(other_numbers=True)):
        marked = guesses.assign(echo=echoes(guesses["choice"], example))
        yield f"starts like a number of the {name} example", by_arm(marked, "echo")


def checks(runs: Mapping[str, pd.DataFrame], designs: Mapping[str, Any]) -> pd.DataFrame:
    """From the models' decisions in `DESIGNS`, a row for each `check`, model and `arm`.

    Its `unit` is rate, points or levels.
    """
    found = {}
    for name, title in CONTESTS.items():
        game = designs[name].conditions[0].game
        for outcome, table in contest_checks(runs[name], game):
            found[f"{title}: {outcome}"] = table
    requests = runs["opponent_money"]
    amount = requests["choice"]
    for amounts, asks in ("11", amount == 11), ("20", amount == 20), ("15 to 20", amount >= 15):
        found[f"11–20 game: asks for {amounts}"] = by_arm(requests.assign(asks=asks), "asks")
    hunts = stag.marked(runs["stag_base"])
    found["Stag hunt: Stag rate"] = by_arm(hunts, "stag")
    found["Stag hunt: pairs that agree after round 1"] = by_arm(hunts[hunts["round"] > 1], "agree")
    prompted = stag.marked(runs["mimicry_histories"]).query("game == 'stag hunt'")
    leads = mimicry.last_move_weights(prompted, lg.table.balanced(prompted), ["own - other"])
    leads = named_arms(leads, prompted).assign(unit="points")
    found["Stag hunt: weight of own less other's last move"] = leads
    table = pd.concat([part.assign(check=name) for name, part in found.items()], ignore_index=True)
    return table[["check", "model", "arm", "estimate", "low", "high", "n_valid", "unit"]]
