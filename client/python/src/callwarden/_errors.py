"""The exceptions of the clients and of guarded tools."""

from typing import Any


class _Error(Exception):
    """Pickles with its attributes, so that it can cross a process pool."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Exception.__new__, (type(self), *self.args), {**vars(self), "args": self.args}


class BrokerError(_Error):
    """A request that failed. `code` is the protocol's, such as NOT_FOUND. A refused call is not one of these."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message


class BrokerUnavailableError(BrokerError):
    """No answer came. The request may or may not have taken effect."""

    def __init__(self, message: str) -> None:
        super().__init__("UNAVAILABLE", message)


class UnsendableError(BrokerError):
    """The request cannot be written as a message."""


class ToolResultWithheldError(_Error):
    """The tool ran, but the broker could not be told its result, so the model must not see it."""

    def __init__(self, tool_name: str, reason: str) -> None:
        self.message = f"Tool '{tool_name}' ran, but its result is withheld, because it could not be recorded."
        super().__init__(self.message)
        self.tool_name = tool_name
        self.reason = reason


class ToolGuardError(_Error):
    """A guarded tool did not run. `message` is written for the model, and `reason` for people."""

    def __init__(self, message: str, *, tool_name: str, agent_id: str | None, code: str, reason: str) -> None:
        super().__init__(message)
        self.message = message
        self.tool_name = tool_name
        self.agent_id = agent_id
        self.code = code
        self.reason = reason


class ShieldToolError(ToolGuardError):
    """The broker refused the call, for good or until someone approves it."""

    provenance: str | None = None
    """Where the arguments that a rule asked about came from, in words for people."""


class ToolDeniedError(ShieldToolError):
    """The broker denied the call. `code` is the broker's, such as MAX_CALLS_EXCEEDED."""

    rule: str | None = None
    retry_after_ms: int | None = None


class ToolApprovalRequiredError(ShieldToolError):
    """The call needs an approval. `approval_request_id` is None when none was opened."""

    approval_request_id: str | None = None
    tier: str | None = None
    requirement: str = "approval"


class ToolGuardFailedError(ToolGuardError):
    """The check could not be made. `__cause__` says why."""
