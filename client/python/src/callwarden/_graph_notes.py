"""What a guard leaves with a LangGraph checkpoint, for the process that resumes the node.

Each note is the pending write of a task that does not exist, so the graph's state never shows it.
"""

import asyncio
import functools
from contextlib import suppress
from typing import Any, NamedTuple
from uuid import uuid4

from ._dialogue import Blocking, Dialogue

Note = dict[str, Any]

_CHANNEL = "__callwarden__"
_REREADS = 8


class EarlierRuns(NamedTuple):
    notes: list[Note]
    asked: list[Any]
    """The values of the interrupts that the node last stopped with."""
    answered: int
    """How many resume values it had taken by then."""
    has_failed: bool
    """Whether an error has come out of the node."""


class Notebook:
    """Its methods raise NotImplementedError where only an awaited call could use the checkpointer."""

    def __init__(self, configurable: dict[str, Any], awaited: bool) -> None:
        self._configurable = configurable
        self._task: str = configurable["__pregel_task_id"]
        # Unlike the task, it is the same after `update_state`.
        self._node: str = configurable["checkpoint_ns"].removesuffix(self._task)
        self._awaited = awaited

    def read(self) -> Dialogue[EarlierRuns]:
        saved = yield from self._get(_checkpoint_of(self._configurable))
        writes = _writes_in(saved)
        tasks = {task for task, _, _ in writes}
        notes = [note for note in _notes_in(saved) if note.get("task") == self._task and note["claim"] not in tasks]
        notes += yield from self._ended_before_update(saved)
        own = {channel: value for task, channel, value in writes if task == self._task}
        asked = [interrupt.value for interrupt in own.get("__interrupt__", ())]
        return EarlierRuns(notes, asked, len(own.get("__resume__", ())), "__error__" in own)

    def _ended_before_update(self, saved: Any) -> Dialogue[list[Note]]:
        """`update_state` makes a new checkpoint, where a call that had not ended starts anew."""
        notes: list[Note] = []
        while saved and saved.metadata.get("source") == "update" and saved.parent_config:
            saved = yield from self._get(saved.parent_config)
            notes += [note for note in _notes_in(saved) if "digest" in note and note["node"] == self._node]
        return notes

    def add(self, note: Note) -> Dialogue[None]:
        yield from self._put(str(uuid4()), note | {"task": self._task, "node": self._node, "claim": str(uuid4())})

    def claim(self, note: Note) -> Dialogue[bool]:
        """True for one of all who try: a checkpointer keeps only the first write of a task."""
        mine = {"by": str(uuid4())}
        yield from self._put(note["claim"], mine)
        saved = yield from self._get(_checkpoint_of(self._configurable))
        return any(task == note["claim"] and value == mine for task, _, value in _writes_in(saved))

    def _get(self, checkpoint: dict[str, Any]) -> Dialogue[Any]:
        # InMemorySaver raises this if another thread writes while it reads.
        for _ in range(_REREADS):
            with suppress(RuntimeError):
                return (yield from self._use("get_tuple", checkpoint))
        return (yield from self._use("get_tuple", checkpoint))

    def _put(self, task: str, note: Note) -> Dialogue[None]:
        yield from self._use("put_writes", _checkpoint_of(self._configurable), [(_CHANNEL, note)], task)

    def _use(self, method: str, *arguments: object) -> Dialogue[Any]:
        saver = self._configurable["__pregel_checkpointer"]
        if self._awaited:
            with suppress(NotImplementedError):
                return (yield getattr(saver, f"a{method}")(*arguments))
        elif _is_on_loop_of(saver):
            raise NotImplementedError
        return (yield Blocking(functools.partial(getattr(saver, method), *arguments)))


def _is_on_loop_of(saver: Any) -> bool:
    """An async saver's blocking methods wait for its event loop, and so for ever if that loop calls them."""
    try:
        return getattr(saver, "loop", None) is asyncio.get_running_loop()
    except RuntimeError:
        return False


def _writes_in(saved: Any) -> list[tuple[str, str, Any]]:
    return getattr(saved, "pending_writes", None) or []


def _notes_in(saved: Any) -> list[Note]:
    return [note for _, channel, note in _writes_in(saved) if channel == _CHANNEL]


def _checkpoint_of(configurable: dict[str, Any]) -> dict[str, Any]:
    """A `@task` has a namespace of its own, but shares the checkpoint of the graph around it."""
    ids = configurable["checkpoint_map"]
    checkpoint_id = ids[configurable["checkpoint_ns"].rpartition("|")[0]]
    namespace = next(name for name in ids if ids[name] == checkpoint_id)
    thread_id = str(configurable["thread_id"])
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": namespace, "checkpoint_id": checkpoint_id}}
