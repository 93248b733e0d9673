"""The channel-dependency graph of a torus, and the search for a cycle in it.

Channel number (node * ports + port) * 2 + virtual; ports are those of table/torus.py.
"""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from math import prod

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.routing.scheme import Channel, Routing, Scheme
from tallyproof.table.torus import checked_torus, port_name

Offset = tuple[int, ...]  # the signed hops that a packet still has to go


def check_routing(torus: Sequence[int], scheme: Scheme) -> Routing:
    """Whether packets that each hold a channel can wait for one another in a circle."""
    shape = checked_torus(tuple(torus)).shape
    held, wanted = dependencies(shape, scheme, telling_offsets(shape))
    channels = len(np.union1d(held, wanted))
    cycle = _find_cycle(held, wanted, _rings(shape) if scheme.rule == "bubble" else None)
    where = f"{scheme} on {'x'.join(map(str, shape))}"
    if cycle:
        message = f"{where} has a cycle of {len(cycle)} channels that can wait for one another"
    else:
        allowance = " but within one ring, where a bubble stays" if scheme.rule == "bubble" else ""
        message = f"{where} cannot deadlock: no dependency cycle{allowance}"
    return Routing(
        verdict="violated" if cycle else "proved",
        message=message,
        torus=shape,
        scheme=scheme,
        channels=channels,
        dependencies=len(held),
        cycle=tuple(_describe(shape, channel) for channel in cycle),
    )


def telling_offsets(shape: Sequence[int]) -> Iterator[Offset]:
    """Enough offsets to bring out every dependency. Two hops touch at most two dimensions, and a
    distance matters only as one hop or more, and as crossing the dateline or not."""
    distances = [
        {h for h in (1, 2, size // 2, -1, -2, -((size - 1) // 2)) if -size < 2 * h <= size} | {0}
        for size in shape
    ]
    for dimensions in combinations(range(len(shape)), min(2, len(shape))):
        yield from product(*(distances[d] if d in dimensions else [0] for d in range(len(shape))))


def dependencies(
    shape: tuple[int, ...], scheme: Scheme, offsets: Iterator[Offset]
) -> tuple[Array, Array]:
    """Pairs (held, wanted) for packets with those offsets to go, from every node.

    A packet may join an escape network at any node, so that network has the dependencies of
    ordered routing from everywhere. The adaptive channels drain into it, and are left out.
    """
    here = np.indices(shape).reshape(len(shape), -1)
    count = 4 * len(shape) * here.shape[1]
    pairs = np.zeros(0, np.int64)
    for offset in offsets:
        for port in _ports(scheme, offset):
            dimension, step = port // 2, -1 if port % 2 else 1
            there, left = here.copy(), list(offset)
            there[dimension] = (there[dimension] + step) % shape[dimension]
            left[dimension] -= step
            held = _channels(shape, scheme, here, port, offset[dimension])
            for onward in _ports(scheme, left):
                wanted = _channels(shape, scheme, there, onward, left[onward // 2])
                pairs = np.union1d(pairs, held * count + wanted)
    return pairs // count, pairs % count


def _ports(scheme: Scheme, offset: Sequence[int]) -> list[int]:
    """The ports that a packet may take next."""
    useful = [2 * dimension + (hops < 0) for dimension, hops in enumerate(offset) if hops]
    if scheme.adaptive == "without-escape":
        return useful
    return sorted(useful, key=lambda port: port % 2 if scheme.order == "direction" else 0)[:1]


def _channels(shape: tuple[int, ...], scheme: Scheme, nodes: Array, port: int, hops: int) -> Array:
    """A packet is on virtual channel 1 until it has crossed the dateline, if it ever will."""
    end = nodes[port // 2] + hops
    crosses = ((end < 0) | (end >= shape[port // 2])) & (scheme.rule == "dateline")
    return np.asarray(
        (np.ravel_multi_index(tuple(nodes), shape) * 2 * len(shape) + port) * 2 + crosses
    )


def _rings(shape: tuple[int, ...]) -> Array:
    """For each channel, a number for the one-way ring that it is part of."""
    node, port = np.divmod(np.arange(4 * len(shape) * prod(shape)) // 2, 2 * len(shape))
    coordinates = np.array(np.unravel_index(node, shape))
    coordinates[port // 2, np.arange(len(node))] = 0
    return np.asarray(np.ravel_multi_index(tuple(coordinates), shape) * 2 * len(shape) + port)


def _find_cycle(held: Array, wanted: Array, ring: Array | None) -> list[int]:
    """A short cycle of channels. With `ring`, one of rings: the bubble keeps a ring moving, so
    its channels stand or fall together."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import breadth_first_order, connected_components

    tail, head = (held, wanted) if ring is None else (ring[held], ring[wanted])
    between = np.flatnonzero(tail != head)
    if not len(between):
        return []
    size = int(max(tail.max(), head.max())) + 1
    ends = tail[between].astype(np.int32), head[between].astype(np.int32)
    graph = csr_array((np.ones(len(between)), ends), shape=(size, size))
    _, component = connected_components(graph, connection="strong")
    on_cycle = between[component[tail[between]] == component[head[between]]]
    if not len(on_cycle):
        return []
    start = int(tail[on_cycle[0]])
    order, parent = breadth_first_order(graph, start)
    path = [int(order[np.isin(order, tail[between][head[between] == start])][0])]
    while path[-1] != start:
        path.append(int(parent[path[-1]]))
    path.reverse()
    steps = zip(path, [*path[1:], start], strict=True)
    return [int(held[(tail == one) & (head == other)][0]) for one, other in steps]


def _describe(shape: tuple[int, ...], channel: int) -> Channel:
    node, port = divmod(channel // 2, 2 * len(shape))
    return Channel(tuple(map(int, np.unravel_index(node, shape))), port_name(port), channel % 2)
