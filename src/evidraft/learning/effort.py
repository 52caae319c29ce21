"""The keys that a reviewer who knows the true report presses to reach it, word for word. Completion is not used."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from evidraft.drafting.model import Model, Query
from evidraft.findings import Finding
from evidraft.learning.examples import Example
from evidraft.parallel import batches
from evidraft.reading.answers import Answers
from evidraft.reading.vocabulary import Role
from evidraft.settings import Writer

FINDING_KEYS = 5  # `/`, three letters and Enter
PLACE_KEYS = 2  # to reach a place in the text, and to select or delete there


@dataclass(frozen=True)
class Effort:
    answering: int  # questions, findings that were not asked about, attributes, and rest normal
    editing: int  # of the draft that needs least
    first_draft: str

    @property
    def keys(self) -> int:
        return self.answering + self.editing


def efforts(model: Model, examples: Sequence[Example], writer: Writer = Writer.CHECKED) -> Iterator[Effort]:
    for batch in batches(examples, 32):
        queries = [Query("", example.views if model.description.encoder else (), Answers()) for example in batch]
        _, opinions = model.consider(queries)
        asked = list(map(set, model.predictor.worthwhile(opinions)))
        sure = [set(row.nonzero().flatten().tolist()) for row in opinions.surely_present]
        given = [_answering(model, *own) for own in zip(batch, asked, sure, strict=True)]
        answered = [replace(query, answers=answers) for query, (answers, _) in zip(queries, given, strict=True)]
        for example, (_, keys), result in zip(batch, given, model.draft(answered, writer), strict=True):
            drafts, text = [draft.text for draft in result.drafts] or [""], example.caption or ""
            yield Effort(keys, min(bool(at) + editing_keys(own, text) for at, own in enumerate(drafts)), drafts[0])


def editing_keys(draft: str, text: str) -> int:
    """Whole words are replaced; or all of the draft, where that is quicker."""
    old, new = draft.split(), text.split()
    changes = (change for change in SequenceMatcher(None, old, new, False).get_opcodes() if change[0] != "equal")
    mending = sum(PLACE_KEYS + len(" ".join(new[start:end])) for *_, start, end in changes)
    return min(mending, PLACE_KEYS * bool(old) + len(" ".join(new)))


def _answering(model: Model, example: Example, asked: set[int], sure: set[int]) -> tuple[Answers, int]:
    """The answers, and their keys. A finding that the draft has already is entered only for its attributes."""
    index = model.vocabulary.index
    true = example.keywords.intersection(model.vocabulary.with_role(Role.FINDING))
    read = (finding for finding in model.reader.findings(example.caption or "") if finding.holds)
    described = tuple(finding for finding in read if finding.qualifiers and index(finding.keyword) in true)
    entered = ((true - sure) | {index(finding.keyword) for finding in described}) - asked
    known = (asked | entered) - example.unknown - example.undecided
    rest_normal = example.unknown.isdisjoint(model.vocabulary.with_role(Role.FINDING))
    keys = len(asked) + FINDING_KEYS * len(entered) + sum(map(_attribute_keys, described)) + rest_normal
    return replace(Answers.from_truth(example.keywords, known, rest_normal), findings=described), keys


def _attribute_keys(finding: Finding) -> int:
    """The page has a key for a side and for a grade. The others are typed."""
    typed = replace(finding, side=None, grade=None).qualifiers
    return bool(finding.side) + bool(finding.grade) + sum(len(qualifier) + 1 for qualifier in typed)
