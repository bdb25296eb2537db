"""Tracked facts, and the stale values that the matcher reports for them."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from factsite.core.diagnostics import Finding

STALE_RULE = "stale-value"


class Kind(StrEnum):
    """Selects the rule that finds a fact's stale values."""

    VALUE = "value"
    VERSION = "version"
    MINIMUM = "minimum"
    STAGE = "stage"
    NAME = "name"


class TrackedFact(NamedTuple):
    """A fact's current value, its previous values, and the names of its subject."""

    id: str
    value: str
    kind: Kind = Kind.VALUE
    previous: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    file: str = ""  # The file that contains `value`: the fact's source, or the facts file.
    recorded: tuple[str, ...] = ()  # The values in `previous` that come from `facts.lock`.

    def add_previous(self, values: Iterable[str]) -> TrackedFact:
        """Return a copy with the lock's `values` in `previous`, except duplicates and `value`."""
        recorded = tuple(text for text in values if text != self.value)
        unique_values = dict.fromkeys((*self.previous, *recorded))
        previous = tuple(text for text in unique_values if text != self.value)
        return self._replace(previous=previous, recorded=recorded)


class StaleValue(NamedTuple):
    """One occurrence of a fact's outdated value in a document."""

    file: str
    line: int
    column: int  # 1-based, in code points.
    offset: int  # Index of `text` in the document's text.
    text: str
    source_line: str  # Truncated if long.
    source_line_index: int  # Index of `text` in `source_line`.
    fact: TrackedFact
    matched_name: str  # Empty if the value needs no name near it.
    replacement: str | None  # What `--fix` writes in place of `text`; None if ambiguous.

    def format_cause(self) -> str:
        """Return a sentence with the fact, both values and the matched name."""
        context = f" near `{self.matched_name}`" if self.matched_name else ""
        return f"`{self.text}`{context} is stale: `{self.fact.id}` is now `{self.fact.value}`."

    def to_finding(self) -> Finding:
        """Convert to a finding of the build."""
        hint = "Update it, or exempt it with a `facts: ignore` comment."
        message = f"{self.format_cause()} {hint}"
        return Finding(
            self.file, self.line, STALE_RULE, self.source_line, message, matched_text=self.text
        )
