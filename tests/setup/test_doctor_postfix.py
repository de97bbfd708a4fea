"""The doctor and a real Postfix in each placement, sound at first and then broken step by step."""

import contextlib
import os
import shlex
import smtplib
from types import SimpleNamespace

import pytest

from support.doctor import findings, remedy
from support.postfix import Postfix
from support.site import folder_of, serving
from support.smtp import NextHop, free_port, wait_until
from synsift.settings import Home
from synsift.settings.editing import save_settings

SNIPPETS = {
    "after": "postfix-after-queue.master.cf",
    "before": "postfix-before-queue.master.cf",
    "lmtp": "postfix-lmtp.main.cf",
    "milter": "postfix-milter.main.cf",
}


@pytest.fixture
def site_of(tmp_path, monkeypatch):
    def start(placement):
        home, port, mailbox = Home.open(tmp_path / "home"), free_port(), stack.enter_context(NextHop())
        postfix = Postfix(SNIPPETS[placement], port, mailbox.where.port, {":8895": f":{port}"})
        settings = {"proxy.listen": f"127.0.0.1:{port}", "proxy.relay": postfix.back}
        if placement == "lmtp":
            settings |= {"proxy.protocol": "lmtp", "proxy.relay": mailbox.address}
        if placement == "milter":
            settings = {"proxy.listen": [], "milter.listen": f"127.0.0.1:{port}"}
        save_settings(home, settings)
        monkeypatch.setenv("MAIL_CONFIG", str(postfix.folder / "etc"))
        stack.enter_context(postfix)

        def postconf(*words):
            postfix.run("postconf", *words)
            for file in (postfix.folder / "etc").iterdir():
                os.utime(file, (0, 0))  # Postfix waits for a fresh file to cool

        @contextlib.contextmanager
        def changed(*words):
            kept = {file: file.read_bytes() for file in (postfix.folder / "etc").iterdir()}
            postconf(*words)
            yield
            for file, content in kept.items():
                file.write_bytes(content)
                os.utime(file, (0, 0))

        def faults(*words):
            with changed(*words):
                return "".join(findings(home).values())

        return SimpleNamespace(**locals())

    with contextlib.ExitStack() as stack:
        yield start


@pytest.mark.parametrize("placement", SNIPPETS)
def test_a_sound_site_then_a_wrong_port_a_stopped_postfix_and_a_stopped_daemon(site_of, placement):
    site = site_of(placement)
    with serving(site.home):
        assert findings(site.home) == {} and "Postfix" not in findings(site.home, "warning")
        assert "sends its mail to Synsift" in findings(site.home, "ok")["Postfix"]
        wrong = f"127.0.0.1:{free_port()}"
        change = {
            "after": ("-P", f"{site.postfix.smtp}/inet/content_filter=synsift:{wrong}"),
            "before": ("-P", f"{site.postfix.smtp}/inet/smtpd_proxy_filter={wrong}"),
            "lmtp": ("-e", f"virtual_transport=lmtp:inet:{wrong}"),
            "milter": ("-e", f"smtpd_milters=inet:{wrong}"),
        }
        assert wrong in site.faults(*change[placement])
        site.postfix.run("postfix", "stop")
        assert "Postfix is not running" in findings(site.home)["Postfix"]
    assert "No daemon runs" in findings(site.home)["ports"]
    assert not site.mailbox.deliveries and "queue active" not in site.postfix.log


def test_mail_that_piles_up_is_a_fault_until_it_is_flushed(site_of):
    site = site_of("after")
    with smtplib.SMTP(site.postfix.smtp, local_hostname="client.example.org") as client:
        client.sendmail("a@example.com", "user@example.org", b"Subject: Waiting\r\n\r\nHello.\r\n")
    wait_until(lambda: "deferred" in site.postfix.run("postqueue", "-j"))
    with serving(site.home):
        (told,) = findings(site.home).values()
        assert "holds 1 message" in told and "Connection refused" in told
        site.postfix.run("postqueue", "-f")
        wait_until(lambda: site.mailbox.deliveries)
        assert findings(site.home) == {}


