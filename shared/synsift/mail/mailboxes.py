"""Finding messages in files, folder trees, Maildirs, mboxes and standard input, and writing mboxes.

Nothing here changes a user's files. An mbox is read a piece at a time, whatever its size.
"""

import codecs
import contextlib
import functools
import itertools
import os
import stat
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Final, NamedTuple

from synsift.common.errors import InputError
from synsift.common.patterns import regex
from synsift.mail import compression
from synsift.mail.fields import header_start

STANDARD_INPUT: Final = "-"
# Followed by the reason, it is the copy of a file that could not be read on the machine that sent it.
STAND_IN: Final = b"\0unreadable\0"
MAX_MESSAGE_BYTES: Final = 256 * 1024 * 1024

OnUnreadable = Callable[[str, str], None]

_PIECE_BYTES = compression.PIECE_BYTES
_FROM = rb"From(?: |\xc2?\xa0)"  # an editor or a web page may have made its spaces no-break ones
_MBOX_START = regex(_FROM + rb"(?!:)")
# A "From " line parts two messages only if it has the usual date, or if a header follows it and it has
# just a sender or a time to the second: not every program quotes the "From " lines of a body.
MBOX_SEPARATOR = regex(
    rb"\n%s(?=(?:[^\n]{0,400}?[ \xa0])?(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[ ,\xc2\xa0]"
    rb"[^\n]{5,22}[ \xa0]\d?\d:\d\d"
    rb"|(?:[^ \n]{0,400}+\r?|[^\n]{0,400}?\d:\d\d:\d\d[^\n]{0,40}+)\n[!-9;-~]{1,200}:[ \xc2\xa0])" % _FROM
)
_LONGEST_SEPARATOR = 1024
_STARTS_AS_MAIL = regex(rb"\s*+(?:%s|[A-Za-z][\w-]+:[ \t]|[A-Za-z][\w-]+:[ -~]*\r?\n)" % _FROM)
_EMLX_LENGTH = regex(rb"(\d{1,9}) *\n")
_QUOTED_FROM = regex(rb"\n>(>*From )")
_UNQUOTED_FROM = regex(rb"\n(>*From )")
# What mail programs and desktops keep beside the mail.
_NOT_MAIL = regex(
    r"\..*|(dovecot[-.]|courier(imap|pop)|cyrus\.).*(?<!\.eml)|maildir(folder|size)|subscriptions"
    r"|Thumbs\.db|desktop\.ini|msgFilterRules\.dat|popstate\.dat|filterlog\.html|table_of_contents"
    r"|.*\.(msf|lock|plist|wdseml|sieve|svbin)"
    # Downloads and uploads that will be renamed once they are whole.
    r"|.*\.(part|partial|filepart|crdownload)"
)
# Bytes that text does not hold. ISO-2022 shifts with SO, SI and ESC.
_CONTROL = regex(rb"[\0-\x08\x10-\x19\x1c-\x1f]")
_MOST_CONTROLS = 0.02
_DBOX = (
    "in Dovecot's mdbox or sdbox format. Copy the mailbox with "
    "`doveadm backup -u USER maildir:FOLDER:LAYOUT=fs`, and name FOLDER"
)
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive. Unpack it first",
    b"7z\xbc\xaf": "a 7-Zip archive. Unpack it first",
    b"2 M1e C": _DBOX,
    b"CRYPTED\3\7": "encrypted by Dovecot. Make a plain copy with `doveadm -o "
    "plugin/mail_crypt_save_version=0 backup -u USER maildir:FOLDER`, and name FOLDER",
    b"!BDN": "an Outlook data file. Convert it to mbox first, for example with readpst",
    b"\xd0\xcf\x11\xe0": "an Outlook .msg or Office file. Save the message as .eml",
    b"\1\1\1\1\n": "an MMDF mailbox. Convert it to mbox first, for example with Mutt",
    b"BABYL OPTIONS:": "a Babyl mailbox. Convert it to mbox first, with Emacs's `unrmail`",
    b"%PDF-": "a PDF file. Save the message as .eml",
    b"\x89PNG": "a picture",
    b"\xff\xd8\xff": "a picture",
    b"SQLite format": "a database",
}
_OTHER_SIGNATURES = tuple(_OTHER_FORMATS)


class RawMessage(NamedTuple):
    source: str  # the file's path, followed by ":N" only where the file holds several messages
    raw: bytes


class Entry(NamedTuple):
    """A message, and how its file held it."""

    source: str
    raw: bytes
    file: str
    in_mbox: bool
    compression: str


def read_messages(
    paths: Iterable[str | Path], on_unreadable: OnUnreadable | None = None
) -> Iterator[RawMessage]:
    """Every message under the paths, in a stable order.

    What cannot be read goes to `on_unreadable(source, why)`, or raises `InputError` without it.
    A path that does not exist always raises.
    """
    for file in list_files(paths, on_unreadable):
        yield from messages_in(file, on_unreadable)


