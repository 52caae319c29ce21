from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evidraft import Case
from evidraft.experiments import intervals
from evidraft.experiments.cohort import Cohort, split
from evidraft.experiments.meteor import meteor_stem
from evidraft.experiments.results import calibration
from evidraft.experiments.scoring import Outlook
from evidraft.learning.metrics import mean_average_precision, micro_f1
from evidraft.reading.vocabulary import Keyword
from evidraft.workspace.storage.cases import StoredCase


def outlook(probability, truth):
    return Outlook(truth, probability, probability > 0.5, probability * 0, probability * 0)


@given(st.integers(0, 1000))
def test_a_resample_scores_as_the_repeated_cases_would(seed):
    chance = np.random.default_rng(seed)
    probability, truth = chance.random((12, 4)).round(1), chance.random((12, 4)) < 0.2  # with ties
    counts = chance.integers(0, 3, (3, 12))
    repeated = [(probability.repeat(own, 0), truth.repeat(own, 0)) for own in counts]
    seen = outlook(probability, truth)
    assert intervals.weighted_map(seen, counts) == pytest.approx([mean_average_precision(*own) for own in repeated])
    assert intervals.weighted_f1(seen, counts) == pytest.approx([micro_f1(p > 0.5, y) for p, y in repeated])


def test_patients_are_drawn_whole_and_for_all_seeds_at_once():
    one, other = intervals.patient_counts([["a", "a", "b"], ["c", "a"]])
    assert one[0].tolist() == [1, 1, 1]
    assert (one[:, 0] == one[:, 1]).all() and (one[:, 0] == other[:, 1]).all()
    assert set(one[:, 0]) == {0, 1, 2, 3}


def test_intervals_over_seeds_are_students():
    found = intervals.over_seeds([1.0, 2.0, 3.0])
    assert (found.mean, found.low, found.high) == pytest.approx((2, -0.4841, 4.4841), abs=1e-4)
    assert intervals.over_seeds([1.0]) == intervals.Estimate(1.0)


def test_a_share_of_a_doubtful_gain_has_no_interval():
    assert intervals.ratio(np.ones(3), np.array([2.0, 2.0, 2.0])) == intervals.Estimate(0.5, 0.5, 0.5)
    assert intervals.ratio(np.ones(3), np.array([2.0, -1.0, 2.0])) == intervals.Estimate(0.5)
    assert intervals.ratio(np.ones(3), np.array([0.0, 1.0, 2.0])) is None


def test_meteor_matches_stems_and_no_synonyms():
    assert meteor_stem("lungs are clear", "lung are clear") == pytest.approx(1 - 0.5 / 27)
    assert meteor_stem("the chest is clear", "the thorax is clear") == pytest.approx(0.75 * (1 - 0.5 * (2 / 3) ** 3))
    assert meteor_stem("", "anything") == 0


def test_calibration_error_weighs_each_bin_by_its_size():
    found = calibration([outlook(np.array([[0.05, 0.05, 0.05, 1.0]]), np.array([[False, False, False, False]]))])
    assert (found["count"], found["error"]) == ([3, 1], pytest.approx((0.15 + 1) / 4))


@given(st.integers(0, 1000))
def test_each_patient_is_in_one_part(seed):
    cases = [StoredCase(Case(f"c{n}", f"p{n % 100}", keywords=("cyst",)), ()) for n in range(250)]
    parts = split(Cohort(cases, [Keyword("cyst")], []), seed, 4)
    patients = [{item.case.patient for item in part} for part in (parts.first, *parts.batches, parts.test)]
    assert list(map(len, patients)) == [40, 10, 10, 10, 10, 20]
    assert set(Counter(patient for own in patients for patient in own).values()) == {1}
