"""The ambient request: ids that hold for every guarded call made within a block."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Request:
    """One unit of an agent's work. Every process that names the same `request_id` shares its counts."""

    request_id: str
    session_id: str | None = None
    user_id: str | None = None
    agent_id: str | None = None


_current: ContextVar[Request | None] = ContextVar("callwarden.request", default=None)


def current_request() -> Request | None:
    """The innermost `request` block around this code."""
    return _current.get()


@contextmanager
def request(
    request_id: str | None = None,
    *,
    session_id: str | None = None,
    user_id: str | None = None,
    agent_id: str | None = None,
) -> Iterator[Request]:
    """Name the request for the block, and for tasks started in it.

    What is left out is inherited from an enclosing block. With none, the id is $CALLWARDEN_REQUEST_ID or a new one.
    """
    outer = _current.get() or Request(request_id or os.environ.get("CALLWARDEN_REQUEST_ID") or new_request_id())
    inner = Request(
        outer.request_id if request_id is None else request_id,
        outer.session_id if session_id is None else session_id,
        outer.user_id if user_id is None else user_id,
        outer.agent_id if agent_id is None else agent_id,
    )
    token = _current.set(inner)
    try:
        yield inner
    finally:
        _current.reset(token)


def new_request_id() -> str:
    """A UUIDv7. Ids that follow the clock keep the broker's index compact."""
    noise = os.urandom(10).hex()
    clock = f"{time.time_ns() // 1_000_000:012x}"
    variant = "89ab"[int(noise[3], 16) & 3]
    return f"{clock[:8]}-{clock[8:]}-7{noise[:3]}-{variant}{noise[4:7]}-{noise[7:19]}"


def new_attempt() -> str:
    """The token by which the broker knows a request that is sent twice."""
    return os.urandom(16).hex()


def scope_of(params: dict[str, object]) -> dict[str, object]:
    """The ids under which the broker keeps what was observed."""
    return {key: params[key] for key in ("request_id", "session_id") if key in params}


def add_ambient_ids(params: dict[str, object], fallback_request_id: str | None) -> None:
    """Fill in the ids that `params` lacks."""
    ambient = _current.get()
    if ambient is None:
        if "request_id" not in params:
            params["request_id"] = os.environ.get("CALLWARDEN_REQUEST_ID") or fallback_request_id
        return
    params.setdefault("request_id", ambient.request_id)
    if ambient.session_id is not None:
        params.setdefault("session_id", ambient.session_id)
    if ambient.user_id is not None:
        params.setdefault("user_id", ambient.user_id)
    if ambient.agent_id is not None:
        params.setdefault("agent_id", ambient.agent_id)
