"""Extract reviewable passages from files other than the site's Markdown pages."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode
lazy from markdown_it import MarkdownIt
lazy from mdit_py_plugins.front_matter import front_matter_plugin

from factsite.audit.extract.archives import ARCHIVE_SUFFIXES, unpack_documents
from factsite.audit.extract.parsed_file import (
    BLOCK_SEPARATOR,
    HTML_KIND,
    MARKDOWN_KIND,
    PROGRAM_KIND,
    ParsedFile,
    parse_file,
    parse_source,
)
from factsite.core.diagnostics import Finding, SourceError
from factsite.facts.conditions import ALWAYS, Condition, ConditionError
from factsite.facts.model import Facts
from factsite.facts.passage import Passage
from factsite.review.text_filter import (
    contains_status_value,
    has_multiple_words,
    is_reviewable_text,
)

# Left uncompiled: wide character classes compile slowly, and ASCII text never needs them.
_SCRIPT_PATTERNS = {"ja": "[\u3040-\u30ff]", "ko": "[\uac00-\ud7af]", "zh": "[\u4e00-\u9fff]"}
# Matches a comment, a capitalized phrase, non-ASCII text, or an English function word.
_PROSE_IN_CODE = re.compile(
    r"(?:^|\s)(?:#|//|/\*|\"\"\")|(?:^|[\s\"'])[A-Z][A-Za-z]*+,? [a-z]++[ .,]|[^\x00-\x7f]"
    r"|[a-z] (?:is|are|the|has|was|can|will|not|no) [a-z]++ ?[a-z.\"]"
)
# A URL, an email address, a version, or blank.
_NON_PROSE_VALUE_PATTERN = re.compile(r"\S*[/@]\S*|v?\d+(?:\.\d+)+\S*|\s*")
_DESCRIPTION_KEY_PATTERN = re.compile(r"description\s*[=:]")
_ABOUT_DECLARATION = re.compile(r"\A(?:---\n(?:.*\n){0,40}?|\s*<!--\s*)about:\s*\[([^\]\n]*)\]")
_NON_TEXT_META_SELECTOR = (
    "[http-equiv], [name=viewport], [name=robots], [name=theme-color], [name=color-scheme],"
    " [name=referrer], [name='twitter:card'], [property='og:type'], [property='og:locale']"
)
_MARKDOWN_HEADING_PATTERN = re.compile(r"(#{1,6}) +(.*)", re.DOTALL)


class _Block(NamedTuple):
    """A run of text that becomes a passage if it is reviewable."""

    line: int
    text: str
    heading_path: tuple[str, ...] = ()
    level: int = 0  # The heading level, or 0 for other blocks.
    about: tuple[str, ...] | None = None  # If set, overrides the file's subjects.
    when: Condition = ALWAYS


def extract_file_passages(
    name: str,
    data: bytes,
    facts: Facts,
    about: tuple[str, ...] | None = None,
    heading_path: tuple[str, ...] = (),
) -> list[Passage]:
    """Return the reviewable passages of the file `name`, or of its members if it is an archive.

    `about` and `heading_path` are those of the page that embeds the file, if there is one.
    """
    if name.endswith(ARCHIVE_SUFFIXES):
        try:
            members = unpack_documents(name, data)
        except SourceError:
            return []  # Auditor.scan_file reports the error.
        return [
            passage
            for member in members
            for passage in extract_file_passages(*member, facts, about)
        ]
    if (parsed_file := parse_file(name, data)) is None:
        return []
    if (
        about is None
        and parsed_file.kind == MARKDOWN_KIND
        and (match := _ABOUT_DECLARATION.match(parsed_file.source))
    ):
        about = tuple(subject.strip() for subject in match[1].split(",") if subject.strip())
    declared_language = parsed_file.tag.partition("-")[0].lower() or facts.source_language
    passages, headings = [], dict[int, str]()
    for block in (
        _extract_svg_blocks(name, parsed_file, facts)
        if name.endswith(".svg")
        else _extract_blocks(parsed_file, facts)
    ):
        text, subjects, parent_headings = block.text.strip(), about, heading_path
        if block.about is not None and not (parsed_file.kind == PROGRAM_KIND and heading_path):
            subjects, parent_headings = block.about, ()
        if block.level:
            headings = {
                level: heading for level, heading in headings.items() if level < block.level
            }
        if is_reviewable_text(text, facts):
            language = _detect_language(text, declared_language, facts.source_language)
            full_heading_path = (*parent_headings, *headings.values(), *block.heading_path)
            passages.append(
                Passage(name, block.line, language, text, subjects, full_heading_path, block.when)
            )
        if block.level:
            headings[block.level] = text
    return passages


def _detect_language(text: str, declared_language: str, default_language: str) -> str:
    """Return the language of `text`: by script if it is CJK, else the declared or default one."""
    if not text.isascii():
        for language, pattern in _SCRIPT_PATTERNS.items():
            if re.search(pattern, text):
                # Japanese text can consist only of kanji.
                return "ja" if (language, declared_language) == ("zh", "ja") else language
    return default_language if declared_language in _SCRIPT_PATTERNS else declared_language


def _extract_blocks(parsed_file: ParsedFile, facts: Facts) -> Iterator[_Block]:
    if parsed_file.kind == MARKDOWN_KIND:
        return _extract_markdown_blocks(parsed_file.source, facts)
    if parsed_file.kind == HTML_KIND:
        return _extract_html_blocks(parsed_file)
    if parsed_file.documents:
        return _extract_json_blocks(parsed_file, facts)
    if parsed_file.kind == PROGRAM_KIND:
        return _extract_code_blocks(parsed_file.source, 1, (), facts)
    return _extract_text_blocks(parsed_file.source, 1)


def _extract_code_blocks(
    source: str, first_line: int, about: tuple[str, ...] | None, facts: Facts
) -> Iterator[_Block]:
    """Yield the lines of source code that contain prose or a status value.

    A package `description` can state anything, so `about` does not restrict it.
    """
    section = ""  # The enclosing key, such as `pump:` or `[pump]`.
    for line_number, line in enumerate(source.split("\n"), start=first_line):
        if line.rstrip().endswith((":", "{", "]")):
            section = line.strip()
        if _DESCRIPTION_KEY_PATTERN.match(line):
            yield _Block(line_number, line)
        elif _PROSE_IN_CODE.search(line) and has_multiple_words(line):
            yield _Block(line_number, line, about=about)
        elif contains_status_value(line, facts):
            yield _Block(line_number, line, (section,) if section else ())


def _extract_text_blocks(text: str, first_line: int) -> Iterator[_Block]:
    """Yield one block per line, joining lines that continue the previous sentence."""
    start_line, buffered_lines = first_line, [""]
    for line_number, line in enumerate([*text.split("\n"), ""], start=first_line):
        is_continuation = (
            line.lstrip()[:1].islower() and buffered_lines[-1].rstrip()[-1:] not in ".!?。"
        )
        if not is_continuation or buffered_lines[0].startswith("#"):
            block_text = "\n".join(buffered_lines)
            heading = _MARKDOWN_HEADING_PATTERN.match(block_text)
            yield (
                _Block(start_line, heading[2], (), len(heading[1]))
                if heading
                else _Block(start_line, block_text)
            )
            start_line, buffered_lines = line_number, []
        buffered_lines.append(line)


def _extract_html_blocks(parsed_file: ParsedFile) -> Iterator[_Block]:
    tree = LexborHTMLParser(parsed_file.source)
    heading_nodes = tree.css("h1, h2, h3, h4, h5, h6")
    meta_values = {node.attributes.get("content") for node in tree.css(_NON_TEXT_META_SELECTOR)}
    heading_levels = {
        " ".join(node.text().split()): int(str(node.tag)[1]) for node in heading_nodes
    }
    line = 1
    for block in parsed_file.words.replace("`", "").split(BLOCK_SEPARATOR):
        if (words := block.split()) and block not in meta_values:
            line = parsed_file.find_line(block, words[0], after=line - 1)
            yield _Block(line, block, (), heading_levels.get(" ".join(words), 0))


def _extract_markdown_blocks(source: str, facts: Facts) -> Iterator[_Block]:
    tokens = MarkdownIt().enable("table").disable("inline").use(front_matter_plugin).parse(source)
    headers, row = list[str](), list[str]()
    for index, token in enumerate(tokens):
        line, opening_tag = token.map[0] + 1 if token.map else 1, tokens[index - 1].tag
        if token.type in ("table_open", "tr_open"):
            headers, row = headers if token.type == "tr_open" else [], []
        elif token.type == "inline" and opening_tag == "td":
            yield _Block(line, token.content, (*headers[len(row) : len(row) + 1], *row[:1]))
            row.append(token.content)
        elif token.type == "inline":
            headers += [token.content] if opening_tag == "th" else []
            yield _Block(
                line, token.content, (), int(opening_tag[1]) + 1 if opening_tag[0] == "h" else 0
            )
        elif token.type == "html_block":
            blocks = _extract_html_blocks(parse_source(HTML_KIND, token.content))
            yield from (block._replace(line=line + block.line - 1) for block in blocks)
        elif token.type == "front_matter":
            for block in _extract_text_blocks(
                re.sub(r"(?m)^\s?(\w+):", r"- \1:", token.content), line + 1
            ):
                if not block.text.startswith("- about:"):
                    yield block._replace(level=int(block.text.startswith("- title:")))
        elif token.content:
            yield from _extract_code_blocks(
                token.content, line + (token.type == "fence"), None, facts
            )


def _extract_json_blocks(parsed_file: ParsedFile, facts: Facts) -> Iterator[_Block]:
    """Yield each multi-word string as a block, and one block for each object's other scalars."""
    document, components = parsed_file.documents[0], facts.source.data["components"]
    root_object = document if isinstance(document, dict) else {}
    is_schema = "openapi" in root_object or "json-schema.org" in str(root_object.get("$schema"))
    # An object depends only on the components that it names, unless it contains a value that a fact
    # can take.
    fact_values = {
        value for values in facts.choices.values() if len(values) > 1 for value in values
    }
    fact_values |= {
        label.lower() for path, label in facts.values.items() if path.startswith("statuses.")
    }
    stack: list[tuple[tuple[str, ...], Any]] = [((), document)]
    line = 1
    while stack:
        keys, container = stack.pop()
        if not isinstance(container, dict | list):
            container = [container]
        members = (
            container.items() if isinstance(container, dict) else [("", item) for item in container]
        )
        values, children, tokens = [], [], list(keys)
        for key, value in members:
            json_path = (*keys, key) if key else keys
            if isinstance(value, dict | list):
                children.append((json_path, value))
            elif isinstance(value, str) and has_multiple_words(value):
                line = parsed_file.find_line(value, after=line - 1)
                yield _Block(line, value, (".".join(json_path),) if json_path else ())
            elif not is_schema and not _NON_PROSE_VALUE_PATTERN.fullmatch(str(value)):
                values.append(f"{key}: {value}" if key else str(value))
                tokens += [key, str(value)]
        stack += reversed(children)
        if values:
            lowercase_tokens = dict.fromkeys(token.lower() for token in tokens)
            about = tuple(token for token in lowercase_tokens if token in components)
            text = " · ".join([".".join(keys), *values] if keys else values)
            line = parsed_file.find_line(f'"{tokens[len(keys)] or tokens[-1]}"', after=line - 1)
            yield _Block(
                line,
                text,
                about=about if about or fact_values.isdisjoint(lowercase_tokens) else None,
            )


