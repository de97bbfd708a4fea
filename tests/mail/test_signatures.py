import pytest
from cryptography.hazmat.primitives.asymmetric import rsa
from hypothesis import given, settings
from hypothesis import strategies as st

from support import signing
from support.signing import key_record, signed
from support.teaching import mail
from synsift.mail import parse
from synsift.mail.proof import Proof

LETTER = mail("Dear  Sam, \n\nSee you at noon.\n\n", sender="Pat <pat@example.com>")
RECEIVED = b"Received: from out.example.com by mx.example.org; Mon, 4 Jan 2027 10:00:00 +0000\n"


def is_proved(raw, key=None):
    proof = Proof(raw, True, parse(raw, True).verified, (), 0)
    proof.check({signature.key_name: key or key_record() for signature in proof.signatures})
    return proof()


@pytest.mark.parametrize("form", [b"simple", b"relaxed"])
def test_a_signature_survives_delivery(form):
    raw = RECEIVED + signed(LETTER, canonicalize=(form, form))
    copies = raw, raw.replace(b"\n", b"\r\n"), b"From pat@example.com Mon Jan  4 10:00:00 2027\n" + raw
    assert all(map(is_proved, copies))


def test_a_parent_vouches_and_other_signatures_do_not_hide_it():
    raw = signed(LETTER.replace(b"@example.com", b"@News.example.com"))
    assert is_proved(signed(signed(raw, "mailer.test"), "relay.test"))


FORGERIES = {
    "unsigned": lambda: LETTER,
    "another body": lambda: signed(LETTER).replace(b"noon", b"nine"),
    "another user": lambda: signed(LETTER).replace(b"pat@", b"kim@"),
    "another domain": lambda: signed(LETTER, "example.net"),
    "a subdomain": lambda: signed(LETTER, "tenant.example.com"),
    "a suffix": lambda: signed(LETTER, "com"),
    "a length": lambda: signed(LETTER, length=True) + b"Pay here.\n",
    "a second From": lambda: b"From: kim@example.com\n" + signed(LETTER),
    "a second, spaced From": lambda: b"From : kim@example.com\n" + signed(LETTER),
    "a second subject": lambda: b"Subject: Pay\n" + signed(LETTER, include_headers=[b"from", b"subject"]),
    "an unsigned subject": lambda: signed(LETTER, include_headers=[b"from"]),
    "SHA-1": lambda: signed(LETTER, signature_algorithm=b"rsa-sha1"),
    "our verifier's no": lambda: b"Authentication-Results: mx; dkim=fail\n" + RECEIVED + signed(LETTER),
}


@pytest.mark.parametrize("name", FORGERIES)
def test_what_proves_nothing(name):
    assert not is_proved(FORGERIES[name]())


def test_a_signature_that_leaves_out_from_is_not_even_checked():
    raw = signed(LETTER, include_headers=[b"from", b"subject"]).replace(b"h=from :", b"h=to :")
    assert b"h=to" in raw and not Proof(raw, True, [], (), 0).signatures


@pytest.mark.parametrize("change", [lambda key: key + b"; t=y", lambda key: key[:18], lambda key: key[:99]])
def test_a_key_that_is_testing_revoked_or_broken_proves_nothing(change):
    assert not is_proved(signed(LETTER), change(key_record()))


def test_a_weak_key_proves_nothing(monkeypatch):
    p, q = 2**521 - 1, 2**127 - 1  # primes, since no library will make so small a key
    d = pow(65537, -1, (p - 1) * (q - 1))
    public = rsa.RSAPublicNumbers(65537, p * q)
    key = rsa.RSAPrivateNumbers(p, q, d, d % (p - 1), d % (q - 1), pow(q, -1, p), public).private_key()
    monkeypatch.setattr(signing, "_key", lambda: key)
    assert not is_proved(signed(LETTER))
    monkeypatch.setattr("synsift.mail.signatures.LEAST_KEY_BITS", 512)
    assert is_proved(signed(LETTER))


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(st.integers(0, 700), st.binary(max_size=4))
def test_no_damage_raises_or_proves_another_body(at, noise):
    raw = signed(LETTER).replace(b"noon", b"nine")
    assert not is_proved(raw[:at] + noise + raw[at:])
