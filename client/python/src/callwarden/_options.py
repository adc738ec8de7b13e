"""The options of `guard` and `guard_tools`, and what their callbacks are given."""

import difflib
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import PurePath
from typing import Any, Literal, TypedDict

from ._tracker import ProvenanceTracker
from ._warden import AsyncWarden, Decision, Warden

Args = dict[str, Any]
Amount = int | float | Decimal | str
Patterns = str | Collection[str]
Folder = str | PurePath
Provenance = Mapping[str, Patterns | None]
Id = str | Callable[[Any, Args], str | None] | None


class Risk(TypedDict, total=False):
    """What is at stake in a call."""

    amount: Amount | None
    currency: str | None
    data_class: str | None
    irreversible: bool | None


@dataclass(frozen=True, slots=True)
class DecisionEvent:
    """What `on_decision` is given."""

    tool_name: str
    agent_id: str | None
    args: Args
    ctx: Any
    decision: Decision


@dataclass(frozen=True, slots=True)
class Escalation:
    """What `on_escalate` is given."""

    tool_name: str
    agent_id: str | None
    args: Args
    ctx: Any
    tier: str | None
    requirement: str
    approval_request_id: str | None


class AuditLog(TypedDict):
    """What `audit_sink` is given. `details` has `tool_name` and, for a refusal, `reason`."""

    type: Literal["tool.executed", "tool.blocked"]
    timestamp: str
    request_id: str
    session_id: str | None
    user_id: str | None
    details: dict[str, str]


class GuardOptions(TypedDict, total=False):
    """Every option may be left out, or be None."""

    warden: Warden | AsyncWarden | None
    name: str | None
    allow: Patterns | None
    deny: Patterns | None
    max_calls_per_request: int | None
    require_approval: bool | Patterns | None
    approved: bool | Callable[[Any, Args], bool] | None
    request_id: Id
    session_id: Id
    user_id: Id
    agent_id: Id
    action: str | None
    resource: str | Callable[[Args], str] | None
    risk: Risk | Callable[[Args], Risk | None] | None
    labels: Patterns | Callable[[Any, Args], Patterns | None] | None
    approval_id: Id
    open_approval: bool | None
    wait_for_approval: float | None
    pause_for_approval: bool | None
    provenance: Provenance | Callable[[Args, Any], Provenance | None] | None
    tracker: ProvenanceTracker | None
    cwd: Folder | Callable[[Any, Args], Folder | None] | None
    home: Folder | None
    spent: Callable[[Any], Amount | None] | None
    ignore_args: Patterns | None
    on_blocked: Callable[[str, str], object] | None
    on_decision: Callable[[DecisionEvent], object] | None
    on_escalate: Callable[[Escalation], object] | None
    audit_sink: Callable[[AuditLog], object] | None


OBSERVERS = ("on_blocked", "on_decision", "on_escalate", "audit_sink")


def as_list(patterns: Patterns) -> list[str]:
    return [patterns] if isinstance(patterns, str) else list(patterns)


def _is_patterns(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, Mapping) and all(isinstance(v, str) for v in value)


_KINDS: dict[str, Callable[[Any], bool]] = {
    "a Warden or AsyncWarden": lambda value: isinstance(value, Warden | AsyncWarden),
    "a ProvenanceTracker": lambda value: isinstance(value, ProvenanceTracker),
    "a path": lambda value: isinstance(value, str | PurePath),
    "a string": lambda value: isinstance(value, str),
    "a list of strings": _is_patterns,
    "a boolean": lambda value: isinstance(value, bool),
    "a whole number from 0": lambda value: type(value) is int and value >= 0,
    "a number of seconds": lambda value: type(value) in (int, float) and 0 <= value <= math.inf,
    "a dict": lambda value: isinstance(value, Mapping),
    "a function": callable,
}

_EXPECTED: dict[str, tuple[str, ...]] = {
    "warden": ("a Warden or AsyncWarden",),
    "max_calls_per_request": ("a whole number from 0",),
    "require_approval": ("a boolean", "a list of strings"),
    "approved": ("a boolean", "a function"),
    "risk": ("a dict", "a function"),
    "labels": ("a list of strings", "a function"),
    "open_approval": ("a boolean",),
    "pause_for_approval": ("a boolean",),
    "provenance": ("a dict", "a function"),
    "tracker": ("a ProvenanceTracker",),
    "cwd": ("a path", "a function"),
    "home": ("a path",),
    "wait_for_approval": ("a number of seconds",),
    **dict.fromkeys(("name", "action"), ("a string",)),
    **dict.fromkeys(("allow", "deny", "ignore_args"), ("a list of strings",)),
    **dict.fromkeys(("spent", *OBSERVERS), ("a function",)),
    **dict.fromkeys(
        ("request_id", "session_id", "user_id", "agent_id", "approval_id", "resource"), ("a string", "a function")
    ),
}


def checked_options(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options that are set. A mistake is a TypeError here, so that a typo cannot drop a limit."""
    for key, value in options.items():
        if key not in _EXPECTED:
            near = difflib.get_close_matches(key, _EXPECTED, n=1)
            raise TypeError(f"unknown option {key!r}" + (f": did you mean {near[0]!r}?" if near else ""))
        if value is not None and not any(_KINDS[kind](value) for kind in _EXPECTED[key]):
            raise TypeError(f"{key} must be {' or '.join(_EXPECTED[key])}, not {value!r}")
    return {key: value for key, value in options.items() if value is not None}
