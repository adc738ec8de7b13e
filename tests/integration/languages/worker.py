"""For each number on stdin, makes that many guarded calls and prints how many ran."""

import sys
from contextlib import suppress

from callwarden import ToolDeniedError, guard

runs = []


@guard(agent_id="python")
def search():
    runs.append("found")


for line in sys.stdin:
    runs.clear()
    for _ in range(int(line)):
        with suppress(ToolDeniedError):
            search()
    print(len(runs), flush=True)
