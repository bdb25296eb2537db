"""Signing receipts, and verifying them offline."""

import base64
import time
from datetime import datetime
from functools import lru_cache
from typing import Any

from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from hanria.service.keys import KeyRing, encode_base64url
from hanria.skill.strict_json import (
    compute_action_digest,
    compute_mandate_digest,
    encode_canonical_json,
)

RECEIPT_TYPE = "hanria-receipt-v1"
LIFETIME_SECONDS = 15 * 60
_COPIED_FIELDS = ("outcome", "action_digest", "mandate_ref", "clause")


def issue_receipt(
    key_ring: KeyRing, outcome: dict[str, Any], mandate_digest: str
) -> dict[str, str]:
    """Return a signed receipt for `outcome`, valid for `LIFETIME_SECONDS`."""
    receipt = {"type": RECEIPT_TYPE, "kid": key_ring.kid, "mandate_digest": mandate_digest}
    for field in _COPIED_FIELDS:
        if field in outcome:
            receipt[field] = outcome[field]
    receipt["issued_at"], receipt["not_after"] = _format_validity_period(int(time.time()))
    receipt["signature"] = encode_base64url(
        key_ring.signing_key.sign(_encode_signing_input(receipt))
    )
    return receipt


@lru_cache(maxsize=1)
def _format_validity_period(issued_at: int) -> tuple[str, ...]:
    timestamps = (issued_at, issued_at + LIFETIME_SECONDS)
    return tuple(
        time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(timestamp)) for timestamp in timestamps
    )


def _encode_signing_input(unsigned_fields: dict[str, Any]) -> bytes:
    return f"{RECEIPT_TYPE}\n{encode_canonical_json(unsigned_fields)}".encode()


def find_receipt_errors(
    document: Any, mandate: Any, action: Any, jwks: Any, now: datetime
) -> dict[str, str]:
    """Return an error message by field. `document` is a receipt, or an outcome that has one."""
    receipt = document.get("receipt", document) if isinstance(document, dict) else None
    if not isinstance(receipt, dict) or receipt.get("type") != RECEIPT_TYPE:
        return {"type": f"This is neither a `{RECEIPT_TYPE}` receipt nor an outcome with one."}
    errors = {}
    if (key := _find_public_key(jwks, receipt.get("kid"))) is None:
        errors["kid"] = "The JWKS has no Ed25519 key with the receipt's `kid`."
    elif not _has_valid_signature(key, receipt):
        errors["signature"] = "The signature is invalid: the receipt was changed or is forged."
    if receipt.get("mandate_digest") != compute_mandate_digest(mandate):
        errors["mandate_digest"] = "The receipt is for another mandate."
    if receipt.get("action_digest") != compute_action_digest(action):
        errors["action_digest"] = "The receipt is for another action."
    try:
        if now >= datetime.fromisoformat(receipt["not_after"]):
            errors["not_after"] = "The receipt has expired."
    except KeyError, TypeError, ValueError:
        errors["not_after"] = "The receipt's `not_after` is not a time with an offset."
    if any(document.get(field) != receipt.get(field) for field in _COPIED_FIELDS):
        errors["outcome"] = "The outcome's fields differ from those of its receipt."
    return errors


def _find_public_key(jwks: Any, kid: object) -> Ed25519PublicKey | None:
    try:
        key = next(key for key in jwks["keys"] if key.get("kid") == kid)
        if (key["kty"], key["crv"]) == ("OKP", "Ed25519"):
            return Ed25519PublicKey.from_public_bytes(_decode_base64url(key["x"]))
    except StopIteration, AttributeError, KeyError, TypeError, ValueError:
        pass
    return None


def _has_valid_signature(key: Ed25519PublicKey, receipt: dict[str, Any]) -> bool:
    unsigned_fields = dict(receipt)
    try:
        key.verify(
            _decode_base64url(unsigned_fields.pop("signature")),
            _encode_signing_input(unsigned_fields),
        )
    except InvalidSignature, KeyError, TypeError, ValueError:
        return False
    return True


def _decode_base64url(text: str) -> bytes:
    data = base64.urlsafe_b64decode(text + "==")
    if encode_base64url(data) != text:  # The decoder ignores invalid characters and trailing bits.
        raise ValueError("not unpadded base64url")
    return data
