"""How good a model is on labelled cases, and where it or their labels go wrong."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from evidraft.cases import Case, Problem
from evidraft.drafting.brief import State
from evidraft.drafting.model import Model, Query
from evidraft.drafting.results import Result
from evidraft.learning.evaluation.keywords import KeywordFigures, KeywordScore, Predictions
from evidraft.learning.evaluation.mistakes import CaseError, DoubtfulLabel, doubtful_labels, worst_errors
from evidraft.learning.evaluation.text import Keystrokes, TextFigures, keystrokes, most_typical, text_figures
from evidraft.learning.examples import Example, known_of, labels_of, mask_of
from evidraft.learning.metrics import Calibration
from evidraft.parallel import batches
from evidraft.progress import track
from evidraft.reading.answers import Answers
from evidraft.settings import Writer

BATCH = 32


@dataclass(frozen=True)
class Coverage:
    """What was scored, and what the workspace keeps from training. The lists are of patients."""

    source: str  # "table", "test" or "held_out"
    scored: list[str]
    in_training: list[str]  # of the scored
    held_out: list[str]  # they set the thresholds, and judge updates
    test: list[str]
    unknown_keywords: dict[str, int]  # that the model does not have, with the number of their cases
    problems: list[Problem]  # a table's rows that cannot be read


@dataclass(frozen=True)
class Evaluation:
    """Keywords are scored on the cases with an image, and text on those with a caption."""

    model: int
    cases: int
    by_keyword: list[KeywordScore]
    worst_errors: list[CaseError]
    doubtful_labels: list[DoubtfulLabel]
    coverage: Coverage
    effort: Keystrokes | None
    keywords: KeywordFigures | None
    calibration: Calibration | None
    drafts: TextFigures | None
    constant_report: TextFigures | None

    def save_html(self, path: str | PathLike[str]) -> None:
        """One file, with plots and the listed cases' pictures."""
        from evidraft.learning.evaluation.page import save_page

        save_page(self, Path(path))


def evaluate(
    model: Model,
    cases: Sequence[Case],
    examples: Sequence[Example],
    archive: Sequence[str],
    coverage: Coverage,
    writer: Writer,
) -> Evaluation:
    """`examples` are the `cases` as the model takes them, and `archive` the reports that it learned from."""
    seen, results = _predictions(model, examples, writer)
    captioned = [row for row, example in enumerate(examples) if example.caption]
    reported, usual = [examples[row] for row in captioned], most_typical(archive) if archive and captioned else ""
    confirmed = [_in_state(results[row], State.CONFIRMED) for row in captioned]
    texts = [next((draft.text for draft in results[row].drafts), "") for row in captioned]
    return Evaluation(
        model.version,
        len(examples),
        seen.by_keyword(model.vocabulary.names),
        worst_errors(seen, cases, model.vocabulary.names),
        doubtful_labels(seen, cases, examples, model.reader),
        coverage,
        effort=keystrokes(model, reported, usual, writer) if reported else None,
        keywords=seen.figures() if seen.scored.any() else None,
        calibration=seen.calibration() if seen.scored.any() else None,
        drafts=text_figures(model.reader, texts, reported, confirmed) if reported else None,
        constant_report=text_figures(model.reader, [usual] * len(texts), reported, confirmed) if usual else None,
    )


def _predictions(model: Model, examples: Sequence[Example], writer: Writer) -> tuple[Predictions, list[Result]]:
    """A truthful reviewer answers the questions or, for a case without an image, every keyword. Then it is drafted."""
    every, parts, results = range(len(model.vocabulary)), [], []
    for batch in track(batches(examples, BATCH), "Evaluating"):
        _, opinions = model.consider([Query("", example.views, Answers()) for example in batch])
        parts.append(opinions)
        asked = zip(batch, model.predictor.questions(opinions), strict=True)
        results += model.draft([_answered(example, own if example.views else every) for example, own in asked], writer)
    probability, predicted, unfamiliar = (
        np.concatenate([getattr(part, name).cpu().numpy() for part in parts])
        for name in ("probability", "predicted", "unfamiliar")
    )
    answered = mask_of([_in_state(result, State.CONFIRMED, State.PREDICTED) for result in results], len(every)).numpy()
    scored = known_of(examples, len(every)).numpy() & np.array([[bool(example.views)] for example in examples])
    truth = labels_of(examples, len(every)).numpy()
    return Predictions(truth, scored, probability, predicted, answered, unfamiliar), results


def _answered(example: Example, questions: Sequence[int]) -> Query:
    known = set(questions) - example.unknown - example.undecided
    return Query("", example.views, Answers.from_truth(example.keywords, known, not (example.views or example.unknown)))


def _in_state(result: Result, *states: State) -> frozenset[int]:
    return frozenset(keyword for keyword, opinion in enumerate(result.keywords.values()) if opinion.state in states)
