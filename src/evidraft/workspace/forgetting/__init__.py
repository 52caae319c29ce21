"""Deleting a patient whole."""

import shutil
import sqlite3
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Connection, Engine

from evidraft.cases import Case, Problem, Split
from evidraft.errors import NotFoundError, WorkspaceError
from evidraft.formats.tables import read_keywords, write_proposal
from evidraft.images.files import file_and_frame
from evidraft.reading.mining.proposal import Proposed
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Vocabulary, key_of
from evidraft.settings import Settings
from evidraft.workspace.forgetting.unshared import unshared_names, without_names
from evidraft.workspace.models.splits import by_split
from evidraft.workspace.models.versions import ROLLBACK, version_numbers
from evidraft.workspace.models.wording import live_keywords, live_phrasebook, proposals
from evidraft.workspace.models.writer import Writers
from evidraft.workspace.storage.cases import Store, StoredCase
from evidraft.workspace.storage.database import PATIENCE, begun
from evidraft.workspace.storage.folder import (
    DATABASE,
    FEATURES,
    MODELS,
    PROPOSAL,
    RETRIEVED,
    UPLOADS,
    deletion_lock,
    models_lock,
    uploads_lock,
)
from evidraft.workspace.storage.traces import Trace, erase_traces, traces

# The files that evidraft has put there. A user may keep images of their own in a folder of the same name.
_KEPT = {RETRIEVED: "????????-????-5???-????-????????????.dcm", UPLOADS: "????????/*"}


@dataclass(frozen=True)
class Forgotten:
    """What was deleted or, after a dry run, what would be."""

    ids: list[str]  # of the patient's cases
    reports: int  # with those that were amended
    keywords: list[str]  # that no other patient has
    files: list[Path]  # images inside the workspace that no other case uses
    outside: list[Path]  # the patient's image files outside the workspace, which are not evidraft's to delete
    versions: list[int]  # of the model
    untuned: bool  # the pretrained writer's tuned weights go too
    model: int | None = None  # the only version that is left, if any is
    problems: tuple[Problem, ...] = ()  # other patients' images that it had to be trained without

    @property
    def cases(self) -> int:
        return len(self.ids)


def forget(path: Path, engine: Engine, patient: str, issuer: str, dry_run: bool) -> Forgotten:
    if dry_run:
        return _Deletion(path, engine, patient, issuer).planned
    with models_lock(path):
        return _Deletion(path, engine, patient, issuer).carry_out()


