"""`tallyproof doctor`."""

import shutil
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import msgspec
import typer

from tallyproof import verified
from tallyproof.cli.options import AsJson, finish, progress
from tallyproof.errors import ToolError
from tallyproof.tools import apalache, tlc
from tallyproof.tools.java import find_java


class Installable(StrEnum):
    tlc = "tlc"
    apalache = "apalache"
    checker = "checker"


class Tool(msgspec.Struct, frozen=True):
    name: str
    purpose: str
    found: bool
    path: str | None = None
    remedy: str | None = None


INSTALLERS: dict[Installable, Callable[[], Path]] = {
    Installable.tlc: tlc.find_jar,
    Installable.apalache: apalache.install_apalache,
    Installable.checker: verified.install_checker,
}
PROGRAMS = (  # name, Debian's package, purpose
    ("ocamlopt", "ocaml", "compiles the verified checker and validator"),
    ("cc", "build-essential", "builds generated C"),
    ("make", "make", "builds generated C"),
    ("mpicc", "libopenmpi-dev", "builds generated C for MPI"),
    ("dot", "graphviz", "draws counterexamples"),
    ("coqc", "coq", "checks the proofs, in a checkout"),
    ("verilator", "verilator", "runs the reference sequencer"),
    ("spin", "spin", "a peer in the ring benchmark"),
)


def doctor_command(
    install: Annotated[
        list[Installable] | None, typer.Option(help="Fetch or compile a tool; may be repeated.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show which outside tools were found, and how to get the rest."""
    with progress() as stage:
        for tool in install or ():
            stage(f"installing {tool.value}")
            INSTALLERS[tool]()
    tools = survey()
    lines = []
    for entry in tools:
        lines.append(f"{'found' if entry.found else 'missing':8}{entry.name:10}{entry.purpose}")
        lines.append(f"{'':18}{entry.path or entry.remedy}")
    finish({"format": 1, "tools": tools}, as_json, lines)


def survey() -> list[Tool]:
    """Look for each tool. This fetches and compiles nothing."""
    install = "tallyproof doctor --install"
    return [
        _look("java", "runs TLC and Apalache", find_java, ""),
        _look("tlc", "check --engine tlc, and validate", tlc.installed_jar, f"{install} tlc"),
        _look("apalache", "check --engine apalache", _usable_apalache, f"{install} apalache"),
        _look("checker", "rechecks proofs", verified.installed_checker, f"{install} checker"),
        *(
            _look(name, purpose, partial(shutil.which, name), f"apt-get install {package}")
            for name, package, purpose in PROGRAMS
        ),
    ]


def _look(name: str, purpose: str, find: Callable[[], Path | str | None], remedy: str) -> Tool:
    try:
        path = find()
    except ToolError as error:
        return Tool(name, purpose, found=False, remedy=str(error))
    if path is None:
        return Tool(name, purpose, found=False, remedy=remedy)
    return Tool(name, purpose, found=True, path=str(path))


def _usable_apalache() -> Path | None:
    if jar := apalache.installed_apalache():
        apalache.refuse_damaged(jar)
        apalache.find_apalache_java()
    return jar
