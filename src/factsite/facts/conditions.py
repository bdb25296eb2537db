"""Conditions on facts, such as `components.app.status = released`, and conditional text."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

WHEN, ELSE = "when", "else"
_COMPARISON = re.compile(r"([\w.-]+)\s*(!=|=)\s*([^=]*)")
_SYNTAX_HINT = "Write `FACT = a`, `FACT = a, b` or `FACT != a`, and join several with `and`."


class ConditionError(ValueError):
    """An invalid condition. The message gives the cause and a hint."""


class Comparison(NamedTuple):
    """A test that `fact` is one of `values`, or none of them if `negated`."""

    fact: str  # A dotted path.
    values: tuple[str, ...]
    negated: bool

    def __str__(self) -> str:
        return f"{self.fact} {'!=' if self.negated else '='} {', '.join(self.values)}"


@dataclass(frozen=True)
class Condition:
    """A conjunction: true if every comparison matches and no condition in `unless` does."""

    comparisons: tuple[Comparison, ...] = ()
    unless: tuple[Condition, ...] = ()

    def matches_values(self, values: Mapping[str, str]) -> bool:
        """Evaluate the condition on `values`, which maps fact paths to values."""
        return all(
            (values.get(fact) in expected_values) != negated
            for fact, expected_values, negated in self.comparisons
        ) and not any(other.matches_values(values) for other in self.unless)

    def build_negation(self) -> Condition:
        """Return the logical negation, as used for an `else` branch."""
        if len(self.comparisons) == 1 and not self.unless:
            comparison = self.comparisons[0]
            return Condition((comparison._replace(negated=not comparison.negated),))
        return Condition(unless=(self,))

    @property
    def facts(self) -> tuple[str, ...]:
        """The paths of the facts that the condition tests, without duplicates."""
        nested_paths = (fact for other in self.unless for fact in other.facts)
        return tuple(
            dict.fromkeys([*(comparison.fact for comparison in self.comparisons), *nested_paths])
        )

    def __and__(self, other: Condition) -> Condition:
        return Condition(self.comparisons + other.comparisons, self.unless + other.unless)

    def __bool__(self) -> bool:
        return bool(self.comparisons or self.unless)

    def __str__(self) -> str:
        return " and ".join(
            [*map(str, self.comparisons), *(f"not ({other})" for other in self.unless)]
        )


ALWAYS = Condition()


@cache
def parse_condition(text: str) -> Condition:
    """Parse `text`, checking syntax only. `Facts.parse_condition` also checks paths and values."""
    comparisons = []
    for term in re.split(r" and(?: |$)", " ".join(text.split())):
        match = _COMPARISON.fullmatch(term)
        values = tuple(value.strip(" \"'") for value in match[3].split(",")) if match else ()
        if not match or not all(values):
            raise ConditionError(f"`{text.strip()}` is not a condition. {_SYNTAX_HINT}")
        comparisons.append(Comparison(match[1], values, match[2] == "!="))
    return Condition(tuple(comparisons))


class Alternative(NamedTuple):
    """One branch of conditional text."""

    key: str  # `when …` or `else`, as in the source. Empty for unconditional text.
    condition: Condition  # Includes the negation of every earlier alternative's condition.
    text: str


def is_conditional(value: object) -> bool:
    """Return whether `value` is conditional text: a mapping with a `when CONDITION` key."""
    return isinstance(value, dict) and any(key.startswith(f"{WHEN} ") for key in value)


def parse_alternatives(raw_text: str | Mapping[str, Any]) -> list[Alternative]:
    """Return the branches of `raw_text`. Exactly one matches in any scenario."""
    if isinstance(raw_text, str):
        return [Alternative("", ALWAYS, raw_text)]
    keys = list(raw_text)
    if keys[-1:] != [ELSE] or not all(key.startswith(f"{WHEN} ") for key in keys[:-1]):
        raise ConditionError(
            "Conditional text needs keys of the form `when FACT = value`, and a last key `else`."
        )
    alternatives, no_earlier_match = [], ALWAYS
    for key, text in raw_text.items():
        if not isinstance(text, str) or not text.strip():
            raise ConditionError(f"`{key}` must have non-blank text as its value.")
        key_condition = ALWAYS if key == ELSE else parse_condition(key.removeprefix(WHEN))
        alternatives.append(Alternative(key, no_earlier_match & key_condition, text))
        no_earlier_match &= key_condition.build_negation()
    return alternatives


def choose_alternative(raw_text: str | Mapping[str, Any], values: Mapping[str, str]) -> Alternative:
    """Return the branch of `raw_text` whose condition matches `values`."""
    return next(
        branch for branch in parse_alternatives(raw_text) if branch.condition.matches_values(values)
    )


def parse_change(argument: str) -> tuple[str, str]:
    """Split a `FACT=VALUE` command-line argument, or raise ConditionError."""
    path, _, value = map(str.strip, argument.partition("="))
    if not path or not value:
        raise ConditionError(f"`{argument}` is not of the form FACT=VALUE.")
    return path, value
