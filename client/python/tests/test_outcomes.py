"""Every call that ran has one outcome in the audit trail, and no secret in it."""

import asyncio
import subprocess
import sys
from pathlib import Path

import pytest

from callwarden import Warden, guard
from support import PATIENCE, eventually, run_python


def count(broker, type):
    return broker.sql("SELECT count(*) AS n FROM audit WHERE type = ?", type)[0]["n"]


@pytest.mark.parametrize("style", ["tasks", "threads"])
def test_no_outcome_is_lost_over_restarts_with_2000_calls_in_flight(broker, style):
    command = [sys.executable, Path(__file__).parent / "workers/flood.py", style]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as worker:
        for stop in (broker.stop, broker.stop, broker.kill):
            enough = count(broker, "tool.executed") + 2000
            eventually(lambda enough=enough: count(broker, "tool.executed") > enough)
            stop()
            broker.start()
        runs = int(worker.communicate(timeout=2 * PATIENCE)[0])
    assert (count(broker, "tool.executed"), count(broker, "tool.completed")) == (runs, runs)


def test_an_outcome_that_a_killed_broker_never_read_is_sent_again(broker):
    with Warden(timeout=PATIENCE) as warden:
        guard(broker.freeze, warden=warden)()
        broker.restart()
    assert count(broker, "tool.completed") == 1


def test_a_process_that_exits_at_once_leaves_its_outcome(broker):
    run_python("-c", "import callwarden, os; callwarden.guard(lambda: 0, name='work')(); os._exit(0)")
    eventually(lambda: count(broker, "tool.completed") == 1)


def test_a_cancelled_call_has_an_outcome(broker):
    async def main(warden):
        started = asyncio.Event()

        @guard(warden=warden)
        async def work():
            started.set()
            await asyncio.Event().wait()

        task = asyncio.create_task(work())
        await started.wait()
        task.cancel()
        await asyncio.wait([task])

    with Warden(timeout=PATIENCE) as warden:
        asyncio.run(main(warden))
    assert "CancelledError" in str(broker.rows("tool.failed"))


@pytest.mark.parametrize("padding", [0, 900, 5000])
@pytest.mark.parametrize("password", ["hunter2-sesame", 'it\'s "hunter2"\\sesame\n'])
def test_a_masked_value_does_not_come_back_in_the_error(broker, password, padding):
    @guard
    def deploy(note, password):
        subprocess.run(["false", note, password], check=True)

    with pytest.raises(subprocess.CalledProcessError, match="hunter2"):
        deploy("x" * padding, password)
    [row] = eventually(lambda: broker.rows("tool.failed"))
    assert "CalledProcessError" in str(row)
    stored = b"".join(file.read_bytes() for file in broker.dir.glob("state.db*"))
    assert b"hunter2" not in stored
    assert b"sesame" not in stored


def test_an_mcp_error_result_is_a_failure(broker):
    result = {"content": [{"type": "text", "text": "no such order"}], "isError": True}
    assert guard(lambda: result, name="refund")() is result
    assert "no such order" in str(eventually(lambda: broker.rows("tool.failed")))
