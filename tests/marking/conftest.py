import pytest
from marking.browsers import PROGRAMS, find, launch
from marking.projects import fish_folder, landmarks, serving
from marking.tab import Tab

from activeshape.marking.starting import adopt_model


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


@pytest.fixture
def untaught(monkeypatch):
    """No model is trained, which saves the time of tests that need none."""
    monkeypatch.setattr("activeshape.marking.learner.Learner._train", lambda *_: None)


@pytest.fixture
def taught(client, drawn_model, untaught):
    """A client of a project with a good starting model."""
    adopt_model(client.store, drawn_model, "fish.asm")
    client.server.learner.notify()
    client.server.learner.caught_up()
    return client


@pytest.fixture(autouse=True)
def own_secret(monkeypatch, tmp_path_factory):
    """The tests neither read nor make the user's."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.getbasetemp() / "state"))


@pytest.fixture(scope="session", params=[pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in PROGRAMS])
def browser(request):
    if not find(request.param):
        pytest.skip(f"no {request.param} and its driver on PATH")
    with launch(request.param) as browser:
        yield browser


@pytest.fixture
def visit(browser):
    """Opens a client's page in a new tab. A script error, or a request to anywhere else, fails the test."""
    tabs, first = [], browser.current_window_handle

    def open_tab(client, beside=False):
        if beside:
            browser.switch_to.new_window("tab")
        tabs.append(Tab(browser, client.server.address))
        return tabs[-1]

    yield open_tab
    faults = [tab.front().faults() for tab in tabs]
    for window in {tab.window for tab in tabs} - {first}:
        browser.switch_to.window(window)
        browser.close()
    browser.switch_to.window(first)
    browser.get("about:blank")
    assert not any(faults)
