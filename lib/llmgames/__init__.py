"""Economic games played by language models. The names in `__all__` are the public API."""

from . import table
from .answers.parsing import parse
from .answers.stages import Belief, Notes, Talk
from .collect.planning import plan
from .collect.rewording import reword
from .collect.runner import run, tournament
from .datasets.decisions import read_choices, read_decisions
from .design.design import Design
from .design.factors import Usual
from .design.prompt import Prompt
from .errors import (
    BudgetError,
    CollectionError,
    InputError,
    LLMGamesError,
    LogError,
    MissingRepliesError,
)
from .exhibits import draw
from .exhibits.plot import heat_map, plot
from .exhibits.scoreboard import scoreboard
from .games.beauty import BeautyContest
from .games.chance import Continue
from .games.classics import MoneyRequest, StagHunt, UnlabeledMatrix
from .games.game import Game
from .games.matrix import MatrixGame
from .games.players import (
    BestRespond,
    Copy,
    Cycle,
    Fixed,
    Grim,
    LevelK,
    Oppose,
    Random,
    Repeat,
    Script,
    Switch,
)
from .games.rules import Rules
from .games.social import Dictator, PublicGoods, Trust, Ultimatum
from .labelling import as_decisions
from .measure.claim import Claim
from .measure.fitting import fit
from .measure.inference import Loss, average, effect
from .measure.intervals import Published
from .measure.intervals import interval_of as interval
from .measure.judging import verdicts_of as judge
from .measure.power import matches_needed
from .measure.scores import scores
from .measure.surface import wording_effects
from .models.model import Model
from .play.decisions import transcript
from .study.study import Study

__all__ = [
    "BeautyContest",
    "Belief",
    "BestRespond",
    "BudgetError",
    "Claim",
    "CollectionError",
    "Continue",
    "Copy",
    "Cycle",
    "Design",
    "Dictator",
    "Fixed",
    "Game",
    "Grim",
    "InputError",
    "LLMGamesError",
    "LevelK",
    "LogError",
    "Loss",
    "MatrixGame",
    "MissingRepliesError",
    "Model",
    "MoneyRequest",
    "Notes",
    "Oppose",
    "Prompt",
    "PublicGoods",
    "Published",
    "Random",
    "Repeat",
    "Rules",
    "Script",
    "StagHunt",
    "Study",
    "Switch",
    "Talk",
    "Trust",
    "Ultimatum",
    "UnlabeledMatrix",
    "Usual",
    "as_decisions",
    "average",
    "draw",
    "effect",
    "fit",
    "heat_map",
    "interval",
    "judge",
    "matches_needed",
    "parse",
    "plan",
    "plot",
    "read_choices",
    "read_decisions",
    "reword",
    "run",
    "scoreboard",
    "scores",
    "table",
    "tournament",
    "transcript",
    "wording_effects",
]
