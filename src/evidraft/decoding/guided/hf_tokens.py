"""How a tokenizer spells."""

from functools import lru_cache

import torch
from torch import Tensor
from transformers import PreTrainedTokenizerBase

from evidraft.parallel import batches


class Tokens:
    """`silent` are the tokens that stand for no text, such as those that end one."""

    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self._tokenizer, self._anchor = tokenizer, tokenizer.encode("a", add_special_tokens=False)[-1]
        self.text, self.count = lru_cache(maxsize=8192)(self._text), len(tokenizer)
        initials = [text[:1] for part in batches(range(self.count), 1024) for text in self._texts(*part)]
        self.silent = torch.tensor([token for token, initial in enumerate(initials) if not initial], dtype=torch.long)
        self._joins = bytes(map(str.isalnum, initials))
        self.joins = lru_cache(maxsize=2)(self._joins_for)

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text, add_special_tokens=False)

    def _text(self, token: int) -> str:
        return self._texts(token)[0] if token < self.count else ""

    def _texts(self, *tokens: int) -> list[str]:
        """Each token as it reads after a word, which is how its leading space shows."""
        pairs = self._tokenizer.batch_decode([[self._anchor, token] for token in tokens], skip_special_tokens=True)
        return [pair.lstrip()[1:] for pair in pairs]

    def _joins_for(self, vocabulary: int, device: torch.device) -> Tensor:
        """One for each token that continues a word. A model may pad its vocabulary."""
        joins = torch.tensor(list(self._joins), dtype=torch.float32, device=device)
        return torch.nn.functional.pad(joins, (0, vocabulary - self.count))


tokens_of = lru_cache(maxsize=2)(Tokens)
