"""`tallyproof spec`."""

import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from tallyproof.base.text import printable
from tallyproof.cli.options import File, Settings, progress, warn_of_model
from tallyproof.engines.export import OWN_FILE, exportable, omissions, write_spec
from tallyproof.errors import InputError, ToolError, blaming
from tallyproof.load import load
from tallyproof.tools.tlc import installed_jar


def spec_command(
    file: File,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder to write to.")],
    settings: Settings = None,
) -> None:
    """Write the protocol as TLA+, in a folder that TLC and Apalache run as it is."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: --out needs a folder, and this is a file")
    options = [word for setting in settings or () for word in ("--set", setting)]
    with progress("reading the table") as show:
        table = load(file, settings or ())
        show("writing files")
        with blaming(file):
            protocol = exportable(table)
        left = write_spec(protocol, out, shlex.join(["tallyproof", "spec", file.name, *options]))
    warn_of_model(table)
    stay = (f"{out / name} is no longer generated, but was edited, so it stays" for name in left)
    for warning in (*omissions(table), *stay):
        print(printable(f"warning: {warning}"), file=sys.stderr)
    print(printable(f"wrote {out / 'Protocol.tla'}; your own invariants go in {out / OWN_FILE}"))
    jar = None
    with suppress(ToolError):  # the export needs no TLC, and `doctor` says what is wrong with it
        jar = installed_jar()
    command = shlex.join(["java", "-cp", str(jar or "tla2tools.jar"), "tlc2.TLC", "MC"])
    print(printable(f"check it with: cd {shlex.quote(str(out))} && {command}"))
    if jar is None:
        print("for tla2tools.jar, give the path that `tallyproof doctor --install tlc` prints")
