"""The exception hierarchy, validation problems, and formatting helpers for error messages."""

from __future__ import annotations

JsonPath = tuple[str | int, ...]
_MAX_QUOTED_LENGTH = 80
MAX_LISTED_VALUES = 4


class HanriaError(Exception):
    """An expected failure. The message is for the user and never contains a credential."""


class DocumentError(HanriaError, ValueError):
    """A document, a log or an argument of a `Guard` method is invalid or unreadable."""


class UsageError(HanriaError):
    """The command-line arguments are invalid, or unsupported on this platform."""


class ListenError(HanriaError):
    """A server can't bind its port."""


class DeadlineError(HanriaError):
    """An operation exceeded its timeout. Not an `OSError`, so I/O handlers don't catch it."""


class Problem:
    """A validation error or warning at `json_path`, with a `hint` on how to fix it.

    `example` is an action document that demonstrates the problem.
    """

    def __init__(
        self,
        message: str,
        hint: str,
        json_path: JsonPath = (),
        example: dict[str, object] | None = None,
    ) -> None:
        self.message = message
        self.hint = hint
        self.json_path = json_path
        self.example = example

    def prepend_path(self, key: str | int) -> Problem:
        """Return a copy whose path starts with `key`, an object key or array index."""
        return Problem(self.message, self.hint, (key, *self.json_path), self.example)

    @property
    def formatted_path(self) -> str:
        """`json_path` as text, such as `clauses[2].match.kind`."""
        parts = (
            f"[{key}]" if isinstance(key, int) else f".{truncate_text(key)}"
            for key in self.json_path
        )
        return "".join(parts).removeprefix(".") or "the document"

    def __str__(self) -> str:
        return f"{self.formatted_path} {self.message}. {self.hint}."


def truncate_text(text: str) -> str:
    """Limit `text` to 80 characters, and append an ellipsis if it was longer."""
    return text if len(text) <= _MAX_QUOTED_LENGTH else text[:_MAX_QUOTED_LENGTH] + "..."


def quote_text(text: str) -> str:
    """Truncate and quote untrusted `text` for a message, escaping control characters."""
    return repr(truncate_text(text))


def format_alternatives(values: tuple[str, ...], max_count: int = MAX_LISTED_VALUES) -> str:
    """Format up to `max_count` of `values` as `'a', 'b' or 3 more`."""
    items = [quote_text(value) for value in values[:max_count]]
    if len(values) > max_count:
        items.append(f"{len(values) - max_count} more")
    return " or ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def format_count(count: int, noun: str) -> str:
    """Format `count` followed by `noun`, pluralized unless `count` is 1."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
