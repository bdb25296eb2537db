"""Detect condition values that are well formed, but that no real operation has."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator

from ..errors import Problem, quote_text
from ..normalization import has_parent_segment, normalize_verb_lenient

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .clauses import Clause
    from .mandate import Mandate

# Host tools that the hook translates into operations, so that it never checks `tools/NAME/`.
TRANSLATED_TOOLS = {
    "commands, such as git/commit/": "Bash PowerShell run_shell_command Shell".split(),
    "files": """
        Read NotebookRead LSP read_file view_image Write Edit MultiEdit NotebookEdit write_file
        replace LS list_directory Delete Grep grep_search search_file_content Glob glob
        read_many_files apply_patch
    """.split(),
    "URLs": "WebFetch web_fetch".split(),
    "the network target web-search/": "WebSearch google_web_search".split(),
}
_SUBJECT_BY_TOOL = {
    tool.casefold(): subject for subject, tools in TRANSLATED_TOOLS.items() for tool in tools
}
_HOOK_FILE_VERBS = ("read", "list", "write", "delete")
_CURRENCY_NAME_PATTERN = re.compile(
    "(?i)(euro|dollar|pound|sterling|yen|yuan|renminbi|rmb|won|franc|rupee|peso|bitcoin)s?"
)


def is_hook_mandate(mandate: Mandate) -> bool:
    """Return whether a clause covers `run` operations that no entry under `tools` produces."""
    mapped_verbs = {
        operation["verb"] for templates in mandate.tools.values() for operation in templates
    }
    return "run" not in mapped_verbs and any(
        "process" in clause.kinds and "run" in clause.verbs for clause in mandate.clauses
    )


def is_currency_code(currency: str) -> bool:
    """Return False for a currency's name or sign. Other units, such as USDC, are accepted."""
    has_symbol_or_space = any(
        unicodedata.category(character) in ("Sc", "Zs") for character in currency
    )
    is_capitalized_word = currency.isalpha() and currency.istitle()
    return not (
        has_symbol_or_space or is_capitalized_word or _CURRENCY_NAME_PATTERN.fullmatch(currency)
    )


class UnmatchableValues:
    """Finds the values in one mandate's clauses that can never match."""

    def __init__(self, mandate: Mandate) -> None:
        operations = [operation for templates in mandate.tools.values() for operation in templates]
        self._is_for_hook = is_hook_mandate(mandate)
        self._mapped_kinds = {operation["kind"] for operation in operations}
        self._mapped_targets = {operation["target"] for operation in operations}
        self._mapped_currencies = {
            operation.get("amount", {}).get("currency") for operation in operations
        }

    def find_problems(self, clause: Clause) -> Iterator[Problem]:
        """Yield one problem for each unmatchable value in `clause`."""
        for value, reason, hint in self._find_values(clause):
            message = f"({clause.quoted_id}) lists {quote_text(value)}, but {reason}"
            yield Problem(message, hint, clause.json_path)

    def _find_values(self, clause: Clause) -> Iterator[tuple[str, str, str]]:
        """Yield `(value, reason, hint)` for each unmatchable value in `clause`."""
        for value in (*clause.verbs, *clause.prefixes, *clause.counterparties):
            if "*" in value:
                yield value, "'*' is no wildcard", "List each value, or leave the condition out"
        for value in (
            *clause.verbs,
            *clause.prefixes,
            *clause.counterparties,
            *clause.target_names,
        ):
            if _is_joined_list(value):
                yield value, "that is one value, not several", "List each value separately"
        for prefix in clause.prefixes:
            if has_parent_segment(prefix):
                yield prefix, "no target may contain '..'", "Write the resolved path"
            elif prefix not in self._mapped_targets:
                errors = [self._check_prefix(prefix, kind, clause) for kind in clause.kinds]
                if all(errors) and errors[0]:
                    yield prefix, *errors[0]
        if self._is_for_hook and clause.kinds == ("file",) and "file" not in self._mapped_kinds:
            for verb in clause.verbs:
                if "*" not in verb and normalize_verb_lenient(verb) not in _HOOK_FILE_VERBS:
                    yield verb, "the hook has no such verb", "Write read, list, write or delete"
        currencies = [limit["amount"]["currency"] for limit in clause.limits if "amount" in limit]
        currencies += [clause.max_amount.currency] if clause.max_amount else []
        for currency in dict.fromkeys(currencies):
            if currency not in self._mapped_currencies and not is_currency_code(currency):
                yield currency, "that is not a currency code", "Write the code, such as EUR"

    def _check_prefix(self, prefix: str, kind: str, clause: Clause) -> tuple[str, str] | None:
        """Return the reason and a hint if no operation of `kind` has a target under `prefix`."""
        is_absolute = bool(re.match("/|[A-Za-z]:/", prefix))
        if kind == "file":
            # The hook and the gate expand `~` and relative paths in restrictions only.
            is_resolved = self._is_for_hook or "file" in self._mapped_kinds
            if is_resolved and not clause.is_restriction and not is_absolute:
                return "a permit matches a file's absolute path only", "Write the absolute path"
        elif not self._is_for_hook or kind in self._mapped_kinds:
            return None
        elif kind == "process" and not is_absolute:
            return _check_process_prefix(prefix, clause.is_restriction)
        elif kind == "network" and not re.match(r"\w+:/|web-(search|fetch)/", prefix):
            return "the hook checks whole URLs", "Start it with the scheme, such as https://"
        return None


def _check_process_prefix(prefix: str, is_restriction: bool) -> tuple[str, str] | None:
    program, _, remainder = prefix.partition("/")
    if program == "tools":
        tool = remainder.removesuffix("/")
        if subject := _SUBJECT_BY_TOOL.get(tool.partition("(")[0].casefold()):
            reason = "the hook checks what that tool does, and never its name"
            return reason, f"Write a rule for {subject}"
        if re.search(r"[\s()]", tool):
            return "no host has such a tool name", "Write a command as a prefix: git/commit/"
    elif re.search(r"\s", program) or " -" in remainder:
        return "the hook separates a command's words with '/'", "Write it as in git/commit/"
    elif program == "~" or (program == "." and not is_restriction):
        return "the hook identifies a script by its absolute path", "Write the absolute path"
    return None


def _is_joined_list(value: str) -> bool:
    """Return whether `value` is comma-separated identifiers. "Acme, Inc." is a single name."""
    items = [item.strip() for item in re.split("[,;]", value)]
    is_path = "/" in value and not re.search(r"[,;]\s", value)
    return len(items) > 1 and not (
        is_path or "[" in value or any(" " in item or item[:1].isupper() for item in items)
    )
