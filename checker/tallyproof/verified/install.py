"""Compiling the extracted checker. It needs OCaml's native compiler, and not Coq."""

import hashlib
import platform
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tallyproof.base.process import run_tool
from tallyproof.errors import ToolError
from tallyproof.resources import bundled, cache_dir

_DRIVER = Path(__file__).resolve().parent / "ocaml"
_EXTRACTED = (
    *("Machine", "Explore", "Loops", "Certificate", "Order"),
    *("Counters", "Facts", "Buffers", "Progress", "Check"),
)
_HINTS = ("sections", "numbering", "routes", "places", "hints")
_COMPILE = ("ocamlopt", "-inline", "100", "-w", "-a+8", "-warn-error", "+8")  # a case is missing


def machine_sources() -> list[Path]:
    """The extracted code and the reader of tables, in the order in which they compile."""
    extracted = [bundled("generated") / "checker" / f"{name}.ml" for name in _EXTRACTED]
    return [_DRIVER / "checked.ml", *extracted, _DRIVER / "table_file.ml"]


def _checker_sources() -> list[Path]:
    return machine_sources() + [_DRIVER / f"{name}.ml" for name in (*_HINTS, "main")]


def _program_path(sources: Sequence[Path]) -> Path:
    state = hashlib.sha256(repr((platform.system(), platform.machine(), _COMPILE)).encode())
    for source in sources:
        state.update(hashlib.sha256(source.read_bytes()).digest())
    return cache_dir() / "verified" / f"checker-{state.hexdigest()[:24]}"


def compile_program(sources: Sequence[Path]) -> Path:
    """The program made from OCaml `sources`, compiled now unless the cache has it.

    Each run compiles in a folder of its own and renames the result, so runs may overlap.
    """
    try:
        program = _program_path(sources)
        if program.is_file():
            return program
        if not shutil.which(_COMPILE[0]):
            raise ToolError("ocamlopt was not found; install OCaml 4.13 or later (Debian: ocaml)")
        program.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="build-", dir=program.parent) as scratch:
            for source in sources:
                shutil.copyfile(source, Path(scratch, source.name))
            names = [source.name for source in sources]
            run = run_tool([*_COMPILE, *names, "-o", "program"], cwd=Path(scratch))
            if run.returncode != 0:
                raise ToolError(f"ocamlopt failed: {run.stderr.strip()[-500:]}")
            Path(scratch, "program").replace(program)
    except OSError as error:
        raise ToolError(f"{error.filename}: {error.strerror}") from error
    return program


def install_checker() -> Path:
    """The verified checker's program, compiled if need be. Raises ToolError if it cannot be."""
    return compile_program(_checker_sources())


def installed_checker() -> Path | None:
    """The verified checker's program, if it has been compiled."""
    program = _program_path(_checker_sources())
    return program if program.is_file() else None
