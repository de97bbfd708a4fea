"""The daemon's cost by size of message, over SMTP and spamd, and its memory with twenty of 50 MB at once.

    python benchmarks/message_sizes.py CORPUS

CORPUS holds train/ with ham/ and spam/. Memory is the proportional set size of all processes, sampled
about every 20 ms.
"""

import argparse
import asyncio
import base64
import collections
import json
import random
import time
from pathlib import Path

import uvloop
from loopback import Receiver, body_sum, port_of, send, serving, trained_home, usage

TEXT = b"The report on the budget is attached, with the minutes of last week's meeting.\r\n"
MIXED = b"Content-Type: multipart/mixed; boundary=b\r\n\r\n--b\r\n%s\r\n%s--b\r\n\r\n%s--b--\r\n"
ATTACHED = b"Content-Type: application/pdf\r\nContent-Transfer-Encoding: base64\r\n"
LINE = base64.b64encode(random.Random(0).randbytes(57)) + b"\r\n"
SHAPES = {
    "attachment": lambda size: MIXED % (ATTACHED, LINE * (size // len(LINE)), TEXT),
    "text": lambda size: b"Subject: text\r\n\r\n" + TEXT * (size // len(TEXT)),
    "html": lambda size: (
        b"Content-Type: text/html\r\n\r\n" + b"<div><b>word</b> <a href=x>y</a>\r\n" * (size // 34)
    ),
    "one line": lambda size: b"Subject: line\r\n\r\n" + b"x" * size + b"\r\n",
    "empty lines": lambda size: b"Subject: empty\r\n" + b"\r\n" * (size // 2),
}


async def ask_spamd(port, verb, raw):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    writer.write(b"%s SPAMC/1.5\r\nContent-length: %d\r\n\r\n%s" % (verb.encode(), len(raw), raw))
    reply = await reader.read()
    writer.close()
    return reply.startswith(b"SPAMD/1.1 0 ")


async def by_size(state):
    for shape, make in SHAPES.items():
        for size in (1_000, 250_000, 2_500_000, 25_000_000):
            raw, figures = make(size), {}
            rounds = min(300, 30_000_000 // size)
            for way in ("SMTP", "CHECK", "REPORT", "PROCESS") if shape == "attachment" else ("SMTP",):
                cpu = usage(state)[0]
                for _ in range(rounds):
                    if way == "SMTP":
                        assert await send(port_of(state.listen[0]), b"b@example.org", raw)
                    else:
                        assert await ask_spamd(port_of(state.spamd[0]), way, raw)
                await asyncio.sleep(0.5)  # the history is written later
                figures[f"{way}_cpu_ms"] = round(1000 * (usage(state)[0] - cpu) / rounds, 2)
            print(json.dumps({"shape": shape, "bytes": size, **figures}), flush=True)


async def twenty_at_once(state, receiver, shape):
    raw, names = SHAPES[shape](50 * 2**20), [b"%d@example.org" % number for number in range(20)]
    started, peak = time.perf_counter(), 0
    sending = asyncio.gather(*(send(port_of(state.listen[0]), name, raw) for name in names))
    while not sending.done():
        peak = max(peak, (await asyncio.to_thread(usage, state))[1])
        await asyncio.sleep(0.02)
    notes = [receiver.received.pop(name) for name in names]
    figures = {
        "accepted": sum(await sending),
        "intact": [checksum for checksum, _ in notes].count(body_sum(raw)),
        "reasons": collections.Counter(reason for _, reason in notes),
        "peak_mb": round(peak),
        "seconds": round(time.perf_counter() - started, 1),
    }
    print(json.dumps({"twenty of 50 MB": shape, **figures}), flush=True)


async def run(home):
    receiver = await Receiver().start()
    with serving(home, receiver, spamd_listen="127.0.0.1:0") as state:
        await by_size(state)
        for shape in ("attachment", "text"):
            await twenty_at_once(state, receiver, shape)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    with trained_home(parser.parse_args().corpus) as home:
        uvloop.run(run(home))


if __name__ == "__main__":
    main()
