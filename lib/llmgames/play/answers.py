"""What each answer format asks of a model. This text reaches log keys, so it never changes."""

from typing import Any

from ..games.game import Game, either
from ..models.model import Model

FORMATS = ("tags", "json", "probabilities")
EXPLANATIONS = (None, "sentence", "trace")
OPENING = '{"choice": "'


def labels(game: Game, seat: int) -> list[str]:
    return [game.label(action) for action in game.shown(seat)]


def step_key(game: Game, seat: int) -> str:
    return "chosen_number" if game.numeric(seat) else "chosen_action"


def instruction(game: Game, seat: int, answer: str, explain: str | None) -> str:
    """The text of `{answer}`. It holds no sample answer, since small models copy one."""
    text = game.placeholders(seat)
    if not game.actions(seat):
        allowed = f"a number from {text['min_range']} to {text['max_range']}"
    elif answer == "tags" and explain != "trace":
        allowed = text["actions"]
    else:
        allowed = either([f'"{label}"' for label in labels(game, seat)])
    if explain == "trace":
        where = " inside <response></response> tags" if answer == "tags" else ""
        return (
            f'Reply with one line of JSON{where}. Under "reasoning_steps", list one step for each '
            'level of thinking you go through, starting at level 0. A step has its "level", its '
            f'"reasoning" in one short sentence, and the "{step_key(game, seat)}" at that level. '
            f'Then give your "final_decision": {allowed}.'
        )
    if answer == "tags":
        reason = "Give one sentence of reasoning. " if explain else ""
        return f"{reason}End your reply with your choice ({allowed}) inside <response></response> tags."
    reason = ', then "reasoning" in one sentence' if explain else ""
    return f'Reply with one line of JSON that gives your "choice" ({allowed}){reason}.'


def schema(game: Game, seat: int, explain: str | None, model: Model) -> dict[str, Any]:
    choice: dict[str, Any] = {"type": "string", "enum": labels(game, seat)}
    if not game.actions(seat):
        low, high = (int(x) if x == int(x) else x for x in game.bounds)
        whole = model.local and high - low >= 100  # Ollama enforces bounds only on integers
        whole = whole and isinstance(low, int) and isinstance(high, int)
        choice = {"type": "integer" if whole else "number", "minimum": low, "maximum": high}
    text = {"type": "string"}
    if explain != "trace":
        return record(choice=choice, **({"reasoning": text} if explain else {}))
    step = record(level={"type": "integer"}, reasoning=text, **{step_key(game, seat): choice})
    steps = {"type": "array", "items": step} | (
        {"maxItems": model.max_steps} if model.max_steps else {}
    )
    return record(reasoning_steps=steps, final_decision=choice)


def record(**fields: Any) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
