"""From image files to their features, through the cache."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from safetensors.torch import load, save
from torch import Tensor

from evidraft.cluster import spread
from evidraft.errors import ImageError
from evidraft.images.cache import FeatureCache
from evidraft.images.encoder import Encoder, EncoderId, Features
from evidraft.images.pixels import file_digest, read_shown
from evidraft.images.stored import CHANGED, StoredView
from evidraft.parallel import batches, in_threads
from evidraft.progress import track

BATCH = 32
RECENT = 4096  # views whose features stay in memory: about 120 MB with the default encoder


class StoredViews(Sequence[Features]):
    """One case's features, which are read from disk when they are used."""

    def __init__(self, views: Sequence[StoredView], read: Callable[[StoredView], Features]) -> None:
        self._views, self._read = views, read

    def __len__(self) -> int:
        return len(self._views)

    def __getitem__(self, at: Any) -> Any:
        return StoredViews(self._views[at], self._read) if isinstance(at, slice) else self._read(self._views[at])


class Extractor:
    def __init__(self, encoder: EncoderId, cache_path: Path | None) -> None:
        """With no `cache_path` it keeps nothing."""
        self.encoder = Encoder(encoder)
        self._cache = FeatureCache(cache_path, encoder) if cache_path else None

    def features(self, paths: Sequence[Path], digests: Sequence[str] = ()) -> list[Features | ImageError]:
        """Each file's features, or why it has none.

        Stored files come with their `digests`, and only their features are kept: an image that is merely drafted
        leaves no trace in the workspace.
        """
        cached = self._cache.get(digests) if self._cache and digests else {}
        found: list[Any] = [cached.get(digest) for digest in digests] or [None] * len(paths)
        missing = [at for at, features in enumerate(found) if features is None]
        prepared = in_threads(lambda at: self._prepare(paths[at], digests[at] if digests else None), missing)
        for at, outcome in zip(missing, prepared, strict=True):
            found[at] = outcome
        if resized := [at for at in missing if isinstance(found[at], Tensor)]:
            for at, features in zip(resized, self.encoder.encode([found[at] for at in resized]), strict=True):
                found[at] = features
            if self._cache and digests:
                self._cache.put({digests[at]: found[at] for at in resized})
        return found

    def by_digest(self, views: Sequence[StoredView]) -> dict[str, Features | ImageError]:
        digests = [view.digest for view in views]
        return dict(zip(digests, self.features([view.path for view in views], digests), strict=True))

    def encode(self, cases: Sequence[Sequence[StoredView]]) -> dict[str, ImageError]:
        """Fills the cache batch by batch, so that an interrupted run loses one batch at most. Gives what failed."""
        failed = dict[str, ImageError]()
        for batch in track(self._missing(cases), "Encoding images"):
            failed |= {digest: own for digest, own in self.by_digest(batch).items() if isinstance(own, ImageError)}
        return failed

    def stored(self, cases: Sequence[Sequence[StoredView]]) -> list[StoredViews]:
        """Raises ImageError for the first view that can be neither found in the cache nor encoded."""
        for error in self.encode(cases).values():
            raise error
        read = lru_cache(RECENT)(self._required)
        return [StoredViews(views, read) for views in cases]

    def encode_on(self, cluster: str, cases: Sequence[Sequence[StoredView]]) -> None:
        """Fills the cache from a Ray cluster. An image that a worker cannot read stays missing."""
        if self._cache and (jobs := self._missing(cases)):
            start = partial(_remote_encoder, self.encoder.identity)
            for _, packed in zip(track(jobs, "Encoding images"), spread(start, jobs, cluster), strict=True):
                self._cache.put(_unpacked(packed))

    def _missing(self, cases: Sequence[Sequence[StoredView]]) -> list[Sequence[StoredView]]:
        cached = self._cache.digests() if self._cache else set()
        missing = dict[str, StoredView]()
        for view in (view for views in cases for view in views if view.digest not in cached):
            if view.digest not in missing or missing[view.digest].fault():  # a copy of a lost file serves as well
                missing[view.digest] = view
        return batches(list(missing.values()), BATCH)

    def _required(self, view: StoredView) -> Features:
        found = self.by_digest([view])[view.digest]
        if isinstance(found, ImageError):
            raise found
        return found

    def _prepare(self, path: Path, imported_as: str | None) -> Features | Tensor | ImageError:
        """The features if the cache has them, or else the picture as the encoder takes it."""
        try:
            digest = file_digest(path)
            if imported_as not in (None, digest):
                raise ImageError(f"{path}: {CHANGED}")
            if self._cache and not imported_as and (cached := self._cache.get([digest])):
                return cached[digest]
            return self.encoder.resize(read_shown(path))
        except ImageError as error:
            return ImageError(str(error))  # its traceback would keep the pixels in memory


def _remote_encoder(identity: EncoderId) -> Callable[[Sequence[StoredView]], bytes]:
    extractor = Extractor(identity, None)

    def encode(views: Sequence[StoredView]) -> bytes:
        good = {digest: own for digest, own in extractor.by_digest(views).items() if isinstance(own, Features)}
        return save({f"{digest} {name}": part for digest in good for name, part in good[digest]._asdict().items()})

    return encode


def _unpacked(packed: bytes) -> dict[str, Features]:
    parts = load(packed)
    digests = {key.split()[0] for key in parts}
    return {digest: Features(*(parts[f"{digest} {name}"] for name in Features._fields)) for digest in digests}
