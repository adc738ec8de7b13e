"""Outcomes on their way to the broker.

A tool's result should not wait for the disk a second time, so its outcome is written to a link of its own and the
reply is read later. An outcome is kept until that reply comes, and is sent again if the link is lost first.
There is no thread: each new outcome moves the others along, and the process waits for the last ones as it exits.
"""

import atexit
import logging
import os
import threading
import time
import weakref
from collections import deque
from typing import TYPE_CHECKING, Any

from ._errors import BrokerError
from ._link import REPLY, Link, Params

if TYPE_CHECKING:
    from ._channel import Channel

log = logging.getLogger("callwarden")

WORTH_RESENDING = ("UNAVAILABLE", "STORE_FAILED")

_outboxes: "weakref.WeakSet[Outbox]" = weakref.WeakSet()


class Outbox:
    def __init__(self, channel: "Channel") -> None:
        # With no cycle, a client that is dropped closes its sockets at once.
        self._channel: Channel = weakref.proxy(channel)
        self._start_empty()
        _outboxes.add(self)

    def _start_empty(self) -> None:
        self._lock = threading.Lock()
        self._link: Link | None = None
        self._unanswered: dict[int, Params] = {}
        self._unsent: deque[Params] = deque()

    def post(self, outcome: Params) -> bool:
        """False if it cannot be written at once. The caller then sends it as an ordinary request."""
        if not self._lock.acquire(blocking=False):
            return False
        try:
            self._read_replies()
            # Not a new link: a broker that stops never reads one that it has yet to accept.
            link = self._link = self._link or self._channel.take_idle()
            if link is None:
                return False
            while self._unsent and self._write(link, self._unsent[0]):
                self._unsent.popleft()
            return self._write(link, outcome)
        except (OSError, BrokerError):
            self._drop_link()
            return False
        finally:
            self._lock.release()

    def keep(self, outcome: Params) -> None:
        """Takes an outcome that may or may not have arrived, to send when the broker is back."""
        self._unsent.append({**outcome, "resend": True})

    def flush(self) -> None:
        """Waits until the broker has every outcome, or has been away for the timeout."""
        with self._lock:
            deadline = time.monotonic() + self._channel.timeout
            try:
                while self._link is not None and self._unanswered:
                    self._take_reply(self._link.read(deadline))
            except (OSError, BrokerError):
                pass
            self._drop_link()
            while self._unsent:
                try:
                    self._channel.call("finish", self._unsent[0])
                except BrokerError as error:
                    if error.code in WORTH_RESENDING:
                        log.warning("the outcomes of %d calls were not recorded: %s", len(self._unsent), error)
                        return
                    report_loss(self._unsent[0], error)
                self._unsent.popleft()

    def _write(self, link: Link, outcome: Params) -> bool:
        message_id, data = link.request("finish", outcome)
        if not (sent := link.write_some(data)):
            return False
        if sent < len(data):
            link.write(data[sent:], time.monotonic() + self._channel.timeout)
        self._unanswered[message_id] = outcome
        return True

    def _read_replies(self) -> None:
        if self._link is not None and self._unanswered:
            self._link.fill()
            while (message := self._link.take()) is not None:
                self._take_reply(message)

    def _take_reply(self, message: list[Any]) -> None:
        outcome = self._unanswered.pop(message[1], None) if message[0] == REPLY else None
        if outcome is not None and (error := message[2]) is not None:
            if error["code"] in WORTH_RESENDING:
                self.keep(outcome)
            else:
                report_loss(outcome, error["message"])

    def _drop_link(self) -> None:
        if self._link is not None:
            self._link.close()
            self._link = None
        while self._unanswered:
            self.keep(self._unanswered.popitem()[1])


def report_loss(outcome: Params, cause: object) -> None:
    log.warning("the outcome of event %d was not recorded: %s", outcome["event_id"], cause)


@atexit.register
def _flush_all() -> None:
    for outbox in list(_outboxes):
        outbox.flush()


def _leave_outcomes_to_the_parent() -> None:
    for outbox in list(_outboxes):
        outbox._start_empty()


os.register_at_fork(after_in_child=_leave_outcomes_to_the_parent)
