"""MSCCL++'s JSON plans."""

from collections.abc import Iterator
from dataclasses import dataclass

from tallyproof.plans.buffers import KINDS, Buffers
from tallyproof.plans.launch import Launch
from tallyproof.plans.mscclpp.decode import VECTOR_BYTES, decode, semaphore
from tallyproof.plans.mscclpp.document import Document, parse_document
from tallyproof.plans.mscclpp.effects import PACKETS, SCRATCH
from tallyproof.plans.mscclpp.kernel import write_kernel
from tallyproof.plans.mscclpp.layout import Layout, shape_of
from tallyproof.plans.mscclpp.sizes import SizeRules
from tallyproof.plans.parameters import Parameters
from tallyproof.plans.plan import Call, Plan, Sizes, Unmodelled, assumed, refusal


@dataclass(frozen=True, kw_only=True)
class JsonPlan(Plan):
    FORMAT = "MSCCL++"
    PARAMETERS = "ordered_stores", "same_half", "quirks", "iterations"

    document: Document

    @staticmethod
    def parse(data: bytes, origin: str) -> "JsonPlan":
        document, unknown = parse_document(data, origin)
        ignored = (
            f"line {n}: the executor ignores the key {key!r:.40}" for key, n in unknown.items()
        )
        return JsonPlan(
            origin=origin,
            name=document.name,
            collective=document.collective,
            placements=(document.inplace,),
            least_bytes=document.min_message_size,
            most_bytes=document.max_message_size,
            warnings=(*ignored, *dict(_slips(document)).values()),
            document=document,
        )

    def block_counts(self) -> list[int]:
        return [len(gpu.threadblocks) for gpu in self.document.gpus]

    def size_multiple(self) -> int:
        """An all-gather goes by the size of its output, and the others by that of their input."""
        _, inputs, outputs, _ = _buffers(self.document, False)
        chunks = outputs if self.collective == "allgather" or not inputs else inputs
        return chunks * self.document.buffer_alignment

    def size_classes(self, least: int, most: int | None, parameters: Parameters) -> Sizes:
        inplace = self.document.inplace if parameters.inplace is None else parameters.inplace
        rules = self.rules(inplace, parameters)
        return rules.classes(least, most or least, self.size_multiple(), parameters.iterations)

    def launch(self, call: Call, parameters: Parameters) -> Launch:
        rules = self.rules(call.inplace, parameters)
        elements = call.sizes.size // self.size_multiple()
        rules.refuse_beyond(elements)
        layout = rules.layout(elements)
        _check_overruns(rules, layout)
        period = 1 + (self.document.use_double_scratch_buffer and not parameters.same_half)
        launch = Launch(self.file, self.collective, rules.buffers, layout.geometry.chunk, period)
        for gpu in self.document.gpus:
            for number, it in enumerate(gpu.semaphores):
                if it.init_value:
                    launch.start[gpu.id][semaphore(gpu.id, number).name] = it.init_value
        write_kernel(launch, rules.codes, layout, parameters.ordered_stores)
        return launch

    def executor_assumptions(self, parameters: Parameters) -> list[str]:
        ordered, same, quirks = parameters.ordered_stores, parameters.same_half, parameters.quirks
        stores = (
            "a block's stores land in the order of its operations"
            if ordered
            else "relaxed signals and packets follow a block's earlier loads, but not its stores"
        )
        halves = (
            f"launches {'all use one half' if same else 'take turns with the halves'} of scratch"
        )
        source = "the executor's source" if quirks else "their fields"
        return [
            assumed(stores, "ordered_stores", ordered),
            *[assumed(halves, "same_half", same)] * self.document.use_double_scratch_buffer,
            assumed(f"get, flush and offsets work as {source} say{'s' * quirks}", "quirks", quirks),
        ]

    def rules(self, inplace: bool, parameters: Parameters) -> SizeRules:
        document, buffers = self.document, _buffers(self.document, inplace)
        codes = decode(document, buffers, parameters.quirks)
        if document.buffer_alignment % VECTOR_BYTES:
            raise Unmodelled(
                f"buffer_alignment is no multiple of {VECTOR_BYTES}, the width of a move"
            )
        rules = SizeRules(document, buffers, codes)
        _check_scratch(rules)
        return rules