def _extract_svg_blocks(name: str, parsed_file: ParsedFile, facts: Facts) -> Iterator[_Block]:
    """Yield one block per `data-when` branch, since diagram labels have meaning only together."""
    labels: dict[Condition, list[str]] = {}
    tree = LexborHTMLParser(parsed_file.source)
    for node in tree.css("title, desc, text, foreignObject, [aria-label]"):
        text = " ".join((node.attributes.get("aria-label") or node.text(separator=" ")).split())
        try:
            when = _get_inherited_condition(node, facts)
        except ConditionError as error:
            line = parsed_file.find_line(text, "data-when")
            raise SourceError(Finding(name, line, "bad-condition", text, str(error))) from None
        if node.tag in ("title", "desc"):
            yield _Block(parsed_file.find_line(text), text, when=when)
        elif text:
            labels.setdefault(when, []).append(text)
    yield from (_Block(parsed_file.find_line(text), text) for text in parsed_file.embedded_texts)
    shared_labels = (" · ".join(labels[ALWAYS]),) if ALWAYS in labels else ()
    for when, texts in labels.items():
        line = parsed_file.find_line(texts[0])
        yield _Block(line, " · ".join(texts), shared_labels if when else (), when=when)


def _get_inherited_condition(node: LexborNode | None, facts: Facts) -> Condition:
    """Return the conjunction of the `data-when` conditions of `node` and its ancestors."""
    when = ALWAYS
    while node is not None and node.is_element_node:
        if expression := node.attributes.get("data-when"):
            when = facts.parse_condition(expression) & when
        node = node.parent
    return when
