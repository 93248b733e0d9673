"""MSCCL's XML, which RCCL reads too."""

from dataclasses import dataclass

from tallyproof.errors import InputError, blaming
from tallyproof.plans.buffers import KINDS, Buffers
from tallyproof.plans.launch import Launch
from tallyproof.plans.msccl.blocks import ANY, MAX_COUNT, MAX_OFFSET, Block, Capacities, read_block
from tallyproof.plans.msccl.elements import Element, parse_elements
from tallyproof.plans.msccl.kernel import Executor, write_kernel
from tallyproof.plans.parameters import Parameters, size_text
from tallyproof.plans.plan import Call, Plan, SizeClass, Sizes, Unmodelled, assumed, refusal

ROOTED = ("reduce", "broadcast", "gather", "scatter")
COLLECTIVES = (*KINDS, *ROOTED, "custom", "send", "recv", "alltoallv")
# The bytes of one message, with each library's default buffers.
RCCL_PAYLOADS = {"Simple": 2**21, "LL": 2**14, "LL128": 50_176}
MSCCL_PAYLOADS = {"Simple": 2**21, "LL": 2**15, "LL128": 576_000}
IN_FLIGHT = {"Simple": 2, "LL": 8, "LL128": 8}
MSCCL_MOST_BYTES = 2**27
MAX_PASSES = 2**16
RCCL_REFUSES = ("rcs", "rrs", "rrc", "rrcs")
RCCL_MOST = 64  # steps of a block, and blocks of a GPU


