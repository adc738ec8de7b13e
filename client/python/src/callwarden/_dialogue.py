"""Work of several steps, written once for blocking and for asyncio callers.

A dialogue is a generator that yields what it needs done, and is sent the outcome or thrown the error.
"""

import asyncio
from collections.abc import Awaitable, Callable, Generator
from typing import Any, NamedTuple, TypeVar

from ._channel import Channel
from ._link import Params

_T = TypeVar("_T")


class Ask(NamedTuple):
    """A request to the broker, which may take `extra_time` seconds beyond the timeout."""

    method: str
    params: Params
    extra_time: float = 0


class Blocking(NamedTuple):
    """Work that an event loop hands to a thread."""

    work: Callable[[], object]


Dialogue = Generator[Ask | Blocking | Awaitable[object], Any, _T]


def drive(channel: Channel, dialogue: Dialogue[_T]) -> _T:
    try:
        step = next(dialogue)
        while True:
            try:
                if isinstance(step, Ask):
                    answer: object = channel.call(*step)
                elif isinstance(step, Blocking):
                    answer = step.work()
                else:
                    raise TypeError("a callback of a sync tool returned an awaitable")
            except BaseException as error:
                step = dialogue.throw(error)
            else:
                step = dialogue.send(answer)
    except StopIteration as end:
        result: _T = end.value
        return result


async def drive_async(channel: Channel, dialogue: Dialogue[_T]) -> _T:
    try:
        step = next(dialogue)
        while True:
            try:
                if isinstance(step, Ask):
                    answer: object = await channel.call_async(*step)
                else:
                    answer = await (asyncio.to_thread(step.work) if isinstance(step, Blocking) else step)
            except BaseException as error:
                step = dialogue.throw(error)
            else:
                step = dialogue.send(answer)
    except StopIteration as end:
        result: _T = end.value
        return result
