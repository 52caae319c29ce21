import shutil

import pytest
import torch

from evidraft.errors import ImageError
from evidraft.images import spool
from evidraft.images.encoder import EncoderId, Features
from evidraft.images.extraction import Extractor
from evidraft.images.pixels import file_digest
from evidraft.images.stored import StoredView
from evidraft.images.views import Compressor


@pytest.mark.parametrize("most_in_memory", [1, 2**25])
def test_spooled_views_are_the_compressors_own(monkeypatch, most_in_memory):
    monkeypatch.setattr("evidraft.spool.MOST_IN_MEMORY", most_in_memory)
    torch.manual_seed(0)
    cases = [[Features(torch.randn(6), torch.randn(4), torch.randn(16, 5)) for _ in range(n % 4)] for n in range(300)]
    compressor = Compressor(6, 4, 5)
    compressor.fit([view for views in cases for view in views])
    spooled, whole = spool.SpooledViews(compressor, cases), compressor(cases)
    for rows in map(torch.tensor, ([299, 0, 1, 258], [4, 0], [5])):
        torch.testing.assert_close(vars(spooled.select(rows)), vars(whole.select(rows)))


def test_stored_views_outlive_their_cache_but_not_their_files(tmp_path, phantoms, quick_settings):
    files = [shutil.copy(case.images[0], tmp_path / f"{n}.png") for n, case in enumerate(phantoms[:2])]
    extractor = Extractor([EncoderId.from_name(quick_settings.encoder)], tmp_path / "features.sqlite")
    [views, none] = extractor.stored([[StoredView(file, file_digest(file)) for file in files], []])
    expected = extractor.features(files)
    (tmp_path / "features.sqlite").unlink()
    assert (len(views), len(none)) == (2, 0)
    torch.testing.assert_close(views[0], expected[0], atol=0.1, rtol=0.05)
    files[1].write_bytes(b"changed")
    with pytest.raises(ImageError, match="has changed since it was imported"):
        views[1]
