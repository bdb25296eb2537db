"""Parse JSON with comments and trailing commas, and edit it without reformatting."""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from hanria.skill import strict_json

MAX_BYTES = 64 * 2**20
_STRING_PATTERN = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT_PATTERN = re.compile(rf"({_STRING_PATTERN})|//[^\r\n]*|/\*(?s:.*?)(?:\*/|(\Z))")
_TRAILING_COMMA_PATTERN = re.compile(rf"({_STRING_PATTERN}|[\[{{,]\s*+(?=,),)|,(?=\s*+[\]}}])")
_SEPARATOR_PATTERN = re.compile(r"\s*[\[{,:]?\s*")

type Edit = tuple[int, int, str]  # The start and end offsets to replace, and the new text.


class Node(NamedTuple):
    """A value, its offsets in the text, and the offsets of its key if it is in an object."""

    value: Any
    start: int
    end: int
    key_start: int = 0
    key_end: int = 0


class Document:
    """A parsed `text`. Construction raises DocumentError if it is invalid."""

    def __init__(self, text: str) -> None:
        self.text = text
        # Comments, trailing commas and a BOM become spaces, so that offsets and lines stay valid.
        masked_text = _COMMENT_PATTERN.sub(_mask_match, re.sub("^\ufeff", " ", text))
        self._json = _TRAILING_COMMA_PATTERN.sub(_mask_match, masked_text)
        value = strict_json.parse_json(self._json, max_bytes=MAX_BYTES)
        self.root = Node(value, len(self._json) - len(self._json.lstrip()), len(text))

    def get_members(self, node: Node | None) -> dict[str, Node]:
        """Return the members of the object `node`, or an empty dict if it is not an object."""
        if not node or not isinstance(node.value, dict):
            return {}
        members, offset = {}, node.start
        for _ in node.value:
            key = self._read_node(offset)
            member = self._read_node(key.end)
            members[key.value] = member._replace(key_start=key.start, key_end=key.end)
            offset = member.end
        return members

    def get_items(self, node: Node) -> list[Node]:
        """Return the items of the array `node`."""
        items: list[Node] = []
        for _ in node.value:
            items.append(self._read_node(items[-1].end if items else node.start))
        return items

    def apply_edits(self, edits: Iterable[Edit]) -> str:
        """Return the text with `edits`, which must not overlap."""
        parts: list[str] = []
        offset = 0
        for start, end, new_text in sorted(edits):
            parts += self.text[offset:start], new_text
            offset = end
        return "".join(parts) + self.text[offset:]

    def _read_node(self, offset: int) -> Node:
        """Return the value that follows the bracket, comma or colon at `offset`."""
        start = match.end() if (match := _SEPARATOR_PATTERN.match(self._json, offset)) else offset
        value, end = strict_json.STRICT_DECODER.raw_decode(self._json, start)
        return Node(value, start, end)


def format_value(value: object) -> str:
    """Return `value` as JSON on one line."""
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode()


def _mask_match(match: re.Match[str]) -> str:
    """Replace `match` with spaces, unless a group marks it as a string or a syntax error."""
    return match[0] if match.lastindex else re.sub(r"[^\r\n]", " ", match[0])
