"""The params and results of the admin methods. Each is a plain dict, and a row has the columns of its SQL view."""

from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, Literal, TypedDict

# The broker sends an amount as text when a float would round it.
Amount = int | float | str
Requirement = Literal["approval", "step_up"]
ApprovalStatus = Literal["pending", "approved", "rejected", "expired", "used", "revoked", "superseded"]
GrantStatus = Literal["active", "used", "expired", "revoked"]
AgentStatus = Literal["active", "revoked", "expired"]
CounterKey = Mapping[str, str | float | bool] | str


class Signature(TypedDict, total=False):
    """Who makes a change, by default the OS user, and why."""

    by: str | None
    note: str | None


class Vote(TypedDict):
    person: str
    verdict: Literal["approved", "rejected"]
    voted_at: str
    uid: int | None
    note: str | None


class Need(TypedDict, total=False):
    tier: str
    requirement: Requirement
    approvers: list[str]
    quorum: int
    missing: int


class VoteResult(TypedDict, total=False):
    """`needs` and `waiting_for` are there while the status is pending."""

    status: ApprovalStatus
    needs: list[Need]
    waiting_for: str


class Approval(VoteResult):
    id: str
    verdict: Literal["approved", "rejected"] | None
    request_id: str | None
    session_id: str | None
    user_id: str | None
    agent_id: str | None
    tool: str
    action: str
    resource: str
    args: str | None
    masked: bool
    amount: Amount | None
    currency: str | None
    data_class: str | None
    irreversible: bool | None
    tiers: list[str]
    reason: str | None
    requirement: Requirement
    opened_at: str
    expires_at: str
    decided_at: str | None
    decided_by: str | None
    decided_uid: int | None
    note: str | None
    approved_by: list[str] | None
    revoked_by: str | None
    grant_id: str | None
    call_id: str | None
    used_at: str | None
    votes: list[Vote]


class Forecast(TypedDict, total=False):
    """What a waiting call would meet now. A grant's forecast has the approval's `id`."""

    id: str
    decision: Literal["allow", "deny", "escalate"]
    code: str
    reason: str
    rule: str
    uncertain: bool


class Outlook(Forecast, total=False):
    limits: list[dict[str, Any]]
    last_run: dict[str, str]


class NewGrant(Signature, total=False):
    request_id: str | None
    session_id: str | None
    tiers: Sequence[str]
    tools: Sequence[str] | None
    agents: Sequence[str] | None
    uses: int | None
    max_amount: Amount | Decimal | None
    currency: str | None
    ttl_ms: int | None
    attempt: str
    dry_run: bool | None
    releases: Sequence[str] | None


class GrantResult(TypedDict, total=False):
    """A dry run has `forecast`, and no `id`."""

    id: str
    repeated: bool
    releases: list[str]
    forecast: list[Forecast]
    left_waiting: int
    partial: bool
    warnings: list[str]


class Grant(TypedDict):
    id: str
    status: GrantStatus
    request_id: str | None
    session_id: str | None
    tiers: list[str]
    tools: list[str] | None
    agents: list[str] | None
    uses: int | None
    uses_left: int | None
    uses_free: int | None
    max_amount: Amount | None
    amount_left: Amount | None
    amount_free: Amount | None
    currency: str | None
    granted_at: str
    expires_at: str
    granted_by: str | None
    granted_uid: int | None
    revoked_by: str | None
    note: str | None


class PauseScope(Signature, total=False):
    agent_id: str | None
    session_id: str | None
    request_id: str | None
    tool: str | None
    all: bool | None


class Permission(TypedDict, total=False):
    resource: str
    actions: Sequence[str]


class Agent(TypedDict):
    id: str
    status: AgentStatus
    name: str | None
    owner: str
    permissions: list[Permission]
    added_at: str
    expires_at: str | None
    added_by: str | None
    added_uid: int | None
    note: str | None
    revoked_at: str | None
    revoked_by: str | None


class NewAgent(Signature, total=False):
    id: str | None
    name: str | None
    ttl_ms: int | None


class Change(TypedDict, total=False):
    change: Literal["added", "removed", "changed"]
    key: str
    name: str
    line: int


class Reloaded(TypedDict):
    policy: str | None
    changes: list[Change]
    reset_limits: list[str]
    recounted_limits: list[str]
    warnings: list[str]


class ErasureScope(Signature, total=False):
    events: Sequence[int]
    request_id: str
    user_id: str
    secrets: bool


class Erased(TypedDict):
    events: int
    approvals: int
    scrubbed: bool


class Counter(TypedDict, total=False):
    """One that was just adjusted or reset has its limit's `name`."""

    name: str
    key: str
    used: Amount
    max: Amount
    currency: str
    raised_until: str


class Limit(TypedDict, total=False):
    name: str
    line: int
    kind: Literal["calls", "amount"]
    max: Amount
    currency: str
    window_ms: int
    per: list[str]
    then: Literal["deny", "approval", "step_up"]
    shadow: bool
    recounting: bool
    counter_count: int
    exhausted: int
    counters: list[Counter]
