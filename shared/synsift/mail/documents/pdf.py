"""A PDF's links and the text of its first page.

A few kilobytes of PDF can ask for hours of work. The work is therefore counted, in the library's calls and
the bytes that they return, and stopped at a limit. Unlike a clock, the count gives one result on every run.
"""

import contextlib
import io
import logging
import sys
import time
from collections.abc import Iterator
from itertools import islice
from types import FrameType
from typing import Any

import pypdf

from synsift.mail.documents import Piece
from synsift.mail.links import MAX_LINKS

_MAX_STEPS = 1_500_000
_BYTES_A_STEP = 128
_MAX_STREAM_BYTES = 1024 * 1024
_PAGES_WITH_LINKS = 10
_LAST_RESORT_SECONDS = 5  # of CPU, for a step that is slow in a way that the count misses

_LIMITS = pypdf.Configuration(
    array_based_stream_maximum_output_length=_MAX_STREAM_BYTES,
    brotli_maximum_output_length=_MAX_STREAM_BYTES,
    lzw_maximum_output_length=_MAX_STREAM_BYTES,
    run_length_maximum_output_length=_MAX_STREAM_BYTES,
    zlib_maximum_output_length=_MAX_STREAM_BYTES,
    jbig2dec_binary=None,
    disable_legacy_handling=True,
)
logging.getLogger("pypdf").setLevel(logging.CRITICAL + 1)  # a sender's faults do not belong in the log


class _Spent(BaseException):
    """Not an `Exception`, which the library would take for a fault of the file and carry on."""


def pieces(data: bytes, traits: list[str]) -> list[Piece]:
    links: list[str] = []
    texts: list[str] = []
    try:
        with pypdf.apply_configuration(_LIMITS), _limited_work():
            pages = pypdf.PdfReader(io.BytesIO(data)).pages
            for page in islice(pages, _PAGES_WITH_LINKS):
                with contextlib.suppress(Exception):
                    links.extend(islice(_links(page), MAX_LINKS))
            pages[0].extract_text(visitor_text=lambda text, *_: texts.append(text))
    except (Exception, _Spent):  # a broken file raises errors of any class
        traits.append("unreadable:pdf")
    return [
        Piece("text/uri-list", "\n".join(links).encode(errors="replace")),
        Piece("text/plain", "".join(texts).encode(errors="replace")),
    ]


def _links(page: Any) -> Iterator[str]:
    for annotation in page.annotations or ():
        with contextlib.suppress(KeyError, TypeError):
            link = annotation.get_object()["/A"]["/URI"]
            yield link.decode(errors="replace") if isinstance(link, bytes) else str(link)


@contextlib.contextmanager
def _limited_work() -> Iterator[None]:
    steps, next_look = 0, 0
    deadline = time.thread_time() + _LAST_RESORT_SECONDS

    def count(frame: FrameType, _: str, result: object) -> None:
        nonlocal steps, next_look
        # Other modules' work depends on what their caches hold.
        if frame.f_globals.get("__name__", "").startswith("pypdf"):
            steps += 1 + len(result) // _BYTES_A_STEP if type(result) is bytes else 1
            if steps > next_look:
                next_look = steps + 256
                if steps > _MAX_STEPS or time.thread_time() > deadline:
                    raise _Spent

    profiler = sys.getprofile()
    sys.setprofile(count)
    try:
        yield
    finally:
        sys.setprofile(profiler if callable(profiler) else None)
