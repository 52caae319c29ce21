"""Finding cases, and adding them."""

import re

from formats.dicom_files import write
from PIL import Image
from playwright.sync_api import expect
from web.page.driving import MARKUP, press, say, visit, wait_until

LONG_UID = "2.25." + "1234567890" * 5 + "123456789"


def is_cut_off(locator):
    return locator.evaluate(
        """(node) => node.scrollWidth > node.clientWidth || node.scrollHeight > node.clientHeight + 1
           || node.getBoundingClientRect().right > innerWidth"""
    )


def test_the_search_takes_keys_and_the_list_comes_back_as_it_was_left(open_page, new_case):
    refs = {new_case(id=f"sought-{name}") for name in "abc"}
    new_case(id="sought-signed", caption="Unremarkable.")
    page, rows = open_page(), "#entries a"
    press(page, "g", "w", "/")
    page.keyboard.type("sought")
    expect(page.locator(rows)).to_have_count(4)
    press(page, "Tab", "ArrowDown")
    expect(page.locator(rows)).to_have_count(3)
    press(page, "Shift+Tab", "Enter")
    expect(page.locator(rows).first).to_be_focused()
    press(page, "ArrowDown")
    chosen = page.locator(":focus").get_attribute("data-ref")
    press(page, "Enter")
    expect(page.locator("#sheet")).to_have_attribute("data-ref", chosen)
    page.go_back()
    expect(page.locator(":focus")).to_have_attribute("data-ref", chosen)
    expect(page.locator("#search")).to_have_value("sought")
    assert {row.get_attribute("data-ref") for row in page.locator(rows).all()} == refs


def test_a_long_uid_and_many_details_hide_nothing(page, new_case):
    visit(page, new_case(id=LONG_UID, patient="P-000123"))
    say(page, "possible 12 x 14 mm spiculated calcified nodule in the right upper lobe, previously 8 mm")
    expect(page.locator("#findings textarea")).to_have_value(re.compile("previously 8 mm"))
    wait_until(page, "editing")
    assert not any(is_cut_off(page.locator(part)) for part in ("#patient", "#findings textarea"))
    press(page, "g", "w", "/")
    page.keyboard.type(LONG_UID)
    expect(page.locator("#entries a")).to_have_text(["P-000123"])
    assert not is_cut_off(page.locator("#worklist"))


def test_each_file_of_an_upload_is_added_or_named(open_page, phantoms, tmp_path):
    Image.open(phantoms[2].images[0]).rotate(1).save(tmp_path / f"{MARKUP}.png")
    Image.open(phantoms[3].images[0]).save(tmp_path / "photo.jfif", "JPEG")
    for name in ("letter.pdf", "study.zip", ".DS_Store"):
        (tmp_path / name).write_text("no image")
    page = open_page()
    press(page, "g", "w")
    with page.expect_file_chooser() as chooser:
        page.locator("#choose-files").click()
    chooser.value.set_files(sorted(tmp_path.iterdir()))
    expect(page.locator("#upload-note")).to_have_text("2 added, 2 left out")
    expect(page.locator("#upload-problems li")).to_contain_text(["letter.pdf: not a picture", "study.zip: an archive"])
    expect(page.locator("#upload-cases a")).to_have_text([f"{MARKUP}.png", "photo.jfif"])
    page.locator("#upload-cases a").last.click()
    expect(page.locator("#patient")).to_have_text("photo.jfif")


def test_a_dropped_folder_whose_series_share_file_names_is_one_case(open_page, tmp_path):
    for series in "12":
        write(tmp_path / "study" / series / "IM0001", StudyInstanceUID="2.25.71", SeriesInstanceUID=f"2.25.71.{series}")
    (tmp_path / "study" / ".DS_Store").write_text("no image")
    page, held = open_page(), []
    press(page, "g", "w")
    expect(page.locator("#entries tr")).not_to_have_count(0)
    page.route("**/uploads", lambda route: held.append(route))
    drag = {"x": 600, "y": 400, "data": {"items": [], "files": [str(tmp_path / "study")], "dragOperationsMask": 1}}
    chromium = page.context.new_cdp_session(page)
    with page.expect_request("**/uploads"):
        for step in ("dragEnter", "dragOver", "drop"):
            chromium.send("Input.dispatchDragEvent", drag | {"type": step})
    expect(page.locator("#upload-bar")).to_be_visible()
    held[0].continue_()
    expect(page.locator("#upload-note")).to_have_text("1 added")
    page.locator("#upload-cases a").click()
    expect(page.locator("#views button")).to_have_count(2)
