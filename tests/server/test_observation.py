"""The log, the metrics and the health endpoint."""

import fcntl
import http.client
import json
import os
import shlex
import signal

from prometheus_client.parser import text_string_to_metric_families

from support.serving import SPAM
from support.smtp import HANG_UP, PATIENCE, Client, send, wait_until
from synsift.mail.headers import header_values

HOSTILE = 'a" verdict=ham \\ \x1b[2J\u2028\u202e@example.org'


def get(daemon, path):
    connection = http.client.HTTPConnection(daemon.state.metrics[0], timeout=PATIENCE)
    connection.request("GET", path)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def readings(daemon):
    families = text_string_to_metric_families(get(daemon, "/metrics")[1])
    return {
        (sample.name, *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


def test_a_strangers_text_stays_inside_its_field_and_its_header(serve, hop):
    daemon = serve({"log.format": "text"})
    with Client(daemon.address) as client:
        client.say(b"EHLO evil\rX-Spam-Flag: NO (\xff")
        client.send(SPAM, hello=b"", recipients=[HOSTILE.encode() + b"\xff"])
    [line] = [line for line in daemon.log_text.split("\n") if " info message " in line]
    assert line.isprintable()
    fields = [field.split("=", 1) for field in shlex.split(line)[3:]]
    assert [value for name, value in fields if name in ("queue_id", "verdict", "outcome")] == [
        "Q0",
        "spam",
        "accepted",
    ]
    assert header_values(hop.deliveries[0].content, "X-Spam-Flag") == [b"YES"]


def test_each_message_has_one_json_line_in_the_file_and_sighup_opens_it_anew(serve, hop, tmp_path):
    daemon = serve({"log.file": tmp_path / "log"})
    send(daemon.address, SPAM, recipients=[HOSTILE.encode(), b"b@example.org"])
    hop.script["dot"] = b"451 4.3.0 Later"
    send(daemon.address)
    hop.script.clear()
    (tmp_path / "log").rename(tmp_path / "log.1")
    send(serve({"log.file": tmp_path / "log", "log.level": "warning"}).address)
    events = [json.loads(line) for line in (tmp_path / "log.1").read_text("ascii").splitlines()]
    first, second = [event for event in events if event["event"] == "message"]
    assert (first["to"], first["recipients"], first["bytes"]) == (HOSTILE, 2, len(SPAM))
    assert (second["outcome"], second["reply"]) == ("deferred", "451 4.3.0 Later")
    assert (tmp_path / "log").read_text() == ""


def test_a_log_that_cannot_be_written_stops_no_mail(serve):
    assert send(serve({"log.file": "/dev/full"}).address).startswith(b"250")


def test_a_log_that_nobody_reads_stops_no_mail_and_owns_up_to_the_gap(serve, tmp_path):
    os.mkfifo(tmp_path / "log")
    with open(os.open(tmp_path / "log", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:  # noqa: PTH123
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 4096)
        address = serve({"log.file": tmp_path / "log"}).address
        assert all(send(address).startswith(b"250") for _ in range(30))
        fcntl.fcntl(reader, fcntl.F_SETPIPE_SZ, 65536)
        send(address)
        assert b"lines could not be written" in reader.read()


def test_metrics_add_up_over_workers_and_outlive_them(serve, hop):
    daemon = serve({"metrics.listen": "127.0.0.1:0"}, workers=2)
    before = readings(daemon)
    for worker in daemon.state.workers:
        send(daemon.address, SPAM)
        os.kill(worker, signal.SIGKILL)
        daemon.wait_for_log(f"process {worker}")
    hop.script["dot"] = HANG_UP
    send(daemon.address)
    with Client(daemon.address):
        after = wait_until(lambda: (now := readings(daemon))["synsift_connections",] == 1 and now)
    growth = {key: value - before[key] for key, value in after.items()}
    assert growth["synsift_verdicts_total", "spam"] == growth["synsift_messages_total", "accepted"] == 2
    assert (
        growth["synsift_failures_total", "not_confirmed"] == growth["synsift_messages_total", "deferred"] == 1
    )
    assert (growth["synsift_message_seconds_count",], growth["synsift_restarts_total",]) == (3, 2)
    assert after["synsift_model_usable",] == 1


def test_health_follows_the_next_hop(serve, hop):
    daemon = serve({"metrics.listen": "127.0.0.1:0"})
    status, body = get(daemon, "/health")
    assert (status, json.loads(body)["model"]) == (200, "1")
    hop.script["greeting"] = b"421 4.3.2 Busy"
    status, body = get(daemon, "/health")
    assert (status, json.loads(body)["next_hop"]) == (503, "421 4.3.2 Busy")
    assert get(daemon, "/")[0] == 404
