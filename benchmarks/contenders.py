"""Each filter in the comparison: how it is trained, asked for scores, and measured.

The peers are Debian's packages at their default cut-offs, with their local rules on and network checks off.
"""

import asyncio
import contextlib
import json
import os
import re
import resource
import shutil
import socket
import subprocess
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import uvloop
from loopback import SYNSIFT, Receiver, port_of, send, serving, usage, wire_form

from synsift.milter.client import probe_milter
from synsift.settings import Home

CLIENTS = 8
CORES = os.cpu_count()
# rspamd's modules that ask other hosts, or that need a history of real traffic.
RSPAMD_OFF = """arc asn bimi dcc dkim dkim_signing dmarc emails fuzzy_check greylist hfilter history_redis mid
mime_types multimap mx_check neural phishing ratelimit rbl replies reputation rspamd_update spf surbl
url_redirector whitelist"""


def output_of(*command, given=None):
    return subprocess.run(command, input=given, capture_output=True, text=True, errors="replace").stdout


def timed(work):
    """The result, the seconds on the clock, and the CPU seconds of the programs that it ran."""

    def children():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    cpu, clock = children(), time.perf_counter()
    return work(), time.perf_counter() - clock, children() - cpu


def best_of_three(work, count):
    runs = [timed(work) for _ in range(3)]
    seconds, cpu = min(run[1] for run in runs), min(run[2] for run in runs)
    return runs[0][0], {"batch_per_second": round(count / seconds), "batch_cpu_ms": 1000 * cpu / count}


class Servers(contextlib.ExitStack):
    """Started processes, which are measured together and ended together."""

    def __init__(self):
        super().__init__()
        self._started = []

    def start(self, port, *command):
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        self._started.append(process)
        self.callback(self._end, process)
        deadline = time.monotonic() + 90
        while process.poll() is None and time.monotonic() < deadline:
            with socket.socket() as probe:
                if not probe.connect_ex(("127.0.0.1", port)):
                    return
            time.sleep(0.2)
        raise RuntimeError(f"{command[0]} did not start")

    def usage(self):
        family = [member for one in self._started for member in (one, *one.children(recursive=True))]
        cpu = sum(sum(member.cpu_times()[:4]) for member in family)
        return cpu, sum(member.memory_full_info().pss for member in family) / 2**20

    def wait_for_rest(self):
        """Returns the CPU seconds so far."""
        before = -1
        while (cpu := self.usage()[0]) > before + 0.2:
            before = cpu
            time.sleep(10)
        return cpu

    @staticmethod
    def _end(process):
        for member in (*process.children(recursive=True), process):
            with contextlib.suppress(psutil.Error):
                member.kill()
        process.wait()


def scan(score, files, measure):
    messages = [file.read_bytes() for file in files]
    before = measure()[0]
    with ThreadPoolExecutor(CLIENTS) as clients:
        scores = list(clients.map(score, messages))
    cpu, memory = measure()
    return scores, {"server_cpu_ms": 1000 * (cpu - before) / len(files), "memory_mb": round(memory)}


def spamd_score(port, raw):
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(b"CHECK SPAMC/1.5\r\nContent-length: %d\r\n\r\n" % len(raw) + raw)
        connection.shutdown(socket.SHUT_WR)
        answer = re.search(rb"Spam: \w+ ; (\S+)", connection.makefile("rb").read())
    return float(answer[1]) if answer else 0.0


def synsift(corpus, files, folder):
    def run(*arguments):
        return output_of(*SYNSIFT, *arguments, f"--home={folder}")

    mail = [f"--{label}={corpus / 'train' / label}" for label in ("ham", "spam")]
    figures = {"train_cpu_seconds": timed(lambda: run("train", *mail))[2]}
    lines, speed = best_of_three(lambda: run("classify", "--json", str(corpus / "test")), len(files))
    scores = {line["source"]: line["score"] for line in map(json.loads, lines.splitlines())}
    figures |= speed | uvloop.run(_through_daemon(Home.open(folder), files))
    return [scores[str(file)] for file in files], 5.0, figures


