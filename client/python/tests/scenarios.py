"""What must hold in every framework.

A framework's tests inherit these and supply two fixtures. `pay` is a built tool that takes `amount`, adds it to
the `paid` fixture and returns "paid AMOUNT". `run(tools, *amounts)` runs an agent whose model calls `pay` once for each
amount in a single turn, and returns the results that the model was then shown.
"""

import json
import subprocess
from pathlib import Path

import pytest

from callwarden import Warden, guard_tools, request
from support import PATIENCE, eventually, run_python


class Scenarios:
    def test_an_allowed_call(self, broker, pay, paid, run):
        assert run(guard_tools([pay]), 5) == ["paid 5"]
        assert paid == [5]
        assert (broker.executed("tool"), broker.executed("args")) == (["pay"], [{"amount": 5, "currency": "USD"}])
        assert len(eventually(lambda: broker.rows("tool.completed"))) == 1

    def test_the_model_sees_a_refusal_and_the_original_is_untouched(self, broker, pay, paid, run):
        answers = []
        tools = guard_tools([pay], deny=["pay"], on_decision=lambda event: answers.append(event.decision.message))
        assert run(tools, 5) == answers
        assert (paid, len(answers), type(tools[0])) == ([], 1, type(pay))
        assert run([pay], 6) == ["paid 6"]

    def test_parallel_calls_at_the_limit(self, broker, pay, paid, run):
        tools = guard_tools([pay], max_calls_per_request=3)
        for requests in (1, 2):
            with request():
                seen = run(tools, *range(8))
            assert sum(text.startswith("paid") for text in seen) == 3
            assert len(paid) == 3 * requests
        assert [row["code"] for row in broker.rows("tool.blocked")] == ["MAX_CALLS_EXCEEDED"] * 10

    def test_escalate_approve_run_once(self, broker, pay, paid, run):
        tools = guard_tools([pay], require_approval=True)
        assert "approval" in run(tools, 5)[0].lower()
        assert paid == []
        broker.admin.approve(broker.pending())
        assert run(tools, 5, 5, 999).count("paid 5") == 1
        assert "paid 5" not in run(tools, 5)
        assert paid == [5]

    def test_waiting_for_the_approver(self, broker, pay, paid, run):
        def approve(escalation):
            broker.admin.approve(escalation.approval_request_id)

        tools = guard_tools([pay], require_approval=True, wait_for_approval=PATIENCE, on_escalate=approve)
        assert run(tools, 5) == ["paid 5"]
        assert paid == [5]

    def test_without_a_broker_the_model_is_told_and_the_cause_is_logged(self, pay, paid, run, caplog):
        assert run(guard_tools([pay]), 5) == ["Tool 'pay' was not run, because its policy check could not be made."]
        assert paid == []
        assert "cannot reach the broker" in caplog.text

    def test_tools_in_nested_collections_are_guarded(self, broker, pay, paid, run):
        nested = guard_tools([{"shop": [pay], "bank": {"pay": pay}}, (pay,)], deny="*")
        for tool in (nested[0]["shop"][0], nested[0]["bank"]["pay"], nested[1][0]):
            assert "denied" in run([tool], 5)[0]
        assert paid == []

    def test_a_result_is_reported_before_the_model_sees_it(self, broker, pay, run):
        broker.set_policy("observe: ['tool:pay']")
        with request():
            run(guard_tools([pay]), 5)
            assert Warden().origins("paid")["sources"] == ["tool:pay"]

    def test_a_run_that_can_pause_checks_each_call_once(self, broker, pay, run):
        tools = guard_tools([pay], pause_for_approval=True, request_id="r", max_calls_per_request=1)
        assert run(tools, 5) == ["paid 5"]
        assert "Max calls exceeded" in run(tools, 6)[0]
        assert (broker.executed("call_id"), len(broker.rows("tool.blocked"))) == (["call-0"], 1)


def denials(broker):
    return [row["code"] for row in broker.rows("tool.blocked") if row["decision"] == "deny"]


class Pausing:
    """The `worker` fixture names a program in workers/ and its style. Each step of a run is a new process."""

    @pytest.fixture
    def step(self, broker, directory, worker, monkeypatch):
        broker.set_policy("""
            tools: {pay: {amount_arg: amount}}
            require_approval: [pay]
            limits: [{name: spend, when: {tools: [pay]}, per: [request], max_amount: 100}]
        """)
        here = Path(__file__).parent
        monkeypatch.setenv("PYTHONPATH", str(here), prepend=":")
        return lambda: json.loads(run_python(here / "workers" / worker[0], directory / "run", worker[1]))

    def test_it_runs_once_and_is_charged_once_however_often_it_is_resumed(self, broker, step):
        assert [step(), step()] == ["paused", "paused"]
        broker.admin.approve(broker.pending())
        assert step() == "paid 5"
        assert "denied" in step()
        assert denials(broker) == ["APPROVAL_ALREADY_USED"]
        assert (broker.executed("request_id"), len(broker.rows("approval.opened"))) == (["run-1"], 1)
        assert broker.admin.limits()[0]["counters"][0]["used"] == 5

    def test_an_approved_call_outlasts_its_approval_and_the_broker(self, broker, step):
        broker.set_policy("{require_approval: [pay], approvals: {valid_for: 1s}}")
        assert step() == "paused"
        broker.admin.approve(broker.pending())
        eventually(lambda: list(broker.admin.approvals(status="expired")))
        broker.set_policy("require_approval: [pay]")
        assert step() == "paused"
        broker.admin.approve(broker.pending())
        broker.kill()
        if self.pauses_in_an_outage:
            assert step() == "paused"
        else:
            with pytest.raises(subprocess.CalledProcessError):
                step()
        broker.start()
        assert step() == "paid 5"

    def test_the_model_hears_of_a_rejection(self, broker, step):
        assert step() == "paused"
        broker.admin.reject(broker.pending(), note="ask finance")
        assert "ask finance" in step()
        assert (broker.executed("id"), denials(broker)) == ([], ["APPROVAL_REJECTED"])
