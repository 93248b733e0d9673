"""What a client and an address, or a counter's number, stand for in the images.

Hardware knows no names. So two things in one place are an error, and so is an access that does not
lie within one thing.
"""

from typing import NamedTuple

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.errors import InputError
from tallyproof.images.folder import INDEX, Images, Rows, file_name
from tallyproof.images.words import axis_bits
from tallyproof.layout.memory import FLAG_BYTES
from tallyproof.layout.uniform import connected


class Regions(NamedTuple):
    """Buffers or flags, sorted by client and address."""

    rows: Rows
    client: Array
    size: Array

    @property
    def address(self) -> Array:
        return self.rows["address"]


class Places:
    """Clients and counters are numbered by their words, over the whole machine."""

    def __init__(self, images: Images) -> None:
        self.images, self.clients, self.counters = images, images["clients"], images["counters"]
        self.names = [name for node in images.index.nodes for name in node.clients]
        for node, rows in zip(images.index.nodes, np.diff(images.first["clients"]), strict=True):
            if len(node.clients) != rows:
                file = file_name("clients", node.files["clients"])
                raise InputError(f"{file}: has {rows} rows, and {INDEX} names {len(node.clients)}")
        if len(set(self.names)) < len(self.names):
            raise InputError(f"{INDEX}: two clients have one name")
        self.unit = (
            self.clients.node.astype(np.int64) << images.widths.clients | self.clients["unit"]
        )
        buffers, flags = images["buffers"], images["flags"].take(images["flags"]["used"] == 1)
        self.buffers = self._regions(buffers, buffers["size"])
        self.flags = self._regions(flags, np.full(len(flags), FLAG_BYTES))
        self._check_apart()
        self._trees: dict[tuple[int, int], list[int]] = {}
        entries = images["multicast"]
        self._entries = np.column_stack([*entries.fields.values()]).tolist()

    def _regions(self, rows: Rows, size: Array) -> Regions:
        client = rows.follow("clients", rows["client"])
        beyond = rows["address"] + np.maximum(size, 1) > 1 << self.images.widths.address
        rows.refuse(beyond, "it ends past the last address")
        order = np.lexsort((rows["address"], client))
        return Regions(rows.take(order), client[order], size[order])

    def _check_apart(self) -> None:
        """A buffer of no bytes takes up its address all the same."""
        both = self.buffers, self.flags
        unit = self.unit[np.concatenate([it.client for it in both])]
        first = np.concatenate([it.address for it in both])
        end = first + np.maximum(np.concatenate([it.size for it in both]), 1)
        order = np.lexsort((first, unit))
        clash = (np.diff(unit[order]) == 0) & (end[order][:-1] > first[order][1:])

        def describe(at: int) -> str:
            beyond = at - len(self.buffers.rows)
            return self.flags.rows.describe(beyond) if beyond >= 0 else both[0].rows.describe(at)

        for at in np.flatnonzero(clash)[:1]:
            one, other = order[at : at + 2]
            raise InputError(
                f"{describe(other)}: at address {first[other]:#x} it overlaps {describe(one)}"
            )

    def node_at(self, users: Rows, offset: Array) -> Array:
        """The ranks of the nodes at these offsets from the users' own."""
        shape = self.images.torus.shape
        rank = np.zeros(len(users), np.int64)
        own = np.unravel_index(users.node, shape)
        for start, size, bits in zip(own, shape, axis_bits(shape), strict=True):
            hops, offset = offset & (1 << bits) - 1, offset >> bits
            users.refuse(hops >= size, "its node's offset is not on the torus")
            rank = rank * size + (start + hops) % size
        users.refuse(offset != 0, "its node's offset is not on the torus")
        return rank

    def region(self, what: str, users: Rows, client: Array, address: Array) -> Array:
        """The "buffer" that holds each address, or the "flag" that is at it."""
        regions, bits = self.buffers if what == "buffer" else self.flags, self.images.widths.address
        keys = regions.client << bits | regions.address
        wanted = client << bits | address
        found = np.searchsorted(keys, wanted, side="right") - 1
        room = np.maximum(regions.size, 1) if what == "buffer" else np.ones(len(keys), np.int64)
        ends = np.append(keys + room, 0)  # the last is for -1
        users.refuse(
            (wanted >= ends[found]) | (address >> bits != 0),
            lambda at: f"{self.names[client[at]]!r} has no {what} at address {address[at]:#x}",
        )
        return np.asarray(found)

    def counter(self, users: Rows, client: Array, number: Array) -> Array:
        node = self.clients.node[client]
        users.refuse(number >> self.images.widths.counter != 0, "its counter's number wraps")
        found = users.follow("counters", self.clients["first_counter"][client] + number, node)
        users.refuse(
            (self.counters["used"][found] == 0)
            | (self.counters["client"][found] != self.clients.row[client]),
            lambda at: f"counter {number[at]} does not belong to {self.names[client[at]]!r}",
        )
        return found

    def deliveries(self, source: int, pattern: int) -> list[int]:
        """The words of `deliveries` that a packet reaches, when each node follows its entry."""
        if (source, pattern) in self._trees:
            return self._trees[source, pattern]
        images, found, reached = self.images, list[int](), [source]
        torus, seen = images.torus, {source}
        for rank in reached:
            node, at = images.coordinates[rank], int(images.first["multicast"][rank]) + pattern
            if at >= images.first["multicast"][rank + 1] or not self._entries[at][0]:
                raise InputError(f"pattern {pattern} reaches node {node}, which has no entry")
            _, ports, first, copies = self._entries[at]
            first += int(images.first["deliveries"][rank])
            if ports >> 2 * len(node) or first + copies > images.first["deliveries"][rank + 1]:
                raise InputError(f"{images['multicast'].describe(at)} has no such link or row")
            found += range(first, first + copies)
            for port in (port for port in range(ports.bit_length()) if ports >> port & 1):
                if (after := torus.rank(torus.neighbour(node, port))) in seen:
                    twice = images.coordinates[after]
                    raise InputError(f"pattern {pattern} reaches node {twice} twice")
                seen.add(after)
                reached.append(after)
        self._trees[source, pattern] = found
        return found


def common_names(names: list[str], owners: Array, things: Array, users: Array) -> list[str]:
    """Names for buffers, counters or flags such that all which one of the `users` reaches have the
    same, as a table's multicast needs. `users` is sorted, and `things` has what each reaches."""
    lists = np.split(things, np.flatnonzero(np.diff(users)) + 1) if len(users) else []
    names = list(names)
    for number, group in enumerate(connected({tuple(it.tolist()): 0 for it in lists})):
        if len(set(owners[group].tolist())) < len(group):
            raise InputError(
                f"multicasts that share a destination's {names[group[0]]} differ at another, "
                "which no table can say"
            )
        if (different := sorted({names[thing] for thing in group}))[1:]:
            name = f"{different[0]} or {different[1]}{' …' * bool(different[2:])} ({number})"
            for thing in group:
                names[thing] = name
    return names
