"""What all our HTTP clients share: whom they trust, and when they use the user's proxy."""

import os
import re
import ssl
from functools import cache
from typing import TypedDict
from urllib.parse import urlsplit

import httpx2

from opensrcer.errors import Refusal

_LOOPBACK = r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0"


class ClientOptions(TypedDict):
    verify: ssl.SSLContext
    trust_env: bool


def options(url: str) -> ClientOptions:
    """Loopback skips the proxy, and plain HTTP the trust store."""
    if urlsplit(url).scheme == "https":
        verify = _trust(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))
    else:
        verify = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    return {"verify": verify, "trust_env": not re.fullmatch(_LOOPBACK, urlsplit(url).hostname or "")}


def advice(failure: str) -> str:
    """What to do about a connection that failed with these words."""
    if "CERTIFICATE_VERIFY_FAILED" in failure:
        return "If your company has its own certificates, name their file in SSL_CERT_FILE"
    return "Check the address and the network"


@cache
def _trust(file: str | None, folder: str | None) -> ssl.SSLContext:
    """Loading it takes as long as ten steps, so a worker inherits the one that was made before the fork."""
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise Refusal(f"The certificates in {file or folder} can't be read. Check SSL_CERT_FILE.") from error
