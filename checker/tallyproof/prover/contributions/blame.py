"""Finds the write at which some bytes of a contribution went astray."""

from collections.abc import Iterator
from typing import NamedTuple

from tallyproof.prover.contributions.declared import Wanted
from tallyproof.prover.contributions.findings import Doubt, Hop, Wrong, where
from tallyproof.prover.contributions.history import LAST, State
from tallyproof.prover.contributions.ranges import Feed, Held, RangeFlow, within


def span(first: int, length: int) -> str:
    return f"bytes [{first}, {first + length})"


class Spot(NamedTuple):
    """Some bytes of a state. The first stands for them all."""

    state: State
    byte: int
    length: int

    def __str__(self) -> str:
        owner, name = self.state[0].buffer
        return f"{span(self.byte, self.length)} of {name} at {owner}"


class Chunk(NamedTuple):
    """The bytes from `offset` on of one contribution."""

    bit: int
    offset: int


class Move(NamedTuple):
    feed: Feed
    source: Spot | None
    target: Spot

    @property
    def changes_place(self) -> bool:
        """Whether it lands in a buffer of another name, or at other bytes."""
        places = {(it.state[0].buffer[1], it.byte) for it in (self.source, self.target) if it}
        return len(places) > 1

    def hop(self, remark: str | None = None) -> Hop:
        cell, layer = self.target.state
        write = self.feed.write or cell.writes(layer)[0]
        if remark is None:  # a fetch's own words name its source
            remark = "carries it" if write.op.reads else f"carries it from {self.source}"
        return Hop(write, cell.step(layer), remark)


