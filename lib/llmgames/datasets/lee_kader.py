"""Lee and Kader's six hosted models, and the human samples that they compare with."""

from pathlib import Path

import pandas as pd

from ..datasets.choices import read_choices
from ..games.beauty import BeautyContest
from ..games.classics import MoneyRequest
from ..games.game import Game
from ..measure.depth import level_summary
from ..measure.distances import choice_shares

MODELS = {
    "chatgpt4": "GPT-4",
    "chatgpto1": "o1-preview",
    "claude2": "Claude 2.1",
    "claude3": "Claude 3.5 Sonnet",
    "gemini1": "Gemini 1.5 Flash",
    "gemini2": "Gemini 2.0 Flash Thinking",
}
HUMANS = Path("Human Subject Data Analysis and Distribution tests", "distribution_tests")
TWO_THIRDS = ("3-Feb", "twothirds")  # a spreadsheet turned 2/3 into a date
ORIGIN = "computed from Lee and Kader's data"


def sample(path: Path, game: Game, name: str) -> pd.DataFrame:
    table = read_choices(path, game)
    if "p_val" in table:
        table = table[table["p_val"].isin(TWO_THIRDS)]
    return table[["choice", "status"]].assign(
        model=name, temperature=table.get("temp", float("nan"))
    )


def samples(folder: Path, pattern: str, game: Game, humans: dict[str, str]) -> pd.DataFrame:
    files = {folder / "Data files" / pattern.format(code): name for code, name in MODELS.items()}
    files |= {folder / HUMANS / file: f"Humans ({name})" for file, name in humans.items()}
    parts = [sample(path, game, name) for path, name in files.items()]
    return pd.concat(
        [part.sort_values("temperature", kind="stable") for part in parts], ignore_index=True
    )


def summaries(folder: Path) -> dict[str, pd.DataFrame]:
    contest, money = BeautyContest(), MoneyRequest()
    people = {"BCG_nagel.csv": "Nagel 1995", "BCG_bosch.csv": "Bosch-Domènech et al. 2002"}
    guesses = samples(folder, "bcg_1shot_pvals_{}.csv", contest, people)
    people = {"game1_1120.csv": "Arad and Rubinstein 2012"}
    requests = samples(folder, "game1_1120_{}.csv", money, people)
    return {
        "beauty_levels": level_summary(guesses, contest, ["temperature"]).assign(origin=ORIGIN),
        "money_choices": choice_shares(requests, money.actions(), ["temperature"]).assign(
            origin=ORIGIN
        ),
    }
