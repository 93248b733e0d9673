"""Builds and runs generated C quickly: each flavour of the runtime is compiled only once."""

import functools
import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import msgspec
import pytest

import tallyproof.generator
from tallyproof.base.process import run_tool
from tallyproof.generator.enums import c_header
from tallyproof.generator.lowering import Lowering
from tallyproof.generator.project import Origin, c_files
from tallyproof.machine.deadlock import stuck_clients
from tallyproof.machine.interpreter import Machine, Violation
from tallyproof.table.codec import digest, parse_table
from tallyproof.table.events import Event
from tallyproof.table.rules import check_rules

RUNTIME = Path(tallyproof.generator.__file__).parent / "runtime"
TRANSPORTS = {
    "simulator": ["simulator.c", "one_process.c"],
    "threads": ["threads.c", "one_process.c"],
    "mpi": [path.name for path in RUNTIME.glob("mpi*.c")],
}
STRICT = ["-std=c11", "-Wall", "-Wextra", "-Wpedantic", "-Werror", "-Iruntime"]
ASAN = ("-O1", "-g", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")
TSAN = ("-O1", "-g", "-fsanitize=thread")
# Open MPI on one machine, over shared memory, with more ranks than cores and perhaps as root.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",  # Open MPI 4
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",  # Open MPI 5
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "OMPI_MCA_oob_tcp_if_include": "lo",
}
needs_mpi = pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
EVERY_TRANSPORT = ["simulator", "threads", pytest.param("mpi", marks=needs_mpi)]


def table_of(clients, **keys):
    """A well-formed table from its JSON's values."""
    table = parse_table(json.dumps({"format": 1, "clients": clients, **keys}).encode())
    check_rules(table)
    return table


def kernel_of(hooks, start=""):
    """A table's `kernel`, from the C of its hooks and the body of `tp_kernel_start`."""
    source = f"""#include <stdio.h>
#include <string.h>
#include "tp_kernel.h"
{hooks}
void tp_kernel_start(const tp_run *run, const tp_self *self) {{ (void)run, (void)self; {start} }}
void tp_kernel_finish(const tp_run *run, const tp_self *self) {{ (void)run, (void)self; }}
int tp_kernel_report(const tp_run *run, const tp_result *results)
{{
    for (uint32_t client = 0; client < run->clients; client++)
        fwrite(results[client].data, 1, results[client].bytes, stdout);
    return 0;
}}
"""
    return {"files": {"hooks.c": source}, "sources": ["hooks.c"]}


def files_in(folder):
    """The contents of every file below a folder, by relative path."""
    return {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file()
    }


def _compile(transport, flags, arguments, folder):
    threads = ["-DTP_THREADS", "-pthread"] * (transport == "threads")
    compiler = "mpicc" if transport == "mpi" else "cc"
    done = run_tool([compiler, *STRICT, *threads, *flags, *arguments], cwd=folder, timeout=300)
    assert done.returncode == 0, done.stderr


@functools.cache
def _runtime(transport, flags):
    folder = tempfile.TemporaryDirectory(prefix="tallyproof-runtime-")
    Path(folder.name, "tp_kinds.h").write_text(c_header())
    others = {name for names in TRANSPORTS.values() for name in names} - {*TRANSPORTS[transport]}
    sources = [path for path in sorted(RUNTIME.glob("*.c")) if path.name not in others]
    _compile(transport, flags, ["-I.", "-c", *sources], folder.name)
    return folder


def build(table, folder, transport="simulator", flags=(), proved=False, unruly=False):
    """The path of the table's program. On MPI, only a `proved` table has a direct mode, and
    `unruly` delays and reorders every one-sided call."""
    for name, content in c_files(Lowering(table), Origin(digest(table), proved)).items():
        if not (name.startswith("runtime/") and name.endswith(".c")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    kernel = [f"kernel/{name}" for name in (table.kernel.sources if table.kernel else ["empty.c"])]
    objects = sorted(Path(_runtime(transport, flags).name).glob("*.o"))
    objects += [Path(__file__).with_name("unruly_mpi.c")] * (unruly and transport == "mpi")
    _compile(transport, flags, ["-o", transport, "schedule.c", *kernel, *objects, "-lm"], folder)
    return folder / transport


def modes(transport):
    """The options for each way of running a proved table."""
    return [["--mode", "direct"], ["--mode", "channels"]] if transport == "mpi" else [[]]


def run(program, *arguments, ranks=None, timeout=120):
    """Run a program, under mpirun if `ranks` is given."""
    launcher = ["mpirun", "-n", str(ranks)] if ranks else []
    if b"__tsan_init" in Path(program).read_bytes():  # it cannot cope with every random layout
        launcher = ["setarch", os.uname().machine, "-R"]
    command = [*launcher, program, *map(str, arguments)]
    return run_tool(command, env=MPI_ENVIRONMENT, timeout=timeout)


def outcome(done):
    """The kind of violation that a run reported, or "ok"."""
    kinds = re.findall(r"^([a-z-]+): ", done.stderr, re.MULTILINE)
    assert kinds and done.returncode == (kinds[0] != "ok"), done.stderr
    return kinds[0]


def check_against_interpreter(table, done, trace):
    """The trace must be an execution, and end as the program said. Returns `outcome(done)`."""
    said = outcome(done)
    events, in_flight = read_events(trace)
    seen, applied = "ok", 0
    try:
        machine = Machine(table)
        for event in events:
            applied += 1
            machine.apply(event)
    except Violation as violation:
        seen = violation.kind
    assert applied == len(events)
    if seen == "ok":
        assert in_flight == sum(map(sum, machine.network.values()))
        assert said == "ok" or (said == "deadlock" and stuck_clients(machine))
    else:  # one action may break two rules
        assert said not in ("ok", "deadlock")
    return said


def read_events(path):
    """A trace's events, and the packets in flight if it has an end record."""
    start, *lines = Path(path).read_bytes().splitlines()
    assert json.loads(start)["event"] == "start"
    ended = lines and lines[-1].startswith(b'{"event":"end"')
    in_flight = json.loads(lines.pop())["in_flight"] if ended else None
    return [msgspec.json.decode(line, type=Event) for line in lines], in_flight
