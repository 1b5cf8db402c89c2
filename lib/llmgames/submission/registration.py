"""`llmgames register`: what a notebook fixed beforehand, and how a later build departs from it."""

import json
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from math import isfinite
from pathlib import Path
from typing import Any

from ..design.condition import Condition
from ..design.design import Design
from ..errors import InputError
from ..exhibits.writing import write_whole
from ..games.matrix import MatrixGame
from ..games.players import Script
from ..models.model import Model
from ..play.keys import canonical, digest
from ..settling.evidence import REWORDED
from ..settling.looks import SequentialTest, confidence_of, is_settled
from ..settling.queue import precondition, queued, wanted_in
from ..study.plan import Plan
from .contents import filled, refuse_secrets
from .source import code_of, helpers_of, plain, source_of

FORMAT = 2
FOLDER = Path("data/registrations")
SETTINGS = "id revision params max_tokens answer temperature logprobs structure seed max_steps"
PROTOCOL = "temperature rounds history subjects matching memory stages retries"
# Format 1 has no hash of helpers, and its hashes of a design rest on the code of its day.
FORMAT_1 = "a registration of format 1 cannot be compared in helpers, settings or requests"
Facts = dict[str, Any]


def of_claim(plan: Plan, name: str) -> Facts:
    owner = plan.known_claims[name]
    claim, measure = owner.claims[name], owner.measures[name]
    thresholds = {"above": claim.above, "below": claim.below, "small": claim.small}
    return {
        "test": claim.test,
        "cells": "; ".join(cells_of(design, labels) for design, labels in claim.on.items()),
        "thresholds": ", ".join(f"{name} {x}" for name, x in thresholds.items() if isfinite(x)),
        "precondition": precondition(claim) or "none",
        "measure": measure,
        "helpers": helpers_of([claim.measure], measure),
    }


def cells_of(design: str, labels: Mapping[str, Sequence[Any]]) -> str:
    limits = [f"{factor} is {' or '.join(map(str, own))}" for factor, own in labels.items()]
    return f"{design}, where {' and '.join(limits)}" if limits else f"all of {design}"


def of_design(design: Design) -> Facts:
    """All but its size, which the looks give."""
    examples = {id(condition.prompt): condition for condition in design.conditions}.values()
    texts = [condition.prompt.as_file() for condition in examples]
    texts += [design.worded(c, v).prompt.as_file() for c in examples for v in design.versions]
    for name, levels in design.levels.items():
        own = [f"{label}: {text}" for label, text in levels.items() if text != str(label)]
        texts += [f"--- FACTOR {name}\n" + "\n".join(own)] if own else []
    used = {id(each): each for c in design.conditions for each in (c.game, c.against)}.values()
    code = [*map(code_of, used), source_of(design.parser) if design.parser else ""]
    requests = [[c.messages((), seat) for seat in c.seats] for c in design.conditions]
    shared = design.answer, design.explain, design.balance, design.personas
    return {
        "settings": digest(plain([shared, *map(settings_of, design.conditions)])),
        "prompts": list(dict.fromkeys(texts)),
        "code": [text for text in dict.fromkeys(code) if text],
        "helpers": helpers_of([*map(type, used), design.parser], "\n\n".join(code)),
        "requests": digest(canonical(requests)),
    }


def settings_of(condition: Condition) -> list[object]:
    """How a cell is played and paid, whether or not its prompt says so."""
    game, rival = condition.game, condition.against
    rules: object = game
    if isinstance(game, MatrixGame):
        pairs = [(a, b) for a in game.actions(1) for b in game.actions(2)]
        rules = [(a, b, game.payoff(a, b, 1), game.payoff(b, a, 2)) for a, b in pairs]
    against: object = of_model(rival) if isinstance(rival, Model) else rival
    if isinstance(rival, Script):
        against = rival, rival.reads(condition.cell)
    protocol = [getattr(condition, name) for name in PROTOCOL.split()]
    return [dict(condition.cell), rules, against, *protocol]


