"""Tells the broker how an allowed call ended, and what the tool said."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

from ._channel import Channel
from ._dialogue import Ask, Dialogue, drive, drive_async
from ._errors import BrokerError, ToolResultWithheldError
from ._link import Params
from ._outbox import WORTH_RESENDING, log, report_loss
from ._results import Reading, observation, read_result
from ._values import comes_from, to_json

# Far more than is stored, because the broker must see a secret whole to mask it.
_MAX_ERROR_CHARACTERS = 100_000


class Allow(NamedTuple):
    tool_name: str
    event_id: int
    scope: Params
    sources: list[str]
    """Under these the policy wants the result reported."""
    spent: Callable[[Any], Any] | None


class Run:
    """Wraps the tool's body as `with` or `async with`. The body puts what it returns in `result`."""

    __slots__ = ("_allow", "_channel", "_started", "error", "read", "result")

    def __init__(self, channel: Channel, allow: Allow) -> None:
        self.result: Any = None
        self.error: BaseException | str | None = None
        """A failure that the framework has turned into a result."""
        self.read: Callable[[Any], Reading] = read_result
        self._channel = channel
        self._allow = allow
        self._started = time.monotonic()

    def __enter__(self) -> "Run":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        drive(self._channel, self._end(error))

    async def __aenter__(self) -> "Run":
        return self

    async def __aexit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        await drive_async(self._channel, self._end(error))

    def yielded(self, item: Any) -> Any:
        """Gives a generator's item back once the model may see it."""
        if self._allow.sources:
            drive(self._channel, self._observe(self.read(item).value))
        return item

    async def yielded_async(self, item: Any) -> Any:
        if self._allow.sources:
            await drive_async(self._channel, self._observe(self.read(item).value))
        return item

    def _end(self, raised: BaseException | None) -> Dialogue[None]:
        if is_interrupt(raised):
            # The call has not ended: it goes on when its graph is resumed.
            return
        if isinstance(raised, GeneratorExit):
            self._post(self._outcome(None))
        elif raised is None:
            value, error = self.read(self.result)
            outcome = self._outcome(error if self.error is None else self.error)
            yield from self._finish(outcome | self._amount() if outcome["ok"] else outcome)
            if self._allow.sources and value is not None:
                yield from self._observe(value)
        elif isinstance(raised, Exception):
            yield from self._finish(self._outcome(raised))
            yield from self._observe_error(raised)
        else:
            self._post(self._outcome(raised))

    def _outcome(self, error: BaseException | str | None) -> Params:
        duration_ms = round((time.monotonic() - self._started) * 1000)
        outcome: Params = {"event_id": self._allow.event_id, "ok": error is None, "duration_ms": duration_ms}
        return outcome if error is None else {**outcome, "error": _describe(error)}

    def _amount(self) -> Params:
        try:
            if self._allow.spent is not None and (amount := self._allow.spent(self.result)) is not None:
                return {"amount": to_json(amount)}
        except Exception:
            log.warning("spent failed, so the estimate of event %d stands", self._allow.event_id, exc_info=True)
        return {}

    def _post(self, outcome: Params) -> None:
        """For a call that is being cancelled or closed, which must not wait."""
        if not self._channel.outbox.post(outcome):
            self._channel.outbox.keep(outcome)

    def _finish(self, outcome: Params) -> Dialogue[None]:
        """The tool has run by now, so a failure to report is only logged."""
        # An amount changes a budget, so the next call must not overtake it.
        if "amount" not in outcome and self._channel.outbox.post(outcome):
            return
        try:
            yield Ask("finish", outcome)
        except BrokerError as failure:
            if failure.code in WORTH_RESENDING:
                self._channel.outbox.keep(outcome)
                log.warning("the outcome of event %d is not recorded yet: %s", self._allow.event_id, failure)
            elif failure.code == "INVALID_PARAMS" and outcome.pop("amount", None) is not None:
                log.warning("the amount of event %d was not recorded: %s", self._allow.event_id, failure)
                yield from self._finish(outcome)
            else:
                report_loss(outcome, failure)
        except BaseException:
            self._channel.outbox.keep(outcome)
            raise

    def _observe(self, value: Any) -> Dialogue[None]:
        """The model must not act on a value before the broker knows where it came from."""
        try:
            params = {**self._allow.scope, "event_id": self._allow.event_id, **observation(value)}
            for source in self._allow.sources:
                yield Ask("observe", {**params, "source": source})
        except Exception as cause:
            raise ToolResultWithheldError(self._allow.tool_name, str(cause)) from cause

    def _observe_error(self, error: Exception) -> Dialogue[None]:
        """The model reads an error's message too. The error itself must get through, whatever happens."""
        if self._allow.sources and not isinstance(error, ToolResultWithheldError):
            try:
                yield from self._observe(error)
            except ToolResultWithheldError as failure:
                log.warning("the error of event %d was not observed: %s", self._allow.event_id, failure.reason)


def is_interrupt(error: BaseException | None) -> bool:
    """LangGraph pauses a graph by raising."""
    return error is not None and comes_from(type(error), "langgraph", "GraphInterrupt")


def _describe(error: BaseException | str) -> str:
    text = error if isinstance(error, str) else f"{type(error).__name__}: {error}".removesuffix(": ")
    return text[:_MAX_ERROR_CHARACTERS].replace("\0", " ").encode(errors="replace").decode()
