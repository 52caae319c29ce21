"""The words that may come next in a reviewer's text."""

import torch
from torch import Tensor

from evidraft import evidence as logic
from evidraft.decoding.decoder import MAX_WORDS, Memory
from evidraft.decoding.words import END, START, UNKNOWN
from evidraft.drafting.brief import Brief
from evidraft.drafting.model import Model
from evidraft.reading import english
from evidraft.reading.tokens import tokenize

OPENINGS = 6  # the likeliest next words, each of which is continued
MOST_WORDS = 8
LEAST_CHANCE = 0.25  # of each further word
LEAST_OPENING = 0.05  # among the words that begin as typed
SHORTEST_STEM = 3  # letters from which a word is finished for the reviewer, whatever it says


@torch.no_grad()
def complete(model: Model, memory: Memory, brief: Brief, text: str) -> str:
    """What to append to `text`, or nothing. Beyond the word that is being typed, it adds no fault to the check."""
    tokens = tokenize(text)
    stem = tokens.pop().word if tokens and tokens[-1].end == len(text) and text[-1].isalnum() else ""
    if not text.strip() or not (stem or text[-1].isspace()):
        return ""
    before = [token.word for token in tokens]
    read = [START, *model.words.encode(before)[MOST_WORDS - MAX_WORDS + 1 :]]
    opens_sentence = not stem and before[-1] in english.SENTENCE_ENDS
    allowed, sentences = _faults(model, brief, text), model.check.claims(text)
    said = {sentence.sentence.words for sentence in sentences}
    awaits_noun = stem or before[-1] in english.ARTICLES | english.DETAILS
    unstated = brief.owed.difference(*(sentence.affirmed for sentence in sentences)) if awaits_noun else frozenset()
    owed = [w.words[0] for w in model.lexicon.wordings if w.keyword in unstated and not w.narrower]
    endings = []
    for words in _continuations(model, memory, read, stem, model.words.encode(owed)):
        for count in range(len(words), 0, -1):
            phrase = model.description.style.spelling.phrase(words[:count])
            rest = english.capitalised(phrase) if opens_sentence else phrase[len(stem) :]
            last = next((word for word in reversed(words[:count]) if word.isalnum()), "")
            if not (rest.strip() and phrase[0].isalnum()) or (last in english.GRAMMAR and last not in english.SEEN):
                continue
            repeats = model.check.claims(text + rest)[-1].sentence.words in said
            if not repeats and _faults(model, brief, text + rest) <= allowed:
                return rest
        endings.append(words[0][len(stem) :])
    return next(filter(None, endings), "") if len(stem) >= SHORTEST_STEM else ""


def _continuations(model: Model, memory: Memory, read: list[int], stem: str, owed: list[int]) -> list[list[str]]:
    fits = torch.tensor([word.startswith(stem) for word in model.words.words], device=model.device)
    fits[[START, END, UNKNOWN]] = False
    texts = torch.tensor([read], device=model.device)
    weights = _chances(model, memory, texts)[0] * fits
    weights[owed] += weights.max() * fits[owed]  # a confirmed keyword that the text has yet to state comes first
    likeliest = weights.topk(min(OPENINGS, len(weights)))
    openings = likeliest.indices[likeliest.values > LEAST_OPENING * weights.sum()]
    if not len(openings):
        return []
    texts = torch.cat([texts.expand(len(openings), -1), openings[:, None]], 1)
    found, going = [[word] for word in model.words.decode(openings.tolist())], set(range(len(openings)))
    while going and texts.shape[1] < len(read) + MOST_WORDS:
        chances, following = _chances(model, memory, texts).max(-1)
        going = {
            row
            for row in going
            if chances[row] >= LEAST_CHANCE and following[row] > UNKNOWN and found[row][-1] not in english.SENTENCE_ENDS
        }
        for row in going:
            found[row] += model.words.decode([int(following[row])])
        texts = torch.cat([texts, following[:, None]], 1)
    return found


def _chances(model: Model, memory: Memory, texts: Tensor) -> Tensor:
    return logic.probability(model.decoder.evidence(model.decoder(texts, memory)[:, -1]))


def _faults(model: Model, brief: Brief, text: str) -> set[str]:
    """Numbered by sentence, so that a fault in an earlier one does not license the same fault again."""
    check = model.check
    return {
        f"{number}: {fault}"
        for number, claims in enumerate(check.claims(text))
        for fault in check.sentence_faults(claims, brief)
    }
