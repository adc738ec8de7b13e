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
    ToolResultWithheldError,
)
from ._guard import guard, guard_tools
from ._labels import derive_labels, labels_of, tainted, untaint
from ._openai_agents import release_decided
from ._options import AuditLog, DecisionEvent, Escalation, GuardOptions, Risk
from ._request import Request, current_request, new_request_id, request
from ._tracker import ProvenanceTracker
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
    "ProvenanceTracker",
    "Request",
    "Risk",
    "ShieldToolError",
    "ToolApprovalRequiredError",
    "ToolDeniedError",
    "ToolGuardError",
    "ToolGuardFailedError",
    "ToolResultWithheldError",
    "Warden",
    "Watch",
    "current_request",
    "derive_labels",
    "guard",
    "guard_tools",
    "labels_of",
    "new_request_id",
    "release_decided",
    "request",
    "tainted",
    "untaint",
]
