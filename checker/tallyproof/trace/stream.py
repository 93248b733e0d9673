"""The streaming validator: one pass over a trace, remembering only the machine's state."""

import ctypes
import json
import struct
import time
from collections.abc import Iterable, Sequence

import numpy as np

from tallyproof.base.arrays import Array
from tallyproof.errors import InputError
from tallyproof.result import Kind
from tallyproof.table import Table
from tallyproof.table.events import Event
from tallyproof.table.flat import ABSENT, Flat
from tallyproof.table.kinds import ACTIONS
from tallyproof.trace.ending import conclude
from tallyproof.trace.library import library
from tallyproof.trace.reader import Parser
from tallyproof.trace.reasons import NO_MEMORY, TOO_LARGE, explain
from tallyproof.trace.records import native_table
from tallyproof.trace.state import last_state
from tallyproof.trace.verdict import Validation, describe_event


class Stream:
    """Validates any number of traces of one table."""

    def __init__(self, table: Table) -> None:
        if table.format > 1:
            raise InputError("the streaming validator reads only tables of format 1")
        self.table = table
        self.native = library()
        self.flat = Flat(table)
        self.client_index = {name: index for index, name in enumerate(self.flat.names)}
        integers, arrays = native_table(self.flat)
        self.packed = _struct(integers, arrays)
        text, spellings = bytearray(), []
        for name, index in self.client_index.items():
            forms = (json.dumps(name, ensure_ascii=plain)[1:-1].encode() for plain in (True, False))
            for form in dict.fromkeys(forms):
                spellings.append((len(text), len(form), index))
                text += form
        slots = np.full(2 << len(spellings).bit_length(), ABSENT, np.int64)
        name_arrays = (np.frombuffer(text, np.uint8), np.array(spellings, np.int64), slots)
        self.names = _struct((len(spellings), len(slots)), name_arrays)
        self._arrays = arrays + name_arrays  # C keeps pointers into them
        self.native.names_index(self.names)

    def validate(
        self, text: Iterable[bytes], origin: str, timeout: float | None = None, steps: int = 0
    ) -> Validation:
        """Check the pieces that `reader.blocks` gives."""
        machine = self.native.machine_new(self.packed)
        if not machine:
            raise MemoryError
        try:
            return _Pass(self, machine, Parser(origin, self.table)).run(text, timeout, steps)
        finally:
            self.native.machine_free(machine)


class _Pass:
    """One trace on its way through the machine."""

    def __init__(self, stream: Stream, machine: int, parser: Parser) -> None:
        self._stream, self._native = stream, stream.native
        self._machine, self._parser = machine, parser
        self._events = self._last_line = 0

    def run(self, text: Iterable[bytes], timeout: float | None, steps: int) -> Validation:
        started = time.monotonic()
        for block in text:
            if timeout is not None and time.monotonic() - started >= timeout:
                return self._unknown(f"no answer within {timeout:g} s")
            if stopped := self._block(block):
                return stopped
        self._parser.finish(self._events)
        machine = last_state(self._stream.flat, self._machine)
        last_line = self._parser.end_line or self._last_line
        return conclude("stream", machine, self._events, last_line, self._parser.in_flight, steps)

    def _block(self, block: bytes) -> Validation | None:
        """Let C take every line that it can, and the parser each one at which it stops."""
        parser, offset = self._parser, 0
        while offset < len(block):
            reason = 0
            if parser.in_body:
                progress = (ctypes.c_int64 * 4)(offset, parser.line, self._events, self._last_line)
                names = self._stream.names
                reason = self._native.scan(self._machine, names, block, len(block), progress)
                offset, parser.line, self._events, self._last_line = progress
                if offset == len(block):
                    break
            end = block.index(b"\n", offset)
            event = parser.parse(block[offset:end])
            offset = end + 1
            if event is not None:
                if stopped := self._refusal(reason, event) if reason else self._apply(event):
                    return stopped
            elif parser.line == parser.start_line and (
                reason := self._native.machine_start(self._machine)
            ):
                return self._refusal(reason, None)
        return None

    def _apply(self, event: Event) -> Validation | None:
        index = self._stream.client_index
        for name in (event.client, event.to):
            if name is not None and name not in index:
                return self._rejected(None, f"the table has no client {name!r}")
        to = ABSENT if event.to is None else index[event.to]
        action, client = ACTIONS.index(event.event), index[event.client]
        record = _struct((action, client, event.step, event.op, to, event.count), ())
        if reason := self._native.machine_apply(self._machine, record):
            return self._refusal(reason, event)
        self._events += 1
        self._last_line = self._parser.line
        return None

    def _refusal(self, reason: int, event: Event | None) -> Validation:
        if reason == NO_MEMORY:
            raise MemoryError
        if reason == TOO_LARGE:
            return self._unknown("a count passes 2^62, the most that this engine holds")
        table, detail = self._stream.table, self._native.machine_detail(self._machine).contents
        kind, cause = explain(self._stream.flat, reason, detail)
        what = describe_event(table, event) if event else "at the start"
        return self._rejected(kind, f"{what}: {cause}")

    def _rejected(self, kind: Kind | None, message: str) -> Validation:
        return Validation(
            verdict="rejected",
            engine="stream",
            message=message,
            events=self._events,
            line=self._parser.line,
            kind=kind,
        )

    def _unknown(self, message: str) -> Validation:
        return Validation(verdict="unknown", engine="stream", message=message, events=self._events)


def _struct(integers: Sequence[int], arrays: Sequence[Array]) -> ctypes.Array[ctypes.c_char]:
    """A C struct of 64-bit integers and then pointers to the arrays."""
    addresses = (items.ctypes.data for items in arrays)
    packed = struct.pack(f"{len(integers)}q{len(arrays)}P", *integers, *addresses)
    return ctypes.create_string_buffer(packed)