async def _through_daemon(home, files):
    """SMTP in, scoring, history and SMTP out, then spamd and the milter. Each message has a connection."""
    receiver, waiting = await Receiver().start(), enumerate([wire_form(file.read_bytes()) for file in files])
    with serving(home, receiver, spamd_listen="127.0.0.1:0", milter_listen="127.0.0.1:0") as state:

        async def client():
            for number, wire in waiting:
                await send(port_of(state.listen[0]), b"%d@example.org" % number, wire)

        def measure():
            time.sleep(1.5)  # history is written in the background
            return usage(state)

        await asyncio.sleep(2)
        before = measure()[0]
        await asyncio.gather(*(client() for _ in range(CLIENTS)))
        cpu, memory = measure()
        if len(receiver.received) != len(files):
            raise RuntimeError("Not every message came through")
        spamd = scan(lambda raw: spamd_score(port_of(state.spamd[0]), raw), files, measure)[1]
        answers, milter = scan(lambda raw: probe_milter(state.milter[0], raw, 60), files, measure)
        if not all(answer.added for answer in answers):
            raise RuntimeError("The milter did not tag every message")
        spamd["milter_cpu_ms"] = milter["server_cpu_ms"]
    with contextlib.suppress(ChildProcessError):
        await asyncio.to_thread(os.waitpid, state.pid, 0)  # or its CPU would count for the next peer
    receiver.stop()
    return spamd | {"proxy_cpu_ms": 1000 * (cpu - before) / len(files), "memory_mb": round(memory)}


def bogofilter(corpus, files, folder):
    def run(option, paths):
        return output_of(
            "bogofilter", "-C", "-b", "-d", str(folder), option, given="\n".join(map(str, paths))
        )

    def train():
        for option, label in (("-n", "ham"), ("-s", "spam")):
            run(option, sorted((corpus / "train" / label).iterdir()))

    figures = {"train_cpu_seconds": timed(train)[2]}
    lines, speed = best_of_three(lambda: run("-TT", files), len(files))
    scores = dict(line.rsplit(None, 1) for line in lines.splitlines())
    no_opinion = 0.52
    return [float(scores.get(str(file), no_opinion)) for file in files], 0.99, figures | speed


def rspamd(corpus, files, folder):
    overrides = dict.fromkeys((f"{name}.conf" for name in RSPAMD_OFF.split()), "enabled = false;")
    overrides["redis.conf"] = 'servers = "127.0.0.1:6379";'
    overrides["logging.inc"] = 'level = "error";'
    overrides["worker-normal.inc"] = f"count = {CORES};"
    overrides["options.inc"] = (
        'filters = "chartable,regexp"; disable_monitoring = true;'
        'dns { nameserver = ["127.0.0.1"]; timeout = 1ms; retransmits = 1; }'
    )
    (folder / "override.d").mkdir()
    for name, text in overrides.items():
        (folder / "override.d" / name).write_text(text)
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def ask(place, raw):
        # It answers with an error for a message that is too short to learn, or known already.
        with contextlib.suppress(urllib.error.HTTPError):
            request = urllib.request.Request(
                f"http://127.0.0.1:{place}", raw, {"Content-Type": "message/rfc822"}
            )
            with direct.open(request) as response:
                return json.loads(response.read() or "{}")
        return {}

    def train():
        for file in sorted((corpus / "train").glob("*/*"), key=lambda file: file.name):
            ask(f"11334/learn{file.parent.name}", file.read_bytes())

    with Servers() as servers:
        servers.start(6379, "redis-server", "--bind", "127.0.0.1", "--save", "", "--dir", str(folder))
        places = [f"--var={name}={folder}" for name in ("LOCAL_CONFDIR", "DBDIR", "RUNDIR", "LOGDIR")]
        servers.start(11334, "rspamd", "--no-fork", "--insecure", *places)
        before = servers.wait_for_rest()  # it compiles its rules first
        train()
        figures = {"train_cpu_seconds": servers.usage()[0] - before}
        scores, cost = scan(lambda raw: ask("11333/checkv2", raw).get("score", 0.0), files, servers.usage)
    return scores, 6.0, figures | cost


def spamassassin(corpus, files, folder):
    for plugin_list in Path("/etc/spamassassin").glob("*.pre"):
        shutil.copy(plugin_list, folder)
    settings = {"bayes_path": folder / "bayes", "bayes_file_mode": "0777", "dns_available": "no"}
    settings |= {"bayes_auto_learn": 0, "bayes_auto_expire": 0}
    (folder / "local.cf").write_text("".join(f"{key} {value}\n" for key, value in settings.items()))
    options = ("--local", f"--siteconfigpath={folder}")

    def train():
        for label in ("ham", "spam"):
            output_of("sa-learn", *options, f"--{label}", str(corpus / "train" / label))

    figures = {"train_cpu_seconds": timed(train)[2]}
    for path in (folder, *folder.iterdir()):  # spamd scans as the user nobody
        shutil.chown(path, "nobody")
    with Servers() as servers:
        children = (f"--min-children={CORES}", f"--max-children={CORES}")
        servers.start(
            7830, "spamd", *options, *children, "--nouser-config", "--syslog=null", "--listen=127.0.0.1:7830"
        )
        scores, cost = scan(lambda raw: spamd_score(7830, raw), files, servers.usage)
    return scores, 5.0, figures | cost


CONTENDERS = {contender.__name__: contender for contender in (synsift, bogofilter, rspamd, spamassassin)}
