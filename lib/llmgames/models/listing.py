"""What litellm's bundled map says of a model. Its file is read, since litellm takes seconds to import."""

import json
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

MAP = "litellm/model_prices_and_context_window_backup.json"


@cache
def entries() -> dict[str, dict[str, Any]]:
    path = Path(str(distribution("litellm").locate_file(MAP)))
    return dict(json.loads(path.read_bytes()))


@cache
def listing(id: str) -> Mapping[str, Any]:
    """Empty for a model that the map lacks."""
    route, _, rest = id.partition("/")
    entry = entries().get(id) or entries().get(rest, {})
    entry = entries().get(entry.get("alias_of", ""), {}) | entry
    return entry if id in entries() or entry.get("litellm_provider") == route else {}


def thinks_unasked(id: str) -> bool:
    listed = listing(id).get
    if "claude" in id:
        return bool(listed("thinking_on_by_default") or listed("thinking_always_on"))
    return bool(listed("supports_reasoning"))
