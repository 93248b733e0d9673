"""Checking a model's parameters against what its protocol declares."""

import math
import typing
from types import SimpleNamespace
from typing import Any, Literal

import msgspec

from tallyproof.base.limits import MAX_NESTING
from tallyproof.errors import InputError, blaming
from tallyproof.model.config import Config, choices, toml_value
from tallyproof.table.ops import Positive
from tallyproof.table.torus import Torus

# Every model has these, whether or not it declares them.
BUILT_IN: dict[str, Any] = {
    "torus": Any,
    "counter_bits": Positive,
    "backpressure": Literal["network", "pair"],
}


def resolve(
    config: Config, settings: dict[str, str], declared: type | None, place: str
) -> tuple[Any, dict[str, Any], Torus]:
    """The parameters as the protocol takes them, as plain values, and the torus.

    `declared` is the protocol's `Parameters` class. Without one, the TOML that names the protocol
    declares the parameters, each with the type of its value.
    """
    if declared is None:
        own = {name: _type_of(value) for name, value in config.declared.items()}
    else:
        own = typing.get_type_hints(declared, include_extras=True)
    types = BUILT_IN | own | {"torus": Any}
    origins = config.origins | {name: f"--set {name}={text}" for name, text in settings.items()}
    values = {}
    for name, value in (config.parameters | settings).items():
        if name not in types:
            raise InputError(f"{origins[name]}: no parameter {name!r}; {choices(name, types)}")
        with blaming(f"{origins[name]}: parameter {name!r}", ValueError, msgspec.ValidationError):
            values[name] = _convert(value, types[name], typed=name not in settings)
    with blaming(f"{origins.get('torus', place)}: parameter 'torus'", ValueError):
        torus = Torus(values.get("torus", 1))
    values["torus"] = str(torus)
    if declared is None:
        return SimpleNamespace(**values), msgspec.to_builtins(values), torus
    with blaming(f"{place}: [parameters]", msgspec.ValidationError):
        parameters: Any = msgspec.convert({k: v for k, v in values.items() if k in own}, declared)
    values |= {name: getattr(parameters, name) for name in own}
    return parameters, msgspec.to_builtins(values), torus


def _type_of(value: object) -> Any:
    return type(value) if isinstance(value, bool | int | float | str) else Any


def _convert(value: Any, wanted: Any, typed: bool) -> Any:
    """Text from `--set` is read as TOML where that gives the wanted type, and else as text."""
    readings = [value] if typed else [toml_value(value), value]
    errors = []
    for reading in readings:
        try:
            _check_plain(reading, 0)
            return msgspec.convert(reading, wanted)
        except (ValueError, msgspec.ValidationError) as error:
            errors.append(error)
    if typing.get_origin(wanted) is Literal:
        raise ValueError(f"expected one of {', '.join(map(str, typing.get_args(wanted)))}")
    raise errors[0]


def _check_plain(value: object, depth: int) -> None:
    """Refuse what a table's JSON could not carry."""
    if depth > MAX_NESTING // 2:
        raise ValueError("the value is nested too deeply")
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"expected a finite number, got {value}")
    if isinstance(value, int) and abs(value) >= 2**63:
        raise ValueError("the number is too large")
    if isinstance(value, str):
        value.encode()
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            _check_plain(item, depth + 1)
