"""Steps cut into messages, and each message matched with the step that receives it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, zip_longest
from typing import NamedTuple

from tallyproof.base.text import plural
from tallyproof.plans.buffers import Area, chunks_text
from tallyproof.plans.launch import Launch, block_name
from tallyproof.plans.msccl.blocks import Block, Operand, Transfer
from tallyproof.plans.plan import Unmodelled, refusal


class Connection(NamedTuple):
    sender: int
    receiver: int
    channel: int

    def __str__(self) -> str:
        return f"from GPU {self.sender} to GPU {self.receiver} on channel {self.channel}"


class Message(NamedTuple):
    connection: Connection
    number: int
    of: int  # how many the connection carries in a launch
    slot: Area  # each has its own in the table


@dataclass(eq=False, slots=True)
class Piece:
    """As much of a step as fits in a message."""

    block: Block
    transfer: Transfer
    chunks: int
    sources: list[Area]
    target: Area | None
    received: Message | None = None
    sent: Message | None = None
    receiver: "Piece | None" = None


def cut(block: Block, transfer: Transfer, fit: int, launch: Launch) -> list[Piece]:
    def area(operand: Operand, offset: int, chunks: int) -> Area:
        buffer, base = launch.buffers.locate(block.gpu, operand.buffer)
        first = (base + operand.chunk + offset) * launch.chunk_bytes
        return Area(block.gpu, buffer, first, first + chunks * launch.chunk_bytes)

    pieces = []
    for offset in range(0, transfer.chunks, fit):
        chunks = min(fit, transfer.chunks - offset)
        sources = [area(source, offset, chunks) for source in transfer.sources]
        target = transfer.target and area(transfer.target, offset, chunks)
        pieces.append(Piece(block, transfer, chunks, sources, target))
    return pieces


def outgoing(block: Block) -> Connection:
    return Connection(block.gpu, block.send, block.channel)


def incoming(block: Block) -> Connection:
    return Connection(block.recv, block.gpu, block.channel)


def check_ends(blocks: list[Block], launch: Launch) -> None:
    """A block keeps its own copy of a connection's position, even if it moves nothing."""
    ends: dict[tuple[Connection, bool], Block] = {}
    for block in blocks:
        for connection, sends in (outgoing(block), True), (incoming(block), False):
            if min(connection) >= 0 and ends.setdefault((connection, sends), block) is not block:
                other = ends[connection, sends]
                cause = (
                    f"{block_name(block.gpu, block.id)} and block {other.id} (line {other.line}) "
                    f"compete for the connection {connection}; give each its own channel"
                )
                raise refusal(block.line, cause, Unmodelled)
    for (connection, sends), block in ends.items():
        if (connection, not sends) not in ends:
            launch.doubts.append(
                f"line {block.line}: no block has the other end of the connection {connection}"
            )


def match(pieces: list[Piece], chunk_bytes: int) -> None:
    """By order alone. One that is received and never sent is left for the prover to find."""
    sends, receives = defaultdict[Connection, list[Piece]](list), defaultdict(list)
    for piece in pieces:
        if piece.transfer.kind.sends:
            sends[outgoing(piece.block)].append(piece)
        if piece.transfer.kind.receives:
            receives[incoming(piece.block)].append(piece)
    for connection, senders in sends.items():
        buffer, first = f"FIFO from GPU {connection.sender} on channel {connection.channel}", 0
        pairs = zip_longest(senders, receives[connection][: len(senders)])
        for number, (sender, receiver) in enumerate(pairs):
            _check_pair(sender, receiver, f"message {number} {connection}")
            slot = Area(connection.receiver, buffer, first, first + sender.chunks * chunk_bytes)
            sender.sent = receiver.received = Message(connection, number, len(senders), slot)
            sender.receiver, first = receiver, slot.end


def _check_pair(sender: Piece, receiver: Piece | None, message: str) -> None:
    site = sender.transfer.site
    if receiver is None:
        raise refusal(site.line, f"{site.label} sends {message}, which no step receives")
    if receiver.chunks != sender.chunks:
        other = receiver.transfer.site
        raise refusal(
            site.line,
            f"{site.label} sends {plural(sender.chunks, 'chunk')} as {message}, and {other.label} "
            f"at line {other.line} takes it for {receiver.chunks}",
        )


def doubt_streams(pieces: list[Piece], launch: Launch) -> None:
    """The steps that pass a message on work at the same time, each a little behind the last. The
    table takes them one after another, which is the same unless their chunks are out of line."""
    for head in (it for it in pieces if it.chunks > 1 and not it.received):
        by_gpu = defaultdict[int, list[tuple[Piece, Area, bool]]](list)
        for piece in _stream(head):
            by_gpu[piece.block.gpu] += [(piece, area, False) for area in piece.sources]
            by_gpu[piece.block.gpu] += [(piece, piece.target, True)] if piece.target else []
        for accesses in by_gpu.values():
            for (one, area, writes), (other, its, it_writes) in combinations(accesses, 2):
                together = one is other or one.block is not other.block
                if together and (writes or it_writes) and area.overlaps(its) and area != its:
                    names = (chunks_text(*it[1:], launch.chunk_bytes) for it in (area, its))
                    launch.doubt(
                        other.transfer.site,
                        "{} and {} overlap, and are worked on at the same time".format(*names)
                        + f" (line {one.transfer.site.line})" * (one is not other),
                    )
                    return


def _stream(piece: Piece | None) -> Iterator[Piece]:
    while piece is not None:
        yield piece
        piece = piece.receiver
