"""The schedule table: what every client does in each step of a round."""

from collections.abc import Callable
from typing import Any, Literal, TypeVar

import msgspec

from tallyproof.table.ops import Natural, Op, Positive, Range, Value, share_default

T = TypeVar("T")
Element = Literal["int32", "int64", "float32", "float64"]
CollectiveKind = Literal[
    "all-reduce",
    "reduce",
    "broadcast",
    "all-gather",
    "gather",
    "reduce-scatter",
    "scatter",
    "all-to-all",
]


class Record(
    msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True
):
    """An immutable JSON object in which an unknown key is an error."""


class Membership(Record, frozen=True, kw_only=True):
    """A client's part in a collective, whose result `check` follows. See docs/collectives.md."""

    name: str
    steps: tuple[Natural, ...]  # of the round
    input: str | None = None  # its own buffer that holds its contribution
    output: str | None = None  # its own buffer that has to hold the result
    expects: tuple[str, ...] | None = None  # whose contributions; by default everyone's
    personalised: bool = False  # a contribution has a separate part for each member
    line: str | None = None
    # From format 2.
    kind: CollectiveKind | None = None  # says what each byte of the result has to hold
    rank: Natural | None = None  # by default the members count up in the table's order
    input_range: Range | None = None
    output_range: Range | None = None
    input_version: Natural | None = None  # by default the step's first write
    input_lag: Natural | None = None  # the input is that of so many steps before
    output_version: Natural | None = None  # by default its last


class Flag(Record, frozen=True, kw_only=True):
    """A word that holds the value last stored in it."""

    start: Value = 0
    stride: Natural = 0  # what each round adds to every value that is stored or awaited here


class Client(Record, frozen=True, kw_only=True):
    """One program, or with no operations a passive memory.

    Equal steps may be one shared list, and equal operations one shared object: change neither.
    """

    steps: list[list[Op]] = []
    fifo: Positive | None = None
    start: dict[str, Natural] = {}
    # For C, timing and reports.
    node: tuple[Natural, ...] | None = None  # coordinates on the torus
    role: str | None = None  # the client's name within its node
    unit: str | None = None  # clients of one node and unit share memory, limits and time
    priority: int = 0  # within a unit, the highest that is ready goes first
    collectives: tuple[Membership, ...] = ()
    types: dict[str, Element] = {}  # by buffer: what accumulating writes add; by default int32
    # From format 2.
    constants: tuple[str, ...] = ()  # buffers that are loaded before the run
    flags: dict[str, Flag] = {}
    limits: dict[str, Positive] = {}  # by counter: the most counts that a waiter may have pending

    @property
    def active(self) -> bool:
        return any(self.steps)

    def shared_steps(self) -> dict[int, list[Op]]:
        """Its steps by their identity, so each list once."""
        return {id(step): step for step in self.steps}

    def map_steps(self, function: Callable[[list[Op]], T]) -> list[T]:
        """`function` of each step of the round. Steps that are one list share one result."""
        results = {key: function(step) for key, step in self.shared_steps().items()}
        return [results[id(step)] for step in self.steps]

    def distinct_ops(self) -> list[Op]:
        """Each operation object once, in the order of their first use."""
        return list({id(op): op for step in self.shared_steps().values() for op in step}.values())


class Hardware(Record, frozen=True, kw_only=True):
    """The machine that a table is laid out for."""

    name: str | None = None  # of its machine file
    torus: tuple[Positive, ...] = ()
    max_patterns: Positive | None = None  # multicast patterns a node
    max_payload: Positive | None = None  # bytes a packet
    max_counters: Positive | None = None  # a unit
    max_memory: Positive | None = None  # bytes a unit
    one_address: bool = False  # a multicast packet has one address and counter for all receivers


class Assumption(Record, frozen=True, kw_only=True):
    """A model's parameter whose value is not published."""

    name: str
    value: Any
    reason: str = ""
    alternatives: tuple[Any, ...] = ()  # values worth trying in its place


class Margin(Record, frozen=True, kw_only=True):
    """How much of a padded count is needed, where it is tightest."""

    name: str
    used: Natural
    capacity: Natural
    where: str = ""


class Attachment(Record, frozen=True, kw_only=True):
    """A table of integers that is exported with the schedule, such as a bond program."""

    description: str = ""
    columns: tuple[str, ...]
    rows: list[tuple[int, ...]]


class Kernel(Record, frozen=True, kw_only=True):
    """The C behind the hooks, with its data."""

    files: dict[str, str] = {}  # plain file name -> text
    sources: tuple[str, ...] = ()  # those of `files` that are linked into the schedule
    programs: dict[str, tuple[str, ...]] = {}  # stand-alone programs, each with its sources


class Table(Record, frozen=True, kw_only=True, dict=True):  # the dict is for remarks.py
    """A schedule. docs/semantics.md is its contract."""

    format: Literal[1, 2]
    description: str = ""
    backpressure: Literal["network", "pair"] = "network"
    counter_bits: Positive = 32
    hardware: Hardware | None = None
    parameters: dict[str, Any] = {}
    assumptions: tuple[Assumption, ...] = ()
    margins: tuple[Margin, ...] = ()
    attachments: dict[str, Attachment] = {}
    kernel: Kernel | None = None
    clients: dict[str, Client]

    def __post_init__(self) -> None:
        share_default(self, "backpressure", "network")

    @property
    def period(self) -> int:
        """The number of steps in a round."""
        return next((len(client.steps) for client in self.clients.values() if client.active), 0)

    @property
    def operations(self) -> int:
        """The number of operations in a round."""
        return sum(len(step) for client in self.clients.values() for step in client.steps)

    def units(self) -> list[int]:
        """The number of each client's unit. A client that names none is a unit alone."""
        numbers: dict[object, int] = {}
        keys = (name if c.unit is None else (c.node, c.unit) for name, c in self.clients.items())
        return [numbers.setdefault(key, len(numbers)) for key in keys]

    @property
    def counter_capacity(self) -> int:
        """The most counts that a counter holds. Widths past 4,096 bits are never reached."""
        return (1 << min(self.counter_bits, 4096)) - 1

    def capacity(self, counter: tuple[str, str]) -> int:
        """That of one counter, given as its client and its name."""
        return self.clients[counter[0]].limits.get(counter[1]) or self.counter_capacity
