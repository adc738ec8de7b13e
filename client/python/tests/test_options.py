"""Each option reaches the broker, or is called when it should be."""

import asyncio
import pickle
import re
import uuid
from decimal import Decimal

import pytest

from callwarden import (
    ShieldToolError,
    ToolApprovalRequiredError,
    ToolDeniedError,
    ToolGuardError,
    ToolGuardFailedError,
    current_request,
    guard,
    guard_tools,
    new_request_id,
    request,
)
from support import eventually


def pay(amount=1):
    return amount


def search():
    return "found"


def fail(*_):
    raise RuntimeError("password=hunter2")


def refusal(tool, *args):
    with pytest.raises(ToolGuardError) as caught:
        tool(*args)
    return caught.value


@pytest.mark.parametrize(
    ("options", "kind", "code", "reason"),
    [
        ({"allow": ["search"]}, ToolDeniedError, "TOOL_NOT_ALLOWED", "Tool not in allow list"),
        ({"deny": {"p*"}}, ToolDeniedError, "TOOL_DENIED", "Tool is denied"),
        ({"max_calls_per_request": 0}, ToolDeniedError, "MAX_CALLS_EXCEEDED", "Max calls exceeded (0)"),
        ({"require_approval": "pay"}, ToolApprovalRequiredError, "TOOL_APPROVAL_REQUIRED", "Tool requires approval"),
    ],
)
def test_refusals(broker, options, kind, code, reason):
    blocked, ran = [], []
    tool = guard(
        lambda: ran.append(1), name="pay", agent_id="billing", on_blocked=lambda *a: blocked.append(a), **options
    )
    error = refusal(tool)
    assert (type(error), error.code, error.reason) == (kind, code, reason)
    assert (error.tool_name, error.agent_id, str(error)) == ("pay", "billing", error.message)
    assert isinstance(error, ShieldToolError)
    assert (blocked, ran) == ([("pay", reason)], [])
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), vars(copy), str(copy)) == (kind, vars(error), str(error))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"maxCallsPerRequest": 1}, "unknown option"),
        ({"max_call_per_request": 1}, "did you mean 'max_calls_per_request'"),
        ({"max_calls_per_request": "3"}, "whole number"),
        ({"max_calls_per_request": -1}, "whole number"),
        ({"deny": iter(["pay"])}, "list of strings"),
        ({"deny": [pay]}, "list of strings"),
        ({"require_approval": lambda: True}, "boolean or a list"),
        ({"wait_for_approval": True}, "seconds"),
        ({"wait_for_approval": float("nan")}, "seconds"),
        ({"name": "one"}, "for one tool"),
        ({"on_escalate": asyncio.sleep}, "could not await"),
    ],
)
def test_a_mistaken_option_is_caught_at_once(options, message):
    with pytest.raises(TypeError, match=message):
        guard_tools([pay], **options)


def test_a_schema_that_holds_a_function_is_not_passed_through():
    with pytest.raises(TypeError, match="cannot guard"):
        guard_tools([{"type": "function", "function": {"name": "pay", "function": pay}}])


def test_what_describes_a_call_is_audited(broker):
    guard(
        pay,
        agent_id=lambda ctx, args: f"agent-{args['amount']}",
        session_id="s",
        user_id="u",
        action="transfer",
        resource=lambda args: f"account:{args['amount']}",
        risk=lambda args: {"amount": args.pop("amount"), "currency": "EUR", "irreversible": True},
        labels=lambda ctx, args: "web",
    )(Decimal("12.5"))
    [row] = broker.rows("tool.executed")
    expected = {"agent_id": "agent-12.5", "session_id": "s", "user_id": "u", "action": "transfer"}
    expected |= {"resource": "account:12.5", "amount": 12.5, "currency": "EUR", "args": {"amount": "12.5"}}
    assert {key: row[key] for key in expected} == expected
    assert row["details"]["labels"] == ["web"]


def test_where_the_request_id_comes_from(broker, monkeypatch):
    tools = guard_tools([pay, search])
    for tool in (*tools, guard(pay)):
        tool()
    monkeypatch.setenv("CALLWARDEN_REQUEST_ID", "environment")
    tools[0]()
    with request("ambient"):
        tools[0]()
        guard(pay, request_id="option")()
        guard(pay, request_id=lambda ctx, args: None)()
    with request(session_id="s"):
        tools[0]()
    first, second, other, *rest = broker.executed("request_id")
    assert first == second != other
    assert rest == ["environment", "ambient", "option", "ambient", "environment"]


def test_new_request_ids_are_version_7():
    ids = [new_request_id() for _ in range(100)]
    assert {(uuid.UUID(id).version, str(uuid.UUID(id)) == id) for id in ids} == {(7, True)}
    assert len(set(ids)) == 100


