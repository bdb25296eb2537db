"""Assign each heading a unique id, derived from its source-language text."""

import re
from collections import Counter
from typing import NamedTuple

from markdown_it.token import Token

from factsite.content.blocks import extract_plain_text
from factsite.core.urls import create_slug
from factsite.render.context import Context

_HTML_ID = re.compile(r"""\sid\s*=\s*["']?([^\s"'>]+)""")


class Heading(NamedTuple):
    """An entry of the `headings` layout variable."""

    level: int
    id: str
    text: str


def assign_heading_ids(tokens: list[Token], context: Context) -> list[Heading]:
    """Set the missing ids in `tokens`, report duplicate explicit ids, and return the headings."""
    headings = [
        (token, tokens[index + 1])
        for index, token in enumerate(tokens)
        if "slug_text" in token.meta
    ]
    used_ids = {name for token in tokens if "<" in token.content for name in _find_html_ids(token)}
    for opening, _ in headings:
        if (explicit_id := opening.attrs.get("id")) in used_ids:
            message = f"The id `{explicit_id}` is used twice on this page. Rename one."
            file, line = opening.meta["location"]
            context.report_finding(line, "duplicate-id", str(explicit_id), message, file=file)
        elif explicit_id:
            used_ids.add(str(explicit_id))
            opening.meta["has_explicit_id"] = True
    last_suffix_by_slug: Counter[str] = Counter()
    for opening, _ in headings:
        if "id" not in opening.attrs:
            heading_id = slug = create_slug(opening.meta["slug_text"])
            while heading_id in used_ids:
                last_suffix_by_slug[slug] += 1
                heading_id = f"{slug}-{last_suffix_by_slug[slug]}"
            used_ids.add(heading_id)
            opening.attrs["id"] = heading_id
    for index, token in enumerate(tokens):
        if token.type == "title_anchor":  # The target of links to the removed `# Heading`.
            anchor_id = str(token.attrs.get("id") or create_slug(token.content))
            markup = "" if anchor_id in used_ids else f'<span id="{anchor_id}"></span>\n'
            tokens[index] = Token("html_block", "", 0, content=markup, meta={"markdown": ""})
    return [
        Heading(
            int(opening.tag[1]), str(opening.attrs["id"]), extract_plain_text(inline.children or [])
        )
        for opening, inline in headings
    ]


def select_outline(headings: list[Heading], levels: str | list[str] | None) -> list[Heading]:
    """Return the `headings` that `levels`, the front matter key `outline`, selects."""
    levels = ["2", "6"] if levels == "deep" else levels or ["2", "3"]
    if not levels[0].isdigit():
        return []
    return [heading for heading in headings if int(levels[0]) <= heading.level <= int(levels[-1])]


def _find_html_ids(token: Token) -> list[str]:
    html_tokens = (child for child in token.children or [token] if "html" in child.type)
    return [name for child in html_tokens for name in _HTML_ID.findall(child.content)]
