"""Anton's time step, as one node runs it.

Slice 0 keeps the node's atoms, slices 1 and 2 run the FFT, and slice 3 computes bonded terms. The
HTIS computes pair forces, spreads charges and interpolates. No buffer has a handshake: each is
known to be free from the dataflow. kernel/ has the arithmetic behind the hooks.
"""

from contextlib import AbstractContextManager

from tallyproof.model import Client, Model, Node, Ref
from tallyproof.table import Table

from .faults import plant
from .long_range import convolve, interpolate, spread
from .migration import migrate
from .parameters import Parameters
from .payload import bond_tables, kernel
from .plan import BOND_POSITION, FORCE, POSITION, SUM, Plan, make_plan
from .reduce import TOTAL, all_reduce
from .regions import Plate
from .units import declare_slices

__all__ = ["Parameters", "amend", "prepare", "protocol"]


def protocol(node: Node, plan: Plan) -> None:
    p = plan.p
    home = declare_slices(node, p.fifo_depth, polls=p.polling == "always")[0]
    htis, force_memory = node.client("htis"), node.client("accum0")
    node.client("accum1")  # for charges

    users = node.around([-x, -y, -z] for x, y, z in plan.region.offsets)
    packets, size = plan.packets(plan.capacity, POSITION)
    to = [user["htis"] for user in users]
    home.send(to, f"position[{node.name}]", packets=packets, bytes=size, hook="positions")

    for number in range(p.bond_programs):
        with in_turn(node, plan, number):
            bonded_forces(node, plan, number)
    pair_forces(node, plan)
    with long_range(node, plan):
        convolve(node, plan)
        interpolate(node, plan)
    packets, size = plan.packets(plan.capacity, FORCE)
    htis.send(
        force_memory,
        "force",
        packets=packets,
        bytes=size,
        accumulate=True,
        hook="tower_forces",
        args=[0],
    )

    # With all its forces in, a node knows that every user of its positions has finished.
    home.wait(force_memory["force"])
    home.compute("integrate", uses=force_memory["force"], work=plan.mean)
    home.clear(force_memory["force"])

    if p.thermostat:
        with long_range(node, plan):
            home.compute("kinetic_energy", work=plan.mean)
            all_reduce(node, SUM)
            home.compute("thermostat", uses=TOTAL, work=plan.mean)
    with node.every(p.migration_interval):
        migrate(node, plan.burst, plan.mean)


def long_range(node: Node, plan: Plan) -> AbstractContextManager[None]:
    return node.every(plan.p.long_range_interval, phase=1)


def in_turn(node: Node, plan: Plan, number: int) -> AbstractContextManager[None]:
    """The steps in which bond program `number` is installed."""
    if plan.p.bond_programs == 1:
        return node.every(1)
    return node.during(range(number * plan.turn, (number + 1) * plan.turn), of=2 * plan.turn)


def bonded_forces(node: Node, plan: Plan, number: int) -> None:
    """Positions go to the nodes of the bond program, one atom a packet, and forces come back."""
    home, bonder, program = node["slice0"], node["slice3"], plan.bond_programs[number]
    # A home that is new to a node has had no forces from it, so each program has its own buffer.
    buffer = f"bond_position.{number}"
    for peer, atoms, _, slot in program.traffic.outgoing[node.rank].tolist():
        to, slot = node.nodes[peer]["slice3"], slot * BOND_POSITION
        home.send(
            to,
            buffer,
            packets=atoms,
            bytes=BOND_POSITION,
            slot=slot,
            hook="bond_positions",
            args=[peer],
        )
    bonder.wait(buffer)
    bonder.compute("bonds", uses=buffer, work=program.terms[node.rank])
    for peer, atoms, first, _ in program.traffic.incoming[node.rank].tolist():
        to = node.nodes[peer]["accum0"]
        bonder.send(
            to,
            "force",
            packets=atoms,
            bytes=FORCE,
            accumulate=True,
            hook="bond_forces",
            args=[first],
        )


def pair_forces(node: Node, plan: Plan) -> None:
    """The HTIS loads its tower and streams the plate boxes past it, each with its own buffer."""
    htis, region = node["htis"], plan.region
    origins = node.around(region.tower)
    tower = [htis[f"position[{origin.name}]"] for origin in origins]
    for buffer in tower:
        htis.wait(buffer)
    htis.compute("load_tower", uses=tower, work=len(tower) * plan.mean)
    with long_range(node, plan):
        spread(node, plan)

    urgent = region.plates[: plan.p.priority_buffers]
    shares = [priority_buffer(node, plan, k, plate, tower) for k, plate in enumerate(urgent)]
    htis.compute("pairs", work=len(region.own.partners) * plan.mean**2, args=region.own.partners)
    for plate in reversed(region.plates[len(urgent) :]):  # the nearest arrive first
        stream(htis, plan, plate)
    if shares:
        htis.wait("streamed")
        htis.compute("gather_tower", uses=shares)

    packets, size = plan.packets(plan.capacity, FORCE)
    for k, origin in enumerate(origins[1:], 1):
        to = origin["accum0"]
        htis.send(
            to, "force", packets=packets, bytes=size, accumulate=True, hook="tower_forces", args=[k]
        )


def priority_buffer(node: Node, plan: Plan, k: int, plate: Plate, tower: list[Ref]) -> Ref:
    """A plate that is taken as soon as it is complete, so it is a client of its own.

    The two signals stay inside the HTIS. They stand for the state of its pipelines.
    """
    htis = node["htis"]
    queue = node.client(f"htis.{k}", unit="htis", priority=plan.p.priority_buffers - k)
    htis.send(queue, counter="loaded")
    queue.wait("loaded")
    queue.compute("load_tower", uses=tower)
    stream(queue, plan, plate)
    share = htis[f"tower_force.{k}"]
    queue.write(share, bytes=len(tower) * plan.capacity * FORCE, hook="share_tower")
    queue.send(htis, counter="streamed")
    return share


def stream(client: Client, plan: Plan, plate: Plate) -> None:
    """Compute one plate box against the tower, and send its forces home."""
    origin = client.node.at(*plate.offset)
    positions = client.node["htis"][f"position[{origin.name}]"]
    packets, size = plan.packets(plan.capacity, FORCE)
    client.wait(positions)
    client.compute(
        "pairs", uses=positions, work=len(plate.partners) * plan.mean**2, args=plate.partners
    )
    client.send(
        origin["accum0"], "force", packets=packets, bytes=size, accumulate=True, hook="plate_forces"
    )


def prepare(model: Model) -> Plan:
    plan = make_plan(model)
    model.kernel = kernel(plan)
    model.attachments |= bond_tables(plan)
    return plan


def amend(table: Table, plan: Plan) -> Table:
    return plant(table, plan)
