"""Opens a local page in headless Chromium, and reads HTML."""

import os
import re
import shutil
from html.parser import HTMLParser

import pytest

from tallyproof.base.process import run_tool

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
needs_chromium = pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")


def open_page(page, profile):
    """The document as Chromium holds it once loaded, and what the page logged to the console."""
    command = [
        CHROMIUM,
        "--headless",
        *["--no-sandbox"] * (os.geteuid() == 0),
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--no-first-run",
        f"--user-data-dir={profile}",
        "--enable-logging=stderr",
        "--dump-dom",
        page.as_uri(),
    ]
    done = run_tool(command, timeout=300)
    assert done.returncode == 0, done.stderr
    return Page(done.stdout), re.findall(r":CONSOLE\b.*", done.stderr)


class Page(HTMLParser):
    """A page's tags, attributes and text."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.pieces, self.drawn = [], [], [], []
        self._in_svg = False
        self.feed(html)
        self.text = " ".join("".join(self.pieces).split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        self._in_svg |= tag == "svg"

    def handle_endtag(self, tag):
        self._in_svg &= tag != "svg"

    def handle_data(self, data):
        (self.drawn if self._in_svg else self.pieces).append(data)

    def values(self, *names):
        return [value for name, value in self.attributes if name in names]
