"""The graphs of state_graph.py, as TLC finds them: for specs/machine, and for a table's own module.

Each is searched under its own view, so a view that takes different states as one loses some. To
spare starting TLC again and again, one run takes many tables, each with a copy of the modules.
"""

import json
import re
from collections import defaultdict
from functools import cache

from support.state_graph import Canon, Graph, Snapshot
from tallyproof.engines.export import exportable, spec_modules
from tallyproof.engines.instance import ROOT, Instance
from tallyproof.engines.protocol import mechanisms
from tallyproof.table.effects import all_effects
from tallyproof.tools.tlc import run_tlc

VARIABLES = "round", "pc", "left", "net", "fifo", "backlog", "flag", "newest", "newestPlain"
_LONGEST_BURST = 8  # of a post; a longer one would show as a difference
_COMMENT = re.compile(r"\\\*.*|(?s:\(\*.*?\*\))")
_BATCH = r"""---- MODULE Batch ----
EXTENDS Sequences, TLC, {mechanisms}
VARIABLES which, event, violation, {variables}
Values == <<violation, {variables}>>
Say(what, values, more) == PrintT(ToString(<<what, which, more>>) \o ToString(values))
{units}
Init == ({inits}) /\ Say("start", Values, 0)
Next == (CASE {nexts}) /\ Say("move", Values', event')
View == <<which, CASE {views}>>
===="""
_AS_JSON = {"<<": "[", ">>": "]", "[": "{", "]": "}"}
_AS_JSON |= {"(": '{"": [[', ":>": ",", "@@": "],[", ")": "]]}"}  # a function, as its pairs
_TOKEN = re.compile(r"(\w+) \|->|TRUE|FALSE|" + "|".join(map(re.escape, _AS_JSON)))


def _parse(text):
    """A value that TLC printed, of records, functions, tuples, numbers and strings."""
    return json.loads(
        _TOKEN.sub(lambda it: f'"{it[1]}":' if it[1] else _AS_JSON.get(it[0], it[0].lower()), text)
    )


def _entries(function):
    """TLC prints a function from 1..n as a tuple."""
    return enumerate(function, 1) if isinstance(function, list) else function[""]


