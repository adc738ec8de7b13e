"""The guarded calls of one LangGraph node.

A resumed graph starts the whole node again. So when one call pauses, the others leave their results for the resume,
and a call that was allowed leaves its receipt.
"""

import asyncio
import functools
import hashlib
import itertools
import json
import threading
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import ToolException
from langchain_core.tools.base import _format_output

from ._arguments import Call, is_context
from ._dialogue import Blocking, Dialogue
from ._graph_notes import Note, Notebook
from ._graph_slots import KINDS, NodeSlots, Slots, Turn
from ._langgraph import config_of, is_guards_pause
from ._outbox import log
from ._run import is_interrupt
from ._values import UnusableValueError, comes_from, to_json

Work = Callable[[Call], Blocking | Awaitable[Any]]
PutOff = Callable[[Exception, Call], Any]

_making = threading.Lock()
_enclosing: ContextVar["NodeRun | None"] = ContextVar("callwarden.node", default=None)


class NodeRun:
    def __init__(self, configurable: dict[str, Any], is_retry: bool) -> None:
        self._configurable = configurable
        self._is_retry = is_retry
        self._pad = configurable["__pregel_scratchpad"]
        self._slots = NodeSlots(self._pad)
        self._times_called: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
        self._notes: list[Note] | None = None
        self._unsaved: deque[Note] = deque()
        self._running: set[asyncio.Future[None]] = set()
        # The first, which is the one that an awaited node stops with.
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

    def visit(self, tool: Any, call: Call, work: Work, put_off: PutOff, awaited: bool) -> Dialogue[Any]:
        notebook = Notebook(self._configurable, awaited)
        name = f"{tool.name} {call.call_id or ''} {self._slots.whose_turn()}"
        key = f"{next(self._times_called[name])} {name}"
        ended = {"key": key, "digest": _digest_of(_as_written(call))}
        try:
            notes = [note for note in (yield from self._read(notebook)) if note["key"] == key]
            earlier = yield from _recall(notebook, notes, ended["digest"])
        except Exception as cause:
            # The call may have run already, so it must not now.
            notes, earlier, work = [], {}, functools.partial(put_off, cause)
        if "digest" in earlier:
            return _replay(tool, call, earlier)
        call = call._replace(receipt=dict(earlier.get("receipt", {})))
        try:
            result = yield from self._in_own_slots(key, notes, lambda: work(call))
        except Exception as error:
            self._note_error(ended, tool, call, error)
            yield from self._save_if_pausing(notebook)
            raise
        # Only a model's call ends in a message, which a checkpoint is sure to give back as it was.
        if call.call_id is not None:
            self._unsaved.append(ended | {"message": _as_message(tool, call, result)})
        yield from self._save_if_pausing(notebook)
        return result

    def _read(self, notebook: Notebook) -> Dialogue[list[Note]]:
        if self._notes is None and self._configurable.get("__pregel_resuming"):
            with suppress(NotImplementedError):
                earlier = yield from notebook.read()
                # Only the first reading counts. A later one may show what this run has written.
                with _making:
                    if self._notes is None:
                        self._notes = self._take_up(*earlier)
        return self._notes or []

    def _take_up(self, notes: list[Note], asked: list[Any], answered: int, has_failed: bool) -> list[Note]:
        if any(map(is_guards_pause, asked)):
            # A value sent to resume a guard's pause must not answer a tool's own question.
            del self._pad.resume[answered:]
            self._pad.get_null_resume(True)
        # A replay may have dropped the answers.
        known = min(answered, len(self._pad.resume))
        for slots in (note["slots"] for note in notes if "slots" in note):
            slots["answers"] = [slot for slot in slots["answers"] if slot < known]
            self._slots.reserve(slots)
        shown = set(map(_digest_of, asked))
        self._slots.address(known, {note["key"] for note in notes if shown.intersection(note.get("questions", ()))})
        # A node that is run again after an error is meant to try the failed call again.
        return [note for note in notes if "error" not in note] if has_failed or self._is_retry else notes

    def _in_own_slots(self, key: str, notes: list[Note], start: Callable[[], Any]) -> Dialogue[Any]:
        noted: list[Slots] = [note["slots"] for note in notes if "slots" in note]
        earlier = {kind: max((slots[kind] for slots in noted), key=len, default=[]) for kind in KINDS}
        drawn: Slots = {kind: [] for kind in KINDS}
        try:
            with self._slots.turn(Turn(key, earlier, drawn)):
                return (yield start())
        finally:
            drawn["answers"] = [slot for slot in drawn["answers"] if slot < len(self._pad.resume)]
            if any(len(drawn[kind]) > len(earlier[kind]) for kind in KINDS):
                self._unsaved.append({"key": key, "slots": drawn})

    def _note_error(self, ended: Note, tool: Any, call: Call, error: Exception) -> None:
        if is_interrupt(error):
            self._interrupt = self._interrupt or error
            if call.receipt:
                questions = [_digest_of(asked.value) for asked in error.args[0]]
                self._unsaved.append({"key": ended["key"], "receipt": call.receipt, "questions": questions})
        elif call.receipt and call.call_id is not None and not comes_from(type(error), "langgraph", "GraphBubbleUp"):
            self._unsaved.append(ended | _failure(tool, error))

    def _save_if_pausing(self, notebook: Notebook) -> Dialogue[None]:
        with suppress(IndexError):
            while self._interrupt:
                yield from _save(notebook, self._unsaved.popleft(), self._interrupt)