def of_model(model: Model) -> Facts:
    return model.model_dump(mode="json", include=set(SETTINGS.split()))


def of_looks(test: SequentialTest) -> Facts:
    matches = [
        sum(len(own) for cells in look.values() for own in cells.values()) for look in test.looks
    ]
    beside = test.claim.beside.get(test.model)
    return {"matches": matches, "confidence": confidence_of(test.looks), "beside": beside}


def in_looks(model: str, reworded: bool) -> str:
    """What a model's looks are filed under."""
    return model + REWORDED if reworded else model


def register(plan: Plan, one_wording: bool = False) -> Path:
    """Write the page and its facts. Neither is ever replaced."""
    tests = queued(plan.stated(None, one_wording), list(plan.claims))
    samples = {each.design.logged_as: each for test in tests for each in test.samples.values()}
    designs = {name: sample.design for name, sample in samples.items()}
    models = wanted_in(samples.values())
    fixed: Facts = {
        "claims": {test.claim.name: of_claim(plan, test.claim.name) for test in tests},
        "designs": {name: of_design(design) for name, design in designs.items()},
        "models": {name: of_model(model) for name, model in models.items()},
        "looks": {test.claim.name: {} for test in tests},
    }
    for test in tests:
        fixed["looks"][test.claim.name][in_looks(test.model, test.reworded)] = of_looks(test)
    page, stamp = plan.root / FOLDER / f"{plan.notebook}.md", digest(canonical(fixed))
    if earlier := registered(plan.root, plan.notebook):
        if not same_in_all(earlier["fixed"], json.loads(canonical(fixed))):
            raise InputError(
                f"{plan.notebook} was registered on {earlier['day']}, and has changed since. Builds "
                f"say how. To register it afresh, first move {page} and its .json elsewhere."
            )
        return page
    logged = {
        name: sum(
            plan.log.usage[d.logged_as, model.id, model.revision].replies for d in designs.values()
        )
        for name, model in models.items()
    }
    facts = {"format": FORMAT, "notebook": plan.notebook, "day": f"{datetime.now(UTC):%Y-%m-%d}"}
    facts |= {"hash": stamp, "logged": logged, "fixed": fixed}
    text = filled("registration.md", designs=designs, described=described, **facts)
    refuse_secrets({page.name: text.encode()}, list(models.values()))
    write_whole(page, text)
    write_whole(
        page.with_suffix(".json"), json.dumps(facts | {"page": words_of(page)}, indent=1) + "\n"
    )
    return page


def same_in_all(then: Facts, now: Facts) -> bool:
    """In the parts that were registered, of which format 1 has fewer."""
    for kind in "claims", "designs", "models":
        if then[kind].keys() != now[kind].keys():
            return False
        for name, parts in then[kind].items():
            if changed(parts, now[kind][name]):
                return False
    return bool(then["looks"] == now["looks"])


def changed(then: Facts, now: Facts) -> list[str]:
    return [part for part in then if then[part] != now[part]]


def described(design: Design) -> list[str]:
    settings = [line.strip() for line in repr(design).splitlines()[1:]]
    return [line for line in settings if not line.startswith("trials a cell")]


def words_of(page: Path) -> str:
    """A hash that another system's line endings leave as it is."""
    return digest(" ".join(page.read_text("utf-8", "replace").split()))


def registered(root: Path, notebook: str) -> Facts | None:
    """Its facts, once they and their page are seen to be whole."""
    page, path = root / FOLDER / f"{notebook}.md", root / FOLDER / f"{notebook}.json"
    cure = "Restore it, or move all that is left of this registration elsewhere."
    if not (page.exists() or path.exists()):
        return None
    for file in page, path:
        if not file.exists():
            raise InputError(f"{notebook} was registered, but {file} is missing. {cure}")
    try:
        facts = dict(json.loads(path.read_bytes()))
        if facts["format"] > FORMAT:
            raise InputError(f"{path} is from a newer llmgames. Upgrade.")
        intact = facts["hash"] == digest(canonical(facts["fixed"]))
    except (json.JSONDecodeError, UnicodeError, KeyError, TypeError):
        intact = False
    if not intact:
        raise InputError(f"{path} does not match its hash. {cure}")
    if facts["format"] == 1:
        for design in facts["fixed"]["designs"].values():
            del design["settings"], design["play"]
    if not (shows(page, facts) if facts["format"] == 1 else facts.get("page") == words_of(page)):
        raise InputError(f"{page} was cut short or edited after it was written. {cure}")
    return facts


