"""Compiling the extracted checker and validator. That needs OCaml's compiler, and not Coq."""

from collections.abc import Sequence
from pathlib import Path

from tallyproof.base.cache import Build
from tallyproof.resources import bundled

_DRIVER = Path(__file__).resolve().parent / "ocaml"
_EXTRACTED = (
    *("Machine", "Explore", "Loops", "Dict", "Staircase", "Certificate", "Order", "Counters"),
    *("Flags", "Facts", "Buffers", "Progress", "Check", "Paces", "Alike", "Runs", "Strands"),
)
_HINTS = (
    *("ints", "sections", "places", "numbering", "routes"),
    *("counter_index", "flag_index", "cell_index", "fifo_index", "pace_index", "hints"),
    "strand_index",
)
_VALIDATOR = ("Traces", "Dict", "Outcome", "Ledger", "Control", "Contents", "Validate")
_TRACE_DRIVER = ("trace_line", "trace_event", "trace_replies", "trace_main")
_COMPILE = (
    *("ocamlopt", "-inline", "100", "-I", "+unix", "unix.cmxa"),
    *("-w", "-a+8", "-warn-error", "+8"),  # a case is missing
)


def _extracted(names: Sequence[str]) -> list[Path]:
    return [bundled("generated") / "checker" / f"{name}.ml" for name in names]


def _written(*names: str) -> list[Path]:
    return [_DRIVER / f"{name}.ml" for name in names]


def machine_sources() -> list[Path]:
    """The extracted code and the reader of tables, in the order in which they compile."""
    return _written("checked", "in_place") + _extracted(_EXTRACTED) + _written("table_file")


def _checker_sources() -> list[Path]:
    return machine_sources() + _written(*_HINTS, "main")


def _build(sources: Sequence[Path], stem: str = "checker") -> Build:
    files = {source.name: source.read_bytes() for source in sources}
    remedy = "install OCaml 4.13 or later (Debian: ocaml)"
    return Build(stem, (*_COMPILE, *files), files, remedy)


def compile_program(sources: Sequence[Path]) -> Path:
    """The program made from OCaml `sources`, compiled now unless the cache has it intact."""
    return _build(sources).output()


def install_checker() -> Path:
    """The verified checker's program, compiled if need be. Raises ToolError if it cannot be."""
    return compile_program(_checker_sources())


def install_validator() -> Path:
    """The same for the verified validator of traces."""
    sources = _written("checked", "in_place") + _extracted(("Machine", "Loops", *_VALIDATOR))
    return _build(sources + _written("table_file", *_TRACE_DRIVER), "validator").output()


def installed_checker() -> Path | None:
    """The verified checker's program, if the cache has it intact."""
    return _build(_checker_sources()).cached()
