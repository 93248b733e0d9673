"""A model's TOML, with the files that it extends and the `--set` overrides."""

import difflib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from tallyproof.base.limits import MAX_NESTING
from tallyproof.base.text import decode
from tallyproof.errors import InputError
from tallyproof.resources import bundled

MAX_TOML_BYTES = 2**20
BUNDLED = "bundled:"


class Reason(msgspec.Struct, forbid_unknown_fields=True):
    """Why a parameter has its value, though nobody published it."""

    reason: str
    alternatives: tuple[Any, ...] = ()


class _File(msgspec.Struct, forbid_unknown_fields=True):
    format: Literal[1] = 1
    extends: str | None = None
    protocol: str | None = None
    description: str | None = None
    hardware: dict[str, Any] = {}
    parameters: dict[str, Any] = {}
    assumptions: dict[str, str | Reason] = {}


class Config(msgspec.Struct):
    """A TOML file laid over those that it extends."""

    protocol: Path | None = None
    description: str = ""
    hardware: dict[str, Any] = {}
    parameters: dict[str, Any] = {}
    assumptions: dict[str, Reason] = {}
    origins: dict[str, str] = {}  # of each parameter, for errors
    declared: dict[str, Any] = {}  # by the file that named the protocol


def read_config(path: Path, children: tuple[Path, ...] = ()) -> Config:
    """Read `path`, which `children` extend."""
    if path.resolve() in (child.resolve() for child in children):
        circle = " -> ".join(map(str, (*children, path)))
        raise InputError(f"{children[-1]}: `extends` goes in a circle: {circle}")
    if len(children) > MAX_NESTING:
        raise InputError(f"{children[0]}: `extends` is nested more than {MAX_NESTING} deep")
    file = _parse(path, f"{children[-1]}: extends {path}" if children else str(path))
    config = Config()
    if file.extends is not None:
        config = read_config(_locate(file.extends, path), (*children, path))
    if file.protocol is not None:
        config.protocol = _locate(file.protocol, path)
        config.declared = config.parameters | file.parameters
    if file.description is not None:
        config.description = file.description
    config.hardware |= file.hardware
    config.parameters |= file.parameters
    config.origins |= dict.fromkeys(file.parameters, str(path))
    for name, why in file.assumptions.items():
        config.assumptions[name] = Reason(why) if isinstance(why, str) else why
    return config


def parse_settings(settings: Sequence[str]) -> dict[str, str]:
    """Split each KEY=VALUE. The last setting of a key stands."""
    if isinstance(settings, str | dict):
        raise InputError(f"settings: expected a list, such as ['torus=4x4x4'], got {settings!r}")
    pairs = [setting.partition("=") for setting in settings]
    for key, equals, _ in pairs:
        if not equals or not key.strip():
            raise InputError(f"--set {key}{equals}: expected KEY=VALUE, such as torus=4x4x4")
    return {key.strip(): value.strip() for key, _, value in pairs}


def toml_value(text: str) -> Any:
    """`text` as a TOML value, or else as itself."""
    if text.startswith("0x"):  # a torus with a size of 0, not a hexadecimal number
        return text
    try:
        values = msgspec.toml.decode(f"value = {text}")
    except (ValueError, RecursionError, msgspec.DecodeError):
        return {"true": True, "false": False}.get(text.lower(), text)
    return values["value"] if len(values) == 1 else text


def choices(name: str, known: Iterable[str]) -> str:
    """The end of a message about a `name` that is not among those `known`."""
    names = sorted(known)
    close = difflib.get_close_matches(name, names, n=1)
    if close:
        return f"did you mean {close[0]!r}?"
    if len(names) == 1:
        return f"there is only {names[0]!r}"
    return f"there are {', '.join(names) or 'none'}"


def _locate(name: str, within: Path) -> Path:
    if "\0" in name:
        raise InputError(f"{within}: {name!r} is not a file name")
    if name.startswith(BUNDLED):
        return bundled("models") / name.removeprefix(BUNDLED)
    return within.parent / name


def _parse(path: Path, place: str) -> _File:
    try:
        with path.open("rb") as stream:
            data = stream.read(MAX_TOML_BYTES + 1)
    except OSError as error:
        raise InputError(f"{place}: {error.strerror}") from None
    if len(data) > MAX_TOML_BYTES:
        raise InputError(f"{path}: a model's TOML may have at most {MAX_TOML_BYTES:,} bytes")
    try:
        values = msgspec.toml.decode(decode(data, path))
        for key in values:
            if key not in _File.__struct_fields__:
                raise InputError(
                    f"{path}: unknown key {key!r}; {choices(key, _File.__struct_fields__)} "
                    "(parameters go under [parameters])"
                )
        return msgspec.convert(values, _File)
    except (ValueError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: {error}") from None
    except RecursionError:
        raise InputError(f"{path}: values are nested too deeply") from None
