import numpy as np
import pytest

from evidraft.cli.display import show_demo
from evidraft.demo import run_demo
from evidraft.demo.phantom import SIZE, draw_phantom


@pytest.mark.parametrize("finding", ["pleural effusion", "consolidation"])
def test_the_patients_left_is_on_the_pictures_right(finding):
    left, right = (np.asarray(draw_phantom({finding: side}, seed=3), dtype=float) for side in ("left", "right"))
    assert (left - right)[:, SIZE // 2 :].mean() > 1 > -1 > (left - right)[:, : SIZE // 2].mean()


def test_the_demo_shows_drafts_before_and_after_answers_and_calls_them_synthetic(tmp_path, hasty_settings, capsys):
    demo = run_demo(tmp_path, hasty_settings, signed=40)
    show_demo(demo)
    shown = capsys.readouterr().out
    assert all(word in shown for word in ("synthetic", "Before", "After"))
    assert len(demo.showcases) == 3
    for case in demo.showcases:
        stated = {span.keyword for span in case.after.drafts[0].spans if span.state == "confirmed"}
        assert stated == {answer.split(":")[0] for answer in case.answered.yes}
