"""The domain decomposition: what each pulse moves, and between whom.

The coordinate and force arrays have one item for each zone. Zone 0 is the home atoms, and each
pulse appends a region for those that it receives.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from msgspec import Meta

from tallyproof.model import Model, ModelError, Node

Count = Annotated[int, Meta(ge=1)]
HOME = slice(0, 1)
ZONE = 12 * 256  # bytes; no verdict depends on it


@dataclass(frozen=True)
class Parameters:
    pulses: Annotated[int, Meta(ge=1, le=8)]
    gpus_per_host: Count
    pp_per_pme: Count
    search_interval: Count
    virial_interval: Count
    empty_rank: bool
    empty_pulse: Annotated[int, Meta(ge=-1)]
    repaired: bool
    fault: Literal["none", "skipped-count"]


@dataclass(frozen=True)
class Pulse:
    number: int
    dimension: int
    region: slice  # where its atoms land
    with_home: bool  # it sends home atoms, which land first
    forwards: tuple["Pulse", ...]  # and some of what these have brought

    def target(self, node: Node) -> Node:
        """Where the coordinates go, and the forces come from."""
        return node.along(self.dimension, -1)

    def origin(self, node: Node) -> Node:
        return node.along(self.dimension, 1)


@dataclass(frozen=True)
class Plan:
    """One search interval. In a `sparse` one, rank 0 is short of atoms."""

    p: Parameters
    pulses: tuple[Pulse, ...]
    sparse: bool = False

    @property
    def zones(self) -> int:
        return int(self.pulses[-1].region.stop)

    def direct(self, one: Node, other: Node) -> bool:
        return one.rank // self.p.gpus_per_host == other.rank // self.p.gpus_per_host

    def has_atoms(self, node: Node) -> bool:
        return not (self.sparse and self.p.empty_rank and node.rank == 0)

    def sends(self, node: Node, pulse: Pulse) -> bool:
        if self.sparse and node.rank == 0 and pulse.number == self.p.empty_pulse:
            return False
        return pulse.with_home or bool(self.regions(node, pulse.forwards))

    def receives(self, node: Node, pulse: Pulse) -> bool:
        return self.sends(pulse.origin(node), pulse)

    def regions(self, node: Node, pulses: tuple[Pulse, ...]) -> list[slice]:
        """Those that are not empty."""
        return [pulse.region for pulse in pulses if self.receives(node, pulse)]


def make_plan(model: Model) -> Plan:
    p: Parameters = model.parameters
    pulses: list[Pulse] = []
    end = 1
    for dimension, size in enumerate(model.torus.shape):
        if size == 1:
            continue
        if p.pulses >= size:
            raise ModelError(f"{p.pulses} pulses need more than {size} domains in a dimension")
        zones, forwards = end, tuple(pulses)
        for k in range(p.pulses):
            pulses.append(Pulse(len(pulses), dimension, slice(end, end + zones), k == 0, forwards))
            end, forwards = end + zones, (pulses[-1],)
    if not pulses or len(model.torus.shape) > 3:
        raise ModelError(f"torus {model.torus}: give up to 3 dimensions, and at least 2 domains")
    if p.empty_pulse >= len(pulses):
        raise ModelError(f"empty_pulse={p.empty_pulse}: the pulses are 0 to {len(pulses) - 1}")
    if p.fault == "skipped-count" and not p.empty_rank:
        raise ModelError("fault=skipped-count shows only with empty_rank=true")
    return Plan(p, tuple(pulses))
