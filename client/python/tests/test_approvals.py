"""Escalate, approve, run once."""

import asyncio
import math
from concurrent.futures import ThreadPoolExecutor

import pytest

from callwarden import AsyncAdmin, AsyncWarden, ToolApprovalRequiredError, ToolDeniedError, guard
from callwarden._link import Link
from support import PATIENCE, eventually


def pay(amount):
    return f"paid {amount}"


async def pay_async(amount):
    return pay(amount)


def held(tool, *args):
    with pytest.raises(ToolApprovalRequiredError) as caught:
        tool(*args)
    return caught.value


def denial(tool, *args):
    with pytest.raises(ToolDeniedError) as caught:
        tool(*args)
    return caught.value


@pytest.fixture(params=["sync", "async"])
def make(request, broker):
    """Guards `pay` with approval required. The result blocks, whichever kind the tool is."""

    def make(**options):
        if request.param == "sync":
            return guard(pay, require_approval=True, **options)
        tool = guard(pay_async, name="pay", require_approval=True, **options)
        return lambda amount: asyncio.run(tool(amount))

    return make


@pytest.fixture
def background():
    with ThreadPoolExecutor() as threads:
        yield threads.submit


def test_an_approved_call_runs_once(broker, make):
    escalations = []
    tool = make(agent_id="billing", on_escalate=escalations.append)
    error = held(tool, 5)
    assert (error.approval_request_id, error.tier, error.requirement) == (
        broker.pending(),
        "require_approval",
        "approval",
    )
    [told] = escalations
    assert (told.tool_name, told.agent_id, told.args) == ("pay", "billing", {"amount": 5})
    assert (told.approval_request_id, told.tier) == (error.approval_request_id, error.tier)

    broker.admin.approve(error.approval_request_id)
    held(tool, 6)
    assert tool(5) == "paid 5"
    assert held(tool, 5).approval_request_id != error.approval_request_id


def test_an_approval_is_spent_by_id_in_another_request(broker, make):
    id = held(make(), 5).approval_request_id
    tool = make(approval_id=lambda ctx, args: id)
    assert denial(tool, 5).code == "APPROVAL_PENDING"
    broker.admin.approve(id)
    assert denial(tool, 999).code == "APPROVAL_MISMATCH"
    assert tool(5.0) == "paid 5.0"
    assert denial(tool, 5).code == "APPROVAL_ALREADY_USED"


def test_a_waiting_call_runs_when_approved_across_a_restart(broker, make, background):
    blocked = []
    call = background(make(wait_for_approval=math.inf, on_blocked=lambda *a: blocked.append(a)), 5)
    id = broker.pending()
    broker.restart()
    broker.admin.approve(id)
    assert (call.result(PATIENCE), blocked) == ("paid 5", [])


def test_a_waiting_call_hears_the_approvers_note(broker, make, background):
    call = background(denial, make(wait_for_approval=PATIENCE), 5)
    broker.admin.reject(broker.pending(), note="ask finance")
    error = call.result(PATIENCE)
    assert error.code == "APPROVAL_REJECTED"
    assert "ask finance" in error.message


def test_the_loser_of_two_waiters_is_told_that_the_approval_is_used(broker, make, background):
    waiting = []
    tool = make(wait_for_approval=PATIENCE, on_escalate=waiting.append)
    calls = [background(tool, 5) for _ in range(2)]
    eventually(lambda: len(waiting) == 2)
    broker.admin.approve(broker.pending())
    ends = [call.exception(PATIENCE).code if call.exception(PATIENCE) else call.result() for call in calls]
    assert sorted(ends) == ["APPROVAL_ALREADY_USED", "paid 5"]
    assert len(broker.rows("approval.opened")) == 1


def test_a_step_up_says_so(broker):
    broker.set_policy("rules: [{name: confirm, when: {tools: [pay]}, then: step_up}]")
    escalations = []
    error = held(guard(pay, user_id="ana", on_escalate=escalations.append), 5)
    assert (error.requirement, escalations[0].requirement) == ("step_up", "step_up")


def test_a_cancelled_wait_is_cancelled_in_the_broker(broker, monkeypatch):
    replies, take = [], Link.take
    monkeypatch.setattr(Link, "take", lambda link: replies.append(take(link)) or replies[-1])

    async def main():
        warden = AsyncWarden(timeout=PATIENCE)
        id = (await warden.check("pay", options={"require_approval": True})).approval_id
        kept, dropped = (asyncio.create_task(warden.wait(id, 3600)) for _ in range(2))
        await asyncio.sleep(0)
        dropped.cancel()
        await asyncio.to_thread(eventually, lambda: any(r and r[3] == {"status": "pending"} for r in replies))
        broker.admin.approve(id)
        assert await kept == "approved"

    asyncio.run(main())


def test_a_grant_releases_a_waiting_call(broker, make, background):
    call = background(make(wait_for_approval=PATIENCE, request_id="r"), 5)
    broker.pending()
    broker.admin.grant(request_id="r", tiers=["*"])
    assert call.result(PATIENCE) == "paid 5"


def test_a_call_waits_for_the_approval_that_it_names(broker, make):
    id = held(make(), 5).approval_request_id

    def approve_late(event):
        if event.decision.code == "APPROVAL_PENDING":
            broker.admin.approve(id)

    assert make(approval_id=id, wait_for_approval=PATIENCE, on_decision=approve_late)(5) == "paid 5"


def test_a_wait_that_runs_out_leaves_the_approval_open(broker, make):
    assert held(make(wait_for_approval=0.05), 5).approval_request_id == broker.pending()


def test_an_expired_approval_ends_the_wait_and_opens_no_other(broker):
    broker.set_policy("approvals: {pending_for: 1s}")
    assert denial(guard(pay, require_approval=True, wait_for_approval=PATIENCE), 5).code == "APPROVAL_EXPIRED"
    assert len(broker.rows("approval.opened")) == 1


def test_escalating_without_opening(broker, make):
    assert held(make(open_approval=False, wait_for_approval=PATIENCE), 5).approval_request_id is None
    assert broker.rows("approval.opened") == []


def test_approved_meets_only_the_workers_own_requirement(broker, make):
    assert make(approved=True)(5) == "paid 5"
    held(make(approved=lambda ctx, args: args["amount"] < 5), 5)
    broker.set_policy("require_approval: [pay]")
    held(make(approved=True), 5)


def test_an_async_on_escalate_is_awaited(broker):
    async def approve(escalation):
        await AsyncAdmin().approve(escalation.approval_request_id)

    tool = guard(pay_async, require_approval=True, wait_for_approval=PATIENCE, on_escalate=approve)
    assert asyncio.run(tool(5)) == "paid 5"


def test_a_waiting_task_blocks_no_other_and_can_be_cancelled(broker):
    async def main():
        waiting = asyncio.create_task(guard(pay_async, require_approval=True, wait_for_approval=PATIENCE)(5))
        id = await asyncio.to_thread(broker.pending)
        assert await guard(pay_async)(6) == "paid 6"
        waiting.cancel()
        broker.admin.approve(id)
        await asyncio.wait([waiting])
        assert waiting.cancelled()
        assert await guard(pay_async)(7) == "paid 7"

    asyncio.run(main())
    assert broker.executed("args") == [{"amount": 6}, {"amount": 7}]
    eventually(lambda: len(broker.rows("tool.completed")) == 2)
