"""The sample mail, as messages. A language model wrote and labelled it."""

import functools
import itertools
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from email.header import Header
from email.utils import format_datetime, parseaddr
from hashlib import sha256
from pathlib import Path
from typing import Final, Literal

RECIPIENT: Final = "you@example.org"

_FIRST_DAY = datetime(2026, 1, 5, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class Sample:
    label: Literal["ham", "spam"]
    sender: str  # the envelope address
    subject: str
    raw: bytes  # with CRLF line ends


def training_samples() -> list[Sample]:
    """Forty of each label, ham and spam by turns."""
    return list(_samples("training"))


def unseen_samples() -> list[Sample]:
    """Five of each label that the training samples do not hold. Two of the spam are in disguise."""
    return list(_samples("unseen"))


def arriving_samples() -> Iterator[Sample]:
    """An endless stream of mail: the unseen samples and then the others, each copy with an id of its own."""
    for number, sample in enumerate(itertools.cycle(unseen_samples() + training_samples())):
        yield replace(sample, raw=sample.raw.replace(b"Message-ID: <", b"Message-ID: <%d." % number, 1))


def write_samples(samples: list[Sample], folder: Path) -> None:
    """Save the samples as files in `folder`'s ham/ and spam/."""
    for number, sample in enumerate(samples, 1):
        (folder / sample.label).mkdir(parents=True, exist_ok=True)
        (folder / sample.label / f"{number:03}.eml").write_bytes(sample.raw)


@functools.cache
def _samples(section: str) -> tuple[Sample, ...]:
    entries = tomllib.loads(Path(__file__).with_name("samples.toml").read_text("utf-8"))[section]
    pairs = zip(entries["ham"], entries["spam"], strict=True)
    return tuple(sample for ham, spam in pairs for sample in (_sample("ham", *ham), _sample("spam", *spam)))


def _sample(label: Literal["ham", "spam"], author: str, subject: str, text: str) -> Sample:
    # The date and the id come from a hash, so that neither gives the label away.
    digest = sha256(text.encode())
    address = parseaddr(author)[1]
    lines = [
        f"From: {author}",
        f"To: {RECIPIENT}",
        f"Subject: {Header(subject).encode()}",
        f"Date: {format_datetime(_FIRST_DAY + timedelta(seconds=int.from_bytes(digest.digest()[:3])))}",
        f"Message-ID: <{digest.hexdigest()[:16]}@{address.partition('@')[2]}>",
        "MIME-Version: 1.0",
        f"Content-Type: text/{'html' if text.startswith('<') else 'plain'}; charset=utf-8",
        "Content-Transfer-Encoding: 8bit",
        "",
        text,
        "",
    ]
    return Sample(label, address, subject, "\n".join(lines).replace("\n", "\r\n").encode())
