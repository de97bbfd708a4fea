import socket

import pytest

from synsift.settings import settings_from
from synsift.setup.doctor.trying import obstacles


@pytest.fixture
def taken():
    """A port that is bound, and takes no connection."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def tried(home, relay, **changes):
    changes = {key.replace("_", ".", 1): value for key, value in changes.items()}
    settings = settings_from({"proxy.listen": ["127.0.0.1:0"], "proxy.relay": relay} | changes)
    return " ".join(obstacles(home, settings, changes))


def test_only_what_was_changed_is_tried(home, hop, taken, tmp_path):
    assert tried(home, taken, verdict_threshold=6, log_file=str(tmp_path / "log")) == ""
    assert tried(home, taken, proxy_relay=hop.address, proxy_spool_folder=str(tmp_path)) == ""
    assert "does not answer" in tried(home, hop.address, proxy_relay=taken)
    assert "Cannot listen" in tried(home, hop.address, spamd_listen=[taken])
    assert "proxy.tls_certificate" in tried(home, hop.address, proxy_tls_certificate=str(tmp_path / "none"))
    assert "log.file" in tried(home, hop.address, log_file=str(tmp_path))
    assert "proxy.spool_folder" in tried(home, hop.address, proxy_spool_folder=__file__)
