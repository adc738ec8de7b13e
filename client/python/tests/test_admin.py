"""The admin clients, and the approval bot that is built on them."""

import asyncio
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice

import pytest

from callwarden import Admin, AsyncAdmin, BrokerError, BrokerUnavailableError, Warden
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


@contextmanager
def bot():
    command = [
        sys.executable,
        ROOT / "client/examples/approval_bot.py",
        "--tool=refund",
        "--up-to=50",
        "--currency=usd",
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
