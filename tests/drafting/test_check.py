import pytest
from archives import chest

CHEST = chest()
GIVEN = ["nodule: 8 mm, right, upper lobe", "pleural effusion: left"]
RIGHT = "There is an 8 mm nodule in the right upper lobe. There is a left pleural effusion."


@pytest.mark.parametrize("text", [RIGHT, "Left effusion and an 8mm RUL nodule.", f"{RIGHT} No pneumothorax."])
def test_any_wording_of_the_findings_passes(text):
    assert CHEST.faults(text, GIVEN, ["pneumothorax"]) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("left", "right"),
        ("a left", "a large left"),
        ("a left", "a possible left"),
        ("a left", "no left"),
        ("8 mm", "8 cm"),
        ("an 8 mm", "a"),
        ("upper", "lower"),
        ("nodule", "malignant nodule"),
        ("effusion.", "effusion again."),
        ("effusion.", "effusion. It is unchanged."),
        ("effusion.", "effusion. There is scoliosis."),
        ("effusion.", "effusion. There is tuberculosis."),
        ("effusion.", "effusion. There is a defibrillator."),
        ("effusion.", "effusion. No fracture."),
        ("effusion.", "effusion. The heart is normal in size."),
        ("effusion.", "effusion. The lungs are clear."),
        (" There is a left pleural effusion.", ""),
    ],
)
def test_any_departure_from_the_findings_is_a_fault(old, new):
    assert CHEST.faults(RIGHT.replace(old, new), GIVEN, ["pneumothorax"])


def test_rest_normal_backs_a_routine_line_but_not_one_that_a_finding_contradicts():
    assert not CHEST.faults(f"{RIGHT} The heart is normal in size.", GIVEN, rest_normal=True)
    assert CHEST.faults(f"{RIGHT} The lungs are clear.", GIVEN, rest_normal=True)
    assert CHEST.faults(f"FINDINGS: {RIGHT} IMPRESSION: No acute abnormality.", GIVEN, rest_normal=True)


def test_spans_say_what_each_statement_rests_on():
    text = "There is a small nodule. The heart is normal in size. No pneumothorax. Scoliosis."
    brief = CHEST.brief(["nodule: small"], ["pneumothorax"], sure=["scoliosis"], surely_not=["cardiomegaly"])
    assert [(text[s.start : s.end], s.keyword, s.state) for s in CHEST.check.spans(text, brief)] == [
        ("small nodule", "nodule", "confirmed"),
        ("The heart is normal in size.", "cardiomegaly", "absent"),
        ("pneumothorax", "pneumothorax", "rejected"),
        ("Scoliosis", "scoliosis", "predicted"),
    ]
