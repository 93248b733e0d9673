"""Machine files: the costs of one machine, each marked with where its value comes from."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from tallyproof.base.text import decode
from tallyproof.errors import InputError, blaming
from tallyproof.images.words import Widths
from tallyproof.load import read_input
from tallyproof.resources import bundled
from tallyproof.routing.scheme import Scheme
from tallyproof.table import Table
from tallyproof.table.schema import Record

GENERIC = "generic"  # the machine of a table that names none

Amount = Annotated[float, msgspec.Meta(ge=0, le=1e15)]
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e15)]


class Parameter(Record, frozen=True, kw_only=True):
    """One number. A fit begins at `start`, and stays near it where the figures say nothing."""

    value: Amount
    source: Literal["published", "fitted", "assumed"]
    start: Positive | None = None
    note: str = ""


class Figure(Record, frozen=True, kw_only=True):
    """A published measurement, and the estimate that should match it."""

    model: str  # relative to the machine file
    set: tuple[str, ...] = ()
    over: tuple[str, ...] | None = None  # for a ratio, the settings of its denominator
    quantity: str = "latency_us"  # a dotted path into the estimate's JSON
    published: Positive
    tolerance: Positive  # as a fraction


class Fit(Record, frozen=True, kw_only=True):
    """One stage of the fit: the parameters that move, and the figures that they answer to."""

    parameters: tuple[str, ...]
    figures: tuple[str, ...]


class MachineFile(Record, frozen=True, kw_only=True):
    """A machine file. docs/timing.md explains its keys."""

    format: Literal[1]
    name: str
    topology: Literal["torus", "fat-tree"] = "torus"
    routing: Scheme = Scheme()
    images: Widths = Widths()
    costs: dict[str, Parameter]
    # Both in ns, by the first pattern that matches a hook: a stage's start, and an item of work.
    startup: dict[str, Parameter] = msgspec.field(default_factory=dict)
    compute: dict[str, Parameter] = msgspec.field(default_factory=dict)
    # Patterns of hooks, counters and buffers.
    phases: dict[str, str] = msgspec.field(default_factory=dict)
    figures: dict[str, Figure] = msgspec.field(default_factory=dict)
    fit: tuple[Fit, ...] = ()

    def cost(self, key: str) -> float:
        """A cost that the file leaves out is zero."""
        return self.costs[key].value if key in self.costs else 0.0

    def hop_ns(self, dimension: int) -> float:
        """The latency of a link. Without a value of its own, a dimension takes the common one."""
        axis = AXES[dimension] if dimension < len(AXES) else ""
        return sum(
            self.cost(own if (own := f"{part}_{axis}_ns") in self.costs else f"{part}_ns")
            for part in ("wire", "router")
        )

    def item_ns(self, hook: str) -> float | None:
        """The time of one item of a compute stage's work, if the file gives it."""
        return next(_matching(self.compute, hook), None)

    def startup_ns(self, hook: str) -> float:
        """The time that a compute stage takes before any arithmetic."""
        return next(_matching(self.startup, hook), self.cost("stage_ns"))

    def parameters(self) -> dict[str, Parameter]:
        """All of them. Those outside [costs] have their section's name and a dot before theirs."""
        return self.costs | {
            f"{name}.{key}": parameter
            for name, section in (("startup", self.startup), ("compute", self.compute))
            for key, parameter in section.items()
        }


AXES = "xyz"
COSTS = {
    "header_bytes": "a packet's header",
    "inline_bytes": "the payload that rides in the header",
    "max_payload_bytes": "the largest payload; more takes further headers",
    "link_gbit_s": "a link's data rate each way, with full packets",
    "port_gbit_s": "the data rate of a unit's port to the network",
    "radix": "nodes or switches below one switch of a fat tree",
    "wire_ns": "a hop's time on the wire",
    "router_ns": "a hop's time in routers",
    **{f"wire_{axis}_ns": f"a hop's time on the wire, along {axis}" for axis in AXES},
    **{f"router_{axis}_ns": f"a hop's time in routers, along {axis}" for axis in AXES},
    "send_ns": "a unit's time for each send",
    "packet_ns": "a unit's time for each packet that it sends",
    "launch_ns": "a packet's latency outside the hops",
    "payload_ns": "added latency, if the payload does not ride in the header",
    "poll_ns": "the poll that finds a count complete",
    "remote_poll_ns": "added to a poll of another unit's counter",
    "remote_access_ns": "a read, store, clear or reset in another unit",
    "drain_ns": "finding a FIFO empty",
    "pop_ns": "popping a message",
    "stage_ns": "starting a compute stage",
}
MEANINGS = COSTS | {"startup": "ns to start these stages", "compute": "ns for an item of work"}


def matches_any(name: str, patterns: str) -> bool:
    """Whether a name matches one of some shell patterns, which are separated by "|"."""
    return any(fnmatchcase(name, pattern) for pattern in patterns.split("|"))


def _matching(section: dict[str, Parameter], hook: str) -> Iterator[float]:
    return (cost.value for patterns, cost in section.items() if matches_any(hook, patterns))


def bundled_machines() -> dict[str, Path]:
    return {path.stem: path for path in (bundled("models") / "machines").glob("*.toml")}


def machine_path(name: str) -> Path:
    """The file of a bundled machine's name, or of a path that ends in .toml."""
    if name.lower().endswith(".toml"):
        return Path(name)
    known = bundled_machines()
    if name.lower() not in known:
        raise InputError(
            f"no machine file for {name!r}; give --machine a .toml file or one of: "
            + ", ".join(sorted(known))
        )
    return known[name.lower()]


def read_machine(path: Path) -> MachineFile:
    with blaming(f"{path}: not a machine file", msgspec.DecodeError, RecursionError):
        document = msgspec.toml.decode(decode(read_input(path), path))
        for section in ("costs", "startup", "compute", "figures"):
            kind = Figure if section == "figures" else Parameter
            _check_entries(document.get(section), kind, f"{path}: {section}")
        machine = msgspec.convert(document, MachineFile)
    _check_costs(machine, f"{path}: costs")
    return machine


def machine_for(table: Table, choice: str | None = None) -> MachineFile:
    """The machine that the user chose, or else the one that the table names."""
    named = table.hardware.name if table.hardware else None
    return read_machine(machine_path(choice or named or GENERIC))


def _check_entries(entries: object, kind: type[Record], place: str) -> None:
    """Convert each entry alone, since msgspec's own message leaves out a dictionary's key."""
    for key, entry in entries.items() if isinstance(entries, dict) else ():
        with blaming(f"{place}.{key}", msgspec.ValidationError):
            msgspec.convert(entry, kind)


def _check_costs(machine: MachineFile, place: str) -> None:
    for key in machine.costs:
        if key not in COSTS:
            raise InputError(f"{place}.{key}: no such cost; there are {', '.join(COSTS)}")
    if machine.cost("link_gbit_s") < 1e-9:
        raise InputError(f"{place}.link_gbit_s: must be given, and above 0")
    if machine.topology == "fat-tree" and machine.cost("radix") < 2:
        raise InputError(f"{place}.radix: a fat tree needs at least 2 nodes to a switch")
