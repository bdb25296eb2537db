"""Traverse the facts file's tree, which may have conditional entries and conditional text."""

from collections.abc import Iterator, Mapping
from typing import Any

from factsite.core.yaml_loader import KeyPath
from factsite.facts.conditions import (
    ALWAYS,
    ELSE,
    WHEN,
    Condition,
    choose_alternative,
    is_conditional,
    parse_condition,
)


def join_key_path(key_path: KeyPath) -> str:
    """Format `key_path` as a dotted path."""
    return ".".join(map(str, key_path))


def iterate_leaves(tree: Any, key_path: KeyPath = ()) -> Iterator[tuple[KeyPath, str]]:
    """Yield the key path and text of each leaf. A list is one leaf, joined with commas."""
    if isinstance(tree, dict):
        for key, child in tree.items():
            yield from iterate_leaves(child, (*key_path, key))
    elif isinstance(tree, list):
        yield key_path, ", ".join(text for item in tree for _, text in iterate_leaves(item))
    else:
        yield key_path, str(tree).strip()


def iterate_raw_conditions(tree: Any, key_path: KeyPath = ()) -> Iterator[tuple[KeyPath, Any]]:
    """Yield each entry's `when` as a string, and each conditional text as a mapping."""
    if is_conditional(tree):
        yield key_path, tree
    elif isinstance(tree, dict):
        for key, child in tree.items():
            if key == WHEN and key_path:
                yield (*key_path, key), child if isinstance(child, str) else str(child)
            else:
                yield from iterate_raw_conditions(child, (*key_path, key))


def iterate_conditional_values(
    tree: Any, key_path: KeyPath = (), condition: Condition = ALWAYS
) -> Iterator[tuple[KeyPath, Condition, Any]]:
    """Yield each leaf or conditional text, with the conjunction of its ancestors' conditions."""
    if not isinstance(tree, dict) or is_conditional(tree):
        yield key_path, condition, tree
        return
    if WHEN in tree and key_path:
        condition &= parse_condition(tree[WHEN])
    for key, child in tree.items():
        if key != WHEN:
            yield from iterate_conditional_values(child, (*key_path, key), condition)


def resolve_conditions(tree: Any, values: Mapping[str, str] | None) -> Any:
    """Resolve the conditions in `tree` against `values`.

    If `values` is None, every entry is kept and conditional text takes its `else` branch.
    """
    if not isinstance(tree, dict):
        return tree
    if is_conditional(tree):
        return tree[ELSE] if values is None else choose_alternative(tree, values).text

    def is_included(entry: Any) -> bool:
        if values is None or not isinstance(entry, dict) or WHEN not in entry:
            return True
        return parse_condition(entry[WHEN]).matches_values(values)

    return {
        key: resolve_conditions(child, values)
        for key, child in tree.items()
        if key != WHEN and is_included(child)
    }
