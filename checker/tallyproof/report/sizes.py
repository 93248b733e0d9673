"""The least counter width and FIFO depth. A guess only steers the search: each claim is checked."""

from collections.abc import Callable
from functools import cache
from typing import Literal

import msgspec

from tallyproof.base.text import plural
from tallyproof.changes import flips
from tallyproof.changes.trials import Trial, Trials
from tallyproof.report.requirements import Features, Requirement
from tallyproof.result import Kind, Result

# Where the search ends for a width or depth that would mend a design with such a violation.
AMPLE: dict[Kind, int] = {"counter-overflow": 64, "deadlock": 2**20}


Attempt = Callable[[int], Trial]


class Size(msgspec.Struct, frozen=True, kw_only=True):
    """`value` is proved. It is "least" only if it is 1, or one less is violated."""

    declared: int
    value: int
    claim: Literal["least", "sufficient"]
    proof: Trial
    one_less: Trial | None


def least_width(trials: Trials, result: Result, uses: Features) -> Size | None:
    """With the FIFOs as declared. For a design that overflows, the width that would mend it."""

    @cache
    def attempt(bits: int) -> Trial:
        return trials.edited(plural(bits, "bit"), lambda t: flips.with_counter_bits(t, bits))

    backlog = int(result.stats.get("counter_backlog", uses.largest_wait))
    guess = max(backlog.bit_length(), 1)
    return _least(attempt, result, "counter-overflow", trials.table.counter_bits, guess)


def least_depth(trials: Trials, result: Result, uses: Features) -> Size | None:
    """One depth for every FIFO, with the counters as declared."""

    @cache
    def attempt(depth: int) -> Trial:
        return trials.edited(f"depth {depth:,}", lambda t: flips.with_fifo_depth(t, depth))

    if not uses.fifos:
        return None
    declared = max(client.fifo or 0 for client in trials.table.clients.values())
    return _least(attempt, result, "deadlock", declared, int(result.stats.get("fifo_backlog", 1)))


def _least(attempt: Attempt, result: Result, mends: Kind, declared: int, guess: int) -> Size | None:
    if result.verdict == "proved":
        return least_size(attempt, declared, declared, guess)
    if result.kind == mends and attempt(AMPLE[mends]).verdict == "proved":
        return least_size(attempt, declared, AMPLE[mends], guess)
    return None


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


def state_size(requirement: Requirement, size: Size | None, noun: str) -> None:
    """Say in a requirement how small its size could be."""
    if size is not None:
        known = "is the least that works" if size.claim == "least" else "is sufficient"
        requirement.text += f" For this design, {noun} {size.value:,} {known}."
        requirement.flipped += [size.proof, *filter(None, [size.one_less])]
