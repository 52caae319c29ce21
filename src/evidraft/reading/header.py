"""What a case's header says, put in the words of a vocabulary."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress

from evidraft.cases import Case
from evidraft.errors import AnswerError
from evidraft.reading.answers import Answers
from evidraft.reading.tokens import words_of
from evidraft.reading.vocabulary import Keyword, Role, Vocabulary
from evidraft.settings import MIN_PATIENTS

_OTHER_NAMES = {
    "CT": ("computed tomography", "x-ray computed tomography"),
    "MRI": ("MR", "magnetic resonance", "magnetic resonance imaging"),
    "radiograph": ("x-ray", "xray", "radiography", "plain x-ray"),
    "ultrasound": ("US", "ultrasonography", "sonography"),
    "mammogram": ("mammography",),
    "PET": ("positron-emission tomography",),
    "OCT": ("optical coherence tomography",),
    "scintigraphy": ("nuclear medicine",),
    "axial": ("transverse",),
    "chest": ("thorax",),
    **{f"{part} spine": ("spine",) for part in ("cervical", "thoracic", "lumbar")},
}
_RIVALS: dict[str, tuple[str, ...]] = {
    Role.MODALITY: ("CT", "MRI", "radiograph", "ultrasound", "mammogram", "PET", "OCT", "scintigraphy"),
    Role.PLANE: ("axial", "coronal", "sagittal", "frontal", "lateral"),
    Role.SIDE: ("left", "right", "bilateral"),
}


def header_keywords(case: Case, vocabulary: Vocabulary) -> frozenset[int]:
    return frozenset(k for group, term in case.header if (k := _keyword(group, term, vocabulary)) is not None)


def answers_of(case: Case, vocabulary: Vocabulary) -> Answers:
    """The user's answers, and the header's on each matter that the user has left open.

    A header that says CT also says that it is no MRI, so that neither is asked.
    """
    yes, no = case.yes, case.no
    answers = given = Answers.from_text(yes, no, vocabulary)
    for group, term in case.header:
        keyword = _keyword(group, term, vocabulary)
        if keyword is None:
            continue
        others = [name for name in _RIVALS.get(group, ()) if name != term]
        rivals = {k for name in others if (k := _keyword(group, name, vocabulary)) not in (None, keyword)}
        if _overruled(group, keyword, others, given, vocabulary):
            continue
        more = (*yes, vocabulary.names[keyword]), (*no, *(vocabulary.names[k] for k in rivals if k is not None))
        with suppress(AnswerError):  # it contradicts the user
            answers, (yes, no) = Answers.from_text(*more, vocabulary), more
    return answers


def with_header_terms(proposed: Sequence[Keyword], cases: Iterable[Case]) -> list[Keyword]:
    """A proposed keyword table, and in it what the headers of several patients say."""
    patients = Counter(fact for _, fact in {(case.patient, fact) for case in cases for fact in case.header})
    keywords = list(proposed)
    for group, term in sorted(fact for fact, count in patients.items() if count >= MIN_PATIENTS):
        at = Vocabulary(keywords).get(term)
        if at is None:
            keywords.append(Keyword(term, group))
        elif keywords[at].group != group:
            keywords[at] = Keyword(term, group)
    return keywords


def _keyword(group: str, term: str, vocabulary: Vocabulary) -> int | None:
    """Not one of another group: a study of the liver does not make the liver a finding's site."""
    found = (vocabulary.get(name) for name in (term, *_OTHER_NAMES.get(term, ())))
    return next((k for k in found if k is not None and vocabulary.keywords[k].group in ("", group)), None)


def _overruled(group: str, keyword: int, others: Sequence[str], given: Answers, vocabulary: Vocabulary) -> bool:
    """Whether the user has named another of its kind, as an answer or as a qualifier."""
    qualifiers = {word for own in given.yes.values() for qualifier in own for word in words_of(qualifier)}
    if group == Role.SIDE and not qualifiers.isdisjoint(others):
        return True
    named = {k for k in given.yes if vocabulary.roles[k] == group}
    return group != Role.TECHNIQUE and bool(named - {keyword})
