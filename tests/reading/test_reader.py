"""The reader, on synthetic sentences."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidraft.findings import Finding, Status
from evidraft.reading.language import attributes, cues
from evidraft.reading.reader import Reader
from evidraft.reading.sections import sections_of
from evidraft.reading.vocabulary import Keyword, Vocabulary

NAMES = """pleural effusion, pneumothorax, consolidation, fracture, hydronephrosis, nodule, pulmonary edema,
cardiomegaly, ascites, gallstone, pneumonia, hemorrhage, mass, appendicitis, hepatomegaly, infarct, cyst, calculus,
atelectasis, endotracheal tube, opacity, emphysema, hiatal hernia, cholecystectomy, pacemaker, scarring"""
READER = Reader(Vocabulary(Keyword(name.strip()) for name in NAMES.split(",")))
LINES = Path(__file__).with_name("sentences.txt").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("line", [line for line in LINES if not line.startswith("#")])
def test_a_sentence_is_read_as_it_is_labelled(line):
    text, keyword, status, *rest = line.replace("\\n", "\n").split(" | ")
    found = [f for f in READER.findings(text) if f.keyword == keyword and f.status != Status.MENTIONED]
    assert [finding.status for finding in found] == ([] if status == "none" else [status])
    if rest:
        assert (found[0].side or "-") == rest[0]
    for name, _, value in (pair.partition("=") for pairs in rest[1:] for pair in pairs.split("; ")):
        own = getattr(found[0], name) or ""
        assert (", ".join(own) if name == "descriptors" else own) == value


def test_each_place_is_a_finding_of_its_own():
    assert READER.findings(
        "Small left and moderate right effusions. Opacities in the right middle and lower lobes."
    ) == (
        Finding("pleural effusion", side="left", grade="small"),
        Finding("pleural effusion", side="right", grade="moderate"),
        Finding("opacity", side="right", site="middle lobe"),
        Finding("opacity", side="right", site="lower lobe"),
    )


def test_a_report_has_its_sections_and_an_impression_repeats_no_finding():
    report = READER.read("History: mass?\nFINDINGS: An 8 mm left nodule\nImpression: Left nodule.")
    assert report.sections == {"indication": "mass?", "findings": "An 8 mm left nodule", "impression": "Left nodule."}
    assert report.findings == (Finding("mass", Status.MENTIONED), Finding("nodule", side="left", size="8 mm"))


def test_a_wording_holds_no_cue_and_a_narrower_term_is_kept():
    names = ["mass", "mass effect", "enhancement", "Hernia, Hiatal", "clear cell carcinoma", "pancreas not seen"]
    reader = Reader(Vocabulary([*map(Keyword, names), Keyword("device", implied_by=("pacemaker",))]))
    text = "A non-enhancing mass without mass effect. Clear cell carcinoma. The pancreas is not seen. A PACEMAKER."
    assert [(f.keyword, f.status, f.descriptors) for f in reader.findings(f"{text} Hiatal hernia.")] == [
        ("enhancement", "absent", ()),
        ("mass", "present", ("non enhancing",)),
        ("mass effect", "absent", ()),
        ("clear cell carcinoma", "present", ()),
        ("pancreas not seen", "present", ()),
        ("device", "present", ("pacemaker",)),
        ("Hernia, Hiatal", "present", ()),
    ]


PHRASES = [*cues.CUES, *cues.STOPS, *cues.LINKS, *cues.NORMAL, *cues.RELATIONS, *attributes.SIDES, *attributes.CHANGES]
WORDS = "mass effusion heart is enlarged non- or and with , . : ; ? \n ( - / upper lobe bases the of İ 1.5 cm FINDINGS:"
PIECES = st.sampled_from(WORDS.split(" ")) | st.sampled_from(sorted(map(" ".join, PHRASES)))


@given(st.lists(st.text(max_size=80) | st.lists(PIECES, max_size=20).map(" ".join), min_size=10, max_size=10))
def test_any_text_is_read_without_an_error(texts):
    for text in texts:
        for statement in READER.statements(text):
            assert text[statement.start : statement.end] == statement.sentence.text
            assert all(statement.start <= a < b <= statement.end for a, b in map(statement.span, statement.mentions))


@given(st.lists(st.sampled_from(["mass", "effusion", "pneumothorax", "cardiomegaly"]), min_size=1, unique=True))
def test_a_denied_list_states_nothing_and_an_asserted_one_everything(names):
    assert READER.stated(f"No {', '.join(names)}.") == set()
    assert len(READER.stated(f"There is {' and '.join(names)}.")) == len(names)


def test_stretches_of_one_section_do_not_run_into_each_other():
    assert sections_of("Findings: No effusion\nReport: Nodule") == {"findings": "No effusion. Nodule"}
