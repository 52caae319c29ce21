import pytest
from archives import chest
from hypothesis import given
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from evidraft.learning import metrics

texts = st.lists(st.sampled_from(["no", "the", "heart", "is", "."]), min_size=1, max_size=30).map(tuple)


@given(st.lists(st.tuples(texts, texts), min_size=2, max_size=8))
def test_overlap_measures_equal_pycocoevalcaps(pairs):
    written, references = zip(*pairs, strict=True)
    theirs = [{i: [" ".join(text)] for i, text in enumerate(side)} for side in (references, written)]
    assert metrics.rouge_l(written, references) == pytest.approx(Rouge().compute_score(*theirs)[0])
    assert metrics.cider(written, references) == pytest.approx(Cider().compute_score(*theirs)[0], abs=1e-9)
    for ours, other in zip(
        metrics.bleu(written, references), Bleu(4).compute_score(*theirs, verbose=0)[0], strict=True
    ):
        # Where no n-gram matches, pycocoevalcap gives a root of its guard against dividing by zero.
        assert ours == pytest.approx(other, abs=1e-6 if ours else 0.04)


def test_finding_f1_understands_negation():
    archive = chest()
    nodule, fracture = map(archive.vocabulary.index, ["nodule", "fracture"])
    drafts = ["A nodule. No fracture.", "No fracture.", "A nodule."]
    f1 = metrics.finding_f1(drafts, [{nodule}, {fracture}, {nodule}], archive.reader)
    assert f1 == (pytest.approx(0.8), 0.5)
