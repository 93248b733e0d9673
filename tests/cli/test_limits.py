"""Input past the limits, interruptions and full disks, each under a cap on memory and time."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest

from support.command import PROGRAM, ROOT, capped, tallyproof, tallyproof_json
from support.litmus import FOLDER
from support.tables import document, op, read, send, wait
from tallyproof.base import limits

DHFR, SMALL = ROOT / "models/anton/dhfr.toml", ROOT / "models/anton/small.toml"
CAPS = {"memory": 2**29, "seconds": 10}
ONE_THREAD = {**os.environ, "OPENBLAS_NUM_THREADS": "1"}  # each thread reserves memory


def check_capped(path, *arguments):
    return tallyproof_json("check", path, *arguments, preexec_fn=capped(**CAPS), env=ONE_THREAD)


def saved(tmp_path, clients, **keys):
    (tmp_path / "t.json").write_text(json.dumps(document(clients, **keys)))
    return tmp_path / "t.json"


@pytest.mark.parametrize(
    "setting", ["torus=999x999x999", "migration_interval=1000000000", "counter_bits=99999"]
)
def test_a_model_past_the_limits_is_refused(setting):
    code, result = check_capped(SMALL, "--set", setting)
    assert code == 2 and "limit" in result["message"]


@pytest.mark.parametrize(
    "text",
    [
        "namd/small atoms=1000000000000 box=[1e5,1e5,1e5]",
        "namd/small pencils=1000 grid=[1000,1000,1000]",
        "qsnet/stencil virtual=[1000,1000,1000]",
        "qsnet/alltoall torus=262144",
        "qsnet/broadcast torus=65536 k=1",
        "angara/desmos torus=64x64x32",
    ],
)
def test_the_other_machines_past_the_limits_are_refused(text):
    name, *settings = text.split()
    code, result = check_capped(ROOT / f"models/{name}.toml", *(f"--set={s}" for s in settings))
    assert code == 2 and "over the limit" in result["message"]


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "sparse.json").open("wb") as stream:
        stream.truncate(limits.MAX_FILE_BYTES + 1)
    code, result = check_capped(tmp_path / "sparse.json")
    assert code == 2 and "past the limit" in result["message"]


def test_a_period_past_the_limit_is_refused(tmp_path):
    steps = [[op("compute")]] * (limits.MAX_PERIOD + 1)
    code, result = check_capped(saved(tmp_path, {"a": {"steps": steps}}))
    assert code == 2 and "steps in a round" in result["message"]


def test_deep_nesting_is_refused(tmp_path):
    (tmp_path / "deep.json").write_text("[" * 1_000_000)
    code, result = check_capped(tmp_path / "deep.json")
    assert code == 2 and "nested" in result["message"]


@pytest.mark.parametrize(
    ("packets", "count", "lag", "code"),
    [
        (10**15, 10**15, 0, 0),
        (10**15, 10**15 - 1, 0, 1),
        (1, 10**15, 0, 1),
        (1, 1, 10**15, 1),
        (10**30, 1, 0, 2),
    ],
)
def test_huge_numbers_in_a_tiny_table(packets, count, lag, code, tmp_path):
    clients = {
        "a": [send("b", "n", "x", packets=packets), wait("ack")],
        "b": [wait("n", count), read("x", lag=lag), send("a", "ack")],
    }
    assert check_capped(saved(tmp_path, clients, counter_bits=64))[0] == code


def test_a_timeout_is_unknown_even_inside_a_model(tmp_path):
    (tmp_path / "spin.py").write_text("def protocol(node, p):\n    while True:\n        pass\n")
    (tmp_path / "spin.toml").write_text(
        'format = 1\nprotocol = "spin.py"\n[parameters]\ntorus = "2"\n'
    )
    for path in (tmp_path / "spin.toml", DHFR):
        code, result = check_capped(path, "--timeout", "0.3")
        assert (code, result["verdict"], result["evidence"]) == (3, "unknown", [])


@pytest.mark.parametrize("seconds", ["nan", "inf"])
def test_a_timeout_must_be_finite(seconds):
    code, result = check_capped(FOLDER / "gather.json", "--timeout", seconds)
    assert code == 2 and "--timeout" in result["message"]


def children(pid):
    listed = Path(f"/proc/{pid}/task/{pid}/children")
    return [int(child) for child in listed.read_text().split()] if listed.exists() else []


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_no_child_and_no_scratch(interrupt, tmp_path):
    arguments = [PROGRAM, "check", SMALL, "--set", "torus=1x1x2", "--engine", "tlc"]

    def prepare():
        capped(seconds=60)()
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a background job inherits it ignored

    env = {**os.environ, "TMPDIR": str(tmp_path)}
    with subprocess.Popen(arguments, env=env, stderr=subprocess.PIPE, preexec_fn=prepare) as run:
        while not (started := children(run.pid)) or not any(tmp_path.glob("*/*.tla")):
            assert run.poll() is None
            time.sleep(0.05)
        run.send_signal(interrupt)
        assert b"Traceback" not in run.communicate(timeout=60)[1]
    assert run.returncode == 130
    assert not any(Path(f"/proc/{child}").exists() for child in started)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("table", "option"), [("gather", "--certificate"), ("flag-unordered", "--counterexample")]
)
def test_a_full_disk_leaves_earlier_output_whole(table, option, tmp_path):
    (tmp_path / "out").write_text("earlier")
    arguments = "check", FOLDER / f"{table}.json", "--no-coq", option, tmp_path / "out"
    done = tallyproof(*arguments, preexec_fn=capped(**CAPS, file_bytes=100), env=ONE_THREAD)
    assert done.returncode == 2 and "cannot write" in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_a_full_standard_output_is_an_error():
    with open("/dev/full", "w") as full:
        arguments = [PROGRAM, "check", FOLDER / "gather.json", "--json"]
        done = subprocess.run(arguments, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (
        done.returncode == 2 and "No space left" in done.stderr and "Traceback" not in done.stderr
    )


def test_parallel_runs_share_an_empty_cache(tmp_path):
    env = {**os.environ, "TALLYPROOF_CACHE": str(tmp_path)}
    arguments = [PROGRAM, "check", FOLDER / "gather.json", "--json"]
    runs = [subprocess.Popen(arguments, env=env, stdout=subprocess.PIPE) for _ in range(3)]
    assert [json.loads(run.communicate()[0])["evidence"] for run in runs] == [["static", "coq"]] * 3
    assert len([path for path in tmp_path.rglob("*") if path.is_file()]) == 1
