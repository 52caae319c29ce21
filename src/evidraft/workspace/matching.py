"""Whether an imported case is the one that the workspace has under its id. An id alone does not show that."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

from evidraft.cases import Case
from evidraft.errors import ImageError
from evidraft.formats.intake import Intake, has_patient
from evidraft.images.files import file_and_frame
from evidraft.parallel import batches
from evidraft.reading.language.tokens import words_of
from evidraft.reading.sections import asserting_text
from evidraft.workspace.storage.cases import BATCH, Store, StoredCase


def ids_by_image(store: Store, source: Intake) -> dict[str, str]:
    """Other ids for the cases that only a file's name names, which a file in another folder may have too.

    Each takes the end of its path under which the workspace has its image already, or else the first that is free.
    A table's row whose file is a view of a case with some other id takes that id.
    """
    own = [case for case in source.cases if case.id in source.named_by_file]
    used, ids = {case.id for case in source.cases}, dict[str, str]()
    listed = {str(case.images[0]) for case in own if case.id not in source.bare}
    owners = {file: case_id for case_id, file, _ in store.views_among(listed)}
    for batch in batches(own, BATCH // 10):
        files = [_named_file(case) for case in batch]
        ends = [["/".join(file.parts[-n:]) for n in range(1, len(file.parts))] if file else [] for file in files]
        stored = store.cases({*chain(*ends)})
        for case, file, names in zip(batch, files, ends, strict=True):
            if not file or (case.id in stored and not stored[case.id].digests):
                continue
            free = [case.id, *(name for name in names if name not in used)]
            same = (name for name in free if name in stored and _shows(stored[name], case, file))
            unused = (name for name in free if name not in stored and len(name) >= len(case.id))
            owner = [name] if (name := owners.get(str(case.images[0]))) and name not in used else []
            if (name := next(chain(same, owner, unused), case.id)) != case.id:
                ids[case.id] = name
                used.add(name)
    return ids


def _named_file(case: Case) -> Path | None:
    """The view, file or study folder that gave the case its id."""
    view = case.images[0]
    places = chain((view, file_and_frame(view)[0]), view.parents)
    return next((place for place in places if place.as_posix().endswith(f"/{case.id}")), None)


def _shows(stored: StoredCase, case: Case, file: Path) -> bool:
    if any(view == file or file_and_frame(view)[0].is_relative_to(file) for view in stored.case.images):
        return True
    from evidraft.images.pixels import file_digest  # a table of text needs no image library

    with suppress(ImageError):
        return file_digest(case.images[0]) in stored.digests
    return True  # it will be named as unreadable, under this id


def is_other_patient(new: StoredCase, old: StoredCase) -> bool:
    """A row corrects a case's patient if it has the case's images or report, or neither images nor report."""
    if not (has_patient(new.case) and has_patient(old.case)) or old.case.is_of(new.case.patient, new.case.issuer):
        return False
    if new.digests and old.digests:
        rewritten = {own for own in zip(new.case.images, new.uids, strict=True) if own[1]}  # with a corrected header
        is_rewritten = not rewritten.isdisjoint(zip(old.case.images, old.uids, strict=True))
        return set(new.digests).isdisjoint(old.digests) and not is_rewritten
    return new.case.caption not in old.history if new.case.caption else bool(new.digests)


def of_other_cases(store: Store, cases: Sequence[StoredCase]) -> set[str]:
    """The ids of the rows in a table whose ids start again, as against one that corrects reports.

    This concerns the rows that share no image and no patient with the case of their id.
    """
    tables = defaultdict[str, list[tuple[Case, str]]](list)  # each row with the report that it would replace
    for batch in batches([new for new in cases if new.case.origin and new.case.caption], BATCH):
        stored = store.cases([new.case.id for new in batch])
        for new in batch:
            old = stored.get(new.case.id)
            if old and old.case.caption and not _is_anchored(new, old):
                before = new.case.caption if new.case.caption in old.history else old.case.caption
                tables[new.case.origin.rpartition(", line ")[0]].append((new.case, before or ""))
    return {case.id for pairs in tables.values() if _restarts(pairs) for case, _ in pairs}


def _is_anchored(new: StoredCase, old: StoredCase) -> bool:
    is_same_patient = has_patient(new.case) and old.case.is_of(new.case.patient, new.case.issuer)
    return is_same_patient or not set(new.digests).isdisjoint(old.digests)


def _restarts(pairs: Sequence[tuple[Case, str]]) -> bool:
    """Reports share much of their wording, so a correction must also be nearer its own report than the next case's.

    Where the ids start again, that holds for half of the rows at most. One changed report is taken for a correction.
    """
    if sum(case.caption != before for case, before in pairs) < 2:
        return False
    agreeing = differing = 0
    others = [*pairs[1:], pairs[0]]
    for (case, before), (_, another) in zip(pairs, others, strict=True):
        words, own, other = (set(report_words(text)) for text in (case.caption or "", before, another))
        nearer = _likeness(words, own) - _likeness(words, other)
        if words != own and (nearer < 0 or 2 * len(words & own) < min(len(words), len(own))):
            differing += 1
        elif nearer > 0:
            agreeing += 1
    return 2 * differing > agreeing


def _likeness(first: set[str], second: set[str]) -> float:
    return len(first & second) / (len(first | second) or 1)


def report_words(text: str) -> list[str]:
    """What a report says, whatever its headings, case and punctuation."""
    return [word for word in words_of(asserting_text(text)) if word[0].isalnum()]
