"""Builds, adds and removes the hook's entries in a host's settings file."""

from __future__ import annotations

import json
import os
import re
import shlex
import sys
from contextlib import suppress
from typing import Any

from ... import strict_json
from ...errors import DocumentError
from ...filesystem import lock_for_update, write_file
from ..hosts import HOSTS
from ..options import HookOptions

JsonObject = dict[str, Any]
TIMEOUT_SECONDS = 30
# Hosts run the tool after any exit code except 2, such as when Python is missing. Codex and Gemini
# CLI also run it after exit code 2 with empty stderr.
_BLOCK_ON_FAILURE = " || sh -c 'echo The hook declined this call. >&2; exit 2'"
_POWERSHELL_BLOCK_ON_FAILURE = (
    "{ [Console]::Error.WriteLine('The hook declined this call.'); exit 2 }"
)
_HOOK_COMMAND_PATTERN = re.compile(
    r"""hanria(?:\.py|\.exe)?['"]* ['"]?hook['"]? (?:.* )?['"]?--mandate\b"""
)


def build_hook_command(options: HookOptions) -> list[str]:
    """Return the argv that runs the hook with `options`, from any working directory."""
    script = os.path.abspath(sys.argv[0])
    # -I ignores PYTHONPATH and similar variables. The bundle needs no packages, so it uses the base
    # interpreter instead of a virtual environment that the agent may rebuild.
    argv = [sys.executable, "-I", script]
    if script.endswith(".py"):
        argv = [os.path.realpath(sys.executable), "-I", "-S", script]
    elif os.name == "nt":
        argv = [script]
    return [*argv, "hook", *options.build_argv()]


def build_host_settings(
    host: str, argv: list[str], *, windows: bool = os.name == "nt"
) -> JsonObject:
    """Return a settings document for `host` that contains only the hook's entries."""
    entry: JsonObject = {"type": "command", "command": shlex.join(argv) + _BLOCK_ON_FAILURE}
    if windows and host == "claude":
        entry |= {"command": argv[0], "args": argv[1:]}  # With `args`, no shell is used.
    elif windows:
        quoted_argv = " ".join("'{}'".format(argument.replace("'", "''")) for argument in argv)
        entry["command"] = f"& {quoted_argv}; if (-not $?) {_POWERSHELL_BLOCK_ON_FAILURE}"
    entry["timeout"] = TIMEOUT_SECONDS * (1000 if host == "gemini" else 1)
    event = HOSTS[host].event
    if host == "cursor":
        return {"version": 1, "hooks": {event: [entry | {"failClosed": True}]}}
    entries = {event: entry | ({"onFailure": "block"} if host == "claude" else {})}
    if "--log" in argv and "--unattended" not in argv:
        after_argv = [*argv, "--after"]
        command_fields = (
            {"args": after_argv[1:]} if windows else {"command": shlex.join(after_argv)}
        )
        entries |= dict.fromkeys(HOSTS[host].after_events, entry | command_fields)
    return {"hooks": {name: [{"matcher": "*", "hooks": [entries[name]]}] for name in entries}}


def install_hook(path: str, host: str, argv: list[str]) -> bool:
    """Add the hook to the settings file `path`. Return whether it replaced an installed one."""
    os.makedirs(os.path.dirname(os.path.abspath(path)), exist_ok=True)
    with lock_for_update(path):
        settings, text = _read_settings(path, host)
        was_installed = _remove_hook(settings, host)
        hook_settings = build_host_settings(host, argv)
        for event, groups in hook_settings.pop("hooks").items():
            settings.setdefault("hooks", {}).setdefault(event, []).extend(groups)
        for name, value in hook_settings.items():
            settings.setdefault(name, value)
        _write_settings(path, settings, text)
    return was_installed


def uninstall_hook(path: str, host: str) -> bool:
    """Remove the hook from `path`, and any container left empty. Return whether it existed."""
    if not os.path.exists(path):
        return False
    with lock_for_update(path):
        settings, text = _read_settings(path, host)
        if not _remove_hook(settings, host):
            return False
        if not settings["hooks"]:
            del settings["hooks"]
        if settings not in ({}, {"version": 1}) or os.path.islink(path):
            _write_settings(path, settings, text)
        else:
            os.remove(path)
            if path.endswith(HOSTS[host].settings):
                with suppress(OSError):  # The directory is not empty.
                    os.rmdir(os.path.dirname(path))
    return True


def read_installed_options(path: str, host: str) -> list[str] | None:
    """Return the arguments after `hook` in the installed command, or None if there is none."""
    for group in _read_settings(path, host)[0].get("hooks", {}).get(HOSTS[host].event, []):
        for entry in filter(_is_hanria_entry, [group, *_list_group_entries(group)]):
            argv = entry.get("args") or shlex.split(
                entry["command"].removesuffix(_BLOCK_ON_FAILURE)
            )
            return list(argv[argv.index("hook") + 1 :])
    return None


def _list_events(host: str) -> tuple[str, ...]:
    return HOSTS[host].event, *HOSTS[host].after_events


def _read_settings(path: str, host: str) -> tuple[JsonObject, str]:
    """Return the validated settings and their source text. A missing file is empty."""
    try:
        data = strict_json.read_bytes(path) if os.path.exists(path) else b""
        text = strict_json.decode_text(data)
        settings = strict_json.parse_json(data) if text.strip() else {}
    except DocumentError as error:
        hint = "Correct it, or merge the output of `hook config` manually"
        raise DocumentError(f"{path} was not modified: {error}. {hint}") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(settings, dict) or not isinstance(hooks, dict):
        raise DocumentError(f"{path} was not modified: its root and `hooks` must be JSON objects")
    for event in _list_events(host):
        if not isinstance(hooks.get(event, []), list):
            raise DocumentError(f"{path} was not modified: its `hooks.{event}` must be a list")
    return settings, text


def _write_settings(path: str, settings: JsonObject, original_text: str) -> None:
    """Write `settings` with the indentation and line endings of `original_text`."""
    indent = re.search(r"\n([ \t]+)\S", original_text)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    data = text.replace("\n", "\r\n" if "\r\n" in original_text else "\n")
    write_file(path, data.encode(errors="backslashreplace"))


def _remove_hook(settings: JsonObject, host: str) -> bool:
    """Remove the hook's entries and any event left empty. Return whether there were any."""
    hooks, was_removed = settings.get("hooks", {}), False
    for event in _list_events(host):
        if _remove_entries(hooks.get(event, [])):
            was_removed = True
            if not hooks[event]:
                del hooks[event]
    return was_removed


def _remove_entries(groups: list[Any]) -> bool:
    was_removed = False
    for group in list(groups):
        hook_entries = list(filter(_is_hanria_entry, _list_group_entries(group)))
        for entry in hook_entries:
            group["hooks"].remove(entry)
        if _is_hanria_entry(group) or (hook_entries and not group["hooks"]):
            groups.remove(group)
        was_removed = was_removed or bool(hook_entries) or _is_hanria_entry(group)
    return was_removed


def _list_group_entries(group: object) -> list[Any]:
    entries = group.get("hooks") if isinstance(group, dict) else None
    return entries if isinstance(entries, list) else []


def _is_hanria_entry(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    argv = [entry.get("command"), *(entry["args"] if isinstance(entry.get("args"), list) else ())]
    return bool(_HOOK_COMMAND_PATTERN.search(" ".join(map(str, argv))))
