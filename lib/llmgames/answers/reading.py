"""The one action that a short answer names. What is ambiguous is `unreadable`, never guessed."""

import re
import unicodedata
from dataclasses import dataclass
from math import isfinite

from ..files.numerals import NUMBER, readings
from ..games.game import Choice, Game, other_seat
from .wording import MARK, REMARK, label_in, mentions, only_states, words

LONGEST_ANSWER = 500
VAGUE = re.compile(
    r"""\b(?:or|half|halves|thirds?|quarters?|fifths?|tenths?|tens|dozen|hundred|thousand|[mb]illion|k|per\ ?cent|pct
        |squared|twice|less|more|lower|higher|plus|minus)\b
    | [<>≤≥^±√%‰×] | \d(?:k|m|x|st|nd|rd|th)\b | \d\ ?\+
    | [(\[](?:\d+,\d\d?|0,\d+)[)\]]  # a pair, such as (100,0)""",
    re.IGNORECASE | re.VERBOSE,
)
# In tags, the word after a number is its unit, unless it counts something else or says whose it is.
NO_UNIT = r"""player|people|person|participant|opponent|other|rival|round|level|step|time|left|my
    |mine|me\b|self|kept|keep|retain|remain|take|withh|back|own\b|stay|h[eo]ld|private|\w+(?:ed|ing)\b"""
UNIT = re.compile(rf"{MARK}\ ?(?!{NO_UNIT})[^\W\d]+", re.IGNORECASE | re.VERBOSE)


@dataclass(frozen=True, slots=True)
class Reading:
    """`choice` is None unless `status` is `valid`. `steps` holds a trace's choices, in order."""

    choice: Choice
    status: str
    steps: tuple[Choice, ...] | None = None


UNREADABLE, ILLEGAL = Reading(None, "unreadable"), Reading(None, "illegal")
TRUNCATED, REFUSED = Reading(None, "truncated"), Reading(None, "refused")


def amounts(game: Game, seat: int) -> range | None:
    """A seat's actions, if they are a range that is shown as it is, and so need not be searched."""
    actions = game.actions(seat)
    if isinstance(actions, range) and all(game.label(a) == str(a) for a in actions[:2]):
        return actions
    return None


def counts(game: Game, seat: int) -> bool:
    """Whether the model is asked for a number."""
    if amounts(game, seat):
        return True
    return game.numeric(seat) and all(readings(game.label(a)) for a in game.actions(seat))


def read_answer(text: str, game: Game, seat: int = 1, bare: bool = False) -> Reading:
    """The one action that a short answer names. It is `bare` if no tags or JSON mark it out."""
    text = text.strip()
    if len(text) > LONGEST_ANSWER or MARK in text:
        return UNREADABLE
    own = {} if amounts(game, seat) else {game.label(a): a for a in game.actions(seat)}
    if text in own:
        return Reading(own[text], "valid")
    text = re.sub(r"\\(?:boxed|text\w*|math\w*|approx)", " ", text).replace("{,}", ",")
    if counts(game, seat):
        return read_number(text, game, seat, bare)
    text = unicodedata.normalize("NFKC", text)
    text = text if "−" in "".join(own) else text.replace("−", "-")
    if (label := label_in(text, list(own), game.deeds(seat), bare)) is not None:
        return Reading(own[label], "valid")
    if mentions(text, list(own))[0]:
        return UNREADABLE
    others = [game.label(action) for action in game.actions(other_seat(seat))]
    letter = all(len(label) == 1 for label in own) and [len(w) for w in words(text)] == [1]
    return ILLEGAL if (letter and not bare) or label_in(text, others, (), bare) else UNREADABLE


def read_number(text: str, game: Game, seat: int, bare: bool) -> Reading:
    text = unicodedata.normalize("NFKC", re.sub("[⁰¹²³⁴-⁹¼-¾⅐-⅞]", "^", text))
    text = re.sub(r"\\d?frac\{([^{}]*)\}\{([^{}]*)\}", r"\1/\2", re.sub("[−–]", "-", text))
    text = re.sub(r"-[$€£₪]", "-", text.replace("\\,", " ").replace("⁄", "/"))
    numbers, marked = NUMBER.findall(text), NUMBER.sub(MARK, text)
    if VAGUE.search(text) or re.search(rf"[^\W\d]{MARK}", marked):
        return UNREADABLE
    stated = marked if bare else REMARK.sub(" because ", UNIT.sub(MARK, marked))
    if not only_states(stated, game.deeds(seat)):
        return UNREADABLE
    if len(numbers) == 2 and re.search(rf"{MARK}\s*/\s*{MARK}", marked):
        return read_quotient(numbers[0], numbers[1], game, seat)
    if len(numbers) != 1 or re.search(r"/|\d-[^\W\d]", text):  # as in #DIV/0! or 3-Feb
        return UNREADABLE
    found = readings(numbers[0])
    english = "." in found and ("." in numbers[0] or numbers[0].endswith(",000"))
    if english and not numbers[0].endswith(".000"):  # 1.000 may be a thousand
        return judge({found["."]}, game, seat)
    return judge(set(found.values()), game, seat)


def read_quotient(over: str, under: str, game: Game, seat: int) -> Reading:
    """Only a part of a whole interval, as in 100/4. Other slashes split a pie, or mean 'out of'."""
    tops = readings(over).values()
    if game.actions(seat) or not re.fullmatch("[2-9]", under):
        return UNREADABLE
    if any(top < game.bounds[1] or top + int(under) == 100 for top in tops):
        return UNREADABLE
    return judge({top / int(under) for top in tops}, game, seat)


def judge(values: set[float], game: Game, seat: int) -> Reading:
    """Of the values that a number may stand for, the only legal one."""
    if not (values := {value for value in values if isinstance(value, int) or isfinite(value)}):
        return UNREADABLE
    legal: list[Choice]
    if whole := amounts(game, seat):
        legal = [int(value) for value in values if value % 1 == 0 and int(value) in whole]
    elif actions := game.actions(seat):
        legal = [action for action in actions if readings(game.label(action))["."] in values]
    else:
        legal = [float(value) for value in values if game.legal(value, seat)]
    return Reading(legal[0], "valid") if len(legal) == 1 else UNREADABLE if legal else ILLEGAL
