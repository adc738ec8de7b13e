"""The admin socket's clients, for approval UIs and bots."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from typing import Any, Generic, TypeVar

from ._client import AsyncClient, Client, SyncClient, to_params
from ._link import Params, Result
from ._request import new_attempt
from ._watch import AsyncWatch, Watch

_R = TypeVar("_R")
_Rows = TypeVar("_Rows")


class _AdminMethods(Client, Generic[_R, _Rows]):
    """`_R` is a result, or an awaitable of one; `_Rows` is an iterator, sync or async."""

    _role = "admin"
    call: Callable[..., _R]
    _rows: Callable[[str, Params], _Rows]

    def approvals(self, **filters: Any) -> _Rows:
        """Every approval that matches `id`, `status`, `request_id` and `session_id`, oldest first."""
        return self._rows("approvals", filters)

    def grants(self, **filters: Any) -> _Rows:
        """Every grant that matches `status`, oldest first."""
        return self._rows("grants", filters)

    def events(self, **filters: Any) -> _Rows:
        """Every audit row that matches the protocol's filters, oldest first unless `newest_first`."""
        return self._rows("events", filters)

    def approve(self, id: str, *, by: str | None = None, note: str | None = None) -> _R:
        """Let the call run once. A BrokerError with the code ALREADY_DECIDED means that it is too late."""
        return self.call("approve", id=id, by=by, note=note)

    def reject(self, id: str, *, by: str | None = None, note: str | None = None) -> _R:
        """Refuse the call. The model sees the note."""
        return self.call("reject", id=id, by=by, note=note)

    def grant(self, **params: Any) -> _R:
        """Mark a `request_id` or `session_id` approved for `tiers`."""
        return self.call("grant", **{"attempt": new_attempt(), **params})

    def revoke(self, id: str) -> _R:
        """Take back a grant, or an approval that is not yet spent."""
        return self.call("revoke", id=id)

    def pause(self, **scope: Any) -> _R:
        """Refuse every call of an `agent_id`, `session_id`, `request_id` or `tool`, or `all=True`."""
        return self.call("pause", **scope)

    def resume(self, **scope: Any) -> _R:
        """Lift the identical pause."""
        return self.call("resume", **scope)

    def reload(self) -> _R:
        """Read the policy file again."""
        return self.call("reload")

    def status(self) -> _R:
        """The broker's policy, counts, pauses and warnings."""
        return self.call("status")


def _next_page(params: Params, page: Result) -> Params | None:
    if page.get("next") is None:
        return None
    backwards = params.get("newest_first")
    if backwards is None:
        backwards = params.get("before") is not None and params.get("after") is None
    return {**params, "before" if backwards else "after": page["next"]}


class Admin(SyncClient, _AdminMethods[Result, Iterator[Result]]):
    """A blocking client of the admin socket. Threads may share it, and it survives a fork."""

    def watch(self, *, after: int | None = None, **filters: Any) -> Watch:
        """Audit rows as they are written, from now or from the event `after`, with no gap."""
        return Watch(self._channel, to_params(filters), after)

    def _rows(self, method: str, filters: Params) -> Iterator[Result]:
        params: Params | None = filters
        while params is not None:
            page = self.call(method, **params)
            yield from page[method]
            params = _next_page(params, page)


class AsyncAdmin(AsyncClient, _AdminMethods[Awaitable[Result], AsyncIterator[Result]]):
    """An asyncio client of the admin socket."""

    def watch(self, *, after: int | None = None, **filters: Any) -> AsyncWatch:
        """As `Admin.watch`. "Now" is when `async with` is entered, or else when iteration starts."""
        return AsyncWatch(self._channel, to_params(filters), after)

    async def _rows(self, method: str, filters: Params) -> AsyncIterator[Result]:
        params: Params | None = filters
        while params is not None:
            page = await self.call(method, **params)
            for row in page[method]:
                yield row
            params = _next_page(params, page)
