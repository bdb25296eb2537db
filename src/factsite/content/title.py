"""Handle a page's first `# Heading`, which may repeat the title or supply a missing one."""

import posixpath
import re

from markdown_it.token import Token

from factsite.content.blocks import Block, create_text_token, extract_plain_text
from factsite.core.diagnostics import Finding
from factsite.core.urls import convert_source_to_url_path
from factsite.markdown.badges import remove_badges
from factsite.markdown.lint.html import DUPLICATE_TITLE_MESSAGE
from factsite.markdown.parser import parse_markdown

_PLAIN_LEADING_HEADING = re.compile(r"(\n*)# +([^\W_](?:[^\W_]|[ ,.'()/?-]|: )*+)$", re.MULTILINE)
_BADGE_TEXT = {"badge_open": "(", "badge_close": ")"}  # A plain-text title shows a badge as (text).
_HEADING_CANDIDATE = re.compile(r"^[ >]*(?:#|=+ *$).*", re.MULTILINE)


def find_title_heading(body: str) -> tuple[str, int] | None:
    """Return the text and line of the first heading, if it is level 1 and precedes any region."""
    if match := _PLAIN_LEADING_HEADING.match(body):
        return " ".join(match[2].split()), len(match[1]) + 1
    if not (candidate := _HEADING_CANDIDATE.search(body)):
        return None
    # For speed, parse only up to the candidate line first. The whole body is needed if that line
    # is inside code, or may use a link label that is defined later.
    prefix = body[: candidate.end()]
    for text in (body,) if "[" in candidate[0] else (prefix, body):
        tokens = parse_markdown(text, {"directives": (), "errors": []})
        for index, token in enumerate(tokens):
            if token.type == "heading_open" and token.tag == "h1" and token.map:
                return _extract_title_text(tokens[index + 1]), token.map[0] + 1
            if token.type in ("heading_open", "region_start"):
                return None
    return None


def derive_title_from_path(file: str) -> str:
    """Return a title from the URL path of `file`, such as "Getting started"."""
    name = posixpath.basename(convert_source_to_url_path(file).rstrip("/"))
    title = " ".join(re.split("[-_]", name)).strip() or "{{ facts.product.name }}"
    return title[0].upper() + title[1:]


def remove_title_heading(
    blocks: list[Block], titles: list[str], findings: list[Finding]
) -> list[Block]:
    """Return `blocks` with an anchor in place of a first heading that repeats one of `titles`.

    Layouts print the title, so any other level-1 heading is appended to `findings`.
    """
    heading_indexes = [
        index for index, block in enumerate(blocks) if block.token.type == "heading_open"
    ]
    remaining_blocks = blocks
    for index in heading_indexes:
        (opening, line, scope, _) = blocks[index]
        if opening.tag != "h1":
            continue
        text = _extract_title_text(blocks[index + 1].token)
        if index == heading_indexes[0] and _normalize_title(text) in map(_normalize_title, titles):
            slug_text = extract_plain_text(remove_badges(blocks[index + 1].token.children or []))
            anchor = Token("title_anchor", "", 0, dict(opening.attrs), content=slug_text)
            remaining_blocks = [*blocks[:index], Block(anchor, line, scope), *blocks[index + 3 :]]
        else:
            findings.append(Finding(scope.file, line, "bad-source", text, DUPLICATE_TITLE_MESSAGE))
    return remaining_blocks


def _extract_title_text(inline: Token) -> str:
    children = inline.children or []
    tokens = [
        create_text_token(token.info if token.type == "placeholder" else _BADGE_TEXT[token.type])
        if token.type in ("placeholder", *_BADGE_TEXT)
        else token
        for token in children
    ]
    return " ".join(
        extract_plain_text([token for token in tokens if token.type != "image"]).split()
    )


def _normalize_title(title: str) -> str:
    return "".join(filter(str.isalnum, title.casefold()))
