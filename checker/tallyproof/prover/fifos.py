"""Sufficient rules for FIFOs: when a message has landed, and why no FIFO stays full."""

import numpy as np

from tallyproof.base.arrays import Array, group_starts, number_keys
from tallyproof.prover import search_loops
from tallyproof.prover.gates import NO_GATE, Gates
from tallyproof.prover.holdback import Holdback
from tallyproof.prover.jams import endless_posting, jams
from tallyproof.prover.schedule import ARRIVED, NEVER, POPPED, Schedule
from tallyproof.prover.search import NEARBY, Search
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.flat import MESSAGE

EXACT_POSTS = 32  # whose arrival is found by a run, in case the graph misses the earliest


def post_copies(schedule: Schedule) -> Array:
    return np.flatnonzero(schedule.ops.sort[schedule.copies.op] == MESSAGE)


def find_pops(search: Search, holdback: Holdback) -> None:
    """A message has landed once its receiver, knowing that it has arrived, completes a drain."""
    schedule, drains = search.schedule, np.flatnonzero(search.schedule.ops.drains)
    posts = post_copies(schedule)
    posts = posts[np.isin(schedule.copies.to[posts], schedule.ops.client[drains])]
    owners, arrivals = schedule.copies.to[posts], 4 * posts + ARRIVED
    first_ops = schedule.flat.first_op[owners]
    stamps, facts = search.ask(arrivals, first_ops, np.full(len(posts), NEVER), NEVER)
    ordered = np.flatnonzero((schedule.flat.lane[posts] >= 0) | schedule.ops.fence.any())
    for row in () if schedule.large else ordered[:EXACT_POSTS]:
        standstill, owner = holdback.without(int(arrivals[row])), owners[row]
        if standstill.stuck_at[owner] < stamps[row]:
            stamps[row], facts[row] = standstill.stuck_at[owner], standstill.facts[owner]
    known = stamps < NEVER
    drained = schedule.nearest_stamp(stamps[known], drains, 1)
    search.graph.popped[posts[known]] = search.add_facts(
        4 * posts[known] + POPPED, drained, search_loops.DRAIN, facts[known]
    )


def prove_fifos(search: Search, holdback: Holdback) -> tuple[Gates, Array, int]:
    """Raises `Suspicion` unless messages fit wherever their receiver blocks without polling.

    Returns the posts' gates, the copies of those posts, and the depth that would be enough.
    """
    schedule = search.schedule
    ops, copies, clients = schedule.ops, schedule.copies, len(schedule.active)
    posts = post_copies(schedule)
    exposed = _exposed_ops(schedule, posts)
    posts = posts[np.isin(copies.to[posts], ops.client[exposed])]
    first_mark = group_starts(ops.client[exposed], clients)
    gates = Gates(search, first_mark, exposed, copies.to[posts], copies.op[posts])
    if not len(posts):
        return gates, posts, 1

    facts = search.graph.popped[posts]
    rounds, drain = np.divmod(search.facts.target[facts], schedule.size)
    place = np.searchsorted(exposed, drain) - first_mark[gates.group]
    popped = np.where(facts >= 0, rounds * gates.marks + place - 1, NO_GATE)
    rows = np.flatnonzero(facts >= 0)
    gates.find_any(rows, popped[rows], holdback)
    gone = gates.issued_before(popped)

    def outstanding() -> Array:
        issued = gates.issued_before(gates.gate)
        return np.where(np.maximum(issued, gone) == NEVER, NEVER, issued - gone)

    depth = schedule.flat.depths[ops.client[exposed]]
    owners = ops.client[exposed[outstanding() > depth]]
    gates.improve(np.flatnonzero(np.isin(gates.group, owners)), 20 * NEARBY)
    while len(marks := np.flatnonzero(outstanding() > depth)):
        owner = ops.client[exposed[marks[0]]]
        gates.make_exact(owner, holdback)
        overfull = exposed[(outstanding() > depth) & (ops.client[exposed] == owner)]
        if len(overfull):
            raise Suspicion(
                f"more messages than its FIFO holds may be outstanding at "
                f"{schedule.flat.describe(overfull[0])}, which does not poll",
                jams(gates, posts, popped, overfull),
            )
    return gates, posts, max(1, int(outstanding().max()))


def _exposed_ops(schedule: Schedule, posts: Array) -> Array:
    """The operations at which a full FIFO could hold its owner for good."""
    ops, copies = schedule.ops, schedule.copies
    owners, _ = number_keys(copies.to[posts])
    if schedule.flat.table.backpressure == "network":
        for owner in owners[~np.isin(owners, ops.client[ops.polls])][:1]:
            raise Suspicion(
                f"{schedule.flat.names[owner]} never pops its FIFO",
                endless_posting(schedule, posts[copies.to[posts] == owner]),
            )
        blocks = ops.injects | ops.waits | ops.awaits | ops.quiets
        return np.flatnonzero(blocks & ~ops.polls & np.isin(ops.client, owners))
    # Some message of the same sender and destination can be ahead of these copies.
    behind = (ops.fence[copies.op] & np.isin(schedule.pair, schedule.pair[posts])) | (
        (schedule.flat.lane >= 0) & np.isin(schedule.flat.lane, schedule.flat.lane[posts])
    )
    relays = schedule.flat.lane[behind & ops.fence[copies.op]]
    behind |= (schedule.flat.lane >= 0) & np.isin(schedule.flat.lane, relays)
    waits = ops.waits & np.isin(ops.counter, copies.counter[behind])
    waits |= ops.awaits & np.isin(ops.flag, copies.flag[behind])
    quiets = ops.quiets & np.isin(ops.client, ops.client[copies.op[posts]])
    for op in np.flatnonzero(quiets | (waits & (ops.at != ops.client)))[:1]:
        raise Suspicion(f"{schedule.flat.describe(op)} may depend on another client's polling")
    return np.flatnonzero(waits & ~ops.polls)
