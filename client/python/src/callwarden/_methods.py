"""Decorators for a method that is written once, and blocks on a sync client but is awaited on an async one."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, cast, overload

from ._client import AsyncClient, Client, SyncClient
from ._dialogue import Dialogue, drive, drive_async
from ._link import Params, Result

_P = ParamSpec("_P")
_T = TypeVar("_T")

if TYPE_CHECKING:

    class _Method(Generic[_P, _T]):
        @overload
        def __get__(self, client: SyncClient, owner: object) -> Callable[_P, _T]: ...
        @overload
        def __get__(self, client: AsyncClient, owner: object) -> Callable[_P, Coroutine[Any, Any, _T]]: ...
        def __get__(self, client: object, owner: object) -> Any: ...

    class _Rows(Generic[_P, _T]):
        @overload
        def __get__(self, client: SyncClient, owner: object) -> Callable[_P, Iterator[_T]]: ...
        @overload
        def __get__(self, client: AsyncClient, owner: object) -> Callable[_P, AsyncIterator[_T]]: ...
        def __get__(self, client: object, owner: object) -> Any: ...


def sync_or_async(dialogue: Callable[Concatenate[Any, _P], Dialogue[_T]]) -> _Method[_P, _T]:
    @functools.wraps(dialogue)
    def method(self: Client, /, *args: _P.args, **kwargs: _P.kwargs) -> object:
        driver = drive_async if isinstance(self, AsyncClient) else drive
        return driver(self._channel, dialogue(self, *args, **kwargs))

    return cast("_Method[_P, _T]", method)


class Listing(Generic[_T]):
    """The rows of every page of a method."""

    def __init__(self, method: str, filters: Params) -> None:
        self._method = method
        self._filters = filters

    def read(self, client: SyncClient) -> Iterator[_T]:
        params: Params | None = self._filters
        while params is not None:
            page = client.call(self._method, **params)
            yield from page[self._method]
            params = _next_page(params, page)

    async def read_async(self, client: AsyncClient) -> AsyncIterator[_T]:
        params: Params | None = self._filters
        while params is not None:
            page = await client.call(self._method, **params)
            for row in page[self._method]:
                yield row
            params = _next_page(params, page)


def paged(listing: Callable[Concatenate[Any, _P], Listing[_T]]) -> _Rows[_P, _T]:
    @functools.wraps(listing)
    def method(self: SyncClient | AsyncClient, /, *args: _P.args, **kwargs: _P.kwargs) -> object:
        rows = listing(self, *args, **kwargs)
        return rows.read_async(self) if isinstance(self, AsyncClient) else rows.read(self)

    return cast("_Rows[_P, _T]", method)


def _next_page(params: Params, page: Result) -> Params | None:
    if page.get("next") is None:
        return None
    backwards = params.get("newest_first")
    if backwards is None:
        backwards = params.get("before") is not None and params.get("after") is None
    return {**params, "before" if backwards else "after": page["next"]}
