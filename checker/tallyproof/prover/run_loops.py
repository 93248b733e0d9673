"""The inner loops of runs: executing operations, and cutting a log down to a goal's causes."""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.prover.counters import Counters
from tallyproof.prover.flags import Edges, Flags
from tallyproof.table.flat import Copies, Ops, Tallies

Round = tuple[Ops, Copies, Tallies, Array, Counters, Flags]  # the array is `Flat.first_op`


class Withheld(NamedTuple):
    """The packets of a run that do not land."""

    copy: int  # whose last packet is held back, or -1
    round: int
    unfetched: bool  # it is held even before its fetch
    blocked_from: Array  # by copy: the round from which it is stuck in its lane


class State(NamedTuple):
    position: Array  # by client: the stamp of its next operation
    counts: Array  # by counter: start and arrivals
    taken: Array  # by tally: counts waited for
    values: Array  # by flag
    issued: Array  # by site: its rounds so far
    slack: Array  # by tally: the fewest counts that a wait has left over


def _landing(withheld: Withheld, copy: int, round_: int, packets: int) -> int:
    if withheld.blocked_from[copy] <= round_:
        return 0
    return packets - 1 if copy == withheld.copy and round_ == withheld.round else packets


def _fetching(withheld: Withheld, copy: int, round_: int, packets: int) -> int:
    held = withheld.unfetched and copy == withheld.copy and round_ == withheld.round
    return packets - 1 if held else packets


def _may_pass(
    flags: Flags, edges: Edges, withheld: Withheld, state: State, row: int, flag: int, round_: int
) -> bool:
    """With `edges`, an await waits for its store alone; without, it tests the flag."""
    if not len(edges.site):
        excess = state.values[flag] - flags.await_value[row] - round_ * flags.stride[flag]
        return bool(excess == 0 if flags.await_exact[row] else excess >= 0)
    site, round_ = edges.site[row], round_ - edges.back[row]
    if site < 0 or round_ < 0:
        return True
    copy = flags.site_copy[site]
    return bool(state.issued[site] > round_ and (copy < 0 or _landing(withheld, copy, round_, 1)))


def advance(
    table: Round, edges: Edges, withheld: Withheld, state: State, limit: Array, log: Array
) -> int:
    """Run every client as far as it can go below its `limit`. Returns the length of the log."""
    ops, copies, tallies, first_op, _, flags = table
    size, clients = len(ops.client), len(limit)
    position, counts, taken, values, issued, slack = state
    ready = np.arange(clients)  # a ring of the clients that may be able to move
    awaited = np.full(len(taken), -1)  # by tally: the count at which its client wakes
    asleep = np.zeros(len(flags.await_op), np.bool_)  # by await
    head, waiting, logged = 0, clients, 0
    while waiting:
        client = ready[head]
        head, waiting = (head + 1) % clients, waiting - 1
        round_, op = divmod(position[client], size)
        while round_ * size + op < limit[client]:
            if ops.waits[op]:
                tally = tallies.of_op[op]
                needed = taken[tally] + ops.amount[op]
                if counts[ops.counter[op]] < needed:
                    awaited[tally] = needed
                    break
                taken[tally] = needed
                slack[tally] = min(slack[tally], counts[ops.counter[op]] - needed)
            elif ops.awaits[op]:
                if not _may_pass(
                    flags, edges, withheld, state, flags.await_of[op], ops.flag[op], round_
                ):
                    asleep[flags.await_of[op]] = True
                    break
            elif ops.injects[op]:
                for increment in range(2 * ops.first_copy[op], 2 * ops.first_copy[op + 1]):
                    copy, fetch = increment >> 1, increment & 1
                    counter = ops.done[op] if fetch else copies.counter[copy]
                    if counter < 0:
                        continue
                    if fetch:
                        counts[counter] += _fetching(withheld, copy, round_, ops.amount[op])
                    else:
                        counts[counter] += _landing(withheld, copy, round_, ops.amount[op])
                    for tally in range(tallies.first[counter], tallies.first[counter + 1]):
                        if 0 <= awaited[tally] <= counts[counter]:
                            awaited[tally] = -1
                            ready[(head + waiting) % clients] = tallies.client[tally]
                            waiting += 1
            if len(values):
                for site in range(flags.first_site[op], flags.first_site[op + 1]):
                    flag, copy = flags.site_flag[site], flags.site_copy[site]
                    issued[site] += 1
                    if copy < 0 or _landing(withheld, copy, round_, 1):
                        values[flag] = flags.site_value[site] + round_ * flags.stride[flag]
                    for row in range(flags.first_await[flag], flags.first_await[flag + 1]):
                        if asleep[row]:
                            asleep[row] = False
                            ready[(head + waiting) % clients] = ops.client[flags.await_op[row]]
                            waiting += 1
            log[logged] = round_ * size + op
            logged += 1
            op += 1
            if op == first_op[client + 1]:
                round_, op = round_ + 1, op - (first_op[client + 1] - first_op[client])
        position[client] = round_ * size + op
    return logged


def causes(
    table: Round, withheld: Withheld, log: Array, counts: Array, goal: Array, wanted: Array
) -> Array:
    """Which entries of `log` it takes to do each client's `goal` stamp and to raise each counter
    to `wanted`. `counts` are those at the log's end. All three are used up."""
    ops, copies, _, _, counters, flags = table
    size = len(ops.client)
    keep = np.zeros(len(log), np.bool_)
    watched = np.zeros(len(flags.start), np.bool_)  # an await needs all the stores before it
    for entry in range(len(log) - 1, -1, -1):
        round_, op = divmod(log[entry], size)
        client = ops.client[op]
        if ops.injects[op]:
            for copy in range(ops.first_copy[op], ops.first_copy[op + 1]):
                landed = _landing(withheld, copy, round_, ops.amount[op])
                fetched = _fetching(withheld, copy, round_, ops.amount[op])
                for counter, added in ((copies.counter[copy], landed), (ops.done[op], fetched)):
                    if counter >= 0 and added:
                        counts[counter] -= added
                        if counts[counter] < wanted[counter]:
                            goal[client] = max(goal[client], log[entry])
        if len(watched):
            for site in range(flags.first_site[op], flags.first_site[op + 1]):
                if watched[flags.site_flag[site]]:
                    goal[client] = max(goal[client], log[entry])
        keep[entry] = log[entry] <= goal[client]
        if keep[entry] and ops.awaits[op]:
            watched[ops.flag[op]] = True
        if keep[entry] and ops.waits[op]:
            mark = counters.mark_of[op]
            earlier = round_ * counters.consumed[counters.mark_tally[mark]]
            counter = ops.counter[op]
            wanted[counter] = max(wanted[counter], earlier + counters.mark_threshold[mark])
    return keep
