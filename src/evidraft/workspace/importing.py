"""Bringing cases into a workspace. It is one transaction: an interrupted import leaves nothing behind."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial

from sqlalchemy import Engine

from evidraft.cases import Case, Problem
from evidraft.errors import AnswerError, ImageError
from evidraft.formats.intake import Intake, has_patient, some_of
from evidraft.formats.tables.cases import is_nobody
from evidraft.formats.tables.labels import COMMON_FINDINGS
from evidraft.parallel import batches, in_threads
from evidraft.progress import track
from evidraft.reading.answers import Answers
from evidraft.reading.lexicon import Lexicon
from evidraft.reading.reader import Reader
from evidraft.reading.resolving import consistent, given_on
from evidraft.reading.vocabulary import Keyword, Role, Vocabulary, key_of
from evidraft.workspace.duplicates import originals, relocate, supersede
from evidraft.workspace.imaging import FOREIGN, Change, change_notes, inspected, joined
from evidraft.workspace.matching import ids_by_image, is_other_patient, of_other_cases, report_words
from evidraft.workspace.storage.cases import BATCH, Store, StoredCase, transaction
from evidraft.workspace.work import Feedback

SHOWN = 5  # cases in an outcome
_ROUNDED = re.compile(r"\d([.,]\d+E\+?|E\+)\d\d?$", re.IGNORECASE)  # as a spreadsheet saves a long number
_TWICE = "this id is used twice, for different cases"
_OWN_IDS, _OVERWRITE = "give other cases ids of their own with --prefix", "or correct these with --overwrite"


@dataclass
class Imported:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    problems: list[Problem] = field(default_factory=list)
    skipped: int = 0  # DICOM objects without pixels
    notes: list[str] = field(default_factory=list)  # such as the columns that were taken and ignored
    first: list[Case] = field(default_factory=list)  # a few of the cases, as the workspace has or would have them
    known_as: dict[str, str] = field(default_factory=dict)  # for each image that was passed over, the case that has it


class _DryRunError(Exception):
    """Rolls a dry run's transaction back."""


def import_cases(
    engine: Engine, source: Intake, keywords: Sequence[Keyword], dry_run: bool = False, overwrite: bool = False
) -> Imported:
    """With `overwrite`, an id is enough to show that a row corrects a case."""
    with transaction(engine) as store:
        source.rename(ids_by_image(store, source))
        ids = batches([case.id for case in source.cases], BATCH)
        readable = {digest for some in ids for digest in store.digests(some)}
    found = list(in_threads(partial(_inspect, source, readable), track(source.cases, "Reading images")))
    outcome = Imported(problems=list(source.problems), skipped=source.skipped, notes=source.notes)
    with suppress(_DryRunError), transaction(engine, writing=True) as store:
        store.put_keywords(_with_decisions(keywords, Vocabulary(store.keywords())))
        cases = [item.case for item in found if isinstance(item, StoredCase)]
        tags = (name for case in cases for name in (*(case.keywords or ()), *(f.keyword for f in case.findings or ())))
        vocabulary = _extended(store, tags, source.keywords)
        if answered := [case for case in cases if case.yes or case.no or case.unsure]:
            lexicon = Lexicon(vocabulary)
            names = (answer.keyword for case in answered for answer in given_on(case, lexicon))
            vocabulary = _extended(store, (name for name in names if not lexicon.get(name)), ())
        _Writing(store, vocabulary, source, outcome, overwrite).write(found)
        if dry_run:
            raise _DryRunError
    return outcome


