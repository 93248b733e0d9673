"""Build the testbench for a machine's widths, run its images, and validate the traces."""

import json
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Literal

import msgspec
import numpy as np

from tallyproof.base.cache import Build
from tallyproof.base.deadline import Deadline
from tallyproof.base.output import atomic_file
from tallyproof.base.process import run_tool
from tallyproof.errors import InputError, ToolError, blaming
from tallyproof.images.decode import decode
from tallyproof.images.folder import Images, images_folder
from tallyproof.images.sources import PACKAGE, sources
from tallyproof.images.words import MEMORIES
from tallyproof.load import read_images, read_input
from tallyproof.result import Kind
from tallyproof.table import Table, op_name
from tallyproof.table.codec import digest
from tallyproof.table.effects import all_effects
from tallyproof.table.rules import checked_flat
from tallyproof.trace.validate import validate
from tallyproof.trace.verdict import Engine

NODE, BENCH = "tallyproof_node.sv", "tallyproof_bench.sv"
MAX_NODES = 64  # Verilator's time and memory grow with each
Verdict = Literal["valid", "rejected", "unknown"]
EXIT_CODES: dict[Verdict, int] = {"rejected": 1, "unknown": 3, "valid": 0}  # the worst first
_ENDING = re.compile(r"^bench: (finished|stuck|gave up)$", re.MULTILINE)
_FAILURE = re.compile(r"^.*%(Error|Fatal).*$", re.MULTILINE)


class Run(msgspec.Struct, frozen=True, kw_only=True):
    seed: int
    verdict: Verdict
    message: str
    kind: Kind | None = None
    events: int = 0  # that the validator accepted
    line: int | None = None  # of the trace


class Simulation(msgspec.Struct, frozen=True, kw_only=True):
    format: Literal[1] = 1
    verdict: Verdict  # the worst
    digest: str  # of the images, as `check` gives it
    runs: tuple[Run, ...]


def bench_sources(images: Images, extra: Sequence[Path] = ()) -> dict[str, bytes]:
    """In the order of compilation. An `extra` file with a bundled one's name replaces it."""
    files = {PACKAGE: sources(images.widths)[PACKAGE].encode()}
    files |= {name: Path(__file__).with_name(name).read_bytes() for name in (NODE, BENCH)}
    for number, path in enumerate(extra):
        name = f"{number}_{re.sub(r'[^A-Za-z0-9_]', '_', path.stem)}.sv"
        files[path.name if path.name in (NODE, BENCH) else name] = read_input(path)
    return files


