"""Format mandates, operations and timestamps as text for the console's pages."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from hanria.skill.analysis.samples import get_clause_tool
from hanria.skill.analysis.tool_reachability import analyze_tool_reachability
from hanria.skill.constants import Outcome
from hanria.skill.errors import truncate_text
from hanria.skill.log.queries import get_nested_text
from hanria.skill.policy.clauses import Clause
from hanria.skill.policy.descriptions import describe_clause, describe_tool_mapping
from hanria.skill.policy.mandate import Mandate
from hanria.skill.policy.timestamps import parse_rfc3339
from hanria.skill.policy.tool_mapping import PLACEHOLDER, build_default_operation
from hanria.skill.policy.unmatchable import is_hook_mandate

OUTCOME_LABELS: dict[str, str] = {
    Outcome.PERMIT: "Allowed",
    Outcome.ESCALATE: "Ask first",
    Outcome.DENY: "Not allowed",
}
REQUEST_STATUS_LABELS = {  # By request status: the outcome whose colour it uses, and its label.
    "pending": (Outcome.ESCALATE, "Waiting"),
    "approved": (Outcome.PERMIT, "Approved"),
    "used": (Outcome.PERMIT, "Approved, used"),
    "denied": (Outcome.DENY, "Refused"),
    "expired": (Outcome.ERROR, "Lapsed"),
}
# Fillers and variation selectors, which are printable in Unicode but have no glyph.
_INVISIBLE_PATTERN = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0d\uffa0"
    "\U000e0100-\U000e01ef]"
)
_TOOL_TARGET_PATTERN = re.compile("tools/([^/]+)/")
_COMMAND_TARGET_PATTERN = re.compile(r"(?!tools/|\.\.?/)([^/\s]+/)+")


def escape_invisible(text: str) -> str:
    """Replace control, directional and invisible characters with escapes such as `\\u202e`."""
    if not text.isprintable():
        text = "".join(
            character
            if character.isprintable() or unicodedata.category(character) == "Zs"
            else ascii(character)[1:-1]
            for character in text
        )
    return _INVISIBLE_PATTERN.sub(lambda match: ascii(match[0])[1:-1], text)


def parse_local_time(text: str) -> datetime | None:
    """Parse RFC 3339 `text` into the local time zone. Return None if that fails."""
    try:
        return (
            None
            if (timestamp := parse_rfc3339(text)) is None
            else datetime.fromtimestamp(timestamp).astimezone()
        )
    except ValueError, OverflowError, OSError:  # the year 9999 may have no local time
        return None


def format_local_time(text: str) -> str:
    """Format RFC 3339 `text` in the local time zone. Invalid text is returned truncated."""
    local_time = parse_local_time(text)
    return f"{local_time.day} {local_time:%b %Y, %H:%M %Z}" if local_time else truncate_text(text)


def localize_timestamps(text: str) -> str:
    """Convert each UTC timestamp in `text` to the local time zone."""
    return re.sub(
        r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", lambda match: format_local_time(match[0]), text
    )


def format_placeholders(text: str) -> str:
    """Replace each `{name}` placeholder in `text` with `‹name›`."""
    return PLACEHOLDER.sub(r"‹\1›", text)


def format_command(target: str) -> str:
    """Write the hook's `target` as a shell command: `git/push/` as `git push`."""
    return target.replace("/", " ").strip()


def list_commands(clause: Clause) -> list[str]:
    """Return the commands that `clause` lists in a hook's mandate. Empty for other clauses."""
    is_process = clause.kinds == ("process",) and clause.verbs in ((), ("run",))
    if is_process and all(map(_COMMAND_TARGET_PATTERN.fullmatch, clause.prefixes)):
        return list(map(format_command, clause.prefixes))
    return []


def describe_operation(value: object) -> tuple[str, list[str]]:
    """Return a summary and a list of details. `value` comes from the log, and may be malformed."""
    kind, verb, target, counterparty = (
        get_nested_text(value, name) for name in ("kind", "verb", "target", "counterparty")
    )
    amount = [
        truncate_text(get_nested_text(value, "amount", name)) for name in ("value", "currency")
    ]
    tool = _TOOL_TARGET_PATTERN.fullmatch(target)
    if tool and (kind, verb) == ("process", "call"):
        verb = f"use the tool {tool[1]}"
    details = [] if tool and tool[1] in verb else [truncate_text(target)]
    if (kind, verb) == ("process", "run") and _COMMAND_TARGET_PATTERN.fullmatch(target):
        verb, details = f"run {format_command(target)}", []
    details += [f"with {truncate_text(counterparty)}"] * bool(counterparty)
    summary = " ".join(filter(None, [truncate_text(verb), *amount]))
    return summary or "a malformed action", list(filter(None, details))


class ClauseSummary(NamedTuple):
    """The displayed text of one clause."""

    title: str
    outcome: Outcome
    description: str
    note: str | None
    commands: list[str]  # The shell commands that `description` calls "these commands".


def get_clause_outcome(clause: Clause, mandate: Mandate) -> Outcome:
    """Return the outcome that `clause` has after `requires_human` is applied."""
    outcomes = {mandate.resolve_effect(clause.effect, kind) for kind in clause.kinds}
    return clause.effect if clause.effect in outcomes else Outcome.ESCALATE


def summarize_clause(clause: Clause, mandate: Mandate) -> ClauseSummary:
    """Describe `clause`. In a hook's mandate, its commands are listed separately."""
    title, description = clause.id, describe_clause(clause, mandate).partition(": ")[2]
    if commands := list_commands(clause) if is_hook_mandate(mandate) else []:
        description = describe_clause(clause, mandate, "these commands").partition(": ")[2]
    if tool := get_clause_tool(clause):
        operation, *other_operations = mandate.tools.get(tool) or [build_default_operation(tool)]
        if not other_operations and ((operation["kind"],), (operation["target"],)) == (
            clause.kinds,
            clause.prefixes,
        ):
            title, scope = (
                f"The tool {tool}",
                f"any {operation['kind']} action, under {operation['target']}",
            )
            description = (
                f"a call of it{description[len(scope) :]}"
                if description.startswith(scope)
                else description
            )
    return ClauseSummary(
        title, get_clause_outcome(clause, mandate), description, clause.note, commands
    )


def describe_tools(mandate: Mandate) -> Iterator[tuple[str, str, bool]]:
    """Yield each mapped tool's name, its description, and whether a gate hides it."""
    for name in mandate.tools:
        description = format_placeholders(describe_tool_mapping(mandate, name))
        yield name, description, analyze_tool_reachability(mandate, name).is_always_denied
