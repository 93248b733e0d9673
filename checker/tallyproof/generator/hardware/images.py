"""The lowering as each node's images. `images/words.py` describes the words."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from itertools import chain
from operator import sub

import msgspec
import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.base.memory import without_cycle_collection
from tallyproof.errors import InputError
from tallyproof.generator.lowering import NONE, Lowering, Target, passes_above
from tallyproof.generator.sums import ELEMENTS, element_of
from tallyproof.images.folder import Columns, Index, NodeFiles, write_images
from tallyproof.images.words import MEMORIES, Widths, axis_bits, spans
from tallyproof.layout.memory import Placed
from tallyproof.layout.multicast import Pattern, build_pattern, number_patterns
from tallyproof.layout.routes import Routes
from tallyproof.layout.uniform import connected
from tallyproof.table import Hooked
from tallyproof.table.effects import Effects
from tallyproof.table.phases import phases_in
from tallyproof.table.torus import Node, Torus, checked_torus, torus_of

Word = dict[str, int]  # by field; one that is left out is 0
CARRIED = "address", "counter", "flag"  # by a packet, for its destination


def export_images(
    lowering: Lowering, widths: Widths, digest: str, notice: str = ""
) -> dict[str, bytes]:
    """The files by name. Raises `InputError`, naming field, node and width, if any does not fit."""
    table = lowering.table
    with without_cycle_collection():
        encoder = _Encoder(lowering)
        nodes = list(encoder.nodes.values())
        memories = {name: _columns(name, nodes) for name in MEMORIES}
    _check_fit(memories, nodes, widths)
    index = Index(
        format=1,
        table=digest,
        table_format=table.format,
        notice=notice,
        widths=msgspec.structs.asdict(widths),
        torus=encoder.torus.shape,
        backpressure=table.backpressure,
        counter_bits=min(table.counter_bits, widths.value),
        hooks=list(encoder.hooks),
        nodes=[NodeFiles(node.clients, {}) for node in nodes],
    )
    return write_images(index, memories)


class _Node:
    def __init__(self, at: Node) -> None:
        self.at, self.clients = at, list[str]()
        self.words: dict[str, list[Word]] = {name: [] for name in MEMORIES}
        self.tallies: dict[tuple[str, int], int] = {}
        self._runs: dict[tuple[str, Hashable], int] = {}
        self.share("arguments", (), [{}])
        self.share("operands", (), [{}])

    def share(self, memory: str, key: Hashable, words: Iterable[Word]) -> int:
        """The row at which `words` start. They are added unless those of `key` are there."""
        rows = self.words[memory]
        if (row := self._runs.setdefault((memory, key), len(rows))) == len(rows):
            rows += words
        return row

    def put(self, memory: str, row: int, word: Word) -> None:
        rows = self.words[memory]
        rows += [{}] * (row + 1 - len(rows))
        rows[row] = word


def _placement(lowering: Lowering) -> tuple[Torus, dict[str, Node]]:
    """With no torus there is a ring, on which clients that reach into each other share a node."""
    clients = lowering.table.clients
    if torus := torus_of(lowering.table):
        return torus, {name: client.node or () for name, client in clients.items()}
    reaches = ((it.op.client, it.op.at) for it in lowering.layout.placed if not it.op.injects)
    groups = connected(chain((unit.clients for unit in lowering.layout.units), reaches))
    groups.sort(key=lambda group: min(map(lowering.clients.__getitem__, group)))
    nodes: dict[str, Node] = {name: (x,) for x, group in enumerate(groups) for name in group}
    return checked_torus(len(groups)), nodes


class _Encoder:
    def __init__(self, lowering: Lowering) -> None:
        self.lowering, self.table, self.layout = lowering, lowering.table, lowering.layout
        self.torus, self.node_of = _placement(lowering)
        self.nodes = {at: _Node(at) for at in self.torus}
        self.row_of: dict[str, int] = {}
        for name in self.table.clients:
            clients = self.nodes[self.node_of[name]].clients
            self.row_of[name] = len(clients)
            clients.append(name)
        self.hooks: dict[str, int] = {}
        self.offsets: dict[tuple[Node, Node], int] = {}
        self.addresses, self.sizes = self._addresses(), [b.size for b in lowering.buffers.values()]
        # Each ends in what NONE stands for.
        self.numbers = [*(it.number for it in lowering.counters.values()), 0]
        self.flags = [*(it.address for it in lowering.flags.values()), 0]
        self.strides = [self.table.clients[c].flags[name].stride for c, name in lowering.flags]
        # By source and by what each receiver adds: the instructions that use a pattern.
        self.multicasts: dict[tuple[Node, frozenset[tuple[str, tuple[int, ...]]]], list[Word]]
        self.multicasts = defaultdict(list)
        listed = {it: self._add_instruction(it, *self._encode(it)) for it in self.layout.placed}
        for node in self.nodes.values():
            self._add_clients(node, listed)
        self._add_presets()
        self._add_patterns()

    def _addresses(self) -> list[int]:
        """Those of the layout. But there a buffer of no bytes shares its address with the next, so
        here it gets one of its own, past the end of every memory."""
        layout, empty = self.layout, dict[tuple[int, str], int]()
        end = max(unit.memory for unit in layout.units)
        place = {name: n for unit in layout.units for n, name in enumerate(unit.clients)}
        return [
            it.address if it.size else end + empty.setdefault((place[owner], name), len(empty))
            for (owner, name), it in self.lowering.buffers.items()
        ]

    def _offset(self, client: str, other: str) -> int:
        key = self.node_of[client], self.node_of[other]
        if key not in self.offsets:
            shape, packed = self.torus.shape, 0
            for a, b, size, bits in reversed([*zip(*key, shape, axis_bits(shape), strict=True)]):
                packed = packed << bits | (b - a) % size
            self.offsets[key] = packed
        return self.offsets[key]

    def _carried(self, op: Effects, target: Target) -> tuple[int, ...]:
        offset = target.offset if op.bytes else op.range[0] if op.range else 0
        address = 0 if target.buffer == NONE else self.addresses[target.buffer] + offset
        return address, self.numbers[target.counter], self.flags[target.flag]

    def _encode(self, placed: Placed) -> tuple[Word, Word]:
        """An instruction and its label."""
        op, (kind, buffer, counter, flag, targets) = placed.op, self.lowering.instructions[placed]
        node, more = self.nodes[self.node_of[op.client]], Word()
        word = {
            "kind": kind,
            "count": op.amount,
            "bytes": op.bytes,
            "polls": op.polls and op.blocks != "fifo",
            "ordered": op.ordered,
            "accumulate": op.sort == "accumulating",
            "fence": op.fence,
        }
        label = {"lag": op.lag, "read_version": op.read_version}
        if targets[1:]:
            carried = [self._carried(op, target) for target in targets]
            least = tuple(map(min, *carried))
            adds = (tuple(map(sub, it, least)) for it in carried)
            receivers = frozenset(zip(op.to, adds, strict=True))
            self.multicasts[self.node_of[op.at], receivers].append(word)
            word["multicast"] = 1
        elif targets or max(buffer, counter, flag) != NONE:
            other = op.to[0] if op.injects else op.at
            word["node"], word["client"] = self._offset(op.client, other), self.row_of[other]
            least = self._carried(op, targets[0]) if targets else (0, 0, self.flags[flag])
        if targets:
            word["address"], word["counter"], _ = least
            word["writes"] = op.injects and not op.posts and op.writes is not None
            word["counts"] = op.counts is not None
            label["version"], (label["first"], label["end"]) = op.version, op.range or (0, 0)
        if op.tally is not None:
            word["address"] = node.tallies.setdefault((op.client, counter), len(node.tallies))
            word["counter"] = self.numbers[counter]
        if buffer != NONE:
            first, end = op.read_range or (0, self.sizes[buffer])
            if op.injects:
                more |= {"fetches": 1, "source": self.addresses[buffer] + first}
                more["from_node"] = self._offset(op.client, op.at)
                more["from_client"] = self.row_of[op.at]
                more |= {"signals": counter != NONE, "done": self.numbers[counter]}
                label["source_first"], label["source_end"] = op.read_range or (0, 0)
            else:
                word |= {"address": self.addresses[buffer] + first, "bytes": end - first}
        if op.flag is not None:
            more |= {"flagged": 1, "flag": least[2], "value": op.value}
            more |= {"stride": self._stride(op, flag, targets), "at_least": passes_above(op)}
        if more:
            word["operands"] = node.share("operands", tuple(more.items()), [more])
        if isinstance(keys := op.op, Hooked) and keys.hook is not None:
            word["hook"] = self.hooks.setdefault(keys.hook, len(self.hooks) + 1)
            values = ({"value": value} for value in (len(keys.args), *keys.args))
            word["arguments"] = node.share("arguments", keys.args, values) if keys.args else 0
        return word, label

    def _add_instruction(self, placed: Placed, word: Word, label: Word) -> Word:
        """Its word in a listing. A multicast's pattern has no number yet, so it shares no row."""
        node = self.nodes[self.node_of[placed.op.client]]
        key = placed if "multicast" in word else (*word, *word.values(), *label, *label.values())
        row = node.share("program", key, [word])
        if node.words["program"][row] is word and any(label.values()):
            node.words["labels"].append(label | {"row": row})
        return {"instruction": row}

    def _stride(self, op: Effects, flag: int, targets: list[Target]) -> int:
        strides = {self.strides[it] for it in [target.flag for target in targets] or [flag]}
        if len(strides) > 1:
            raise InputError(
                f"node {self.node_of[op.client]}: a packet carries one value, but {op.client!r} "
                f"multicasts to flags {op.flag!r} whose strides differ"
            )
        return strides.pop()

    def _add_clients(self, node: _Node, listed: dict[Placed, Word]) -> None:
        words, counters = node.words, 0
        units: dict[int, Word] = {}
        for name in node.clients:
            client, unit = self.table.clients[name], self.layout.unit_of[name]
            if unit not in units:
                units[unit] = {"unit": len(units), "first_counter": counters}
                counters += self.layout.units[unit].counters
            own = {"fifo": client.fifo or 0, "priority": client.priority}
            if client.active:
                own |= {"period": len(client.steps), "first_step": len(words["steps"])}
            words["clients"].append(units[unit] | own)
            for step, phases in self.layout.steps[name]:
                first = len(words["listing"])
                words["listing"] += [listed[placed] for placed in step]
                for phase in phases_in(phases):
                    span = {"first": first if step else 0, "length": len(step)}
                    node.put("steps", own["first_step"] + phase, span)
        words["counters"] += [{}] * len(node.tallies)  # there is a tally for each row

    def _add_presets(self) -> None:
        lowering, clients = self.lowering, self.table.clients
        for (owner, name), counter in lowering.counters.items():
            node, row = self.nodes[self.node_of[owner]], self.row_of[owner]
            preset = {"used": 1, "client": row, "start": counter.start}
            preset["limit"] = clients[owner].limits.get(name, 0)
            node.put(
                "counters", node.words["clients"][row]["first_counter"] + counter.number, preset
            )
        for (owner, name), flag in lowering.flags.items():
            preset = {"used": 1, "client": self.row_of[owner], "address": flag.address}
            preset["start"] = clients[owner].flags[name].start
            self.nodes[self.node_of[owner]].words["flags"].append(preset)
        for place, address, size in zip(lowering.buffers, self.addresses, self.sizes, strict=True):
            owner, name = place
            entry = {"client": self.row_of[owner], "address": address, "size": size}
            entry["constant"] = name in clients[owner].constants
            entry["element"] = ELEMENTS.index(element_of(self.table, place))
            self.nodes[self.node_of[owner]].words["buffers"].append(entry)

    def _add_patterns(self) -> None:
        routes = Routes(self.torus)
        patterns: list[Pattern] = [
            build_pattern(routes, self.node_of, source, [name for name, _ in receivers])
            for source, receivers in self.multicasts
        ]
        number_patterns(patterns, self.table.hardware.max_patterns if self.table.hardware else None)
        for pattern, ((_, receivers), users) in zip(patterns, self.multicasts.items(), strict=True):
            adds = dict(receivers)
            for word in users:
                word["node"] = pattern.number
            for at, entry in pattern.entries.items():
                local = tuple((self.row_of[name], *adds[name]) for name in entry.clients)
                copies = (dict(zip(("client", *CARRIED), it, strict=True)) for it in local)
                first = self.nodes[at].share("deliveries", local, copies) if local else 0
                word = {"used": 1, "first": first, "copies": len(local)}
                word["ports"] = sum(1 << port for port in entry.ports)
                self.nodes[at].put("multicast", pattern.number, word)