def test_requests_nest_and_tasks_keep_their_own(broker):
    @guard(max_calls_per_request=1)
    async def once():
        return current_request()

    async def serve(id):
        with request(id, user_id=f"user-{id}"):
            await asyncio.sleep(0)
            with request(agent_id="helper"):
                return await once()

    async def main():
        with request(session_id="s"):
            return await asyncio.gather(serve("a"), serve("b"))

    assert [current.request_id for current in asyncio.run(main())] == ["a", "b"]
    assert current_request() is None
    seen = broker.sql("SELECT request_id, session_id, user_id, agent_id FROM audit WHERE type = 'tool.executed'")
    assert sorted(tuple(row.values()) for row in seen) == [(id, "s", f"user-{id}", "helper") for id in "ab"]


def test_observers_see_every_decision(broker):
    logs, events = [], []
    options = {"request_id": "r", "user_id": "u", "max_calls_per_request": 1}
    tool = guard(pay, audit_sink=logs.append, on_decision=events.append, **options)
    tool(5)
    refusal(tool, 6)
    assert [(e.tool_name, e.args, e.decision.decision, bool(e.decision)) for e in events] == [
        ("pay", {"amount": 5}, "allow", True),
        ("pay", {"amount": 6}, "deny", False),
    ]
    assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z", log.pop("timestamp")) for log in logs)
    ids = {"request_id": "r", "session_id": None, "user_id": "u"}
    assert logs == [
        {"type": "tool.executed", **ids, "details": {"tool_name": "pay"}},
        {"type": "tool.blocked", **ids, "details": {"tool_name": "pay", "reason": "Max calls exceeded (1)"}},
    ]


def test_observers_hear_of_a_call_that_could_not_be_checked():
    for amount in (5, float("nan")):
        heard = []
        tool = guard(pay, on_blocked=lambda *given, heard=heard: heard.append(given), audit_sink=heard.append)
        with request("r"):
            error = refusal(tool, amount)
        blocked, log = heard
        assert (error.code, blocked) == ("TOOL_GUARD_FAILED", ("pay", error.reason))
        assert (log["type"], log["request_id"], log["details"]["reason"]) == ("tool.blocked", "r", error.reason)


def test_failing_observers_change_nothing_but_on_escalate_propagates(broker, caplog):
    tool = guard(pay, max_calls_per_request=1, on_decision=fail, audit_sink=fail, on_blocked=fail, spent=fail)
    assert tool(5) == 5
    assert refusal(tool).code == "MAX_CALLS_EXCEEDED"
    assert len(caplog.records) == 6
    with pytest.raises(RuntimeError):
        guard(pay, require_approval=True, on_escalate=fail)()


@pytest.mark.parametrize(
    "options",
    [
        {"risk": fail},
        {"agent_id": fail},
        {"agent_id": lambda ctx, args: None},
        {"agent_id": ""},
        {"risk": lambda args: {"amount": float("nan")}},
        {"risk": {"ammount": 5}},
        {"require_approval": True, "approved": lambda ctx, args: "no"},
    ],
)
def test_a_check_that_cannot_be_made_fails_closed(broker, options):
    error = refusal(guard(pay, **options))
    assert (type(error), error.code) == (ToolGuardFailedError, "TOOL_GUARD_FAILED")
    assert error.__cause__ is not None
    assert "hunter2" not in error.message
    assert broker.executed("id") == []


def test_spent_settles_a_budget(broker):
    broker.set_policy("limits: [{name: budget, per: [], max_amount: 100, settle: true, window: 1h}]")

    async def pay_later(amount):
        return amount

    options = {"risk": {"amount": 60}, "spent": lambda result: result}
    guard(pay, **options)(Decimal("10.5"))
    asyncio.run(guard(pay_later, **options)(30))
    assert broker.sql("SELECT used FROM limit_usage") == [{"used": 40.5}]
    error = refusal(guard(pay, **options))
    assert (error.code, error.rule, error.retry_after_ms > 0) == ("LIMIT_EXCEEDED", "budget", True)


@pytest.mark.parametrize("amount", [-1, "a lot", float("nan")])
def test_an_unusable_spent_amount_leaves_the_estimate_and_the_outcome(broker, caplog, amount):
    broker.set_policy("limits: [{name: budget, per: [], max_amount: 100, settle: true}]")
    assert guard(search, risk={"amount": 60}, spent=lambda result: amount)() == "found"
    eventually(lambda: broker.rows("tool.completed"))
    assert broker.sql("SELECT used FROM limit_usage") == [{"used": 60}]
    assert len(caplog.records) == 1
