"""Map a tool call to operations, using the mandate's `tools`. Used by the hook and the gate."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from itertools import product
from math import prod

from ..constants import MAX_BYTES
from ..credentials import scanner as credentials
from ..errors import quote_text
from ..records import Record
from ..strict_json import encode_canonical_json
from .amounts import is_plain_decimal
from .clauses import iterate_indexes
from .path_resolver import MAX_PATH_LENGTH, PathResolver

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .mandate import Mandate

    KeyTree = dict[str, "KeyTree"]  # Dotted argument names as a tree of keys.
    ResolveFunction = Callable[[str], tuple[list[str], list[str]]]

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
MALFORMED_CALL = "The call is malformed"  # Prefix of a denial that the caller can correct.
MAX_OPERATION_COUNT = 1000  # Per tool call.
_MAX_PARAMETER_BYTES = 4 * MAX_BYTES  # Per call: each operation repeats the constrained arguments.


class ToolMapping(Record):
    """The operations of one tool call.

    Their `parameters` contain only the arguments that the mandate maps or constrains, so that
    they can be logged. Any other argument affects the outcome only if it contains a
    credential, which is a denial.
    """

    operations: list[dict[str, Any]]  # Each must be permitted.
    aliases: list[dict[str, Any]]  # `operations` with alternate paths, for restrictions only.
    denial: str | None = None  # The reason, if the call is denied before clause matching.


class _InvalidArgumentsError(Exception):
    """The call's arguments can't be mapped to operations. The caller can correct them."""


class _RejectedCallError(Exception):
    """The call is denied for a reason that reformatting its arguments doesn't remove."""


def get_denial_advice(reason: str) -> str:
    """Return the instruction for an agent whose tool call was denied with `reason`."""
    if reason.startswith(MALFORMED_CALL):
        return "Correct the arguments and call the tool again."
    return "Don't try another route to the same end."


def build_default_operation(tool: str) -> dict[str, Any]:
    """Return the operation for a `tool` that has no entry under `tools`."""
    return {"kind": "process", "verb": "call", "target": f"tools/{tool}/"}


def map_tool_call(
    mandate: Mandate,
    tool: str,
    arguments: object,
    resolve: ResolveFunction | None = None,
    *,
    operation: dict[str, Any] | None = None,
) -> ToolMapping:
    """Scan `arguments` for credentials, and map the call of `tool` to operations.

    `resolve` maps an absolute path to targets and aliases. Pass `operation` for a request
    that has arguments but is not a tool call, such as an MCP prompt.
    """
    arguments = {} if arguments is None else arguments
    try:
        if not isinstance(arguments, dict):
            raise _InvalidArgumentsError("its arguments are not an object")
        text = encode_canonical_json(arguments)
        if problems := credentials.find_credential_problems(arguments, text):
            raise _RejectedCallError(
                f"its argument {problems[0].formatted_path} {problems[0].message}"
            )
        if operation:
            return _add_constrained_arguments(mandate, arguments, [], [operation], [])
        return _expand_templates(
            mandate, tool, arguments, resolve or PathResolver(mandate).resolve_path
        )
    except _InvalidArgumentsError as error:
        denial = f"{MALFORMED_CALL}: {error}."
    except _RejectedCallError as error:
        denial = f"The call is refused: {error}."
    return ToolMapping([operation or build_default_operation(tool)], [], denial)


def _expand_templates(
    mandate: Mandate, tool: str, arguments: dict[str, Any], resolve: ResolveFunction
) -> ToolMapping:
    operations, aliases, mapped_names = [], [], []
    if tool not in mandate.tools:
        if "/" in tool:  # Its target would match another tool's prefix.
            raise _RejectedCallError("its name holds a '/', and the mandate has no entry for it")
        operations.append(build_default_operation(tool))
    for template in mandate.tools.get(tool, ()):
        mapped_names += (placeholders := list_placeholders(template))
        for selection in _expand_lists(arguments, _build_key_tree(placeholders), ""):
            operation = _fill_template(template, selection) | {"parameters": selection}
            targets, alias_paths = _resolve_targets(operation, resolve)
            operations += [operation | {"target": target} for target in targets]
            aliases += [operation | {"target": path} for path in alias_paths if path not in targets]
        _check_operation_count(len(operations))
    return _add_constrained_arguments(mandate, arguments, mapped_names, operations, aliases)


def _add_constrained_arguments(
    mandate: Mandate,
    arguments: dict[str, Any],
    mapped_names: list[str],
    operations: list[dict[str, Any]],
    aliases: list[dict[str, Any]],
) -> ToolMapping:
    """Add to each operation the arguments that a clause matching any of them constrains."""
    index, clause_mask = mandate.index, 0
    for operation in operations + aliases if mandate.constrained_parameters else ():
        candidate_mask = index.kinds.get(operation["kind"], 0) & index.match_verb(operation["verb"])
        clause_mask |= (
            candidate_mask & index.match_target(operation["target"]) & index.unindexed_mask
        )
    constrained_names = [
        constraint.name
        for clause_index in iterate_indexes(clause_mask)
        for constraint in mandate.clauses[clause_index].parameter_constraints
    ]
    root_names = {name.partition(".")[0] for name in constrained_names}
    parameters = _select_arguments(
        arguments,
        _build_key_tree(
            constrained_names + [name for name in mapped_names if name.split(".")[0] in root_names]
        ),
    )
    if parameters:
        if len(encode_canonical_json(parameters)) * len(operations) > _MAX_PARAMETER_BYTES:
            raise _InvalidArgumentsError("its lists are too long to check")
        for operation in operations + aliases:
            operation["parameters"] = operation.get("parameters", {}) | parameters
    return ToolMapping(operations, aliases)


