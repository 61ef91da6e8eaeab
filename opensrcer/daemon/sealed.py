"""A browser's keys, sealed with AES-256-GCM in a cookie. They are stored nowhere else."""

import base64
import hmac
import os
import time

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from opensrcer.daemon.auth import LIFE_S, Cookie
from opensrcer.errors import UsageError

_NONCE_BYTES = 12
_COOKIE_BYTES = 4000


class SealedKeys:
    def __init__(self, secret: str) -> None:
        self._key = hmac.digest(secret.encode(), b"sealed keys", "sha256")
        self._cookie = Cookie(secret, "keys")

    def read(self, request: Request, owner: str) -> dict[str, str]:
        """A cookie that is altered, expired or another person's holds no keys."""
        from cryptography.exceptions import InvalidTag
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        try:
            sealed = base64.urlsafe_b64decode(self._cookie.get(request) + "==")
            plain = AESGCM(self._key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], owner.encode())
        except (InvalidTag, ValueError):
            return {}
        expiry, keys = msgspec.json.decode(plain, type=tuple[float, dict[str, str]])
        return keys if time.time() < expiry else {}

    def write(self, request: Request, response: Response, owner: str, keys: dict[str, str]) -> None:
        from cryptography.hazmat.primitives.ciphers.aead import AESGCM

        nonce, plain = os.urandom(_NONCE_BYTES), msgspec.json.encode((time.time() + LIFE_S, keys))
        sealed = base64.urlsafe_b64encode(nonce + AESGCM(self._key).encrypt(nonce, plain, owner.encode()))
        if len(sealed) > _COOKIE_BYTES:
            raise UsageError("These keys are too long for a cookie. Check that you pasted the key alone.")
        self._cookie.set(request, response, sealed.decode().rstrip("=") if keys else "")
