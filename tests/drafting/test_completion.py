import pytest
from archives import renal_reports
from hypothesis import given
from hypothesis import strategies as st

from evidraft.drafting.completion.completer import Completer
from evidraft.drafting.completion.index import ReportIndex


@pytest.fixture(scope="module")
def index():
    index = ReportIndex()
    for number, (text, tags) in enumerate(renal_reports()):
        index.put(number, f"p{number}", text, tags)
    return index


def completer(index, *holding, drafts=(), sizes=()):
    return Completer(index, lambda name: float(name in holding), drafts, sizes)


def test_whole_sentences_are_offered_where_they_are_sure(index):
    assert completer(index).complete("").startswith("The kidneys are normal in size. No focal renal lesion is seen.")
    assert completer(index).complete("The kidneys are norm").startswith("al in size. ")


def test_the_offer_follows_the_findings_and_takes_a_size_from_them_alone(index):
    text = "The kidneys are normal in size. "
    assert completer(index, "kidney cyst", sizes=["7.7 x 5.5 cm"]).complete(text + "A").startswith(" 7.7 x 5.5 cm cyst")
    assert completer(index, "kidney cyst").complete(text + "A") == " "
    assert completer(index, sizes=["7.7 cm"]).complete("It is 7.").startswith("7 cm")


def test_the_offer_follows_the_draft(index):
    draft = "Nephrectomy: left. The bladder is normal in shape."
    assert "left. The bladder" in completer(index, drafts=[draft]).complete("Nephrectomy: ")


def test_a_rare_word_is_finished_and_never_opened_and_goes_with_its_report():
    index = ReportIndex()
    for number in range(5):
        index.put(number, "one" if number % 2 else "two", "Seen by Zebulon.", ())
    assert [completer(index).complete(text).strip(" .") for text in ("Seen by ", "Seen by Ze", "Seen by Zeb")] == [
        "",
        "",
        "ulon",
    ]
    for number in range(5):
        index.remove(number)
    assert completer(index).complete("Seen by Zeb") == ""


@given(st.text(max_size=40) | st.text("The kidnys.1x\n", max_size=30))
def test_any_text_gets_an_offer_without_a_size_of_another_report(index, text):
    assert not any(map(str.isdigit, completer(index, "kidney cyst").complete(text)))
