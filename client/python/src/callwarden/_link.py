"""One connection to the broker, and the messages that cross it."""

import contextlib
import os
import select
import socket
import time
import weakref
from typing import Any, cast

import msgpack

from ._errors import BrokerError, UnsendableError

Params = dict[str, Any]
Result = dict[str, Any]

REPLY = 1
NOTIFICATION = 2

_MAX_BYTES = 16 << 20
MAX_VALUES = 100_000
_MAX_REPLY_BYTES = 129 << 20
_READ_BYTES = 1 << 16
_INCOMPLETE = object()
# A program that has restored SIGPIPE's default action must not die with the broker.
_SEND_FLAGS = getattr(socket, "MSG_NOSIGNAL", 0)
_LONGEST_POLL = 3600.0

_links: "weakref.WeakSet[Link]" = weakref.WeakSet()


def _close_inherited_links() -> None:
    for link in list(_links):
        link.close()


# A child that read from its parent's socket would take the parent's answers.
os.register_at_fork(after_in_child=_close_inherited_links)


class Link:
    """A non-blocking socket that one thread or one event loop uses at a time. Its faults are OSErrors."""

    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.setblocking(False)
        # A client need not be closed, and the default one never is.
        weakref.finalize(self, self.socket.close)
        self._last_id = 0
        self._packer = msgpack.Packer()
        self._unpacker = msgpack.Unpacker(read_size=_READ_BYTES, max_buffer_size=_MAX_REPLY_BYTES)
        self._readable = select.poll()
        self._readable.register(self.socket, select.POLLIN)
        _links.add(self)
        try:
            self.socket.connect(path)
        except OSError:
            self.close()
            raise

    @property
    def closed(self) -> bool:
        return self.socket.fileno() < 0

    def close(self) -> None:
        self.socket.close()

    def hang_up(self) -> None:
        """End the conversation, and wake whoever is reading. Unlike `close`, any thread may call it."""
        with contextlib.suppress(OSError):
            self.socket.shutdown(socket.SHUT_RDWR)

    def request(self, method: str, params: Params) -> tuple[int, bytes]:
        """A request's id and bytes."""
        self._last_id = self._last_id % 0xFFFFFFFF + 1
        return self._last_id, self._encode((0, self._last_id, method, (params,)))

    def notification(self, method: str, params: Params) -> bytes:
        return self._encode((NOTIFICATION, method, (params,)))

    def _encode(self, message: tuple[Any, ...]) -> bytes:
        """The broker hangs up on a message that is past its limits, so those stop here."""
        try:
            data: bytes = self._packer.pack(message)
        except UnicodeEncodeError:
            problem = "a string is not valid Unicode: it has a lone surrogate, such as half of an emoji"
            raise UnsendableError("INVALID_PARAMS", problem) from None
        if len(data) > MAX_VALUES:
            if len(data) > _MAX_BYTES:
                raise BrokerError("TOO_LARGE", f"the call has {len(data):,} bytes, and the limit is 16 MiB")
            if _count_values(message) > MAX_VALUES:
                raise BrokerError("TOO_LARGE", f"the call has more than {MAX_VALUES:,} values")
        return data

    def write_some(self, data: bytes | bytearray | memoryview) -> int:
        try:
            return self.socket.send(data, _SEND_FLAGS)
        except BlockingIOError:
            return 0

    def write(self, data: bytes, deadline: float) -> None:
        sent = self.write_some(data)
        while sent < len(data):
            writable = select.poll()
            writable.register(self.socket, select.POLLOUT)
            _poll(writable, deadline)
            sent += self.write_some(memoryview(data)[sent:])

    def fill(self) -> None:
        """Take in what has arrived."""
        try:
            data = self.socket.recv(_READ_BYTES)
        except BlockingIOError:
            return
        if not data:
            raise ConnectionResetError("the broker closed the connection")
        self._unpacker.feed(data)

    def take(self) -> list[Any] | None:
        """The next message that has arrived whole."""
        try:
            message = next(self._unpacker, _INCOMPLETE)
        except ValueError:
            message = None
        match message:
            case [1, int(), None, dict()] | [1, int(), {"code": _, "message": _}, _] | [2, str(), list()]:
                return cast("list[Any]", message)
        if message is _INCOMPLETE:
            return None
        raise BrokerError("BAD_REPLY", "the peer does not speak callwarden's protocol")

    def read(self, deadline: float) -> list[Any]:
        while (message := self.take()) is None:
            _poll(self._readable, deadline)
            self.fill()
        return message

    def read_reply(self, message_id: int, deadline: float) -> list[Any]:
        while True:
            message = self.read(deadline)
            if message[0] == REPLY and message[1] in (message_id, 0):
                return message


def result_of(reply: list[Any]) -> Result:
    error = reply[2]
    if error is not None:
        raise BrokerError(error["code"], error["message"])
    result: Result = reply[3]
    return result


def _poll(poller: "select.poll", deadline: float) -> None:
    while (left := deadline - time.monotonic()) > 0:
        if poller.poll(min(left, _LONGEST_POLL) * 1000):
            return
    raise TimeoutError("no answer in time")


def _count_values(value: Any) -> int:
    if isinstance(value, dict):
        return 1 + len(value) + sum(map(_count_values, value.values()))
    if isinstance(value, list | tuple):
        return 1 + sum(map(_count_values, value))
    return 1
