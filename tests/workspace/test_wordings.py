"""The user's say in wordings and usual reports, and completion from the signed reports."""

import json
from dataclasses import replace

import pytest
from archives import RENAL_KEYWORDS, renal_reports

from evidraft import Case, EvidraftError, Workspace
from evidraft.workspace.work import Answer, Reply, Work

STONE = "kidney stone: left, upper pole, shadowing"
TEMPLATE = """INDICATION: [ ]
FINDINGS: The heart is normal in size. The lungs are clear. No pleural effusion or pneumothorax.
IMPRESSION: Normal chest."""


@pytest.fixture(scope="module")
def trained(tmp_path_factory, quick_settings):
    workspace = Workspace(tmp_path_factory.mktemp("renal") / "workspace")
    workspace.import_cases(
        [Case(f"c{n}", keywords=tuple(tags), caption=text) for n, (text, tags) in enumerate(renal_reports())]
    )
    brief = replace(quick_settings.decoder, epochs=2)
    workspace.train(replace(quick_settings, decoder=brief, keyword_network=brief))
    return workspace


def drafts(workspace, *yes):
    return workspace.draft(Case("a"), yes=yes, rest_normal=True)[0].drafts


def test_a_waiting_wording_is_marked_until_it_is_approved_vetoed_or_edited(own_trained, cli):
    first, second, *_ = drafts(own_trained, STONE)
    assert "Kidney stone: left upper pole" in first.text and not first.unapproved and second.checked
    assert [second.text[span.start : span.end] for span in second.unapproved] == ["echogenic focus"]
    waiting = own_trained.wordings().listed()[0]
    assert (waiting.keyword, waiting.phrase, waiting.state) == ("kidney stone", "echogenic focus", "waiting")
    assert waiting.example.endswith("echogenic focus is seen in [site], with shadowing.")

    assert cli("wordings", "approve", own_trained.path, "kidney stone", "echogenic focus")[0] == 0
    assert (drafts(own_trained, STONE)[0].text, drafts(own_trained, STONE)[0].unapproved) == (second.text, [])
    assert cli("wordings", "veto", own_trained.path, "kidney stone", "echogenic focus")[0] == 0
    assert not any("echogenic" in draft.text for draft in drafts(own_trained, STONE))
    assert "vetoed" in cli("wordings", "list", own_trained.path)[1]
    assert cli("wordings", "edit", own_trained.path, "kidney stone", "echogenic focus", "renal concretion")[0] == 0
    assert "Renal concretion: left upper pole" in drafts(own_trained, STONE)[0].text
    with pytest.raises(EvidraftError, match="another keyword"):
        own_trained.wordings().approve("kidney stone", RENAL_KEYWORDS[0])


def test_a_usual_report_is_approved_edited_vetoed_and_reset(own_trained):
    wordings = own_trained.wordings()
    [usual] = wordings.usual_reports()
    assert (usual.state, usual.text) == ("learned", drafts(own_trained)[0].text)
    assert wordings.approve_usual() == replace(usual, state="approved") == wordings.usual_reports()[0]
    wordings.set_usual("Both kidneys are unremarkable. The bladder is unremarkable.")
    assert drafts(own_trained, "kidney cyst")[0].text.endswith(". The bladder is unremarkable.")
    assert "kidneys" not in drafts(own_trained, "kidney cyst")[0].text
    wordings.veto_usual()
    assert drafts(own_trained) == []
    wordings.reset_usual()
    assert wordings.usual_reports() == [usual]
    for text, cause in [
        ("A kidney cyst.", "states 'kidney cyst'"),
        ("The [organ] is normal.", "placeholder"),
        (" ", "1 to"),
    ]:
        with pytest.raises(EvidraftError, match=cause):
            wordings.set_usual(text)


def test_a_template_alone_writes_whole_reports_on_the_first_day(tmp_path, cli):
    (tmp_path / "normal.txt").write_text(TEMPLATE)
    assert cli("usual", "set", tmp_path / "new", tmp_path / "normal.txt")[0] == 0
    [draft] = json.loads(cli("draft", tmp_path / "new", "--say", "sm R ptx", "--rest-normal", "--json")[1])["drafts"]
    assert draft["checked"] and draft["sections"] == {
        "findings": "The heart is normal in size. The lungs are clear. "
        "Pneumothorax: right, small. No pleural effusion.",
        "impression": "Pneumothorax: right, small.",
    }


def test_a_model_of_format_1_keeps_its_weights_and_learns_its_wording_anew(own_trained, trained):
    home = own_trained.path / "models/0001"
    stored = json.loads((home / "model.json").read_bytes()) | {"format": 1, "style": {"wordings": [], "frames": {}}}
    stored["keywords"] = [
        {name: k[name] for name in ("name", "group", "exclusive", "synonyms", "implied_by")} for k in stored["keywords"]
    ]
    (home / "model.json").write_text(json.dumps(stored))
    (home / "phrasebook.json").unlink()
    assert own_trained.draft(Case("a"), STONE, rest_normal=True) == trained.draft(Case("a"), STONE, rest_normal=True)
    assert json.loads((home / "model.json").read_bytes()) == stored and (home / "phrasebook.json").exists()


def test_completion_knows_a_report_from_its_signing_until_it_is_forgotten_and_states_no_rejected_finding(own_trained):
    own_trained.import_cases([Case(name, keywords=("kidney cyst",)) for name in ("x", "y")])
    desk = own_trained.desk()
    ref = next(entry.ref for entry in desk.worklist.find("one").cases if entry.id == "x")

    def offer(text, *answers):
        return desk.complete(ref, Work(answers, text))

    assert offer("An angiomy") == ""
    own_trained.sign("y", "An angiomyolipoma is seen.", "one")
    assert offer("An angiomy").startswith("olipoma") and "angio" not in offer("An ")
    assert "smooth" in offer("Its wall is ") and offer("Its wall is th") == "ick."
    assert "ick" not in offer("Its wall is th", Answer("thick bladder wall", Reply.NO))
    own_trained.forget("y")
    assert offer("An angiomy") == ""