class _Side:
    def __init__(self, table):
        self.table, self.canon = table, Canon(table, self.GROUPED)
        ops = list(all_effects(table))
        self.versions = sorted({it for op in ops for it in (op.version, op.read_version)})

    def label(self, number):
        step, half_versions = divmod(number, 2 * len(self.versions))
        return step, 2 * self.versions[half_versions // 2] + half_versions % 2


class Generic(_Side):
    """specs/machine, with the table as its constants."""

    VIEW, GROUPED = "Wrapped", True
    STUCK, TYPED = "MCSomeStuck", "TypeOK"

    def __init__(self, table):
        super().__init__(table)
        self.instance, self.variables, self.jammed = Instance(table), VARIABLES, "Jammed"
        flat, ranks = self.instance.flat, self.instance.ranks
        self.ranges = {ranks.range(op.range): op.range for op in all_effects(table)}
        self.locate = cache(lambda c, r, op: flat.locate(flat.first_op[c - 1] + op - 1, r))

    def modules(self):
        return self.instance.modules("MCMachine")

    def bindings(self):
        bindings = self.instance.config("Mark <- MCMark", "Bursts <- MCBursts", "MaxStates = 0")
        return bindings.removeprefix("CONSTANTS")

    def event(self, logged):
        return self.instance.event(logged)

    def snapshot(self, values):
        flat, it = self.instance.flat, Snapshot(*({} for _ in Snapshot._fields))

        def key(p):
            return *self.locate(p["client"], p["round"], p["op"]), flat.names[p["copy"]["to"] - 1]

        clients = zip(*(_entries(values[name]) for name in ("round", "pc", "left")), strict=True)
        for (c, round_), (_, pc), (_, left) in clients:
            name, *position = self.locate(c, round_, pc)
            it.position[name], op = tuple(position), flat.effects(flat.first_op[c - 1] + pc - 1)
            if left and (op.posts or left < op.amount):
                it.left[name] = left
        for _, bag in _entries(values["net"]):
            for packet, count in _entries(bag):
                (it.ready if packet["loaded"] else it.unfetched)[key(packet)] = count
        for c, fifo in _entries(values["fifo"]):
            it.fifos[flat.names[c - 1]] = list(map(key, fifo))
        for k, waiters in _entries(values["backlog"]):
            for c, count in _entries(waiters):
                it.backlog[flat.names[c - 1], flat.counter_name(k - 1)] = count
        it.flags.update((flat.flag_name(f - 1), value) for f, value in _entries(values["flag"]))
        for name, landed in ("newest", it.newest), ("newestPlain", it.newest_plain):
            for b, parts in _entries(values[name]):
                for part, label in _entries(parts):
                    span = flat.buffer_name(b - 1), self.ranges[part["first"], part["end"]]
                    landed[span] = self.label(label)
        return it


class Specialised(_Side):
    """The modules that `spec` exports and Apalache is given."""

    VIEW, GROUPED = "View", False
    STUCK, TYPED = "OVERRIDE_SomeStuck", "TRUE"

    def __init__(self, table):
        super().__init__(table)
        self.protocol = exportable(table, logs=True)
        self.variables, self.jammed = self.protocol.variables, self.protocol.jammed

    def modules(self):
        modules = spec_modules(self.protocol)
        # Leave out the user's invariant, and what follows the bounds, which is about that.
        text = modules.pop("MC").replace(", Invariants", "")
        return modules | {"MC": text[: text.index("\nStopAtBounds ==")] + "\n===="}

    def bindings(self):
        return ""

    def event(self, logged):
        return self.protocol.event(logged)

    def snapshot(self, values):
        state, it = self.protocol.state, Snapshot(*({} for _ in Snapshot._fields))
        posts = {site.name: site for site in state.sites}

        def value(field):
            return values[field.variable][field.name]

        def key(site, round_, to):
            return site.op.client, round_ * self.table.period + site.phase, site.index, to

        for client, program in state.programs.items():
            site = program[value(state.pc[client]) - 1]
            it.position[client] = key(site, value(state.round[client]), None)[1:3]
        it.left.update((client, n) for client, field in state.left.items() if (n := value(field)))
        for channel in (channel for sent in state.sent_by.values() for channel in sent):
            for stage, field in channel.stages.items():
                bag = _entries(value(field)) if channel.marked else [(-1, value(field))]
                packets = ((key(channel.site, r, channel.to), n) for r, n in bag if n)
                getattr(it, stage).update(packets)
        for owner, field in state.fifo.items():
            it.fifos[owner] = [key(posts[m["post"]], m["round"], owner) for m in value(field)]
        for counter, fields in state.backlog.items():
            it.backlog.update(((waiter, counter), value(f)) for waiter, f in fields.items())
        it.flags.update((flag, value(field)) for flag, field in state.flag.items())
        for fields, landed in (state.newest, it.newest), (state.newest_plain, it.newest_plain):
            landed.update((span, self.label(value(field))) for span, field in fields.items())
        return it


def _private(modules, root, shared):
    """The units of `root` and of the modules that it extends, less their variables."""
    text = _COMMENT.sub("", modules[root]).strip().split("\n", 1)[1].rstrip("=")
    extends = re.search(r"(?m)^EXTENDS (.*)", text)
    units = ""
    for name in extends[1].split(", ") if extends else ():
        if name in modules and name not in shared:
            units += _private(modules, name, shared)
            shared.add(name)
    return units + re.sub(r"(?m)^EXTENDS .*|^VARIABLES\n( +.*\n)+", "", text)


def _copy(side, n, levels, plant):
    """A table's definitions and bindings, with `_n` after each name that they define. TLC's own
    INSTANCE would do, but then it evaluates a constant anew at every use."""
    modules = {name: plant(text) for name, text in side.modules().items()}
    units = _private(modules, "MC" if "MC" in modules else ROOT, set(mechanisms()))
    absent = [name for name in VARIABLES if name not in side.variables]
    starts = " /\\ ".join(["Init", *(f"{name} = 0" for name in absent)])
    units += f"""
BatchInit == {starts}
BatchNext ==
    /\\ {f'TLCGet("level") <= {levels}' if levels is not None else "TRUE"}
    /\\ Assert({side.TYPED}, "a variable has the wrong type")
    /\\ Say("state", Values,
           <<~NoDeadlock, {side.STUCK}(FALSE) \\/ ({side.jammed} /\\ {side.STUCK}(TRUE))>>)
    /\\ Next /\\ UNCHANGED <<{", ".join(["which", *absent])}>>
BatchView == {side.VIEW}
"""
    bindings = f"{side.bindings()} MaxDrift = 0 MaxPackets = {_LONGEST_BURST} MaxBacklog = 0\n"
    names = {
        *re.findall(r"(?m)^(\w+)(?:\(.*\))? ==", units),
        *re.findall(r"(\w+) (?:<-|=)", bindings),
    }
    return (
        re.sub(
            r'(?<![."])(?:\b|(?<=]_))[A-Za-z]\w*',
            lambda it: f"{it[0]}_{n}" if it[0] in names else it[0],
            text,
        )
        for text in (units, bindings)
    )


def tla_graphs(kind, cases, plant=lambda text: text):
    """For each (table, levels): its graph, to that many levels if they are not None, and the states
    in it that NoDeadlock forbids. `plant` may change the text of the modules."""
    sides = [kind(table) for table, _ in cases]
    copies = (_copy(side, n, cases[n][1], plant) for n, side in enumerate(sides))
    units, bindings = map("".join, zip(*copies, strict=True))

    def each(form, separator):
        return separator.join(form.format(n) for n in range(len(sides)))

    batch = _BATCH.format(
        mechanisms=", ".join(mechanisms()),
        variables=", ".join(VARIABLES),
        units=units,
        inits=each("(which = {0} /\\ BatchInit_{0})", " \\/ "),
        nexts=each("which = {0} -> BatchNext_{0}", " [] "),
        views=each("which = {0} -> BatchView_{0}", " [] "),
    )
    modules = {name: plant(text) for name, text in mechanisms().items()} | {"Batch": batch}
    config = f"CONSTANTS {bindings}\nINIT Init\nNEXT Next\nVIEW View\nCHECK_DEADLOCK FALSE"
    outcome = run_tlc(modules, "Batch", config, timeout=1800)
    assert outcome.status == "passed", outcome.message
    return _read(sides, outcome.printed)


def _read(sides, printed):
    graphs, stuck = [Graph() for _ in sides], defaultdict(set)

    @cache
    def read_state(n, text):
        violation, *values = _parse(text)
        if violation != "none":
            return None, violation
        snapshot = sides[n].snapshot(dict(zip(VARIABLES, values, strict=True)))
        return snapshot, sides[n].canon.state(snapshot)

    origins = moves = None
    for head, text in re.findall(r'^"(<<"\w+", .*?>>)(<<".*)"$', printed.replace("\\", ""), re.M):
        what, n, more = _parse(head)
        snapshot, state = read_state(n, text)
        if what == "start":
            graphs[n].start = state
        elif what == "state" and snapshot is None:
            origins = moves = None
        elif what == "state":
            assert state not in graphs[n].moves, "the view tells apart states that are the same"
            assert more[0] == more[1], "the two ways to find a stuck set disagree"
            origins, moves = (
                sides[n].canon.origins(snapshot),
                graphs[n].moves.setdefault(state, set()),
            )
            stuck[n].update([state] * more[0])
        else:
            assert moves is not None, "an action follows a violation"
            moves.add((sides[n].canon.event(origins, sides[n].event(more)), state))
    return [(graph, stuck[n]) for n, graph in enumerate(graphs)]
