"""Classifies variables and git settings that affect execution or may contain a secret."""

from __future__ import annotations

import re

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ..shell.expansion import Value

_EXECUTION_VARIABLES = (
    "PATH HOME IFS CDPATH GLOBIGNORE SHELL SHELLOPTS PS4 PROMPT_COMMAND EDITOR VISUAL BROWSER"
    " PYTHONSTARTUP PYTHONHOME PYTHONINSPECT PYTEST_ADDOPTS NODE_OPTIONS GOFLAGS GOTOOLCHAIN RUSTC"
    " RUSTDOC MAKE MAKEFLAGS MAKEFILES PERL5OPT RUBYOPT GREP_OPTIONS HUSKY SKIP CC CXX"
).split()
_EXECUTION_PREFIXES = (
    "LD_",
    "DYLD_",
    "GIT_",
    "BASH",
    "XDG_",
    "LESS",
    "NPM_CONFIG_",
    "RIPGREP_",
    ".",
)
_EXECUTION_SUFFIXES = (
    "PAGER",
    "_WRAPPER",
    "_RUNNER",
    "_LINKER",
    "_ASKPASS",
    "_PROXY",
    "_INDEX_URL",
)
_SECRET_KEYWORDS = ("SECRET", "TOKEN", "PASS", "KEY", "CREDENTIAL", "DATABASE_URL", "DSN")
_HARMLESS_GIT_SETTING_PATTERN = (
    r"(?i)(?:color\.[\w.]+|advice\.\w+|user\.(?:name|email)|core\.quotepath|commit\.gpgsign)=.*"
    r"|(?:core\.pager|core\.editor|sequence\.editor|pager\.\w+)=(?:cat|true|false|:|)"
)


def check_variable_assignment(name: str, value: Value) -> str | None:
    """Return the reason to escalate an assignment of `value` to `name`, or None."""
    if not name.isidentifier():
        return "it sets a variable whose name is not a literal identifier"
    name, text = name.upper() if name.lower().startswith("npm_") else name, value.text
    affects_execution = (
        name in _EXECUTION_VARIABLES
        or name.startswith(_EXECUTION_PREFIXES)
        or name.endswith(_EXECUTION_SUFFIXES)
    )
    if "$(" in text or "`" in text:
        return "it sets a variable to text that the shell or make may run"
    is_harmless = (
        (name.endswith(("PAGER", "EDITOR")) and text in ("", "cat", "true", ":"))
        or name.startswith(("GIT_AUTHOR_", "GIT_COMMITTER_"))
        or (name == "NODE_OPTIONS" and all(map(_is_harmless_node_option, text.split())))
        or (name == "GOFLAGS" and value.is_known and all(map(_is_harmless_go_flag, text.split())))
    )
    return (
        f"it sets {name}, which can change what runs"
        if affects_execution and not is_harmless
        else None
    )


def _is_harmless_node_option(option: str) -> bool:
    return option.startswith(("--max-old-space", "--max_old", "--experimental-vm", "--no-warnings"))


def _is_harmless_go_flag(flag: str) -> bool:
    return flag.startswith(("-mod=readonly", "-mod=vendor", "-count=", "-tags=", "-buildvcs="))


def is_secret_variable(name: str) -> bool:
    """Return whether the variable's `name` suggests that it contains a secret."""
    return any(keyword in name.upper() for keyword in _SECRET_KEYWORDS)


def is_harmless_git_setting(text: str) -> bool:
    """Return whether the `key=value` argument of `git -c` cannot start a program."""
    return bool(re.fullmatch(_HARMLESS_GIT_SETTING_PATTERN, text))