@dataclass(frozen=True, kw_only=True)
class XmlPlan(Plan):
    FORMAT = "MSCCL"
    PARAMETERS = "payload", "in_flight", "send_barrier"

    protocol: str
    default_payload: int
    chunks: int  # of the larger of input and output
    inputs: int
    outputs: int
    gpus: tuple[tuple[Block, ...], ...]

    @staticmethod
    def parse(text: str, origin: str) -> "XmlPlan":
        with blaming(origin):
            return _read(parse_elements(text), origin)

    def block_counts(self) -> list[int]:
        return list(map(len, self.gpus))

    def size_multiple(self) -> int:
        return self.chunks

    def size_classes(self, least: int, most: int | None, parameters: Parameters) -> Sizes:
        """A class for each number of chunks that fit in a message, up to the longest step."""
        payload, note = self._payload(parameters), ""
        if most is None or most > MAX_PASSES * payload:
            most = MAX_PASSES * payload
            limit = size_text(most * self.chunks)
            note = f"sizes above {limit} are not covered: the executor's count of passes overflows"
        counts = (it.chunks for blocks in self.gpus for block in blocks for it in block.transfers)
        longest, classes = max(1, max(counts, default=1)), []
        for fit in range(longest, 0, -1):
            low = least if fit == longest else max(least, payload // (fit + 1) + 1)
            high = most if fit == 1 else min(most, payload // fit)
            if low <= high:
                sizes = max(low, min(high, payload)), low, high
                classes.append(SizeClass(*(chunk * self.chunks for chunk in sizes)))
        if not classes:
            raise Unmodelled(note)
        return Sizes(classes, self.chunks, note=note)

    def launch(self, call: Call, parameters: Parameters) -> Launch:
        payload, chunk = self._payload(parameters), call.sizes.size // self.chunks
        if chunk > MAX_PASSES * payload:
            raise Unmodelled("at this size the executor's count of passes overflows")
        if call.inplace and self.collective in ("gather", "scatter"):
            raise Unmodelled(f"in place, a {self.collective}'s buffers depend on its root")
        buffers = Buffers(len(self.gpus), self.inputs, self.outputs, call.inplace)
        launch = Launch(self.file, self.collective, buffers, min(chunk, payload))
        executor = Executor(
            chunks_a_message=min(MAX_COUNT, max(1, payload // chunk)),
            in_flight=self._in_flight(parameters),
            sliced=self.protocol == "Simple",
            send_barrier=parameters.send_barrier or self.protocol != "LL",
        )
        write_kernel(launch, [block for blocks in self.gpus for block in blocks], executor)
        return launch

    def executor_assumptions(self, parameters: Parameters) -> list[str]:
        payload, in_flight = self._payload(parameters), self._in_flight(parameters)
        ends = "ends before the next begins, and before its dependants do"
        return [
            assumed(f"a message holds {size_text(payload)}", "payload", payload),
            assumed(f"a connection holds {in_flight} messages", "in_flight", in_flight),
            assumed(
                f"every step {'' if parameters.send_barrier else 'but an LL send '}{ends}",
                "send_barrier",
                parameters.send_barrier,
            ),
        ]

    def _payload(self, parameters: Parameters) -> int:
        return parameters.payload or self.default_payload

    def _in_flight(self, parameters: Parameters) -> int:
        return parameters.in_flight or IN_FLIGHT[self.protocol]


def _read(algo: Element, origin: str) -> XmlPlan:
    if algo.tag != "algo":
        raise refusal(algo.line, f"an MSCCL plan begins with <algo>, not <{algo.tag:.40}>")
    count, chunks = algo.number("ngpus", 1, MAX_OFFSET), algo.number("nchunksperloop", 1, ANY[1])
    collective, protocol = algo.choice("coll", COLLECTIVES), algo.choice("proto", tuple(IN_FLIGHT))
    kind, channels = KINDS.get(collective), algo.number("nchannels", 0, ANY[1])
    if kind not in (None, "all-reduce") and chunks % count:
        cause = f"nchunksperloop={chunks} does not give each of {count} GPUs whole chunks"
        raise refusal(algo.line, cause, Unmodelled if kind == "all-to-all" else InputError)
    actual = {
        "i": chunks // count if kind == "all-gather" else chunks,
        "o": chunks // count if kind == "reduce-scatter" else chunks,
    }
    gpus = tuple(
        _read_gpu(element, gpu, count, channels, actual)
        for gpu, element in enumerate(_by_id(algo, "gpu", count))
    )
    for_rccl = "outofplace" in algo.attributes  # Microsoft's parser has `inplace` alone
    inplace = algo.number("inplace", *ANY) != 0
    outofplace = algo.number("outofplace", *ANY, default=not inplace) != 0
    if not (inplace or outofplace):
        raise refusal(algo.line, "inplace and outofplace are both 0, so the plan is never run")
    return XmlPlan(
        origin=origin,
        name=algo.attributes.get("name", ""),
        collective=collective,
        placements=(True,) * inplace + (False,) * outofplace,
        least_bytes=algo.number("minBytes", 0, 2**63 - 1, default=0),
        most_bytes=algo.number("maxBytes", 0, 2**63 - 1, default=MSCCL_MOST_BYTES) or None,
        notes=_rccl_notes(gpus),
        warnings=_skipped(algo),
        protocol=protocol,
        default_payload=_default_payload(protocol, collective, for_rccl),
        chunks=chunks,
        inputs=actual["i"],
        outputs=actual["o"],
        gpus=gpus,
    )


def _default_payload(protocol: str, collective: str, for_rccl: bool) -> int:
    """The host fills one slot of the FIFO for these two collectives, and four for the others."""
    payload = (RCCL_PAYLOADS if for_rccl else MSCCL_PAYLOADS)[protocol]
    one_slot = protocol == "Simple" and collective in ("reduce", "broadcast")
    return payload // 4 if one_slot else payload


def _by_id(parent: Element, tag: str, count: int) -> list[Element]:
    found: dict[int, Element] = {}
    for element in parent.all(tag):
        first = found.setdefault(number := element.number("id", 0, count - 1), element)
        if first is not element:
            raise refusal(element.line, f"<{tag}> {number} is also at line {first.line}")
    for number in range(count):
        if number not in found:
            raise refusal(parent.line, f"<{parent.tag}> has no <{tag}> with the id {number}")
    return [found[number] for number in range(count)]


def _read_gpu(
    element: Element, gpu: int, gpus: int, channels: int, actual: dict[str, int]
) -> tuple[Block, ...]:
    declared = {buffer: element.number(f"{buffer}_chunks", 0, ANY[1]) for buffer in "ios"}
    sizes = Capacities(declared, actual | {"s": declared["s"]})
    blocks = _by_id(element, "tb", len(element.all("tb")))
    return tuple(read_block(block, gpu, gpus, channels, sizes) for block in blocks)


def _skipped(algo: Element) -> tuple[str, ...]:
    """A warning for each tag that the executors pass over."""
    first: dict[str, int] = {}
    parents = [algo]
    for known in "gpu", "tb", "step", None:
        children = [child for parent in parents for child in parent.children]
        first |= {it.tag: it.line for it in reversed(children) if it.tag != known}
        parents = [child for child in children if child.tag == known]
    return tuple(f"line {line}: the executors skip <{tag:.40}>" for tag, line in first.items())


def _rccl_notes(gpus: tuple[tuple[Block, ...], ...]) -> tuple[str, ...]:
    blocks = [block for its in gpus for block in its]
    used = {transfer.type for block in blocks for transfer in block.transfers}
    causes = [f"{type_} steps" for type_ in RCCL_REFUSES if type_ in used]
    if any(block.id >= RCCL_MOST or block.steps > RCCL_MOST for block in blocks):
        causes.append(f"more than {RCCL_MOST} blocks or steps")
    return (f"RCCL refuses to run a plan with {', '.join(causes)}",) if causes else ()
