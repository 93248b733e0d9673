"""From images to the table that they mean. A proof of images trusts this, as it trusts a parser.

It shares with the encoder only the description of the words. Each instruction is resolved for each
client that runs it, as arrays; only then are operations made, one by one.
"""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, NamedTuple, get_args

import numpy as np

from tallyproof.base.arrays import Array, expand, group_starts, offsets
from tallyproof.base.limits import MAX_OPERATIONS
from tallyproof.base.memory import without_cycle_collection
from tallyproof.errors import InputError, blaming
from tallyproof.images.folder import Images, Rows
from tallyproof.images.messages import MESSAGE, PLAIN, READ, SUM, Access, unordered
from tallyproof.images.operations import Instruction, operation
from tallyproof.images.places import Places, common_names
from tallyproof.images.words import MEMORIES
from tallyproof.table import Client, Hardware, Op, Table
from tallyproof.table.kinds import OPERATIONS
from tallyproof.table.ops import Range
from tallyproof.table.remarks import Remarks, attach_remarks
from tallyproof.table.schema import Element, Flag

NONE = -1
SCOPE = (
    "these are the decoded images: buffers and flags are named by address, and counters by their "
    "row; what collectives deliver is not in them"
)


class Targets(NamedTuple):
    """Where instructions act: a row for each copy of a multicast, and one for any other."""

    op: Array
    client: Array
    address: Array
    counter: Array
    flag: Array


def decode(images: Images) -> Table:
    """Raises `InputError`, naming file, row and node, for bits that mean no table."""
    with without_cycle_collection():
        table = _Decoder(images).table()
    attach_remarks(table, Remarks(notes=(SCOPE,), slots_checked=True))
    return table


def _runs(first: Array, length: Array) -> tuple[Array, Array]:
    """Each row of some runs of rows, after the number of its run."""
    if (total := int(length.sum())) > MAX_OPERATIONS:
        raise InputError(f"{total:,} steps or operations are past the limit of {MAX_OPERATIONS:,}")
    run = np.repeat(np.arange(len(length)), length)
    return run, first[run] + np.arange(total) - offsets(length)[run]


