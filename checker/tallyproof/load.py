"""From a file to a table, whether the file is a table's JSON or a model's TOML."""

from collections.abc import Sequence
from pathlib import Path

from tallyproof.base.limits import MAX_FILE_BYTES
from tallyproof.errors import InputError, blaming
from tallyproof.table import Table
from tallyproof.table.codec import parse_table
from tallyproof.table.remarks import attach_remarks, remarks_of
from tallyproof.table.rules import checked_flat, runnable_flat


def load(path: str | Path, settings: Sequence[str] = ()) -> Table:
    """Read a table or build a model, and see that it is well formed.

    Each setting is KEY=VALUE, as `--set` takes it.
    """
    table = load_unchecked(Path(path), settings)
    with blaming(path):
        checked_flat(table)
    return table


def load_unchecked(path: Path, settings: Sequence[str] = ()) -> Table:
    """`load`, for a caller that applies the rules of well-formed tables itself."""
    if path.suffix.lower() == ".toml":
        return _build_model(path, settings)
    if settings:
        raise InputError(
            f"{path}: --set {settings[0]}: a table has no parameters; only a model's TOML has"
        )
    return parse_table(read_input(path), str(path))


def _build_model(path: Path, settings: Sequence[str]) -> Table:
    from tallyproof.model.build import draft_model
    from tallyproof.model.spans import with_spans

    table, reused, needs_run, drift = draft_model(path, settings)
    remarks = remarks_of(table)
    with blaming(path):
        if needs_run:
            from tallyproof.numbering import numbered
            from tallyproof.numbering.run import ReferenceRun

            run = ReferenceRun(runnable_flat(table))
            if drift is not None:
                # The table differs from the model after a round, so it must not get that far.
                if not run.all_stuck:
                    raise InputError(drift)
                remarks = remarks._replace(warnings=(*remarks.warnings, drift))
            table = numbered(run, reused)
        table = with_spans(table)
    attach_remarks(table, remarks)
    return table


def read_input(path: Path) -> bytes:
    """The contents of a user's file, unless it is past the limit on size."""
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"{path}: {size:,} bytes is past the limit of {MAX_FILE_BYTES:,}")
        if path.is_char_device() and not path.resolve().match("/dev/null"):
            raise InputError(f"{path}: is a device, not a file")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
