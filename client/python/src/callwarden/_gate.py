"""The path of one guarded call: ask, perhaps wait for an approver, and tell the observers."""

import copy
import inspect
import time
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

from . import _files
from ._arguments import Call
from ._channel import Channel
from ._dialogue import Ask, Dialogue, drive, drive_async
from ._errors import (
    BrokerError,
    ToolApprovalRequiredError,
    ToolDeniedError,
    ToolGuardError,
    ToolGuardFailedError,
    ToolResultWithheldError,
    UnsendableError,
)
from ._labels import Labelled, labelled_arguments, tainted_parts
from ._link import Params, Result
from ._options import OBSERVERS, AuditLog, DecisionEvent, Escalation, as_list
from ._outbox import WORTH_RESENDING, log
from ._params import CheckParams, NoRequestIdError
from ._request import new_attempt, scope_of
from ._run import Allow, Run
from ._tracker import ProvenanceTracker, report_labelled
from ._values import UnusableValueError, to_json
from ._warden import default_warden, to_decision

# Short waits let a client notice a broker that hangs, and keep an endless wait within the protocol's numbers.
_LONGEST_WAIT = 30.0
_RECEIPT = ("attempt", "request_id", "approval_id")
_IMMUTABLE = frozenset((str, int, float, bool, type(None)))


