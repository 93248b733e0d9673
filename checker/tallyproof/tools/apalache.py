"""Finding or installing Apalache, and running it."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from tallyproof.base.output import atomic_file
from tallyproof.base.process import run_tool
from tallyproof.errors import ToolError
from tallyproof.resources import cache_dir
from tallyproof.tools.download import chunks, download
from tallyproof.tools.java import find_java, prepare_run

VERSION = "0.62.1"
JAVA_VERSION = 21  # what that release needs
RELEASES = "https://github.com/apalache-mc/apalache/releases/download"
_OLDEST_JAVA = 17  # enough for 0.61, which APALACHE_HOME may name
_JAR = "lib/apalache.jar"
_LAUNCHER = "apalache-mc"
_NOISE = ("#", "PASS", "WARNING")
_OUTCOME = re.compile(r"The outcome is: (\w+)")


class ApalacheOutcome(msgspec.Struct, frozen=True, kw_only=True):
    """How a run of Apalache ended, unless it failed: that raises `ToolError`."""

    status: Literal["passed", "violated", "timeout"]
    message: str = ""
    trace: tuple[dict[str, Any], ...] = ()  # each state's variables; may be absent if violated


def installed_apalache() -> Path | None:
    """Apalache's jar, or failing that its launcher: in APALACHE_HOME, on PATH, or in the cache."""
    if home := os.environ.get("APALACHE_HOME"):
        launcher = Path(home).resolve() / "bin" / _LAUNCHER
    elif on_path := shutil.which(_LAUNCHER):
        launcher = Path(on_path).resolve()
    else:
        return _cached_jar() if _cached_jar().is_file() else None
    for path in (launcher.parent.parent / _JAR, launcher):
        if path.is_file():
            return path
    raise ToolError(f"APALACHE_HOME: {home} has neither {_JAR} nor bin/{_LAUNCHER}")


def install_apalache() -> Path:
    """Fetch the pinned release, check it against its published checksum, and keep its jar.

    TALLYPROOF_APALACHE_URL names a mirror of the project's releases.
    """
    import tarfile

    release = f"{(os.environ.get('TALLYPROOF_APALACHE_URL') or RELEASES).rstrip('/')}/v{VERSION}"
    asset = f"apalache-{VERSION}.tgz"
    checksums = b"".join(chunks(f"{release}/sha256sum.txt")).decode(errors="replace")
    listed = re.search(rf"^([0-9a-f]{{64}}) [ *]{re.escape(asset)}\s*$", checksums, re.MULTILINE)
    if listed is None:
        raise ToolError(f"{release}/sha256sum.txt: no checksum for {asset}")
    with tempfile.TemporaryDirectory(prefix="tallyproof-apalache-") as folder:
        archive = Path(folder) / asset
        download(f"{release}/{asset}", listed[1], archive)
        try:
            with tarfile.open(archive) as contents:
                jar = contents.extractfile(f"apalache-{VERSION}/{_JAR}")
                if jar is None:
                    raise KeyError(_JAR)
                with atomic_file(_cached_jar()) as stream:
                    shutil.copyfileobj(jar, stream)
        except (tarfile.TarError, KeyError, EOFError):
            raise ToolError(f"{release}/{asset}: not an archive that holds {_JAR}") from None
    return _cached_jar()


def find_apalache_java() -> Path:
    """A runtime for the pinned release if there is one, or else for an earlier release."""
    try:
        return find_java(JAVA_VERSION)
    except ToolError as error:
        if installed_apalache() in (None, _cached_jar()):
            raise ToolError(f"Apalache {VERSION}: {error}") from None
        return find_java(_OLDEST_JAVA)


def refuse_damaged(tool: Path) -> None:
    """Test the jar in the cache against the checksums of its members, which Java does not."""
    import zipfile

    if tool != _cached_jar():
        return
    try:
        with zipfile.ZipFile(tool) as jar:
            intact = jar.testzip() is None
    except Exception:  # it raises many kinds
        intact = False
    if not intact:
        raise ToolError(f"{tool} is damaged: run `tallyproof doctor --install apalache`")


def run_apalache(
    modules: Mapping[str, str],
    root: str,
    arguments: Sequence[str],
    *,
    config: str | None = None,
    timeout: float | None = None,
) -> ApalacheOutcome:
    """Run `apalache-mc check` with `arguments` on module `root`, in a folder of its own."""
    tool = installed_apalache()
    if tool is None:
        raise ToolError(
            "Apalache is missing: run `tallyproof doctor --install apalache`, or set APALACHE_HOME"
        )
    java = find_apalache_java()
    refuse_damaged(tool)
    with tempfile.TemporaryDirectory(prefix="tallyproof-apalache-") as name:
        folder = Path(name)
        options = prepare_run(folder, modules, tool)
        options += ["-Xmx4g", "-XX:TieredStopAtLevel=1"]
        if config is not None:
            (folder / f"{root}.cfg").write_text(config, encoding="utf-8")
            arguments = [f"--config={root}.cfg", *arguments]
        environment = {}
        if tool.suffix == ".jar":
            command = [str(java), *options, "-XX:+UseSerialGC", "-jar", "tool.jar"]
        else:
            command = [str(tool)]
            path = os.pathsep.join([str(java.parent), *os.get_exec_path()])
            environment = {"JVM_ARGS": " ".join(options), "TMPDIR": "tmp", "PATH": path}
        command += ["check", "--out-dir=out", "--run-dir=run", *arguments, f"{root}.tla"]
        try:
            finished = run_tool(command, cwd=folder, env=environment, timeout=timeout)
        except subprocess.TimeoutExpired:
            return ApalacheOutcome(
                status="timeout", message=f"Apalache gave no answer in {timeout:.3g} s"
            )
        itf = folder / "run" / "violation.itf.json"
        return parse_outcome(
            finished.returncode,
            finished.stdout + finished.stderr,
            itf.read_text(encoding="utf-8") if itf.is_file() else None,
        )


def parse_outcome(exit_code: int, output: str, itf: str | None) -> ApalacheOutcome:
    """Exit 0 alone is no pass: a spec with no executions exits 0 too."""
    outcome = _OUTCOME.findall(output)
    if (exit_code, outcome) == (0, ["NoError"]):
        return ApalacheOutcome(status="passed")
    if (exit_code, outcome) == (12, ["Error"]):
        try:
            return ApalacheOutcome(status="violated", trace=_states(itf) if itf else ())
        except (ValueError, KeyError, TypeError) as error:
            raise ToolError(f"Apalache's trace is not ITF: {error!r}") from None
    if "UnsupportedClassVersionError" in output:
        raise ToolError(f"this Apalache needs Java {JAVA_VERSION} or later")
    lines = [line for line in output.splitlines() if line and not line.startswith(_NOISE)]
    words = "\n".join(re.sub(r"\s+[EIW]@[\d:.]+$", "", line) for line in lines[-15:])
    raise ToolError(f"Apalache exited with {exit_code}: {words[-2000:]}")


def _states(itf: str) -> tuple[dict[str, Any], ...]:
    from itf_py import trace_from_json

    return tuple(state.values for state in trace_from_json(json.loads(itf)).states)


def _cached_jar() -> Path:
    return cache_dir().absolute() / f"apalache-{VERSION}.jar"
