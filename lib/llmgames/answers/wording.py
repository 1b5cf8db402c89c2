"""Whether a short answer plainly states a label or a number. A mark stands in its place.

So a label's own words never count against it.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from os.path import commonprefix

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
    exactly so therefore thus of this round ok okay sure here ve decided selection""".split()
)
UNITS = frozenset(
    """shekel shekels nis ils dollar dollars usd euro euros eur pound pounds gbp point points token
    tokens coin coins cent cents unit units ecu text please""".split()
)
POSSESSION = re.compile(
    rf"\b(?:my|our) (?:amount|{'|'.join(sorted(UNITS))}|$)"
)  # may be what is kept
AFTERTHOUGHT = re.compile(r"[,;.!:(—–\n-].*", re.DOTALL)
# In tags or JSON it counts as a reason, as in 'Stag. It pays more', unless it says who gets what.
REMARK = re.compile(
    rf"""[,;.!:(—–\n-]\s*(?=(?:it|this|that|the|an?|to|reason|reasoning|explanation)\b)
    (?!.*(?:{MARK}|\b(?:(?:I|me|we|us|rest)\b|my|mine|self|they|their|other|opponent|rival|partner
    |kept|keep|retain|remain|take|withh|back|own|stay|h[eo]ld|save|left|private)))""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
STEM = 5  # the letters by which 'contribute' and 'contribution' are one word
HEDGE = re.compile(r"\bor\b|[/%]", re.IGNORECASE)
# What may follow a label in its clause. In 'No answer', the first word is no choice.
SEQUEL = r"(?:is|it|for|this|please|as|because|since)\b"
QUALIFIES = re.compile(rf"(?<!\bthe ){MARK} +(?!{SEQUEL})[\w{MARK}]", re.IGNORECASE)


def words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def are_plain(text: str, deeds: Sequence[str]) -> bool:
    """Giving 70 is not taking 70, so of such words only a game's own `deeds` count."""
    stems = {word[:STEM] for deed in deeds for word in words(deed)}
    if POSSESSION.search(" ".join([*words(text), ""])):
        return False
    return all(word in PLAIN or word in UNITS or word[:STEM] in stems for word in words(text))


def only_states(marked: str, deeds: Sequence[str]) -> bool:
    """Whether it states a choice, and then at most gives a reason."""
    statement, *reasons = REASON.split(marked)
    if DENIAL.search(marked) or "?" in statement or MARK in "".join(reasons):
        return False
    afterthought = AFTERTHOUGHT.search(statement.rpartition(MARK)[2])
    if afterthought and not UNITS.issuperset(words(afterthought[0])):  # as in "No, I'll go for it"
        return False
    return are_plain(PRAISE.sub("", statement), deeds)


def label_in(text: str, labels: Sequence[str], deeds: Sequence[str], bare: bool) -> str | None:
    """The label that `text` chooses, if it does nothing else."""
    named, marked = mentions(text, labels)
    if not named:
        return shortened(text, labels)
    # Where a label is an everyday word, such as Play, a second mention may be no choice.
    everyday = any(are_plain(label, deeds) for label in labels if len(label) > 1)
    if len(named if everyday else set(named)) > 1:
        return None
    if not bare and words(named[0]) not in (["yes"], ["no"]):  # 'No, it is a deal' is no choice
        marked = REMARK.sub(" because ", marked)
    if HEDGE.search(marked) or QUALIFIES.search(marked) or not only_states(marked, deeds):
        return None
    return named[0]


def shortened(text: str, labels: Sequence[str]) -> str | None:
    """Of 'Option A' and 'Option B', 'A' names the first: all labels share what it leaves out."""
    shared = commonprefix([words(label) for label in labels])
    if not shared or DENIAL.search(" ".join([text, *labels])) or re.search(r"[-−?]", text):
        return None
    fits = [label for label in labels if words(label)[len(shared) :] == words(text) != []]
    return fits[0] if len(fits) == 1 else None


def mentions(text: str, labels: Sequence[str]) -> tuple[list[str], str]:
    """Each label that stands in `text`, and the text with a mark in its place.

    The longest comes first, so 'Do not cooperate' is no mention of 'Cooperate'.
    """
    named: list[str] = []

    def mark(found: re.Match[str]) -> str:
        fits = [label for label in labels if spelling(label).fullmatch(found[0])]
        named.extend([found[0]] if found[0] in fits else fits)
        return MARK

    ordered = sorted(labels, key=len, reverse=True)
    any_label = "|".join(spelling(label).pattern for label in ordered) or "(?!)"
    return named, re.sub(any_label, mark, text.replace("_", " "), flags=re.IGNORECASE)


@lru_cache(maxsize=4096)
def spelling(label: str) -> re.Pattern[str]:
    """A label as whole words, in any letter case, and with any spaces or hyphens between them."""
    label = unicodedata.normalize("NFKC", label).replace("_", " ").strip()
    pieces = re.split(r"\s+|(?<=\w)-(?=\w)", label.rstrip(".!") or label)
    name = r"(?:\s+|-)".join(re.sub("['’]", "['’]", re.escape(piece)) for piece in pieces)
    if label.upper() in ("A", "I"):  # before a verb or a noun, 'I' and 'a' are English
        name += rf"(?!(?-i:(?<!A))(?<!the .)(?:['’]\w| (?!{SEQUEL})[a-z]))"
    if label[:1].isdigit():
        name = rf"(?<![-−.])(?<!\d,){name}"
    return re.compile(rf"(?<!\w)(?<!\w['’.]){name}(?!\w|[.,]\d|\+)", re.IGNORECASE)
