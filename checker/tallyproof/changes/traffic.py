"""How much a schedule communicates, and how deep its chains of messages are."""

import numpy as np

from tallyproof.base.arrays import Array, group_starts, sort_order
from tallyproof.base.deadline import Deadline
from tallyproof.prover.awaits import Awaits
from tallyproof.prover.counters import TooLarge
from tallyproof.prover.counting import Counting
from tallyproof.prover.runs import GreedyRun
from tallyproof.prover.schedule import Schedule
from tallyproof.prover.suspicion import Suspicion
from tallyproof.table.flat import Flat


def traffic(flat: Flat) -> dict[str, float]:
    """Figures for a mean step. Without nodes, each client counts as one, a hop from any other."""
    hops, nodes = _hops(flat)
    packets = flat.ops.amount[flat.copies.op].astype(float)
    remote = hops > 0
    leaves_node = np.zeros(flat.size, np.bool_)
    leaves_node[flat.copies.op[remote]] = True
    share = 1 / (nodes * flat.period)
    figures = {
        "nodes": float(nodes),
        "operations a node and step": flat.size * share,
        "messages sent a node and step": float(flat.ops.amount[leaves_node].sum(dtype=float))
        * share,
        "messages received a node and step": float(packets[remote].sum()) * share,
        "hops a message": float(np.dot(packets, hops) / max(packets[remote].sum(), 1)),
    }
    try:
        return figures | _depths(Schedule(flat, Deadline(None)), hops)
    except (TooLarge, Suspicion):
        return figures


def _hops(flat: Flat) -> tuple[Array, int]:
    """The length of each copy's route, and the number of nodes."""
    clients = flat.table.clients.values()
    sender, receiver = flat.ops.client[flat.copies.op], flat.copies.to
    shape = flat.table.hardware.torus if flat.table.hardware else ()
    nodes = [client.node or () for client in clients]
    if not shape or any(len(node) != len(shape) for node in nodes):
        return (sender != receiver).astype(np.int64), len(clients)
    hops = np.zeros(len(sender), np.int64)
    for size, coordinate in zip(shape, np.array(nodes).T, strict=True):
        distance = np.abs(coordinate[sender] - coordinate[receiver])
        hops += np.minimum(distance, size - distance)
    return hops, len(set(nodes))


def _depths(schedule: Schedule, hops: Array) -> dict[str, float]:
    """The longest chains through one round; nothing if a round cannot run by itself."""
    run = GreedyRun(schedule)
    if not run.first_round_in_step() or not schedule.balanced:
        return {}
    order, rank = run.order_and_rank()
    counting, flags = Counting(schedule, rank), schedule.flags
    site, back = Awaits(schedule, rank).edges()
    site, awaits = site[rows := (site >= 0) & (back == 0)], flags.await_op[rows]
    wait, source, copy = (
        np.concatenate(columns)
        for columns in (
            (counting.wait, awaits),
            (counting.op, flags.site_op[site]),
            (counting.increment >> 1, flags.site_copy[site]),
        )
    )
    rows = np.flatnonzero(wait < schedule.size)
    rows = rows[sort_order(wait[rows])]
    lengths = np.append(hops, 0)[copy[rows]]
    graph = order, schedule.ops.client, group_starts(wait[rows], schedule.size), source[rows]
    longest, period = schedule.fast(_longest_path), schedule.flat.period
    return {
        "rounds of messages a step": longest(*graph, np.minimum(lengths, 1)) / period,
        "hops on the longest chain a step": longest(*graph, lengths) / period,
    }


def _longest_path(
    order: Array, client: Array, first_in: Array, source: Array, length: Array
) -> int:
    depth = np.zeros(len(order), np.int64)
    for op in order:
        if op > 0 and client[op - 1] == client[op]:
            depth[op] = depth[op - 1]
        for edge in range(first_in[op], first_in[op + 1]):
            depth[op] = max(depth[op], depth[source[edge]] + length[edge])
    return int(depth.max())
