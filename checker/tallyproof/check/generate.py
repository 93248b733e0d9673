"""Prove, then generate, and then prove the images."""

from collections.abc import Callable
from typing import NamedTuple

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
    proof = None if unchecked else check(table, timeout=timeout, progress=progress)
    origin = Origin((proof and proof.digest) or digest(table), not unchecked, command)
    warnings = list(proof.warnings if proof else ())
    if proof is not None and proof.verdict != "proved":
        return Generated(proof, origin, {}, warnings)
    progress("laying out memory")
    lowering = Lowering(table)
    files = project_files(
        table, origin, progress, warnings.extend, lowering=lowering, with_tables=wanted.tables
    )
    warnings += _zero_payloads(table)
    if wanted.images is False:
        return Generated(proof, origin, files, warnings)
    try:
        progress("encoding the images")
        if table.kernel and "images" in table.kernel.programs:
            raise InputError("one of the kernel's programs has their folder's name")
        images = export_images(
            lowering, widths_for(table, wanted.machine), origin.digest, origin.notice
        )
        del lowering
        of_images = None if unchecked else _prove_images(images, timeout, progress)
    except InputError as error:
        if wanted.images:
            raise InputError(f"no images: {error}") from None
        return Generated(proof, origin, files, [*warnings, f"the images are left out: {error}"])
    files |= {f"images/{name}": content for name, content in images.items()}
    return Generated(proof, origin, files, warnings, of_images)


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
