"""The console's access to the mandate file, the log and the signing key."""

import os
import time
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Any, NamedTuple

from hanria.console.approvers import find_approver_error, find_unlisted_approvers
from hanria.skill import filesystem
from hanria.skill.errors import DocumentError
from hanria.skill.guard import approvals, signatures, units
from hanria.skill.guard.guard import Guard
from hanria.skill.guard.mandate_loader import MandateLoader
from hanria.skill.guard.signature_file import SIGNATURE_SUFFIX, read_signatures
from hanria.skill.guard.store import Store
from hanria.skill.log.verification import require_file_name
from hanria.skill.policy.mandate import Mandate
from hanria.skill.policy.mandate_file import parse_mandate
from hanria.skill.strict_json import read_file

Json = dict[str, Any]
MANDATE_CHANGED_MESSAGE = (
    "The mandate's file has changed since you began, so nothing was written. "
    "Read the mandate as it is now, and start again from there"
)


class MandateStatus(NamedTuple):
    """The state of the mandate file, with its content if it is readable."""

    # missing, unreadable, unsigned, revoked, replaced, expired, blocked (by the log) or active
    state: str
    mandate: Mandate | None = None
    data: bytes | None = None
    signed_by: Sequence[str] = ()
    error: str = ""
    is_unsigned: bool = False  # A required signature is missing, regardless of `state`.


