"""The two fused kernels. Each pulse is a row of thread blocks, `row`, and all rows run at once."""

from tallyproof.model import Client, Number

from .domains import HOME, Plan, Pulse


def pack_and_send_x(row: Client, plan: Plan, pulse: Pulse, counter: Number) -> None:
    """`fusedPulsesPackXAndSendKernel`. The receiver gives no permission to write."""
    node = row.node
    gpu, peer, signal = node["gpu"], pulse.target(node)["gpu"], f"signal_x{pulse.number}"
    x, send_buffer = gpu["x"], gpu[f"send_buffer{pulse.number}"]
    sends = plan.sends(node, pulse)

    if sends:
        direct = plan.direct(node, peer.node)

        def pack(zones: slice, atoms: list[slice]) -> None:
            uses = [x[HOME].latest() if part is HOME else x[part] for part in atoms]
            if direct:
                row.send(peer["x"][pulse.region][zones], uses=uses, counter=False)
            else:
                row.write(send_buffer[zones], uses=uses)

        if pulse.with_home:
            pack(HOME, [HOME])
        for earlier in reversed(plan.pulses[: pulse.number]):
            if plan.receives(node, earlier) or not plan.p.repaired:
                row.wait_until(gpu[f"signal_x{earlier.number}"], counter)
        if forwarded := plan.regions(node, pulse.forwards):
            pack(slice(int(pulse.with_home), None), forwarded)

        if direct:
            row.send(peer, flag=signal, value=counter, fence=True)  # a store with release order
        else:
            row.send(peer["x"][pulse.region], source=send_buffer, flag=signal, value=counter)

    if plan.receives(node, pulse) and (pulse is plan.pulses[-1] or not sends or plan.p.repaired):
        row.wait_until(gpu[signal], counter)


def unpack_f(row: Client, plan: Plan, pulse: Pulse, counter: Number) -> None:
    """`fusedUnPackFRecvBufNvshmemKernel`. Forces go back by the way that the coordinates came."""
    node = row.node
    gpu, peer = node["gpu"], pulse.target(node)["gpu"]
    f = gpu["f"]

    def announce(ready: Pulse) -> None:
        to, signal = ready.origin(node)["gpu"], f"signal_f{ready.number}"
        if plan.direct(node, to.node):  # it will load the forces, and acknowledge nothing
            row.send(to, flag=signal, value=counter)
        else:
            buffer = to[f"receive_buffer{ready.number}"]
            row.send(buffer, source=f[ready.region], flag=signal, value=counter)

    if pulse is plan.pulses[-1] and plan.receives(node, pulse):
        announce(pulse)

    if plan.sends(node, pulse):
        row.wait_until(gpu[f"signal_f{pulse.number}"], counter)
        direct = plan.direct(node, peer.node)
        forces = peer["f"][pulse.region] if direct else gpu[f"receive_buffer{pulse.number}"]
        atoms = [f[part] for part in [HOME] * pulse.with_home + plan.regions(node, pulse.forwards)]
        if pulse.number == 0 and pulse.dimension == plan.pulses[-1].dimension:
            row.compute("unpack_f", uses=forces, writes=atoms)
        else:
            row.compute("unpack_f", uses=forces, adds=atoms)

    if pulse.number > 0:
        # `d_fGridSync_` counts a row's finished blocks. Here 1 stands for all of them.
        finished = counter + 1 if plan.p.repaired else 1
        if pulse.number > 1:
            row.store(gpu[f"grid_sync{pulse.number}"], finished)
        if plan.receives(node, following := plan.pulses[pulse.number - 1]):
            for later in plan.pulses[pulse.number + 1 :]:
                row.wait_until(gpu[f"grid_sync{later.number}"], finished)
            announce(following)
        if pulse.number == 1 and not plan.p.repaired:
            for later in plan.pulses[2:]:
                row.store(gpu[f"grid_sync{later.number}"], 0)
