"""Whether the words around a label or a number make it the choice. A mark stands in its place."""

import re
from collections.abc import Sequence

MARK = "\0"
DENIAL = re.compile(
    r"\b(?:not|no|never|avoid|neither|except|but)\b|n['’]t\b|~~|[¬≠❌✗]", re.IGNORECASE
)
REASON = re.compile(r"\b(?:because|since|as (?:it|this|I)|to be (?:safe|fair))\b", re.IGNORECASE)
PRAISE = re.compile(rf"\b(?:safe|best|optimal)\b(?=[^{MARK}]*:)", re.IGNORECASE)  # in a heading
# The words that may stand beside a choice. Any other may undo it, as in 'No, I accept'.
PLAIN = frozenset(
    """i d ll m we am my our your the a an is be it will would choose chooses chosen pick play for
    select selected go going with name guess say to final answer choice decision response number
    amount value action move option strategy row column about around approximately approx roughly
    exactly so therefore thus of this round text please
    shekel shekels nis ils dollar dollars usd euro euros eur pound pounds gbp point points token
    tokens coin coins cent cents unit units ecu""".split()
)
STEM = 5  # the letters by which 'contribute' and 'contribution' are one word


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def are_plain(text: str, deeds: Sequence[str]) -> bool:
    """Giving 70 is not taking 70, so of such words only a game's own `deeds` count."""
    stems = {word[:STEM] for deed in deeds for word in words(deed)}
    return all(word in PLAIN or word[:STEM] in stems for word in words(text))


def only_states(marked: str, deeds: Sequence[str]) -> bool:
    """Whether it states a choice, and then at most gives a reason."""
    statement, *reasons = REASON.split(marked)
    if DENIAL.search(marked) or "?" in statement or MARK in "".join(reasons):
        return False
    return are_plain(PRAISE.sub("", statement), deeds)
