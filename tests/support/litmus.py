"""The litmus tables and their right verdicts."""

import csv
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parents[1] / "litmus"


class Litmus(NamedTuple):
    name: str
    path: Path
    verdict: str
    kinds: list[str]  # the first violation is one of these


def _cases(folder):
    with (folder / "verdicts.tsv").open(newline="") as rows:
        return [
            Litmus(name, folder / f"{name}.json", verdict, kinds.split(",") if kinds else [])
            for name, verdict, kinds in list(csv.reader(rows, delimiter="\t"))[1:]
        ]


LITMUS = _cases(FOLDER)
FOLDER_2 = FOLDER.with_name("litmus-2")
LITMUS_2 = [case for case in _cases(FOLDER_2) if case.verdict != "error"]
ILL_FORMED_2 = [case for case in _cases(FOLDER_2) if case.verdict == "error"]
