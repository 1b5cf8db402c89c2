"""Economic games played by language models. The names in `__all__` are the public API."""

from .answers.parsing import parse
from .collect.planning import plan
from .collect.runner import run
from .datasets.choices import read_choices
from .datasets.decisions import read_decisions
from .design.design import Design
from .design.prompt import Prompt
from .errors import (
    BudgetError,
    CollectionError,
    InputError,
    LLMGamesError,
    LogError,
    MissingRepliesError,
)
from .games.beauty import BeautyContest
from .games.classics import MoneyRequest, StagHunt, UnlabeledMatrix
from .games.game import Game
from .games.matrix import MatrixGame
from .games.players import (
    BestRespond,
    Copy,
    Cycle,
    Fixed,
    LevelK,
    Oppose,
    Random,
    Repeat,
    Script,
    Switch,
)
from .measure.fitting import fit
from .measure.inference import average, effect
from .measure.power import matches_needed
from .measure.surface import wording_effects
from .models.model import Model
from .notebook.study import Study
from .play.decisions import transcript

__all__ = [
    "BeautyContest",
    "BestRespond",
    "BudgetError",
    "CollectionError",
    "Copy",
    "Cycle",
    "Design",
    "Fixed",
    "Game",
    "InputError",
    "LLMGamesError",
    "LevelK",
    "LogError",
    "MatrixGame",
    "MissingRepliesError",
    "Model",
    "MoneyRequest",
    "Oppose",
    "Prompt",
    "Random",
    "Repeat",
    "Script",
    "StagHunt",
    "Study",
    "Switch",
    "UnlabeledMatrix",
    "average",
    "effect",
    "fit",
    "matches_needed",
    "parse",
    "plan",
    "read_choices",
    "read_decisions",
    "run",
    "transcript",
    "wording_effects",
]
