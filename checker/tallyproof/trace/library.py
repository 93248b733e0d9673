"""The C half of the streaming validator, compiled into the cache on first use."""

import ctypes
import os
import shlex
from ctypes import c_char_p, c_int, c_int64, c_void_p
from functools import cache
from pathlib import Path

from tallyproof.base.cache import Build
from tallyproof.errors import ToolError
from tallyproof.generator.enums import c_header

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
    files = {source.name: source.read_bytes() for source in sorted(SOURCES.glob("*.[ch]"))}
    files["tp_kinds.h"] = c_header().encode()
    units = [name for name in files if name.endswith(".c")]
    command = [*(shlex.split(os.environ.get("CC", "")) or ["cc"]), *FLAGS, "-I.", *units]
    path = Build("validator", command, files, "install a C compiler, or set CC").output()
    try:
        loaded = ctypes.CDLL(str(path))
    except OSError as error:
        raise ToolError(
            f"cannot load the streaming validator: {error}; "
            "TALLYPROOF_CACHE chooses another folder for it"
        ) from error
    for name, (result, arguments) in _SIGNATURES.items():
        function = getattr(loaded, name)
        function.restype, function.argtypes = result, arguments
    return loaded
