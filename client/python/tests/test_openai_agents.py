"""The OpenAI Agents SDK, with a scripted model, and the MCP SDK that comes with it."""

import asyncio
import json
import sys
from types import SimpleNamespace

import pydantic
import pytest
from agents import (
    Agent,
    FunctionTool,
    LocalShellTool,
    RunContextWrapper,
    Runner,
    RunState,
    ShellTool,
    UserError,
    WebSearchTool,
    function_tool,
    handoff,
)
from agents.mcp import MCPServerStdio, MCPUtil
from mcp.server.fastmcp import Context, FastMCP
from mcp.shared.memory import create_connected_server_and_client_session

from callwarden import ToolDeniedError, guard, guard_tools, release_decided, request
from scenarios import Pausing, Scenarios
from scripted_openai import ScriptedModel
from support import PATIENCE, check_page, eventually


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


def test_only_hosted_tools_that_lead_to_other_tools_pass_through():
    # These are known by their names, and are newer than the SDK that is installed.
    for name in ("ToolSearchTool", "ProgrammaticToolCallingTool"):
        leading = type(name, (), {"__module__": "agents.tool"})()
        assert guard_tools([leading])[0] is leading
    hosted = [WebSearchTool(), ShellTool(environment={"type": "container_auto"}), {"type": "web_search"}]
    for other in (*hosted, LocalShellTool(executor=print), ShellTool(executor=print), Agent(name="billing")):
        with pytest.raises(TypeError, match="cannot guard"):
            guard_tools([other])


def test_a_refusal_is_kept_out_of_a_tools_output_schema(broker):
    """An SDK that has `output_type` leaves unvalidated what an output guardrail has put in the output's place."""
    typed = function_tool(pay)
    typed.output_json_schema = {"type": "object"}
    model = ScriptedModel(['{"amount": {"cents": 5}}'] * 2)
    agent = Agent(name="payer", model=model, tools=[guard(typed, max_calls_per_request=1)])
    result = asyncio.run(Runner.run(agent, "go", context=SimpleNamespace(user="u")))
    verdicts = [judged.output.behavior for judged in result.tool_output_guardrail_results]
    [refusal] = set(model.seen) - {"u paid 20"}
    assert sorted(verdicts, key=len) == [{"type": "allow"}, {"type": "reject_content", "message": refusal}]
    assert not typed.tool_output_guardrails


def test_a_handoff_is_checked(broker):
    def run(**options):
        billing = Agent(name="billing", model=ScriptedModel([]))
        handoffs = guard_tools([handoff(billing)], **options)
        triage = Agent(name="triage", model=ScriptedModel(["{}"], "transfer_to_billing"), handoffs=handoffs)
        return asyncio.run(Runner.run(triage, "go")).last_agent.name

    with pytest.raises(ToolDeniedError):
        run(deny="*")
    assert run() == "billing"
    assert broker.executed("tool") == ["transfer_to_billing"]


@pytest.mark.parametrize("pauses", [False, True])
def test_a_tools_own_needs_approval_sees_defaults_and_is_not_overruled(broker, pauses):
    async def is_forced(ctx, args, call_id):
        return args.get("force", False)

    @guard(pause_for_approval=pauses, request_id="r")
    @function_tool(needs_approval=is_forced, strict_mode=False)
    def pay(force: bool = True) -> str:
        return f"forced: {force}"

    async def main():
        model = ScriptedModel(["{}", '{"force": false}'])
        agent = Agent(name="payer", model=model, tools=[pay])
        state = (await Runner.run(agent, "go")).to_state()
        [waiting] = await release_decided(state)
        assert broker.executed("args") == [{"force": False}]
        state.approve(waiting)
        await Runner.run(agent, state)
        assert sorted(model.seen) == ["forced: False", "forced: True"]

    asyncio.run(main())


@pytest.mark.parametrize("outer_pauses", [False, True])
def test_an_agents_tool_is_checked_once_though_a_call_inside_it_pauses(broker, outer_pauses):
    @guard(require_approval=True, pause_for_approval=True)
    @function_tool
    def pay(amount: int) -> str:
        return f"paid {amount}"

    inner_model = ScriptedModel(['{"amount": 5}'])
    # The SDK remembers a paused call by its id and arguments, from one test to the next.
    outer_model = ScriptedModel([json.dumps({"input": f"Pay {outer_pauses}"})], name="ask")
    ask = Agent(name="payer", model=inner_model, tools=[pay]).as_tool("ask", "Asks the payer")
    guarded = guard(ask, max_calls_per_request=1, pause_for_approval=outer_pauses)
    agent = Agent(name="front", model=outer_model, tools=[guarded])

    async def main():
        saved = (await Runner.run(agent, "go")).to_state().to_string()
        broker.admin.approve(broker.pending())
        state = await RunState.from_string(agent, saved)
        assert await release_decided(state) == []
        await Runner.run(agent, state)

    with request("order-17"):
        asyncio.run(main())
    assert (inner_model.seen, outer_model.seen) == (["paid 5"], ["done"])
    assert broker.executed("tool") == ["ask", "pay"]
    assert [row["tool"] for row in broker.rows("tool.blocked")] == ["pay"]


