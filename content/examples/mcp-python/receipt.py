"""Verifying a receipt. Nothing here uses the network."""

import base64
import hashlib
import json
from datetime import UTC, datetime, timedelta
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

TYPE = "hanria-receipt-v1"
CLOCK_SKEW = timedelta(minutes=1)


def canonical(value: Any) -> str:
    return json.dumps(value, sort_keys=True, separators=(",", ":"))


def digest(prefix: str, document: Any) -> str:
    return hashlib.sha256((prefix + canonical(document)).encode()).hexdigest()


def decode(base64url: str) -> bytes:
    return base64.urlsafe_b64decode(base64url + "==")


def verify(answer: Any, mandate: Any, action: Any, keys: list[Any]) -> None:
    """Raise unless the receipt is signed, current, and for this answer to these documents."""
    rest = dict(answer["receipt"])
    signature = decode(rest.pop("signature"))
    key = next((key for key in keys if key["kid"] == rest["kid"]), None)
    if key is None:
        raise ValueError("no published key has the receipt's kid")
    try:
        public_key = Ed25519PublicKey.from_public_bytes(decode(key["x"]))
        public_key.verify(signature, f"{TYPE}\n{canonical(rest)}".encode())
    except InvalidSignature:
        raise ValueError("the receipt's signature is wrong") from None

    expected = {
        "type": TYPE,
        "outcome": answer["outcome"],
        "mandate_digest": digest("", mandate),
        "action_digest": digest("hanria-action-v1", action),
    }
    for field, value in expected.items():
        if rest[field] != value:
            raise ValueError(f"the receipt's {field} does not match")

    issued_at = datetime.fromisoformat(rest["issued_at"])
    not_after = datetime.fromisoformat(rest["not_after"])
    if not issued_at - CLOCK_SKEW <= datetime.now(UTC) < not_after:
        raise ValueError("the receipt is not valid at this time")
