"""SSH signatures on mandates and approval responses. `ssh-keygen` does all cryptography."""

from __future__ import annotations

import os
import re
import subprocess
import sys
from base64 import b64decode
from collections.abc import Iterator, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from .. import filesystem, strict_json
from ..constants import MAX_BYTES
from ..errors import DocumentError, quote_text
from ..policy.mandate_file import parse_mandate
from ..strict_json import read_file
from .signature_file import (
    REVOKED_KEYS_SUFFIX,
    SIGNATURE_SUFFIX,
    read_revoked_keys,
    read_signatures,
)

MANDATE_NAMESPACE, APPROVAL_NAMESPACE = "hanria-mandate", "hanria-approval"
_MAX_SIGNATURES = 32
_ARMOR_HEADER, _ARMOR_FOOTER = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_ARMORED_SIGNATURE_PATTERN = re.compile(f"{_ARMOR_HEADER}([^-]*){_ARMOR_FOOTER}")
_PUBLIC_KEY_PATTERN = re.compile(r"(ssh|ecdsa|sk)-\S+\s+(?P<blob>AAAA\S*)")
_DIAGNOSTIC_PATTERN = re.compile(r"signers:(\d+): ([^\r\n]+)")
_SIGNER_LINE_PATTERN = re.compile(r'^(?:"([^"\n]*)"|([^#\s]\S*))(.*)', re.MULTILINE)
_NAMESPACES_OPTION_PATTERN = re.compile(r'namespaces="([^"]*)"', re.IGNORECASE)
_MAX_DIAGNOSTICS = 3


class UnsignedError(DocumentError):
    """The files are readable, but a required signature is missing or not accepted."""

    def __init__(self, message: str, remarks: str = "") -> None:
        super().__init__(message + remarks)
        self.remarks = remarks


