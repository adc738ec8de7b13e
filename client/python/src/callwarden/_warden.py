"""The worker's clients: the protocol's methods, for code that does not go through `guard`."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, fields
from typing import Any, Generic, TypeVar

from . import _files
from ._client import AsyncClient, Client, SyncClient, to_params
from ._dialogue import Dialogue, drive, drive_async
from ._link import Params, Result
from ._request import add_ambient_ids, new_attempt, scope_of
from ._results import observation

_R = TypeVar("_R")


@dataclass(frozen=True, slots=True)
class Decision:
    """The broker's answer to a check. It is true only for an allow."""

    decision: str
    event_id: int | None = None
    count: int | None = None
    code: str | None = None
    reason: str | None = None
    message: str | None = None
    rule: str | None = None
    approval_id: str | None = None
    grant_id: str | None = None
    tier: str | None = None
    requirement: str | None = None
    retry_after_ms: int | None = None
    repeated: bool = False
    limit: dict[str, Any] | None = None
    explain: dict[str, Any] | None = None
    would: dict[str, Any] | None = None
    observe: list[str] | None = None
    provenance: str | None = None

    @property
    def allowed(self) -> bool:
        return self.decision == "allow"

    def __bool__(self) -> bool:
        return self.allowed


_DECISION_KEYS = frozenset(field.name for field in fields(Decision))


def to_decision(result: Result) -> Decision:
    return Decision(**{key: value for key, value in result.items() if key in _DECISION_KEYS})


class _WorkerMethods(Client, Generic[_R]):
    """`_R` is a result, or an awaitable of one."""

    _role = "agent"
    call: Callable[..., _R]

    def hello(self) -> _R:
        """The broker's version and methods."""
        return self.call("hello")

    def finish(self, event_id: int | None, ok: bool = True, **params: Any) -> _R:
        """Report how an allowed call ended. Also takes `duration_ms`, `error` and the `amount` really spent."""
        return self.call("finish", event_id=event_id, ok=ok, **params)

    def record(self, type: str, details: Any = None, **ids: str | None) -> _R:
        """Add an event of your own, such as `request.start`, to the audit trail."""
        return self.call("record", type=type, details=details, **self._with_ids(ids))

    def observe(
        self,
        source: str,
        value: Any = None,
        *,
        request_id: str | None = None,
        session_id: str | None = None,
        event_id: int | None = None,
    ) -> _R:
        """Say that a value came from a source, such as `user`. With no value, only learn whether it is `wanted`."""
        scope = scope_of(self._with_ids({"request_id": request_id, "session_id": session_id}))
        seen = {} if value is None else observation(value)
        return self.call("observe", source=source, event_id=event_id, **scope, **seen)

    def origins(self, value: str | float, *, request_id: str | None = None, session_id: str | None = None) -> _R:
        """The `sources` that vouch for a value."""
        scope = scope_of(self._with_ids({"request_id": request_id, "session_id": session_id}))
        return self.call("origins", value=value, **scope)

    def _with_ids(self, given: Params) -> Params:
        params = {key: value for key, value in given.items() if value is not None}
        add_ambient_ids(params, self._request_id)
        return params

    def _check(self, tool: str | None, params: Params) -> Dialogue[Result]:
        return _files.check(to_params(self._with_ids({"tool": tool, "attempt": new_attempt(), **params})))

    def _wait(self, approval_id: str | None, timeout: float) -> _R:
        return self.call("wait", approval_id=approval_id, timeout_ms=round(timeout * 1000))


class Warden(SyncClient, _WorkerMethods[Result]):
    """A blocking client of the agent socket. Threads may share it, and it survives a fork."""

    def check(self, tool: str | None = None, **params: Any) -> Decision:
        """Ask whether a call may run, with the protocol's parameters. A model call gives `model` for `tool`."""
        return to_decision(drive(self._channel, self._check(tool, params)))

    def wait(self, approval_id: str | None, timeout: float) -> str:
        """An approval's status once it is decided, or "pending" after `timeout` seconds."""
        return str(self._wait(approval_id, timeout)["status"])


class AsyncWarden(AsyncClient, _WorkerMethods[Awaitable[Result]]):
    """An asyncio client of the agent socket. The tasks of a loop share one pipelined connection."""

    async def check(self, tool: str | None = None, **params: Any) -> Decision:
        """As `Warden.check`."""
        return to_decision(await drive_async(self._channel, self._check(tool, params)))

    async def wait(self, approval_id: str | None, timeout: float) -> str:
        """As `Warden.wait`."""
        return str((await self._wait(approval_id, timeout))["status"])


_default_warden = Warden()


def default_warden() -> Warden:
    return _default_warden
