"""The least size that is proved. A guess only steers the search: each claim is checked."""

from collections.abc import Callable
from typing import Literal

import msgspec

from tallyproof.changes.trials import Trial

Attempt = Callable[[int], Trial]


class Size(msgspec.Struct, frozen=True, kw_only=True):
    """`value` is proved. It is "least" only if it is 1, or one less is violated."""

    declared: int
    value: int
    claim: Literal["least", "sufficient"]
    proof: Trial
    one_less: Trial | None


def least_size(attempt: Attempt, declared: int, enough: int, guess: int) -> Size | None:
    """Search 1..`enough`. A right guess takes two attempts, if `attempt` remembers its results."""
    low, high = 0, enough  # low is not proved, and high is expected to be
    while high - low > 1:
        untried = (size for size in (guess, guess - 1, guess + 1) if low < size < high)
        size = next(untried, min((low + high) // 2, 2 * low + 1))
        low, high = (low, size) if attempt(size).verdict == "proved" else (size, high)
    if attempt(high).verdict != "proved":
        return None
    one_less = attempt(low) if low else None
    return Size(
        declared=declared,
        value=high,
        claim="least" if one_less is None or one_less.verdict == "violated" else "sufficient",
        proof=attempt(high),
        one_less=one_less,
    )
