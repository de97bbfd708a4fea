"""Messages in runs that are small enough to hold in memory."""

from collections.abc import Iterable, Iterator

from synsift.mail.mailboxes import RawMessage

# Also few enough to write to the store while another writer waits.
BATCH_MESSAGES = 500
BATCH_BYTES = 16_000_000


def batches(
    messages: Iterable[RawMessage], count: int = BATCH_MESSAGES, size: int = BATCH_BYTES
) -> Iterator[list[RawMessage]]:
    """A run ends at `count` messages, or with the message that brings it to `size` bytes."""
    batch: list[RawMessage] = []
    held = 0
    for message in messages:
        batch.append(message)
        held += len(message.raw)
        if len(batch) >= count or held >= size:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch
