"""A counterexample as a space-time diagram: a column for each client, and time running down."""

from pathlib import Path
from textwrap import wrap

from graphviz import Digraph

from tallyproof.base.dot import label, new_graph, write_graph
from tallyproof.result import Link, Result

COLUMN, ROW = 250, 84  # points
TEXT_WIDTH = 40  # characters
LATE, FAILURE, LIFELINE = "#b45309", "#b91c1c", "#c3cbd3"
STYLES = {
    "cause": {},
    "late": {"fillcolor": "#fdf0cf", "color": LATE, "penwidth": "2"},
    "violation": {"fillcolor": "#fbdcd9", "color": FAILURE, "penwidth": "2"},
    "stuck": {"fillcolor": "#fbdcd9", "color": FAILURE},
}
MARKS = {"cause": "", "late": "LATE: ", "violation": "FAILS: ", "stuck": "STUCK: "}


def space_time(result: Result) -> Digraph:
    """The result's causal chain. A late packet is a dashed arrow that lands after the failure, and
    any other late operation stands below it."""
    chain = result.chain
    late = [
        (number, link.to) for number, link in enumerate(chain) if link.role == "late" and link.to
    ]
    clients = dict.fromkeys([*(link.client for link in chain), *(to for _, to in late)])
    column = {client: COLUMN * number for number, client in enumerate(clients)}
    title = label(*wrap(f"{result.kind}: {result.message}", 58))
    graph = new_graph(layout="neato", inputscale="72", outputorder="edgesfirst", bgcolor="white")
    graph.graph_attr.update(label=title, labelloc="t", fontsize="13", pad="0.2")

    def place(name: str, client: str, row: float, text: str, **style: str) -> None:
        graph.node(name, text, pos=f"{column[client]},{-ROW * row}!", **style)

    last_row = len(chain) + len(late) * 0.7 - 0.3
    for number, client in enumerate(clients):
        heading = {"shape": "plaintext", "style": "", "fontsize": "12"}
        place(f"top{number}", client, -0.75, label(client), **heading)
        place(f"end{number}", client, last_row, "", shape="point", width="0.01")
        graph.edge(f"top{number}", f"end{number}", color=LIFELINE, penwidth="2", weight="0")
    by_time = sorted(enumerate(chain), key=lambda it: it[1].role == "late" and not it[1].to)
    for row, (number, link) in enumerate(by_time):
        place(f"event{number}", link.client, row, _text(number, link), **STYLES[link.role])
        for earlier in link.after:
            graph.edge(f"event{earlier}", f"event{number}", penwidth="1.4")
    for row, (number, to) in enumerate(late):
        style = {"shape": "box", "style": "dashed,filled", "fillcolor": "white", "color": LATE}
        text = label(f"late packet of {number + 1}:", "has not landed")
        place(f"late{number}", to, len(chain) - 0.1 + 0.7 * row, text, fontcolor=LATE, **style)
        graph.edge(f"event{number}", f"late{number}", style="dashed", color=LATE, penwidth="2")
    return graph


def _text(number: int, link: Link) -> str:
    heading = f"{number + 1}. {MARKS[link.role]}step {link.step}, {link.line or f'op {link.op}'}"
    caller = [f"called from {link.caller}"] if link.caller else []
    return label(heading, *caller, *wrap(link.text, TEXT_WIDTH, max_lines=4, placeholder=" …"))


def write_diagram(result: Result, path: Path) -> None:
    """Draw a violated result, in the format that the file's ending names."""
    write_graph(space_time(result), path)
