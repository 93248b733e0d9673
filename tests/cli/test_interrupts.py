"""Ctrl-C at the awkward moments: during an import, or where Python or a library would lose it."""

import os
import signal
import subprocess

import pytest

from support.command import PROGRAM
from support.litmus import FOLDER
from support.models import write_model

AT_IMPORT = """
import signal, sys

def interrupt(event, arguments):
    if event == "import" and arguments[0] == {module!r}:
        signal.raise_signal({number})

sys.addaudithook(interrupt)
"""


def run(*arguments, inherited=signal.SIG_DFL, **options):
    def inherit():
        signal.signal(signal.SIGINT, inherited)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may be run under `nohup`

    done = subprocess.run(
        [PROGRAM, *arguments],
        preexec_fn=inherit,
        capture_output=True,
        timeout=60,
        **options,
    )
    return done.returncode, done.stdout + done.stderr


def interrupted_at_import(folder, module, number=signal.SIGINT, **options):
    (folder / "sitecustomize.py").write_text(AT_IMPORT.format(module=module, number=int(number)))
    env = os.environ | {"PYTHONPATH": f"{folder}:{os.environ.get('PYTHONPATH', '')}"}
    return run("check", FOLDER / "gather.json", "--no-coq", env=env, **options)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
@pytest.mark.parametrize("module", ["typer", "msgspec", "numpy"])
def test_during_start_up(module, number, tmp_path):
    assert interrupted_at_import(tmp_path, module, number) == (130, b"")


def test_a_background_job_goes_on(tmp_path):
    assert interrupted_at_import(tmp_path, "typer", inherited=signal.SIG_IGN)[0] == 0


@pytest.mark.parametrize(
    "body",
    [
        """
        try:
            signal.raise_signal(signal.SIGINT)
        except KeyboardInterrupt:
            raise ImportError("as a half-imported library says")
        """,
        """
        weakref.finalize(set(), signal.raise_signal, signal.SIGINT)
        while True:
            pass
        """,
    ],
    ids=["made an error", "dropped in a finaliser"],
)
def test_an_interrupt_that_is_lost_on_its_way(body, tmp_path):
    model = write_model(tmp_path, body, after="import signal, weakref")
    assert run("check", model) == (130, b"")
