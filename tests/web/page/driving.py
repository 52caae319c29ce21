"""A reviewer at the page: real key presses and clicks."""

import re

from playwright.sync_api import expect
from web.serving import ok

MARKUP = "<img src=x onerror=alert(1)><b>bold"


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def say(page, line):
    press(page, "f")
    page.keyboard.type(f"{line}\n")


def find(page, text, *keys):
    press(page, "/")
    expect(page.locator("#chooser")).to_be_visible()
    page.keyboard.type(text)
    press(page, *keys or ["Enter"])


def write(page, text):
    """In the place of the whole report."""
    press(page, "e", "Control+a")
    page.keyboard.type(text)
    press(page, "Escape")


def wait_until(page, state):
    expect(page.locator("#review")).to_have_attribute("data-state", state)


def ref_of(page):
    return page.url[-16:]


def visit(page, ref):
    page.goto(f"{page.url.partition('#')[0]}#review/{ref}")
    expect(page.locator("#sheet")).to_have_attribute("data-ref", ref)
    expect(page.locator("#sheet")).to_be_visible()


def sign_and_go_on(page):
    ref = ref_of(page)
    press(page, "Control+Enter")
    expect(page).not_to_have_url(re.compile(ref))


def ref_named(client, case_id):
    found = ok(client.post("/api/search", json={"text": case_id}))["cases"]
    return next(case["ref"] for case in found if case["id"] == case_id)


def sheet_of(served, ref):
    return ok(served.client().post(f"/api/cases/{ref}/open"))


def history(served, ref):
    return [report["text"] for report in sheet_of(served, ref)["history"]]


def lose_reply(page, pattern):
    """The server carries the next such request out, and the page never hears of it."""

    def lose(route):
        route.fetch()
        route.abort()

    page.route(pattern, lose, times=1)
