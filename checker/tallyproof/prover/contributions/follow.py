"""Following each collective of a table in turn."""

from collections.abc import Callable
from functools import cache

from tallyproof.base.deadline import Deadline
from tallyproof.machine.wiring import Wiring
from tallyproof.prover.contributions.arrivals import Arrivals
from tallyproof.prover.contributions.declared import Collective
from tallyproof.prover.contributions.ends import Ends
from tallyproof.prover.contributions.findings import Doubt, Wrong, as_result
from tallyproof.prover.contributions.history import History
from tallyproof.prover.contributions.orders import Orders
from tallyproof.prover.contributions.results import RangeCheck
from tallyproof.prover.contributions.wholes import WholeFlow
from tallyproof.result import Result
from tallyproof.table.alike import family


def follow_all(
    wiring: Wiring,
    collectives: list[Collective],
    deadline: Deadline,
    warn: Callable[[str], None] | None,
) -> Result | None:
    table, unknown, warned = wiring.table, None, set[str]()
    history = cache(lambda by_slot: History(wiring, by_slot))
    arrivals = cache(lambda its: Arrivals(its, deadline))
    for collective in collectives:
        ends = Ends(history(table.format > 1), collective)
        if ends.horizon < collective.step:
            ends = Ends(history(True), collective)
        follower, finding = _follow(ends, deadline)
        cause = ends.unclear() if isinstance(finding, Wrong) else None
        if cause is None and not isinstance(finding, Doubt):
            cause = ends.begins_late(isinstance(follower, RangeCheck), looks_right=finding is None)
        if cause is not None:
            finding = Doubt(f"the result cannot be followed: {cause}")
        if isinstance(finding, Wrong):
            return as_result(table, collective.name, finding)
        if finding is not None:
            unknown = unknown or as_result(table, collective.name, finding)
        if finding is not None or warn is None or family(collective.name) in warned:
            continue
        if warning := follower.order_warning(Orders(arrivals(ends.history), collective)):
            warned.add(family(collective.name))
            warn(f"in {collective.name}, {warning}")
    return unknown


def _follow(ends: Ends, deadline: Deadline) -> tuple[RangeCheck | WholeFlow, Wrong | Doubt | None]:
    """With no kind, a collective of format 2 whose results are as long as its inputs is a sum."""
    collective, by_range = ends.collective, RangeCheck(ends, deadline)
    if collective.kind is not None:
        return by_range, by_range.examine()
    whole = WholeFlow(ends, deadline)
    finding = whole.examine()
    if (
        finding
        and ends.history.table.format > 1
        and not (collective.personalised or by_range.misfit())
    ):
        closer = by_range.examine()
        if isinstance(closer, Wrong) or isinstance(finding, Doubt):
            return by_range, closer
    return whole, finding
