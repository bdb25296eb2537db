"""The receipt key file: PEM blocks, with the signing key first and retired keys after it."""

import base64
import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from hanria.skill import filesystem
from hanria.skill.strict_json import encode_canonical_json

_MAX_FILE_BYTES = 2**20
_PEM_ENCODING = serialization.Encoding.PEM


class KeyFileError(Exception):
    """The key file is unusable. The message has its path and the cause, and no key material."""


@dataclass(frozen=True)
class KeyRing:
    """The signing key, and the retired public keys that still verify receipts."""

    signing_key: Ed25519PrivateKey
    retired_keys: Sequence[Ed25519PublicKey] = ()

    @cached_property
    def kid(self) -> str:
        """The signing key's JWK thumbprint."""
        return _build_jwk(self.signing_key.public_key())["kid"]

    @property
    def public(self) -> list[Ed25519PublicKey]:
        """Every public key, with the signing key's first."""
        return [self.signing_key.public_key(), *self.retired_keys]

    def encode_pem(self) -> bytes:
        """Serialize the ring in the key file's format."""
        private_format = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        public_format = serialization.PublicFormat.SubjectPublicKeyInfo
        retired_keys = (key.public_bytes(_PEM_ENCODING, public_format) for key in self.retired_keys)
        return self.signing_key.private_bytes(_PEM_ENCODING, *private_format) + b"".join(
            retired_keys
        )


def encode_base64url(data: bytes) -> str:
    """Encode `data` as base64url without padding."""
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()


def build_jwks(*key_rings: KeyRing) -> dict[str, list[dict[str, str]]]:
    """Return a JWKS with the distinct public keys of `key_rings`."""
    keys = (_build_jwk(key) for key_ring in key_rings for key in key_ring.public)
    return {"keys": list({key["kid"]: key for key in keys}.values())}


def _build_jwk(key: Ed25519PublicKey) -> dict[str, str]:
    members = {"kty": "OKP", "crv": "Ed25519", "x": encode_base64url(key.public_bytes_raw())}
    thumbprint = hashlib.sha256(encode_canonical_json(members).encode()).digest()  # RFC 7638
    return members | {"kid": encode_base64url(thumbprint), "use": "sig", "alg": "EdDSA"}


def load_key_ring(path: Path) -> KeyRing:
    """Parse the key file at `path`. Raise KeyFileError if it is unreadable or invalid."""
    try:
        with open(path, "rb") as stream:
            data = stream.read(_MAX_FILE_BYTES + 1)
    except OSError as error:
        raise KeyFileError(f"{path}: The key file can't be read: {error.strerror}.") from None
    if len(data) > _MAX_FILE_BYTES:
        raise KeyFileError(f"{path}: The key file exceeds {_MAX_FILE_BYTES} bytes.")
    blocks = re.finditer(rb"(?s)-----BEGIN .*?(?=-----BEGIN |\Z)", data)
    keys = [_parse_pem_block(path, block) for block in blocks]
    if not keys or not isinstance(keys[0], Ed25519PrivateKey):
        hint = "To generate a key, pass a path that does not exist."
        raise KeyFileError(f"{path}:1: Expected a PEM private key. {hint}")
    retired_keys = [
        key if isinstance(key, Ed25519PublicKey) else key.public_key() for key in keys[1:]
    ]
    return KeyRing(keys[0], retired_keys)


def _parse_pem_block(path: Path, block: re.Match[bytes]) -> Ed25519PrivateKey | Ed25519PublicKey:
    key: object
    try:
        if block[0].startswith(b"-----BEGIN PUBLIC"):
            key = serialization.load_pem_public_key(block[0])
        else:
            key = serialization.load_pem_private_key(block[0], password=None)
    except ValueError, TypeError, UnsupportedAlgorithm:
        key = None
    if isinstance(key, Ed25519PrivateKey | Ed25519PublicKey):
        return key
    line = block.string.count(b"\n", 0, block.start()) + 1
    raise KeyFileError(f"{path}:{line}: Expected a complete, unencrypted Ed25519 key in PEM.")


def load_or_create_key_ring(path: Path) -> KeyRing:
    """Load `path`, creating it if absent. Concurrent callers all load the same key."""
    if not os.path.lexists(path):
        with _convert_write_errors(path):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with suppress(FileExistsError):
                key_ring = KeyRing(Ed25519PrivateKey.generate())
                filesystem.create_file(path, key_ring.encode_pem(), private=True)
    return load_key_ring(path)


def rotate_key_ring(path: Path) -> KeyRing:
    """Generate a new signing key, and retain only the public key of the previous one."""
    # Load first, so that a missing file is reported as a read error and not as a lock error.
    load_key_ring(path)
    with _convert_write_errors(path), filesystem.lock_for_update(path):
        key_ring = KeyRing(Ed25519PrivateKey.generate(), load_key_ring(path).public)
        filesystem.write_file(path, key_ring.encode_pem(), private=True)
    return key_ring


@contextmanager
def _convert_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"The key file can't be written: {error.strerror}."
        raise KeyFileError(f"{path}: {message} Pass another path to --key.") from None
