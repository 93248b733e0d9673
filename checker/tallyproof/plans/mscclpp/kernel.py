"""What MSCCL++'s kernel and proxy do at one size, as a table's operations."""

from collections import defaultdict

from tallyproof.plans.buffers import Area
from tallyproof.plans.launch import Counter, Launch, Program, Site, block_name, gpu_name
from tallyproof.plans.mscclpp.connections import Connections, connect
from tallyproof.plans.mscclpp.effects import Code, Request
from tallyproof.plans.mscclpp.layout import Layout
from tallyproof.plans.mscclpp.lockstep import doubt_lockstep
from tallyproof.plans.mscclpp.segments import (
    Action,
    Segment,
    client_of,
    is_packets,
    runs_in_order,
    segments_of,
)
from tallyproof.plans.mscclpp.threads import Context, Store, Threads, signal_text


def write_kernel(launch: Launch, codes: list[Code], layout: Layout, ordered_stores: bool) -> None:
    steps = [[segments_of(it, layout, n == 1) for it in codes] for n in range(launch.period)]
    connections = [connect([it for block in blocks for it in block], launch) for blocks in steps]
    for segment in (it for blocks in steps for block in blocks for it in block):
        segment.in_order = runs_in_order(segment)
    shared = _shared_counters(connections)
    for launch.step, (blocks, (takes, queues)) in enumerate(zip(steps, connections, strict=True)):
        actions = [action for block in blocks for segment in block for action in segment.actions]
        cells = (cell for action in actions for cell in action.cells())
        targets = (area for cell in cells for area in cell.targets if cell.changes(area))
        context = Context(launch, ordered_stores, set(filter(is_packets, targets)))
        for counter in shared:
            _hand_out_tickets(context, counter, takes[counter])
        for (gpu, port), requests in queues.items():
            if any(map(_is_served, requests)):
                _serve(context, launch.program(f"{gpu_name(gpu)} port {port}", gpu), requests)
        for segments in blocks:
            (threads := Threads(segments, context)).write()
            _doubt_exposed(context, segments, threads.exposed, actions)
        if launch.step == 0 and not all(it.in_order for block in blocks for it in block):
            doubt_lockstep(launch, {block_name(*code[:2]) for code in codes})


def _shared_counters(connections: list[Connections]) -> list[Counter]:
    """Those that several clients wait on, though never at once."""
    waiters = defaultdict[Counter, set[str]](set)
    for takes, _ in connections:
        for counter, actions in takes.items():
            waiters[counter].update(map(client_of, actions))
    return [counter for counter, clients in waiters.items() if len(clients) > 1]


def _hand_out_tickets(context: Context, counter: Counter, takes: list[Action]) -> None:
    """A table's waiters each see all counts, so one client passes each to the wait that gets it."""
    program = context.launch.program(f"{gpu_name(counter.gpu)} {counter.name}", counter.gpu)
    for number, take in enumerate(it for it in takes if it.counter is not None):
        take.counter = context.counter(counter.gpu, f"ticket {number} of {counter.name}")
        program.wait(counter, take.site, "waits for a signal")
        program.signal(take.counter, take.site, f"reaches ticket {number}")


def _is_served(action: Action) -> bool:
    """Whether it has to wait for the puts ahead of it."""
    return action.counter is not None or (
        isinstance(action.effect, Request) and action.effect.flush
    )


def _serve(context: Context, proxy: Program, requests: list[Action]) -> None:
    """The blocks issue the puts, which fetch and land at any time."""
    for action in requests:
        site = action.site
        for cell, (_, (target,)) in enumerate(action.cells()):
            text = f"waits until {context.named(target, proxy.gpu)} is written"
            proxy.wait(context.landing(action, target, cell), site, text)
        if _is_served(action):
            proxy.wait(context.of_request(action, "request"), site, "waits for the request")
        if action.counter is not None:
            proxy.signal(action.counter, site, signal_text(action.counter))
        if isinstance(action.effect, Request) and action.effect.flush:
            proxy.signal(context.of_request(action, "flush"), site, "ends the flush")


def _doubt_exposed(
    context: Context, segments: list[Segment], exposed: list[tuple[Store, Site]], all_: list[Action]
) -> None:
    """A store that its block has used again has landed in the table, and perhaps not in truth."""
    if not exposed:
        return
    code, others = segments[0].code, defaultdict[tuple[int, str], set[Area]](set)
    for action in (it for it in all_ if it.segment.code is not code):
        for area in action.copy.sources + action.copy.targets:
            others[area[:2]].add(area)
    for area, site in dict.fromkeys((store.area, site) for store, site in exposed):
        if area.gpu != code.gpu or any(map(area.overlaps, others[area[:2]])):
            cause = (
                f"{site.label} does not release {context.named(area, code.gpu)}, which its block "
                "has stored and used again, and which others use too; try --set ordered_stores=true"
            )
            context.launch.doubt(site, cause)
            return
