"""From image files to their features, through the cache."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from evidraft.errors import ImageError
from evidraft.images.cache import FeatureCache
from evidraft.images.encoder import Encoder, EncoderId, Features
from evidraft.images.pixels import file_digest, read_image


class Extractor:
    def __init__(self, encoder: EncoderId, cache_path: Path) -> None:
        self.encoder = Encoder(encoder)
        self._cache = FeatureCache(cache_path, encoder)

    def features(self, paths: Sequence[Path], digests: Sequence[str] = ()) -> list[Features | ImageError]:
        """Each file's features, or why it has none.

        Imported files come with their `digests`, and only their features are kept: an image that is merely drafted
        leaves no trace in the workspace.
        """
        found: dict[int, Features | ImageError] = {}
        resized: dict[int, Tensor] = {}
        for at, path in enumerate(paths):
            try:
                if cached := self._cache.get(digests[at] if digests else file_digest(path)):
                    found[at] = cached
                elif digests and file_digest(path) != digests[at]:
                    raise ImageError(f"{path}: the file has changed since it was imported")
                else:
                    resized[at] = self.encoder.resize(read_image(path))
            except ImageError as error:
                found[at] = error
        encoded = dict(zip(resized, self.encoder.encode(list(resized.values())), strict=True)) if resized else {}
        if digests:
            self._cache.put({digests[at]: features for at, features in encoded.items()})
        found |= encoded
        return [found[at] for at in range(len(paths))]
