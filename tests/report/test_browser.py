"""The page in Chromium, as a reviewer uses it. Screenshots and PDFs are left beside the pages."""

import pytest
from playwright.sync_api import expect, sync_playwright

from support.browser import CHROMIUM, needs_chromium

pytestmark = needs_chromium
LAPTOP, PAPER = {"width": 1366, "height": 768}, {"width": 688, "height": 1000}
DESIGNS = [("anton", "force"), ("gromacs", "signal_x"), ("plan", "room for")]


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])


@pytest.fixture
def visit(browser):
    """Opens a file with no network. No error may be logged, and nothing else asked for."""
    complaints, contexts = [], []

    def open_(file, **options):
        contexts.append(browser.new_context(viewport=LAPTOP, offline=True, **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(120_000)
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.goto(file.as_uri())
        page.on("request", complaints.append)
        return page

    expect.set_options(timeout=60_000)
    yield open_
    for context in contexts:
        context.close()
    assert complaints == []


def chart_rows(page):
    return page.locator("#chart tbody tr:visible td:last-child").all_text_contents()


def is_too_wide(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")


@pytest.mark.parametrize(("name", "word"), DESIGNS)
def test_a_reviewer_picks_filters_follows_and_prints(visit, reviewed, name, word):
    review, file = reviewed(name)
    page, sequences = visit(file), review.sequences
    assert not is_too_wide(page)
    page.screenshot(path=file.with_suffix(".png"), full_page=True)

    node, before = sequences.nodes[-1], chart_rows(page)
    chart = max(node.charts, key=lambda it: len(it.rows))
    page.locator("#pickers select").first.select_option(node.name)
    page.locator("#pickers select").last.select_option(str(chart.steps[-1]))
    rows = [sequences.rows[number] for number in chart.rows]
    assert page.locator("#chart caption").text_content() == f"{node.name}, step {chart.steps[-1]}"
    assert page.locator("#chart thead span").all_text_contents()[1:-1] == node.clients
    assert (shown := chart_rows(page)) != before
    assert all(f"{row.who} {row.text}" in line for row, line in zip(rows, shown, strict=True))

    index, row = next((k, it) for k, it in enumerate(rows) if it.heads and it.tail != it.heads[0])
    arrow = page.locator("#chart tbody tr").nth(index).locator("i").first.bounding_box()
    heads = [
        page.locator("#chart thead span").nth(k).bounding_box() for k in (row.tail, row.heads[0])
    ]
    ends = sorted(head["x"] + head["width"] / 2 for head in heads)
    assert [arrow["x"], arrow["x"] + arrow["width"]] == pytest.approx(ends, abs=2)

    page.get_by_label("Filter the chart").fill(word.upper())
    assert chart_rows(page) == [line for line in shown if word in line] != []

    link = page.locator("#memory-map a", has_text="a wait on").first
    buffer = link.locator("xpath=../../td[1]").text_content()
    link.click()
    expect(page.locator(".buffer:target")).to_be_in_viewport()
    assert buffer[:4] in page.locator(".buffer:target h4").first.text_content()
    signal = page.locator(".buffer:target a").first
    counter = signal.text_content()
    signal.click()
    expect(page.locator("#signals tr:target")).to_be_in_viewport()
    assert counter[:4] in page.locator("#signals tr:target b").text_content()

    page.locator("#R1 summary").click()
    expect(page.locator("#R1 tr.stuck").first).to_be_visible()

    assert page.pdf(path=file.with_suffix(".pdf"), format="A4").startswith(b"%PDF")
    page.set_viewport_size(PAPER)
    page.emulate_media(media="print")
    assert chart_rows(page) == shown and not is_too_wide(page)
    assert page.locator("input:visible, select:visible, nav:visible").count() == 0


@pytest.mark.slow
def test_a_link_opens_what_is_folded_or_filtered_away(visit, reviewed):
    page = visit(reviewed("anton").page)
    expect(page.locator("#plain-reuse .buffer").first).to_be_hidden()
    page.get_by_label("Filter the chains").fill("no such buffer")
    assert page.locator("#chains .buffer:visible").count() == 0
    page.get_by_role("link", name="its own read", exact=True).first.click()
    expect(page.locator("#plain-reuse .buffer:target")).to_be_in_viewport()
    page.get_by_label("Filter the counters").fill("force accum0")
    assert page.locator("#signals > tbody > tr:visible").count() == 1


@pytest.mark.slow
def test_without_its_script_the_page_still_has_its_chart(visit, reviewed):
    file = reviewed("plan").page
    page = visit(file, java_script_enabled=False)
    assert chart_rows(page) == chart_rows(visit(file)) != []
    assert page.locator("input:visible, select:visible").count() == 0
