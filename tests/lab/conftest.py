import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from browsing import CHROMIUM, Visitor, chromium, running_lab


@pytest.fixture(scope="package")
def address():
    with running_lab() as address:
        yield address


@pytest.fixture(scope="package")
def send(address):
    def send(path, body=None, **headers):
        connection = HTTPConnection(urlsplit(address).netloc, timeout=90)
        headers = {"Content-Type": "application/json"} | {
            name.replace("_", "-"): text for name, text in headers.items()
        }
        raw = body if body is None or isinstance(body, bytes) else json.dumps(body)
        connection.request("GET" if body is None else "POST", path, raw, headers)
        with connection.getresponse() as response:
            return response.status, response.read().decode()

    return send


@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        pytest.skip("there is no chromium on PATH")
    pytest.importorskip("playwright")
    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a tab on an address. No tab may raise an error, or ask anything of another server."""
    visitors = []
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        yield lambda address: visitors.append(Visitor(context.new_page(), address)) or visitors[-1]
    assert [fault for visitor in visitors for fault in visitor.faults] == []


@pytest.fixture
def visitor(visit, address):
    return visit(address)
