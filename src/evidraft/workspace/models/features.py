"""The features of a workspace's cases."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from evidraft.cases import Case
from evidraft.errors import ImageError
from evidraft.images.encoder import EncoderId, Features
from evidraft.images.extraction import BATCH, Extractor, StoredView
from evidraft.images.pixels import fault_of
from evidraft.parallel import batches
from evidraft.progress import track
from evidraft.workspace.storage.cases import StoredCase
from evidraft.workspace.storage.folder import FEATURES


def extractor_for(encoder: EncoderId | None, workspace: Path) -> Extractor | None:
    return Extractor(encoder, workspace / FEATURES) if encoder else None


def views_of(
    cases: Sequence[Case], extractor: Extractor | None, digests: Sequence[str] = ()
) -> Iterator[list[Features] | ImageError]:
    """Each case's features, or what is wrong with its first bad image. With no extractor, images are only checked."""
    paths = [path for case in cases for path in case.images]
    found = iter(extractor.features(paths, digests) if extractor else map(fault_of, paths))
    for case in cases:
        views = [next(found) for _ in case.images]
        errors = [view for view in views if isinstance(view, ImageError)]
        yield errors[0] if errors else [view for view in views if isinstance(view, Features)]


def teaching_views(stored: Sequence[StoredCase], extractor: Extractor | None) -> Sequence[Sequence[Features]]:
    """StoredView cases' features stay on disk. Those of a table that is only evaluated are not kept there."""
    if extractor and all(len(item.digests) == len(item.case.images) for item in stored):
        return extractor.stored(_imported(stored))
    found = []
    for batch in track(batches([item.case for item in stored], BATCH), "Encoding images"):
        for views in views_of(batch, extractor):
            if isinstance(views, ImageError):
                raise views
            found.append(views)
    return found


def _imported(stored: Sequence[StoredCase]) -> list[list[StoredView]]:
    return [list(map(StoredView, item.case.images, item.digests)) for item in stored]


def encode_on(cluster: str, stored: Sequence[StoredCase], encoder: str, workspace: Path) -> None:
    """Has a cluster encode these cases' images."""
    if any(item.case.images for item in stored):
        Extractor(EncoderId.from_name(encoder), workspace / FEATURES).encode_on(cluster, _imported(stored))
