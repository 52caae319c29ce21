"""Answering, editing and signing through HTTP."""

import shutil
import sqlite3
from contextlib import closing
from datetime import date

import numpy as np
import pytest
from PIL import Image
from web.serving import ok, save, sign

from evidraft import Case
from evidraft.learning.calibration import ASKING_BARS

NODULE = {"keyword": "nodule", "reply": "yes", "qualifiers": ["left", "small"]}


@pytest.fixture
def sheet(client):
    return ok(client.post("/api/next"))


def test_an_answer_updates_keywords_questions_and_drafts(client, sheet):
    assert len(sheet["suggestions"]["questions"]) == 8
    unsure = {"keyword": "scoliosis", "reply": "unsure"}
    after = ok(save(client, sheet, answers=[NODULE, unsure]))["suggestions"]
    assert {"nodule", "scoliosis"}.isdisjoint(after["questions"])
    assert next(line["state"] for line in after["keywords"] if line["name"] == "nodule") == "confirmed"
    assert after["drafts"]
    for draft in after["drafts"]:
        assert all(word in draft["text"].lower() for word in ("nodule", "left", "small"))
        assert "scoliosis" not in draft["text"]


def test_an_answer_leaves_typed_text_alone(client, sheet):
    typed = ok(save(client, sheet, text="My own words."))
    answered = ok(save(client, typed, answers=[NODULE]))
    assert answered["suggestions"]["report"]["text"] == "My own words."
    assert ok(client.post(f"/api/cases/{sheet['ref']}/open"))["work"] == answered["work"]


def test_words_kept_from_a_draft_are_marked_until_they_are_answered(client, sheet):
    text = "There is a pacemaker. No pneumothorax. The heart is normal in size."
    sheet = ok(save(client, sheet, text=text, draft=text))
    marked = {text[span["start"] : span["end"]] for span in sheet["suggestions"]["report"]["guessed"]}
    assert {"pacemaker", "pneumothorax"} <= marked
    assert any("normal" in words for words in marked)
    replies = {line["name"]: "no" for line in sheet["suggestions"]["keywords"]} | {"pacemaker": "yes"}
    sheet = ok(save(client, sheet, answers=[{"keyword": name, "reply": reply} for name, reply in replies.items()]))
    assert sheet["suggestions"]["report"]["guessed"] == []


@pytest.mark.parametrize(
    ("answer", "text", "cause"),
    [
        (NODULE, "No nodule.", "denies 'nodule'"),
        (NODULE, "There is a pacemaker.", "does not state 'nodule'"),
        (NODULE, "There is a right nodule.", "you answered left"),
        ({"keyword": "nodule", "reply": "no"}, "There is a nodule.", "answered no"),
        ({"keyword": "cardiomegaly", "reply": "yes"}, "Cardiomegaly. The heart is normal in size.", "does not go with"),
    ],
)
def test_a_conflict_is_pointed_out_before_signing(client, sheet, answer, text, cause):
    sheet = ok(save(client, sheet, answers=[answer]))
    refused = sign(client, sheet, text)
    assert refused.status_code == 422
    assert cause in refused.json()["detail"]
    assert ok(sign(client, sheet, text, despite_conflicts=True))["text"] == text


def test_completions_state_only_what_is_answered(client, sheet):
    def completed(text, answers):
        return (
            text
            + ok(client.post(f"/api/cases/{sheet['ref']}/completion", json={"text": text, "answers": answers}))["text"]
        )

    names = [line["name"] for line in sheet["suggestions"]["keywords"]]
    rejected = [{"keyword": name, "reply": "no"} for name in names if name != "pacemaker"]
    assert "pacemaker" in completed("There is a ", [{"keyword": "pacemaker", "reply": "yes"}, *rejected])
    nothing = completed("There is a ", [{"keyword": "pacemaker", "reply": "no"}, *rejected])
    assert not any(name in nothing for name in names)
    assert completed("No pneumo", rejected).startswith("No pneumothorax")


def test_a_report_records_its_origin_and_an_amendment_keeps_it(client, workspace, sheet):
    sheet = ok(save(client, sheet, answers=[NODULE], seconds=12))
    draft = sheet["suggestions"]["drafts"][0]["text"]
    ok(sign(client, sheet, draft + " There is a pacemaker."))
    again = ok(client.post(f"/api/cases/{sheet['ref']}/open"))
    assert again["work"]["answers"] == [NODULE]
    ok(sign(client, again, "Small left nodule."))

    first, second = ok(client.post(f"/api/cases/{sheet['ref']}/open"))["history"]
    assert (first["model"], first["draft"], first["kept"], first["reviewer"]) == (1, draft, 1.0, "owner")
    assert second["text"] == "Small left nodule."
    assert next(case.keywords for case in workspace.cases() if case.id == sheet["id"]) == ("nodule",)
    assert ok(client.get("/api/progress"))["periods"] == [{"reports": 1, "seconds": 12, "kept": 1.0}]


