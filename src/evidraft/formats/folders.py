"""Folders of images, and what the DICOM files among a case's images add to it."""

import os
from dataclasses import replace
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
    """Adds the headers' facts and, unless `patient` is given, their patient. Folders and multi-frame files are sampled.

    An image that cannot be read stays as it is, to be reported when it is decoded.
    """
    if all(view.suffix.lower() in PICTURE_SUFFIXES for view in case.images):
        return case
    from evidraft.formats.dicom.header import Header, agreed, read_header
    from evidraft.formats.dicom.studies import sample_views

    views, headers = list[Path](), dict[Path, Header]()
    for view in case.images:
        file, frame = file_and_frame(view)
        own, unreadable = dict[Path, Header](), []
        for path in _files_in(file) if os.path.isdir(file) else [file]:  # noqa: PTH112 (Path's raises for a long name)
            try:
                if is_dicom(path) and (header := read_header(path)):
                    own[path] = header
            except ImageError:
                unreadable.append(path)
        headers |= own
        one_study = len({(header.patient, header.uids.study) for header in own.values()}) == 1
        views += sample_views(own) + unreadable if one_study and not frame else [view]
    known = [headers.get(file_and_frame(view)[0]) for view in views]
    patient = patient or next((header.patient for header in known if header and header.patient), case.patient)
    facts = agreed(header.facts if header else () for header in known)
    return replace(case, patient=patient, images=tuple(views), header=facts or case.header)


def _files_in(folder: Path) -> list[Path]:
    """Hidden files and folders are left out: they are the system's thumbnails, forks and waste.

    A folder that cannot be listed stands among the files, so that it is reported.
    """
    found = list[Path]()
    for parent, folders, files in os.walk(folder, onerror=lambda error: found.append(Path(error.filename))):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found.extend(Path(parent, name) for name in files if not name.startswith("."))
    return sorted(found, key=lambda file: file.parts)