class _Writing:
    """Saves the cases of one import, and counts them in its outcome."""

    def __init__(
        self, store: Store, vocabulary: Vocabulary, source: Intake, outcome: Imported, overwrite: bool
    ) -> None:
        self._store, self._vocabulary, self._outcome, self._overwrite = store, vocabulary, outcome, overwrite
        self._left_blank, self._uses = source.left_blank, Counter(case.id for case in source.cases)
        self._first, self._corrected = dict[str, StoredCase](), defaultdict[str, list[str]](list)
        self._changes, self._bare = dict[str, Change | None](), source.bare
        self._named_by_user = list[StoredCase]()
        self._reader = cache(lambda: Reader(vocabulary))
        self._listed = cache(partial(_listed, vocabulary=vocabulary))

    def write(self, inspected: Sequence[StoredCase | Problem]) -> None:
        cases = [item for item in inspected if isinstance(item, StoredCase)]
        foreign = set() if self._overwrite else of_other_cases(self._store, cases)
        unknown = self._bare.difference(*map(self._store.reviews.refs_of, batches(list(self._bare), BATCH)))
        unknown -= {item.case.id for item in cases if item.case.origin}
        self._save([item for item in inspected if isinstance(item, Problem) or item.case.id not in unknown], foreign)
        self._outcome.notes += supersede(self._store, self._named_by_user)
        self._save_new_images([item for item in cases if item.case.id in unknown])  # last, to meet all the others
        for what, ids in self._corrected.items():
            self._outcome.notes.append(f"the {what} was replaced for {some_of(ids)}")
        self._outcome.notes += change_notes(self._changes, [item.case for item in cases])

    def _save_new_images(self, bare: Sequence[StoredCase]) -> None:
        outcome = self._outcome
        outcome.known_as = known = originals(self._store, bare)
        self._save([item for item in bare if item.case.id not in known], set())
        moved = relocate(self._store, (item for item in bare if item.case.id in known), known)
        outcome.updated += len(moved)
        outcome.unchanged += len(known) - len(moved)
        if known:
            pairs = [f"{name} (in {owner})" for name, owner in known.items()]
            outcome.notes.append(f"images that a case has already were not added again as {some_of(pairs)}")

    def _save(self, inspected: Sequence[StoredCase | Problem], foreign: set[str]) -> None:
        for batch in track(batches(inspected, BATCH), "Saving cases") if inspected else ():
            stored, changed = self._store.cases(_ids(batch)), []
            for item in batch:
                old = stored.get(item.case.id) if isinstance(item, StoredCase) else None
                new = self._updated(item, old, foreign) if isinstance(item, StoredCase) else item
                if isinstance(new, Problem):
                    self._outcome.problems.append(new)
                    continue
                if new.digests and new.case.id not in self._bare:
                    self._named_by_user.append(new)
                if self._count(new, old):
                    changed.append((new, old))
                    stored[new.case.id] = new
            self._store.put_cases(changed)

    def _updated(self, item: StoredCase, old: StoredCase | None, foreign: set[str]) -> StoredCase | Problem:
        row = item.case
        if not (old or row.images or row.caption or row.keywords or row.findings or row.yes or row.no or row.unsure):
            return _problem(row, "it has no image, caption or keyword")
        try:
            new, kept, change = joined(item, old)
        except ImageError as error:
            if str(error) != FOREIGN:
                return _problem(row, str(error))
            return _problem(row, _TWICE if row.id in self._first else f"{error}; {_OWN_IDS}")
        is_unlabelled = row.id in self._left_blank and self._states_a_finding(row)
        new = _merged(replace(new, case=replace(new.case, keywords=None)) if is_unlabelled else new, kept, self._named)
        if is_unlabelled and new.case.keywords == () and not new.case.reviewer:  # from an earlier import of this row
            new = replace(new, case=replace(new.case, keywords=None))
        try:
            new = _answered(new, row, old, self._reader)
        except AnswerError as error:
            return _problem(row, str(error))
        if self._uses[row.id] > 1 and self._first.setdefault(row.id, new) != new:
            return _problem(row, _TWICE)
        if old and not self._overwrite and is_other_patient(item, old):
            return _problem(row, f"the workspace has this id for another patient; {_OWN_IDS}, {_OVERWRITE}")
        if row.id in foreign and new != old:
            cause = "the workspace has this id for another report, and the table's ids seem to start again"
            return _problem(row, f"{cause}; {_OWN_IDS}, {_OVERWRITE}")
        self._changes[row.id] = change
        return new

    def _count(self, new: StoredCase, old: StoredCase | None) -> bool:
        """Whether it has changed."""
        outcome = self._outcome
        outcome.first += [new.case][: SHOWN - len(outcome.first)]
        if old is None:
            outcome.added += 1
        elif new == old and new.feedback == old.feedback:
            outcome.unchanged += 1
            return False
        else:
            outcome.updated += 1
            if old.case.caption and new.case.caption not in (None, old.case.caption):
                self._corrected["report"].append(new.case.id)
            if has_patient(old.case) and not old.case.is_of(new.case.patient, new.case.issuer):
                self._corrected["patient"].append(new.case.id)
        return True

    def _named(self, names: Iterable[str]) -> tuple[str, ...]:
        places = {index for name in names for index in self._listed(name)}
        return tuple(self._vocabulary.names[index] for index in sorted(places))

    def _states_a_finding(self, case: Case) -> bool:
        """Then its empty cell of keywords was only left unfilled, unless answers or findings came with it."""
        if case.keywords or case.findings or case.yes or case.no:
            return False
        roles = self._wide_reader.vocabulary.roles
        return any(roles[k] == Role.FINDING for k in self._wide_reader.stated(case.caption or ""))

    @cached_property
    def _wide_reader(self) -> Reader:
        """It also knows the common findings that are no keywords yet."""
        known = self._reader().lexicon
        more = (Keyword(name) for name in sorted(COMMON_FINDINGS) if not known.get(name))
        return Reader(Vocabulary([*self._vocabulary, *more]))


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
    return replace(
        new, feedback=replace(before or Feedback(()), answers=(*known, *more), say=say, rest_normal=rest_normal)
    )


