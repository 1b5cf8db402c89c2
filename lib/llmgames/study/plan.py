"""What a notebook declares: its designs and claims. Replays and verdicts follow when they are asked for."""

import os
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from ..collect.runner import OFFLINE
from ..errors import InputError, unknown
from ..measure.claim import Claim
from ..measure.judging import Judged, in_turn
from ..play import log_files
from ..play.log import Log
from ..settling.evidence import needed
from ..settling.queue import Stated, precondition
from ..submission.source import source_of
from . import imports
from .declared import DeclaredDesign
from .replaying import Replay, replay
from .verdicts import verdicts_on


@dataclass(eq=False)
class Plan:
    notebook: str
    root: Path
    log: Log
    given: dict[str, object] = field(default_factory=dict)  # parameters other than its defaults
    declared: list[DeclaredDesign] = field(default_factory=list)
    claims: dict[str, Claim] = field(default_factory=dict)
    measures: dict[str, str] = field(default_factory=dict)  # each claim's, as text
    cited: list[pd.DataFrame] = field(default_factory=list)
    recalled: dict[str, "Plan"] = field(default_factory=dict)
    _replays: dict[DeclaredDesign, Replay] = field(default_factory=dict)
    _judged: dict[str, dict[bool, Judged]] = field(default_factory=dict)
    _files: object = None  # as they were for those replays and verdicts

    @property
    def designs(self) -> dict[str, DeclaredDesign]:
        """Of two with one name, the later."""
        return {each.design.name: each for each in self.declared}

    @property
    def family(self) -> list["Plan"]:
        """This plan, and all that it recalls, directly or not."""
        others = [plan for each in self.recalled.values() for plan in each.family]
        return list(dict.fromkeys([self, *others]))

    @property
    def known_designs(self) -> dict[str, DeclaredDesign]:
        return {name: each for plan in self.family[::-1] for name, each in plan.designs.items()}

    @property
    def known_claims(self) -> dict[str, "Plan"]:
        """The plan that each belongs to."""
        return {name: plan for plan in self.family[::-1] for name in plan.claims}

    @property
    def has_read(self) -> bool:
        """Whether it, or a plan that it recalls, has replayed anything."""
        return any(plan._files for plan in self.family)

    def add_design(self, new: DeclaredDesign) -> None:
        self.declared = [*(each for each in self.declared if not each.asks_as(new)), new]
        self._replays = {k: v for k, v in self._replays.items() if k in self.declared or k.derived}

    def add_claim(self, claim: Claim) -> list[Claim]:
        """Gives the claim, after any precondition that came with it."""
        if not isinstance(claim, Claim):
            raise InputError(f"`judge` takes one lg.Claim after another, not {claim!r}.")
        needed(claim, {name: each.design for name, each in self.known_designs.items()})
        added, first = [], precondition(claim)
        if first is not None and first not in self.known_claims:
            if not isinstance(claim.requires, Claim):
                raise unknown("precondition", first, self.known_claims, f"claim {claim.name!r}")
            added = self.add_claim(claim.requires)
        self.claims[claim.name], self.measures[claim.name] = claim, source_of(claim.measure)
        self._judged.pop(claim.name, None)
        return [*added, claim]

    def replay(self, name: str) -> Replay:
        """Of a design of its own, or a recalled one."""
        if name not in self.designs:
            return next(plan for plan in self.family if name in plan.designs).replay(name)
        return self.replay_of(self.designs[name])

    def replay_of(self, declared: DeclaredDesign) -> Replay:
        self._refresh()
        if declared not in self._replays:
            self._replays[declared] = replay(declared, self.root, self.log)
        return self._replays[declared]

    def replays_of(self, declared: DeclaredDesign) -> list[Replay]:
        """As it was declared, and then over wordings, if the log has any of that form."""
        found = [self.replay_of(declared)]
        if found[0].reworded and declared.reworded:
            found.append(self.replay_of(declared.reworded))
        return found

    def replays(self, name: str) -> list[Replay]:
        """The same, of a design of its own or a recalled one."""
        plan = next(plan for plan in self.family if name in plan.designs)
        return plan.replays_of(plan.designs[name])

    def forms(self, claim: Claim) -> dict[bool, dict[str, Replay]]:
        """Its designs' replays, by whether all are reworded. Those that are come first."""
        forms = [{name: self.replays(name)[end] for name in claim.on} for end in (-1, 0)]
        return {all(each.design.versions for each in form.values()): form for form in forms}

    def judge(self, name: str) -> Judged:
        """A claim of its own, or a recalled one. A verdict over wordings stands before one in one."""
        return in_turn(list(self.judge_forms(name).values()))

    def judge_forms(self, name: str) -> dict[bool, Judged]:
        if name not in self.claims:
            return self.known_claims[name].judge_forms(name)
        self._refresh()
        if name not in self._judged:
            claim, found = self._as_declared(name), {}
            firsts = self.judge_forms(first) if (first := precondition(claim)) else {}
            for reworded, replays in self.forms(claim).items():
                alike_first = [firsts[form] for form in (reworded, not reworded) if form in firsts]
                before = in_turn(alike_first) if firsts else None
                found[reworded] = verdicts_on(claim, replays, before, self.log)
            self._judged[name] = found
        return self._judged[name]

    def verdicts(self) -> list[pd.DataFrame]:
        """Its own claims', and those that it cites."""
        return [*(self.judge(name).verdicts for name in self.claims), *self.cited]

    def evidence(self, name: str) -> list[Replay]:
        """All that a claim's verdicts rest on, its preconditions' included."""
        plan = self.known_claims[name]
        claim = plan.claims[name]
        earlier = plan.evidence(first) if (first := precondition(claim)) else []
        return [*earlier, *(each for design in claim.on for each in plan.replays(design))]

    def stated(self, size: str | None = None, one_wording: bool = False) -> Stated:
        """Its claims and the recalled ones, to settle. The last look has its trials, or `size`'s."""
        self.log.load()
        every = [each for plan in self.family for each in plan.designs.values()]
        used = {name for plan in self.family for claim in plan.claims.values() for name in claim.on}
        samples = {
            each: each.to_settle(self.root, self.log, size, each.name in used and not one_wording)
            for each in every
        }
        stated = {}
        for name, plan in self.known_claims.items():
            own = {design: samples[each] for design, each in plan.known_designs.items()}
            stated[name] = plan._as_declared(name), own
        return stated

    def _as_declared(self, name: str) -> Claim:
        claim = self.claims[name]
        if source_of(claim.measure) != self.measures[name]:
            raise claim.fault(
                "a name that its measure uses was given another value after the claim was declared. "
                "Use a new name there, or declare the claim again."
            )
        return claim

    def _refresh(self) -> None:
        """Forget what was worked out before replies or imports arrived. A command looks once."""
        if self._files and os.environ.get(OFFLINE):
            return
        log, stored = self.log.load(), (self.root / imports.FOLDER).glob("*.json")
        times = {path: path.stat().st_mtime_ns for path in stored}
        files = log_files.sizes(log.folder), repr(log.settled), times
        if files != self._files:
            self._files, self._replays, self._judged = files, {}, {}
