"""What the worker's and the admin's clients share."""

import asyncio
from typing import Any, ClassVar, TypeVar

from ._channel import Channel, Location, Role
from ._errors import BrokerError
from ._link import Params, Result
from ._request import new_request_id
from ._values import UnusableValueError, to_json

_Self = TypeVar("_Self", bound="Client")


class Client:
    """Connects at the first call, and again whenever it must."""

    _role: ClassVar[Role]

    def __init__(self, socket: Location = None, *, dir: Location = None, timeout: float = 5.0) -> None:
        """Give the `socket`, or the broker's `dir`, or neither for the usual place.

        `timeout` is the seconds that a call may take, waiting for a restarting broker included.
        """
        self._channel = Channel(self._role, socket, dir, timeout)
        self._request_id = new_request_id()

    def close(self) -> None:
        """Wait until the broker has every outcome, and close the idle connections. A later call opens a new one."""
        self._channel.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


class SyncClient(Client):
    def call(self, method: str, /, **params: Any) -> Result:
        """Any method of the protocol."""
        return self._channel.call(method, to_params(params), _time_to_wait(method, params))


class AsyncClient(Client):
    async def call(self, method: str, /, **params: Any) -> Result:
        """Any method of the protocol."""
        return await self._channel.call_async(method, to_params(params), _time_to_wait(method, params))

    async def __aenter__(self: _Self) -> _Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await asyncio.to_thread(self.close)


def to_params(values: Params) -> Params:
    params = {}
    for key, value in values.items():
        try:
            if value is not None:
                params[key] = to_json(value)
        except UnusableValueError as error:
            error.path.insert(0, key)
            raise BrokerError("INVALID_PARAMS", str(error)) from None
    return params


def _time_to_wait(method: str, params: Params) -> float:
    return params.get("timeout_ms", 0) / 1000 if method == "wait" else 0
