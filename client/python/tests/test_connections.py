"""Threads, tasks, forks and a broker that goes away."""

import asyncio
import os
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from callwarden import (
    AsyncWarden,
    BrokerError,
    BrokerUnavailableError,
    ToolDeniedError,
    ToolGuardFailedError,
    Warden,
    guard,
    request,
)
from callwarden._channel import default_socket
from support import PATIENCE, ROOT, check_page, eventually, run_python


def work(n=0):
    return n


def allowed(tool):
    try:
        tool()
    except ToolDeniedError:
        return False
    return True


class Blocking:
    """An AsyncWarden behind blocking methods, so that one test covers both clients."""

    def __init__(self, *args, **kwargs):
        self.warden = AsyncWarden(*args, **kwargs)

    def __getattr__(self, method):
        return lambda *args, **kwargs: asyncio.run(getattr(self.warden, method)(*args, **kwargs))


@pytest.fixture(params=[Warden, Blocking])
def client(request):
    return request.param


@pytest.fixture
def lossy(broker, directory):
    """A way to the broker that loses the first reply, after the broker has sent it."""

    def relay(listener):
        for lose in (True, False):
            with listener.accept()[0] as near, socket.socket(socket.AF_UNIX) as far:
                if not (data := near.recv(65536)):
                    return
                far.connect(str(broker.socket))
                far.sendall(data)
                reply = far.recv(65536)
                if not lose:
                    near.sendall(reply)

    path = str(directory / "lossy.sock")
    with socket.create_server(path, family=socket.AF_UNIX) as listener:
        thread = threading.Thread(target=relay, args=[listener])
        thread.start()
        yield path
        with socket.socket(socket.AF_UNIX) as last:
            last.connect(path)
        thread.join()


def test_where_the_sockets_are(monkeypatch):
    monkeypatch.delenv("CALLWARDEN_DIR")
    monkeypatch.delenv("XDG_STATE_HOME", raising=False)
    for variable, value, agent, admin in [
        ("HOME", "/h", "/h/.local/state/callwarden/agent/agent.sock", "/h/.local/state/callwarden/admin.sock"),
        ("XDG_STATE_HOME", "/x", "/x/callwarden/agent/agent.sock", "/x/callwarden/admin.sock"),
        ("CALLWARDEN_DIR", "/d", "/d/agent/agent.sock", "/d/admin.sock"),
        ("CALLWARDEN_SOCKET", "/a", "/a", "/d/admin.sock"),
        ("CALLWARDEN_ADMIN_SOCKET", "/b", "/a", "/b"),
    ]:
        monkeypatch.setenv(variable, value)
        assert (default_socket("agent"), default_socket("admin")) == (agent, admin)


def test_without_a_broker_no_tool_runs(directory):
    with pytest.raises(ToolGuardFailedError) as failure:
        guard(pytest.fail, name="never")()
    assert isinstance(failure.value.__cause__, BrokerUnavailableError)
    assert str(directory) in failure.value.reason
    assert "callwarden serve" in failure.value.reason


def test_the_workers_methods(broker, client):
    warden = client()
    assert warden.hello()["role"] == "agent"
    with request("r", user_id="u"):
        warden.record("request.start", {"topic": "tides"})
        decision = warden.check("search", args={"q": 1})
    assert (decision.allowed, decision.count) == (True, 1)
    warden.finish(decision.event_id, ok=False, error="timed out")
    assert [(row["request_id"], row["user_id"]) for row in broker.rows("request.start")] == [("r", "u")]
    assert broker.rows("tool.failed")[0]["parent_id"] == decision.event_id

    escalation = warden.check("pay", options={"require_approval": True})
    assert not escalation
    assert warden.wait(escalation.approval_id, 0.01) == "pending"
    for params, code in [({"typo": 1}, "INVALID_PARAMS"), ({"args": object()}, "INVALID_PARAMS")]:
        with pytest.raises(BrokerError, match=next(iter(params))) as failure:
            warden.check("pay", **params)
        assert failure.value.code == code
    with pytest.raises(BrokerError, match="FORBIDDEN"):
        warden.call("approve", id=escalation.approval_id)


def test_a_lost_answer_is_fetched_again_and_charged_once(broker, client, lossy):
    decision = client(lossy, timeout=PATIENCE).check("pay", options={"max_calls_per_request": 1})
    assert (decision.allowed, decision.repeated) == (True, True)
    assert broker.executed("id") == [decision.event_id]


