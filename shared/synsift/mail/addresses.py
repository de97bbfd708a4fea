"""The one spelling under which a site's users are compared."""

from collections.abc import Collection

from synsift.common.errors import InputError

ANY_DOMAIN = "localhost"
"""Stands for every domain of the site, for a user whom the mail server knows by a bare login name."""

_MAX_CHARACTERS = 320


def mailbox_of(address: str) -> str:
    """In lower case, and without a `+detail`. A bare name is at `ANY_DOMAIN`. Empty if there is no name."""
    bare = address.rpartition("<")[2].strip(" \t>").lower()
    name, at, domain = bare.rpartition("@") if "@" in bare else (bare, "@", ANY_DOMAIN)
    name = name.strip('"')
    name = name[:1] + name[1:].partition("+")[0]
    return name + at + ascii_domain(domain or ANY_DOMAIN) if name else ""


def typed_mailbox(text: str) -> str:
    """`mailbox_of` what a person typed, which must be one address or login name."""
    mailbox = mailbox_of(text)
    if not (mailbox.isprintable() and 0 < len(mailbox) <= _MAX_CHARACTERS) or set(mailbox) & set(" ,;/"):
        raise InputError(f"{text!r} is no user. Give one address, such as user@example.org, or a login name.")
    return mailbox


def spellings(mailbox: str) -> tuple[str, ...]:
    """The users whose mail a recipient's may be, the most exact first."""
    return tuple(dict.fromkeys([mailbox, f"{mailbox.rpartition('@')[0]}@{ANY_DOMAIN}"]))


def people_among(mailboxes: Collection[str]) -> set[str]:
    """Less each login whose address is there too, since one person may teach under both."""
    return set(mailboxes) - {login for mailbox in mailboxes for login in spellings(mailbox)[1:]}


def ascii_domain(domain: str) -> str:
    """The one spelling under which domains are compared.

    Without IDNA 2003's mappings, which would make two owners' straße.example and strasse.example the same.
    """
    labels = domain.lower().removesuffix(".").split(".")
    return ".".join(
        label if label.isascii() else f"xn--{label.encode('punycode').decode()}" for label in labels
    )


def vouches_for(voucher: str, domain: str) -> bool:
    """A domain vouches for its subdomains but not for its parent, which strangers may share."""
    return domain == voucher or ("." in voucher and domain.endswith(f".{voucher}"))
