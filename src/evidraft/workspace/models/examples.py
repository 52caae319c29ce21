"""A workspace's cases as examples to learn from."""

from collections.abc import Sequence

from evidraft.images.extraction import Extractor
from evidraft.learning.examples import Example
from evidraft.reading.reader import Reader
from evidraft.workspace.models.authorship import is_written, taught_wording
from evidraft.workspace.models.features import teaching_views
from evidraft.workspace.models.wording import stored_labels
from evidraft.workspace.storage.cases import StoredCase


def examples_of(stored: Sequence[StoredCase], reader: Reader, extractor: Extractor | None) -> list[Example]:
    known = teaching_views(stored, extractor), stored_labels(stored, reader), map(taught_wording, stored)
    return [
        Example(
            item.case.patient,
            views,
            labels.holds,
            report.text or None,
            labels.unknown,
            labels.undecided,
            report.drafted,
            is_vouched=not item.feedback or is_written(item),
            signed=item.case.signed.timestamp() if item.case.signed else 0.0,
        )
        for item, views, labels, report in zip(stored, *known, strict=True)
    ]
