"""The page, in Chromium, against a real server."""

import re
import shutil

import pytest
from formats.dicom_files import program
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from web.serving import ok, serving, sign

from evidraft import Case, Workspace

MARKUP = "<img src=x onerror=alert(1)><b>bold"

expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture(scope="module")
def served_workspace(queued, phantoms, tmp_path_factory):
    workspace = Workspace(shutil.copytree(queued.path, tmp_path_factory.mktemp("page") / "workspace"))
    workspace.import_cases(Case("marked", images=phantoms[0].images + phantoms[1].images, caption=f"Said {MARKUP}."))
    return workspace


@pytest.fixture(scope="module")
def served(browser, served_workspace):
    with serving(served_workspace.path, "--learn-every=0") as server:
        yield server


@pytest.fixture
def page(browser, served):
    """Afterwards: no script failed, no dialog opened, and no request left the server."""
    faults = []
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url.startswith(served.origin) or faults.append(request.url))
        page.goto(served.address)
        expect(page.locator(".question")).not_to_have_count(0)
        yield page
    assert faults == []


@pytest.fixture
def fresh(page, served):
    """The page, on a case that nobody has begun."""
    case = next(case for case in ok(served.client().get("/api/cases")) if case["status"] == "waiting")
    page.goto(f"{served.origin}/#review/{case['ref']}")
    expect(page.locator("#case-id")).to_have_text(case["id"])
    return page


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def find(page, text):
    press(page, "/")
    expect(page.locator("#finder")).to_be_visible()
    page.keyboard.type(text)
    press(page, "Enter")


def history(page, served, ref):
    return [report["text"] for report in ok(served.client().post(f"/api/cases/{ref}/open"))["history"]]


def test_a_whole_review_by_keyboard_alone(fresh, served):
    page, text, ref = fresh, fresh.locator("#text"), fresh.url[-16:]
    expect(page.locator(".question")).to_have_count(8)
    find(page, "pneumoth")
    expect(page.locator(".question.yes")).to_contain_text("pneumothorax")
    press(page, "l", "p")
    expect(text).to_have_value(re.compile("possible left pneumothorax", re.IGNORECASE))
    press(page, "u")
    expect(text).not_to_have_value(re.compile("possible", re.IGNORECASE))
    press(page, "t", *"n" * 6)
    expect(page.locator(".question.no")).to_have_count(6)
    expect(page.locator("#saved")).to_have_text("Saved")

    press(page, "1", "e")
    page.keyboard.type(" Seen again: pneumo")
    expect(page.locator("#completion")).to_contain_text("thorax")
    expect(text).to_have_value(re.compile("pneumo$"))
    press(page, "Tab")
    expect(text).to_have_value(re.compile("again: pneumothorax"))
    written = text.input_value().strip()
    press(page, "Control+Enter")
    expect(page).not_to_have_url(re.compile(ref))

    press(page, "z")
    expect(page.locator("#sign")).to_contain_text("Sign amendment")
    press(page, "e", "Control+a")
    page.keyboard.type("No pneumothorax.")
    press(page, "Control+Enter")
    expect(page.locator("#confirm")).to_contain_text("denies 'pneumothorax'")
    press(page, "Tab", "Enter")
    expect(page).not_to_have_url(re.compile(ref))
    skipped = page.url[-16:]
    press(page, "k")
    expect(page).not_to_have_url(re.compile(skipped))
    assert history(page, served, ref) == [written, "No pneumothorax."]


def test_one_line_and_rest_normal_give_a_whole_report_and_a_slip_stays_to_be_mended(fresh, served):
    page, text, ref = fresh, fresh.locator("#text"), fresh.url[-16:]
    press(page, "f")
    page.keyboard.type("8mm RUL nodule, sm L efusion\n")
    expect(page.locator("#say-problem")).to_contain_text("did you mean 'pleural effusion'")
    expect(page.locator("#say")).to_be_focused()
    press(page, "End", *["Backspace"] * 6)
    page.keyboard.type("ffusion\n.")
    expect(page.locator("#findings li")).to_have_text(["noduleright, upper lobe, 8 mm", "pleural effusionleft, small"])
    expect(text).to_have_value(re.compile("8 mm nodule in the right upper lobe.*pneumothorax.*\nIMPRESSION: "))
    expect(page.locator("#saved")).to_have_text("Saved")
    written = text.input_value()
    press(page, "Control+Enter")
    expect(page).not_to_have_url(re.compile(ref))
    following = page.url[-16:]
    press(page, "Control+Enter")
    expect(page.locator("#toast")).to_contain_text("This is the next case")
    assert (history(page, served, ref), history(page, served, following)) == ([written], [])


def test_tab_stays_in_the_report_and_an_arrow_takes_one_word(fresh):
    page, text = fresh, fresh.locator("#text")
    press(page, "e", "Control+a")
    page.keyboard.type("Qqq")
    press(page, "Tab")
    page.keyboard.type(". The heart is norm")
    expect(page.locator("#completion")).to_contain_text("al in size")
    press(page, "ArrowRight", "ArrowRight")
    expect(text).to_have_value(re.compile(r"^Qqq\s?\. The heart is normal in$"))


def test_no_case_is_live_while_another_fails_to_open(fresh, served):
    page, before = fresh, fresh.url[-16:]
    other = next(case["ref"] for case in ok(served.client().get("/api/cases")) if case["ref"] != before)
    page.route(f"**/{other}/open", lambda route: route.abort())
    page.evaluate(f"location.hash = 'review/{other}'")
    expect(page.locator("#toast")).to_contain_text("does not answer")
    press(page, "y")
    expect(page.locator("#sheet")).to_be_hidden()
    assert ok(served.client().post(f"/api/cases/{before}/open"))["work"]["answers"] == []


