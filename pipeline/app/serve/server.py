"""The server's routes, and the loopback socket that it listens on."""

import os
import socket
from base64 import b64encode
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from recognize.pipeline.app.debug.serialization import INSPECTOR_ASSETS, LEGEND_DATA, VIEWER_ASSETS
from recognize.pipeline.app.serve import (
    read_handlers,
    request_guards,
    template_drafts,
    template_previews,
)
from recognize.pipeline.app.serve.connections import IdleTimeoutProtocol
from recognize.pipeline.app.serve.dispatcher import RequestDispatcher, RequestHandler
from recognize.pipeline.errors import UsageError
from recognize.pipeline.output.drawing.html import Asset, build_html_page

HOST = "127.0.0.1"
_PACKAGE = "recognize.pipeline.app.serve"
_RESPONSE_HEADERS = [("cache-control", "no-store"), ("x-frame-options", "DENY")]
_SHUTDOWN_TIMEOUT_SECONDS = 2

# A page's scripts are concatenated in this order, and share one global scope.
_SHARED_ASSETS = "serve.css", "serve.js"
_TRY_PAGE_ASSETS: Sequence[Asset] = (
    *INSPECTOR_ASSETS,
    *_SHARED_ASSETS,
    "pad.js",
    "camera.js",
    "try.js",
)
_TEMPLATE_PAGE_ASSETS: Sequence[Asset] = (
    *VIEWER_ASSETS,
    *_SHARED_ASSETS,
    "draft.js",
    "boxes.js",
    "box_editing.js",
    "tables.js",
    "editor.js",
    "table_editor.js",
    "copies.js",
    "opening.js",
    "template.js",
)


def run_server(port: int, model: str, on_ready: Callable[[str], None]) -> None:
    """Serve on `port` (0 for any free one) until interrupted.

    `on_ready` is called with the server's URL once `model` is loaded and requests are accepted.
    """
    listener = _create_listener(port)
    dispatcher = RequestDispatcher()
    config = uvicorn.Config(
        _create_application(model, dispatcher),
        log_level="warning",
        headers=_RESPONSE_HEADERS,
        proxy_headers=False,
        http=IdleTimeoutProtocol,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT_SECONDS,
    )

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            await dispatcher.start_workers(warm_up=partial(read_handlers.warm_up_models, model))
            await super().startup(sockets)
            _, bound_port = listener.getsockname()
            on_ready(f"http://{HOST}:{bound_port}")

        async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
            dispatcher.cancel_requests()
            await super().shutdown(sockets)

    with listener:
        Server(config).run(sockets=[listener])


def _create_listener(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise UsageError(f"cannot listen on port {port}: {cause}; choose another --port") from None
    # Nagle's algorithm would delay each response by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _create_application(model: str, dispatcher: RequestDispatcher) -> Starlette:
    example_base64 = b64encode(read_handlers.EXAMPLE_IMAGE.read_bytes()).decode()
    try_page_data = {"model": Path(model).stem, "example": example_base64}
    read_handler = partial(read_handlers.handle_read, model)
    routes = [
        _create_page_route("/", "try", _TRY_PAGE_ASSETS, page_data=try_page_data),
        _create_page_route("/template", "template", _TEMPLATE_PAGE_ASSETS, page_data={}),
        Route("/read", dispatcher.create_endpoint(read_handler, queue="read"), methods=["POST"]),
    ]
    page_handlers: dict[str, RequestHandler] = {
        "/try/default": partial(read_handlers.handle_trace, model),
        "/try/classic": partial(read_handlers.handle_trace, "classic"),
        "/template/open": template_drafts.handle_template_open,
        "/template/check": template_drafts.handle_template_check,
        "/template/reference": template_previews.handle_reference_preview,
        "/template/cell-counts": template_previews.handle_cell_counts,
        "/template/grids": template_previews.handle_table_grids,
        "/template/copy": partial(template_previews.handle_copy_preview, model),
    }
    for path, handler in page_handlers.items():
        endpoint = dispatcher.create_endpoint(handler, queue="pages")
        routes.append(Route(path, endpoint, methods=["POST"]))
    return Starlette(
        routes=routes,
        middleware=[Middleware(request_guards.SameOriginMiddleware)],
        exception_handlers={HTTPException: _handle_http_exception},
    )


def _create_page_route(
    path: str, name: str, assets: Sequence[Asset], page_data: dict[str, str]
) -> Route:
    """Return the route of assets/`name`.html. Its scripts receive `page_data` in `data`."""
    shared_data = {
        **LEGEND_DATA,
        "maxBodyBytes": request_guards.MAX_BODY_BYTES,
        "bodyLimitMessage": request_guards.BODY_LIMIT_MESSAGE,
    }
    html = build_html_page(_PACKAGE, name, assets, shared_data | page_data, served=True)
    return Route(path, HTMLResponse(html), methods=["GET"])


async def _handle_http_exception(request: Request, error: Exception) -> Response:
    """Give Starlette's own errors, such as 404, the same JSON body as all others."""
    assert isinstance(error, HTTPException)
    content = {"error": error.detail.lower()}
    return JSONResponse(content, status_code=error.status_code, headers=error.headers)
