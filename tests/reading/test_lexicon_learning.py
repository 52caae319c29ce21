import pytest
from archives import chest, chest_reports, desk, fundus

from evidraft.reading.corpus import TaggedText, is_placeholder_caption
from evidraft.reading.mentions import stated_keywords
from evidraft.reading.proposal import propose_keywords


def stated(archive, text):
    return {archive.vocabulary.names[k] for k in stated_keywords(text, archive.lexicon)}


def test_a_phrase_that_states_a_keyword_is_learned_without_synonyms():
    archive = chest()
    assert stated(archive, "The heart is enlarged. The lungs are hyperinflated.") == {"cardiomegaly", "hyperinflation"}
    assert stated(archive, "The heart is normal. The heart is not enlarged.") == set()
    assert stated(fundus(), "The optic disc is swollen.") == {"Papilledema"}


def test_kinds_of_a_keyword_are_read_but_never_written():
    kinds = [(f"There is a {kind}.", ["device"]) for kind in ("pacemaker", "defibrillator", "stent")]
    archive = desk(["device"], kinds * 10 + [("The lungs are clear.", [])] * 100)
    assert stated(archive, "A defibrillator is seen.") == {"device"}
    assert archive.drafts(["device"]) == ["There is a device."]


@pytest.mark.parametrize("text", ["1", "N/A", "--", "Replace this description", "Figure 2b", "enter caption here."])
def test_placeholder_captions(text):
    assert is_placeholder_caption(text)


@pytest.mark.parametrize("text", ["Normal.", "CT", "Type II endoleak is seen here.", "Image shows a mass."])
def test_short_real_captions(text):
    assert not is_placeholder_caption(text)


def test_the_proposal_holds_the_asserted_findings_with_sites_and_sides_apart():
    reports = [TaggedText(f"p{n}", text, frozenset()) for n, (text, _) in enumerate(chest_reports())]
    groups = {keyword.name: keyword.group for keyword in propose_keywords(reports)}
    assert {"pleural effusion", "pneumothorax", "nodule", "cardiomegaly", "pulmonary edema"} <= {
        name for name, group in groups.items() if group == "finding"
    }
    assert (groups["lung"], groups["left"]) == ("anatomy", "side")
    assert not {"effusion", "size", "abnormality"} & groups.keys()
