"""The `<Badge>` tag of VitePress and Starlight: a short label, usually in a heading."""

import re

from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from factsite.markdown.containers import ALERT_TYPE_BY_NAME
from factsite.markdown.html_tokens import iterate_tags

_BADGE_TAG_PATTERN = re.compile(r"<Badge\b[^<>]{0,300}+(?:(?<=/)>|>([^<>]{0,300}+)</Badge>)")


def parse_badge(state: StateInline, silent: bool) -> bool:
    """Inline rule for `<Badge type="tip" text="New" />` and `<Badge>New</Badge>`.

    A tag with any other attribute stays raw HTML, which the lint reports.
    """
    match = _BADGE_TAG_PATTERN.match(state.src, state.pos, state.posMax)
    if not match or not (tag := next(iterate_tags(match[0], 1), None)):
        return False
    text = match[1] or tag.attributes.get("text")
    if not text or tag.attributes.keys() - {"type", "variant", "text"}:
        return False
    if not silent:
        name = tag.attributes.get("type") or tag.attributes.get("variant", "")
        alert_type = ALERT_TYPE_BY_NAME.get(name, "NOTE").lower()
        state.push("badge_open", "span", 1).attrs = {"class": "badge", "data-badge": alert_type}
        state.push("text", "", 0).content = text
        state.push("badge_close", "span", -1)
    state.pos = match.end()
    return True


def remove_badges(tokens: list[Token]) -> list[Token]:
    """Return inline `tokens` without badges, which are excluded from a heading's id."""
    return [
        token
        for index, token in enumerate(tokens)
        if not token.type.startswith("badge_") and tokens[index - 1].type != "badge_open"
    ]
