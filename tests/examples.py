"""Designs and helpers that several test files share."""

import json
import os
import subprocess
import sys
from pathlib import Path

import llmgames as lg

ROOT = Path(__file__).parents[1]


def request_design(trials=3, **options):
    prompt = options.pop("prompt", lg.Prompt("Ask for an amount. {answer}"))
    return lg.Design("requests", lg.MoneyRequest(), prompt, trials=trials, **options)


def hunt_design(trials=2, rounds=3, game=None, **options):
    prompt = lg.Prompt("{payoff_sentences} {answer}\n{history}", history="{choice}/{other_choice}")
    options = {"answer": "json"} | options
    return lg.Design("hunt", game or lg.StagHunt(), prompt, trials=trials, rounds=rounds, **options)


def by_seed(seen):
    """A move that depends on the draw and on its history, and on nothing else."""
    stag = (seen.body["seed"] // 7 + seen.prompt.count("Stag/")) % 2
    return json.dumps({"choice": "Stag" if stag else "Hare"})


def records(folder):
    files = sorted(Path(folder).rglob("*.jsonl"))
    return [json.loads(line) for file in files for line in file.read_text().splitlines()]


def llmgames(folder, *arguments):
    """The command, as a user runs it."""
    environment = {k: v for k, v in os.environ.items() if k != "LLMGAMES_BUILD"}
    command = [sys.executable, "-m", "llmgames", *map(str, arguments)]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
