"""The evidential keyword network (Eq. 5, 6)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu

from evidraft import evidence as logic
from evidraft.images.views import SUMMARY_WIDTH, TOKEN_WIDTH, TOKENS, Views
from evidraft.prediction.bayes_by_backprop import make_noisy
from evidraft.settings import Network

ABSENT, PRESENT = 0, 1
DIRECT_WIDTH = 512
SHORTLIST = 64  # keywords
REJECTION_SCALE = 0.3  # most keywords are absent anyway, so a no says less than a yes


def log_evidence_for(odds: Tensor) -> Tensor:
    """[..., (ABSENT, PRESENT)] from log odds: the less they favour a side, the less evidence there is."""
    return torch.stack([(-odds).relu(), odds.relu()], -1) + 1


class KeywordTransformer(nn.Module):
    """Self-attention over image tokens and keyword tokens (Eq. 5). A keyword's token also carries its answer."""

    def __init__(self, keywords: int, size: Network) -> None:
        super().__init__()
        self.summary = nn.Linear(SUMMARY_WIDTH, size.width)
        self.image = nn.Linear(TOKEN_WIDTH, size.width)
        self.position = nn.Parameter(0.02 * torch.randn(TOKENS, size.width))
        self.keyword, self.confirmed, self.rejected = (
            nn.Parameter(0.5 * torch.randn(keywords, size.width)) for _ in range(3)
        )
        block = nn.TransformerEncoderLayer(
            size.width, size.heads, 2 * size.width, size.dropout, batch_first=True, norm_first=True
        )
        self.blocks = nn.TransformerEncoder(block, size.blocks, nn.LayerNorm(size.width), enable_nested_tensor=False)
        self.output = nn.Parameter(torch.zeros(keywords, size.width, 2))

    def forward(self, views: Views, yes: Tensor, no: Tensor, shortlist: Tensor | None = None) -> Tensor:
        """[cases, keywords, 2]. With a `shortlist` [cases, listed], answers and outputs are for its keywords alone."""
        keyword, confirmed, rejected, output = (
            own if shortlist is None else own.index_select(0, shortlist.flatten()).unflatten(0, shortlist.shape)
            for own in (self.keyword, self.confirmed, self.rejected, self.output)
        )
        keywords = keyword + yes[..., None] * confirmed + no[..., None] * rejected
        image = (self.image(views.tokens) + self.position).flatten(1, 2)
        tokens = torch.cat([image, self.summary(views.summary)[:, None], keywords], 1)
        padding = nn.functional.pad(~views.token_mask, (0, tokens.shape[1] - image.shape[1]))
        attended = self.blocks(tokens, src_key_padding_mask=padding if padding.any() else None)
        return torch.einsum("...lw,...lwk->...lk", attended[:, -keywords.shape[1] :], output)


class DirectPath(nn.Module):
    """One hidden layer on the pooled image and the answers. On a few thousand images it is the stronger of the two."""

    def __init__(self, keywords: int) -> None:
        super().__init__()
        self.image = nn.Linear(SUMMARY_WIDTH, DIRECT_WIDTH)
        self.answers = nn.Linear(2 * keywords, DIRECT_WIDTH, bias=False)
        self.dropout = nn.Dropout(0.5)
        self.output = nn.Linear(DIRECT_WIDTH, 2 * keywords, bias=False)
        nn.init.zeros_(self.output.weight)

    def forward(self, views: Views, yes: Tensor, no: Tensor) -> Tensor:
        hidden = self.image(views.summary) + 5 * self.answers(
            torch.cat([yes, no], 1)
        )  # few answers against 512 features
        return self.output(self.dropout(gelu(hidden))).unflatten(1, (-1, 2)) / 2


class KeywordNetwork(nn.Module):
    prevalence: Tensor

    def __init__(self, keywords: int, size: Network) -> None:
        super().__init__()
        self.size = size
        self.transformer = KeywordTransformer(keywords, size)
        self.direct = DirectPath(keywords)
        if size.noisy_weights:
            blocks = self.transformer.blocks.layers
            make_noisy([self.direct.image, *(layer for block in blocks for layer in (block.linear1, block.linear2))])
        self.register_buffer("prevalence", torch.full((keywords,), 0.5))

    def forward(self, views: Views, answers: Tensor) -> Tensor:
        """Log evidence [2 paths, cases, keywords, (ABSENT, PRESENT)]. Each path is trained alone."""
        yes, no = (answers > 0).float(), (answers < 0) * REJECTION_SCALE
        prior = log_evidence_for(self.prevalence.logit())
        if len(prior) <= max(self.size.most_together or len(prior), SHORTLIST):
            outputs = torch.stack([self.transformer(views, yes, no), self.direct(views, yes, no)])
        else:
            outputs = self._shortlisted(views, yes, no)
        return logic.to_log_evidence(prior + outputs, self.size.evidence)

    def log_evidence(self, views: Views, answers: Tensor) -> Tensor:
        transformer, direct = self(views, answers)
        mixed = torch.lerp(direct, transformer, self.size.transformer_share)
        return mixed if views.sight is None else mixed + views.sight

    def _shortlisted(self, views: Views, yes: Tensor, no: Tensor) -> Tensor:
        """The transformer sees each case's confirmed and likeliest keywords. On the rest, the direct path stands."""
        direct = self.direct(views, yes, no)
        odds = self.prevalence.logit() + direct[..., PRESENT] - direct[..., ABSENT]
        listed = odds.masked_fill(yes > 0, torch.inf).topk(SHORTLIST).indices
        attended = self.transformer(views, yes.gather(1, listed), no.gather(1, listed), listed)
        return torch.stack([direct.detach().scatter(1, listed[..., None].expand_as(attended), attended), direct])
