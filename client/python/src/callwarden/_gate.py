"""The path of one guarded call: ask, perhaps wait for an approver, and tell the observers.

The dialogue is written once, as a generator that yields what it needs done: a request to the broker, or an
observer's awaitable. `admit` and `admit_async` only drive it.
"""

import copy
import inspect
import time
from collections.abc import Awaitable, Callable, Generator
from datetime import datetime, timezone
from typing import Any

from ._arguments import Call
from ._channel import Channel
from ._errors import BrokerError, ToolApprovalRequiredError, ToolDeniedError, ToolGuardError, ToolGuardFailedError
from ._link import Params, Result
from ._options import OBSERVERS, AuditLog, DecisionEvent, Escalation, as_list
from ._params import CheckParams
from ._request import new_attempt
from ._run import Run, log
from ._values import UnusableValueError, to_json
from ._warden import Warden, to_decision

_Step = tuple[str, Params, float] | Awaitable[object]
_Dialogue = Generator[_Step, Any, Any]

# Short waits let a client notice a broker that hangs, and keep an endless wait within the protocol's numbers.
_LONGEST_WAIT = 30.0
_IMMUTABLE = frozenset((str, int, float, bool, type(None)))

_default_warden = Warden()


class Gate:
    """Stands before one tool."""

    def __init__(self, tool_name: str, options: dict[str, Any], fallback_request_id: str) -> None:
        self.tool_name = tool_name
        self.ignored_args = as_list(options.get("ignore_args", ()))
        self._channel: Channel = options.get("warden", _default_warden)._channel
        self._params = CheckParams(tool_name, options, fallback_request_id)
        self._wait: float = options.get("wait_for_approval", 0)
        self._spent = options.get("spent")
        self._observers: dict[str, Callable[..., object]] = {key: options[key] for key in OBSERVERS if key in options}

    def refuse_async_observers(self) -> None:
        for key, observer in self._observers.items():
            if inspect.iscoroutinefunction(observer):
                raise TypeError(f"{key} is async, but the tool {self.tool_name!r} is not and could not await it")

    def admit(self, call: Call) -> Run:
        """Returns only when the tool may run."""
        dialogue = self._dialogue(call)
        try:
            step = next(dialogue)
            while True:
                try:
                    if not isinstance(step, tuple):
                        raise TypeError(f"a callback of the sync tool {self.tool_name!r} returned an awaitable")
                    answer = self._channel.call(*step)
                except Exception as error:
                    step = dialogue.throw(error)
                else:
                    step = dialogue.send(answer)
        except StopIteration as end:
            return Run(self._channel, end.value, self._spent)

    async def admit_async(self, call: Call) -> Run:
        dialogue = self._dialogue(call)
        try:
            step = next(dialogue)
            while True:
                try:
                    answer = await (self._channel.call_async(*step) if isinstance(step, tuple) else step)
                except Exception as error:
                    step = dialogue.throw(error)
                else:
                    step = dialogue.send(answer)
        except StopIteration as end:
            return Run(self._channel, end.value, self._spent)

    def failure(self, cause: Exception, agent_id: str | None = None) -> ToolGuardFailedError:
        """Of the causes, the model is told only those that it can mend: the rest may hold secrets."""
        reason = str(cause) if isinstance(cause, BrokerError | UnusableValueError) else repr(cause)
        if isinstance(cause, UnusableValueError) or getattr(cause, "code", None) == "TOO_LARGE":
            message = f"Tool '{self.tool_name}' was not run, because its arguments cannot be checked: {reason}."
        else:
            message = f"Tool '{self.tool_name}' was not run, because its policy check could not be made."
        error = ToolGuardFailedError(
            message, tool_name=self.tool_name, agent_id=agent_id, code="TOOL_GUARD_FAILED", reason=reason
        )
        error.__cause__ = cause
        return error

    def _dialogue(self, call: Call) -> _Dialogue:
        """Returns the id of the allow."""
        params: Params = {}
        try:
            return (yield from self._seek_allow(params, call))
        except ToolGuardError as error:
            yield from self._observe("on_blocked", self.tool_name, error.reason)
            yield from self._observe("audit_sink", self._audit_log(params, error.reason))
            raise

    def _seek_allow(self, params: Params, call: Call) -> _Dialogue:
        try:
            self._params.fill(params, call)
        except Exception as error:
            raise self.failure(error, params.get("agent_id")) from error
        answer = yield from self._decide(params, call)
        if answer.get("decision") != "allow":
            raise self._refusal(answer, params.get("agent_id"))
        if self._observers:
            yield from self._observe("audit_sink", self._audit_log(params, None))
        if _have_changed(call.args, params["args"]):
            changed = UnusableValueError("changed while the call was being checked")
            changed.path.append("an argument")
            yield from self._ask(params, "finish", {"event_id": answer["event_id"], "ok": False, "error": str(changed)})
            raise self.failure(changed, params.get("agent_id"))
        return answer["event_id"]

    def _decide(self, params: Params, call: Call) -> _Dialogue:
        """Returns the last answer."""
        deadline = time.monotonic() + self._wait
        while True:
            params["attempt"] = new_attempt()
            answer = yield from self._ask(params, "check", params)
            if self._observers:
                yield from self._announce(answer, params, call)
            approval_id = _approval_to_wait_for(answer, params) if self._wait else None
            if approval_id is None:
                return answer
            status = yield from self._await_approver(params, approval_id, deadline)
            if status == "pending":
                return answer
            if status == "expired":
                # Asking without the id would open another approval.
                params["approval_id"] = approval_id

    def _await_approver(self, params: Params, approval_id: str, deadline: float) -> _Dialogue:
        while (left := min(deadline - time.monotonic(), _LONGEST_WAIT)) > 0:
            wait = {"approval_id": approval_id, "timeout_ms": int(left * 1000) + 1}
            answer = yield from self._ask(params, "wait", wait, left)
            if answer["status"] != "pending":
                return answer["status"]
        return "pending"

    def _ask(self, check: Params, method: str, params: Params, extra_time: float = 0) -> _Dialogue:
        try:
            return (yield method, params, extra_time)
        except Exception as error:
            raise self.failure(error, check.get("agent_id")) from error

    def _announce(self, answer: Result, params: Params, call: Call) -> _Dialogue:
        decision = to_decision(answer)
        about = self.tool_name, params.get("agent_id"), copy.deepcopy(params["args"]), call.ctx
        yield from self._observe("on_decision", DecisionEvent(*about, decision))
        if decision.decision == "escalate":
            requirement = decision.requirement or "approval"
            yield from self._call("on_escalate", Escalation(*about, decision.tier, requirement, decision.approval_id))

    def _call(self, observer: str, *arguments: object) -> _Dialogue:
        if observer in self._observers:
            outcome = self._observers[observer](*arguments)
            if inspect.isawaitable(outcome):
                yield outcome

    def _observe(self, observer: str, *arguments: object) -> _Dialogue:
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
            return held
        denied = ToolDeniedError(message, code=code, **about)
        denied.rule, denied.retry_after_ms = answer.get("rule"), answer.get("retry_after_ms")
        return denied

    def _audit_log(self, params: Params, reason: str | None) -> AuditLog:
        return {
            "type": "tool.executed" if reason is None else "tool.blocked",
            "timestamp": datetime.now(timezone.utc).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
            "request_id": params["request_id"],
            "session_id": params.get("session_id"),
            "user_id": params.get("user_id"),
            "details": {"tool_name": self.tool_name} | ({} if reason is None else {"reason": reason}),
        }


def for_the_model(error: ToolGuardError) -> str:
    """The text that stands in for a tool's result. No program sees the error then, so a fault is logged."""
    if isinstance(error, ToolGuardFailedError):
        log.error("the tool %r was not run: %s", error.tool_name, error.reason)
    return error.message


def _approval_to_wait_for(answer: Result, params: Params) -> str | None:
    if answer.get("code") == "APPROVAL_PENDING":
        return params.get("approval_id")
    return answer.get("approval_id") if answer.get("decision") == "escalate" else None


def _have_changed(args: Params, checked: Params) -> bool:
    """The tool gets the caller's own objects, which another thread or task may have touched meanwhile."""
    if _IMMUTABLE.issuperset(map(type, args.values())):
        return False
    try:
        return bool(to_json(args) != checked)
    except (UnusableValueError, RuntimeError):
        return True
