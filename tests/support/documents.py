"""Small files of the kinds that mail carries."""

import base64
import struct
import zlib

from support.mime import multipart, part


def attached(data, name="a", kind="application/octet-stream", text="See attached"):
    return multipart(
        part(text), part(base64.encodebytes(data), kind, "base64", f"attachment; filename={name}")
    )


def pdf(content=b"BT /F 9 Tf (Verify your password) Tj ET", link=b"https://login.test/", form=b""):
    """One page. Its content may draw `form` as /X, which may draw itself."""

    def stream(data, entries=b""):
        packed = zlib.compress(data)
        return b"<<%s/Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (entries, len(packed), packed)

    resources = (
        b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>/XObject<</X 5 0 R>>>>"
    )
    objects = [
        b"<</Type/Catalog/Pages 2 0 R>>",
        b"<</Type/Pages/Kids[3 0 R]/Count 1>>",
        b"<</Type/Page/Parent 2 0 R/Contents 4 0 R%s/Annots[<<>><</A<</URI(%s)>>>>]>>" % (resources, link),
        stream(content),
        stream(form, b"/Subtype/Form" + resources),
    ]
    data, table = b"%PDF-1.4\n", b"xref\n0 6\n0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    return data + table + b"trailer<</Size 6/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % len(data)


def tnef(*records):
    return b"\x78\x9f\x3e\x22\1\0" + b"".join(
        struct.pack("<BII", 1, name, len(value)) + value + struct.pack("<H", sum(value) % 65536)
        for name, value in records
    )


def tnef_property(name, value_type, value):
    """The record of a message's properties: a named number, and then this one."""
    named = struct.pack("<HH16xII6s2xI", 3, 0x8000, 1, 6, b"a\0b\0\0\0", 7)
    last = struct.pack("<HHII", value_type, name, 1, len(value)) + value + bytes(-len(value) % 4)
    return 0x69003, struct.pack("<I", 2) + named + last
