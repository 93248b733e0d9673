"""Follows contributions as wholes, for a collective that does not say where its bytes go.

An operation is taken to carry all that it reads. That can only add contributions, so one that is
missing is truly missing. One too many is certain only if no operation on its way may carry less.
"""

from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from tallyproof.base.deadline import Deadline
from tallyproof.prover.contributions.arrivals import Addition
from tallyproof.prover.contributions.carriers import BY_RANGE, Carriers, Edge, Node, Source
from tallyproof.prover.contributions.ends import ALL, Ends
from tallyproof.prover.contributions.findings import Doubt, Hop, Wrong, where
from tallyproof.prover.contributions.history import END, WHOLE
from tallyproof.prover.contributions.orders import Orders, Tree, accumulated, order_warning, staged
from tallyproof.table.effects import Place

UNSIZED = "an operation that states no `bytes` is taken to carry all that it reads"


class Held(msgspec.Struct, gc=False):
    """Sets of contributions."""

    once: int = 0  # or more often
    twice: int = 0
    surely_once: int = 0
    surely_twice: int = 0
    cut: int = 0
    hidden: int = 0  # those that may come by a way that the table does not state
    unsized: bool = False
    old: bool = False  # whether data of earlier steps comes in
    order: Tree | None = None


OLD = Held(old=True)


