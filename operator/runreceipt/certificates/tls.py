"""Server contexts from PEM text."""

import contextlib
import functools
import os
import ssl
from collections.abc import Iterator


@contextlib.contextmanager
def _readable(text: str) -> Iterator[str]:
    """`ssl` loads keys only by path. A pipe keeps them off the disk, which is read-only anyway."""
    reader, writer = os.pipe()
    try:
        with open(writer, "wb", buffering=0) as pipe:
            os.set_blocking(writer, False)
            pipe.write(text.encode())
        yield f"/dev/fd/{reader}"
    finally:
        os.close(reader)


@functools.lru_cache(maxsize=64)
def context(certificate: str, key: str) -> ssl.SSLContext:
    """Raises ValueError if either is broken, or they do not belong together."""
    made = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with _readable(certificate) as certificate_path, _readable(key) as key_path:
        try:
            made.load_cert_chain(certificate_path, key_path, password="")
        except OSError as error:
            raise ValueError("the certificate or its key is damaged, or they do not belong together") from error
    return made
