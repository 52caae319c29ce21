"""Making a workspace's next model version: from scratch, or as an update of the live one."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from sqlalchemy import Engine

from evidraft.cases import Problem, Split
from evidraft.drafting.model import Model
from evidraft.errors import ImageError
from evidraft.formats.tables import read_keywords, write_proposal
from evidraft.images.encoder import EncoderId
from evidraft.learning import promotion, training
from evidraft.learning.sight.mixing import Payoff
from evidraft.learning.updating import TrainingSet, first_targets, update
from evidraft.reading.vocabulary import Keyword, Vocabulary
from evidraft.settings import Settings
from evidraft.workspace.models.authorship import as_written
from evidraft.workspace.models.examples import examples_of
from evidraft.workspace.models.features import encode_on, extractor_for, with_usable_images
from evidraft.workspace.models.lenses import Pick, candidates, prune
from evidraft.workspace.models.live import load_live, with_keywords
from evidraft.workspace.models.splits import (
    by_split,
    cases_to_learn,
    require_training_cases,
    without_empty_column,
    without_test_keywords,
)
from evidraft.workspace.models.versions import Quality, Record, Version, read_record, version_numbers
from evidraft.workspace.models.weights import encoders_in_use, load_version, save_version
from evidraft.workspace.models.wording import current_keywords, proposals, proposed_keywords, reader_for
from evidraft.workspace.storage.cases import StoredCase, restamped, transaction
from evidraft.workspace.storage.folder import MODELS, PROPOSAL, models_lock
from evidraft.workspace.storage.reviews import Marker

OUTGROWN = 1.5  # an archive this many times the size that the weights began with starts them afresh


@dataclass(frozen=True)
class Trained:
    model: int
    cases: int
    held_out: int
    keywords: int
    proposal: Path | None  # the keyword table that was proposed, where the cases came without keywords
    problems: tuple[Problem, ...] = ()  # the cases whose images are missing or have changed
    picks: tuple[Pick, ...] = ()  # what became of each lens that the settings name


def train(path: Path, engine: Engine, settings: Settings, cluster: str | None = None) -> Trained:
    with models_lock(path):
        with transaction(engine) as store:
            stored, keywords, marker = cases_to_learn(store), store.keywords(), store.reviews.marker()
        return train_on(path, restamped(engine, stored), keywords, marker, settings, False, cluster)


def train_on(
    path: Path,
    stored: Sequence[StoredCase],
    keywords: Sequence[Keyword],
    marker: Marker,
    settings: Settings,
    may_be_blind: bool = True,
    cluster: str | None = None,
) -> Trained:
    """With `may_be_blind` it learns from text alone where no image can be read: a deletion must not wait for them."""
    splits = by_split(stored)
    require_training_cases(splits)
    keywords = without_test_keywords(keywords, splits)
    proposal = None if keywords else path / PROPOSAL
    if proposal:
        if not proposal.exists():  # the user may be editing it
            write_proposal(path / PROPOSAL, proposals([item.case for item in splits[Split.TRAIN]]))
        keywords = read_keywords(proposal)
    tried = candidates(path, splits, keywords, settings)
    if cluster:
        encode_on(cluster, splits[Split.TRAIN] + splits[Split.VALIDATION], tried.encoders, path)
    splits, problems = _usable(path, splits, tried.encoders, may_be_blind)
    lesson = lesson_from(path, splits, keywords, tried.encoders, set())
    model, record, payoffs = first_version(lesson, settings)
    version = save_version(path / MODELS, model, replace(record, seen=marker))
    prune(path, tried.encoders, encoders_in_use(path / MODELS))
    counts = len(lesson.training), len(lesson.held_out), len(keywords)
    return Trained(version, *counts, proposal, problems, tried.picks(payoffs))


def learn(path: Path, engine: Engine, settings: Settings) -> Version | None:
    folder = path / MODELS
    with models_lock(path):
        for leftover in folder.glob(".unfinished-*"):  # of a process that was killed
            shutil.rmtree(leftover)
        live = load_live(path, engine, replace(settings, quick=True))
        parent = read_record(folder, live.version) if live.version else Record()
        with transaction(engine) as store:
            stored, marker = cases_to_learn(store), store.reviews.marker()
            listed = current_keywords(live.description.keywords, store)
            changed = store.reviews.reported_since(parent.seen) | store.reviews.answered_since(parent.seen)
        splits = by_split(stored)
        require_training_cases(splits)
        cases = [item.case for item in splits[Split.TRAIN]]
        keywords = tuple(without_test_keywords(listed, splits) or proposed_keywords(cases))
        if keywords == live.description.keywords and (not changed or _was_refused(folder, live.version, marker)):
            return None

        hasty = replace(live.description.settings, quick=True)  # for the first images: an update has a minute
        encoders = live.description.encoders or candidates(path, splits, keywords, hasty).encoders
        splits = {split: restamped(engine, own) for split, own in splits.items()}
        splits, problems = _usable(path, splits, encoders, may_be_blind=False)
        lesson = lesson_from(path, splits, keywords, encoders, changed)
        kept = set(parent.better).intersection(version_numbers(folder))
        better = {number: with_keywords(load_version(folder, number), keywords) for number in kept}
        model, record = next_version(with_keywords(live, keywords), parent, lesson, better)
        record = replace(record, seen=marker)
        return Version(save_version(folder, model, record), record.promoted, record, problems)


def first_version(lesson: TrainingSet, settings: Settings) -> tuple[Model, Record, dict[str, Payoff]]:
    targets = first_targets(lesson, settings)
    model, payoffs = training.train(lesson.training, lesson.held_out, lesson.reader, lesson.encoders, settings, targets)
    return model, Record(len(lesson.training), _views(lesson)), payoffs


def next_version(live: Model, parent: Record, lesson: TrainingSet, better: Mapping[int, Model]) -> tuple[Model, Record]:
    """An update of `live`, whose record is `parent` and names the `better`. Its own says whether it may go live."""
    afresh = not live.version or _views(lesson) > OUTGROWN * parent.fitted_on
    model = update(live, lesson, afresh)
    new, earlier = promotion.score(model, lesson.held_out), {**better, live.version: live} if live.version else {}
    old = {number: promotion.score(each, lesson.held_out) for number, each in earlier.items()}
    verdict = promotion.judge(new, old, live.version) if old else promotion.Verdict(True, "the first version")
    return model, Record(
        cases=len(lesson.training),
        fitted_on=_views(lesson) if afresh else parent.fitted_on,
        promoted=verdict.promoted,
        reason=verdict.reason,
        parent=live.version or None,
        better=verdict.better,
        share=lesson.share,
        quality=_quality(new),
        parent_quality=_quality(old[live.version]) if old else None,
    )


def lesson_from(
    path: Path,
    splits: dict[Split, list[StoredCase]],
    keywords: Sequence[Keyword],
    encoders: Sequence[EncoderId],
    changed: set[str],
) -> TrainingSet:
    stored, count = splits[Split.TRAIN] + splits[Split.VALIDATION], len(splits[Split.TRAIN])
    stored = without_empty_column(stored)
    cases = [item.case for item in stored]
    reader = reader_for(map(as_written, stored[:count]), Vocabulary(keywords))
    examples = examples_of(stored, reader, extractor_for(encoders, path))
    return TrainingSet(
        examples[:count], [case.id in changed for case in cases[:count]], examples[count:], reader, encoders
    )


def _usable(
    path: Path, splits: dict[Split, list[StoredCase]], encoders: Sequence[EncoderId], may_be_blind: bool
) -> tuple[dict[Split, list[StoredCase]], tuple[Problem, ...]]:
    """The splits that teach, without the images that are missing or have changed, and a problem for each such case."""
    stored, count = splits[Split.TRAIN] + splits[Split.VALIDATION], len(splits[Split.TRAIN])
    if not (extractor := extractor_for(encoders, path)):
        return splits, ()
    usable, problems = with_usable_images(stored, extractor)
    had, has = (any(item.case.images for item in own[:count]) for own in (stored, usable))
    if had and not has and not may_be_blind:
        raise ImageError(f"there is no image left to learn from. {problems[0].error}")
    return splits | {Split.TRAIN: usable[:count], Split.VALIDATION: usable[count:]}, tuple(problems)


def _was_refused(folder: Path, live: int, marker: Marker) -> bool:
    """Whether this very update has been tried: it would come out the same."""
    latest = read_record(folder, version_numbers(folder)[-1]) if live else Record()
    return not latest.promoted and (latest.parent, latest.seen) == (live, marker)


def _views(lesson: TrainingSet) -> int:
    return sum(len(example.views) for example in lesson.training)


def _quality(scores: promotion.Scores) -> Quality:
    wording = scores.mean(promotion.Measure.WORDING)
    return Quality(scores.f1, None if wording is None else 1 - wording, scores.mean(promotion.Measure.KEYS))
