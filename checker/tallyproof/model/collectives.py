"""Collectives among the clients of one role, one on each node. docs/collectives.md lists them.

Each takes this node's client `me`, a `name` for its buffers and counters, and the buffer `value`
that `me` has written in this step. It returns the buffer that gets the result, and declares what
that has to hold. Only those that work in place protect their buffers from their own next use. For
the others, alternate between `banks` or rely on other dataflow; `check` says if that is enough.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise, product

from tallyproof.model.client import Client
from tallyproof.model.model import ModelError, check_size
from tallyproof.model.node import Node
from tallyproof.model.places import Ref

Route = tuple[Ref, Ref]  # a part of an array, and the same part at a peer


def banks(node: Node, count: int, interval: int = 1) -> Iterator[str]:
    """Run the loop's body once for each bank, in turns of `interval` steps. Yields a suffix."""
    for bank in range(count):
        with node.during(range(bank * interval, (bank + 1) * interval), of=count * interval):
            yield f".{bank}"


def dimension_all_reduce(me: Client, name: str, value: str, bytes: int) -> str:
    """A round for each dimension: multicast the partial sum along it, and all add."""
    partial = value
    for dimension in range(len(me.node.coordinates)):
        peers = _others(me, me.node.ring(dimension))
        parts = _exchange(me, f"{name}.{dimension}", [peers], [partial], bytes)
        partial = _combine(me, "reduce", f"{name}.sum{dimension}", [partial, *parts], bytes)
    me.takes_part(name, input=value, output=partial)
    return partial


def butterfly_all_reduce(
    me: Client,
    name: str,
    value: str,
    bytes: int,
    partner: Callable[[int, int], int] = lambda rank, round_: rank ^ 1 << round_,
) -> str:
    """log2(nodes) rounds, in each of which pairs exchange their partial sums."""
    node, partial = me.node, value
    if node.torus.size.bit_count() != 1:
        raise ModelError(f"a butterfly needs a power of two of nodes, and {node.torus} is not")
    for round_ in range(node.torus.size.bit_length() - 1):
        peer = _others(me, [node.nodes[partner(node.rank, round_)]])
        parts = _exchange(me, f"{name}.{round_}", [peer], [partial], bytes)
        partial = _combine(me, "reduce", f"{name}.sum{round_}", [partial, *parts], bytes)
    me.takes_part(name, input=value, output=partial)
    return partial


def tree_all_reduce(me: Client, name: str, value: str, bytes: int, fan_out: int = 4) -> str:
    """Sum up a tree of the ranks, and pass the total down again."""
    parent, children = _tree(me, fan_out)
    if children:
        me.wait(f"{name}.up")
    partial = _combine(
        me, "reduce", f"{name}.sum", [value, *[f"{name}.up"][: len(children)]], bytes
    )
    me.send(parent, f"{name}.up", bytes=bytes, uses=partial)
    total = _pass_down(me, f"{name}.down", partial, bytes, fan_out)
    me.takes_part(name, input=value, output=total)
    return total


def ring_all_reduce(me: Client, name: str, array: str) -> str:
    """In place. A chunk for each rank goes round the ring twice: added to, and then copied."""
    rank, size = me.node.rank, me.node.torus.size
    check_size(operations=4 * size * size)
    left, right = (me.node.nodes[(rank + way) % size][me.program.role] for way in (-1, 1))
    routes = [_route(me, right, array, *ends) for ends in pairwise(_cuts(me, array, size))]
    with _in_place(me, name, array):
        if size > 1:
            _get_ready(me, f"{name}.ready", left)
        for stage in range(2 * (size - 1)):
            _put(me, name, routes[(rank - stage) % size], name, stage < size - 1, ordered=True)
            me.wait(name, 1)
    return array


def halving_all_reduce(me: Client, name: str, array: str) -> str:
    """In place. Partners each sum one half of what they have, and later exchange the halves."""
    node, size = me.node, me.node.torus.size
    if size.bit_count() != 1:
        raise ModelError(f"recursive halving needs a power of two of nodes, not {node.torus}")
    cuts, widths = _cuts(me, array, size), [1 << k for k in range(size.bit_length() - 1)]

    def share(partner: Client, rank: int, width: int) -> Route:
        return _route(me, partner, array, *cuts[rank - rank % width :: width][:2])

    with _in_place(me, name, array):
        for width in reversed(widths):
            partner, counter = node.nodes[node.rank ^ width][me.program.role], f"{name}.sum{width}"
            _get_ready(me, f"{name}.ready{width}", partner)  # so additions land in one order
            _put(me, name, share(partner, partner.node.rank, width), counter, True)
            me.wait(counter, 1)
        for width in widths:
            partner, counter = node.nodes[node.rank ^ width][me.program.role], f"{name}.copy{width}"
            _put(me, name, share(partner, node.rank, width), counter, False)
            me.wait(counter, 1)
    return array


