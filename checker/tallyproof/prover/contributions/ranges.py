"""Follows contributions byte by byte.

A fetch copies. A hook whose inputs are all as long as its output adds them position by position,
and so does an accumulating write. Anything else hides where its bytes go.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import pairwise
from operator import itemgetter

import msgspec

from tallyproof.base.deadline import Deadline
from tallyproof.prover.contributions.arrivals import Addition
from tallyproof.prover.contributions.ends import ALL, Ends
from tallyproof.prover.contributions.findings import where
from tallyproof.prover.contributions.history import END, Cell, Making, State, Write
from tallyproof.prover.contributions.orders import Tree, accumulated, staged
from tallyproof.table.effects import Effects


class Held(msgspec.Struct, frozen=True, gc=False):
    """What some bytes hold. Byte b is the sum, for each shift, of byte b + shift of a set of
    contributions. It can also be more, if there is a `doubt` or it is `old`."""

    terms: dict[int, int] = {}
    twice: int = 0
    hidden: int = 0  # contributions that may be there by a way that cannot be followed
    doubt: str | None = None
    guess: str | None = None  # why some of the terms may not be there
    old: bool = False  # data of earlier steps comes in
    order: Tree | None = None

    @property
    def possible(self) -> int:
        possible = self.hidden
        for bits in self.terms.values():
            possible |= bits
        return possible


ZEROS, OLD = Held(), Held(old=True)
Piece = tuple[int, int, Held]  # the first byte, the end, and what lies between


class Feed(msgspec.Struct, gc=False):
    """Bytes `first` to `end` of a state get those from `start` to `stop` of another."""

    write: Write | None  # None for what an accumulator held before
    first: int
    end: int
    source: State | None = None
    start: int = 0
    stop: int = 0
    doubt: str | None = None  # why they do not simply come in their order
    hidden: int = 0
    guess: str | None = None


def within(pieces: list[Piece], first: int, end: int) -> list[Piece]:
    if len(pieces) == 1:
        return [(first, end, pieces[0][2])]
    start = bisect_right(pieces, first, key=itemgetter(0)) - 1
    pieces = pieces[start : bisect_left(pieces, end, key=itemgetter(0))]
    return [(max(a, first), min(b, end), held) for a, b, held in pieces]


class RangeFlow:
    def __init__(self, ends: Ends, deadline: Deadline) -> None:
        self.ends, self.history, self.deadline = ends, ends.history, deadline
        self.held: dict[State, list[Piece]] = {}  # each after those that feed it

    def contents(self, root: State) -> list[Piece]:
        held = self.held
        if root in held:
            return held[root]
        stack: list[tuple[State, list[Feed] | None]] = [(root, None)]
        while stack:  # there is no cycle, as each read follows the writes that it expects
            state, feeds = stack.pop()
            if feeds is not None:
                held[state] = self._combine(state, feeds)
            elif state in held:
                continue
            elif (given := self.given(state)) is not None:
                held[state] = [(state[0].first, state[0].end, given)]
            elif state[0].step(state[1]) < self.ends.horizon:
                held[state] = [(state[0].first, state[0].end, OLD)]
            else:
                self.deadline.remaining()
                stack.append((state, feeds := self.feeds(state)))
                for feed in feeds:
                    if feed.source is not None:
                        stack.append((feed.source, None))
        return held[root]

    def given(self, state: State) -> Held | None:
        """What a state holds, if that does not follow from other states."""
        cell, layer = state
        if (entry := self.ends.entries.get(cell)) is not None:
            if layer == entry.layer:
                shift = -self.ends.inputs[entry.client][0]
                return Held({shift: entry.bit}, order=entry.client)
            if layer < entry.layer and self.ends.is_earlier_input(cell, layer):
                return OLD
        if cell.layers:
            return ZEROS if cell.is_clear(layer) else None
        owner, name = cell.buffer
        constant = name in self.history.table.clients[owner].constants
        what = "a constant that is no input" if constant else "bytes that nothing writes"
        return Held(doubt=f"they take in {what}, from {name} at {owner}; for zeros, state a write")

    def feeds(self, state: State) -> list[Feed]:
        cell, layer = state
        writes, step, feeds = cell.writes(layer), cell.step(layer), []
        if writes[0].op.sort == "accumulating":
            before = cell, self.ends.folded(cell, layer - 1)
            feeds.append(Feed(None, cell.first, cell.end, before, cell.first, cell.end))
        for write in writes:
            op = write.op
            if (
                op.read_range
                and op.read_range[1] - op.read_range[0] >= write.size
                and write.end < END
            ):
                feeds += self._copied(write, op, step, cell.first, cell.end)  # most are like this
            else:
                feeds += self._brought(cell, write, step)
        return feeds

    def _copied(
        self, write: Write, read: Effects, step: int, first: int, end: int, guess: str | None = None
    ) -> list[Feed]:
        back = (read.read_range[0] if read.read_range else 0) - write.first
        return [
            Feed(write, start - back, stop - back, source, start, stop, None, 0, guess)
            for source, start, stop in self._seen(read, step, first + back, end + back)
        ]

    def _brought(self, cell: Cell, write: Write, step: int) -> Iterator[Feed]:
        making, first, end = self.history.making(write), cell.first, cell.end
        if write.end == END and write.size and not write.shared:
            end = max(min(end, write.size), first)
            if end < cell.end and write.op.plain:
                doubt = f"they lie past the write at {where(write)}; state its `range`"
                left = ALL * (self.history.buffer(cell.buffer).size != write.size)
                yield Feed(write, end, cell.end, doubt=doubt, hidden=left)
        if first == end:
            return
        if cause := self._obstacle(write, making):
            doubt = f"the write at {where(write)} {cause}"
            yield Feed(write, first, end, doubt=doubt, hidden=self.ends.unstated(write))
            for read in [*making.reads, *making.seen]:
                for source, start, stop in self._seen(read, step, *(read.read_range or (0, END))):
                    yield Feed(write, first, end, source, start, stop, doubt)
            return
        if not making.reads:
            yield Feed(write, first, end)  # zeros
        guess = making.mixing and f"the write at {where(write)} {making.mixing}"
        for read in making.reads:
            yield from self._copied(write, read, step, first, end, guess)

    def _seen(self, read: Effects, step: int, first: int, end: int) -> list[tuple[State, int, int]]:
        assert read.reads is not None
        label, seen = read.expects(step), self.ends.seen
        return [
            ((cell, seen(cell, *label)), max(cell.first, first), min(cell.end, end))
            for cell in self.history.cells((read.at, read.reads), (first, end))
        ]

    def _obstacle(self, write: Write, making: Making) -> str | None:
        """Why the write's bytes cannot be matched with those that it reads, and what to state."""
        if making.unread is not None:
            return f"has the input {making.unread}; state a read of it"
        if making.hook and not making.reads:
            return "is made by a hook with no `inputs`; state them, or for zeros no hook"
        if write.op.posts:
            return "posts as many messages as the data decides; state a `send`"
        if write.shared:
            return f"gets whatever slot of {write.buffer[1]} is free; state its `range`"
        if not write.size and (making.reads or write.op.slot is not None):
            return "has no size; state its `bytes` or `range`"
        for read in making.reads:
            assert read.read is not None
            first, end = read.read_range or (0, self.history.buffer(read.read).size)
            if read.injects and (read.read_range is None or end - first >= write.size):
                continue
            if end == first:
                return f"reads {read.reads}, whose size is not known; state the read's `range`"
            if end - first != write.size:
                return (
                    f"makes {write.size:,} bytes from {end - first:,} of {read.reads}; state a "
                    "write for each part, with reads of ranges that are as long as it is"
                )
        return None

    def _pieces(self, feed: Feed) -> list[Piece]:
        """What a feed brings, at the bytes where it lands."""
        if feed.source is None:
            return [(feed.first, feed.end, Held(hidden=feed.hidden, doubt=feed.doubt))]
        pieces, back = (
            within(self.held[feed.source], feed.start, feed.stop),
            feed.start - feed.first,
        )
        if feed.doubt is not None:
            return [
                (feed.first, feed.end, Held(hidden=held.possible, doubt=feed.doubt))
                for _, _, held in pieces
            ]
        if not back and feed.guess is None:
            return pieces
        return [
            (
                first - back,
                end - back,
                msgspec.structs.replace(
                    held,
                    terms={shift + back: bits for shift, bits in held.terms.items()},
                    guess=held.guess or feed.guess,
                ),
            )
            for first, end, held in pieces
        ]

    def _combine(self, state: State, feeds: list[Feed]) -> list[Piece]:
        cell = state[0]
        if len(feeds) == 1 and feeds[0].doubt is None:
            return self._pieces(feeds[0])
        brought = [(feed.write, *piece) for feed in feeds for piece in self._pieces(feed)]
        full = [(w, held) for w, a, b, held in brought if a == cell.first and b == cell.end]
        if len(full) == len(brought):
            return [(cell.first, cell.end, _sum(state, full))]
        cuts = sorted({cell.first, cell.end, *(byte for it in brought for byte in it[1:3])})
        addends: list[list[tuple[Write | None, Held]]] = [[] for _ in cuts[1:]]
        for write, first, end, held in brought:
            for index in range(bisect_left(cuts, first), bisect_left(cuts, end)):
                addends[index].append((write, held))
        return [
            (first, end, _sum(state, parts))
            for (first, end), parts in zip(pairwise(cuts), addends, strict=True)
        ]


def _sum(state: State, addends: list[tuple[Write | None, Held]]) -> Held:
    if len(addends) == 1:
        return addends[0][1]
    terms: dict[int, int] = {}
    twice = hidden = 0
    doubt = guess = None
    old = False
    for _, held in addends:
        for shift, bits in held.terms.items():
            there = terms.get(shift, 0)
            twice |= there & bits
            terms[shift] = there | bits
        twice |= held.twice
        hidden |= held.hidden
        doubt, guess, old = doubt or held.doubt, guess or held.guess, old or held.old
    return Held(terms, twice, hidden, doubt, guess, old, _order(state, addends))


def _order(state: State, addends: list[tuple[Write | None, Held]]) -> Tree | None:
    trees: dict[Write | None, list[Tree | None]] = {}
    for write, held in addends:
        trees.setdefault(write, []).append(held.order)
    base, added = None, []
    for write, parts in trees.items():
        tree = staged(state[0].buffer, parts) if parts[1:] else parts[0]
        if write is None or write.op.sort != "accumulating":
            base = tree
        else:
            added.append((Addition(write, *state), tree))
    return accumulated(base, added)
