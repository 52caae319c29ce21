"""METEOR without Java and without a download."""

from functools import lru_cache

from nltk.stem import PorterStemmer
from nltk.translate.meteor_score import single_meteor_score

from evidraft.learning.metrics import metric_tokens


class _Stemmer:
    stem = staticmethod(lru_cache(2**16)(PorterStemmer().stem))


class _NoSynonyms:
    def synsets(self, word: str) -> list:
        return []


def meteor_stem(text: str, reference: str) -> float:
    """NLTK's METEOR (α 0.9, β 3, gamma 0.5) on exact and Porter-stem matches alone.

    It has no WordNet synonyms, and is not Meteor 1.5, so it cannot be ranked against published figures.
    """
    return single_meteor_score(metric_tokens(reference), metric_tokens(text), stemmer=_Stemmer(), wordnet=_NoSynonyms())