def test_the_history_is_append_only(client, workspace, sheet):
    sheet = ok(save(client, ok(save(client, sheet, answers=[NODULE])), answers=[]))
    ok(sign(client, sheet, "Nothing to add."))
    with closing(sqlite3.connect(workspace.path / "workspace.sqlite")) as database:
        assert database.execute("SELECT keyword, reply FROM answers").fetchall() == [
            ("nodule", "yes"),
            ("nodule", None),
        ]
        for statement in ("DELETE FROM answers", "DELETE FROM reviews", "UPDATE reports SET caption = ''"):
            with pytest.raises(sqlite3.IntegrityError, match="append-only"):
                database.execute(statement)


def test_a_stale_save_is_refused_and_a_repeated_request_has_one_outcome(client, workspace, sheet):
    fresh = ok(save(client, sheet, text="First."))
    assert save(client, sheet, text="Second.").status_code == 409
    assert ok(save(client, sheet, text="First.")) == fresh
    assert ok(sign(client, fresh, "First.")) == ok(sign(client, fresh, "First."))
    assert sign(client, fresh, "Second.").status_code == 409
    ok(sign(client, ok(client.post(f"/api/cases/{sheet['ref']}/open")), "First."))
    reopened = ok(client.post(f"/api/cases/{sheet['ref']}/open"))
    assert [report["text"] for report in reopened["history"]] == ["First."]
    workspace.sign(sheet["id"], "From a script.", "script")
    assert save(client, reopened, text="Third.").status_code == 409


def test_a_held_case_is_another_reviewers_to_read_only(client, second, sheet):
    assert ok(client.post("/api/next"))["ref"] == sheet["ref"]
    assert ok(second.post("/api/next"))["ref"] != sheet["ref"]
    seen = ok(second.post(f"/api/cases/{sheet['ref']}/open"))
    assert seen["held_by"] == "owner"
    assert (save(second, seen, text="Mine.").status_code, sign(second, seen, "Mine.").status_code) == (409, 409)


def test_a_hold_lapses(client, second, monkeypatch):
    monkeypatch.setattr("evidraft.workspace.storage.reviews.HOLD_SECONDS", -1)
    sheet = ok(client.post("/api/next"))
    assert ok(second.post("/api/next"))["ref"] == sheet["ref"]


def test_skipping_everything_empties_the_queue_for_that_reviewer_alone(client, second):
    for _ in range(12):
        ok(client.post(f"/api/cases/{ok(client.post('/api/next'))['ref']}/skip"))
    assert ok(client.post("/api/next")) is None
    assert {case["status"] for case in ok(client.get("/api/cases?signed=false"))} == {"skipped"}
    assert ok(second.post("/api/next")) is not None


def test_bad_answers_are_refused_and_change_nothing(client, sheet):
    for answers, cause in [
        ([{"keyword": "nodul", "reply": "yes"}], "did you mean 'nodule'"),
        ([NODULE, {"keyword": "Nodule", "reply": "no"}], "both confirmed and rejected"),
        ([NODULE | {"qualifiers": ["not"]}], "not a qualifier"),
    ]:
        refused = save(client, sheet, answers=answers)
        assert (refused.status_code, cause in refused.json()["detail"]) == (422, True)
    assert sign(client, sheet, "  ").status_code == 422
    assert ok(client.post("/api/next"))["revision"] == sheet["revision"]


def test_a_new_keyword_is_drafted_at_once(client, sheet):
    ok(client.post("/api/keywords", json={"name": "atelectasis"}))
    sheet = ok(save(client, sheet, answers=[{"keyword": "atelectasis", "reply": "yes", "qualifiers": ["right"]}]))
    assert all(word in sheet["suggestions"]["report"]["text"].lower() for word in ("right", "atelectasis"))
    assert sheet["suggestions"]["keywords"][-1]["doubt"] == "not learned yet"


