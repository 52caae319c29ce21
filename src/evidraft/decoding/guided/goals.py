"""What a text is to mention, and how far it is from that."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from evidraft.decoding.dmmcs import dmmcs_penalty

FIRST_TOKEN_SHARE = 0.5  # of a phrase's worth: starting a rare word costs a model more than finishing it


class Part(NamedTuple):
    """How much of a phrase is written, in tokens."""

    written: int
    left: int


class Goal(Protocol):
    @property
    def phrases(self) -> Sequence[str]: ...

    def distance(self, said: frozenset[int], begun: Mapping[int, Part]) -> float:
        """Of a text that holds the phrases `said`, and ends in a part of those in `begun`."""


@dataclass(frozen=True)
class Mentioning:
    """DMMCS: each tag as strongly as the training captions mention it."""

    phrases: list[str]
    similarity: Tensor  # [phrases, tags]
    mmcs: Tensor  # [tags]

    def distance(self, said: frozenset[int], begun: Mapping[int, Part]) -> float:
        """The penalty of the phrases said, less the best share of what a phrase under way would gain."""
        mcs = torch.cat([torch.zeros(1, len(self.mmcs)), self.similarity[list(said)]]).amax(0)
        now = float(dmmcs_penalty(mcs, self.mmcs))
        finished = dmmcs_penalty(torch.maximum(mcs, self.similarity[list(begun)]), self.mmcs).tolist()
        shares = (1 - (1 - FIRST_TOKEN_SHARE) * left / max(written + left - 1, 1) for written, left in begun.values())
        return min((now + share * (then - now) for share, then in zip(shares, finished, strict=True)), default=now)


@dataclass(frozen=True)
class Including:
    """Constrained search: every tag in its own words, or at least one."""

    phrases: list[str]
    every: bool

    def distance(self, said: frozenset[int], begun: Mapping[int, Part]) -> float:
        """The number of tags that are missing. The one under way counts by its share of tokens left."""
        needed = len(self.phrases) if self.every else min(len(self.phrases), 1)
        shares = [written / (written + left) for phrase, (written, left) in begun.items() if phrase not in said]
        whole = shares.count(1)
        return max(needed - len(said) - whole - max((share for share in shares if share < 1), default=0), 0)