def list_files(
    paths: Iterable[str | Path],
    on_unreadable: OnUnreadable | None = None,
    on_hidden: Callable[[str], None] | None = None,
    follows_links: bool = True,
) -> list[str]:
    """The files that may hold mail, each spelt as the path that led to it.

    A Maildir's dotted folders, such as .Junk, are other mailboxes. They are listed only with `on_hidden`,
    which is told of the dotted folders that are no Maildirs.
    """
    files: list[str] = []
    for path in map(str, paths):
        if path == STANDARD_INPUT:
            files.append(path)
        elif Path(path).is_dir():
            files.extend(_files_under(path, set(), on_unreadable, on_hidden, follows_links))
        elif Path(path).exists():
            files.append(path)
        else:
            raise InputError(f"{path} does not exist. Give a message file, an mbox, a folder or a Maildir.")
    return files


def is_mail_file_name(name: str) -> bool:
    """Whether a file of that name, found in a mail folder, may hold mail."""
    return not _NOT_MAIL.fullmatch(name)


def messages_in(file: str | Path, on_unreadable: OnUnreadable | None = None) -> Iterator[RawMessage]:
    """The messages of one file, which may be compressed. An empty file holds none."""
    return (RawMessage(entry.source, entry.raw) for entry in entries_in(file, on_unreadable))


def entries_in(
    file: str | Path, on_unreadable: OnUnreadable | None = None, skipped: range = range(0)
) -> Iterator[Entry]:
    """`skipped` is the bytes of some whole messages in the middle of a plain mbox."""
    source = os.fspath(file)
    try:
        if source == STANDARD_INPUT:
            yield from _entries(source, _pieces(sys.stdin.buffer))
        else:
            with open(source, "rb", buffering=0) as stream:  # noqa: PTH123 (a Path costs as much as the read)
                yield from _entries(source, _pieces(stream, skipped))
    except (OSError, InputError) as error:
        _report(source, getattr(error, "strerror", None) or str(error), on_unreadable)


def write_mbox(file: IO[bytes], messages: Iterable[bytes]) -> int:
    """Write messages in the mboxrd form (RFC 4155), and return how many."""
    separator = f"From MAILER-DAEMON {time.asctime(time.gmtime())}\n".encode()
    count = 0
    for raw in messages:
        text = _UNQUOTED_FROM.sub(rb"\n>\1", b"\n" + raw[header_start(raw) :].replace(b"\r\n", b"\n"))[1:]
        file.write(separator + text + (b"\n" if text.endswith(b"\n") else b"\n\n"))
        count += 1
    return count


def _report(source: str, why: str, on_unreadable: OnUnreadable | None) -> None:
    if on_unreadable is None:
        raise InputError(f"Cannot read {source}: {why}.") from None
    on_unreadable(source, why)


def _files_under(
    folder: str,
    seen: set[str],
    on_unreadable: OnUnreadable | None,
    on_hidden: Callable[[str], None] | None,
    follows_links: bool,
) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real.endswith("/dbox-Mails"):  # in an mdbox it holds indexes alone, and would seem empty
        _report(folder, f"it is {_DBOX}", on_unreadable)
        return
    if real in seen:  # a link that leads back into the tree
        return
    seen.add(real)
    try:
        with os.scandir(folder) as listing:
            entries = {entry.name: entry for entry in listing if follows_links or not entry.is_symlink()}
    except OSError as error:
        _report(folder, error.strerror or str(error), on_unreadable)
        return
    in_maildir = "cur" in entries or "new" in entries
    for name in sorted(entries):
        entry = entries[name]
        if entry.is_file():
            if is_mail_file_name(name):
                yield entry.path
        elif not entry.is_dir() or _is_scratch(name, in_maildir):
            continue
        elif not name.startswith(".") or (on_hidden and is_maildir(entry.path)):
            yield from _files_under(entry.path, seen, on_unreadable, on_hidden, follows_links)
        elif on_hidden:
            on_hidden(entry.path)


def is_led_astray(mailbox: str, file: str) -> bool:
    """Whether the way to a user's file has a link inside the mailbox, or one that its owner did not make.

    A site's mail is read with more rights than its users have, and any of them can make a link.
    """
    with contextlib.suppress(OSError):  # Reading it will name the trouble.
        for step in (Path(file), *Path(file).parents):
            if stat.S_ISLNK((link := step.lstat()).st_mode) and (
                len(str(step)) > len(mailbox)
                or link.st_uid not in (0, os.geteuid(), Path(file).stat().st_uid)
            ):
                return True
    return False


def _is_scratch(folder_name: str, in_maildir: bool) -> bool:
    return folder_name == "__MACOSX" or (in_maildir and folder_name == "tmp")  # half-written mail


def would_list(folder: str, file: str) -> bool:
    """Whether `list_files` with `on_hidden` would give a file of that path, which is under the folder."""
    *between, name = file[len(folder) + 1 :].split("/")
    for step in between:
        if _is_scratch(step, is_maildir(folder)) or (
            step.startswith(".") and not is_maildir(f"{folder}/{step}")
        ):
            return False
        folder += f"/{step}"
    return is_mail_file_name(name) and not folder.endswith("/dbox-Mails")


