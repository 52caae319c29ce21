"""Which of a workspace's cases teach, and which are held out."""

import zlib
from collections.abc import Sequence
from dataclasses import replace

from evidraft.cases import Split, patient_splits
from evidraft.errors import WorkspaceError
from evidraft.reading.mining.corpus import MOST_REPORTS, is_placeholder_caption
from evidraft.reading.vocabulary import Keyword
from evidraft.spool import Spool
from evidraft.workspace.storage.cases import Store, StoredCase


def cases_to_learn(store: Store) -> list[StoredCase]:
    """Of many imported reports a steady sample teaches wording. The rest wait on disk, and give only their labels."""
    spool, step = Spool(), len(store.case_ids(signed=True)) // MOST_REPORTS + 1

    def spared(item: StoredCase) -> StoredCase:
        case = item.case
        if item.feedback or not zlib.crc32(case.id.encode()) % step or is_placeholder_caption(case.caption or ""):
            return item
        spooled = spool, spool.append((case.caption or "").encode())
        return replace(item, case=replace(case, caption=None), history=(), spooled=spooled)

    return list(map(spared, store.sampled_cases()))


def teaching_cases(stored: Sequence[StoredCase]) -> list[StoredCase]:
    """The cases that have keywords, answers or a real caption."""
    kept = []
    for item in stored:
        case = item.case
        if case.caption and is_placeholder_caption(case.caption):
            case = replace(case, caption=None, keywords=case.keywords or None)
        if case.caption or item.spooled or case.keywords is not None or case.findings or item.feedback:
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


def require_training_cases(splits: dict[Split, list[StoredCase]]) -> None:
    if not any(splits.values()):
        raise WorkspaceError("nothing to learn from: import cases with keywords or captions first")
    if not splits[Split.TRAIN]:
        raise WorkspaceError("too few patients to learn from: all of them are among those held out")