def pipeline_all_reduce(me: Client, name: str, array: str, chunks: int) -> str:
    """In place. Chunks follow one another up the line of ranks, being added to, and down again."""
    rank, nodes, cuts = me.node.rank, me.node.nodes, _cuts(me, array, chunks)
    check_size(operations=4 * len(nodes) * chunks)
    below, above = _others(me, nodes[:rank][-1:]), _others(me, nodes[rank + 1 :][:1])
    with _in_place(me, name, array):
        me.send(below, counter=f"{name}.ready")
        if above:
            me.wait(f"{name}.ready", 1)
        for chunk in range(chunks):
            up, down, part = f"{name}.up{chunk}", f"{name}.down{chunk}", cuts[chunk : chunk + 2]
            if below:
                me.wait(up, 1)
            for peer in above or below:  # the last rank turns a chunk round at once
                _put(me, name, _route(me, peer, array, *part), up if above else down, bool(above))
        for chunk in range(chunks) if above else ():
            me.wait(down := f"{name}.down{chunk}", 1)
            for peer in below:
                _put(me, name, _route(me, peer, array, *cuts[chunk : chunk + 2]), down, False)
    return array


def barrier(me: Client, name: str) -> None:
    """Nobody leaves before all have come: an all-reduce of no bytes."""
    me.write(f"{name}.here")
    me.read(dimension_all_reduce(me, name, f"{name}.here", 0))


def broadcast(me: Client, name: str, value: str, bytes: int, fan_out: int = 4) -> str:
    """The `value` of rank 0, the only one that needs to have written it, down a tree."""
    result = _pass_down(me, name, value, bytes, fan_out)
    me.takes_part(name, input=value if me.node.rank == 0 else None, output=result)
    return result


