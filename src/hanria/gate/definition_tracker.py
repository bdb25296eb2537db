"""Compare the tools that a server lists on one connection with their accepted definitions."""

import json
from collections.abc import Iterator, Sequence
from hashlib import sha256
from typing import cast

from hanria.gate import jsonrpc
from hanria.gate.jsonrpc import Frame
from hanria.skill.credentials import scanner as credentials
from hanria.skill.guard.call import Call, DefinitionChange, ServerIdentity
from hanria.skill.guard.guard import Guard
from hanria.skill.guard.tool_definitions import MAX_DEFINITION_LENGTH
from hanria.skill.log.records import ToolDefinition
from hanria.skill.policy.mandate import Mandate

_MAX_TOOL_NAME_LENGTH = 256
_TRUNCATION_LINE = "(truncated: the rest of the definition is compared, but not shown)"
_HIDDEN_CHANGE_LINE = "(the change is in a masked credential, or in the truncated part)"
_UNLISTED_LINE = "(the server does not list this tool)"


class DefinitionTracker:
    """The current definition of each tool. Not thread-safe: call only on the executor thread."""

    def __init__(self, guard: Guard, server: ServerIdentity) -> None:
        self._server = server
        self._accepted = guard.open_tool_definitions(server)
        self._current: dict[str, ToolDefinition] = {}
        self._list_version = 0
        self._has_complete_list = False

    def record_tools(
        self, mandate: Mandate | None, tools: Sequence[Frame], is_complete: bool
    ) -> None:
        """Record listed `tools`. `is_complete` is false for one page of a list."""
        tools_by_name: dict[str, list[Frame]] = {}  # A client may use either of two duplicates.
        for tool in tools:
            tools_by_name.setdefault(_convert_to_logged_name(tool["name"]), []).append(tool)
        definitions = {
            name: _build_definition(name, named_tools)
            for name, named_tools in tools_by_name.items()
        }
        self._current = definitions if is_complete else self._current | definitions
        self._has_complete_list |= is_complete
        if mandate:
            self._accepted.record_first_definitions(mandate, list(definitions.values()))

    def set_list_version(self, list_version: int) -> None:
        """Clear the current definitions if `list_version` differs from the stored version."""
        if list_version != self._list_version:
            self._list_version, self._current, self._has_complete_list = list_version, {}, False

    def requires_tool_list(self, tool: str) -> bool:
        """Return whether `tool` has an accepted definition, and its current one is unknown."""
        name = _convert_to_logged_name(tool)
        if name in self._current or self._has_complete_list:
            return False
        return self._accepted.find_definition(name) is not None

    def add_definition_change(self, call: Call, tool: str) -> Call:
        """Return `call`, with the change in the definition of `tool` if there is one."""
        name = _convert_to_logged_name(tool)
        if not (accepted := self._accepted.find_definition(name)):
            return call
        current = self._current.get(name) or {"name": name, "digest": "", "lines": [_UNLISTED_LINE]}
        if current["digest"] != accepted["digest"]:
            change = DefinitionChange(current, _format_difference(accepted, current))
            return call._replace(
                doubts=["the server has changed this tool's definition", *call.doubts],
                definition_digest=current["digest"],
                definition_change=change,
            )
        # The digest is part of the call's HMAC, which must still match the approval.
        if name in self._accepted.approved_names:
            return call._replace(definition_digest=current["digest"])
        return call


def _convert_to_logged_name(tool: str) -> str:
    """Return `tool`, or a digest of it if it is too long to log."""
    if len(tool) <= _MAX_TOOL_NAME_LENGTH:
        return tool
    return sha256(tool.encode(errors="surrogatepass")).hexdigest()


def _build_definition(name: str, tools: Sequence[Frame]) -> ToolDefinition:
    lines = [line for tool in tools for line in _flatten_value(tool, "")]
    digest = sha256(json.dumps(lines).encode()).hexdigest()
    logged_lines, remaining_length = [], MAX_DEFINITION_LENGTH
    for line in cast(list[str], credentials.mask_credentials(lines)):
        if (remaining_length := remaining_length - len(json.dumps(line))) < 0:
            logged_lines.append(_TRUNCATION_LINE)
            break
        logged_lines.append(line)
    return {"name": name, "digest": digest, "lines": logged_lines}


def _flatten_value(value: object, path: str) -> Iterator[str]:
    """Yield `path: JSON` for each leaf. Quoting keeps a server's text within its own line."""
    if isinstance(value, dict) and value:
        for key, child in sorted(value.items()):
            if key == "required" and isinstance(child, list):  # A set, so its order may vary.
                child = sorted(child, key=str)
            segment = key if key.isascii() and key.isidentifier() else _quote_value(key)
            yield from _flatten_value(child, f"{path}.{segment}" if path else segment)
    elif isinstance(value, list) and any(isinstance(item, dict | list) for item in value):
        for index, child in enumerate(value):
            yield from _flatten_value(child, f"{path}[{index}]")
    else:
        yield f"{path}: {_quote_value(value)}"


def _quote_value(value: object) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()
    return jsonrpc.encode_frame(value).decode()


def _format_difference(old: ToolDefinition, new: ToolDefinition) -> list[str]:
    old_lines, new_lines = set(old["lines"]), set(new["lines"])
    lines = [f"- {line}" for line in old["lines"] if line not in new_lines]
    lines += [f"+ {line}" for line in new["lines"] if line not in old_lines]
    if not lines:
        return [_HIDDEN_CHANGE_LINE]
    return lines + [_TRUNCATION_LINE] * (_TRUNCATION_LINE in old_lines & new_lines)
