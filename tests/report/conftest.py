"""Reviews that several tests look at, each made once."""

import functools
from typing import NamedTuple

import pytest

from support.litmus import FOLDER
from support.xml_plans import ring_all_reduce, xml_text
from tallyproof.report.facts import Review
from tallyproof.report.page import render_page
from tallyproof.report.review import Request, build_review
from tallyproof.resources import bundled

ANTON, GROMACS = bundled("models") / "anton/small.toml", bundled("models") / "gromacs/halo.toml"


class Reviewed(NamedTuple):
    review: Review
    page: object  # its file


@pytest.fixture(scope="session")
def reviewed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reviews")
    (folder / "ring.xml").write_text(xml_text(ring_all_reduce(4)))
    halo = ["torus=2x2", "pp_per_pme=4", "search_interval=2", "virial_interval=4"]
    requests = {
        "anton": Request(path=ANTON, settings=["migration_interval=2"]),
        "gromacs": Request(path=GROMACS, settings=halo),
        "plan": Request(path=folder / "ring.xml"),
        "change": Request(path=FOLDER / "credits-ordered.json", against=FOLDER / "gather.json"),
    }

    @functools.cache
    def make(name):
        review, timings = build_review(requests[name])
        (folder / f"{name}.html").write_text(render_page(review, timings), "utf-8")
        return Reviewed(review, folder / f"{name}.html")

    return make