def k_prefix_broadcast(me: Client, name: str, value: str, bytes: int, k: int) -> str:
    """Everyone's value to everyone. Ranks p and p XOR i exchange inside groups of `k`, and a ring
    of the groups passes each value on from p to p + k."""
    node, size = me.node, me.node.torus.size
    if k.bit_count() != 1 or size % k:
        raise ModelError(f"k must be a power of two that divides the {size} nodes, not {k}")
    check_size(operations=size * size)
    group = [[peer] for peer in _others(me, (node.nodes[node.rank ^ i] for i in range(k)))]
    onward = _others(me, [node.nodes[(node.rank + k) % size]])
    current, parts = value, []
    for turn in range(size // k):
        if turn:
            (current,) = _exchange(me, f"{name}.ring{turn}", [onward], [current], bytes)
        parts += [current, *_exchange(me, f"{name}.group{turn}", group, [current], bytes)]
    result = _combine(me, "gather", f"{name}.result", parts, size * bytes)
    me.takes_part(name, input=value, output=result)
    return result


def direct_all_to_all(me: Client, name: str, value: str, bytes: int) -> str:
    """A message of `bytes` from each to each."""
    check_size(operations=me.node.torus.size**2)
    parts = _scatter(
        me, name, {peer: [peer] for peer in _others(me, me.node.nodes)}, [value], bytes
    )
    result = _combine(me, "gather", f"{name}.result", [value, *parts], me.node.torus.size * bytes)
    me.takes_part(name, input=value, output=result, personalised=True)
    return result


def mesh_all_to_all(me: Client, name: str, value: str, bytes: int) -> str:
    """The same in about 2 sqrt(nodes) messages each: along the rows of a mesh, then its columns."""
    nodes, rank, role = me.node.nodes, me.node.rank, me.program.role
    width = max(n for n in range(1, math.isqrt(len(nodes)) + 1) if len(nodes) % n == 0)
    check_size(operations=len(nodes) * (2 * width + 3 * (len(nodes) // width)))
    row = nodes[rank - rank % width :][:width]
    columns = {peer: nodes[peer.node.rank % width :: width] for peer in _others(me, row)}
    bundles = {peer: [node[role] for node in column] for peer, column in columns.items()}
    held = [value, *_scatter(me, f"{name}.row", bundles, [value], bytes)]
    column = {peer: [peer] for peer in _others(me, nodes[rank % width :: width])}
    held += _scatter(me, f"{name}.column", column, held, width * bytes)
    result = _combine(me, "gather", f"{name}.result", held, len(nodes) * bytes)
    me.takes_part(name, input=value, output=result, personalised=True)
    return result


def halo_exchange(
    me: Client, name: str, value: str, bytes: int, neighbours: Sequence[Node], fence: bool = True
) -> str:
    """Put `value` straight to each of the mutual `neighbours`, and then a flag. The `fence` keeps
    the flag behind the data."""
    peers = _others(me, neighbours)
    for peer in peers:
        me.send(peer, name, counter=False, bytes=bytes, uses=value, ordered=fence)
        me.send(peer, counter=f"{name}.flag", ordered=fence)
    if peers:
        me.wait(f"{name}.flag")
    parts = [value, name] if peers else [value]
    result = _combine(me, "gather", f"{name}.result", parts, (1 + len(peers)) * bytes)
    me.takes_part(name, input=value, output=result, expects=[me, *peers])
    return result


def staged_halo_exchange(me: Client, name: str, value: str, bytes: int) -> str:
    """To all touching nodes in two messages a dimension, each forwarding what came before."""
    held = [value]
    for dimension in range(len(me.node.coordinates)):
        sides = _sides(me, dimension)
        held += _exchange(me, f"{name}.{dimension}", [[side] for side in sides], held, bytes)
        bytes *= 1 + len(sides)
    result = _combine(me, "gather", f"{name}.result", held, bytes)
    me.takes_part(
        name, input=value, output=result, expects=[me, *_others(me, me.node.neighbours())]
    )
    return result


def staged_halo_return(me: Client, name: str, value: str, bytes: int) -> str:
    """The reverse: `value` has a part for each touching node, and parts are summed on their way."""
    held, role = [value], me.program.role
    for dimension in reversed(range(len(me.node.coordinates))):
        beyond = list(product((0, 1, -1), repeat=dimension))
        bundles = {
            side: [n[role] for n in side.node.around(beyond)] for side in _sides(me, dimension)
        }
        held += _scatter(me, f"{name}.{dimension}", bundles, held, bytes)
    result = _combine(me, "reduce", f"{name}.result", held, bytes)
    senders = [me, *_others(me, me.node.neighbours())]
    me.takes_part(name, input=value, output=result, expects=senders, personalised=True)
    return result


def _cuts(me: Client, array: str, chunks: int) -> list[int]:
    """The ends of nearly equal chunks, in items."""
    declared = me.program.buffers.get(array)
    if declared is None or declared.length is None:
        raise ValueError(f"{array!r} has to be the name of an array that {me.name} has declared")
    if not 1 <= chunks <= declared.length:
        raise ValueError(f"the {declared.length} items of {array!r} do not make {chunks} chunks")
    return [declared.length * chunk // chunks for chunk in range(chunks + 1)]


@contextmanager
def _in_place(me: Client, name: str, array: str) -> Iterator[None]:
    """An all-reduce, after which nothing is still to be fetched from the array."""
    with me.collective(name, "all-reduce", input=array, output=array):
        yield
        if me.node.torus.size > 1:
            me.wait(f"{name}.fetched")


def _get_ready(me: Client, counter: str, writer: Client) -> None:
    """Let `writer` write here, and wait for the like."""
    me.send(writer, counter=counter)
    me.wait(counter, 1)


def _route(me: Client, peer: Client, array: str, first: int, end: int) -> Route:
    return me[array][first:end], peer[array][first:end]


def _put(
    me: Client, name: str, route: Route, counter: str, add: bool, ordered: bool = False
) -> None:
    (source, target), done = route, f"{name}.fetched"
    me.send(target, source=source, counter=counter, accumulate=add, ordered=ordered, done=done)


def _others(me: Client, nodes: Iterable[Node]) -> list[Client]:
    return [node[me.program.role] for node in dict.fromkeys(nodes) if node is not me.node]


def _sides(me: Client, dimension: int) -> list[Client]:
    return _others(me, [me.node.along(dimension, 1), me.node.along(dimension, -1)])


def _tree(me: Client, fan_out: int) -> tuple[list[Client], list[Client]]:
    """The parent, if there is one, and the children."""
    nodes, rank = me.node.nodes, me.node.rank
    parent = [nodes[(rank - 1) // fan_out]] if rank else []
    return _others(me, parent), _others(me, nodes[rank * fan_out + 1 :][:fan_out])


def _pass_down(me: Client, buffer: str, value: str, bytes: int, fan_out: int) -> str:
    parent, children = _tree(me, fan_out)
    if parent:
        me.wait(buffer)
    for child in children:
        me.send(child, buffer, bytes=bytes, uses=buffer if parent else value)
    return buffer if parent else value


def _exchange(
    me: Client, buffer: str, multicasts: list[list[Client]], uses: list[str], bytes: int
) -> list[str]:
    """Send, and wait for the like from others. Returns the buffer, unless nobody takes part."""
    for peers in multicasts:
        me.send(peers, buffer, bytes=bytes, uses=uses)
    if not any(multicasts):
        return []
    me.wait(buffer)
    return [buffer]


def _scatter(
    me: Client, buffer: str, bundles: dict[Client, list[Client]], uses: list[str], bytes: int
) -> list[str]:
    """Like `_exchange`, but each peer gets `bytes` for each client of its bundle."""
    for peer, bundle in bundles.items():
        me.send(peer, buffer, bytes=len(bundle) * bytes, uses=uses, only_for=bundle)
    if not bundles:
        return []
    me.wait(buffer)
    return [buffer]


def _combine(me: Client, hook: str, result: str, parts: list[str], bytes: int) -> str:
    me.compute(hook, uses=parts, writes={result: bytes}, work=bytes // 4)
    return result
