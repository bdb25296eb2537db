"""Detection of a local runtime's Unix socket. It connects, and sends no data."""

from __future__ import annotations

import os
import socket

EXIT_CODES = {"present": 0, "absent": 1, "error": 2}
_DEFAULT_SOCKET_PATHS = ("~/.hanria/run/hanria.sock", "/run/hanria/hanria.sock")
_CONNECT_TIMEOUT_SECONDS = 2
_ADVICE_BY_STATUS = {
    "present": "Something answers there, which doesn't show that it is a HANRIA runtime or that "
    "it can stop an action. Tell the operator, and go on checking each action.",
    "absent": "No runtime was found. Check each action with check_action.py. Its answer is "
    "advice, and stops nothing.",
    "error": "The path exists, but nothing answers there. Stop and tell the operator.",
}


def detect_runtime() -> dict[str, str]:
    """Return the result of `detect_runtime.py`, whose status is "present", "absent" or "error"."""
    configured_path = os.environ.get("HANRIA_SOCKET")
    paths = (
        [configured_path]
        if configured_path
        else [os.path.expanduser(path) for path in _DEFAULT_SOCKET_PATHS]
    )
    existing_paths = [path for path in paths if os.path.lexists(path)]
    if not existing_paths:
        return {"status": "absent", "advice": _ADVICE_BY_STATUS["absent"]}
    listening_path = next(filter(_is_listening, existing_paths), None)
    status = "present" if listening_path else "error"
    return {
        "status": status,
        "socket": listening_path or existing_paths[0],
        "advice": _ADVICE_BY_STATUS[status],
    }


def _is_listening(path: str) -> bool:
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(_CONNECT_TIMEOUT_SECONDS)
            connection.connect(path)
    except (OSError, AttributeError):  # Windows has no AF_UNIX
        return False
    return True
