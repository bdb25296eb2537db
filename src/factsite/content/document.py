"""The parse step: convert Markdown to blocks, expanding includes and flattening regions.

Branches whose condition is false stay in the list with `is_visible=False`, so one parse serves the
review, message extraction and every language.
"""

import re
import shlex
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import Any

from markdown_it.token import Token

from factsite.content.blocks import Block, DirectiveError, Scope, wrap_tokens
from factsite.content.code_groups import convert_code_group
from factsite.content.includes import IncludeReader, create_included_fence, resolve_source_path
from factsite.content.page import extract_included_body
from factsite.core.diagnostics import Finding, SourceError, format_suggestion
from factsite.core.urls import is_markdown
from factsite.facts.conditions import ELSE, WHEN, ConditionError
from factsite.facts.model import Facts
from factsite.markdown.containers import ALERT_TYPE_BY_NAME
from factsite.markdown.html_tokens import LITERAL_HTML
from factsite.markdown.parser import MAX_NESTING, parse_markdown, unwrap_lines

INCLUDE, BOX, EACH_LANGUAGE = "include", "box", "each-language"
CODE_GROUP = "code-group"
_TRANSPARENT_REGIONS = ("v-pre", "raw")  # They only disable VitePress's templates and styles.
_REGIONS = (WHEN, BOX, EACH_LANGUAGE, CODE_GROUP, *_TRANSPARENT_REGIONS, *ALERT_TYPE_BY_NAME)
_HEADING_AND_CELL_TYPES = ("heading_open", "th_open", "td_open")
_DIRECTIVE_LINE = re.compile(r'(?m)^[ \t]*(?:::(?::|[a-z]+ \S+$)|(?:!!!|\?\?\?\+?) [a-z]|=== ")')


@dataclass
class Document:
    """A parsed page body, with the errors found while parsing it."""

    blocks: list[Block] = field(default_factory=list)
    # The title, line and scope of each link definition, such as `[a]: b "title"`.
    link_titles: list[tuple[str, int, Scope]] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def parse_document(
    text: str, scope: Scope, facts: Facts, includes: IncludeReader, directives: Collection[str]
) -> Document:
    """Parse `text` in `scope`. `directives` lists the valid names besides `include`.

    Recoverable errors go to `Document.findings`. Raises SourceError if the file is unparseable or
    exceeds a limit.
    """
    reader = _DocumentReader(
        Document(), facts, includes, (INCLUDE, *directives), scope.heading_path
    )
    reader.read_file(text, scope, (scope.file,))
    return reader.document


def parse_directive_arguments(directive: Token) -> list[str]:
    """Split a directive's arguments with shell quoting, or raise DirectiveError."""
    try:
        return shlex.split(directive.content)
    except ValueError as error:
        raise DirectiveError(f"Invalid directive arguments: {error}. Check the quotes.") from None


def convert_error_to_finding(error: DirectiveError | ConditionError, block: Block) -> Finding:
    """Create a finding for `error` at the location of `block`."""
    token = block.token
    source_text = token.meta.get(WHEN) or f"{token.info} {token.content}".strip()
    rule = error.rule if isinstance(error, DirectiveError) else DirectiveError.rule
    return Finding(block.scope.file, block.line, rule, source_text, str(error))