def _save(notebook: Notebook, note: Note, interrupt: Exception) -> Dialogue[None]:
    try:
        yield from notebook.add(note)
    except NotImplementedError:
        if "digest" in note and any(is_guards_pause(asked.value) for asked in interrupt.args[0]):
            raise TypeError("with an async checkpointer, a node that pauses must call its tools by ainvoke") from None
    except Exception:
        # The call has run by now, so its result must get through.
        log.warning("the graph's checkpointer could not be used", exc_info=True)


def _failure(tool: Any, error: Exception) -> Note:
    """An error's text may hold secrets, and whether the node would show it to the model is not known here."""
    note = {"error": f"Tool '{tool.name}' failed with {type(error).__name__}."}
    return note | {"to_handle": str(error)} if isinstance(error, ToolException) and tool.handle_tool_error else note


def _replay(tool: Any, call: Call, ended: Note) -> Any:
    if "to_handle" in ended:
        raise ToolException(ended["to_handle"])
    if "error" in ended:
        return as_result(tool, error_message(tool, call.call_id or "", ended["error"]))
    return as_result(tool, ended["message"])


def _as_written(call: Call) -> Any:
    """Another call may come with the same id. Validation may add what differs from run to run, so this is before it."""
    written = call.unvalidated if call.call_id is not None else None
    if not isinstance(written, dict):
        return written
    kinds: dict[str, type] = {name: type(value) for name, value in written.items()}
    return {name: written[name] for name, kind in kinds.items() if not is_context(kind)}


def _digest_of(value: Any) -> str:
    try:
        return hashlib.sha256(json.dumps(to_json(value), sort_keys=True).encode()).hexdigest()
    except UnusableValueError:
        return ""


def _recall(notebook: Notebook, notes: list[Note], digest: str) -> Dialogue[Note]:
    if ends := [note for note in notes if note.get("digest") == digest]:
        return min(ends, key=lambda note: "error" in note)
    paused = next((note for note in notes if "receipt" in note), None)
    # A receipt lets one run go on, however often the resume is delivered.
    return paused if paused and (yield from notebook.claim(paused)) else {}


def node_of(ctx: Any) -> NodeRun | None:
    """None outside a graph that can be resumed."""
    configurable = config_of(ctx)["configurable"]
    # Of what LangGraph makes anew for each run of a node, only this takes an attribute.
    holder = configurable.get("__pregel_read")
    needed = ("__pregel_checkpointer", "__pregel_scratchpad", "checkpoint_map")
    if not isinstance(holder, functools.partial) or not all(map(configurable.get, needed)):
        return None
    # A retry policy starts the node again with the same holder.
    attempt = getattr(getattr(configurable.get("__pregel_runtime"), "execution_info", None), "node_attempt", 1)
    with _making:
        node: NodeRun = vars(holder).get(f"callwarden {attempt}") or NodeRun(configurable, attempt > 1)
        vars(holder)[f"callwarden {attempt}"] = node
    return node


def error_message(tool: Any, call_id: str, text: str) -> Any:
    return ToolMessage(text, tool_call_id=call_id, name=tool.name, status="error")


def as_result(tool: Any, answer: Any) -> Any:
    return (answer, None) if tool.response_format == "content_and_artifact" else answer


def _as_message(tool: Any, call: Call, result: Any) -> Any:
    is_pair = tool.response_format == "content_and_artifact" and isinstance(result, tuple) and len(result) == 2
    content, artifact = result if is_pair else (result, None)
    return _format_output(content, artifact, call.call_id, tool.name, "success")
