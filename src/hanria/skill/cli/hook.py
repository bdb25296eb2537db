"""The `hook` command and its subcommands. `hook_permits.py` implements `permit` and `suggest`."""

from __future__ import annotations

import json
import os
import sys
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Container
from hashlib import sha256
from pathlib import Path
from typing import Any

from ..constants import EXIT_CODES
from ..errors import DocumentError, UsageError
from ..filesystem import lock_for_update
from ..guard.guard import Guard
from ..guard.notification import resolve_notify_command
from ..hook.hosts import HOSTS
from ..hook.main import block_call, decide_tool_call, run_hook
from ..hook.messages import format_reason
from ..hook.options import DEFAULT_MANDATE, OPTIONS, HookOptions, parse_installed_options
from ..hook.setup import codex_config, settings
from ..hook.setup.git_exclude import update_git_exclude
from ..hook.tool_calls import ToolCall
from ..policy.action import Operation
from ..policy.mandate import Mandate
from ..terminal import format_columns
from . import hook_permits
from .output import CommandResult, add_command

_NEXT_STEPS = {
    "claude": "Restart Claude Code in this directory.",
    "codex": "Start Codex in this directory, and trust the hook under /hooks to enable it.",
    "gemini": "Restart Gemini CLI in this directory, and trust the directory to enable the hook.",
    "cursor": "Reopen this directory in Cursor.",
}


def add_commands(commands: Any) -> None:
    """Register `hook` and its subcommands with the subparsers action `commands`."""
    hook_parser = commands.add_parser("hook", help="check a coding agent's tool calls")
    hook_parser.description = "Without a COMMAND, read one tool call on stdin and respond to it."
    hook_parser.set_defaults(run=_run_hook_command)
    option_names = {option.name for option in OPTIONS}
    _add_options(hook_parser, option_names)
    subparsers = hook_parser.add_subparsers(metavar="COMMAND")
    for name, handler, description in (
        ("install", _run_install, "add the hook to the host's settings"),
        ("uninstall", _run_uninstall, "remove the hook from the host's settings"),
        ("explain", _run_explain, "show a shell command's operations and the decision"),
        ("permit", _run_permit, "add the narrowest clauses that let a shell command pass"),
        ("suggest", _run_suggest, "offer permits for the calls that you allow most often"),
        ("config", _run_config, "print the settings, to merge manually"),
    ):
        parser = add_command(subparsers, name, handler, description)
        if name in ("permit", "suggest"):
            _add_options(parser, {"mandate", "log", "signers", "owner", "host"})
            hook_permits.add_arguments(parser, takes_line=name == "permit")
        else:
            _add_options(parser, {"host"} if name == "uninstall" else option_names - {"after"})
        if name != "config":
            parser.add_argument("--settings", metavar="FILE", help="default: the project's file")
        if name == "explain":
            parser.add_argument("line", nargs="+", metavar="COMMAND", help="a quoted shell command")


def _add_options(parser: ArgumentParser, names: Container[str]) -> None:
    """Add the options in `names`. Absent ones stay unset, so they may precede a subcommand."""
    for option in OPTIONS:
        if option.name not in names:
            continue
        keywords: dict[str, Any] = {"action": "store_true"}
        if option.metavar:
            action = "append" if option.is_repeatable else "store"
            keywords = {"action": action, "metavar": option.metavar, "choices": option.choices}
        parser.add_argument(f"--{option.name}", help=option.help, default=SUPPRESS, **keywords)


def _merge_options(args: Namespace, defaults: HookOptions | None = None) -> HookOptions:
    """Return `defaults`, updated with the options that are set in `args`."""
    options = defaults or HookOptions()
    for option in OPTIONS:
        if option.name in args:
            setattr(options, option.name, getattr(args, option.name))
    options.mandate = options.mandate or DEFAULT_MANDATE
    if options.allow and options.host != "claude":
        raise UsageError("--allow requires --host claude: no other host lets a hook skip a prompt")
    return options


def _merge_installed_options(args: Namespace) -> tuple[str, HookOptions]:
    """Return the settings path, and `args` merged over the installed hook's non-flag options.

    Otherwise reinstalling would drop the signers, and reset the budgets by starting a new log.
    """
    host = _merge_options(args).host
    settings_path = args.settings or HOSTS[host].settings
    installed_argv = settings.read_installed_options(settings_path, host) or []
    installed_options = parse_installed_options(installed_argv) or HookOptions()
    installed_options.allow = installed_options.unattended = False
    options = _merge_options(args, installed_options)
    if not os.path.exists(options.mandate):
        hint = "Change to the project's root directory, or create it with `init coding-agent`"
        raise DocumentError(f"The mandate {options.mandate} doesn't exist. {hint}")
    return settings_path, options


def _run_hook_command(args: Namespace) -> int:
    if not vars(args).get("mandate"):
        return block_call("error: The hook needs --mandate FILE.", "See `hook --help`.")
    return run_hook(_merge_options(args), args.clock)


def _run_config(args: Namespace) -> CommandResult:
    options = _merge_options(args)
    options.notify = options.notify and resolve_notify_command(options.notify)
    document = settings.build_host_settings(options.host, settings.build_hook_command(options))
    return CommandResult(document, json.dumps(document, indent=2).splitlines())


def _run_install(args: Namespace) -> CommandResult:
    with lock_for_update(DEFAULT_MANDATE):  # Serializes installations in this directory.
        return _install_locked(args)


