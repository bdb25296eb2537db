"""Resolve code blocks. Their text is literal unless the info string has the `facts` option."""

from collections.abc import Iterator
from dataclasses import replace

from markdown_it.token import Token

from factsite.content.blocks import DirectiveError
from factsite.core.diagnostics import format_suggestion
from factsite.facts.model import Message
from factsite.markdown.fence_info import FenceInfo, parse_fence_info
from factsite.render.context import SourceLocation
from factsite.render.inline_text import InlineText
from factsite.render.placeholders import fill_placeholders, resolve_message
from factsite.render.resolve.call import Call, Code, RenderExtension
from factsite.render.resolve.math import resolve_math
from factsite.render.resolve.mermaid import resolve_diagram


def resolve_code(token: Token, call: Call) -> Iterator[Token]:
    """Apply the extensions' code filters to `token`, and yield a fence for each visible result."""
    context, info = call.context, parse_fence_info(token.info)
    code, title = _create_code(token, info), _resolve_title(token, info, call)
    reject_option_typos(code, "facts")
    if "facts" in code.options:
        code = replace(code, text=fill_placeholders(code.text, call.line + 1, context))
    if code.language == "mermaid" and not code.source:
        yield resolve_diagram(code.text, title, call)
        return
    if code.language == "math":
        formula = Token("math_block", "math", 0, content=code.text.strip())
        yield resolve_math(formula, call.line, context)
        return
    blocks = [code]
    extensions: tuple[RenderExtension, ...] = context.facts.extensions
    for extension in extensions:
        for code_filter in extension.code_filters:
            blocks = [result for block in blocks for result in code_filter(call, block)]
    for index, code in enumerate(blocks if context.scope.is_visible else ()):
        caption, attributes = code.caption, {**code.attributes}
        if name := code.options.get("file"):
            call.files[name] = code.text
            caption = attributes["data-file"] = name
        is_entire_file = code.source and name
        file, line = (code.source, 1) if is_entire_file else (context.scope.file, call.line + 1)
        context.render_result.source_locations.append(SourceLocation(file, line, code.text))
        # The info string describes the first block. A filter may add others, such as output.
        meta = {
            "caption": title if title and not index else InlineText(caption, {}),
            "info": None if index else info,
        }
        yield Token(
            "fence", "code", 0, {**attributes}, content=code.text, info=code.language, meta=meta
        )


def reject_option_typos(code: Code, option: str) -> None:
    """Raise DirectiveError for a misspelling of `option`. Other tools' options are ignored."""
    for name in code.options:
        if name != option and (hint := format_suggestion(name, [option])):
            raise DirectiveError(f"A fence has no `{name}`.{hint}")


def _resolve_title(token: Token, info: FenceInfo, call: Call) -> InlineText:
    if "is_tab" in token.meta:  # The tab's label shows the title.
        return InlineText("", {})
    if not info.has_prose_title:
        return InlineText(info.title, {})
    message = Message("caption", info.title, call.context.scope.file, call.line)
    return resolve_message(message, call.context)


def _create_code(token: Token, info: FenceInfo) -> Code:
    if source := token.meta.get("source"):
        caption = token.meta.get("caption", "")
        return Code(token.content, info.language, token.meta["options"], source, caption)
    return Code(token.content, info.language, dict(info.options))
