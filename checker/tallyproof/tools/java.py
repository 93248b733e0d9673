"""Finding a Java runtime, and keeping the TLA+ tools on it from reporting statistics."""

import os
import platform
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from pathlib import Path

from tallyproof.base.process import run_tool
from tallyproof.errors import ToolError

SYSTEM_RUNTIMES = Path("/usr/lib/jvm")
_VERSION = re.compile(r'(?:JAVA_VERSION=|version )"(?:1\.)?(\d+)')


def find_java(minimum: int = 11) -> Path:
    """The first runtime that is new enough: in JAVA_HOME, on PATH, then among the system's."""
    too_old = []
    for path in _candidates():
        version = _version(path)
        if version is None:
            continue
        if version >= minimum:
            return path
        too_old.append(version)
    found = f"the newest here is {max(too_old)}" if too_old else "none was found"
    package = "default-jre-headless" if minimum <= 11 else f"openjdk-{minimum}-jre-headless"
    raise ToolError(
        f"Java {minimum} or later is needed, and {found}; "
        f"install one (apt-get install {package}) or set JAVA_HOME"
    )


def prepare_run(folder: Path, modules: Mapping[str, str], jar: Path) -> list[str]:
    """Fill an empty folder for a run of `jar`, there named tool.jar; return the JVM's options.

    The folder is the tool's home and opts out of statistics. Apalache looks up the collector's
    name even so, so names resolve from a file that lacks it.
    All paths are relative, because Java decodes its
    arguments by the locale and would lose accents.
    """
    for name, text in modules.items():
        (folder / f"{name}.tla").write_text(text, encoding="utf-8")
    (folder / "tool.jar").symlink_to(jar)
    (folder / "tmp").mkdir()
    (folder / ".tlaplus").mkdir()
    (folder / ".tlaplus" / "esc.txt").write_text("NO_STATISTICS\n")
    (folder / "hosts").write_text(f"127.0.0.1 localhost {platform.node()}\n")
    return [
        "-Duser.home=.",
        "-Djava.io.tmpdir=tmp",
        "-Djdk.net.hosts.file=hosts",
        "-Duser.language=en",
        "-Xss64m",
        "-XX:-UsePerfData",
    ]


def _candidates() -> Iterator[Path]:
    if home := os.environ.get("JAVA_HOME"):
        yield Path(home).absolute() / "bin" / "java"
    if on_path := shutil.which("java"):
        yield Path(on_path).absolute()
        # The system's other runtimes stand in for one that is too old, not for a missing one.
        yield from sorted(SYSTEM_RUNTIMES.glob("*/bin/java"), reverse=True)


def _version(java: Path) -> int | None:
    """The major version. A runtime's `release` file, if it has one, spares a JVM start."""
    if not os.access(java, os.X_OK):
        return None
    release = java.resolve().parents[1] / "release"
    match = _VERSION.search(release.read_text(errors="replace")) if release.is_file() else None
    if match is None:
        try:
            match = _VERSION.search(run_tool([java, "-version"], timeout=60).stderr)
        except (ToolError, subprocess.TimeoutExpired):
            return None
    return int(match[1]) if match else None
