"""The protocol of section 5.1 for one seed: train, and then review, update and test in each round."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock

from evidraft.cases import Split, is_held_out
from evidraft.drafting.model import Model
from evidraft.experiments import scoring
from evidraft.experiments.cohort import Parts
from evidraft.experiments.journal import Journal, RunState
from evidraft.experiments.plan import MOST_ROUNDS, Arm, Strategy, Study
from evidraft.experiments.reviewer import review
from evidraft.experiments.strategies import doubt_of, settings_for
from evidraft.images.encoder import EncoderId
from evidraft.learning.examples import Example
from evidraft.learning.updating import TrainingSet
from evidraft.parallel import batches
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Vocabulary
from evidraft.settings import QUESTIONS, Settings
from evidraft.workspace.models.examples import examples_of
from evidraft.workspace.models.features import extractor_for
from evidraft.workspace.models.lenses import candidates
from evidraft.workspace.models.splits import by_split
from evidraft.workspace.models.training import first_version, lesson_from, next_version
from evidraft.workspace.models.versions import Record
from evidraft.workspace.models.wording import reader_for
from evidraft.workspace.storage.cases import StoredCase

EXAMPLES = 6


@dataclass(frozen=True)
class Run:
    arm: Arm
    seed: int
    progress: RunState
    keywords: list[str]
    patients: list[str]  # of each test case
    first: scoring.Outlook
    last: scoring.Outlook
    first_examples: list[dict[str, Any]]


@dataclass
class Trial:
    """One seed's split. Its runs share round 0 wherever their settings are the same."""

    study: Study
    seed: int
    parts: Parts
    encoder: EncoderId | None
    folder: Path
    digest: str  # of the cohort
    tell: Callable[[str], object]

    def run(self, arm: Arm) -> Run:
        study, settings = self.study, settings_for(arm.strategy, replace(self.study.settings, seed=self.seed))
        identity = (self.digest, self.encoder, settings, study.writer.value, study.drafted)
        start = Journal(self.folder, *identity)
        journal = Journal(
            self.folder, *identity, study.rounds, study.gated, study.self_taught, arm.strategy.value, arm.review
        )
        with _alone(start):
            if not start.read().rounds:
                self._begin(start, settings, arm)
        with _alone(journal):
            while len((progress := journal.read()).rounds) <= study.rounds:
                self._advance(journal if progress.rounds else start, journal, arm)
        names, patients = [k.name for k in self.parts.keywords], [item.case.patient for item in self.parts.test]
        seen = start.outlook(0), journal.outlook(study.rounds)
        return Run(arm, self.seed, progress, names, patients, *seen, start.read().examples)

    def _begin(self, journal: Journal, settings: Settings, arm: Arm) -> None:
        model, record, _ = first_version(self._lesson(self.parts.first, self._encoders, set()), settings)
        self._close(journal, RunState(), model, record, {}, {}, arm)

    def _advance(self, source: Journal, journal: Journal, arm: Arm) -> None:
        progress = source.read()
        (live, record), number = source.live(progress), len(progress.rounds)
        live.version = number  # which seeds the update
        better = source.better(progress)
        earlier = better | {number: live}
        with _seeded(self.seed, number):
            if arm.strategy != Strategy.FULL:
                for batch in batches(self.parts.batches[number - 1], scoring.BATCH):
                    done = review(live, [item.case for item in batch], self._truths(batch), arm, self.study.writer)
                    progress.reviews |= {item.case.id: own for item, own in zip(batch, done, strict=True)}
            lesson = self._reviewed_lesson(progress, live.description.encoders, arm)
            model, verdict = next_version(live, record, lesson, better)
            if promoted := verdict.promoted or not self.study.gated:
                live, record = model, verdict
            if number == self.study.rounds and arm.strategy != Strategy.FULL:
                progress.f1_by_answers = scoring.f1_by_answers(arm.strategy, live, self._test)
        update = {"promoted": promoted, "reason": verdict.reason}
        self._close(journal, progress, live, record, earlier, update, arm)

    def _close(
        self,
        journal: Journal,
        progress: RunState,
        model: Model,
        record: Record,
        earlier: dict[int, Model],
        update: dict[str, Any],
        arm: Arm,
    ) -> None:
        """Tests the round's model, and writes the round down."""
        seen = scoring.outlook(model, self._test)
        drafted = _spaced([example for example in self._test if example.caption], self.study.drafted)
        figures: dict[str, Any] = scoring.keyword_figures(model, seen)
        figures |= scoring.text_figures(model, drafted, self.study.writer)
        if self._held_out:
            figures["held_out"] = scoring.keyword_figures(model, scoring.outlook(model, self._held_out))
        if len(progress.rounds) in (0, self.study.rounds):
            progress.examples = self._examples(model)
        progress.rounds.append(figures | update)
        journal.write(progress, model, record, seen, earlier)
        self.tell(
            f"seed {self.seed}, {arm.name}, round {len(progress.rounds) - 1} of {self.study.rounds}: "
            f"F1 {figures['f1']:.3f}, mAP {figures['map']:.3f}"
            + ("" if update.get("promoted", True) else f"; the update was refused: {update['reason']}")
        )

    def _examples(self, model: Model) -> list[dict[str, Any]]:
        """Without the true captions, which may name a patient."""
        cases, writer = _spaced(self._test, EXAMPLES), self.study.writer
        asked = scoring.questions_for(Strategy.EVIDENTIAL, model, cases, QUESTIONS)
        drafts = (scoring.first_drafts(model, cases, writer, own) for own in ((), asked))
        return [
            {
                "keywords": [model.vocabulary.names[k] for k in sorted(case.keywords)],
                "draft": plain,
                "answered": answered,
            }
            for case, plain, answered in zip(cases, *drafts, strict=True)
        ]

    def _lesson(self, stored: Sequence[StoredCase], encoders: Sequence[EncoderId], new: set[str]) -> TrainingSet:
        return lesson_from(self.folder, by_split(stored), self.parts.keywords, encoders or self._encoders[:1], new)

    def _reviewed_lesson(self, progress: RunState, encoders: Sequence[EncoderId], arm: Arm) -> TrainingSet:
        """New is what the live model has not learned, as in a workspace: the batches of refused updates too."""
        reviews, number = progress.reviews, len(progress.rounds)
        learned = max(at for at, own in enumerate(progress.rounds) if own.get("promoted", True))
        later = [item for batch in self.parts.batches[:number] for item in batch]
        stored = self.parts.first + [reviews[i.case.id].applied_to(i) if reviews else i for i in later]
        new = {item.case.id for batch in self.parts.batches[learned:number] for item in batch}
        lesson = replace(self._lesson(stored, encoders, new), doubt=doubt_of(arm.strategy), share=arm.review.guesses)
        if not self.study.self_taught:
            return lesson
        own = zip(lesson.training, (reviews.get(item.case.id) for item in by_split(stored)[Split.TRAIN]), strict=True)
        return replace(lesson, training=[done.with_drafts(example) if done else example for example, done in own])

    def _truths(self, stored: Sequence[StoredCase]) -> list[Example]:
        return examples_of(stored, self._reader, extractor_for(self._encoders, self.folder))

    @cached_property
    def _encoders(self) -> tuple[EncoderId, ...]:
        """Those that round 0 tries. A network is tuned on its patients alone."""
        settings = replace(self.study.settings, seed=self.seed)
        tried = candidates(self.folder, by_split(self.parts.first), self.parts.keywords, settings).encoders
        return tried or ((self.encoder,) if self.encoder else ())

    @cached_property
    def _reader(self) -> Reader:
        """For the cases whose keywords must be read from their captions. It is the same in every round."""
        training = by_split(self.parts.first)[Split.TRAIN]
        return reader_for([item.case for item in training], Vocabulary(self.parts.keywords))

    @cached_property
    def _test(self) -> list[Example]:
        return self._truths(self.parts.test)

    @cached_property
    def _held_out(self) -> list[Example]:
        """With their true labels, which no update sees: settings can be chosen on them, and not on the test set."""
        parts = (self.parts.first, *self.parts.batches)
        return self._truths([item for part in parts for item in part if is_held_out(item.case.patient)])


def _spaced(examples: Sequence[Example], most: int) -> list[Example]:
    count = min(most, len(examples))
    return [examples[at * len(examples) // count] for at in range(count)]


def _alone(journal: Journal) -> FileLock:
    """Two studies in one folder share their common runs, and never write the same one at once."""
    return FileLock(journal.folder.with_suffix(".lock"))


@contextmanager
def _seeded(seed: int, round_: int) -> Iterator[None]:
    """So that a resumed run gives the figures of an uninterrupted one."""
    with torch.random.fork_rng():
        torch.manual_seed(seed * (MOST_ROUNDS + 1) + round_)
        yield
