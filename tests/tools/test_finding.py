"""Which Java and which Apalache are used, and how they are started."""

import zipfile

import pytest

from tallyproof.cli.doctor import survey
from tallyproof.errors import ToolError
from tallyproof.tools import apalache, java


def script(path, body):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


def runtime(home, version):
    return script(home / "bin" / "java", f"echo 'openjdk version \"{version}\"' >&2")


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch, cache):
    monkeypatch.setenv("PATH", str(tmp_path / "path" / "bin"))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setattr(java, "SYSTEM_RUNTIMES", tmp_path / "jvm")


def test_no_java():
    with pytest.raises(ToolError, match="none was found; install one"):
        java.find_java()


def test_the_first_java_that_is_new_enough(tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path / "home"))
    at_home = runtime(tmp_path / "home", "1.8.0_402")
    on_path = runtime(tmp_path / "path", "17.0.2")
    of_system = runtime(tmp_path / "jvm" / "new", "unread")
    (tmp_path / "jvm" / "new" / "release").write_text('JAVA_VERSION="21.0.1"\n')
    assert [java.find_java(v) for v in (8, 9, 17, 18, 21)] == [
        at_home,
        on_path,
        on_path,
        of_system,
        of_system,
    ]
    with pytest.raises(ToolError, match="Java 25 or later is needed, and the newest here is 21"):
        java.find_java(25)


def test_no_apalache():
    with pytest.raises(ToolError, match="doctor --install apalache"):
        apalache.run_apalache({}, "M", [])


def test_apalache_home_then_path_then_cache(tmp_path, monkeypatch, cache):
    cached = script(cache / f"apalache-{apalache.VERSION}.jar", "")
    assert apalache.installed_apalache() == cached
    launcher = script(tmp_path / "path" / "bin" / "apalache-mc", "")
    assert apalache.installed_apalache() == launcher
    monkeypatch.setenv("APALACHE_HOME", str(tmp_path / "home"))
    with pytest.raises(ToolError, match="APALACHE_HOME"):
        apalache.installed_apalache()
    jar = script(tmp_path / "home" / "lib" / "apalache.jar", "")
    assert apalache.installed_apalache() == jar


def test_the_pinned_apalache_needs_a_newer_java(tmp_path, cache):
    script(cache / f"apalache-{apalache.VERSION}.jar", "")
    runtime(tmp_path / "path", "17")
    with pytest.raises(ToolError, match="Java 21 or later"):
        apalache.run_apalache({}, "M", [])


@pytest.mark.parametrize(
    "damage", [lambda data: data[:-40], lambda data: data.replace(b"sound", b"wound")]
)
def test_a_damaged_apalache_is_neither_run_nor_called_found(tmp_path, cache, damage):
    runtime(tmp_path / "path", "21")
    jar = script(cache / f"apalache-{apalache.VERSION}.jar", "")
    with zipfile.ZipFile(jar, "w") as archive:
        archive.writestr("Main.class", "sound")
    assert next(tool for tool in survey() if tool.name == "apalache").found
    jar.write_bytes(damage(jar.read_bytes()))
    assert "is damaged" in next(tool for tool in survey() if tool.name == "apalache").remedy
    with pytest.raises(ToolError, match=r"is damaged.*doctor --install apalache"):
        apalache.run_apalache({}, "M", [])


def test_a_launcher_is_told_to_send_no_statistics(tmp_path):
    runtime(tmp_path / "path", "21")
    body = 'read choice < .tlaplus/esc.txt; echo "$choice $JVM_ARGS"; exit 1'
    script(tmp_path / "path" / "bin" / "apalache-mc", body)
    with pytest.raises(ToolError) as failure:
        apalache.run_apalache({}, "M", [])
    assert "NO_STATISTICS -Duser.home=. " in str(failure.value)
    assert "-Djdk.net.hosts.file=" in str(failure.value)
