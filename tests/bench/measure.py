"""The time and the peak memory of one whole command."""

import json
import os
import subprocess
import sys
import time
from typing import NamedTuple

from support.command import PROGRAM

# A child's peak memory starts at its parent's size, so a small process stands between.
LAUNCHER = """
import os, subprocess, sys
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, os.waitstatus_to_exitcode(status))
"""


class Measured(NamedTuple):
    seconds: float
    cpu: float
    megabytes: float  # of the largest process
    exit_code: int
    output: bytes

    @property
    def result(self):
        return json.loads(self.output)

    @property
    def outcome(self):
        result = self.result
        return result["kind"] or f"{result['verdict']} ({', '.join(result['evidence'])})"


def measured(*arguments, times=1, checkout=None):
    """The run with the median time, of this tallyproof or of that in another `checkout`."""
    command = [sys.executable, "-S", "-c", LAUNCHER, PROGRAM, *arguments]
    env = os.environ | ({"PYTHONPATH": str(checkout / "checker")} if checkout else {})
    runs = []
    for _ in range(times):
        started = time.perf_counter()
        done = subprocess.run(command, stdout=subprocess.PIPE, cwd=checkout, env=env, check=True)
        seconds, (*output, usage) = time.perf_counter() - started, done.stdout.splitlines()
        runs.append(Measured(seconds, *map(json.loads, usage.split()), b"".join(output)))
    return sorted(runs, key=lambda run: run.seconds)[times // 2]
