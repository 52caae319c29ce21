"""How much of a signed report is the reviewer's own, and how much the draft that it began as."""

from collections.abc import Iterator
from dataclasses import replace
from difflib import SequenceMatcher

from evidraft.cases import Case
from evidraft.reading.language.tokens import Words, words_of
from evidraft.reading.mining.corpus import TaggedText
from evidraft.reading.sections import asserting_text, reported_text, sentences_of
from evidraft.workspace.storage.cases import StoredCase


def is_written(item: StoredCase) -> bool:
    """Whether a person wrote most of its words. Who mends a draft has not said that nothing else is there."""
    if not (item.feedback and item.feedback.draft):
        return bool(item.case.caption)
    draft, text = (_words(asserting_text(own)) for own in (item.feedback.draft, item.case.caption or ""))
    kept = sum(block.size for block in SequenceMatcher(None, draft, text, autojunk=False).get_matching_blocks())
    return 2 * kept < len(text)


def taught_wording(item: StoredCase) -> TaggedText:
    """Its findings and impression, with the draft's sentences marked. An unedited draft has no text to learn from."""
    patient, text = item.case.patient, reported_text(item.case.caption or "")
    if not (item.feedback and item.feedback.draft):
        return TaggedText(patient, text)
    drafted = list(map(_words, _sentences(reported_text(item.feedback.draft))))
    if drafted == list(map(_words, _sentences(text))):
        return TaggedText(patient, "")
    return TaggedText(patient, text, drafted=frozenset(own for own in _sentences(text) if _words(own) in drafted))


def as_written(item: StoredCase) -> Case:
    """With only the sentences that a person wrote."""
    if not (item.feedback and item.feedback.draft):
        return item.case
    report = taught_wording(item)
    written = (own for own in _sentences(report.text) if own not in report.drafted)
    return replace(item.case, caption=" ".join(written) or None)


def _sentences(text: str) -> Iterator[str]:
    return (text[start:end] for _, start, end in sentences_of(text))


def _words(text: str) -> Words:
    return tuple(word for word in words_of(text) if word[0].isalnum())
