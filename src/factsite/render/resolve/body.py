"""Resolve a page's translated blocks into the token tree that both writers serialize."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from markdown_it.token import Token

from factsite.content.blocks import Block, DirectiveError, create_text_token, extract_plain_text
from factsite.content.document import (
    convert_error_to_finding,
    parse_directive_arguments,
    parse_document,
)
from factsite.content.includes import IncludeReader
from factsite.content.page import Page
from factsite.core.diagnostics import format_suggestion
from factsite.markdown.badges import remove_badges
from factsite.markdown.cjk import join_wrapped_lines
from factsite.render.context import Context, SourceLocation
from factsite.render.resolve.alerts import create_alert_opening
from factsite.render.resolve.call import Call
from factsite.render.resolve.code import resolve_code
from factsite.render.resolve.csp import ContentSecurityPolicy, find_csp_requirements
from factsite.render.resolve.directives import collect_directives
from factsite.render.resolve.footnotes import gather_footnotes
from factsite.render.resolve.headings import Heading, assign_heading_ids
from factsite.render.resolve.inline import qualify_footnote_label, resolve_html, resolve_inline
from factsite.render.resolve.math import resolve_math
from factsite.render.resolve.tabs import assign_tab_ids


class Body(NamedTuple):
    """A page's resolved content in one language."""

    tokens: list[Token]
    headings: list[Heading]


def resolve_body(blocks: list[Block], page: Page, context: Context) -> Body:
    """Resolve `blocks`. Hidden branches are resolved to report their errors, and then dropped."""
    includes = IncludeReader(page.file, context.text)
    call = Call(context, page, 1, includes, {}, ContentSecurityPolicy(page, context))
    tokens = _resolve_blocks(blocks, call)
    if any("footnotes" in block.scope.labels for block in blocks):
        tokens = gather_footnotes(tokens, context)
    assign_tab_ids(tokens)
    return Body(tokens, assign_heading_ids(tokens, context))


def _resolve_blocks(blocks: list[Block], call: Call) -> list[Token]:
    resolved: list[Token] = []
    context = call.context
    for index, block in enumerate(blocks):
        token, line, scope, translation = block
        if scope is not context.scope:
            context = call.context.copy_with_scope(scope)
        new_tokens: Iterable[Token] = (token,)
        try:
            match token.type:
                case "inline":
                    new_tokens = (_resolve_inline_block(block, context),)
                    _check_csp(block, call.csp, context)
                case "alert_open":
                    new_tokens = create_alert_opening(token, line, context)
                case "math_block":
                    new_tokens = (resolve_math(token, line, context),)
                case "heading_open":
                    new_tokens = (_resolve_heading(token, blocks[index + 1], context),)
                case "html_block":
                    markup = resolve_html((translation or block).token.content, line, context)
                    _record_source_location(block, markup, context)
                    _check_csp(block, call.csp, context)
                    # A template's `<details>` is presentational: Markdown keeps only its content.
                    is_details_tag = scope.is_generated and markup.startswith(
                        ("<details", "</details")
                    )
                    meta = {"markdown": ""} if is_details_tag else token.meta
                    new_tokens = (token.copy(content=markup, meta=meta),)
                case "footnote_reference_open":
                    new_tokens = (qualify_footnote_label(token, line, context),)
                case "fence" | "code_block":
                    new_tokens = list(
                        resolve_code(token, replace(call, context=context, line=line))
                    )
                case "directive":
                    new_tokens = _resolve_directive(
                        token, replace(call, context=context, line=line)
                    )
                case "bullet_list_close" | "ordered_list_close" | "table_close" if scope.is_visible:
                    new_tokens = () if _remove_empty_container(token, resolved) else new_tokens
        except DirectiveError as error:
            context.report_findings([convert_error_to_finding(error, block)])
            continue
        if scope.is_visible:
            resolved += new_tokens
    return resolved


def _resolve_inline_block(block: Block, context: Context) -> Token:
    source = (block.translation or block).token
    children = resolve_inline(source.children or [], block.line, context)
    _record_source_location(block, children, context)
    if "\n" in source.content and (context.is_translating or not source.content.isascii()):
        children = join_wrapped_lines(children)
    meta = block.token.meta
    return Token("inline", "", 0, content=source.content, children=children, meta=meta)


def _check_csp(block: Block, csp: ContentSecurityPolicy, context: Context) -> None:
    """Check the untranslated `block` against `csp`. A translation has the same images and tags."""
    if "<" in block.token.content or "![" in block.token.content:
        csp.check_requirements(find_csp_requirements(block.token, block.line), context)


def _record_source_location(block: Block, content: str | list[Token], context: Context) -> None:
    if block.scope.is_visible:
        file, line = block.translation[1:] if block.translation else (block.scope.file, block.line)
        context.render_result.source_locations.append(SourceLocation(file, line, content))


def _resolve_heading(opening: Token, inline: Block, context: Context) -> Token:
    """Copy `opening` with source-language `slug_text`, so that ids match in every language."""
    if context.is_translating:
        context = context.copy_with_language(context.facts.source_language)
    children = resolve_inline(remove_badges(inline.token.children or []), inline.line, context)
    # As on GitHub, the id contains an emoji's shortcode.
    text = extract_plain_text(
        [create_text_token(child.markup) if child.type == "emoji" else child for child in children]
    )
    meta = {"slug_text": text, "location": (inline.scope.file, inline.line)}
    return Token(opening.type, opening.tag, 1, dict(opening.attrs), meta=meta, block=True)


def _remove_empty_container(closing: Token, resolved: list[Token]) -> bool:
    """Remove the list or table that `closing` ends if `{when …}` hid all its items."""
    opening_type = closing.type.replace("_close", "_open")
    is_empty_table = opening_type == "table_open" and resolved[-2].type == "tbody_open"
    if not (is_empty_table or resolved[-1].type == opening_type):
        return False
    while resolved.pop().type != opening_type:
        pass
    return True


def _resolve_directive(token: Token, call: Call) -> list[Token]:
    context, name = call.context, token.info
    directives = collect_directives(context.facts)
    if name not in directives:
        hint = format_suggestion(name, context.scope.labels["directives"])
        raise DirectiveError(f"There is no `::{name}`.{hint}")
    render, usage, argument_counts = directives[name]
    if len(arguments := parse_directive_arguments(token)) not in argument_counts:
        raise DirectiveError(f"Write this as `{f'::{name} {usage}'.strip()}`.")
    output = render(call, arguments)
    if not isinstance(output, str):
        return output
    scope = context.scope._replace(is_generated=True)
    document = parse_document(output, scope, context.facts, call.includes, directives)
    # Generated Markdown has no source lines, so attribute all of it to the directive's line.
    context.report_findings(finding._replace(line=call.line) for finding in document.findings)
    return _resolve_blocks([block._replace(line=call.line) for block in document.blocks], call)
