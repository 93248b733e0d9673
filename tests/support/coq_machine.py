"""Driving the step function that is extracted from proofs/Machine.v, through machine_runs.ml."""

import io
import json
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

from support.state_graph import Graph, Snapshot
from tallyproof.table import Post, op_name
from tallyproof.table.events import Event
from tallyproof.verified.encode import encode_table
from tallyproof.verified.install import compile_program, machine_sources

DRIVER = Path(__file__).parents[1] / "verified" / "machine_runs.ml"


def machine_runs(sources=None):
    return compile_program([*(sources or machine_sources()), DRIVER])


class Numbering:
    """From the numbers that machine_runs.ml prints to the table's names."""

    def __init__(self, table):
        self.period, self.clients = table.period, list(table.clients)
        self.names = encode_table(table, encoded := io.BytesIO())
        self.encoded = encoded.getvalue()
        self.programs = [
            [(step, index, op) for step, ops in enumerate(it.steps) for index, op in enumerate(ops)]
            for it in table.clients.values()
        ]

    def instance(self, client, number):
        """Its client, step and index, and the operation."""
        rounds, position = divmod(number, len(self.programs[client]))
        step, index, op = self.programs[client][position]
        return (self.clients[client], rounds * self.period + step, index), op

    def event(self, move):
        """A move as the interpreter's event, and the violations that it commits."""
        action, client, instance, number, *kinds = move.split()
        where, op = self.instance(int(client), int(instance))
        if action == "choose":
            return Event(action, *where, count=int(number)), kinds
        if action in ("execute", "inject"):
            return Event(op_name(op) if action == "execute" else action, *where), kinds
        if action == "arrive":
            action = "enqueue" if isinstance(op, Post) else "land"
        return Event(action, *where, to=self.clients[int(number)]), kinds

    def snapshot(self, facts):
        it = Snapshot(*(defaultdict(list) if name == "fifos" else {} for name in Snapshot._fields))

        def packet(c, n, d):
            return *self.instance(c, n)[0], self.clients[d]

        def place(d, name):
            return self.clients[d], self.names[name]

        for fact in json.loads(facts):
            match fact:
                case "at", c, n, left:
                    it.position[self.clients[c]] = self.instance(c, n)[0][1:]
                    it.left.update({self.clients[c]: left} if left else {})
                case ("unfetched" | "ready") as stage, count, *key:
                    getattr(it, stage)[packet(*key)] = count
                case "queued", c, n, d:
                    it.fifos[self.clients[d]].append(packet(c, n, d))
                case "backlog", count, c, *counter:
                    it.backlog[self.clients[c], place(*counter)] = count
                case "flag", value, *flag:
                    it.flags[place(*flag)] = value
                case "landed", plain, step, version, d, buffer, *part:
                    span, label = (place(d, buffer), tuple(part) or None), (step, version)
                    for newest in [it.newest, it.newest_plain][: 1 + plain]:
                        newest[span] = max(newest.get(span, label), label)
                case _:
                    raise ValueError(fact)
        return it


def coq_graph(program, canon, most):
    """Breadth first, by whole levels, until about `most` states are expanded. Returns the graph,
    and the number of levels, or None if that is all of it."""
    numbering = Numbering(canon.table)
    with tempfile.NamedTemporaryFile() as file:
        Path(file.name).write_bytes(numbering.encoded)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
        with subprocess.Popen([program, "serve", file.name], **pipes) as server:
            return _Search(server, numbering, canon).graph(most)


class _Search:
    def __init__(self, server, numbering, canon):
        self.server, self.numbering, self.canon = server, numbering, canon
        self.printed = 0

    def answer(self):
        """Moves, each with the state that follows: its number and its snapshot."""
        while (line := self.server.stdout.readline()) != "\n":
            move, facts = line.split(":")
            yield move, (self.printed, self.numbering.snapshot(facts))
            self.printed += 1

    def expand(self, number, snapshot, reached):
        print(number, file=self.server.stdin)
        moves, origins = set(), self.canon.origins(snapshot)
        for move, after in self.answer():
            event, kinds = self.numbering.event(move)
            target = kinds[0] if kinds else self.canon.state(after[1])
            moves.add((self.canon.event(origins, event), target))
            if not kinds:
                reached[target] = after
        return moves

    def graph(self, most):
        ((violation, start),) = self.answer()
        if violation:
            return Graph(violation), None
        graph, levels, again = Graph(self.canon.state(start[1])), 0, {}
        level = {graph.start: start}
        while level and len(graph.moves) + len(level) <= most:
            reached = {}
            for state, it in level.items():
                graph.moves[state] = self.expand(*it, reached)
            level = {state: it for state, it in reached.items() if state not in graph.moves}
            again |= {state: it for state, it in reached.items() if state in graph.moves}
            levels += 1
        # A state that has come round again, in a later round, must go on as it did at first.
        for state, it in again.items():
            assert self.expand(*it, {}) == graph.moves[state], f"rounds do not wrap at {state}"
        return graph, levels if level else None
