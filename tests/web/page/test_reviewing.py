"""One reviewer's findings and report."""

import datetime as dt
import re

from PIL import Image
from playwright.sync_api import expect
from web.page.driving import (
    MARKUP,
    find,
    history,
    press,
    ref_of,
    say,
    sheet_of,
    sign_and_go_on,
    visit,
    wait_until,
    write,
)


def details(page):
    return page.locator("#findings textarea")


def test_a_whole_review_by_keyboard_alone(page, served):
    text, ref = page.locator("#text"), ref_of(page)
    find(page, "pneumoth")
    expect(page.locator("#findings b")).to_have_text(["pneumothorax"])
    press(page, "l", "p")
    expect(text).to_have_value(re.compile("possible left pneumothorax", re.IGNORECASE))
    press(page, "u")
    expect(text).not_to_have_value(re.compile("possible", re.IGNORECASE))
    press(page, "a", "t", *"n" * 6)
    expect(page.locator(".question.no")).to_have_count(6)
    wait_until(page, "editing")

    press(page, "1", "e")
    page.keyboard.type(" Seen again: pneumo")
    expect(page.locator("#completion")).to_contain_text("thorax")
    expect(text).to_have_value(re.compile("pneumo$"))
    press(page, "Tab")
    expect(text).to_have_value(re.compile("again: pneumothorax"))
    written = text.input_value().strip()
    sign_and_go_on(page)

    press(page, "z")
    expect(page.locator("#sign")).to_contain_text("Sign amendment")
    write(page, "No pneumothorax.")
    press(page, "Control+Enter")
    expect(page.locator("#confirm")).to_contain_text("denies 'pneumothorax'")
    press(page, "Tab", "Enter")
    expect(page).not_to_have_url(re.compile(ref))
    skipped = ref_of(page)
    press(page, "k")
    expect(page).not_to_have_url(re.compile(skipped))
    assert history(served, ref) == [written, "No pneumothorax."]


def test_one_line_and_rest_normal_give_a_whole_report_and_a_slip_stays_to_be_mended(page):
    say(page, "8mm RUL nodule, sm L efusion")
    expect(page.locator("#understood")).to_contain_text("did you mean 'pleural effusion'")
    expect(page.locator("#say")).to_be_focused()
    press(page, "End", *["Backspace"] * 6)
    page.keyboard.type("ffusion")
    expect(page.locator("#understood li")).to_have_text(
        ["noduleright, upper lobe, 8 mm", "pleural effusionleft, small"]
    )
    press(page, "Enter", ".")
    expect(page.locator("#findings b")).to_have_text(["nodule", "pleural effusion"])
    whole = re.compile("8 mm nodule in the right upper lobe.*pneumothorax.*\nIMPRESSION: ")
    expect(page.locator("#text")).to_have_value(whole)
    expect(page.locator(".question:not(.yes, .no)")).to_have_count(0)


def test_questions_stop_where_they_are_not_worth_a_key_and_more_works_from_the_start(page, served):
    worth = sheet_of(served, ref_of(page))["suggestions"]["worth_asking"]
    expect(page.locator(".question")).to_have_count(worth)
    page.locator("#more").click()
    expect(page.locator(".question")).to_have_count(min(worth + 8, 10))


def test_a_likely_finding_that_the_draft_lacks_is_asked_even_after_rest_normal(page, served, new_case, phantoms):
    sheets = (sheet_of(served, new_case(images=case.images)) for case in phantoms[:40])
    sheet = next(sheet for sheet in sheets if sheet["suggestions"]["overlooked"])
    visit(page, sheet["ref"])
    press(page, ".")
    expect(page.locator(".question .name")).to_have_text(sheet["suggestions"]["overlooked"])
    expect(page.locator("#why")).to_contain_text("likely, and not in the draft")


def test_a_yes_offers_what_the_archive_says_and_details_are_edited_in_full(page):
    find(page, "nodule")
    key, *site = page.locator("#usual button", has_text="lobe").first.text_content()
    site = "".join(site)
    press(page, key, "r", "d")
    page.keyboard.type("11 mm\n")
    expect(page.locator("#text")).to_have_value(re.compile(f"11 mm nodule in the right {site}"))
    say(page, "left nodule")
    expect(details(page)).to_have_count(2)
    press(page, "Delete")
    expect(details(page)).to_have_value(f"{site}, right, 11 mm")


def test_going_back_to_a_confirmed_question_chooses_its_finding(page):
    press(page, "a", "y", "y", "ArrowUp", "ArrowUp", "m")
    expect(details(page).first).to_have_value("mild")
    expect(details(page).last).to_have_value("")


def test_a_changed_finding_rewrites_its_own_sentence_and_leaves_the_edits(page):
    text = page.locator("#text")
    say(page, "small left effusion, rest normal")
    expect(text).to_have_value(re.compile("left pleural effusion.*pneumothorax"))
    press(page, "e")
    page.keyboard.type(" Discussed with the ward.")
    press(page, "Escape")
    wait_until(page, "editing")
    edited = text.input_value()
    press(page, "r")
    expect(text).to_have_value(edited.replace("left", "right").replace("Left", "Right"))


def test_a_sentence_is_swapped_for_another_wording_or_dropped(page):
    text = page.locator("#text")
    say(page, "pacemaker")
    expect(text).to_have_value(re.compile("pacemaker"))
    wordings = ["There is a pacemaker.", "A pacemaker is present."]
    first, other = sorted(wordings, key=lambda own: own not in text.input_value())
    before = text.input_value()
    for _ in range(before[: before.index(first)].count(".") + 1):
        press(page, "Alt+ArrowDown")
    press(page, "Alt+Enter")
    expect(page.locator("#chooser li").first).to_have_text(other)
    press(page, "Enter")
    expect(text).to_have_value(before.replace(first, other, 1))
    press(page, "Alt+Enter")
    expect(page.locator("#chooser")).to_be_visible()
    press(page, "ArrowUp", "Enter")
    expect(text).not_to_have_value(re.compile(other))


