"""Whether a delivery comes from the forge. Each comparison takes constant time."""

import base64
import binascii
import hmac
import time
from collections.abc import Mapping

_OLDEST_SECONDS = 300


def is_from_github(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    expected = "sha256=" + hmac.digest(secret.encode(), body, "sha256").hex()
    return _is_equal(expected, headers.get("x-hub-signature-256", ""))


def is_from_gitlab(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    """The secret may be a hook's plain token, or its signing token."""
    if _is_equal(secret, headers.get("x-gitlab-token", "")):
        return True
    sent_at = headers.get("webhook-timestamp", "")
    is_fresh = sent_at.isdecimal() and abs(float(sent_at) - time.time()) <= _OLDEST_SECONDS
    if not (is_fresh and secret.startswith("whsec_")):
        return False
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except binascii.Error:
        return False
    signed = f"{headers.get('webhook-id', '')}.{sent_at}.".encode() + body
    expected = "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
    return any(_is_equal(expected, one) for one in headers.get("webhook-signature", "").split())


def _is_equal(expected: str, given: str) -> bool:
    # Headers are read as Latin-1, so this gives back the bytes that were sent.
    return hmac.compare_digest(expected.encode(), given.encode("latin-1"))
