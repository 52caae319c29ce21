"""Bringing cases into a workspace. It is one transaction: an interrupted import leaves nothing behind."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from sqlalchemy import Engine

from evidraft.cases import Case, Problem
from evidraft.errors import ImageError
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


def import_cases(engine: Engine, cases: Sequence[Case], keywords: Sequence[Keyword]) -> Imported:
    with transaction(engine) as store:
        readable = {digest for stored in store.cases().values() for digest in stored.digests}
    inspected: list[StoredCase | Problem] = []
    with ThreadPoolExecutor(4) as pool:  # hashing and decoding release the interpreter's lock
        for batch in track(batches(cases, 32), "Reading images"):
            inspected += pool.map(lambda case: _inspect(case, readable), batch)

    outcome = Imported()
    with transaction(engine, writing=True) as store:
        store.put_keywords(keywords)
        vocabulary = _extended(
            store, (name for item in inspected if isinstance(item, StoredCase) for name in item.case.keywords or ())
        )
        stored, seen = store.cases(), dict[str, StoredCase]()
        for item in inspected:
            if isinstance(item, Problem):
                outcome.problems.append(item)
                continue
            old = stored.get(item.case.id)
            new = _merged(item, old, vocabulary)
            if seen.setdefault(item.case.id, new) != new:
                outcome.problems.append(Problem(item.case.id, "this id is used twice, for different cases"))
            elif old and (new.digests, new.case.patient) != (old.digests, old.case.patient):
                outcome.problems.append(
                    Problem(item.case.id, "the workspace has this id for other images or another patient")
                )
            elif new == old:
                outcome.unchanged += 1
            else:
                store.put_case(new, old)
                stored[item.case.id] = new
                outcome.added, outcome.updated = outcome.added + (old is None), outcome.updated + (old is not None)
    return outcome


def _inspect(case: Case, readable: set[str]) -> StoredCase | Problem:
    if not (case.images or case.caption or case.keywords):
        return Problem(case.id, "it has no image, caption or keyword")
    try:
        digests = tuple(map(file_digest, case.images))
        for path, digest in zip(case.images, digests, strict=True):
            if digest not in readable:
                read_image(path)
    except ImageError as error:
        return Problem(case.id, str(error))
    return StoredCase(replace(case, images=tuple(path.resolve() for path in case.images), yes=(), no=()), digests)


def _extended(store: Store, names: Iterable[str]) -> Vocabulary:
    """The workspace's keywords, with any of these that are new added."""
    known, new = Vocabulary(store.keywords()), dict[str, Keyword]()
    for name in dict.fromkeys(names):
        if known.get(name) is None and key_of(name):
            new.setdefault(key_of(name), Keyword(name))
    store.put_keywords(list(new.values()))
    return Vocabulary(store.keywords())


def _merged(new: StoredCase, old: StoredCase | None, vocabulary: Vocabulary) -> StoredCase:
    """What a source leaves out stays as it was: importing a bare folder again does not erase its captions."""
    case = new.case
    if case.keywords is not None:
        indices = {index for name in case.keywords if (index := vocabulary.get(name)) is not None}
        case = replace(case, keywords=tuple(vocabulary.names[index] for index in sorted(indices)))
    if old is None:
        return StoredCase(case, new.digests)
    case = replace(
        case,
        patient=old.case.patient if case.patient == case.id else case.patient,
        images=case.images or old.case.images,
        keywords=old.case.keywords if case.keywords is None else case.keywords,
        caption=case.caption or old.case.caption,
    )
    return StoredCase(case, new.digests or old.digests)
