"""Run the `--notify` command for a new approval request. Used by the hook and the gate."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess

from ..errors import UsageError
from .call import Ruling

TIMEOUT_SECONDS = 10  # Shorter than the host's timeout for the hook.


def resolve_notify_command(command: str) -> str:
    """Return `command` with an absolute program path. Raise UsageError if it can't be run."""
    program, *arguments = _split_command(command)
    if not (path := shutil.which(os.path.expanduser(program))):
        raise UsageError("The first word of --notify is not an executable")
    return shlex.join([os.path.abspath(path), *arguments])


def send_notification(command: str, ruling: Ruling, server: str | None, tool: str) -> str | None:
    """Run `command` with the request that `ruling` opened on stdin. Return any error message."""
    fields = {"id": ruling.approval, "server": server, "tool": tool}
    data = json.dumps(fields | {"reason": ruling.new_request_reason}) + "\n"
    try:
        # Discard the output: it would corrupt the protocol on stdout, and a host would wait for an
        # inherited pipe to close.
        exit_code = subprocess.run(
            _split_command(command),
            input=data.encode(),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=TIMEOUT_SECONDS,
            check=False,
        ).returncode
        if not exit_code:
            return None
        cause = f"exited with code {exit_code}"
    except subprocess.TimeoutExpired:
        cause = f"was killed after {TIMEOUT_SECONDS} seconds"
    except OSError as error:
        cause = f"can't be started ({error.strerror})"
    except UsageError:
        cause = "can't be parsed"
    return f"The --notify command {cause}. Request {ruling.approval} is still pending."


def _split_command(command: str) -> list[str]:
    try:
        argv = shlex.split(command)
    except ValueError:
        raise UsageError("--notify has an unclosed quote or a trailing backslash") from None
    if not argv:
        raise UsageError("--notify requires a command")
    return argv
