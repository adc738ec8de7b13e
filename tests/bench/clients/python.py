"""Prints the mean microseconds that a guarded call of a no-op tool takes. Usage: python.py SOCKET CALLS"""

import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "client/python/src"))

from callwarden import Warden, guard, request

CALLS_PER_REQUEST = 10
WARM_UP_CALLS = 1000


def search(limit, query, url):
    pass


def run(tool, calls):
    for done in range(0, calls, CALLS_PER_REQUEST):
        with request():
            for _ in range(min(CALLS_PER_REQUEST, calls - done)):
                tool(limit=10, query="quarterly revenue by region and product", url="https://example.com/reports")


def main(arguments):
    if len(arguments) != 2 or not arguments[1].isdecimal() or int(arguments[1]) == 0:
        sys.exit("usage: python.py SOCKET CALLS")
    calls = int(arguments[1])
    tool = guard(search, agent_id="researcher", warden=Warden(arguments[0]))
    run(tool, WARM_UP_CALLS)
    started = time.perf_counter()
    run(tool, calls)
    print(f"{(time.perf_counter() - started) / calls * 1e6:.2f}")


if __name__ == "__main__":
    main(sys.argv[1:])
