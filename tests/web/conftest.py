import shutil
import socket
from threading import Thread

import pytest
import uvicorn
from playwright.sync_api import expect, sync_playwright

import samewise
from samewise.evaluation.synthetic.people import make_people
from samewise.web.app import make_app
from samewise.web.guard import Guard
from samewise.web.workspace import Workspace
from tests.web.servers import PATIENCE, serving

CHROMIUM = shutil.which("chromium")
TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="package")
def people():
    return make_people(400, seed=3)


@pytest.fixture(scope="package")
def original(people, tmp_path_factory):
    folder = tmp_path_factory.mktemp("web") / "project"
    samewise.dedupe({"people": people.records}, id="id", folder=folder)
    return folder


@pytest.fixture
def folder(original, tmp_path):
    """A project that a test may change."""
    return shutil.copytree(original, tmp_path / "project")


@pytest.fixture(scope="package")
def server(original):
    """Shared, so nothing may change its project."""
    with serving(original) as running:
        yield running


@pytest.fixture(scope="package")
def known(original):
    """A complete row of an entity that has several: the entity, and the row's values but for its id."""
    entities = samewise.open(original).entities
    row = entities.filter(entities["_entity"].is_duplicated()).drop_nulls().row(0, named=True)
    return row["_entity"], {name: value for name, value in row.items() if name[0] != "_" and name != "id"}


@pytest.fixture(scope="package")
def browser():
    if CHROMIUM is None:
        pytest.skip("there is no chromium on PATH")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright:
        # Its own calls home are turned off, and no name but loopback resolves.
        arguments = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=arguments)


@pytest.fixture(scope="package")
def site(original):
    """One server in this process for all the browser tests. Yields its application and its origin."""
    app = make_app(Workspace(original))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server = uvicorn.Server(uvicorn.Config(Guard(app, TOKEN, []), log_level="error", lifespan="off"))
        thread = Thread(target=server.run, args=[[listener]], daemon=True)
        thread.start()
        yield app, f"http://127.0.0.1:{listener.getsockname()[1]}"
        server.should_exit = server.force_exit = True
        thread.join()


@pytest.fixture
def visit(browser, site):
    """Opens a folder's page in a new profile. No page may raise, alert or break its content policy."""
    (app, origin), contexts, troubles = site, [], []

    def open_page(folder, place="", name=None):
        if not contexts:
            app.state.workspace = Workspace(folder)
        contexts.append(browser.new_context(base_url=f"{origin}/{TOKEN}/"))
        if name:
            contexts[-1].add_init_script(f"localStorage.setItem('reviewer', {name!r})")
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE * 1000)
        page.on("pageerror", troubles.append)
        page.on("dialog", lambda box: (box.type == "confirm" or troubles.append(box.message), box.accept()))
        page.on("console", lambda said: "Content Security" in said.text and troubles.append(said.text))
        page.on("request", lambda sent: origin in sent.url or troubles.append(sent.url))
        page.on("response", lambda reply: reply.status < 500 or troubles.append(reply.url))
        page.goto(place)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not troubles
