"""The links of a machine, and the trees of links that packets follow."""

from collections.abc import Sequence
from functools import cache

from tallyproof.layout.routes import Routes
from tallyproof.table import Table
from tallyproof.table.torus import Node, torus_of
from tallyproof.timing.machine_file import MachineFile

SOURCE = -1  # as a vertex's resource; destination k, from 1, is SOURCE - k

_Branches = dict[int, "_Branches"]


class Network:
    """Numbers the nodes and links, and stores each tree once.

    A tree is a run of vertices in preorder. A vertex is a link or one of the send's ends.
    Without a torus, every node (or, failing nodes, every unit) hangs off one switch.
    """

    def __init__(self, table: Table, machine: MachineFile) -> None:
        torus = torus_of(table) if machine.topology == "torus" else None
        self.torus = torus and Routes(torus)
        self._radix = int(machine.cost("radix")) if machine.topology == "fat-tree" else 0
        places = {
            name: (client.node or (), "" if client.node is not None else client.unit or name)
            for name, client in table.clients.items()
        }
        numbers = {place: number for number, place in enumerate(sorted(set(places.values())))}
        self.node_of = {name: numbers[place] for name, place in places.items()}
        self.nodes = [node for node, _ in numbers]
        self.links: dict[tuple[Node, int], int] = {}  # (the node or switch it leaves, port)
        self.resource: list[int] = []  # by vertex
        self.size: list[int] = []  # of the vertex's subtree
        self.request: list[bool] = []  # whether it carries only a get's request
        self._roots: dict[tuple[int, ...], int] = {}
        self._route = cache(self._number_route)

    def tree(self, issuer: int, holder: int, targets: Sequence[int]) -> int:
        """The first vertex of a send that one node issues, of a payload that another may hold."""
        key = (issuer, holder, *targets)
        root = self._roots.get(key)
        if root is None:
            root = self._roots[key] = len(self.resource)
            top: _Branches = {}
            request = self._route(issuer, holder)
            source = _extend(top, [*request, SOURCE])
            for k, target in enumerate(targets, 1):
                _extend(source, [*self._route(holder, target), SOURCE - k])
            self._store(top)
            self.request[root : root + len(request)] = [True] * len(request)
        return root

    def latencies(self, machine: MachineFile) -> list[float]:
        """The latency of each link."""
        if self.torus is None:
            return [machine.cost("wire_ns") + machine.cost("router_ns")] * len(self.links)
        by_dimension = [machine.hop_ns(d) for d in range(len(self.torus.shape))]
        return [by_dimension[port // 2] for _, port in self.links]

    def _number_route(self, source: int, target: int) -> list[int]:
        if source == target:
            return []
        if self.torus is not None:
            links = self.torus.route(self.nodes[source], self.nodes[target])
        else:
            # A fat tree keeps its bandwidth: at each level a node has a link up and a link down.
            levels = 1
            while self._radix and source // self._radix**levels != target // self._radix**levels:
                levels += 1
            links = [((source, level), 0) for level in range(levels)]
            links += [((target, level), 1) for level in reversed(range(levels))]
        return [self.links.setdefault(link, len(self.links)) for link in links]

    def _store(self, top: _Branches) -> None:
        open_vertices = [(-1, iter(top.items()))]
        while open_vertices:
            vertex, children = open_vertices[-1]
            for resource, branches in children:
                open_vertices.append((len(self.resource), iter(branches.items())))
                self.resource.append(resource)
                self.size.append(0)
                self.request.append(False)
                break
            else:
                open_vertices.pop()
                if vertex >= 0:
                    self.size[vertex] = len(self.resource) - vertex


def _extend(branches: _Branches, path: list[int]) -> _Branches:
    for resource in path:
        branches = branches.setdefault(resource, {})
    return branches
