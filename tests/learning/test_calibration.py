import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from evidraft.cases import is_held_out
from evidraft.learning.calibration import ASKING_BARS, BEARABLE, REACH, asking_bars, sureness_bar
from evidraft.prediction.predictor import NEVER


@given(st.integers(0, 1000), st.sampled_from([0.9, 0.98]), st.floats(1, 3))
def test_guesses_above_the_bar_are_right_often_enough(seed, precision, boldness):
    chance = np.random.default_rng(seed)
    sureness = chance.beta(4, 0.5, 2000)
    right = chance.random(2000) < sureness**boldness
    bar = sureness_bar(sureness, right, np.arange(2000), precision)
    assert bar == NEVER or (bar >= precision and right[sureness >= bar].mean() >= precision)


def test_very_sure_guesses_do_not_carry_less_sure_ones_over_the_bar():
    sureness, right = np.array([0.92] * 10 + [0.99] * 200), np.array([True, False] * 5 + [True] * 200)
    assert sureness_bar(sureness, right, np.arange(210), 0.9) == pytest.approx(0.99)


def test_too_few_guesses_or_patients_show_nothing():
    assert sureness_bar(np.ones(20), np.ones(20, bool), np.arange(20), 0.98) == NEVER
    assert sureness_bar(np.ones(200), np.ones(200, bool), np.arange(200) % 3, 0.9) == NEVER


def test_who_is_held_out_is_fixed_for_good():
    assert sum(is_held_out(f"p{n}") for n in range(10_000)) == pytest.approx(1500, abs=100)
    assert [n for n in range(30) if is_held_out(f"p{n}")] == [0, 8, 10, 11, 13, 24]


@given(st.integers(0, 999), st.floats(0.5, 4))
def test_questions_reach_nearly_all_that_holds_unless_they_are_too_many(seed, sharpness):
    torch.manual_seed(seed)
    probability = (sharpness * torch.randn(400, 12) - 2 * sharpness - 1).sigmoid()
    truth, written = torch.rand(400, 12) < probability, probability > 0.9
    bars = asking_bars(probability, written, truth, truth.float().mean(0).clamp(min=1e-3))
    above, reaching = probability > bars * (1 + 1e-5), probability >= bars * (1 - 1e-5)
    questions, (least, most) = (above & ~written).sum(1).float().mean(), ASKING_BARS
    assert questions <= BEARABLE or (bars == most).all()
    assert reaching[truth].float().mean() >= REACH or questions > BEARABLE - 0.01 or (bars == least).all()
    assert above[truth].float().mean() <= REACH + 1e-6 or (bars == most).all()


def test_a_rare_keyword_is_asked_about_on_less_suspicion():
    torch.manual_seed(0)
    prevalence = torch.tensor([0.16, 0.04, 0.01] * 4)
    probability = (prevalence.logit() + torch.randn(400, 12)).sigmoid()
    bars = asking_bars(probability, probability > 0.9, torch.rand(400, 12) < probability, prevalence)
    assert (bars[:3] / bars[2]).tolist() == pytest.approx([4, 2, 1])
