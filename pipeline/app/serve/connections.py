"""Close connections whose client has stopped sending.

Uvicorn's keep-alive timeout only starts after a response. Without another timeout, a connection
that sends nothing, or part of a request, keeps its file descriptor and its partial body forever.
"""

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

IDLE_TIMEOUT_SECONDS = 30.0


class IdleTimeoutProtocol(H11Protocol):
    """HTTP/1.1 with a read timeout. A client that is waiting for its response is not idle."""

    _idle_timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_idle_timer()

    def data_received(self, data: bytes) -> None:
        self._idle_timer.cancel()
        self._start_idle_timer()
        super().data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._idle_timer.cancel()
        super().connection_lost(exc)

    def _start_idle_timer(self) -> None:
        self._idle_timer = self.loop.call_later(IDLE_TIMEOUT_SECONDS, self._close_if_idle)

    def _close_if_idle(self) -> None:
        request_is_incomplete = self.conn.their_state in (h11.IDLE, h11.SEND_BODY)
        if request_is_incomplete:
            self.transport.close()
        else:
            self._start_idle_timer()
