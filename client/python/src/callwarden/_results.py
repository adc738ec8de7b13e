"""What a tool's result says to the model, and how to put that in an `observe` request."""

import json
import math
import re
from collections.abc import AsyncIterable, Awaitable, Iterator, Mapping
from typing import Any, NamedTuple

from ._link import MAX_VALUES, Params
from ._values import MAX_DEPTH, UnusableValueError, comes_from, parts_of

# As much as the broker reads of one value.
_MAX_CHARACTERS = 2 << 20
_BLOCK_TYPES = ("text", "image", "image_url", "audio", "file", "resource", "resource_link")
_BLOCK_CONTENTS = ("text", "data", "base64", "resource", "uri", "url", "image_url")
# A dict with any other key is the tool's own data, which only looks like a wrapper.
_BLOCK_KEYS = {*_BLOCK_CONTENTS, "type", "mimeType", "mime_type", "source_type", "annotations", "_meta"}
_MCP_RESULT_KEYS = {"content", "structuredContent", "structured_content", "isError", "is_error", "resultType", "_meta"}


class Reading(NamedTuple):
    value: Any
    """What the model will read. A policy's `tool:NAME#field` starts from here."""
    error: str | None = None
    """Set if the result stands for a failure."""


def read_result(result: Any) -> Reading:
    """Takes off the wrappers that MCP and LangChain put around a result."""
    if isinstance(result, str):
        return Reading(result)
    kind = type(result)
    if comes_from(kind, "langchain_core", "ToolMessage"):
        return _reading(_open_blocks(result.content), result.status == "error")
    if comes_from(kind, "langgraph", "Command"):
        messages = _field(result.update, "messages") or []
        readings = [read_result(message) for message in _as_list(messages)]
        return Reading([value for value, _ in readings], next((error for _, error in readings if error), None))
    is_mcp = _MCP_RESULT_KEYS.issuperset(result) if isinstance(result, Mapping) else kind.__name__ == "CallToolResult"
    content = _field(result, "content") if is_mcp else None
    if isinstance(content, list) and all(map(_is_block, content)):
        structured = _field(result, "structuredContent", "structured_content")
        failed = _field(result, "isError", "is_error") is True
        if content or failed or structured is not None:
            return _reading(([] if structured is None else [structured]) + _open_blocks(content), failed)
    return Reading(_open_blocks(result))


def _reading(value: Any, failed: bool) -> Reading:
    if not failed:
        return Reading(value)
    return Reading(value, "\n".join(part for part in _as_list(value) if isinstance(part, str)) or "the tool failed")


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _field(holder: Any, *names: str) -> Any:
    found = (holder.get(name) if isinstance(holder, Mapping) else getattr(holder, name, None) for name in names)
    return next((value for value in found if value is not None), None)


def _is_block(value: Any) -> bool:
    if isinstance(value, Mapping):
        is_from_langchain = str(value.get("id")).startswith("lc_")
        if value.keys() - _BLOCK_KEYS - ({"id"} if is_from_langchain else set()):
            return False
    elif type(value).__module__.partition(".")[0] not in ("mcp", "mcp_types", "agents"):
        return False
    kind = _field(value, "type")
    return isinstance(kind, str) and kind in _BLOCK_TYPES and _field(value, *_BLOCK_CONTENTS) is not None


def _open_blocks(content: Any) -> Any:
    """Content blocks give their text. Anything else is the tool's own data, and stays as it is."""
    blocks = _as_list(content)
    if not blocks or not all(map(_is_block, blocks)):
        return content
    texts = (_field(block, "text", "uri") or _field(_field(block, "resource"), "text") for block in blocks)
    return [text for text in texts if text is not None]


def observation(value: Any) -> Params:
    """The `value` of an `observe`. What cannot be sent whole is marked `partial`, so that doubt holds a call."""
    fitter = _Fitter()
    fitted = fitter.fit(value, MAX_DEPTH)
    return {"value": "" if fitted is None else fitted, **({"partial": True} if fitter.partial else {})}


class _Fitter:
    """Copies as much of any value as one message holds, in JSON's types."""

    def __init__(self) -> None:
        self.partial = False
        self._characters = _MAX_CHARACTERS
        self._values = MAX_VALUES - 100

    def fit(self, value: Any, room: int) -> Any:
        self._values -= 1
        if room <= 0 or isinstance(value, Iterator | AsyncIterable | Awaitable):
            self.partial = True
            return None
        if value is None or type(value) is bool:
            return value
        if type(value) in (int, float) and -(2**63) <= value < 2**63 and math.isfinite(value):
            return value
        if isinstance(value, bytes | bytearray):
            return self._text(value.decode(errors="replace"))
        if type(value) in (str, int, float):
            return self._text(str(value))
        if type(value) is dict:
            return {self._key(key): self.fit(value[key], room - 1) for key in self._while_room(value)}
        if type(value) is list:
            return [self.fit(item, room - 1) for item in self._while_room(value)]
        try:
            return self.fit(parts_of(value), room)
        except UnusableValueError:
            return self._text(str(value))

    def _while_room(self, items: Any) -> Iterator[Any]:
        for item in items:
            if self._values <= 0 or self._characters <= 0:
                self.partial = True
                return
            yield item

    def _key(self, key: Any) -> str:
        self._values -= 1
        return self._text(key if isinstance(key, str) else json.dumps(key, default=str))

    def _text(self, text: str) -> str:
        if len(text) > self._characters:
            # Cut between words, since the start of an address must not vouch for a shorter one.
            words = text[: self._characters + 1]
            text = words[: max(0, *map(words.rfind, " \n"))]
            self.partial, self._characters = True, len(text)
        self._characters -= len(text)
        return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)
