"""Runs array loops as plain Python on small inputs, and through numba on large ones.

Loading numba takes longer than a small table does. A kernel may call the other functions of its
own module, and no others: numba's cache notices changes to that one file only.
"""

import contextlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

from tallyproof.base.cache import checksum

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled_if(large: bool, kernel: Kernel) -> Kernel:
    """`kernel`, compiled if the input is `large`."""
    return cast(Kernel, _compile(kernel)) if large else kernel


@cache
def _compile(kernel: Callable[..., Any]) -> object:
    import numba

    _register_helpers(kernel.__module__)
    compiled = numba.njit(cache=True, nogil=True, error_model="numpy")(kernel)
    _spare_the_compiler(compiled)
    folder = Path(compiled.stats.cache_path)
    stored = f"{kernel.__module__.rpartition('.')[2]}.{kernel.__qualname__}-*.nb[ic]"
    for file in folder.glob(stored):
        _discard_unless_sealed(file)

    def run(*arguments: object) -> object:
        misses = compiled.stats.cache_misses.total()
        try:
            return compiled(*arguments)
        finally:
            if compiled.stats.cache_misses.total() > misses:
                for file in folder.glob(stored):
                    _seal(file)

    return run


def _spare_the_compiler(compiled: Any) -> None:
    """numba imports all of its compiler before it reads its cache, which takes three times as long
    as the rest of loading. Cached code needs only the runtime, and compiling imports for itself.
    These names are private to numba, so a release without them loads the slow way."""
    with contextlib.suppress(AttributeError, ImportError):
        from numba.core.runtime import rtsys

        rtsys.initialize(compiled.targetctx)
        compiled._cache.load_overload = compiled._cache._load_overload


def _seal(file: Path) -> None:
    """Keep a checksum beside a file of numba's, which would run damaged code unawares."""
    with contextlib.suppress(OSError):  # then it is compiled again next time
        Path(f"{file}.sha256").write_text(checksum(file))


def _discard_unless_sealed(file: Path) -> None:
    with contextlib.suppress(OSError):
        if Path(f"{file}.sha256").read_bytes() == checksum(file).encode():
            return
    file.unlink(missing_ok=True)


@cache
def _register_helpers(module: str) -> None:
    from numba.extending import register_jitable

    for value in list(vars(sys.modules[module]).values()):
        if isinstance(value, FunctionType) and value.__module__ == module:
            # Helpers allocate nothing, so they need not count references to their arrays. `_nrt` is
            # private to numba, but without it the static proof of DHFR takes 1.4 times as long.
            register_jitable(error_model="numpy", _nrt=False, forceinline=True)(value)
