import asyncio

import pytest

from support.signing import NameServer, key_record
from synsift.common.errors import SettingsError
from synsift.filtering import key_lookup
from synsift.filtering.key_lookup import MOST_AT_ONCE, KeyLookup
from synsift.settings import Settings, settings_from

KEY = "mail._domainkey.example.com"


@pytest.fixture
def server():
    with NameServer() as running:
        yield running


def lookup_at(server):
    return KeyLookup(settings_from({"lists.name_server": server.address}).lists)


def test_answers_and_absences_are_asked_for_once(server):
    lookup, names = lookup_at(server), [KEY, "old._domainkey.example.com"]

    async def many():
        return await asyncio.gather(*(lookup.fetch(names) for _ in range(20)))

    assert [*asyncio.run(many()), lookup.fetch_now(names)] == [{KEY: key_record()}] * 21
    assert len(server.asked) == 2


def test_a_silent_domain_holds_up_few_messages_and_is_then_left_alone(server, monkeypatch):
    monkeypatch.setattr(key_lookup, "LIMIT_SECONDS", 0.5)
    lookup = lookup_at(server)

    async def flood():
        tasks = [asyncio.create_task(lookup.fetch([f"s{n}._domainkey.silent.test"])) for n in range(30)]
        await asyncio.sleep(0)
        waiting = sum(not task.done() for task in tasks)
        return waiting, await asyncio.gather(*tasks)

    assert asyncio.run(flood()) == (MOST_AT_ONCE, [{}] * 30)
    assert lookup.fetch_now(["new._domainkey.silent.test", KEY]) == {KEY: key_record()}
    assert "new._domainkey.silent.test." not in server.asked


def test_the_suite_has_no_name_server_unless_a_test_names_one():
    assert Settings().lists.name_server_in_use == "none"
    assert KeyLookup(Settings().lists).fetch_now([KEY]) == {}


@pytest.mark.parametrize("text", ["localhost", "dns.example.org:53", "127.0.0.1:99999", "/run/dns", "off"])
def test_a_name_server_is_an_ip_address(text):
    with pytest.raises(SettingsError, match="is no name server"):
        settings_from({"lists.name_server": text})
