"""A model with room for keywords and words that it was not trained on."""

from collections.abc import Sequence

import torch
from torch import Tensor

from evidraft.device import best_device
from evidraft.drafting.model import Description, Model
from evidraft.prediction.predictor import UNCALIBRATED
from evidraft.quiet import silenced
from evidraft.reading.vocabulary import Keyword, Vocabulary

UNTAUGHT_PREVALENCE = 0.05  # so that a keyword which was never taught is never predicted

_BY_KEYWORD = (
    *(f"predictor.{name}" for name in (*UNCALIBRATED, "network.prevalence")),
    *(f"predictor.network.transformer.{name}" for name in ("keyword", "confirmed", "rejected", "output")),
    "predictor.sight.attends",
    "predictor.sight.share",
    "decoder.keyword",
    "tags.mmcs",
)
_BY_WORD = ("decoder.word", "decoder.bias", "tags.negates", "tags.ends_negation")


def grown(description: Description, old: Model | None, with_predictor: bool = True) -> Model:
    """A model of this description that knows what `old` knows. With none, it knows nothing."""
    with torch.random.fork_rng(), silenced("Initializing zero-element"):  # there may be no keywords yet
        torch.manual_seed(description.settings.seed)
        model = Model(description, old.version if old else 0).to(best_device()).eval()
    model.predictor.network.prevalence.fill_(UNTAUGHT_PREVALENCE)
    if old is None:
        return model
    keywords = _pairs(sources_of(description.keywords, old.vocabulary))
    known = {word: at for at, word in enumerate(old.words.words)}
    words = _pairs([known.get(word) for word in description.words])
    before = old.state_dict()
    for name, new in model.state_dict().items():
        is_sight = name.startswith("predictor.sight.")  # it takes minutes to learn, and needs no principal components
        if name.startswith("predictor.") and not (with_predictor or is_sight):
            continue
        if name in _BY_KEYWORD or (is_sight and name.endswith((".query", ".value"))):
            _carry(new, before[name], keywords)
        elif name == "predictor.network.direct.output.weight":  # [keywords x (absent, present), width]
            _carry(new.unflatten(0, (-1, 2)), before[name].unflatten(0, (-1, 2)), keywords)
        elif name in _BY_WORD:
            if name == "decoder.bias":
                new.fill_(before[name].median())
            _carry(new, before[name], words)
        elif name == "predictor.network.direct.answers.weight":  # [width, (yes, no) x keywords]
            target, source = (both.unflatten(1, (2, -1)).movedim(2, 0) for both in (new.zero_(), before[name]))
            _carry(target, source, keywords)
        elif name == "tags.similarity":
            new[words[0][:, None], keywords[0]] = before[name][words[1][:, None], keywords[1]]
        else:
            new.copy_(before[name])
    return model


def sources_of(keywords: Sequence[Keyword], old: Vocabulary) -> list[int | None]:
    """Each keyword's place in an older vocabulary. A renamed one is found by its old name, which is now a synonym."""
    return [
        next((at for name in (keyword.name, *keyword.synonyms) if (at := old.get(name)) is not None), None)
        for keyword in keywords
    ]


def _pairs(sources: Sequence[int | None]) -> Tensor:
    """[2, kept]: new places above old ones."""
    kept = [(at, source) for at, source in enumerate(sources) if source is not None]
    return torch.tensor(kept, dtype=torch.long).view(-1, 2).T


def _carry(new: Tensor, old: Tensor, pairs: Tensor) -> None:
    new[pairs[0]] = old[pairs[1]]
