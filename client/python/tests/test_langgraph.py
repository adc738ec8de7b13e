"""Pausing a LangGraph graph, and resuming its node."""

import asyncio
import time
from itertools import chain, count, repeat
from typing import Annotated
from unittest.mock import DEFAULT, patch

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import set_config_context
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command, RetryPolicy, interrupt

from callwarden import Warden, guard, request
from scenarios import Pausing
from scripted_langchain import call, pay, script
from support import eventually


def test_on_escalate_can_interrupt_the_graph(broker):
    guarded = guard(
        pay,
        require_approval=True,
        request_id=lambda ctx, args: ctx["configurable"]["thread_id"],
        on_escalate=lambda escalation: interrupt(escalation.approval_request_id),
    )
    model, config = script(5), {"configurable": {"thread_id": "thread-1"}}
    agent = create_agent(model, [guarded], checkpointer=InMemorySaver())
    [pause] = agent.invoke({"messages": "go"}, config)["__interrupt__"]
    broker.admin.approve(pause.value)
    agent.invoke(Command(resume=True), config)
    assert (model.seen, broker.executed("request_id")) == (["paid 5"], ["thread-1"])


class TestPausing(Pausing):
    pauses_in_an_outage = True

    @pytest.fixture(params=["command", "awaited"])
    def worker(self, request):
        return "langgraph_job.py", request.param


def test_an_interrupt_says_what_waits_and_no_resume_approves(broker):
    @guard(require_approval=True, pause_for_approval=True)
    @tool
    async def pay(amount: int) -> str:
        """Pay."""
        return f"paid {amount}"

    model, config = script(5, 6), {"configurable": {"thread_id": 7}}
    agent = create_agent(model, [pay], checkpointer=InMemorySaver())

    def step(given):
        pauses = asyncio.run(agent.ainvoke(given, config)).get("__interrupt__", [])
        return sorted(pauses, key=lambda pause: pause.value["call_id"])

    first, second = step({"messages": "go"})
    [row] = broker.admin.approvals(id=first.value["approval_request_id"])
    assert (row["request_id"], row["args"]) == ("7", '{"amount":5}')
    assert first.value == {
        "type": "approval",
        "approval_request_id": row["id"],
        "tool_name": "pay",
        "args": {"amount": 5},
        "call_id": "call-0",
        "tier": "require_approval",
        "requirement": "approval",
    }
    broker.admin.approve(row["id"])
    assert [pause.value for pause in step(Command(resume={first.id: True, second.id: True}))] == [second.value]
    broker.admin.approve(second.value["approval_request_id"])
    assert (step(None), model.seen) == ([], ["paid 5", "paid 6"])
    assert len(broker.executed("id")) == 2


class Graph:
    """One node, over a checkpointer that lasts from step to step."""

    def __init__(self, node, style, **options):
        graph = StateGraph(MessagesState).add_node("tools", node, **options).set_entry_point("tools")
        if style == "subgraph":
            graph = StateGraph(MessagesState).add_node("inner", graph.compile()).set_entry_point("inner")
        self.graph = graph.compile(InMemorySaver())
        self.style = style

    def start(self, *amounts):
        return self.step({"messages": [AIMessage("", tool_calls=[call(n, f"call-{n}") for n in amounts])]})

    def step(self, given=None):
        """The value of the interrupt, or else the results."""
        config = {"configurable": {"thread_id": 7}, "max_concurrency": 1 if self.style == "in turn" else None}
        if self.style == "awaited":
            state = asyncio.run(self.graph.ainvoke(given, config))
        else:
            state = self.graph.invoke(given, config, durability="exit" if self.style == "saved at exit" else None)
        pauses = state.get("__interrupt__")
        return pauses[0].value if pauses else [message.content for message in state["messages"][1:]]


LARGE = "{tools: {pay: {amount_arg: amount}}, rules: [{name: r, when: {min_amount: 100}, then: approval}]}"


@tool("pay")
def pay_if_confirmed(amount: int) -> str:
    """Pay."""
    return f"paid {amount}" if amount % 2 == 0 else f"paid {amount}: {interrupt(f'{amount}?')}"