class WholeFlow:
    """If the collective is personalised, one addressee's parts are followed at a time."""

    def __init__(self, ends: Ends, deadline: Deadline) -> None:
        self.ends, self.collective, self.deadline = ends, ends.collective, deadline
        self.carriers = Carriers(ends)
        self.addressee: str | None = None
        self.held: dict[Node, Held] = {}
        self.searched: set[tuple[Node, bool]] = set()
        self.sums: list[tuple[str, int, Tree | None]] = []
        self.doubt: Doubt | None = None
        sizes = set(self.carriers.sizes.values())
        self.is_sum = not self.collective.personalised and sizes == {
            self.carriers.result_size or END
        }
        self._find_pure_inputs()

    def _find_pure_inputs(self) -> None:
        """Nothing need be followed past an input that holds no other member's contribution."""
        pure = set(self.ends.bits)
        for cell, (client, bit, layer) in self.ends.entries.items():
            nodes = [it.node for it in self.carriers.under([(cell, layer)], WHOLE) if it.node]
            self._evaluate(list(nodes))
            if any(self.held[node].once & ~bit for node in nodes):
                pure.discard(client)
        self.carriers.stop_at(pure)

    def examine(self) -> Wrong | Doubt | None:
        for client, meant in self.collective.expected().items():
            self.deadline.remaining()
            if self.carriers.personalised:
                self.addressee, self.held, self.searched = client, {}, set()
            if wrong := self._examine(client, meant):
                return wrong
        return self.doubt

    def order_warning(self, orders: Orders) -> str | None:
        """Only results of the size of a contribution are sums."""
        if not self.is_sum:
            return None
        first: dict[int, tuple[str, Tree | None]] = {}
        for client, meant, tree in self.sums:
            other, its = first.setdefault(meant, (client, tree))
            if orders.differ(its, tree):
                return order_warning(other, client)
        return None

    def _examine(self, client: str, meant: int) -> Wrong | None:
        name, ends = self.collective.members[client].output or "", self.ends
        part = f"is seen only in part in {name} at {client}; {BY_RANGE}"
        edges = [
            Edge(source, None, *((part, ALL) if source.partly else (None, 0)))
            for source in self.carriers.under([*ends.results[client].items()], ends.outputs[client])
        ]
        edges = self._addressed(edges) if self.carriers.personalised else edges
        self._evaluate([edge.source.node for edge in edges if edge.source.node])
        edges, result = self._kept(edges), f"{name} at {client}"
        held = self._combine((client, name), edges)
        self.sums.append((client, meant, held.order))
        others = meant & ~ends.bits.get(client, 0)
        in_chunks = held.unsized and others and not others & ~held.twice
        for bits, sure, fault in (
            (held.twice, 0 if in_chunks else held.surely_twice, "reaches {} twice"),
            (meant & ~held.once, ~held.hidden, "never reaches {}"),
            (held.once & ~meant, held.surely_once, "reaches {}, for which it is not meant"),
            (held.cut, 0, "reaches {} in parts"),
        ):
            if bits & sure:
                bits &= sure
                more = f" (and so with {bits.bit_count() - 1} more)" if bits.bit_count() > 1 else ""
                message = f"{self._contribution(bits)} {fault.format(result)}{more}"
                way = _ending(self._way(edges, bits & -bits), fault.format("the result"))
                return Wrong(message, way, (UNSIZED,) * bool(held.unsized and bits & held.once))
            if bits and self.doubt is None:
                self.doubt = Doubt(
                    f"{self._contribution(bits)} cannot be followed to {result}: "
                    + self._obstacle(edges, bits & -bits, fault.format("it"))
                )
        return self._stale(edges, result) if held.old else None

    def _contribution(self, bits: int) -> str:
        return f"the contribution of {self.collective.first_of(bits)}"

    def _edges(self, node: Node) -> list[Edge]:
        """Those that carry parts for the addressee."""
        write, step = node
        if self.addressee is None:
            return self.carriers.edges(write, step, False)
        return self._addressed(self.carriers.edges(write, step, write.buffer[0] == self.addressee))

    def _addressed(self, edges: list[Edge]) -> list[Edge]:
        to = self.addressee
        return [it for it in edges if (parts := it.source.only_for) is None or to in parts]

    def _evaluate(self, nodes: list[Node]) -> None:
        held, ends = self.held, self.ends
        stack: list[tuple[Node, list[Edge] | None]] = [(node, None) for node in nodes]
        while stack:  # there is no cycle, as each read follows the writes that it expects
            node, edges = stack.pop()
            if edges is not None:
                held[node] = self._combine(
                    node[0].buffer, self._kept(edges), ends.unstated(node[0])
                )
            elif node[1] < ends.horizon:
                held[node] = OLD
            elif node not in held:
                self.deadline.remaining()
                stack.append((node, edges := self._edges(node)))
                stack += [(it, None) for e in edges if (it := e.source.node) and it not in held]

    def _of(self, source: Source) -> Held:
        if source.node is not None:
            return self.held.get(source.node, OLD)
        cell, layer = source.state
        client, bit, own = self.ends.entries[cell]
        return Held(bit, 0, bit, order=client) if layer == own else OLD

    def _kept(self, edges: list[Edge]) -> list[Edge]:
        """An input stands for all that its owner has made it from. But if others' contributions
        are put into it, that goes for them too, and for what it held before."""
        if self.carriers.all_pure or not any(edge.source.in_input for edge in edges):
            return edges
        foreign, own = set(), set()
        for source in (edge.source for edge in edges if edge.source.in_input):
            owner = source.state[0].buffer[0]
            if self._of(source).once & ~self.ends.bits[owner]:
                foreign.add(owner)
            elif self._is_owners(source):
                own.add(owner)
        kept = []
        for edge in edges:
            source, (owner, name) = edge.source, edge.source.state[0].buffer
            if not source.in_input:
                kept.append(edge)
            elif owner in foreign and owner not in own:
                made = f"reads the input {name}, which is made from others' contributions"
                kept.append(replace(edge, doubt=f"{made}; state a buffer with only its own"))
            elif owner in foreign and not self._is_owners(source):
                kept.append(edge)
        return kept

    def _is_owners(self, source: Source) -> bool:
        """Whether it is a write with no contribution in it, by the owner or to a passive one."""
        if source.node is None or self._of(source).once:
            return False
        op, (owner, _) = source.node[0].op, source.node[0].buffer
        passive = not self.ends.history.table.clients[owner].active
        return op.client == owner or (passive and not op.injects)

    def _combine(self, buffer: Place, edges: list[Edge], hidden: int = 0) -> Held:
        once = twice = surely_once = surely_twice = cut = 0
        unsized = old = False
        for edge in edges:
            part = self._of(edge.source)
            hidden |= part.hidden | part.once * edge.unstated
            if edge.unstated:
                continue
            twice |= part.twice | (once & part.once)
            once |= part.once
            if edge.doubt is None:
                surely_twice |= part.surely_twice | (surely_once & part.surely_once)
                surely_once |= part.surely_once
            cut |= part.cut | (part.once & edge.cuts)
            unsized |= part.unsized or (edge.unsized and part.once > 0)
            old |= part.old
        order = self._order(buffer, edges) if self.is_sum and once else None
        return Held(once, twice, surely_once, surely_twice, cut, hidden, unsized, old, order)

    def _order(self, buffer: Place, edges: list[Edge]) -> Tree | None:
        """A hook adds its inputs in turn, and the slots of one input in the table's order."""
        if len(edges) == 1:
            return self._of(edges[0].source).order
        by_read: dict[int, tuple[list[Tree | None], list[tuple[Addition, Tree | None]]]] = {}
        for edge in (edge for edge in edges if not edge.unstated):
            stored, added = by_read.setdefault(id(edge.read), ([], []))
            node, tree = edge.source.node, self._of(edge.source).order
            if node and node[0].op.sort == "accumulating":
                added.append((Addition(node[0], *edge.source.state), tree))
            else:
                stored.append(tree)
        parts: list[Tree | None] = []
        for stored, added in by_read.values():
            parts += [accumulated(staged(buffer, stored), added)] if added else stored
        return staged(buffer, parts)

    def _stale(self, edges: list[Edge], result: str) -> Wrong | None:
        """Looks for a member's input of an earlier step in the result."""
        period, horizon = self.ends.history.wiring.period, self.ends.horizon
        trail: _Trail | None
        stack: list[tuple[Node | None, str | None, _Trail | None]] = [(None, None, None)]
        while stack:
            self.deadline.remaining()
            node, doubt, trail = stack.pop()
            for edge in edges if node is None else self._kept(self._edges(node)):
                source = edge.source
                if edge.unstated or not self._of(source).old:
                    continue
                why = doubt or (edge.doubt and _blamed(node, edge.doubt))
                onward = _Trail(self._hops(node, edge), trail)
                if source.node is None:
                    origin = f"{source.state[0].buffer[0]}'s contribution of an earlier step"
                    if why is None:
                        way = _ending(onward.way(), "reaches the result in a later step")
                        return Wrong(f"{origin} reaches {result}", way)
                    self.doubt = self.doubt or Doubt(f"{origin} may reach {result}: {why}")
                    continue
                write, step = source.node
                step = step if step >= horizon else horizon - 1 - (horizon - 1 - step) % period
                if ((write, step), why is None) not in self.searched:
                    self.searched.add(((write, step), why is None))
                    stack.append(((write, step), why, onward))
        return None

    def _hops(self, node: Node | None, edge: Edge) -> list[Hop]:
        """From a source to the write that reads it."""
        (cell, layer), read, hops = edge.source.state, edge.read, []
        step = self.ends.step if node is None else node[1] - (read.lag if read else 0)
        if cell.layers and cell.step(layer) < step:
            latest = cell.writes(cell.at(step, 2 * read.read_version if read else END))[0]
            if latest.op.sort == "accumulating":
                remark = f"{cell.buffer[1]} has not been cleared, and still holds it"
                hops.append(Hop(latest, step, remark))
        if node is not None and read is not None:
            lag = f", lag {read.lag}" if read.lag else ""
            hops.append(Hop(*node, f"carries it from {read.reads}{lag}"))
        return hops

    def _way(self, edges: list[Edge], bit: int) -> list[Hop]:
        """The writes on the contribution's way, from where two of its copies meet."""
        way: list[Hop] = []
        carriers = self._carrying(edges, bit)
        if not carriers:
            nodes = [edge.source.node for edge in edges if edge.source.node]
            return [Hop(*node, "does not carry it") for node in nodes[:1]]
        while True:
            doubled = [edge for edge in carriers if self._of(edge.source).surely_twice & bit]
            nodes = [e.source.node for e in doubled[:1] or carriers[:2] if e.source.node]
            onward = [self._carrying(self._kept(self._edges(node)), bit) for node in nodes]
            for node, its in zip(nodes, onward, strict=True):
                names = " and ".join(edge.source.state[0].buffer[1] for edge in its[:2])
                way.append(Hop(*node, f"carries it from {names}"))
            if not nodes or (carriers[1:] and not doubled):
                return way[::-1]
            carriers = onward[0]

    def _carrying(self, edges: list[Edge], bit: int) -> list[Edge]:
        return [
            edge
            for edge in edges
            if self._of(edge.source).surely_once & bit and not (edge.doubt or edge.unstated)
        ]

    def _obstacle(self, edges: list[Edge], bit: int, fault: str) -> str:
        """The operation that keeps a contribution from being followed, and what to state."""
        stack: list[Node | None] = [None]
        seen, found = set(), f"it {fault}, unless it travels in parts; state every size in `bytes`"
        while stack:
            if (node := stack.pop()) is not None:
                making = self.ends.history.making(node[0])
                if making.unread is not None:
                    return _blamed(node, f"has the input {making.unread}; state a read of it")
                if making.hook and not making.reads and "never" in fault:
                    return _blamed(node, "is made by a hook with no `inputs`; state them")
            for edge in edges if node is None else self._kept(self._edges(node)):
                part, source = self._of(edge.source), edge.source.node
                if edge.doubt and part.once & bit and not edge.unstated:
                    if edge.cuts & bit:
                        return _blamed(node, edge.doubt)
                    found = _blamed(node, edge.doubt)
                if source and (part.once | part.hidden) & bit and source not in seen:
                    seen.add(source)
                    stack.append(source)
        return found


class _Trail(NamedTuple):
    hops: list[Hop]
    onward: "_Trail | None"

    def way(self) -> list[Hop]:
        way: list[Hop] = []
        trail: _Trail | None = self
        while trail is not None:
            way += trail.hops
            trail = trail.onward
        return way


def _blamed(node: Node | None, cause: str) -> str:
    return f"it {cause}" if node is None else f"the write at {where(node[0])} {cause}"


def _ending(way: list[Hop], fault: str) -> list[Hop]:
    return [*way[:-1], *(hop._replace(remark=f"{hop.remark}; it {fault}") for hop in way[-1:])]
