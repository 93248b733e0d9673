"""Seeded small tables, about half of them safe, for comparing engines.

A table starts as a conversation in which the turn passes from client to client, which is mostly
safe. Branches add concurrency, and then a few random edits may or may not break it.
"""

import json
import random

from tallyproof.errors import InputError
from tallyproof.table.codec import parse_table
from tallyproof.table.rules import check_rules


def random_table(seed, fifos=None, format=1):
    """A well-formed table. Unless `fifos` says otherwise, odd seeds have FIFOs."""
    rng = random.Random(seed)
    fifos = seed % 2 == 1 if fifos is None else fifos
    while True:
        document = (_Conversation if format == 1 else _Conversation2)(rng, fifos).document()
        for _ in range(rng.choice([0, 0, 1, 1, 1, 2])):
            (_edit_2 if format > 1 and rng.random() < 0.5 else _edit)(rng, document)
        try:
            table = parse_table(json.dumps(document).encode())
            check_rules(table)
        except InputError:
            continue
        return table


class _Conversation:
    def __init__(self, rng, fifos):
        self.rng, self.fifos = rng, fifos
        self.names = ["a", "b", "c"][: rng.choice([2, 2, 3])]
        self.period = rng.choice([1, 1, 2])
        self.clients = {name: {"steps": [[] for _ in range(self.period)]} for name in self.names}
        self.step = self.serial = 0

    def document(self):
        rng, turn = self.rng, "a"
        for step in range(self.period):
            self.step = step
            for _ in range(rng.choice([1, 1, 2])):
                other = rng.choice([name for name in self.names if name != turn])
                patterns = self.patterns()
                if self.fifos and (self.serial == 0 or rng.random() < 0.3):
                    patterns = [self.posted]
                rng.choice(patterns)(turn, other)
                turn = other
        if turn != "a":
            self.add(turn, "send", to="a", counter="back")
            if rng.random() < 0.3:
                self.clients["a"]["start"] = {"back": rng.choice([1, 1, 2])}
                self.clients["a"]["steps"][0].insert(0, {"op": "wait", "counter": "back"})
            else:
                self.add("a", "wait", counter="back")
        for client in self.clients.values():
            if "fifo" in client:
                share = rng.choice([0, 0.6, 1])
                for op in (op for step in client["steps"] for op in step):
                    if (
                        op["op"] in ("send", "post", "wait", "await", "quiet")
                        and rng.random() < share
                    ):
                        op["drain"] = True
        return {
            "format": 1,
            "counter_bits": rng.choice([2, 2, 3]),
            "backpressure": rng.choice(["network", "pair"]),
            "clients": self.clients,
        }

    def patterns(self):
        return [self.counted, self.flagged, self.summed, self.fetched, self.forked]

    def add(self, client, op, **keys):
        self.clients[client]["steps"][self.step].append({"op": op, **keys})

    def fresh(self):
        self.serial += 1
        return f"x{self.serial}", self.rng.choice(["n", f"n{self.serial}"])

    def use(self, client, buffer, counter, count=1):
        self.add(client, "wait", counter=counter, count=count)
        if self.rng.random() < 0.1:
            self.add(client, "reset", counter=counter)
        self.add(client, "read", buffer=buffer)

    def counted(self, sender, receiver):
        buffer, counter = self.fresh()
        packets, ordered = self.rng.choice([1, 1, 2]), self.rng.random() < 0.3
        keys = {"buffer": buffer, "counter": counter, "packets": packets, "ordered": ordered}
        self.add(sender, "send", to=receiver, **keys)
        self.use(receiver, buffer, counter, packets)

    def flagged(self, sender, receiver):
        buffer, counter = self.fresh()
        self.add(sender, "send", to=receiver, buffer=buffer, ordered=True)
        self.add(sender, "send", to=receiver, counter=counter, ordered=True)
        self.use(receiver, buffer, counter)

    def summed(self, sender, receiver):
        buffer, counter = self.fresh()
        self.add(sender, "write", buffer=buffer, at=receiver, accumulate=True)
        self.add(sender, "send", to=receiver, buffer=buffer, counter=counter, accumulate=True)
        self.use(receiver, buffer, counter)
        self.add(receiver, "clear", buffer=buffer)

    def fetched(self, sender, receiver):
        buffer, counter = self.fresh()
        keys = {"buffer": buffer, "source": f"out{buffer}", "done": "sent", "to": receiver}
        self.add(sender, "write", buffer=f"out{buffer}")
        if self.rng.random() < 0.5:
            self.add(sender, "send", counter=counter, ordered=self.rng.random() < 0.3, **keys)
        else:
            self.add(sender, "send", to=receiver, counter="ready")
            self.add(receiver, "wait", counter="ready")
            self.add(receiver, "send", counter=counter, **keys, **{"from": sender})
        self.add(sender, "wait", counter="sent")
        self.use(receiver, buffer, counter)

    def forked(self, sender, receiver):
        others = [name for name in self.names if name != receiver]
        buffer, counter = self.fresh()
        self.add(sender, "send", to=others, counter="go")
        for name in others:
            self.add(name, "wait", counter="go")
            self.add(name, "send", to=receiver, buffer=buffer, counter=counter)
        self.use(receiver, buffer, counter, len(others))
        if self.rng.random() < 0.3:
            self.add(sender, "wait", counter=counter, count=len(others), at=receiver)

    def posted(self, sender, receiver):
        buffer, counter = self.fresh()
        self.clients[receiver]["fifo"] = self.rng.choice([1, 1, 2])
        self.add(
            sender, "post", to=receiver, buffer=buffer, max=self.rng.choice([1, 2]), ordered=True
        )
        self.add(sender, "send", to=receiver, counter=counter, ordered=True)
        self.add(receiver, "wait", counter=counter)
        self.add(receiver, "drain")
        self.add(receiver, "read", buffer=buffer)


