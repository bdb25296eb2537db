"""Summarize a coding agent's mandate by outcome: permit, escalate and deny."""

from collections.abc import Iterator
from typing import NamedTuple

from hanria.console import formatting
from hanria.skill.constants import Outcome
from hanria.skill.policy.action import Operation
from hanria.skill.policy.clauses import Clause
from hanria.skill.policy.mandate import Mandate

_MAX_EXAMPLES = 3
# Common commands. Those that no clause matches are shown as examples of the default.
_PROBE_TARGETS = ("git/push/", "npm/install/", "pip/install/", "curl/", "docker/run/", "ssh/")
# What the hook decides under every mandate.
_BUILT_IN_RULES = {
    Outcome.ESCALATE: "A command that the hook can't fully read",
    Outcome.DENY: "Changing this mandate, its log or the hook",
}


class SummaryItem(NamedTuple):
    """One line of the summary: a rule's title, and example commands or targets."""

    title: str
    examples: list[str]
    has_more: bool = False


def summarize_hook_mandate(mandate: Mandate) -> dict[Outcome, list[SummaryItem]]:
    """Group the clauses, the default and the hook's built-in rules by outcome."""
    groups: dict[Outcome, list[SummaryItem]] = {
        outcome: [] for outcome in (Outcome.PERMIT, Outcome.ESCALATE, Outcome.DENY)
    }
    unmatched_commands = list(_list_unmatched_commands(mandate))
    groups[mandate.default].append(SummaryItem("Anything not listed", unmatched_commands, True))
    for clause in mandate.clauses:
        groups[formatting.get_clause_outcome(clause, mandate)].append(_summarize_clause(clause))
    for outcome, title in _BUILT_IN_RULES.items():
        groups[outcome].append(SummaryItem(title, []))
    return groups


def _list_unmatched_commands(mandate: Mandate) -> Iterator[str]:
    for target in _PROBE_TARGETS:
        if not mandate.find_matching_clause(Operation("process", "run", target)):
            yield formatting.format_command(target)


def _summarize_clause(clause: Clause) -> SummaryItem:
    title = clause.id.replace("-", " ").capitalize()
    names = [name for name in clause.target_names if not name.startswith("!")]
    commands = formatting.list_commands(clause)
    if commands and names:  # The names are the next word of each command.
        names = [name for name in names if name.isalnum() and name not in commands] or names
        examples = [f"{command} {name}" for command, name in zip(commands, names, strict=False)]
    else:
        examples = commands or names or list(clause.prefixes)
    if clause.kinds == ("file",) and clause.verbs:
        title += f" ({', '.join(clause.verbs)})"
    if clause.parameter_constraints or clause.limits or clause.max_amount or clause.counterparties:
        title += ", under conditions"
    has_more = max(len(examples), len(names), len(commands)) > min(len(examples), _MAX_EXAMPLES)
    return SummaryItem(title, examples[:_MAX_EXAMPLES], has_more)
