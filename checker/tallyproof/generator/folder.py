"""Writes generated files into a folder, all or none, and harms nothing else in it.

A manifest in the folder lists what was written, with hashes. Only a file that still matches it is
ever replaced or removed.
"""

import contextlib
import fcntl
import hashlib
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Literal

import msgspec

from tallyproof.base.process import uninterrupted
from tallyproof.errors import InputError

MANIFEST = "manifest.json"


class Manifest(msgspec.Struct, kw_only=True, omit_defaults=True):
    format: Literal[1]
    generator: Literal["tallyproof"]
    digest: str  # of the table
    notice: str = ""
    files: dict[str, str]  # relative path -> SHA-256


def write_folder(
    folder: Path,
    files: dict[str, bytes],
    digest: str,
    notice: str = "",
    manifest_name: str = MANIFEST,
) -> list[str]:
    """Make `folder` hold `files`. Returns the edited files of an earlier run that it has left."""
    hashes = {name: _hash(content) for name, content in files.items()}
    manifest = Manifest(
        format=1,
        generator="tallyproof",
        digest=digest,
        notice=notice,
        files=dict(sorted(hashes.items())),
    )
    files = {**files, manifest_name: msgspec.json.format(msgspec.json.encode(manifest)) + b"\n"}
    hashes[manifest_name] = _hash(files[manifest_name])
    try:
        with contextlib.ExitStack() as undo:
            _make_folder(folder, undo)
            with _locked(folder):
                changed, obsolete, left = _plan(folder, hashes, manifest_name)
                _exchange(folder, {name: files[name] for name in changed}, obsolete)
            undo.pop_all()
    except OSError as error:
        raise InputError(f"{folder}: cannot write: {error.strerror or error}") from error
    return left


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        with contextlib.suppress(OSError):  # some network file systems have no locks
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _found(folder: Path, name: str) -> str | None:
    """The hash of what is at a path: None if nothing is, and "" if it cannot be ours."""
    path = folder
    for part in PurePosixPath(name).parts:
        path /= part
        if path.is_symlink() or (path.exists() and path.is_dir() == (path == folder / name)):
            return ""
    if not path.exists():
        return None
    return _hash(path.read_bytes()) if path.is_file() else ""


def _written_before(folder: Path, manifest_name: str) -> dict[str, str]:
    found = _found(folder, manifest_name)
    if found is None:
        return {}
    try:
        text = (folder / manifest_name).read_bytes() if found else b""
        listed = msgspec.json.decode(text, type=Manifest).files
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise InputError(
            f"{folder / manifest_name}: tallyproof did not write this; "
            "move it, or choose another --out"
        ) from None
    for name in listed:
        if "\0" in name or {"", ".", ".."} & set(name.split("/")):
            raise InputError(f"{folder / manifest_name}: {name!r} is not a path inside the folder")
    return {**listed, manifest_name: found}


def _plan(
    folder: Path, hashes: dict[str, str], manifest_name: str
) -> tuple[list[str], list[str], list[str]]:
    """The files to write, those to remove, and those that are obsolete but edited."""
    before = _written_before(folder, manifest_name)
    changed, obsolete, left = [], [], []
    for name, wanted in hashes.items():
        found = _found(folder, name)
        if found is not None and found not in (wanted, before.get(name) or None):
            cause = "was changed after it was generated" if name in before else "is in the way"
            raise InputError(
                f"{folder / name} {cause}, and would be lost; move or delete it, "
                "or choose another --out"
            )
        if found != wanted:
            changed.append(name)
    for name in sorted(before.keys() - hashes.keys()):
        found = _found(folder, name)
        if found and found == before[name]:
            obsolete.append(name)
        elif found is not None:
            left.append(name)
    return changed, obsolete, left


def _make_folder(folder: Path, undo: contextlib.ExitStack) -> None:
    for path in reversed([path for path in (folder, *folder.parents) if not path.exists()]):
        path.mkdir(exist_ok=True)
        undo.callback(_quietly, path.rmdir)


def _quietly(action: Callable[[], object]) -> None:
    with contextlib.suppress(OSError):
        action()


def _exchange(folder: Path, changed: dict[str, bytes], obsolete: list[str]) -> None:
    """Write everything aside first. Then rename, which takes no time, and undo that if it fails."""
    if not changed and not obsolete:
        return
    with tempfile.TemporaryDirectory(prefix=".generating-", dir=folder) as aside:
        for index, content in enumerate(changed.values()):
            Path(aside, f"new{index}").write_bytes(content)
        with uninterrupted(), contextlib.ExitStack() as undo:
            for index, name in enumerate([*changed, *obsolete]):
                path, old = folder / name, Path(aside, f"old{index}")
                _make_folder(path.parent, undo)
                if path.exists():
                    path.rename(old)
                    undo.callback(_quietly, partial(old.rename, path))
                if name in changed:
                    Path(aside, f"new{index}").rename(path)
                    undo.callback(_quietly, path.unlink)
            undo.pop_all()
