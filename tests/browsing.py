"""A lab of our own on loopback, and a person at its page. The tests and the benchmark share these."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlencode

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def running_lab(*arguments, port=0):
    """The address of `bellmark lab`, for as long as it is wanted."""
    command = [sys.executable, "-m", "bellmark", "lab", *map(str, arguments), "--port", str(port), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.kill()


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM) as browser:
        yield browser


class Visitor:
    """Each action returns once the page has drawn its answer."""

    def __init__(self, page, address):
        self.page, self.address, self.faults = page, address, []
        page.set_default_timeout(120_000)  # a first use compiles
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("request", lambda request: self._stays_local(request.url))

    def _stays_local(self, url):
        if not url.startswith((self.address, "data:", "blob:", "file:")):
            self.faults.append(f"asked for {url}")

    def open(self, /, **setup):
        parts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in setup.items()}
        return self.follow(f"{self.address}#{urlencode(parts)}")

    def follow(self, link):
        self.page.goto("about:blank")
        self.page.goto(link)
        return self.wait()

    def wait(self):
        self.page.wait_for_selector("main[aria-busy=false]")
        return self

    def click(self, name, times=1):
        for _ in range(times):
            self.page.get_by_role("button", name=name, exact=True).click()
            self.wait()
        return self

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.wait()
        return self

    def fill(self, name, value):
        field = self.page.get_by_label(name, exact=True).first
        field.fill(str(value))
        field.blur()
        return self.wait()

    def choose(self, name, value):
        field = self.page.get_by_label(name, exact=True).first
        field.select_option(value)
        field.blur()
        return self.wait()

    def centre(self, row, column):
        board = self.page.locator(".board").first
        box, cell = board.bounding_box(), board.evaluate("board => parseFloat(board.style.getPropertyValue('--cell'))")
        return box["x"] + (column + 0.5) * cell, box["y"] + (row + 0.5) * cell

    def point(self, row, column):
        self.page.mouse.click(*self.centre(row, column))
        return self.wait()

    def download(self, name):
        with self.page.expect_download() as download:
            self.click(name)
        return download.value

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()

    def numbers(self, kind="value", card=0):
        """The numbers written in each cell of a board."""
        read = (
            "(cells, kind) => cells.map(c => [c.dataset.cell, [...c.querySelectorAll(kind)].map(n => n.textContent)])"
        )
        cells = self.page.locator(".board-card").nth(card).locator(".cell").evaluate_all(read, f".{kind}")
        return {tuple(map(int, cell.split(","))): list(map(number, texts)) for cell, texts in cells if texts}

    def fact(self, name, card=0):
        return number(self.page.locator(".board-card").nth(card).locator(f"dt:text-is('{name}') + dd").inner_text())


def number(text):
    return float(text.replace("−", "-").replace(",", "").replace("∞", "inf"))
