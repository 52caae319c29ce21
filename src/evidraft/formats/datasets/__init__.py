"""Public data sets, as their publishers lay them out. Each reader returns None for a path that is not its own."""

from dataclasses import replace
from pathlib import Path

from evidraft.errors import TableError
from evidraft.formats.datasets import imageclef, iu_xray, medpix, mimic, peir
from evidraft.formats.intake import Intake
from evidraft.formats.tables.pictures import locate

_READERS = {
    "IU X-Ray (R2Gen's split)": iu_xray.read_r2gen,
    "IU X-Ray (Kaggle tables)": iu_xray.read_kaggle,
    "IU X-Ray (Open-i XML)": iu_xray.read_open_i,
    "PEIR Gross": peir.read,
    "MIMIC-CXR-JPG": mimic.read,
    "ImageCLEFmedical or ROCOv2": imageclef.read,
    "MedPix 2.0": medpix.read,
}


def read_dataset(path: Path, images: Path | None = None) -> Intake | None:
    """`path` is the data set's folder, or its main file. `images` is the folder of its images, if that is elsewhere."""
    for name, reader in _READERS.items():
        try:
            found = reader(path)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            fault = f"{error} is missing" if isinstance(error, KeyError) else "an entry has another form"
            raise TableError(f"{path} looks like {name}, but is not as published: {fault}") from None
        except OSError as error:
            raise TableError(f"{error.filename or path}: {error.strerror}") from None
        if found:
            found.notes.append(f"{path} was read as {name}")
            if images:
                files = locate((str(view) for case in found.cases for view in case.images), path, images)
                found.cases = [replace(c, images=tuple(files[str(view)] for view in c.images)) for c in found.cases]
            if not any(image.exists() for case in found.cases for image in case.images):
                found.cases = [replace(case, images=()) for case in found.cases]
                found.notes.append(
                    "none of its images is there, so its cases are text alone; --images FOLDER says where they are"
                )
            return found
    return None
