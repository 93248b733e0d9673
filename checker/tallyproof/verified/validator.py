"""Running the verified validator: this side of the requests and replies of ocaml/trace_main.ml."""

import contextlib
import io
import json
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import TypeVar

import msgspec

from tallyproof.base.process import running
from tallyproof.errors import ToolError
from tallyproof.table import Table
from tallyproof.table.kinds import OPERATIONS
from tallyproof.verified.encode import encode_table
from tallyproof.verified.install import install_validator

Reply = TypeVar("Reply")


class Refusal(msgspec.Struct, forbid_unknown_fields=True):
    """Why the validator stopped. Clients, buffers and counters are given by their numbers."""

    why: str
    count: int = 0
    wanted: int = 0
    client: int | None = None
    op: tuple[int, int, int] | None = None  # client, step, index
    place: tuple[int, int] | None = None
    expected: tuple[int, int] | None = None  # labels
    found: tuple[int, int] | None = None


class Taken(msgspec.Struct, forbid_unknown_fields=True):
    """What it accepted of a text. It stops with no refusal at a line that is not a plain event."""

    size: int  # in bytes
    lines: int
    events: int
    last: int  # the line of the last event, counted from 1 in that text
    refusal: Refusal | None


class LastState(msgspec.Struct, forbid_unknown_fields=True):
    """All that decides who can go on. The first three begin with a client, step and index."""

    positions: list[tuple[int, int, int, int]]  # and what is left to inject, once begun
    flights: list[tuple[int, int, int, int, int, int]]  # destination, unfetched, ready
    batches: list[tuple[int, int, int, int, int]]  # the FIFO's owner, count; oldest first
    backlogs: list[tuple[int, int, int, int]]  # a counter's client and name, waiter, count
    flags: list[tuple[int, int, int]]  # client, name, value
    jammed_by: int | None


class Conversation:
    """One run of the validator, on one trace. It is over at the first refusal."""

    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        assert child.stdin and child.stdout and child.stderr
        self._requests, self._replies, self._errors = child.stdin, child.stdout, child.stderr
        self.start = self._reply(Taken)

    def feed(self, lines: bytes) -> Taken:
        self._request(lines)
        return self._reply(Taken)

    def last_state(self) -> LastState:
        self._request(b"")
        return self._reply(LastState)

    def _request(self, text: bytes) -> None:
        try:
            self._requests.writelines([b"%d\n" % len(text), text])
            self._requests.flush()
        except BrokenPipeError:  # the missing reply is reported
            with contextlib.suppress(BrokenPipeError):
                self._requests.close()

    def _reply(self, shape: type[Reply]) -> Reply:
        line = self._replies.readline()
        try:
            return msgspec.json.decode(line, type=shape)
        except msgspec.DecodeError:
            said = (line or self._errors.read()).decode(errors="replace").strip()[-300:]
            raise ToolError(f"the verified validator failed: {said or 'no output'}") from None


class Validator:
    """The verified validator for one table. Raises ToolError if it cannot be built."""

    def __init__(self, table: Table) -> None:
        self._program, self._table = install_validator(), io.BytesIO()
        self.clients = list(table.clients)
        self.names = encode_table(table, self._table)
        self._spellings = "\n".join(
            f"{number} {json.dumps(name, ensure_ascii=escaped)[1:-1]}"
            for number, name in enumerate(self.clients)
            for escaped in (True, False)
        )

    @contextlib.contextmanager
    def begin(self) -> Iterator[Conversation]:
        with tempfile.TemporaryDirectory(prefix="tallyproof-") as scratch:
            table_file, clients_file = Path(scratch, "table"), Path(scratch, "clients")
            table_file.write_bytes(self._table.getvalue())
            clients_file.write_bytes(self._spellings.encode())
            with running([self._program, table_file, clients_file, *OPERATIONS]) as child:
                yield Conversation(child)
