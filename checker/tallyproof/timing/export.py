"""The last simulated round as a timeline for Perfetto or a waveform viewer."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple

import msgspec
import numpy as np

from tallyproof import __version__
from tallyproof.table import Client
from tallyproof.table.origins import origin_of
from tallyproof.timing.estimate import CAVEAT
from tallyproof.timing.simulation import Activity, Simulation, activity, describe

MOST_SLICES = 100_000  # past this, only the nodes on the critical path are shown unless asked
ACTIVITY_CODES: dict[Activity, int] = {"compute": 1, "send": 2, "poll": 3, "memory": 4}


class Slice(NamedTuple):
    """One operation on its unit, in ns from the start of the round."""

    begin: float
    end: float
    node: str
    unit: str
    instance: int


def node_name(client: Client) -> str:
    return "machine" if client.node is None else "node " + ",".join(map(str, client.node))


def slices(run: Simulation, nodes: set[str] | None = None) -> list[Slice]:
    """What the units of some nodes do, or of all, in order of time."""
    workload, history = run.workload, run.history
    clients = workload.table.clients
    lanes = [(node_name(c), c.unit or c.role or name) for name, c in clients.items()]
    instances = run.last_round_instances()
    owners = workload.flat.ops.client[workload.op[instances % workload.positions]]
    shown = np.array([nodes is None or node in nodes for node, _ in lanes])[owners]
    instances, owners = instances[shown], owners[shown]
    begins = np.maximum(history.begin[instances], run.last_round) - run.last_round
    ends = np.minimum(history.end[instances], run.end) - run.last_round
    lanes = _apart(lanes, workload.flat.names, workload.arrays.unit.tolist())
    columns = begins.tolist(), ends.tolist(), owners.tolist(), instances.tolist()
    return [Slice(b, e, lanes[c][0], lanes[c][1], i) for b, e, c, i in zip(*columns, strict=True)]


def _apart(
    lanes: list[tuple[str, str]], clients: list[str], units: list[int]
) -> list[tuple[str, str]]:
    """Different units with one name, such as a role that two clients share, get a lane each."""
    holder: dict[tuple[str, str], int] = {}
    return [
        lane if holder.setdefault(lane, unit) == unit else (lane[0], f"{lane[1]} ({client})")
        for lane, client, unit in zip(lanes, clients, units, strict=True)
    ]


def nodes_on_path(run: Simulation) -> Counter[str]:
    """How many spans of the last round's critical path each node has."""
    clients = run.workload.table.clients
    return Counter(node_name(clients[run.op(s.instance).client]) for s in run.last_round_path())


def exported_slices(run: Simulation, all_nodes: bool) -> list[Slice]:
    everything = all_nodes or run.workload.positions <= MOST_SLICES
    return slices(run, None if everything else set(nodes_on_path(run)))


def write_perfetto(run: Simulation, shown: list[Slice], stream: BinaryIO) -> None:
    """The Chrome JSON trace format: a process for each node, and a thread for each unit."""
    about = {"caveat": CAVEAT, "machine": run.machine.name, "tallyproof": __version__}
    stream.write(b'{"displayTimeUnit":"ns","otherData":' + msgspec.json.encode(about))
    separator = b',"traceEvents":[\n'
    for event in _trace_events(run, shown):
        stream.write(separator + msgspec.json.encode(event))
        separator = b",\n"
    stream.write(b"\n]}\n")


def _trace_events(run: Simulation, shown: list[Slice]) -> Iterator[dict[str, Any]]:
    def name(what: str, pid: int, tid: int, text: str) -> dict[str, Any]:
        return {"ph": "M", "name": f"{what}_name", "pid": pid, "tid": tid, "args": {"name": text}}

    def complete(begin: float, end: float, instance: int, kind: str) -> dict[str, Any]:
        op = run.op(instance)
        begin, end = round(begin), round(end)  # Perfetto keeps whole ns, and slices must not cross
        return {
            "ph": "X",
            "name": describe(op) + (" (in flight)" if kind == "network" else ""),
            "cat": kind,
            "ts": begin / 1000,
            "dur": (end - begin) / 1000,
            "args": {
                "client": op.client,
                "step": run.step(instance),
                "line": origin_of(op.op.line).line,
            },
        }

    yield name("process", 1, 1, "estimate, not a proof")
    yield name("thread", 1, 1, "critical path")
    for span in run.last_round_path():
        begin, end = span.begin - run.last_round, span.end - run.last_round
        yield complete(begin, end, span.instance, span.activity) | {"pid": 1, "tid": 1}
    pids: dict[str, int] = {}
    tids: dict[tuple[str, str], int] = {}
    for node, unit in sorted({(s.node, s.unit) for s in shown}):
        if node not in pids:
            pids[node] = len(pids) + len(tids) + 2
            yield name("process", pids[node], pids[node], node)
        tids[node, unit] = len(pids) + len(tids) + 2
        yield name("thread", pids[node], tids[node, unit], unit)
    for s in shown:
        lane = {"pid": pids[s.node], "tid": tids[s.node, s.unit]}
        yield complete(s.begin, s.end, s.instance, activity(run.op(s.instance))) | lane


def write_vcd(run: Simulation, shown: list[Slice], stream: BinaryIO) -> None:
    """For each unit: its activity as a code, its step, and whether it is on the critical path."""
    from vcd import VCDWriter

    codes = ", ".join(f"{code} {name}" for name, code in ACTIVITY_CODES.items())
    text = io.TextIOWrapper(stream, encoding="ascii", newline="\n")
    writer = VCDWriter(
        text,
        timescale="1 ps",
        date="",
        version=f"tallyproof {__version__}",
        comment=f"{CAVEAT} Activity: 0 idle, {codes}.",
    )
    signals = {}
    scopes: set[tuple[str, str]] = set()
    for node, unit in sorted({(s.node, s.unit) for s in shown}):
        scope = _identifier(node), _identifier(unit)
        while scope in scopes:
            scope = scope[0], scope[1] + "_"
        scopes.add(scope)
        signals[node, unit] = [
            writer.register_var(("estimate", *scope), name, "wire", size=bits, init=0)
            for name, bits in (("activity", 3), ("step", 16), ("critical", 1))
        ]
    critical = {span.instance for span in run.last_round_path()}
    changes: dict[tuple[int, str, str], tuple[int, int, bool]] = {}
    for s in shown:  # a slice's beginning replaces the end of the one before it
        code, step = ACTIVITY_CODES[activity(run.op(s.instance))], run.step(s.instance)
        changes[round(s.begin * 1000), s.node, s.unit] = code, step, s.instance in critical
        changes[round(s.end * 1000), s.node, s.unit] = 0, step, False
    for (time, node, unit), values in sorted(changes.items()):
        for signal, value in zip(signals[node, unit], values, strict=True):
            writer.change(signal, time, value)
    writer.close()
    text.detach()


def _identifier(name: str) -> str:
    plain = re.sub(r"[^A-Za-z0-9_]", "_", name)
    return plain if plain[:1].isalpha() else f"u_{plain}"