class AllowedSigners:
    """An allowed-signers file and its revocation list, as they were when they were read."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        lines = [line.strip() for line in _decode_file(path, data).splitlines()]
        revoked_keys = b""
        for line_number, line in enumerate(lines, 1):
            if line.lower().startswith("@revoked"):
                revoked_keys += _parse_revoked_key(path, line_number, line)
                lines[line_number - 1] = ""
            elif line.lower().startswith("@cert-authority"):
                message = "write a certificate authority as `NAME cert-authority KEY`"
                raise DocumentError(f"{path}: line {line_number}: {message}")
            elif _PUBLIC_KEY_PATTERN.match(line):
                raise DocumentError(
                    f"{path}: line {line_number}: put the signer's name before the key"
                )
            elif line and not line.startswith("#") and not _PUBLIC_KEY_PATTERN.search(line):
                message = "this is not a name followed by a public key"
                raise DocumentError(f"{path}: line {line_number}: {message}")
        self._lines = lines
        self._revocation_lists = {
            path: revoked_keys,
            path + REVOKED_KEYS_SUFFIX: _load_revocation_list(path),
        }
        self._diagnostics: dict[str, str] = {}  # ssh-keygen's diagnostics, by location.

    def find_signers(
        self, data: bytes, signature: str, namespace: str, names: Sequence[str]
    ) -> dict[str, str]:
        """Map each of `names` whose key made `signature` to the fingerprint of that key.

        If `names` is empty, use the key's first listed name, or its fingerprint for a pattern.
        """
        with TemporaryDirectory() as directory:
            signature_path = _write_text_file(directory, "s", signature)

            def run_keygen(lines: list[str], *argv: str) -> str:
                signers_path = _write_text_file(directory, "signers", "\n".join(lines) + "\n")
                result = _run_ssh_keygen(*argv, "-f", signers_path, "-s", signature_path, data=data)
                for line_number, diagnostic in _DIAGNOSTIC_PATTERN.findall(
                    result.stderr.decode(errors="replace")
                ):
                    self._diagnostics[f"line {line_number}"] = diagnostic
                return "" if result.returncode else result.stdout.decode(errors="replace")

            def verify_name(name: str) -> str | None:
                argv = "verify", "-n", namespace, "-I", name
                if not (output := run_keygen(self._lines, *argv)):
                    return None
                for path, revocation_list in self._revocation_lists.items():
                    if revocation_list:
                        Path(directory, "revoked").write_bytes(revocation_list)
                        if not run_keygen(self._lines, *argv, "-r", f"{directory}/revoked"):
                            self._diagnostics[path] = (
                                "it revokes the key, or contains an invalid entry"
                            )
                            return None
                return output.split()[-1]

            if names:
                return {name: key for name in names if (key := verify_name(name))}
            # find-principals stops at the first line with the key, so pass one line at a time.
            principals = [
                principal
                for index in _find_key_lines(self._lines, signature)
                for principal in run_keygen(
                    [""] * index + [self._lines[index]], "find-principals"
                ).splitlines()
            ]
            for principal in sorted(principals, key=_is_pattern):
                if key := verify_name(principal):
                    return {key if _is_pattern(principal) else principal: key}
            run_keygen(self._lines, "find-principals")  # Collect diagnostics for invalid lines.
            return {}

    def has_principal(self, name: str, namespace: str) -> bool:
        """Return whether some line lists a key for `name` that may sign in `namespace`."""
        for quoted_patterns, patterns, remainder in _SIGNER_LINE_PATTERN.findall(
            "\n".join(self._lines)
        ):
            option = _NAMESPACES_OPTION_PATTERN.search(_PUBLIC_KEY_PATTERN.split(remainder)[0])
            if _matches_patterns(name, quoted_patterns or patterns) and (
                not option or _matches_patterns(namespace, option[1])
            ):
                return True
        return False

    def format_remarks(self) -> str:
        """Return why `ssh-keygen` skipped some lines, as a parenthesized suffix, or ""."""
        diagnostics = [f"{location}: {text}" for location, text in self._diagnostics.items()][
            :_MAX_DIAGNOSTICS
        ]
        if any("unknown key option" in diagnostic for diagnostic in diagnostics):
            diagnostics.append(
                "put a name with a space in double quotes; valid-before needs OpenSSH 8.7"
            )
        return f" ({'; '.join(diagnostics)})" if diagnostics else ""


def _is_pattern(principal: str) -> bool:
    return principal.startswith("!") or "*" in principal or "?" in principal


def _find_key_lines(lines: list[str], signature: str) -> Iterator[int]:
    """Yield the indexes of lines whose key is in `signature`, as its signer or its authority."""
    signature_blob = _decode_base64("".join(signature.splitlines()[1:-1]))
    for index, line in enumerate(lines):
        key_blobs = [_decode_base64(match["blob"]) for match in _PUBLIC_KEY_PATTERN.finditer(line)]
        if any(blob and blob in signature_blob for blob in key_blobs):
            yield index


def _decode_base64(text: str) -> bytes:
    try:
        return b64decode(text)
    except ValueError:
        return b""


def _parse_revoked_key(path: str, line_number: int, line: str) -> bytes:
    match = _PUBLIC_KEY_PATTERN.search(line)
    if not (match and _decode_base64(match["blob"])):
        raise DocumentError(f"{path}: line {line_number}: expected a public key to revoke")
    return f"{match[0]}\n".encode()


def _load_revocation_list(signers_path: str) -> bytes:
    """Return the revocation list of `signers_path`: a binary KRL, or one public key per line."""
    path, data = signers_path + REVOKED_KEYS_SUFFIX, read_revoked_keys(signers_path)
    if data.startswith(b"SSHKRL") and len(data) <= MAX_BYTES:
        return data
    return b"".join(
        _parse_revoked_key(path, line_number, line)
        for line_number, line in enumerate(_decode_file(path, data).splitlines(), 1)
        if line.strip() and not line.lstrip().startswith("#")
    )


def _find_owner_without_key(keys_by_owner: dict[str, list[str]]) -> str | None:
    """Return an owner that bipartite matching cannot assign a distinct key, or None."""
    owner_by_key: dict[str, str] = {}

    def assign_key(owner: str, visited_keys: set[str]) -> bool:
        for key in keys_by_owner[owner]:
            if key not in visited_keys:
                visited_keys.add(key)
                if key not in owner_by_key or assign_key(owner_by_key[key], visited_keys):
                    owner_by_key[key] = owner
                    return True
        return False

    return next((owner for owner in keys_by_owner if not assign_key(owner, set())), None)


def verify_mandate_bytes(
    mandate_path: str,
    data: bytes,
    signature_data: bytes | None,
    signers: AllowedSigners,
    owners: Sequence[str],
) -> list[str]:
    """Return the signers of `data`. Raise UnsignedError if none, or if an owner is missing."""
    signatures = _parse_signatures(mandate_path + SIGNATURE_SUFFIX, signature_data)
    if not signatures:
        problem = "there is no" if signature_data is None else "there is no complete signature in"
        raise UnsignedError(
            f"{mandate_path} is not signed: {problem} {mandate_path}{SIGNATURE_SUFFIX}"
        )
    keys_by_name: dict[str, list[str]] = {}
    for signature in signatures:
        for name, key in signers.find_signers(data, signature, MANDATE_NAMESPACE, owners).items():
            keys_by_name.setdefault(name, []).append(key)
    names = list(keys_by_name)
    if not names and not any(_identify_signing_key(data, signature) for signature in signatures):
        raise UnsignedError(
            f"{mandate_path} has changed since it was signed (line endings count too), or its "
            f"signature is damaged or not in the namespace {MANDATE_NAMESPACE}. Read it, and sign "
            "it again"
        )
    if missing := [quote_text(owner) for owner in owners if owner not in names]:
        missing_names = " and ".join(missing)
        message = (
            f"{mandate_path} lacks a signature from {missing_names} that {signers.path} accepts"
        )
        raise UnsignedError(message, signers.format_remarks())
    if not names:
        message = f"{mandate_path} is signed, but with no key that {signers.path} now accepts"
        raise UnsignedError(message, signers.format_remarks())
    if owners and (owner := _find_owner_without_key(keys_by_name)):
        message = f"{mandate_path} lacks a separate signature from {quote_text(owner)}"
        raise UnsignedError(f"{message}: each owner must sign with a different key")
    return names


def verify_mandate_file(mandate_path: str, signers: str, owners: Sequence[str] = ()) -> list[str]:
    """Read the mandate, its signatures and the file `signers`, and call `verify_mandate_bytes`."""
    allowed_signers = AllowedSigners(signers, read_file(signers))
    return verify_mandate_bytes(
        mandate_path,
        read_file(mandate_path),
        read_signatures(mandate_path),
        allowed_signers,
        owners,
    )


def sign_mandate_file(mandate_path: str, key: str, now: datetime | None = None) -> dict[str, Any]:
    """Add a signature to a mandate's signature file, and drop those that no longer match."""
    data, signature_path = read_file(mandate_path), mandate_path + SIGNATURE_SUFFIX
    mandate = parse_mandate(data, mandate_path)
    if not mandate.not_valid_after:
        raise DocumentError(f"{mandate_path} has no expiry. Set not_valid_after, and then sign it")
    if mandate.is_expired(now):
        raise DocumentError(f"{mandate_path} has expired. Renew it, and then sign it")
    # Reject an invalid signature file before ssh-keygen prompts for a passphrase.
    _parse_signatures(signature_path, read_signatures(mandate_path))
    # Sign before `add_signatures` takes the lock, since ssh-keygen may wait for a passphrase.
    new_signature = create_signature(data, key, MANDATE_NAMESPACE)
    signature_count, dropped_count = add_signatures(mandate_path, data, new_signature.encode())
    return {
        "status": "signed",
        "file": signature_path,
        "mandate_digest": mandate.digest,
        "signatures": signature_count,
        "dropped": dropped_count,
    }


