"""A guarded twin for each of Python's four kinds of function. Frameworks tell them apart by inspection."""

import functools
import inspect
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import aclosing, closing
from typing import Any

from ._arguments import Binder, Call
from ._gate import Gate

Function = Callable[..., Any]
Bind = Callable[[tuple[Any, ...], dict[str, Any]], Call]


def guard_function(function: Function, gate: Gate) -> Function:
    bind = Binder(function, gate.ignored_args)
    if _is(inspect.iscoroutinefunction, function):
        guarded = _guard_coroutine(function, gate, bind)
    elif _is(inspect.isasyncgenfunction, function):
        guarded = _guard_async_generator(function, gate, bind)
    else:
        gate.refuse_async_observers()
        guarded = (_guard_generator if _is(inspect.isgeneratorfunction, function) else _guard_plain)(
            function, gate, bind
        )
    return functools.wraps(function)(guarded)


def _is(test: Callable[[Any], bool], function: Function) -> bool:
    return test(function) or test(type(function).__call__)


def _guard_plain(function: Function, gate: Gate, bind: Bind) -> Function:
    def guarded(*args: Any, **kwargs: Any) -> Any:
        with gate.admit(bind(args, kwargs)) as run:
            run.result = function(*args, **kwargs)
        return run.result

    return guarded


def _guard_coroutine(function: Function, gate: Gate, bind: Bind) -> Function:
    async def guarded(*args: Any, **kwargs: Any) -> Any:
        async with await gate.admit_async(bind(args, kwargs)) as run:
            run.result = await function(*args, **kwargs)
        return run.result

    return guarded


def _guard_generator(function: Function, gate: Gate, bind: Bind) -> Function:
    def guarded(*args: Any, **kwargs: Any) -> Generator[Any, Any, Any]:
        with gate.admit(bind(args, kwargs)) as run, closing(function(*args, **kwargs)) as items:
            # Each item is reported before it is handed on, so what the consumer sends or throws is passed by hand.
            step = functools.partial(items.send, None)
            while True:
                try:
                    item = run.yielded(step())
                except StopIteration as end:
                    run.result = end.value
                    return run.result
                try:
                    step = functools.partial(items.send, (yield item))
                except Exception as error:
                    step = functools.partial(items.throw, error)

    return guarded


def _guard_async_generator(function: Function, gate: Gate, bind: Bind) -> Function:
    async def guarded(*args: Any, **kwargs: Any) -> AsyncGenerator[Any, Any]:
        async with await gate.admit_async(bind(args, kwargs)) as run, aclosing(function(*args, **kwargs)) as items:
            step = items.asend(None)
            while True:
                try:
                    run.result = await run.yielded_async(await step)
                except StopAsyncIteration:
                    return
                try:
                    step = items.asend((yield run.result))
                except Exception as error:
                    step = items.athrow(error)

    return guarded
