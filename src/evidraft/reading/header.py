"""What a case's header says, put in the words of a vocabulary."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from evidraft.cases import Case
from evidraft.reading.answers import Answers
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import MODALITIES, Keyword, Role, Vocabulary
from evidraft.settings import MIN_PATIENTS

_OTHER_NAMES = {
    **MODALITIES,
    "ultrasound": ("US", *MODALITIES["ultrasound"]),  # as a keyword's name; in a report it is a pronoun
    "axial": ("transverse",),
    "chest": ("thorax",),
    **{f"{part} spine": ("spine",) for part in ("cervical", "thoracic", "lumbar")},
}
_RIVALS: dict[str, tuple[str, ...]] = {
    Role.MODALITY: tuple(MODALITIES),
    Role.PLANE: ("axial", "coronal", "sagittal", "frontal", "lateral"),
    Role.SIDE: ("left", "right", "bilateral"),
}


def header_keywords(case: Case, vocabulary: Vocabulary) -> frozenset[int]:
    return frozenset(k for group, term in case.header if (k := _keyword(group, term, vocabulary)) is not None)


def with_header(given: Answers, case: Case, reader: Reader) -> Answers:
    """The user's answers, and the header's on each matter that the user has left open.

    A header that says CT also says that it is no MRI, so that neither is asked.
    """
    vocabulary, answers = reader.vocabulary, given
    for group, term in case.header:
        keyword = _keyword(group, term, vocabulary)
        if keyword is None or keyword in answers.no or _overruled(group, keyword, term, given, vocabulary):
            continue
        others = (_keyword(group, name, vocabulary) for name in _RIVALS.get(group, ()))
        rivals = {k for k in others if k is not None and k != keyword}
        exclusive = {k for own in vocabulary.exclusive_groups if keyword in own for k in own if k != keyword}
        if answers.yes.isdisjoint(rivals | exclusive):
            yes, no = answers.yes | {keyword}, answers.no | rivals
            answers = replace(answers, yes=yes, no=no, unsure=answers.unsure - yes - no)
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


def _overruled(group: str, keyword: int, term: str, given: Answers, vocabulary: Vocabulary) -> bool:
    """Whether the user has named another of its kind, as an answer or as a finding's side."""
    if group == Role.SIDE and any(finding.side not in (None, term) for finding in given.findings):
        return True
    named = {k for k in given.yes if vocabulary.roles[k] == group}
    return group != Role.TECHNIQUE and bool(named - {keyword})
