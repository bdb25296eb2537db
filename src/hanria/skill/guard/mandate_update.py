"""Replacing a mandate's file, and its signatures, so that no intermediate state is invalid."""

from __future__ import annotations

from collections.abc import Sequence

from .. import filesystem
from ..strict_json import read_file
from .signature_file import SIGNATURE_SUFFIX, read_signatures


def replace_signed_mandate(
    path: str,
    data: bytes,
    expected: bytes,
    keys: Sequence[str],
    signers: str,
    owners: Sequence[str],
) -> None:
    """Sign `data` with `keys`, and replace the content `expected` of the mandate `path` with it.

    Nothing is written unless `signers` and `owners` accept the new signatures. Raise ChangedError
    if the content is no longer `expected`.
    """
    from . import signatures

    # Outside the lock, since ssh-keygen may wait for a passphrase.
    new_signatures = "".join(
        signatures.create_signature(data, key, signatures.MANDATE_NAMESPACE) for key in keys
    ).encode()
    allowed_signers = signatures.AllowedSigners(signers, read_file(signers))
    try:
        signatures.verify_mandate_bytes(path, data, new_signatures, allowed_signers, owners)
    except signatures.UnsignedError as error:
        message = f"{path} is unchanged, since the --key signatures alone would not make it valid"
        raise signatures.UnsignedError(f"{message}: {error}") from None
    with filesystem.lock_for_update(path):
        # Raises ChangedError, and drops the signatures that an interrupted update left.
        signatures.add_signatures(path, expected, b"")
        # With both sets of signatures on disk, either version of the mandate verifies.
        old_signatures = read_signatures(path) or b""
        filesystem.write_file(path + SIGNATURE_SUFFIX, old_signatures + new_signatures)
        filesystem.write_file(path, data)
        filesystem.write_file(path + SIGNATURE_SUFFIX, new_signatures)
