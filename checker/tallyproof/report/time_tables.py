"""An estimate's tables in whole nanoseconds, rounded so that the printed rows add up."""

from collections.abc import Sequence
from fractions import Fraction
from math import floor
from typing import NamedTuple

from tallyproof.timing.estimate import Estimate
from tallyproof.timing.simulation import Activity

MOST_STEPS = 16
MOST_PARTS = 12


class StepRow(NamedTuple):
    name: str
    communication: int
    arithmetic: int


class PartRow(NamedTuple):
    activity: Activity | None  # None for all the rest
    subject: str
    ns: int
    per_mille: int


class TimeTables(NamedTuple):
    steps: list[StepRow]
    parts: list[PartRow]


def time_tables(estimate: Estimate) -> TimeTables:
    steps = estimate.steps
    groups = {f"step {number}": [step] for number, step in enumerate(steps[:MOST_STEPS])}
    if later := steps[MOST_STEPS:]:
        groups[f"the other {len(later):,} steps"] = later
    sending = [1000 * sum(step.communication_us for step in its) for its in groups.values()]
    whole = [1000 * sum(step.total_us for step in its) for its in groups.values()]
    computing = [max(total - part, 0) for total, part in zip(whole, sending, strict=True)]
    both = apportion(sending + computing, round(sum(whole)))
    names: list[tuple[Activity | None, str]]
    names = [(part.activity, part.subject) for part in estimate.parts[:MOST_PARTS]]
    times = [part.duration_us for part in estimate.parts]
    if rest := times[MOST_PARTS:]:
        names.append((None, f"{len(rest):,} smaller parts"))
        times[MOST_PARTS:] = [sum(rest)]
    columns = apportion(times, round(1000 * estimate.latency_us)), apportion(times, 1000)
    return TimeTables(
        list(map(StepRow, groups, both, both[len(groups) :])),
        [PartRow(*name, ns, share) for name, ns, share in zip(names, *columns, strict=True)],
    )


def apportion(weights: Sequence[float], total: int) -> list[int]:
    """Whole shares of `total`, by largest remainder."""
    if not (whole := sum(map(Fraction, weights))):
        return [0] * len(weights)
    exact = [Fraction(weight) * total / whole for weight in weights]
    shares = list(map(floor, exact))
    by_remainder = sorted(range(len(exact)), key=lambda row: shares[row] - exact[row])
    for row in by_remainder[: total - sum(shares)]:
        shares[row] += 1
    return shares