class Gate:
    """Stands before one tool."""

    def __init__(self, tool_name: str, options: dict[str, Any], fallback_request_id: str) -> None:
        self.tool_name = tool_name
        self.ignored_args = as_list(options.get("ignore_args", ()))
        self.pauses: bool = options.get("pause_for_approval", False)
        self._channel: Channel = options.get("warden", default_warden())._channel
        self._params = CheckParams(tool_name, options, fallback_request_id)
        self._wait: float = options.get("wait_for_approval", 0)
        self._spent = options.get("spent")
        self._provenance = options.get("provenance")
        self._tracker: ProvenanceTracker | None = options.get("tracker")
        self._observers: dict[str, Callable[..., object]] = {key: options[key] for key in OBSERVERS if key in options}

    def refuse_async_observers(self) -> None:
        for key, observer in self._observers.items():
            if inspect.iscoroutinefunction(observer):
                raise TypeError(f"{key} is async, but the tool {self.tool_name!r} is not and could not await it")

    def admit(self, call: Call) -> Run:
        """Returns only when the tool may run."""
        return drive(self._channel, self._admit(call))

    async def admit_async(self, call: Call) -> Run:
        return await drive_async(self._channel, self._admit(call))

    async def prepare_async(self, call: Call) -> ToolGuardError | None:
        """What would stop the call now, if anything. It asks a person if need be, and spends nothing."""
        return await drive_async(self._channel, self._prepare(call))

    async def would_deny_async(self, call: Call) -> bool:
        """Changes and logs nothing. A failure to ask is left for the next check to report."""
        params: Params = {"dry_run": True}
        try:
            await drive_async(self._channel, self._describe(params, call))
            return (await drive_async(self._channel, _files.check(params))).get("decision") == "deny"
        except Exception:
            return False

    async def observe_async(self, call: Call, value: Any) -> None:
        """Reports the result of a call that was allowed earlier, perhaps in another process."""
        params: Params = {}
        try:
            await drive_async(self._channel, self._describe(params, call))
            labelled = Labelled(value, [f"tool:{self.tool_name}"])
            await drive_async(self._channel, report_labelled(scope_of(params), labelled))
        except Exception as cause:
            raise ToolResultWithheldError(self.tool_name, str(cause)) from cause

    def raise_if_resumable(self, error: ToolGuardError) -> None:
        """A run that can pause is saved, so an outage stops it. A model that was told would give the call up."""
        if self.pauses and is_outage(error):
            raise error

    def failure(self, cause: Exception, agent_id: str | None = None) -> ToolGuardFailedError:
        """Of the causes, the model is told only those that it can mend: the rest may hold secrets."""
        reason = str(cause) if isinstance(cause, BrokerError | UnusableValueError) else repr(cause)
        reason = reason.encode(errors="replace").decode()
        if isinstance(cause, UnusableValueError | UnsendableError) or getattr(cause, "code", None) == "TOO_LARGE":
            message = f"Tool '{self.tool_name}' was not run, because its arguments cannot be checked: {reason}."
        else:
            message = f"Tool '{self.tool_name}' was not run, because its policy check could not be made."
        error = ToolGuardFailedError(
            message, tool_name=self.tool_name, agent_id=agent_id, code="TOOL_GUARD_FAILED", reason=reason
        )
        error.__cause__ = cause
        return error

    def _admit(self, call: Call) -> Dialogue[Run]:
        params: Params = {}
        try:
            answer = yield from self._seek_allow(params, call)
            if self._observers and not (call.receipt and call.receipt["attempt"] == params["attempt"]):
                yield from self._notify("audit_sink", self._audit_log(params, None))
            if _have_changed(call.args, params["args"]):
                yield from self._call_off(params, answer)
        except ToolGuardError as error:
            yield from self._tell_blocked(params, error)
            raise
        if call.receipt is not None:
            call.receipt.update({key: params.get(key) for key in _RECEIPT})
        allow = Allow(self.tool_name, answer["event_id"], scope_of(params), answer.get("observe", []), self._spent)
        return Run(self._channel, allow)

    def _prepare(self, call: Call) -> Dialogue[ToolGuardError | None]:
        params: Params = {"prepare": True}
        try:
            yield from self._seek_allow(params, call)
        except ToolGuardError as error:
            if not is_held(error):
                yield from self._tell_blocked(params, error)
            return error
        return None

    def _seek_allow(self, params: Params, call: Call) -> Dialogue[Result]:
        yield from self._or_fail(params, self._describe(params, call))
        deadline = time.monotonic() + self._wait
        receipt = call.receipt
        while True:
            params["attempt"] = new_attempt()
            asking = _check_again(params, receipt) if receipt else _files.check(params)
            answer: Result = yield from self._or_fail(params, asking)
            allowed = answer.get("decision") == "allow"
            if self._observers and not (allowed and "prepare" in params):
                yield from self._announce(answer, params, call)
            if allowed:
                return answer
            approval_id = _approval_to_wait_for(answer, params) if self._wait else None
            if approval_id is None or not (yield from self._or_fail(params, _is_decided(approval_id, deadline))):
                raise self._refusal(answer, params.get("agent_id"))
            # Without the id, a call whose approval has expired or was spent by another would open a new one.
            params["approval_id"], receipt = approval_id, None

    def _describe(self, params: Params, call: Call) -> Dialogue[None]:
        """Fills in `params`, and tells the broker what this process knows of where the arguments came from."""
        self._params.fill(params, call)
        if self._tracker is not None:
            params.setdefault("session_id", self._tracker.session_id)
            yield from self._tracker._before_call(self._channel, scope_of(params))
        labelled = list(tainted_parts([call.args, call.unvalidated]))
        if (stated := self._provenance) is not None:
            stated = stated(copy.deepcopy(params["args"]), call.ctx) if callable(stated) else stated
            labelled += labelled_arguments(params["args"], stated)
        for part in labelled:
            yield from report_labelled(scope_of(params), part)

    def _or_fail(self, params: Params, dialogue: Dialogue[Any]) -> Dialogue[Any]:
        try:
            return (yield from dialogue)
        except NoRequestIdError:
            raise
        except Exception as error:
            raise self.failure(error, params.get("agent_id")) from error

    def _call_off(self, params: Params, allow: Result) -> Dialogue[None]:
        changed = UnusableValueError("changed while the call was being checked")
        changed.path.append("an argument")
        outcome = {"event_id": allow["event_id"], "ok": False, "error": str(changed)}
        try:
            yield Ask("finish", outcome)
        except BrokerError:
            self._channel.outbox.keep(outcome)
        raise self.failure(changed, params.get("agent_id"))

    def _announce(self, answer: Result, params: Params, call: Call) -> Dialogue[None]:
        decision = to_decision(answer)
        about = self.tool_name, params.get("agent_id"), copy.deepcopy(params["args"]), call.ctx
        yield from self._notify("on_decision", DecisionEvent(*about, decision))
        if decision.decision == "escalate":
            requirement = decision.requirement or "approval"
            yield from self._call("on_escalate", Escalation(*about, decision.tier, requirement, decision.approval_id))

    def _tell_blocked(self, params: Params, error: ToolGuardError) -> Dialogue[None]:
        if self._observers:
            yield from self._notify("on_blocked", self.tool_name, error.reason)
            yield from self._notify("audit_sink", self._audit_log(params, error.reason))

    def _call(self, observer: str, *arguments: object) -> Dialogue[None]:
        if observer in self._observers:
            outcome = self._observers[observer](*arguments)
            if inspect.isawaitable(outcome):
                yield outcome

    def _notify(self, observer: str, *arguments: object) -> Dialogue[None]:
        try:
            yield from self._call(observer, *arguments)
        except Exception:
            log.warning("%s failed for the tool %r", observer, self.tool_name, exc_info=True)

    def _refusal(self, answer: Result, agent_id: str | None) -> ToolGuardError:
        code = answer.get("code") or "TOOL_DENIED"
        reason = answer.get("reason") or code
        message = answer.get("message") or f"Tool '{self.tool_name}' was refused: {reason}"
        about: dict[str, Any] = {"tool_name": self.tool_name, "agent_id": agent_id, "reason": reason}
        if answer.get("decision") == "escalate":
            held = ToolApprovalRequiredError(message, code="TOOL_APPROVAL_REQUIRED", **about)
            held.approval_request_id, held.tier = answer.get("approval_id"), answer.get("tier")
            held.requirement, held.provenance = answer.get("requirement", "approval"), answer.get("provenance")
            return held
        denied = ToolDeniedError(message, code=code, **about)
        denied.rule, denied.retry_after_ms = answer.get("rule"), answer.get("retry_after_ms")
        denied.provenance = answer.get("provenance")
        return denied

    def _audit_log(self, params: Params, reason: str | None) -> AuditLog:
        return {
            "type": "tool.executed" if reason is None else "tool.blocked",
            "timestamp": datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "request_id": params.get("request_id", ""),
            "session_id": params.get("session_id"),
            "user_id": params.get("user_id"),
            "details": {"tool_name": self.tool_name} | ({} if reason is None else {"reason": reason}),
        }


