import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support.site import invoke
from support.teaching import mail, sample
from synsift.common.errors import SettingsError
from synsift.filtering.judge import Judge
from synsift.filtering.lists import SenderLists
from synsift.mail import parse
from synsift.mail.envelope import Envelope
from synsift.mail.headers import GTUBE, tag
from synsift.mail.proof import Proof
from synsift.settings import Home, load_settings, settings_from
from synsift.store.list_entries import PublishedLists

RECEIVED = "Received: from out.example.org by mx.example.net; Mon, 4 Jan 2027 10:00:00 +0000\n"
OURS = "Authentication-Results: mx.example.net; "
PASS = OURS + "dmarc=pass header.from=example.org\n"


def lists_of(**values):
    values = {"authserv_ids": ["MX.example.net"]} | values
    return settings_from({f"lists.{key}": value for key, value in values.items()})


def reason(head="", sender="billing@example.org", **values):
    raw = head.encode() + mail("Hello", sender=sender)
    lists = lists_of(**values).lists
    proof = Proof(raw, True, parse(raw, True).verified, lists.authserv_ids, lists.trusted_hops)
    return SenderLists(lists, PublishedLists(Path("unread"))).look_up(proof, "").reason


@pytest.mark.parametrize(
    ("entry", "matching", "other"),
    [
        (" Billing@Example.ORG ", "Accounts <BILLING@example.org>", "sales@example.org"),
        ("Accounts <billing@example.org>", "billing@example.org", '"billing@example.org" <x@example.com>'),
        ("@example.org", "x@example.org", "x@mail.example.org"),
        ("*@example.org", "x@example.org.", "x@badexample.org"),
        ("example.org", "x@example.org", "x@example.org.example.com"),
        ("example.org", "x@a.b.example.org", "x@badexample.org"),
        ("*.example.org", "x@mail.example.org", "x@example.org"),
        ("*@*.example.org", "x@mail.example.org", "x@example.org"),
        (".test", "x@shop.test", "x@test.example.org"),
        ("bücher.test", "x@xn--bcher-kva.test", "x@bucher.test"),
        ("strasse.test", "x@strasse.test", "x@straße.test"),
        ("example.org", "x@example.com, y@example.org", "x@exаmple.org"),
    ],
)
def test_what_an_entry_matches(entry, matching, other):
    assert (reason(sender=matching, block=[entry]), reason(sender=other, block=[entry])) == ("blocked", "")


@pytest.mark.parametrize(
    "entry", ["", "*", "@", "bill*@example.org", "a b", "user@", "example.org verified", "a@b@c"]
)
def test_wrong_entries_are_refused(entry):
    with pytest.raises(SettingsError, match="is no sender"):
        lists_of(allow=[entry])


@pytest.mark.parametrize(
    "results",
    [
        PASS,
        OURS + "\n\tdkim=pass (2048-bit key; unprotected) header.d=example.org header.i=@example.org\n",
        OURS + 'dkim=fail header.d=example.com; dkim=pass header.i="@example.org" header.b="a/b="\n',
        OURS
        + "spf=pass (sender SPF authorized) smtp.mailfrom=bounce+x=y@example.org (client-ip=192.0.2.1)\n",
        "Authentication-Results: MX.example.net 1; DKIM=Pass header.d=Example.ORG\n",
        OURS + "dmarc=none header.from=example.org\n" + OURS + "spf=pass smtp.mailfrom=example.org\n",
    ],
)
def test_a_pass_from_our_server_allows(results):
    assert reason(results + RECEIVED, allow=["example.org"]) == "allowed"


@pytest.mark.parametrize(
    "head",
    [
        RECEIVED,
        PASS,  # no server of ours has seen it
        RECEIVED + PASS,
        RECEIVED + PASS + RECEIVED,
        RECEIVED + "X-Synsift-Verdict: ham\n" + PASS + RECEIVED,
        PASS.replace("mx.example.net", "mx.example.net.example.com") + RECEIVED,
        "ARC-" + PASS + RECEIVED,
        *(
            OURS + results + "\n" + RECEIVED
            for results in (
                "dmarc=fail header.from=example.org; spf=pass smtp.mailfrom=example.org",
                "dkim=pass header.d=example.com",
                "dkim=pass header.d=org",
                "dkim=pass header.d=tenant.example.org",
                "dkim=passed header.d=example.org",
                "dkim=fail header.d=example.org; spf=pass smtp.mailfrom=example.com",
                "spf=pass smtp.helo=example.org",
                "spf=none (x; dmarc=pass header.from=example.org ) smtp.mailfrom=example.com",
                'spf=pass smtp.mailfrom="x; dmarc=pass header.from=example.org "@example.com',
                'spf=pass smtp.mailfrom="x@example.org"@example.com',
                "dkim=pass header.d=example.org(x).example.com",
                "dkim=pass header.d=example.org (.example.com",
                "spf=none smtp.helo==?utf-8?q?x=3B_dmarc=3Dpass_header.from=3Dexample.org_?=",
            )
        ),
    ],
)
def test_anything_less_does_not(head):
    assert reason(head, allow=["example.org"]) == ""


