"""What stands between a workspace's files and its models: features, labels and answers."""

from collections.abc import Sequence
from dataclasses import replace

from evidraft.cases import Case, Split, patient_splits
from evidraft.errors import WorkspaceError
from evidraft.images.encoder import Features
from evidraft.images.extraction import Extractor
from evidraft.learning.examples import Example, Unchosen
from evidraft.learning.feedback import labels_from
from evidraft.reading.corpus import TaggedText, is_placeholder_caption
from evidraft.reading.header import header_keywords
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.lexicon_learning import learn_lexicon
from evidraft.reading.mentions import stated_keywords
from evidraft.reading.vocabulary import Keyword, Vocabulary
from evidraft.workspace.models.features import teaching_views
from evidraft.workspace.storage.cases import StoredCase
from evidraft.workspace.work import Feedback, Reply, settled


def teaching_cases(stored: Sequence[StoredCase]) -> list[StoredCase]:
    """The cases that have keywords, answers or a real caption."""
    kept = []
    for item in stored:
        case = item.case
        if case.caption and is_placeholder_caption(case.caption):
            case = replace(case, caption=None, keywords=case.keywords or None)
        if case.caption or case.keywords is not None or item.feedback:
            kept.append(replace(item, case=case))
    return kept


def by_split(stored: Sequence[StoredCase]) -> dict[Split, list[StoredCase]]:
    """The teaching cases of each split. A patient's unlabelled cases count in deciding which that is."""
    splits, teaching = patient_splits([item.case for item in stored]), teaching_cases(stored)
    return {split: [item for item in teaching if splits[item.case.patient] == split] for split in Split}


def without_empty_column(stored: list[StoredCase]) -> list[StoredCase]:
    """Where no case has a keyword, that says nothing of any of them."""
    if any(item.case.keywords for item in stored):
        return stored
    return [replace(item, case=replace(item.case, keywords=None)) for item in stored]


def without_test_keywords(keywords: Sequence[Keyword], splits: dict[Split, list[StoredCase]]) -> list[Keyword]:
    """Leaves out the bare tags that only test cases have, so that not even their names come from the test set."""
    tags = {split: {name for item in splits[split] for name in item.case.keywords or ()} for split in Split}
    unseen = tags[Split.TEST] - tags[Split.TRAIN] - tags[Split.VALIDATION]
    return [keyword for keyword in keywords if keyword.group or keyword.name not in unseen]


def lexicon_for(training: Sequence[Case], vocabulary: Vocabulary) -> Lexicon:
    tagged = [case for case in training if case.caption and case.keywords is not None]
    return learn_lexicon(
        vocabulary, [TaggedText(c.patient, c.caption or "", _known(c.keywords or (), vocabulary)) for c in tagged]
    )


def examples_of(stored: Sequence[StoredCase], lexicon: Lexicon, extractor: Extractor | None) -> list[Example]:
    """Where a case has no keywords, they are read from its caption and its header."""
    examples, added = [], _added_by_reviewers(stored, lexicon.vocabulary)
    for item, views in zip(stored, teaching_views(stored, extractor), strict=True):
        case = item.case
        if item.feedback:
            examples.append(_reviewed(case, item.feedback, views, lexicon))
            continue
        if case.keywords is None:
            keywords = frozenset(stated_keywords(case.caption or "", lexicon))
            keywords |= header_keywords(case, lexicon.vocabulary)
        else:
            keywords = _known(case.keywords, lexicon.vocabulary)
            if added:
                keywords |= added & stated_keywords(case.caption or "", lexicon)
        examples.append(Example(case.patient, views, keywords, case.caption, frozenset() if case.caption else added))
    return examples


def require_training_cases(splits: dict[Split, list[StoredCase]]) -> None:
    if not any(splits.values()):
        raise WorkspaceError("nothing to learn from: import cases with keywords or captions first")
    if not splits[Split.TRAIN]:
        raise WorkspaceError("too few patients to learn from: all of them are among those held out")


def _reviewed(case: Case, feedback: Feedback, views: Sequence[Features], lexicon: Lexicon) -> Example:
    labels = labels_from(settled(case, feedback.answers, lexicon.vocabulary), case.caption, lexicon)
    unchosen = tuple(Unchosen(text, tuple(uncertainty)) for text, uncertainty in feedback.unchosen)
    return Example(case.patient, views, labels.holds, case.caption, labels.unknown, labels.undecided, unchosen)


def _added_by_reviewers(stored: Sequence[StoredCase], vocabulary: Vocabulary) -> frozenset[int]:
    """Keywords that no imported case is tagged with: there, their absence from the list says nothing."""
    answers = [answer for item in stored if item.feedback for answer in item.feedback.answers]
    tags = {name for item in stored if not item.feedback for name in item.case.keywords or ()}
    return _known([a.keyword for a in answers if a.reply == Reply.YES], vocabulary) - _known(list(tags), vocabulary)


def _known(names: Sequence[str], vocabulary: Vocabulary) -> frozenset[int]:
    return frozenset(index for name in names if (index := vocabulary.get(name)) is not None)
