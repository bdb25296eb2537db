"""Serialize the resolved token tree as HTML.

Unlike CommonMark's output, code and tables have wrapper elements and headings link to themselves.
"""

from html import escape

from markdown_it.token import Token

from factsite.markdown.html_tokens import remove_comments
from factsite.render.writers.code_lines import render_code

_STATIC_HTML = {
    "softbreak": "\n",
    "hardbreak": "<br>\n",
    "hr": "<hr>\n",
    "table_open": '<div class="table" tabindex="0"><table>',  # Focusable, as it may scroll.
    "table_close": "</table></div>\n",
    "footnote_block_open": '<section class="footnotes"><hr><ol>\n',
    "footnote_block_close": "</ol></section>\n",
    "footnote_close": "</li>\n",
    "tabs_open": '<div class="tabs" role="group">',
    "tab_title_open": "",
    "tab_title_close": '</label><div class="tab-panel">',
}
_LINK_TOKEN_TYPES = ("link_open", "html_inline", "footnote_ref")


def render_html(tokens: list[Token]) -> str:
    """Return the HTML of the resolved `tokens`."""
    parts: list[str] = []
    _write_tokens(tokens, parts)
    return "".join(parts)


def _write_tokens(tokens: list[Token], parts: list[str]) -> None:
    heading_id = None
    alert_tags: list[str] = []  # The tag names of the enclosing alerts.
    for token in tokens:
        token_type = token.type
        if token_type == "text":
            parts.append(escape(token.content, quote=False))
        elif token_type == "inline":
            children = token.children or []
            if (
                heading_id
                and children
                and not any(child.type in _LINK_TOKEN_TYPES for child in children)
            ):
                parts.append(f'<a href="#{escape(heading_id)}">{render_html(children)}</a>')
            elif "is_checked" in token.meta:
                checkbox = (
                    f'<input type="checkbox" disabled{" checked" * token.meta["is_checked"]}>'
                )
                parts.append(f"<label>{checkbox} {render_html(children)}</label>")
            else:
                _write_tokens(children, parts)
        elif token_type in _STATIC_HTML:
            parts.append(_STATIC_HTML[token_type])
        elif token_type.startswith("alert_"):
            parts.append(_render_alert_tag(token, alert_tags))
        elif token_type == "tab_open":
            label_tag = f'<label for="{token.attrs["id"]}">'
            parts.append(f'<input type="radio"{_format_attributes(token)}>{label_tag}')
        elif not token.tag or not token.nesting:
            parts.append(_render_leaf(token))
        elif token.hidden:  # A paragraph in a tight list.
            continue
        elif token.nesting > 0:
            heading_id = str(token.attrs["id"]) if token_type == "heading_open" else None
            parts.append(
                f"<{token.tag}{_format_attributes(token)}>" if token.attrs else f"<{token.tag}>"
            )
        else:
            heading_id = None
            parts.append(f"</{token.tag}>\n" if token.block else f"</{token.tag}>")


def _render_alert_tag(token: Token, alert_tags: list[str]) -> str:
    """Return a tag of an alert or its title. `alert_tags` is the stack of open alerts."""
    if token.type == "alert_open":
        alert_tags.append(token.tag)
        return f"<{token.tag}{_format_attributes(token)}>"
    if token.type == "alert_close":
        return f"</{alert_tags.pop()}>\n"
    tag = "summary" if alert_tags[-1] == "details" else "p"
    if token.nesting < 0:
        return f"</{tag}>\n"
    return f'<{tag} class="alert-title"{_format_attributes(token)}>'


def _render_caption(token: Token) -> str:
    caption = token.meta["caption"]
    return f"<figcaption>{caption.__html__()}</figcaption>" if caption else ""


def _format_attributes(token: Token) -> str:
    # A cell's alignment becomes a class: the Content-Security-Policy allows no `style`.
    pairs = (
        ("class", str(value).removeprefix("text-align:")) if name == "style" else (name, value)
        for name, value in token.attrs.items()
    )
    return "".join([f' {name}="{escape(str(value))}"' for name, value in pairs])


def _render_leaf(token: Token) -> str:
    match token.type:
        case "code_inline":
            return f"<code>{escape(token.content, quote=False)}</code>"
        case "fence":
            caption = _render_caption(token)
            language = token.info and f' class="language-{escape(token.info)}"'
            markup = render_code(token.content, token.info, token.meta["info"])
            code = f"<code{language}>{markup}</code>"
            figure_tag = f'<figure class="code"{_format_attributes(token)}>'
            return f'{figure_tag}{caption}<pre tabindex="0">{code}</pre></figure>\n'
        case "diagram":
            content = _render_caption(token) + token.meta["html"]
            return f'<figure class="diagram" tabindex="0">{content}</figure>\n'
        case "math_inline":
            return str(token.meta["html"])
        case "math_block":
            return f'<div class="math" tabindex="0">{token.meta["html"]}</div>\n'
        case "image":
            token.attrs["alt"] = token.content
            return f"<img{_format_attributes(token)}>"
        case "footnote_ref" | "footnote_anchor" | "footnote_open":
            return _render_footnote(token)
    return remove_comments(token.content)  # Raw HTML or an emoji.


def _render_footnote(token: Token) -> str:
    number = token.meta["number"]
    footnote_id = f"note.{number}"
    reference_id = f"{footnote_id}.{token.meta.get('occurrence', 0)}"
    if token.type == "footnote_open":
        return f'<li id="{footnote_id}">'
    if token.type == "footnote_anchor":
        return f' <a href="#{reference_id}">↩\ufe0e</a>'
    link = f'<a href="#{footnote_id}" id="{reference_id}">[{number}]</a>'
    return f'<sup class="footnote-ref">{link}</sup>'
