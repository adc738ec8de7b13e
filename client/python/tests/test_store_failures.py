"""A batch that the broker could not commit, or could not be sure of."""

import asyncio
import socket
import sqlite3
import threading
from contextlib import closing, suppress

import msgpack
import pytest

from callwarden import BrokerError, Warden, guard
from support import PATIENCE, eventually


class Doubter:
    """Relays to the broker, but answers STORE_FAILED for the first `times` requests of a method, which it stored."""

    def __init__(self, broker, method, times):
        self.socket = broker.dir / "relay.sock"
        self.heard = []
        self._broker, self._method, self._times = broker, method, times
        self._server = socket.create_server(str(self.socket), family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                threading.Thread(target=self._relay, args=self._server.accept()[:1], daemon=True).start()

    def _relay(self, client):
        with suppress(OSError), client, socket.socket(socket.AF_UNIX) as upstream:
            upstream.connect(str(self._broker.socket))
            replies = msgpack.Unpacker(upstream.makefile("rb", buffering=0))
            for asked in msgpack.Unpacker(client.makefile("rb", buffering=0)):
                upstream.sendall(msgpack.packb(asked))
                client.sendall(msgpack.packb(self._answer(asked, next(replies))))

    def _answer(self, asked, reply):
        if asked[2] != self._method:
            return reply
        self.heard.append(asked[3][0])
        failure = [1, reply[1], {"code": "STORE_FAILED", "message": "the disk failed"}, None]
        return failure if len(self.heard) <= self._times else reply


def call(style, **options):
    async def work():
        return "done"

    if style == "async":
        return asyncio.run(guard(work, **options)())
    return guard(lambda: "done", name="work", **options)()


@pytest.mark.parametrize("style", ["sync", "async"])
@pytest.mark.parametrize(("method", "spent"), [("check", None), ("finish", None), ("finish", len)])
def test_what_may_have_been_stored_is_sent_again_and_counts_once(broker, style, method, spent):
    with closing(Doubter(broker, method, times=2)) as relay, Warden(relay.socket, timeout=PATIENCE) as warden:
        assert call(style, warden=warden, max_calls_per_request=1, spent=spent) == "done"
    assert [params.get("resend") for params in relay.heard] == [None, True, True]
    assert [len(broker.rows(type)) for type in ("tool.executed", "tool.completed")] == [1, 1]


def test_a_store_that_fails_until_the_timeout_is_named(broker):
    with closing(Doubter(broker, "check", times=1000)) as relay, pytest.raises(BrokerError, match="STORE_FAILED"):
        Warden(relay.socket, timeout=1).check("work", dry_run=True)


def test_a_record_is_not_sent_twice(broker):
    with closing(Doubter(broker, "record", times=1)) as relay, pytest.raises(BrokerError, match="STORE_FAILED"):
        Warden(relay.socket).record("app.note", {})
    assert len(broker.rows("app.note")) == 1


def test_a_call_outlasts_a_store_that_is_locked(broker):
    with closing(sqlite3.connect(broker.dir / "state.db", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")

        def unlock_after_a_failure():
            with suppress(BrokerError):
                Warden(timeout=PATIENCE).record("app.probe", {})
            other.rollback()

        unlocking = threading.Thread(target=unlock_after_a_failure)
        unlocking.start()
        assert call("sync") == "done"
        unlocking.join()
    assert len(eventually(lambda: broker.rows("tool.completed"))) == len(broker.rows("tool.executed")) == 1
