"""Bringing cases into a workspace. It is one transaction: an interrupted import leaves nothing behind."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from sqlalchemy import Engine

from evidraft.cases import Case, Problem
from evidraft.errors import AnswerError, ImageError
from evidraft.formats.dicom.uids import Uids
from evidraft.formats.intake import Intake, resolved
from evidraft.images.files import file_and_frame, is_dicom
from evidraft.parallel import batches, in_threads
from evidraft.progress import track
from evidraft.reading.answers import Answers
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.reader import Reader
from evidraft.reading.resolving import consistent, given_on
from evidraft.reading.vocabulary import Keyword, Vocabulary, key_of
from evidraft.workspace.storage.cases import BATCH, Store, StoredCase, transaction
from evidraft.workspace.work import Feedback


@dataclass
class Imported:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    problems: list[Problem] = field(default_factory=list)
    skipped: int = 0  # DICOM objects without pixels
    notes: list[str] = field(default_factory=list)


def import_cases(engine: Engine, source: Intake, keywords: Sequence[Keyword]) -> Imported:
    with transaction(engine) as store:
        ids = batches([case.id for case in source.cases], BATCH)
        readable = {digest for some in ids for digest in store.digests(some)}
    inspected = list(in_threads(partial(_inspect, source, readable), track(source.cases, "Reading images")))
    outcome = Imported(problems=list(source.problems), skipped=source.skipped, notes=source.notes)
    with transaction(engine, writing=True) as store:
        store.put_keywords(_with_decisions(keywords, Vocabulary(store.keywords())))
        cases = [item.case for item in inspected if isinstance(item, StoredCase)]
        tags = (name for case in cases for name in (*(case.keywords or ()), *(f.keyword for f in case.findings or ())))
        vocabulary = _extended(store, tags, source.keywords)
        if answered := [case for case in cases if case.yes or case.no or case.unsure]:
            lexicon = Lexicon(vocabulary)
            names = (answer.keyword for case in answered for answer in given_on(case, lexicon))
            vocabulary = _extended(store, (name for name in names if not lexicon.get(name)), ())
        _write(store, inspected, vocabulary, outcome)
    return outcome


def _write(store: Store, cases: Sequence[StoredCase | Problem], vocabulary: Vocabulary, outcome: Imported) -> None:
    uses, first = Counter(_ids(cases)), dict[str, StoredCase]()
    reader = cache(lambda: Reader(vocabulary))
    listed = cache(partial(_listed, vocabulary=vocabulary))

    def named(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(vocabulary.names[index] for index in sorted({index for name in names for index in listed(name)}))

    for batch in track(batches(cases, BATCH), "Saving cases"):
        stored, changed = store.cases(_ids(batch)), []
        for item in batch:
            if isinstance(item, Problem):
                outcome.problems.append(item)
                continue
            old = stored.get(item.case.id)
            new = _merged(item, old, named)
            try:
                new = _answered(new, item.case, old, reader)
            except AnswerError as error:
                outcome.problems.append(_problem(item.case, str(error)))
                continue
            if uses[item.case.id] > 1 and first.setdefault(item.case.id, new) != new:
                outcome.problems.append(_problem(item.case, "this id is used twice, for different cases"))
            elif old and ((old.digests and new.digests != old.digests) or new.case.patient != old.case.patient):
                cause = "the workspace has this id for other images or another patient"
                outcome.problems.append(_problem(item.case, cause))
            elif new == old and new.feedback == old.feedback:
                outcome.unchanged += 1
            else:
                changed.append((new, old))
                stored[item.case.id] = new
                outcome.added, outcome.updated = outcome.added + (old is None), outcome.updated + (old is not None)
        store.put_cases(changed)


def _with_decisions(table: Sequence[Keyword], known: Vocabulary) -> list[Keyword]:
    """A keyword table does not undo a rename, a merge, or a decision on a wording."""
    merged = []
    for keyword in table:
        own = known.keywords[at] if (at := known.get(keyword.name)) is not None else None
        if own and key_of(own.name) == key_of(keyword.name):
            kept = (term for term in own.synonyms if term in (*own.former, *own.approved))
            keyword = replace(
                keyword, synonyms=tuple(dict.fromkeys([*keyword.synonyms, *kept])), code=keyword.code or own.code
            )
            merged.append(
                replace(keyword, former=own.former, approved=own.approved, vetoed=own.vetoed, written=own.written)
            )
        elif not (own and key_of(keyword.name) in map(key_of, own.former)):
            merged.append(keyword)
    return merged


def _answered(new: StoredCase, row: Case, old: StoredCase | None, reader: Callable[[], Reader]) -> StoredCase:
    """With the row's answers. Those that the workspace has for the same report stand."""
    before = old.feedback if old and old.case.caption == new.case.caption else None
    if not (row.yes or row.no or row.unsure or row.say or row.rest_normal) or row.caption != new.case.caption:
        return replace(new, feedback=before)
    known, rows = consistent(before.answers if before else (), reader()), given_on(row, reader().lexicon)
    Answers.from_given(rows, reader(), row.say)
    told = {answer.keyword for answer in known}
    more = tuple(answer for answer in consistent(rows, reader()) if answer.keyword not in told)
    if before and not more and (before.say or not row.say) and before.rest_normal >= row.rest_normal:
        return replace(new, feedback=before)
    say, rest_normal = (before and before.say) or row.say, bool(before and before.rest_normal) or row.rest_normal
    return replace(new, feedback=Feedback((*known, *more), say=say, rest_normal=rest_normal))


