"""theAuth's tracker, with the broker as its memory."""

from collections.abc import Collection, Iterator
from typing import Any, TypeVar

from ._channel import Channel
from ._dialogue import Ask, Dialogue, drive, drive_async
from ._labels import Labelled, Labels, labels_of, union
from ._link import Params
from ._request import add_ambient_ids, current_request, new_request_id, scope_of
from ._results import observation
from ._warden import AsyncWarden, Warden, default_warden

_T = TypeVar("_T")


def report_labelled(scope: Params, labelled: Labelled) -> Dialogue[None]:
    """Reports a value for each of its labels that the policy names. Nothing else leaves the worker."""
    if labelled.value is None:
        return
    for label in labelled.labels:
        params = {**scope, "source": _with_prefix(label, "tool_output:", "tool:")}
        if (yield Ask("observe", params))["wanted"]:
            yield Ask("observe", params | observation(labelled.value))


def _with_prefix(name: str, old: str, new: str) -> str:
    return new + name.removeprefix(old) if name.startswith(old) else name


class ProvenanceTracker:
    """Ties guards together, so that what one tool returned is known when another is checked."""

    def __init__(self, session_id: str | None = None, *, warden: Warden | AsyncWarden | None = None) -> None:
        """`session_id` is for calls that name none: give the same one in each process.

        Without `warden`, it asks the broker of the guard that last used it.
        """
        self.session_id = session_id or new_request_id()
        self._channel = None if warden is None else warden._channel
        # The ids of the last guarded call, for use outside any request.
        self._last_scope: Params = {}
        self._unsent: dict[object, tuple[Params | None, Labelled]] = {}

    def track(self, value: _T, labels: Labels) -> _T:
        """Say where a value came from. The broker hears of it before the next guarded call."""
        self._unsent[object()] = (self._scope() if current_request() else None), Labelled(value, union(labels))
        return value

    def track_result(self, tool_name: str, result: _T, inherited: Collection[str] = ()) -> _T:
        return self.track(result, union(f"tool_output:{tool_name}", inherited))

    def flush(self) -> None:
        """Send all that was tracked, so that other processes meet it."""
        drive(self._broker(), self._send(self._scope()))

    async def flush_async(self) -> None:
        await drive_async(self._broker(), self._send(self._scope()))

    def labels_of(self, value: Any) -> list[str]:
        """A value's own labels, and the sources that the broker saw any part of it from."""
        return drive(self._broker(), self._look_up(value))

    async def labels_of_async(self, value: Any) -> list[str]:
        return await drive_async(self._broker(), self._look_up(value))

    def _before_call(self, channel: Channel, scope: Params) -> Dialogue[None]:
        self._channel, self._last_scope = channel, scope
        return self._send(scope)

    def _broker(self) -> Channel:
        return self._channel or default_warden()._channel

    def _scope(self) -> Params:
        ids = {} if current_request() else dict(self._last_scope)
        add_ambient_ids(ids, self.session_id)
        return {"session_id": self.session_id, **scope_of(ids)}

    def _send(self, scope: Params) -> Dialogue[None]:
        """An entry stays until it is stored, so that a call beside this one cannot overtake it."""
        for key, (own_scope, labelled) in self._unsent.copy().items():
            yield from report_labelled(own_scope or scope, labelled)
            self._unsent.pop(key, None)

    def _look_up(self, value: Any) -> Dialogue[list[str]]:
        scope, sources = self._scope(), []
        yield from self._send(scope)
        for word in dict.fromkeys(_words_in(observation(value)["value"])):
            sources += (yield Ask("origins", {**scope, "value": word}))["sources"]
        return union(labels_of(value), [_with_prefix(source, "tool:", "tool_output:") for source in sources])


def _words_in(value: Any) -> Iterator[str | int | float]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _words_in(part)
    elif value not in (None, "") and not isinstance(value, bool):
        yield value
