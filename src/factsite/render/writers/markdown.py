"""Serialize the resolved token tree as Markdown, for alternates and files such as llms.txt."""

import re
from collections.abc import Iterator

from markdown_it.token import Token

from factsite.markdown.html_tokens import remove_comments
from factsite.markdown.math import DOLLAR_FORMULA

_NEEDS_ESCAPE = re.compile(r"[\\`*\[\]<~]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|\{(?=\{|when )|!$")
_MAY_NEED_ESCAPE = re.compile(r"[\\`*\[\]<~_&{!\n]")
_BLOCK_START = re.compile(r"(?m)^(?:(\d{1,9})(?=[.)](?:\s|$))|(?=[#>+=|-]|:[:\s]|!!!|\?\?\?|\$\$))")
_ROOT_RELATIVE_ATTRIBUTE = re.compile(r'(\s(?:href|src|poster)=")(?=/(?!/))')
_TASK_MARKERS = {True: "[x] ", False: "[ ] ", None: ""}
_ALIGNMENTS = {"text-align:left": ":--", "text-align:right": "--:", "text-align:center": ":-:"}


def escape_markdown(text: str) -> str:
    """Escape the characters of `text` that inline Markdown would parse as syntax."""
    if not _MAY_NEED_ESCAPE.search(text):
        return text
    return _NEEDS_ESCAPE.sub(r"\\\g<0>", text).replace("\n", "&#10;")


def escape_line_starts(text: str) -> str:
    """Escape the start of each line of `text` that would open a Markdown block."""
    if text[:1].isalpha() and "\n" not in text:
        return text
    return _BLOCK_START.sub(r"\1\\", text)


def format_code_span(text: str) -> str:
    """Wrap `text` in more backticks than any run that it contains."""
    backticks = "`" * (_measure_longest_backtick_run(text) + 1)
    needs_padding = "`" in (text[:1], text[-1:]) or (
        text[:1] == text[-1:] == " " and not text.isspace()
    )
    return f"{backticks} {text} {backticks}" if needs_padding else f"{backticks}{text}{backticks}"


def _measure_longest_backtick_run(text: str) -> int:
    return max(map(len, re.findall("`+", text))) if "`" in text else 0


def _indent_after_marker(marker: str, text: str, width: int) -> str:
    return marker + re.sub(r"\n(?=.)", "\n" + " " * width, text)


def _format_blockquote(text: str) -> str:
    return "\n".join(f"> {line}".rstrip() for line in text.split("\n"))


def _format_fence(token: Token) -> str:
    """Return the fence `token`, with its caption as a paragraph and its marked lines as options."""
    backticks = "`" * max(3, _measure_longest_backtick_run(token.content) + 1)
    caption = escape_line_starts(escape_markdown(token.meta["caption"].text))
    ranges_by_tag: dict[str, list[str]] = {}
    for tag, lines in info.marked_lines if (info := token.meta.get("info")) else ():
        last = f"-{lines[-1]}" if len(lines) > 1 else ""
        ranges_by_tag.setdefault(tag, []).append(f"{lines.start}{last}")
    options = "".join(
        f" {'' if tag == 'mark' else f'{tag}='}{{{','.join(ranges)}}}"
        for tag, ranges in ranges_by_tag.items()
    )
    language = token.info.replace("`", "") or ("text" if options else "")
    code = token.content and token.content.removesuffix("\n") + "\n"
    fence = f"{backticks}{language}{options}\n{code}{backticks}"
    return f"{caption}\n\n{fence}" if caption else fence


def _remove_comments(markup: str) -> str:
    """Remove comments, and the lines that they leave blank, which would end the HTML block."""
    if "<!--" not in markup:
        return markup
    lines = remove_comments(markup, "\0").split("\n")
    remaining_lines = (line for line in lines if "\0" not in line or line.strip("\0 \t"))
    return "\n".join(remaining_lines).replace("\0", "")


