"""An operation cannot be half added."""

import os
import shutil
import subprocess
import sys
from typing import get_args

import pytest

from support.command import ROOT
from support.tables import read, send, table, wait
from support.traces import trace_text
from tallyproof.check import check, check_with_certificate
from tallyproof.counterexample import confirm
from tallyproof.engines import apalache, tlc
from tallyproof.engines.instance import ROOT as MODULE
from tallyproof.engines.instance import Instance
from tallyproof.errors import InputError
from tallyproof.generator.enums import c_header
from tallyproof.generator.project import Origin, project_files
from tallyproof.model import rewrite
from tallyproof.table import Op
from tallyproof.table.events import Event
from tallyproof.table.kinds import OPERATIONS
from tallyproof.table.ops import BaseOp
from tallyproof.timing.estimate import estimate
from tallyproof.tools.tlc import run_tlc
from tallyproof.trace.validate import validate
from tallyproof.verified import recheck, run_checker

SAFE = table(
    {"a": [send("b", "n", "x"), wait("back")], "b": [wait("n"), read("x"), send("a", "back")]}
)


class Scribble(BaseOp, frozen=True):
    buffer: str


HALF_ADDED = rewrite(SAFE, "b", lambda ops: [*ops, Scribble("x")])


def certificate():
    return check_with_certificate(SAFE, certify=False)[1]


@pytest.mark.parametrize(
    "use",
    [
        lambda t, _: check(t),
        lambda t, _: check(t, "static", certify=False),
        lambda t, _: tlc.check(t),
        lambda t, _: apalache.check(t, 3),
        lambda t, _: recheck(t, certificate()),
        lambda t, _: confirm(t, []),
        lambda t, _: estimate(t),
        lambda t, _: project_files(t, Origin("", False)),
        lambda t, trace: validate(t, trace, "stream"),
        lambda t, trace: validate(t, trace, "tlc"),
    ],
)
def test_an_operation_that_is_only_in_the_schema_is_refused(use, tmp_path):
    (tmp_path / "trace").write_bytes(trace_text([Event("inject", "a", 0, 0)]))
    with pytest.raises(InputError, match=r"clients\.b: the machine has no operation Scribble"):
        use(HALF_ADDED, tmp_path / "trace")


def test_the_verified_checker_is_not_given_it():
    with pytest.raises(ValueError, match="not in tuple"):
        run_checker(HALF_ADDED, certificate())


def test_the_specification_refuses_a_kind_that_it_has_no_action_for():
    instance = Instance(SAFE)
    modules = instance.modules("Machine")
    modules["Table"] = modules["Table"].replace('"read"', '"scribble"')
    assert run_tlc(modules, MODULE, instance.config("SPECIFICATION Spec")).status == "assumption"


def test_every_operation_of_the_schema_has_a_number():
    assert sorted(kind.__struct_config__.tag for kind in get_args(Op)) == sorted(OPERATIONS)


@pytest.mark.parametrize("added", [False, True])
def test_c_does_not_compile_with_a_kind_that_it_lacks(added, tmp_path):
    header = c_header().replace("COMPUTE,\n", "COMPUTE,\nTP_NEW,\n" if added else "COMPUTE,\n", 1)
    header = header.replace("TP_DO_COMPUTE,", "TP_DO_COMPUTE, TP_DO_NEW,") if added else header
    (tmp_path / "tp_kinds.h").write_text(header)
    flags = ["-std=c11", "-fsyntax-only", "-Werror=switch-enum", f"-I{tmp_path}"]
    source = ROOT / "checker/tallyproof/generator/runtime/clients.c"
    done = subprocess.run(["cc", *flags, source], capture_output=True)
    assert (done.returncode != 0, b"NEW" in done.stderr) == (added, added)


@pytest.fixture
def package(tmp_path):
    shutil.copytree(
        ROOT / "checker", tmp_path / "checker", ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    return tmp_path / "checker/tallyproof"


def run_in(package, *command):
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    return subprocess.run(
        command, cwd=package.parents[1], env=environment, capture_output=True, text=True
    )


def add_to_schema(package):
    ops = package / "table/ops.py"
    new = "class Scribble(BaseOp, frozen=True):\n    buffer: str\n\n\nOp = Scribble | "
    ops.write_text(ops.read_text().replace("Op = ", new, 1))


def test_the_command_refuses_it_in_json(package):
    add_to_schema(package)
    file = package / "table.json"
    file.write_text(
        '{"format": 1, "clients": {"a": {"steps": [[{"op": "scribble", "buffer": "x"}]]}}}'
    )
    done = run_in(
        package, sys.executable, "-c", "from tallyproof.cli.main import main; main()", "check", file
    )
    assert (done.returncode, "the machine has no operation" in done.stderr) == (2, True)


@pytest.mark.slow
def test_mypy_names_the_places_that_lack_it(package):
    add_to_schema(package)
    said = run_in(package, sys.executable, "-m", "mypy", "checker").stdout
    assert "table/effects.py" in said
    assert "verified/encode.py" in said


def test_an_import_from_a_higher_layer_is_caught(package):
    (package / "table/upward.py").write_text("import tallyproof.check\n")
    done = run_in(
        package, os.path.join(os.path.dirname(sys.executable), "lint-imports"), "--no-cache"
    )
    assert done.returncode == 1
    assert "tallyproof.table is not allowed to import tallyproof.check" in done.stdout