class Blame:
    def __init__(self, flow: RangeFlow, wanted: dict[str, list[Wanted]]) -> None:
        self.flow, self.ends, self.wanted = flow, flow.ends, wanted
        self._searched: set[tuple[Spot, bool]] = set()

    def misplaced(self, spot: Spot, offset: int, bits: int) -> Wrong:
        way = self._way(spot, Chunk(bits & -bits, offset))
        message = f"{spot} hold {self._named(spot, offset, bits)}, which do not belong there"
        moved = [number for number, move in enumerate(way, 1) if move.changes_place]
        if hops := self._until_mixed(way) or _hops(way[: max(moved, default=0)]) or _hops(way)[:1]:
            return _wrong(f"{message}; they go astray at", hops, "it is in the wrong place")
        return Wrong(f"{message}; nothing writes over them", ())

    def doubled(self, spot: Spot, offset: int, bits: int) -> Wrong:
        chunk, at = Chunk(bits & -bits, offset), spot
        while True:
            moves = self._carrying(at, chunk)
            doubled = [m.source for m in moves if m.source and self._at(m.source).twice & chunk.bit]
            if not doubled:
                break
            at = doubled[0]
        first, second = ([*self._way(m.source, chunk), m] for m in moves[:2] if m.source)
        message = f"{spot} hold {self._named(spot, offset, bits)} twice; the two meet at"
        return _wrong(message, _hops(first)[-2:] + _hops(second)[-4:], "it is there already")

    def missing(self, spot: Spot, offset: int, bits: int) -> Wrong:
        chunk = Chunk(bits & -bits, offset)
        message = f"{spot} lack {self._named(spot, offset, bits)}"
        made_by = [move for move in self._all_moves(spot) if move.feed.write]
        stranded = self._stranded(spot, chunk)
        if stranded is None:
            empty = [move for move in made_by if move.source is None]
            return _left_out(message, [], empty[:1] or made_by[-1:])
        way = self._way(stranded, chunk)
        if hops := self._until_mixed(way):
            return _wrong(f"{message}; they go astray at", hops, "it is in the wrong place")
        hops, (cell, layer) = _hops(way), stranded.state
        message += f"; they get no further than {stranded}"
        message += f" ({where(hops[-1].write)})" if hops else ""
        later = cell.writes(layer + 1)
        if later and later[0].op.plain and cell.step(layer + 1) <= self.ends.step:
            hops.append(Hop(later[0], cell.step(layer + 1), f"writes {span(*stranded[1:])}"))
            return _wrong(f"{message}, and are overwritten at", hops, "it is lost")
        owner = cell.buffer[0]
        near = [m for m in made_by if (m.source or m.target).state[0].buffer[0] == owner]
        return _left_out(message, hops, near[:1] or made_by[-1:])

    def stale(self, result: Spot) -> Wrong | Doubt | None:
        """What the data of earlier steps in a result is, unless it is zeros."""
        onward: dict[Spot, Move] = {}
        stack: list[tuple[Spot, str | None]] = [(result, None)]
        found = None
        while stack:
            self.flow.deadline.remaining()
            spot, guess = stack.pop()
            if (spot, guess is None) in self._searched:
                continue
            self._searched.add((spot, guess is None))
            given, cause = self.flow.given(spot.state), None
            if given is not None and given.old and guess is None:
                return self._earlier(result, spot, onward)
            if given is not None:
                cause = guess if given.old else given.doubt
            for move in self._moves(spot, spot.length):
                if move.feed.doubt or move.source is None:
                    cause = cause or move.feed.doubt
                else:
                    onward.setdefault(move.source, move)
                    stack.append((move.source, guess or move.feed.guess))
            found = found or cause
        return None if found is None else Doubt(f"{result} cannot be followed: {found}")

    def _earlier(self, result: Spot, origin: Spot, onward: dict[Spot, Move]) -> Wrong:
        way, spot = [], origin
        while spot != result:
            way.append(onward[spot])
            spot = onward[spot].target
        message = f"{result} hold data from the input of {origin.state[0].buffer[0]}"
        message += " of an earlier step"
        for index, move in enumerate(way):
            cell, layer = move.target.state
            if cell.step(layer) >= self.ends.horizon:
                kept = f"{cell.buffer[1]} has not been cleared, and still holds it"
                hops = [*_hops(way[:index]), move.hop(None if move.feed.write else kept)]
                return _wrong(f"{message}; it comes in at", hops, "it is of an earlier step")
        return Wrong(f"{message}; nothing writes over it in this step", _hops(way))

    def _named(self, spot: Spot, offset: int, bits: int) -> str:
        more = f" (and of {bits.bit_count() - 1} more)" if bits.bit_count() > 1 else ""
        origin = self.ends.collective.first_of(bits)
        return f"{span(offset, spot.length)} of the contribution of {origin}{more}"

    def _at(self, spot: Spot) -> Held:
        return within(self.flow.contents(spot.state), spot.byte, spot.byte + 1)[0][2]

    def _holds(self, spot: Spot, chunk: Chunk) -> bool:
        return bool(self._at(spot).terms.get(chunk.offset - spot.byte, 0) & chunk.bit)

    def _moves(self, spot: Spot, length: int = 1) -> Iterator[Move]:
        """What feeds the first `length` bytes of a spot."""
        for feed in self.flow.feeds(spot.state) if self.flow.given(spot.state) is None else ():
            first = max(feed.first, spot.byte)
            if first < min(feed.end, spot.byte + length):
                size, source = min(feed.end, spot.byte + spot.length) - first, None
                if feed.source is not None and feed.doubt is None:
                    source = Spot(feed.source, first - feed.first + feed.start, size)
                yield Move(feed, source, spot)

    def _carrying(self, spot: Spot, chunk: Chunk) -> list[Move]:
        return [m for m in self._moves(spot) if m.source and self._holds(m.source, chunk)]

    def _way(self, spot: Spot, chunk: Chunk) -> list[Move]:
        """From the input to a spot that holds the chunk."""
        way: list[Move] = []
        while (moves := self._carrying(spot, chunk)) and moves[0].source:
            way.append(moves[0])
            spot = moves[0].source
        return way[::-1]

    def _until_mixed(self, way: list[Move]) -> list[Hop]:
        """The way up to where bytes from different places of the inputs are added, which no
        collective wants. It is empty if they never are."""
        for index, move in enumerate(way):
            if len(self._at(move.target).terms) > 1:
                if move.feed.write is None:  # it stayed where it was, and another came
                    return [next(m for m in self._moves(move.target) if m.feed.write).hop()]
                return _hops(way[: index + 1])
        return []

    def _all_moves(self, result: Spot) -> list[Move]:
        """All of this collective that feed a spot, the most distant first."""
        moves, seen, queue = [], {result}, [result]
        for spot in queue:
            cell, layer = spot.state
            for move in self._moves(spot) if cell.layers else ():
                if cell.step(layer) >= self.ends.horizon:
                    moves.append(move)
                    if move.source is not None and move.source not in seen:
                        seen.add(move.source)
                        queue.append(move.source)
        return moves[::-1]

    def _stranded(self, result: Spot, chunk: Chunk) -> Spot | None:
        """The furthest that the chunk gets on a way that leads to no result."""
        flow, ends = self.flow, self.ends
        for place in ends.history.wiring.writers:
            for cell in ends.history.cells(place):
                for layer in range(cell.at(ends.horizon, -1), cell.at(ends.step, LAST)):
                    flow.contents((cell, layer + 1))
        for cell, entry in ends.entries.items():
            flow.contents((cell, entry.layer))
        holders = [
            Spot(state, chunk.offset - shift, result.length)
            for state, pieces in flow.held.items()
            for first, end, held in pieces
            for shift, bits in held.terms.items()
            if bits & chunk.bit and first <= chunk.offset - shift < end
        ]
        used = {
            spot[:2]
            for spot in holders
            if any(
                it.first <= spot.byte < it.end
                and it.offset + spot.byte - it.first == chunk.offset
                and it.contributions & chunk.bit
                for it in self.wanted.get(spot.state[0].buffer[0], ())
            )
            and spot.state in ends.results[spot.state[0].buffer[0]].items()
        }
        for spot in reversed(holders):
            if spot[:2] in used:
                used.update(m.source[:2] for m in self._carrying(spot, chunk) if m.source)
        return next((spot for spot in reversed(holders) if spot[:2] not in used), None)


def _hops(way: list[Move]) -> list[Hop]:
    return [move.hop() for move in way if move.feed.write]


def _wrong(message: str, hops: list[Hop], fault: str) -> Wrong:
    last = hops[-1]._replace(remark=f"{hops[-1].remark}; {fault}")
    return Wrong(f"{message} {where(last.write)}", [*hops[:-1], last])


def _left_out(message: str, hops: list[Hop], culprits: list[Move]) -> Wrong:
    if not culprits:
        return Wrong(f"{message}; nothing writes the result there in this step", hops)
    hops = [*hops, culprits[0].hop(f"writes {span(*culprits[0].target[1:])}")]
    return _wrong(f"{message}; they are left out at", hops, "it does not carry it")
