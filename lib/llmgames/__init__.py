"""Economic games played by language models. The names in `__all__` are the public API."""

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
from .games.players import BestRespond, Copy, Cycle, Fixed, LevelK, Oppose, Random, Repeat, Script, Switch
from .models.model import Model
from .play.design import Design
from .play.parsing import parse
from .play.prompt import Prompt
from .play.runner import run
