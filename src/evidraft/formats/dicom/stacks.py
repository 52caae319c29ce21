"""A study's images in the order of a viewer: series after series, each volume apart, and its slices by position."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from evidraft.formats.dicom.header import Header, Slice
from evidraft.images.files import view_of

_PROJECTIONS = ("CR", "DX", "MG", "IO", "PX")


class Volume(NamedTuple):
    name: str
    series: str
    views: list[Path]


class _Image(NamedTuple):
    view: Path
    header: Header
    slice: Slice


def views_in(file: Path, header: Header) -> list[Path]:
    return [view_of(file, n + 1) for n in range(len(header.slices))] if len(header.slices) > 1 else [file]


def volumes_of(headers: Mapping[Path, Header]) -> Iterator[Volume]:
    def order(file: Path) -> tuple[float, str, float, str, Path]:
        own = headers[file]
        return own.series_number, own.uids.series, own.number, own.uids.instance, file

    images = (
        _Image(view, headers[file], own)
        for file in sorted(headers, key=order)
        for view, own in zip(views_in(file, headers[file]), headers[file].slices, strict=True)
    )
    for series in _split(images, lambda image: (image.header.uids.series, image.header.series_number)):
        volumes = [volume for part in _split(series, _shape) for volume in _volumes(part)]
        first = series[0].header
        for name, volume in zip(_names(volumes), volumes, strict=True):
            yield Volume(name, f"{first.uids.series} {first.series_number}", [own.view for own in _ordered(volume)])


def _split(images: Iterable[_Image], key: Callable[[_Image], Hashable]) -> list[list[_Image]]:
    parts = defaultdict[Hashable, list[_Image]](list)
    for image in images:
        parts[key(image)].append(image)
    return list(parts.values())


def _shape(image: _Image) -> Hashable:
    """Each radiograph stands alone, and so does each loop. Slices go together where they lie in one plane."""
    header, normal = image.header, image.slice.normal
    if header.modality in _PROJECTIONS or (len(header.slices) > 1 and image.slice.depth is None):
        return id(header)
    return normal and (max(range(3), key=lambda axis: abs(normal[axis])), header.size)


def _volumes(images: list[_Image]) -> list[list[_Image]]:
    parts = _split(images, lambda image: image.slice.contrast)
    if _repeats(images) == 1 and 2 * len(parts) > len(images):  # a value that merely drifts from slice to slice
        return [images]
    return [volume for part in parts for volume in _passes(part)]


def _passes(images: list[_Image]) -> list[list[_Image]]:
    """Each time that the same places were imaged. One place that was imaged many times is a loop, and stays whole."""
    repeats = _repeats(images)
    if repeats in (1, len(images)) or not _is_parallel(images):
        return [images]
    for key in (lambda image: image.slice.time, lambda image: image.header.acquisition):
        parts = _split(images, key)
        if len(parts) == repeats and all(_repeats(part) == 1 for part in parts):
            return sorted(parts, key=lambda part: key(part[0]))
    seen = Counter[float | None]()

    def turn(image: _Image) -> int:
        seen[image.slice.depth] += 1
        return seen[image.slice.depth]

    return _split(sorted(images, key=lambda image: image.slice.time), turn)


def _repeats(images: Sequence[_Image]) -> int:
    return max(Counter(image.slice.depth for image in images).values())


def _is_parallel(images: Sequence[_Image]) -> bool:
    first = images[0].slice.normal or ()
    return all(
        own.depth is not None and sum(a * b for a, b in zip(own.normal or (), first, strict=True)) > 0.99
        for _, _, own in images
    )


def _ordered(images: list[_Image]) -> list[_Image]:
    """Slices that fan out, as through a spine's discs or around a projection, keep the order of their numbers."""
    return sorted(images, key=lambda own: (own.slice.depth, own.slice.time)) if _is_parallel(images) else images


def _names(volumes: Sequence[Sequence[_Image]]) -> Iterator[str]:
    """The series' own name, with what sets each volume apart."""
    firsts = [volume[0] for volume in volumes]
    shared = set.intersection(*(set(own.slice.contrast) for own in firsts))
    names = [", ".join([own.header.name, *(t for t in own.slice.contrast if t not in shared)]) for own in firsts]
    uses, seen = Counter(names), Counter[str]()
    for name in names:
        seen[name] += 1
        yield f"{name}, {seen[name]} of {uses[name]}" if uses[name] > 1 else name
