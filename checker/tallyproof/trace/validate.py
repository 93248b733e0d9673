"""Is this trace an execution of the machine, with no violation?"""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import msgspec

from tallyproof.errors import InputError, ToolError
from tallyproof.table import Table
from tallyproof.trace.by_interpreter import validate_by_interpreter
from tallyproof.trace.reader import blocks, parse_trace
from tallyproof.trace.verdict import Engine, Validation

# Up to these sizes TLC is the default engine.
TLC_LINES = 25_000
TLC_OPERATIONS = 25_000  # in a round of the table


def validate(
    table: Table,
    path: str | Path,
    engine: Engine | None = None,
    timeout: float | None = None,
    *,
    steps: int = 0,
) -> Validation:
    """Validate a trace file, which is read once and so may be a pipe.

    By default TLC checks what is small enough for it, and the streaming validator the rest and
    all tables of format 2. Where that cannot be built, the interpreter answers.
    A trace in which some client completes fewer than `steps` steps is rejected.
    """
    path = Path(path)
    if steps < 0:
        raise InputError(f"steps must be at least 0, not {steps}")
    text: Iterator[bytes] = blocks(path)
    if engine == "tlc":
        return _by_tlc(table, text, path, timeout, steps)
    if engine == "interpreter":
        return validate_by_interpreter(table, text, str(path), timeout, steps)
    notes: tuple[str, ...] = ()
    if engine is None and table.format == 1 and table.operations <= TLC_OPERATIONS:
        head, lines = [], 0
        for block in text:
            head.append(block)
            lines += block.count(b"\n")
            if lines > TLC_LINES:
                break
        else:
            result = _by_tlc(table, iter(head), path, timeout, steps)
            if result.verdict != "unknown":
                return result
            notes = (f"TLC gave no answer: {result.message}",)
        text = chain(head, text)

    from tallyproof.trace.stream import Stream

    try:
        stream = Stream(table)
    except ToolError as error:
        notes += (f"the interpreter answered, as the verified validator is not built: {error}",)
        result = validate_by_interpreter(table, text, str(path), timeout, steps)
    else:
        result = stream.validate(text, str(path), timeout, steps)
    return msgspec.structs.replace(result, notes=notes + result.notes)


def _by_tlc(
    table: Table, text: Iterator[bytes], path: Path, timeout: float | None, steps: int
) -> Validation:
    from tallyproof.trace.by_tlc import validate_by_tlc

    return validate_by_tlc(table, parse_trace(text, str(path), table), timeout, steps)
