import pytest

from evidraft.learning.promotion import Measure, Scores, judge


def scores(**costs):
    """Twelve patients share each measure's costs in turn."""
    return Scores(
        None, {Measure[name.upper()]: {str(n): own[n % len(own)] for n in range(12)} for name, own in costs.items()}
    )


def test_only_a_loss_beyond_the_noise_refuses_a_version():
    live = {1: scores(loss=[1.0])}
    assert judge(scores(loss=[0.5, 1.6]), live, 1).promoted
    assert not judge(scores(loss=[1.1, 1.3]), live, 1).promoted
    too_few = judge(Scores(None, {Measure.LOSS: {"0": 5.0, "1": 5.0}}), live, 1)
    assert (too_few.promoted, "too few to tell" in too_few.reason) == (True, True)


@pytest.mark.parametrize(("measure", "slight", "more"), [("wording", 0.705, 0.715), ("keys", 1.1, 1.3)])
def test_a_slight_rewording_of_every_draft_does_not_refuse_a_version(measure, slight, more):
    live = {1: scores(**{measure: [0.7]})}
    assert [judge(scores(**{measure: [cost]}), live, 1).promoted for cost in (slight, more)] == [True, False]


def test_a_lower_loss_does_not_make_up_for_more_keys_or_for_the_written_reports():
    live = {1: scores(loss=[2], vouched_loss=[1], keys=[20])}
    verdicts = [judge(scores(loss=[1], vouched_loss=[loss], keys=[keys]), live, 1) for loss, keys in ((1, 24), (2, 20))]
    assert [verdict.reason for verdict in verdicts] == [
        "its reports take more keys on 12 held-out patients, against version 1",
        "its keywords are worse by the imported and written reports on 12 held-out patients, against version 1",
    ]


def test_small_losses_do_not_add_up():
    first, second, third = (scores(wording=[cost]) for cost in (0.6, 0.608, 0.616))
    verdict = judge(second, {1: first}, 1)
    assert (verdict.promoted, verdict.better) == (True, (1,))
    assert judge(third, {2: second}, 2).promoted
    assert judge(third, {1: first, 2: second}, 2).reason.endswith("against version 1")
    assert judge(scores(wording=[0.5]), {1: first, 2: second}, 2).better == ()


def test_a_version_that_gains_on_the_live_one_is_not_refused_for_a_better_one_before():
    verdict = judge(scores(loss=[2]), {1: scores(loss=[1]), 2: scores(loss=[3])}, 2)
    assert (verdict.promoted, verdict.better) == (True, (1,))
