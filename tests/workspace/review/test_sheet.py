import pytest

from evidraft.drafting.brief import State
from evidraft.drafting.results import Opinion
from evidraft.workspace.review.sheet import doubt_about


@pytest.mark.parametrize(
    ("figures", "is_unfamiliar", "reason"),
    [
        ((0.002, 0.004, 0.0), False, "unlikely, but worth ruling out"),
        ((0.97, 0.04, 0.01), False, "likely, but not confirmed"),
        ((0.3, 0.5, 0.1), False, "little evidence"),
        ((0.5, 0.1, 0.8), False, "conflicting evidence"),
        ((0.002, 0.004, 0.0), True, "the image is unfamiliar"),
    ],
)
def test_every_question_has_a_reason(figures, is_unfamiliar, reason):
    assert doubt_about(Opinion(*figures, State.ABSENT), is_unfamiliar) == reason
