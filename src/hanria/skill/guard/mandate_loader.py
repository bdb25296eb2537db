"""Loading a mandate file, and verifying its signatures if a signers file is given."""

from __future__ import annotations

import time

from ..errors import DocumentError
from ..policy.mandate_file import parse_mandate
from ..records import Record
from ..strict_json import read_file
from .signature_file import read_revoked_keys, read_signatures

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from ..policy.mandate import Mandate


class LoadedMandate(Record):
    """A parsed mandate, its verified signers, and the inputs that both were derived from."""

    mandate: Mandate
    signed_by: Sequence[str]
    data: bytes
    signature_inputs: object  # Everything except `data` that signature verification depends on.


class MandateLoader:
    """Cache a mandate by content, since a file can change while its size and mtime do not."""

    def __init__(self, path: str, signers: str | None, owners: Sequence[str]) -> None:
        self.path, self.signers, self.owners = path, signers, owners
        self._cached: LoadedMandate | None = None

    def load_mandate(self) -> LoadedMandate:
        """Read the files, and parse and verify them again only if they have changed."""
        if self.owners and self.signers is None:
            raise DocumentError("--owner needs --signers, the file that lists each owner's key")
        cached, data = self._cached, read_file(self.path)
        signature_inputs = (
            None if self.signers is None else self._read_signature_inputs(self.signers)
        )
        if cached and (cached.data, cached.signature_inputs) == (data, signature_inputs):
            return cached
        signer_names: Sequence[str] = ()
        if signature_inputs and self.signers:
            from .signatures import AllowedSigners, verify_mandate_bytes

            signer_names = verify_mandate_bytes(
                self.path,
                data,
                signature_inputs[0],
                AllowedSigners(self.signers, signature_inputs[1]),
                self.owners,
            )
        cached_mandate = cached and cached.data == data and cached.mandate
        loaded_mandate = self._cached = LoadedMandate(
            cached_mandate or parse_mandate(data, self.path), signer_names, data, signature_inputs
        )
        return loaded_mandate

    def _read_signature_inputs(self, signers: str) -> tuple[bytes | None, bytes, bytes, int]:
        signers_data = read_file(signers)
        # If a key or certificate can expire, the cached verification lasts one second.
        can_expire = any(
            option in signers_data.lower().replace(b"\0", b"") for option in (b"valid-", b"cert-")
        )
        timestamp = int(time.time()) if can_expire else 0
        return read_signatures(self.path), signers_data, read_revoked_keys(signers), timestamp
