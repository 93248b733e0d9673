"""The streaming validator: one pass over a trace, by the program that is proved sound in Coq."""

import time
from collections.abc import Iterable

import msgspec

from tallyproof.base.memory import without_cycle_collection
from tallyproof.errors import ToolError
from tallyproof.machine.wiring import Wiring
from tallyproof.result import Kind
from tallyproof.table import Table
from tallyproof.table.events import Event
from tallyproof.trace.ending import conclude
from tallyproof.trace.reader import Parser
from tallyproof.trace.reasons import explain
from tallyproof.trace.state import last_state
from tallyproof.trace.verdict import Validation, describe_event
from tallyproof.verified.validator import Conversation, Refusal, Validator


class Stream:
    """Validates any number of traces of one table. Raises ToolError if it cannot be built."""

    @without_cycle_collection()
    def __init__(self, table: Table) -> None:
        self.table = table
        self.wiring = Wiring(table)
        self.validator = Validator(table)

    def validate(
        self, text: Iterable[bytes], origin: str, timeout: float | None = None, steps: int = 0
    ) -> Validation:
        """Check the pieces that `reader.blocks` gives."""
        with self.validator.begin() as conversation:
            return _Pass(self, conversation, Parser(origin, self.table)).run(text, timeout, steps)


class _Pass:
    """One trace on its way through the validator."""

    def __init__(self, stream: Stream, conversation: Conversation, parser: Parser) -> None:
        self._stream, self._conversation, self._parser = stream, conversation, parser
        self._events = self._last_line = 0
        # How much text to hand over at once. All that follows a line at which the validator stops
        # was sent in vain, so this starts small again after each.
        self._window = 0

    @without_cycle_collection()
    def run(self, text: Iterable[bytes], timeout: float | None, steps: int) -> Validation:
        started = time.monotonic()
        for block in text:
            if timeout is not None and time.monotonic() - started >= timeout:
                return self._unknown(f"no answer within {timeout:g} s")
            if stopped := self._block(block):
                return stopped
        self._parser.finish(self._events)
        state = self._conversation.last_state()
        machine = last_state(self._stream.wiring, self._stream.validator, state)
        last_line = self._parser.end_line or self._last_line
        return conclude("stream", machine, self._events, last_line, self._parser.in_flight, steps)

    def _block(self, block: bytes) -> Validation | None:
        """Let the validator take every line that it can, and the parser each at which it stops."""
        parser, offset = self._parser, 0
        while offset < len(block):
            refusal = None
            if parser.in_body:
                end = block.index(b"\n", min(offset + self._window, len(block) - 1)) + 1
                taken = self._conversation.feed(block[offset:end])
                if taken.events:
                    self._events += taken.events
                    self._last_line = parser.line + taken.last
                parser.line += taken.lines
                offset, refusal = offset + taken.size, taken.refusal
                if offset == end:
                    self._window += 2 * taken.size
                    continue
            end = block.index(b"\n", offset)
            event = parser.parse(block[offset:end])
            offset, self._window = end + 1, 0
            if parser.line == parser.start_line:
                refusal = self._conversation.start.refusal
            if refusal:
                return self._refused(refusal, event)
            if event and (stopped := self._respelled(event)):
                return stopped
        return None

    def _respelled(self, event: Event) -> Validation | None:
        """Hand over, written plainly, an event that only the parser could read."""
        for name in (event.client, event.to):
            if name is not None and name not in self._stream.table.clients:
                return self._rejected(None, f"the table has no client {name!r}")
        taken = self._conversation.feed(msgspec.json.encode(event) + b"\n")
        if taken.refusal:
            return self._refused(taken.refusal, event)
        if taken.events != 1:
            raise ToolError(f"the verified validator cannot read line {self._parser.line}")
        self._events += 1
        self._last_line = self._parser.line
        return None

    def _refused(self, refusal: Refusal, event: Event | None) -> Validation:
        if refusal.why == "too-large":
            return self._unknown("a number passes 2^62, the most that this engine holds")
        table = self._stream.table
        kind, cause = explain(table, self._stream.validator, refusal)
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