def is_maildir(folder: str) -> bool:
    return any(os.path.isdir(f"{folder}/{part}") for part in ("cur", "new"))  # noqa: PTH112 (never raises)


def _pieces(stream: IO[bytes], skipped: range = range(0)) -> Iterator[bytes]:
    # The file may have been rewritten this very moment.
    if skipped and all(
        MBOX_SEPARATOR.match(os.pread(stream.fileno(), _LONGEST_SEPARATOR, edge - 1))
        for edge in (skipped.start, skipped.stop)
    ):
        yield stream.read(skipped.start)
        stream.seek(skipped.stop)
    yield from iter(functools.partial(stream.read, _PIECE_BYTES), b"")


def _entries(file: str, pieces: Iterator[bytes]) -> Iterator[Entry]:
    method, pieces = _unpacked(pieces)
    start = _opening(pieces := _as_utf8(pieces))
    is_mbox = bool(_MBOX_START.match(start))
    messages = _split(start, pieces, is_mbox)
    first = list(itertools.islice(messages, 2))
    for number, raw in enumerate(itertools.chain(first, messages), 1):
        yield Entry(f"{file}:{number}" if len(first) > 1 else file, raw, file, is_mbox, method)


def _opening(pieces: Iterator[bytes]) -> bytes:
    """The first piece of the mail. Raises if the file is something else."""
    data = next(pieces, b"").removeprefix(codecs.BOM_UTF8)
    # A blank first line is either a slip of the hand, or the end of a header block that has no fields.
    if data[:1].isspace() and _STARTS_AS_MAIL.match(data):
        data = data.lstrip()
    elif data[:1].isdigit() and (
        emlx := _EMLX_LENGTH.match(data)
    ):  # Apple Mail: a length, the message, its flags
        data = (data + b"".join(itertools.islice(pieces, MAX_MESSAGE_BYTES // _PIECE_BYTES)))[emlx.end() :]
        data = data[: int(emlx[1])] if data.rstrip().endswith(b"</plist>") else emlx[0] + data
    if data.startswith(STAND_IN):
        raise InputError(data[len(STAND_IN) : 200].decode(errors="replace"))
    if data.startswith(b"ustar", 257):
        raise InputError("it is a tar archive. Unpack it first")
    if data.startswith(_OTHER_SIGNATURES):
        raise InputError(
            f"it is {next(kind for sign, kind in _OTHER_FORMATS.items() if data.startswith(sign))}"
        )
    if not _STARTS_AS_MAIL.match(data) and _is_binary(data[:4096]):
        raise InputError("it is a binary file, not mail")
    return data


def _split(data: bytes, pieces: Iterator[bytes], is_mbox: bool) -> Iterator[bytes]:
    held = bytearray()
    while data:
        searched = max(0, len(held) - _LONGEST_SEPARATOR)
        held += data
        while is_mbox and (separator := MBOX_SEPARATOR.search(held, searched)):
            end = separator.start() + 1
            yield _out_of_mbox(bytes(held[:end]))
            del held[:end]
            searched = 0
        if len(held) > MAX_MESSAGE_BYTES:
            raise InputError(f"it holds a message of over {MAX_MESSAGE_BYTES >> 20} MB")
        data = next(pieces, b"")
    if held and not held.isspace():
        yield _out_of_mbox(bytes(held)) if is_mbox else bytes(held)


def _is_binary(start: bytes) -> bool:
    return len(_CONTROL.findall(start)) > _MOST_CONTROLS * len(start)


def _unpacked(pieces: Iterator[bytes]) -> tuple[str, Iterator[bytes]]:
    """How the file is compressed, if it is, and its bytes without that."""
    first = next(pieces, b"")
    pieces = itertools.chain([first], pieces)
    if _STARTS_AS_MAIL.match(first):
        return "", pieces
    method = compression.method_of(first)
    if not method and _STARTS_AS_MAIL.match(compression.inflated_start(first)):
        method = "deflate"
    return method, compression.unpacked(method, pieces) if method else pieces


def _as_utf8(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """Without the encoding that Windows saves in, or the line ends of the classic Mac OS."""
    first = next(pieces, b"")
    pieces = itertools.chain([first], pieces)
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return map(str.encode, codecs.iterdecode(pieces, "utf-16", "replace"))
    if b"\n" not in first and first.count(b"\r") > 1:
        return (piece.replace(b"\r", b"\n") for piece in pieces)
    return pieces


def _out_of_mbox(entry: bytes) -> bytes:
    """The message without the line before it, the blank line after it, and the quoting within it."""
    blank = 1 if entry.endswith(b"\n\n") else 2 if entry.endswith(b"\n\r\n") else 0
    raw = entry[entry.find(b"\n") + 1 : len(entry) - blank]
    return _QUOTED_FROM.sub(rb"\n\1", raw) if b">From " in raw else raw
