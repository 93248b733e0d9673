"""Runs array loops as plain Python on small inputs, and through numba on large ones.

Loading numba takes longer than a small table does. A kernel may call the other functions of its
own module, and no others: numba's cache notices changes to that one file only.
"""

import sys
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any, TypeVar, cast

Kernel = TypeVar("Kernel", bound=Callable[..., Any])


def compiled_if(large: bool, kernel: Kernel) -> Kernel:
    """`kernel`, compiled if the input is `large`."""
    return cast(Kernel, _compile(kernel)) if large else kernel


@cache
def _compile(kernel: Callable[..., Any]) -> object:
    import numba

    _register_helpers(kernel.__module__)
    return numba.njit(cache=True, nogil=True, error_model="numpy")(kernel)


@cache
def _register_helpers(module: str) -> None:
    from numba.extending import register_jitable

    for value in list(vars(sys.modules[module]).values()):
        if isinstance(value, FunctionType) and value.__module__ == module:
            # Helpers allocate nothing, so they need not count references to their arrays. `_nrt` is
            # private to numba, but without it the static proof of DHFR takes 1.4 times as long.
            register_jitable(error_model="numpy", _nrt=False, forceinline=True)(value)
