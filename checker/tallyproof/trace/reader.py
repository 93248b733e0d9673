"""The trace format, which docs/generated-c.md describes: JSON Lines, one event a line."""

import gzip
import io
import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NoReturn

import msgspec

from tallyproof.base.jsontext import unique_keys
from tallyproof.base.limits import MAX_COUNT
from tallyproof.errors import InputError
from tallyproof.table import Table
from tallyproof.table.codec import digest
from tallyproof.table.events import Event
from tallyproof.table.kinds import TRAVELS

BLOCK_BYTES = 2**19
MAX_LINE_BYTES = 2**20
_COUNTED = ("inject", *TRAVELS)


class _Start(msgspec.Struct, forbid_unknown_fields=True):
    event: Literal["start"]
    format: int
    digest: str | None = None


class _End(msgspec.Struct, forbid_unknown_fields=True):
    event: Literal["end"]
    in_flight: int


class Trace(msgspec.Struct):
    """A whole trace in memory."""

    events: list[Event]
    lines: list[int]  # of each event
    start_line: int
    end_line: int | None
    in_flight: int | None  # as the end record has it


def blocks(path: Path) -> Iterator[bytes]:
    """The text of a file or pipe, gzipped or not, in pieces that each end in a newline."""
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            encoding = json.detect_encoding(stream.peek(4))
            text, lines = io.TextIOWrapper(stream, encoding, "surrogateescape", "\n"), 0
            while block := text.read(BLOCK_BYTES):
                rest = text.readline(MAX_LINE_BYTES)
                lines += block.count("\n") + 1
                if len(rest) == MAX_LINE_BYTES:
                    raise InputError(f"{path}:{lines}: the line is too long to be one event")
                yield (block + rest.removesuffix("\n") + "\n").encode(errors="surrogateescape")
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


class Parser:
    """Reads one trace's lines in order. `line` is the number of the last one."""

    def __init__(self, origin: str, table: Table) -> None:
        self._origin = origin
        self._table = table
        self.line = 0
        self.start_line: int | None = None
        self.end_line: int | None = None
        self.in_flight: int | None = None

    @property
    def in_body(self) -> bool:
        """Whether an event may come next."""
        return self.start_line is not None and self.end_line is None

    def parse(self, text: bytes) -> Event | None:
        """The next line's event; None for a blank line and for the start and end records."""
        self.line += 1
        if not text.strip(b" \t\r\n"):
            return None
        record = self._decode(text)
        kind = record.get("event")
        if self.end_line is not None:
            self._fail(f"the trace goes on after its end record, on line {self.end_line}")
        try:
            if self.start_line is None:
                self._start(record)
            elif kind == "start":
                self._fail(f"a second start record; the first is on line {self.start_line}")
            elif kind == "end":
                self._end(msgspec.convert(record, _End))
            else:
                return self._checked(msgspec.convert(record, Event))
        except (msgspec.ValidationError, UnicodeError) as error:
            self._fail(str(error))
        return None

    def finish(self, events: int) -> None:
        """Refuse a trace that holds nothing to validate."""
        if not events:
            raise InputError(f"{self._origin}: the trace has no events")

    def _decode(self, text: bytes) -> dict[str, Any]:
        try:
            record = json.loads(text.decode(), object_pairs_hook=unique_keys)
        except InputError as error:
            self._fail(str(error))
        except UnicodeDecodeError:
            self._fail("the line is not UTF-8")
        except json.JSONDecodeError as error:
            if b"}\r{" in text:
                self._fail("lines end in a bare carriage return; use LF or CRLF")
            self._fail(f"not one JSON object: {error.msg.lower()}, at column {error.pos + 1}")
        except (ValueError, RecursionError):
            self._fail("a number is too long, or values are nested too deeply")
        if not isinstance(record, dict):
            self._fail("not a JSON object; a trace has one a line")
        return record

    def _start(self, record: dict[str, Any]) -> None:
        if record.get("event") != "start":
            self._fail('a trace begins with {"event":"start","format":1}')
        if isinstance(record.get("format"), int) and record["format"] not in (1, 2):
            self._fail(f"trace format {record['format']} is unknown; this version reads 1 and 2")
        start = msgspec.convert(record, _Start)
        if start.digest is not None and start.digest.lower() != (ours := digest(self._table)):
            self._fail(
                f"the trace is of the table with digest {start.digest!r}, but this one has "
                f"{ours!r}; give the model or table, and the --set options, that `generate` had"
            )
        self.start_line = self.line

    def _end(self, end: _End) -> None:
        self._within("in_flight", end.in_flight, 0)
        self.end_line, self.in_flight = self.line, end.in_flight

    def _checked(self, event: Event) -> Event:
        if (event.to is None) == (event.event in TRAVELS):
            self._fail(f"{event.event!r} {'needs' if event.to is None else 'takes no'} `to`")
        self._within("step", event.step, 0)
        self._within("op", event.op, 0)
        if event.event == "choose" or event.event in _COUNTED:
            self._within("count", event.count, int(event.event in _COUNTED))
        elif event.count != 1:
            self._fail(f"{event.event!r} takes no `count`")
        return event

    def _within(self, key: str, value: int, least: int) -> None:
        if not least <= value <= MAX_COUNT:
            self._fail(f"`{key}` must be between {least} and {MAX_COUNT}")

    def _fail(self, cause: str) -> NoReturn:
        raise InputError(f"{self._origin}:{self.line}: {cause}") from None


def parse_trace(text: Iterable[bytes], origin: str, table: Table) -> Trace:
    """Read the pieces that `blocks` gives."""
    parser = Parser(origin, table)
    events, lines = [], []
    for block in text:
        for line in block.split(b"\n")[:-1]:
            if event := parser.parse(line):
                events.append(event)
                lines.append(parser.line)
    parser.finish(len(events))
    return Trace(events, lines, parser.start_line or 1, parser.end_line, parser.in_flight)
