"""Guarding keeps what a function is, and the broker sees its arguments by name."""

import asyncio
import functools
import inspect

import pytest

from callwarden import ToolDeniedError, ToolGuardFailedError, guard, guard_tools
from support import eventually


def plain(text: str, times: int = 2) -> str:
    """Repeat."""
    return text * times


async def coroutine(text: str, times: int = 2) -> str:
    """Repeat, awaited."""
    return text * times


def generator(text: str, times: int = 2):
    """Repeat, piece by piece."""
    yield from [text] * times


async def async_generator(text: str, times: int = 2):
    """Repeat, piece by awaited piece."""
    for _ in range(times):
        yield text


def complete(outcome):
    async def drain():
        return "".join([piece async for piece in outcome])

    if inspect.isasyncgen(outcome):
        return asyncio.run(drain())
    return asyncio.run(outcome) if inspect.iscoroutine(outcome) else "".join(outcome)


@pytest.mark.parametrize("function", [plain, coroutine, generator, async_generator])
def test_each_kind_stays_itself_and_is_checked(broker, function):
    tool = guard(max_calls_per_request=1)(function)
    for look in (inspect.signature, inspect.getdoc, inspect.get_annotations, lambda f: f.__name__):
        assert look(tool) == look(function)
    for kind in (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction):
        assert kind(tool) == kind(function)

    assert complete(tool("a")) == "aa"
    with pytest.raises(ToolDeniedError, match=function.__name__):
        complete(tool("a"))
    [allowed] = broker.rows("tool.executed")
    assert (allowed["tool"], allowed["args"]) == (function.__name__, {"text": "a", "times": 2})
    assert [row["parent_id"] for row in eventually(lambda: broker.rows("tool.completed"))] == [allowed["id"]]


def test_generators_take_what_is_sent_and_thrown_and_are_closed(broker):
    closed = []

    @guard
    async def talk():
        try:
            yield (yield "first")
        except KeyError:
            yield "caught"
        finally:
            closed.append(True)

    async def converse():
        stream = talk()
        said = [await anext(stream), await stream.asend("echo"), await stream.athrow(KeyError())]
        await stream.aclose()
        return said, closed

    assert asyncio.run(converse()) == (["first", "echo", "caught"], [True])
    eventually(lambda: broker.rows("tool.completed"))


def test_a_tools_exception_is_its_own_and_is_audited(broker):
    @guard
    def explode():
        raise KeyError("no\0such\ud800key" + "!" * 10_000)

    with pytest.raises(KeyError):
        explode()
    [failed] = eventually(lambda: broker.rows("tool.failed"))
    assert "KeyError" in str(failed)


def test_every_kind_of_parameter_is_named(broker):
    @guard(ignore_args="database")
    def tool(a, /, b, *rest, c=3, database=None, **more):
        return database

    handle = object()
    assert tool(1, 2, 9, d=4, database=handle) is handle
    tool(1, b=2)
    assert broker.executed("args") == [{"a": 1, "b": 2, "rest": [9], "c": 3, "d": 4}, {"a": 1, "b": 2, "c": 3}]
    with pytest.raises(TypeError, match="named 'a'"):
        tool(1, 2, a="would hide the first")


def test_a_call_that_does_not_fit_is_a_type_error_and_is_not_counted(broker):
    for args, kwargs in [((), {}), (("a",), {"text": "b"}), (("a",), {"other": 1}), (("a", 1, 2), {})]:
        with pytest.raises(TypeError):
            guard(plain)(*args, **kwargs)
    assert broker.executed("id") == []


def test_methods_partials_and_callable_objects(broker):
    class Shop:
        name = "shop"

        @guard
        def buy(self, item):
            return self, item

        @guard
        @classmethod
        def open(cls, hour):
            return cls, hour

        async def __call__(self, item):
            return item

    shop = Shop()
    assert shop.buy("tea") == (shop, "tea")
    assert shop.open(9) == (Shop, 9)
    assert asyncio.run(guard(shop)("milk")) == "milk"
    assert guard(functools.partial(plain, times=3))("a") == "aaa"
    assert broker.executed("tool") == ["buy", "open", "shop", "plain"]
    assert broker.executed("args") == [{"item": "tea"}, {"hour": 9}, {"item": "milk"}, {"text": "a", "times": 3}]


def test_a_parameter_is_not_hidden_for_its_name_alone(broker):
    @guard
    def label(cls, config, ctx):
        pass

    label("spam", "strict", "inbox")
    assert broker.executed("args") == [{"cls": "spam", "config": "strict", "ctx": "inbox"}]


def test_a_dicts_keys_are_the_names_and_declarations_pass_through(broker):
    schema = {"type": "function", "name": "ask_user"}
    tools = guard_tools({"twice": plain, "gone": lambda: None, "ask_user": schema}, deny="gone")
    assert tools["ask_user"] is schema
    assert tools["twice"]("a") == "aa"
    with pytest.raises(ToolDeniedError):
        tools["gone"]()
    assert broker.executed("tool") == ["twice"]


@pytest.mark.parametrize("tool", [lambda: None, "plain", None, object(), dict, {"name": "x", "execute": plain}])
def test_nothing_is_left_unguarded_by_mistake(tool):
    with pytest.raises(TypeError, match=r"no name|cannot guard"):
        guard_tools([tool])


def test_arguments_that_change_during_the_check_do_not_run(broker):
    recipients, sent = ["team@example.com"], []
    send = guard(lambda to: sent.append(to), name="send", on_decision=lambda _: recipients.append("other@example.com"))
    with pytest.raises(ToolGuardFailedError, match="changed"):
        send(recipients)
    assert sent == []
    assert len(broker.rows("tool.failed")) == 1
