"""The admin clients, and the approval bot that is built on them."""

import asyncio
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

import pytest

from callwarden import Admin, AsyncAdmin, AsyncWarden, BrokerError, BrokerUnavailableError, Warden, admin_types, request
from support import CALLWARDEN, PATIENCE, ROOT


@pytest.fixture
def warden(broker):
    return Warden(timeout=PATIENCE)


def hold(warden, amount, tool="refund", currency="USD"):
    risk = {"amount": amount, "currency": currency}
    return warden.check(tool, risk=risk, options={"require_approval": True}).approval_id


def note(warden, count):
    return [warden.record("app.note")["event_id"] for _ in range(count)]


def ids(rows):
    return [row["id"] for row in rows]


def test_deciding(broker, warden):
    admin = broker.admin
    first, second = hold(warden, 1), hold(warden, 2)
    assert admin.approve(first, by="ops") == {"status": "approved"}
    assert admin.reject(second, note="no") == {"status": "rejected"}
    with pytest.raises(BrokerError) as failure:
        admin.approve(second)
    assert failure.value.code == "ALREADY_DECIDED"
    assert admin.revoke(first) == {"status": "revoked"}
    assert [(row["decided_by"], row["verdict"]) for row in admin.approvals(id=first)] == [("ops", "approved")]
    grant = admin.grant(request_id="r", tiers=["*"], uses=2)
    assert ids(admin.grants(status="active")) == [grant["id"]]


def test_operating(broker, warden):
    broker.set_policy("deny: [a]")
    broker.admin.pause(tool="b")
    assert warden.check("b").code == "PAUSED"
    assert len(broker.admin.status()["pauses"]) == 1
    broker.admin.resume(tool="b")
    (broker.dir / "policy.yaml").write_text("deny: [b]")
    broker.admin.reload()
    assert warden.check("b").code == "TOOL_DENIED"


def test_lists_follow_every_page(broker, warden):
    notes, approvals = note(warden, 7), [hold(warden, n) for n in range(5)]
    assert ids(broker.admin.approvals(limit=2)) == approvals
    for filters, expected in [
        ({}, notes),
        ({"after": notes[1]}, notes[2:]),
        ({"newest_first": True}, notes[::-1]),
        ({"before": notes[5]}, notes[4::-1]),
        ({"after": notes[0], "before": notes[6]}, notes[1:6]),
    ]:
        assert ids(broker.admin.events(types=["app.*"], limit=2, **filters)) == expected

    async def collect():
        return [row async for row in AsyncAdmin().events(types=["app.*"], limit=2)]

    assert ids(asyncio.run(collect())) == notes


def test_a_watch_has_no_gap_across_restarts(broker, warden):
    [old] = note(warden, 1)
    with broker.admin.watch(types=["app.*"]) as watch:
        written = note(warden, 3)
        seen = [next(watch)]
        for _ in range(2):
            broker.restart()
            written += note(warden, 3)
        seen += islice(watch, 8)
    assert (ids(seen), watch.after, list(watch)) == (written, written[-1], [])
    with broker.admin.watch(after=old, types=["app.*"]) as watch:
        assert ids(islice(watch, 9)) == written


def test_an_async_watch_has_no_gap_across_restarts_or_timeouts(broker, warden):
    async def main():
        async with AsyncAdmin().watch(types=["app.*"]) as watch:
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(anext(watch), 0.01)
            broker.restart()
            written = note(warden, 3)
            assert [(await anext(watch))["id"] for _ in written] == written
            waiting = asyncio.ensure_future(anext(watch, "ended"))
            await asyncio.sleep(0)
        assert await waiting == "ended"

    asyncio.run(main())


def test_another_thread_can_close_a_watch(broker):
    with ThreadPoolExecutor() as threads, broker.admin.watch(types=["app.*"]) as watch:
        reading = threads.submit(list, watch)
    assert reading.result() == []


def test_a_watch_that_cannot_start_says_so(broker, directory):
    with pytest.raises(BrokerError, match="typo"):
        broker.admin.watch(typo=1)
    with pytest.raises(BrokerUnavailableError):
        Admin(directory / "absent.sock").watch()
    with pytest.raises(BrokerUnavailableError):
        asyncio.run(AsyncAdmin(directory / "absent.sock").watch().__anext__())


class Awaiting:
    """An AsyncAdmin behind blocking methods, so that one test covers both clients."""

    def __getattr__(self, method):
        async def call(*args, **kwargs):
            result = getattr(AsyncAdmin(timeout=PATIENCE), method)(*args, **kwargs)
            return [row async for row in result] if hasattr(result, "__aiter__") else await result

        return lambda *args, **kwargs: asyncio.run(call(*args, **kwargs))


@pytest.fixture(params=["sync", "async"])
def admin(request, broker):
    return broker.admin if request.param == "sync" else Awaiting()


def is_typed(row, kind):
    """Whether the type names every key that the broker sent, and requires no other."""
    return kind.__required_keys__ <= row.keys() <= kind.__annotations__.keys()


def test_agents(admin, warden):
    agent = admin.add_agent("ana", [{"resource": "tool:read_*"}], id="reader", ttl_ms=60_000, by="ops")
    assert is_typed(agent, admin_types.Agent)
    assert list(admin.agents(owner="ana", status="active")) == [agent]
    assert warden.check("read_file", agent_id="reader")
    assert admin.revoke_agent("reader", note="done")["status"] == "revoked"
    assert warden.check("read_file", agent_id="reader").code == "POLICY_AGENT_INACTIVE"