def _ids(inspected: Iterable[StoredCase | Problem]) -> list[str]:
    return [item.case.id for item in inspected if isinstance(item, StoredCase)]


def _problem(case: Case, cause: str) -> Problem:
    return Problem(case.id, f"{cause} ({case.origin})" if case.origin else cause)


def _inspect(source: Intake, readable: set[str], case: Case) -> StoredCase | Problem:
    """`readable` holds the digests of the images that need no decoding, and gains those of this case."""
    if not (case.images or case.caption or case.keywords or case.findings or case.yes or case.no or case.unsure):
        return _problem(case, "it has no image, caption or keyword")
    if not case.images:
        return StoredCase(case, ())
    if re.search(r"[\ud800-\udfff]", "".join(map(str, case.images))):
        return _problem(case, "the file's name is not UTF-8: rename it")
    from evidraft.images.pixels import fault_of, file_digest  # a table of text needs no image library

    try:
        digests = tuple(map(file_digest, case.images))
        for view, digest in zip(case.images, digests, strict=True):
            if digest not in readable and view not in source.decoded and (fault := fault_of(view)):
                raise fault
        uids = tuple(source.decoded.get(view) or _uids(view) for view in case.images)
    except ImageError as error:
        return _problem(case, str(error))
    readable.update(digests)
    views = tuple(map(resolved, case.images))
    return StoredCase(case if views == case.images else replace(case, images=views), digests, uids)


def _uids(view: Path) -> Uids | None:
    file, _ = file_and_frame(view)
    if not is_dicom(file):
        return None
    from evidraft.formats.dicom.header import read_header

    header = read_header(file)
    return header.uids if header else None


def _extended(store: Store, names: Iterable[str], published: Sequence[Keyword]) -> Vocabulary:
    """The workspace's keywords, with any of these that are new added."""
    deleted = store.keywords(deleted=True)  # a tag does not bring one back
    known, new = Vocabulary([*deleted, *store.keywords()]), dict[str, Keyword]()
    for keyword in (*published, *map(Keyword, dict.fromkeys(names))):
        if known.get(keyword.name) is None and key_of(keyword.name):
            new.setdefault(key_of(keyword.name), keyword)
    either = Vocabulary([*known, *new.values()])
    store.put_keywords([keyword for keyword in new.values() if not _parts(keyword.name, either)])
    return Vocabulary([*deleted, *store.keywords()])


def _listed(name: str, vocabulary: Vocabulary) -> list[int]:
    return _parts(name, vocabulary) if (index := vocabulary.get(name)) is None else [index]


def _parts(name: str, vocabulary: Vocabulary) -> list[int]:
    """The keywords in "effusion, nodule". A name may hold a comma too, so every part must be a keyword itself."""
    found = [vocabulary.get(part) for part in name.split(",") if part.strip()]
    return [index for index in found if index is not None] if "," in name and None not in found else []


def _merged(new: StoredCase, old: StoredCase | None, named: Callable[[Iterable[str]], tuple[str, ...]]) -> StoredCase:
    """What a source leaves out stays as it was: importing a bare folder again does not erase its captions."""
    case = replace(new.case, keywords=None if new.case.keywords is None else named(new.case.keywords))
    case = replace(case, yes=(), no=(), unsure=(), say="", rest_normal=False)
    if old is None:
        return StoredCase(case, new.digests, new.uids)
    before = old.case
    if before.reviewer and case.caption in old.history[:-1] and case.caption != before.caption:
        case = replace(
            case, caption=None, keywords=None, findings=None
        )  # an old table does not undo a reviewer's correction
    if case.caption is None or (case.caption == before.caption and case.reviewer in ("", before.reviewer)):
        case = replace(case, caption=before.caption, reviewer=before.reviewer, signed=before.signed)
    if case.caption == before.caption and before.keywords and case.keywords == named(before.keywords):
        case = replace(case, keywords=None)  # a keyword has only been renamed
    case = replace(
        case,
        patient=before.patient if case.patient == case.id else case.patient,
        images=case.images or before.images,
        keywords=before.keywords if case.keywords is None else case.keywords,
        findings=before.findings if case.findings is None and case.caption == before.caption else case.findings,
        indication=case.indication or before.indication,
        comparison=case.comparison or before.comparison,
        split=case.split or before.split,
        header=case.header or before.header,
    )
    return StoredCase(case, new.digests or old.digests, new.uids or old.uids, old.history)
