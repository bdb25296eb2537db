"""JSON numbers that are forwarded verbatim and checked at full precision."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from ..errors import JsonPath
from ..strict_json import parse_finite_float


@dataclass(frozen=True, slots=True)
class RawNumber:
    """A number whose source text differs from Python's `repr`, such as `1e2` or `2.50`."""

    text: str

    @property
    def is_exact_as_float(self) -> bool:
        """Whether conversion to `float` preserves the decimal value."""
        try:
            return Decimal(self.text) == Decimal(repr(float(self.text)))
        except InvalidOperation:  # The exponent has more than 18 digits.
            return False


def parse_number(text: str) -> float | RawNumber:
    """Parse a number with a fraction or an exponent, and keep `text` if `float` would alter it."""
    return number if repr(number := parse_finite_float(text)) == text else RawNumber(text)


class ToolArguments(NamedTuple):
    """A call's arguments as plain JSON, both exact and rounded: servers differ on rounding."""

    exact: dict[str, Any]  # A number that a double cannot represent is a string.
    rounded: dict[str, Any]
    inexact_paths: list[JsonPath]

    @classmethod
    def parse_arguments(cls, arguments: dict[str, Any]) -> ToolArguments:
        """Replace each `RawNumber` in `arguments` with a float or a string."""
        inexact_paths: list[JsonPath] = []

        def convert_exactly(number: RawNumber, json_path: JsonPath) -> object:
            if number.is_exact_as_float:
                return float(number.text)
            inexact_paths.append(json_path)
            return number.text

        exact = rounded = _replace_raw_numbers(arguments, convert_exactly)
        if inexact_paths:
            rounded = _replace_raw_numbers(arguments, lambda number, _: float(number.text))
        return cls(exact, rounded, inexact_paths)


def _replace_raw_numbers(
    value: Any, replace: Callable[[RawNumber, JsonPath], object], json_path: JsonPath = ()
) -> Any:
    if isinstance(value, dict):
        return {
            key: _replace_raw_numbers(child, replace, (*json_path, key))
            for key, child in value.items()
        }
    if isinstance(value, list):
        return [
            _replace_raw_numbers(item, replace, (*json_path, index))
            for index, item in enumerate(value)
        ]
    return replace(value, json_path) if isinstance(value, RawNumber) else value
