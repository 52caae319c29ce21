import pytest

from evidraft.errors import AnswerError
from evidraft.reading.answers import Answers
from evidraft.reading.vocabulary import Keyword, Role, Vocabulary

VOCABULARY = Vocabulary(
    [
        Keyword("pleural effusion", synonyms=("effusion",)),
        Keyword("ct", "modality", exclusive=True),
        Keyword("mri", "modality", exclusive=True),
        Keyword("gross: liver"),
        Keyword("left"),
    ]
)


def test_a_keyword_is_found_whatever_its_case_spacing_or_synonym():
    answers = Answers.from_text(["Pleural_Effusion", " effusion "], ["CT"], VOCABULARY)
    assert answers == Answers({0: ()}, frozenset({1}))


def test_qualifiers_follow_the_colon_that_ends_the_name():
    answers = Answers.from_text(["effusion: left, 1,5 cm,possible,", "gross: liver: small"], [], VOCABULARY)
    assert answers.yes == {0: ("left", "1,5 cm", "possible"), 3: ("small",)}


@pytest.mark.parametrize(
    ("yes", "no", "message"),
    [
        (["efusion"], [], "unknown keyword 'efusion'; did you mean 'pleural effusion'"),
        (["effusion"], ["pleural effusion"], "both confirmed and rejected"),
        (["ct", "mri"], [], "'ct' and 'mri' exclude each other"),
        (["effusion: left"], ["left"], "'left' is rejected"),
        (["effusion: not seen"], [], "is not a qualifier"),
        (["effusion: left", "effusion: right"], [], "confirmed twice"),
        (["ct: left"], [], "takes no qualifiers"),
    ],
)
def test_a_bad_answer_names_its_cause(yes, no, message):
    with pytest.raises(AnswerError, match=message):
        Answers.from_text(yes, no, VOCABULARY)


def test_roles_that_go_without_saying_need_no_group():
    roles = [Keyword(name).role for name in ("Left", "MRI", "T2 weighted", "No Finding", "mass")]
    assert roles == [Role.SIDE, Role.MODALITY, Role.TECHNIQUE, Role.NORMAL, Role.FINDING]
