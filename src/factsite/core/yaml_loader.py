"""Load YAML with every scalar as a string, recording the line of each key."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from factsite.core.diagnostics import Finding, SourceError

MAX_DEPTH = 32
type KeyPath = tuple[str | int, ...]
_INVALID_WHITESPACE = re.compile(r"(?m)^ *[\t\xa0]|:\xa0")
_QUOTING_HINT = (
    "Check the indentation, and use quotes for text that contains `: ` or starts with `{`."
)


@dataclass(frozen=True)
class YamlFile:
    """A parsed YAML document, with the line number of each key path."""

    file: str
    data: Any
    lines: dict[KeyPath, int]

    def get_line(self, *key_path: str | int) -> int:
        """Return the line of `key_path`, or of its nearest existing ancestor."""
        while key_path not in self.lines:
            key_path = key_path[:-1]
        return self.lines[key_path]

    def create_finding(self, key_path: KeyPath, rule: str, message: str) -> Finding:
        """Create a finding at the line of `key_path`."""
        return Finding(
            self.file, self.get_line(*key_path), rule, ".".join(map(str, key_path)), message
        )


def load_yaml(text: str, file: str, first_line: int = 1) -> YamlFile:
    """Parse one document, which starts on `first_line` of `file`.

    Raises SourceError for invalid syntax, duplicate keys, anchors, tags or excessive nesting.
    """
    lines: dict[KeyPath, int] = {(): first_line}
    events: Iterator[Any] = yaml.parse(text, yaml.CBaseLoader)

    def create_error(line: int, message: str) -> SourceError:
        source_line = "".join(text.split("\n")[line : line + 1]).strip()
        return SourceError(Finding(file, first_line + line, "bad-yaml", source_line, message))

    def parse_node(event: Any, key_path: KeyPath) -> Any:
        line = event.start_mark.line
        lines.setdefault(key_path, first_line + line)
        if event.anchor or event.tag not in (None, "tag:yaml.org,2002:str"):
            hint = "Write the value out, in quotes if it starts with `&`, `*` or `!`."
            raise create_error(line, f"YAML anchors, aliases and tags are not allowed. {hint}")
        if isinstance(event, yaml.ScalarEvent):
            return event.value
        if len(key_path) >= MAX_DEPTH:
            raise create_error(line, f"This YAML is nested more than {MAX_DEPTH} deep. Flatten it.")
        if isinstance(event, yaml.SequenceStartEvent):
            return [
                parse_node(item, (*key_path, index)) for index, item in enumerate(iterate_members())
            ]
        mapping: dict[str, Any] = {}
        for key in iterate_members():
            line = key.start_mark.line
            if not isinstance(key, yaml.ScalarEvent):
                raise create_error(line, f"A YAML key must be plain text. {_QUOTING_HINT}")
            child_path = (*key_path, key.value)
            if key.value in mapping:
                message = (
                    f"Duplicate key `{key.value}`, first on line {lines[child_path]}. Keep one."
                )
                raise create_error(line, message)
            lines[child_path] = first_line + line
            mapping[key.value] = parse_node(next(events), child_path)
        return mapping

    def iterate_members() -> Iterator[Any]:
        while not isinstance(event := next(events), yaml.CollectionEndEvent):
            yield event

    documents: list[Any] = []
    try:
        for event in events:
            if isinstance(event, yaml.NodeEvent):
                if documents:
                    line = event.start_mark.line if event.start_mark else 0
                    raise create_error(line, "This starts a second YAML document. Keep one.")
                documents.append(parse_node(event, ()))
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        hint = _QUOTING_HINT
        if _INVALID_WHITESPACE.search("\n".join(text.split("\n")[max(line - 1, 0) : line + 1])):
            hint = "This line or the previous one has a tab or a no-break space. Use ASCII spaces."
        raise create_error(line, f"This is not valid YAML: {error.problem}. {hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position)
        raise create_error(
            line, f"This is not valid YAML: {error.reason}. Save it as UTF-8."
        ) from None
    return YamlFile(file, documents[0] if documents else {}, lines)
