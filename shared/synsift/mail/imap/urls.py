"""The PATH of an IMAP account, folder or message: RFC 5092's URL, as people really type it.

A URL that is refused is never repeated, since it may hold a password.
"""

import re
import unicodedata
from typing import NamedTuple
from urllib.parse import unquote

from synsift.common.errors import InputError

_SCHEME = re.compile(r"imaps?:/", re.IGNORECASE)
# The user's own "@" needs no escape, and neither does a folder's space, "#" or "?".
_URL = re.compile(
    r"imap(?P<tls>s?)://(?P<user>[^/]+)@(?P<host>[\w-]+(?:\.[\w-]+)*\.?|\[[0-9a-f:.]+\])(?::(?P<port>\d{1,5}))?"
    r"(?:/(?P<folder>.*?)(?:(?:;UIDVALIDITY=(?P<validity>\d{1,10}))?/;UID=(?P<uid>\d{1,10}))?)?",
    re.IGNORECASE,
)
_PASSWORD = re.compile(r"imaps?:/+[^/]*:[^/]*@", re.IGNORECASE)
_PORTS = {True: 993, False: 143}


class Url(NamedTuple):
    is_tls: bool
    """From the first byte, as opposed to after STARTTLS."""
    user: str
    host: str
    port: int
    levels: tuple[str, ...] = ()
    """The folder's name, whatever the server parts it with. With none, it is the whole account."""
    validity: int = 0
    uid: int = 0

    @property
    def account(self) -> str:
        """What a password belongs to."""
        return f"{self.user}@{self.host}"

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        port = "" if self.port == _PORTS[self.is_tls] else f":{self.port}"
        folder = "/".join(_escaped(level, "%/;") for level in self.levels)
        text = f"imap{'s' * self.is_tls}://{_escaped(self.user, '%/:')}@{host}{port}/{folder}"
        return message_url(text, self.validity, self.uid) if self.uid else text


def message_url(folder_url: str, validity: int, uid: int) -> str:
    return f"{folder_url};UIDVALIDITY={validity}/;UID={uid}"


def folder_of(message: str) -> str:
    """The reverse of `message_url`."""
    return message.rpartition(";UIDVALIDITY=")[0]


def is_imap(path: object) -> bool:
    return isinstance(path, str) and bool(_SCHEME.match(path))


def parse_url(text: str) -> Url:
    if _PASSWORD.match(text):
        raise InputError(
            "An IMAP URL must not hold a password, since others can see it there. Write "
            "imaps://USER@HOST/FOLDER, and give the password when asked or in the home's imap.toml."
        )
    if found := _URL.fullmatch(text):
        is_tls, user = bool(found["tls"]), unquote(found["user"])
        port = int(found["port"] or _PORTS[is_tls])
        names = (found["folder"] or "").split("/")
        levels = tuple(unicodedata.normalize("NFC", unquote(name)) for name in names if name)
        numbers = int(found["validity"] or 0), int(found["uid"] or 0)
        if user.isprintable() and 0 < port < 2**16 and (levels or not found["uid"]):
            return Url(is_tls, user, found["host"].strip("[]").lower(), port, levels, *numbers)
    raise InputError("An IMAP PATH is imaps://USER@HOST/FOLDER or imap://USER@HOST:PORT/FOLDER.")


def _escaped(text: str, signs: str) -> str:
    return re.sub(rf"[{signs}\0-\x1f]", lambda sign: f"%{ord(sign[0]):02X}", text)
