"""The one rule by which `collect` and `settle` stop buying replies that are of no use."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import islice

from ..errors import CollectionError
from ..models.model import Model
from ..play.log import Log
from ..play.match import Job, Match, models_in

FIRST_REPLIES = 10  # a share is taken of at least so many decisions
SHOWN = 600  # characters from the end of an unusable reply


@dataclass
class Tally:
    """One model's decisions in one design."""

    decisions: int = 0
    lost: Counter[str] = field(default_factory=Counter)  # by status
    examples: dict[str, str] = field(default_factory=dict)  # a reply of each status


class Losses:
    def __init__(self, log: Log) -> None:
        self.log = log
        self.tallies = defaultdict[str, dict[str, Tally]](lambda: defaultdict(Tally))
        self._counted = Counter[tuple[str, str, str, str, int]]()  # decisions, by match

    def add(self, match: Match) -> None:
        """Count its decisions so far. Each counts once, however often its match is replayed."""
        lineup, made, design = match.lineup, match.progress.made, match.design.logged_as
        if not made:
            return
        name = design, lineup.player.name, lineup.rival.name, str(match.condition.cell), match.trial
        for (_, subject, _), decision in islice(made.items(), self._counted[name], None):
            self._counted[name] += 1
            tally, status = (
                self.tallies[lineup.player_of(subject).name][design],
                decision.reading.status,
            )
            tally.decisions += 1
            if status != "valid":
                tally.lost[status] += 1
                tally.examples[status] = decision.reply or ""

    def too_many(self, design: str, model: Model) -> bool:
        return mostly_lost([self.tallies[model.name].get(design, Tally())], model)

    def reason(self, job: Job) -> str:
        """Why no more is bought for this job, if so. It is an error if that goes for a whole model."""
        for model in models_in(job):
            own = self.tallies[model.name]
            failing = [name for name in own if mostly_lost([own[name]], model, at_least=1)]
            if len(failing) > len(own) / 2 and mostly_lost(list(own.values()), model):
                worst = max(failing, key=lambda name: own[name].lost.total())
                raise CollectionError(self._explain(worst, model))
            if self.too_many(job[0].design.logged_as, model):
                return self._explain(job[0].design.logged_as, model)
        return ""

    def _explain(self, design: str, model: Model) -> str:
        tally = self.tallies[model.name][design]
        ((status, count),) = tally.lost.most_common(1)
        categories = self.log.usage[design, model.id, model.revision].categories
        cure = "Change its answer format, or the prompt."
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


def mostly_lost(tallies: list[Tally], model: Model, at_least: int = FIRST_REPLIES) -> bool:
    decisions = max(at_least, sum(tally.decisions for tally in tallies))
    return sum(tally.lost.total() for tally in tallies) > model.most_unusable * decisions
