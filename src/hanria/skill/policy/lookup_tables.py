"""Tables that map a value to the bitmask of clauses that it satisfies."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cached_property
from itertools import accumulate
from operator import or_

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .amounts import Amount, SortKey


class NameTable:
    """Maps a name to the clauses that list it, comparing names after `normalize`."""

    def __init__(self, normalize: Callable[[str], str]) -> None:
        self._normalize = normalize
        self.masks: dict[str, int] = {}

    def add_names(self, names: Iterable[str], clause_mask: int) -> None:
        """Record that the clauses in `clause_mask` list each of `names`."""
        for name in map(self._normalize, names):
            self.masks[name] = self.masks.get(name, 0) | clause_mask

    def get_mask(self, name: str) -> int:
        """Return the mask of clauses that list `name`."""
        return self.masks.get(self._normalize(name), 0) if self.masks else 0


class PrefixTree:
    """A trie of target prefixes, with one path segment per edge."""

    __slots__ = ("children", "descendant_mask", "terminal_mask")

    def __init__(self) -> None:
        self.children: dict[str, PrefixTree] = {}
        self.terminal_mask = 0  # Clauses with a prefix that ends at this node.
        self.descendant_mask = 0  # Clauses with a prefix that ends at a descendant.

    def add_prefix(self, segments: list[str], clause_mask: int) -> None:
        """Record that the clauses in `clause_mask` list the prefix `segments`."""
        node = self
        for segment in segments:
            # New nodes share one integer, which saves memory when masks are large.
            mask = node.descendant_mask
            node.descendant_mask = mask | clause_mask if mask else clause_mask
            child = node.children.get(segment)
            if child is None:
                child = node.children[segment] = PrefixTree()
            node = child
        node.terminal_mask |= clause_mask

    def get_mask(self, segments: list[str], *, include_descendants: bool = False) -> int:
        """Return the mask of clauses that list a prefix of `segments`.

        With `include_descendants`, also include clauses whose prefix starts with `segments`.
        """
        node, mask = self, 0
        for segment in segments:
            if segment not in node.children:
                return mask
            node = node.children[segment]
            mask |= node.terminal_mask
        return mask | node.descendant_mask if include_descendants else mask


class AmountIndex:
    """A sorted index of `(max_amount, clause bit)` entries in one currency."""

    def __init__(self, entries: list[tuple[Amount, int]]) -> None:
        self._entries = entries
        self.clause_mask = sum(bit for _, bit in entries)

    @cached_property
    def _search_table(self) -> tuple[list[SortKey], list[int]]:
        """The ascending maximums, and for each index the union of the bits from there on."""
        entries = sorted((max_amount.sort_key, bit) for max_amount, bit in self._entries)
        suffix_masks = list(accumulate((bit for _, bit in reversed(entries)), or_, initial=0))
        return [maximum for maximum, _ in entries], suffix_masks[::-1]

    def get_mask(self, amount: Amount) -> int:
        """Return the mask of clauses whose `max_amount` is at least `amount`."""
        maximums, suffix_masks = self._search_table
        return suffix_masks[bisect_left(maximums, amount.sort_key)]