def add_signatures(mandate_path: str, data: bytes, signature_data: bytes) -> tuple[int, int]:
    """Merge signatures of `data` into the signature file. Return the kept and dropped counts.

    Raise ChangedError if the content of `mandate_path` is no longer `data`.
    """
    signature_path = mandate_path + SIGNATURE_SUFFIX
    with filesystem.lock_for_update(mandate_path):
        if read_file(mandate_path) != data:
            message = f"{mandate_path} changed during signing, so no signature was added"
            raise filesystem.ChangedError(f"{message}. Read it, and sign it again")
        merged = _parse_signatures(
            signature_path, read_signatures(mandate_path)
        ) + _parse_signatures(signature_path, signature_data)
        keyed_signatures = [
            (_identify_signing_key(data, signature), signature) for signature in merged
        ]
        valid_signatures = {key_id: signature for key_id, signature in keyed_signatures if key_id}
        if len(valid_signatures) > _MAX_SIGNATURES:
            raise DocumentError(f"{signature_path} already has {_MAX_SIGNATURES} signatures")
        filesystem.write_file(signature_path, "".join(valid_signatures.values()).encode())
    return len(valid_signatures), sum(not key_id for key_id, _ in keyed_signatures)


def create_signature(data: bytes, key: str, namespace: str) -> str:
    """Sign `data` in `namespace` with the key file `key`, and return the armored signature."""
    path = os.path.expanduser(key)
    if not os.path.exists(path):  # ssh-keygen's own error would name a public key.
        raise DocumentError(f"{key}: there is no such key file")
    # Sign a temporary file: stdin stays free for a passphrase, and no old signature file exists.
    with TemporaryDirectory() as directory:
        message_path = Path(directory, "message")
        message_path.write_bytes(data)
        is_interactive = bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())
        argv = "sign", "-q", "-f", path, "-n", namespace, str(message_path)
        result = _run_ssh_keygen(*argv, is_interactive=is_interactive)
        if result.returncode:
            stderr_lines = (result.stderr or b"").decode(errors="replace").strip().splitlines()
            raise DocumentError(
                ": ".join([f"ssh-keygen could not sign with {key}", *stderr_lines[-2:]])
            )
        return Path(directory, "message.sig").read_text("ascii")


