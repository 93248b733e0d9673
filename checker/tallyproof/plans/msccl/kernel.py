"""What the interpreter of MSCCL and RCCL does, as a table's operations.

Nothing waits for a later pass or launch, and each has bytes of its own or comes after a kernel's
end. So one pass stands for all, and a connection need hold no more than one launch's messages.
"""

from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

from tallyproof.plans.buffers import Area, chunks_text
from tallyproof.plans.launch import Counter, Launch, Program, block_name
from tallyproof.plans.msccl.blocks import Block, Dependency, Transfer
from tallyproof.plans.msccl.messages import (
    Message,
    Piece,
    check_ends,
    cut,
    doubt_streams,
    incoming,
    match,
)


class Executor(NamedTuple):
    chunks_a_message: int
    in_flight: int
    sliced: bool  # a message goes in two slices, and room comes back after the first
    send_barrier: bool


def write_kernel(launch: Launch, blocks: list[Block], executor: Executor) -> None:
    check_ends(blocks, launch)
    steps = [
        [cut(block, it, executor.chunks_a_message, launch) for it in block.transfers]
        for block in blocks
    ]
    pieces = [piece for its in steps for step in its for piece in step]
    match(pieces, launch.chunk_bytes)
    doubt_streams(pieces, launch)
    kernel = _Kernel(launch, blocks, executor)
    for block, its in zip(blocks, steps, strict=True):
        kernel.write_block(block, its)
        if not executor.send_barrier:
            _doubt_open_sends(launch, [piece for step in its for piece in step])


class _Kernel:
    def __init__(self, launch: Launch, blocks: list[Block], executor: Executor) -> None:
        self.launch, self.executor = launch, executor
        self.published = {
            block[:2]: [it.publishes for it in block.transfers if it.publishes is not None]
            for block in blocks
        }
        self.awaited = {
            self._awaited(block.gpu, dependency)
            for block in blocks
            for transfer in block.transfers
            for dependency in transfer.dependencies
        }

    def _awaited(self, gpu: int, dependency: Dependency) -> Counter:
        """The first publication that satisfies it."""
        numbers = self.published.get((gpu, dependency.block), [])
        later = numbers[bisect_left(numbers, dependency.step) :]
        return _progress(gpu, dependency.block, later[0] if later else dependency.step)

    def write_block(self, block: Block, steps: list[list[Piece]]) -> None:
        program = self.launch.program(block_name(block.gpu, block.id), block.gpu)
        self.launch.begin(program, block.line)
        for transfer, pieces in zip(block.transfers, steps, strict=True):
            for it in transfer.dependencies:
                text = f"waits for step {it.step} of block {it.block}"
                if max(self.published.get((block.gpu, it.block)) or [-1]) < it.step:
                    text += ", which that block never publishes"
                program.wait_once(self._awaited(block.gpu, it), it.site, text)
            early = transfer.type == "s" and not self.executor.send_barrier and bool(pieces)
            for piece in pieces:
                self._wait_for_peers(program, piece)
                if early and piece is pieces[-1]:
                    self._publish(program, block, transfer)
                self._move(program, piece)
            if not early:
                self._publish(program, block, transfer)
        self.launch.end(program, block.line)

    def _publish(self, program: Program, block: Block, transfer: Transfer) -> None:
        number = transfer.publishes
        if number is not None and (word := _progress(*block[:2], number)) in self.awaited:
            program.signal(word, transfer.site, f"publishes step {number}")

    def _wait_for_peers(self, program: Program, piece: Piece) -> None:
        site, connection = piece.transfer.site, incoming(piece.block)
        if message := piece.received:
            text = f"waits for message {message.number} {connection}"
            program.wait(_arrival(message), site, text)
        elif piece.transfer.kind.receives:
            text = f"waits for a message {connection}, which no step sends"
            program.wait(Counter(program.gpu, f"unsent message {connection}"), site, text)
        if message := piece.sent:
            room = _room(message, message.number)
            if message.number < self.executor.in_flight:
                self.launch.start[room.gpu][room.name] = 1
            text = f"waits for room for message {message.number} {message.connection}"
            program.wait(room, site, text)

    def _move(self, program: Program, piece: Piece) -> None:
        """With flags in the data, a message leaves before the local copy is stored."""
        site, sliced, sources = piece.transfer.site, self.executor.sliced, list(piece.sources)
        if piece.received:
            program.read(piece.received.slot, site, f"receives message {piece.received.number}")
            sources.insert(0, piece.received.slot)
        if sliced:
            self._make_room(program, piece)
        operands = list(zip(piece.transfer.sources, piece.sources, strict=True))
        for operand, area in operands if piece.chunks > 1 else ():
            cuts = pairwise(range(area.first, area.end + 1, self.launch.chunk_bytes))
            program.read_parts((Area(*area[:2], *it) for it in cuts), operand.site)
        for operand, area in operands:
            program.read(area, operand.site)
        if not sliced:
            self._send(program, piece, sources)
        if piece.target and [piece.target] != sources:  # a copy onto itself changes nothing
            program.write(piece.target, sources, site)
        if sliced:
            self._send(program, piece, sources)
        else:
            self._make_room(program, piece)

    def _send(self, program: Program, piece: Piece, sources: list[Area]) -> None:
        if message := piece.sent:
            own = [chunks_text(*it[1:], self.launch.chunk_bytes) for it in piece.sources]
            what = " + ".join(["what it received"] * piece.transfer.kind.receives + own)
            text = f"sends {what} as message {message.number} {message.connection}"
            program.send(message.slot, sources, _arrival(message), piece.transfer.site, text)

    def _make_room(self, program: Program, piece: Piece) -> None:
        if message := piece.received:
            freed = (message.number + min(self.executor.in_flight, message.of)) % message.of
            text = f"frees the room of message {message.number} {message.connection}"
            program.signal(_room(message, freed), piece.transfer.site, text)


def _progress(gpu: int, block: int, number: int) -> Counter:
    return Counter(gpu, f"step {number} of block {block}")


def _arrival(message: Message) -> Counter:
    return Counter(message.connection.receiver, f"message {message.number} {message.connection}")


def _room(message: Message, number: int) -> Counter:
    return Counter(message.connection.sender, f"room for message {number} {message.connection}")


def _doubt_open_sends(launch: Launch, pieces: list[Piece]) -> None:
    """With no barrier after a send, some threads begin the next step while others still read."""
    for send, following in pairwise(pieces):
        transfer, target = following.transfer, following.target
        if send.transfer.type != "s" or transfer.dependencies or transfer.kind.sends or not target:
            continue
        same_threads = transfer.kind.receives and target.first == send.sources[0].first
        if target.overlaps(send.sources[0]) and not same_threads:
            cause = f"it may overwrite what the send at line {send.transfer.site.line} still reads"
            launch.doubt(transfer.site, cause)
