"""Prove, then generate, and then prove the images. For a large table these overlap in time."""

import os
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tallyproof.base.beside import beside
from tallyproof.base.memory import without_cycle_collection
from tallyproof.check import check
from tallyproof.errors import InputError
from tallyproof.generator.hardware.images import export_images
from tallyproof.generator.lowering import Lowering
from tallyproof.generator.project import Origin, project_files
from tallyproof.images.decode import decode
from tallyproof.images.folder import Images
from tallyproof.images.words import Widths
from tallyproof.result import Result
from tallyproof.table import Table, op_name
from tallyproof.table.codec import digest
from tallyproof.table.effects import all_effects
from tallyproof.table.ops import Hooked
from tallyproof.table.origins import origin_of
from tallyproof.timing.machine_file import MachineFile, bundled_machines, machine_for

PARALLEL_FROM = 20_000  # operations; for fewer, a second process costs more than it saves


class Wanted(NamedTuple):
    images: bool | None = None  # None: unless something stands in the way, which is a warning
    tables: bool = True
    machine: MachineFile | None = None  # by default the one that the table names


class Generated(NamedTuple):
    proof: Result | None  # of the table, unless it is skipped
    origin: Origin
    files: dict[str, bytes]  # none, if the table fails its check
    warnings: list[str]
    images_proof: Result | None = None


def proved_files(
    table: Table,
    command: str,
    unchecked: bool,
    timeout: float | None,
    progress: Callable[[str], None],
    wanted: Wanted,
) -> Generated:
    """With `unchecked`, the table must be well formed."""
    process = os.getpid()

    def show(stage: str) -> None:
        if os.getpid() == process:
            progress(stage)

    generate = partial(_generate, table, command, unchecked, timeout, show, wanted)
    if unchecked:
        return generate()
    with beside(generate, _in_parallel(table, timeout)) as generated:
        proof = check(table, timeout=timeout, progress=progress)
        if proof.verdict != "proved":
            origin = Origin(proof.digest or digest(table), True, command)
            return Generated(proof, origin, {}, list(proof.warnings))
        progress("generating")
        made = generated()
    return made._replace(proof=proof, warnings=[*proof.warnings, *made.warnings])


def _in_parallel(table: Table, timeout: float | None) -> bool:
    """A proof with a time limit does not share its core."""
    return timeout is None and table.operations >= PARALLEL_FROM


@without_cycle_collection()
def _generate(
    table: Table,
    command: str,
    unchecked: bool,
    timeout: float | None,
    progress: Callable[[str], None],
    wanted: Wanted,
) -> Generated:
    """All but the table's proof."""
    origin = Origin(digest(table), not unchecked, command)
    progress("laying out memory")
    lowering = Lowering(table)

    def project() -> Generated:
        warnings: list[str] = []
        files = project_files(
            table, origin, progress, warnings.extend, lowering=lowering, with_tables=wanted.tables
        )
        return Generated(None, origin, files, warnings + _zero_payloads(table))

    if wanted.images is False:
        return project()
    with beside(project, parallel := _in_parallel(table, timeout)) as projected:
        if not parallel:
            projected()  # it may fail, which spares the images' proof
        try:
            progress("encoding the images")
            if table.kernel and "images" in table.kernel.programs:
                raise InputError("one of the kernel's programs has their folder's name")
            widths = widths_for(table, wanted.machine)
            images = export_images(lowering, widths, origin.digest, origin.notice)
            of_images = None if unchecked else _prove_images(images, timeout, progress)
        except Exception as error:
            made = projected()  # whose own errors come first
            if not isinstance(error, InputError):
                raise
            if wanted.images:
                raise InputError(f"no images: {error}") from None
            return made._replace(warnings=[*made.warnings, f"the images are left out: {error}"])
        made = projected()
    files = made.files | {f"images/{name}": content for name, content in images.items()}
    return made._replace(files=files, images_proof=of_images)


def widths_for(table: Table, machine: MachineFile | None = None) -> Widths:
    """A table may name a machine that has no file; it gets the defaults."""
    name = (table.hardware.name or "").lower() if table.hardware else ""
    if machine is None and (name.endswith(".toml") or name in bundled_machines()):
        machine = machine_for(table)
    return machine.images if machine else Widths()


def _prove_images(
    images: dict[str, bytes], timeout: float | None, progress: Callable[[str], None]
) -> Result:
    progress("decoding the images")
    table = decode(Images(images.get))
    result = check(table, timeout=timeout, progress=lambda stage: progress(f"images: {stage}"))
    if result.verdict != "proved":
        raise InputError(f"their check says {result.verdict}: {result.message}")
    return result


def _zero_payloads(table: Table) -> list[str]:
    """A warning, if the check of a collective follows data that the C does not move."""
    if not any(client.collectives for client in table.clients.values()):
        return []
    for op in all_effects(table):
        keys, moves = op.op, op.bytes and op.writes is not None and op.reads is None
        if moves and isinstance(keys, Hooked) and keys.inputs and keys.hook is None:
            return [
                f"{origin_of(keys.line).line or op.client}: the {op_name(keys)} into {op.writes!r} "
                "has inputs but no hook, so in the C it carries zeros, while the check of a "
                "collective takes it to carry them; give it a `hook`, or send from a `source`"
            ]
    return []
