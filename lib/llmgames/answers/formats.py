"""The formats of an answer, and how each offers a seat's options. That text reaches log keys."""

from typing import Any, NamedTuple

from ..games.game import Game, either, labels
from ..games.rules import whole_range

EXPLANATIONS = (None, "sentence", "trace")
OPENING = '{"choice": "'
Schema = dict[str, Any]


class Format(NamedTuple):
    name: str
    words: str  # for a caption
    structured: bool = True  # whether it is one line of JSON, under a schema if the model takes one
    weighs: bool = False  # whether a reply gives each action's chance, and not one draw


TAGS = Format("tags", "in free text", structured=False)
JSON = Format("json", "in JSON")
FORMATS = {
    "tags": TAGS,
    "json": JSON,
    "probabilities": Format("probabilities", "in JSON", True, True),
}


def allowed(game: Game, seat: int) -> str:
    if whole_range(game, seat):
        return game.placeholders(seat)["actions"]
    if game.actions(seat):
        return either([f'"{label}"' for label in labels(game, seat)])
    return "a number from {min_range} to {max_range}".format_map(game.placeholders(seat))


def choice_schema(game: Game, seat: int, format: Format, whole: bool) -> Schema:
    """`whole` asks for an integer on a wide range: Ollama enforces bounds only on those."""
    if (amounts := whole_range(game, seat)) and not format.weighs:
        return {"type": "integer", "minimum": amounts[0], "maximum": amounts[-1]}
    if game.actions(seat):
        return {"type": "string", "enum": labels(game, seat)}
    low, high = (int(x) if x == int(x) else x for x in game.bounds)
    whole = whole and high - low >= 100 and isinstance(low + high, int)
    return {"type": "integer" if whole else "number", "minimum": low, "maximum": high}


def record(**fields: Any) -> Schema:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }
