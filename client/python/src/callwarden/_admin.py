"""The admin socket's clients, for approval UIs and bots."""

from __future__ import annotations

import functools
import math
import time
from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from . import admin_types as types
from ._channel import RETRY_DELAY
from ._client import AsyncClient, Client, SyncClient, to_params
from ._dialogue import Ask, Blocking, Dialogue
from ._link import Result
from ._methods import Listing, paged, sync_or_async
from ._request import new_attempt
from ._watch import AsyncWatch, Watch

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _ask(method: str, /, **params: Any) -> Dialogue[Any]:
    return (yield Ask(method, to_params(params)))


class _AdminMethods(Client):
    _role = "admin"

    @paged
    def approvals(self, /, **filters: Any) -> Listing[types.Approval]:
        """Every approval that matches `id`, `status`, `request_id` and `session_id`, oldest first."""
        return Listing("approvals", filters)

    @paged
    def grants(self, /, **filters: Any) -> Listing[types.Grant]:
        """Every grant that matches `id` and `status`, oldest first."""
        return Listing("grants", filters)

    @paged
    def events(self, /, **filters: Any) -> Listing[Result]:
        """Every audit row that matches the protocol's filters, oldest first unless `newest_first`."""
        return Listing("events", filters)

    @paged
    def agents(self, *, owner: str | None = None, status: types.AgentStatus | None = None) -> Listing[types.Agent]:
        """The agents that were added at run time, in the order of their ids."""
        return Listing("agents", {"owner": owner, "status": status})

    @sync_or_async
    def outlook(self, id: str) -> Dialogue[types.Outlook | None]:
        """What a pending call would meet if it were approved now. None if it is not pending."""
        outlook: types.Outlook | None = (yield from _ask("approvals", id=id, outlook=True)).get("outlook")
        return outlook

    @sync_or_async
    def approve(self, id: str, **signature: Unpack[types.Signature]) -> Dialogue[types.VoteResult]:
        """Cast one person's vote. The status stays "pending" while more votes are needed."""
        return _ask("approve", id=id, **signature)

    @sync_or_async
    def reject(self, id: str, **signature: Unpack[types.Signature]) -> Dialogue[types.VoteResult]:
        """Refuse the call. The model sees the note."""
        return _ask("reject", id=id, **signature)

    @sync_or_async
    def grant(self, **terms: Unpack[types.NewGrant]) -> Dialogue[types.GrantResult]:
        """Mark a `request_id` or `session_id` approved for `tiers`. A `dry_run` says what that would release."""
        return _ask("grant", **{"attempt": new_attempt(), **terms})

    @sync_or_async
    def revoke(self, id: str, **signature: Unpack[types.Signature]) -> Dialogue[Result]:
        """Take back a grant, or an approval that is not yet spent."""
        return _ask("revoke", id=id, **signature)

    @sync_or_async
    def pause(self, **scope: Unpack[types.PauseScope]) -> Dialogue[Result]:
        """Refuse every call in the scope. The result has `warnings` if no recent call matches."""
        return _ask("pause", **scope)

    @sync_or_async
    def resume(self, **scope: Unpack[types.PauseScope]) -> Dialogue[Result]:
        """Lift the identical pause."""
        return _ask("resume", **scope)

    @sync_or_async
    def reload(self, *, dry_run: bool = False, **signature: Unpack[types.Signature]) -> Dialogue[types.Reloaded]:
        """Read the policy file again, or only say what that would change."""
        return _ask("reload", dry_run=dry_run, **signature)

    @sync_or_async
    def status(self) -> Dialogue[Result]:
        """The broker's policy, counts, pauses and warnings."""
        return _ask("status")

    @sync_or_async
    def add_agent(
        self, owner: str, permissions: Sequence[types.Permission], **agent: Unpack[types.NewAgent]
    ) -> Dialogue[types.Agent]:
        """Store an agent, for every host. Without `id` the broker makes one up."""
        return _ask("add_agent", owner=owner, permissions=permissions, **agent)

    @sync_or_async
    def revoke_agent(self, id: str, **signature: Unpack[types.Signature]) -> Dialogue[types.Agent]:
        """Refuse the agent's calls for good."""
        return _ask("revoke_agent", id=id, **signature)

    @sync_or_async
    def limits(
        self,
        name: str | None = None,
        *,
        key: types.CounterKey | None = None,
        search: str | None = None,
        top: int = 10,
        all: bool = False,
    ) -> Dialogue[list[types.Limit]]:
        """Each limit with its `top` fullest counters, or `all` of them, however many pages that takes."""
        query = {"name": name, "key": key, "search": search, **({"all": True} if all else {"top": top})}
        limits: dict[str, types.Limit] = {}
        page: Result = {"next": None}
        while "next" in page:
            page = yield from _ask("limits", after=page["next"], **query)
            for part in page["limits"]:
                part.pop("partial", None)
                if (whole := limits.setdefault(part["name"], part)) is not part:
                    whole["counters"] += part["counters"]
                    whole["counter_count"] += part["counter_count"]
                    whole["exhausted"] += part["exhausted"]
        for whole in limits.values():
            whole["counters"] = sorted(whole["counters"], key=_share_used, reverse=True)[: None if all else top]
        return list(limits.values())

    @sync_or_async
    def adjust_limit(
        self,
        name: str,
        key: types.CounterKey | None = None,
        *,
        add: types.Amount | Decimal,
        ttl_ms: int | None = None,
        **signature: Unpack[types.Signature],
    ) -> Dialogue[types.Counter]:
        """Raise one counter's maximum, by default for the limit's window."""
        return _ask("adjust_limit", name=name, key=key, add=add, ttl_ms=ttl_ms, **signature)

    @sync_or_async
    def reset_limit(
        self, name: str, key: types.CounterKey | None = None, **signature: Unpack[types.Signature]
    ) -> Dialogue[types.Counter]:
        """Set one counter back to zero."""
        return _ask("reset_limit", name=name, key=key, **signature)

    @sync_or_async
    def erase(self, **scope: Unpack[types.ErasureScope]) -> Dialogue[types.Erased]:
        """Remove stored arguments and details. The broker works in short steps, and this takes them all."""
        events = approvals = 0
        step: Result = {"next": None}
        while "next" in step:
            if step.get("waiting"):
                yield Blocking(functools.partial(time.sleep, RETRY_DELAY))
            step = yield from _ask("erase", after=step["next"], **scope)
            events += step["events"]
            approvals += step["approvals"]
        return {"events": events, "approvals": approvals, "scrubbed": step["scrubbed"]}


def _share_used(counter: types.Counter) -> float:
    most = float(counter["max"])
    return float(counter["used"]) / most if most else math.inf


class Admin(SyncClient, _AdminMethods):
    """A blocking client of the admin socket. Threads may share it, and it survives a fork."""

    def watch(self, *, after: int | None = None, **filters: Any) -> Watch:
        """Audit rows as they are written, from now or from the event `after`, with no gap."""
        return Watch(self._channel, to_params(filters), after)


class AsyncAdmin(AsyncClient, _AdminMethods):
    """An asyncio client of the admin socket."""

    def watch(self, *, after: int | None = None, **filters: Any) -> AsyncWatch:
        """As `Admin.watch`. "Now" is when `async with` is entered, or else when iteration starts."""
        return AsyncWatch(self._channel, to_params(filters), after)
