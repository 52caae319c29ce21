"""How good a model is on labelled cases, beside one constant report."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evidraft.drafting.brief import State
from evidraft.drafting.model import Model, Query
from evidraft.drafting.results import Result
from evidraft.learning import metrics
from evidraft.learning.examples import Example, labels_of
from evidraft.parallel import batches
from evidraft.progress import track
from evidraft.reading.answers import Answers
from evidraft.reading.vocabulary import Role
from evidraft.settings import Writer

BATCH = 32
MOST_CONSTANTS = 100  # captions that are tried as the constant report


@dataclass(frozen=True)
class KeywordFigures:
    map: float
    f1: float
    f1_after_answers: float


@dataclass(frozen=True)
class TextFigures:
    bleu1: float
    bleu2: float
    bleu3: float
    bleu4: float
    rouge_l: float
    cider: float
    finding_micro_f1: float
    finding_macro_f1: float
    confirmed_stated: float | None  # the share of confirmed findings that the text asserts
    distinct: int


@dataclass(frozen=True)
class Evaluation:
    """Keywords are scored on the cases with an image, and text on those with a caption."""

    model: int
    cases: int
    keywords: KeywordFigures | None
    drafts: TextFigures | None
    constant_report: TextFigures | None


def evaluate(model: Model, examples: Sequence[Example], archive: Sequence[str], writer: Writer) -> Evaluation:
    """A truthful reviewer answers the questions or, for a case without an image, every keyword. Then it is drafted."""
    every = range(len(model.vocabulary))
    chances, guesses, results = [], [], []
    for batch in track(batches(examples, BATCH), "Evaluating"):
        _, opinions = model.consider([Query("", example.views, Answers()) for example in batch])
        chances += opinions.probability.tolist()
        guesses += [row.nonzero().flatten().tolist() for row in opinions.predicted]
        asked = zip(batch, model.predictor.questions(opinions), strict=True)
        results += model.draft(
            [
                Query("", e.views, Answers.from_truth(e.keywords, q if e.views else every, not e.views))
                for e, q in asked
            ],
            writer,
        )

    keywords = drafts = constant = None
    if rows := [row for row, example in enumerate(examples) if example.views]:
        truth = [examples[row].keywords for row in rows]
        keywords = KeywordFigures(
            metrics.mean_average_precision(np.array(chances)[rows], labels_of(examples, len(every)).numpy()[rows]),
            metrics.set_f1([guesses[row] for row in rows], truth).micro,
            metrics.set_f1([_in_state(results[row], State.CONFIRMED, State.PREDICTED) for row in rows], truth).micro,
        )
    if captioned := [(example, result) for example, result in zip(examples, results, strict=True) if example.caption]:
        drafts = _text_figures(
            model, [result.drafts[0].text if result.drafts else "" for _, result in captioned], captioned
        )
        if archive:
            constant = _text_figures(model, [most_typical(archive)] * len(captioned), captioned)
    return Evaluation(model.version, len(examples), keywords, drafts, constant)


def most_typical(captions: Sequence[str]) -> str:
    """Of an even sample of the captions, the one with the best ROUGE-L against the others."""
    sample = {caption: metrics.metric_tokens(caption) for caption in captions[:: len(captions) // MOST_CONSTANTS + 1]}
    return max(sample, key=lambda caption: metrics.rouge_l([sample[caption]] * len(sample), list(sample.values())))


def _text_figures(model: Model, texts: list[str], cases: Sequence[tuple[Example, Result]]) -> TextFigures:
    reader, findings = model.reader, set(model.vocabulary.with_role(Role.FINDING))
    written = [metrics.metric_tokens(text) for text in texts]
    references = [metrics.metric_tokens(example.caption or "") for example, _ in cases]
    bleu1, bleu2, bleu3, bleu4 = metrics.bleu(written, references)
    f1 = metrics.finding_f1(texts, [example.keywords for example, _ in cases], reader)
    stated = [
        keyword in reader.stated(text)
        for text, (_, result) in zip(texts, cases, strict=True)
        for keyword in _in_state(result, State.CONFIRMED) & findings
    ]
    return TextFigures(
        *(bleu1, bleu2, bleu3, bleu4, metrics.rouge_l(written, references), metrics.cider(written, references)),
        finding_micro_f1=f1.micro,
        finding_macro_f1=f1.macro,
        confirmed_stated=sum(stated) / len(stated) if stated else None,
        distinct=len(set(texts)),
    )


def _in_state(result: Result, *states: State) -> set[int]:
    return {keyword for keyword, opinion in enumerate(result.keywords.values()) if opinion.state in states}
