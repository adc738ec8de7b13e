"""The OpenAI Agents SDK, with a scripted model, and the MCP SDK that comes with it."""

import asyncio
import json
from types import SimpleNamespace

import pydantic
import pytest
from agents import (
    Agent,
    FunctionTool,
    LocalShellTool,
    Model,
    ModelResponse,
    RunContextWrapper,
    Runner,
    Usage,
    WebSearchTool,
    function_tool,
)
from mcp.server.fastmcp import Context, FastMCP
from mcp.shared.memory import create_connected_server_and_client_session
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

from callwarden import guard, guard_tools
from scenarios import Scenarios
from support import check_page, eventually


class ScriptedModel(Model):
    def __init__(self, texts):
        calls = [
            ResponseFunctionToolCall(type="function_call", call_id=f"call-{n}", name="pay", arguments=text)
            for n, text in enumerate(texts)
        ]
        done = ResponseOutputText(type="output_text", text="done", annotations=[])
        message = ResponseOutputMessage(type="message", id="m", role="assistant", status="completed", content=[done])
        self.turns = iter([calls, [message]])

    async def get_response(self, system_instructions, input, *args, **options):
        self.seen = [item["output"] for item in input if item.get("type") == "function_call_output"]
        return ModelResponse(output=next(self.turns), usage=Usage(), response_id=None)

    def stream_response(self, *args, **options):
        raise NotImplementedError


def run_with_texts(tools, *texts):
    model = ScriptedModel(texts)
    asyncio.run(Runner.run(Agent(name="payer", model=model, tools=tools), "go", context=SimpleNamespace(user="u")))
    return model.seen


def run_agent(tools, *amounts):
    return run_with_texts(tools, *(json.dumps({"amount": amount}) for amount in amounts))


class TestAgent(Scenarios):
    @pytest.fixture(params=["function", "coroutine", "no failure function", "by hand"])
    def pay(self, request, paid):
        def function(amount: int, currency: str = "USD"):
            paid.append(amount)
            return f"paid {amount}"

        async def coroutine(amount: int, currency: str = "USD"):
            return function(amount)

        built = function_tool(function, name_override="pay")
        return {
            "function": built,
            "coroutine": function_tool(coroutine, name_override="pay"),
            "no failure function": function_tool(function, name_override="pay", failure_error_function=None),
            "by hand": FunctionTool("pay", "", built.params_json_schema, lambda _, text: coroutine(**json.loads(text))),
        }[request.param]

    @pytest.fixture
    def run(self):
        return run_agent


class Money(pydantic.BaseModel):
    cents: int


def pay(ctx: RunContextWrapper, amount: Money) -> str:
    """Pay.

    Args:
        amount: How much.
    """
    return f"{ctx.context.user} paid {100 // amount.cents}"


@pytest.mark.parametrize(
    "stack", [lambda g: g(function_tool(pay)), lambda g: function_tool(g(pay))], ids=["above", "below"]
)
def test_the_schema_is_kept_and_the_context_reaches_callbacks(broker, stack):
    guarded, original = stack(guard(user_id=lambda ctx, args: ctx.context.user)), function_tool(pay)
    assert (guarded.description, guarded.params_json_schema) == (original.description, original.params_json_schema)
    assert run_agent([guarded], {"cents": 5}) == ["u paid 20"]
    [row] = broker.rows("tool.executed")
    assert (row["args"], row["call_id"], row["user_id"]) == ({"amount": {"cents": 5}}, "call-0", "u")


def test_under_the_decorator_the_model_still_sees_the_refusal(broker):
    answers = []
    guarded = function_tool(guard(pay, deny="*", on_decision=lambda event: answers.append(event.decision.message)))
    assert run_agent([guarded], {"cents": 5})[0].endswith(answers[0])


def test_an_exception_that_the_sdk_turns_into_text_is_audited_as_a_failure(broker):
    original = function_tool(pay)
    assert run_agent([guard(original)], {"cents": 0}) == run_agent([original], {"cents": 0})
    assert "ZeroDivisionError" in str(eventually(lambda: broker.rows("tool.failed")))


def test_json_that_cannot_be_checked_does_not_run(broker):
    texts = ["{", "[1]", '{"amount": NaN}', '{"amount": {"cents": 1, "cents": 9}}', '{"amount": "\\ud800"}', "[" * 9999]
    seen = run_with_texts([guard(function_tool(pay))], *texts)
    assert [text.startswith("Tool 'pay' was not run") for text in seen] == [True] * len(texts)
    assert broker.executed("id") == []


def test_hosted_tools_pass_through_and_local_ones_never_do():
    search = WebSearchTool()
    assert guard_tools([search])[0] is search
    with pytest.raises(TypeError, match="cannot guard"):
        guard_tools([LocalShellTool(executor=print)])


@pytest.mark.filterwarnings("ignore:Field .lifespan. has an incomplete definition")
def test_under_the_decorator_of_an_mcp_server(broker):
    server = FastMCP("shop")

    @server.tool()
    @guard(max_calls_per_request=1)
    async def buy(count: int, ctx: Context) -> str:
        return f"bought {count}"

    async def buy_twice():
        async with create_connected_server_and_client_session(server) as session:
            return [(await session.call_tool("buy", {"count": "2"})).isError for _ in range(2)]

    assert asyncio.run(buy_twice()) == [False, True]
    assert broker.executed("args") == [{"count": 2}]


def test_the_manual(broker):
    check_page("frameworks/openai-agents-python.md")
