"""The delay that the proxy adds to a message at a steady rate, at rest and during a rebuild.

    python benchmarks/latency.py CORPUS [--rate 100] [--seconds 20] [--preset NAME]

CORPUS holds train/ and test/, each with ham/ and spam/. Each message has its own connection and leaves on
schedule, whatever became of the one before. It is timed from that moment to its 250. The added delay is
that time less the median of the same mail sent straight to the receiver.
"""

import argparse
import asyncio
import json
import random
import statistics
import time
from pathlib import Path

import uvloop
from loopback import Receiver, port_of, send, serving, trained_home, unseen_mail, usage

from synsift.learning.teaching import learn
from synsift.mail.mailboxes import RawMessage
from synsift.settings import load_settings
from synsift.store.versions import Versions


async def delays(port, wires, rate, go_on):
    """In milliseconds, for as long as `go_on(seconds so far)`."""

    async def timed(wire):
        started = time.perf_counter()
        if not await send(port, b"b@example.org", wire):
            raise RuntimeError("A message was deferred")
        return 1000 * (time.perf_counter() - started)

    tasks, began = [], time.perf_counter()
    while go_on(len(tasks) / rate):
        tasks.append(asyncio.create_task(timed(wires[len(tasks) % len(wires)])))
        await asyncio.sleep(began + len(tasks) / rate - time.perf_counter())
    return await asyncio.gather(*tasks)


async def run(home, options):
    wires, receiver = unseen_mail(options.corpus), await Receiver().start()
    random.Random(0).shuffle(wires)
    direct = statistics.median(await delays(receiver.port, wires, options.rate, lambda spent: spent < 2))
    with serving(home, receiver, retrain_quiet_seconds="0") as state:

        async def measure(name, go_on):
            cpu = usage(state)[0]
            added = sorted(
                ms - direct for ms in await delays(port_of(state.listen[0]), wires, options.rate, go_on)
            )
            figures = {f"p{share}_ms": round(added[len(added) * share // 100], 1) for share in (50, 99)}
            if name == "at rest":
                figures["cpu_ms_a_message"] = round(1000 * (usage(state)[0] - cpu) / len(added), 2)
            print(
                json.dumps({"when": name, "messages": len(added), **figures, "max_ms": round(added[-1], 1)})
            )

        await asyncio.sleep(1)
        await measure("at rest", lambda spent: spent < options.seconds)
        versions, taught = Versions(home.models), time.time()
        lesson = RawMessage("-", b"Subject: offer\r\n\r\nA lesson that starts a rebuild.\r\n")
        learn(home, load_settings(home), "spam", [lesson])

        def is_rebuilding(spent):
            """Until a second after the new model, so that taking it into use is timed too."""
            last = versions.last_rebuild()
            return spent < 600 and not (last and taught < last.finished < time.time() - 1)

        await measure("during a rebuild", is_rebuilding)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--rate", type=float, default=100, help="messages a second")
    parser.add_argument("--seconds", type=float, default=20)
    parser.add_argument("--preset", default="default")
    options = parser.parse_args()
    with trained_home(options.corpus, options.preset) as home:
        uvloop.run(run(home, options))


if __name__ == "__main__":
    main()
