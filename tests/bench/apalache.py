"""Times `check --engine apalache` on litmus tables, and prints a table in Markdown.

Given the folder of another checkout, it runs that one too, but stops its Apalache once that has
used LIMIT times our CPU time. Usage: apalache.py [OTHER]
"""

import json
import math
import os
import resource
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Each with the actions in its shortest counterexample.
TABLES = {
    "flag-unordered": 5,
    "go-then-clear": 6,
    "credits-unordered": 7,
    "get-no-event": 7,
    "gather-count-low": 8,
    "ack-then-reset": 10,
}
LIMIT = 6


def cpu_of_children():
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def measure(checkout, name, most=resource.RLIM_INFINITY):
    """The CPU seconds used, and whether they found the violation. A process may use `most`."""
    command = [sys.executable, "-c", "from tallyproof.cli.main import main; main()", "check"]
    command += [ROOT / f"tests/litmus/{name}.json", "--json", "--engine=apalache", "--depth=10"]
    before = cpu_of_children()
    done = subprocess.run(
        command,
        env=os.environ | {"PYTHONPATH": str(checkout / "checker")},
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (most, most)),
    )
    seconds, result = cpu_of_children() - before, json.loads(done.stdout)
    found = result["verdict"] == "violated"
    assert found or "exited with -9" in result["message"], result["message"]
    return seconds, found


def main(others):
    headings = ["table", "actions", "CPU, s", *["other CPU, s", "ratio"] * len(others)]
    print(f"| {' | '.join(headings)} |\n|{'---|' * len(headings)}")
    for name, depth in TABLES.items():
        ours, found = measure(ROOT, name)
        assert found, name
        cells = [name, str(depth), f"{ours:.1f}"]
        for other in others:
            theirs, found = measure(Path(other), name, math.ceil(LIMIT * ours))
            cells += [f"{'' if found else 'over '}{it:.1f}" for it in (theirs, theirs / ours)]
        print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