class MarkdownWriter:
    """Writes absolute links, since Markdown files are often read away from the site."""

    def __init__(self, origin: str, page_url: str) -> None:
        self.origin = origin
        self.page_url = page_url

    def render_tokens(self, tokens: list[Token]) -> str:
        """Return the Markdown of the resolved `tokens`."""
        return "\n\n".join(self._render_blocks(iter(tokens)))

    def _render_blocks(self, stream: Iterator[Token]) -> Iterator[str]:
        """Consume `stream` up to the end of the enclosing block, and yield each child's text."""
        for token in stream:
            if token.nesting < 0:
                return
            if text := self._render_block(token, stream):
                yield text

    def _render_children(self, stream: Iterator[Token], separator: str = "\n\n") -> str:
        return separator.join(self._render_blocks(stream))

    def _render_block(self, token: Token, stream: Iterator[Token]) -> str:
        match token.type:
            case "inline":
                return _TASK_MARKERS[token.meta.get("is_checked")] + self._render_inline(
                    token.children or []
                )
            case "paragraph_open":
                return escape_line_starts(self._render_children(stream))
            case "heading_open":
                text = re.sub(r"#$", r"\\#", self._render_children(stream).replace("\\\n", " "))
                # An alternate links to its HTML page, so only a standalone file needs the anchor.
                needs_anchor = "has_explicit_id" in token.meta and not self.page_url
                anchor = f'<a id="{token.attrs["id"]}"></a>\n\n' if needs_anchor else ""
                return f"{anchor}{'#' * int(token.tag[1])} {text}"
            case "bullet_list_open" | "ordered_list_open":
                return self._render_list(token, stream)
            case "blockquote_open":
                return _format_blockquote(self._render_children(stream))
            case "alert_open":
                if token.meta.get("has_implied_title"):
                    self._render_block(next(stream), stream)
                if token.tag == "details" and token.info == "NOTE":
                    # A plain collapsible block. Omit `>` so that its code can be copied verbatim.
                    return self._render_children(stream)
                return _format_blockquote(
                    f"[!{token.info}]\n{self._render_children(stream)}".rstrip()
                )
            case "alert_title_open" | "tab_title_open":
                title = self._render_children(stream)
                return escape_line_starts(title if "*" in title else f"**{title}**")
            case "tab_open":  # Write a list item, whose indentation delimits the tab.
                return _indent_after_marker("+ ", self._render_children(stream), 2)
            case "dt_open":
                return escape_line_starts(self._render_children(stream))
            case "dd_open":
                return _indent_after_marker(": ", self._render_children(stream), 2)
            case "math_block":
                return f"$$\n{token.content}\n$$"
            case "table_open":
                return self._render_table(stream)
            case "fence" | "diagram":
                return _format_fence(token)
            case "html_block" if "markdown" in token.meta:
                return escape_line_starts(escape_markdown(token.meta["markdown"]))
            case "html_block":
                return self._render_raw_html(token.content).rstrip("\n")
            case "hr":
                return "___"
            case "footnote_open":
                return _indent_after_marker(
                    f"[^{token.meta['number']}]: ", self._render_children(stream), 4
                )
        return self._render_children(stream) if token.nesting > 0 else ""

    def _render_list(self, opening: Token, stream: Iterator[Token]) -> str:
        items, is_tight = [], False
        for number, item in enumerate(stream, start=int(opening.attrs.get("start", 1))):
            if item.nesting < 0:
                break
            blocks = []
            while (token := next(stream)).nesting >= 0:
                is_tight |= token.hidden
                if text := self._render_block(token, stream):
                    blocks.append(text)
            items.append((f"{number if opening.tag == 'ol' else ''}{opening.markup} ", blocks))
        separator = "\n" if is_tight else "\n\n"
        return separator.join(
            _indent_after_marker(marker, separator.join(blocks), len(marker))
            for marker, blocks in items
        )

    def _render_table(self, stream: Iterator[Token]) -> str:
        rows: list[list[str]] = []
        delimiter_row = []
        while (token := next(stream)).type != "table_close":
            if token.type == "tr_open":
                rows.append([])
            elif token.type == "th_open":
                delimiter_row.append(_ALIGNMENTS.get(str(token.attrs.get("style")), "---"))
            elif token.type == "inline":
                rows[-1].append(self._render_inline(token.children or []).replace("|", "\\|"))
        return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], delimiter_row, *rows[1:]))

    def _render_inline(self, tokens: list[Token]) -> str:
        parts, open_links = [], []
        for token in tokens:
            match token.type:
                case "text":
                    text = escape_markdown(token.content)
                    is_formula = "$" in text and DOLLAR_FORMULA.search(text)
                    parts.append(text.replace("$", "\\$") if is_formula else text)
                case "badge_open" | "badge_close":
                    parts.append("(" if token.nesting > 0 else ")")
                case "math_inline":
                    parts.append(f"${token.content}$")
                case "emoji":
                    parts.append(token.content)
                case "code_inline":
                    parts.append(format_code_span(token.content))
                case "softbreak":
                    parts.append(" ")
                case "hardbreak":
                    parts.append("\\\n")
                case "link_open":
                    open_links.append(token)
                    parts.append("[" if "href" in token.attrs else "")
                case "link_close":
                    if "href" in (opening := open_links.pop()).attrs:
                        parts.append(f"]{self._format_destination(opening, 'href')}")
                case "image":
                    destination = self._format_destination(token, "src")
                    parts.append(f"![{escape_markdown(token.content)}]{destination}")
                case "html_inline" if not token.hidden:
                    parts.append(self._render_raw_html(token.content))
                case "footnote_ref":
                    parts.append(f"[^{token.meta['number']}]")
                case _:
                    parts.append(token.markup)
        return "".join(parts)

    def _format_destination(self, token: Token, attribute: str) -> str:
        url = str(token.attrs[attribute])
        if url.startswith("#"):
            url = self.page_url + url
        elif url.startswith("/") and not url.startswith("//"):
            url = self.origin + url
        for scheme in ("light", "dark") if attribute == "src" else ():
            if f"only-{scheme}" in str(token.attrs.get("class", "")).split():
                url += f"#gh-{scheme}-mode-only"
        url = url.replace("(", "\\(").replace(")", "\\)").replace(" ", "%20")
        title = escape_markdown(str(token.attrs.get("title", ""))).replace('"', '\\"')
        return f'({url or "<>"} "{title}")' if title else f"({url})"

    def _render_raw_html(self, source: str) -> str:
        return _ROOT_RELATIVE_ATTRIBUTE.sub(
            lambda match: match[1] + self.origin, _remove_comments(source)
        )