def test_a_reload_in_mid_edit_loses_nothing_and_an_answer_overwrites_nothing(fresh):
    page = fresh
    press(page, "n", "e", "Control+a")
    page.keyboard.type("Half a sent")
    page.reload()
    expect(page.locator("#text")).to_have_value("Half a sent")
    expect(page.locator(".question.no")).to_have_count(1)
    press(page, "y")
    expect(page.locator("#conflicts")).to_contain_text("does not state")
    expect(page.locator("#text")).to_have_value("Half a sent")


def test_a_stale_save_is_shown_and_the_text_stays(fresh, served):
    page, client = fresh, served.client()
    ok(client.put(f"/api/cases/{page.url[-16:]}/work", json={"revision": 0, "work": {"text": "From another tab."}}))
    press(page, "e", "Control+a", "x")
    expect(page.locator("#notices")).to_contain_text("changed elsewhere")
    expect(page.locator("#text")).to_have_value("x")
    page.get_by_role("button", name="Open it again").click()
    expect(page.locator("#text")).to_have_value("From another tab.")


def test_markup_in_a_keyword_caption_or_file_name_stays_text(fresh, phantoms):
    page = fresh
    find(page, MARKUP)
    expect(page.locator(".question.yes")).to_contain_text(MARKUP)
    press(page, "g", "w")
    upload = {"name": f"{MARKUP}.png", "mimeType": "image/png", "buffer": phantoms[2].images[0].read_bytes()}
    page.locator("#files").set_input_files(upload)
    page.locator("#search").click()
    page.keyboard.type("onerror")
    expect(page.locator("#entries tr")).to_contain_text([f"{MARKUP}.png", f"Said {MARKUP}."])
    page.locator("#entries tr").last.click()
    expect(page.locator("#backdrop")).to_contain_text(f"Said {MARKUP}.")
    assert page.locator("img[src=x], b:text-is('bold')").count() == 0


def test_the_image_can_be_inverted_windowed_and_zoomed(page, served):
    [case] = ok(served.client().post("/api/search", json={"text": "marked"}))["cases"]
    page.goto(f"{served.origin}/#review/{case['ref']}")
    expect(page.locator("#views button")).to_have_count(2)
    expect(page.locator("#readout")).to_contain_text("W 255")

    def centre():
        return page.locator("#picture").evaluate(
            """async (canvas) => (await new Promise(requestAnimationFrame),
               canvas.getContext("2d").getImageData(canvas.width / 2, canvas.height / 2, 1, 1).data[0])"""
        )

    before = centre()
    press(page, "i")
    assert centre() == pytest.approx(255 - before, abs=3)
    press(page, "w", "Shift+ArrowRight", "+")
    expect(page.locator("#readout")).to_have_text("W 282 L 128 · 125%")
    press(page, "ArrowRight")
    expect(page.locator("#views button").last).to_have_attribute("aria-pressed", "true")


def test_a_grid_is_answered_by_keyboard(page):
    press(page, "g", "c")
    expect(page.locator("#grid")).to_contain_text("many cases")
    find(page, "scoliosis")
    expect(page.locator(".tile").first).to_be_focused()
    press(page, "y", "Shift+N")
    expect(page.locator(".tile.yes")).to_have_count(1)
    press(page, "Control+Enter")
    expect(page.locator("#grid")).to_contain_text("No unsigned case")


def test_a_pretrained_writer_adds_a_draft_while_the_page_goes_on(page, served, served_workspace, tmp_path):
    Image.radial_gradient("L").save(tmp_path / "unfamiliar.png")  # so that the answers alone are drafted
    served_workspace.import_cases(Case("for the writer", images=(tmp_path / "unfamiliar.png",)))
    [case] = ok(served.client().post("/api/search", json={"text": "for the writer"}))["cases"]
    served_workspace.writers().use("HuggingFaceTB/SmolVLM-256M-Instruct")
    try:
        page.goto(f"{served.origin}/#review/{case['ref']}")
        expect(page.locator("#case-id")).to_have_text(case["id"])
        press(page, "/", *"pacemaker", "Enter")
        expect(page.locator("#offer")).to_have_text("SmolVLM-256M-Instruct is writing…")
        expect(page.locator("#text")).to_have_value(re.compile("pacemaker"))
        own = page.locator("#text").input_value()
        expect(page.locator("#offer small")).to_contain_text("SmolVLM-256M-Instruct", timeout=90_000)
        expect(page.locator("#text")).to_have_value(own)
        press(page, "4")
        expect(page.locator("#text")).to_have_value(page.locator("#offer span").text_content())
        expect(page.locator("#offer button")).to_have_attribute("aria-pressed", "true")
        expect(page.locator("#saved")).to_have_text("Saved")
    finally:
        served_workspace.writers().remove()


def test_progress_is_plotted_and_an_empty_queue_is_a_clean_state(page, served):
    """It comes last, since it empties the queue."""
    client = served.client()
    ok(sign(client, ok(client.post("/api/next")), "No pneumothorax.", despite_conflicts=True))
    press(page, "g", "p")
    expect(page.locator("#versions")).to_contain_text("trained from scratch")
    expect(page.get_by_role("img", name="Time per case").locator("circle")).not_to_have_count(0)
    for case in ok(client.get("/api/cases?signed=false")):
        ok(client.post(f"/api/cases/{case['ref']}/skip"))
    page.goto(served.origin)
    expect(page.locator("#empty")).to_be_visible()