@pytest.mark.parametrize("style", ["threads", "awaited", "in turn", "subgraph", "saved at exit"])
class TestResumedNode:
    def test_it_pauses_with_several_calls_and_runs_each_once(self, broker, paid, style):
        broker.set_policy(LARGE)

        @guard(pause_for_approval=True)
        @tool
        def pay(amount: int, id: Annotated[str, InjectedToolCallId]):
            """Pay."""
            time.sleep(0.05 if amount == 2 else 0)
            paid.append(amount)
            if amount == 3:
                raise ValueError("declined")
            return Command(update={"messages": [ToolMessage("steered", tool_call_id=id)]}) if amount == 1 else [amount]

        graph = Graph(ToolNode([pay], handle_tool_errors=True), style)
        graph.start(1, 3, 100, 2, 200)
        for _ in range(2):
            state = graph.step()
            assert state["args"]["amount"] not in paid
            broker.admin.approve(state["approval_request_id"])
        state = graph.step()
        assert state == ["steered", "Tool 'pay' failed with ValueError.", "[100]", "[2]", "[200]"]
        assert sorted(paid) == sorted(broker.executed("amount")) == [1, 2, 3, 100, 200]

    def test_a_tools_own_interrupt_is_one_call(self, broker, style):
        graph = Graph(ToolNode([guard(pay_if_confirmed, max_calls_per_request=2)]), style)
        with request():
            assert (graph.start(2, 1), graph.step()) == ("1?", "1?")
        with request():
            assert graph.step(Command(resume="yes")) == ["paid 2", "paid 1: yes"]
        eventually(lambda: len(broker.rows("tool.completed")) == 2)
        assert (len(broker.rows("tool.executed")), broker.rows("tool.failed")) == (2, [])

    def test_one_approval_covers_it_and_its_resume_value_answers_nothing_else(self, broker, style):
        graph = Graph(ToolNode([guard(pay_if_confirmed, require_approval=True, pause_for_approval=True)]), style)
        broker.admin.approve(graph.start(1)["approval_request_id"])
        assert graph.step(Command(resume="go on")) == "1?"
        assert graph.step(Command(resume="yes")) == ["paid 1: yes"]


def one_by_one(guarded):
    return lambda state: {"messages": [*map(guarded.invoke, state["messages"][0].tool_calls)]}


@pytest.fixture
def flaky(broker, paid):
    """Its first payment of 2 raises, and one of 100 is held."""
    broker.set_policy(LARGE)

    @guard(pause_for_approval=True)
    @tool
    def pay(amount: int, runtime: ToolRuntime = None) -> str:
        """Pay."""
        paid.append(amount)
        if amount == 2 and paid.count(2) == 1:
            raise ConnectionError("password=hunter2")
        return f"paid {amount}"

    return pay


def test_an_error_that_the_node_hides_reaches_neither_the_model_nor_the_checkpoint(broker, flaky):
    graph = Graph(ToolNode([flaky], handle_tool_errors="Sorry."), "threads")
    broker.admin.approve(graph.start(2, 100)["approval_request_id"])
    assert "hunter2" not in repr([graph.step(), graph.graph.checkpointer.writes])


def test_handle_tool_error_answers_for_a_call_beside_a_held_one(broker):
    broker.set_policy("rules: [{name: r, when: {min_amount: 100}, then: approval}]")
    handling = pay.model_copy(update={"handle_tool_error": lambda error: f"No: {error}"})
    guarded = guard(handling, pause_for_approval=True, risk=lambda args: {"amount": abs(args["amount"])})
    graph = Graph(ToolNode([guarded]), "threads")
    broker.admin.approve(graph.start(-1, 100)["approval_request_id"])
    assert (graph.step(), len(broker.executed("id"))) == (["No: negative", "paid 100"], 2)


def test_a_call_whose_error_ended_the_run_is_tried_again(broker, flaky, paid):
    graph = Graph(ToolNode([flaky]), "threads")
    with pytest.raises(ConnectionError):
        graph.start(2, 100)
    broker.admin.approve(graph.step()["approval_request_id"])
    assert (graph.step(), paid) == (["paid 2", "paid 100"], [2, 2, 100])


@pytest.mark.parametrize("node", [one_by_one, lambda guarded: ToolNode([guarded])])
def test_a_retried_node_keeps_what_its_last_attempt_gave(broker, flaky, paid, node):
    graph = Graph(node(flaky), "threads", retry_policy=RetryPolicy(initial_interval=0, jitter=False))
    broker.admin.approve(graph.start(2, 100)["approval_request_id"])
    assert (graph.step(), paid) == (["paid 2", "paid 100"], [2, 2, 100])