def _buffers(document: Document, inplace: bool) -> Buffers:
    """A size of 0 stands for that which the collective implies."""
    first, gpus, kind = document.gpus[0], len(document.gpus), KINDS.get(document.collective)
    inputs, outputs = first.input_chunks, first.output_chunks
    for gpu in document.gpus:
        if (gpu.input_chunks, gpu.output_chunks) != (inputs, outputs):
            raise refusal(gpu.line, "its input or output is not as large as GPU 0's", Unmodelled)
    grows, shrinks = (gpus if kind == it else 1 for it in ("all-gather", "reduce-scatter"))
    if kind is not None:
        inputs, outputs = inputs or outputs * shrinks // grows, outputs or inputs * grows // shrinks
    uneven = kind == "all-to-all" and inputs % gpus
    if not inputs + outputs or (kind and inputs * grows != outputs * shrinks) or uneven:
        cause = f"{inputs} input and {outputs} output chunks make no {document.collective:.40}"
        raise refusal(first.line, f"{cause} of {gpus} GPUs")
    if inplace and max(inputs, outputs) not in (min(inputs, outputs) * n for n in (1, gpus)):
        raise refusal(first.line, "in place, it is not known where its buffers overlap", Unmodelled)
    return Buffers(gpus, inputs, outputs, inplace)


def _check_scratch(rules: SizeRules) -> None:
    """The table keeps packets and plain data apart, and the halves too."""
    document, plain, flagged = rules.document, [], []
    for site, move, loop in rules.moves:
        runs_on = loop is not None and loop.chunks * move.extent.parts > move.extent.chunks
        for gpu, buffer, chunk, _ in move.sources + move.targets:
            if buffer == SCRATCH:
                end = document.gpus[gpu].scratch_chunks if runs_on else chunk + move.extent.chunks
                plain.append((gpu, chunk, end, site.line))
            elif buffer == PACKETS:
                flagged.append((gpu, 2 * chunk, 2 * (chunk + move.extent.chunks), site.line))
    packets = {it[:3]: it[3] for it in flagged} if plain else {}
    for gpu, first, end, line in plain:
        for (its, begins, ends), other in packets.items():
            if gpu == its and first < ends and begins < end:
                cause = f"plain data shares scratch of GPU {gpu} with the packets of line {other}"
                raise refusal(line, cause, Unmodelled)
    if document.use_double_scratch_buffer and not document.reuse_resources and flagged:
        for each in document.gpus:
            if each.scratch_chunks != document.gpus[0].scratch_chunks:
                cause = "its scratch differs in size from GPU 0's, so they disagree on its halves"
                raise refusal(each.line, cause, Unmodelled)


def _check_overruns(rules: SizeRules, layout: Layout) -> None:
    """A pipeline may run on for longer than an operation's range lasts."""
    chunk, buffers = layout.geometry.chunk, rules.buffers
    for placed in (it for it in rules.moves if it.loop):
        span, move = layout.spans[shape_of(placed)][-1], placed.move
        for address, start in zip(move.sources + move.targets, span.starts, strict=True):
            scratch = rules.document.gpus[address.gpu].scratch_chunks
            chunks = {"i": buffers.inputs, "o": buffers.outputs, SCRATCH: scratch}[address.buffer]
            if span.length and start + span.length > chunks * chunk:
                cause = f"in its last iteration, {placed.site.label} runs past the end of"
                raise refusal(placed.site.line, f"{cause} {address.buffer}: out of range")


def _slips(document: Document) -> Iterator[tuple[str, str]]:
    """Each with a key, so that one warning stands for its like."""
    meant = "".join(filter(str.isalpha, document.collective.lower()))
    if meant in KINDS and document.collective not in KINDS:
        yield "name", f"the result is checked only if the collective is spelled {meant!r}"
    for gpu in reversed(document.gpus):
        for entry in gpu.channels:
            if entry.buff is not None and entry.buffer_type is None:
                yield "buff", f"line {entry.line}: today's executor wants buffer_type, not buff"
        for op in (it for block in gpu.threadblocks for top in block.ops for it in (top, *top.ops)):
            here = f"line {op.line}: the executor"
            if op.name == "flush" and len(op.dst_buff) < len(op.channel_ids):
                yield "flush", f"{here} flushes only as many channels as dst_buff has entries"
            pairs = zip(op.src_buff, op.dst_buff, strict=False)
            if op.name == "get" and any(source.index != target.index for source, target in pairs):
                yield "get", f"{here} gives each side of a get the other's offset"
            if op.reduce_op != "sum":
                yield "sum", f"{here} sums, whatever reduce_op says"
