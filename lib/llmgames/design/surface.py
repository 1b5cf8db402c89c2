"""A balanced sample of wordings that depends on its seed and on nothing else."""

from collections import Counter
from collections.abc import Mapping, Sequence
from hashlib import sha256
from itertools import combinations, product
from math import prod
from typing import Any

CANDIDATES = 40


def balanced_sample(
    factors: Mapping[str, Sequence[Any]], size: int, seed: int
) -> list[dict[str, Any]]:
    """`size` distinct crossings, in the order of the full cross.

    Each pick favours the levels, and then the pairs of levels, seen least so far. Picks come in
    a fixed sequence, so a larger sample holds every smaller one and reuses its replies.
    """
    widths = [len(levels) for levels in factors.values()]
    picks = set(product(*map(range, widths))) if size >= prod(widths) else grow(widths, size, seed)
    return [
        {name: levels[i] for (name, levels), i in zip(factors.items(), pick, strict=True)}
        for pick in sorted(picks)
    ]


def grow(widths: list[int], size: int, seed: int) -> set[tuple[int, ...]]:
    picks: set[tuple[int, ...]] = set()
    singles: Counter[tuple[int, int]] = Counter()
    pairs: Counter[object] = Counter()

    def candidate(attempt: int) -> tuple[int, ...]:
        pick = []
        for factor, width in enumerate(widths):
            slack = attempt // CANDIDATES  # loosens the balance once it leaves nothing new
            fewest = min(singles[factor, level] for level in range(width))
            rare = [level for level in range(width) if singles[factor, level] <= fewest + slack]
            digest = sha256(f"{seed} {len(picks)} {attempt} {factor}".encode()).digest()
            pick.append(rare[int.from_bytes(digest[:8]) % len(rare)])
        return tuple(pick)

    def crowding(pick: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
        seen = combinations(enumerate(pick), 2)
        return sum(pairs[a, b] * widths[a[0]] * widths[b[0]] for a, b in seen), pick

    start = 0
    while len(picks) < size:
        if fresh := {candidate(start + i) for i in range(CANDIDATES)} - picks:
            best = min(fresh, key=crowding)
            picks.add(best)
            singles.update(enumerate(best))
            pairs.update(combinations(enumerate(best), 2))
        start = 0 if fresh else start + CANDIDATES
    return picks
