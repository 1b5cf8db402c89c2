"""The one rule by which `collect` and `settle` stop buying replies that are of no use."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import islice

from ..errors import CollectionError
from ..models.model import Model
from ..play.log import Log
from ..play.match import Job, Match, models_in

FIRST_REPLIES = 10  # a share is taken of at least so many decisions
FIRST_LOSSES = 3  # from which their rate is judged
LONG_MATCH = 10  # decisions
SHOWN = 600  # characters from the end of an unusable reply


@dataclass
class Tally:
    """One model's decisions in one design."""

    decisions: int = 0
    lost: Counter[str] = field(default_factory=Counter)  # by status
    examples: dict[str, str] = field(default_factory=dict)  # a reply of each status
    warned: bool = False


class Losses:
    def __init__(self, log: Log) -> None:
        self.log = log
        self._tallies = defaultdict[str, dict[str, Tally]](lambda: defaultdict(Tally))
        self._counted = Counter[tuple[str, str, str, str, int]]()  # decisions, by match

    def tally(self, design: str, player: str) -> Tally:
        return self._tallies[player].get(design) or Tally()

    def add(self, match: Match) -> None:
        """Count its decisions so far. Each counts once, however often its match is replayed."""
        lineup, made, design = match.lineup, match.made, match.design.logged_as
        name = design, lineup.player.name, lineup.rival.name, str(match.condition.cell), match.trial
        for (_, subject, _), decision in islice(made.items(), self._counted[name], None):
            self._counted[name] += 1
            tally = self._tallies[lineup.player_of(subject).name][design]
            tally.decisions += 1
            if (status := decision.reading.status) != "valid":
                tally.lost[status] += 1
                tally.examples[status] = decision.reply or ""
        if match.condition.builds and not (match.over or match.condition.retries):
            for player in lineup.player, lineup.rival:
                self._foresee(match, player.name)

    def _foresee(self, match: Match, player: str) -> None:
        """Warns once for a design, if unusable replies come so often that most matches will end."""
        tally, condition = self.tally(match.design.logged_as, player), match.condition
        if tally.warned or tally.lost.total() < FIRST_LOSSES:
            return
        size = condition.decisions // (1 if condition.against == "self" else condition.present)
        rate = tally.lost.total() / tally.decisions
        finish = (1 - rate) ** size
        if size >= LONG_MATCH and finish < 0.5:
            tally.warned = True
            warnings.warn(
                f"In design {match.design.name}, {rate:.1%} of the replies of {player} are unusable so "
                f"far, and one such ends a match of {size:,} decisions. At that rate {finish:.0%} of "
                "matches will finish. Stop, and give the design retries=2: what is bought is kept.",
                stacklevel=1,
            )

    def too_many(self, design: str, model: Model) -> bool:
        return mostly_lost([self.tally(design, model.name)], model)

    def reason(self, job: Job) -> str:
        """Why no more is bought for this job, if so. It is an error if that goes for a whole model."""
        for model in models_in(job):
            own = self._tallies[model.name]
            failing = [name for name in own if mostly_lost([own[name]], model, at_least=1)]
            if len(failing) > len(own) / 2 and mostly_lost(own.values(), model):
                worst = max(failing, key=lambda name: own[name].lost.total())
                raise CollectionError(self._explain(worst, model))
            if self.too_many(job[0].design.logged_as, model):
                return self._explain(job[0].design.logged_as, model)
        return ""

    def _explain(self, design: str, model: Model) -> str:
        tally = self.tally(design, model.name)
        ((status, count),) = tally.lost.most_common(1)
        categories = self.log.usage[design, model.id, model.revision].categories
        cure = "Change its answer format or the prompt, or give the design a `parser`."
        if status == "truncated":
            cure = (
                f"They were cut off at max_tokens={model.max_tokens + model.thinking_tokens}. Raise "
                "it for this model; the replies that it gave under the old cap are then asked again."
            )
        elif status == "refused" and categories:
            cure = f"The provider's category: {', '.join(sorted(categories))}. Change the prompt."
        example = tally.examples[status][-SHOWN:]
        return (
            f"{tally.lost.total():,} of {tally.decisions:,} replies of {model.name} in {design} are "
            f"unusable, so no more are bought; {count:,} are {status}"
            f"{f', and one ends {example!r}' if example else ''}. {cure} To buy them all the same, "
            "give the model most_unusable = 1."
        )


def mostly_lost(tallies: Collection[Tally], model: Model, at_least: int = FIRST_REPLIES) -> bool:
    decisions = max(at_least, sum(tally.decisions for tally in tallies))
    return sum(tally.lost.total() for tally in tallies) > model.most_unusable * decisions


def begins_small(decided: int, ready: int) -> bool:
    """Whether a design with so many decisions made, and calls ready, needs a small batch first."""
    return decided <= FIRST_REPLIES // 2 and ready > 2 * FIRST_REPLIES
