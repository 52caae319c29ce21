import pytest
from archives import archive, chest, chest_reports, fundus, renal

from evidraft.reading.mining.corpus import TaggedText, is_placeholder_caption
from evidraft.reading.mining.proposal import propose_keywords


def stated(own, text):
    return {own.vocabulary.names[k] for k in own.reader.stated(text)}


def test_a_phrase_that_states_a_keyword_is_learned_without_synonyms():
    own = chest()
    assert stated(own, "The heart is enlarged. The lungs are hyperinflated.") == {"cardiomegaly", "hyperinflation"}
    assert stated(own, "The heart is normal. The heart is not enlarged.") == set()
    assert stated(fundus(), "The optic disc is swollen.") == {"Papilledema"}
    assert stated(renal(), "Echogenic foci in the left pole. An echogenic focus in the liver.") == {"kidney stone"}
    assert stated(renal(), "An echogenic focus in the liver.") == set()


def test_a_learned_part_of_a_name_is_not_read_after_another_findings_noun():
    texts = [("Mild retinopathy.", ["diabetic retinopathy"]), ("Normal fundus.", [])] * 20
    own = archive(["diabetic retinopathy", "pathological myopia"], texts)
    assert (stated(own, "Retinopathy."), stated(own, "Myopia retinopathy.")) == ({"diabetic retinopathy"}, set())


def test_kinds_of_a_keyword_are_read_but_never_written():
    kinds = [(f"There is a {kind}.", ["device"]) for kind in ("pacemaker", "defibrillator", "stent")]
    own = archive(["device"], kinds * 10 + [("The lungs are clear.", [])] * 100)
    assert stated(own, "A defibrillator is seen.") == {"device"}
    assert own.draft(["device"]) == "Device."


@pytest.mark.parametrize("text", ["1", "N/A", "--", "Replace this description", "Figure 2b", "enter caption here."])
def test_placeholder_captions(text):
    assert is_placeholder_caption(text)


@pytest.mark.parametrize("text", ["Normal.", "CT", "Type II endoleak is seen here.", "Image shows a mass."])
def test_short_real_captions(text):
    assert not is_placeholder_caption(text)


def test_the_proposal_holds_findings_with_counts_and_examples_and_no_names_or_small_talk():
    notes = [
        "She did well in Springfield (Fig 2). Seen by Zebulon. There are ground-glass opacities.",
        "An endotracheal tube is in place. She is a 54 year old woman.",
    ]
    texts = [text for text, _ in chest_reports()] + notes * 5
    proposed = {
        own.keyword.name: own for own in propose_keywords([TaggedText(f"p{n}", t) for n, t in enumerate(texts)])
    }
    assert {"pleural effusion", "pneumothorax", "nodule", "cardiomegaly", "pulmonary edema"} <= proposed.keys()
    assert {"ground glass opacity", "endotracheal tube"} <= proposed.keys()
    assert (
        not {"effusion", "size", "abnormality", "she", "did", "fig", "springfield", "zebulon", "woman"}
        & proposed.keys()
    )
    assert (proposed["endotracheal tube"].patients, proposed["endotracheal tube"].example) == (
        5,
        "An endotracheal tube is in place.",
    )
    assert proposed["left"].keyword.group == "side"
