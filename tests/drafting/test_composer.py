"""Whole reports from synthetic archives."""

import json
from dataclasses import asdict

import pytest
from archives import archive, captions, chest, chest_reports, fundus, renal
from hypothesis import given
from hypothesis import strategies as st

from evidraft.demo.reports import KEYWORDS
from evidraft.drafting.phrasebook.book import Template
from evidraft.drafting.writing.composer import Composer
from evidraft.errors import AnswerError
from evidraft.reading.conflicts import conflicts
from evidraft.reading.sections import sections_of

CHEST, RENAL, CAPTIONS = chest(), renal(), captions()


@pytest.mark.parametrize(
    ("answer", "sentence"),
    [
        ("pleural effusion: left, small", "small left pleural effusion"),
        ("nodule: 8 mm, right, upper lobe", "There is an 8 mm nodule in the right upper lobe."),
        ("nodule: 12 mm, previously 8 mm", "12 mm nodule. Previously 8 mm."),
        ("pneumothorax: possible, left, tiny", "possible tiny left pneumothorax"),
        ("fracture: non-displaced, left, clavicle", "non-displaced fracture of the left clavicle."),
        ("fracture: near the hilum", "Fracture: near the hilum."),
        ("pleural effusion: resolved", "Pleural effusion: resolved."),
        ("nodule: multiple", "Nodule: multiple."),
        ("device: left", "Device: left."),
        ("device: left, defibrillator", "Defibrillator: left."),
        ("Hernia, Hiatal", "Hiatal hernia."),
        ("nodule: left, recommend CT in 3 months", "Recommend CT in 3 months."),
    ],
)
def test_a_finding_gets_the_archives_sentence_or_a_plain_note(answer, sentence):
    assert sentence.lower() in CHEST.draft([answer]).lower()


def test_a_finding_takes_the_place_of_the_line_that_it_contradicts():
    assert RENAL.draft(rest_normal=True) == (
        "The kidneys are normal in size. No focal renal lesion is seen. "
        "The bladder is normal in shape. Its wall is smooth."
    )
    cyst = "kidney cyst: 1.1 x 0.8 cm, left, lower pole, well defined, no flow"
    assert RENAL.draft([cyst, "thick bladder wall"], rest_normal=True) == (
        "The kidneys are normal in size. A 1.1 x 0.8 cm cyst is seen in the left lower pole, well defined. "
        "It shows no flow. The bladder is normal in shape. Its wall is thick."
    )


def test_a_sentence_is_not_written_with_a_descriptor_that_nobody_gave_or_with_nothing_to_lean_on():
    assert "defined" not in " ".join(RENAL.drafts(["kidney cyst: 1.1 cm, left, lower pole"], rest_normal=True))
    assert RENAL.drafts(["thick bladder wall"]) == ["Thick bladder wall."]


def test_an_organ_is_not_called_normal_beside_a_finding_that_the_archive_has_never_seen_in_it():
    assert RENAL.draft(["nephrectomy: left"], rest_normal=True) == (
        "Nephrectomy: left. The bladder is normal in shape. Its wall is smooth."
    )
    assert "clear" not in " ".join(CHEST.drafts(["mass: 5 cm, right, upper lobe"], "rest", rest_normal=True))


def test_a_wording_that_names_something_else_waits_for_approval():
    first, *others = RENAL.composer.write(RENAL.brief(["kidney stone: left, upper pole, shadowing"], rest_normal=True))
    assert "Kidney stone: left upper pole, shadowing." in first.text and not first.unapproved
    waiting = next(candidate for candidate in others if candidate.unapproved)
    assert waiting.unapproved == ("echogenic focus",)
    assert "An echogenic focus is seen in the left upper pole, with shadowing." in waiting.text


def test_routine_lines_need_rest_normal_or_answers_or_sure_predictions():
    assert CHEST.drafts() == []
    assert (
        "heart" in CHEST.draft(no=["cardiomegaly"]).lower() and "lung" not in CHEST.draft(no=["cardiomegaly"]).lower()
    )
    assert CHEST.draft(no=["pacemaker"]) == "FINDINGS: No pacemaker."
    assert "pneumothorax" in CHEST.draft(surely_not=["pneumothorax"])
    assert CHEST.drafts(surely_not=["pneumothorax"], sure=["nodule"], unfamiliar=True) == []
    unsure = CHEST.draft(unsure=("nodule",), rest_normal=True)
    assert "heart" in unsure.lower() and "clear" not in unsure and "IMPRESSION" not in unsure