def test_a_conflict_points_at_its_words(page):
    say(page, "left effusion")
    expect(page.locator("#text")).to_have_value(re.compile("effusion"))
    write(page, "The heart is normal in size. There is a right pleural effusion.")
    expect(page.locator("mark.conflict")).to_have_text(["right", "pleural effusion"])
    page.locator("#conflicts button").first.click()
    page.keyboard.type("left")
    expect(page.locator("#conflicts li")).to_have_count(0)


def test_a_second_press_does_not_sign_the_next_patient(page, served):
    ref = ref_of(page)
    press(page, ".")
    wait_until(page, "editing")
    written = page.locator("#text").input_value()
    sign_and_go_on(page)
    press(page, "Control+Enter")
    expect(page.locator("#toast")).to_contain_text("This is the next case")
    assert (history(served, ref), history(served, ref_of(page))) == ([written], [])


def test_tab_stays_in_the_report_and_an_arrow_takes_one_word(page):
    press(page, "e", "Control+a")
    page.keyboard.type("Qqq")
    press(page, "Tab")
    page.keyboard.type(". The heart is norm")
    expect(page.locator("#completion")).to_contain_text("al in size")
    press(page, "ArrowRight", "ArrowRight")
    expect(page.locator("#text")).to_have_value(re.compile(r"^Qqq\s?\. The heart is normal in$"))


def test_a_slip_in_the_finder_adds_no_keyword(page, served):
    before = served.workspace.keywords()
    find(page, "pnuemothorax")
    expect(page.locator("#chooser-hint")).to_contain_text("Nothing matches")
    press(page, "ArrowDown", "Enter")
    expect(page.locator("#findings b")).to_have_text(["pneumothorax"])
    assert served.workspace.keywords() == before


def test_the_keys_work_with_caps_lock_on(page):
    press(page, "A", "N")  # capitals without Shift
    expect(page.locator(".question.no")).to_have_count(1)


def test_an_unchanged_amendment_adds_nothing(page, served):
    ref = ref_of(page)
    write(page, "Unremarkable.")
    sign_and_go_on(page)
    press(page, "z")
    expect(page.locator("#notices")).to_contain_text("Signed by owner")
    press(page, "e", "x", "Backspace")
    sign_and_go_on(page)
    assert history(served, ref) == ["Unremarkable."]


def test_the_context_has_the_earlier_studies_and_the_history_and_a_similar_case_opens(page, new_case):
    own = {"patient": "returning", "description": "CHEST PA"}
    earlier = new_case(**own, date=dt.date(2020, 1, 2), caption="There is scoliosis.", reviewer="first")
    visit(page, new_case(**own, date=dt.date(2021, 3, 4), indication="Cough."))
    expect(page.locator("#caption")).to_contain_text("returningMar 4, 2021 · CHEST PA")
    expect(page.locator("#indication")).to_contain_text("Cough.")
    expect(page.locator("#context-rows")).to_have_text("Jan 2, 2020 · CHEST PAThere is scoliosis.")
    page.locator("#context-rows a").click()
    expect(page).to_have_url(re.compile(earlier))
    expect(page.locator("#context-rows")).to_contain_text("Signed by first")
    expect(page.locator("#context-tabs")).to_contain_text("Similar cases")
    press(page, "c")
    similar = page.locator(".similar a").first
    caption = similar.get_attribute("title")
    similar.click()
    expect(page.locator("#text")).to_have_value(caption)


def test_markup_in_a_report_or_a_patients_id_stays_text(page, new_case):
    visit(page, new_case(patient=MARKUP, caption=f"Said {MARKUP}.", indication=MARKUP))
    for part in ("#backdrop", "#patient", "#indication", "#context-rows"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    press(page, "g", "w", "/")
    page.keyboard.type("said onerror")
    expect(page.locator("#entries tr")).to_contain_text([f"Said {MARKUP}."])
    assert page.locator("img[src=x], b:text-is('bold')").count() == 0


def test_a_pretrained_writer_adds_a_draft_while_the_page_goes_on(page, served, new_case, tmp_path):
    Image.radial_gradient("L").save(tmp_path / "unfamiliar.png")  # so that the answers alone are drafted
    ref = new_case(images=(tmp_path / "unfamiliar.png",))
    served.workspace.writers().use("HuggingFaceTB/SmolVLM-256M-Instruct")
    try:
        visit(page, ref)
        find(page, "pacemaker")
        expect(page.locator("#offer")).to_have_text("SmolVLM-256M-Instruct is writing…")
        expect(page.locator("#text")).to_have_value(re.compile("pacemaker"))
        own = page.locator("#text").input_value()
        expect(page.locator("#offer small")).to_contain_text("SmolVLM-256M-Instruct", timeout=90_000)
        expect(page.locator("#text")).to_have_value(own)
        press(page, "4")
        offered = page.locator("#offer span").text_content()
        expect(page.locator("#text")).to_have_value(offered)
        sign_and_go_on(page)
        assert history(served, ref) == [offered]
    finally:
        served.workspace.writers().remove()


def test_a_probability_is_never_shown_as_certain(page):
    shown = page.evaluate("async (url) => [0.002, 0.08, 0.998, null].map((await import(url)).chance)", "/page/dom.js")
    assert shown == ["<1%", "8%", ">99%", ""]