@pytest.mark.parametrize("way", ["update_state", "Command"])
def test_only_the_call_that_was_edited_runs_again(broker, flaky, paid, way):
    def turn(*amounts):
        return {"messages": [AIMessage("", id="turn", tool_calls=[call(n, str(i)) for i, n in enumerate(amounts)])]}

    graph = Graph(ToolNode([flaky]), "threads")
    broker.admin.approve(graph.step(turn(1, 3, 100))["approval_request_id"])
    if way == "update_state":
        for values in ({"messages": []}, turn(1, 5, 100)):
            graph.graph.update_state({"configurable": {"thread_id": "7"}}, values, "__start__")
    said = graph.step(Command(update=turn(1, 5, 100)) if way == "Command" else None)
    assert (said, sorted(paid)) == (["paid 1", "paid 5", "paid 100"], [1, 3, 5, 100])


def test_a_call_does_not_run_while_the_node_cannot_read_what_has_run(broker, flaky, paid):
    graph = Graph(ToolNode([flaky]), "in turn")
    broker.admin.approve(graph.start(1, 100)["approval_request_id"])
    saver = graph.graph.checkpointer
    with patch.object(
        saver, "get_tuple", wraps=saver.get_tuple, side_effect=chain([DEFAULT, OSError], repeat(DEFAULT))
    ):
        assert graph.step()["type"] == "retry"
    assert (graph.step(), paid) == (["paid 1", "paid 100"], [1, 100])


def test_an_awaited_call_uses_a_checkpointer_that_only_blocks(broker, flaky, paid):
    class BlockingSaver(InMemorySaver):
        aget_tuple, aput_writes = BaseCheckpointSaver.aget_tuple, BaseCheckpointSaver.aput_writes

    def node(state):
        calls = state["messages"][0].tool_calls
        return {"messages": [asyncio.run(flaky.arun(call["args"], tool_call_id=call["id"])) for call in calls]}

    graph = Graph(node, "threads")
    graph.graph.checkpointer = BlockingSaver()
    broker.admin.approve(graph.start(1, 100)["approval_request_id"])
    assert (graph.step(), paid) == (["paid 1", "paid 100"], [1, 100])


def test_a_blocking_call_never_waits_for_its_own_event_loop(broker, flaky):
    async def node(state, config):
        # As LangGraph's async savers have it, whose blocking methods wait for that loop.
        graph.graph.checkpointer.loop = asyncio.get_running_loop()
        return {"messages": [flaky.invoke(call, config) for call in state["messages"][0].tool_calls]}

    graph = Graph(node, "awaited")
    broker.admin.approve(graph.start(100)["approval_request_id"])
    assert graph.step() == ["paid 100"]
    graph = Graph(node, "awaited")
    with pytest.raises(TypeError, match="ainvoke"):
        graph.start(1, 200)


def test_a_call_inside_another_finds_its_own_receipt(broker):
    inner = guard(pay_if_confirmed, name="inner")
    outer = guard(tool("pay", description="Pay.", args_schema=pay.args_schema)(lambda **args: inner.invoke(args)))
    graph = Graph(ToolNode([outer]), "in turn")
    assert (graph.start(2, 1), graph.step(Command(resume="yes"))) == ("1?", ["paid 2", "paid 1: yes"])
    assert broker.executed("tool") == ["pay", "inner"] * 2


def test_an_awaited_node_pauses_only_once_its_blocking_calls_have_ended(broker, paid):
    broker.set_policy(LARGE)

    @guard(pause_for_approval=True)
    @tool
    def pay(amount: int) -> str:
        """Pay."""
        time.sleep(0.3)
        paid.append(amount)
        return "paid"

    async def paid_at_the_pause():
        calls = [call(n, f"call-{n}") for n in (1, 100)]
        graph = Graph(ToolNode([pay]), "awaited").graph
        await graph.ainvoke({"messages": [AIMessage("", tool_calls=calls)]}, {"configurable": {"thread_id": 7}})
        return list(paid)

    assert asyncio.run(paid_at_the_pause()) == [1]


