"""The one description of a node's memories and their words.

The encoder, the decoder, the SystemVerilog package, the C header and the manual's register table
all follow from `MEMORIES` and a machine's `Widths`.
"""

from typing import Annotated, NamedTuple

import msgspec

from tallyproof.table.schema import Record

FORMAT = 1
# The bounds keep every sum that the decoder forms within 63 bits.
Number = Annotated[int, msgspec.Meta(ge=1, le=53)]
Address = Annotated[int, msgspec.Meta(ge=1, le=39)]
Index = Annotated[int, msgspec.Meta(ge=1, le=24)]


class Widths(Record, frozen=True, kw_only=True):
    """The `[images]` of a machine file, in bits."""

    count: Number = 24
    bytes: Address = 28
    address: Address = 32
    node: Number = 20
    ports: Number = 12
    counter: Index = 10
    hook: Index = 8
    argument: Number = 32
    value: Number = 32
    limit: Number = 16
    fifo: Index = 8
    priority: Number = 8
    label: Number = 24
    # Of a row's number, so that the memory of this name has 2^bits words.
    clients: Index = 5
    steps: Index = 10
    listing: Index = 12
    program: Index = 12
    arguments: Index = 12
    operands: Index = 10
    counters: Index = 10
    buffers: Index = 10
    flags: Index = 6
    multicast: Index = 8
    deliveries: Index = 10

    def bits(self, width: int | str) -> int:
        return width if isinstance(width, int) else int(getattr(self, width))


class Field(NamedTuple):
    name: str
    width: int | str  # bits, or the key of `Widths` that gives them
    meaning: str
    kinds: tuple[str, ...] = ()  # the instructions that use it; in any other it is 0
    signed: bool = False


class Memory(NamedTuple):
    depth: str  # the key of `Widths`
    about: str
    fields: tuple[Field, ...]  # from the lowest bits up
    loaded: bool = True  # by the sequencer


def _instruction(name: str, width: int | str, kinds: str, meaning: str) -> Field:
    return Field(name, width, meaning, tuple(kinds.split()))


