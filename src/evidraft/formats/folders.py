"""Folders of images, and what the DICOM files among a case's images add to it."""

import os
from pathlib import Path

from evidraft.cases import Case, Problem
from evidraft.errors import ImageError, TableError
from evidraft.formats.intake import Intake, resolved
from evidraft.images.files import DICOM_SUFFIXES, PICTURE_SUFFIXES, file_and_frame, is_dicom


def read_folder(folder: Path) -> Intake:
    """Each picture is a case, and so is each DICOM study."""
    found, dicom = Intake(), []
    for file in _files_in(folder):
        name, suffix = file.relative_to(folder).as_posix(), file.suffix.lower()
        try:
            if suffix in PICTURE_SUFFIXES:
                found.cases.append(Case(name, images=(resolved(file),)))
            elif is_dicom(file):
                dicom.append(file)
            elif suffix in DICOM_SUFFIXES:
                found.problems.append(Problem(name, f"{file}: not a DICOM file, or one cut off in its first bytes"))
        except ImageError as error:
            found.problems.append(Problem(name, str(error)))
    if dicom:
        from evidraft.formats.dicom.studies import read_studies

        found.extend(read_studies(dicom, folder))
    if not (found.cases or found.problems or found.skipped):
        raise TableError(f"{folder}: the folder holds no PNG or JPEG image, nor TIFF or DICOM")
    return found


def with_headers(case: Case, patient: str = "") -> Case:
    """Adds the headers' facts and, unless `patient` is given, their patient. Folders and series become stacks.

    An image that cannot be read stays as it is, to be reported when it is decoded.
    """
    if all(view.suffix.lower() in PICTURE_SUFFIXES for view in case.images):
        return case
    from evidraft.formats.dicom.listed import with_studies

    files = {file_and_frame(view)[0] for view in case.images}
    folders = {file: _files_in(file) for file in files if os.path.isdir(file)}  # noqa: PTH112 (Path's may raise)
    return with_studies(case, patient, folders)


def _files_in(folder: Path) -> list[Path]:
    """Hidden files and folders are left out: they are the system's thumbnails, forks and waste.

    A folder that cannot be listed stands among the files, so that it is reported.
    """
    found = list[Path]()
    for parent, folders, files in os.walk(folder, onerror=lambda error: found.append(Path(error.filename))):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found.extend(Path(parent, name) for name in files if not name.startswith("."))
    return sorted(found, key=lambda file: file.parts)
