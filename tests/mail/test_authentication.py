import pytest

from synsift.mail import parse

PASS = b"Authentication-Results: mx.example.org; dkim=pass header.d=shop.example\n"
OWN = b"Received: from a.example (a.example [192.0.2.1]) by mx.example.org (Postfix) with ESMTP id 1\n"
LMTP = b"Received: from mx.example.org ([127.0.0.1])\n\tby store.example.org with LMTP\n\tid 2\n"
POSING = OWN.replace(b"\n", b' for <"a+ by b with lmtp "@example.org>\n')
REST = b"From: news@shop.example\nSubject: Hello\n\nHello\n"


@pytest.mark.parametrize("above", [PASS + OWN, LMTP + PASS + OWN, PASS + LMTP + OWN])
def test_results_above_the_sites_received_line_count(above):
    assert parse(above + REST).verified == [("dkim", "pass", "shop.example")]


@pytest.mark.parametrize("above", [OWN + PASS, OWN + PASS + OWN, POSING + PASS + OWN, PASS])
def test_results_that_a_sender_could_have_written_do_not(above):
    assert parse(above + REST).verified == []


@pytest.mark.parametrize("claim", [PASS, b"ARC-" + PASS, b"X-Original-" + PASS, b"Received-SPF: pass\n"])
def test_a_claim_changes_nothing_that_the_views_read(claim):
    assert parse(OWN + claim + REST) == parse(OWN + REST)
