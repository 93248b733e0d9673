"""Each operation's effects, by the executor's `execution_kernel.hpp`."""

from collections.abc import Iterator, Sequence
from typing import NoReturn

from tallyproof.errors import InputError
from tallyproof.plans.buffers import Buffers
from tallyproof.plans.launch import Counter, Site
from tallyproof.plans.mscclpp.document import Block, ChannelType, Document, Gpu, Operand, Operation
from tallyproof.plans.mscclpp.effects import (
    PACKETS,
    SCRATCH,
    Address,
    Code,
    Effect,
    Extent,
    Loop,
    Move,
    Request,
    Signal,
    Step,
    Stretch,
    Stride,
    Sync,
    Take,
)
from tallyproof.plans.mscclpp.wiring import Channel, Wiring, pick
from tallyproof.plans.plan import Unmodelled, refusal

MAX_OPERATIONS = 64
MAX_CHANNELS = 8  # of an operation
MAX_OPERANDS = 10
MAX_BARRIERS = 16
MAX_SEMAPHORES = 16  # of an operation
VECTOR_BYTES = 16


def semaphore(gpu: int, number: int) -> Counter:
    return Counter(gpu, f"semaphore {number}")


def decode(document: Document, buffers: Buffers, quirks: bool) -> list[Code]:
    """Without `quirks`, operations do what their fields say where the executor does not."""
    wiring = Wiring(document)
    return [
        _Block(document, wiring, gpu, block, buffers, quirks).code()
        for gpu in document.gpus
        for block in gpu.threadblocks
    ]


