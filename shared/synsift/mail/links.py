"""Where links lead: found in text, spelt as a browser follows them, and freed of gateways' wrappers.

A wrapper is replaced by its destination only at a host that belongs to a gateway's maker. Anyone can
imitate a wrapper's form, so at any other host the link stays, and its destination is listed beside it.
"""

import base64
import re
import string
from collections.abc import Callable
from itertools import chain, islice
from typing import Final
from urllib.parse import unquote

from synsift.common.patterns import regex

MAX_LINKS: Final = 100
MAX_LINK_CHARACTERS: Final = 300
_MAX_LINKS_WEIGHED = 5000
_MAX_WRAPPER_CHARACTERS = 8000
_MAX_AUTHORITY_CHARACTERS = 260
_MAX_WRAPPINGS = 5

_URL_TAIL = r"[!#-&(-;=?-Z\\^-~]+(?<![.,;:!?)])"  # printable ASCII but quotes and <>[]
_URL = regex(rf"://(?i:(?<=(http)://)|(?<=(https)://)|(?<=(ftp)://))({_URL_TAIL})")
_BARE_HOST = regex(rf"www\.(?<![\w/.]www\.){_URL_TAIL}")
_WEB_ADDRESS = regex(r"(?is)(https?:)[/\\]*+([^?#]*+)(.*)")
_LONG_AUTHORITY = regex(rf"((?:\w++:)?//)([^/?#]{{{_MAX_AUTHORITY_CHARACTERS},}}+)")
_CONTROLS_AND_SPACE = "".join(map(chr, range(33)))
_CARRIED = regex(
    r"[=/?](?:(https?(?::|%3[Aa])(?:/|%2[Ff])[^&]++)|(aHR0c[\w%-]++))|[?&]domain=([\w-]++\.[\w.-]++)", re.A
)
_STARS = regex(r"\*(?:\*([A-Za-z0-9_-]))?")
_RUN_LENGTHS = string.ascii_uppercase + string.ascii_lowercase + string.digits + "-_"


def _from_base64(text: str) -> str:
    try:
        return base64.urlsafe_b64decode(unquote(text).rstrip("=") + "==").decode(errors="replace")
    except ValueError:
        return ""


def _parameter(name: str, decoded: Callable[[str], str] = unquote) -> Callable[[str], str]:
    pattern = re.compile(rf"(?i)[?&](?:amp;)?{name}=([^&]*+)")

    def destination(rest: str) -> str:
        values = pattern.findall(rest.partition("#")[0])
        return decoded(values[0]) if len(values) == 1 else ""  # of two, a gateway might follow either

    return destination


def _url_defense(rest: str) -> str:
    if rest.startswith("/v1/"):
        return _parameter("u")(rest)
    if rest.startswith("/v2/"):
        return _parameter("u", lambda value: unquote(value.replace("-", "%").replace("_", "/")))(rest)
    link, found, tail = rest.removeprefix("/v3/__").partition("__;")
    # A star stands for the next of the bytes listed after the link, and two stars and a digit for a run.
    listed = iter(_from_base64(tail.partition("!")[0]).encode())

    def restored(stars: re.Match[str]) -> str:
        length = sum(_RUN_LENGTHS.index(run) + 2 if run else 1 for run in _STARS.findall(stars[0]))
        return bytes(islice(listed, length)).decode(errors="replace")

    return re.sub(f"(?:{_STARS.pattern})+", restored, link) if found and "__;" not in tail else ""


def _between_underscores(rest: str) -> str:
    sections = rest.split("___")
    return sections[1] if len(sections) == 3 else ""


