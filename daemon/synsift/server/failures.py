"""The one table from failure to reply.

A reply is permanent (5xx) only where the message itself is at fault. Whatever goes wrong here or on
the way to the next hop is 4xx, so the sender keeps the mail. A 421 also ends the connection: commands
that a client has pipelined behind it would otherwise earn 5xx replies for being out of sequence.
A message's own failure to be scored and failures of the history are not here: they change no reply.
"""

import enum

# From sysexits.h, which the spamd protocol uses for its status.
EX_DATAERR, EX_SOFTWARE, EX_TEMPFAIL, EX_PROTOCOL, EX_NOPERM = 65, 70, 75, 76, 77


class Failure(enum.Enum):
    CLIENT_NOT_ALLOWED = "421 4.7.1", EX_NOPERM, "Your address is not among the allowed clients"
    TOO_MANY_CONNECTIONS = "421 4.3.2", EX_TEMPFAIL, "Too many connections, try again later"
    CLIENT_SILENT = "421 4.4.2", EX_TEMPFAIL, "Nothing heard for too long, closing"
    SHUTTING_DOWN = "421 4.3.2", EX_TEMPFAIL, "Shutting down, try again later"
    INTERNAL_ERROR = "421 4.3.0", EX_SOFTWARE, "Internal error in the filter, try again later"
    NEXT_HOP_DOWN = "421 4.4.1", EX_TEMPFAIL, "The next hop cannot be reached, try again later"
    NEXT_HOP_LOST = "421 4.4.2", EX_TEMPFAIL, "The next hop stopped answering, try again later"
    NOT_CONFIRMED = "451 4.4.2", EX_TEMPFAIL, "The next hop did not confirm the message, try again later"
    TOO_BUSY = "451 4.3.2", EX_TEMPFAIL, "Too busy to scan the message, try again later"
    MODEL_NOT_READY = "451 4.3.2", EX_TEMPFAIL, "The filter's model is not ready, try again later"
    SPOOL_FAILED = "452 4.3.1", EX_TEMPFAIL, "No room for the message, try again later"
    TOO_MANY_RECIPIENTS = "452 4.5.3", EX_TEMPFAIL, "Too many recipients"  # RFC 5321 4.5.3.1.10
    # Such a loop is a mistake in the site's set-up, and the mail can wait until it is mended.
    FILTER_LOOP = "451 4.4.6", EX_TEMPFAIL, "Mail loop: the next hop keeps sending this back to the filter"
    TOO_LARGE = "552 5.3.4", EX_DATAERR, "The message is larger than the filter's limit"
    HEADER_TOO_LARGE = "552 5.3.4", EX_DATAERR, "The message's header is larger than the filter's limit"
    REJECTED_AS_SPAM = "550 5.7.1", EX_DATAERR, "The message was judged to be spam"

    def __init__(self, status: str, exit_code: int, text: str) -> None:
        self.smtp_reply = f"{status} {text}".encode()
        self.exit_code = exit_code
        self.text = text


class Failed(Exception):
    """A failure on its way to the client. The detail is for the log alone."""

    def __init__(self, failure: Failure, detail: str = "") -> None:
        super().__init__(detail)
        self.failure = failure
        self.detail = detail
