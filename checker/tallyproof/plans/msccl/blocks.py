"""A thread block's steps, merged and numbered as the executors' parser does it."""

from typing import NamedTuple

from tallyproof.plans.launch import Site
from tallyproof.plans.msccl.elements import Element
from tallyproof.plans.plan import Unmodelled, refusal

MAX_STEPS = 256
MAX_BLOCKS = 216
MAX_COUNT = 71
MAX_MERGED = 16
MAX_OFFSET = 2**15 - 1
MAX_AWAITED_BLOCK = 127
ANY = -(2**31), 2**31 - 1


class Kind(NamedTuple):
    receives: bool = False
    reads: bool = False
    writes: bool = False
    sends: bool = False


KINDS = {
    "s": Kind(reads=True, sends=True),
    "r": Kind(receives=True, writes=True),
    "rcs": Kind(receives=True, writes=True, sends=True),
    "rrs": Kind(receives=True, reads=True, sends=True),
    "rrc": Kind(receives=True, reads=True, writes=True),
    "rrcs": Kind(receives=True, reads=True, writes=True, sends=True),
    "cpy": Kind(reads=True, writes=True),
    "re": Kind(reads=True, writes=True),
}


class Operand(NamedTuple):
    buffer: str
    chunk: int
    site: Site


class Dependency(NamedTuple):
    block: int
    step: int
    site: Site


class Transfer(NamedTuple):
    """A real step, or a run of merged `re` steps."""

    type: str
    site: Site
    chunks: int
    sources: tuple[Operand, ...]  # in the order in which they are added
    target: Operand | None
    dependencies: tuple[Dependency, ...]
    publishes: int | None  # the number that it stores in the block's progress word

    @property
    def kind(self) -> Kind:
        return KINDS[self.type]


class Block(NamedTuple):
    gpu: int
    id: int
    line: int
    send: int
    recv: int
    channel: int
    steps: int  # in the file
    transfers: tuple[Transfer, ...]


class Capacities(NamedTuple):
    """By buffer, in chunks."""

    declared: dict[str, int]
    actual: dict[str, int]


def read_block(element: Element, gpu: int, gpus: int, channels: int, sizes: Capacities) -> Block:
    number = element.number("id", 0, MAX_BLOCKS - 1)
    send, recv = (element.number(name, -1, gpus - 1) for name in ("send", "recv"))
    channel = element.number("chan", 0, channels - 1 if max(send, recv) >= 0 else ANY[1])
    if gpu in (send, recv):
        raise refusal(element.line, f"block {number} of GPU {gpu} has its own GPU as a peer")
    steps = element.all("step")
    if len(steps) > MAX_STEPS:
        raise refusal(steps[MAX_STEPS].line, f"a block has at most {MAX_STEPS} steps")
    transfers = _numbered(_merged(steps))
    for transfer in transfers:
        for used, peer, name in (
            (transfer.kind.sends, send, "send"),
            (transfer.kind.receives, recv, "recv"),
        ):
            if used and peer < 0:
                cause = f'{transfer.site.label} needs a peer, and its block has {name}="-1"'
                raise refusal(transfer.site.line, cause)
        for operand in filter(None, (*transfer.sources, transfer.target)):
            _check_bounds(operand, transfer, sizes)
    return Block(gpu, number, element.line, send, recv, channel, len(steps), transfers)


def _merged(steps: list[Element]) -> list[Transfer]:
    """`publishes` only says whether each does. A `nop` leaves its dependency to the next step
    that is not merged into an earlier one."""
    transfers: list[Transfer] = []
    waiting: list[Dependency] = []
    open_run, reductions = None, 0
    for step in steps:
        type_ = step.choice("type", (*KINDS, "nop", "ra"))
        site = Site(step.line, f"step {step.number('s', 0, MAX_STEPS - 1)} ({type_})")
        source, target = (
            Operand(step.choice(f"{it}buf", ("i", "o", "s")), step.number(f"{it}off", *ANY), site)
            for it in ("src", "dst")
        )
        real, awaited = type_ != "nop", step.number("depid", ANY[0], MAX_AWAITED_BLOCK)
        count = step.number("cnt", *((0, MAX_COUNT) if real else ANY))
        publishes = step.number("hasdep", *((0, 1) if real else ANY))
        number = step.number("deps", *((0, MAX_STEPS - 1) if awaited >= 0 else ANY))
        if awaited >= 0:
            waiting.append(Dependency(awaited, number, site))
        if type_ == "ra":
            raise refusal(step.line, "no executor carries out a step of type ra", Unmodelled)
        if not real:
            continue
        run = (target.buffer, target.chunk, source.buffer) if type_ == "re" else None
        if run is not None and run == open_run and awaited == -1:
            earlier = transfers.pop()
            sources, dependencies = (*earlier.sources, source), earlier.dependencies
            if len(sources) > MAX_MERGED + 1:
                cause = f"the executor merges more than {MAX_MERGED} steps here, and has no room to"
                raise refusal(step.line, cause, Unmodelled)
        else:
            if waiting and awaited < 0:
                raise refusal(step.line, "a step that follows a nop needs a dependency of its own")
            sources = (target,) * (run is not None) + (source,) * KINDS[type_].reads
            dependencies, waiting = tuple(waiting), []
        reductions += run is not None
        open_run = None if publishes or reductions == MAX_MERGED else run
        written = target if KINDS[type_].writes else None
        transfers.append(
            Transfer(type_, site, count, sources, written, dependencies, publishes or None)
        )
    return transfers


def _numbered(transfers: list[Transfer]) -> tuple[Transfer, ...]:
    """The executor counts dependencies and merged steps, and never looks at `s`."""
    numbered, number = [], 0
    for transfer in transfers:
        number += max(len(transfer.dependencies) - 1, 0)
        if transfer.type == "re" and transfer.chunks:
            number += len(transfer.sources) - 2
        numbered.append(transfer._replace(publishes=number if transfer.publishes else None))
        number += 1
    return tuple(numbered)


def _check_bounds(operand: Operand, transfer: Transfer, sizes: Capacities) -> None:
    buffer, first, site = operand
    size, last = sizes.actual[buffer], first + transfer.chunks - 1
    if transfer.type != "rrc":  # of which the parser checks nothing
        size = min(size, sizes.declared[buffer])
    if transfer.chunks and not (0 <= first <= MAX_OFFSET and last < size):
        chunks = f"{first}..{last}" if last > first else str(first)
        cause = f"{site.label} uses {buffer}[{chunks}], out of range: {buffer} has {size} chunks"
        raise refusal(site.line, cause)
