"""Collectives as lists of moves, their tables, and what running a table on numbers gives.

`delivers` shares nothing with the prover: it knows no label or version, and only moves numbers.
"""

import random
from collections import Counter, defaultdict, deque
from itertools import pairwise
from typing import NamedTuple

from support.tables import op, read, send, table, wait
from tallyproof.table import Clear, Compute, Read, Send, Wait, Write

KINDS = (
    *("all-reduce", "reduce", "broadcast", "all-gather"),
    *("gather", "reduce-scatter", "scatter", "all-to-all"),
)


class At(NamedTuple):
    rank: int
    buffer: str
    first: int


class Move(NamedTuple):
    """`how` is "send", "write" or "stage". With no sources it stores zeros."""

    how: str
    target: At
    sources: tuple
    size: int
    add: bool = False


def memory(rank):
    return f"m{rank}"


def plan_table(moves, members, sizes, constants=(), **memories):
    """Each rank is a passive memory and two blocks. A token makes the moves happen in turn. Move n
    is on line n of "plan", and `members` has each rank's declaration."""
    programs, last = defaultdict(list), "caller"

    def turn(client):
        nonlocal last
        if client != last:
            programs[last].append(send(client, f"from {last}"))
            programs[client].append(wait(f"from {last}"))
        last = client
        return programs[client]

    for rank, member in enumerate(members):
        if "input" in member and member["input"] not in constants:
            part = {"range": member["input_range"]} if "input_range" in member else {}
            size = 0 if part else sizes[member["input"]]
            fill = op("write", buffer=member["input"], at=memory(rank), hook="fill", bytes=size)
            turn("caller").append(fill | part)
    for number, (how, target, sources, size, add) in enumerate(moves, 1):
        ops = turn(f"block{(sources or [target])[0].rank}.{number % 2}")
        keys = {"line": f"plan:{number}", "version": 2 * number, "bytes": size, "accumulate": add}
        keys |= {"buffer": target.buffer, "range": [target.first, target.first + size]}
        spans = [[it.first, it.first + size] for it in sources]
        if how == "send":
            keys |= {"source": sources[0].buffer, "from_": memory(sources[0].rank)}
            keys |= {"source_range": spans[0], "source_version": 2 * number - 1}
            ops.append(op("send", to=memory(target.rank), counter=f"n{number}", **keys))
            ops.append(wait(f"n{number}", at=memory(target.rank)))
            continue
        for source, span in zip(sources, spans, strict=True):
            at = memory(source.rank)
            ops.append(read(source.buffer, at=at, range=span, version=2 * number - 1))
        inputs = {"inputs": [source.buffer for source in sources]}
        if how == "stage":
            ops.append(op("compute", hook="add", outputs=[target.buffer], **inputs))
        ops.append(
            op("write", at=memory(target.rank), **keys, **({} if how == "stage" else inputs))
        )
    for rank, member in enumerate(members):
        if "output" in member:
            keys = {"range": member.get("output_range"), "version": 2 * len(moves) + 1}
            turn("caller").append(read(member["output"], at=memory(rank), **keys))
    turn("caller")
    clients = {
        memory(rank): {
            "collectives": [{"name": "c", "steps": [0], **member}],
            "constants": list(constants),
            **memories,
        }
        for rank, member in enumerate(members)
    }
    return table(clients | programs, format=2)


def chunks_wanted(kind, ranks, root, chunks):
    """The chunks in an input, and for each rank with a result what each of its chunks sums."""
    everyone, some = range(ranks), range(chunks)
    givers = [root] if kind in ("broadcast", "scatter") else everyone
    takers = [root] if kind in ("reduce", "gather") else everyone
    if kind in ("all-reduce", "reduce", "broadcast"):
        return chunks, {r: [[(g, c) for g in givers] for c in some] for r in takers}
    if kind in ("all-gather", "gather"):
        return chunks, {r: [[(g, c)] for g in givers for c in some] for r in takers}
    if kind in ("reduce-scatter", "scatter"):
        wanted = {r: [[(g, r * chunks + c) for g in givers] for c in some] for r in takers}
    else:
        wanted = {r: [[(g, r * chunks + c)] for g in givers for c in some] for r in takers}
    return ranks * chunks, wanted


