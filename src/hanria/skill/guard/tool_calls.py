"""Convert a tool call to the `Call` that a guard decides. Used by the gate and the Python API."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import Enum
from typing import Any

from ..constants import MAX_DEPTH
from ..errors import DocumentError
from ..policy.action import build_action_document
from ..policy.directory_scan import find_restricted_contents
from ..policy.mandate import Mandate
from ..policy.raw_numbers import RawNumber, ToolArguments
from ..policy.tool_mapping import ToolMapping, map_tool_call
from ..strict_json import encode_canonical_json
from .call import Call
from .protected_operations import ProtectedPaths


def build_mapped_call(
    mandate: Mandate,
    protected_paths: ProtectedPaths,
    arguments: ToolArguments,
    map_arguments: Callable[[dict[str, Any]], ToolMapping],
    build_action: Callable[[dict[str, Any]], dict[str, Any]],
    *,
    may_name_paths: bool = True,
) -> Call:
    """Map `arguments` to actions, and check them for protected paths and restricted contents.

    With `may_name_paths`, an unmapped argument that looks like a protected path escalates.
    """
    operations, aliases, denial_reason = map_arguments(arguments.exact)
    if arguments.inexact_paths:  # Restrictions also apply to the arguments as rounded to doubles.
        rounded_mapping = map_arguments(arguments.rounded)
        aliases = aliases + rounded_mapping.operations + rounded_mapping.aliases
    escalation_reasons = []
    if may_name_paths:
        escalation_reasons += protected_paths.find_escalation_reasons(arguments.exact, operations)
    denial_reason = denial_reason or protected_paths.find_denial_reason(operations)
    if not denial_reason:
        escalation_reasons += protected_paths.find_enclosing_directories(operations)
        escalation_reasons += find_restricted_contents(mandate, operations)
    return Call(
        list(map(build_action, operations)),
        list(map(build_action, aliases)),
        doubts=escalation_reasons,
        denial=denial_reason,
    )


def serialize_arguments(arguments: ToolArguments) -> dict[str, Any]:
    """Return the fields by which an approval is bound to `arguments`."""
    fields: dict[str, Any] = {"arguments": arguments.exact} if arguments.exact else {}
    if arguments.inexact_paths:  # Distinguishes a number from the same digits as a string.
        paths = sorted(map(encode_canonical_json, arguments.inexact_paths))
        fields["numbers_shown_as_text"] = paths
    return fields


def build_python_call(
    mandate: Mandate, protected_paths: list[str], name: str, arguments: object, agent: str
) -> Call:
    """Return the call of the tool `name` with Python values as `arguments`."""
    if not isinstance(name, str) or not name.strip():
        raise DocumentError("`name` must be a non-empty string")
    if not isinstance(arguments, Mapping):
        raise DocumentError(f"`arguments` must be a mapping, not {type(arguments).__name__}")
    tool_arguments = ToolArguments.parse_arguments(_convert_to_json(arguments, "arguments", 0))
    call = build_mapped_call(
        mandate,
        ProtectedPaths(protected_paths),
        tool_arguments,
        lambda values: map_tool_call(mandate, name, values),
        lambda operation: build_action_document(operation, agent, "A tool call from Python."),
    )
    return call._replace(whole={"agent": agent, "name": name} | serialize_arguments(tool_arguments))


def _convert_to_json(value: object, location: str, depth: int) -> Any:
    """Convert `value` to JSON types and `RawNumber`. Errors name `location`, never the value."""
    if depth > MAX_DEPTH:
        raise DocumentError(f"`arguments` is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, Enum):
        return _convert_to_json(value.value, location, depth + 1)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, Decimal | float):
        if not (Decimal(value).is_finite() and abs(float(value)) < float("inf")):
            raise DocumentError(f"`{location}` is not a finite number")
        return RawNumber(str(value)) if isinstance(value, Decimal) else float(value)
    if isinstance(value, list | tuple):
        return [_convert_to_json(item, location, depth + 1) for item in value]
    if isinstance(value, Mapping) and all(isinstance(key, str) for key in value):
        # Only a parameter's name goes into `location`: a nested key may be sensitive.
        return {
            key: _convert_to_json(item, location if depth else key, depth + 1)
            for key, item in value.items()
        }
    if value is None or isinstance(value, str | int):
        return value
    raise DocumentError(f"`{location}` has a {type(value).__name__} that JSON can't represent")