def _ids(inspected: Iterable[StoredCase | Problem]) -> list[str]:
    return [item.case.id for item in inspected if isinstance(item, StoredCase)]


def _problem(case: Case, cause: str) -> Problem:
    return Problem(case.id, f"{cause} ({case.origin})" if case.origin else cause)


def _inspect(source: Intake, readable: set[str], case: Case) -> StoredCase | Problem:
    """`readable` holds the digests of the images that need no decoding, and gains those of this case."""
    for what, value in (("id", case.id), ("patient id", case.patient)):
        if rounded := _ROUNDED.search(value):
            cause = f"a spreadsheet has rounded the {what} to '{rounded[0]}', which others may share"
            return _problem(case, f"{cause}; export the table again, with that column as text")
    if not case.images:
        return StoredCase(case, ())
    if re.search(r"[\ud800-\udfff]", "".join(map(str, case.images))):
        return _problem(case, "the file's name is not UTF-8: rename it")
    try:
        return inspected(case, source.decoded, readable)
    except ImageError as error:
        return _problem(case, str(error))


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
        return replace(new, case=case)
    before = old.case
    if before.reviewer and case.caption in old.history[:-1] and case.caption != before.caption:
        case = replace(
            case, caption=None, keywords=None, findings=None
        )  # an old table does not undo a reviewer's correction
    if case.caption is None or (case.caption == before.caption and case.reviewer in ("", before.reviewer)):
        case = replace(case, caption=before.caption, reviewer=before.reviewer, signed=before.signed)
    if case.caption == before.caption and before.keywords and case.keywords == named(before.keywords):
        case = replace(case, keywords=None)  # a keyword has only been renamed
    is_corrected = (
        before.caption
        and case.caption != before.caption
        and report_words(case.caption or "") != report_words(before.caption)
    )
    is_kept = not has_patient(case) and before.patient != before.id and not is_nobody(before.patient)
    patient = before.patient if is_kept else case.patient
    case = replace(
        case,
        patient=patient,
        issuer=case.issuer or (before.issuer if patient == before.patient else ""),
        date=case.date or before.date,
        description=case.description or before.description,
        keywords=before.keywords if case.keywords is None and not is_corrected else case.keywords,
        findings=before.findings if case.findings is None and case.caption == before.caption else case.findings,
        indication=case.indication or before.indication,
        comparison=case.comparison or before.comparison,
        split=case.split or before.split,
        header=case.header or before.header,
    )
    return replace(new, case=case, history=old.history, feedback=None)
