"""LangGraph numbers the graphs that a node invokes as they start, and finds their checkpoints by that number.

A call that is skipped or late in a resumed node would shift the numbers, so each call is given its own again.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple


class _Turn(NamedTuple):
    slots: "SubgraphSlots"
    earlier: Iterator[int]
    drawn: list[int]


_turn: ContextVar[_Turn | None] = ContextVar("callwarden.slots", default=None)


class SubgraphSlots:
    def __init__(self, pad: Any) -> None:
        self.reserved: set[int] = set()
        self._fresh = pad.subgraph_counter
        object.__setattr__(pad, "subgraph_counter", self._draw)

    @contextmanager
    def turn(self, earlier: list[int], drawn: list[int]) -> Iterator[None]:
        """Graphs that start inside are given the `earlier` numbers first, and each number is added to `drawn`."""
        token = _turn.set(_Turn(self, iter(earlier), drawn))
        try:
            yield
        finally:
            _turn.reset(token)

    def _draw(self) -> int:
        turn = _turn.get()
        if turn is None or turn.slots is not self:
            return self._unreserved()
        slot = next(turn.earlier, None)
        turn.drawn.append(self._unreserved() if slot is None else slot)
        return turn.drawn[-1]

    def _unreserved(self) -> int:
        slot: int = next(slot for slot in iter(self._fresh, None) if slot not in self.reserved)
        return slot