class _Conversation2(_Conversation):
    """With versions, ranges, constants, flags, limits, fences and quiets."""

    def __init__(self, rng, fifos):
        super().__init__(rng, fifos)
        self.versions, self.numbers = {}, {}

    def document(self):
        document = super().document() | {"format": 2}
        for (owner, flag), number in self.numbers.items():
            self.clients[owner]["flags"][flag]["stride"] = number
        if self.rng.random() < 0.2:
            self.clients[self.rng.choice(self.names)]["limits"] = {"n": self.rng.choice([1, 2, 9])}
        return document

    def patterns(self):
        new = [self.reused, self.halves, self.numbered, self.armed, self.fenced, self.quieted]
        return [*new, self.reused, self.numbered, self.rng.choice(super().patterns())]

    def scratch(self, owner):
        """The next version of a buffer that is used again and again."""
        version = self.versions.get((owner, self.step), -1) + self.rng.choice([1, 1, 3])
        self.versions[owner, self.step] = version
        return {"buffer": "tmp", "version": version}

    def signal(self, sender, receiver, **keys):
        """A count or a number, and the wait for it."""
        if self.rng.random() < 0.5:
            _, counter = self.fresh()
            self.add(sender, "send", to=receiver, counter=counter, **keys)
            self.add(receiver, "wait", counter=counter)
        else:
            self.number(sender, receiver, **keys)

    def number(self, sender, receiver, **keys):
        flag = self.rng.choice(["seq", f"seq{self.serial}"])
        value = self.numbers[receiver, flag] = self.numbers.get((receiver, flag), 0) + 1
        self.clients[receiver].setdefault("flags", {}).setdefault(flag, {})
        if keys or self.rng.random() < 0.5:
            self.add(sender, "send", to=receiver, flag=flag, value=value, **keys)
        else:
            self.add(sender, "store", at=receiver, flag=flag, value=value)
        self.add(receiver, "await", flag=flag, value=value, test=self.rng.choice(["==", ">="]))

    def reused(self, sender, receiver):
        access, extra = self.scratch(receiver), {}
        if self.rng.random() < 0.3:
            self.clients[sender]["constants"] = ["fixed"]
            extra = {"source": "fixed"}
        elif self.rng.random() < 0.3:
            own = self.scratch(sender)
            self.add(sender, "write", **own)
            extra = {"source": "tmp", "source_version": own["version"]}
        adds = self.rng.random() < 0.3
        self.signal(sender, receiver, accumulate=adds, **access, **extra)
        self.add(receiver, "clear" if adds and self.rng.random() < 0.5 else "read", **access)

    def halves(self, sender, receiver):
        (_, counter), access = self.fresh(), self.scratch(receiver)
        for part in [0, 8], [8, 16]:
            self.add(
                sender, "send", to=receiver, counter=counter, range=part, ordered=True, **access
            )
        for part in [0, 8], self.rng.choice([[8, 16], [4, 12], None]):
            self.add(receiver, "wait", counter=counter)
            self.add(receiver, "read", range=part, **access)

    def numbered(self, sender, receiver):
        buffer, _ = self.fresh()
        if self.rng.random() < 0.3:
            self.add(sender, "write", buffer=buffer, at=receiver)
            self.number(sender, receiver)
        else:
            self.number(sender, receiver, buffer=buffer, ordered=self.rng.random() < 0.3)
        self.add(receiver, "read", buffer=buffer)

    def armed(self, sender, receiver):
        buffer, _ = self.fresh()
        self.clients[receiver].setdefault("flags", {})[buffer] = {}
        self.add(sender, "send", to=receiver, buffer=buffer, flag=buffer, value=1)
        self.add(receiver, "await", flag=buffer, value=1)
        self.add(receiver, "store", flag=buffer, value=0)
        self.add(receiver, "read", buffer=buffer)

    def fenced(self, sender, receiver):
        buffer, _ = self.fresh()
        self.add(sender, "send", to=receiver, buffer=buffer, packets=self.rng.choice([1, 2]))
        if self.rng.random() < 0.3:
            self.add(sender, "send", to=receiver, fence=True, ordered=True)
            self.signal(sender, receiver, ordered=True)
        else:
            self.signal(sender, receiver, fence=True)
        self.add(receiver, "read", buffer=buffer)

    def quieted(self, sender, receiver):
        (buffer, _), holder = self.fresh(), self.rng.choice(self.names)
        self.add(sender, "send", to=holder, buffer=buffer)
        self.add(sender, "quiet")
        self.signal(sender, receiver)
        self.add(receiver, "read", buffer=buffer, at=holder)

    def posted(self, sender, receiver):
        if self.rng.random() < 0.5:
            return super().posted(sender, receiver)
        buffer, _ = self.fresh()
        self.clients[receiver]["fifo"] = self.rng.choice([1, 2])
        self.add(sender, "post", to=receiver, buffer=buffer, max=self.rng.choice([1, 2]))
        if fence := self.rng.random() < 0.7:
            self.signal(sender, receiver, fence=fence)
        else:
            self.add(sender, "quiet")
            self.signal(sender, receiver)
        self.add(receiver, "drain")
        self.add(receiver, "read", buffer=buffer)


