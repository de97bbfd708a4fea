"""Building MIME entities byte by byte, so that they can be as sloppy as real ones."""


def part(body, kind="text/plain", encoding=None, disposition=None):
    fields = {"Content-Type": kind, "Content-Transfer-Encoding": encoding, "Content-Disposition": disposition}
    head = "".join(f"{name}: {value}\n" for name, value in fields.items() if value)
    return f"{head}\n".encode() + (body.encode() if isinstance(body, str) else body)


def multipart(*parts, kind="mixed", boundary="b"):
    body = b"".join(b"--%s\n%s\n" % (boundary.encode(), one) for one in parts) + f"--{boundary}--\n".encode()
    return part(body, f'multipart/{kind}; boundary="{boundary}"')
