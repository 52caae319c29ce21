"""Everything that is learned about wording by counting, as opposed to by gradient."""

from collections.abc import Sequence
from dataclasses import dataclass

from evidraft.drafting.check import Check
from evidraft.drafting.composer import Composer
from evidraft.drafting.frames import Frames
from evidraft.drafting.habits import Habits
from evidraft.drafting.spelling import Spelling
from evidraft.drafting.terms import Term, learn_terms
from evidraft.reading.corpus import TaggedText, read_archive
from evidraft.reading.lexicon import Lexicon, Wording
from evidraft.reading.vocabulary import Vocabulary


@dataclass(frozen=True)
class Style:
    wordings: tuple[Wording, ...]
    spelling: Spelling
    habits: Habits
    terms: tuple[Term, ...]
    frames: Frames

    @classmethod
    def from_reports(cls, reports: Sequence[TaggedText], lexicon: Lexicon) -> "Style":
        archive = read_archive(reports, lexicon)
        spelling = Spelling.from_archive(archive, (term for k in lexicon.vocabulary for term in (k.name, *k.synonyms)))
        habits = Habits.from_archive(archive, lexicon)
        terms = learn_terms(archive, lexicon, habits, spelling)
        return cls(
            lexicon.learned, spelling, habits, terms, Frames.from_archive(archive, Check(lexicon, habits), spelling)
        )

    def composer(self, vocabulary: Vocabulary) -> Composer:
        return Composer(Check(Lexicon(vocabulary, self.wordings), self.habits), self.frames, self.terms)
