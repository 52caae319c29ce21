"""Chromium, and real servers for it."""

import shutil
from contextlib import ExitStack, contextmanager
from itertools import count

import pytest
from formats.dicom_files import program
from playwright.sync_api import expect, sync_playwright
from web.page.driving import ref_named, visit
from web.serving import serving

from evidraft import Case, Workspace

expect.set_options(timeout=20_000)
numbers = count()


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@contextmanager
def serving_a_copy(workspace, folder):
    copy = Workspace(shutil.copytree(workspace.path, folder / "workspace"))
    with serving(copy.path, "--learn-every=0") as server:
        server.workspace = copy
        yield server


@pytest.fixture(scope="session")
def served(queued, tmp_path_factory):
    """Shared by the tests that change only cases of their own."""
    with serving_a_copy(queued, tmp_path_factory.mktemp("page")) as server:
        yield server


@pytest.fixture(scope="module")
def own_served(queued, tmp_path_factory):
    """For a module that changes keywords or models."""
    with serving_a_copy(queued, tmp_path_factory.mktemp("page")) as server:
        yield server


@pytest.fixture
def open_page(browser, served):
    """Opens a reviewer's page. Afterwards: no script failed, no alert opened, and no request left the server."""
    faults = []
    with ExitStack() as contexts:

        def open_page(token=served.token, origin=served.origin, **options):
            context = browser.new_context(viewport={"width": 1366, "height": 768}, **options)
            page = contexts.enter_context(context).new_page()
            page.on("pageerror", faults.append)
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda request: request.url.startswith(origin) or faults.append(request.url))
            page.goto(f"{origin}/?token={token}#progress")
            expect(page.locator("#status")).to_contain_text("signed")
            return page

        yield open_page
    assert faults == []


@pytest.fixture
def new_case(served, phantoms):
    """Adds a case that nobody has begun, and gives its ref."""

    def new_case(**fields):
        case = Case(**{"id": f"own-{next(numbers)}", "images": phantoms[200].images} | fields)
        served.workspace.import_cases(case)
        return ref_named(served.client(), case.id)

    return new_case


@pytest.fixture
def page(open_page, new_case):
    """The page, on a case of the test's own."""
    page = open_page()
    visit(page, new_case())
    return page
