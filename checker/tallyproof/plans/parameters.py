"""What `--set` can say about a plan's call, its caller and its executor."""

import re
from collections.abc import Mapping
from typing import Annotated, get_type_hints

import msgspec

from tallyproof.base.limits import MAX_COUNT
from tallyproof.errors import InputError, blaming

Positive = Annotated[int, msgspec.Meta(ge=1, le=MAX_COUNT)]
UNITS = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}
SIZES = ("bytes", "payload")


class Parameters(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """None leaves the choice to the plan. docs/plans.md explains each."""

    bytes: Positive | None = None
    inplace: bool | None = None
    barrier_before: bool = False
    barrier_after: bool = False
    resident_blocks: Positive | None = None
    # MSCCL and RCCL.
    payload: Positive | None = None
    in_flight: Positive | None = None
    send_barrier: bool = True
    # MSCCL++.
    ordered_stores: bool = False
    same_half: bool = False
    quirks: bool = True
    iterations: Positive | None = None


def parse_parameters(settings: Mapping[str, str]) -> Parameters:
    types, values = get_type_hints(Parameters, include_extras=True), {}
    for name, text in settings.items():
        if name not in types:
            known = ", ".join(sorted(types))
            raise InputError(f"--set {name}={text}: a plan has no such parameter, only {known}")
        value: object = text
        if name in SIZES and (size := re.fullmatch(r"(\d{1,20}) *([KMGT]iB|B)?", text)):
            value = int(size[1]) * UNITS[size[2] or "B"]
        elif name in SIZES:
            raise InputError(f"--set {name}={text}: expected a size, such as 4096 or 512MiB")
        with blaming(f"--set {name}={text}", msgspec.ValidationError):
            values[name] = msgspec.convert(value, types[name], strict=False)
    return Parameters(**values)


def settings_of(parameters: Parameters) -> tuple[str, ...]:
    """Those that `parse_parameters` turns into these."""
    return tuple(setting(*it) for it in msgspec.to_builtins(parameters).items())


def size_text(size: int) -> str:
    """Exactly, in the largest unit that divides it."""
    unit = max((name for name, its in UNITS.items() if size % its == 0), key=UNITS.__getitem__)
    return f"{size // UNITS[unit]:,} {unit}" if size else "0 B"


def limit_text(most: int, multiple: int) -> str:
    """The greatest of some multiples, or the next if that is rounder."""
    return min(size_text(most), f"under {size_text(most + multiple)}", key=len)


def setting(name: str, value: object) -> str:
    return f"{name}={msgspec.json.encode(value).decode()}"
