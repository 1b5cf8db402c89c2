"""Do a local model's probabilities agree with its sampled choices?

Run `python -m benchmarks.agreement [MODEL [DRAWS]]`. It samples twice: after the same prefill,
which tests the arithmetic, and as free JSON under a schema, which is another context.
"""

import asyncio
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from math import ceil
from pathlib import Path

import llmgames as lg
from llmgames.answers.formats import OPENING
from llmgames.collect.collector import event_loop
from llmgames.measure.intervals import Z
from llmgames.models import ollama
from llmgames.models.client import Client
from llmgames.play.log_files import lines
from llmgames.play.match import player_named
from scipy.stats import binomtest


def designs() -> list[lg.Design]:
    hunt, money = (
        lg.Prompt.read(f"data/prompts/{name}.txt") for name in ("mimicry", "opponent_money")
    )
    return [
        lg.Design("stag hunt", lg.StagHunt(), hunt, answer="probabilities"),
        lg.Design(
            "11–20", lg.MoneyRequest(), money, {"opponent_type": ["human"]}, answer="probabilities"
        ),
    ]


def continuations(model: lg.Model, design: lg.Design, draws: int) -> list[object]:
    """The choice in each sampled continuation of the prefill; None where it names no action."""
    client, game = Client(model), design.conditions[0].game
    with ollama.serve(model) as client.local:

        async def draw(seed: int) -> object:
            settings = {
                "max_tokens": 3,
                "stop": ['"'],
                "temperature": design.temperature,
                "seed": seed,
            }
            sent = {
                "messages": design.messages(),
                "prefill": OPENING,
                "schema": None,
                "settings": settings,
            }
            reply = await client.attempt(sent, design.name)
            return lg.parse(f"<response>{reply['text']}</response>", game).choice

        return [
            asyncio.run_coroutine_threadsafe(draw(n), event_loop()).result() for n in range(draws)
        ]


def compare(name: str, sampled: list[object], action: object, p: float) -> str:
    counts = Counter(choice for choice in sampled if choice is not None and choice == choice)
    hits, n = counts[action], counts.total()
    return f"{name} {hits / n:.3f} of {n} (binomial p = {binomtest(hits, n, p).pvalue:.2g})"


def main(name: str = "SmolLM2-135M", draws: str = "200") -> None:
    model = player_named(name)
    assert isinstance(model, lg.Model)
    model = model.model_copy(update={"answer": None})
    for design in designs():
        with tempfile.TemporaryDirectory() as log:
            weighed = lg.run(design, [model], log, collect=True)
            calls = sum(1 for file in Path(log).glob("*.jsonl") for _ in lines(file))
            action = max(design.conditions[0].game.actions(), key=lambda a: weighed[f"p_{a}"][0])
            for temperature in (1.0, 0.5):
                warmed = replace(design, temperature=temperature, trials=int(draws))
                p = lg.run(warmed, [model], log)[f"p_{action}"][0]
                free = lg.run(replace(warmed, answer="json"), [model], log, collect=True)
                print(
                    f"{design.name}, temperature {temperature}, {action}: probability {p:.3f} from "
                    f"{calls} calls, where ±2 points takes {ceil(p * (1 - p) * (Z / 0.02) ** 2)} draws;",
                    compare(
                        "after the prefill", continuations(model, warmed, int(draws)), action, p
                    )
                    + ";",
                    compare("as free JSON", list(free["choice"]), action, p),
                    flush=True,
                )


if __name__ == "__main__":
    main(*sys.argv[1:])