_REGION = r"(?:[a-z0-9-]++\.)"
# By host, how the rest of a wrapper gives its destination.
_GATEWAYS: dict[str, Callable[[str], str]] = {
    rf"{_REGION}?safelinks\.protection\.(?:outlook\.com|office365\.us)": _parameter("url"),
    r"urldefense\.(?:proofpoint\.com|com|us)": _url_defense,
    r"linkprotect\.cudasvc\.com": _parameter("a"),
    r"secure-web\.cisco\.com": lambda rest: unquote(rest[1:].partition("/")[2]),
    rf"{_REGION}protection\.sophos\.com": _parameter("u", _from_base64),
    rf"{_REGION}{{1,3}}trendmicro\.com(?=(?::443)?/wis/clicktime/)": _parameter("url"),
    r"clicktime\.symantec\.com|protect2\.fireeye\.com": _parameter("u"),
    r"protect\.checkpoint\.com|url\.avanan\.click": _between_underscores,
}
_GATEWAY_HOST = "https://(?:{})(?::443)?(?=[/?])".format("|".join(f"({host})" for host in _GATEWAYS))
_WRAPPER = regex(_GATEWAY_HOST)
_WRAPPER_IN_TEXT = regex(_GATEWAY_HOST + r"[!#-;=?-Z\\^-~]+(?<![.,;:!?)'])")
_DESTINATIONS = list(_GATEWAYS.values())


def links_in(text: str) -> list[str]:
    links = [f"{http or https or ftp}://{rest}" for http, https, ftp, rest in _URL.findall(text)]
    return links + _BARE_HOST.findall(text)


def as_followed(link: str) -> str:
    """The link that a browser makes of an attribute's value (WHATWG URL, 4.4), unwrapped."""
    link = _respelt(link)
    return _unwrapped(link) if _WRAPPER.match(link) else link


def with_links_unwrapped(text: str) -> str:
    return _WRAPPER_IN_TEXT.sub(lambda wrapper: _unwrapped(wrapper[0]), text) if "/" in text else text


def tidy_links(links: list[str]) -> list[str]:
    """Each link once and within the limits, with the destinations that redirectors name."""
    if not links:
        return []
    distinct = list(dict.fromkeys(links))[:_MAX_LINKS_WEIGHED]
    carried = [
        _carried(link)
        for link in distinct
        if link.find("http", 8) > 0 or "aHR0c" in link or "domain=" in link
    ]
    # A picture inside the message has a random name, or is itself the link.
    tidy = [
        shortened(link) if link[:5] != "data:" else link[:50].partition(",")[0]
        for link in dict.fromkeys(chain(distinct, *carried))
        if link[:4] != "cid:"
    ]
    if len(tidy) > MAX_LINKS:  # many links to one host must not crowd out another
        first_by_host = {"/".join(link.split("/", 3)[:3]): link for link in reversed(tidy)}
        tidy = list(dict.fromkeys([*reversed(first_by_host.values()), *tidy]))
    return tidy[:MAX_LINKS]


def shortened(link: str) -> str:
    """The link within its limit. It keeps the end of its host, which says whose it is."""
    if len(link) > MAX_LINK_CHARACTERS and (address := _LONG_AUTHORITY.match(link)):
        link = address[1] + address[2][-_MAX_AUTHORITY_CHARACTERS:] + link[address.end() :]
    return link[:MAX_LINK_CHARACTERS]


def _respelt(link: str) -> str:
    link = link.strip(_CONTROLS_AND_SPACE).replace("\t", "").replace("\r", "").replace("\n", "")
    if link.startswith(("https://", "http://")) and "\\" not in link and "///" not in link:
        return link
    if address := _WEB_ADDRESS.match(link):
        return address[1] + "//" + address[2].replace("\\", "/") + address[3]
    return link


def _unwrapped(link: str) -> str:
    for _ in range(_MAX_WRAPPINGS):
        wrapper = _WRAPPER.match(link)
        if not (wrapper and wrapper.lastindex) or len(link) > _MAX_WRAPPER_CHARACTERS:
            break
        destination = _respelt(_DESTINATIONS[wrapper.lastindex - 1](link[wrapper.end() :]))
        if not destination.lower().startswith(("http://", "https://", "ftp://", "www.")):
            break
        link = destination.replace(" ", "%20")
    return link


def _carried(link: str) -> list[str]:
    carried: list[str] = []
    link = "" if link[:5] == "data:" else link[:_MAX_WRAPPER_CHARACTERS]
    while len(carried) < _MAX_WRAPPINGS and (found := _CARRIED.search(link, 8)):
        quoted, encoded, domain = found.groups()
        link = as_followed(
            unquote(quoted) if quoted else _from_base64(encoded) if encoded else f"https://{domain}"
        )
        if not (plain := _URL.search(link, 0, _MAX_WRAPPER_CHARACTERS)) or not link.isprintable():
            break
        carried.append(link[: plain.end()])
    return carried
