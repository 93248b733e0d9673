"""A counterexample as a space-time diagram: a column for each client, and time running down."""

from collections.abc import Sequence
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
PLAIN = {"shape": "plaintext", "style": "filled", "fillcolor": "white"}
POINT = {"shape": "point", "width": "0.01"}


def space_time(result: Result) -> Digraph:
    """The result's causal chain, in the order in which the execution began its events. Nothing is
    drawn as done that was not: a late packet's arrow stops short of its destination, and what had
    not begun stands below a line."""
    chain = result.chain
    done, last, undone = _in_order(chain)
    flying = {n: to for n in done if chain[n].role == "late" and (to := chain[n].to)}
    clients = dict.fromkeys([*(link.client for link in chain), *flying.values()])
    column = {client: COLUMN * number for number, client in enumerate(clients)}
    title = label(*wrap(f"{result.kind}: {result.message}", 58))
    graph = new_graph(layout="neato", inputscale="72", outputorder="edgesfirst", bgcolor="white")
    graph.graph_attr.update(label=title, labelloc="t", fontsize="13", pad="0.2")
    for number in range(len(clients)):  # first, so that arrows are drawn over them
        graph.edge(f"top{number}", f"end{number}", color=LIFELINE, penwidth="2", dir="none")
    row = 0.0

    def place(name: str, x: float, row: float, text: str = "", **style: str) -> None:
        graph.node(name, text, pos=f"{x},{-ROW * row}!", **style)

    def place_event(number: int, **style: str) -> None:
        link = chain[number]
        style = STYLES[link.role] | style
        place(f"event{number}", column[link.client], row, _text(number, link), **style)
        for earlier in link.after:
            graph.edge(f"event{earlier}", f"event{number}", penwidth="1.4")

    for number in done:
        link, x = chain[number], column[chain[number].client]
        if number in last:  # a packet, which fails only after later operations
            text = label(_where(link), f"issues the packet of {number + 1}")
            place(f"issue{number}", x, row, text)
        else:
            place_event(number)
        if to := flying.get(number):
            row += 0.85
            x += COLUMN // 2 if column[to] >= x else -COLUMN // 2
            text = label(f"late packet of {number + 1}:", f"stays on its way to {to}")
            place(f"late{number}", x, row, text, fontcolor=LATE, height="0.3", **PLAIN)
            graph.edge(f"event{number}", f"late{number}", style="dashed", color=LATE, penwidth="2")
        row += 0.7 if to else 1
    for number in last:
        place_event(number)
        row += 1
    if undone:
        row -= 0.25
        place("from", -COLUMN / 2, row, **POINT)
        place("to", COLUMN * (len(clients) - 0.5), row, **POINT)
        graph.edge("from", "to", dir="none", style="dotted", color=FAILURE, penwidth="2")
        text = "the execution ends here; what is below has not happened"
        place("ending", COLUMN * (len(clients) - 1) / 2, row, text, height="0.2", **PLAIN)
        row += 0.75
    for number in undone:
        place_event(number, style="rounded,dashed,filled")
        row += 1
    for number, (client, x) in enumerate(column.items()):
        place(f"top{number}", x, -0.75, label(client), fontsize="12", **PLAIN)
        place(f"end{number}", x, row - 0.4, **POINT)
    return graph


def _in_order(chain: Sequence[Link]) -> tuple[list[int], list[int], list[int]]:
    """The links that began, those that end the execution, and those that it never got to. A link
    is among the first two if others began between its issue and its failure."""
    if all(link.turn is None for link in chain):  # not of a replayed execution
        return list(range(len(chain))), [], []
    times = {n: (it.turn or 0, it.step, it.op) for n, it in enumerate(chain)}
    began = [n for n, it in enumerate(chain) if it.turn is not None and it.role != "stuck"]
    done = sorted(began, key=times.__getitem__)
    last = [n for n, link in enumerate(chain) if link.role in ("violation", "stuck")]
    undone = sorted(times.keys() - {*done, *last}, key=times.__getitem__)
    return done[:-1] if done[-1:] == last else done, last, undone


def _where(link: Link) -> str:
    return f"{link.place or f'step {link.step}'}, {link.line or f'op {link.op}'}"


def _text(number: int, link: Link) -> str:
    heading = f"{number + 1}. {MARKS[link.role]}{_where(link)}"
    caller = [f"called from {link.caller}"] if link.caller else []
    text = link.text.replace("the signal below", f"the signal of {number + 2}")  # as in a list
    return label(heading, *caller, *wrap(text, TEXT_WIDTH, max_lines=4, placeholder=" …"))


def write_diagram(result: Result, path: str | Path) -> None:
    """Draw a violated result, in the format that the file's ending names."""
    write_graph(space_time(result), Path(path))
