"""Requests to one of the broker's sockets, from any thread or event loop, across broker restarts."""

import asyncio
import os
import time
from collections import deque
from typing import Literal

from ._errors import BrokerError, BrokerUnavailableError
from ._link import Link, Params, Result, result_of
from ._outbox import Outbox
from ._pipeline import Pipeline

Role = Literal["agent", "admin"]
Location = str | os.PathLike[str] | None

RETRY_DELAY = 0.05

_SOCKETS = {
    "agent": ("CALLWARDEN_SOCKET", "agent/agent.sock"),
    "admin": ("CALLWARDEN_ADMIN_SOCKET", "admin.sock"),
}
_MAX_IDLE_LINKS = 16
_NOBODY_LISTENS = (FileNotFoundError, ConnectionRefusedError)

# Asking for one of these twice does no harm. `check` and `grant` carry an attempt token to that end.
_REPEATABLE = frozenset(
    "hello check wait finish observe origins".split()
    + "agents approvals events grant grants limits pause reload status tally".split()
)
# Told that it is a resend, the broker looks for the first.
_RESENT = ("check", "finish")


def default_socket(role: Role) -> str:
    variable, name = _SOCKETS[role]
    state = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")
    directory = os.environ.get("CALLWARDEN_DIR") or os.path.join(state, "callwarden")
    return os.environ.get(variable) or os.path.join(directory, name)


def _after_store_failure(method: str, params: Params, error: BrokerError, deadline: float) -> Params:
    """A batch that failed may yet turn out committed, and only a resend can tell. Any other error is raised."""
    # The last try is left time for its answer, which says more than a timeout would.
    if error.code != "STORE_FAILED" or method not in _RESENT or time.monotonic() + 4 * RETRY_DELAY >= deadline:
        raise error
    return {**params, "resend": True}


class Channel:
    """A pool of links. A thread has one to itself during a call; the tasks of an event loop share one."""

    def __init__(self, role: Role, socket: Location, directory: Location, timeout: float) -> None:
        if not timeout > 0:
            raise ValueError(f"timeout must be a positive number of seconds, not {timeout!r}")
        self.timeout = timeout
        self._role = role
        if socket is None and directory is not None:
            socket = os.path.join(directory, _SOCKETS[role][1])
        self._socket = None if socket is None else os.fspath(socket)
        self._idle: deque[Link] = deque()
        self._pipelines: dict[asyncio.AbstractEventLoop, Pipeline] = {}
        self._was_up = False
        self.outbox = Outbox(self)

    @property
    def path(self) -> str:
        return default_socket(self._role) if self._socket is None else self._socket

    def close(self) -> None:
        self.outbox.flush()
        while (link := self.take_idle()) is not None:
            link.close()

    def call(self, method: str, params: Params, extra_time: float = 0) -> Result:
        deadline = time.monotonic() + self.timeout + extra_time
        while True:
            link = None
            try:
                link = self._borrow()
                return result_of(self._exchange(link, method, params, deadline))
            except OSError as error:
                params = self._prepare_retry(method, params, error, link is not None, deadline)
                time.sleep(0 if isinstance(error, BrokenPipeError) else RETRY_DELAY)
            except BrokerError as error:
                params = _after_store_failure(method, params, error, deadline)
                time.sleep(RETRY_DELAY)

    async def call_async(self, method: str, params: Params, extra_time: float = 0) -> Result:
        deadline = time.monotonic() + self.timeout + extra_time
        while True:
            pipeline = None
            try:
                pipeline = self._pipeline()
                return result_of(await pipeline.ask(method, params, deadline - time.monotonic()))
            except OSError as error:
                params = self._prepare_retry(method, params, error, pipeline is not None, deadline)
                await asyncio.sleep(0 if isinstance(error, BrokenPipeError) else RETRY_DELAY)
            except BrokerError as error:
                params = _after_store_failure(method, params, error, deadline)
                await asyncio.sleep(RETRY_DELAY)

    def unavailable(self, error: OSError) -> BrokerUnavailableError:
        hint = " (is `callwarden serve` running?)" if isinstance(error, _NOBODY_LISTENS) else ""
        return BrokerUnavailableError(f"cannot reach the broker at {self.path}: {error.strerror or error}{hint}")

    def _exchange(self, link: Link, method: str, params: Params, deadline: float) -> list[object]:
        try:
            message_id, data = link.request(method, params)
            link.write(data, deadline)
            reply = link.read_reply(message_id, deadline)
        except BaseException:
            link.close()
            raise
        self._give_back(link)
        return reply

    def _prepare_retry(self, method: str, params: Params, error: OSError, connected: bool, deadline: float) -> Params:
        """The params to send again, or an exception when the request ends here.

        A broker that was there is given until the deadline to come back. One that was not fails calls at once.
        """
        if time.monotonic() + RETRY_DELAY >= deadline:
            self._was_up = False
            raise self.unavailable(error) from error
        if method == "wait":
            params = {**params, "timeout_ms": max(0, round((deadline - self.timeout - time.monotonic()) * 1000))}
        if not connected:
            backlog_full = isinstance(error, BlockingIOError)
            if backlog_full or (self._was_up and isinstance(error, _NOBODY_LISTENS)):
                return params
        elif isinstance(error, BrokenPipeError):
            return params
        elif method in _REPEATABLE:
            return {**params, "resend": True} if method in _RESENT else params
        raise self.unavailable(error) from error

    def take_idle(self) -> Link | None:
        """A link that has been used before. One that a fork has closed is passed over."""
        try:
            while (link := self._idle.pop()).closed:
                continue
        except IndexError:
            return None
        return link

    def _borrow(self) -> Link:
        if (link := self.take_idle()) is not None:
            return link
        link = Link(self.path)
        self._was_up = True
        return link

    def _give_back(self, link: Link) -> None:
        if len(self._idle) < _MAX_IDLE_LINKS:
            self._idle.append(link)
        else:
            link.close()

    def _pipeline(self) -> Pipeline:
        loop = asyncio.get_running_loop()
        pipeline = self._pipelines.get(loop)
        if pipeline is None or pipeline.link.closed:
            pipeline = self._pipelines[loop] = Pipeline(self._borrow(), loop, self._on_pipeline_idle)
        return pipeline

    def _on_pipeline_idle(self, pipeline: Pipeline) -> None:
        if self._pipelines.get(pipeline.loop) is pipeline:
            del self._pipelines[pipeline.loop]
        self._give_back(pipeline.link)