def _edit_2(rng, document):
    """Change one key of format 2."""
    clients = document["clients"].values()
    ops = [op for client in clients for step in client["steps"] for op in step]
    changes = [(op, "fence", [not op.get("fence")]) for op in ops if op["op"] == "send"]
    for op in ops:
        if "buffer" in op:
            changes.append((op, "version", [0, 1, 2]))
            changes.append((op, "range", [None, [0, 8], [7, 9], [8, 16]]))
        if "value" in op:
            changes += [(op, "value", [0, op["value"] - 1, op["value"] + 1])] * 2
        if op["op"] == "await":
            changes.append((op, "test", ["==", ">="]))
    for flag in (flag for client in clients for flag in client.get("flags", {}).values()):
        changes += [(flag, "start", [-1, 1, 2]), (flag, "stride", [0, 1, 2])]
    if changes:
        target, key, values = rng.choice(changes)
        target[key] = rng.choice(values)


def _edit(rng, document):
    clients = document["clients"]
    client = rng.choice([client for client in clients.values() if any(client["steps"])])
    step = rng.choice([step for step in client["steps"] if step])
    index = rng.randrange(len(step))
    op = step[index]
    edit = rng.choice(["drop", "move", "move", "hand over", "twice", "key", "key", "key", "start"])
    if edit in ("drop", "move", "hand over") and sum(map(len, client["steps"])) > 1:
        del step[index]
        heir = rng.choice(list(clients.values())) if edit == "hand over" else client
        if edit != "drop":
            target = rng.choice(heir["steps"])
            target.insert(rng.randint(0, len(target)), op)
    elif edit == "twice":
        step.insert(index, dict(op))
    elif edit == "start":
        client["start"] = {op.get("counter", "n"): rng.randint(1, 3)}
    else:
        others = [o for c in clients.values() for s in c["steps"] for o in s]
        values = {
            "buffer": [o["buffer"] for o in others if "buffer" in o],
            "counter": [o["counter"] for o in others if "counter" in o],
            "to": list(clients),
            "at": list(clients),
            "lag": [1, 1, 2],
            **{key: [1, 2] for key in ("count", "packets", "max")},
            **{key: [not op.get(key)] for key in ("ordered", "accumulate", "drain")},
        }
        keys = {
            "send": ["buffer", "counter", "to", "packets", "ordered", "accumulate", "lag"],
            "post": ["buffer", "max", "ordered", "drain"],
            "wait": ["counter", "count", "at", "drain"],
            "read": ["buffer", "lag"],
            "clear": ["buffer", "lag"],
            "write": ["buffer", "accumulate"],
        }
        if op["op"] in keys:
            key = rng.choice(keys[op["op"]])
            op[key] = rng.choice(values[key] or [None])