@dataclass
class _DocumentReader:
    """Append blocks to `document`, tracking the enclosing headings, table and list items."""

    document: Document
    facts: Facts
    includes: IncludeReader
    directives: tuple[str, ...]
    root_heading_path: tuple[str, ...]  # Prefix of every heading path.
    headings: tuple[tuple[str, str], ...] = ()  # Tag and text of each enclosing heading.
    column_headers: list[str] = field(default_factory=list)  # The current table's header texts.
    row_cells: list[str] = field(default_factory=list)  # Text of the cells read so far.
    item_labels: list[str] = field(default_factory=list)  # First block of each open list item.

    def read_file(self, text: str, scope: Scope, include_stack: tuple[str, ...]) -> None:
        """Parse one file's `text`. `include_stack` runs from the page down to this file."""
        env: dict[str, Any] = {"directives": self.directives, "errors": []}
        env["generated"] = scope.is_generated
        tokens = parse_markdown(text, env)
        scope = scope._replace(file=include_stack[-1], labels=env)
        for link in env.get("references", {}).values():
            self.document.link_titles.append((link["title"], link["map"][0] + 1, scope))
        for line, message in sorted(env["errors"]):
            self.document.findings.append(Finding(scope.file, line, "bad-source", "", message))
        if env.get("unparseable"):
            raise SourceError(*self.document.findings)
        self._read_tokens(tokens, scope, include_stack)

    def _read_tokens(
        self, tokens: list[Token], outer_scope: Scope, include_stack: tuple[str, ...]
    ) -> None:
        append_block, stream = self.document.blocks.append, iter(tokens)
        scope, line, previous_token = (
            self._apply_heading_path(outer_scope),
            1,
            tokens[0] if tokens else None,
        )
        for token in stream:
            line = token.map[0] + 1 if token.map else line
            if token.level > MAX_NESTING:
                message = f"Markdown is nested more than {MAX_NESTING} levels deep. Flatten it."
                raise SourceError(Finding(scope.file, line, "bad-source", "", message))
            block, token_type = Block(token, line, scope), token.type
            try:
                if (
                    token_type == "inline"
                    and previous_token
                    and previous_token.type in _HEADING_AND_CELL_TYPES
                ):
                    scope = self._read_heading_or_cell(previous_token, block)
                elif WHEN in token.meta:
                    self._read_conditional_item(block, stream, include_stack)
                elif token_type == "region_start":
                    self._read_region(block, _split_region_bodies(token, stream), include_stack)
                    scope = self._apply_heading_path(scope)
                elif token_type == "directive" and token.info == INCLUDE:
                    self._read_include(block, include_stack)
                    scope = self._apply_heading_path(scope)
                elif token_type == "region_end":
                    raise DirectiveError("This `:::` closes nothing. Remove it.")
                elif token_type == "html_block" and _contains_directive(token.content):
                    raise DirectiveError("HTML hides a directive. Put a blank line above it.")
                else:
                    if token_type == "tr_open":
                        self.row_cells = []
                    elif token_type == "table_open":
                        self.column_headers = []
                    append_block(self._track_list_items(block))
            except (DirectiveError, ConditionError) as error:
                self.document.findings.append(convert_error_to_finding(error, block))
            previous_token = token

    def _apply_heading_path(self, scope: Scope) -> Scope:
        return scope._replace(
            heading_path=(*self.root_heading_path, *[text for _, text in self.headings])
        )

    def _track_list_items(self, block: Block) -> Block:
        """Return `block` with the labels of its ancestor list items added to its heading path."""
        token, item_labels = block.token, self.item_labels
        if token.type == "list_item_open":
            item_labels.append("")
        elif token.type == "list_item_close":
            item_labels.pop()
        elif token.type == "inline" and item_labels:
            item_labels[-1] = item_labels[-1] or unwrap_lines(token.content)
            if parent_labels := [label for label in item_labels[:-1] if label]:
                return block._replace(
                    scope=block.scope._replace(
                        heading_path=(*block.scope.heading_path, *parent_labels)
                    )
                )
        return block

    def _read_heading_or_cell(self, opening: Token, block: Block) -> Scope:
        """Append the inline `block` of a heading or cell, and return the scope of later blocks."""
        text, scope = unwrap_lines(block.token.content), block.scope
        if opening.type == "heading_open":
            self.headings = tuple(heading for heading in self.headings if heading[0] < opening.tag)
            self.document.blocks.append(block._replace(scope=self._apply_heading_path(scope)))
            self.headings += ((opening.tag, text),)
            return self._apply_heading_path(scope)
        if opening.type == "th_open":
            self.column_headers.append(text)
        else:
            headers = filter(None, (self.column_headers[len(self.row_cells)], *self.row_cells[:1]))
            block = Block(
                block.token,
                block.line,
                scope._replace(heading_path=(*scope.heading_path, *headers)),
            )
            self.row_cells.append(text)
        self.document.blocks.append(block)
        return scope

    def _read_branch(
        self, tokens: list[Token], scope: Scope, include_stack: tuple[str, ...]
    ) -> None:
        """Read conditional `tokens`. Their headings do not apply after the branch ends."""
        headings = self.headings
        self._read_tokens(tokens, scope, include_stack)
        self.headings = headings

    def _read_conditional_item(
        self, block: Block, stream: Iterator[Token], include_stack: tuple[str, ...]
    ) -> None:
        """Read a list item or table row that starts with `{when …}`."""
        tokens = [block.token.copy(meta={})]
        while tokens[-1].nesting >= 0 or tokens[-1].level > block.token.level:
            tokens.append(next(stream))
        condition = self.facts.parse_condition(block.token.meta[WHEN])
        self._read_branch(tokens, block.scope.add_condition(condition, self.facts), include_stack)

    def _read_region(
        self, start: Block, bodies: list[list[Token]], include_stack: tuple[str, ...]
    ) -> None:
        name, arguments, scope = start.token.info, start.token.content, start.scope
        if name in _REGIONS and len(bodies) > (2 if name == WHEN else 1):
            raise DirectiveError("Only `::: when` takes an `::: else`, and only one. Remove it.")
        if name == WHEN:
            condition = self.facts.parse_condition(arguments)
            for body, branch_condition in zip(
                bodies, (condition, condition.build_negation()), strict=False
            ):
                self._read_branch(
                    body, scope.add_condition(branch_condition, self.facts), include_stack
                )
        elif name == BOX:
            self._read_box(start, {"class": arguments}, bodies[0], include_stack)
        elif name == EACH_LANGUAGE:
            if scope.language:
                raise DirectiveError("This is inside another `::: each-language`. Remove one.")
            for code, _, tag in self.facts.languages.values():
                language_start = start._replace(scope=scope._replace(language=code))
                self._read_box(language_start, {"lang": tag}, bodies[0], include_stack)
        elif alert := start.token.meta.get("alert"):
            self.document.blocks.append(start._replace(token=alert))
            self._read_tokens(bodies[0], scope, include_stack)
            self.document.blocks.append(start._replace(token=Token("alert_close", "div", -1)))
        elif name not in _REGIONS:
            raise _create_unknown_region_error(name or arguments)
        elif arguments:
            raise DirectiveError(f"`::: {name}` takes no arguments. Remove `{arguments}`.")
        else:
            blocks, first_index = self.document.blocks, len(self.document.blocks)
            self._read_tokens(bodies[0], scope, include_stack)
            if name == CODE_GROUP:
                blocks[first_index:] = list(convert_code_group(start, blocks[first_index:]))

    def _read_box(
        self,
        start: Block,
        attributes: dict[str, str],
        body: list[Token],
        include_stack: tuple[str, ...],
    ) -> None:
        opening, closing = wrap_tokens("box", "div", attributes, [])
        self.document.blocks.append(start._replace(token=opening))
        self._read_tokens(body, start.scope, include_stack)
        self.document.blocks.append(start._replace(token=closing))

    def _read_include(self, block: Block, include_stack: tuple[str, ...]) -> None:
        arguments = parse_directive_arguments(block.token)
        if len(arguments) not in (1, 2):
            raise DirectiveError(f"Write this as `::{INCLUDE} PATH [file=NAME | part=NAME]`.")
        file = resolve_source_path(block.scope.file, arguments[0])
        options = dict(argument.partition("=")[::2] for argument in arguments[1:])
        if options.keys() - (() if is_markdown(file) else {"file", "part"}):
            raise DirectiveError(
                "The options are `file=NAME` and `part=NAME`, for code files only."
            )
        if file in include_stack:
            raise DirectiveError(
                f"Includes form a loop: {' → '.join((*include_stack, file))}. Remove one of them."
            )
        if len(include_stack) > MAX_NESTING:
            raise DirectiveError(f"Includes are nested more than {MAX_NESTING} deep. Flatten them.")
        text = self.includes.read_file(file)
        if is_markdown(file):
            self.read_file(extract_included_body(text), block.scope, (*include_stack, file))
        else:
            self.document.blocks.append(
                block._replace(token=create_included_fence(file, text, options))
            )


