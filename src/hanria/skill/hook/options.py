"""The hook's command-line options: one table for argparse, the fast parser and the installer."""

from __future__ import annotations

import os

from ..guard.guard import Guard
from ..records import Record
from .hosts import DEFAULT_HOST, HOSTS

DEFAULT_MANDATE = "mandate.json"


class Option(Record):
    """The option `--name`, which sets the HookOptions attribute `name`."""

    name: str
    metavar: str  # Empty for a flag.
    help: str
    is_repeatable: bool = False
    choices: tuple[str, ...] | None = None


OPTIONS = (
    Option("mandate", "FILE", f"default {DEFAULT_MANDATE}, but required without a COMMAND"),
    Option("log", "FILE", "record each decision in this file"),
    Option("signers", "FILE", "use the mandate only if one of these keys signed it"),
    Option("owner", "NAME", "require this signer's signature", is_repeatable=True),
    Option("host", "|".join(HOSTS), f"default {DEFAULT_HOST}", choices=tuple(HOSTS)),
    Option("allow", "", "skip Claude Code's permission prompt for a permitted call"),
    Option("unattended", "", "block an escalated call and open an approval, without prompting"),
    Option("notify", "COMMAND", "run this with each new approval request as JSON on its input"),
    Option("after", "", "read the event that follows a tool call, and record the user's approval"),
)


class HookOptions:
    """The value of each option in OPTIONS."""

    def __init__(self) -> None:
        self.mandate = ""
        self.log: str | None = None
        self.signers: str | None = None
        self.owner: list[str] = []
        self.host = DEFAULT_HOST
        self.allow = False
        self.unattended = False
        self.notify: str | None = None
        self.after = False

    def create_guard(self) -> Guard:
        """Return a Guard for the configured mandate, log, signers and owners."""
        return Guard(self.mandate, self.log, self.signers, self.owner)

    def build_argv(self) -> list[str]:
        """Return the arguments for every non-default option.

        Paths are absolute, since the host runs the hook in the agent's current directory.
        """
        argv, defaults = [], HookOptions()
        for option in OPTIONS:
            value, flag = getattr(self, option.name), f"--{option.name}"
            if not value or value == getattr(defaults, option.name):
                continue
            if not option.metavar:
                argv.append(flag)
                continue
            for text in value if option.is_repeatable else [value]:
                argv += [flag, os.path.abspath(text) if option.metavar == "FILE" else text]
        return argv


def parse_installed_options(argv: list[str]) -> HookOptions | None:
    """Parse the output of `build_argv`, without the import time of argparse.

    Return None if `argv` has any other form, or lacks a mandate or a valid host.
    """
    options, arguments = HookOptions(), iter(argv)
    options_by_flag = {f"--{option.name}": option for option in OPTIONS}
    for argument in arguments:
        if not (option := options_by_flag.get(argument)):
            return None
        value = next(arguments, "") if option.metavar else True
        if option.choices and value not in option.choices:
            return None
        if option.is_repeatable:
            getattr(options, option.name).append(value)
        else:
            setattr(options, option.name, value)
    return options if options.mandate else None
