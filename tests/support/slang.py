"""slang, a SystemVerilog front end that keeps closer to the standard than Verilator."""

import subprocess
import sys

# In a process of its own, as its bindings report at exit whatever pytest still holds.
SLANG = """
import shlex, sys
from pyslang.driver import CommandLineOptions, Driver

slang = Driver()
slang.addStandardArgs()
assert slang.parseCommandLine(shlex.join(["slang", *sys.argv[1:]]), CommandLineOptions())
assert slang.processOptions() and slang.parseAllSources()
print("passed" if slang.runFullCompilation() else "failed")
"""


def slang_passes(sources):
    """Whether they compile with no warning."""
    command = [sys.executable, "-c", SLANG, "-Werror", *sources]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return "passed" in output.splitlines()
