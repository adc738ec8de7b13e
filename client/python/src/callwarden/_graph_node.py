"""The guarded calls of one LangGraph node.

A resumed graph starts the whole node again. So when one call pauses, the others leave their results for the resume,
and a call that was allowed leaves its receipt.
"""

import asyncio
import functools
import itertools
import threading
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools.base import _format_output

from ._arguments import Call
from ._dialogue import Blocking, Dialogue
from ._graph_notes import Note, Notebook
from ._graph_slots import SubgraphSlots
from ._langgraph import config_of, is_guards_pause
from ._run import is_interrupt
from ._values import comes_from

Work = Callable[[Call], Blocking | Awaitable[Any]]

_making = threading.Lock()
_enclosing: ContextVar["NodeRun | None"] = ContextVar("callwarden.node", default=None)


class NodeRun:
    def __init__(self, configurable: dict[str, Any]) -> None:
        self._configurable = configurable
        self._pad = configurable["__pregel_scratchpad"]
        self._slots = SubgraphSlots(self._pad)
        self._times_called: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
        self._reads = itertools.count()
        self._unsaved: deque[Note] = deque()
        self._running: set[asyncio.Future[None]] = set()
        # The first, since it is that one which LangGraph will give the next resume value.
        self._interrupt: Exception | None = None
        self._has_stopped = False

    async def in_step(self, work: Callable[[], Awaitable[Any]]) -> Any:
        """A node waits for its threads but not for its tasks, so no interrupt is raised while another call runs."""
        if _enclosing.get() is self:
            return await work()
        if self._interrupt and self._has_stopped:
            raise self._interrupt
        try:
            return await self._as_running(work)
        except Exception as error:
            if not is_interrupt(error):
                raise
            loop = asyncio.get_running_loop()
            while others := [ended for ended in tuple(self._running) if ended.get_loop() is loop]:
                await asyncio.wait(others)
            self._has_stopped = True
            raise self._interrupt or error from None

    async def _as_running(self, work: Callable[[], Awaitable[Any]]) -> Any:
        ended: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._running.add(ended)
        token = _enclosing.set(self)
        try:
            return await work()
        finally:
            _enclosing.reset(token)
            self._running.remove(ended)
            ended.set_result(None)

    def visit(self, tool: Any, call: Call, work: Work, awaited: bool) -> Dialogue[Any]:
        notebook = Notebook(self._configurable, awaited)
        name = f"{tool.name} {call.call_id or ''}"
        key = f"{next(self._times_called[name])} {name}"
        notes = [note for note in (yield from self._read(notebook)) if note["key"] == key]
        earlier = yield from _recall(notebook, notes)
        if "message" in earlier:
            # LangGraph hands out resume values in order, and the next interrupt must not get this call's.
            for _ in range(earlier["took"]):
                self._pad.interrupt_counter()
            return as_result(tool, earlier["message"])
        call = call._replace(receipt=dict(earlier.get("receipt", {})))
        try:
            result = yield from self._in_own_slots(key, notes, lambda: work(call))
        except Exception as error:
            self._note_error(key, earlier, tool, call, error)
            yield from self._save_if_pausing(notebook)
            raise
        # Only a model's call ends in a message, which a checkpoint is sure to give back as it was.
        if call.call_id is not None:
            self._note_end(key, earlier, _as_message(tool, call, result))
        yield from self._save_if_pausing(notebook)
        return result

    def _read(self, notebook: Notebook) -> Dialogue[list[Note]]:
        if not self._configurable.get("__pregel_resuming"):
            return []
        notes, asked, answered = yield from notebook.read()
        self._slots.reserved.update(slot for note in notes for slot in note.get("subgraphs", ()))
        if next(self._reads) == 0 and any(map(is_guards_pause, asked)):
            # A value sent to resume a guard's pause must not answer a tool's own question.
            del self._pad.resume[answered:]
            self._pad.get_null_resume(True)
        return notes

    def _in_own_slots(self, key: str, notes: list[Note], start: Callable[[], Any]) -> Dialogue[Any]:
        earlier: list[int] = max((note.get("subgraphs", []) for note in notes), key=len, default=[])
        drawn: list[int] = []
        try:
            with self._slots.turn(earlier, drawn):
                return (yield start())
        finally:
            if len(drawn) > len(earlier):
                self._unsaved.append({"key": key, "subgraphs": drawn})

    def _note_error(self, key: str, earlier: Note, tool: Any, call: Call, error: Exception) -> None:
        if is_interrupt(error):
            self._interrupt = self._interrupt or error
            if call.receipt:
                answered = earlier.get("answered", len(self._pad.resume))
                self._unsaved.append({"key": key, "receipt": call.receipt, "answered": answered})
        elif call.receipt and call.call_id is not None and not comes_from(type(error), "langgraph", "GraphBubbleUp"):
            self._note_end(key, earlier, error_message(tool, call.call_id, f"Error: {error!r}"))

    def _note_end(self, key: str, earlier: Note, message: Any) -> None:
        took = len(self._pad.resume) - earlier["answered"] if earlier else 0
        self._unsaved.append({"key": key, "message": message, "took": took})

    def _save_if_pausing(self, notebook: Notebook) -> Dialogue[None]:
        with suppress(IndexError):
            while self._interrupt:
                yield from notebook.add(self._unsaved.popleft())


def _recall(notebook: Notebook, notes: list[Note]) -> Dialogue[Note]:
    if ended := next((note for note in notes if "message" in note), None):
        return ended
    paused = next((note for note in notes if "receipt" in note), None)
    # A receipt lets one run go on, however often the resume is delivered.
    return paused if paused and (yield from notebook.claim(paused)) else {}


def node_of(call: Call) -> NodeRun | None:
    """None outside a graph that can be resumed."""
    configurable = config_of(call.ctx)["configurable"]
    # Of what LangGraph makes anew for each run of a node, only this takes an attribute.
    holder = configurable.get("__pregel_read")
    needed = ("__pregel_checkpointer", "__pregel_scratchpad", "checkpoint_map")
    if not isinstance(holder, functools.partial) or not all(map(configurable.get, needed)):
        return None
    with _making:
        node: NodeRun = vars(holder).get("callwarden") or NodeRun(configurable)
        vars(holder)["callwarden"] = node
    return node


def error_message(tool: Any, call_id: str, text: str) -> Any:
    return ToolMessage(text, tool_call_id=call_id, name=tool.name, status="error")


def as_result(tool: Any, answer: Any) -> Any:
    return (answer, None) if tool.response_format == "content_and_artifact" else answer


def _as_message(tool: Any, call: Call, result: Any) -> Any:
    is_pair = tool.response_format == "content_and_artifact" and isinstance(result, tuple) and len(result) == 2
    content, artifact = result if is_pair else (result, None)
    return _format_output(content, artifact, call.call_id, tool.name, "success")