def shows(page: Path, facts: Facts) -> bool:
    """Format 1 has no hash of its page, which must then hold what it was written from."""
    text, fixed = " ".join(page.read_text("utf-8", "replace").split()), facts["fixed"]
    parts = [facts["hash"]]
    for claim in fixed["claims"].values():
        parts += [claim["measure"], f"Thresholds: {claim['thresholds']} -"]
    parts += [part for each in fixed["designs"].values() for part in each["prompts"] + each["code"]]
    requests = text.count("The first request of its first cell: [")
    return requests >= len(fixed["designs"]) and all(" ".join(p.split()) in text for p in parts)


def standings(plan: Plan, verdicts: Sequence[Facts]) -> list[str]:
    """If the plan was registered, say in each of its own `verdicts` how it stands to that.

    Gives the registered claims that it no longer has.
    """
    if (facts := registered(plan.root, plan.notebook)) is None:
        return []
    fixed = facts["fixed"]
    known = {
        r.design.logged_as: r.design for name in plan.known_claims for r in plan.evidence(name)
    }
    designs = {name: of_design(known[name]) for name in fixed["designs"] if name in known}
    for row in verdicts:
        said = [standing(plan, row["claim"], row["model"], row["reworded"], fixed, designs)]
        if facts["format"] == 1 and row["claim"] in fixed["claims"]:
            said.append(FORMAT_1)
        row["registration"] = "; ".join(said)
    return [name for name in fixed["claims"] if name not in plan.known_claims]


def standing(
    plan: Plan, name: str, model: str, reworded: bool, fixed: Facts, designs: Facts
) -> str:
    if name not in fixed["claims"]:
        return "new"
    claim, then = plan.known_claims[name].claims[name], fixed["claims"][name]
    changes = changed(then, of_claim(plan, name))
    if "thresholds" in changes:
        changes[changes.index("thresholds")] += f" (were {then['thresholds']})"
    forms = plan.forms(claim)
    reworded = reworded if reworded in forms else not reworded
    samples = {design: replay.sample for design, replay in forms[reworded].items()}
    for design in sorted({each.design.logged_as for each in samples.values()} & designs.keys()):
        parts = changed(fixed["designs"][design], designs[design])
        causes = [part for part in parts if part != "requests"]
        changes += [f"{part} of {design}" for part in causes or parts]
    first = None if "precondition" in changes else precondition(claim)
    if first and standing(plan, first, model, reworded, fixed, designs).startswith("changed"):
        changes.append("precondition")
    looks = fixed["looks"][name].get(in_looks(model, reworded))
    if not looks and in_looks(model, not reworded) in fixed["looks"][name]:
        changes.append("wordings")
        return f"changed: {', '.join(changes)}"
    settled = is_settled(claim, model, samples)
    if looks:
        asked = [m for sample in samples.values() for m in sample.models if m.name == model]
        same = asked and of_model(asked[0]) == fixed["models"][model]
        if not same or looks["beside"] != claim.beside.get(model):
            changes.append("model")
        now = of_looks(SequentialTest(claim, model, samples))
        if settled and any(now[part] != looks[part] for part in ("matches", "confidence")):
            changes.append("looks")
    said = f"changed: {', '.join(changes)}" if changes else "as registered"
    if not looks:
        return f"{said}; this model was not registered"
    return said if settled else f"{said}; judged at a fixed size, not by looks"
