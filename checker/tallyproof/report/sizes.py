"""The least counter width and FIFO depth."""

from functools import cache

from msgspec.structs import replace

from tallyproof.base.text import plural
from tallyproof.changes import flips
from tallyproof.changes.sizes import Attempt, Size, least_size
from tallyproof.changes.trials import Trial, Trials, as_trial
from tallyproof.report.requirements import Features, Requirement
from tallyproof.result import Kind, Result

# Where the search ends for a width or depth that would mend a design with such a violation.
AMPLE: dict[Kind, int] = {"counter-overflow": 64, "deadlock": 2**20}


def least_width(trials: Trials, result: Result, uses: Features) -> Size | None:
    """With the FIFOs as declared. For a design that overflows, the width that would mend it."""

    @cache
    def attempt(bits: int) -> Trial:
        if result.verdict == "proved" and bound is not None and bits >= bound.bit_length():
            return as_trial(plural(bits, "bit"), replace(result, evidence=("static",)), None)
        return trials.edited(plural(bits, "bit"), lambda t: flips.with_counter_bits(t, bits))

    bound = result.stats.get("counter_backlog")  # the proof's own, so it needs no second proof
    guess = max((uses.largest_wait if bound is None else bound).bit_length(), 1)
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


def state_size(requirement: Requirement, size: Size | None, noun: str) -> None:
    """Say in a requirement how small its size could be."""
    if size is not None:
        known = "is the least that works" if size.claim == "least" else "is sufficient"
        requirement.text += f" For this design, {noun} {size.value:,} {known}."
        requirement.flipped += [size.proof, *filter(None, [size.one_less])]
