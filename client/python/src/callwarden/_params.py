"""From a tool's options and one call to the parameters of `check`."""

import copy
from typing import Any

from ._arguments import Call
from ._link import Params
from ._options import as_list
from ._request import add_ambient_ids
from ._values import to_json

_FROM_CONTEXT = ("agent_id", "request_id", "session_id", "user_id", "approval_id", "approved", "labels", "cwd")
_FROM_ARGS = ("resource", "risk")
_FIXED = ("action", "alias", "home", "open_approval", "allow", "deny", "max_calls_per_request", "require_approval")
_WORKER_POLICY = frozenset(("allow", "deny", "max_calls_per_request", "require_approval", "approved"))
_LISTS = frozenset(("allow", "deny", "require_approval", "labels"))
_MAX_ID_BYTES = 256


class NoRequestIdError(TypeError):
    """A mistake in the program, so it is raised and not shown to the model as a refusal."""


class CheckParams:
    """What is the same for every call is worked out once."""

    def __init__(self, tool_name: str, options: dict[str, Any], fallback_request_id: str) -> None:
        given = [(key, options[key]) for key in (*_FROM_CONTEXT, *_FROM_ARGS, *_FIXED) if key in options]
        self._callbacks = [(key, value) for key, value in given if callable(value)]
        # An id that this process made up would mean nothing to the one that resumes.
        self._fallback_request_id = None if options.get("pause_for_approval") else fallback_request_id
        self._fixed: Params = {"tool": tool_name}
        for key, value in given:
            if not callable(value):
                _put(self._fixed, key, value)

    def fill(self, params: Params, call: Call) -> None:
        params.update(self._fixed)
        add_ambient_ids(params, self._fallback_request_id or call.run_id)
        params["args"] = to_json(call.args)
        if self._callbacks:
            self._ask_callbacks(params, call)
        if params["request_id"] is None:
            raise NoRequestIdError(
                "a run that can pause needs a request id that its resume will have too: "
                "use `with request(ID)` or the guard's request_id"
            )
        if call.call_id is not None and _is_id(call.call_id):
            params["call_id"] = call.call_id

    def _ask_callbacks(self, params: Params, call: Call) -> None:
        # Their own copy: a callback that pops a key must not hide it from the broker.
        args = copy.deepcopy(params["args"])
        for key, callback in self._callbacks:
            value = callback(args) if key in _FROM_ARGS else callback(call.ctx, args)
            if value is not None:
                _put(params, key, value)
            elif key in ("agent_id", "resource"):
                raise ValueError(f"the {key} function returned None")


def _put(params: Params, key: str, value: Any) -> None:
    if key in _LISTS and not isinstance(value, bool):
        value = as_list(value)
    try:
        value = to_json(value)
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
    if key in _WORKER_POLICY:
        params["options"] = {**params.get("options", {}), key: value}
    else:
        params[key] = value


def _is_id(value: Any) -> bool:
    """A call id is the model's text and is only recorded, so an odd one is dropped."""
    return isinstance(value, str) and value.isprintable() and 0 < len(value.encode()) <= _MAX_ID_BYTES
