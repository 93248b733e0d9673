"""How `check` grows on each shape, with ten times the operations or the steps."""

import json
import random
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from bench.measure import measured
from support.shapes import SHAPES
from support.tables import document


def main(file):
    print("| shape | outcome | smaller, s | larger, s | ratio | larger, MB |")
    print("|---|---|--:|--:|--:|--:|")
    for shape in SHAPES:
        for faulty in False, True:
            runs = []
            for operations in 100_000, 1_000_000:
                clients = list(shape(operations, faulty).items())
                random.Random(1).shuffle(clients)
                file.write_text(json.dumps(document(dict(clients), format=2)))
                del clients
                runs.append(measured("check", file, "--timeout", "100", "--json"))
            small, large = runs
            times = f"{small.cpu:.1f} | {large.cpu:.1f} | {large.cpu / small.cpu:.1f}"
            row = f"| `{shape.__name__}` | {large.outcome} | {times} | {large.megabytes:,.0f} |"
            print(row, flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch, "table.json"))
