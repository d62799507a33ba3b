"""Reject cross-origin and oversized requests before they reach a worker."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from http import HTTPStatus

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

MAX_BODY_BYTES = 64_000_000
BODY_LIMIT_MESSAGE = f"too large: the limit is {MAX_BODY_BYTES // 1_000_000} MB a request"
MAX_BUFFERED_BYTES = 2_000_000_000  # total size of the request bodies in one queue
# Any port is accepted, because an SSH tunnel may forward from a different one.
_LOOPBACK_HOST_REGEX = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]+)?")


@dataclass(frozen=True)
class SameOriginMiddleware:
    """Respond with 403 to requests that another web site makes through the user's browser.

    The Host check prevents DNS rebinding, and the Origin check cross-site request forgery.
    """

    app: ASGIApp

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        message = _find_origin_error(Headers(scope=scope)) if scope["type"] == "http" else None
        if message:
            response = JSONResponse({"error": message}, status_code=HTTPStatus.FORBIDDEN)
            await response(scope, receive, send)
        else:
            await self.app(scope, receive, send)


def _find_origin_error(headers: Headers) -> str | None:
    """Return the error message for a disallowed Host or Origin header, or None."""
    host = headers.get("host", "").lower()
    if not _LOOPBACK_HOST_REGEX.fullmatch(host):
        return "the Host must be 127.0.0.1 or localhost"
    if any(origin != f"http://{host}" for origin in headers.getlist("origin")):
        return "requests from the pages of another Origin are refused"
    return None


@dataclass
class BodyBudget:
    """Limits the memory of request bodies. It counts received bytes, so idle clients cost none."""

    buffered_bytes: int = 0

    @asynccontextmanager
    async def read_body(self, request: Request) -> AsyncIterator[bytes]:
        """Yield the body, which counts against MAX_BUFFERED_BYTES until the context exits.

        Raises HTTPException. If Content-Length exceeds MAX_BODY_BYTES, the body is not read at all.
        """
        if int(request.headers.get("content-length", 0)) > MAX_BODY_BYTES:
            raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, BODY_LIMIT_MESSAGE)
        chunks = []
        byte_count = 0
        try:
            async for chunk in request.stream():
                chunks.append(chunk)
                byte_count += len(chunk)
                self.buffered_bytes += len(chunk)
                if byte_count > MAX_BODY_BYTES:
                    raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, BODY_LIMIT_MESSAGE)
                if self.buffered_bytes > MAX_BUFFERED_BYTES:
                    raise HTTPException(
                        HTTPStatus.SERVICE_UNAVAILABLE, "the request queue is full: retry later"
                    )
            body = b"".join(chunks)
            chunks.clear()
            yield body
        finally:
            self.buffered_bytes -= byte_count
