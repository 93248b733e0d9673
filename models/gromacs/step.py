"""A step of GROMACS on one PP rank, in the order of `do_force`.

Events join the rank's streams into one chain, so they are one client, `gpu`, which owns the memory.
An MPI message is a count: MPI looks after its own buffers.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from tallyproof.model import Client, Model, Node, Number, Variable

from .domains import HOME, ZONE, Parameters, Plan, Pulse, make_plan
from .kernels import pack_and_send_x, unpack_f
from .pme import gather_and_signal, pme_rank_of, pp_ranks_of, receive_coordinates

__all__ = ["Parameters", "prepare", "protocol"]

NEVER_SET = -1  # the halo's signals start as all ones


def prepare(model: Model) -> tuple[Plan, Plan]:
    plan = make_plan(model)
    return replace(plan, sparse=True), plan


def protocol(node: Node, plans: tuple[Plan, Plan]) -> None:
    declare(node, plans[0])
    # Each host counts its own exchanges. No message keeps the counts in step.
    counters = {name: node.variable(0) for name in ("x", "f", "reductions", "gathers")}
    length = plans[0].p.search_interval
    for turn, plan in enumerate(plans):
        with node.during(range(turn * length, (turn + 1) * length), of=2 * length):
            pp_step(node["gpu"], plan, counters)
            if (pme := pme_rank_of(node, plan)).node is node:
                pme_step(pme, plan, counters)


def pp_step(gpu: Client, plan: Plan, counters: dict[str, Variable]) -> None:
    node, p, pme = gpu.node, plan.p, pme_rank_of(gpu.node, plan)
    x, f = gpu["x"], gpu["f"]

    with node.every(p.search_interval):
        all_reduce(gpu)  # of the buffers' sizes, once the host has the last step's coordinates
        gpu.clear(f)
        gpu.write(x[HOME])
    with except_every(node, p.search_interval), except_every(node, p.virial_interval):
        gpu.clear(f[HOME])
    gpu.send(pme, counter=f"coordinates{node.rank}", uses=x[HOME].latest())

    with except_every(node, p.search_interval):
        launch(pack_and_send_x, gpu, plan, counters["x"])
        counters["x"] += 1
        gpu.compute("convert_x", uses=[x[part] for part in plan.regions(node, plan.pulses)])
    gpu.compute("nonbonded")

    with except_every(node, p.virial_interval):
        gpu.compute("reduce_nonlocal", writes=f[1:])
        launch(unpack_f, gpu, plan, counters["f"])
        counters["f"] += 1
        if plan.has_atoms(node) or p.fault != "skipped-count":
            counters["reductions"] += 1
        if plan.has_atoms(node):
            gpu.wait_until("forces_ready", counters["reductions"])
            gpu.compute("reduce_local", uses="pme_f", adds=f[HOME])
    with node.every(p.virial_interval):
        move_f_by_mpi(gpu, plan)
        gpu.wait("pme_f_by_mpi", 1)
        gpu.write(f[HOME])

    gpu.compute("update", uses=[x[HOME].latest(), f[HOME]], writes=x[HOME])


def pme_step(pme: Client, plan: Plan, counters: dict[str, Variable]) -> None:
    receive_coordinates(pme, plan)
    with except_every(pme.node, plan.p.virial_interval):
        counters["gathers"] += 1
        gather_and_signal(pme, plan, counters["gathers"])
    with pme.node.every(plan.p.virial_interval):
        for pp in pp_ranks_of(pme, plan):
            pme.send(pp, counter="pme_f_by_mpi")


def launch(
    kernel: Callable[[Client, Plan, Pulse, Number], None], gpu: Client, plan: Plan, counter: Number
) -> None:
    """The stream goes on when every row of blocks has ended."""
    rows = [gpu.node[f"pulse{pulse.number}"] for pulse in plan.pulses]
    launched, ended = f"{kernel.__name__}.launched", f"{kernel.__name__}.ended"
    gpu.send(rows, counter=launched)
    for row, pulse in zip(rows, plan.pulses, strict=True):
        row.wait(launched, 1)
        kernel(row, plan, pulse, counter)
        row.send(gpu, counter=ended)
    gpu.wait(ended, len(rows))


def move_f_by_mpi(gpu: Client, plan: Plan) -> None:
    """`dd_move_f`, on the host."""
    for pulse in reversed(plan.pulses):
        if plan.receives(gpu.node, pulse):
            gpu.send(pulse.origin(gpu.node)["gpu"], counter=f"f_by_mpi{pulse.number}")
        if plan.sends(gpu.node, pulse):
            gpu.wait(f"f_by_mpi{pulse.number}", 1)


def all_reduce(gpu: Client) -> None:
    everyone = [node["gpu"] for node in gpu.node.nodes]
    gpu.send(everyone[0], counter="arrived")
    if gpu is everyone[0]:
        gpu.wait("arrived", len(everyone))
        gpu.send(everyone, counter="reduced")
    gpu.wait("reduced", 1)


def except_every(node: Node, interval: int) -> AbstractContextManager[None]:
    return node.during(range(1, interval), of=interval)


def declare(node: Node, plan: Plan) -> None:
    """There is one copy of everything: nothing is double-buffered."""
    gpu = node.client("gpu")
    gpu.array("x", plan.zones, bytes=ZONE, type="float32")
    gpu.array("f", plan.zones, bytes=ZONE, type="float32")
    gpu.flag("forces_ready")
    for pulse in plan.pulses:
        node.client(f"pulse{pulse.number}", unit="gpu")
        for name in "send_buffer", "receive_buffer":
            gpu.array(f"{name}{pulse.number}", pulse.region.stop - pulse.region.start, bytes=ZONE)
        gpu.flag(f"signal_x{pulse.number}", NEVER_SET)
        gpu.flag(f"signal_f{pulse.number}", NEVER_SET)
        if pulse.number > 1:
            gpu.flag(f"grid_sync{pulse.number}")
    if pme_rank_of(node, plan).node is node:
        node.client("pme").array("forces", plan.p.pp_per_pme, bytes=ZONE)
