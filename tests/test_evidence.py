import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.distributions import Dirichlet, kl_divergence

from evidraft import evidence as logic
from evidraft.settings import Evidence


def opinions(fewest=2, most=7):
    amounts = st.one_of(st.just(0.0), st.floats(1e-3, 1e4))
    return st.lists(amounts, min_size=fewest, max_size=most).map(lambda e: torch.tensor(e, dtype=torch.float64))


accuracies = st.floats(0.5, 1.0)


@given(opinions())
def test_beliefs_and_vacuity_sum_to_one(evidence):
    assert float(logic.belief(evidence).sum() + logic.vacuity(evidence)) == pytest.approx(1)
    assert float(logic.probability(evidence).sum()) == pytest.approx(1)


@given(opinions())
def test_dissonance_equals_equation_4_written_out(evidence):
    b = logic.belief(evidence).tolist()
    expected = 0
    for k, own in enumerate(b):
        others = [other for j, other in enumerate(b) if j != k and other > 0]
        if others:
            expected += own * sum(other * (1 - abs(other - own) / (other + own)) for other in others) / sum(others)
    assert float(logic.dissonance(logic.belief(evidence))) == pytest.approx(expected, abs=1e-9)


def weighted_uncertainty(evidence, p):
    w_d = (p - (1 - p) / (len(evidence) - 1)) / 2
    return float(1 - p + p * logic.vacuity(evidence) + w_d * logic.dissonance(logic.belief(evidence)))


@given(opinions(most=2), accuracies)
def test_theorem_2_is_an_equality(evidence, p):
    wrong = float(logic.expected_wrong_belief(logic.belief(evidence), p))
    assert wrong == pytest.approx(weighted_uncertainty(evidence, p), abs=1e-9)


@given(opinions(fewest=3), accuracies)
def test_theorem_1_gives_a_lower_bound(evidence, p):
    assert float(logic.expected_wrong_belief(logic.belief(evidence), p)) >= weighted_uncertainty(evidence, p) - 1e-9


def test_theorem_1_as_printed_has_a_counterexample():
    evidence = torch.tensor([2e9, 1e9, 1e9], dtype=torch.float64)
    assert float(logic.expected_wrong_belief(logic.belief(evidence), 0.9)) == pytest.approx(0.525)
    assert weighted_uncertainty(evidence, 0.9) == pytest.approx(0.407, abs=1e-3)


@given(opinions(most=2), accuracies)
def test_query_score_is_expected_wrong_belief_rescaled(evidence, p):
    score = logic.keyword_query_score(logic.vacuity(evidence), logic.dissonance(logic.belief(evidence)), p)
    wrong = logic.expected_wrong_belief(logic.belief(evidence), p)
    assert float(score) == pytest.approx(float(wrong - (1 - p)) / (2 * p - 0.5), abs=1e-9)


def test_a_model_at_chance_is_guided_by_vacuity_alone():
    assert float(logic.keyword_query_score(torch.tensor(0.3), torch.tensor(0.6), 0.2)) == pytest.approx(0.3)


@given(opinions(), st.floats(0, 1))
def test_discounting_scales_every_belief(evidence, trust):
    discounted = logic.discount(evidence, torch.tensor(trust, dtype=torch.float64))
    torch.testing.assert_close(logic.belief(discounted), trust * logic.belief(evidence))


@given(opinions(), st.floats(0, 1))
def test_loss_is_likelihood_plus_torchs_own_divergence(evidence, weight):
    alpha = evidence + 1
    misleading = torch.cat([torch.ones(1), alpha[1:]])
    divergence = kl_divergence(Dirichlet(misleading), Dirichlet(torch.ones_like(alpha)))
    expected = -math.log(alpha[0] / alpha.sum()) + weight * float(divergence)
    assert float(logic.evidential_loss(evidence, torch.tensor(0), weight)) == pytest.approx(expected, abs=1e-6)


def test_keyword_weights_follow_equation_14():
    probability, uncertainty = torch.tensor([0.1, 0.9, 0.9, 0.4]), torch.full((4,), 0.25)
    assert logic.keyword_weight(probability, uncertainty, torch.tensor([1, -1, 0, 0])).tolist() == [1, 0, 0.75, 0]


def test_relu_evidence_is_the_output_itself_and_agrees_with_its_logarithm():
    output = torch.tensor([-2.0, 0.0, 3.0])
    assert logic.to_evidence(output, Evidence.RELU).tolist() == [0, 0, 3]
    for function in Evidence:
        assert torch.allclose(logic.to_log_evidence(output, function).exp(), logic.to_evidence(output, function))
