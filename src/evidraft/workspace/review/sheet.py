"""A case as a reviewer sees it."""

import datetime as dt
from dataclasses import dataclass, field
from enum import StrEnum

from evidraft.cases import Stack
from evidraft.drafting.brief import State
from evidraft.drafting.check import GUESSED, Span
from evidraft.drafting.results import Opinion
from evidraft.findings import Finding
from evidraft.reading.conflicts import Place, conflicts
from evidraft.reading.vocabulary import Role
from evidraft.workspace.review.suggestions import Suggester
from evidraft.workspace.storage.cases import Store, StoredCase
from evidraft.workspace.storage.reviews import Prior, Signature, Standing
from evidraft.workspace.work import Work


class Doubt(StrEnum):
    """Why a keyword is asked about."""

    UNTAUGHT = "not learned yet"
    UNFAMILIAR = "the image is unfamiliar"
    VACUITY = "little evidence"
    DISSONANCE = "conflicting evidence"
    UNLIKELY = "unlikely, but worth ruling out"
    UNCONFIRMED = "likely, but not confirmed"


MOST_PRIORS = 20
LIKELY = 0.5
SLIGHT_DOUBT = 0.1  # vacuity and dissonance together


@dataclass(slots=True)  # as with an Opinion, there are too many for frozen ones
class KeywordRow:
    """One keyword."""

    name: str
    role: Role
    synonyms: tuple[str, ...]
    excludes: list[str]
    state: State
    probability: float | None  # None where the model has not learned the keyword
    doubt: Doubt


@dataclass(frozen=True)
class MarkedText:
    """A text, and the characters of it that rest only on a prediction."""

    text: str
    guessed: list[Span]
    unapproved: list[Span] = field(default_factory=list)  # learned wordings that name something else


@dataclass(frozen=True)
class Suggestions:
    model: int  # 0 before the first version
    unfamiliar: bool
    problem: str | None
    keywords: list[KeywordRow]
    questions: list[str]
    drafts: list[MarkedText]
    report: MarkedText  # what would be signed: the reviewer's text or, until they type, the picked draft
    conflicts: list[str]
    findings: list[Finding] = field(default_factory=list)  # the answers and the line, as they were understood
    worth_asking: int = 0  # how many of the leading questions are worth a key
    conflict_places: list[list[Place]] = field(default_factory=list)  # for each conflict, its characters of the report
    written: list[str] = field(default_factory=list)  # the keywords that the drafts state
    overlooked: list[str] = field(default_factory=list)  # likely findings that they leave out, for want of an answer


@dataclass(frozen=True)
class Sheet:
    ref: str
    id: str
    patient: str
    views: int
    revision: int
    held_by: str | None  # another reviewer, in which case it can only be read
    history: list[Signature]
    work: Work
    suggestions: Suggestions
    indication: str = ""
    comparison: str = ""
    date: dt.date | None = None
    description: str = ""
    stacks: tuple[Stack, ...] = ()  # they cover the views
    priors: list[Prior] = field(default_factory=list)
    begun_by: str | None = None  # another reviewer, who has unsigned work on it
    is_amended: bool = False  # `work` is an amendment of the latest report, and unsigned


def sheet_of(
    store: Store, ref: str, stored: StoredCase, reviewer: str, work: Work, suggestions: Suggestions, standing: Standing
) -> Sheet:
    case, history = stored.case, store.reviews.history(stored.case.id)
    held_by, begun_by = (None if name == reviewer else name for name in (standing.holder, standing.author))
    return Sheet(
        ref,
        case.id,
        case.patient,
        len(case.images),
        standing.revision,
        held_by,
        history,
        work,
        suggestions,
        case.indication,
        case.comparison,
        case.date,
        case.description,
        stored.stacks,
        store.reviews.priors(case, MOST_PRIORS),
        begun_by,
        bool(history and standing.work and not begun_by),
    )


def suggestions_for(suggester: Suggester, stored: StoredCase, work: Work) -> Suggestions:
    if not (suggester.model.vocabulary.keywords or work.answers or work.say):  # the reviewer can still type
        return Suggestions(0, False, None, [], [], [], MarkedText(work.text or "", []), [])
    advice = suggester.advise(stored, work.feedback)
    result, check, vocabulary = advice.result, suggester.model.check, suggester.model.vocabulary
    drafts = [
        MarkedText(d.text, [span for span in d.spans if span.state in GUESSED], d.unapproved) for d in result.drafts
    ]
    if work.text is not None:
        report = MarkedText(work.text, check.guessed(work.text, advice.brief, advice.answers, work.draft))
    else:
        report = drafts[min(work.pick, len(drafts) - 1)] if drafts else MarkedText("", [])
    rivals = {k: [vocabulary.names[r] for r in group if r != k] for group in vocabulary.exclusive_groups for k in group}
    lines = [
        KeywordRow(
            keyword.name,
            vocabulary.roles[k],
            keyword.synonyms,
            rivals.get(k, []),
            opinion.state,
            opinion.probability if k in suggester.taught else None,
            doubt_about(opinion, result.unfamiliar and bool(stored.digests))
            if k in suggester.taught
            else Doubt.UNTAUGHT,
        )
        for k, (keyword, opinion) in enumerate(zip(vocabulary, result.keywords.values(), strict=True))
    ]
    written = [vocabulary.names[k] for k in advice.brief.present]
    settled = {*written, *(answer.keyword for answer in work.answers)}
    likely = [row.name for row in lines if (row.probability or 0) > LIKELY and row.role == Role.FINDING]
    found = conflicts(check.reader, advice.answers, report.text)
    return Suggestions(
        result.model,
        result.unfamiliar,
        advice.problem,
        lines,
        result.questions,
        drafts,
        report,
        list(found),
        result.findings,
        result.worth_asking,
        list(found.values()),
        written,
        [name for name in likely if name not in settled],
    )


def doubt_about(opinion: Opinion, is_unfamiliar: bool) -> Doubt:
    if is_unfamiliar:
        return Doubt.UNFAMILIAR
    if opinion.vacuity + opinion.dissonance < SLIGHT_DOUBT:
        return Doubt.UNCONFIRMED if opinion.probability > LIKELY else Doubt.UNLIKELY
    return Doubt.VACUITY if opinion.vacuity >= opinion.dissonance else Doubt.DISSONANCE
