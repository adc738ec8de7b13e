"""What must hold in every framework.

A framework's tests inherit these and supply two fixtures. `pay` is a built tool that takes `amount`, adds it to
the `paid` fixture and returns "paid AMOUNT". `run(tools, *amounts)` runs an agent whose model calls `pay` once for each
amount in a single turn, and returns the results that the model was then shown.
"""

from callwarden import guard_tools, request
from support import PATIENCE, eventually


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
