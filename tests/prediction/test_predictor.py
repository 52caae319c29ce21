import torch
from hypothesis import given
from hypothesis import strategies as st

from evidraft.images.encoder import Features
from evidraft.learning.examples import Example, implications_of
from evidraft.prediction.predictor import KeywordPredictor
from evidraft.reading.vocabulary import Keyword, Vocabulary
from evidraft.settings import Network

PLANES = [Keyword(name, "plane", exclusive=True) for name in ("axial", "coronal", "sagittal")]
VOCABULARY = Vocabulary([*PLANES, *(Keyword(f"finding {n}") for n in range(9))])


def random_predictor(seed):
    """With random weights, so that it holds all kinds of opinion."""
    torch.manual_seed(seed)
    predictor = KeywordPredictor(VOCABULARY, Network(16, 1, 2, 0, 0, 0), (6, 4, 5)).eval()
    for weights in (predictor.network.transformer.output, predictor.network.direct.output.weight):
        torch.nn.init.normal_(weights, std=0.5)
    views = [Features(torch.randn(6), torch.randn(4), torch.randn(16, 5)) for _ in range(40)]
    predictor.compressor.fit(views)
    predictor.familiarity.fit(views, [])
    predictor.threshold.fill_(0.2)
    return predictor, views


@given(st.integers(0, 1000))
def test_exclusive_groups_and_answers_are_respected(seed):
    predictor, views = random_predictor(seed)
    answers = torch.zeros(3, len(VOCABULARY), dtype=torch.long)
    answers[1, 1], answers[2, 0], answers[2, 5] = 1, -1, 1
    opinions = predictor(*predictor.look([views[:1], views[1:3], []]), answers)
    assert (opinions.probability[:, :3].sum(1) <= 1 + 1e-6).all() and (opinions.predicted[:, :3].sum(1) <= 1).all()
    assert opinions.probability[1, :3].tolist() == [0, 1, 0]
    assert opinions.weight[2, [0, 5]].tolist() == [0, 1]
    assert (opinions.vacuity + opinions.dissonance <= 1 + 1e-6).all()
    questions = predictor.questions(opinions)
    assert [len(own) for own in questions] == [8, 8, 8]
    assert not {0, 1, 2} & set(questions[1]) and not {0, 5} & set(questions[2])


def test_a_case_without_an_image_or_with_a_foreign_one_gives_no_guess_to_write():
    predictor, views = random_predictor(0)
    predictor.presence_bar.zero_(), predictor.absence_bar.zero_()
    foreign = views[0]._replace(texture=views[0].texture + 30)
    usual = views[0]._replace(texture=views[0].texture * 0)
    opinions = predictor(*predictor.look([[usual], [usual, foreign], []]), torch.zeros(3, 12, dtype=torch.long))
    assert opinions.unfamiliar.tolist() == [False, True, False]
    assert (opinions.surely_present | opinions.surely_absent).any(1).tolist() == [True, False, False]
    assert opinions.vacuity[1].min() > 0.99


def test_a_question_whose_answer_follows_from_another_is_not_asked():
    # Keyword 3 never comes without 4. All but one have 5, so it is no wonder that those with 3 do.
    labels = [{3, 4, 5}] * 30 + [{4, 5}] * 10 + [{5}] * 59 + [{6, 4}]
    pairs = implications_of([Example(f"p{n}", [], frozenset(own), None) for n, own in enumerate(labels)])
    assert pairs == [(3, 4)]
    names = [(VOCABULARY.names[3], VOCABULARY.names[4]), ("finding 2", "one that was deleted")]
    predictor = KeywordPredictor(VOCABULARY, Network(16, 1, 2, 0, 0, 0), (6, 4, 5), implications=names).eval()
    view = Features(torch.randn(6), torch.randn(4), torch.randn(16, 5))
    predictor.presence_bar.fill_(0.9)
    answers = torch.zeros(3, len(VOCABULARY), dtype=torch.long)
    answers[:, 5:], answers[1, 3], answers[2, 4] = -1, 1, -1
    opinions = predictor(*predictor.look([[view]] * 3), answers)
    assert [set(own) & {3, 4} for own in predictor.worthwhile(opinions)] == [{3, 4}, set(), set()]
    assert opinions.surely_present[:, 4].tolist() == [False, True, False]
