"""A workspace's cases as examples to learn from."""

from collections.abc import Sequence

from evidraft.images.extraction import Extractor
from evidraft.learning.examples import Example, Unchosen
from evidraft.reading.reader import Reader
from evidraft.reading.sections import reported_text
from evidraft.workspace.models.features import teaching_views
from evidraft.workspace.models.wording import stored_labels
from evidraft.workspace.storage.cases import StoredCase


def examples_of(stored: Sequence[StoredCase], reader: Reader, extractor: Extractor | None) -> list[Example]:
    return [
        Example(
            item.case.patient,
            views,
            labels.holds,
            reported_text(item.case.caption or "") or None,
            labels.unknown,
            labels.undecided,
            tuple(Unchosen(text, tuple(doubt)) for text, doubt in item.feedback.unchosen) if item.feedback else (),
        )
        for item, views, labels in zip(
            stored, teaching_views(stored, extractor), stored_labels(stored, reader), strict=True
        )
    ]
