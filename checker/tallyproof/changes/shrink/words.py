"""What `shrink` has shown, in the words that the command and the review share."""

from collections.abc import Iterator

from tallyproof.changes.costs import WORDS
from tallyproof.changes.shrink import Shrunk


def figure_rows(outcome: Shrunk) -> Iterator[tuple[str, str, str]]:
    """Each figure's name, and its values before and after."""
    if (before := outcome.before) is None or (after := outcome.after) is None:
        return
    for key, words in WORDS.items():
        was, now = (f"{round(getattr(it.cost, key), 2):,}" for it in (before, after))
        if (was, now) != ("0", "0"):
            yield words, was.removesuffix(".0"), now.removesuffix(".0")
    if before.latency_us is not None and after.latency_us is not None:
        yield "estimated step, µs", f"{before.latency_us:,.3f}", f"{after.latency_us:,.3f}"


def size_claims(outcome: Shrunk) -> Iterator[str]:
    for where, size in outcome.sizes.items():
        what = where if where == "counter_bits" else f"the FIFO depth of {where}"
        known = "is the least that works" if size.claim == "least" else "is sufficient"
        yield f"For {what}, {size.value:,} {known}."


def claim(outcome: Shrunk) -> str:
    if outcome.minimal:
        return "Minimal: no single barrier, signal, wait, flag, fence or poll can go."
    if outcome.timed_out:
        return "Not shown to be minimal: the search was cut short by the time limit."
    if outcome.searched_on:
        return (
            f"Not shown to be minimal: what stays was tried on {outcome.searched_on}, "
            "and --full-size tries it at full size."
        )
    return "Not shown to be minimal: some removals were not decided."
