"""Infers what a command executes and prints from its catalog entry and arguments.

docs/hook-programs.md defines the entry's keys. `free` means that the program needs no permit,
`vouches` that its permit covers the tool that it starts, and `open` that its effects are unknown.
"""

from __future__ import annotations

import os

from ..files.traversal import find_repository_root
from ..shell.expansion import UNKNOWN, SearchScope, Value, is_resolved_value
from .argument_parser import Invocation


def is_exempt_command(invocation: Invocation) -> bool:
    """Return whether the command needs no permit, as a wrapper or a shell builtin."""
    entry = invocation.entry
    if invocation.inner_argv and entry.get("vouches"):
        return True
    if entry.get("interprets") == "shell" and invocation.get_role_values("script"):
        return True
    prints_variables = invocation.canonical_names[0] in (
        "set",
        "export",
        "readonly",
        "local",
    ) and not (invocation.operands or invocation.options - {"-p"})
    is_command_missing = entry.get("operands", "").endswith("command") and not invocation.inner_argv
    return bool(entry.get("free")) and not prints_variables and not is_command_missing


def infer_output(
    invocation: Invocation, directory: str, stdin: Value, scopes: tuple[SearchScope, ...]
) -> Value:
    """Return the command's abstract output, given its `stdin` and the `scopes` it traverses."""
    reads_stdin = not invocation.get_role_values("read", "list")
    match invocation.entry.get("prints"):
        case "download":
            return Value(is_downloaded=True)
        case "word":
            return Value("0")  # Placeholder for a word that is neither an option nor a path.
        case "folder":  # The working directory.
            return Value(directory)
        case "piece" if (  # A basename or dirname.
            invocation.operands
            and not invocation.options
            and all(map(is_resolved_value, invocation.operands))
        ):
            return Value(
                _evaluate_path_utility(
                    invocation.canonical_names[0], *(word.text for word in invocation.operands)
                )
            )
        case "top":  # The repository root.
            return Value(find_repository_root(os.path.realpath(directory)) or UNKNOWN)
        case "input" if reads_stdin and not invocation.options:
            return stdin
        case "lines" if reads_stdin:
            return Value(name_scopes=stdin.name_scopes)
        case "names":
            return Value(name_scopes=scopes)
        case "changed":  # The names of changed files.
            return Value(name_scopes=(SearchScope(directory, "untracked"),))
    return Value(is_downloaded=any(word.is_downloaded for word in invocation.arguments))


def _evaluate_path_utility(program: str, path: str, *suffixes: str) -> str:
    """Return the output of `basename` or `dirname` for one `path`, or UNKNOWN."""
    parent, slash, name = path.rstrip("/").rpartition("/")
    if not name or len(suffixes) > (program == "basename"):
        return UNKNOWN
    if program == "dirname":
        return parent.rstrip("/") or slash or "."
    return name.removesuffix("".join(suffixes)) or name


def is_stdin_executed(invocation: Invocation) -> bool:
    """Return whether the command is an interpreter that reads its code from standard input."""
    sources = [value.text for value in invocation.get_role_values("shell", "code", "script")]
    ignores_stdin = invocation.inner_argv or invocation.options & {"--version", "--help"}
    return (
        bool(invocation.entry.get("interprets"))
        and sources in ([], ["-"], ["/dev/stdin"])
        and not ignores_stdin
    )


def is_operator_command(invocation: Invocation) -> bool:
    """Return whether `invocation` runs an operator-only command, directly or indirectly."""
    if invocation.entry.get("open") or (
        invocation.entry.get("interprets") and not invocation.inner_argv
    ):
        for index, word in enumerate(invocation.arguments):
            if os.path.basename(word.text) in ("hanria", "hanria.py"):
                return "operator" in Invocation("hanria", invocation.arguments[index + 1 :]).entry
    return "operator" in invocation.entry