def test_the_impression_holds_what_the_archive_carries_and_what_is_too_rare_to_judge():
    def sections(*yes):
        return sections_of(CHEST.draft(yes, rest_normal=True))

    assert sections()["impression"] == sections("scoliosis")["impression"] == "No acute abnormality."
    assert (
        sections("scoliosis", "cardiomegaly", "pneumothorax: left")["impression"] == "Left pneumothorax. Cardiomegaly."
    )
    assert sections("Hernia, Hiatal")["impression"] == "Hiatal hernia."
    assert sections("pneumoperitoneum")["findings"].startswith("Pneumoperitoneum. ")


def test_a_sectioned_archives_draft_has_its_heading_before_it_has_an_impression():
    [guessed, *_] = CHEST.drafts(surely_not=["pneumothorax"])
    assert guessed.startswith("FINDINGS: ") and "IMPRESSION" not in guessed
    brief = CHEST.brief(["nodule: left, near the hilum"])
    plainest = CHEST.composer.plainest(brief)
    assert plainest.startswith("FINDINGS: Nodule") and CHEST.check.faults(plainest, brief) == []


def test_a_caption_ties_no_finding_to_a_site():
    study = ["ct", "axial", "abdomen"]
    assert (
        CAPTIONS.draft([*study, "mass", "kidney", "left"])
        == "Axial CT of the abdomen demonstrates a mass. Shown: left kidney."
    )
    assert CAPTIONS.draft(["mri", "heterogeneous", "genitourinary"]) == "MRI. Heterogeneous appearance."


def test_a_normal_tag_is_rest_normal_unless_a_finding_is_confirmed():
    eyes = fundus()
    assert eyes.draft(["normal"]) == "The optic disc is normal. The macula is unremarkable. No retinal hemorrhage."
    assert eyes.draft(["normal", "Drusen"]) == "There are drusen."


def test_a_template_writes_whole_reports_with_no_archive():
    new = archive(KEYWORDS, [])
    text = "FINDINGS: The heart is normal in size. The lungs are clear. No pleural effusion or pneumothorax."
    text += "\nIMPRESSION: Normal chest."
    new.composer = Composer(new.book, new.reader, [Template((), text)])
    assert new.draft(rest_normal=True) == text
    assert new.draft(say="sm L effusion, cardiomegaly", rest_normal=True) == (
        "FINDINGS: Cardiomegaly. The lungs are clear. Pleural effusion: left, small. No pneumothorax.\n"
        "IMPRESSION: Pleural effusion: left, small. Cardiomegaly."
    )


def test_the_phrasebook_holds_no_word_of_fewer_than_three_patients():
    rare = [(f"Zebulon has a {n} mm nodule near the quoin. The quoin is normal.", ["nodule"]) for n in (17, 19)]
    stored = json.dumps(asdict(archive(KEYWORDS, chest_reports(100) + rare).book), default=str).lower()
    assert "nodule" in stored and not any(word in stored for word in ("zebulon", "quoin", "17 mm"))


QUALIFIERS = [
    "left",
    "right",
    "bilateral",
    "small",
    "mild",
    "8 mm",
    "upper lobe",
    "base",
    "multiple",
    "possible",
    "new",
]
QUALIFIERS += [
    "previously 6 mm",
    "no change",
    "well defined",
    "no flow",
    "behind the heart",
    "resolved",
    "no mass effect",
]


@pytest.mark.parametrize("own", [CHEST, RENAL, CAPTIONS])
@given(data=st.data())
def test_every_candidate_keeps_the_promise_and_can_be_signed(own, data):
    qualifiers = st.lists(st.sampled_from(QUALIFIERS), max_size=3, unique=True).map(", ".join)
    replies = data.draw(st.dictionaries(st.sampled_from(own.vocabulary.names), st.none() | qualifiers, max_size=5))
    yes = [f"{name}: {said}" for name, said in replies.items() if said is not None]
    given = {"no": [name for name, said in replies.items() if said is None], "rest_normal": data.draw(st.booleans())}
    try:
        brief, answers = own.brief(yes, **given), own.answers(yes, **given)
    except AnswerError:
        return
    candidates = own.composer.write(brief)
    assert candidates or not brief.findings
    sides = {name for name in ("left", "right", "bilateral") if replies.get(name) is not None}
    is_at_odds = bool(sides) and any(finding.side and {finding.side} != sides for finding in answers.findings)
    for candidate in candidates:
        assert own.check.faults(candidate.text, brief, unapproved=bool(candidate.unapproved)) == []
        assert conflicts(own.reader, answers, candidate.text) == {} or is_at_odds


def test_a_findings_sentence_brings_no_modality_or_region_with_it():
    assert not any("CT" in draft for draft in CAPTIONS.drafts(["mass: upper lobe"], no=["ct"]))


