"""Running the verified checker, and putting its answer in the table's words."""

import io
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, NamedTuple

from tallyproof.base.deadline import Deadline, OutOfTime
from tallyproof.base.process import running
from tallyproof.errors import ToolError
from tallyproof.prover.certificate import read_frame
from tallyproof.prover.contributions import find_collectives, wrong_result
from tallyproof.table import Table, op_name
from tallyproof.table.rules import checked_flat
from tallyproof.verified.encode import encode_table
from tallyproof.verified.install import install_checker

_OF_OPERATION = {
    "keeps-pace": "awaits, or shares a buffer with another pace, so the table cannot be unrolled",
    "listed": "is missing from the checker's own index",
    "runs-in-order": "is not shown to run in the certificate's order (deadlock)",
    "follows-store": "is not shown to wait for its store, and may pass on an older value",
    "not-missed": "is not shown to pass before another store replaces its value (deadlock)",
    "counts-fit": "is not shown to find few enough counts (counter-overflow, lost-count)",
    "lands-in-time": "is not shown to land before the reads that expect it (premature-read)",
    "spares-reads": "is not shown to land after the reads of older data (overwrite)",
    "precedes-writes": "is not shown to land before the later writes (stale-write)",
    "post-bounded": "is not shown to follow its gate",
    "fifos-clear": "is not shown to escape a full FIFO (deadlock)",
    "in-strand": "does not fit the certificate's strands",
    "polls-everywhere": "awaits, or may block without polling, so a run does not exclude deadlock",
    "gets-enough": "waits for more in a round than a round sends (deadlock)",
}
_OF_PLACE = {
    "unbalanced": "counter {} is not waited for, by each waiter, as often as it is incremented",
    "ungated": "counter {} has an increment that is not shown to follow its gate",
    "unordered": "flag {} has stores that are not shown to land in the certificate's order",
}
_OF_WHOLE = {
    "table": "the table has no steps",
    "misfit": "the certificate names operations or facts that do not fit this table",
}


class Outcome(NamedTuple):
    """What the verified checker said. Only "accepted" is a proof."""

    status: Literal["accepted", "refused", "too-large", "not-built", "timeout"]
    reason: str = ""


Checker = Callable[[bytes, float | None], Outcome]  # given a certificate and a timeout


class Encoded(NamedTuple):
    numbers: bytes
    names: list[str]


def recheck(table: Table, certificate: bytes, timeout: float | None = None) -> Outcome:
    """`run_checker`, but a table whose collectives are not shown to be right is refused."""
    checked_flat(table)
    deadline, collectives = Deadline(timeout), find_collectives(table)
    outcome = run_checker(table, certificate, timeout)
    try:
        if outcome.status == "accepted" and (wrong := wrong_result(table, collectives, deadline)):
            return Outcome("refused", f"{wrong.kind or wrong.verdict}: {wrong.message}")
    except OutOfTime:
        return Outcome("timeout", f"the collectives were not followed within {timeout:g} s")
    return outcome


def encoded(table: Table) -> Encoded:
    names = encode_table(table, stream := io.BytesIO())
    return Encoded(stream.getvalue(), names)


def run_checker(table: Table, certificate: bytes, timeout: float | None = None) -> Outcome:
    """Whether `certificate` proves the well-formed `table` safe, whatever digest it carries.

    Raises InputError if the certificate is truncated or garbled, and ToolError if the checker dies.
    """
    with checker_for(table, encoded(table)) as checker:
        return checker(certificate, timeout)


@contextmanager
def checker_for(table: Table, its: Encoded) -> Iterator[Checker]:
    """`run_checker` for one certificate, with a program that reads the table in the meantime."""
    try:
        program = install_checker()
    except ToolError as error:
        unbuilt = Outcome("not-built", f"the verified checker is not built: {error}")
        yield lambda certificate, timeout: unbuilt
        return

    def finish(certificate: bytes, timeout: float | None) -> Outcome:
        sections_file.write_bytes(read_frame(certificate).body)
        try:
            out, err = (it.decode(errors="replace") for it in child.communicate(b"\n", timeout))
        except subprocess.TimeoutExpired:
            return Outcome("timeout", f"the verified checker did not finish in {timeout:g} s")
        if child.returncode == 0 and out == "accepted\n":
            return Outcome("accepted")
        if child.returncode == 0 and out == "too-large\n":
            return Outcome("too-large", "a number is too large for the verified checker's 63 bits")
        reason = _explain(table, names, out.split()) if child.returncode == 0 else None
        if reason is None:
            said = (err or out).strip()[-300:] or "no output"
            raise ToolError(f"the verified checker {program} ended with {child.returncode}: {said}")
        return Outcome("refused", reason)

    with tempfile.TemporaryDirectory(prefix="tallyproof-") as scratch:
        table_file, sections_file = Path(scratch, "table"), Path(scratch, "sections")
        table_file.write_bytes(its.numbers)
        names = its.names
        del its
        with running([program, table_file, sections_file]) as child:
            yield finish


def _explain(table: Table, names: list[str], answer: list[str]) -> str | None:
    match answer:
        case [word] if word in _OF_WHOLE:
            return _OF_WHOLE[word]
        case ["fact", index]:
            return f"fact {index} does not follow by its rule"
        case [word, client, name] if word in _OF_PLACE:
            holder = list(table.clients)[int(client)]
            return _OF_PLACE[word].format(f"{names[int(name)]!r} at {holder!r}")
        case [word, client, position] if word in _OF_OPERATION:
            key = list(table.clients)[int(client)]
            steps = enumerate(table.clients[key].steps)
            ops = [(step, index, op) for step, ops in steps for index, op in enumerate(ops)]
            step, number, op = ops[int(position)]
            return f"the {op_name(op)} at {key!r}, step {step}, op {number}, {_OF_OPERATION[word]}"
    return None
