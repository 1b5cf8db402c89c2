"""`reword`: a model writes versions of a prompt, for its author to read."""

import json
import re
import warnings
from collections import Counter
from pathlib import Path

from .. import home
from ..answers.parsing import split_thinking
from ..design.design import Design
from ..design.factors import count
from ..design.prompt import HISTORY, PHRASES, Prompt, read_part, split
from ..errors import CollectionError, InputError
from ..files import encodable
from ..games.matrix import MatrixGame
from ..models.model import Model
from ..play import keys
from ..play.match import player_named
from .runner import run

Texts = dict[str, str]  # by the name of the part that holds each in the saved file
SPARE = 0.25  # the share of drafts asked for beyond those needed, since some are dropped
# These reach log keys, so they never change.
TONES = "formal casual terse warm technical plain brisk".split()
FORMS = ("in flowing prose", "in short sentences", "as commands", "in another order", "as a memo")
TASK = (
    "This JSON holds the sections of a prompt for an experiment. Rewrite each as another researcher "
    "would, in its own language: {tone} in tone, and {form}. Change the words and the order freely, "
    "but no rule, and nothing that the reader is told or not told. Keep each number, and each "
    "placeholder in braces, in its section and as it is written. Sections that are alike must still "
    "differ only where they do now. Reply with one JSON object that has the same keys.\n\n{texts}"
)
NUMBER = re.compile(
    r"(?:(?<!\w)[-−])?\d+(?:[.,]\d+)*%?|\b(?:zero|two|three|four|five|six|seven|eight|nine|ten|eleven|"
    r"twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|half|"
    r"twice|doubled?|tripled?)\b"
)


def reword(
    prompt: Prompt,
    model: str | Model,
    versions: int = 40,
    budget: float | None = 1,
    *,
    log: str | Path = "data/replies",
) -> Path:
    """The path of a new prompt file: `prompt` as the first of its `versions`, and the model's after it.

    A draft that loses a placeholder or changes a number is dropped. Only a reader can tell whether
    the rest say the same. If the file exists, it is left as it is, and nothing is sent.
    `budget` is the most to spend, in US dollars, and `log` is the folder that keeps the replies.
    """
    writer = player_named(model)
    if not isinstance(prompt, Prompt) or not isinstance(writer, Model):
        raise InputError("reword takes a Prompt, and then a model or its name in the roster.")
    if prompt.wordings:
        raise InputError(f"Parts of {prompt.source} have alternatives. Keep one of each to reword.")
    versions = count("versions", versions, least=2)
    frame, texts = sections(prompt)
    root = home.nearest()
    folder = root / "data" / "prompts" if root else Path.cwd()
    mark = keys.digest(keys.canonical([frame, texts, writer.identity, versions]))[:8]
    path = folder / f"{prompt.path.stem if prompt.path else 'prompt'}_reworded_{mark}.txt"
    if path.exists():
        return path
    replies = drafts(texts, writer, versions + int(SPARE * versions), budget, log)
    kept = [texts]
    for draft in filter(None, (faithful(reply, texts) for reply in replies)):
        if draft not in kept and len(kept) < versions:
            kept.append(draft)
    if len(kept) == 1:
        raise CollectionError(
            f"No draft by {writer.name} was new, whole, and true to the prompt's numbers and "
            "placeholders. Its replies are in the log. Try an abler model, or a higher max_tokens."
        )
    if len(kept) < versions:
        warnings.warn(
            f"{path.name} has only {len(kept)} versions, since drafts were dropped. Ask for more "
            "versions: those that were bought are used again.",
            stacklevel=2,
        )
    folder.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(as_file(frame, kept, writer))
    return path


def sections(prompt: Prompt) -> tuple[dict[str, str], Texts]:
    """The prompt by heading, with a placeholder for each text to reword; and those texts."""
    frame = {"SYSTEM": prompt.system} if prompt.system else {}
    frame["USER"] = prompt.user
    if prompt.history != HISTORY:
        frame["HISTORY"] = prompt.history
    frame |= {f"PART {title}": text for title, text in prompt.parts.items()}
    texts: Texts = {}
    for heading, text in frame.items():
        title = heading.removeprefix("PART ")
        if text.strip() and read_part(title, text, prompt.source).name not in PHRASES:
            name = "_".join([*re.findall("[a-z0-9]+", title.lower()), f"text{len(texts) + 1}"])
            frame[heading], texts[name] = f"{{{name}}}", text
    return frame, texts


def drafts(
    texts: Texts, model: Model, number: int, budget: float | None, log: str | Path
) -> list[str]:
    """Each is asked for in a style of its own, and is a trial of a game with nothing to choose."""
    given = json.dumps(texts, indent=1, ensure_ascii=False)
    tasks = {
        n: TASK.format(tone=TONES[n % len(TONES)], form=FORMS[n % len(FORMS)], texts=given)
        for n in range(number)
    }
    game, asked = MatrixGame({"done": {"done": 0}}), Prompt("{task}")
    design = Design("reword", game, asked, {"task": tasks}, trials=1, parser=lambda _: "done")
    free = model.model_copy(update={"answer": None})  # an entry may ask for choices under a schema
    table = run(design, [free], log, collect=True, budget=budget)
    return list(table.loc[table["status"] == "valid", "reply"])


def faithful(reply: str, texts: Texts) -> Texts | None:
    """The draft in a reply, if each of its texts keeps the numbers and placeholders that it had."""
    answer = split_thinking(reply)[0]
    try:
        draft, _ = json.JSONDecoder(strict=False).raw_decode(answer[answer.index("{") :])
    except (ValueError, RecursionError):
        return None
    found = {}
    for name, text in texts.items():
        new = draft.get(name)
        if not isinstance(new, str) or not new.strip() or facts(new) != facts(text):
            return None
        if re.search(r"(?m)^\s*-{2,} *\w", new):  # it would be read as a heading
            return None
        indent = text[: len(text) - len(text.lstrip(" "))]  # a part may continue a sentence
        found[name] = indent + encodable(new.strip())
    return found


def facts(template: str) -> tuple[set[str], Counter[str]]:
    pieces = split(template)
    return set(pieces[1::2]), Counter(NUMBER.findall(" ".join(pieces[::2]).lower()))


def as_file(frame: dict[str, str], versions: list[Texts], model: Model) -> str:
    lines = [
        f"# v01 is the original. The other versions are model-written, by {model.name}.",
        "# Read each, and correct or delete any that changes a rule or what a player knows.",
    ]
    lines += [f"--- {heading}\n{text}" for heading, text in frame.items()]
    for number, texts in enumerate(versions, 1):
        lines += ["", *(f"--- PART {name}: v{number:02}\n{text}" for name, text in texts.items())]
    return "\n".join(lines) + "\n"
