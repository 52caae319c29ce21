"""The application: the interface under /api/, and the page."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from importlib.metadata import version
from pathlib import Path

from fastapi import APIRouter, Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, JSONResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp, Receive, Scope, Send

from evidraft.errors import EvidraftError, NotFoundError, StaleError
from evidraft.web import case_routes, keyword_routes, learning_routes, review_routes, wording_routes
from evidraft.web.background import Background
from evidraft.web.bodies import Failure
from evidraft.web.context import Services
from evidraft.web.guard import Access, Guard
from evidraft.workspace import Workspace

PAGE = Path(__file__).parent / "page"
# Python would take them from the Windows registry, where .js is often plain text.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".html": "text/html"}
FAILURES = {
    400: "The host name is not the server's, or the body cannot be parsed.",
    401: "The token is missing or revoked.",
    403: "The request comes from another origin.",
    404: "There is no such case, view or version.",
    409: "The case has changed, or another reviewer holds it. Nothing was saved.",
    411: "The body's length is not stated.",
    413: "The body is over its limit: 1 MiB, or 512 MiB for an upload.",
    422: "The request cannot be carried out, for the reason in `detail`. Nothing was saved.",
}


def create_app(workspace: Workspace, access: Access, learn_every: int, encoder: str) -> FastAPI:
    for suffix, media_type in MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    desk = workspace.desk()
    background = Background(workspace.path, desk, learn_every, encoder)
    desk.curator.keywords()  # loads the model: a damaged one stops the start, and the first reviewer does not wait
    desk.statistics.overview()  # likewise for the worklist
    desk.completions.catch_up()

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        with background.running():
            yield

    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="evidraft",
        version=version("evidraft"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        exception_handlers={EvidraftError: _explain, RequestValidationError: _explain_invalid},
    )
    app.state.services = Services(workspace, desk, background)
    api = APIRouter(
        prefix="/api",
        dependencies=[Depends(HTTPBearer(auto_error=False))],  # it documents what Guard enforces
        responses={status: {"model": Failure, "description": text} for status, text in FAILURES.items()},
    )
    for routes in (case_routes, review_routes, keyword_routes, wording_routes, learning_routes):
        api.include_router(routes.router)
    app.include_router(api)
    app.add_api_route("/", lambda: FileResponse(PAGE / "index.html"), include_in_schema=False)
    app.mount("/page", StaticFiles(directory=PAGE))
    app.add_middleware(Guard, access=access, reviewers=workspace.reviewers())
    app.add_middleware(_ahead_of, background=background)
    return app


def _ahead_of(app: ASGIApp, background: Background) -> ASGIApp:
    async def served(scope: Scope, receive: Receive, send: Send) -> None:
        with background.giving_way() if scope["type"] == "http" else nullcontext():
            await app(scope, receive, send)

    return served


async def _explain(_: Request, error: EvidraftError) -> JSONResponse:
    status = 404 if isinstance(error, NotFoundError) else 409 if isinstance(error, StaleError) else 422
    return _failure(status, str(error))


async def _explain_invalid(_: Request, error: RequestValidationError) -> JSONResponse:
    first = error.errors()[0]
    return _failure(422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}")


def _failure(status: int, detail: str) -> JSONResponse:
    return JSONResponse({"detail": detail.encode(errors="replace").decode()}, status)
