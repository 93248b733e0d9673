"""The size of DHFR's images, and the CPU time of each stage. Arguments are KEY=VALUE."""

import gc
import os
import sys
from collections import Counter
from pathlib import Path

from tallyproof.check import check
from tallyproof.check.generate import widths_for
from tallyproof.generator.hardware.images import export_images
from tallyproof.generator.lowering import Lowering
from tallyproof.generator.project import Origin, project_files
from tallyproof.images.decode import decode
from tallyproof.images.folder import Images
from tallyproof.load import load

DHFR = Path(__file__).parents[2] / "models/anton/dhfr.toml"


def timed(name, function, *arguments, **options):
    started = sum(os.times()[:4])
    result = function(*arguments, **options)
    print(f"| {name} | {sum(os.times()[:4]) - started:.1f} |", flush=True)
    return result


def main(settings):
    print("| stage | CPU seconds |\n|---|---|")
    table = timed("building the table", load, DHFR, settings)
    digest = timed("proving it", check, table).digest
    lowering = timed("laying it out", Lowering, table)
    timed("C and tables", project_files, table, Origin(digest, True), lowering=lowering)
    files = timed("encoding the images", export_images, lowering, widths_for(table), digest)
    del table, lowering
    decoded = timed("decoding them", lambda: decode(Images(files.get)))
    result = timed("proving them", check, decoded)
    assert (result.verdict, result.evidence) == ("proved", ("static", "coq")), result.message
    sizes, counts = Counter(), Counter(name.split("_")[0] for name in files)
    for name, content in files.items():
        sizes[name.split("_")[0]] += len(content)
    print(f"\n{sizes.total() / 1e6:.2f} MB in {len(files):,} files:")
    print(", ".join(f"{key} {size / 1e6:.2f} in {counts[key]}" for key, size in sizes.items()))


if __name__ == "__main__":
    gc.disable()  # as good as the program does
    main(sys.argv[1:])
