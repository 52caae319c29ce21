"""Requests that are slow, fail, or lose their replies; and a proxy in between."""

import asyncio
import re
import ssl
import subprocess
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from formats.dicom_files import program
from playwright.sync_api import expect
from web.page.driving import (
    history,
    lose_reply,
    press,
    ref_of,
    say,
    sheet_of,
    sign_and_go_on,
    visit,
    wait_until,
    write,
)
from web.serving import ok


def test_no_case_is_live_while_another_is_slow_or_fails_to_open(page, served, new_case):
    before, other, held = ref_of(page), new_case(), []
    page.route(f"**/{other}/open", lambda route: held.append(route), times=1)
    with page.expect_request(f"**/{other}/open"):
        page.goto(f"{served.origin}/#review/{other}")
    expect(page.locator("#sheet")).to_be_hidden()
    press(page, "a", "y", ".")
    held[0].abort()
    expect(page.locator("#failure")).to_contain_text("does not answer")
    press(page, "a", "y", ".", "Enter")
    expect(page.locator("#sheet")).to_have_attribute("data-ref", other)
    assert [sheet_of(served, ref)["revision"] for ref in (before, other)] == [0, 0]


def test_a_lost_reply_to_a_save_loses_no_answer(page, served):
    lose_reply(page, "**/work")
    press(page, "a", "n")
    expect(page.locator("#notices")).to_contain_text("Trying again")
    press(page, "n", "t")
    wait_until(page, "editing")
    assert [answer["reply"] for answer in sheet_of(served, ref_of(page))["work"]["answers"]] == ["no", "no", "unsure"]


def test_a_lost_reply_to_a_signing_signs_once_and_goes_on(page, served):
    ref = ref_of(page)
    write(page, "Unremarkable.")
    lose_reply(page, "**/sign")
    press(page, "Control+Enter")
    expect(page.locator("#notices")).to_contain_text("may be signed already")
    expect(page).not_to_have_url(re.compile(ref))
    assert history(served, ref) == ["Unremarkable."]


def test_a_next_case_that_fails_says_so_and_is_asked_for_again(page):
    write(page, "Unremarkable.")
    page.route("**/next", lambda route: route.abort(), times=1)
    press(page, "Control+Enter")
    expect(page.locator("#failure-cause")).to_have_text("The report is signed. The server does not answer.")
    expect(page.locator("#sheet")).to_be_hidden()
    press(page, "Enter")
    wait_until(page, "editing")


def test_work_that_never_reached_the_server_outlasts_a_reload(page, served):
    page.route("**/work", lambda route: route.abort())
    press(page, "a", "t")
    write(page, "Half a sent")
    page.reload()
    page.unroute("**/work")
    expect(page.locator("#text")).to_have_value("Half a sent")
    wait_until(page, "editing")
    work = sheet_of(served, ref_of(page))["work"]
    assert (work["text"], len(work["answers"])) == ("Half a sent", 1)


def test_a_line_that_is_not_entered_yet_waits_for_its_own_case(page, new_case):
    ref = ref_of(page)
    press(page, "f")
    page.keyboard.type("left effu")
    visit(page, new_case())
    expect(page.locator("#say")).to_have_value("")
    visit(page, ref)
    expect(page.locator("#say")).to_have_value("left effu")


def test_a_stale_save_is_shown_and_the_text_stays(page, served):
    body = {"revision": 0, "work": {"text": "From another tab."}}
    ok(served.client().put(f"/api/cases/{ref_of(page)}/work", json=body))
    write(page, "x")
    expect(page.locator("#notices")).to_contain_text("changed elsewhere")
    expect(page.locator("#text")).to_have_value("x")
    page.get_by_role("button", name="Open it again").click()
    expect(page.locator("#text")).to_have_value("From another tab.")


@pytest.fixture
def proxy(served, tmp_path):
    """The origin of a proxy on loopback that ends TLS, and passes the bytes on."""
    key = tmp_path / "self-signed.pem"
    make = [program("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run([*make, "-keyout", key, "-out", key], check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(key)

    async def pipe(reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                writer.write(data)
        writer.close()

    async def join(reader, writer):
        answers, requests = await asyncio.open_connection("127.0.0.1", urlsplit(served.origin).port)
        await asyncio.gather(pipe(reader, requests), pipe(answers, writer))

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    server = asyncio.run_coroutine_threadsafe(asyncio.start_server(join, "127.0.0.1", 0, ssl=tls), loop).result()
    yield f"https://localhost:{server.sockets[0].getsockname()[1]}"
    loop.call_soon_threadsafe(server.close)


def test_a_review_through_a_tls_proxy(proxy, open_page, served, new_case):
    page, ref = open_page(origin=proxy, ignore_https_errors=True), new_case()
    visit(page, ref)
    expect(page.locator("#readout")).to_contain_text("W 255")
    say(page, "pacemaker")
    expect(page.locator("#text")).to_have_value(re.compile("pacemaker"))
    written = page.locator("#text").input_value()
    sign_and_go_on(page)
    assert history(served, ref) == [written]
