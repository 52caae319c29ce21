"""What an import does with a case's views: it records them, and joins them with those that the workspace has."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from evidraft.cases import Case
from evidraft.errors import ImageError
from evidraft.formats.dicom.uids import Uids
from evidraft.formats.intake import resolved, some_of
from evidraft.images.files import file_and_frame, is_dicom, view_of
from evidraft.images.sampling import sample_of
from evidraft.images.stored import FileState, StoredView, stamp_of
from evidraft.workspace.storage.cases import StoredCase

if TYPE_CHECKING:
    from evidraft.formats.dicom.header import Header

FOREIGN = "the workspace has this id for other images"


class Change(StrEnum):
    """What the user is told of a case whose views an import has changed."""

    GAINED = "views were added that the report may not cover"
    LOST = "views whose files are gone or have changed were taken out"
    REPLACED = "an image was replaced, and the import's report goes with the new one"
    REWRITTEN = "files were written again under the same UIDs, and the report stays"
    REOPENED = "an image was replaced, so its report is now history and a new one is awaited"


class Joined(NamedTuple):
    new: StoredCase  # with all the views that the case is to have
    old: StoredCase | None  # what of the stored case still holds
    change: Change | None = None


def inspected(case: Case, decoded: Mapping[Path, Uids], readable: set[str]) -> StoredCase:
    """Raises ImageError for a bad view. `readable` has the digests that need no decoding, and gains this case's."""
    from evidraft.images.pixels import fault_of  # a table of text needs no image library

    views = list(map(_recorded, case.images))
    for at in {*sample_of(case), *(stack.start for stack in case.stacks if stack.count == 1)}:
        if views[at].digest not in readable and views[at].path not in decoded:
            if fault := fault_of(views[at].path):
                raise fault
            readable.add(views[at].digest)
    files = {view: file_and_frame(view)[0] for view in case.images if view not in decoded}
    read = {file: header.uids if (header := _header(file)) else None for file in dict.fromkeys(files.values())}
    uids = [decoded.get(view) or read[files[view]] for view in case.images]
    return with_views(StoredCase(case, ()), [view._replace(path=_resolved(view.path)) for view in views], uids)


def joined(new: StoredCase, old: StoredCase | None) -> Joined:
    """Raises ImageError where the views are not those of the stored case at all."""
    if not (old and old.digests):
        return Joined(new, old)
    rejected = tuple(sorted({*old.case.rejected, *new.case.rejected}))
    if not new.digests or (new.digests == old.digests and not new.case.stacks):
        own = new if new.digests else old
        case = replace(new.case, images=own.case.images, stacks=old.case.stacks, rejected=rejected)
        return Joined(with_views(replace(new, case=case), own.views, own.uids), old)
    new = replace(new, case=replace(new.case, rejected=rejected))
    paths, digests = set(new.case.images), set(new.digests)
    others = [view for view in old.views if view.path not in paths and view.digest not in digests]
    there = [view for view in others if view.state() == FileState.SAME]
    is_shared = len(others) < len(old.digests)
    if (new.case.stacks or old.case.stacks) and len(studies := _studies(new)) == 1 and studies == _studies(old) != {""}:
        if there or not new.case.stacks or rejected:
            new = _whole_study(new, there)
    elif there or not is_shared:
        raise ImageError(FOREIGN)
    return _with_change(new, old, lost=len(there) < len(others))


def change_notes(changes: Mapping[str, Change | None], cases: Sequence[Case]) -> list[str]:
    """`changes` are by the case's id, and `cases` are all that were imported."""
    ids = {change: [case_id for case_id, own in changes.items() if own == change] for change in Change}
    notes = [f"{change}, in {some_of(own)}" for change, own in ids.items() if own]
    counts = [(len(sample_of(case)), len(case.images)) for case in cases if case.stacks]
    if long := [(seen, total) for seen, total in counts if seen < total]:
        seen, total = map(sum, zip(*long, strict=True))
        notes.append(f"the model sees a sample of each long study, here {seen:,} of {total:,} views; all are recorded")
    return notes


def _with_change(new: StoredCase, old: StoredCase, lost: bool) -> Joined:
    """A DICOM file that keeps its UIDs is the same image with a corrected header."""
    before = {view.path: (view.digest, uids) for view, uids in zip(old.views, old.uids, strict=True)}
    known = {*old.digests, *(uids for uids in old.uids if uids and uids.instance)}
    fresh = [view.path for view, uids in zip(new.views, new.uids, strict=True) if known.isdisjoint((view.digest, uids))]
    said = old.case.caption or old.case.keywords is not None or old.case.findings
    kept = {*new.digests, *(uids for uids in new.uids if uids and uids.instance)}
    if said and any(kept.isdisjoint(before[path]) for path in fresh if path in before):
        is_stale = old.case.reviewer and new.case.caption in old.history[:-1] and new.case.caption != old.case.caption
        if (new.case.caption or new.case.keywords is not None) and not is_stale:
            return Joined(new, old, Change.REPLACED)
        unsaid = partial(replace, caption=None, keywords=None, findings=None, reviewer="", signed=None)
        return Joined(replace(new, case=unsaid(new.case)), replace(old, case=unsaid(old.case)), Change.REOPENED)
    if lost and any(kept.isdisjoint(own) for own in before.values()):
        return Joined(new, old, Change.LOST)
    if not said or set(new.digests) <= set(old.digests):
        return Joined(new, old)
    return Joined(new, old, Change.GAINED if fresh else Change.REWRITTEN)


def _whole_study(new: StoredCase, others: Sequence[StoredView]) -> StoredCase:
    """Arranges the new views with those of the study that this import lacks. Of two copies, the new one stays."""
    from evidraft.formats.dicom.studies import arranged, by_patient, with_facts

    views = {view.path: view for view in (*new.views, *others)}
    files = dict.fromkeys(file_and_frame(view)[0] for view in views)
    headers = {file: header for file in files if (header := _header(file))}
    if len(by_patient(headers)) > 1:  # careless anonymisation gives several patients one study UID
        raise ImageError(FOREIGN)
    whole, _ = arranged(headers, new.case.rejected, views)
    if not whole.images:
        raise ImageError("all of its images have been rejected")
    own = [headers[file_and_frame(view)[0]] for view in whole.images]
    case = with_facts(replace(new.case, images=whole.images, stacks=whole.stacks, header=()), own)
    return with_views(replace(new, case=case), [views[view] for view in whole.images], [h.uids for h in own])


def _studies(stored: StoredCase) -> set[str]:
    return {uids.study if uids else "" for uids in stored.uids}


def with_views(stored: StoredCase, views: Sequence[StoredView], uids: Sequence[Uids | None]) -> StoredCase:
    paths, digests, stamps = zip(*views, strict=True)
    case = stored.case if paths == stored.case.images else replace(stored.case, images=paths)
    return replace(stored, case=case, digests=digests, uids=tuple(uids), stamps=stamps)


def _recorded(view: Path) -> StoredView:
    from evidraft.images.pixels import file_digest

    stamp = stamp_of(view)  # first, so that a write during the reading is noticed later
    return StoredView(view, file_digest(view), stamp)


def _resolved(view: Path) -> Path:
    file, frame = file_and_frame(view)
    return view_of(resolved(file), frame)


def _header(file: Path) -> Header | None:
    if not is_dicom(file):
        return None
    from evidraft.formats.dicom.header import read_header

    return read_header(file)
