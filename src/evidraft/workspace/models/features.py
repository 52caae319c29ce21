"""The features of a workspace's cases: of those views that the model sees."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from evidraft.cases import Case, Problem
from evidraft.errors import ImageError
from evidraft.images.encoder import EncoderId, Features
from evidraft.images.extraction import BATCH, Extractor
from evidraft.images.pixels import fault_of
from evidraft.images.sampling import sampled
from evidraft.images.stored import FileState, StoredView
from evidraft.parallel import batches
from evidraft.progress import track
from evidraft.workspace.storage.cases import StoredCase
from evidraft.workspace.storage.folder import FEATURES, MODELS


def extractor_for(encoders: Sequence[EncoderId], workspace: Path, cached: bool = True) -> Extractor | None:
    located = [encoder.within(workspace / MODELS) for encoder in encoders]
    return Extractor(located, workspace / FEATURES if cached else None) if encoders else None


def views_of(
    cases: Sequence[Case], extractor: Extractor | None, digests: Sequence[str] = ()
) -> Iterator[list[Features] | ImageError]:
    """Each case's features, or what is wrong with its first bad image. With no extractor, images are only checked.

    Stored cases come with the `digests` of their sampled views.
    """
    seen = [sampled(case).images for case in cases]
    paths = [path for own in seen for path in own]
    found = iter(extractor.features(paths, digests) if extractor else map(fault_of, paths))
    for own in seen:
        views = [next(found) for _ in own]
        errors = [view for view in views if isinstance(view, ImageError)]
        yield errors[0] if errors else [view for view in views if isinstance(view, Features)]


def teaching_views(stored: Sequence[StoredCase], extractor: Extractor | None) -> Sequence[Sequence[Features]]:
    """Stored cases' features stay on disk. Those of a table that is only evaluated are not kept there."""
    if extractor and all(len(item.digests) == len(item.case.images) for item in stored):
        return extractor.stored(_imported(stored))
    found = []
    for batch in track(batches([item.case for item in stored], BATCH), "Encoding images"):
        for views in views_of(batch, extractor):
            if isinstance(views, ImageError):
                raise views
            found.append(views)
    return found


def with_usable_images(stored: Sequence[StoredCase], extractor: Extractor) -> tuple[list[StoredCase], list[Problem]]:
    """Encodes the cases. One with a bad view keeps its text and loses all its views, as its labels may be of that one.

    A missing file whose features are still kept does no harm, so that an archive that is offline unlearns nothing.
    """
    seen, usable, problems = _imported(stored), [], []
    failed = extractor.encode(seen)
    for item, views in zip(stored, seen, strict=True):
        states = {view: state for view in views if (state := view.state()) != FileState.SAME}
        bad = next((view for view in views if view.digest in failed or states.get(view) == FileState.CHANGED), None)
        if bad:
            cause = bad.fault() or failed.get(bad.digest)
            problems.append(Problem(item.case.id, f"{cause}. The case's images were passed over"))
            item = replace(item, case=replace(item.case, images=()), digests=(), uids=(), stamps=())
        elif states:
            problems.append(Problem(item.case.id, f"{next(iter(states)).fault()}. Its features from before were used"))
        usable.append(item)
    return usable, problems


def _imported(stored: Sequence[StoredCase]) -> list[list[StoredView]]:
    return [item.sampled().views for item in stored]


def encode_on(cluster: str, stored: Sequence[StoredCase], encoders: Sequence[EncoderId], workspace: Path) -> None:
    """Has a cluster encode these cases' images."""
    if extractor := extractor_for(encoders, workspace):
        extractor.encode_on(cluster, _imported(stored))
