"""A workspace's keywords, reader and phrasebook. None of them needs torch."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter
from sqlalchemy import Engine

from evidraft.cases import Case, Split
from evidraft.drafting.phrasebook.book import Phrasebook
from evidraft.errors import EvidraftError, WorkspaceError
from evidraft.files import save
from evidraft.reading.answers import Reply
from evidraft.reading.header import with_header_terms
from evidraft.reading.labels import Labels, labels_for
from evidraft.reading.mining.corpus import TaggedText
from evidraft.reading.mining.lexicon_learning import learn_reader
from evidraft.reading.mining.proposal import Proposed, propose_keywords
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Keyword, Vocabulary
from evidraft.settings import MIN_PATIENTS
from evidraft.workspace.models.authorship import as_written, is_written, taught_wording
from evidraft.workspace.models.splits import by_split, without_empty_column
from evidraft.workspace.models.versions import DESCRIPTION, PHRASEBOOK, live_number, readable
from evidraft.workspace.storage.cases import Store, StoredCase, transaction
from evidraft.workspace.storage.folder import MODELS

_KEYWORDS, _BOOK = TypeAdapter(tuple[Keyword, ...], config={"defer_build": True}), TypeAdapter(Phrasebook)


def current_keywords(known: Sequence[Keyword], store: Store) -> tuple[Keyword, ...]:
    """A model's keywords as the workspace now has them, in their order, and then the workspace's others."""
    listed, deleted = store.keywords(), Vocabulary(store.keywords(deleted=True))
    table = Vocabulary(listed)
    own = ((keyword, table.get(keyword.name)) for keyword in known)
    kept = (
        keyword if at is None else listed[at]
        for keyword, at in own
        if at is not None or deleted.get(keyword.name) is None
    )
    return tuple(dict.fromkeys([*kept, *listed]))


def live_keywords(path: Path, store: Store) -> tuple[Keyword, ...]:
    """With those that were only proposed, and that the live version learned."""
    known: tuple[Keyword, ...] = ()
    if number := live_number(path / MODELS):
        with readable(path / MODELS, number) as home:
            known = _KEYWORDS.validate_python(json.loads((home / DESCRIPTION).read_bytes())["keywords"])
    return current_keywords(known, store)


def live_phrasebook(path: Path, engine: Engine) -> Phrasebook:
    """A version of format 1 has none, and learns it here from the workspace's reports."""
    if not (number := live_number(path / MODELS)):
        return Phrasebook()
    if book := read_phrasebook(path / MODELS, number):
        return book
    with transaction(engine) as store:
        keywords, stored = live_keywords(path, store), by_split(list(store.cases().values()))[Split.TRAIN]
    book = phrasebook_from(stored, Vocabulary(keywords))
    with suppress(EvidraftError):  # in a workspace that cannot be written, it is learned each time
        save(path / MODELS / f"{number:04}" / PHRASEBOOK, as_json(book))
    return book


def live_reader(path: Path, engine: Engine) -> Reader:
    with transaction(engine) as store:
        keywords = live_keywords(path, store)
    return Reader(Vocabulary(keywords), live_phrasebook(path, engine).wordings)


def read_phrasebook(folder: Path, number: int) -> Phrasebook | None:
    with readable(folder, number) as home:
        return _BOOK.validate_json((home / PHRASEBOOK).read_bytes()) if (home / PHRASEBOOK).exists() else None


def as_json(book: Phrasebook) -> bytes:
    return _BOOK.dump_json(book, exclude_defaults=True)


def phrasebook_from(training: list[StoredCase], vocabulary: Vocabulary) -> Phrasebook:
    from evidraft.drafting.phrasebook.learning import learn_phrasebook

    training = without_empty_column(training)
    reader = reader_for(map(as_written, training), vocabulary)
    labelled = zip(map(taught_wording, training), stored_labels(training, reader), strict=True)
    return learn_phrasebook([replace(report, keywords=own.holds) for report, own in labelled if report.text], reader)


def reader_for(training: Iterable[Case], vocabulary: Vocabulary) -> Reader:
    """With the wordings that the tagged cases teach."""
    plain, tagged = Reader(vocabulary), [case for case in training if case.caption and case.keywords is not None]
    return learn_reader(
        vocabulary, [TaggedText(c.patient, c.caption or "", labels_for(c, None, plain).holds) for c in tagged]
    )


def stored_labels(stored: Sequence[StoredCase], reader: Reader) -> Iterator[Labels]:
    """A keyword that reviewers added is in no imported case's tags, so there it is read from the text."""
    given = {a.keyword for item in stored if item.feedback for a in item.feedback.answers if a.reply == Reply.YES}
    tags = {name for item in stored if not item.feedback for name in item.case.keywords or ()}
    added = frozenset(
        k for k in set(map(reader.vocabulary.get, given)) - set(map(reader.vocabulary.get, tags)) if k is not None
    )
    for item in stored:
        case = item.with_caption()
        answers = item.feedback.settled(case, reader) if item.feedback else None
        labels = labels_for(case, answers, reader, is_written(item))
        if added and not item.feedback:
            labels = Labels(
                labels.holds | (added & reader.stated(case.caption or "")), frozenset() if case.caption else added
            )
        yield labels


def proposals(cases: Sequence[Case]) -> list[Proposed]:
    """From the captions, and from what the headers of several patients say."""
    found = {
        own.keyword: own for own in propose_keywords([TaggedText(c.patient, c.caption) for c in cases if c.caption])
    }
    keywords = with_header_terms(list(found), cases)
    if not keywords:
        raise WorkspaceError(
            f"no keywords, and no phrase that {MIN_PATIENTS} patients' captions share to propose as one"
        )
    return [found.get(keyword) or Proposed(keyword, 0, "") for keyword in keywords]


def proposed_keywords(cases: Sequence[Case]) -> list[Keyword]:
    return [own.keyword for own in proposals(cases)]
