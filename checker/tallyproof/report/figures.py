"""The page's graphs: a chain that protects a buffer, the dataflow, and a multicast tree."""

from collections.abc import Sequence
from itertools import islice, product

from graphviz import Digraph

from tallyproof.base.dot import label, new_graph
from tallyproof.report.dataflow import Flow, Stage
from tallyproof.report.inventory import Tree
from tallyproof.report.reuse import Reuse
from tallyproof.table.torus import Node, axis_name

BLUE, GREEN, AMBER, GREY = "#dcebfa", "#dff3e4", "#fdf0cf", "#f3f5f7"
CLIENT_COLOURS = BLUE, GREEN, AMBER, "#ece0f5", "#d9f2f2", "#f6e3d5"
ROW_WIDTH = 700  # points
MOST_NAMES = 3  # on an edge
MOST_GRID_NODES = 400
# Where one hop along each dimension goes on the paper, in points; further ones repeat, longer.
HOPS = ((86.0, 0.0), (31.0, 21.0), (0.0, 58.0), (370.0, -125.0))


def chain_figure(reuse: Reuse) -> Digraph:
    """From the read to the next write, in rows that snake down the page."""
    read, write, chain = reuse.read, reuse.write, reuse.chain
    boxes = [[read.client, f"step {read.step}: {read.verb} {reuse.buffer}"]]
    for hop in chain:
        boxes[-1].append(f"step {hop.sent_in_step}: signals {hop.counter}")
        boxes.append([hop.waiter, f"step {hop.waited_in_step}: waits on {hop.counter}"])
    if not chain:
        boxes.append([write.client])
    boxes[-1].append(f"step {write.step}: {write.verb} {reuse.buffer}")
    width = 12 + 5.4 * min(max(len(line) for box in boxes for line in box), 62)
    graph = new_graph(layout="neato", inputscale="72")
    graph.node_attr.update(width=str(width / 72), height="0.6")
    columns = max(int(ROW_WIDTH // (width + 26)), 2)
    for k, box in enumerate(boxes):
        row, column = divmod(k, columns)
        column = columns - 1 - column if row % 2 else column
        fill = BLUE if k == 0 else AMBER if k == len(boxes) - 1 else GREY
        graph.node(str(k), label(*box), pos=f"{column * (width + 26)},{-64 * row}!", fillcolor=fill)
        if k:
            graph.edge(str(k - 1), str(k), style="solid" if chain else "dotted")
    return graph


def dataflow_figure(flows: Sequence[Flow]) -> Digraph:
    graph = new_graph(nodesep="0.25", ranksep="0.25")
    graph.edge_attr.update(fontsize="9", fontcolor="#1f5c99")
    stages = {stage: None for flow in flows for stage in (flow.source, flow.target)}
    targets = {flow.target for flow in flows}
    first = sorted(stages, key=lambda stage: (stage in targets, bool(stage.hook)))  # ranked on top
    numbers: dict[Stage, str] = {stage: str(k) for k, stage in enumerate(first)}
    computing = {stage.client for stage in stages if stage.hook}
    clients = sorted({stage.client for stage in stages})
    for stage, number in numbers.items():
        fill = CLIENT_COLOURS[clients.index(stage.client) % len(CLIENT_COLOURS)]
        hook = stage.hook or ("(start of step)" if stage.client in computing else "")
        graph.node(number, label(hook, stage.client), fillcolor=fill, height="0.35")
    for flow in flows:
        names = flow.buffers or flow.signals
        more = f"and {len(names) - MOST_NAMES} more" if len(names) > MOST_NAMES else ""
        style = "solid" if flow.buffers else "dashed" if flow.signals else "dotted"
        text = label(*(f" {name} " for name in names[:MOST_NAMES]), more)
        graph.edge(numbers[flow.source], numbers[flow.target], text, style=style)
    return graph


def tree_figure(tree: Tree) -> Digraph:
    """The tree in an oblique view of the part of the torus that it spans."""
    dimensions = range(len(tree.source))
    links = set(tree.links)
    origin = (0,) * len(tree.source)
    used = {origin, *(node for link in tree.links for node in link)}
    spans = [range(min(n[d] for n in used), max(n[d] for n in used) + 1) for d in dimensions]
    steps = [[x * 3 ** (d // len(HOPS)) for x in HOPS[d % len(HOPS)]] for d in dimensions]
    graph = new_graph(layout="neato", inputscale="72", outputorder="edgesfirst")
    graph.node_attr.update(shape="circle", style="filled", fixedsize="true", label="")

    def place(name: str, node: Sequence[float], **style: str) -> None:
        x, y = (sum(node[d] * steps[d][axis] for d in dimensions) for axis in range(2))
        graph.node(name, pos=f"{x},{y}!", **style)

    def name(node: Node) -> str:
        return " ".join(map(str, node))

    for node in sorted(used):
        fill = "#1f5c99" if node in tree.destinations else "white"
        if node == origin:
            place(name(node), node, width="0.2", fillcolor="#e8912d", shape="square")
        else:
            place(name(node), node, width="0.15", fillcolor=fill)
    planes = [spans[d] if d < 2 else [0] for d in dimensions]
    for node in list(islice(product(*planes), MOST_GRID_NODES)):
        if node not in used:
            place(name(node), node, width="0.05", color="#c3cbd3")
        for d in dimensions[:2]:
            if node[d] + 1 in spans[d]:
                beyond = (*node[:d], node[d] + 1, *node[d + 1 :])
                if beyond not in used:
                    place(name(beyond), beyond, width="0.05", color="#c3cbd3")
                if not {(node, beyond), (beyond, node)} & links:
                    graph.edge(name(node), name(beyond), dir="none", color="#dde2e7")
    for tail, head in tree.links:
        far = tail[3:] != head[3:]  # past the third dimension
        graph.edge(name(tail), name(head), color="#9db8d2" if far else "#1f5c99", penwidth="1.3")
    corner = [float(span[0]) - (1.2 if d == 0 else 0) for d, span in enumerate(spans)]
    place("corner", corner, width="0.01")
    for d in dimensions[:3]:
        tip = [x + (0.9 if d == 1 else 0.55) * (axis == d) for axis, x in enumerate(corner)]
        place(
            f"axis {d}",
            tip,
            label=axis_name(d),
            shape="plaintext",
            style="",
            width="0.15",
            height="0.15",
        )
        graph.edge("corner", f"axis {d}", arrowsize="0.4")
    return graph