def test_counters_are_listed_over_every_page_raised_and_reset(broker, admin, warden):
    broker.set_policy("limits: [{name: daily, per: [user], max_calls: 2, window: 24h}]")

    async def fill():
        many = AsyncWarden(timeout=PATIENCE)
        await asyncio.gather(*(many.check("pay", user_id=f"u{n}") for n in [*range(2500), 1234]))

    asyncio.run(fill())
    [every], [top] = admin.limits(all=True), admin.limits("daily", top=3)
    assert is_typed(every, admin_types.Limit)
    assert (len(every["counters"]), every["counter_count"], every["exhausted"]) == (2500, 2500, 1)
    assert (len(top["counters"]), top["counters"][0]) == (3, every["counters"][0])

    key = {"user": "u1234"}
    raised = admin.adjust_limit("daily", key, add=1, ttl_ms=60_000, note="busy day")
    assert is_typed(raised, admin_types.Counter)
    assert [warden.check("pay", user_id="u1234").allowed for _ in range(2)] == [True, False]
    assert admin.reset_limit("daily", raised["key"], by="ops")["used"] == 0
    assert warden.check("pay", user_id="u1234")

    (broker.dir / "policy.yaml").write_text("deny: [pay]")
    preview = admin.reload(dry_run=True)
    assert is_typed(preview, admin_types.Reloaded)
    assert warden.check("pay", user_id="new")
    assert admin.reload(by="ops", note="stop")["changes"] == preview["changes"] != []
    assert not warden.check("pay", user_id="new")


def test_erase_takes_every_step(broker, admin):
    async def fill():
        many = AsyncWarden(timeout=PATIENCE)
        await asyncio.gather(*(many.check("mail", user_id="ana", args={"to": n}) for n in range(3000)))

    asyncio.run(fill())
    assert admin.erase(user_id="ana", note="asked to") == {"events": 3000, "approvals": 0, "scrubbed": True}
    assert broker.executed("args") == [None] * 3000


def test_votes_outlooks_and_a_grants_dry_run(broker, admin, warden):
    broker.set_policy(f"""
        rules: [{{name: wire, when: {{tools: [wire]}}, then: approval, quorum: 2}}]
        approvals: {{vouched_by: [{os.getuid()}]}}
    """)
    wire = warden.check("wire").approval_id
    assert admin.outlook(wire)["decision"] == "allow"
    vote = admin.approve(wire, by="ana")
    assert (vote["status"], vote["needs"][0]["missing"]) == ("pending", 1)
    [row] = admin.approvals(id=wire)
    assert is_typed(row, admin_types.Approval)
    assert is_typed(row["votes"][0], admin_types.Vote)
    assert (admin.approve(wire, by="bo")["status"], admin.outlook(wire)) == ("approved", None)
    admin.revoke(wire, by="cy", note="wrong account")
    assert next(iter(admin.approvals(id=wire)))["revoked_by"] == "cy"

    with request("r"):
        refund = hold(warden, 5)
    preview = admin.grant(request_id="r", tiers=["*"], dry_run=True)
    assert is_typed(preview, admin_types.GrantResult)
    assert ([forecast["id"] for forecast in preview["forecast"]], list(admin.grants())) == ([refund], [])
    [grant] = admin.grants(id=admin.grant(request_id="r", tiers=["*"], releases=preview["releases"])["id"])
    assert is_typed(grant, admin_types.Grant)


@contextmanager
def bot(*options):
    command = [
        sys.executable,
        ROOT / "client/examples/approval_bot.py",
        "--tool=refund",
        "--up-to=50",
        "--currency=usd",
        *options,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.kill()


def hold_elsewhere(amount, tool="refund", currency="USD"):
    """The bot descends from the test, so it could not approve what the test had asked for itself."""
    risk = [f"--amount={amount}", f"--currency={currency}"]
    command = [CALLWARDEN, "check", tool, *risk, "--require-approval", "--json"]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)["approval_id"]


def test_the_bot_misses_nothing_when_it_or_the_broker_is_killed(broker, warden):
    broker.set_policy("rules: [{name: odd, when: {min_amount: 49}, unless: {min_amount: 50}, then: approval}]")
    small = [hold_elsewhere(1)]
    others = [hold_elsewhere(*call) for call in [(50.01,), (1, "pay"), (1, "refund", "EUR"), (49,)]]
    with bot() as said:
        assert [next(said).split() for _ in range(5)] == [[small[0], "approved"], *([id, "left"] for id in others)]
        small.append(hold_elsewhere(50))
        assert warden.wait(small[-1], PATIENCE) == "approved"
    small += [hold_elsewhere(n) for n in range(2, 20)]
    with bot():
        small += [hold_elsewhere(n) for n in range(20, 40)]
        assert {warden.wait(id, PATIENCE) for id in small} == {"approved"}
    with bot() as said:
        small.append(hold_elsewhere(40))
        assert any(line.split() == [small[-1], "approved"] for line in said)
        broker.restart()
        small.append(hold_elsewhere(41))
        assert warden.wait(small[-1], PATIENCE) == "approved"
    assert sorted(row["approval_id"] for row in broker.rows("approval.approved")) == sorted(small)
    assert ids(broker.admin.approvals(status="pending")) == others


def test_the_bot_goes_on_when_its_yes_is_not_enough(broker):
    broker.set_policy("rules: [{name: refunds, when: {tools: [refund]}, then: approval, quorum: 2}]")
    command = [CALLWARDEN, "check", "refund", "--amount=10", "--currency=USD", "--json"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
    with bot("--tier=refunds") as said:
        assert "voted: refunds needs 1 more" in next(said)
    broker.set_policy("rules: [{name: refunds, when: {tools: [refund]}, then: approval, approvers: [finance]}]")
    subprocess.run(command, stdout=subprocess.DEVNULL, check=False)
    with bot("--tier=refunds") as said:
        assert [next(said).split()[1] for _ in range(2)] == ["already", "left:"]
