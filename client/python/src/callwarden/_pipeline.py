"""Many requests in flight on one link, for an event loop."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any

from ._errors import BrokerError
from ._link import REPLY, Link, Params


class Pipeline:
    """Borrows a link for as long as the loop has something in flight on it.

    Nothing stays tied to the loop in between: no task, reader or transport outlives a call, so a client
    needs no closing and may be used from one `asyncio.run` after another.
    """

    def __init__(self, link: Link, loop: asyncio.AbstractEventLoop, on_idle: Callable[["Pipeline"], None]) -> None:
        self.link = link
        self.loop = loop
        self._on_idle = on_idle
        self._waiting: dict[int, asyncio.Future[list[Any]]] = {}
        self._unsent = bytearray()
        self._abandoned = False
        self._reading = False
        self._ended = False

    async def ask(self, method: str, params: Params, timeout: float) -> list[Any]:
        """The reply. A BrokenPipeError means that the broker never had the request."""
        try:
            message_id, data = self.link.request(method, params)
            self._write(data)
            try:
                return await self._reply(message_id, timeout)
            except asyncio.CancelledError:
                if method == "wait":
                    self._cancel(message_id)
                raise
        finally:
            self._end_if_idle()

    def _cancel(self, message_id: int) -> None:
        """Other tasks may keep the link open for long, and the broker would hold the wait for them."""
        if not self._ended:
            with contextlib.suppress(OSError):
                self._write(self.link.notification("cancel", {"id": message_id}))

    async def _reply(self, message_id: int, timeout: float) -> list[Any]:
        reply: asyncio.Future[list[Any]] = self.loop.create_future()
        self._waiting[message_id] = reply
        if not self._reading:
            self._reading = True
            self.loop.add_reader(self.link.socket, self._on_readable)
        timer = self.loop.call_later(timeout, _fail, reply, TimeoutError("no answer in time"))
        try:
            return await reply
        finally:
            timer.cancel()
            if self._waiting.pop(message_id, None) is not None:
                self._abandoned = True

    def _write(self, data: bytes) -> None:
        if self._unsent:
            self._unsent += data
            return
        try:
            sent = self.link.write_some(data)
        except OSError as error:
            self._break(error)
            raise
        if sent < len(data):
            self._unsent += memoryview(data)[sent:]
            self.loop.add_writer(self.link.socket, self._on_writable)

    def _on_writable(self) -> None:
        try:
            del self._unsent[: self.link.write_some(self._unsent)]
        except OSError as error:
            self._break(error)
            return
        if not self._unsent:
            self.loop.remove_writer(self.link.socket)
            self._end_if_idle()

    def _on_readable(self) -> None:
        try:
            self.link.fill()
            while (message := self.link.take()) is not None:
                reply = self._waiting.pop(message[1], None) if message[0] == REPLY else None
                if reply is not None and not reply.done():
                    reply.set_result(message)
        except (OSError, BrokerError) as error:
            self._break(error)

    def _break(self, error: Exception) -> None:
        for reply in self._waiting.values():
            _fail(reply, error if isinstance(error, BrokerError) else ConnectionResetError(str(error)))
        self._end(reusable=False)

    def _end_if_idle(self) -> None:
        # Hanging up after a request was given up on also ends a `wait` that the broker still holds.
        if not self._waiting and (self._abandoned or not self._unsent):
            self._end(reusable=not self._abandoned)

    def _end(self, reusable: bool) -> None:
        if self._ended:
            return
        self._ended = True
        if self._reading and not self.link.closed:
            self.loop.remove_reader(self.link.socket)
        if self._unsent and not self.link.closed:
            self.loop.remove_writer(self.link.socket)
        if not reusable:
            self.link.close()
        self._on_idle(self)


def _fail(reply: "asyncio.Future[Any]", error: Exception) -> None:
    if not reply.done():
        reply.set_exception(error)
