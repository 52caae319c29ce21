"""Finding cases, adding them, and their pictures."""

import io
import math
from typing import Annotated

import numpy as np
from fastapi import APIRouter, File, Query, Response, UploadFile
from PIL import Image

from evidraft.images.geometry import Geometry, read_geometry
from evidraft.images.grey import Grey
from evidraft.images.pixels import read_grey, read_shown
from evidraft.web import limits
from evidraft.web.bodies import SearchBody
from evidraft.web.context import Ref, Reviewer, Served
from evidraft.workspace.review.worklist import Entry, Found
from evidraft.workspace.uploading import Uploaded

LONGEST_SIDE = 4096  # pixels that are sent to the page

router = APIRouter(tags=["cases"])


@router.get("/cases")
def list_cases(
    served: Served,
    reviewer: Reviewer,
    signed: bool | None = None,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int | None, Query(ge=0, description="Without it, every case is listed.")] = None,
) -> list[Entry]:
    """Unsigned cases, most informative first; then signed ones, latest first."""
    return served.desk.worklist.find(reviewer, signed, "", offset, limit).cases


@router.post("/search")
def search(served: Served, reviewer: Reviewer, body: SearchBody) -> Found:
    """A page of the cases whose id, patient or report has every word. It is a POST so that no address holds them."""
    return served.desk.worklist.find(reviewer, body.signed, body.text, body.offset, body.limit)


@router.post("/uploads")
def upload(served: Served, files: Annotated[list[UploadFile], File(max_length=limits.UPLOAD_FILES)]) -> Uploaded:
    """Each picture becomes a case, and so does each DICOM study. At most 512 MiB and 1,000 files at once."""
    uploaded = served.workspace.upload([(file.filename or "", file.file) for file in files])
    served.background.look_now()
    return uploaded


@router.get("/cases/{ref}/views/{view}", response_class=Response, responses={200: {"content": {"image/png": {}}}})
def picture(
    served: Served, ref: Ref, view: int, size: Annotated[int, Query(ge=16, le=LONGEST_SIDE)] = LONGEST_SIDE
) -> Response:
    """A view, counted from 0, in its default window and at most `size` pixels wide and high."""
    image, encoded = read_shown(served.desk.worklist.view(ref, view)), io.BytesIO()
    image.thumbnail((size, size))
    image.info.clear()
    image.save(encoded, "PNG", compress_level=1)
    return Response(encoded.getvalue(), media_type="image/png")


@router.get(
    "/cases/{ref}/views/{view}/values",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}, 204: {"description": "The view is in colour."}},
)
def values(served: Served, ref: Ref, view: int) -> Response:
    """Grey values at full depth, for window/level, as little-endian float32.

    The first six are the columns, the rows, the window's center and width, and whether it is sigmoid and inverted.
    """
    grey = read_grey(served.desk.worklist.view(ref, view))
    return Response(_packed(grey), media_type="application/octet-stream") if grey else Response(None, 204)


@router.get("/cases/{ref}/views/{view}/geometry")
def geometry(served: Served, ref: Ref, view: int) -> Geometry:
    """The size of a view's pixels, and the patient's directions at its edges, as far as its header tells."""
    return read_geometry(served.desk.worklist.view(ref, view))


def _packed(grey: Grey) -> bytes:
    image = Image.fromarray(grey.values.astype(np.float32)).reduce(math.ceil(max(grey.values.shape) / LONGEST_SIDE))
    head = [*image.size, grey.window.center, grey.window.width, grey.window.sigmoid, grey.inverted]
    return np.array(head, "<f4").tobytes() + np.asarray(image, "<f4").tobytes()
