"""Findings through a workspace: reading, storage, export and import."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidraft import Case, EvidraftError, Workspace
from evidraft.findings import Finding, Laterality, Status
from evidraft.workspace.work import Answer, Reply, Work

KEYWORDS = [["keyword", "code"], ["nodule", "RADLEX:RID3875"], ["pleural effusion", "SCT:60046008"], ["mass", ""]]


@pytest.fixture
def workspace(tmp_path, table):
    workspace = Workspace(tmp_path / "workspace")
    cases = [Case("a", keywords=("nodule",)), Case("b", keywords=("mass",)), Case("c", caption="No mass. L effusion.")]
    workspace.import_cases(cases, table(*KEYWORDS, name="keywords.csv"))
    return workspace


def exported(workspace, path, **options):
    workspace.export("jsonl", path, **options)
    return {row["id"]: row for row in map(json.loads, path.read_text().splitlines())}


def review(workspace, case_id, reviewer, work, sign=False):
    desk = workspace.desk()
    sheet = desk.open(next(e.ref for e in desk.worklist.find(reviewer).cases if e.id == case_id), reviewer)
    return (desk.sign if sign else desk.save)(sheet.ref, reviewer, sheet.revision, work)


def test_read_labels_a_text_or_a_table_without_a_model(workspace, cli, table):
    status, out, _ = cli("read", workspace.path, "8mm RUL nodule, no effusion", "--json")
    assert (status, json.loads(out)["findings"][0]) == (
        0,
        {"keyword": "nodule", "status": "present", "side": "right", "site": "upper lobe", "size": "8 mm"}
        | {"grade": None, "change": None, "descriptors": [], "remark": None},
    )
    rows = table(
        ["id", "indication", "findings", "impression"], ["x", "mass", "No nodule", "Effusion"], ["y", "", "", ""]
    )
    status, out, error = cli("read", workspace.path, rows)
    assert (status, out) == (1, "x: nodule (absent); pleural effusion (present); mass (mentioned)\n")
    assert "y: it has no report" in error


TEXTS = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"), min_size=1, max_size=12)
FINDINGS = st.builds(
    Finding,
    st.sampled_from(["nodule", "mass", "fractures, bone"]),
    st.sampled_from(Status),
    st.none() | st.sampled_from(Laterality),
    *[st.none() | TEXTS] * 4,
    st.lists(TEXTS, max_size=2).map(tuple),
    st.none() | TEXTS,
)


@pytest.mark.parametrize("form", ["csv", "jsonl"])
@settings(max_examples=20)
@given(findings=st.lists(FINDINGS, min_size=1, max_size=4).map(tuple))
def test_findings_survive_storage_export_and_import(tmp_path_factory, form, findings):
    folder = tmp_path_factory.mktemp("findings")
    first, second = Workspace(folder / "first"), Workspace(folder / "second")
    first.import_cases(Case("a", caption="Text.", findings=findings))
    first.export(form, folder / f"out.{form}")
    second.import_cases(folder / f"out.{form}")
    assert first.cases()[0].findings == second.cases()[0].findings == findings


@pytest.mark.parametrize("form", ["csv", "jsonl"])
def test_answers_are_exported_with_who_gave_them_and_come_back_as_they_were(workspace, tmp_path, form):
    answers = (Answer("nodule", Reply.YES, ("left",)), Answer("nodule", Reply.YES, ("right", "8 mm")))
    answers += (Answer("pleural effusion", Reply.NO), Answer("mass", Reply.UNSURE))
    review(workspace, "a", "one", Work(answers, "Left nodule. An 8 mm right nodule.", rest_normal=True), sign=True)
    review(workspace, "b", "two", Work(answers[1:]))
    assert exported(workspace, tmp_path / "signed.jsonl").keys() == {"a", "c"}
    rows = exported(workspace, tmp_path / "all.jsonl", labels=True)
    assert [rows["b"][name] for name in ("status", "yes", "no", "unsure")] == [
        "unsigned",
        ["nodule: right, 8 mm"],
        ["pleural effusion"],
        ["mass"],
    ]
    assert [(f["side"], f["status"], f["by"], f["code"], f["source"]) for f in rows["a"]["findings"]] == [
        ("left", "present", "one", "RADLEX:RID3875", "report"),
        ("right", "present", "one", "RADLEX:RID3875", "report"),
        (None, "absent", "one", "SCT:60046008", "report"),
    ]
    assert rows["b"]["findings"][0]["by"] == "two" and rows["c"]["used_for"] in ("train", "validation")

    workspace.export(form, tmp_path / f"out.{form}", labels=True)
    assert workspace.import_cases(tmp_path / f"out.{form}").unchanged == 3
    other = Workspace(tmp_path / "other")
    other.import_cases(tmp_path / f"out.{form}", tmp_path / "keywords.csv")
    assert exported(other, tmp_path / "again.jsonl", labels=True) == rows


def test_a_merge_keeps_both_findings_and_drafts_use_the_new_name(own_trained, phantoms):
    own_trained.import_cases([replace(case, keywords=None, caption=None) for case in phantoms[200:202]])
    both = (Answer("nodule", Reply.YES, ("left",)), Answer("consolidation", Reply.YES, ("right",)))
    one = (Answer("nodule", Reply.YES), Answer("consolidation", Reply.NO))
    refs = [
        review(own_trained, case.id, "one", Work(own)).ref
        for case, own in zip(phantoms[200:], (both, one), strict=False)
    ]
    own_trained.rename_keyword("nodule", "opacity")
    own_trained.rename_keyword("consolidation", "opacity")
    first, second = (own_trained.desk().open(ref, "one").suggestions for ref in refs)
    assert first.findings == [Finding("opacity", side="left"), Finding("opacity", side="right")]
    for text in (first.report.text.lower(), second.report.text.lower()):
        assert "opacity" in text and "nodule" not in text and "consolidation" not in text


def test_a_keyword_is_deleted_and_a_synonym_dropped(own_trained, phantoms, table, cli):
    own_trained.import_cases([], table(["keyword", "synonyms"], ["nodule", "spot"], name="keywords.csv"))
    assert cli("keywords", "drop-synonym", own_trained.path, "nodule", "spot")[0] == 0
    assert cli("keywords", "delete", own_trained.path, "scoliosis")[0] == 0
    own_trained.import_cases(phantoms[:200])  # its tags do not bring it back
    assert "scoliosis" not in own_trained.draft(phantoms[200])[0].keywords
    assert not any("scoliosis" in case.keywords for case in own_trained.cases())
    for name in ("spot", "scoliosis"):
        with pytest.raises(EvidraftError, match="unknown keyword"):
            own_trained.draft(phantoms[200], yes=name)
    own_trained.rename_keyword("fracture", "break")
    with pytest.raises(EvidraftError, match="has to stay"):
        own_trained.drop_synonym("break", "fracture")


def test_a_model_trained_on_finding_none_reports_drafts_no_finding_on_a_normal_film(
    own_trained, phantoms, quick_settings, tmp_path
):
    names = [keyword.name for keyword in own_trained.keywords()]

    def checklist(case):
        return " ".join(f"{name.capitalize()}: {'present' if name in case.keywords else 'None'}." for name in names)

    workspace = Workspace(tmp_path / "checklists")
    workspace.import_cases([replace(case, keywords=None, caption=checklist(case)) for case in phantoms[:150]])
    (own_trained.path / "features.sqlite").rename(workspace.path / "features.sqlite")
    workspace.train(quick_settings)
    normal = [replace(case, caption=None) for case in phantoms[150:] if not case.keywords]
    results = workspace.draft(normal, rest_normal=True)
    assert len(normal) >= 10 and {"pneumothorax", "nodule"} <= results[0].keywords.keys()
    assert all(result.drafts and "present" not in result.drafts[0].text.lower() for result in results)
    assert all("Pneumothorax: None." in result.drafts[0].text for result in results)


def test_a_draft_lists_each_finding_of_the_reviewers_line(own_trained):
    [result] = own_trained.draft(Case("a"), say="sm L effusion, 8mm RUL nodule, no ptx", no="fracture")
    assert [(finding.keyword, finding.status) for finding in result.findings] == [
        ("pleural effusion", "present"),
        ("nodule", "present"),
        ("pneumothorax", "absent"),
    ]
