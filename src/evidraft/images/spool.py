"""The compressed views of a whole archive, on disk, so that training holds one batch in memory."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from evidraft.images.encoder import Features
from evidraft.images.views import SUMMARY_WIDTH, TOKEN_WIDTH, TOKENS, Compressor, Views
from evidraft.parallel import batches
from evidraft.spool import Spool


class SpooledViews:
    """Stands in for the Views of many cases."""

    def __init__(self, compressor: Compressor, cases: Sequence[Sequence[Features]]) -> None:
        self.counts = torch.tensor([len(views) for views in cases])
        self._device = compressor.summary.mean.device
        self._spool = Spool()
        for batch in batches(cases, 256):
            views = compressor(batch)
            for summary, tokens, own in zip(views.summary.cpu(), views.tokens.cpu(), batch, strict=True):
                self._spool.append(torch.cat([summary, tokens[: len(own)].flatten()]).numpy().tobytes())

    def select(self, rows: Tensor) -> Views:
        records = pad_sequence([self._read(row) for row in rows.tolist()], batch_first=True).to(self._device)
        counts = self.counts[rows, None]
        most = int(counts.max())
        tokens = records[:, SUMMARY_WIDTH:].unflatten(1, (most, TOKENS, TOKEN_WIDTH))
        return Views(records[:, :SUMMARY_WIDTH], tokens, (torch.arange(most) < counts).to(self._device))

    def _read(self, row: int) -> Tensor:
        return torch.frombuffer(bytearray(self._spool.read(row)), dtype=torch.float32)
