"""Graphviz figures as files or inline SVG, in which any name stays plain text."""

import re
import shutil
from pathlib import Path
from tempfile import NamedTemporaryFile

import graphviz
from markupsafe import Markup

from tallyproof.base.output import write_atomically
from tallyproof.base.process import run_tool
from tallyproof.base.text import printable
from tallyproof.errors import InputError, ToolError

FORMATS = (".svg", ".png", ".pdf", ".dot")
FONT = "Helvetica,Arial,sans-serif"
LONGEST_LINE = 60  # characters


def label(*lines: str) -> str:
    """Graphviz would otherwise read backslashes, entities and <...> as its own markup."""
    shown = (printable(line) for line in lines if line)
    cut = (line if len(line) <= LONGEST_LINE else line[: LONGEST_LINE - 1] + "…" for line in shown)
    escaped = (line.replace("\\", "\\\\") for line in cut)
    return "\\n".join(escaped).replace("&", "&amp;").replace("<", "&lt;")


def new_graph(**attributes: str) -> graphviz.Digraph:
    text = {"fontname": FONT, "fontsize": "10"}
    box = {"shape": "box", "style": "rounded,filled", "fillcolor": "#f3f5f7", "color": "#8795a1"}
    return graphviz.Digraph(
        graph_attr=text | {"bgcolor": "transparent"} | attributes,
        node_attr=text | box,
        edge_attr=text | {"color": "#52606d", "arrowsize": "0.7"},
    )


def find_dot() -> str:
    found = shutil.which("dot")
    if found is None:
        raise ToolError("the page's figures need Graphviz's `dot`; see `tallyproof doctor`")
    return found


def check_diagram_path(path: Path) -> None:
    """Fail now, and not after a long check, if no diagram can be written under this name."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"{path}: a diagram's name must end in one of {', '.join(FORMATS)}")
    if path.suffix.lower() != ".dot":
        find_dot()


def _draw(graph: graphviz.Digraph, form: str) -> bytes:
    with NamedTemporaryFile(prefix="tallyproof-") as drawn:
        done = run_tool([find_dot(), f"-T{form}", f"-o{drawn.name}"], stdin=graph.source.encode())
        if done.returncode or not (picture := drawn.read()):
            raise ToolError(f"dot failed: {done.stderr.strip()}")
    return picture


def write_graph(graph: graphviz.Digraph, path: Path) -> None:
    check_diagram_path(path)
    form = path.suffix.lower()[1:]
    write_atomically(path, graph.source if form == "dot" else _draw(graph, form))


def render(graph: graphviz.Digraph) -> Markup:
    return inline_svg(_draw(graph, "svg").decode())


def inline_svg(document: str) -> Markup:
    """The <svg> element alone, without what only a file of its own needs."""
    element = document[document.index("<svg") :]
    element = re.sub(r"(?s)<!--.*?-->|<(title|metadata)>.*?</\1>", "", element)
    head, _, rest = re.sub(r'<g id="[^"]*"', "<g", element).partition(">")
    return Markup(re.sub(r'\s+xmlns(:\w+)?="[^"]*"', "", head) + ">" + rest)