def random_plan(rng):
    """A right plan of some kind, in place or not: its moves, members, sizes and constants."""
    kind, ranks, size = rng.choice(KINDS), rng.randint(2, 4), rng.choice([2, 4])
    given, wanted = chunks_wanted(kind, ranks, rng.randrange(ranks), rng.randint(1, 2))
    taken, in_place = len(next(iter(wanted.values()))), rng.random() < 0.4
    source, result = ("x", "x") if in_place else ("in", "out")
    start = [rng.choice([0, 0, size, 3]) for _ in range(ranks)]
    inputs = [At(r, source, start[r] + r * given * size * (taken > given)) for r in range(ranks)]
    outputs = [At(r, result, start[r] + r * taken * size * (taken < given)) for r in range(ranks)]
    moves, stores, free = [], [], 0

    def carry(origin, target, add=False):
        how = rng.choice(["send", "write", "stage"])
        cuts = rng.choice([[0, size], [0, size], [0, 1, size]])
        return [
            Move(how, shifted(target, a), (shifted(origin, a),), b - a, add)
            for a, b in pairwise(cuts)
        ]

    for rank, sums in wanted.items():
        for chunk, addends in enumerate(sums):
            total = None
            for giver, its in rng.sample(addends, len(addends)):
                part, place = (
                    shifted(inputs[giver], its * size),
                    At(rng.randrange(ranks), "s", free),
                )
                free += size
                if total is None:
                    moves += carry(part, total := place)
                elif rng.random() < 0.5:
                    moves += carry(part, total, add=True)
                else:
                    moves.append(Move("stage", place, (part, total), size))
                    total = place
            target, adds = shifted(outputs[rank], chunk * size), rng.random() < 0.3
            stores += [Move("write", target, (), size)] * adds + carry(total, target, adds)
    givers = {giver for sums in wanted.values() for addends in sums for giver, _ in addends}
    members = [{"kind": kind} for _ in range(ranks)]
    for side, places, count, its in (
        ("input", inputs, given, givers),
        ("output", outputs, taken, wanted),
    ):
        for rank in its:
            _, name, first = places[rank]
            members[rank] |= {side: name, f"{side}_range": [first, first + count * size]}
            members[rank] |= {"input_version": 0} if side == "input" else {}
    constants = [source] * (not in_place and rng.random() < 0.2)
    return moves + stores, members, {}, constants


def shifted(place, by):
    return place._replace(first=max(place.first + by, 0))


def changed(moves, rng, ranks):
    """The moves with one slip."""
    moves, index = list(moves), rng.randrange(len(moves))
    move, by = moves[index], rng.choice([-4, -2, -1, 1, 2, 4])
    other = rng.choice(moves)
    slips = [
        [],
        [move, move],
        [move._replace(add=not move.add)],
        [move._replace(target=shifted(move.target, by))],
        [move._replace(target=move.target._replace(rank=rng.randrange(ranks)))],
        [move._replace(target=other.target)],
        [move._replace(sources=tuple(shifted(it, by) for it in move.sources))],
        [move._replace(size=max(move.size + rng.choice([-1, 1]), 1))],
        [other, move],
    ]
    if move.sources:
        slips.append([move._replace(sources=(other.target, *move.sources[1:]))])
    moves[index : index + 1] = rng.choice(slips)
    return moves


