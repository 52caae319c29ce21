import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidraft.cases import is_held_out
from evidraft.learning.calibration import sureness_bar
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
