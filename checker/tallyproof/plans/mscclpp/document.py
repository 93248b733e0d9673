"""The JSON of an MSCCL++ plan, with the line of each object. Defaults are the executor's."""

import json
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec

from tallyproof.base.jsontext import check_json_text, naming_lines
from tallyproof.errors import InputError

Index = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
Count = Annotated[int, msgspec.Meta(ge=1, lt=2**31)]
Size = Annotated[int, msgspec.Meta(ge=0)]
BufferType = Literal["i", "o", "s"]
ChannelType = Literal["memory", "port", "switch", "none"]

LINE = "(line)"
KEYS_OF_2024 = {"inputChunks", "outputChunks", "scratchChunks"}
_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[{}]')


class Node(msgspec.Struct, frozen=True, kw_only=True):
    line: int = msgspec.field(name=LINE)


class Operand(Node, frozen=True, kw_only=True):
    index: Index
    size: Index
    type: BufferType | None = None
    buffer_id: Index | None = None
    switch_channel_id: Index | None = None


class Share(Node, frozen=True, kw_only=True):
    tb_id: Index
    tbg_size: Count


class Iteration(Node, frozen=True, kw_only=True):
    unit_size: Count
    num_chunks: Count


class Operation(Node, frozen=True, kw_only=True):
    name: str
    channel_type: ChannelType = "none"
    channel_ids: tuple[Index, ...] = ()
    src_buff: tuple[Operand, ...] = ()
    dst_buff: tuple[Operand, ...] = ()
    tbg_info: Share | None = None
    reduce_op: str = "sum"
    barrier_id: Index | None = None
    num_threadblocks: Index | None = None
    semaphore_ids: tuple[Index, ...] | None = None
    iter_context: Iteration | None = None
    ops: "tuple[Operation, ...]" = ()


class BlockChannels(Node, frozen=True, kw_only=True):
    channel_type: ChannelType
    channel_ids: tuple[Index, ...]


class BlockBuffers(Node, frozen=True, kw_only=True):
    access_channel_type: ChannelType
    remote_buffer_ids: tuple[Index, ...]


class Block(Node, frozen=True, kw_only=True):
    id: Index
    ops: tuple[Operation, ...]
    channels: tuple[BlockChannels, ...]
    remote_buffer_refs: tuple[BlockBuffers, ...] = ()


class Group(Node, frozen=True, kw_only=True):
    size: Index
    ranks: tuple[Index, ...]


class Channels(Node, frozen=True, kw_only=True):
    channel_type: ChannelType
    connected_to: tuple[Index, ...] | None = None
    buffer_type: BufferType | None = None
    buff: BufferType | None = None  # what `buffer_type` was called before
    rank_groups: tuple[Group, ...] | None = None


class RemoteBuffer(Node, frozen=True, kw_only=True):
    rank: Index
    type: BufferType
    access_channel_types: tuple[ChannelType, ...]


class Semaphore(Node, frozen=True, kw_only=True):
    init_value: Index


class Gpu(Node, frozen=True, kw_only=True):
    id: Index
    input_chunks: Index
    output_chunks: Index
    scratch_chunks: Index
    threadblocks: tuple[Block, ...]
    channels: tuple[Channels, ...]
    remote_buffers: tuple[RemoteBuffer, ...]
    semaphores: tuple[Semaphore, ...] = ()


class Document(Node, frozen=True, kw_only=True):
    name: str
    collective: str
    protocol: str
    inplace: bool
    gpus: Annotated[tuple[Gpu, ...], msgspec.Meta(min_length=1)]
    reuse_resources: bool = False
    use_double_scratch_buffer: bool = False
    buffer_alignment: Count = 16
    num_threads_per_block: Annotated[int, msgspec.Meta(ge=16, le=1024)] = 1024
    min_message_size: Size = 0
    max_message_size: Size = 2**64 - 1


KNOWN_KEYS = {key for node in Node.__subclasses__() for key in node.__struct_encode_fields__}


def parse_document(data: bytes, origin: str) -> tuple[Document, dict[str, int]]:
    """Also the keys that mean nothing to the executor, each with a line."""
    checked = check_json_text(data, origin)
    text, unknown = checked.decode(), dict[str, int]()
    lines = _opening_lines(text)

    def with_line(record: dict[str, Any]) -> dict[str, Any]:
        record[LINE] = next(lines)
        for key in record.keys() - KNOWN_KEYS:
            unknown.setdefault(key, record[LINE])
        return record

    with naming_lines(checked, origin):
        records = json.loads(text, object_hook=with_line)
        for key in sorted(KEYS_OF_2024 & unknown.keys()):
            raise InputError(
                f"{origin}: line {unknown[key]}: {key} belongs to MSCCL++'s schema of 2024, which "
                "today's executor does not read; generate the plan again"
            )
        try:
            return msgspec.convert(records, Document), dict(sorted(unknown.items()))
        except msgspec.ValidationError as error:
            cause, _, path = str(error).partition(" - at `$.")
            place = f"{path.removesuffix('`')}: " if path else ""
            raise InputError(f"{origin}: {place}{cause}") from None


def _opening_lines(text: str) -> Iterator[int]:
    """The line on which each object begins, in the order in which they end."""
    line, counted, opened = 1, 0, []
    for token in _TOKEN.finditer(text):
        if token[0] == "{":
            line, counted = line + text.count("\n", counted, token.start()), token.start()
            opened.append(line)
        elif token[0] == "}":
            yield opened.pop()
