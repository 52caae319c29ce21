"""Bringing cases into a workspace. It is one transaction: an interrupted import leaves nothing behind."""

import re
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path

from sqlalchemy import Engine

from evidraft.cases import Case, Problem
from evidraft.errors import ImageError
from evidraft.formats.dicom.uids import Uids
from evidraft.formats.reading import Reading
from evidraft.images.files import file_and_frame, is_dicom
from evidraft.images.pixels import file_digest, read_image
from evidraft.keywords.vocabulary import Keyword, Vocabulary, key_of
from evidraft.progress import batches, track
from evidraft.workspace.store import Store, StoredCase, transaction


@dataclass
class Imported:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    problems: list[Problem] = field(default_factory=list)
    skipped: int = 0  # DICOM objects without pixels
    notes: list[str] = field(default_factory=list)


def import_cases(engine: Engine, source: Reading, keywords: Sequence[Keyword]) -> Imported:
    with transaction(engine) as store:
        readable = {digest for stored in store.cases().values() for digest in stored.digests}
    inspected: list[StoredCase | Problem] = []
    with ThreadPoolExecutor(4) as pool:  # hashing and decoding release the interpreter's lock
        for batch in track(batches(source.cases, 32), "Reading images"):
            inspected += pool.map(lambda case: _inspect(case, readable, source.decoded), batch)

    outcome = Imported(problems=list(source.problems), skipped=source.skipped, notes=source.notes)
    with transaction(engine, writing=True) as store:
        store.put_keywords(keywords)
        names = (name for item in inspected if isinstance(item, StoredCase) for name in item.case.keywords or ())
        vocabulary = _extended(store, names, source.keywords)
        stored, seen = store.cases(), dict[str, StoredCase]()
        for item in inspected:
            if isinstance(item, Problem):
                outcome.problems.append(item)
                continue
            old = stored.get(item.case.id)
            new = _merged(item, old, vocabulary)
            if seen.setdefault(item.case.id, new) != new:
                outcome.problems.append(_problem(item.case, "this id is used twice, for different cases"))
            elif old and ((old.digests and new.digests != old.digests) or new.case.patient != old.case.patient):
                outcome.problems.append(
                    _problem(item.case, "the workspace has this id for other images or another patient")
                )
            elif new == old:
                outcome.unchanged += 1
            else:
                store.put_case(new, old)
                stored[item.case.id] = new
                outcome.added, outcome.updated = outcome.added + (old is None), outcome.updated + (old is not None)
    return outcome


def _problem(case: Case, cause: str) -> Problem:
    return Problem(case.id, f"{cause} ({case.origin})" if case.origin else cause)


def _inspect(case: Case, readable: set[str], decoded: set[Path]) -> StoredCase | Problem:
    if not (case.images or case.caption or case.keywords):
        return _problem(case, "it has no image, caption or keyword")
    if re.search(r"[\ud800-\udfff]", "".join(map(str, case.images))):
        return _problem(case, "the file's name is not UTF-8: rename it")
    try:
        digests = tuple(map(file_digest, case.images))
        for path, digest in zip(case.images, digests, strict=True):
            if digest not in readable and path not in decoded:
                read_image(path)
        uids = tuple(map(_uids, case.images))
    except ImageError as error:
        return _problem(case, str(error))
    return StoredCase(replace(case, images=tuple(path.resolve() for path in case.images), yes=(), no=()), digests, uids)


def _uids(view: Path) -> Uids | None:
    file, _ = file_and_frame(view)
    if not is_dicom(file):
        return None
    from evidraft.formats.dicom.header import read_header

    header = read_header(file)
    return header.uids if header else None


def _extended(store: Store, names: Iterable[str], published: Sequence[Keyword]) -> Vocabulary:
    """The workspace's keywords, with any of these that are new added."""
    known, new = Vocabulary(store.keywords()), dict[str, Keyword]()
    for keyword in (*published, *map(Keyword, dict.fromkeys(names))):
        if known.get(keyword.name) is None and key_of(keyword.name):
            new.setdefault(key_of(keyword.name), keyword)
    either = Vocabulary([*known, *new.values()])
    store.put_keywords([keyword for keyword in new.values() if not _listed(keyword.name, either)])
    return Vocabulary(store.keywords())


def _listed(name: str, vocabulary: Vocabulary) -> list[int]:
    """The keywords in "effusion, nodule". A name may hold a comma too, so every part must be a keyword itself."""
    found = [vocabulary.get(part) for part in name.split(",") if part.strip()]
    return [index for index in found if index is not None] if "," in name and None not in found else []


def _merged(new: StoredCase, old: StoredCase | None, vocabulary: Vocabulary) -> StoredCase:
    """What a source leaves out stays as it was: importing a bare folder again does not erase its captions."""
    case = new.case
    if case.keywords is not None:
        named = ((vocabulary.get(name), name) for name in case.keywords)
        indices = {i for index, name in named for i in (_listed(name, vocabulary) if index is None else [index])}
        case = replace(case, keywords=tuple(vocabulary.names[index] for index in sorted(indices)))
    if old is None:
        return replace(new, case=case)
    before = old.case
    if before.reviewer and case.caption in old.history[:-1] and case.caption != before.caption:
        case = replace(case, caption=None, keywords=None)  # an old table does not undo a reviewer's correction
    if case.caption is None or (case.caption == before.caption and case.reviewer in ("", before.reviewer)):
        case = replace(case, caption=before.caption, reviewer=before.reviewer, signed=before.signed)
    case = replace(
        case,
        patient=before.patient if case.patient == case.id else case.patient,
        images=case.images or before.images,
        keywords=before.keywords if case.keywords is None else case.keywords,
        split=case.split or before.split,
        header=case.header or before.header,
    )
    return StoredCase(case, new.digests or old.digests, new.uids or old.uids, old.history)
