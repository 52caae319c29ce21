"""A typed line becomes answers that mean the same."""

from archives import chest
from hypothesis import given
from hypothesis import strategies as st

from evidraft.reading.answers import Answer, Answers, Reply
from evidraft.reading.entering import entered

READER = chest().reader
PARTS = [
    "sm L effusion",
    "possible 8mm RUL nodule abutting the fissure",
    "no large ptx",
    "no consolidation",
    "defibrillator on the left",
    "resolved cardiomegaly",
    "recommend CT in 3 months",
    "rest normal",
]


def test_each_finding_becomes_an_answer_and_the_rest_stays_in_words():
    own = entered("sm L effusion; no large ptx; no nodule; recommend CT; rest normal", READER)
    assert own.answers == (Answer("pleural effusion", Reply.YES, ("left", "small")), Answer("nodule", Reply.NO))
    assert (own.say, own.rest_normal) == ("no large pneumothorax; recommend CT", True)


@given(st.lists(st.sampled_from(PARTS), unique=True, min_size=1))
def test_the_answers_mean_what_the_line_did(parts):
    own, meant = entered("; ".join(parts), READER), Answers.from_given((), READER, "; ".join(parts))
    again = Answers.from_given(own.answers, READER, own.say, own.rest_normal)
    assert (set(again.findings), again.no, again.remarks) == (set(meant.findings), meant.no, meant.remarks)
    assert again.rest_normal == meant.rest_normal
    assert len(own.answers) == len(set(parts) - {"no large ptx", *PARTS[-2:]})