def _columns(memory: str, nodes: list[_Node]) -> tuple[Array, Columns]:
    words = [word for node in nodes for word in node.words[memory]]
    node = np.repeat(np.arange(len(nodes)), [len(node.words[memory]) for node in nodes])
    number = {field.name: at for at, field in enumerate(MEMORIES[memory].fields)}
    fields = np.fromiter(map(number.__getitem__, chain.from_iterable(words)), np.int64)
    rows = np.repeat(np.arange(len(words)), np.fromiter(map(len, words), np.int64))
    values = list(chain.from_iterable(map(dict.values, words)))
    try:
        stated = np.fromiter(values, np.int64, len(values))
    except OverflowError:  # it will not fit
        stated = np.array([*map(int, values)], object)
    columns = np.zeros((len(number), len(words)), stated.dtype)
    columns[fields, rows] = stated
    return node, dict(zip(number, columns, strict=True))


def _check_fit(
    memories: dict[str, tuple[Array, Columns]], nodes: list[_Node], widths: Widths
) -> None:
    """Names every width that is too small, each with the node that needs the most of it."""
    needs: dict[str, tuple[int, str]] = {}

    def need(key: int | str, bits: int, node: int, what: str) -> None:
        if bits > needs.get(str(key), (widths.bits(key),))[0]:
            needs[str(key)] = bits, f"node {nodes[node].at}: {what}"

    for memory, (node, columns) in memories.items():
        if not len(node):
            continue
        busiest = int(np.bincount(node).argmax())
        rows = len(nodes[busiest].words[memory])
        what = f"its {rows:,} rows of `{memory}` need"
        need(MEMORIES[memory].depth, (rows - 1).bit_length(), busiest, what)
        for field, _, _ in spans(memory, widths):
            values = columns[field.name]
            if memory == "buffers" and field.name == "address":  # of its last byte
                values = values + np.maximum(columns["size"], 1) - 1
            at = int(np.maximum(values, ~values).argmax())
            bits = max(value := int(values[at]), ~value).bit_length() + field.signed
            what = f"{value:,} in field `{field.name}` of `{memory}` needs"
            need(field.width, bits, node[at], what)
    if needs:
        causes = (
            f"{what} {bits} bits, and `{key}` is {widths.bits(key)}"
            for key, (bits, what) in needs.items()
        )
        raise InputError("; ".join(causes) + "; the widths are under [images] in the machine file")
