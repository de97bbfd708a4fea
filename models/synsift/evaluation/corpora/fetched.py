"""A corpus in IMAP folders, as temporary files: it is read more than once, as an archive's members are."""

import contextlib
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from synsift.common.errors import InputError
from synsift.evaluation.corpora.files import Entry
from synsift.evaluation.results import Skipped
from synsift.mail.imap.logins import Logins
from synsift.mail.intake import Account, open_imap
from synsift.mail.verdict import Label
from synsift.progress import Progress


@contextlib.contextmanager
def fetched(
    url: str,
    label: Label | None,
    others: Sequence[str],
    logins: Logins | None,
    unreadable: list[Skipped],
    progress: Progress,
) -> Iterator[list[Entry]]:
    """What may have the label or, without one, whatever is not deleted."""
    account, entries = Account(), list[Entry]()
    with tempfile.TemporaryDirectory(prefix="synsift-") as scratch:
        for chosen, (listed, source, raw) in open_imap(url, label, account, logins, others).placed():
            if raw and not listed.is_deleted:
                entries.append(
                    Entry((*chosen.below, str(listed.uid)), source, Path(scratch, str(len(entries))))
                )
                entries[-1].path.write_bytes(raw)
                progress("Fetching", len(entries), 0)
        unreadable += (Skipped(source, why) for source, why in account.unreadable)
        if not entries:
            raise InputError(f"{url} holds no {label or 'mail'} that can be read.")
        yield entries
