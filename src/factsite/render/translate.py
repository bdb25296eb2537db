"""The translate step: attach a translation to each block. Placeholders stay unresolved."""

import re
from collections import Counter
from collections.abc import Iterator

from markdown_it.token import Token

from factsite.content.blocks import Block, BlockTranslation, wrap_tokens
from factsite.core.diagnostics import format_command
from factsite.core.placeholders import count_placeholders
from factsite.facts.model import Message
from factsite.i18n.catalogs import Translation, get_catalog_path
from factsite.markdown.link_placeholders import restore_placeholders
from factsite.markdown.lint.runner import lint_block
from factsite.markdown.math import DOLLAR_FORMULA
from factsite.markdown.parser import HTML_TAG, finish_translation, parse_translation, unwrap_lines
from factsite.render.context import Context

_UNTRANSLATABLE_SYNTAX_PATTERN = re.compile(r"\{\{[^{}]*\}\}|`[^`]*`|<[^<>]*>|\]\([^()]*\)")
_TEXT_ATTRIBUTE = re.compile(r"""(?i)\s(?:alt|title|aria-label)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_LINK_TAG = re.compile(r"""(?i)<a\s(?:[^<>]*?\s)?href\s*=\s*["']([^"']*)""")
_HTTP_HOST = re.compile(r"https?://([^/?#{}]+)")
_LETTER = re.compile(r"[^\W\d_]")
_LINK_CONTENT_ATTRIBUTES = {"href", "src", "alt", "title", "aria-label"}
_MARKUP_NAMES = {"em_open": "emphasis", "strong_open": "bold", "s_open": "strikethrough"}


def translate_blocks(blocks: list[Block], context: Context) -> list[Block]:
    """Return a copy of `blocks` in which each block that needs a translation has one."""
    translated_blocks = list(blocks)
    for index, block in enumerate(blocks):
        token, scope = block.token, block.scope
        if token.type in ("inline", "html_block") and (scope.language or context.is_translating):
            block_context = context.copy_with_scope(scope)
            if not requires_translation(block_context, token.content):
                continue
            if token.type == "inline":
                in_heading = blocks[index - 1].token.type == "heading_open"
                translation = _translate_inline(block, block_context, in_heading)
            else:
                translation = _translate_html(block, block_context)
            if translation.file == scope.file:  # Source-language fallback, not a catalog entry.
                scope = scope._replace(is_untranslated=True)
            translated_blocks[index] = block._replace(translation=translation, scope=scope)
    return translated_blocks


def requires_translation(context: Context, text: str) -> bool:
    """Return whether the context translates, and `text` has a letter outside code and markup."""
    if not context.is_translating:
        return False
    if DOLLAR_FORMULA.fullmatch(text):
        return False
    attribute_text = "".join(map("".join, _TEXT_ATTRIBUTE.findall(text)))
    return _LETTER.search(_UNTRANSLATABLE_SYNTAX_PATTERN.sub("", text + attribute_text)) is not None


def get_fallback_attributes(context: Context) -> dict[str, str]:
    """Return the `lang` attribute that source-language text needs on a translated page."""
    facts = context.facts
    return {"lang": facts.languages[facts.source_language].tag} if context.is_translating else {}


def resolve_translation(message: Message, context: Context, claim: str = "") -> Translation | None:
    """Return the valid translation of `message`, and record both for the catalog and the review."""
    context.render_result.messages.append((context.language, message))
    translation = context.site.find_translation(context.language, message)
    if translation is None:
        # `check_claim_translations` reports an untranslated claim, as an error.
        if context.scope.is_visible and not claim:
            warning = (
                f"This is missing or fuzzy in {get_catalog_path(context.language)}, so it shows "
                f"untranslated. Run `{format_command('translate')}`, then translate it there."
            )
            context.report_finding(
                message.line, "untranslated", message.text, warning, file=message.file, warning=True
            )
        return None
    passage = context.scope.create_passage(translation.text, translation.line, context.language)
    passage = passage._replace(file=translation.file, source=message.text, claim=claim)
    context.render_result.passages.append(passage)
    if count_placeholders(translation.text) != count_placeholders(message.text):
        _report_error(translation, context, f"Keep the placeholders of the source: {message.text}")
        return None
    return translation


def _report_error(translation: Translation, context: Context, message: str) -> None:
    context.report_finding(
        translation.line, "bad-translation", translation.text, message, file=translation.file
    )


def _lint_translation(
    token: Token, block: Block, translation: Translation, context: Context
) -> None:
    """Report the lint errors of the translated `token` that the source `block` does not have.

    Shared errors are either reported at the source, or are tags that a later block closes.
    """
    if errors := lint_block(token):
        source = block.token
        if source.type == "inline":
            source = source.copy(children=parse_translation(source.content, block.scope.labels))
        for error in Counter(errors) - Counter(lint_block(source)):
            _report_error(translation, context, error)


def _translate_inline(block: Block, context: Context, in_heading: bool) -> BlockTranslation:
    source_tokens, text = block.token.children or [], unwrap_lines(block.token.content)
    message = Message("heading" if in_heading else "text", text, block.scope.file, block.line)
    if translation := resolve_translation(message, context):
        tokens = parse_translation(translation.text, block.scope.labels)
        expected = Counter(_describe_markup(source_tokens, context))
        actual = Counter(_describe_markup(tokens, context))
        if expected == actual:
            token = Token("inline", "", 0, content=translation.text, children=tokens)
            _lint_translation(token, block, translation, context)
            token.children = finish_translation(tokens)
            return BlockTranslation(token, translation.file, translation.line)
        differences = [f"lacks {name}" for name in expected - actual]
        differences += [f"adds {name}" for name in actual - expected]
        error = f"This translation {' and '.join(differences)}. Match its source: {text}"
        _report_error(translation, context, error)
    fallback = wrap_tokens("span", "span", get_fallback_attributes(context), source_tokens)
    return BlockTranslation(block.token.copy(children=fallback), message.file, message.line)


def _translate_html(block: Block, context: Context) -> BlockTranslation:
    """Translate an HTML block as one message. The translation must keep its tags."""
    source = block.token.content
    message = Message("html", source.strip(), block.scope.file, block.line)
    if translation := resolve_translation(message, context):
        if _count_tags(translation.text, context) == _count_tags(source, context):
            token = block.token.copy(content=f"{translation.text}\n")
            _lint_translation(token, block, translation, context)
            return BlockTranslation(token, translation.file, translation.line)
        _report_error(translation, context, f"Keep the tags of the source: {source}")
    language_tag = get_fallback_attributes(context)["lang"]
    fallback = re.sub(r"<[A-Za-z][\w-]*", rf'\g<0> lang="{language_tag}"', source, count=1)
    return BlockTranslation(block.token.copy(content=fallback), message.file, message.line)


def _count_tags(markup: str, context: Context) -> Counter[str]:
    return Counter(_normalize_tag(tag, context) for tag in HTML_TAG.findall(markup))


def _normalize_tag(tag: str, context: Context) -> str:
    """Remove the values that a translation may change: external hrefs and text attributes."""
    link = _LINK_TAG.match(tag)
    if link and _is_external_url(link[1], context):
        tag = f"{tag[: link.start(1)]}…{tag[link.end(1) :]}"
    return _TEXT_ATTRIBUTE.sub(lambda attribute: attribute[0].partition("=")[0], tag)


def _is_external_url(url: str, context: Context) -> bool:
    """Return whether `url` is on another host, which may have a page for each language."""
    host, product_host = _HTTP_HOST.match(url), _HTTP_HOST.match(context.facts["product.url"])
    return bool(host and product_host and host[1].lower() != product_host[1].lower())


def _describe_markup(tokens: list[Token], context: Context) -> Iterator[str]:
    """Yield a description of each element that a translation must keep, in any order."""
    for token in tokens:
        if token.type in _MARKUP_NAMES:
            yield _MARKUP_NAMES[token.type]
        elif token.type in ("link_open", "image"):
            url = restore_placeholders(str(token.attrs.get("href") or token.attrs.get("src")))
            may_differ = token.type == "link_open" and _is_external_url(url, context)
            yield "a link to another site" if may_differ else f"the link to {url}"
            for name in token.attrs.keys() - _LINK_CONTENT_ATTRIBUTES:
                yield f"`{name}={token.attrs[name]}`"
        elif token.type == "html_inline":
            yield f"`{_normalize_tag(token.content, context)}`"
        elif token.type in ("code_inline", "placeholder", "math_inline"):
            yield f"`{token.content}`"
        elif token.type == "footnote_ref":
            yield f"footnote {token.meta['label']}"
