"""Following the audit trail. A watch has a link to itself, and reads only as fast as it is iterated."""

import asyncio
import math
import time
from typing import Any

from ._channel import RETRY_DELAY, Channel
from ._link import NOTIFICATION, Link, Params, Result, result_of

_RECONNECT_DELAY = 4 * RETRY_DELAY


class _Cursor:
    def __init__(self, channel: Channel, filters: Params, after: int | None) -> None:
        self.after = after
        """The id of the last event given out, or of the one that the watch started after."""
        self._channel = channel
        self._filters = filters
        self._link: Link | None = None
        self._closed = False

    def close(self) -> None:
        """End the watch. Another thread or task that is iterating it stops."""
        self._closed = True
        if self._link is not None:
            self._link.hang_up()

    def _send_watch(self) -> Link:
        self._disconnect()
        link = self._link = Link(self._channel.path)
        _, data = link.request("watch", {**self._filters, "after": self.after})
        link.write(data, time.monotonic() + self._channel.timeout)
        return link

    def _disconnect(self) -> None:
        if self._link is not None:
            self._link.close()
            self._link = None

    def _event_in(self, message: list[Any]) -> Result | None:
        """Move the cursor past a message, which is the watch's reply or a notification."""
        if message[0] != NOTIFICATION:
            if message[2] is not None:
                self._disconnect()
            head = result_of(message)["head"]
            self.after = head if self.after is None else self.after
        elif message[1] == "event":
            event: Result = message[2][0]
            self.after = event["id"]
            return event
        return None


class Watch(_Cursor):
    """An endless iterator of audit rows. When the broker goes away it waits, then carries on from `after`."""

    def __init__(self, channel: Channel, filters: Params, after: int | None) -> None:
        super().__init__(channel, filters, after)
        try:
            self._event_in(self._send_watch().read(time.monotonic() + channel.timeout))
        except OSError as error:
            self._disconnect()
            raise channel.unavailable(error) from error

    def __iter__(self) -> "Watch":
        return self

    def __next__(self) -> Result:
        while not self._closed:
            try:
                if event := self._event_in((self._link or self._send_watch()).read(math.inf)):
                    return event
            except OSError:
                self._disconnect()
                time.sleep(_RECONNECT_DELAY)
        self._disconnect()
        raise StopIteration

    def __enter__(self) -> "Watch":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class AsyncWatch(_Cursor):
    """As `Watch`, for `async for`."""

    _started = False

    async def _start(self) -> None:
        try:
            self._event_in(await asyncio.wait_for(_read(self._send_watch()), self._channel.timeout))
        except (OSError, asyncio.TimeoutError) as error:
            self._disconnect()
            cause = error if isinstance(error, OSError) and error.args else TimeoutError("no answer in time")
            raise self._channel.unavailable(cause) from error
        self._started = True

    def __aiter__(self) -> "AsyncWatch":
        return self

    async def __anext__(self) -> Result:
        if not self._started and not self._closed:
            await self._start()
        while not self._closed:
            try:
                if event := self._event_in(await _read(self._link or self._send_watch())):
                    return event
            except OSError:
                self._disconnect()
                await asyncio.sleep(_RECONNECT_DELAY)
        self._disconnect()
        raise StopAsyncIteration

    async def __aenter__(self) -> "AsyncWatch":
        await self._start()
        return self

    async def __aexit__(self, *exception: object) -> None:
        self.close()


async def _read(link: Link) -> list[Any]:
    """Cancelling this loses nothing: bytes leave the socket only after the last await."""
    loop = asyncio.get_running_loop()
    while (message := link.take()) is None:
        readable = asyncio.Event()
        loop.add_reader(link.socket, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(link.socket)
        link.fill()
    return message
