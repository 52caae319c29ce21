"""The compressed views of a whole archive, on disk, so that training holds one batch in memory."""

import weakref
from collections.abc import Sequence
from contextlib import suppress
from tempfile import SpooledTemporaryFile

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from evidraft.errors import WorkspaceError
from evidraft.images.encoder import Features
from evidraft.images.views import SUMMARY_WIDTH, TOKEN_WIDTH, TOKENS, Compressor, Views
from evidraft.parallel import batches

MOST_IN_MEMORY = 2**25  # bytes: some 5,000 views


class SpooledViews:
    """Stands in for the Views of many cases. The file has no name, and goes when the object or the program does."""

    def __init__(self, compressor: Compressor, cases: Sequence[Sequence[Features]]) -> None:
        self.counts = torch.tensor([len(views) for views in cases])
        self._device = compressor.summary.mean.device
        self._file = SpooledTemporaryFile(MOST_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._starts = [0]
        for batch in batches(cases, 256):
            views = compressor(batch)
            for summary, tokens, own in zip(views.summary.cpu(), views.tokens.cpu(), batch, strict=True):
                self._append(torch.cat([summary, tokens[: len(own)].flatten()]))

    def select(self, rows: Tensor) -> Views:
        records = pad_sequence([self._read(row) for row in rows.tolist()], batch_first=True).to(self._device)
        counts = self.counts[rows, None]
        most = int(counts.max())
        tokens = records[:, SUMMARY_WIDTH:].unflatten(1, (most, TOKENS, TOKEN_WIDTH))
        return Views(records[:, :SUMMARY_WIDTH], tokens, (torch.arange(most) < counts).to(self._device))

    def _append(self, record: Tensor) -> None:
        try:
            self._file.write(record.numpy().tobytes())
            self._file.flush()
        except OSError as error:
            with suppress(OSError):  # closing tries the same write again
                self._file.close()
            raise WorkspaceError(
                f"training cannot write its temporary file: {error.strerror}. Make room, or set TMPDIR to another disk"
            ) from None
        self._starts.append(self._file.tell())

    def _read(self, row: int) -> Tensor:
        start, end = self._starts[row : row + 2]
        self._file.seek(start)
        return torch.frombuffer(bytearray(self._file.read(end - start)), dtype=torch.float32)
