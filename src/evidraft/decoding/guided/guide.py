"""What DMMCS learns from captions and their tags."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from os import PathLike
from pathlib import Path
from statistics import median
from typing import TYPE_CHECKING, Any

import torch
from transformers import PreTrainedTokenizerBase

from evidraft.decoding.dmmcs import median_max_cosine_similarity
from evidraft.decoding.guided.divergence import DIGITS, HistogramDivergence
from evidraft.decoding.guided.goals import Including, Mentioning
from evidraft.decoding.guided.guidance import Constraints, Method, TokenGuide
from evidraft.decoding.guided.hf_steps import PretrainedSteps, Prompted
from evidraft.decoding.guided.hf_tokens import tokens_of
from evidraft.decoding.guided.mcs import affirmed_words, mentions_of, tag_key, tag_lists
from evidraft.decoding.guided.processor import ALPHA, DMMCSLogitsProcessor
from evidraft.decoding.search import Guidance, Search, beam_search
from evidraft.errors import EvidraftError
from evidraft.reading.mining.corpus import count_patients
from evidraft.reading.parsing.tagging import is_content
from evidraft.reading.vocabulary import natural_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EMBEDDING = "sentence-transformers/all-MiniLM-L6-v2"
FORMAT = 2  # the first had neither `mcs` nor `embedding`
TELLING_SHARE = 0.7  # of the captions that hold a word, the share that must have the tag for the word to stand for it
USUAL_SHARE = 0.1  # of a tag's captions must use the word for it: beside a common tag, any word is telling
MOST_MCS = 200  # values kept of a tag's distribution


@dataclass(frozen=True)
class DMMCS:
    """How strongly captions mention each tag, and by which words."""

    mmcs: dict[str, float]
    stand_ins: dict[str, dict[str, float]]  # a tag -> words that captions use for it -> their similarity to it
    mcs: dict[str, list[float]] = field(default_factory=dict)  # a tag -> its captions' MCS, ascending
    embedding: str = EMBEDDING

    @classmethod
    def fit(cls, captions: Sequence[str], tags: Sequence[Sequence[str]], embedding: str = EMBEDDING) -> DMMCS:
        """`tags[i]` are the tags of `captions[i]`. `embedding` is a Hugging Face name or a folder."""
        texts = list(map(affirmed_words, captions))
        guide, holders = cls({}, {}, {}, str(embedding)), Counter(word for text in texts for word in set(text))
        for key, mentions in mentions_of(texts, tags, embedding):
            mcs, stride = sorted(mention.mcs for mention in mentions), len(mentions) // MOST_MCS + 1
            guide.mmcs[key] = median_max_cosine_similarity(mcs)
            guide.mcs[key] = [round(value, DIGITS) for value in mcs[stride // 2 :: stride]]
            # Any word that is merely near a tag would do for the formula: "cardiac" arrest for cardiomegaly.
            beside = Counter(word for mention in mentions for word in set(texts[mention.caption]))
            similarity = {mention.nearest: mention.mcs for mention in mentions}
            uses = count_patients((captions[m.caption], m.nearest) for m in mentions if m.nearest)
            least = USUAL_SHARE * len({captions[mention.caption] for mention in mentions})
            guide.stand_ins[key] = {
                word: similarity[word]
                for word, count in uses.items()
                if count >= least
                and beside[word] >= TELLING_SHARE * holders[word]
                and guide.mmcs[key] < 1
                and is_content(word)
            }
        return guide

    def save(self, path: str | PathLike[str]) -> None:
        Path(path).write_text(json.dumps({"format": FORMAT, **asdict(self)}, indent=1), encoding="utf-8")

    @classmethod
    def load(cls, path: str | PathLike[str]) -> DMMCS:
        try:
            stored = json.loads(Path(path).read_bytes())
            if stored["format"] > FORMAT:
                raise EvidraftError(f"{path} was written by a newer evidraft: upgrade to use it")
            return cls(stored["mmcs"], stored["stand_ins"], stored.get("mcs", {}), stored.get("embedding", EMBEDDING))
        except OSError, ValueError, KeyError, TypeError:
            raise EvidraftError(f"{path} is missing, or was not saved by DMMCS.save") from None

    def plot(self) -> Figure:
        """The tags sorted by MMCS. `savefig` writes it to a file."""
        from evidraft.decoding.guided.plot import plot_tags

        return plot_tags(self.mmcs, self.mcs)

    def divergence(self) -> HistogramDivergence:
        """For one run over many prompts. It gives each prompt its α."""
        if self.mmcs and not self.mcs:
            raise EvidraftError("this guide was saved without its tags' distributions: fit it again")
        return HistogramDivergence(self.mcs, self.embedding)

    def logits_processor(
        self, tokenizer: PreTrainedTokenizerBase, tags: Sequence[Sequence[str]], alpha: float | Sequence[float] = ALPHA
    ) -> DMMCSLogitsProcessor:
        """A processor for `generate`, with one list of tags for each prompt. `alpha` is 0 for no guidance."""
        return DMMCSLogitsProcessor(tokens_of(tokenizer), list(map(self._goal, tag_lists(tags))), _alphas(alpha, tags))

    def search(
        self,
        model: Any,
        tokenizer: PreTrainedTokenizerBase,
        inputs: Mapping[str, Any],
        tags: Sequence[Sequence[str]],
        method: Method | str = Method.DMMCS,
        alpha: float | Sequence[float] = ALPHA,
        num_beams: int = 5,
        max_new_tokens: int = 64,
    ) -> list[str]:
        """evidraft's own beam search in place of `model.generate(**inputs)`. It gives each prompt's best text.

        A model that is not from transformers needs a method `steps(**inputs)`, which gives a `Prompted`.
        """
        if method not in tuple(Method):
            raise EvidraftError(f"the method must be one of {', '.join(Method)}, not {method!r}")
        if min(num_beams, max_new_tokens) < 1:
            raise EvidraftError("num_beams and max_new_tokens must be at least 1")
        lists, alphas, tokens = tag_lists(tags), _alphas(alpha, tags), tokens_of(tokenizer)
        steps: Prompted = model.steps(**inputs) if hasattr(model, "steps") else PretrainedSteps(model, inputs)
        if len(steps.prompts) != len(lists):
            raise EvidraftError(f"{len(steps.prompts)} prompts, but {len(lists)} lists of tags")
        guide: Guidance | None = None
        if method == Method.DMMCS:
            guide = TokenGuide(tokens, list(map(self._goal, lists)), steps.prompts, steps.end, alphas)
        elif method != Method.BEAM:
            goals = [Including(list(map(natural_name, own)), every=method == Method.ALL) for own in lists]
            guide = Constraints(tokens, goals, steps.prompts, steps.end)
        banned = [token for token in tokenizer.all_special_ids if token != steps.end]
        plan = Search(num_beams, max_new_tokens, steps.end, steps.end, banned)
        found = beam_search(steps, len(lists), plan, steps.device, guide)
        return [text.strip() for text in tokenizer.batch_decode([own[0] for own in found], skip_special_tokens=True)]

    def _goal(self, tags: Sequence[str]) -> Mentioning:
        usual = median(self.mmcs.values()) if self.mmcs else 1.0
        mmcs = torch.tensor([self.mmcs.get(tag_key(tag), usual) for tag in tags])
        wordings = [self.stand_ins.get(tag_key(tag), {}) | {natural_name(tag): 1.0} for tag in tags]
        phrases = list(dict.fromkeys(phrase for own in wordings for phrase in own))
        similarity = torch.tensor([[own.get(phrase, 0.0) for own in wordings] for phrase in phrases])
        capped = torch.minimum(similarity.view(len(phrases), len(tags)), mmcs)  # naming a tag is never too much
        return Mentioning(phrases, capped, mmcs)


def _alphas(alpha: float | Sequence[float], tags: Sequence[Sequence[str]]) -> list[float]:
    alphas = list(alpha) if isinstance(alpha, Sequence) else [alpha] * len(tags)
    if len(alphas) != len(tags):
        raise EvidraftError(f"{len(alphas)} values of alpha, but {len(tags)} lists of tags")
    if wrong := [value for value in alphas if not 0 <= value < 1]:
        raise EvidraftError(f"alpha must be at least 0 and less than 1, not {wrong[0]}")
    return alphas
