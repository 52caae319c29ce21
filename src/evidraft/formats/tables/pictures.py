"""Finding the files that a table names."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from evidraft.errors import TableError
from evidraft.formats.intake import resolved
from evidraft.images.files import DICOM_SUFFIXES, PICTURE_SUFFIXES, file_and_frame, view_of

Parts = tuple[str, ...]


def locate(names: Iterable[str], home: Path, folder: Path | None) -> dict[str, Path]:
    """Each name's file: in the user's `folder`, or else beside the table in `home` or in an images folder there.

    Within these folders a name may lack its leading folders and its extension, where it still fits one file alone. A
    file that is not found keeps its first place, to be reported when it is opened.
    """
    if folder and not os.path.isdir(folder):  # noqa: PTH112 (Path's raises for a long name)
        raise TableError(f"{folder}: the folder of images is not there")
    home = resolved(home)
    found, missing = dict[str, Path](), dict[str, Path]()
    for name in dict.fromkeys(names):
        path = Path(name.replace("\\", "/"))  # a table made on Windows
        path = path.expanduser() if name.startswith("~/") else path
        places = [(folder or home) / path]
        if not folder and path.parts[:1] == (home.name,):  # as CheXpert's start with the table's own folder
            places.append(home.parent / path)
        there = next((place for place in places if os.path.lexists(file_and_frame(place)[0])), None)
        found[name] = resolved(there or places[0])
        if not there and path.name:
            missing[name] = path
    if missing:
        folders = (
            [folder] if folder else [own for own in sorted(home.glob("*")) if own.name.lower().startswith("images")]
        )
        found |= _searched(missing, folders, set(found.values()), is_chosen=bool(folder))
    return found


def _searched(missing: dict[str, Path], folders: list[Path], taken: set[Path], is_chosen: bool) -> dict[str, Path]:
    """As when the images have moved, a folder that the user chose, or one that a path names, stands for its start."""
    wanted = {name: _folded(file_and_frame(path)[0]) for name, path in missing.items()}
    ends, wholes = _index(folders, {parts[-1] for parts in wanted.values()})
    found, moved, own_names = dict[str, Path](), dict[str, Path](), {folder.name.casefold() for folder in folders}
    for name, parts in wanted.items():
        into, files = found, ends.get(parts)
        if not files:
            starts = (at for at in range(1, len(parts)) if is_chosen or parts[at - 1] in own_names)
            into, files = moved, next(filter(None, (wholes.get(parts[at:]) for at in starts)), None)
        if files and len(files) == 1:
            into[name] = resolved(view_of(Path(files[0]), file_and_frame(missing[name])[1]))
    # Two patients' view1.png must not both become the one that is there.
    claims = Counter([*moved.values(), *found.values(), *taken])
    return found | {name: file for name, file in moved.items() if claims[file] == 1}


def _index(folders: list[Path], names: set[str]) -> tuple[dict[Parts, list[str]], dict[Parts, list[str]]]:
    """The files with these names, by each end of their paths, and by their whole paths within their folder."""
    ends, wholes = defaultdict[Parts, list[str]](list), defaultdict[Parts, list[str]](list)
    for folder in folders:
        for parent, inner, files in os.walk(folder):
            inner[:] = [name for name in inner if not name.startswith(".")]
            above = _folded(Path(parent).relative_to(folder))
            for file in (*files, *inner):  # a folder may hold a DICOM study
                stem, suffix = os.path.splitext(file.casefold())  # noqa: PTH122 (a Path for each file is slow)
                forms = {stem + suffix, stem} if suffix in PICTURE_SUFFIXES + DICOM_SUFFIXES else {stem + suffix}
                for parts in ((*above, form) for form in forms & names):
                    wholes[parts].append(f"{parent}/{file}")
                    for at in range(len(parts) + 1):
                        ends[(folder.name.casefold(), *parts)[at:]].append(f"{parent}/{file}")
    return ends, wholes


def _folded(path: Path) -> Parts:
    """Without case, which a table made on Windows or macOS need not keep."""
    return PurePosixPath(path.as_posix().casefold()).parts


def names_of(files: Iterable[Path]) -> dict[Path, str]:
    """Each file's name or, for those that share one, as much of the path as tells them all apart."""
    files = dict.fromkeys(files)
    uses = Counter(file.name for file in files)
    levels = zip(*(file.parts for file in files if uses[file.name] > 1), strict=False)
    common = next((at for at, names in enumerate(levels) if len(set(names)) > 1), 0)
    return {file: "/".join(file.parts[common:]) if uses[file.name] > 1 else file.name for file in files}