class Bench:
    """Images, and the testbench that runs them. One build serves all images of the same widths
    and about as many nodes."""

    def __init__(self, path: Path, extra: Sequence[Path] = ()) -> None:
        if (folder := images_folder(path)) is None:
            raise InputError(f"{path}: not a folder of images; `generate` writes one as DIR/images")
        with blaming(folder):
            self.folder, self.images = folder, read_images(folder)
            self.table = decode(self.images)
            checked_flat(self.table)
            _check_runnable(self.table, self.images.torus.size)
        self.sources = bench_sources(self.images, extra)

    def build(self) -> Path:
        nodes = max(4, 1 << (self.images.torus.size - 1).bit_length())
        command = [
            *("verilator", "--binary", "--assert", "-Wno-fatal", "-Wno-lint", "--Mdir", "."),
            *("-MAKEFLAGS", "OPT_FAST=-O1 OPT_GLOBAL=-O0", "--unroll-count", "1"),
            *("--top-module", "tallyproof_bench", f"-GNODES={nodes}", *self.sources),
        ]
        return Build("testbench", command, self.sources, "install verilator and g++").output()

    def machine_file(self) -> str:
        """What the testbench needs of the index, in the order that it reads it."""
        index, clients = self.images.index, self.images["clients"]
        active = clients.node[clients["period"] > 0]
        lines: list[Iterable[int]] = [
            (index.table_format, index.backpressure == "network", len(active)),
            (np.bincount(active).max(), len(index.torus), *index.torus),
            *([it.files[m] for it in index.nodes] for m, about in MEMORIES.items() if about.loaded),
            (len(node.clients) for node in index.nodes),
        ]
        numbers = [" ".join(str(int(number)) for number in line) for line in lines]
        return "".join(f"{line}\n" for line in (*numbers, *map(json.dumps, self.table.clients)))

    def run(
        self,
        seed: int,
        steps: int,
        engine: Engine | None = None,
        timeout: float | None = None,
        keep: Path | None = None,
    ) -> Run:
        """One run, whose trace is saved as `keep`."""
        program, deadline = self.build(), Deadline(timeout)
        with tempfile.TemporaryDirectory(prefix="tallyproof-") as scratch:
            machine, trace = Path(scratch, "machine.txt"), Path(scratch, "trace.jsonl")
            machine.write_text(self.machine_file())
            options = {"machine": machine, "trace": trace, "steps": steps, "seed": seed}
            command = [str(program), *(f"+{key}={value}" for key, value in options.items())]
            try:
                done = run_tool(command, cwd=self.folder, timeout=timeout)
            except subprocess.TimeoutExpired:
                return Run(seed=seed, verdict="unknown", message="the simulation ran out of time")
            if keep is not None and trace.exists():
                with atomic_file(keep) as stream:
                    stream.write(trace.read_bytes())
            if failure := _FAILURE.search(done.stdout + done.stderr):
                return Run(seed=seed, verdict="rejected", message=failure[0])
            if done.returncode != 0 or not (ending := _ENDING.search(done.stdout)):
                said = (done.stdout + done.stderr).strip()[-300:]
                raise ToolError(f"the testbench stopped with code {done.returncode}: {said}")
            return self._judge(seed, trace, ending[1], steps, engine, deadline)

    def _judge(
        self, seed: int, trace: Path, ending: str, steps: int, engine: Engine | None, left: Deadline
    ) -> Run:
        with trace.open("rb") as lines:
            if all(b'"client"' not in line for line in lines):  # which `validate` calls an error
                return Run(seed=seed, verdict="rejected", message="no client could move at all")
        due = 0 if ending == "gave up" else steps
        found = validate(self.table, trace, engine, left.remaining(), steps=due)
        verdict, message = found.verdict, found.message
        if ending == "gave up" and verdict == "valid":
            verdict, message = "unknown", "some client stood still for long, while others ran on"
        elif ending == "stuck" and verdict == "rejected" and found.steps is not None:
            message = f"nothing could move any more: {message}"
        return Run(
            seed=seed,
            verdict=verdict,
            message=message,
            kind=found.kind,
            events=found.events,
            line=found.line,
        )


def _check_runnable(table: Table, nodes: int) -> None:
    if nodes > MAX_NODES:
        raise InputError(f"the testbench takes up to {MAX_NODES} nodes, and these are {nodes:,}")
    for op in all_effects(table):
        if not op.injects and table.clients[op.at].node != table.clients[op.client].node:
            raise InputError(
                f"{op.client!r} has a {op_name(op.op)} at {op.at!r}, which is on another node; "
                "the reference sequencer reaches other nodes only by sends and posts"
            )


def simulate(
    bench: Bench,
    seeds: Iterable[int],
    steps: int,
    engine: Engine | None = None,
    timeout: float | None = None,
    traces: Path | None = None,
    progress: Callable[[str], None] = lambda stage: None,
) -> Simulation:
    """A run for each seed. The time limit is for each, and `traces` is a folder for theirs."""
    progress("building the testbench")
    bench.build()
    runs = []
    for seed in seeds:
        progress(f"running seed {seed}")
        runs.append(bench.run(seed, steps, engine, timeout, traces and traces / f"{seed}.jsonl"))
    worst = min((run.verdict for run in runs), key=list(EXIT_CODES).index)
    return Simulation(verdict=worst, digest=digest(bench.table), runs=tuple(runs))
