"""Keywords and wordings. Each test changes keywords that no other uses."""

import re

import pytest
from playwright.sync_api import expect
from web.page.driving import MARKUP, find, history, press, ref_of, say, sheet_of, sign_and_go_on, wait_until
from web.serving import ok


@pytest.fixture
def served(own_served):
    return own_served


def curate(page, keyword):
    press(page, "g", "c")
    find(page, keyword)
    expect(page.locator("#curated")).to_have_text(keyword)
    expect(page.locator(".tile").first).to_be_focused()


def tiles(page):
    return [tile.get_attribute("title") for tile in page.locator(".tile").all()]


def rename(page, name):
    page.locator("#new-name").click()
    page.keyboard.type(f"{name}\n")


def test_marks_outlast_a_reload_and_are_saved_once_on_the_held_case_too(page, served):
    ref = ref_of(page)
    held = sheet_of(served, ref)["id"]
    curate(page, "scoliosis")
    count = len(tiles(page))
    page.locator("#grid").get_by_title(held).click()
    press(page, "Shift+N")
    page.reload()
    expect(page.locator(".tile.no")).to_have_count(count - 1)
    page.locator("#save-grid").dblclick()
    expect(page.locator("#grid")).to_contain_text("No unsigned case")
    expect(page.locator("#toast")).to_have_text(f"{count} saved")
    assert sheet_of(served, ref)["work"]["answers"] == [{"keyword": "scoliosis", "reply": "yes", "qualifiers": []}]


def test_a_rename_keeps_the_order_and_a_merge_warns_that_it_is_for_good(open_page):
    page = open_page()
    curate(page, "fracture")
    before = tiles(page)
    rename(page, "broken bone")
    expect(page.locator("#confirm")).to_contain_text("stays as a synonym")
    press(page, "Tab", "Enter")
    expect(page.locator("#curated")).to_have_text("broken bone")
    assert tiles(page) == before
    rename(page, "nodule")
    expect(page.locator("#confirm")).to_contain_text("into “nodule”? This cannot be undone.")
    press(page, "Enter")
    expect(page.locator("#confirm")).to_be_hidden()
    expect(page.locator("#curated")).to_have_text("broken bone")


def test_a_case_is_saved_and_signed_after_two_of_its_keywords_were_merged(page, served):
    ref = ref_of(page)
    say(page, "left consolidation, no pulmonary edema")
    expect(page.locator("#text")).to_have_value(re.compile("consolidation"))
    ok(served.client().post("/api/keywords/rename", json={"old": "pulmonary edema", "new": "consolidation"}))
    press(page, ".")
    wait_until(page, "editing")
    sign_and_go_on(page)
    [report] = history(served, ref)
    assert re.search("Left lung consolidation", report)


def test_a_keyword_is_added_on_purpose_and_deleted_and_its_markup_stays_text(page, served):
    find(page, MARKUP, "ArrowDown", "Enter")
    expect(page.locator("#findings b")).to_have_text([MARKUP])
    press(page, "g", "o")
    page.locator("#keywords tr", has_text=MARKUP).get_by_role("button", name="Delete").click()
    expect(page.locator("#confirm")).to_contain_text(MARKUP)
    press(page, "Tab", "Enter")
    expect(page.locator("#keywords")).not_to_contain_text(MARKUP)
    assert MARKUP not in [keyword.name for keyword in served.workspace.keywords()]


def test_a_wording_is_vetoed_and_approved(open_page):
    page = open_page()
    press(page, "g", "o", "/")
    page.keyboard.type("enlarged heart")
    row = page.locator("#wordings tr", has_text="The heart is enlarged.")
    for action, state in (("Veto", "vetoed"), ("Approve", "approved")):
        row.get_by_role("button", name=action).click()
        expect(row.locator(".tag")).to_have_text(state)


def test_an_edited_usual_report_is_what_rest_normal_writes(page):
    press(page, "g", "o")
    page.locator("#usuals textarea").click()
    press(page, "Control+a")
    page.keyboard.type("Both lungs are well aerated. No pneumothorax.")
    page.get_by_role("button", name="Use this text").click()
    expect(page.locator("#toast")).to_contain_text("now start from this text")
    press(page, "g", "r")
    wait_until(page, "editing")
    press(page, ".")
    expect(page.locator("#text")).to_have_value(re.compile("Both lungs are well aerated."))
