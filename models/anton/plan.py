"""What is fixed before a run: padded counts, import regions, bond programs and grid traffic."""

import math
import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tallyproof.model import Model, ModelError, Torus
from tallyproof.model.torus import parse_sizes
from tallyproof.table.schema import Margin

from .atoms import System, box_of, boxes, check_box, ranks, synthetic
from .bonds import BondProgram, bond_program
from .grid import BLOCK, Grid
from .parameters import Parameters
from .regions import HOME, Offset, Region, import_region
from .units import MAX_PAYLOAD

# The bytes of what travels. kernel/node.h has the same records.
POSITION = 16
FORCE = 12
BOND_POSITION = 20
CHARGE = 4
GRID_POINT = 8
SUM = 32

MAX_IMPORTS = 2**25  # of all nodes together


@dataclass(frozen=True)
class Plan:
    p: Parameters
    torus: Torus
    system: System
    capacity: int  # atoms in a home box
    burst: int  # atoms that migrate to one neighbour at once
    region: Region
    grid: Grid
    bond_programs: list[BondProgram]
    turn: int  # the steps for which a bond program runs before the next
    payload: int  # the most bytes in a packet

    @cached_property
    def mean(self) -> int:
        """The atoms in an average box."""
        return -(-len(self.system.positions) // self.torus.size)

    @cached_property
    def block_bytes(self) -> int:
        """The room that the potentials of any one block need."""
        return max(math.prod(self.packets(n, CHARGE)) for n in set(self.grid.points[BLOCK]))

    def packets(self, items: int, size: int) -> tuple[int, int]:
        """The fewest equal packets that hold `items` of `size` bytes, and the bytes of one."""
        count = -(-items // (self.payload // size))
        return count, -(-items // count) * size


def make_plan(model: Model) -> Plan:
    p: Parameters = model.parameters
    torus, payload = model.torus, model.hardware.max_payload or MAX_PAYLOAD
    if len(torus.shape) != 3:
        raise ModelError(f"Anton's torus has three dimensions, not {torus}; write, say, 4x2x1")
    if payload < SUM:
        raise ModelError(f"max_payload must be at least {SUM} bytes")
    try:
        points = parse_sizes(p.grid)
    except ValueError as error:
        raise ModelError(f"parameter 'grid': {error}") from None
    system = _system(model)
    _check_radius("cutoff", p.cutoff, system)
    _check_radius("spreading_radius", p.spreading_radius, system)
    capacity = _capacity(model, system)
    region = _region(p, torus, system)
    grid = Grid(
        points * 3 if len(points) == 1 else points, torus, system.box, p.spreading_radius + p.margin
    )
    # A hand-over is proved by running each program for two rounds in turn.
    turn = 2 * math.lcm(p.long_range_interval, p.migration_interval)
    programs = [
        bond_program(system, system.coasted(k * min(turn, 2**16)), torus, p.bond_drift, capacity)
        for k in range(p.bond_programs)
    ]
    burst = math.ceil(p.migration_burst * capacity)
    plan = Plan(p, torus, system, capacity, burst, region, grid, programs, turn, payload)
    model.margins += _bond_margin(plan), _migration_margin(plan)
    return plan


def parse_offset(name: str, value: str | list[int]) -> Offset:
    """Read 3,4,5 or 3x4x5 or [3, 4, 5]."""
    match = re.fullmatch(
        r"[\[( ]*" + r" *[,xX×] *".join([r"(-?\d{1,9})"] * 3) + r"[]) ]*", str(value)
    )
    if not match:
        raise ModelError(f"parameter {name!r}: expected three numbers, as in 1,0,2, got {value!r}")
    return tuple(map(int, match.groups()))


def node_name(rank: int, torus: Torus) -> str:
    return "node " + ",".join(map(str, np.unravel_index(rank, torus.shape)))


def _system(model: Model) -> System:
    p: Parameters = model.parameters
    if p.structure:
        from .structure import read_system

        return read_system(model)
    if p.topology:
        raise ModelError("a topology needs a structure; set structure to a PDB, mmCIF or GRO file")
    box = check_box(box_of(p.box), "parameter 'box'")
    return synthetic(p.atoms, box, p.seed, p.speed)


def _check_radius(name: str, radius: float, system: System) -> None:
    side = min(system.box)
    if 2 * radius >= side:
        raise ModelError(
            f"{name} {radius:g} Å does not fit the box: along {'xyz'[system.box.index(side)]}, "
            f"which is {side:g} Å, node 0,0,0 and every other would meet two images of one atom; "
            f"lower {name} to under {side / 2:g} Å, or use a box of over {2 * radius:g} Å"
        )


def _capacity(model: Model, system: System) -> int:
    torus, padding, atoms = model.torus, model.parameters.padding, len(system.positions)
    counts = np.bincount(ranks(boxes(system.positions, torus.shape), torus.shape))
    most, where = int(counts.max()), node_name(int(counts.argmax()), torus)
    capacity = min(atoms, math.ceil(padding * atoms / torus.size))
    if most > capacity:
        raise ModelError(
            f"{where} holds {most} atoms, but padding {padding:g} leaves room for {capacity}; "
            f"raise padding to at least {math.ceil(100 * most * torus.size / atoms) / 100:g}, "
            "or use fewer nodes"
        )
    model.margins.append(
        Margin(name="atoms in a home box", used=most, capacity=capacity, where=where)
    )
    return capacity


def _region(p: Parameters, torus: Torus, system: System) -> Region:
    region = import_region(torus, system.box, p.cutoff, p.margin, None)
    if len(region.offsets) * torus.size > MAX_IMPORTS:
        raise ModelError(
            f"node 0,0,0 and every other would import {len(region.offsets):,} boxes, over the "
            f"limit of {MAX_IMPORTS:,} in all; lower cutoff or margin, or use fewer nodes"
        )
    if not p.drop_import:
        return region
    dropped = torus.shortest(parse_offset("drop_import", p.drop_import))
    if dropped == HOME or dropped not in region.offsets:
        offsets = " ".join(",".join(map(str, offset)) for offset in region.offsets[1:])
        raise ModelError(f"drop_import must be an imported offset: {offsets or 'there are none'}")
    return import_region(torus, system.box, p.cutoff, p.margin, dropped)


def _bond_margin(plan: Plan) -> Margin:
    program = plan.bond_programs[0]
    room = np.array([rows[:, 1].sum() for rows in program.traffic.incoming])
    rank = int((program.needed / room).argmax())
    return Margin(
        name="bond positions that a node receives",
        used=int(program.needed[rank]),
        capacity=int(room[rank]),
        where=node_name(rank, plan.torus),
    )


def _migration_margin(plan: Plan) -> Margin:
    system, shape = plan.system, plan.torus.shape
    old = ranks(boxes(system.positions, shape), shape)
    new = ranks(boxes(system.coasted(min(plan.p.migration_interval, 2**16)), shape), shape)
    moves, counts = np.unique((old * plan.torus.size + new)[old != new], return_counts=True)
    rank = int(moves[counts.argmax()]) // plan.torus.size if len(moves) else 0
    return Margin(
        name="atoms that migrate to one neighbour, at their first velocities",
        used=int(counts.max(initial=0)),
        capacity=plan.burst,
        where=node_name(rank, plan.torus),
    )