def test_the_worklist_is_ranked_and_searched_and_shows_the_like_of_a_case(client):
    list(client.app.state.services.desk.worklist.score_pending())
    cases = ok(client.get("/api/cases"))
    scores = [case["informativeness"] for case in cases[:12]]
    assert ok(client.get("/api/cases?offset=10&limit=5")) == cases[10:15]
    assert (len(cases), scores) == (212, sorted(scores, reverse=True))
    assert ok(client.post("/api/next"))["ref"] == cases[0]["ref"]
    found = ok(client.post("/api/search", json={"text": "PACEMAKER present", "limit": 2}))
    assert found["total"] > len(found["cases"]) == 2
    assert all("pacemaker" in case["caption"] for case in found["cases"])

    insight = ok(client.post(f"/api/cases/{cases[0]['ref']}/insight", json={"keyword": "pleural effusion"}))
    assert (np.shape(insight["attention"]), np.max(insight["attention"])) == ((1, 4, 4), 1)
    assert insight["similar"][0]["has_keyword"]
    assert "No pleural effusion" not in insight["similar"][0]["caption"]


def test_an_upload_becomes_a_case_with_its_full_depth_and_is_flagged_unfamiliar(client, workspace, tmp_path):
    values = np.random.default_rng(0).integers(0, 4096, (40, 60), dtype=np.uint16)
    Image.fromarray(values).save(tmp_path / "noise.png")
    files = [("files", ("../../noise.png", (tmp_path / "noise.png").read_bytes())), ("files", ("bad.png", b"text"))]
    outcome = ok(client.post("/api/uploads", files=files))
    assert (outcome["added"], [problem["id"] for problem in outcome["problems"]]) == (1, ["bad.png"])
    assert ok(client.post("/api/uploads", files=files[:1]))["added"] == 0
    assert [file.name for file in workspace.path.glob("uploads/*/*")] == ["noise.png"]

    [case] = ok(client.post("/api/search", json={"text": "noise"}))["cases"]
    assert ok(client.post(f"/api/cases/{case['ref']}/open"))["suggestions"]["unfamiliar"]
    numbers = np.frombuffer(client.get(f"/api/cases/{case['ref']}/views/0/values").content, "<f4")
    assert numbers[:2].tolist() == [60, 40]
    assert (numbers[6:] == values.flatten()).all()
    assert client.get(f"/api/cases/{case['ref']}/views/1").status_code == 404


def test_a_curator_answers_a_grid_and_merges_keywords(client, second):
    list(client.app.state.services.desk.worklist.score_pending())
    grid = ok(client.post("/api/keywords/likely", json={"keyword": "nodule", "count": 3}))
    assert [case["probability"] for case in grid] == sorted((case["probability"] for case in grid), reverse=True)
    first, other, taken = (case["ref"] for case in grid)
    ok(second.post(f"/api/cases/{taken}/open"))
    replies = {first: "yes", other: "no", taken: "no"}
    assert ok(client.post("/api/keywords/answers", json={"keyword": "nodule", "replies": replies}))["left"] == [taken]
    assert replies.keys().isdisjoint(
        c["ref"] for c in ok(client.post("/api/keywords/likely", json={"keyword": "nodule"}))
    )

    ok(client.post("/api/keywords/answers", json={"keyword": "consolidation", "replies": {first: "no"}}))
    ok(client.post("/api/keywords/rename", json={"old": "consolidation", "new": "opacity"}))
    merged = ok(client.post("/api/keywords/rename", json={"old": "nodule", "new": "opacity"}))
    assert merged["synonyms"] == ["consolidation", "nodule"]
    sheet = ok(client.post(f"/api/cases/{first}/open"))
    assert sheet["work"]["answers"] == [{"keyword": "opacity", "reply": "yes", "qualifiers": []}]
    assert len(sheet["suggestions"]["keywords"]) == 9


def test_rest_normal_a_line_wordings_and_usual_reports_over_http(client, sheet):
    said = ok(save(client, sheet, answers=[NODULE], say="L ptx", rest_normal=True))["suggestions"]
    assert [finding["keyword"] for finding in said["findings"]] == ["pneumothorax", "nodule"]
    assert "heart" in said["report"]["text"].lower() and said["conflicts"] == []
    assert ok(client.post("/api/read", json={"text": "No ptx."}))["findings"][0]["status"] == "absent"
    wording = {"keyword": "cardiomegaly", "phrase": "enlarged heart"}
    for verb, state in (("veto", "vetoed"), ("approve", "approved")):
        ok(client.post(f"/api/wordings/{verb}", json=wording))
        assert [own["state"] for own in ok(client.get("/api/wordings")) if own["phrase"] == wording["phrase"]] == [
            state
        ]
    own = ok(client.put("/api/usual-reports", json={"text": "The lungs are clear."}))
    assert ok(client.get("/api/usual-reports")) == [own]
    ok(client.post("/api/usual-reports/reset", json={}))
    assert ok(client.get("/api/usual-reports"))[0]["state"] == "learned"


