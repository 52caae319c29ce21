"""What DMMCS learns from captions and their tags."""

import json
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from statistics import median

import torch
from torch.nn.functional import normalize
from transformers import PreTrainedTokenizerBase

from evidraft.drafting.dmmcs import max_cosine_similarity, median_max_cosine_similarity
from evidraft.drafting.guided.embedding import embed_words
from evidraft.drafting.guided.processor import ALPHA, DMMCSLogitsProcessor
from evidraft.drafting.guided.progress import Goal
from evidraft.errors import EvidraftError
from evidraft.keywords import english
from evidraft.keywords.archive import count_patients
from evidraft.keywords.lexicon import Lexicon, natural_name
from evidraft.keywords.mentions import Stance, read
from evidraft.keywords.tokens import words_of
from evidraft.keywords.vocabulary import Vocabulary, key_of

EMBEDDING = "sentence-transformers/all-MiniLM-L6-v2"
FORMAT = 1
TELLING_SHARE = 0.7  # of the captions that hold a word, the share that must have the tag for the word to stand for it


@dataclass(frozen=True)
class DMMCS:
    """How strongly captions mention each tag, and by which words."""

    mmcs: dict[str, float]
    stand_ins: dict[str, dict[str, float]]  # a tag -> words that captions use for it -> their similarity to it

    @classmethod
    def fit(cls, captions: Sequence[str], tags: Sequence[Sequence[str]], embedding: str = EMBEDDING) -> "DMMCS":
        """`tags[i]` are the tags of `captions[i]`. `embedding` is a Hugging Face name or a folder."""
        if len(captions) != len(tags):
            raise EvidraftError(f"{len(captions)} captions, but {len(tags)} lists of tags")
        keys = [list(map(_key, own)) for own in _tag_lists(tags)]
        texts = [_affirmed_words(caption) for caption in captions]
        words = sorted({word for own in keys for key in own for word in key.split()}.union(*texts))
        index, vectors = {word: at for at, word in enumerate(words)}, embed_words(words, embedding)
        tagged = defaultdict(list)
        for caption, text, own in zip(captions, texts, keys, strict=True):
            for key in own:
                tagged[key].append((caption, text))

        mmcs, stand_ins, holders = {}, {}, Counter(word for text in texts for word in set(text))
        for key, own_texts in tagged.items():
            similarity = vectors @ normalize(vectors[[index[word] for word in key.split()]].sum(0), dim=0)
            mcs, nearest = [], []
            for caption, text in own_texts:
                own_similarity = similarity[[index[word] for word in text]]
                in_full = f" {key} " in f" {' '.join(text)} "
                mcs.append(1.0 if in_full else float(max_cosine_similarity(own_similarity[:, None])))
                nearest += [(caption, text[int(own_similarity.argmax())])] if text and not in_full else []
            mmcs[key] = median_max_cosine_similarity(mcs)
            # Any word that is merely near a tag would do for the formula: "cardiac" arrest for cardiomegaly.
            beside = Counter(word for _, text in own_texts for word in set(text))
            telling = (word for word in count_patients(nearest) if beside[word] >= TELLING_SHARE * holders[word])
            stand_ins[key] = {
                w: float(similarity[index[w]]) for w in telling if mmcs[key] < 1 and english.is_content(w)
            }
        return cls(mmcs, stand_ins)

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=1), encoding="utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "DMMCS":
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["format"] > FORMAT:
                raise EvidraftError(f"{path} was written by a newer evidraft: upgrade to use it")
            return cls(stored["mmcs"], stored["stand_ins"])
        except (OSError, ValueError, KeyError, TypeError):
            raise EvidraftError(f"{path} is missing, or was not saved by DMMCS.save") from None

    def logits_processor(
        self, tokenizer: PreTrainedTokenizerBase, tags: Sequence[Sequence[str]], alpha: float = ALPHA
    ) -> DMMCSLogitsProcessor:
        """A processor for `generate`, with one list of tags for each prompt. `alpha` is 0 for no guidance."""
        if not 0 <= alpha < 1:
            raise EvidraftError(f"alpha must be at least 0 and less than 1, not {alpha}")
        return DMMCSLogitsProcessor(tokenizer, [self._goal(own) for own in _tag_lists(tags)], alpha)

    def _goal(self, tags: Sequence[str]) -> Goal:
        usual = median(self.mmcs.values()) if self.mmcs else 1.0
        mmcs = torch.tensor([self.mmcs.get(_key(tag), usual) for tag in tags])
        wordings = [self.stand_ins.get(_key(tag), {}) | {natural_name(tag): 1.0} for tag in tags]
        phrases = list(dict.fromkeys(phrase for own in wordings for phrase in own))
        similarity = torch.tensor([[own.get(phrase, 0.0) for own in wordings] for phrase in phrases])
        return Goal(phrases, torch.minimum(similarity, mmcs), mmcs)  # naming a tag outright is never too much


def _tag_lists(tags: Sequence[Sequence[str]]) -> list[list[str]]:
    if any(isinstance(own, str) for own in tags):
        raise EvidraftError('tags must be one list for each caption or prompt, such as [["pleural effusion"]]')
    return [list({_key(tag): tag.strip() for tag in own if words_of(tag)}.values()) for own in tags]


def _key(tag: str) -> str:
    return key_of(natural_name(tag))


def _affirmed_words(caption: str) -> list[str]:
    sentences = read(caption, Lexicon(Vocabulary([])))
    return [word for s in sentences for word, stance in zip(s.words, s.stances, strict=True) if stance != Stance.DENIED]