def is_held(error: ToolGuardError | None) -> bool:
    """Whether a person has been asked. With nobody asked, a paused run would never be resumed."""
    return isinstance(error, ToolApprovalRequiredError) and error.approval_request_id is not None


def is_outage(error: ToolGuardError) -> bool:
    return getattr(error.__cause__, "code", None) in WORTH_RESENDING


def for_the_model(error: ToolGuardError | ToolResultWithheldError) -> str:
    """The text that stands in for a tool's result. No program sees the error then, so a fault is logged."""
    if isinstance(error, ToolGuardFailedError):
        log.error("the tool %r was not run: %s", error.tool_name, error.reason)
    elif isinstance(error, ToolResultWithheldError):
        log.error("the result of the tool %r was withheld: %s", error.tool_name, error.reason)
    return error.message


def _check_again(params: Params, receipt: Params) -> Dialogue[Result]:
    """As a resend it is not charged again, and the broker still refuses it during a pause."""
    try:
        answer = yield from _files.check({**params, **receipt, "resend": True})
    except BrokerError as error:
        if error.code not in ("INVALID_PARAMS", "NOT_FOUND"):
            raise
        # The broker has another call under that receipt, or no longer has it.
        return (yield from _files.check(params))
    params.update(receipt)
    return answer


def _approval_to_wait_for(answer: Result, params: Params) -> str | None:
    if answer.get("code") == "APPROVAL_PENDING":
        return params.get("approval_id")
    return answer.get("approval_id") if answer.get("decision") == "escalate" else None


def _is_decided(approval_id: str, deadline: float) -> Dialogue[bool]:
    while (left := min(deadline - time.monotonic(), _LONGEST_WAIT)) > 0:
        answer = yield Ask("wait", {"approval_id": approval_id, "timeout_ms": int(left * 1000) + 1}, left)
        if answer["status"] != "pending":
            return True
    return False


def _have_changed(args: Params, checked: Params) -> bool:
    """The tool gets the caller's own objects, which another thread or task may have touched meanwhile."""
    if _IMMUTABLE.issuperset(map(type, args.values())):
        return False
    try:
        return bool(to_json(args) != checked)
    except (UnusableValueError, RuntimeError):
        return True
