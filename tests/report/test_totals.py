"""Every total on the page is the sum of its rows, exactly as they are printed."""

import re
from decimal import Decimal
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import pytest

from support.programs import table_of
from tallyproof.report import memory
from tallyproof.report.inventory import take_inventory
from tallyproof.report.time_tables import apportion


class Tree(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self._builder = TreeBuilder()
        self.feed(html[html.index("<body>") : html.index("</body>") + len("</body>")])
        self.root = self._builder.close()

    def handle_starttag(self, tag, attributes):
        self._builder.start(tag, dict(attributes))
        if tag == "br":
            self._builder.end(tag)

    def handle_endtag(self, tag):
        self._builder.end(tag)

    def handle_data(self, data):
        self._builder.data(data)


def text(element):
    return "".join(element.itertext()).strip()


def numbers(row):
    """By column: the number in a cell for numbers, or None. "9 of 32" is 9."""
    found = []
    for cell in row:
        match = (
            re.match(r"[+−]?[\d,.]+", text(cell)) if "n" in cell.get("class", "").split() else None
        )
        value = match and Decimal(match[0].replace(",", "").replace("−", "-"))
        found += [value, *[None] * (int(cell.get("colspan", 1)) - 1)]
    return found


def sums(root):
    """Each figure that is called a total, with the figures that it is the total of. They are found
    by their words, so a new one cannot escape."""
    for table in root.iter("table"):
        heads = [text(cell) for cell in table.findall("thead/tr/th")]
        classes = [cell.get("class", "") for cell in table.findall("thead/tr/th")]
        for body in table.findall("tbody"):
            above = []
            for row in body:
                values = numbers(row)
                if any(text(cell).startswith("Total") for cell in row if not len(cell)):
                    for column, total in enumerate(values):
                        if total is not None:
                            yield text(row), total, [its[column] or 0 for its in above]
                for column, head in enumerate(heads):
                    if head.startswith("Total"):
                        parts = [
                            it for it, kind in zip(values, classes, strict=True) if "part" in kind
                        ]
                        yield text(row), values[column], parts
                    if head == "Change" and values[column] is not None:
                        yield text(row), values[column - 1], [values[column - 2], values[column]]
                above.append(values)


def wrong_totals(html):
    return [it for it in sums(Tree(html).root) if it[1] != sum(it[2])]


@pytest.mark.parametrize(
    ("name", "least"), [("anton", 25), ("gromacs", 15), ("plan", 5), ("change", 8)]
)
def test_every_total_adds_up(reviewed, name, least):
    html = reviewed(name).page.read_text("utf-8")
    assert len(list(sums(Tree(html).root))) >= least
    assert wrong_totals(html) == []


@pytest.mark.parametrize("name", ["anton", "gromacs", "plan"])
def test_figures_that_stand_twice_agree(reviewed, name):
    review, page = reviewed(name)
    root = Tree(page.read_text("utf-8")).root

    def bodies(table):
        return [
            [numbers(row) for row in body] for body in root.findall(f".//*[@id='{table}']/tbody")
        ]

    sizes = [unit.memory_bytes for unit in review.sizing.inventory.units]
    assert [row[-1] for row in bodies("units")[0]] == sizes
    assert [rows[-1][-1] for rows in bodies("memory-map")] == [size for size in sizes if size]
    steps, mean = bodies("steps")[0], bodies("parts")[0][-1][2]
    assert steps[-1][3] == mean == round(Decimal(review.timing.latency_us), 3)
    if (period := review.design.period) > 1:
        assert all(abs(steps[-2][c] / period - steps[-1][c]) <= Decimal("0.002") for c in (1, 2, 3))
    for signal in (it for it in review.signals if it.sort == "counter"):
        for waits in signal.waiters.values():
            assert sum(it.count * it.times for it in waits) == sum(
                it.counts for it in signal.senders
            )


def test_the_htis_adds_up_only_with_its_gaps(reviewed):
    review, page = reviewed("anton")
    (htis,) = (unit for unit in review.sizing.inventory.memory if unit.name == "htis")
    assert htis.gap_bytes == sum(end - first for first, end in htis.gaps) > 0
    without = re.sub(
        r"(?s)<tr[^>]*><th></th><td[^>]*>\d+ gaps?,.*?</tr>", "", page.read_text("utf-8")
    )
    assert any("htis" in row for row, _, _ in wrong_totals(without))


def test_buffers_past_the_limit_share_a_row(monkeypatch):
    monkeypatch.setattr(memory, "MOST_ROWS", 1)
    ops = [
        {"op": "write", "buffer": name, "bytes": size}
        for name, size in (("x", 3), ("y", 9), ("z", 2))
    ]
    (unit,) = take_inventory(table_of({"a": {"steps": [ops]}})).memory
    assert [(row.buffers, row.bytes) for row in unit.buffers] == [(1, 9), (2, 5)]
    assert (unit.alignment_bytes, unit.memory_bytes) == (18, 32)


def test_rounding_keeps_the_sum():
    assert apportion([1, 1, 1], 1000) == [334, 333, 333]
    assert apportion([0.6, 2.4, 0], 3) == [1, 2, 0]
