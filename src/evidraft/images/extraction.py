"""From image files to their features, through the cache."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from PIL import Image
from pydantic import TypeAdapter
from torch import Tensor

from evidraft.cluster import spread
from evidraft.errors import ImageError
from evidraft.images.cache import FeatureCache, packed, unpacked
from evidraft.images.encoder import Encoder, EncoderId, Features
from evidraft.images.encoder.patches import Patches
from evidraft.images.pixels import file_digest, read_shown
from evidraft.images.stored import CHANGED, StoredView
from evidraft.parallel import batches, in_threads
from evidraft.progress import track

BATCH = 32
RECENT = 4096  # views whose features stay in memory: about 120 MB with the default encoder

_Parts = dict[str, Features]  # of one view, by each encoder's key
_PACKED = TypeAdapter(
    dict[str, dict[str, bytes]], config={"defer_build": True, "ser_json_bytes": "base64", "val_json_bytes": "base64"}
)


class StoredViews(Sequence[Features]):
    """One case's features, which are read from disk when they are used."""

    def __init__(self, views: Sequence[StoredView], read: Callable[[StoredView], Features]) -> None:
        self._views, self._read = views, read

    def __len__(self) -> int:
        return len(self._views)

    def __getitem__(self, at: Any) -> Any:
        return StoredViews(self._views[at], self._read) if isinstance(at, slice) else self._read(self._views[at])


class _StoredPatches(Mapping[str, Patches]):
    """They are ten times the size of a view's other features, and most readers of those never ask for them."""

    def __init__(self, lenses: Sequence[str], read: Callable[[str], Features]) -> None:
        self._lenses, self._read = lenses, read

    def __len__(self) -> int:
        return len(self._lenses)

    def __iter__(self) -> Iterator[str]:
        return iter(self._lenses)

    def __getitem__(self, lens: str) -> Patches:
        return self._read(lens).patches[lens]


class Extractor:
    """A view's features are those of the first encoder, with the patches of every lens. A file is decoded once."""

    def __init__(self, encoders: Sequence[EncoderId], cache_path: Path | None) -> None:
        """With no `cache_path` it keeps nothing."""
        self.identities = tuple(encoders)
        self._encoders = {own.key: Encoder(own) for own in encoders}
        self._caches = {own.key: FeatureCache(cache_path, own) for own in encoders} if cache_path else {}

    def load(self) -> None:
        for encoder in self._encoders.values():
            encoder.resize(Image.new("RGB", (1, 1)))

    def features(self, paths: Sequence[Path], digests: Sequence[str] = ()) -> list[Features | ImageError]:
        """Each file's features, or why it has none.

        Stored files come with their `digests`, and only their features are kept: an image that is merely drafted
        leaves no trace in the workspace.
        """
        shares = (slice(start, start + BATCH) for start in range(0, len(paths), BATCH))
        found = (parts for share in shares for parts in self._parts(paths[share], digests[share]))
        return [parts if isinstance(parts, ImageError) else _joined(parts) for parts in found]

    def by_digest(self, views: Sequence[StoredView]) -> dict[str, Features | ImageError]:
        digests = [view.digest for view in views]
        return dict(zip(digests, self.features([view.path for view in views], digests), strict=True))

    def unencoded(self, digests: Collection[str]) -> set[str]:
        return set().union(*(own.lacking(digests) for own in self._caches.values())) if self._caches else {*digests}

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
        lenses = [own.key for own in self.identities if own.side]

        @lru_cache(RECENT)
        def read(view: StoredView) -> Features:
            patches = _StoredPatches(lenses, partial(self._required, view))
            return self._required(view, self.identities[0].key)._replace(patches=patches)

        return [StoredViews(views, read) for views in cases]

    def encode_on(self, cluster: str, cases: Sequence[Sequence[StoredView]]) -> None:
        """Fills the cache from a Ray cluster. An image that a worker cannot read stays missing."""
        if jobs := self._missing(cases):
            done = spread(partial(_remote_encoder, self.identities), jobs, cluster)
            for _, content in zip(track(jobs, "Encoding images"), done, strict=True):
                for key, views in _PACKED.validate_json(content).items():
                    self._caches[key].put({d: own for d in views if (own := unpacked(views[d], key))})

    def _parts(self, paths: Sequence[Path], digests: Sequence[str]) -> list[_Parts | ImageError]:
        found: list[Any] = self._cached(digests) or [{} for _ in paths]
        missing = [at for at, parts in enumerate(found) if len(parts) < len(self._encoders)]
        prepared = in_threads(lambda at: self._prepare(paths[at], digests[at] if digests else None, found[at]), missing)
        for at, outcome in zip(missing, prepared, strict=True):
            found[at] = outcome
        readable = [at for at in missing if not isinstance(found[at], ImageError)]
        for key, encoder in self._encoders.items():
            if resized := [at for at in readable if isinstance(found[at][key], Tensor)]:
                for at, features in zip(resized, encoder.encode([found[at][key] for at in resized]), strict=True):
                    found[at][key] = features
                if self._caches and digests:
                    self._caches[key].put({digests[at]: found[at][key] for at in resized})
        return found

    def _cached(self, digests: Sequence[str]) -> list[_Parts]:
        held = {key: own.get(digests) for key, own in self._caches.items() if digests}
        return [{key: own[digest] for key, own in held.items() if digest in own} for digest in digests]

    def _missing(self, cases: Sequence[Sequence[StoredView]]) -> list[Sequence[StoredView]]:
        unencoded, missing = self.unencoded([v.digest for views in cases for v in views]), dict[str, StoredView]()
        for view in (view for views in cases for view in views if view.digest in unencoded):
            if view.digest not in missing or missing[view.digest].fault():  # a copy of a lost file serves as well
                missing[view.digest] = view
        return batches(list(missing.values()), BATCH)

    def _required(self, view: StoredView, key: str) -> Features:
        if key in self._caches and (cached := self._caches[key].get([view.digest])):
            return cached[view.digest]
        [found] = self._parts([view.path], [view.digest])
        if isinstance(found, ImageError):
            raise found
        return found[key]

    def _prepare(
        self, path: Path, imported_as: str | None, cached: _Parts
    ) -> dict[str, Features | Tensor] | ImageError:
        """For each encoder the features if the cache has them, or else the picture as that encoder takes it."""
        try:
            digest = file_digest(path)
            if imported_as not in (None, digest):
                raise ImageError(f"{path}: {CHANGED}")
            known, picture = cached if imported_as else self._cached([digest])[0], cache(partial(read_shown, path))
            return {key: known.get(key) or encoder.resize(picture()) for key, encoder in self._encoders.items()}
        except ImageError as error:
            return ImageError(str(error))  # its traceback would keep the pixels in memory


def _joined(parts: _Parts) -> Features:
    patches = {lens: own for part in parts.values() for lens, own in part.patches.items()}
    return next(iter(parts.values()))._replace(patches=patches)


def _remote_encoder(identities: Sequence[EncoderId]) -> Callable[[Sequence[StoredView]], bytes]:
    extractor = Extractor(identities, None)

    def encode(views: Sequence[StoredView]) -> bytes:
        digests = [view.digest for view in views]
        found = zip(digests, extractor._parts([view.path for view in views], digests), strict=True)
        good = {digest: parts for digest, parts in found if not isinstance(parts, ImageError)}
        return _PACKED.dump_json({own.key: {d: packed(good[d][own.key]) for d in good} for own in identities})

    return encode