def lapped_table(seed):
    """One conversation in every lap of the round, and another, with its own names, in one lap."""
    rng = random.Random(seed)
    while True:
        fifos = rng.choice(["core", "rest", "rest", None])
        kind = rng.choice([_Conversation, _Conversation, _Conversation2])
        core, rest = (kind(rng, fifos == it).document() for it in ("core", "rest"))
        for document in core, rest:
            if rng.random() < 0.25:
                _edit(rng, document)
        laps, dropped = rng.choice([4, 6, 8]), rng.choice([None, "back", "back"])
        lap, spread = rng.randrange(laps), rng.choice([0, 0, 1])
        for name, client in core["clients"].items():
            period = len(client["steps"])
            client["steps"] = [[*step] for _ in range(laps) for step in client["steps"]]
            other = rest["clients"].get(name, {"steps": []})
            client["fifo"] = client.get("fifo") or other.get("fifo")
            client["constants"] = client.get("constants", []) + ["r_fixed"] * (core["format"] > 1)
            for ops, step in zip(other["steps"], client["steps"][lap * period :], strict=False):
                ops = [_renamed(op) for op in ops if op.get("counter", "") != dropped]
                places = sorted(rng.randint(0, len(step)) if spread else len(step) for _ in ops)
                for place, op in reversed(list(zip(places, ops, strict=True))):
                    step.insert(place, op)
            for op in (op for step in client["steps"] for op in step):
                if client["fifo"] and op["op"] in ("send", "post", "wait", "quiet"):
                    op["drain"] = True
        try:
            check_rules(table := parse_table(json.dumps(core).encode()))
        except InputError:
            continue
        return table


def _renamed(op):
    names = "buffer", "counter", "source", "done"
    return op | {key: f"r_{op[key]}" for key in names if op.get(key)}
