"""The build cache on disk, authenticated with a per-user key.

Unpickling runs code, and a cloned site can contain a cache file. So a payload is returned only
if its HMAC verifies under a key that is stored outside the site.
"""

import hmac
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from factsite.core.diagnostics import SourceError
from factsite.core.filesystem import lock_for_update, read_bytes, write_file

CACHE_FILE = ".cache/build.pickle"
_KEY_FILE = "cache.key"
_KEY_BYTES = _SIGNATURE_BYTES = 32
_MAX_CACHE_BYTES = 2**31


class CacheFile:
    """The cache file under the resolved `root`. I/O errors are ignored: the cache is optional."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def read_payload(self, inputs_hash: bytes) -> memoryview | None:
        """Return the payload if this user wrote it for `inputs_hash`, and it is intact."""
        with suppress(SourceError):
            data = memoryview(read_bytes(self._root, CACHE_FILE, _MAX_CACHE_BYTES))
            signature, payload = data[:_SIGNATURE_BYTES], data[_SIGNATURE_BYTES:]
            expected = self._sign_payload(inputs_hash, payload)
            if expected and hmac.compare_digest(signature, expected):
                return payload
        return None

    def write_payload(self, inputs_hash: bytes, payload: bytes) -> None:
        """Atomically replace the file, unless a symlink would redirect the write."""
        path = self._root / CACHE_FILE
        if path.resolve() == path and (signature := self._sign_payload(inputs_hash, payload)):
            with suppress(SourceError):
                write_file(self._root, CACHE_FILE, signature + payload)

    def _sign_payload(self, inputs_hash: bytes, payload: bytes | memoryview) -> bytes | None:
        if self._user_key is None:
            return None
        signer = hmac.new(self._user_key, inputs_hash, "sha256")
        signer.update(payload)
        return signer.digest()

    @cached_property
    def _user_key(self) -> bytes | None:
        """The HMAC key, created on first use. None if unavailable, not private or in the site."""
        with suppress(SourceError, RuntimeError):  # RuntimeError: there is no home directory.
            cache_home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
            directory = Path(cache_home, "hanria-site")
            if not directory.is_absolute() or directory.resolve().is_relative_to(self._root):
                return None
            with lock_for_update(directory, _KEY_FILE) as path:
                if not path.exists():
                    write_file(directory, _KEY_FILE, os.urandom(_KEY_BYTES), mode=0o600)
                key, is_private = path.read_bytes(), not path.stat().st_mode & 0o077
            if is_private and len(key) == _KEY_BYTES:
                return key
        return None
