"""The facts that come from the machine file: estimate, timeline, load on links, and routing."""

from math import prod

import msgspec

from tallyproof.errors import InputError
from tallyproof.routing.dependencies import check_routing
from tallyproof.routing.scheme import Routing
from tallyproof.table.flat import Flat
from tallyproof.table.torus import Node, port_name
from tallyproof.table.words import subject
from tallyproof.timing.costs import byte_ns, link_loads
from tallyproof.timing.estimate import Estimate, summarise
from tallyproof.timing.export import nodes_on_path, slices
from tallyproof.timing.machine_file import GENERIC, MachineFile, machine_for
from tallyproof.timing.simulation import Activity, Simulation, activity
from tallyproof.timing.workload import Workload

MOST_LANES = 12


class LinkLoad(msgspec.Struct, frozen=True):
    """What leaves a node in one direction in a mean step. Bytes include headers."""

    node: Node
    direction: str
    packets: float
    bytes: float


class Links(msgspec.Struct, frozen=True, kw_only=True):
    """Links that carry nothing are left out of `loads`, but count in the mean."""

    busiest: LinkLoad
    mean_bytes: float
    utilisation: float | None  # of the busiest link, over the estimated step
    loads: list[LinkLoad]


class Timings(msgspec.Struct, kw_only=True):
    estimate: Estimate | None = None
    obstacle: str | None = None  # why there is no estimate, or why it is for another machine
    machine: str = GENERIC  # its name, or its file
    links: Links | None = None
    routing: Routing | None = None  # of a torus
    node: str = ""  # the one that is longest on the critical path
    lanes: dict[str, list[tuple[float, float, Activity, str]]] = {}  # its units' work, in µs


def find_timings(flat: Flat, choice: str | None) -> Timings:
    table = flat.table
    timings = Timings(machine=choice or (table.hardware and table.hardware.name) or GENERIC)
    try:
        machine = machine_for(table, timings.machine)
    except InputError as error:
        machine = machine_for(table, GENERIC)
        timings.machine, timings.obstacle = GENERIC, f"timed as generic: {error}"
    try:
        workload = Workload(table, machine, flat)
    except InputError as error:  # an await that no store answers
        timings.obstacle = str(error)
        return timings
    try:
        run = Simulation(workload, machine)
    except InputError as error:
        timings.obstacle = str(error)
    else:
        timings.estimate = summarise(run)
        _add_lanes(timings, run)
    if (torus := workload.network.torus) and workload.network.links:
        timings.routing = check_routing(torus.shape, machine.routing)
    timings.links = _links(workload, machine, timings.estimate)
    return timings


def _add_lanes(timings: Timings, run: Simulation) -> None:
    on_path = nodes_on_path(run)
    timings.node = max(on_path, key=on_path.__getitem__, default="")
    for piece in slices(run, {timings.node}):
        if piece.unit in timings.lanes or len(timings.lanes) < MOST_LANES:
            op, lane = run.op(piece.instance), timings.lanes.setdefault(piece.unit, [])
            begin = piece.begin
            if activity(op) == "compute":
                begin = min(begin + run.machine.startup_ns(subject(op)), piece.end)
                lane.append((piece.begin / 1000, begin / 1000, "startup", subject(op)))
            lane.append((begin / 1000, piece.end / 1000, activity(op), subject(op)))


def _links(workload: Workload, machine: MachineFile, estimate: Estimate | None) -> Links | None:
    network = workload.network
    if network.torus is None or not network.links:
        return None
    packets, wire_bytes = (column.tolist() for column in link_loads(workload, machine))
    loads = [
        LinkLoad(node, port_name(port), round(packets[link], 3), round(wire_bytes[link], 3))
        for (node, port), link in sorted(network.links.items())
    ]
    busiest = max(loads, key=lambda load: (load.bytes, load.packets))
    step_ns = 1000 * estimate.latency_us if estimate else 0
    shape = network.torus.shape
    return Links(
        busiest=busiest,
        mean_bytes=round(sum(wire_bytes) / (prod(shape) * sum(min(n - 1, 2) for n in shape)), 3),
        utilisation=round(busiest.bytes * byte_ns(machine) / step_ns, 4) if step_ns else None,
        loads=loads,
    )