def test_an_archive_that_never_denies_gets_no_list_of_denials():
    terse = archive(["drusen", "glaucoma"], [("Drusen.", ["drusen"]), ("Glaucoma.", ["glaucoma"])] * 50)
    assert terse.draft(["drusen"], no=["glaucoma"]) == "Drusen."


def test_a_part_is_never_called_intact_beside_its_deformity():
    texts = [("The thoracic spine appears intact.", []), ("There is a rib deformity.", ["deformity"])]
    own, given = archive(["deformity"], texts * 20), ["deformity: thoracic spine"]
    text = "Thoracic spine deformity. The thoracic spine appears intact."
    assert "does not go with 'deformity'" in "".join(conflicts(own.reader, own.answers(given), text))
    assert "intact" not in own.draft(given, rest_normal=True)


def test_otherwise_clear_follows_the_last_finding_in_the_lungs():
    texts = [(f"There is a {k} in the left lung. The lungs are otherwise clear.", [k]) for k in ("nodule", "granuloma")]
    lungs = archive(["nodule", "granuloma"], [*texts, ("The lungs are clear.", [])] * 20)
    drafts = lungs.drafts(["nodule: left, lung", "granuloma: right, lung"], rest_normal=True)
    assert "otherwise" in drafts[0] and all(d.endswith("otherwise clear.") for d in drafts if "otherwise" in d)


def test_a_report_follows_the_reports_that_gave_its_findings_such_attributes():
    styles = {"spine": "The heart is normal.", "shoulder": "Heart size is within normal limits."}
    texts = [(f"{heart} There is an osteophyte in the {site}.", ["osteophyte"]) for site, heart in styles.items()]
    bones = archive(["osteophyte"], texts * 20)
    assert all(bones.draft([f"osteophyte: {site}"], rest_normal=True).startswith(styles[site]) for site in styles)


@pytest.mark.parametrize(
    ("line", "finding", "answer"),
    [
        ("The lungs are normally inflated.", "The lungs are clear. There is hypoinflation.", "hypoinflation"),
        (
            "The lungs are free of airspace disease.",
            "There is an opacity. The lungs are free of airspace disease.",
            "opacity",
        ),
    ],
)
def test_a_line_gives_way_to_a_finding_that_it_contradicts_whatever_the_counts(line, finding, answer):
    chest = archive([answer, "airspace disease"], [(line, [])] * 5 + [(finding, [answer])] * 20)
    assert line not in " ".join(chest.drafts([answer], rest_normal=True))
    assert chest.faults(f"{line} There is {answer}.", [answer], rest_normal=True)


@pytest.mark.parametrize("conclusion", ["No acute disease.", "No acute cardiopulmonary findings.", "Normal chest."])
def test_an_all_clear_without_a_heading_stands_only_beside_what_the_archive_treats_as_minor(conclusion):
    usual = "The heart is normal. No acute bony abnormality."
    texts = [(f"{usual} {conclusion}", [])] * 40 + [(f"{usual} There is a granuloma. {conclusion}", ["granuloma"])] * 12
    texts += [(f"{usual} There is pneumonia. {conclusion * (n < 4)}", ["pneumonia"]) for n in range(12)]
    flat = archive(["granuloma", "pneumonia", "fracture"], texts)
    assert conclusion in flat.draft(rest_normal=True)
    assert (conclusion in flat.draft(["granuloma"], rest_normal=True)) == ("acute" in conclusion)
    for answer in ("pneumonia", "fracture: rib", "granuloma: 3 cm"):
        assert conclusion not in " ".join(flat.drafts([answer], rest_normal=True))
    assert "No acute bony abnormality." in flat.draft(["pneumonia"], rest_normal=True)


def test_a_side_does_not_go_with_the_spine_nor_a_normal_heart_with_an_obscured_one():
    texts = [("The heart is normal. There is scoliosis of the thoracic spine.", ["scoliosis", "obscured heart"])] * 9
    chest = archive(["scoliosis", "obscured heart"], texts)
    assert chest.draft(["scoliosis: thoracic spine"]) == "There is scoliosis of the thoracic spine."
    assert "of the left" not in " ".join(chest.drafts(["scoliosis: left, thoracic spine"]))
    assert chest.drafts(["obscured heart"], rest_normal=True) == ["Obscured heart."]


def test_a_grade_before_an_adjective_is_an_adverb():
    chest = archive(["low lung volumes"], [("There are low lung volumes.", ["low lung volumes"])] * 12)
    assert chest.draft(["low lung volumes: mild"]) == "There are mildly low lung volumes."
