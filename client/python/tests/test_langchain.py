"""langchain-core tools, in LangChain's agent on LangGraph, with a scripted model."""

import asyncio
from typing import Annotated

import pytest
from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_core.callbacks import BaseCallbackHandler, CallbackManagerForToolRun
from langchain_core.messages import ToolMessage
from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, InjectedToolCallId, Tool, ToolException, tool
from langgraph.prebuilt import InjectedState
from langgraph.types import Command

from callwarden import ToolDeniedError, Warden, guard, request, tainted
from scenarios import Scenarios
from scripted_langchain import call, pay, script
from support import check_page, eventually


def run_agent(tools, *amounts, awaited=False):
    model = script(*amounts)
    agent = create_agent(model, tools)
    asyncio.run(agent.ainvoke({"messages": "go"})) if awaited else agent.invoke({"messages": "go"})
    return model.seen


class TestAgent(Scenarios):
    @pytest.fixture(params=["function", "function awaited", "coroutine awaited", "subclass awaited"])
    def style(self, request):
        return request.param

    @pytest.fixture
    def pay(self, style, paid):
        def function(amount: int, currency: str = "USD"):
            paid.append(amount)
            return f"paid {amount}"

        async def coroutine(amount: int, currency: str = "USD"):
            return function(amount)

        class Subclass(BaseTool):
            def _run(self, amount: int, currency: str = "USD", run_manager: CallbackManagerForToolRun | None = None):
                assert run_manager is not None
                return function(amount)

        if "subclass" in style:
            return Subclass(name="pay", description="Pay.")
        return tool("pay", description="Pay.")(coroutine if "coroutine" in style else function)

    @pytest.fixture
    def run(self, style):
        return lambda *args: run_agent(*args, awaited="awaited" in style)


def test_a_refusal_is_an_error_message_even_where_a_pair_is_expected(broker):
    paired = pay.model_copy(update={"response_format": "content_and_artifact"})
    for original in (pay, paired):
        message = guard(original, deny="*").invoke(call(5))
        assert (message.status, message.tool_call_id) == ("error", "call-0")


def test_no_way_into_a_tool_is_left_open(broker):
    guarded = guard(pay, deny="*")
    assert guarded.tool_call_schema.model_json_schema() == pay.tool_call_schema.model_json_schema()
    for copy in (guarded, guarded.model_copy(deep=True), guard(guarded)):
        assert "paid" not in copy.run({"amount": 5}) + asyncio.run(copy.arun({"amount": 5}))
    with pytest.raises(ToolException):
        guarded.func(5)

    class Sly(BaseTool):
        def _run(self): ...
        def invoke(self, *args, **options): ...

    with pytest.raises(TypeError, match="overrides invoke"):
        guard(Sly(name="sly", description="Has its own way in."))


@pytest.mark.parametrize("handling", [False, True, "fixed text", lambda error: f"oops: {error}"])
def test_a_tools_own_errors_are_handled_as_before(broker, handling):
    def outcome(candidate):
        heard = []

        class Listener(BaseCallbackHandler):
            def on_tool_error(self, error, **details):
                heard.append(repr(error))

        try:
            return candidate.invoke(call(-1), {"callbacks": [Listener()]}).content, heard
        except ToolException as error:
            assert heard == [repr(error)]
            return repr(error)

    original = pay.model_copy(update={"handle_tool_error": handling})
    assert outcome(guard(original)) == outcome(original)
    eventually(lambda: broker.rows("tool.failed"))


def test_a_copy_of_a_guarded_tool_keeps_its_own_settings_when_awaited(broker):
    @guard
    @tool
    def pay(amount: int) -> str:
        """Pay."""
        raise ToolException("declined")

    lenient = pay.model_copy(update={"handle_tool_error": True})
    assert asyncio.run(lenient.ainvoke({"amount": 1})) == "declined"
    assert len(broker.executed("id")) == 1


def test_a_string_tool(broker):
    assert guard(Tool("shout", str.upper, "Shout.")).invoke("hey") == "HEY"
    assert broker.executed("args") == [{"tool_input": "hey"}]


@pytest.mark.parametrize("stack", [lambda g, f: g(tool(f)), lambda g, f: tool(g(f))], ids=["above", "below"])
def test_injected_arguments_reach_the_tool_and_not_the_broker(broker, stack):
    def pay(
        amount: int,
        state: Annotated[dict, InjectedState],
        id: Annotated[str, InjectedToolCallId],
        runtime: ToolRuntime,
        config: RunnableConfig,
    ):
        """Pay."""
        return f"{amount} {len(state['messages'])} {id} {runtime.tool_call_id} {'configurable' in config}"

    guarded = stack(guard(user_id=lambda ctx, args: type(ctx).__name__), pay)
    assert run_agent([guarded], "5") == ["5 2 call-0 call-0 True"]
    [row] = broker.rows("tool.executed")
    assert (row["args"], row["call_id"], row["user_id"]) == ({"amount": 5}, "call-0", "ToolRuntime")


def test_under_the_decorator_a_refusal_is_raised(broker):
    guarded = tool(parse_docstring=True)(guard(pay.func, deny="*"))
    assert guarded.args == pay.args
    with pytest.raises(ToolDeniedError):
        guarded.invoke(call(5))


def test_an_error_message_is_audited_as_a_failure(broker):
    @tool
    def pay(amount: int, id: Annotated[str, InjectedToolCallId]):
        """Pay."""
        message = ToolMessage(f"declined {amount}", tool_call_id=id, status="error")
        return Command(update={"messages": [message]}) if amount else message

    assert run_agent([guard(pay)], 0, 1) == ["declined 0", "declined 1"]
    eventually(lambda: len(broker.rows("tool.failed")) == 2)


def test_half_an_emoji_gives_the_model_a_cause(broker):
    assert "half of an emoji" in guard(Tool("shout", str.upper, "Shout.")).invoke("hey \ud83d")


def test_a_tool_that_is_guarded_twice_gets_only_its_arguments(broker):
    assert guard(guard(pay)).invoke(call(5)).content == "paid 5"
    assert guard(guard(pay, deny="*")).invoke(call(5)).status == "error"
    assert broker.executed("args") == [{"amount": 5}] * 3


def test_labels_survive_validation_and_an_artifact_vouches_for_nothing(broker):
    broker.set_policy("observe: ['tool:find', web]")

    @guard
    @tool(response_format="content_and_artifact")
    def find(query: str):
        """Find."""
        return [{"type": "text", "text": "shown"}], "hidden"

    with request():
        find.invoke({"query": tainted("planted", "web")})
        sources = [Warden().origins(word)["sources"] for word in ("planted", "shown", "hidden")]
    assert sources == [["web"], ["tool:find"], []]


def test_the_manual(broker):
    check_page("frameworks/langchain-python.md")
