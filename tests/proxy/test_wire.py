"""Properties of the byte handling, however the bytes are cut."""

import itertools
import re

from hypothesis import given, settings
from hypothesis import strategies as st

from support.smtp import stuff
from synsift.mail.headers import tag
from synsift.mail.verdict import Verdict
from synsift.proxy.wire import Decoder, stuffed
from synsift.server import spool as spool_module
from synsift.server.spool import CHUNK, Spool
from synsift.server.tagging import tagged

seeded = settings(derandomize=True, deadline=None, max_examples=300, database=None)
awkward = st.lists(
    st.sampled_from([b"\r", b"\n", b"\r\n", b".", b"\r\n.\r\n", b"a", b"\0", b"\xff", b"long" * 2100])
).map(b"".join)
cuts = st.lists(st.integers(0, 30) | st.integers(8400, 8430))
VERDICT = Verdict("ham", 0.0, 5.0)


def pieces(data, places):
    return [data[start:stop] for start, stop in itertools.pairwise([0, *sorted(places), None])]


@seeded
@given(awkward | st.binary(), cuts)
def test_decoding_changes_nothing_but_bare_line_ends(content, places):
    message = content + b"\r\n"
    *first, last = pieces(b"\r\n" + stuff(message), places)
    decoder = Decoder()
    decoded = b"".join(decoder.feed(piece, last=False) for piece in first) + decoder.feed(last, last=True)
    assert decoded == re.sub(rb"\r\n|\r|\n", b"\r\n", message)


@seeded
@given(awkward, cuts)
def test_dots_are_doubled_wherever_chunks_end(content, places):
    message = re.sub(rb"\r\n|\r|\n", b"\r\n", content)
    assert b"".join(stuffed(pieces(message, places))) == stuff(message)


field_lines = st.builds(
    lambda start, length: start + b"v" * length + b"\r\n",
    st.sampled_from([b"X-Spam-Flag: ", b"To: ", b" ", b"x-synsift-verdict:", b"A:"]),
    st.sampled_from([0, 1, 7, 500, 990, 1500, 2040, 5000]),
)


@seeded
@given(
    st.lists(field_lines, max_size=15),
    st.sampled_from([b"", b"\r\n", b"\r\nX-Spam-Flag: body\r\n" * 200]),
    st.integers(1100, 2100),
)
def test_a_header_block_of_many_chunks_is_tagged_like_a_short_one(tmp_path_factory, lines, body, chunk):
    message = b"".join(lines) + body
    spool_module.CHUNK = chunk
    try:
        with Spool(str(tmp_path_factory.getbasetemp()), 10**6) as spool:
            spool.write(message)
            assert b"".join(tagged(spool, VERDICT, "")) == tag(message, VERDICT)
    finally:
        spool_module.CHUNK = CHUNK


def test_an_excerpt_of_a_large_message_has_both_its_ends(tmp_path):
    message = b"start" + bytes(3 * CHUNK) + b"end"
    with Spool(str(tmp_path), len(message)) as spool:
        for piece in pieces(message, [10, CHUNK + 7]):
            spool.write(piece)
        assert b"".join(spool.chunks()) == message
        assert b"".join(spool.excerpt(11)) == b"start\0\0\0end"
    assert not list(tmp_path.iterdir())