def list_placeholders(template: dict[str, Any]) -> list[str]:
    """Return the argument names that the operation `template` refers to."""
    fields = [*template.values(), *template.get("amount", {}).values()]
    return [name for text in fields if isinstance(text, str) for name in PLACEHOLDER.findall(text)]


def _build_key_tree(names: Iterable[str]) -> KeyTree:
    key_tree: KeyTree = {}
    for name in names:
        node = key_tree
        for key in name.split("."):
            node = node.setdefault(key, {})
    return key_tree


def _list_present_keys(value: dict[str, Any], key_tree: KeyTree) -> list[str]:
    """Return the keys of `key_tree` in `value`. Reject case variants, which some servers accept."""
    keys_by_casefold = {name.casefold(): name for name in key_tree}
    for name in value:
        if name not in key_tree and (expected_key := keys_by_casefold.get(name.casefold())):
            raise _InvalidArgumentsError(
                f"it spells the argument {quote_text(expected_key)} in another case"
            )
    return [name for name in key_tree if name in value]


def _select_arguments(value: Any, key_tree: KeyTree) -> Any:
    """Return the parts of `value` that `key_tree` selects. A leaf key selects its entire value."""
    if isinstance(value, list):
        return [_select_arguments(item, key_tree) for item in value]
    if not isinstance(value, dict):
        return None
    return {
        name: _select_arguments(value[name], key_tree[name]) if key_tree[name] else value[name]
        for name in _list_present_keys(value, key_tree)
    }


def _expand_lists(value: Any, key_tree: KeyTree, name: str) -> list[Any]:
    """Return the selected parts of `value`, once per combination of one item from each list."""
    if isinstance(value, list):
        if not value:
            raise _InvalidArgumentsError(f"its argument {quote_text(name)} is an empty list")
        selections = []
        for item in value:
            selections += _expand_lists(item, key_tree, name)
            _check_operation_count(len(selections))
        return selections
    if name and not key_tree:
        return [value]
    present_keys = _list_present_keys(value, key_tree) if isinstance(value, dict) else []
    alternatives = []
    for key in key_tree:
        dotted_name = f"{name}.{key}".removeprefix(".")
        if key not in present_keys:
            raise _InvalidArgumentsError(f"it lacks the argument {quote_text(dotted_name)}")
        alternatives.append(_expand_lists(value[key], key_tree[key], dotted_name))
    _check_operation_count(prod(map(len, alternatives)))
    return [dict(zip(key_tree, items, strict=True)) for items in product(*alternatives)]


def _check_operation_count(operation_count: int) -> None:
    if operation_count > MAX_OPERATION_COUNT:
        raise _InvalidArgumentsError(f"it stands for more than {MAX_OPERATION_COUNT:,} operations")


def _fill_template(template: dict[str, Any], selection: dict[str, Any]) -> dict[str, Any]:
    def substitute_placeholders(text: str) -> str:
        return PLACEHOLDER.sub(lambda match: _format_argument(selection, match[1]), text)

    operation: dict[str, Any] = {
        field: substitute_placeholders(text)
        for field, text in template.items()
        if field != "amount"
    }
    if amount := template.get("amount"):
        value = _convert_to_major_units(
            substitute_placeholders(amount["value"]), amount.get("decimals")
        )
        operation["amount"] = {
            "value": value,
            "currency": substitute_placeholders(amount["currency"]),
        }
    return operation


def _format_argument(selection: dict[str, Any], name: str) -> str:
    """Format the argument at the dotted `name` as text, with no exponent in a number."""
    value: Any = selection
    for key in name.split("."):
        value = value[key]
    if type(value) is float:
        from decimal import Decimal

        return f"{Decimal(repr(value)):f}".removesuffix(".0")
    if type(value) is int or (isinstance(value, str) and value.strip() and "\0" not in value):
        return str(value)
    raise _InvalidArgumentsError(
        f"its argument {quote_text(name)} is blank, or is not text or a number"
    )


def _convert_to_major_units(value: str, decimals: int | None) -> str:
    """Shift `value` right by `decimals` digits. None means that it is in major units already."""
    if not is_plain_decimal(value):
        raise _InvalidArgumentsError("its amount is not a plain, non-negative decimal")
    if decimals is None:
        return value
    integer, _, fraction = value.partition(".")
    if fraction.strip("0"):
        raise _InvalidArgumentsError("its amount is not a whole number of minor units")
    digits = integer.lstrip("0").zfill(decimals + 1)
    return f"{digits[:-decimals]}.{digits[-decimals:]}" if decimals else digits


def _resolve_targets(
    operation: dict[str, Any], resolve: ResolveFunction
) -> tuple[list[str], list[str]]:
    """Return the targets and aliases of `operation`. Only a file's path is resolved."""
    target = operation["target"]
    if operation["kind"] != "file":
        return [target], []
    if not os.path.isabs(target):
        raise _InvalidArgumentsError("its path is relative; pass an absolute path")
    if len(target) > MAX_PATH_LENGTH:
        raise _InvalidArgumentsError(f"its path is longer than {MAX_PATH_LENGTH:,} characters")
    # Resolve both forms, since only some tools strip whitespace from a path.
    try:
        resolutions = [resolve(path) for path in dict.fromkeys((target, target.strip()))]
    except UnicodeError:
        raise _InvalidArgumentsError("its path is not a name that a file can have") from None
    targets = [name for names, _ in resolutions for name in names]
    return targets, [name for _, names in resolutions for name in names]