def list_signing_keys(mandate_path: str, data: bytes, signature_data: bytes | None) -> set[bytes]:
    """Return an identifier for the key of each signature that is valid for `data`."""
    parsed = _parse_signatures(mandate_path + SIGNATURE_SUFFIX, signature_data)
    return {key for signature in parsed if (key := _identify_signing_key(data, signature))}


def _matches_patterns(name: str, pattern_list: str) -> bool:
    """Match an OpenSSH pattern list. `ssh-keygen -Y match-principals` needs OpenSSH 8.9."""
    negation_flags = {
        pattern.startswith("!")
        for pattern in pattern_list.split(",")
        if fnmatchcase(name, pattern.removeprefix("!").replace("[", "[[]"))
    }
    return negation_flags == {False}


def _identify_signing_key(data: bytes, signature: str) -> bytes | None:
    """Return an identifier of the key if `signature` is valid for `data`, whoever signed it."""
    with TemporaryDirectory() as directory:
        signature_path = _write_text_file(directory, "s", signature)
        result = _run_ssh_keygen(
            "check-novalidate", "-n", MANDATE_NAMESPACE, "-s", signature_path, data=data
        )
    return None if result.returncode else result.stdout


def _parse_signatures(path: str, data: bytes | None) -> list[str]:
    """Return the distinct armored signatures in `data`, with normalized whitespace."""
    bodies = dict.fromkeys(
        "\n".join(body.split())
        for body in _ARMORED_SIGNATURE_PATTERN.findall(_decode_file(path, data))
    )
    if len(bodies) > _MAX_SIGNATURES:
        raise DocumentError(f"{path} has more than {_MAX_SIGNATURES} signatures")
    return [f"{_ARMOR_HEADER}\n{body}\n{_ARMOR_FOOTER}\n" for body in bodies]


def _decode_file(path: str, data: bytes | None) -> str:
    try:
        if data and len(data) > MAX_BYTES:
            raise DocumentError(f"it is larger than {MAX_BYTES:,} bytes")
        return strict_json.decode_text(data or b"")
    except DocumentError as error:
        raise DocumentError(f"{path}: {error}") from None


def _write_text_file(directory: str, name: str, text: str) -> str:
    Path(directory, name).write_bytes(text.encode())
    return os.path.join(directory, name)


def _run_ssh_keygen(
    *argv: str, data: bytes = b"", is_interactive: bool = False
) -> subprocess.CompletedProcess[bytes]:
    command = ["ssh-keygen", "-Y", *argv]
    try:
        if is_interactive:  # ssh-keygen may prompt for a passphrase or a security key.
            return subprocess.run(command, stdout=subprocess.PIPE, check=False)
        return subprocess.run(command, input=data, capture_output=True, check=False)
    except FileNotFoundError:
        message = "Signatures need ssh-keygen (OpenSSH 8.2 or later), which is not on PATH"
        raise DocumentError(f"{message}. Install the OpenSSH client") from None
