"""The C half of the streaming validator, compiled into the cache on first use."""

import ctypes
import hashlib
import os
import platform
import shlex
import tempfile
from ctypes import c_char_p, c_int, c_int64, c_void_p
from functools import cache
from pathlib import Path

from tallyproof.base.process import run_tool
from tallyproof.errors import ToolError
from tallyproof.generator.enums import c_header
from tallyproof.resources import cache_dir

SOURCES = Path(__file__).with_name("native")
FLAGS = ("-std=c11", "-O2", "-Werror=switch-enum", "-shared", "-fPIC")
_SIGNATURES: dict[str, tuple[type | None, list[type]]] = {
    "machine_new": (c_void_p, [c_void_p]),
    "machine_free": (None, [c_void_p]),
    "machine_start": (c_int, [c_void_p]),
    "machine_apply": (c_int, [c_void_p, c_void_p]),
    "machine_positions": (c_int64, [c_void_p, c_void_p]),
    "machine_backlogs": (c_int64, [c_void_p, c_void_p]),
    "machine_flights": (c_int64, [c_void_p, c_void_p]),
    "machine_batches": (c_int64, [c_void_p, c_void_p]),
    "machine_detail": (ctypes.POINTER(c_int64 * 5), [c_void_p]),
    "names_index": (None, [c_void_p]),
    "scan": (c_int, [c_void_p, c_void_p, c_char_p, c_int64, c_void_p]),
}


@cache
def library() -> ctypes.CDLL:
    """Load the library. CC names the compiler."""
    command = [*shlex.split(os.environ.get("CC") or "cc"), *FLAGS]
    state = hashlib.sha256(repr((command, platform.system(), platform.machine())).encode())
    state.update(c_header().encode())
    for source in sorted(SOURCES.glob("*.[ch]")):
        state.update(source.read_bytes())
    path = cache_dir() / f"validator-{state.hexdigest()[:16]}.so"
    try:
        if not path.exists():
            _compile(command, path)
        loaded = ctypes.CDLL(str(path.resolve()))
    except OSError as error:
        raise ToolError(
            f"cannot build or load the streaming validator: {error}; "
            "TALLYPROOF_CACHE chooses another folder for it"
        ) from error
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded


def _compile(command: list[str], path: Path) -> None:
    """Build beside `path` and then rename, so that parallel runs never see half a file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        built = Path(folder, path.name)
        Path(folder, "tp_kinds.h").write_text(c_header())
        done = run_tool([*command, f"-I{folder}", *sorted(SOURCES.glob("*.c")), "-o", built])
        if done.returncode:
            raise ToolError(f"{command[0]} cannot build the streaming validator: {done.stderr}")
        built.replace(path)
