"""What a guard leaves with a LangGraph checkpoint, for the process that resumes the node.

Each note is the pending write of a task that does not exist, so the graph's state never shows it.
"""

import functools
from typing import Any, NamedTuple
from uuid import uuid4

from ._dialogue import Blocking, Dialogue
from ._outbox import log

Note = dict[str, Any]

_CHANNEL = "__callwarden__"


class EarlierRuns(NamedTuple):
    notes: list[Note]
    asked: list[Any]
    """The values of the interrupts that the node last stopped with."""
    answered: int
    """How many resume values it had taken by then."""


class Notebook:
    def __init__(self, configurable: dict[str, Any], awaited: bool) -> None:
        self._configurable = configurable
        self._task: str = configurable["__pregel_task_id"]
        self._awaited = awaited

    def read(self) -> Dialogue[EarlierRuns]:
        writes = yield from self._writes()
        tasks = {task for task, _, _ in writes}
        notes = [note for _, channel, note in writes if channel == _CHANNEL and note.get("task") == self._task]
        own = {channel: value for task, channel, value in writes if task == self._task}
        asked = [interrupt.value for interrupt in own.get("__interrupt__", ())]
        return EarlierRuns([n for n in notes if n["claim"] not in tasks], asked, len(own.get("__resume__", ())))

    def add(self, note: Note) -> Dialogue[None]:
        yield from self._put(str(uuid4()), note | {"task": self._task, "claim": str(uuid4())})

    def claim(self, note: Note) -> Dialogue[bool]:
        """True for one of all who try: a checkpointer keeps only the first write of a task."""
        mine = {"by": str(uuid4())}
        yield from self._put(note["claim"], mine)
        writes = yield from self._writes()
        return any(task == note["claim"] and value == mine for task, _, value in writes)

    def _writes(self) -> Dialogue[list[tuple[str, str, Any]]]:
        saved = yield from self._use("get_tuple")
        return getattr(saved, "pending_writes", None) or []

    def _put(self, task: str, note: Note) -> Dialogue[None]:
        yield from self._use("put_writes", [(_CHANNEL, note)], task)

    def _use(self, method: str, *arguments: object) -> Dialogue[Any]:
        """Without its note a call is checked and run as a new one, so a failure here is only logged."""
        try:
            bound = getattr(self._configurable["__pregel_checkpointer"], f"a{method}" if self._awaited else method)
            use = functools.partial(bound, _checkpoint_of(self._configurable), *arguments)
            return (yield use() if self._awaited else Blocking(use))
        except Exception:
            log.warning("the graph's checkpointer could not be used", exc_info=True)
            return None


def _checkpoint_of(configurable: dict[str, Any]) -> dict[str, Any]:
    """A `@task` has a namespace of its own, but shares the checkpoint of the graph around it."""
    ids = configurable["checkpoint_map"]
    checkpoint_id = ids[configurable["checkpoint_ns"].rpartition("|")[0]]
    namespace = next(name for name in ids if ids[name] == checkpoint_id)
    thread_id = str(configurable["thread_id"])
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}}
