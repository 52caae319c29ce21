import archives
import pytest


@pytest.fixture(scope="module")
def chest():
    return archives.chest()


@pytest.mark.parametrize(
    ("text", "yes"),
    [
        ("The heart is enlarged. The lungs are clear. No pneumothorax.", ["cardiomegaly"]),
        ("There is a possible small left pleural effusion.", ["pleural effusion: left, small, possible"]),
        ("The heart is normal in size. No focal consolidation or pneumothorax.", []),
        ("There is a hiatal hernia.", ["Hernia, Hiatal"]),
    ],
)
def test_a_true_text_passes(chest, text, yes):
    assert chest.faults(text, yes, "rest") == []


@pytest.mark.parametrize(
    ("text", "yes", "fault"),
    [
        ("The lungs are clear.", ["cardiomegaly"], "does not state 'cardiomegaly'"),
        ("No cardiomegaly.", ["cardiomegaly"], "denies 'cardiomegaly'"),
        ("Possible cardiomegaly.", ["cardiomegaly"], "doubts 'cardiomegaly'"),
        ("There is a nodule.", ["nodule: left"], "does not state 'nodule'"),
        ("There is a nodule.", ["nodule: possible"], "does not state 'nodule'"),
        ("There is a nodule and a left fracture.", ["nodule: left", "fracture"], "could take its qualifiers"),
        ("There is a nodule.", [], "asserts 'nodule', which is rejected"),
        ("Cardiomegaly. The heart is normal in size.", ["cardiomegaly"], "needs 'cardiomegaly' to be absent"),
        ("There is a nodule. The lungs are clear.", ["nodule"], "to be absent"),
        ("There is a nodule. No abnormality is seen.", ["nodule"], "needs 'nodule' to be absent"),
        ("There is a nodule with pulmonary emboli.", ["nodule"], "the word 'emboli'"),
        ("There is a small nodule.", ["nodule"], "the word 'small'"),
        ("There is a 5 mm nodule.", ["nodule"], "the word '5'"),
        ("There is a left nodule.", ["nodule"], "the word 'left'"),
        ("The nodule is unchanged.", ["nodule"], "the word 'unchanged'"),
        ("There is a XXXX nodule.", ["nodule"], "the word 'xxxx'"),
        ("There is a defibrillator.", ["device"], "says more than 'device'"),
        ("No adenopathy.", [], "the word 'adenopathy'"),
        ("The trachea is normal.", [], "no keyword backs"),
    ],
)
def test_each_way_to_break_the_promise_is_caught(chest, text, yes, fault):
    assert fault in " ".join(chest.faults(text, yes, "rest"))


def test_a_guess_or_denial_needs_an_answer_or_sureness(chest):
    for text in ("There is a nodule.", "No pneumothorax.", "The lungs are clear."):
        assert chest.faults(text)
    assert chest.faults("There is a nodule. No pneumothorax.", sure=["nodule"], surely_not=["pneumothorax"]) == []
    assert chest.faults("The lungs are clear.", no=["consolidation"])  # a nodule is still open


def test_a_side_is_tied_only_where_it_has_one_owner():
    sections = archives.sections()
    assert sections.faults("A mass in the left kidney.", ["mass", "kidney", "left"]) == []
    assert (
        "ties 'left'" in sections.faults("A mass in the left kidney and liver.", ["mass", "kidney", "liver", "left"])[0]
    )


def test_spans_say_which_keyword_backs_which_words(chest):
    text = "The heart is normal in size. There is a small nodule. There is scoliosis. No pneumothorax."
    others = [name for name in chest.vocabulary.names if name not in ("nodule", "scoliosis", "pneumothorax")]
    brief = chest.brief(["nodule: small"], ["pneumothorax"], sure=["scoliosis"], surely_not=others)
    assert [(text[s.start : s.end], s.keyword, s.state) for s in chest.check.spans(text, brief)] == [
        ("The heart is normal in size", "cardiomegaly", "absent"),
        ("small nodule", "nodule", "confirmed"),
        ("scoliosis", "scoliosis", "predicted"),
        ("pneumothorax", "pneumothorax", "rejected"),
    ]
