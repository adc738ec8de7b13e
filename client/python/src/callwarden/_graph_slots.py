"""LangGraph numbers the graphs that a node invokes and the questions that it asks, as they come.

It finds checkpoints and answers by those numbers. A call that is skipped or late in a resumed node would shift them,
so each call is given its own again.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

Slots = dict[str, list[int]]
"""Numbers, for each of the KINDS."""

KINDS = ("subgraphs", "answers")


class Turn(NamedTuple):
    key: str
    earlier: Slots
    drawn: Slots


class NodeSlots:
    def __init__(self, pad: Any) -> None:
        self._turn: ContextVar[Turn | None] = ContextVar("callwarden.turn", default=None)
        self._drawing = threading.Lock()
        self._taken: dict[str, set[int]] = {kind: set() for kind in KINDS}
        self._fresh = {"subgraphs": pad.subgraph_counter(), "answers": pad.interrupt_counter()}
        self._new_answer = 0
        self._askers: set[str] = set()
        take = pad.get_null_resume
        object.__setattr__(pad, "subgraph_counter", lambda: self._draw("subgraphs"))
        object.__setattr__(pad, "interrupt_counter", lambda: self._draw("answers"))
        object.__setattr__(pad, "get_null_resume", lambda *consume: take(*consume) if self._sees_new_answer() else None)

    def reserve(self, slots: Slots) -> None:
        for kind in KINDS:
            self._taken[kind].update(slots[kind])

    def address(self, slot: int, askers: set[str]) -> None:
        """The resume's value is only for the calls, if there are any, whose question was shown."""
        self._new_answer, self._askers = slot, askers

    @contextmanager
    def turn(self, turn: Turn) -> Iterator[None]:
        """The code inside is given the `earlier` numbers first, and each number is added to `drawn`."""
        token = self._turn.set(turn)
        try:
            yield
        finally:
            self._turn.reset(token)

    def whose_turn(self) -> str:
        """The key of the call that this code runs in, if any."""
        return turn.key if (turn := self._turn.get()) else ""

    def _sees_new_answer(self) -> bool:
        return not self._askers or self.whose_turn() in self._askers

    def _draw(self, kind: str) -> int:
        turn = self._turn.get()
        earlier, drawn = (turn.earlier[kind], turn.drawn[kind]) if turn else ([], [])
        with self._drawing:
            while self._fresh[kind] in self._taken[kind]:
                self._fresh[kind] += 1
            slot = earlier[len(drawn)] if len(drawn) < len(earlier) else self._fresh[kind]
            if kind == "answers" and slot >= self._new_answer and not self._sees_new_answer():
                return sys.maxsize
            self._taken[kind].add(slot)
            drawn.append(slot)
            return slot
