"""Two reviewers, each at a page."""

import re

import pytest
from playwright.sync_api import expect
from web.page.driving import history, press, ref_of, sheet_of, sign_and_go_on, visit, wait_until, write


@pytest.fixture
def other(open_page, served):
    yield open_page(served.workspace.reviewers().add("second"))
    served.workspace.reviewers().revoke("second")


def test_half_a_report_stays_its_authors_while_they_compare_another_case(page, other, served, new_case):
    ref = ref_of(page)
    write(page, "Half a sent")
    visit(page, new_case())
    press(other, "g", "r")
    wait_until(other, "editing")
    assert ref_of(other) != ref
    visit(other, ref)
    write(other, "Overwritten.")
    expect(other.locator("#text")).to_have_value("Half a sent")
    visit(page, ref)
    press(page, "k")
    expect(other.locator("#notices")).to_contain_text("owner began this report")
    other.get_by_role("button", name="Take it over").click()
    press(other, "e")
    other.keyboard.type("ence.")
    sign_and_go_on(other)
    assert history(served, ref) == ["Half a sentence."]


def test_an_unsigned_amendment_is_seen_by_its_author_alone_who_can_discard_it(page, other, new_case):
    ref = new_case(caption="Unremarkable.", reviewer="first")
    visit(page, ref)
    write(page, "Second thoughts.")
    visit(page, new_case())
    visit(other, ref)
    expect(other.locator("#text")).to_have_value("Unremarkable.")
    visit(page, ref)
    expect(page.locator("#notices")).to_contain_text("This amendment is not signed")
    page.get_by_role("button", name="Discard it").click()
    press(page, "Tab", "Enter")
    expect(page.locator("#text")).to_have_value("Unremarkable.")
    expect(page.locator("#notices")).to_contain_text("Signed by first")


def test_reading_a_signed_case_locks_nobody_out_and_shows_its_amendment(page, other, new_case):
    ref = new_case(caption="Unremarkable.")
    visit(other, ref)
    visit(page, ref)
    write(page, "Unremarkable, on a second look.")
    sign_and_go_on(page)
    expect(other.locator("#text")).to_have_value("Unremarkable, on a second look.")


def test_a_read_only_page_opens_once_the_case_is_free(page, other):
    visit(other, ref_of(page))
    wait_until(other, "read-only")
    expect(other.locator("#notices")).to_contain_text("owner is reviewing this case")
    press(page, "k")
    wait_until(other, "editing")


def test_a_revoked_reviewer_is_told_so(open_page, served, new_case):
    page, ref = open_page(served.workspace.reviewers().add("leaving")), new_case()
    visit(page, ref)
    served.workspace.reviewers().revoke("leaving")
    press(page, ".")
    expect(page.locator("#saved")).to_have_text("Not saved")
    expect(page.locator("#notices")).to_contain_text(re.compile("revoked"))
    assert not sheet_of(served, ref)["work"]["rest_normal"]
