"""STARTTLS towards clients and towards the next hop, as the settings describe it."""

import ssl

from synsift.common.errors import SynsiftError
from synsift.settings.addresses import parse_address
from synsift.settings.proxy import ProxySettings


def server_tls_context(proxy: ProxySettings) -> ssl.SSLContext | None:
    if not proxy.tls_certificate:
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(proxy.tls_certificate, proxy.tls_key or None, password="")
    except OSError as error:
        raise SynsiftError(
            f"Cannot use proxy.tls_certificate, {proxy.tls_certificate}, and its key: {error.strerror}. "
            "Both must be readable PEM, and the key must have no passphrase."
        ) from error
    return context


def relay_tls_context(proxy: ProxySettings) -> ssl.SSLContext | None:
    if not proxy.relay_tls:
        return None
    try:
        return ssl.create_default_context(cafile=proxy.relay_tls_ca or None)
    except OSError as error:
        raise SynsiftError(
            f"Cannot use proxy.relay_tls_ca, {proxy.relay_tls_ca}: {error.strerror}. Name a PEM file."
        ) from error


def relay_tls_name(proxy: ProxySettings) -> str:
    return proxy.relay_tls_name or parse_address(proxy.relay).host
