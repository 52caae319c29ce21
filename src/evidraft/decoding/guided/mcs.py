"""How strongly captions mention their tags."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from torch.nn.functional import normalize

from evidraft.decoding.dmmcs import max_cosine_similarity
from evidraft.decoding.guided.embedding import embed_words
from evidraft.errors import EvidraftError
from evidraft.findings import Status
from evidraft.reading.language.tokens import tokenize, words_of
from evidraft.reading.reader import Reader
from evidraft.reading.vocabulary import Vocabulary, key_of, natural_name

_READER = Reader(Vocabulary([]))


class TagMatch(NamedTuple):
    """One caption's, of one of its tags."""

    caption: int
    mcs: float
    nearest: str | None  # the word that comes closest, unless the caption names the tag in full


def mentions_of(
    texts: Sequence[Sequence[str]], tags: Sequence[Sequence[str]], embedding: str
) -> Iterator[tuple[str, list[TagMatch]]]:
    """By each tag's key. `texts` are the captions' affirmed words."""
    if len(texts) != len(tags):
        raise EvidraftError(f"{len(texts)} captions, but {len(tags)} lists of tags")
    tagged = defaultdict(list)
    for caption, own in enumerate(tag_lists(tags)):
        for tag in own:
            tagged[tag_key(tag)].append(caption)
    words = sorted({word for key in tagged for word in key.split()}.union(*texts))
    index, vectors = {word: at for at, word in enumerate(words)}, embed_words(words, embedding)
    for key, captions in tagged.items():
        similarity, found = vectors @ normalize(vectors[[index[word] for word in key.split()]].sum(0), dim=0), []
        for caption in captions:
            text = texts[caption]
            if f" {key} " in f" {' '.join(text)} ":
                found.append(TagMatch(caption, 1.0, None))
            else:
                closeness = similarity[[index[word] for word in text]]
                nearest = text[int(closeness.argmax())] if text else None
                found.append(TagMatch(caption, float(max_cosine_similarity(closeness[:, None])), nearest))
        yield key, found


def affirmed_words(caption: str) -> list[str]:
    words = []
    for sentence in (statement.sentence for statement in _READER.statements(caption)):
        denied = [sentence.span(piece) for piece in sentence.pieces if piece.status == Status.ABSENT]
        words += [word for word, start, _ in tokenize(sentence.text) if not any(a <= start < b for a, b in denied)]
    return words


def tag_lists(tags: Sequence[Sequence[str]]) -> list[list[str]]:
    """Without repeats and empty tags."""
    if any(isinstance(own, str) for own in tags):
        raise EvidraftError('tags must be one list for each caption or prompt, such as [["pleural effusion"]]')
    return [list({tag_key(tag): tag.strip() for tag in own if words_of(tag)}.values()) for own in tags]


def tag_key(tag: str) -> str:
    return key_of(natural_name(tag))