def test_trusted_hops_reach_that_far_and_no_further():
    heads = [PASS + RECEIVED, RECEIVED + PASS, RECEIVED + PASS + RECEIVED, RECEIVED * 2 + PASS, PASS]
    assert [reason(head, allow=["example.org"], trusted_hops=1) for head in heads] == ["allowed"] * 3 + [
        ""
    ] * 2


@pytest.mark.parametrize(
    "sender", ["billing@example.org, x@example.com", "billing@example.org\nFrom: x@example.com"]
)
def test_two_authors_are_never_allowed(sender):
    assert reason(PASS + RECEIVED, sender, allow=["example.org unverified"]) == ""


def test_a_verifier_need_not_be_named():
    heads = [PASS + RECEIVED, RECEIVED + PASS + RECEIVED, PASS]
    assert [reason(head, allow=["example.org"], authserv_ids=[]) for head in heads] == ["allowed", "", ""]


def test_an_entry_can_waive_the_proof():
    assert reason(allow=["billing@example.org unverified"], authserv_ids=[]) == "allowed"


def test_the_most_specific_entry_that_counts_wins():
    exception = {"allow": ["billing@example.org"], "block": ["example.org"]}
    assert (reason(PASS + RECEIVED, **exception), reason(RECEIVED, **exception)) == ("allowed", "blocked")
    assert reason(PASS + RECEIVED, allow=["example.org"], block=["billing@example.org"]) == "blocked"
    assert reason(PASS + RECEIVED, allow=["example.org"], block=["example.org"]) == "blocked"


def test_lists_overrule_the_model_and_say_so(trained):
    judge, spam, ham = Judge(trained, lists_of(allow=["example.org"])), sample("spam", 99), sample("ham", 99)
    verified = (PASS + RECEIVED).encode() + spam
    allowed = judge.explain(verified, arriving=True)
    assert (allowed.verdict.label, allowed.verdict.reason) == ("ham", "allowed")
    assert "allow list, as example.org" in allowed.note
    delivered = RECEIVED.encode() * 2 + tag(verified, allowed.verdict)
    assert judge.explain(delivered).verdict == allowed.verdict
    doubted = judge.explain(spam, arriving=True)
    assert doubted.verdict.label == "spam" and "does not count" in doubted.note
    assert judge.judge([verified + GTUBE.encode()])[0].verdict.reason == "gtube"
    judge.settings = lists_of(block=["example.org"])
    assert b"X-Synsift-Verdict: spam; reason=blocked" in tag(ham, judge.judge([ham])[0].verdict)


def test_lists_need_no_model(tmp_path):
    judge = Judge(Home.open(tmp_path), lists_of(block=["example.org"]))
    assert judge.judge([mail("Hello")])[0].verdict.label == "spam"


def test_a_users_lists_go_before_the_domains_and_those_before_the_sites(tmp_path):
    home = Home.open(tmp_path)
    judge, raw = Judge(home, load_settings(home)), (PASS + RECEIVED).encode() + mail("Hello")

    def reasons(*words):
        assert invoke("lists", *words, "--home", tmp_path).exit_code == 0
        judge.refresh()
        groups = (["Sam+x@example.net"], ["kim@example.net"], ["lee@example.com"], [])
        return " ".join(
            judge.judge([raw], True, [Envelope(recipients=to)])[0].verdict.reason for to in groups
        )

    assert reasons("block", "sender@example.org") == "blocked blocked blocked blocked"
    assert reasons("allow", "example.org", "--domain", "Example.NET") == "allowed allowed blocked blocked"
    assert reasons("block", "*@example.org", "--user", "sam") == "personal allowed blocked blocked"
    both = Envelope(recipients=("sam@example.net", "kim@example.net"))
    assert judge.explain(raw, True, both).verdict.reason == "allowed"
    assert b"example" not in (home.models / "lists").read_bytes()
    assert reasons("allow", "@example.org", "--user", "sam") == "allowed allowed blocked blocked"
    assert reasons("remove", "Sender@example.org") == "allowed allowed untrained untrained"


def test_the_command_shows_and_removes_the_settings_entries_too(tmp_path):
    def lists(*words):
        return invoke("lists", *words, "--home", tmp_path)

    (tmp_path / "synsift.toml").write_text('[lists]\nblock = ["*@*.example.com", "a@example.org"]\n')
    lists("allow", "b@example.org", "--unverified", "--user", "sam@example.net")
    for wrong in (
        ["remove", ".example.com", "b@example.org"],
        ["block", "x y"],
        ["block", "x", "--user", ""],
    ):
        assert lists(*wrong).exit_code
    assert "*.example.com" in lists().output
    lists("remove", ".example.com")
    assert [list(json.loads(line).values()) for line in lists("--json").output.splitlines()] == [
        ["", "block", "a@example.org", True],
        ["sam@example.net", "allow", "b@example.org", False],
    ]


PIECES = [*'()"\\<>@;,:=. \0\xff', "(" * 2000, "example.com", "dkim=pass header.d=", "mx.example.net", "\n "]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_header_raises_or_verifies_a_domain_that_it_does_not_name(noise):
    assert reason(f"{OURS}{noise}\n{RECEIVED}", allow=["example.org"]) == ""
    assert reason(RECEIVED, sender=noise, allow=["example.com"], block=["example.org"]) == ""