class ConsoleBackend:
    """File operations shared by the views, which call it from multiple threads."""

    def __init__(
        self,
        mandate_path: str,
        log_path: str,
        signers_path: str | None,
        owners: Sequence[str],
        key_path: str | None,
    ) -> None:
        self.mandate_path, self.log_path = mandate_path, log_path
        self.signers_path, self.key_path = signers_path, key_path
        self.guard = Guard(mandate_path, log_path, signers_path, owners)
        self.store = Store(log_path)
        self.last_approver_name = ""  # The approver of the most recently answered request.
        self._unverified_loader = MandateLoader(mandate_path, None, ())
        self._verifying_loader = MandateLoader(mandate_path, signers_path, owners)
        self._request_cache: tuple[object, list[Json]] = (None, [])
        self._request_cache_lock = Lock()

    def validate_options(self) -> None:
        """Raise for an invalid path or option at start-up, before any form is filled in."""
        require_file_name(self.log_path)
        for path in (self.mandate_path, self.log_path):
            if not os.path.isdir(os.path.dirname(path) or "."):
                raise DocumentError(f"{path}: the parent directory does not exist")
        if self.signers_path:
            signatures.AllowedSigners(self.signers_path, read_file(self.signers_path))
        elif self._verifying_loader.owners:
            # Raises, because `owners` requires a signers file.
            self._verifying_loader.load_mandate()
        if self.key_path:
            read_file(os.path.expanduser(self.key_path))

    def load_status(self) -> MandateStatus:
        """Load the mandate, and check its signatures, revocation and expiry."""
        if not os.path.lexists(self.mandate_path):
            return MandateStatus("missing")
        try:
            loaded = self._unverified_loader.load_mandate()
        except DocumentError as error:
            return MandateStatus("unreadable", error=str(error))
        status = MandateStatus("active", loaded.mandate, loaded.data)
        try:
            signed = self._verifying_loader.load_mandate() if self.signers_path else loaded
            status = MandateStatus("active", signed.mandate, signed.data, signed.signed_by)
        except DocumentError as error:
            status = status._replace(state="unsigned", error=str(error), is_unsigned=True)
        try:
            inactive_state = self.store.get_inactive_status(loaded.mandate.digest)
            inactive_state = inactive_state or (
                "expired" if self.guard.is_expired(loaded.mandate) else None
            )
        except DocumentError as error:
            return status._replace(state="blocked", error=str(error))
        return status._replace(state=inactive_state) if inactive_state else status

    def compute_version(self) -> str:
        """Return a hash that changes with the files, and every minute for time-based expiry."""
        fingerprint: list[object] = [time.time() // 60]
        for path in filter(
            None,
            (
                self.mandate_path,
                self.mandate_path + SIGNATURE_SUFFIX,
                self.log_path,
                self.signers_path,
            ),
        ):
            with suppress(OSError):
                file_stat = os.stat(path)
                fingerprint.append(
                    (path, file_stat.st_ino, file_stat.st_size, file_stat.st_mtime_ns)
                )
        return sha256(ascii(fingerprint).encode()).hexdigest()[:16]

    def list_requests(self) -> list[Json]:
        """Return the last 24 hours' approval requests, newest first, cached until one changes."""
        with self._request_cache_lock:
            cache_key = self.store.get_request_version(), time.time() // 60
            if cache_key != self._request_cache[0]:
                self._request_cache = cache_key, approvals.list_requests(self.store)[::-1]
            return self._request_cache[1]

    def list_pending_requests(self, mandate_status: MandateStatus) -> list[Json]:
        """Return the pending approval requests of the active mandate."""
        if mandate_status.state != "active" or not mandate_status.mandate:
            return []
        expected = "pending", mandate_status.mandate.digest
        return [
            request
            for request in self.list_requests()
            if (request["status"], request["mandate_digest"]) == expected
        ]

    def list_open_statuses(self, mandate_status: MandateStatus) -> list[str]:
        """Return the status of each pending request and unused answer of the active mandate."""
        if mandate_status.state != "active" or not mandate_status.mandate:
            return []
        return [
            request["status"]
            for request in self.list_requests()
            if request["mandate_digest"] == mandate_status.mandate.digest
            and request["status"] in ("pending", "approved", "denied")
            and (
                "holds_until" not in request
                or units.parse_recorded_time(request["holds_until"]) > time.time()
            )
        ]

    def find_missing_key_error(self, data: bytes, base: bytes | None) -> str:
        """Return a message if saving `data` would unknowingly invalidate a signature, or ""."""
        if (
            self.key_path
            or self.signers_path
            or data == base
            or read_signatures(self.mandate_path) is None
        ):
            return ""
        return (
            "The present mandate is signed, and this change would invalidate the signature. "
            "Restart the console with --signers and --key. If no gate or hook checks "
            f"signatures, delete {self.mandate_path}{SIGNATURE_SUFFIX}"
        )

    def _require_same_keys(self, data: bytes, signature_data: bytes, base: bytes) -> None:
        """Raise DocumentError unless every key that signed `base` also signs `data`.

        Without a signers file, only those keys are known to be accepted.
        """
        old_keys = signatures.list_signing_keys(
            self.mandate_path, base, read_signatures(self.mandate_path)
        )
        if old_keys - signatures.list_signing_keys(self.mandate_path, data, signature_data):
            raise DocumentError(
                "The present mandate is signed with another key, and this change would invalidate "
                "that signature, so nothing was written. Restart the console with --signers"
            )

    def grant_mandate(self, data: bytes, base: bytes | None) -> None:
        """Replace the mandate file's content `base` (None if absent) with `data`.

        `data` is signed before the write, so a signing failure leaves the file unchanged.
        """
        mandate = parse_mandate(data, "The new mandate")
        if mandate.is_expired():
            raise DocumentError("Its last day has passed. Choose a later one")
        if inactive_state := self.store.get_inactive_status(mandate.digest):
            raise DocumentError(
                f"This very mandate was {inactive_state}. Change it, or its last day"
            )
        unlisted = find_unlisted_approvers(mandate.approvers, self.signers_path)
        if unlisted and len(unlisted) == len(mandate.approvers):
            raise DocumentError(find_approver_error(unlisted, self.signers_path))
        if error := self.find_missing_key_error(data, base):
            raise DocumentError(error)
        signature_data = self._sign_data(data, self.key_path) if self.key_path else None
        if signature_data and base and not self.signers_path:
            self._require_same_keys(data, signature_data, base)
        with filesystem.lock_for_update(self.mandate_path):
            try:
                if base is None:
                    filesystem.create_file(self.mandate_path, data)
                else:
                    filesystem.replace_file(self.mandate_path, data, expected=base)
            except filesystem.ChangedError, FileExistsError:
                raise filesystem.ChangedError(MANDATE_CHANGED_MESSAGE) from None
            if signature_data:
                signatures.add_signatures(self.mandate_path, data, signature_data)

    def _sign_data(self, data: bytes, key_path: str) -> bytes:
        """Return the signature file for `data`. A private copy is signed, to avoid a race."""
        with TemporaryDirectory() as directory:
            copy_path, signature_path = (
                Path(directory, "mandate"),
                Path(directory, "mandate" + SIGNATURE_SUFFIX),
            )
            copy_path.write_bytes(data)
            signature_path.write_bytes(read_signatures(self.mandate_path) or b"")
            signatures.sign_mandate_file(str(copy_path), key_path)
            try:
                if self.signers_path:
                    signatures.verify_mandate_file(str(copy_path), self.signers_path)
            except signatures.UnsignedError as error:
                message = f"{self.signers_path} doesn't accept the key {key_path}{error.remarks}"
                raise DocumentError(f"{message}, so nothing was written") from None
            return signature_path.read_bytes()
