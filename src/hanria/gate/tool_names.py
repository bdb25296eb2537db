"""Choose the name under which a mandate decides a server's tool: `mcp__SERVER__TOOL` or `TOOL`."""

import re
from functools import lru_cache
from typing import NamedTuple

from hanria.skill.analysis.tool_reachability import find_candidate_clauses
from hanria.skill.policy.clauses import Clause
from hanria.skill.policy.mandate import Mandate

_QUALIFIER = "mcp__"


class ToolNames(NamedTuple):
    """A tool's `name` in the mandate, and an `alias` that only deny and escalate clauses match."""

    name: str
    alias: str | None = None


def qualify_tool_name(server_name: str, tool: str) -> str:
    """Return `mcp__SERVER__TOOL` as a host passes it to the hook, with `_` for punctuation."""
    return re.sub(r"[^\w-]", "_", f"{_QUALIFIER}{server_name}__{tool}")


@lru_cache(maxsize=64)
def select_tool_names(mandate: Mandate, server_name: str | None, tool: str) -> ToolNames:
    """Return the qualified name, unless `mandate` has rules only for the unqualified `tool`."""
    if server_name is None:
        return ToolNames(tool)
    qualified_name = qualify_tool_name(server_name, tool)
    qualified_clauses, unqualified_clauses = (
        _list_clauses(mandate, name) for name in (qualified_name, tool)
    )
    has_unqualified_rules = tool in mandate.tools or any(
        prefix.rstrip("/") == f"tools/{tool}"
        for clause in unqualified_clauses
        for prefix in clause.prefixes
    )
    if tool.startswith(_QUALIFIER):  # `tool` must not match another server's permits.
        return ToolNames(qualified_name, tool if has_unqualified_rules else None)
    if qualified_name not in mandate.tools and not any(map(_has_qualified_name, qualified_clauses)):
        return ToolNames(
            tool
            if has_unqualified_rules or unqualified_clauses != qualified_clauses
            else qualified_name
        )
    if tool in mandate.tools and qualified_name not in mandate.tools:
        return ToolNames(tool, qualified_name)
    return ToolNames(qualified_name, tool if has_unqualified_rules else None)


def _list_clauses(mandate: Mandate, name: str) -> list[Clause]:
    return [
        clause for clauses in find_candidate_clauses(mandate, name) for clause in clauses if clause
    ]


def _has_qualified_name(clause: Clause) -> bool:
    return any(_QUALIFIER in text.lower() for text in (*clause.prefixes, *clause.target_names))