def test_begun_work_stays_its_authors_and_reading_a_signed_case_holds_nothing(client, second, sheet, monkeypatch):
    ok(save(client, sheet, text="Half a rep"))
    other, signed = (ok(client.get(f"/api/cases?signed={flag}&limit=2"))[1]["ref"] for flag in ("false", "true"))
    for ref in (signed, other):
        ok(client.post(f"/api/cases/{ref}/open"))
    assert ok(second.post("/api/next"))["ref"] not in (sheet["ref"], other)
    assert ok(second.post(f"/api/cases/{signed}/open"))["held_by"] is None
    ok(client.post(f"/api/cases/{other}/skip"))
    assert ok(client.post("/api/next"))["work"]["text"] == "Half a rep"

    monkeypatch.setattr("evidraft.workspace.storage.reviews.HOLD_SECONDS", -1)
    ok(client.post(f"/api/cases/{sheet['ref']}/open"))
    assert ok(second.post("/api/next"))["ref"] != sheet["ref"]
    lapsed = ok(second.post(f"/api/cases/{sheet['ref']}/open"))
    assert (lapsed["held_by"], lapsed["begun_by"]) == (None, "owner")


def test_an_unsigned_amendment_is_its_authors_to_see_and_to_discard(client, second, sheet):
    route = f"/api/cases/{sheet['ref']}"
    ok(sign(client, sheet, "No nodule."))
    amended = ok(save(client, ok(client.post(f"{route}/open")), text="A nodu"))
    seen = ok(second.post(f"{route}/open"))
    assert (amended["is_amended"], seen["is_amended"]) == (True, False)
    assert (seen["work"]["text"], seen["begun_by"]) == ("No nodule.", "owner")
    assert second.post(f"{route}/discard", json={"revision": seen["revision"]}).status_code == 409
    for _ in range(2):
        again = ok(client.post(f"{route}/discard", json={"revision": amended["revision"]}))
        assert (again["work"]["text"], again["is_amended"]) == ("No nodule.", False)
    assert ok(second.post(f"{route}/open"))["held_by"] is None


def test_a_sheet_has_the_patients_earlier_studies_and_no_later_or_foreign_one(client, workspace):
    studies = {"old": (2020, "A"), "now": (2024, "A"), "later": (2025, "A"), "foreign": (2019, "B")}
    workspace.import_cases(
        Case(name, "p", caption=f"Seen {name}.", date=date(year, 1, 2), issuer=issuer, description="CHEST")
        for name, (year, issuer) in studies.items()
    )
    [case] = ok(client.post("/api/search", json={"text": "seen now"}))["cases"]
    sheet = ok(client.post(f"/api/cases/{case['ref']}/open"))
    assert (sheet["date"], sheet["description"]) == ("2024-01-02", "CHEST")
    assert [(prior["date"], prior["report"]) for prior in sheet["priors"]] == [("2020-01-02", "Seen old.")]


def test_the_questions_worth_a_key_lead_and_end_with_rest_normal(client, sheet):
    suggestions = sheet["suggestions"]
    chance = {line["name"]: line["probability"] for line in suggestions["keywords"]}
    assert all(chance[name] >= ASKING_BARS[0] for name in suggestions["questions"][: suggestions["worth_asking"]])
    assert suggestions["worth_asking"] > 0
    assert ok(save(client, sheet, rest_normal=True))["suggestions"]["worth_asking"] == 0


def test_likely_cases_follow_a_rename_and_come_ranked_from_a_server_that_has_just_started(client):
    before = ok(client.post("/api/keywords/likely", json={"keyword": "nodule"}))
    chances = [case["probability"] for case in before]
    assert len(before) == 12 and chances == sorted(chances, reverse=True)
    ok(client.post("/api/keywords/rename", json={"old": "nodule", "new": "spot"}))
    assert ok(client.post("/api/keywords/likely", json={"keyword": "spot"})) == before


def test_an_image_that_changed_after_its_import_is_neither_shown_nor_signed(client, workspace, phantoms, tmp_path):
    image = shutil.copy(phantoms[0].images[0], tmp_path / "mine.png")
    workspace.import_cases(Case("mine", images=(image,)))
    [case] = ok(client.post("/api/search", json={"text": "mine"}))["cases"]
    route = f"/api/cases/{case['ref']}"
    assert ok(client.post(f"{route}/open"))["suggestions"]["problem"] is None
    shutil.copy(phantoms[1].images[0], image)
    sheet = ok(client.post(f"{route}/open"))
    assert "has changed" in sheet["suggestions"]["problem"] and sheet["suggestions"]["drafts"] == []
    for refused in (client.get(f"{route}/views/0"), sign(client, sheet, "No nodule.")):
        assert "has changed" in refused.json()["detail"]
