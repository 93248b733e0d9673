"""What the executor's operations do, in chunks and so for any size."""

from typing import Literal, NamedTuple

from tallyproof.plans.launch import Counter, Site

SCRATCH = "s"
PACKETS = "packets s"  # scratch that is addressed as packets, at twice the offset

# Operations of one stride give the same byte of their ranges to the same thread.
Stride = Literal["plain", "packet", "switch"]


class Address(NamedTuple):
    gpu: int
    buffer: str
    chunk: int
    halved: bool = False  # of double scratch, it is in this launch's half and not always the first


class Extent(NamedTuple):
    """Part `part` of `parts` of a range of `chunks`."""

    chunks: int
    part: int = 0
    parts: int = 1


class Move(NamedTuple):
    """Each target gets the sum of the sources. Sources that are packets are waited for."""

    sources: tuple[Address, ...]
    targets: tuple[Address, ...]
    extent: Extent
    stride: Stride
    wraps_wrongly: bool = False  # the executor confuses which of its operands are scratch


class Signal(NamedTuple):
    thread: int
    counter: Counter
    relaxed: bool = False


class Take(NamedTuple):
    """A wait on a channel, or an acquire."""

    thread: int
    counter: Counter
    relaxed: bool = False


class Request(NamedTuple):
    """To the proxy of one of the GPU's port channels."""

    thread: int
    port: int
    move: Move | None = None
    signal: Counter | None = None
    flush: bool = False


class Sync(NamedTuple):
    """A barrier of the block's threads, and of other blocks if there are more."""

    barrier: int = 0
    blocks: int = 1


Effect = Move | Signal | Take | Request | Sync


class Step(NamedTuple):
    site: Site
    effects: tuple[Effect, ...]


class Loop(NamedTuple):
    unit: int  # bytes an iteration
    chunks: int

    def iterations(self, chunk_bytes: int) -> int:
        return -(-self.chunks * chunk_bytes // self.unit)


class Stretch(NamedTuple):
    """Steps that run once, or as a pipeline."""

    loop: Loop | None
    steps: tuple[Step, ...]


class Code(NamedTuple):
    """A thread block's."""

    gpu: int
    block: int
    line: int
    stretches: tuple[Stretch, ...]


class Placed(NamedTuple):
    site: Site
    move: Move
    loop: Loop | None  # by which it moves on; packets never do


def move_of(effect: Effect) -> Move | None:
    if isinstance(effect, Request):
        return effect.move
    return effect if isinstance(effect, Move) else None


def placed(site: Site, move: Move, loop: Loop | None) -> Placed:
    return Placed(site, move, None if move.stride == "packet" else loop)


def all_moves(codes: list[Code]) -> list[Placed]:
    return [
        placed(step.site, move, loop)
        for code in codes
        for loop, steps in code.stretches
        for step in steps
        for move in filter(None, map(move_of, step.effects))
    ]
