"""Programs and libraries that are compiled on first use, and kept in the user's cache.

Each lies in a folder that is named after its contents, so damage shows before the file is run.
"""

import contextlib
import hashlib
import os
import platform
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tallyproof.base.process import run_tool
from tallyproof.errors import ToolError
from tallyproof.resources import cache_dir


class Build(NamedTuple):
    """What `command -o OUTPUT` makes, in a folder that holds `sources`."""

    stem: str
    command: Sequence[str]
    sources: Mapping[str, bytes]  # by file name
    if_no_compiler: str  # the remedy

    @property
    def name(self) -> str:
        """It differs between machines that may share a home folder but not a program."""
        machine = platform.system(), platform.machine(), platform.libc_ver()
        recipe = repr((machine, list(self.command), list(self.sources.items())))
        return f"{self.stem}-{hashlib.sha256(recipe.encode()).hexdigest()[:24]}"

    def cached(self) -> Path | None:
        """The output, if the cache has it intact."""
        for path in sorted(cache_dir().absolute().glob(f"*/{self.name}")):
            with contextlib.suppress(OSError):
                if checksum(path) == path.parent.name and os.access(path, os.X_OK):
                    return path
        return None

    def output(self) -> Path:
        """The output, compiled now unless the cache has it intact. Runs may overlap."""
        try:
            return self.cached() or self._compile()
        except OSError as error:
            raise ToolError(
                f"{error.filename or cache_dir()}: {error.strerror}; "
                "TALLYPROOF_CACHE chooses another folder"
            ) from error

    def _compile(self) -> Path:
        compiler, cache = shutil.which(self.command[0]), cache_dir().absolute()
        if compiler is None:
            raise ToolError(f"{self.command[0]} was not found; {self.if_no_compiler}")
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="build-", dir=cache) as scratch:
            for name, content in self.sources.items():
                Path(scratch, name).write_bytes(content)
            command = [os.path.abspath(compiler), *self.command[1:], "-o", "output"]
            run = run_tool(command, cwd=Path(scratch))
            built = Path(scratch, "output")
            if run.returncode != 0 or not built.is_file():
                said = run.stderr.strip()[-500:] or "it gave no reason"
                raise ToolError(f"{self.command[0]} cannot build the {self.stem}: {said}")
            if (other := self.cached()) is not None:  # a run beside this one was quicker
                return other
            path = cache / checksum(built) / self.name
            path.parent.mkdir(exist_ok=True)
            return built.replace(path)


def checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
