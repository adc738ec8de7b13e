"""`flood.py tasks|threads` keeps 2,000 guarded calls in flight until stdin closes, and prints how many ran."""

import asyncio
import resource
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from callwarden import Warden, guard

IN_FLIGHT = 2000

warden = Warden(timeout=60)
done = threading.Event()
runs = []


@guard(warden=warden)
def work():
    runs.append(time.sleep(0.2))


@guard(warden=warden)
async def work_async():
    runs.append(await asyncio.sleep(0))


def keep_calling(_):
    while not done.is_set():
        work()


async def keep_awaiting():
    while not done.is_set():
        await work_async()


async def in_tasks():
    await asyncio.gather(*(keep_awaiting() for _ in range(IN_FLIGHT)))


threading.Thread(target=lambda: (sys.stdin.read(), done.set())).start()
if sys.argv[1] == "tasks":
    asyncio.run(in_tasks())
else:
    # A thread has a connection to itself during a call.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 4 * IN_FLIGHT), most))
    with ThreadPoolExecutor(IN_FLIGHT) as threads:
        list(threads.map(keep_calling, range(IN_FLIGHT)))
print(len(runs))
