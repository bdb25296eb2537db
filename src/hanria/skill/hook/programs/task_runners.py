"""Argument parsers that find the tasks or the command that a task runner starts."""

from __future__ import annotations

import re
from itertools import pairwise

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .argument_parser import Invocation

# rtk forwards its arguments to these programs. Its other subcommands have their own syntax.
_RTK_PROGRAMS = ("git", "gh", "cargo", "go", "pnpm", "bun", "pytest", "ruff", "tsc")


def _parse_recipes(invocation: Invocation) -> None:
    """Treat later operands as tasks too: `just test deploy` may run both recipes."""
    operands = invocation.operands[1 : invocation.separator_index]
    invocation.role_values += [
        ("task", word) for word in operands if re.fullmatch(r"[\w:-]+", word.text)
    ]


def _parse_mise(invocation: Invocation) -> None:
    """Add the task after each `:::`, as in `mise run lint ::: test`."""
    invocation.role_values += [
        ("task", word)
        for previous, word in pairwise(invocation.arguments)
        if previous.text == ":::"
    ]


def _parse_mise_exec(invocation: Invocation) -> None:
    """Parse `mise exec TOOL@VERSION -- COMMAND`, which installs each TOOL and runs COMMAND."""
    if (index := invocation.separator_index) is not None and invocation.operands[index:]:
        invocation.inner_argv = invocation.operands[index:]
        invocation.operands = invocation.operands[:index]
        invocation.entry = invocation.entry | {"free": True, "installs": index > 0}


def _parse_nx(invocation: Invocation) -> None:
    """Extract the targets from `run PROJECT:TARGET` and from `-t lint,test`."""
    tasks = invocation.get_role_values("task")
    invocation.role_values = [item for item in invocation.role_values if item[0] != "task"]
    for task in tasks:
        is_run = invocation.canonical_names[-1] == "run"
        names = task.text.split(":", 1)[-1:] if is_run else task.text.split(",")
        invocation.role_values += [("task", task._replace(text=name)) for name in names]


def _parse_rtk(invocation: Invocation) -> None:
    """Extract the command whose output rtk filters. `rtk test` and `rtk err` use `sh -c`."""
    words = invocation.arguments
    if words and words[0].text in _RTK_PROGRAMS:
        invocation.inner_argv, invocation.role_values = words, []
    elif words[1:] and words[0].text == "proxy" and re.fullmatch(r"\w+", words[1].text):
        invocation.inner_argv, invocation.role_values = words[1:], []
    elif words[1:] and words[0].text in ("test", "err") and not words[1].text.startswith("-"):
        invocation.role_values = [("shell", word) for word in words[1:]]
    else:
        return
    invocation.entry, invocation.operands = {"free": True}, []


PARSERS = {
    "recipes": _parse_recipes,
    "mise": _parse_mise,
    "mise_exec": _parse_mise_exec,
    "nx": _parse_nx,
    "rtk": _parse_rtk,
}
