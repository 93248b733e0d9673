"""The figure of a multicast tree."""

from collections.abc import Sequence
from itertools import islice, product

from graphviz import Digraph

from tallyproof.base.dot import new_graph
from tallyproof.report.inventory import Tree
from tallyproof.table.torus import Node, axis_name

MOST_GRID_NODES = 400
# Where one hop along each dimension goes on the paper, in points; further ones repeat, longer.
HOPS = ((86.0, 0.0), (31.0, 21.0), (0.0, 58.0), (370.0, -125.0))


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
