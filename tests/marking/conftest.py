import shutil

import pytest
from marking.projects import fish_folder, landmarks, serving


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "fish"


@pytest.fixture
def shapes(folder):
    """The true shapes of the folder's images, whose ids are 1 to 6."""
    return fish_folder(folder, 6)


@pytest.fixture
def blank(folder, shapes):
    """A client of a project with no landmarks."""
    with serving(folder) as client:
        yield client


@pytest.fixture
def client(blank):
    """A client of a project with the fish's landmarks and no marks."""
    blank.define(landmarks())
    return blank


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def visit(browser):
    """Opens a client's page in a new tab. A script error, or a request to anywhere else, fails the test."""
    from marking.tab import Tab

    context, faults = browser.new_context(viewport={"width": 1280, "height": 720}), []

    def open_tab(client):
        page, address = context.new_page(), client.server.address
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(address)
        return Tab(page).settle()

    yield open_tab
    context.close()
    assert faults == []
