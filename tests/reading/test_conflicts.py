import pytest

from evidraft import Case
from evidraft.reading.conflicts import conflicts
from evidraft.reading.reader import Reader
from evidraft.reading.resolving import answers_of
from evidraft.reading.vocabulary import Keyword, Vocabulary

NAMES = ["pleural effusion", "nodule", "pneumothorax", "fracture", "mass", "cardiomegaly", "left"]
READER = Reader(Vocabulary(map(Keyword, NAMES)))


def found(text, say="", yes=()):
    return list(conflicts(READER, answers_of(Case("", yes=yes, say=say), READER), text))


@pytest.mark.parametrize(
    ("text", "say", "message"),
    [
        (
            "A right effusion and a left nodule",
            "L effusion, R nodule",
            "'pleural effusion' as right; you answered left",
        ),
        ("Bilateral effusions.", "L effusion", "as left and right; you answered left"),
        ("FINDINGS: Large right pneumothorax. IMPRESSION: Large left pneumothorax.", "", "and the impression as left"),
        ("No pneumothorax is seen. There is a small left pneumothorax.", "", "both states and denies"),
        ("An 8 cm nodule.", "8 mm nodule", "as 8 cm; you answered 8 mm"),
        ("A large effusion.", "small effusion", "as large; you answered small"),
        ("A nodule in the right lower lobe.", "RUL nodule", "as lower lobe; you answered upper lobe"),
        ("A displaced fracture.", "non-displaced fracture", "as displaced"),
        ("There is a nodule.", "possible nodule", "as certain"),
        ("The left clavicle is fractured", "no fracture", "states 'fracture', which you answered no"),
        ("No nodule.", "nodule", "denies 'nodule'"),
        ("History of a nodule.", "nodule", "does not state 'nodule'"),
        ("The lungs are clear. There is a mass on the right.", "", "does not go with 'mass'"),
        ("The heart is normal in size. Cardiomegaly.", "", "does not go with 'cardiomegaly'"),
        ("The XXXX are intact.", "", "placeholder 'XXXX'"),
        ("A nodule of [ ] mm.", "", "placeholder '[ ]'"),
    ],
)
def test_a_conflict_is_named(text, say, message):
    assert any(message in conflict for conflict in found(text, say))


def test_a_side_that_is_a_keyword_conflicts_with_the_other():
    assert found("A cyst in the right kidney.", yes=("left",)) == ["The text states 'right', and you answered 'left'."]


@pytest.mark.parametrize(
    ("text", "say"),
    [
        ("There is a small left effusion.", "pleural effusion"),
        ("Pneumothorax: none.", "no ptx"),
        ("A 0.8 cm nodule.", "8 mm nodule"),
        ("Left and right effusions.", "b/l effusion"),
        ("A small left effusion. No right effusion. No large effusion.", "L effusion"),
        ("A mass on the right. The left lung is clear. The lungs are otherwise clear.", "R mass"),
        ("A nodule. No other nodules.", "nodule"),
        ("INDICATION: Pneumothorax.\nFINDINGS: No pneumothorax.", "no ptx"),
        ("FINDINGS: Left and right nodules. IMPRESSION: Left nodule.", ""),
    ],
)
def test_a_text_that_agrees_has_no_conflict(text, say):
    assert found(text, say) == []


@pytest.mark.parametrize(
    ("say", "text", "words"),
    [
        ("small effusion", "The heart is normal. The effusion is large.", ["effusion", "large"]),
        ("cardiomegaly", "Cardiomegaly. The heart is normal in size.", ["The heart is normal in size."]),
        ("", "No XXXX effusion.", ["XXXX"]),
        ("effusion", "Nothing to add.", []),
    ],
)
def test_a_conflict_points_at_its_words(say, text, words):
    [places] = conflicts(READER, answers_of(Case("", say=say), READER), text).values()
    assert [text[start:end] for start, end in places] == words
