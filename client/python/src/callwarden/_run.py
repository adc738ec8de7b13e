"""Reporting how an allowed call ended. The tool has run by then, so a failure to report is only logged."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ._channel import Channel
from ._errors import BrokerError
from ._link import Params
from ._values import to_json

log = logging.getLogger("callwarden")

_MAX_ERROR_CHARACTERS = 1000


class Run:
    """Wraps the tool's body as `with` or `async with`. The body puts what it returns in `result`."""

    __slots__ = ("_channel", "_event_id", "_spent", "_started", "error", "result")

    def __init__(self, channel: Channel, event_id: int, spent: Callable[[Any], Any] | None) -> None:
        self.result: Any = None
        self.error: BaseException | None = None
        self._channel = channel
        self._event_id = event_id
        self._spent = spent
        self._started = time.monotonic()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        params = self._outcome(error)
        try:
            # An amount changes a budget, so the next call must not overtake it.
            if "amount" in params:
                self._channel.call("finish", params)
            else:
                self._channel.notify("finish", params, on_loop=False)
        except BrokerError as failure:
            self._unreported(failure, params, on_loop=False)

    async def __aenter__(self) -> "Run":
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        params = self._outcome(error)
        try:
            if "amount" in params:
                await self._channel.call_async("finish", params)
            else:
                self._channel.notify("finish", params, on_loop=True)
        except BrokerError as failure:
            self._unreported(failure, params, on_loop=True)

    def _outcome(self, error: BaseException | None) -> Params:
        error = self.error if error is None else error
        duration_ms = round((time.monotonic() - self._started) * 1000)
        params: Params = {"event_id": self._event_id, "ok": True, "duration_ms": duration_ms}
        if error is None:
            if self._spent is not None:
                self._add_amount(params, self._spent)
        elif not isinstance(error, GeneratorExit):
            params.update(ok=False, error=_describe(error))
        return params

    def _add_amount(self, params: Params, spent: Callable[[Any], Any]) -> None:
        try:
            if (amount := spent(self.result)) is not None:
                params["amount"] = to_json(amount)
        except Exception:
            log.warning("spent failed, so the estimate of event %d stands", self._event_id, exc_info=True)

    def _unreported(self, failure: BrokerError, params: Params, on_loop: bool) -> None:
        bad_amount = failure.code == "INVALID_PARAMS" and params.pop("amount", None) is not None
        lost = "amount" if bad_amount else "outcome"
        log.warning("the %s of event %d was not recorded: %s", lost, self._event_id, failure)
        if bad_amount:
            with suppress(BrokerError):
                self._channel.notify("finish", params, on_loop)


def _describe(error: BaseException) -> str:
    text = f"{type(error).__name__}: {error}".removesuffix(": ")[:_MAX_ERROR_CHARACTERS]
    return text.replace("\0", " ").encode(errors="replace").decode()