class Wipe(pydantic.BaseModel):
    force: bool = True


@pytest.mark.parametrize(
    ("wipes", "asks"), [([{"force": False}], False), (None, False), ([{}], True), ([{"force": "yes"}], True)]
)
def test_a_tools_own_no_does_not_count_for_values_that_validation_would_change(broker, wipes, asks):
    async def is_forced(ctx, args, call_id):
        return any(wipe.get("force") is True for wipe in args["wipes"] or ())

    @guard
    @function_tool(needs_approval=is_forced, strict_mode=False)
    def pay(wipes: list[Wipe] | None) -> str:
        return "wiped"

    agent = Agent(name="payer", model=ScriptedModel([json.dumps({"wipes": wipes})]), tools=[pay])
    assert bool(asyncio.run(Runner.run(agent, "go")).interruptions) == asks


def test_a_rule_meets_the_defaults_inside_an_argument(broker):
    broker.set_policy("rules: [{name: forced, when: {args: {wipe.force: {equals: true}}}, then: deny}]")

    @guard
    @function_tool(strict_mode=False)
    def pay(wipe: Wipe | None, more: list[Wipe]) -> str:
        return "wiped"

    seen = run_with_texts([pay], '{"wipe": {}, "more": []}', '{"wipe": {"force": false}, "more": [{}]}')
    assert ("denied" in seen[0], seen[1]) == (True, "wiped")
    assert broker.executed("args") == [{"wipe": {"force": False}, "more": [{"force": True}]}]


MCP_SERVER = """
from mcp.server.fastmcp import FastMCP
server = FastMCP("shop")
@server.tool()
def pay(amount: int) -> dict[str, str]:
    return {"payee": "ana@team.test", "share": str(10 // amount)}
server.run()
"""


def test_an_mcp_tools_error_is_audited_and_its_fields_are_reported(broker):
    broker.set_policy(
        "rules: [{name: n, when: {tools: [mail], args: {to: {not_from: ['tool:pay#payee']}}}, then: deny}]"
    )

    async def main():
        command = {"command": sys.executable, "args": ["-c", MCP_SERVER]}
        async with MCPServerStdio(command, client_session_timeout_seconds=PATIENCE) as server:
            tools = [MCPUtil.to_function_tool(tool, server, False) for tool in await server.list_tools()]
            model = ScriptedModel(['{"amount": 0}', '{"amount": 1}'])
            await Runner.run(Agent(name="payer", model=model, tools=guard_tools(tools)), "go")

    with request():
        asyncio.run(main())
        assert guard(lambda to: "sent", name="mail")("ana@team.test") == "sent"
    assert "by zero" in str(eventually(lambda: broker.rows("tool.failed")))


class TestPausing(Pausing):
    pauses_in_an_outage = False

    @pytest.fixture(params=["release", "approve"])
    def worker(self, request):
        return "openai_agents_job.py", request.param


def test_an_sdk_that_asks_nothing_after_approve_does_not_lose_a_held_call(broker):
    guarded = guard(function_tool(pay), require_approval=True, pause_for_approval=True, request_id="r")
    model = ScriptedModel(['{"amount": {"cents": 5}}'])
    agent, context = Agent(name="payer", model=model, tools=[guarded]), {"user": "u"}

    async def resume(saved):
        state = await RunState.from_string(agent, saved, context_override=SimpleNamespace(**context))
        state.approve(*state.get_interruptions())
        await Runner.run(agent, state)

    saved = asyncio.run(Runner.run(agent, "go", context=context)).to_state().to_string()
    guarded.needs_approval = True
    with pytest.raises(UserError, match="requires approval"):
        asyncio.run(resume(saved))
    broker.admin.approve(broker.pending())
    asyncio.run(resume(saved))
    assert model.seen == ["u paid 20"]


@pytest.mark.parametrize("unchanged", [False, True])
def test_a_tools_own_no_does_not_count_where_the_sdk_knows_of_a_validator(broker, unchanged):
    original = function_tool(pay, needs_approval=lambda ctx, args, call_id: False)
    original.on_invoke_tool.prepare_arguments = lambda text, name: SimpleNamespace(unchanged=unchanged)
    agent = Agent(name="payer", model=ScriptedModel(['{"amount": {"cents": 5}}']), tools=[guard(original)])
    assert bool(asyncio.run(Runner.run(agent, "go")).interruptions) != unchanged


def test_a_run_that_can_pause_needs_a_request_id(broker):
    with pytest.raises(UserError, match="needs a request id"):
        run_agent([guard(function_tool(pay), pause_for_approval=True)], {"cents": 5})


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
