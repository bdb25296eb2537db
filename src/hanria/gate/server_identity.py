"""Identify the gate's server from its configuration, never from the name that it reports."""

import json
import os
import shlex
from collections.abc import Sequence
from hashlib import pbkdf2_hmac, sha256
from typing import cast
from urllib.parse import urlsplit

from hanria.skill.credentials import scanner as credentials
from hanria.skill.errors import UsageError
from hanria.skill.guard.call import ServerIdentity

_MAX_NAME_LENGTH = 100
_KEY_ITERATIONS = 100_000


def identify_server(name: str | None, command: Sequence[str], url: str | None) -> ServerIdentity:
    """Build the identity of the server that `command` starts, or of the one at `url`.

    Without `name`, the digest also covers this process's environment and working directory,
    since either may select the system that the server acts on.
    """
    if name is not None:
        validate_server_name(name)
    scope = name or [sorted(os.environ.items()), None if url else os.getcwd()]
    digest = sha256(json.dumps([url or list(command), scope]).encode()).hexdigest()
    if url:
        parts = urlsplit(url)
        summary = f"{parts.scheme}://{parts.netloc}"
        description = summary + _mask_credentials([parts.path])[0] + "?…" * bool(parts.query)
    else:
        arguments = _mask_credentials(command)
        summary, description = os.path.basename(arguments[0]), shlex.join(arguments)
    prefix = f"{name}: " if name else ""
    key = _derive_key(name, [url] if url else command)
    return ServerIdentity(digest, prefix + summary, prefix + description, name, key)


def _derive_key(name: str | None, arguments: Sequence[str]) -> str:
    """Return the server's key in the log: a hash, since the log's HMAC key may be lost.

    A slow, truncated hash limits guessing of a secret in `arguments`.
    """
    data = json.dumps([name, list(arguments)]).encode()
    return pbkdf2_hmac("sha256", data, b"hanria-server-v1", _KEY_ITERATIONS, 6).hex()


def validate_server_name(name: str) -> None:
    """Raise UsageError unless `name` can be shown and logged."""
    if not name.strip() or not name.isprintable() or len(name) > _MAX_NAME_LENGTH:
        raise UsageError(f"--server requires 1 to {_MAX_NAME_LENGTH} printable characters")
    if _mask_credentials([name]) != [name]:
        raise UsageError("--server looks like a credential, and would be logged")


def _mask_credentials(values: Sequence[str]) -> list[str]:
    encodable_values = [value.encode(errors="replace").decode() for value in values]
    return cast(list[str], credentials.mask_credentials(encodable_values))
