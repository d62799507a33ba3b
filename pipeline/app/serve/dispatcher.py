"""Run each request's handler in a worker process.

Processes, unlike threads, isolate requests: a slow page blocks no other request, a crash in an
image decoder fails only one, and a handler can be killed when its client disconnects.
"""

import json
import os
from collections import defaultdict
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from typing import Literal

import anyio
import cv2
from anyio import to_process
from starlette.datastructures import QueryParams
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response

from recognize.pipeline.app.serve.request_guards import BodyBudget
from recognize.pipeline.errors import InputError, RecognizeError, UsageError

# Takes a request's body and query parameters, and returns a JSON-serializable value.
RequestHandler = Callable[[bytes, QueryParams], object]
# The web pages have a separate queue, so that a batch of POST /read requests cannot block them.
QueueName = Literal["read", "pages"]

_MAX_WORKERS_PER_QUEUE = max(os.cpu_count() or 1, 4)
_PRESTARTED_WORKER_COUNT = 2
_STDERR_DESCRIPTOR = 2


class RequestDispatcher:
    """Limits each queue's concurrency and memory, and cancels requests on shutdown."""

    def __init__(self) -> None:
        self._shutdown_event = anyio.Event()
        self._worker_limiters: dict[QueueName, anyio.CapacityLimiter] = defaultdict(
            lambda: anyio.CapacityLimiter(_MAX_WORKERS_PER_QUEUE)
        )
        self._body_budgets: dict[QueueName, BodyBudget] = defaultdict(BodyBudget)

    async def start_workers(self, warm_up: RequestHandler) -> None:
        """Run `warm_up` in the first workers, so that no early request waits for the models."""
        # Otherwise a file such as random.py in the working directory shadows a worker's imports.
        os.environ["PYTHONSAFEPATH"] = "1"
        async with anyio.create_task_group() as task_group:
            for _ in range(_PRESTARTED_WORKER_COUNT):
                task_group.start_soon(self._run_in_worker, warm_up, b"", "", "pages")

    def cancel_requests(self) -> None:
        """End every pending request with status 503."""
        self._shutdown_event.set()

    def create_endpoint(
        self, handler: RequestHandler, queue: QueueName
    ) -> Callable[[Request], Awaitable[Response]]:
        """Return a Starlette endpoint that reads the body and runs `handler` in `queue`."""

        async def handle_request(request: Request) -> Response:
            # This response remains if the task group is cancelled before the handler returns.
            response = _create_error(HTTPStatus.SERVICE_UNAVAILABLE, "the server is stopping")
            async with anyio.create_task_group() as task_group:

                async def cancel_after(wait_for_event: Callable[[], Awaitable[object]]) -> None:
                    await wait_for_event()
                    task_group.cancel_scope.cancel()

                task_group.start_soon(cancel_after, self._shutdown_event.wait)
                try:
                    async with self._body_budgets[queue].read_body(request) as body:
                        # After the body, the only message left to receive is the disconnect.
                        task_group.start_soon(cancel_after, request.receive)
                        query = request.url.query
                        response = await self._run_in_worker(handler, body, query, queue)
                except HTTPException as error:
                    response = _create_error(error.status_code, error.detail)
                except ClientDisconnect:
                    pass
                task_group.cancel_scope.cancel()
            return response

        return handle_request

    async def _run_in_worker(
        self, handler: RequestHandler, body: bytes, query: str, queue: QueueName
    ) -> Response:
        limiter = self._worker_limiters[queue]
        try:
            return await to_process.run_sync(
                _run_handler, handler, body, query, cancellable=True, limiter=limiter
            )
        except (anyio.BrokenWorkerProcess, KeyboardInterrupt):  # workers receive SIGINT too
            return _create_error(HTTPStatus.INTERNAL_SERVER_ERROR, "the worker died")


def _run_handler(handler: RequestHandler, body: bytes, query: str) -> Response:
    """Call `handler` in a worker. The JSON is encoded here too, since a large trace is slow."""
    cv2.setNumThreads(1)
    # Image decoders print warnings to stderr, a pipe that is never drained and would block.
    with open(os.devnull, "wb") as null_device:
        os.dup2(null_device.fileno(), _STDERR_DESCRIPTOR)
    try:
        result = handler(body, QueryParams(query))
        return Response(json.dumps(result, allow_nan=False), media_type="application/json")
    except InputError as error:
        return _create_error(HTTPStatus.UNPROCESSABLE_ENTITY, error.cause)
    except UsageError as error:
        return _create_error(HTTPStatus.BAD_REQUEST, str(error))
    except RecognizeError as error:
        return _create_error(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))
    except Exception as error:
        return _create_error(HTTPStatus.INTERNAL_SERVER_ERROR, f"{type(error).__name__}: {error}")


def _create_error(status_code: int, message: str) -> Response:
    return JSONResponse({"error": message}, status_code=status_code)
