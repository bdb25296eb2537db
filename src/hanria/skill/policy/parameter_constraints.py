"""The `parameters` condition: constraints on the values in an operation's parameters."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ..errors import MAX_LISTED_VALUES, format_count, truncate_text
from ..normalization import normalize_value_lenient

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

MISSING = object()
_JSON_TYPES = {bool: "boolean", int: "number", float: "number", str: "string"}


class ParameterConstraint:
    """The constraint on one parameter. A permit requires all values to match, a restriction any."""

    def __init__(self, name: str, document: dict[str, Any], is_restriction: bool) -> None:
        self.name = name
        self.path = tuple(name.split("."))
        self.min: float | None = document.get("min")
        self.max: float | None = document.get("max")
        self.max_items: int | None = document.get("max_items")
        self.one_of: tuple[object, ...] = tuple(document.get("one_of", ()))
        self.is_restriction = is_restriction
        self._is_numeric = self.min is not None or self.max is not None
        self._choice_keys = frozenset(map(self._build_choice_key, self.one_of))
        self._choice_types = {_JSON_TYPES[type(choice)] for choice in self.one_of}

    @property
    def comparison_key(self) -> tuple[object, ...]:
        """A key that is equal for equivalent constraints."""
        choices = frozenset((_JSON_TYPES[type(choice)], choice) for choice in self.one_of)
        return self.name, self.min, self.max, self.max_items, choices

    def matches_parameters(self, parameters: object) -> bool:
        """Return whether the values at the dotted `name` in `parameters` satisfy the constraint."""
        results = map(self.matches_value, _iterate_values(parameters, self.path))
        return any(results) if self.is_restriction else all(results)

    def matches_value(self, value: object) -> bool:
        """Test `value`. A missing or mistyped value matches every restriction and no permit."""
        is_list = isinstance(value, (list, tuple))
        items: Any = value if is_list else [value]
        if self.max_items is not None:
            if not is_list:
                return self.is_restriction
            if len(items) > self.max_items:
                return False
            if not (self._is_numeric or self.one_of):
                return True
        if not items:  # A tool may interpret an empty list as "all".
            return self.is_restriction
        return (
            any(map(self._matches_item, items))
            if self.is_restriction
            else all(map(self._matches_item, items))
        )

    def _matches_item(self, item: Any) -> bool:
        json_type = _JSON_TYPES.get(type(item))
        if (self._is_numeric and json_type != "number") or (
            self.one_of and json_type not in self._choice_types
        ):
            return self.is_restriction
        return (
            (self.min is None or item >= self.min)
            and (self.max is None or item <= self.max)
            and (not self.one_of or self._build_choice_key(item) in self._choice_keys)
        )

    def _build_choice_key(self, item: object) -> object:
        """Return a key for `one_of` lookups. It includes the JSON type, since `True == 1`."""
        is_lenient = self.is_restriction and isinstance(item, str)
        return _JSON_TYPES[type(item)], normalize_value_lenient(str(item)) if is_lenient else item

    def describe_constraint(self, *, truncate: bool = False) -> str:
        """Describe the accepted values, as in "at least 1 and at most 3"."""
        choices = [json.dumps(choice, ensure_ascii=False) for choice in self.one_of]
        if truncate:
            overflow = [f"{len(choices) - MAX_LISTED_VALUES} more"] * (
                len(choices) > MAX_LISTED_VALUES
            )
            choices = [*map(truncate_text, choices[:MAX_LISTED_VALUES]), *overflow]
        parts = [" or ".join(choices)] if choices else []
        parts += [f"at least {self.min}"] if self.min is not None else []
        parts += [f"at most {self.max}"] if self.max is not None else []
        item_text = " and ".join(parts)
        if self.max_items is None:
            return item_text
        list_text = f"a list of at most {format_count(self.max_items, 'item')}"
        return (
            f"{list_text}, {'one of them' if self.is_restriction else 'each'} {item_text}"
            if item_text
            else list_text
        )

    def is_subset(self, other: ParameterConstraint) -> bool:
        """Return whether `other` equals this constraint with bounds widened or omitted."""
        return (
            (other.min is None or (self.min is not None and self.min >= other.min))
            and _is_within_limit(self.max, other.max)
            and _is_within_limit(self.max_items, other.max_items)
            and (not other.one_of or self.comparison_key[-1] == other.comparison_key[-1])
        )

    def list_boundary_values(self) -> list[object]:
        """Return the boundary values (`min`, `max`, `one_of`), also as lists, and edge cases.

        Two constraints intersect only if a boundary value of one satisfies both.
        """
        bounds = [bound for bound in (self.min, self.max) if bound is not None]
        items = [*self.one_of, *bounds] or ["example"]
        return [*items, *([item] for item in items), [], MISSING]


def _is_within_limit(number: float | None, limit: float | None) -> bool:
    return limit is None or (number is not None and number <= limit)


def _iterate_values(value: object, path: tuple[str, ...]) -> Iterator[object]:
    """Yield the value at `path`, or one value per item of each list along the path."""
    if not path:
        yield value
    elif isinstance(value, dict):
        yield from _iterate_values(value.get(path[0], MISSING), path[1:])
    elif isinstance(value, (list, tuple)) and value:
        for item in value:
            yield from _iterate_values(item, path)
    else:
        yield MISSING


def find_satisfying_parameters(constraints: list[ParameterConstraint]) -> dict[str, Any] | None:
    """Return parameters that satisfy all `constraints`, or None if there are none."""
    constraints_by_name: dict[str, list[ParameterConstraint]] = {}
    for constraint in constraints:
        constraints_by_name.setdefault(constraint.name, []).append(constraint)
    values: dict[str, object] = {}
    for name, group in constraints_by_name.items():
        for value in (value for constraint in group for value in constraint.list_boundary_values()):
            if all(constraint.matches_value(value) for constraint in group):
                values[name] = value
                break
        else:
            return None
    return expand_dotted_keys(values)


def expand_dotted_keys(values: dict[str, object]) -> dict[str, Any]:
    """Convert `{"a.b": 1}` to `{"a": {"b": 1}}`, omitting `MISSING` values."""
    parameters: dict[str, Any] = {}
    for name in sorted(name for name in values if values[name] is not MISSING):
        *parent_keys, leaf_key = name.split(".")
        node = parameters
        for key in parent_keys:
            if not isinstance(node.get(key), dict):
                node[key] = {}
            node = node[key]
        node[leaf_key] = values[name]
    return parameters
