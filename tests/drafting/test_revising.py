"""An edited text follows the findings, and a sentence has other wordings."""

import pytest
from archives import chest, renal
from hypothesis import given
from hypothesis import strategies as st

from evidraft.drafting.revising import following, passages
from evidraft.reading.conflicts import conflicts

CHEST, RENAL = chest(), renal()
OWN = "Discussed with the ward."
FINDINGS = ["nodule: 8 mm, right", "pleural effusion: left, small", "cardiomegaly", "pneumothorax: right", "pacemaker"]


def followed(archive, before, edit, after, rest_normal=(True, True)):
    draft, new = (archive.draft(yes, rest_normal=rest) for yes, rest in zip((before, after), rest_normal, strict=True))
    return following(edit(draft), draft, new, archive.brief(after, rest_normal=rest_normal[1]), archive.check)[0]


def test_a_finding_replaces_the_line_that_it_contradicts_and_goes_again_and_the_edit_stays():
    def edit(draft):
        return draft.replace("normal in shape", "well filled")

    cyst = ["kidney cyst: 1.1 cm, left, lower pole, well defined, no flow"]
    with_cyst = edit(RENAL.draft(cyst, rest_normal=True))
    assert followed(RENAL, [], edit, cyst) == with_cyst
    assert followed(RENAL, cyst, edit, [cyst[0].replace("left", "right")]) == with_cyst.replace("left", "right")
    assert followed(RENAL, cyst, edit, []) == edit(RENAL.draft(rest_normal=True))


def test_a_sentence_that_the_reviewer_rewrote_or_dropped_stays_so():
    def edit(draft):
        return draft.replace("There is an 8 mm nodule", "I see an 8 mm nodule").partition("\nIMPRESSION")[0]

    before = ["nodule: 8 mm, right, upper lobe"]
    text = followed(CHEST, before, edit, ["nodule: 9 mm, right, upper lobe"])
    assert text == edit(CHEST.draft(before, rest_normal=True))


def test_a_new_sentence_never_continues_a_half_typed_one():
    new = RENAL.draft(["nephrectomy"])
    assert following("There is no", "", new, RENAL.brief(["nephrectomy"]), RENAL.check)[0] == f"{new} There is no"


def test_a_text_that_was_empty_gets_the_drafts_headings():
    new = CHEST.draft(["cardiomegaly"])
    assert following("", "", new, CHEST.brief(["cardiomegaly"]), CHEST.check)[0] == new


def test_rest_normal_adds_the_routine_lines_to_an_edited_text():
    text = followed(RENAL, ["nephrectomy"], lambda draft: f"{draft} {OWN}", ["nephrectomy"], (False, True))
    assert text == f"{RENAL.draft(['nephrectomy'], rest_normal=True)} {OWN}"


@given(*[st.lists(st.sampled_from(FINDINGS), unique=True)] * 2)
def test_after_any_change_the_text_keeps_the_promise_and_the_reviewers_words(before, after):
    text = followed(CHEST, before, lambda draft: draft.replace("\n", f" {OWN}\n"), after)
    assert text.count(OWN) == 1
    assert CHEST.faults(text.replace(f" {OWN}", ""), after, rest_normal=True) == []
    assert conflicts(CHEST.reader, CHEST.answers(after), text) == {}
    assert "IMPRESSION: " in text


@pytest.mark.parametrize("word", ["effusion", "heart"])
def test_other_wordings_of_a_sentence_keep_the_promise(word):
    given = ["pleural effusion: left, small"]
    draft, brief = CHEST.draft(given, rest_normal=True), CHEST.brief(given, rest_normal=True)
    passage = next(own for own in passages(draft, CHEST.check) if word in own.text.lower())
    others = CHEST.composer.wordings(passage, brief)
    assert others and passage.text not in others
    for other in others:
        assert CHEST.check.faults(draft[: passage.start] + other + draft[passage.end :], brief) == []