class _Decoder:
    def __init__(self, images: Images) -> None:
        self.images, self.places = images, Places(images)
        self._find_programs()
        self._check_fields()
        words = self.words
        self.more = images["operands"].take(words.follow("operands", words["operands"]))
        self.labels = self._labels()
        self.sends = self._is("send")
        self.fetches = self.sends & (self.more["fetches"] == 1)
        self.writes = (words["writes"] == 1) | self._is("post", "write")
        self.flagged = (self.sends & (self.more["flagged"] == 1)) | self._is("store", "await")
        self._check_operands()
        self.holder = self._holders()
        self.targets = self._targets()
        self._resolve_buffers()
        self._resolve_counters()
        self._resolve_flags()

    def _is(self, *kinds: str) -> Array:
        return np.isin(self.words["kind"], [*map(OPERATIONS.index, kinds)])

    def _find_programs(self) -> None:
        """Sets `words`, which has each different step of each client, and who runs them when."""
        images, clients = self.images, self.places.clients
        self.step_client, row = _runs(clients["first_step"], clients["period"])
        steps = images["steps"].take(clients.take(self.step_client).follow("steps", row))
        keys = np.column_stack([self.step_client, steps["first"], steps["length"]])
        _, one, which = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        self.step_list, lists = which.ravel(), steps.take(one)
        self.list_starts = offsets(lists["length"])
        run, row = _runs(lists["first"], lists["length"])
        listing = images["listing"].take(lists.take(run).follow("listing", row))
        self.in_program = listing.follow("program", listing["instruction"])
        self.words = images["program"].take(self.in_program)
        self.client = self.step_client[one][run]

    def _check_fields(self) -> None:
        words, hooks = self.words, self.images.index.hooks
        words.refuse(words["kind"] >= len(OPERATIONS), "there is no such `kind`")
        for field in MEMORIES["program"].fields:
            if field.kinds:
                stray = (words[field.name] != 0) & ~self._is(*field.kinds)
                words.refuse(stray, f"`{field.name}` is set, and only {field.kinds} use it")
        words.refuse(words["hook"] > len(hooks), "the index has no such hook")
        words.refuse(self._is("send", "post", "wait") & (words["count"] == 0), "`count` is 0")

    def _check_operands(self) -> None:
        """Hardware may heed these bits whatever the kind, as a post's packet carries them too."""
        more = self.more
        meant = {"fetches": self.fetches, "flagged": self.flagged}
        meant["signals"] = self.fetches & (more["signals"] == 1)
        meant["at_least"] = self._is("await") & (more["at_least"] == 1)
        for name, bit in meant.items():
            self.words.refuse(more[name] != bit, f"`{name}` of its operands does not fit it")

    def _labels(self) -> dict[str, Array]:
        labels = self.images["labels"]
        word = labels.follow("program", labels["row"])
        labels.refuse(np.diff(word, prepend=NONE) <= 0, "the rows do not rise")
        label = np.full(len(self.images["program"]), NONE)
        label[word] = np.arange(len(word))
        label = label[self.in_program]
        return {name: np.append(column, 0)[label] for name, column in labels.fields.items()}

    def _holders(self) -> Array:
        """The client that each instruction fetches from, or else its own."""
        holder, more = self.client.copy(), self.more.take(self.fetches)
        node = self.places.node_at(more, more["from_node"])
        holder[self.fetches] = more.follow("clients", more["from_client"], node)
        return holder

    def _targets(self) -> Targets:
        words, places = self.words, self.places
        single, multiple = (np.flatnonzero(words["multicast"] == bit) for bit in (0, 1))
        users = words.take(single)
        client = users.follow("clients", users["client"], places.node_at(users, users["node"]))
        trees = []
        for at in multiple.tolist():
            with blaming(words.describe(at)):
                source = int(places.clients.node[self.holder[at]])
                trees.append(places.deliveries(source, int(words["node"][at])))
        local = self.images["deliveries"].take(np.fromiter(chain(*trees), np.int64))
        op = np.concatenate([single, np.repeat(multiple, np.array([*map(len, trees)], np.int64))])
        words.refuse(~np.isin(np.arange(len(words)), op), "its pattern delivers to nobody")
        client = np.concatenate([client, local.follow("clients", local["client"])])
        carried: dict[str, Array] = {
            "address": words["address"],
            "counter": words["counter"],
            "flag": self.more["flag"],
        }
        sums = [it[op] + np.pad(local[name], (len(single), 0)) for name, it in carried.items()]
        order = np.argsort(op, kind="stable")
        return Targets(*(column[order] for column in (op, client, *sums)))

    def _select(self, wanted: Array) -> tuple[Rows, Targets]:
        targets = Targets(*(column[wanted[self.targets.op]] for column in self.targets))
        return self.words.take(targets.op), targets

    def _by_op(self, op: Array, values: Array) -> Array:
        """Of a multicast's values any will do, as all get one name."""
        found = np.full(len(self.words), NONE)
        found[op] = values
        return found

    def _resolve_buffers(self) -> None:
        places, labels, regions = self.places, self.labels, self.places.buffers
        users, at = self._select(self.writes | self._is("read", "clear"))
        buffer = places.region("buffer", users, at.client, at.address)
        offset, size = at.address - regions.address[buffer], regions.size[buffer]
        writes = self.writes[at.op]
        first, end = labels["first"][at.op] * writes, labels["end"][at.op] * writes
        length = _check_extent(users, offset, size, first, end)
        slots = writes & (users["accumulate"] == 0) & (length > 0)
        self._check_slots(at.op[slots], buffer[slots], offset[slots], length[slots])
        self.buffer = self._by_op(at.op, buffer)
        part = ~writes & (length < size)  # a read of less than all
        users.refuse(part & (length == 0), "it reads no bytes")
        self.first = self._by_op(at.op, np.where(part, offset, first))
        self.end = self._by_op(at.op, np.where(part, offset + length, end))
        many = users["multicast"] == 1
        names = [f"{address:#x}" for address in regions.address.tolist()]
        self.buffer_names = common_names(names, regions.client, buffer[many], at.op[many])
        kinds = [~writes, self._is("post")[at.op], users["accumulate"] == 1]
        sort = np.select(kinds, [READ, MESSAGE, SUM], PLAIN)
        stated = first, np.where(end > 0, end, size)
        extent = np.where(sort == PLAIN, stated, (offset, offset + length))
        accesses = np.vstack([at.op, buffer, sort, extent])

        op = np.flatnonzero(self.fetches)
        users, address = self.words.take(op), self.more["source"][op]
        source = places.region("buffer", users, self.holder[op], address)
        offset, size = address - regions.address[source], regions.size[source]
        first, end = labels["source_first"][op], labels["source_end"][op]
        _check_extent(users, offset, size, first, end)
        self.source = self._by_op(op, source)
        fetches = op, source, np.full(len(op), READ), first, np.where(end > 0, end, size)
        self._check_messages(np.hstack([accesses, np.vstack(fetches)]))

    def _uses(self, op: Array) -> tuple[Array, Array]:
        """Each step of the round with each row of the sorted `op` that runs in it."""
        step, word = expand(self.list_starts, self.step_list)
        phase = step - np.searchsorted(self.step_client, self.step_client)[step]
        use, row = expand(group_starts(op, len(self.words)), word)
        return phase[use], row

    def _check_messages(self, accesses: Array) -> None:
        _, buffer, sort, *_ = accesses
        accesses = accesses[:, np.isin(buffer, buffer[sort == MESSAGE])]
        accesses = accesses[:, np.argsort(accesses[0])]
        phase, row = self._uses(accesses[0])
        op, buffer, sort, first, end = accesses[:, row]
        labels, reads = self.labels, sort == READ
        phase = (phase - labels["lag"][op] * reads) % self.places.clients["period"][self.client[op]]
        version = np.where(reads, labels["read_version"][op], labels["version"][op])
        columns = np.column_stack([buffer, phase, version, sort, first, end, op])
        if pair := unordered(map(Access._make, columns.tolist())):
            old, new = (self.words.describe(it.op) for it in pair)
            raise InputError(
                f"{new}: it may land before what {old} wrote to the same bytes in an earlier step "
                "or version, as one is a message and no read comes between them"
            )

    def _check_slots(self, op: Array, buffer: Array, offset: Array, length: Array) -> None:
        """A table takes the writes of one step and version to have bytes of their own."""
        phase, row = self._uses(op)
        keys = offset[row], self.labels["version"][op[row]], phase, buffer[row]
        order = np.lexsort(keys)
        together = np.all([np.diff(key[order]) == 0 for key in keys[1:]], axis=0)
        row = row[order]
        for at in np.flatnonzero(together & (np.diff(offset[row]) < length[row[:-1]]))[:1]:
            one, other = map(self.words.describe, op[row[at : at + 2]])
            raise InputError(f"{other}: in one step and version, it writes the same bytes as {one}")

    def _resolve_counters(self) -> None:
        places, counters = self.places, self.places.counters
        users, at = self._select((self.words["counts"] == 1) | self._is("wait", "reset"))
        counter = places.counter(users, at.client, at.counter)
        self.counter = self._by_op(at.op, counter)
        counters.refuse(counters["limit"] >> self.images.widths.value != 0, "its limit is too wide")
        self.counter_owner = counters.follow("clients", counters["client"])
        many, names = users["multicast"] == 1, [f"#{row}" for row in counters.row.tolist()]
        self.counter_names = common_names(names, self.counter_owner, counter[many], at.op[many])
        op = np.flatnonzero(self.fetches & (self.more["signals"] == 1))
        done = places.counter(self.words.take(op), self.holder[op], self.more["done"][op])
        self.done = self._by_op(op, done)

        op = np.flatnonzero(self._is("wait", "reset"))
        users, bits = self.words.take(op), self.images.widths.counters
        tallies = np.diff(self.images.first["counters"])[users.node]
        users.refuse(users["address"] >= tallies, "there is no such tally")
        tally = users.node.astype(np.int64) << bits | users["address"]
        account = self.counter[op] * len(places.names) + self.client[op]
        users.refuse(_differs(account, tally), "its tally is also another waiter's or counter's")
        users.refuse(_differs(tally, account), "its client has another tally of this counter")

    def _resolve_flags(self) -> None:
        flags = self.places.flags
        users, at = self._select(self.flagged)
        flag, stride = self.places.region("flag", users, at.client, at.flag), self.more["stride"]
        users.refuse(
            _differs(stride[at.op], flag), "another instruction gives its flag another stride"
        )
        self.flag, self.strides = self._by_op(at.op, flag), np.zeros(len(flags.rows), np.int64)
        self.strides[flag] = stride[at.op]
        many, names = users["multicast"] == 1, [f"{it:#x}" for it in flags.address.tolist()]
        self.flag_names = common_names(names, flags.client, flag[many], at.op[many])

    def _arguments(self) -> list[tuple[int, ...]]:
        values, words = self.images["arguments"], self.words
        start = words.follow("arguments", words["arguments"])
        length = values["value"][start]
        words.refuse(length < 0, "its arguments' length is negative")
        words.follow("arguments", words["arguments"] + length)
        every, starts = values["value"].tolist(), start.tolist()
        lists = {at: tuple(every[at + 1 : at + 1 + every[at]]) for at in set(starts)}
        return [lists[at] for at in starts]

    def _operations(self) -> Iterator[Op]:
        names, words, more, labels = self.places.names, self.words, self.more, self.labels
        receivers = [names[client] for client in self.targets.client.tolist()]
        ends = pairwise(group_starts(self.targets.op, len(words)).tolist())

        def named(choices: list[str], numbers: Array) -> list[Any]:
            return list(np.array([*choices, None], object)[numbers])

        def ranges(first: Array, end: Array) -> list[Range | None]:
            return [
                (a, b) if b > 0 else None for a, b in zip(first.tolist(), end.tolist(), strict=True)
            ]

        def bits(column: Array) -> list[bool]:
            return list((column == 1).tolist())

        columns = Instruction(
            kind=named(list(OPERATIONS), words["kind"]),
            me=named(names, self.client),
            to=[tuple(receivers[first:end]) for first, end in ends],
            buffer=named(self.buffer_names, self.buffer),
            range=ranges(self.first, self.end),
            counter=named(self.counter_names, self.counter),
            flag=named(self.flag_names, self.flag),
            holder=named(names, self.holder),
            source=named(self.buffer_names, self.source),
            source_range=ranges(labels["source_first"], labels["source_end"]),
            done=named(self.counter_names, self.done),
            hook=named(self.images.index.hooks, words["hook"] - 1),
            args=self._arguments(),
            amount=words["count"].tolist(),
            size=words["bytes"].tolist(),
            value=more["value"].tolist(),
            at_least=bits(more["at_least"]),
            **{key: bits(words[key]) for key in ("polls", "ordered", "accumulate", "fence")},
            **{key: labels[key].tolist() for key in ("lag", "version", "read_version")},
        )
        shared: dict[Op, Op] = {}
        for row in zip(*columns, strict=True):
            op = operation(Instruction._make(row))
            yield shared.setdefault(op, op)

    def _declarations(self) -> dict[int, dict[str, Any]]:
        """By client: its presets, and what the address map says of its buffers."""
        said: dict[int, dict[str, Any]] = defaultdict(lambda: defaultdict(dict))
        counters, buffers, flags = self.places.counters, self.places.buffers, self.places.flags
        for key, field in ("start", "start"), ("limits", "limit"):
            for at in np.flatnonzero(counters[field] * counters["used"]):
                said[self.counter_owner[at]][key][self.counter_names[at]] = int(counters[field][at])
        for at in np.flatnonzero(element := buffers.rows["element"]):
            said[buffers.client[at]]["types"][self.buffer_names[at]] = get_args(Element)[
                element[at]
            ]
        for at in np.flatnonzero(buffers.rows["constant"]):
            own = said[buffers.client[at]]
            own["constants"] = (*own["constants"], self.buffer_names[at])
        presets = self.flag_names, flags.client, flags.rows["start"], self.strides
        for name, owner, start, stride in zip(*presets, strict=True):
            said[owner]["flags"][name] = Flag(start=int(start), stride=int(stride))
        return said

    def table(self) -> Table:
        index, words, said = self.images.index, self.places.clients, self._declarations()
        every = list(self._operations())
        lists = [every[first:end] for first, end in pairwise(self.list_starts.tolist())]
        steps = [lists[number] for number in self.step_list.tolist()]
        starts = offsets(words["period"]).tolist()
        clients = {
            name: Client(
                steps=steps[starts[at] : starts[at + 1]],
                fifo=int(words["fifo"][at]) or None,
                node=self.images.coordinates[words.node[at]],
                unit=f"unit {words['unit'][at]}",
                priority=int(words["priority"][at]),
                **said.get(at, {}),
            )
            for at, name in enumerate(self.places.names)
        }
        idle = np.array([bool(it.steps) and not it.active for it in clients.values()], np.bool_)
        words.refuse(idle, "it has steps, and no instruction in any")
        return Table(
            format=index.table_format,
            backpressure=index.backpressure,
            counter_bits=index.counter_bits,
            hardware=Hardware(torus=index.torus),
            parameters={"images": self.images.digest},  # so the table's digest covers every bit
            clients=clients,
        )


def _check_extent(users: Rows, offset: Array, size: Array, first: Array, end: Array) -> Array:
    """The bytes of each access, which must lie in its range, and that in its buffer."""
    users.refuse((end > size) | (first >= np.maximum(end, 1)), "its range is not in its buffer")
    room, packets = np.where(end > 0, end, size) - offset, np.maximum(users["count"], 1)
    users.refuse(
        (offset < first) | (users["bytes"] > room // packets), "its bytes leave its buffer or range"
    )
    return np.asarray(users["bytes"] * packets)


def _differs(values: Array, keys: Array) -> Array:
    """Whether each value is not that of the first row with its key."""
    _, first, group = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(values != values[first[group]])
