"""Limits, approvals and an audit trail for the tools that AI agents call, held by a callwarden broker."""

from ._admin import Admin, AsyncAdmin
from ._errors import (
    BrokerError,
    BrokerUnavailableError,
    ShieldToolError,
    ToolApprovalRequiredError,
    ToolDeniedError,
    ToolGuardError,
    ToolGuardFailedError,
)
from ._guard import guard, guard_tools
from ._options import AuditLog, DecisionEvent, Escalation, GuardOptions, Risk
from ._request import Request, current_request, new_request_id, request
from ._warden import AsyncWarden, Decision, Warden
from ._watch import AsyncWatch, Watch

__version__ = "0.2.0"

__all__ = [
    "Admin",
    "AsyncAdmin",
    "AsyncWarden",
    "AsyncWatch",
    "AuditLog",
    "BrokerError",
    "BrokerUnavailableError",
    "Decision",
    "DecisionEvent",
    "Escalation",
    "GuardOptions",
    "Request",
    "Risk",
    "ShieldToolError",
    "ToolApprovalRequiredError",
    "ToolDeniedError",
    "ToolGuardError",
    "ToolGuardFailedError",
    "Warden",
    "Watch",
    "current_request",
    "guard",
    "guard_tools",
    "new_request_id",
    "request",
]
