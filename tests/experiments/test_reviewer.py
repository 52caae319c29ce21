from dataclasses import replace

import pytest
import torch

from evidraft.drafting.model import Query
from evidraft.experiments.meteor import meteor_stem
from evidraft.experiments.plan import Arm, Review, Strategy
from evidraft.experiments.reviewer import review
from evidraft.experiments.strategies import doubt_of
from evidraft.reading.answers import Answers
from evidraft.settings import Writer
from evidraft.workspace.models.examples import examples_of
from evidraft.workspace.models.features import extractor_for
from evidraft.workspace.models.weights import load_version
from evidraft.workspace.storage.cases import StoredCase
from evidraft.workspace.work import Reply


@pytest.fixture(scope="module")
def scene(trained, phantoms):
    model, cases = load_version(trained.path / "models", 1), phantoms[:16]
    extractor = extractor_for(model.description.encoders, trained.path)
    return (
        model,
        cases,
        examples_of([StoredCase(c, ()) for c in cases], model.reader, extractor),
    )


def reviews(scene, **how):
    return zip(scene[1], review(*scene, Arm("", Strategy.EVIDENTIAL, Review(**how)), Writer.CHECKED), strict=True)


@pytest.mark.parametrize(("wrong", "least", "most"), [(0, 0, 0), (0.25, 8, 24), (1, 64, 64)])
def test_answers_are_wrong_at_the_set_rate(scene, wrong, least, most):
    errors = [
        (answer.reply == Reply.YES) != (answer.keyword in case.keywords)
        for case, done in reviews(scene, questions=4, wrong=wrong)
        for answer in done.feedback.answers
    ]
    assert len(errors) == 64 and least <= sum(errors) <= most


def test_a_reviewer_who_picks_gives_away_nothing_but_the_best_draft(scene):
    picks = list(reviews(scene))
    assert any(done.unchosen for _, done in picks)
    for case, done in picks:
        assert all(
            meteor_stem(own.text, case.caption) <= meteor_stem(done.picked, case.caption) for own in done.unchosen
        )
        assert done.applied_to(StoredCase(case, ())).case == replace(case, keywords=None, caption=None)
    assert all(done.signed == case.caption for case, done in reviews(scene, reviewer="signs"))
    assert [done.signed for _, done in reviews(scene, reviewer="accepts")] == [done.picked for _, done in picks]


def test_dropout_gives_a_spread_and_is_switched_off_again(scene):
    model, _, truths = scene
    queries = [Query("", truths[0].views, Answers(frozenset({0})))]
    opinions = model.consider(queries)[1]
    [spread] = doubt_of(Strategy.DROPOUT)(model, queries, opinions)
    assert spread[0] == 0 and 0 < spread[1:].max() <= 1
    assert torch.equal(model.consider(queries)[1].probability, opinions.probability)
