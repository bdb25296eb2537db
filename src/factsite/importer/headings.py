"""Give a page one title, and keep the ids that its headings had on the old site."""

import re
from typing import Any, NamedTuple

from markdown_it.token import Token

from factsite.content.blocks import extract_plain_text
from factsite.core.urls import create_slug
from factsite.importer.page_text import PageText
from factsite.importer.source_site import CHANGE_RULE, MKDOCS
from factsite.markdown.badges import remove_badges

_HTML_ANCHOR = re.compile(r"""<[A-Za-z][^<>]*?\s(?:id|name)\s*=\s*["']?([^\s"'>]+)""")
_IMAGE_PATTERN = r"!\[[^\[\]]*\](?:\([^()]*\)|\[[^\[\]]*\])(?:\{[^{}]*\})?|<img\b[^<>]*>"
_TITLE_IMAGE = re.compile(rf"\[(?:{_IMAGE_PATTERN})\](?:\([^()]*\)|\[[^\[\]]*\])|{_IMAGE_PATTERN}")


class PageHeadings(NamedTuple):
    """The title and the fragment identifiers of a converted page."""

    ids: frozenset[str]
    title: str
    title_id: str  # The title heading's id on the old site. The new title has no id.


def convert_headings(page: PageText, front_matter: dict[str, Any]) -> PageHeadings:
    """Demote the headings below a second `#`, and add `{#id}` wherever the id would change.

    Removes the `title` of `front_matter` if the page's visible title differs from it.
    """
    tokens, lines = page.parse_tokens(), page.get_lines()
    headings = [
        (token, tokens[index + 1])
        for index, token in enumerate(tokens)
        if token.type == "heading_open"
    ]
    html_ids = set(_HTML_ANCHOR.findall(page.get_masked_text()))
    old_ids = {str(opening.attrs["id"]) for opening, _ in headings if "id" in opening.attrs}
    new_ids, title, title_id, level_offset = old_ids | html_ids, "", "", 0
    for index, (opening, inline) in enumerate(headings):
        start, end = opening.map or (0, 1)
        text, location = lines[start]
        explicit_id, plain_text = opening.attrs.get("id"), _extract_heading_text(inline)
        old_id = str(explicit_id or _create_old_id(page, inline, old_ids))
        is_title = index == 0 and opening.tag == "h1"
        content = " ".join(inline.content.split("\n"))
        if is_title:
            title, title_id = plain_text, old_id if plain_text else ""
            if plain_text and front_matter.pop("title", plain_text) != plain_text:
                message = "This heading is now the page's title, in place of the `title` key."
                page.site.report(location, CHANGE_RULE, text, message)
            new_text = _format_title(content, plain_text, text if end - start == 1 else "")
        else:
            if opening.tag == "h1" and not level_offset:
                level_offset = 1
                message = "A page has one level-1 heading, so those from here on move down a level."
                page.site.report(location, CHANGE_RULE, text, message)
            # The id is omitted only if factsite would generate the same id.
            needs_id = old_id != create_slug(plain_text) or old_id in new_ids
            needs_id = bool(explicit_id or needs_id) and old_id not in html_ids
            new_ids.add(old_id)
            if not plain_text and not content:
                new_text = ""
            elif not level_offset and needs_id == bool(explicit_id):
                continue
            else:
                prefix = re.split(r"#|(?=[^\s>])", text, maxsplit=1)[0]
                if end - start == 1:
                    prefix = text.partition("#")[0]
                marker = "#" * min(int(opening.tag[1]) + level_offset, 6)
                new_text = f"{prefix}{marker} {content}{f' {{#{old_id}}}' * needs_id}"
        lines[start:end] = [(new_text, location), *[("", location)] * (end - start - 1)]
    page.set_lines(lines)
    return PageHeadings(frozenset(new_ids - {title_id} | html_ids), title, title_id)


def _format_title(content: str, plain_text: str, source_line: str) -> str:
    """Return the title line. The title is plain text, so its images move to the next paragraph."""
    images = _TITLE_IMAGE.findall(content)
    if not content:
        return ""
    if not images:
        return source_line or f"# {content}"
    title = f"# {_TITLE_IMAGE.sub('', content).strip()}\n\n" if plain_text else ""
    return f"{title}{' '.join(images)}\n"


def _extract_heading_text(inline: Token) -> str:
    children = [token for token in remove_badges(inline.children or []) if token.type != "image"]
    return extract_plain_text(children).strip()


def _create_old_id(page: PageText, inline: Token, used_ids: set[str]) -> str:
    """Return the unique id that the old generator gave the heading, and add it to `used_ids`."""
    site, text = page.site, _extract_heading_text(inline)
    heading_id = slug = site.create_slug(text)
    count = 0
    while not heading_id or heading_id in used_ids:
        count += 1
        heading_id = f"{slug}{'_' if site.generator == MKDOCS else '-'}{count}"
    used_ids.add(heading_id)
    return heading_id
