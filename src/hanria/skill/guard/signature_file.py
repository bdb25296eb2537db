"""Reading a mandate's signature file and a signers file's revocation list."""

from __future__ import annotations

import os

from ..strict_json import read_file

SIGNATURE_SUFFIX = ".sig"
REVOKED_KEYS_SUFFIX = ".revoked"


def read_signatures(mandate_path: str) -> bytes | None:
    """Return the content of the mandate's signature file, or None if it does not exist."""
    path = mandate_path + SIGNATURE_SUFFIX
    return read_file(path) if os.path.exists(path) else None


def read_revoked_keys(signers_path: str) -> bytes:
    """Return the revocation list of the file `signers_path`, or b"" if it has none."""
    path = signers_path + REVOKED_KEYS_SUFFIX
    return read_file(path) if os.path.lexists(path) else b""
