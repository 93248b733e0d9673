"""The manual hangs together."""

import re

import pytest

from support.command import ROOT
from tallyproof.check import check
from tallyproof.check.stored import replay_file
from tallyproof.counterexample.diagram import write_diagram
from tallyproof.errors import InputError
from tallyproof.load import load
from tallyproof.trace.validate import validate

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))


def targets(page):
    """The file of each link, and its heading if it names one."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return {((page.parent / (file or page.name)).resolve(), heading) for file, heading in found}


def links(page):
    return {file for file, _ in targets(page)}


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose(page))
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_link_leads_somewhere():
    assert [(page.name, to) for page in PAGES for to in links(page) if not to.exists()] == []


def test_every_heading_that_is_linked_to_stands_once():
    named = [(page.name, to, at) for page in PAGES for to, at in targets(page) if at]
    assert named
    assert [link for link in named if anchors(link[1]).count(link[2]) != 1] == []


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in PAGES[1:]} - links(PAGES[0]) == set()


def test_the_example_of_the_api_page_runs(capsys):
    exec(re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs/api.md").read_text("utf-8"))[1], {})
    assert capsys.readouterr().out.startswith("violated (overwrite)")


def test_the_api_takes_paths_as_text(tmp_path):
    table = load(str(ROOT / "models/anton/small.toml"), ["fault=late-clear"])
    write_diagram(check(table), str(tmp_path / "chain.dot"))
    assert "digraph" in (tmp_path / "chain.dot").read_text("utf-8")
    for function in (replay_file, validate):
        with pytest.raises(InputError, match="absent: No such file"):
            function(table, str(tmp_path / "absent"))


@pytest.mark.parametrize("settings", ["fault=late-clear", {"fault": "late-clear"}])
def test_settings_that_are_no_list_are_refused_as_such(settings):
    with pytest.raises(InputError, match="settings: expected a list"):
        load(ROOT / "models/anton/small.toml", settings)