class _Block:
    def __init__(
        self,
        document: Document,
        wiring: Wiring,
        gpu: Gpu,
        block: Block,
        buffers: Buffers,
        quirks: bool,
    ) -> None:
        self.document, self.wiring, self.gpu, self.block = document, wiring, gpu, block
        self.own, self.buffers, self.quirks = wiring.of_block(gpu, block), buffers, quirks

    def code(self) -> Code:
        ops = self.block.ops
        if sum(1 + len(op.ops) for op in ops) > MAX_OPERATIONS:
            raise refusal(self.block.line, f"a block has at most {MAX_OPERATIONS} operations")
        stretches = []
        for number, op in enumerate(ops):
            if op.name != "pipeline":
                stretches.append(Stretch(None, (self._step(op, str(number)),)))
                continue
            if op.iter_context is None:
                raise refusal(op.line, "a pipeline needs iter_context")
            loop = Loop(op.iter_context.unit_size, op.iter_context.num_chunks)
            if loop.unit % VECTOR_BYTES:
                raise refusal(op.line, f"unit_size is no multiple of {VECTOR_BYTES}", Unmodelled)
            steps = (self._step(inner, f"{number}.{n}") for n, inner in enumerate(op.ops))
            stretches.append(Stretch(loop, tuple(steps)))
        return Code(self.gpu.id, self.block.id, self.block.line, tuple(stretches))

    def _step(self, op: Operation, number: str) -> Step:
        self.op, self.site = op, Site(op.line, f"op {number} ({op.name:.20})")
        if len(op.channel_ids) > MAX_CHANNELS or len(op.semaphore_ids or ()) > MAX_SEMAPHORES:
            self._refuse(f"has more than {MAX_CHANNELS} channels or {MAX_SEMAPHORES} semaphores")
        if max(len(op.src_buff), len(op.dst_buff)) > MAX_OPERANDS:
            self._refuse(f"has more than {MAX_OPERANDS} sources or destinations")
        # In the executor these share their memory, so one would garble another, even with zeros.
        meets = (op.barrier_id, op.num_threadblocks) != (None, None)
        groups = meets, op.semaphore_ids is not None, op.iter_context
        if sum(map(bool, (op.channel_ids or op.src_buff or op.dst_buff, *groups))) > 1:
            self._refuse("mixes the keys of different operations")
        return Step(self.site, tuple(self._effects(op)))

    def _refuse(self, cause: str, kind: type[InputError] = InputError) -> NoReturn:
        raise refusal(self.site.line, f"{self.site.label} {cause}", kind)

    def _effects(self, op: Operation) -> Iterator[Effect]:
        match op.name:
            case "nop":
                yield Sync()
            case "barrier":
                if (op.barrier_id or 0) >= MAX_BARRIERS or not op.num_threadblocks:
                    self._refuse(f"needs num_threadblocks, and a barrier_id below {MAX_BARRIERS}")
                yield Sync(op.barrier_id or 0, op.num_threadblocks)
            case "signal" | "rlxsignal" if op.channel_type == "port":
                for thread, channel in enumerate(self._channels("port")):
                    yield Request(thread, channel.number, signal=channel.outbound)
            case "signal" | "rlxsignal":
                for thread, channel in enumerate(self._channels("memory", "port")):
                    yield Signal(thread, channel.outbound, op.name == "rlxsignal")
            case "wait" | "rlxwait":
                relaxed = op.name == "rlxwait" and op.channel_type == "memory"
                for thread, channel in enumerate(self._channels("memory", "port")):
                    yield Take(thread, channel.inbound, relaxed)
            case "sem_release" | "sem_acquire":
                for thread, number in enumerate(op.semaphore_ids or ()):
                    pick(self.gpu.semaphores, number, "semaphore", op.line)
                    effect = Signal if op.name == "sem_release" else Take
                    yield effect(thread, semaphore(self.gpu.id, number))
            case "flush":
                count = len(op.dst_buff) if self.quirks else len(op.channel_ids)
                for thread, channel in enumerate(self._ports(count)):
                    yield Request(thread, channel.number, flush=True)
            case "put" | "pws" | "pwsf" | "ppkt" if op.channel_type == "port":
                yield from self._port_puts(op)
            case "rppkt" if op.channel_type == "port":
                yield Move((self._packets(self._sources(1)[0]),), (), self._extent(), "packet")
                yield Sync()
                yield from self._port_puts(op)
            case "put" | "pws" | "pwsf" | "ppkt":
                yield from self._puts(op)
            case "get":
                yield from self._gets(op)
            case "copy" | "re" | "res" | "rre" | "rres":
                yield self._plain_move(op)
            case "cpkt" | "upkt" | "rppkt" | "repkt" | "respkt" | "recpkt" | "recspkt":
                yield self._packet_move(op)
            case "glres" | "gstore" | "gstorepkt":
                yield self._switch_move(op)
            case "pipeline":
                self._refuse("lies in another pipeline, which the executor cannot run")
            case _:
                self._refuse("is no operation of the executor")

    def _puts(self, op: Operation) -> Iterator[Move]:
        """A memory channel neither signals nor flushes. All sources are in the first's buffer."""
        if op.name in ("pws", "pwsf"):
            self._refuse("needs a port channel")
        sources = self._sources(len(self._targets(1)))
        for source, target in zip(sources, op.dst_buff, strict=False):
            here = self._local(source, sources[0].type if self.quirks else None)
            if op.name == "ppkt":
                yield Move((here,), (self._remote_packets(target),), self._extent(), "packet")
            else:
                yield Move((here,), (self._remote(target),), self._extent(), "plain")

    def _gets(self, op: Operation) -> Iterator[Move]:
        """The executor applies each side's offset to the other side."""
        targets = self._targets(len(self._sources(1)))
        for source, target in zip(op.src_buff, targets, strict=False):
            there, here = self._remote(source), self._local(target)
            mixed = (there.buffer == SCRATCH) != (here.buffer == SCRATCH)
            if self.quirks:
                local_start = here.chunk - target.index
                there, here = (
                    self._within(there._replace(chunk=target.index), source),
                    self._within(here._replace(chunk=local_start + there.chunk), target),
                )
            yield Move((there,), (here,), self._extent(), "plain", mixed and self.quirks)

    def _port_puts(self, op: Operation) -> Iterator[Request]:
        """A plain source is taken from the start of its allocation, and of double scratch."""
        targets, packets = self._targets(1), op.name.endswith("pkt")
        sources = tuple(self._sources(1)[:1]) * len(targets) if op.name == "rppkt" else op.src_buff
        if len(sources) < len(targets):
            self._refuse(f"needs {len(targets)} sources")
        for thread, channel in enumerate(self._ports(len(targets))):
            source, target = sources[thread], targets[thread]
            if packets:
                here, there = self._packets(source), self._remote_packets(target, "port")
            else:
                here, there = self._local(source), self._remote(target, "port")
                if self.quirks:
                    here = here._replace(chunk=source.index, halved=False)
            if there.gpu != self.wiring.peer(self.gpu.id, channel.number):
                self._refuse(f"writes to GPU {there.gpu} through a channel to another GPU")
            move = Move((here,), (there,), self._extent(), "packet" if packets else "plain")
            signal = channel.outbound if op.name in ("pws", "pwsf") else None
            yield Request(thread, channel.number, move, signal, op.name == "pwsf")

    def _plain_move(self, op: Operation) -> Move:
        (first, *others), (target, *peers) = self._sources(1), self._targets(1)
        read = self._remote if op.name.startswith("rre") else self._local
        sources = self._local(first), *map(read, () if op.name == "copy" else others)
        targets = self._local(target), *map(self._remote, peers if op.name.endswith("s") else ())
        wraps_wrongly = self.quirks and op.name in ("re", "res") and bool(others)
        return Move(sources, targets, self._extent(), "plain", wraps_wrongly)

    def _packet_move(self, op: Operation) -> Move:
        (first, *others), stored = self._sources(1), self._targets(1 + op.name.startswith("rec"))
        sources: list[Address] = [self._packets(it) for it in others if op.name.startswith("re")]
        sources.append(self._packets(first) if op.name in ("upkt", "rppkt") else self._local(first))
        targets: list[Address] = []
        if op.name not in ("cpkt", "rppkt"):
            targets.append(self._local(stored[0]))
        if op.name in ("cpkt", "recpkt", "recspkt"):
            targets.append(self._packets(stored[len(targets)]))
        if op.name in ("rppkt", "respkt", "recspkt"):
            targets += map(self._remote_packets, stored[len(targets) :])
        return Move(tuple(sources), tuple(targets), self._extent(), "packet")

    def _switch_move(self, op: Operation) -> Move:
        source, target = self._sources(1)[0], self._targets(1)[0]
        if len(op.src_buff) + len(op.dst_buff) > 2:
            self._refuse("takes one source and one destination")
        if op.name == "gstorepkt":
            members = tuple(self._as_packets(it, target) for it in self._members(target))
            return Move((self._packets(source),), members, self._extent(), "packet")
        sources = self._members(source) if op.name == "glres" else (self._local(source),)
        # Of integers, a glres takes one at a time.
        stride: Stride = "switch" if op.name == "glres" else "plain"
        return Move(sources, self._members(target), self._extent(), stride)

    def _sources(self, least: int) -> Sequence[Operand]:
        if len(self.op.src_buff) < least:
            self._refuse(f"needs {least} in src_buff")
        return self.op.src_buff

    def _targets(self, least: int) -> Sequence[Operand]:
        if len(self.op.dst_buff) < least:
            self._refuse(f"needs {least} in dst_buff")
        return self.op.dst_buff

    def _extent(self) -> Extent:
        sizes, share = {it.size for it in self.op.src_buff + self.op.dst_buff}, self.op.tbg_info
        if len(sizes) > 1:
            self._refuse("has operands of different sizes", Unmodelled)
        if share is None:
            return Extent(sizes.pop())
        if share.tb_id >= share.tbg_size:
            self._refuse(f"takes part {share.tb_id} of {share.tbg_size}, which is out of range")
        return Extent(sizes.pop(), share.tb_id, share.tbg_size)

    def _channels(self, *types: ChannelType) -> list[Channel]:
        type_ = self.op.channel_type
        if type_ not in types:
            self._refuse(f"needs a channel_type of {' or '.join(types)}")
        channels, what = self.own.channels[type_], f"the block's {type_} channel"
        return [pick(channels, number, what, self.op.line) for number in self.op.channel_ids]

    def _ports(self, count: int) -> list[Channel]:
        if len(channels := self._channels("port")) < count:
            self._refuse(f"needs {count} in channel_ids")
        return channels[:count]

    def _only(self, operand: Operand, key: str) -> None:
        given = [
            it
            for it in ("type", "buffer_id", "switch_channel_id")
            if getattr(operand, it) is not None
        ]
        if given != [key]:
            raise refusal(operand.line, f"this operand of {self.site.label} needs {key}, alone")

    def _local(self, operand: Operand, buffer: str | None = None) -> Address:
        self._only(operand, "type")
        return self._address(self.gpu.id, buffer or operand.type or "", operand, halved=True)

    def _remote(self, operand: Operand, type_: ChannelType = "memory") -> Address:
        self._only(operand, "buffer_id")
        if self.op.channel_type != type_:
            self._refuse(f"needs a channel_type of {type_}")
        what = "the block's remote buffer"
        remote = pick(self.own.buffers[type_], operand.buffer_id or 0, what, operand.line)
        return self._address(remote.rank, remote.type, operand, halved=not self.quirks)

    def _members(self, operand: Operand) -> tuple[Address, ...]:
        self._only(operand, "switch_channel_id")
        what = "the block's switch channel"
        switch = pick(self.own.switches, operand.switch_channel_id or 0, what, operand.line)
        return tuple(
            self._address(rank, switch.buffer, operand, halved=not self.quirks)
            for rank in switch.ranks
        )

    def _packets(self, operand: Operand) -> Address:
        return self._as_packets(self._local(operand), operand)

    def _remote_packets(self, operand: Operand, type_: ChannelType = "memory") -> Address:
        return self._as_packets(self._remote(operand, type_), operand)

    def _as_packets(self, address: Address, operand: Operand) -> Address:
        if address.buffer != SCRATCH:
            self._refuse("has packets outside scratch", Unmodelled)
        roomy = self.document.protocol == "LL" or self.document.reuse_resources
        if not roomy and 2 * (operand.index + operand.size) > self._chunks(address):
            self._refuse('has packets out of range: only "protocol": "LL" makes room for flags')
        return address._replace(buffer=PACKETS, halved=True)

    def _address(self, gpu: int, buffer: str, operand: Operand, halved: bool) -> Address:
        """In place, the executor takes a peer's share to begin where this GPU's does."""
        name, first = self.buffers.locate(self.gpu.id if self.quirks else gpu, buffer)
        self._within(Address(gpu, buffer, operand.index), operand)
        return Address(gpu, name, first + operand.index, halved and buffer == SCRATCH)

    def _chunks(self, address: Address) -> int:
        if address.buffer == SCRATCH:
            return self.document.gpus[address.gpu].scratch_chunks
        return self.buffers.inputs if address.buffer == "i" else self.buffers.outputs

    def _within(self, address: Address, operand: Operand) -> Address:
        gpu, buffer, first, _ = address
        if first + operand.size > (chunks := self._chunks(address)):
            raise refusal(
                operand.line,
                f"{self.site.label} uses {buffer}[{first + operand.size - 1}] of GPU {gpu}, out of "
                f"range: {buffer} has {chunks} chunks",
            )
        return address
