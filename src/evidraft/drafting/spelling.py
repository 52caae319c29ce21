"""How the archive writes its words: CT and MRI in capitals, T2-weighted with a hyphen."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from evidraft.reading import english
from evidraft.reading.corpus import ReadArchive, count_patients
from evidraft.reading.tokens import tokenize

HYPHENATED_SHARE = 0.25  # writers leave out a due hyphen far more often than they add a wrong one
_ACRONYM = re.compile(r"ct|mri?|pet|oct|flair|stir|dwi|copd|[ctl]\d{1,2}")


@dataclass(frozen=True)
class Spelling:
    cased: dict[str, str] = field(default_factory=dict)  # the words that are not written in lower case
    hyphenated: frozenset[tuple[str, str]] = frozenset()

    @classmethod
    def from_archive(cls, archive: ReadArchive, terms: Iterable[str]) -> "Spelling":
        """`terms` are the keywords' names and synonyms, which show the spelling of words that the archive lacks."""
        cased: dict[str, str] = {}
        for word, written in count_patients(_forms(archive)):
            cased.setdefault(word, written)
        hyphenated = set()
        for term in terms:
            tokens = tokenize(term)
            for word, start, end in tokens:
                if term[start + 1 : end] != term[start + 1 : end].lower() and (end - start <= 5 or not term.isupper()):
                    cased.setdefault(word, term[start:end])
            hyphenated |= {(a.word, b.word) for a, b in pairwise(tokens) if term[a.end : b.start] == "-"}
        joints = count_patients(
            (report.patient, (a.word, b.word, report.text[a.end : b.start] == "-"))
            for report, sentences in archive
            for sentence in sentences
            for a, b in pairwise(sentence.tokens)
        )
        for (a, b, hyphen), count in joints.items():
            if hyphen and count >= HYPHENATED_SHARE * (count + joints.get((a, b, False), 0)):
                hyphenated.add((a, b))
        return cls({word: written for word, written in cased.items() if written != word}, frozenset(hyphenated))

    def phrase(self, words: Sequence[str]) -> str:
        text = ""
        for before, word in pairwise(["(", *words]):
            if (before, word) in self.hyphenated:
                text += "-"
            elif before not in "(/'’" and word not in ".,;:?!)/'’%":
                text += " "
            text += self.cased.get(word) or (word.upper() if _ACRONYM.fullmatch(word) else word)
        return text

    def prose(self, words: Sequence[str]) -> str:
        return re.sub(r"(^|[.?!] )(\w)", lambda start: start[1] + start[2].upper(), self.phrase(words))


def _forms(archive: ReadArchive) -> Iterator[tuple[str, tuple[str, str]]]:
    """Each word as written where case means something: not in a sentence of capitals, nor as a sentence's initial."""
    for report, sentences in archive:
        for sentence in sentences:
            written = [report.text[start:end] for _, start, end in sentence.tokens]
            if not any(word.islower() for word in written):
                continue
            for at, (word, form) in enumerate(zip(sentence.words, written, strict=True)):
                opening = at == 0 or sentence.words[at - 1] == ":"
                if word[0].isalpha() and not (opening and form == english.capitalised(word)):
                    yield report.patient, (word, form)
