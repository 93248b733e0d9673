"""Searches on other processes: of this machine, and of a Dask cluster on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial

import pytest

from support.command import PROGRAM, ROOT, tallyproof, tallyproof_json
from support.litmus import FOLDER
from support.plan_checks import saved
from support.xml_plans import ring_all_reduce
from tallyproof.base import jobs
from tallyproof.base.deadline import OutOfTime, alarm
from tallyproof.changes.sweep import run_sweep

RING = ROOT / "models/minimal/model.toml"


def timeless(answer):
    return [line for line in json.dumps(answer, indent=0).splitlines() if 'seconds":' not in line]


def test_a_job_that_loses_its_process_is_run_again_and_then_fails(tmp_path, monkeypatch):
    def dies_once():
        if not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return "done"

    monkeypatch.setattr(jobs, "width", lambda: 2)
    work = {"once": dies_once, "always": lambda: os._exit(9), "bug": lambda: 1 // 0}
    done = jobs.run_jobs(work, True, print, lambda name, reason: reason)
    assert done["once"] == "done"
    assert "killed twice" in done["always"]
    assert "ZeroDivisionError" in done["bug"]


def test_a_value_whose_check_fails_is_unknown(monkeypatch):
    def measure(table):
        return {"verdict": "proved"} if len(table.clients) == 3 else os._exit(9)

    monkeypatch.setattr(jobs, "width", lambda: 2)
    sweep = run_sweep(RING, [], "torus=4,3,0", measure)
    assert [row["verdict"] for row in sweep.rows] == ["unknown", "proved", "error"]


def test_a_time_limit_that_is_swallowed_comes_again():
    with pytest.raises(OutOfTime), alarm(0.01):
        try:
            time.sleep(60)
        except OutOfTime:
            time.sleep(60)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A scheduler's address, and its two workers, which stand in an empty folder."""
    with cluster_in(tmp_path_factory.mktemp("cluster"), workers=2) as (address, started):
        yield address, started[1:]


@contextmanager
def cluster_in(folder, workers):
    """The address, and the processes: first the scheduler."""
    import distributed

    start = partial(subprocess.Popen, cwd=folder, stderr=subprocess.DEVNULL)
    local = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"
    dask, file = PROGRAM.with_name("dask"), folder / "scheduler.json"
    worker = dask, "worker", *local, "--scheduler-file", file, "--nthreads", "1", "--no-nanny"
    started = [start([dask, "scheduler", *local, "--port", "0", "--scheduler-file", file])]
    try:
        started += (start(worker) for _ in range(workers))
        with distributed.Client(scheduler_file=file, timeout=300) as client:
            if workers:
                client.wait_for_workers(workers, timeout=300)
        yield json.loads(file.read_text())["address"], started
    finally:
        for process in started:
            process.kill()
            process.wait()


@pytest.mark.slow
def test_a_cluster_gives_the_same_answers_and_outlives_a_worker(cluster, tmp_path, monkeypatch):
    from tallyproof import cluster as module

    address, workers = cluster
    shutil.copytree(ROOT / "models/collectives", tmp_path / "sum")
    shutil.copy(ROOT / "models/machines/anton.toml", tmp_path / "mine.toml")
    (tmp_path / "many").mkdir()
    saved(ring_all_reduce(), tmp_path / "many")
    shutil.copy(FOLDER / "migration-no-polling.json", tmp_path / "many/jam.json")
    small = "sum/allreduce.toml --set items=8"
    for command in (
        f"check {small} --sweep torus=0,2,3",
        f"estimate {small} --sweep torus=2,3 --machine mine.toml",
        f"mutate {small} --set torus=3 --packets",
        f"shrink {FOLDER / 'migration.json'}",
        "fix many/jam.json",
        "check many",
    ):
        here, there = (
            tallyproof_json(*command.split(), *option, cwd=tmp_path)
            for option in ((), ("--cluster", address))
        )
        assert "not done" not in json.dumps(there)
        assert timeless(here) == timeless(there), command

    doomed = workers[0].pid

    def job(number):
        time.sleep(0.2)
        return os.kill(doomed, signal.SIGKILL) if os.getpid() == doomed else number

    def failing(work):
        return jobs.run_jobs(work, False, print, lambda name, reason: reason)

    with module.on_cluster(address):
        assert list(failing({str(n): partial(job, n) for n in range(8)}).values()) == [*range(8)]
        assert workers[0].wait(60) == -signal.SIGKILL
        assert "ZeroDivisionError" in failing({"bug": lambda: 1 // 0})["bug"]
        monkeypatch.setattr(module, "_release", lambda: "another")
        assert "another version" in failing({"job": int})["job"]
        workers[1].kill()
        monkeypatch.setattr(module, "PATIENCE", 0)
        assert "no worker" in failing({"job": int})["job"]


@pytest.mark.slow
def test_a_cluster_without_workers_or_that_loses_its_scheduler_leaves_checks_unknown(tmp_path):
    with cluster_in(tmp_path, workers=0) as (address, (scheduler,)):
        jam = FOLDER / "migration-no-polling.json"
        done = tallyproof("fix", jam, "--cluster", address, "--timeout", "5")
        assert "not done: the cluster has had no worker for 5 s" in done.stderr
        command = [PROGRAM, "mutate", RING, "--cluster", address, "--json"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as search:
            assert any(b"which has no worker" in line for line in search.stderr)
            scheduler.terminate()
            errors, answer = search.stderr.read().decode(), json.load(search.stdout)
    assert "scheduler was lost" in errors and "Traceback" not in errors
    assert {it["conclusion"] for it in answer["findings"]} == {"unknown"}


def test_a_cluster_needs_an_address():
    done = tallyproof("mutate", RING, "--cluster", " ")
    assert (done.returncode, "expected a scheduler's address" in done.stderr) == (2, True)


def test_without_dask_the_error_says_how_to_get_it():
    hide = "import sys, tallyproof.cli.main as m; sys.modules['distributed'] = None; m.main()"
    command = [sys.executable, "-c", hide, "mutate", RING, "--cluster", ""]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, "[cluster]" in done.stderr) == (2, True)
