"""Mail with DKIM signatures, and a name server on loopback that has their keys."""

import base64
import functools
import socketserver
import threading

import dkim
import dns.message
import dns.rcode
import dns.rrset
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa


@functools.cache
def _key():
    return rsa.generate_private_key(65537, 2048)


def key_record():
    public = _key().public_key()
    packed = public.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)
    return b"v=DKIM1; k=rsa; p=" + base64.b64encode(packed)


def signed(raw, domain="example.com", selector="mail", **options):
    private = _key().private_bytes(
        serialization.Encoding.PEM,
        serialization.PrivateFormat.TraditionalOpenSSL,
        serialization.NoEncryption(),
    )
    options = {"canonicalize": (b"relaxed", b"relaxed"), "linesep": b"\n"} | options
    return dkim.sign(raw, selector.encode(), domain.encode(), private, **options) + raw


class NameServer(socketserver.UDPServer):
    """It has a key for the selector "mail" at every domain, but never answers about silent.test."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.asked = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, client):
        query = dns.message.from_wire(request[0])
        self.asked.append(name := query.question[0].name.to_text())
        if name.endswith("silent.test."):
            return
        answer = dns.message.make_response(query)
        if name.startswith("mail._domainkey."):
            record = key_record().decode()
            answer.answer = [
                dns.rrset.from_text(name, 300, "IN", "TXT", f'"{record[:200]}" "{record[200:]}"')
            ]
        else:
            answer.set_rcode(dns.rcode.NXDOMAIN)
        self.socket.sendto(answer.to_wire(), client)
