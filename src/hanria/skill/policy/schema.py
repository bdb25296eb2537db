"""Validators equivalent to the published JSON schemas. A rule maps a value to its problems."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import cache

from ..constants import ACTION_VERSION, EFFECTS, KINDS, MANDATE_VERSIONS, PERIODS
from ..errors import Problem, format_alternatives, quote_text
from .amounts import is_plain_decimal
from .timestamps import parse_rfc3339

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Rule = Callable[[object], Sequence[Problem]]
_PLACEHOLDER_PATTERN = r"\{[^{}.\s]+(?:\.[^{}.\s]+)*\}"
_MAX_DECIMALS = 36


def validate_string(value: object) -> Sequence[Problem]:
    """Require a string."""
    return () if isinstance(value, str) else [Problem("is not a string", "Write it in quotes")]


def validate_text(value: object) -> Sequence[Problem]:
    """Require a string that is not blank."""
    if isinstance(value, str) and value.strip():
        return ()
    return validate_string(value) or [Problem("is blank", "Fill it in")]


def validate_object(value: object) -> Sequence[Problem]:
    """Require a JSON object."""
    return () if isinstance(value, dict) else [Problem("is not an object", "Write it as {...}")]


def _build_predicate_rule(predicate: Callable[[Any], object], message: str, hint: str) -> Rule:
    return lambda value: () if predicate(value) else [Problem(message, hint)]


def build_integer_rule(minimum: int, maximum: float = float("inf")) -> Rule:
    """Return a rule for an integer from `minimum` to `maximum`, inclusive."""
    range_text = (
        f"of {minimum} or more" if maximum == float("inf") else f"from {minimum} to {maximum}"
    )
    return _build_predicate_rule(
        lambda value: type(value) is int and minimum <= value <= maximum,
        f"is not a whole number {range_text}",
        "Write digits only, without quotes",
    )


def combine_rules(first_rule: Rule, second_rule: Rule) -> Rule:
    """Return a rule that applies `second_rule` only if `first_rule` finds no problem."""
    return lambda value: first_rule(value) or second_rule(value)


def _build_mapping_rule(key_rule: Rule, value_rule: Rule) -> Rule:
    def validate_mapping(value: object) -> Sequence[Problem]:
        if not isinstance(value, dict):
            return validate_object(value)
        return [
            problem.prepend_path(str(key))
            for key, item in value.items()
            for problem in key_rule(key) or value_rule(item)
        ]

    return validate_mapping


def _build_string_rule(predicate: Callable[[str], object], message: str, hint: str) -> Rule:
    def validate_value(value: object) -> Sequence[Problem]:
        return () if isinstance(value, str) and predicate(value) else [Problem(message, hint)]

    return validate_value


def build_enum_rule(*choices: str) -> Rule:
    """Return a rule for a string that is one of `choices`."""
    hint = f"Write {format_alternatives(choices, len(choices))}"
    return _build_string_rule(choices.__contains__, "is not an allowed value", hint)


def _build_list_rule(item_rule: Rule, *, allow_empty: bool = False) -> Rule:
    def validate_list(value: object) -> Sequence[Problem]:
        if not isinstance(value, list):
            return [Problem("is not a list", "Write it as [...]")]
        for item in value:
            if item_rule(item):  # Track indexes only on failure, to keep the valid case fast.
                indexed_problems = enumerate(map(item_rule, value))
                return [
                    problem.prepend_path(index)
                    for index, problems in indexed_problems
                    for problem in problems
                ]
        return () if value or allow_empty else [Problem("is empty", "List at least one")]

    return validate_list


def build_object_rule(required: dict[str, Rule], optional: dict[str, Rule]) -> Rule:
    """Return a rule for an object with the `required` and `optional` fields, and no others."""
    rules, required_keys = required | optional, frozenset(required)

    def reject_unknown_field(_: object) -> Sequence[Problem]:
        return [Problem("is not a known field", f"Use only {', '.join(rules)}")]

    def validate_fields(value: object) -> Sequence[Problem]:
        if not isinstance(value, dict):
            return validate_object(value)
        problems = []
        for key, field_value in value.items():
            if field_problems := rules.get(key, reject_unknown_field)(field_value):
                problems += [problem.prepend_path(str(key)) for problem in field_problems]
        if not value.keys() >= required_keys:
            missing_keys = (key for key in required if key not in value)
            problems += [
                Problem(f"lacks {quote_text(key)}", "Add that field") for key in missing_keys
            ]
        return problems

    return validate_fields


_validate_kind = build_enum_rule(*KINDS)
_validate_name = _build_string_rule(bool, "is not a non-empty string", "Write a name in quotes")
_validate_prefix = _build_string_rule(
    lambda value: value.endswith("/"),
    "is not a string that ends in '/'",
    "End it in '/', so that it can't match a longer name",
)
validate_decimal = _build_string_rule(
    is_plain_decimal,
    "is not a plain decimal in a string",
    'Write digits and a point only, as in "50.00"',
)
_validate_timestamp = _build_string_rule(
    lambda value: parse_rfc3339(value) is not None,
    "is not an RFC 3339 date and time",
    "Give a real date with seconds and an offset, as YYYY-MM-DDThh:mm:ssZ",
)

_validate_name_pattern = _build_string_rule(
    lambda value: not re.search(r"\A!?\Z|/|\{[^{},]*,[^{}]*\}", value),
    "is not a pattern for one name",
    "Write one such as '*.pem' or '!.env.example', with no '/' and no {a,b} choices",
)
_validate_dotted_name = _build_string_rule(
    lambda value: all(value.split(".")), "is not a name", "Write one such as 'options.size'"
)
_validate_template = _build_string_rule(
    lambda value: value.strip() and not re.search("[{}]", re.sub(_PLACEHOLDER_PATTERN, "", value)),
    "is blank, or has a brace that encloses no argument's name",
    "Write text in which {name} stands for an argument",
)
_validate_number = _build_predicate_rule(
    lambda value: type(value) in (int, float), "is not a number", "Write it without quotes"
)
_validate_scalar = _build_predicate_rule(
    lambda value: type(value) in (str, int, float, bool),
    "is not a string, a number, true or false",
    "List single values",
)
_validate_amount = build_object_rule({"value": validate_decimal, "currency": validate_text}, {})


def _validate_constraint_range(value: Any) -> Sequence[Problem]:
    if not value:
        return [Problem("is empty", "Give min, max, one_of or max_items")]
    if value.get("min", float("-inf")) > value.get("max", float("inf")):
        return [Problem("has a min above its max, so no number fits", "Correct one of the two")]
    return ()


def _validate_limit_quantity(value: Any) -> Sequence[Problem]:
    if ("amount" in value) == ("count" in value):
        return [Problem("needs either an amount or a count", "Give each a limit of its own")]
    return ()


def _validate_limits_effect(value: Any) -> Sequence[Problem]:
    if "limits" in value and value["effect"] != "permit":
        return [Problem("is not on a permit", "Move it to the permit that it limits", ("limits",))]
    return ()


def _reject_in_version_0_2(_: object) -> Sequence[Problem]:
    old_version, new_version = MANDATE_VERSIONS
    return [
        Problem(f"is not part of {old_version}", f"Set schema_version to {quote_text(new_version)}")
    ]


_validate_constraint_fields = build_object_rule(
    {},
    {
        "min": _validate_number,
        "max": _validate_number,
        "one_of": _build_list_rule(_validate_scalar),
        "max_items": build_integer_rule(0),
    },
)
_validate_limit_fields = build_object_rule(
    {"per": build_enum_rule(*PERIODS)}, {"amount": _validate_amount, "count": build_integer_rule(1)}
)
_validate_tool_operation = build_object_rule(
    {"kind": _validate_kind, "verb": _validate_template, "target": _validate_template},
    {
        "amount": build_object_rule(
            {"value": _validate_template, "currency": _validate_template},
            {"decimals": build_integer_rule(0, _MAX_DECIMALS)},
        ),
        "counterparty": _validate_template,
    },
)


@cache
def _build_mandate_rule(is_version_0_2: bool) -> Rule:
    def require_0_3(rule: Rule) -> Rule:
        return _reject_in_version_0_2 if is_version_0_2 else rule

    match_rule = build_object_rule(
        {"kind": _build_list_rule(_validate_kind)},
        {
            "verb": _build_list_rule(_validate_name),
            "target_prefix": _build_list_rule(_validate_prefix),
            "counterparty": _build_list_rule(_validate_name),
            "max_amount": _validate_amount,
            "target_name": require_0_3(_build_list_rule(_validate_name_pattern)),
            "parameters": require_0_3(
                _build_mapping_rule(
                    _validate_dotted_name,
                    combine_rules(_validate_constraint_fields, _validate_constraint_range),
                )
            ),
        },
    )
    clause_rule = build_object_rule(
        {"id": validate_text, "effect": build_enum_rule(*EFFECTS), "match": match_rule},
        {
            "note": validate_string,
            "limits": require_0_3(
                _build_list_rule(combine_rules(_validate_limit_fields, _validate_limit_quantity))
            ),
        },
    )
    intent_rule = build_object_rule(
        {}, {"problem": validate_text, "objective": validate_text, "tradeoffs": validate_text}
    )
    return build_object_rule(
        {
            "schema_version": build_enum_rule(*MANDATE_VERSIONS),
            "mandate_id": validate_text,
            "purpose": validate_text,
            "default": build_enum_rule("deny", "escalate"),
            "clauses": _build_list_rule(
                clause_rule
                if is_version_0_2
                else combine_rules(clause_rule, _validate_limits_effect)
            ),
        },
        {
            "issued_by": validate_text,
            "not_valid_after": _validate_timestamp,
            "requires_human": _build_list_rule(_validate_kind, allow_empty=True),
            "tools": require_0_3(
                _build_mapping_rule(validate_text, _build_list_rule(_validate_tool_operation))
            ),
            "intent": require_0_3(intent_rule),
            "approvers": require_0_3(_build_list_rule(validate_text)),
        },
    )


def validate_mandate_schema(document: dict[str, Any]) -> Sequence[Problem]:
    """Validate `document` against the schema for its `schema_version`."""
    return _build_mandate_rule(document.get("schema_version") == MANDATE_VERSIONS[0])(document)


validate_operation_schema = build_object_rule(
    {"kind": _validate_kind, "verb": validate_text, "target": validate_text},
    {
        "parameters": validate_object,
        "amount": build_object_rule({"value": validate_text, "currency": validate_text}, {}),
        "counterparty": validate_string,
    },
)
validate_action_schema = build_object_rule(
    {
        "schema_version": build_enum_rule(ACTION_VERSION),
        "requested_by": build_object_rule(
            {"agent": validate_text}, {"session": validate_string, "on_behalf_of": validate_string}
        ),
        "operation": validate_operation_schema,
        "justification": validate_text,
    },
    {"mandate_ref": validate_string, "idempotency_key": validate_string},
)