_PLACED = "send post wait read write clear reset store await"
_HOOKED = "send post write compute"
_PROGRAM = (
    Field("kind", 4, "the operation"),
    _instruction("polls", 1, "send post wait await quiet", "the client pops its FIFO meanwhile"),
    _instruction("ordered", 1, "send post", "it keeps to its lane's order"),
    _instruction("accumulate", 1, "send write", "it adds to what is there"),
    _instruction("fence", 1, "send", "it arrives after all that the client sent there before"),
    _instruction("multicast", 1, "send", "`node` is a pattern"),
    _instruction("writes", 1, "send", "a landing writes at `address`"),
    _instruction("counts", 1, "send", "a landing raises `counter`"),
    _instruction("count", "count", "send post wait", "packets, the most messages, or counts"),
    _instruction("bytes", "bytes", "send post read write clear", "of one packet or access"),
    _instruction("node", "node", _PLACED, "the offset of the node that it acts on"),
    _instruction("client", "clients", _PLACED, "the client there"),
    _instruction(
        "address",
        "address",
        "send post wait read write clear reset",
        "of the first byte; for a wait or a reset, the number of its tally",
    ),
    _instruction("counter", "counter", "send wait reset", "its number in the unit"),
    _instruction("hook", "hook", _HOOKED, "its place in the index's `hooks`, from 1; 0 for none"),
    _instruction("arguments", "arguments", _HOOKED, "the row of the hook's arguments"),
    _instruction("operands", "operands", "send store await", "the row of its fetch and flag"),
)
MEMORIES = {
    "clients": Memory(
        "clients",
        "a client",
        (
            Field("unit", "clients", "clients of one unit share a memory"),
            Field("period", "steps", "steps in its round; 0 if it is passive"),
            Field("first_step", "steps", "the row of its step 0; the others follow"),
            Field("first_counter", "counters", "the row of its unit's counter 0"),
            Field("fifo", "fifo", "its FIFO's depth; 0 for none"),
            Field("priority", "priority", "within its unit", signed=True),
        ),
    ),
    "steps": Memory(
        "steps",
        "a client's step",
        (Field("first", "listing", "the row of its op 0"), Field("length", "listing", "its ops")),
    ),
    "listing": Memory(
        "listing", "a place in a step", (Field("instruction", "program", "its row"),)
    ),
    "program": Memory("program", "an instruction", _PROGRAM),
    "arguments": Memory(
        "arguments",
        "a part of a list",
        (Field("value", "argument", "a list's length, and then each argument", signed=True),),
    ),
    "operands": Memory(
        "operands",
        "what few instructions need",
        (
            Field("fetches", 1, "each copy fetches its payload"),
            Field("from_node", "node", "the offset of the node that holds it"),
            Field("from_client", "clients", "the client there"),
            Field("source", "address", "its first byte"),
            Field("signals", 1, "a fetch raises `done`"),
            Field("done", "counter", "a counter of that client"),
            Field("flagged", 1, "it stores in a flag, or awaits one"),
            Field("flag", "address", "the flag's address"),
            Field("value", "value", "in round 0", signed=True),
            Field("stride", "value", "what each round adds"),
            Field("at_least", 1, "an await tests `>=`, and not `==`"),
        ),
    ),
    "counters": Memory(
        "counters",
        "a counter's preset",
        (
            Field("used", 1, "0 in a gap"),
            Field("client", "clients", "its owner"),
            Field("start", "value", "its first value"),
            Field("limit", "limit", "the most counts that may be pending; 0 for none"),
        ),
    ),
    "flags": Memory(
        "flags",
        "a flag's preset",
        (
            Field("used", 1, "0 in a gap"),
            Field("client", "clients", "its owner"),
            Field("address", "address", "of its 8 bytes"),
            Field("start", "value", "its first value", signed=True),
        ),
    ),
    "multicast": Memory(
        "multicast",
        "a pattern's entry",
        (
            Field("used", 1, "0 if the pattern does not come here"),
            Field("ports", "ports", "the links to pass it on by"),
            Field("first", "deliveries", "the row of its first local copy"),
            Field("copies", "deliveries", "its local copies"),
        ),
    ),
    "deliveries": Memory(
        "deliveries",
        "a local copy",
        (
            Field("client", "clients", "its receiver"),
            Field("address", "address", "added to the packet's"),
            Field("counter", "counter", "likewise"),
            Field("flag", "address", "likewise"),
        ),
    ),
    "buffers": Memory(
        "buffers",
        "a buffer in the address map",
        (
            Field("client", "clients", "its owner"),
            Field("address", "address", "in the unit"),
            Field("size", "address", "in bytes"),
            Field("constant", 1, "it is loaded before the run"),
            Field("element", 2, "of its sums, from 0: int32, int64, float32, float64"),
        ),
        loaded=False,
    ),
    "labels": Memory(
        "program",
        "what an instruction means, if any of this is not 0",
        (
            Field("row", "program", "of the instruction; rising"),
            Field("lag", "label", "of its read or fetch"),
            Field("read_version", "label", "likewise"),
            Field("version", "label", "of its send, post or write"),
            Field("first", "address", "the range of that write, in its buffer"),
            Field("end", "address", "0 for the whole buffer"),
            Field("source_first", "address", "the range of its fetch"),
            Field("source_end", "address", "0 for the whole buffer"),
        ),
        loaded=False,
    ),
}


def spans(memory: str, widths: Widths) -> list[tuple[Field, int, int]]:
    """Each field with its lowest bit and its width."""
    found, low = [], 0
    for field in MEMORIES[memory].fields:
        found.append((field, low, bits := widths.bits(field.width)))
        low += bits
    return found


def word_bits(memory: str, widths: Widths) -> int:
    return sum(bits for _, _, bits in spans(memory, widths))


def depth(memory: str, widths: Widths) -> int:
    return 1 << widths.bits(MEMORIES[memory].depth)


def axis_bits(shape: tuple[int, ...]) -> list[int]:
    """An offset has the hops up each axis, modulo its size, in these bits; x is lowest."""
    return [(size - 1).bit_length() for size in shape]
