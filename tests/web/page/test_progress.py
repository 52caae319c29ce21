"""Model versions, and the reviewers' figures."""

import shutil

import pytest
from playwright.sync_api import expect
from web.page.driving import press
from web.serving import ok, serving, sign

from evidraft import Case, Workspace
from evidraft.workspace.models.versions import RECORD, Quality, Record


@pytest.fixture
def served(own_served):
    return own_served


def test_a_refused_version_is_made_live_and_a_rollback_headlines_the_live_one(open_page, served, cli):
    models = served.workspace.path / "models"
    refused = shutil.copytree(models / "0001", models / "next")
    figures = {"quality": Quality(0.25, 0.5), "parent_quality": Quality(0.75, 0.5)}
    (refused / RECORD).write_bytes(Record(promoted=False, reason="worse", parent=1, **figures).as_json())
    refused.rename(models / "0002")
    page = open_page()
    expect(page.locator("#versions")).to_contain_text("refused: worse")
    for number, f1 in ((2, 0.25), (1, 0.75)):
        page.get_by_role("button", name="Make live").click()
        expect(page.locator("figcaption").first).to_contain_text(f"of model {number}{f1} keyword F1")
        expect(page.locator("#status")).to_contain_text(f"model {number}")
    assert "0.75" in cli("versions", served.workspace.path)[1]


def test_learn_now_says_when_there_is_nothing_new(open_page):
    page = open_page()
    page.locator("#learn").click()
    expect(page.locator("#learned")).to_have_text("nothing new to learn from", timeout=60_000)


def test_learn_now_before_the_first_report_says_what_to_do(open_page, phantoms, tmp_path):
    Workspace(tmp_path / "new").import_cases(Case("first", images=phantoms[0].images))
    with serving(tmp_path / "new") as new:
        page = open_page(new.token, new.origin)
        page.locator("#learn").click()
        expect(page.locator("#toast")).to_contain_text("sign a report")


def test_the_median_is_of_several_reports_and_an_empty_queue_is_a_clean_state(open_page, served):
    client = served.client()
    for seconds in (10, 20, 90):
        sheet = ok(client.post("/api/next"))
        ok(sign(client, sheet | {"work": sheet["work"] | {"seconds": seconds}}, "Unremarkable."))
    for case in ok(client.get("/api/cases?signed=false")):
        ok(client.post(f"/api/cases/{case['ref']}/skip"))
    page = open_page()
    expect(page.locator("#charts")).to_contain_text("20 s median")
    press(page, "g", "r")
    expect(page.locator("#empty")).to_be_visible()
