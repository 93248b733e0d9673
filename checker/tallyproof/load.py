"""From a file to a table, whether it is a table's JSON, a model's TOML, a plan or images."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tallyproof.base.limits import MAX_FILE_BYTES
from tallyproof.base.memory import without_cycle_collection
from tallyproof.errors import InputError, blaming
from tallyproof.images.folder import Images, images_folder
from tallyproof.plans import read_plan
from tallyproof.table import Table
from tallyproof.table.codec import parse_table
from tallyproof.table.remarks import Remarks, attach_remarks, remarks_of
from tallyproof.table.rules import checked_flat, runnable_flat

if TYPE_CHECKING:
    from tallyproof.plans.launch import Draft
    from tallyproof.plans.parameters import Parameters
    from tallyproof.plans.plan import Call, Plan, Planned


def load(path: str | Path, settings: Sequence[str] = ()) -> Table:
    """Read a table, or build that of a model or a plan, and see that it is well formed.

    Each setting is KEY=VALUE, as `--set` takes it.
    """
    table = load_unchecked(Path(path), settings)
    with blaming(path):
        checked_flat(table)
    return table


def load_unchecked(path: Path, settings: Sequence[str] = ()) -> Table:
    """`load`, for a caller that applies the rules of well-formed tables itself."""
    source = open_source(path, settings)
    return source if isinstance(source, Table) else _one_table(*source)


def open_source(path: Path, settings: Sequence[str] = ()) -> Table | Planned:
    """`load_unchecked`, but a plan stays one, as it has a table for each class of sizes."""
    if folder := images_folder(path):
        if settings:
            raise InputError(f"{path}: --set {settings[0]}: images have no parameters")
        from tallyproof.images.decode import decode

        with blaming(folder):
            return decode(read_images(folder))
    if path.suffix.lower() == ".toml":
        return _build_model(path, settings)
    data = read_input(path)
    if plan := read_plan(data, str(path)):
        from tallyproof.plans.plan import Planned

        return Planned(plan, plan_parameters(settings))
    table = parse_table(data, str(path))
    if settings:
        raise InputError(
            f"{path}: --set {settings[0]}: a table has no parameters; only a model's TOML has, "
            "or a plan"
        )
    return table


def read_images(folder: Path) -> Images:
    return Images(lambda name: read_input(folder / name) if (folder / name).exists() else None)


def plan_parameters(settings: Sequence[str]) -> Parameters:
    from tallyproof.model.config import parse_settings
    from tallyproof.plans.parameters import parse_parameters

    return parse_parameters(parse_settings(settings))


def plan_draft(plan: Plan, call: Call, parameters: Parameters) -> Draft:
    """One call of a plan, with its table's versions."""
    from tallyproof.numbering import with_versions

    with without_cycle_collection():
        draft = plan.draft(call, parameters)
        return draft._replace(table=with_versions(draft.table))


def _one_table(plan: Plan, parameters: Parameters) -> Table:
    """That of its last class of sizes. Whoever gets a table may prove it, so it must be sound."""
    with blaming(plan.origin):
        sizes = plan.sizes(parameters)
        calls = plan.calls(sizes, parameters)
        call = calls[len(sizes.classes) - 1]
        draft = plan_draft(plan, call, parameters)
        for doubt in draft.doubts:
            raise InputError(f"{doubt}; only `check` takes such a plan")
    warnings = [*plan.warnings, *draft.warnings]
    if calls[1:] or sizes.gap:
        warnings.append(f"{plan.origin} is taken {call} only; `check` covers all its sizes")
    notes = (f"assumes: {assumption}" for assumption in plan.assumptions(parameters))
    attach_remarks(draft.table, Remarks((f"the plan {call}", *notes), tuple(warnings)))
    return draft.table


def _build_model(path: Path, settings: Sequence[str]) -> Table:
    from tallyproof.model.build import draft_model
    from tallyproof.model.spans import with_spans

    table, reused, needs_run, drift = draft_model(path, settings)
    remarks, warnings = remarks_of(table), list[str]()
    with blaming(path):
        if needs_run:
            from tallyproof.numbering import numbered
            from tallyproof.numbering.run import ReferenceRun

            run = ReferenceRun(runnable_flat(table))
            if drift is not None:
                # The table differs from the model after a round, so it must not get that far.
                if not run.all_stuck:
                    raise InputError(drift)
                warnings.append(drift)
            table = numbered(run, reused, warnings.append)
        table = with_spans(table)
    attach_remarks(table, remarks._replace(warnings=(*remarks.warnings, *warnings)))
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