def _install_locked(args: Namespace) -> CommandResult:
    settings_path, options = _merge_installed_options(args)
    if (mandate := options.create_guard().load_mandate()).is_expired(args.clock):
        raise DocumentError(f"{options.mandate} has expired. Extend it with `renew`")
    options.notify = options.notify and resolve_notify_command(options.notify)
    options.log = options.log or _get_default_log_path()
    os.makedirs(os.path.dirname(os.path.abspath(options.log)), mode=0o700, exist_ok=True)
    is_bundle = sys.argv[0].endswith(".py")
    bundle_paths = [str(Path(sys.argv[0]).resolve().parents[1])] if is_bundle else []
    config_paths = [codex_config.get_config_path(settings_path)] if options.host == "codex" else []
    guard_paths = options.create_guard().list_protected_paths()
    # Exclude the files before installing: `git stash -u` would remove an unignored hook's files.
    exclude_path = update_git_exclude(
        options.host, [settings_path, *config_paths, *bundle_paths, *guard_paths]
    )
    tty_lines = list(map(_disable_codex_tty, config_paths))
    argv = settings.build_hook_command(options)
    was_installed = settings.install_hook(settings_path, options.host, argv)
    lines = [
        f"{'Replaced the hook in' if was_installed else 'Added the hook to'} {settings_path}.",
        f"It checks calls against {options.mandate}, and records its decisions in {options.log}.",
        *tty_lines,
    ]
    if options.signers:
        lines.append(f"The mandate must be signed by a key in {options.signers}.")
    if exclude_path:
        lines.append(f"Git now ignores the hook's files: see {os.path.relpath(exclude_path)}.")
    lines.append(_NEXT_STEPS[options.host])
    if mandate.not_valid_after:
        lines.append(f"From {mandate.not_valid_after} it declines every call, until you `renew`.")
    data = {"status": "installed", "settings": settings_path, "log": options.log}
    return CommandResult(data, lines)


def _disable_codex_tty(config_path: str) -> str:
    """Disable Codex's TTY sessions, and return the line that reports the result."""
    setting = f"{codex_config.FEATURE} in {config_path}"
    if codex_config.disable_tty(config_path):
        return f"{setting} is false, since the hook can't see input to a running command."
    return f"{setting} is true, so input to a running command goes unchecked."


def _get_default_log_path() -> str:
    """Return a per-project path outside the project, so the log isn't committed or searched."""
    project = os.path.realpath(os.curdir)
    name = f"{os.path.basename(project)}-{sha256(os.fsencode(project)).hexdigest()[:8]}.jsonl"
    return os.path.join(os.path.expanduser("~"), ".hanria", "logs", name)


def _run_uninstall(args: Namespace) -> CommandResult:
    host = _merge_options(args).host
    settings_path = args.settings or HOSTS[host].settings
    with lock_for_update(DEFAULT_MANDATE):
        if host == "codex":
            codex_config.restore_tty(codex_config.get_config_path(settings_path))
        if not settings.uninstall_hook(settings_path, host):
            hint = "Use --settings for another file, or --host for another host."
            message = f"{settings_path} has no hook. {hint}"
            return CommandResult({"status": "absent", "settings": settings_path}, [message])
        update_git_exclude(host, [])
    message = f"Removed the hook from {settings_path}. The mandate and the log are unchanged."
    return CommandResult({"status": "uninstalled", "settings": settings_path}, [message])


def _run_permit(args: Namespace) -> CommandResult:
    return hook_permits.run_permit(args, _merge_installed_options(args)[1])


def _run_suggest(args: Namespace) -> CommandResult:
    return hook_permits.run_suggest(args, _merge_installed_options(args)[1])


def _run_explain(args: Namespace) -> CommandResult:
    _, options = _merge_installed_options(args)
    guard = Guard(options.mandate, None, options.signers, options.owner)  # Explaining logs nothing.
    event = {"tool_name": "Bash", "tool_input": {"command": " ".join(args.line)}}
    call = ToolCall(event, guard.load_mandate(), options.create_guard().list_protected_paths())
    analysis = call.analysis
    ruling = decide_tool_call(guard, call, args.clock, HOSTS[options.host].agent)
    reason = ruling.reason if ruling else format_reason(ruling, call, options)
    operations = map(Operation.from_dict, analysis.operations)
    rows = [_build_operation_row(analysis.mandate, operation) for operation in operations]
    table = format_columns(
        [f"  {row['effect']}", row["clause"] or "(default)", "{kind} {verb} {target}".format(**row)]
        for row in rows
    )
    lines = ["Commands:", *(f"  {command}" for command in analysis.command_descriptions)]
    lines += ["Operations:", *table]
    if analysis.escalation_reasons:
        lines += ["Escalation reasons:", *(f"  {text}" for text in analysis.escalation_reasons)]
    lines += ["", f"{ruling.outcome}: {reason}"]
    data = {
        "outcome": ruling.outcome,
        "reason": reason,
        "commands": analysis.command_descriptions,
        "operations": rows,
        "doubts": list(analysis.escalation_reasons),
    }
    return CommandResult(data, lines, EXIT_CODES[ruling.outcome])


def _build_operation_row(mandate: Mandate, operation: Operation) -> dict[str, Any]:
    """Return `operation` with its matching clause, and its effect after `requires_human`."""
    clause = mandate.find_matching_clause(operation)
    effect = clause.effect if clause else mandate.default
    return {
        "effect": mandate.resolve_effect(effect, operation.kind),
        "clause": clause.id if clause else None,
        "kind": operation.kind,
        "verb": operation.verb,
        "target": operation.target,
    }