def test_what_cannot_be_repeated_is_not(broker, client, lossy):
    with pytest.raises(BrokerUnavailableError):
        client(lossy, timeout=PATIENCE).record("app.note")
    assert len(broker.rows("app.note")) == 1


def test_a_restart_between_calls_or_during_one_goes_unnoticed(broker, client):
    warden = client(timeout=PATIENCE)
    assert warden.check("pay").count == 1
    broker.restart()
    warden.record("app.note")
    broker.kill()
    with ThreadPoolExecutor() as threads:
        call = threads.submit(warden.check, "pay")
        broker.start()
        assert call.result().count == 2


def test_a_wait_that_is_sent_again_asks_only_for_the_time_left():
    channel = Warden(timeout=10)._channel
    deadline = time.monotonic() + 10 + 100
    again = channel._prepare_retry("wait", {"timeout_ms": 500_000}, ConnectionResetError(), True, deadline)
    assert 0 < again["timeout_ms"] <= 100_000


def test_an_outcome_is_reported_to_a_broker_that_restarted_meanwhile(broker):
    guard(broker.restart)()
    eventually(lambda: broker.rows("tool.completed"))


def test_a_result_is_not_lost_with_the_broker_nor_its_outcome(broker, caplog):
    with Warden(timeout=1) as warden:
        assert guard(lambda: broker.kill() or "done", name="work", warden=warden)() == "done"
        assert "is not recorded yet" in caplog.text
        broker.start()
    assert len(broker.rows("tool.completed")) == 1


@pytest.mark.parametrize("size", [1, 8 << 20])
def test_a_broker_that_hangs_times_out(broker, client, size):
    broker.freeze()
    with pytest.raises(BrokerUnavailableError, match="no answer in time"):
        client(timeout=0.1).check("pay", args="x" * size)


def test_a_peer_that_is_no_broker_allows_nothing(directory, client):
    def answer(listener):
        with listener.accept()[0] as peer:
            peer.recv(65536)
            peer.sendall(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    path = str(directory / "other.sock")
    with socket.create_server(path, family=socket.AF_UNIX) as listener, ThreadPoolExecutor() as threads:
        threads.submit(answer, listener)
        with pytest.raises(BrokerError, match="does not speak"):
            client(path).check("pay")


def test_threads_share_a_limit_exactly(broker):
    tool = guard(work, max_calls_per_request=100)
    with ThreadPoolExecutor(24) as threads:
        assert sum(threads.map(allowed, [tool] * 300)) == 100


def test_tasks_share_one_connection_and_get_their_own_answers(broker):
    async def main():
        async with AsyncWarden(timeout=PATIENCE) as warden:
            calls = [warden.check(f"tool{n % 2}", args="x" * n, options={"deny": ["tool1"]}) for n in range(2000)]
            too_large = warden.check("tool0", args=[0] * 100_000)
            *decisions, failure = await asyncio.gather(*calls, too_large, return_exceptions=True)
            assert len(warden._channel._idle) == 1
        assert [decision.count for decision in decisions] == [None if n % 2 else n // 2 + 1 for n in range(2000)]
        assert failure.code == "TOO_LARGE"

    asyncio.run(main())


def test_event_loops_in_several_threads_share_a_client(broker):
    @guard(max_calls_per_request=50, warden=Warden(timeout=PATIENCE))
    async def tool():
        return True

    async def burst():
        return (await asyncio.gather(*(tool() for _ in range(20)), return_exceptions=True)).count(True)

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(lambda _: asyncio.run(burst()), range(8))) == 50
    eventually(lambda: len(broker.rows("tool.completed")) == 50)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_forked_children_use_their_own_connections(broker):
    tool = guard(work, max_calls_per_request=101)
    tool()
    children = []
    for _ in range(4):
        if (child := os.fork()) == 0:
            status = 255
            try:
                status = sum(allowed(tool) for _ in range(50))
            finally:
                os._exit(status)
        children.append(child)
    own = sum(allowed(tool) for _ in range(50))
    counts = {child: os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) for child in children}
    assert own + sum(counts.values()) == 100
    pids = broker.executed("pid")
    assert {child: pids.count(child) for child in children} == counts


def test_the_manual(broker):
    broker.set_policy((ROOT / "docs/examples/mail-assistant.yaml").read_text())
    check_page("python.md")


def test_the_benchmark_makes_the_calls_that_it_times(broker):
    assert float(run_python(ROOT / "tests/bench/clients/python.py", broker.socket, 25)) > 0
    counts = [row["calls"] for row in broker.sql("SELECT calls FROM call_counts")]
    assert sorted(counts) == [5] + [10] * 102
