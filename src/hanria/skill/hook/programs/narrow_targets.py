"""Decides how much a permit for a command's target would allow, and narrows the target."""

from __future__ import annotations

import os
import re
from itertools import takewhile

from ..shell.expansion import Value
from .argument_parser import Invocation

_MAX_WORDS = 3
# Numbers, URLs and free text vary between calls, and may be credentials.
_WORD_PATTERN = r"[A-Za-z_@][\w.:@-]{0,39}"
_OPTION_PATTERN = r"--[a-z][a-z0-9-]{0,30}|-[A-Za-z]"


def list_leading_operands(invocation: Invocation) -> list[str]:
    """Return the operands before the first that is unknown or may be an option's value."""
    words = []
    for index, word in enumerate(invocation.operands + invocation.inner_argv):
        if index in invocation.ambiguous_operands or not word.is_known or ".." in word.text:
            break
        words.append(word.text.removeprefix("./"))
    return words


def accepts_any_action(invocation: Invocation) -> bool:
    """Return whether the command's effect depends on arguments that are not in its target."""
    return bool(
        _runs_its_arguments(invocation)
        or invocation.canonical_names[-1] in ("run", "exec")
        # True for a short target such as `gh/api/`, but not for `gh/pr/view/`.
        or (invocation.entry.get("open") and len(invocation.canonical_names) < 3)
    )


def _runs_its_arguments(invocation: Invocation) -> bool:
    entry = invocation.entry
    return bool(
        any(map(entry.get, ("interprets", "inline", "commands")))
        or {"task", "task*", "command"}.intersection(entry.get("operands", "").split())
        or invocation.canonical_names[1:2] == ["config"]  # A setting can name a program to run.
    )


def build_narrow_target(invocation: Invocation, task: str, words: list[str]) -> str:
    """Return the command's longest target, or "" if even that allows arbitrary actions.

    `words` are the leading operands that a permit may name, starting with `task` if there is one.
    """
    entry, names = invocation.entry, invocation.canonical_names
    segments = [segment for word in words[bool(task) :] for segment in word.split("/")]
    segments = list(takewhile(re.compile(_WORD_PATTERN).fullmatch, segments))[:_MAX_WORDS]
    if task == "other" or entry.get("access") == "write" or entry.get("prints") == "download":
        return ""
    if not (task or segments) and (
        _runs_its_arguments(invocation) or (entry.get("open") and names[-1] in ("run", "exec"))
    ):
        is_version_query = [word.text for word in invocation.arguments] == ["--version"]
        return f"{names[0]}/--version/" if is_version_query else ""
    options: dict[str, None] = {}
    for argument in invocation.arguments:
        option = argument.text.partition("=")[0]
        is_cluster = re.fullmatch("-[A-Za-z]{2,4}", option) and option not in invocation.options
        for name in [f"-{letter}" for letter in option[1:]] if is_cluster else [option]:
            is_word = entry.get("clusters") is False or re.fullmatch(_OPTION_PATTERN, name)
            if is_word and name != "--" and name in invocation.options:
                options[name] = None
    return "/".join(filter(None, [*names, task, *segments, *options])) + "/"


def is_broad_target(target: str) -> bool:
    """Return whether a permit for the logged process `target` would allow arbitrary actions."""
    if os.path.isabs(target) or target.startswith("tools/"):
        return False
    program, *words = target.rstrip("/").split("/")
    if program == "sh" or words[-1:] == ["other"] or any(word[:1] == "-" for word in words):
        return True
    invocation = Invocation(program, list(map(Value, words)))
    return not invocation.get_role_values("task", "script") and accepts_any_action(invocation)
