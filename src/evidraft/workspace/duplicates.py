"""One image under two ids. As two patients' cases, it could be both trained on and held out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from evidraft.formats.intake import has_patient, some_of
from evidraft.images.files import file_and_frame
from evidraft.images.stored import FileState, StoredView
from evidraft.parallel import batches
from evidraft.workspace.imaging import with_views
from evidraft.workspace.storage.cases import STUDIES, Store, StoredCase


def originals(store: Store, bare: Sequence[StoredCase]) -> dict[str, str]:
    """By the id of each of these new cases that repeats an image, the stored or earlier case that has it."""
    owners = {mark: case_id for case_id, *marks in store.views_among(_marks(bare)) for mark in marks}
    found = dict[str, str]()
    for item in bare:
        marks = _marks([item])
        if (owner := next((owners[mark] for mark in marks if mark in owners), item.case.id)) != item.case.id:
            found[item.case.id] = owner
        else:
            owners |= dict.fromkeys(marks, item.case.id)
    return found


def relocate(store: Store, copies: Iterable[StoredCase], owners: Mapping[str, str]) -> set[str]:
    """A copy takes the place of a file that is missing. It gives the ids of the cases that have changed."""
    offered, changed = defaultdict[str, dict[str, StoredView]](dict), set[str]()
    for item in copies:
        offered[owners[item.case.id]] |= {view.digest: view for view in item.views}
    for old in _stored(store, list(offered)):
        own = offered[old.case.id]
        views = [own.get(view.digest, view) if view.state() == FileState.MISSING else view for view in old.views]
        if views != old.views:
            store.put_cases([(with_views(old, views, old.uids), old)])
            changed.add(old.case.id)
    return changed


def supersede(store: Store, listed: Sequence[StoredCase]) -> list[str]:
    """Settles the other cases that have an image of these, which the user has named. It gives notes on them.

    One that a folder gave is removed if nothing is lost with it, and otherwise joins the listed case's patient.
    """
    by_mark, ids = {mark: item.case for item in listed for mark in _marks([item])}, {item.case.id for item in listed}
    heirs = {
        case_id: by_mark.get(file) or by_mark[content]
        for case_id, file, content in store.views_among(by_mark)
        if case_id not in ids
    }
    removed, joined, shared = list[str](), list[str](), list[str]()
    for old in _stored(store, list(heirs)):
        case, heir = old.case, heirs[old.case.id]
        if _is_from_a_folder(old) and _is_spare(store, old) and all(_content(d) in by_mark for d in old.digests):
            removed.append(case.id)
        elif case.is_of(heir.patient, heir.issuer):
            continue
        elif _is_from_a_folder(old) and not has_patient(case):
            store.put_cases([(replace(old, case=replace(case, patient=heir.patient, issuer=heir.issuer)), old)])
            joined.append(case.id)
        else:
            shared.append(case.id)
    store.delete_cases(removed)
    notes = {
        "cases that were only images gave way to those that list the images": removed,
        "cases with the same image as a listed one were kept, and given its patient": joined,
        "these images also belong to other patients, so they may be both trained on and held out": shared,
    }
    return [f"{what}, in {some_of(own)}" for what, own in notes.items() if own]


def _marks(items: Iterable[StoredCase]) -> list[str]:
    """An image is known by its file, which may have changed, and by its content, which may have been copied."""
    views = (pair for item in items for pair in zip(item.case.images, item.digests, strict=True))
    return [mark for path, digest in views for mark in (str(file_and_frame(path)[0]), _content(digest))]


def _content(digest: str) -> str:
    """Of the whole file, where the view is one frame."""
    return digest.partition("#")[0]


def _stored(store: Store, ids: Sequence[str]) -> Iterator[StoredCase]:
    return (item for some in batches(ids, STUDIES) for item in store.cases(some).values())


def _is_from_a_folder(item: StoredCase) -> bool:
    """Then its id holds its study's UID, or else its file's name, and nobody has given it a patient."""
    case, uids = item.case, item.uids[0]
    is_study = bool(uids and uids.study and case.id.endswith(uids.study))
    return is_study or (file_and_frame(case.images[0])[0].name in case.id and not has_patient(case))


def _is_spare(store: Store, item: StoredCase) -> bool:
    """Nobody has said anything of it or has it open, and the workspace keeps no file for it."""
    case, standing = item.case, store.reviews.standing(item.case.id)
    is_used = standing.revision or standing.work or standing.holder or item.feedback
    return not (is_used or any(map(store.keeps, case.images)) or case.split or case.indication or case.comparison)
