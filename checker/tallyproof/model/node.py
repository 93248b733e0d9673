"""A node of the torus, as a protocol sees it."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from operator import add, index
from sys import intern

from tallyproof.model.client import Client, Tuples
from tallyproof.model.numbers import Number, Variable, step_number
from tallyproof.model.program import Program, whole
from tallyproof.model.source import Lines
from tallyproof.model.steps import Calendar
from tallyproof.table.torus import Torus


class Node:
    """One node. `node["htis"]` is its client of that role, which its own protocol declares."""

    def __init__(self, machine: "Nodes", rank: int, coordinates: tuple[int, ...]) -> None:
        self.torus = machine.torus
        self.nodes: Sequence[Node] = machine.nodes  # all of them, by rank
        self.rank = rank
        self.coordinates = coordinates
        self.name = ",".join(map(str, coordinates))
        self._machine = machine
        self._clients: dict[str, Client] = {}

    def __repr__(self) -> str:
        return f"node {self.name}"

    def __getitem__(self, role: str) -> Client:
        try:
            return self._clients[role]
        except KeyError:
            return self._mention(role, self._machine.lines.of_caller())

    def client(
        self,
        role: str,
        *,
        unit: str | None = None,
        priority: int = 0,
        fifo: int | None = None,
        polls: bool = False,
        start: Mapping[str, int] | None = None,
        limits: Mapping[str, int] | None = None,
    ) -> Client:
        """Declare a client. With `polls`, it pops its FIFO at every operation that can block."""
        client = self._clients.get(role) or self._mention(role, self._machine.lines.of_caller())
        client.program.declare(unit or role, priority, fifo, polls, start or {})
        for counter, limit in (limits or {}).items():
            client.program.limits[intern(counter)] = whole("a limit", limit, 1)
        self._machine.declared.append(client.program)
        return client

    def at(self, *offset: int) -> "Node":
        """The node at an offset from this one. Missing dimensions are 0."""
        here = self.coordinates
        if len(offset) != len(here):
            if len(offset) > len(here):
                raise ValueError(f"offset {offset} has more dimensions than torus {self.torus}")
            offset += (0,) * (len(here) - len(offset))
        there = tuple(map(add, here, offset))
        node = self._machine.found.get(there)
        if node is None:
            node = self._machine.found[there] = self.nodes[self.torus.rank(there)]
        return node

    def along(self, dimension: int, distance: int) -> "Node":
        """The node `distance` hops up one dimension."""
        return self.at(*[0] * dimension, distance)

    def ring(self, dimension: int) -> list["Node"]:
        """The nodes in line with this one, itself included, by their coordinate."""
        here = self.coordinates[dimension]
        return [self.along(dimension, k - here) for k in range(self.torus.shape[dimension])]

    def around(self, offsets: Iterable[Sequence[int]]) -> list["Node"]:
        """The nodes at `offsets`, each once, however the offsets wrap."""
        return list(dict.fromkeys([self.at(*offset) for offset in offsets]))

    def neighbours(self) -> list["Node"]:
        """The other nodes that touch this one, corners included: up to 26 in three dimensions."""
        reach = [(0, 1, -1)[:size] for size in self.torus.shape]
        return self.around(itertools.product(*reach))[1:]

    @property
    def step(self) -> Number:
        """The number of the step, from 0: for a flag's value, or with `%` for an index."""
        return self._machine.step

    def variable(self, start: int = 0) -> Variable:
        """A count that keeps its value from step to step, and that `+=` raises."""
        return Variable(index(start), self._machine.calendar)

    def every(self, interval: int, phase: int = 0) -> AbstractContextManager[None]:
        """Operations in this block run only in steps t with t mod `interval` = `phase`."""
        line = self._machine.lines.of_caller()
        return self._machine.calendar.during((phase,), index(interval), line)

    def during(self, steps: Iterable[int], of: int) -> AbstractContextManager[None]:
        """Operations in this block run only in steps t with t mod `of` among `steps`."""
        line = self._machine.lines.of_caller()
        return self._machine.calendar.during(steps, index(of), line)

    def _mention(self, role: str, line: str) -> Client:
        if not isinstance(role, str) or not role:
            raise TypeError(f"a client's role is a name, not {role!r}")
        machine = self._machine
        program = Program(role, self.coordinates, line, machine.calendar)
        self._clients[role] = client = Client(self, program, machine.lines, machine.tuples)
        machine.mentioned.append(program)
        return client


class Nodes:
    """All the nodes of a model while its protocol runs."""

    def __init__(self, torus: Torus, lines: Lines) -> None:
        self.torus = torus
        self.lines = lines
        self.calendar = Calendar()
        self.step = step_number()
        self.mentioned: list[Program] = []
        self.declared: list[Program] = []
        self.found: dict[tuple[int, ...], Node] = {}  # by coordinates that may not be wrapped yet
        self.tuples: Tuples = {}  # so that operations share their equal arguments
        self.nodes: list[Node] = []
        self.nodes += (Node(self, rank, coordinates) for rank, coordinates in enumerate(torus))

    def dismantle(self) -> None:
        """Break the cycles, so that all that the table does not hold is freed at once."""
        for node in self.nodes:
            node._clients.clear()
        self.nodes.clear()
        self.found.clear()
        self.lines.latest = None
