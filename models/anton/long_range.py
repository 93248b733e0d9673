"""Long-range forces: charges onto a grid, a convolution by six FFT stages, and interpolation."""

from tallyproof.model import Node

from .grid import BLOCK, X, Y, Z
from .plan import CHARGE, GRID_POINT, Plan

HOLDER = {BLOCK: "slice1", X: "slice1", Y: "slice1", Z: "slice2"}
FORWARD, INVERSE = -1, 1


def spread(node: Node, plan: Plan) -> None:
    """The HTIS adds the charges of its own box to the blocks of the grid that they touch."""
    htis, blocks = node["htis"], plan.grid.touched[node.rank]
    htis.compute("spread", work=plan.mean, args=blocks)
    for k, block in enumerate(blocks):
        to = node.nodes[block]["accum1"]
        packets, size = plan.packets(plan.grid.points[BLOCK][block], CHARGE)
        htis.send(
            to, "charge", packets=packets, bytes=size, accumulate=True, hook="charges", args=[k]
        )


def convolve(node: Node, plan: Plan) -> None:
    """From the block's charges to its potentials, which go to every HTIS that needs them."""
    grid, holder, charge = plan.grid, node[HOLDER[BLOCK]], node["accum1"]["charge"]
    points = grid.points[BLOCK][node.rank]
    holder.wait(charge)
    holder.compute("fft_load", uses=charge, work=points)
    holder.clear(charge)

    stage(node, plan, BLOCK, X, FORWARD, "fft_x")
    stage(node, plan, X, Y, FORWARD, "fft_y")
    stage(node, plan, Y, Z, FORWARD, "fft_z")
    if grid.points[Z][node.rank]:  # the inverse along z finds its lines in place
        node[HOLDER[Z]].compute("fft_multiply", work=grid.points[Z][node.rank])
        node[HOLDER[Z]].compute("fft_lines", work=butterflies(node, plan, Z), args=[Z, Z, INVERSE])
    stage(node, plan, Z, Y, INVERSE, "fft_inverse_y")
    stage(node, plan, Y, X, INVERSE, "fft_inverse_x")

    send_points(node, plan, X, BLOCK, "fft_result", "fft_result")
    holder.wait("fft_result")
    holder.compute("fft_store", uses="fft_result", work=points)
    users = [node.nodes[user]["htis"] for user in grid.touching[node.rank]]
    packets, size = plan.packets(points, CHARGE)
    slot = grid.slot[node.rank] * plan.block_bytes
    holder.send(users, "potential", packets=packets, bytes=size, slot=slot, hook="potentials")


def interpolate(node: Node, plan: Plan) -> None:
    htis, grid = node["htis"], plan.grid
    slots = [grid.slot[block] * plan.block_bytes for block in grid.touched[node.rank]]
    htis.wait("potential")
    htis.compute("interpolate", uses="potential", work=plan.mean, args=slots)


def stage(node: Node, plan: Plan, old: int, new: int, direction: int, buffer: str) -> None:
    """Send each point to the owner of its line along axis `new`, and transform the lines."""
    counter = buffer.replace("inverse_", "") if plan.p.shared_fft_counters else buffer
    send_points(node, plan, old, new, buffer, counter)
    if points := plan.grid.points[new][node.rank]:
        holder, work = node[HOLDER[new]], butterflies(node, plan, new)
        holder.wait(counter, points)
        holder.compute("fft_lines", uses=buffer, work=work, args=[old, new, direction])


def send_points(node: Node, plan: Plan, old: int, new: int, buffer: str, counter: str) -> None:
    """One grid point a packet, each to its own address."""
    holder, role = node[HOLDER[old]], HOLDER[new]
    for peer, points, first, slot in plan.grid.moves[old, new].outgoing[node.rank].tolist():
        holder.send(
            node.nodes[peer][role],
            buffer,
            counter=counter,
            packets=points,
            bytes=GRID_POINT,
            slot=slot * GRID_POINT,
            hook="fft_points",
            args=(new, first),
        )


def butterflies(node: Node, plan: Plan, axis: int) -> int:
    points: int = plan.grid.points[axis][node.rank]
    return points * (plan.grid.shape[axis] - 1).bit_length() // 2
