"""`tallyproof generate`."""

import shlex
import sys
from pathlib import Path
from typing import Annotated

import typer

from tallyproof.check.generate import Wanted, proved_files
from tallyproof.cli.options import File, Settings, Timeout, progress
from tallyproof.errors import InputError, blaming
from tallyproof.generator.folder import write_folder
from tallyproof.load import load, load_unchecked
from tallyproof.timing.machine_file import machine_path, read_machine

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")]
Unchecked = Annotated[
    bool, typer.Option("--unchecked", help="Skip the proof, and say so in every file.")
]
WithImages = Annotated[
    bool | None,
    typer.Option(
        "--images/--no-images", help="Fail without DIR/images, or skip them; by default, warn."
    ),
]
WithTables = Annotated[bool, typer.Option("--tables/--no-tables", help="Write DIR/tables.")]
Machine = Annotated[
    str | None,
    typer.Option(
        metavar="NAME|FILE",
        help="The machine file with the images' widths; by default the table's.",
    ),
]


def generate_command(
    file: File,
    out: Out,
    settings: Settings = None,
    unchecked: Unchecked = False,
    timeout: Timeout = None,
    images: WithImages = None,
    tables: WithTables = True,
    machine: Machine = None,
) -> None:
    """Prove a table, and write its C and the images and tables that hardware loads."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: --out needs a folder, and this is a file")
    wanted = Wanted(images, tables, read_machine(machine_path(machine)) if machine else None)
    command = _words(file, settings, unchecked, wanted, machine)
    with progress("reading the table") as show:
        table = (load if unchecked else load_unchecked)(file, settings or ())  # a proof checks it
        with blaming(file):
            proof, origin, files, warnings, of_images = proved_files(
                table, command, unchecked, timeout, show, wanted
            )
        if files:
            show("writing files")
            left = write_folder(out, files, origin.digest, origin.notice)
    if proof is not None and proof.verdict != "proved":
        _tell(f"{file}: {proof.verdict}: {proof.message}")
        _tell("Nothing was written. `tallyproof check` says more; --unchecked generates anyway.")
        raise typer.Exit(proof.exit_code)
    for warning in warnings:
        _tell(f"warning: {warning}")
    for name in left:
        _tell(f"warning: {out / name} is no longer generated, but was edited, so it stays")
    print(f"proved ({', '.join(proof.evidence)})" if proof else origin.notice)
    if of_images is not None:
        print(f"images proved ({', '.join(of_images.evidence)}), with digest {of_images.digest}")
    print(f"wrote {len(files)} files; build them with: make -C {shlex.quote(str(out))}")


def _words(
    file: Path, settings: list[str] | None, unchecked: bool, wanted: Wanted, machine: str | None
) -> str:
    """The command, without the file's folder: output must not depend on where it is run."""
    options = [word for setting in settings or () for word in ("--set", setting)]
    options += ["--no-images"] * (wanted.images is False) + ["--no-tables"] * (not wanted.tables)
    options += ["--machine", Path(machine).name] if machine else []
    return shlex.join(["tallyproof", "generate", file.name, *options, *["--unchecked"] * unchecked])


def _tell(text: str) -> None:
    print(text, file=sys.stderr)
