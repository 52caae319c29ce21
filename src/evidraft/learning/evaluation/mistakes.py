"""The cases to look at: where the model is most wrong, and where the labels may be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from evidraft.cases import Case
from evidraft.findings import Status
from evidraft.images.sampling import sampled
from evidraft.learning.evaluation.keywords import Predictions
from evidraft.learning.examples import Example
from evidraft.reading.parsing.sentence import Mention
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Role

MOST_LISTED = 20  # in each list, and for each witness against a label
FLOOR = 1e-4  # of a probability


class Witness(StrEnum):
    """What speaks against a label."""

    REPORT = "report"
    IMAGE = "image"


@dataclass(frozen=True)
class ListedCase:
    id: str
    patient: str
    image: str | None  # the middle one of the views that the model saw
    text: str | None  # its report, or the sentence that speaks against a label


@dataclass(frozen=True)
class CaseError(ListedCase):
    missed: dict[str, float]  # keywords, with their probabilities
    false_alarms: dict[str, float]
    unfamiliar: bool


@dataclass(frozen=True)
class DoubtfulLabel(ListedCase):
    keyword: str
    labelled: bool  # whether the label says that it holds
    witness: Witness
    probability: float | None  # by the image


def worst_errors(seen: Predictions, cases: Sequence[Case], names: Sequence[str]) -> list[CaseError]:
    """By the log loss of the keywords that are wrong."""
    wrong = (seen.predicted != seen.truth) & seen.scored
    losses = -(np.log(np.where(seen.truth, seen.probability, 1 - seen.probability).clip(FLOOR)) * wrong).sum(1)

    def named(row: int, mask: np.ndarray) -> dict[str, float]:
        return {names[k]: float(seen.probability[row, k]) for k in np.flatnonzero(mask[row]).tolist()}

    missed, false_alarms = wrong & seen.truth, wrong & ~seen.truth
    return [
        CaseError(*_listed(cases[row]), named(row, missed), named(row, false_alarms), bool(seen.unfamiliar[row]))
        for row in np.argsort(-losses, kind="stable")[:MOST_LISTED]
        if wrong[row].any()
    ]


def doubtful_labels(
    seen: Predictions, cases: Sequence[Case], examples: Sequence[Example], reader: Reader
) -> list[DoubtfulLabel]:
    """Those that their own report contradicts, and then those that the image does; each with the likeliest first."""
    odds = _odds_of_error(seen)
    sentences = {(row, k): text for row, own in enumerate(examples) for k, text in _contradictions(own, reader)}
    by_image = [(int(row), int(k)) for row, k in np.argwhere(odds > 1) if (row, k) not in sentences]
    return [
        DoubtfulLabel(
            *_listed(cases[row], sentences.get((row, keyword))),
            reader.vocabulary.names[keyword],
            bool(seen.truth[row, keyword]),
            witness,
            float(seen.probability[row, keyword]) if seen.scored[row, keyword] else None,
        )
        for witness, places in ((Witness.REPORT, list(sentences)), (Witness.IMAGE, by_image))
        for row, keyword in sorted(places, key=lambda place: -odds[place])[:MOST_LISTED]
    ]


def _odds_of_error(seen: Predictions) -> np.ndarray:
    """Proportional to the odds that each label is wrong, if a keyword is given by mistake as often as it is forgotten.

    The bare probability would list the true cases of every rare keyword, which the model never thinks likely.
    """
    chance = seen.probability.clip(FLOOR, 1 - FLOOR)
    prevalence = ((chance * seen.scored).sum(0) + 0.5) / (seen.scored.sum(0) + 1)
    odds, prior = chance / (1 - chance), prevalence / (1 - prevalence)
    is_disputed = seen.scored & (seen.predicted != seen.truth) & ~seen.unfamiliar[:, None]
    return np.where(seen.truth, prior / odds, odds) * is_disputed


def _contradictions(example: Example, reader: Reader) -> Iterator[tuple[int, str]]:
    """Findings that the text is certain of and the labels lack, or that it only denies and they have."""
    text = example.caption or ""
    denied, not_absent = example.keywords - reader.stated(text), example.keywords | example.unknown | example.undecided
    for statement in reader.statements(text):
        for mention in (mention for mention in statement.mentions if _names_a_finding(mention, reader)):
            status, keyword = mention.finding.status, mention.keyword
            is_denial = status == Status.ABSENT and not mention.finding.qualifiers  # "no large effusion" is none
            if (status == Status.PRESENT and keyword not in not_absent) or (is_denial and keyword in denied):
                yield keyword, statement.sentence.text


def _names_a_finding(mention: Mention, reader: Reader) -> bool:
    """A wording that was learned from the labels is no witness against them."""
    return reader.vocabulary.roles[mention.keyword] == Role.FINDING and not mention.wording.learned


def _listed(case: Case, sentence: str | None = None) -> tuple[str, str, str | None, str | None]:
    views = sampled(case).images
    return case.id, case.patient, str(views[len(views) // 2]) if views else None, sentence or case.caption