class _Deletion:
    def __init__(self, path: Path, engine: Engine, patient: str, issuer: str) -> None:
        self._path, self._engine, learned = path, engine, live_phrasebook(path, engine).wordings
        self._proposed = read_keywords(path / PROPOSAL) if (path / PROPOSAL).exists() else []
        with begun(engine) as connection:
            store = Store(connection)
            stored, self._keywords = store.cases(), live_keywords(path, store)
            self._marker, (self._change, _) = store.reviews.marker(), store.reviews.extent()
            own = {case.id: stored.pop(case.id) for case in _cases_of(patient, issuer, list(stored.values()))}
            self._others = list(stored.values())
            known = Vocabulary([*self._keywords, *store.keywords(deleted=True)])
            unlisted = (keyword for keyword in self._proposed if known.get(keyword.name) is None)
            self._reader, self._traces = Reader(Vocabulary([*known, *unlisted]), learned), list(traces(connection, own))
            names = unshared_names(self._traces, _others_traces(connection, own.keys(), None), self._reader)
        files, used = _files(list(own.values())), _files(self._others)
        inside = {f for f in files for name in _KEPT if f.is_relative_to(path.resolve() / name)}
        self.planned = Forgotten(
            list(own),
            sum(len(item.history) for item in own.values()),
            names,
            sorted((inside | self._kept_files()) - used),
            sorted(files - inside - used),
            version_numbers(path / MODELS),
            Writers(path).is_tuned(),
        )

    def carry_out(self) -> Forgotten:
        """The cases go last, so that an interrupted run can be repeated."""
        from evidraft.images.cache import keep_features

        Writers(self._path).untune()
        training = [item.case for item in by_split(self._others)[Split.TRAIN]]
        if self._proposed:
            self._propose_again(training)
        done = self._replace_models(training)
        with uploads_lock(self._path), deletion_lock(self._path), begun(self._engine, writing=True) as connection:
            store = Store(connection)
            changed = store.reviews.ids_since(self._change) - set(done.ids)  # while the model was trained
            still = unshared_names(self._traces, _others_traces(connection, done.ids, changed), self._reader)
            newer = list(store.cases(changed).values())
            done = replace(
                done,
                keywords=[name for name in done.keywords if name in still],
                files=sorted(set(done.files) - _files(newer)),
            )
            for file in done.files:
                file.unlink(missing_ok=True)
            store.delete_cases(done.ids)
            if (self._path / FEATURES).exists():
                keep_features(self._path / FEATURES, set(store.digests()))
            if done.keywords:
                self._erase_keywords(connection, done.keywords)
        with closing(sqlite3.connect(self._path / DATABASE, timeout=PATIENCE)) as database:
            database.executescript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE);")  # deleted rows linger in free pages
        return done

    def _kept_files(self) -> set[Path]:
        """An import that failed, or that replaced a view, leaves files that no case names any more."""
        homes = {self._path.resolve() / name: pattern for name, pattern in _KEPT.items()}
        return {
            f for home, pattern in homes.items() if not home.is_symlink() for f in home.glob(pattern) if f.is_file()
        }

    def _propose_again(self, training: Sequence[Case]) -> None:
        """The user's edits to the keywords stay. The counts and examples may be of the patient, and are made anew."""
        fresh: dict[str, Proposed] = {}
        with suppress(WorkspaceError):  # too few patients are left to propose any
            fresh = {key_of(own.keyword.name): own for own in proposals(training)}
        kept = without_names(self._proposed, self.planned.keywords)
        if not kept:
            (self._path / PROPOSAL).unlink()
            return
        rows = (replace(fresh.get(key_of(own.name)) or Proposed(own, 0, ""), keyword=own) for own in kept)
        write_proposal(self._path / PROPOSAL, rows)

    def _replace_models(self, training: Sequence[Case]) -> Forgotten:
        from evidraft.workspace.models.lenses import prune
        from evidraft.workspace.models.live import load_live
        from evidraft.workspace.models.training import train_on
        from evidraft.workspace.models.weights import encoders_in_use

        folder, done = self._path / MODELS, self.planned
        keywords = without_names(self._keywords, done.keywords)
        if done.versions and training and keywords:
            settings = load_live(self._path, self._engine, Settings()).description.settings
            trained = train_on(self._path, self._others, keywords, self._marker, settings)
            done = replace(done, model=trained.model, problems=trained.problems)
        (folder / ROLLBACK).unlink(missing_ok=True)
        for home in [*folder.glob(".unfinished-*"), *(folder / f"{number:04}" for number in done.versions)]:
            shutil.rmtree(home.rename(folder / ".unfinished-removal"))
        left = encoders_in_use(folder)
        prune(self._path, left, left)  # a tuned network has learned from the patient too
        return done

    def _erase_keywords(self, connection: Connection, names: Sequence[str]) -> None:
        store, vocabulary = Store(connection), self._reader.vocabulary
        for deleted in (False, True):
            store.put_keywords(without_names(store.keywords(deleted), names), deleted)
        for name in names:
            store.remove_keyword(name)
        erased = {at for at, name in enumerate(vocabulary.names) if name in names}
        keys = list(map(key_of, names))

        def names_one(text: str) -> bool:
            is_spelled = any(key in key_of(text) for key in keys)
            return is_spelled or any(finding.keyword in names for finding in self._reader.findings(text))

        erase_traces(connection, lambda name: vocabulary.get(name) in erased, names_one)


def _cases_of(patient: str, issuer: str, stored: Sequence[StoredCase]) -> list[Case]:
    own = [item.case for item in stored if item.case.is_of(patient, issuer)]
    if not own:
        raise NotFoundError("the workspace has no such patient")
    if len(issuers := sorted({case.issuer for case in own} - {""})) > 1:
        raise WorkspaceError(f"several issuers have given this id: name one of {', '.join(issuers)} with --issuer")
    return own


def _others_traces(connection: Connection, own: Collection[str], only: Collection[str] | None) -> Iterator[Trace]:
    """The user's own normal reports count as another patient's."""
    yield from (Trace("", list(usual.kind), [], [usual.text]) for usual in Store(connection).templates())
    yield from (trace for trace in traces(connection, only) if trace.case_id not in own)


def _files(stored: Sequence[StoredCase]) -> set[Path]:
    return {file_and_frame(view)[0] for item in stored for view in item.case.images}