def test_mail_of_before_a_change_of_port_proves_nothing(site_of):
    site = site_of("before")
    with serving(site.home):
        with smtplib.SMTP(site.postfix.smtp, local_hostname="client.example.org") as client:
            client.sendmail("a@example.com", "user@example.org", b"Subject: Early\r\n\r\nHello.\r\n")
        wait_until(lambda: "traffic" in findings(site.home, "ok"))
        save_settings(site.home, {"proxy.listen": "127.0.0.1:0"})
        wait_until(lambda: "nothing listens" in findings(site.home).get("Postfix", ""))
        assert "sends no mail" in findings(site.home)["Postfix"]


def test_a_half_applied_snippet(site_of):
    site = site_of("after")
    smtp, back = (f"{name}/inet" for name in (site.postfix.smtp, site.postfix.back))
    filtered = f"content_filter=synsift:[127.0.0.1]:{site.port}"
    with serving(site.home):
        assert "sends no mail" in site.faults("-PX", f"{smtp}/content_filter")
        assert "lacks the service" in site.faults("-MX", "synsift/unix")
        assert "speaks LMTP" in site.faults("-F", "synsift/unix/command=lmtp")
        assert "smtpd/pass passes the filter by" in site.faults("-M", "smtpd/pass=smtpd pass - - n - - smtpd")
        assert "twice" in site.faults("-P", f"{smtp}/smtpd_proxy_filter=127.0.0.1:{site.port}")
        assert "bounces" in findings(site.home, overrides={"proxy.reject_score": 9})["loops"]
        assert "turned away" in findings(site.home, overrides={"proxy.allowed_clients": "::1"})["Postfix"]
        with site.changed("-X", "synsift_destination_recipient_limit"):
            assert "share one verdict" in findings(site.home, "warning")["Postfix"]
        with site.changed("-P", f"{back}/{filtered}"):
            site.postconf(*shlex.split(remedy(findings(site.home)["loops"]).partition("&&")[0])[1:])
            assert findings(site.home) == {}
        assert "postfix reload" in site.faults("-P", f"{site.postfix.submission}/inet/{filtered}")
        site.postconf("-P", f"{back}/mynetworks=192.0.2.0/24")
        site.postfix.run("postfix", "reload")
        wait_until(lambda: "refuses filtered mail" in findings(site.home).get("Postfix", ""))


def test_a_milter_on_a_socket(site_of):
    site = site_of("milter")
    socket = folder_of("root", site.postfix.folder / "queue" / "synsift", 0o755) / "milter"
    save_settings(site.home, {"milter.listen": f"unix:{socket}"})
    site.postconf("-e", f"smtpd_milters=unix:{socket}")
    with serving(site.home):
        told = findings(site.home)["Postfix"]
        assert "milter.socket_group" in told and "takes no mail" in told
        save_settings(site.home, {"milter.socket_group": "postfix"})
        wait_until(lambda: findings(site.home) == {})
        assert "chrooted" in site.faults("-F", "*/inet/chroot=y")
        assert "sends no mail" in site.faults("-e", "receive_override_options=no_milters")
        assert "no message" in site.faults("-e", f"smtpd_proxy_filter={site.mailbox.address}")
        assert not site.faults("-e", "smtpd_milters=unix:synsift/milter")
        with site.changed("-M", "smtpd/pass=smtpd pass - - n - - smtpd"):
            assert "passes unscanned" in site.faults("-e", "milter_macro_daemon_name=ORIGINATING")
        site.postconf("-e", f"smtpd_milters=unix:first unix:{socket} unix:last")
        told = findings(site.home, "warning")["Postfix"]
        assert "not last" in told and "milter.border" in told
