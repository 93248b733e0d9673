"""Follows each member's contribution to a collective, to see that it arrives just once.

docs/collectives.md says what is followed, and what is taken on trust.
"""

from collections.abc import Callable, Sequence

from tallyproof.base.deadline import Deadline
from tallyproof.base.memory import without_cycle_collection
from tallyproof.prover.contributions.declared import Collective, find_collectives
from tallyproof.result import Result
from tallyproof.table import Table
from tallyproof.table.effects import Effects

__all__ = ["find_collectives", "wrong_result"]


def wrong_result(
    table: Table,
    collectives: list[Collective],
    deadline: Deadline,
    warn: Callable[[str], None] | None = None,
    known: Sequence[Effects] | None = None,
) -> Result | None:
    """For a table without races: violated if a result is wrong, unknown if one cannot be followed,
    and None if all are right. `warn` is told of members that sum in different orders. `known`
    is for `Wiring`."""
    if not collectives:
        return None
    from tallyproof.machine.wiring import Wiring
    from tallyproof.prover.contributions.follow import follow_all

    with without_cycle_collection():
        return follow_all(Wiring(table, known), collectives, deadline, warn)
