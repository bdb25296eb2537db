"""Convert the code blocks of a `::: code-group` region to tabs."""

from collections.abc import Iterator

from markdown_it.token import Token

from factsite.content.blocks import Block, DirectiveError, create_text_token, wrap_tokens
from factsite.markdown.fence_info import parse_fence_info


def convert_code_group(start: Block, blocks: list[Block]) -> Iterator[Block]:
    """Yield a tab per fence in `blocks`, labelled with its title, file name or language."""
    if not blocks or any(block.token.type != "fence" for block in blocks):
        raise DirectiveError(
            '`::: code-group` takes only fenced code. For other tabs, write `=== "Label"`.'
        )
    group_opening, group_closing = wrap_tokens("tabs", "div", {}, [])
    yield start._replace(token=group_opening)
    for block in blocks:
        fence, info = block.token, parse_fence_info(block.token.info)
        file_name = fence.meta.get("caption") or fence.meta.get("options", {}).get("file")
        label = info.title or file_name or info.language or "text"
        # Only an inline token with `content` is reviewed and translated.
        content = label if info.has_prose_title else ""
        inline = Token("inline", "", 0, content=content, children=[create_text_token(label)])
        title = wrap_tokens("tab_title", "p", {}, [inline])
        fence = fence.copy(meta=fence.meta | {"is_tab": True})
        for token in wrap_tokens("tab", "div", {}, [*title, fence]):
            yield block._replace(token=token)
    yield start._replace(token=group_closing)
