"""What every request passes before its body is read: host, origin, token and size."""

import secrets
from collections.abc import Collection
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from evidraft.web import limits
from evidraft.workspace.reviewers import Reviewers

LOOPBACK = ("localhost", "127.0.0.1", "::1")
UPLOADS = "/api/uploads"
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",  # the cookie goes to this host's other ports too
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


@dataclass(frozen=True)
class Access:
    owner: str  # the reviewer who started the server
    token: str  # theirs, which ends with the server
    hosts: Collection[str] = LOOPBACK


class Guard:
    def __init__(self, app: ASGIApp, access: Access, reviewers: Reviewers) -> None:
        self._app, self._access, self._reviewers = app, access, reviewers

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        own_answer = await run_in_threadpool(self._inspect, Request(scope))
        return await (own_answer or self._app)(scope, receive, send_guarded)

    def _inspect(self, request: Request) -> Response | None:
        host, path = request.headers.get("host", "").lower(), request.scope["path"]
        try:
            address = urlsplit(f"//{host}")
            cookie = f"evidraft-{address.port or 0}"
        except ValueError:
            return _refusal(400, "the Host header is malformed")
        if address.hostname not in self._access.hosts:
            return _refusal(400, "the server does not answer to this host name: see --allow-host")
        if request.headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return _refusal(403, "requests from another origin are refused")
        if path == "/" and "token" in request.query_params:
            return self._sign_in(request, cookie)
        if not path.startswith("/api/"):
            return _oversized(request, 0)
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        request.state.reviewer = self._reviewer(
            bearer if scheme.lower() == "bearer" else request.cookies.get(cookie, "")
        )
        if request.state.reviewer is None:
            return _refusal(401, "the token is missing or revoked: open the address that `evidraft serve` printed")
        return _oversized(request, limits.UPLOAD_BYTES if path == UPLOADS else limits.JSON_BYTES)

    def _sign_in(self, request: Request, cookie: str) -> Response:
        """The token moves to a cookie, and out of the address bar."""
        token = request.query_params["token"]
        if self._reviewer(token) is None:
            return _refusal(401, "this token is wrong or revoked, or its server has been restarted")
        response = RedirectResponse("/", 303)
        response.set_cookie(cookie, token, httponly=True, samesite="strict", secure=request.url.scheme == "https")
        return response

    def _reviewer(self, token: str) -> str | None:
        if secrets.compare_digest(token.encode(errors="replace"), self._access.token.encode()):
            return self._access.owner
        return self._reviewers.named_by(token)


def _oversized(request: Request, most: int) -> Response | None:
    if "transfer-encoding" in request.headers:
        return _refusal(411, "a request with a body needs a Content-Length")
    if int(request.headers.get("content-length", 0)) > most:
        return _refusal(413, f"the request is over the limit of {most // 2**20} MiB")
    return None


def _refusal(status: int, detail: str) -> Response:
    return JSONResponse({"detail": detail}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
