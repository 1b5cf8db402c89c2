"""Buying look after look. Only the log is remembered, so a new run goes on where any other stopped."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from secrets import token_hex

from tqdm import tqdm

from ..collect.account import Account
from ..collect.budget import money
from ..collect.buyer import SetAside
from ..collect.collector import Collector, Servers, admitted
from ..collect.pending import write_durably
from ..play import keys, settled
from ..play.match import Job, models_in
from .evidence import REWORDED, rivals_in
from .looks import Matches, jobs_in
from .queue import Cost, QueuedTest, Stated, advance_all, cost_of, refuse_new_sizes, wanted_in

MARGIN = 1.1  # of what a look must have left, over its likely cost
BAR = "{n} of {total} claims decided |{bar:20}| {desc} [{elapsed}]"


@dataclass
class Settler:
    """The account's budget covers all that the wanted models have ever cost in the `stated` designs."""

    tests: Sequence[QueuedTest]
    stated: Stated
    account: Account
    batch: bool = False
    wait: bool = False
    flex: bool = False

    def __post_init__(self) -> None:
        self.log = self.account.log
        self.named = wanted_in(sample for test in self.tests for sample in test.samples.values())
        for test in self.tests:
            test.matches = {} if test.lacks else test.matches_at(test.looks[0])
        self.firsts = self._jobs(self.tests)
        samples = {sample for _, own in self.stated.values() for sample in own.values()}
        self.designs = {each.design.name + form for each in samples for form in ("", REWORDED)}
        self.paying = [m for each in samples for m in [*each.wanted, *rivals_in(each.design)]]
        self.paying += [model for job in self.firsts for model in models_in(job)]  # those `beside`

    @property
    def spent(self) -> float:
        return self.account.bill(self.paying, self.designs).total

    @property
    def decided(self) -> int:
        return sum(test.decided for test in self.tests)

    def run(self) -> None:
        refuse_new_sizes(self.tests, self.stated, self.log)
        self._recount()
        pace = 0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 10  # seconds
        with (
            Servers() as self.servers,
            tqdm(total=len(self.tests), bar_format=BAR, mininterval=pace, miniters=0) as self.bar,
        ):
            try:
                self._run()
            finally:
                self._show()

    def _run(self) -> None:
        if self.batch:
            from ..collect.batching import Batcher  # it imports litellm
        self._judge()
        unsettled = [test for test in self.tests if test.ready or test.waiting]
        self.clients = admitted(self._jobs(unsettled), self.account.budget, self.flex)
        self._note_sizes()
        while True:
            pending = False
            if self.batch and self.account.batches:
                self._recount()
                batcher = Batcher(self.firsts + self._jobs(self.tests), self.account)
                pending = batcher.take_in(self.wait)
            self._judge()
            self._recount()
            self._show()
            if pending or not (chosen := self._choose()):
                return
            if self.batch:
                Batcher(self._jobs(chosen), self.account).run(wait=False)
            else:
                self._buy(chosen[0])

    def _judge(self) -> None:
        advance_all(self.tests, self.log)
        for test in self.tests:
            for match in [*test.played.values(), *test.matches.values()]:
                self.account.losses.add(match)

    def _show(self) -> None:
        budget = self.account.budget
        text = f"{self.account.bought:,} calls, {money(budget.spent + budget.pending)} in all"
        self.bar.set_description_str(text, refresh=False)
        self.bar.update(self.decided - self.bar.n)

    def _buy(self, test: QueuedTest) -> None:
        owing = {key: match for key, match in test.matches.items() if not match.over}
        collector = Collector(jobs_in(owing), self.account, self.clients)
        try:
            collector.run(self.servers, self._show)
        except SetAside as error:
            test.aside = str(error)  # some of its calls keep failing; other claims can go on

    def _jobs(self, tests: Sequence[QueuedTest]) -> list[Job]:
        """Their next looks, with each match once."""
        pairs = (pair for test in tests for pair in test.matches.items())
        return jobs_in({key: match for key, match in pairs if key[1] in self.named})

    def cost(self, matches: Matches) -> Cost:
        return cost_of(matches, self.log, self.batch or self.flex)

    def _recount(self) -> None:
        """The budget takes off every pending batch by itself, whoever's it is."""
        self.account.budget.spent = self.spent - self.account.budget.pending

    def _note_sizes(self) -> None:
        """Note in the log which designs may stop early, and at what size they would end."""
        news: settled.Settled = {}
        for test in (each for each in self.tests if not each.lacks):
            model = next(player for player in test.players if player.name == test.model)
            for sample in test.samples.values():
                full = sample.full[model.name]
                cells = zip(sample.design.cells, full, strict=True)
                sizes = {
                    keys.canonical(keys.factor_labels(c)): n for c, n in cells if n < max(full)
                }
                news[sample.design.logged_as, model.id, model.revision] = sizes | {"": max(full)}
        if not news.items() <= settled.read_settled(self.log.folder).items():
            now = datetime.now(UTC)
            path = self.log.write_to / f"{now:%Y%m%dT%H%M%SZ}-{token_hex(4)}{settled.SUFFIX}"
            write_durably(path, settled.as_note(news, now.isoformat(timespec="microseconds")))
        self.log.settled |= news

    def _open(self) -> list[QueuedTest]:
        """The tests that only money could hold up. The others learn why not."""
        pending = set() if self.batch else self.account.pending_keys
        for test in (each for each in self.tests if each.ready and not each.aside):
            for job in jobs_in(test.matches):
                test.aside = test.aside or self.account.losses.reason(job)
            for (design, player, *_), match in test.matches.items():
                lacking = (request for each in match.lacks.values() for request in each)
                if player not in self.named and not match.over:
                    test.aside = f"It needs {design} of {player} too: name that model as well."
                elif any(request.key in pending for request in lacking):
                    test.aside = "Its next look is pending in a batch: settle with --batch."
        return [test for test in self.tests if test.ready and not test.aside]

    def _choose(self) -> list[QueuedTest]:
        """The cheapest look that the budget is likely to finish; for a batch, all that it is."""
        costs = {test: self.cost(test.matches) for test in self._open()}

        def priority(test: QueuedTest) -> tuple[bool, float, float]:
            """A precondition's price is shared among the claims that wait for it.

            A claim that looks have left open is less likely to end at the next, so counts dearer.
            """
            matches = test.matches.values()
            begun = any(m.step and not (m.over or m.weighed) for m in matches)
            serves = 1 + sum(each.first is test for each in self.tests)
            weight = (1 + test.taken) / serves
            return not begun, weight * (costs[test].usd or 0), weight * costs[test].calls

        chosen: list[QueuedTest] = []
        wave: Matches = {}
        for test in sorted(costs, key=priority):
            cost = self.cost(wave | test.matches) if wave else costs[test]
            if not cost.usd or needs(cost) <= self.account.budget.left:
                chosen, wave = [*chosen, test], wave | test.matches
                if not self.batch:
                    break
        return chosen


def needs(cost: Cost) -> float:
    """What must be left of the budget for a look to start."""
    return MARGIN * (cost.usd or 0) + cost.reserve
