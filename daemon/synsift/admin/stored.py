"""The stored messages by identity: reading, judging, labelling and exporting them."""

from collections.abc import Iterable, Iterator, Sequence

from synsift.admin.interface import call
from synsift.admin.undoing import Done, lessons_of
from synsift.common.errors import InputError
from synsift.learning.teaching import Report, learn
from synsift.mail.batching import batches
from synsift.mail.mailboxes import RawMessage
from synsift.mail.verdict import Label, Verdict
from synsift.progress import Progress, silent
from synsift.settings import Home, Settings
from synsift.store.messages import open_store


def stored_messages(home: Home, identities: Iterable[bytes]) -> Iterator[RawMessage]:
    """Those that are still stored, ready for `learn`. A source is the identity in hexadecimal."""
    with open_store(home.path) as store:
        for identity in identities:
            if (raw := store.raw(identity)) is not None:
                yield RawMessage(identity.hex(), raw)


@call("reads")
def stored_message(home: Home, identity: bytes) -> bytes:
    for message in stored_messages(home, [identity]):
        return message.raw
    raise InputError("That message is no longer in the store.")


@call("reads")
def verdicts_now(home: Home, settings: Settings, identities: Sequence[bytes]) -> dict[bytes, Verdict]:
    """What the filter says of stored messages at present, for instance once a rebuild has ended."""
    from synsift.filtering.judge import Judge

    judge, verdicts = Judge(home, settings), {}
    for batch in batches(stored_messages(home, identities)):
        for message, judged in zip(batch, judge.judge([message.raw for message in batch]), strict=True):
            verdicts[bytes.fromhex(message.source)] = judged.verdict
    return verdicts


@call("writes")
def learn_stored(home: Home, settings: Settings, label: Label, identities: Sequence[bytes]) -> Done[Report]:
    """Change or confirm their labels."""
    report = learn(home, settings, label, list(stored_messages(home, identities)))
    return Done(report, lessons_of(report))


@call("exports")
def labelled_as(home: Home, label: Label, progress: Progress = silent) -> Iterator[bytes]:
    """One class's messages, in the order they were taught."""
    with open_store(home.path) as store:
        total = store.counts()[label]
        for done, raw in enumerate(store.raws(label)):
            if done % 500 == 0:
                progress(f"Writing {label}", done, total)
            yield raw
