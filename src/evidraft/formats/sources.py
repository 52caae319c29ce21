"""Whatever a user may name as cases: a table, an image or a folder of images."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

from evidraft.cases import Case
from evidraft.errors import TableError
from evidraft.formats.tables import TABLE_SUFFIXES, read_cases

IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")

Source = str | PathLike[str] | Case
Sources = Source | Iterable[Source]


def read_sources(sources: Sources) -> list[Case]:
    several = [sources] if isinstance(sources, str | PathLike | Case) else sources
    return [case for source in several for case in ([source] if isinstance(source, Case) else _read(Path(source)))]


def _read(path: Path) -> list[Case]:
    if path.is_dir():
        images = [
            p for p in sorted(path.rglob("*")) if p.suffix.lower() in IMAGE_SUFFIXES and not p.name.startswith(".")
        ]
        if not images:
            raise TableError(f"{path}: the folder holds no PNG or JPEG image")
        return [Case(image.relative_to(path).as_posix(), images=(image.resolve(),)) for image in images]
    if path.suffix.lower() in TABLE_SUFFIXES:
        return read_cases(path)
    return [Case(path.name, images=(path.resolve(),))]
