"""A private Postfix, set up with a snippet from config/examples, that delivers to one loopback port alone."""

import contextlib
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.serving import require
from support.smtp import PATIENCE, free_port, wait_until

EXAMPLES = Path(__file__).parents[2] / "config" / "examples"
PATH = os.environ["PATH"] + ":/usr/sbin"

_MAIN = """
compatibility_level = 3.6
queue_directory = {folder}/queue
data_directory = {folder}/data
maillog_file = {folder}/log
maillog_file_prefixes = {folder}
myhostname = mx.example.org
inet_interfaces = 127.0.0.1
inet_protocols = ipv4
mynetworks = 127.0.0.1
mydestination =
alias_maps =
local_transport = error
default_transport = smtp:[127.0.0.1]:{mailbox}
virtual_transport = smtp:[127.0.0.1]:{mailbox}
virtual_mailbox_domains = example.org
virtual_alias_maps = inline:{{ {{team@example.org=team@example.org,archive@example.org}} }}
smtp_bind_address = 127.0.0.1
smtp_dns_support_level = disabled
smtpd_peername_lookup = no
smtpd_client_event_limit_exceptions = static:all
in_flow_delay = 0
notify_classes =
message_size_limit = 400000
smtp_line_length_limit = 0
"""
_MASTER = """
127.0.0.1:{submission} inet n - n - - smtpd
pickup unix n - n 60 1 pickup
cleanup unix n - n - 0 cleanup
qmgr unix n - n 300 1 qmgr
rewrite unix - - n - - trivial-rewrite
bounce unix - - n - 0 bounce
defer unix - - n - 0 bounce
trace unix - - n - 0 bounce
flush unix n - n 1000? 0 flush
proxymap unix - - n - - proxymap
smtp unix - - n - - smtp
lmtp unix - - n - - lmtp
showq unix n - n - - showq
error unix - - n - - error
retry unix - - n - - error
anvil unix - - n - 1 anvil
scache unix - - n - 1 scache
postlog unix-dgram n - n - 1 postlogd
"""


class Postfix:
    """In the snippet only the ports are changed, and whatever `changes` names. `more` joins main.cf."""

    def __init__(self, snippet, filter_port, mailbox_port, changes=None, more=""):
        require(shutil.which("postconf", path=PATH), "Postfix is not installed")
        require(os.geteuid() == 0, "starting Postfix needs root")
        self.folder = Path(tempfile.mkdtemp(prefix="synsift-postfix-"))
        self.folder.chmod(0o755)
        self.smtp, self.submission, self.back = (f"127.0.0.1:{free_port()}" for _ in range(3))
        text = (EXAMPLES / snippet).read_text()
        ports = {
            ":10025": f":{filter_port}",
            "127.0.0.1:10026": self.back,
            "\nsmtp      inet": f"\n{self.smtp} inet",
        } | (changes or {})
        text = re.sub("|".join(map(re.escape, ports)), lambda found: ports[found[0]], text)
        main = _MAIN.format(folder=self.folder, mailbox=mailbox_port)
        master = _MASTER.format(submission=self.submission.partition(":")[2])
        if snippet.endswith("main.cf"):
            main += text
            master += f"{self.smtp} inet n - n - - smtpd\n"
        else:
            master += text
            main += "".join(re.findall(r"postconf -e (.*\n)", text))
        # Postfix warns of a parameter that is given twice.
        main = (
            "\n".join({line.partition(" =")[0]: line for line in (main + more).splitlines()}.values()) + "\n"
        )
        for name in ("etc", "queue"):
            (self.folder / name).mkdir()
        for name, content in (("main.cf", main), ("master.cf", master)):
            (self.folder / "etc" / name).write_text(content)
            os.utime(self.folder / "etc" / name, (0, 0))  # Postfix waits for a fresh file to cool

    def __enter__(self):
        self.run("postfix", "check")
        programs = self.run("postconf", "-h", "daemon_directory").strip()
        self._master = subprocess.Popen(
            [f"{programs}/master", "-c", self.folder / "etc", "-d"], start_new_session=True
        )
        wait_until(lambda: "daemon started" in self.log or self._master.poll() is not None)
        assert self._master.poll() is None, self.log
        return self

    def __exit__(self, *_):
        self._master.terminate()
        self._master.wait(PATIENCE)
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def log(self):
        with contextlib.suppress(FileNotFoundError):
            return (self.folder / "log").read_text(errors="replace")
        return ""

    def run(self, *command, text=None):
        environment = {"PATH": PATH, "MAIL_CONFIG": str(self.folder / "etc")}
        done = subprocess.run(
            command, input=text, env=environment, capture_output=True, text=True, timeout=PATIENCE
        )
        assert done.returncode == 0, done.stderr + self.log
        return done.stdout + done.stderr
