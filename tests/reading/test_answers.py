import pytest

from evidraft import Case
from evidraft.errors import AnswerError
from evidraft.findings import Finding, Status
from evidraft.reading.lexicon import LearnedWording
from evidraft.reading.reader import Reader
from evidraft.reading.resolving import answers_of
from evidraft.reading.vocabulary import Keyword, Role, Vocabulary

NAMES = ["pleural effusion", "nodule", "pneumothorax", "gross: liver", "left", "cicatrix", "hypoinflation", "device"]
NAMES += ["pulmonary atelectasis", "pulmonary disease, chronic obstructive", "hernia, hiatal"]
MODALITIES = [Keyword(name, "modality", exclusive=True) for name in ("ct", "mri")]
VOCABULARY = Vocabulary([*map(Keyword, NAMES), *MODALITIES, Keyword("lymphocele", synonyms=("LC",))])
READER = Reader(VOCABULARY, [LearnedWording("device", "monitor leads")])


def answers(*yes, no=(), say=""):
    return answers_of(Case("", yes=yes, no=tuple(no), say=say), READER)


def effusion(**attributes):
    return Finding("pleural effusion", **attributes)


@pytest.mark.parametrize(
    ("yes", "findings"),
    [
        (["Pleural_Effusion", " effusion "], [effusion()]),
        (["effusion: left, 1,5 cm,possible,"], [effusion(status=Status.POSSIBLE, side="left", size="1.5 cm")]),
        (["gross: liver: small"], [Finding("gross: liver", grade="small")]),
        (["effusion: left, small", "effusion: right"], [effusion(side="left", grade="small"), effusion(side="right")]),
        (
            ["effusion: right, upper lobe, left, base"],
            [effusion(side="right", site="upper lobe"), effusion(side="left", site="base")],
        ),
        (
            ["effusion: small, left, right"],
            [effusion(side="left", grade="small"), effusion(side="right", grade="small")],
        ),
        (["effusion: non-displaced, no change"], [effusion(change="no change", descriptors=("non displaced",))]),
        (["effusion: cannot be excluded"], [effusion(status=Status.POSSIBLE)]),
        (["effusion: resolved"], [effusion(status=Status.ABSENT, change="resolved")]),
        (["nodule: 12 mm, previously 8 mm"], [Finding("nodule", size="12 mm", change="previously 8 mm")]),
        (["nodule: near the hilum, 8 mm, 9 mm"], [Finding("nodule", size="8 mm", remark="9 mm, near the hilum")]),
        (["monitor leads"], [Finding("device", descriptors=("monitor leads",))]),
        (["atelectasis", "scarring", "COPD", "hiatal hernia"], [Finding(NAMES[at]) for at in (8, 5, 9, 10)]),
    ],
)
def test_a_yes_becomes_findings(yes, findings):
    assert list(answers(*yes).findings) == findings


@pytest.mark.parametrize(
    ("yes", "no", "message"),
    [
        (["efusion"], [], "unknown keyword 'efusion'; did you mean 'pleural effusion'"),
        (["hyperinflation"], [], "unknown keyword 'hyperinflation'$"),
        (["effusion"], ["pleural effusion"], "both confirmed and rejected"),
        (["ct", "mri"], [], "'ct' and 'mri' exclude each other"),
        (["effusion: left"], ["left"], "'left' is rejected"),
        (["effusion: not seen"], [], "is not a qualifier"),
        (["effusion: normal"], [], "is not a qualifier"),
        (["nodule: right, left, upper lobe, base"], [], "give each finding its own"),
        (["nodule: right, upper lobe, left, base, 8 mm"], [], "give each finding its own"),
        (["ct: left"], [], "takes no qualifiers"),
    ],
)
def test_a_bad_answer_names_its_cause(yes, no, message):
    with pytest.raises(AnswerError, match=message):
        answers(*yes, no=no)


def test_one_line_gives_findings_denials_remarks_and_rest_normal():
    said = answers(say="sm R effusion, 8mm RUL nodule abutting the fissure, LC, no ptx; recommend CT, rest normal")
    assert said.findings == (
        effusion(side="right", grade="small"),
        Finding("nodule", side="right", site="upper lobe", size="8 mm", remark="abutting the fissure"),
        Finding("lymphocele"),
    )
    assert (said.no, said.remarks, said.rest_normal) == ({VOCABULARY.index("pneumothorax")}, ("recommend CT",), True)


@pytest.mark.parametrize(
    ("say", "message"),
    [
        ("R efusion", "did you mean 'pleural effusion'"),
        ("nodule with pnemothorax", "did you mean 'pneumothorax'"),
        ("nodule, goiter", "'goiter' is not understood"),
        ("no ptx, effusion", "write 'no effusion'"),
        ("8 mm", "'8 mm' is not understood"),
        ("nodule " * 1000, "at most 5000 characters"),
    ],
)
def test_what_a_line_leaves_unclear_is_refused_by_name(say, message):
    with pytest.raises(AnswerError, match=message):
        answers(say=say)


def test_roles_that_go_without_saying_need_no_group():
    roles = [Keyword(name).role for name in ("Left", "MRI", "T2 weighted", "No Finding", "mass")]
    assert roles == [Role.SIDE, Role.MODALITY, Role.TECHNIQUE, Role.NORMAL, Role.FINDING]
