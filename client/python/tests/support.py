"""A real broker for a test, and ways to look at what it recorded."""

import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from callwarden import Admin

ROOT = Path(__file__).resolve().parents[3]
CALLWARDEN = os.environ.get("CALLWARDEN", ROOT / "build/bin/callwarden")
PATIENCE = 60


def eventually(probe):
    """The probe's first true result."""
    deadline = time.monotonic() + PATIENCE
    while not (result := probe()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.005)
    return result


class Broker:
    def __init__(self, directory):
        self.dir = directory
        self.socket = directory / "agent/agent.sock"
        self.admin = Admin(dir=directory, timeout=PATIENCE)
        self.process = None

    def start(self):
        self.process = subprocess.Popen([CALLWARDEN, "serve", "--dir", self.dir])
        eventually(self._listens)

    def _listens(self):
        assert self.process.poll() is None, "the broker exited"
        with socket.socket(socket.AF_UNIX) as agent, socket.socket(socket.AF_UNIX) as admin:
            return agent.connect_ex(str(self.socket)) == admin.connect_ex(str(self.dir / "admin.sock")) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def stop(self):
        self.process.terminate()
        assert self.process.wait() == 0

    def restart(self):
        self.kill()
        self.start()

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def set_policy(self, text):
        self.kill()
        (self.dir / "policy.yaml").write_text(text)
        self.start()

    def sql(self, query, *values):
        with closing(sqlite3.connect(f"file:{self.dir}/state.db?mode=ro", uri=True)) as database:
            database.row_factory = sqlite3.Row
            return [dict(row) for row in database.execute(query, values)]

    def rows(self, type):
        rows = self.sql("SELECT * FROM audit WHERE type = ? ORDER BY id", type)
        return [row | {key: json.loads(row[key] or "null") for key in ("args", "details")} for row in rows]

    def executed(self, column):
        return [row[column] for row in self.rows("tool.executed")]

    def pending(self):
        """The oldest pending approval's id, once there is one."""
        return eventually(lambda: next(self.admin.approvals(status="pending"), None))["id"]


def check_page(page):
    """Runs each Python block of a page of the manual, and compares what it prints with the text block after it."""
    text = (ROOT / "docs" / page).read_text()
    examples = re.findall(r"```python\n(.*?)```\n\n```text\n(.*?)```", text, re.DOTALL)
    assert len(examples) == text.count("```python") > 0
    for code, output in examples:
        assert run_python("-c", code) == output


def run_python(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=3 * PATIENCE).stdout