def _create_unknown_region_error(name: str) -> DirectiveError:
    default_hint = (
        f" Use {WHEN}, {BOX}, {EACH_LANGUAGE}, {CODE_GROUP}, or an alert type such as note."
    )
    return DirectiveError(
        f"There is no `::: {name}`.{format_suggestion(name, _REGIONS) or default_hint}"
    )


def _contains_directive(html: str) -> bool:
    return _DIRECTIVE_LINE.search(LITERAL_HTML.sub("", html)) is not None


def _split_region_bodies(start: Token, stream: Iterator[Token]) -> list[list[Token]]:
    """Consume `stream` up to the region's end, splitting at each top-level `::: else`."""
    if start.info == ELSE:
        raise DirectiveError(
            "`::: else` must be alone on its line, inside a `::: when`, with the same indent."
        )
    bodies: list[list[Token]] = [[]]
    depth = 1
    for token in stream:
        is_else = token.type == "region_start" and token.info == ELSE
        depth += 0 if is_else else {"region_start": 1, "region_end": -1}.get(token.type, 0)
        if depth > MAX_NESTING:
            raise DirectiveError(f"`:::` is nested more than {MAX_NESTING} deep. Flatten it.")
        if token.level < start.level or (depth == 0 and token.level != start.level):
            break
        if depth == 0:
            return bodies
        if is_else and depth == 1 and token.level == start.level and not token.content:
            bodies.append([])
        else:
            bodies[-1].append(token)
    if start.info not in _REGIONS:
        raise _create_unknown_region_error(start.info or start.content)
    raise DirectiveError(f"`::: {start.info}` is never closed. Add `:::` with the same indent.")