@pytest.mark.parametrize("style", ["one by one", "threads", "awaited", "subgraph"])
def test_each_answer_goes_to_the_call_that_asked(broker, style):
    runs = count()

    @guard
    @tool
    def pay(amount: int) -> str:
        """Pay."""
        # The calls reach their questions in another order each time.
        time.sleep(next(runs) * 7 % 10 / 1000)
        return f"{interrupt(f'{amount}a')} {interrupt(f'{amount}b')}"

    graph = Graph(one_by_one(pay) if style == "one by one" else ToolNode([pay]), style)
    state = graph.start(1, 2, 3)
    for _ in range(6):
        state = graph.step(Command(resume=state))
    assert (state, len(broker.executed("id"))) == (["1a 1b", "2a 2b", "3a 3b"], 3)


@pytest.mark.parametrize("style", ["threads", "in turn"])
def test_each_call_of_a_node_finds_the_graph_that_it_had_invoked(broker, style):
    builder = StateGraph(dict).add_node("ask", lambda state: {"said": pay_if_confirmed.func(state["amount"])})
    inner = builder.set_entry_point("ask").compile()

    @guard
    @tool
    def pay(amount: int) -> str:
        """Pay."""
        return inner.invoke({"amount": amount})["said"]

    graph = Graph(ToolNode([pay]), style)
    assert graph.start(2, 1) == "1?"
    assert graph.step(Command(resume="yes")) == ["paid 2", "paid 1: yes"]


def test_an_outage_pauses_a_node_that_would_tell_the_model_of_an_error(broker):
    guarded = guard(pay, require_approval=True, pause_for_approval=True, warden=Warden(timeout=0.5))
    graph = Graph(ToolNode([guarded], handle_tool_errors=True), "threads")
    broker.admin.approve(graph.start(5)["approval_request_id"])
    broker.kill()
    assert graph.step()["type"] == "retry"
    broker.start()
    assert graph.step() == ["paid 5"]


def test_an_operators_pause_stops_a_call_that_had_interrupted(broker):
    graph = Graph(ToolNode([guard(pay_if_confirmed)]), "threads")
    graph.start(1)
    broker.admin.pause(all=True)
    assert "denied" in graph.step(Command(resume="yes"))[0]


def test_an_interrupted_call_goes_on_once_though_two_resume_it(broker, paid):
    class SlowSaver(InMemorySaver):
        async def aput_writes(self, *args):
            await asyncio.sleep(0.01)
            await super().aput_writes(*args)

    async def ask_first(amount: int, config: RunnableConfig):
        with set_config_context(config) as context:
            context.run(interrupt, "sure?")
        paid.append(amount)

    guarded = guard(tool("pay", description="Pay.")(ask_first), max_calls_per_request=1)
    graph = Graph(ToolNode([guarded]), "awaited")
    graph.graph.checkpointer = SlowSaver()

    async def resume_twice():
        config = {"configurable": {"thread_id": 7}}
        await asyncio.gather(*(graph.graph.ainvoke(Command(resume=True), config) for _ in range(2)))

    graph.start(1)
    asyncio.run(resume_twice())
    assert (paid, [row["code"] for row in broker.rows("tool.blocked")]) == ([1], ["MAX_CALLS_EXCEEDED"])


def test_a_call_that_pauses_inside_another_does_not_wait_for_it(broker):
    inner = guard(pay, require_approval=True, pause_for_approval=True)

    async def delegate(amount: int, config: RunnableConfig):
        return await inner.ainvoke({"amount": amount}, config)

    graph = Graph(ToolNode([guard(tool("pay", description="Pay.")(delegate), name="delegate")]), "awaited")
    broker.admin.approve(graph.start(5)["approval_request_id"])
    assert (graph.step(), broker.executed("tool")) == (["paid 5"], ["delegate", "pay"])


def test_a_node_that_calls_a_tool_itself_can_pause(broker):
    guarded = guard(pay, require_approval=True, pause_for_approval=True)
    builder = StateGraph(dict).add_node("pay", lambda state: {"said": guarded.invoke(call(state["amount"])).content})
    graph, config = builder.set_entry_point("pay").compile(InMemorySaver()), {"configurable": {"thread_id": "t"}}
    graph.invoke({"amount": 5}, config)
    broker.admin.approve(broker.pending())
    assert graph.invoke(None, config) == {"said": "paid 5"}


def test_pausing_needs_a_built_tool_and_a_request_id(broker):
    with pytest.raises(TypeError, match="needs a built tool"):
        guard(pay.func, pause_for_approval=True)
    with pytest.raises(TypeError, match="needs a request id"):
        guard(pay, pause_for_approval=True).invoke(call(5))