class Run:
    """Runs some steps of a table without races. A packet lands as it is sent, a byte is a number
    of any size, and a hook adds its inputs, or with none makes up new numbers."""

    def __init__(self, the_table, steps):
        self.table, self.rng = the_table, random.Random(0)
        self.bytes, self.counts = defaultdict(dict), Counter()
        self.made, self.used = defaultdict(dict), defaultdict(dict)  # by step and buffer
        for name, client in the_table.clients.items():
            self.counts.update({(name, counter): n for counter, n in client.start.items()})
            for constant in client.constants:
                self.bytes[name, constant] = dict(enumerate(self._new(256)))
        running = deque(self._run(name, steps) for name, c in the_table.clients.items() if c.active)
        while running:
            if next(program := running.popleft(), False):
                running.append(program)

    def _new(self, count):
        return [self.rng.getrandbits(64) for _ in range(count)]

    def _load(self, place, span, size=0):
        first, end = span or (0, size or max(self.bytes[place], default=-1) + 1)
        return {byte: self.bytes[place].get(byte, 0) for byte in range(first, end)}

    def _run(self, name, steps):
        program, taken = self.table.clients[name].steps, Counter()
        for step in range(steps):
            reads, stages = defaultdict(list), {}
            for it in program[step % len(program)]:
                at = getattr(it, "at", None) or name
                if isinstance(it, Wait):
                    taken[at, it.counter] += it.count
                    while self.counts[at, it.counter] < taken[at, it.counter]:
                        yield True
                elif isinstance(it, Read):
                    loaded = self._load((at, it.buffer), it.range)
                    self.used[step, at, it.buffer].update(loaded)
                    reads[it.buffer].append(list(loaded.values()))
                elif isinstance(it, Clear):
                    self.bytes[at, it.buffer] |= dict.fromkeys(
                        self._load((at, it.buffer), it.range), 0
                    )
                else:
                    assert isinstance(it, Send | Write | Compute)
                    inputs = [v for n, k in Counter(it.inputs).items() for v in reads[n][-k:]]
                    if isinstance(it, Compute):
                        stages |= dict.fromkeys(it.outputs, inputs)
                    elif isinstance(it, Write) and it.buffer in stages:
                        self._store(step, [at], it, stages.pop(it.buffer), True)
                    elif isinstance(it, Write):
                        self._store(step, [at], it, inputs, it.hook)
                    else:
                        self._send(step, name, it, inputs)

    def _send(self, step, name, it, inputs):
        if it.source:
            place = it.from_ or name, it.source
            inputs = [list(self._load(place, it.source_range, it.bytes * it.packets).values())]
        if it.buffer:
            self._store(step, it.destinations, it, inputs, it.hook)
        self.counts.update({(to, it.counter): it.packets for to in it.destinations})
        self.counts[it.from_ or name, it.done] += it.packets * len(it.destinations)

    def _store(self, step, owners, it, inputs, hook):
        first, end = it.range or (it.slot or 0, 0)
        size = it.bytes * getattr(it, "packets", 1) or end - first
        values = [sum(each[byte] for each in inputs) for byte in range(size)]
        if hook and not inputs:
            values = self._new(size)
        for owner in owners:
            held = self.bytes[owner, it.buffer]
            for byte, value in enumerate(values, first):
                held[byte] = value + (held.get(byte, 0) if it.accumulate else 0)
                if hook and not inputs:
                    self.made[step, owner, it.buffer][byte] = value


def delivers(the_table, kind=None, steps=4):
    """Whether in each step the last reads of the results show what the collective defines."""
    run = Run(the_table, steps)
    for step in range(steps):
        inputs, outputs = [], []
        for name, client in the_table.clients.items():
            for it in client.collectives:
                if step % the_table.period not in it.steps:
                    continue
                kind, made = it.kind or kind, run.made[step, name, it.input]
                made = run.bytes[name, it.input] if it.input in client.constants else made
                used = run.used[step, name, it.output]
                if it.input:
                    inputs.append([made[b] for b in range(*it.input_range or [len(made)])])
                if it.output:
                    outputs.append([used[b] for b in range(*it.output_range or [len(used)])])
        total, count = [sum(column) for column in zip(*inputs, strict=False)], len(outputs)
        share = len(total) // count
        for rank, output in enumerate(outputs):
            if kind in ("all-gather", "gather"):
                right = [value for each in inputs for value in each]
            elif kind in ("reduce-scatter", "scatter"):
                right = total[rank * share :][:share]
            elif kind == "all-to-all":
                right = [value for each in inputs for value in each[rank * share :][:share]]
            else:
                right = total
            if output != right:
                return False
    return True
