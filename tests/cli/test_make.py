"""What `make` does before it installs anything."""

import shutil
import subprocess
import sys

import pytest

from support.command import ROOT


@pytest.fixture
def make(tmp_path):
    for name in "Makefile", "install-tools.sh", "pyproject.toml":
        shutil.copy(ROOT / name, tmp_path)

    def run(*arguments):
        return subprocess.run(["make", *arguments], cwd=tmp_path, capture_output=True, text=True)

    return run


def old_python(path):
    """This Python, as far as `-c` goes, but it says that it is 3.10."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pretend = "import sys; sys.version_info = 3, 10, 12; exec(sys.argv[2])"
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{pretend}" "$@"\n')
    path.chmod(0o755)
    return path


@pytest.mark.parametrize(("name", "found"), [("old", "is 3.10"), ("absent", "is not installed")])
def test_an_unfit_python_is_named_and_leaves_nothing(name, found, make, tmp_path):
    old_python(tmp_path / "old")
    done = make(f"PYTHON={tmp_path / name}")
    assert done.returncode != 0 and not (tmp_path / ".venv").exists()
    assert all(words in done.stderr for words in ("3.11 or later", found, "make PYTHON="))


@pytest.mark.slow
def test_a_venv_of_an_old_python_is_made_anew_and_a_good_one_is_kept(make, tmp_path):
    (tmp_path / "install-tools.sh").write_text('[ "$1" = python3-venv ]')  # then set-up stops
    stale = old_python(tmp_path / ".venv/bin/python")
    make("setup", f"PYTHON={sys.executable}")
    assert stale.is_symlink()
    (tmp_path / ".venv/mine").touch()
    make("setup", f"PYTHON={sys.executable}")
    assert (tmp_path / ".venv/mine").exists()


@pytest.mark.parametrize(("target", "coq"), [("all", False), ("test", True), ("generated", True)])
def test_coq_is_installed_only_where_it_is_needed(target, coq, make):
    lines = make("--dry-run", target).stdout.splitlines()
    packages = {word for line in lines if "install-tools.sh" in line for word in line.split()}
    assert "ocaml" in packages and ("coq" in packages) == coq
