"""The live version, brought up to the workspace's keywords without any training."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from evidraft.cases import Case
from evidraft.drafting.model import Model
from evidraft.drafting.reviewing import ReviewModel
from evidraft.drafting.style import Style
from evidraft.learning.resizing import grown, with_more_keywords
from evidraft.learning.training import describe
from evidraft.reading.corpus import Report
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.mentions import stated_keywords
from evidraft.reading.vocabulary import Keyword, Vocabulary
from evidraft.settings import Settings
from evidraft.workspace.models.examples import lexicon_for
from evidraft.workspace.models.versions import live_number
from evidraft.workspace.models.weights import load_version


def load_live(folder: Path, settings: Settings) -> Model:
    """Before the first version it is version 0, which has no keywords and has seen no image."""
    if number := live_number(folder):
        return load_version(folder, number)
    return grown(Model, describe([], Lexicon(Vocabulary([])), None, settings), None)


def current_keywords(model: Model, listed: Sequence[Keyword]) -> tuple[Keyword, ...]:
    """The model's keywords as the workspace now has them, in their order, and then the workspace's others."""
    return tuple(dict.fromkeys([*_as_listed(model, listed), *listed]))


def renamed(model: Model, listed: Sequence[Keyword]) -> Model:
    """The same weights under today's names. Keywords that have been merged stay apart until the next update."""
    old, current = model.description.keywords, _as_listed(model, listed)
    uses = Counter(keyword.name for keyword in current)
    keywords = tuple(
        new if new.name != own.name and uses[new.name] == 1 else own for own, new in zip(old, current, strict=True)
    )
    if keywords == old:
        return model
    twin = Model(replace(model.description, keywords=keywords), model.version)
    twin.load_state_dict(model.state_dict())
    return twin.to(model.device).eval()


def with_keywords(model: Model, keywords: Sequence[Keyword], training: Callable[[], Sequence[Case]]) -> ReviewModel:
    """Added keywords need no archive. After a rename or a merge, the wording is counted again from `training`."""
    description, count = model.description, len(model.vocabulary)
    if tuple(keywords[:count]) == description.keywords:
        return grown(ReviewModel, with_more_keywords(description, keywords[count:]), model)
    cases, vocabulary = training(), Vocabulary(keywords)
    lexicon = lexicon_for(cases, vocabulary)

    def holding(case: Case) -> frozenset[int]:
        tagged = (vocabulary.get(name) for name in case.keywords or ())
        return frozenset(k for k in tagged if k is not None) or frozenset(stated_keywords(case.caption or "", lexicon))

    style = Style.from_reports([Report(c.patient, c.caption, holding(c)) for c in cases if c.caption], lexicon)
    return grown(ReviewModel, replace(description, keywords=tuple(keywords), style=style), model)


def _as_listed(model: Model, listed: Sequence[Keyword]) -> list[Keyword]:
    table = Vocabulary(listed)
    return [keyword if (at := table.get(keyword.name)) is None else listed[at] for keyword in model.vocabulary]
