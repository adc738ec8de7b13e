import os
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("scenarios", "support")

from callwarden import _outbox, _warden  # noqa: E402
from support import PATIENCE, Broker  # noqa: E402

os.environ.update(LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OPENAI_AGENTS_DISABLE_TRACING="1")


@pytest.fixture(autouse=True)
def directory(monkeypatch):
    """Where every client looks by default. It is not tmp_path, which can be too long for a socket's name."""
    for name in [name for name in os.environ if name.startswith("CALLWARDEN_")]:
        monkeypatch.delenv(name)
    monkeypatch.setattr(_warden, "_default_warden", _warden.Warden(timeout=PATIENCE))
    with tempfile.TemporaryDirectory(prefix="callwarden-") as path:
        monkeypatch.setenv("CALLWARDEN_DIR", path)
        yield Path(path)
    # Their broker is gone for good, so the process must not wait for it as it exits.
    _outbox._outboxes.clear()


@pytest.fixture
def broker(directory):
    broker = Broker(directory)
    broker.start()
    yield broker
    broker.kill()


@pytest.fixture
def paid():
    return []
