"""What changed between the reviews of two designs."""

import re
from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from tallyproof.changes.diff import Difference
from tallyproof.report.counters import Signal
from tallyproof.report.facts import Comparison, Review
from tallyproof.report.requirements import Requirement

T = TypeVar("T")


def compare(old: Review, new: Review, difference: Difference) -> Comparison:
    before, after = _figures(old), _figures(new)
    figures = {name: (before.get(name), after.get(name)) for name in after | before}
    relied_on = [[it for it in review.requirements if it.applies] for review in (old, new)]
    return Comparison(
        file=old.design.file,
        difference=difference,
        figures={name: pair for name, pair in figures.items() if pair[0] != pair[1]},
        requirements=_changed(relied_on[0], relied_on[1], _subject, _demand),
        signals=_changed(
            old.signals,
            new.signals,
            lambda it: (it.sort, it.owner, it.name),
            lambda it: (_use(it), old.verdict == new.verdict and it.most_pending),
        ),
    )


def _figures(review: Review) -> dict[str, float | None]:
    sizing, timing = review.sizing, review.timing
    width, depth, multicast = sizing.counter_bits, sizing.fifo_depth, sizing.inventory.multicast
    figures: dict[str, float | None] = {
        "counter width that is enough, bits": width.value if width else None,
        "FIFO depth that is enough, messages": depth.value if depth else None,
        "estimated time of a step, µs": timing.latency_us if timing else None,
        "estimated communication in a step, µs": timing.communication_us if timing else None,
        "multicast pattern numbers": multicast.numbers if multicast else None,
    }
    for unit in sizing.inventory.units:
        figures[f"counter numbers in {unit.name}"] = unit.counters
        figures[f"memory in {unit.name}, bytes"] = unit.memory_bytes
    return figures


def _changed(
    old: Iterable[T], new: Iterable[T], name: Callable[[T], Hashable], value: Callable[[T], object]
) -> list[tuple[T | None, T | None]]:
    before, after = ({name(it): it for it in side} for side in (old, new))
    pairs = ((before.get(key), after.get(key)) for key in after | before)
    return [(a, b) for a, b in pairs if a is None or b is None or value(a) != value(b)]


def _subject(requirement: Requirement) -> str:
    """The pairs of R4 are numbered in each review anew."""
    return requirement.title


def _demand(requirement: Requirement) -> str:
    """Without its least size, and the examples, which only a proved design has."""
    return re.split(" For this design, | Nothing orders ", requirement.text)[0]


def _use(signal: Signal) -> object:
    """Without its bound, which a design that is not proved lacks, and its example's names."""
    waits = [sorted((it.count, it.times) for it in own) for own in signal.waiters.values()]
    senders = sorted((it.kind, it.clients, it.counts) for it in signal.senders)
    return senders, sorted(waits), signal.instances, signal.start, signal.limit
