"""Finding JSON objects in a reply, as models really write them, in linear time."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from json_repair import repair_json

from .. import limits

OPENING = re.compile(r"""\{\s{0,99}(?:["'“]|<!--|//|/\*|\w{1,40}\s?:)""")
TOKEN = re.compile(
    r"""  "(?:[^"\\]|\\.)*+"?  |  (?<=[\s{\[,:])'(?:[^'\\\n]|\\.)*+'?
    | (?P<comment><!--.*?(?:-->|\Z) | /\*.*?(?:\*/|\Z) | //[^\n]*)
    | (?P<open>[{\[]) | (?P<close>[}\]])
    | (?<=:)[ ]?(?P<bare>[-+.\d](?:[^\s,"'{}\[\]</:]|/(?![/*])|,(?=\d)|[ ](?![/<]))*+)""",
    re.VERBOSE | re.DOTALL,
)
STRICT_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,30})(?:\.\d+)?(?:[eE][-+]?\d+)?")
CONFLICT = object()  # stands for a key given twice, with different values


class CutOff(Exception):
    """The reply ends inside an object."""


def objects(text: str, keys: Sequence[str]) -> Iterator[dict[str, Any]]:
    """The objects in `text` that mention one of `keys`, last first, with keys in lower case."""
    if "{" not in text:
        return
    shallow = text.count("{") + text.count("[") <= limits.JSON_DEPTH
    if shallow and (whole := strict(text)) is not None:
        yield whole
        return
    allowance = limits.REPAIR_CHARACTERS
    for span in reversed(list(spans(text))):
        if not any(key in span.lower() for key in keys):
            continue
        found = strict(span)
        if found is None:
            if (allowance := allowance - len(span)) < 0:
                return
            found = repaired(span)
        if found is not None:
            yield found


def spans(text: str) -> Iterator[str]:
    """Each outermost object, less its comments. A number that JSON would not take gets quotes."""
    position = 0
    while opening := OPENING.search(text, position):
        kept, depth, deepest, position = [], 0, 0, opening.start()
        for token in TOKEN.finditer(text, position):
            kept.append(text[position : token.start()])
            position, bare = token.end(), (token["bare"] or "").strip()
            if bare and not STRICT_NUMBER.fullmatch(bare):
                kept.append(json.dumps(bare))
            elif not token["comment"]:
                kept.append(token[0])
            depth += bool(token["open"]) - bool(token["close"])
            deepest = max(deepest, depth)
            if depth == 0:
                break
        if deepest > limits.JSON_DEPTH:
            if depth:
                return
        elif depth == 0:
            yield "".join(kept)
        elif text.rstrip("` \n").endswith("}") and kept[-1][:1] in ('"', "'"):  # a stray quote
            return
        else:
            raise CutOff


def strict(text: str) -> dict[str, Any] | None:
    try:
        found = DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    return found if isinstance(found, dict) else None


def repaired(span: str) -> dict[str, Any] | None:
    try:
        return strict(repair_json(span, skip_json_loads=True))
    except (ValueError, RecursionError):
        return None


def lowered(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        name = key.strip().lower()
        found[name] = value if found.get(name, value) == value else CONFLICT
    return found


DECODER = json.JSONDecoder(object_pairs_hook=lowered, strict=False)
