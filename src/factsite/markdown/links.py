"""Bare URLs, attribute lists after links and images, and images for one colour scheme."""

import re

from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

_HTTP_SCHEME_PATTERN = re.compile(r"(?<![A-Za-z0-9+./=@-])https?$")
_CJK_RANGES = "\u2e80-\ua4cf\uac00-\ud7af\uf900-\ufaff\uff00-\uffef"
# CJK prose follows a URL without a space, so CJK is part of the URL only after `/`, `=` or `#`.
_URL_AFTER_SCHEME = re.compile(
    rf"://[A-Za-z0-9](?:[!#-&(-;=?@~]|[^\W{_CJK_RANGES}]|(?<=[/=#])(?![\u3040-\u309f])\w+){{0,2000}}+"
)
_TRAILING_PUNCTUATION = "?!.,:;*_~"
_URL_ENDING_ENTITY_PATTERN = re.compile(r"&(?:lt|gt|quot|nbsp);")
_OPEN_CODE_ELEMENT = re.compile(r"(?is)<(?:code|kbd|samp|tt)\b[^<]*$")
_ATTRIBUTE_PATTERN = r"""([.#])([\w:-]++)|([\w-]++)(?:=(?:"([^"]*+)"|'([^']*+)'|([^\s{}"']++)))?"""
_ATTRIBUTE_LIST = re.compile(rf"\{{:?((?:\s*+(?:{_ATTRIBUTE_PATTERN}),?){{1,20}}+)\s*\}}")
_COMMON_ATTRIBUTES = "id|class|title|lang|dir|role|(?:data|aria)-[a-z-]+"
_ALLOWED_ATTRIBUTES = {
    "image": re.compile(f"{_COMMON_ATTRIBUTES}|width|height|align|loading|decoding"),
    "link_open": re.compile(f"{_COMMON_ATTRIBUTES}|target|rel|download|hreflang|type"),
}
_PIXEL_SIZE = re.compile(r" *(width|height): *(\d+)px *;? *")
_PIXEL_SIZE_STYLE = re.compile(f"(?:{_PIXEL_SIZE.pattern}){{1,2}}")
_CLASS_ALIASES = {
    "md-button": "button",
    "md-button--primary": "primary",
    "light-only": "only-light",
    "dark-only": "only-dark",
}
COLOR_SCHEME_FRAGMENT = re.compile(r"#(?:only-(light|dark)|gh-(light|dark)-mode-only)$")


def parse_bare_url(state: StateInline, silent: bool) -> bool:
    """Inline rule for an `http://` or `https://` URL in text. It runs at the colon."""
    source, colon_offset = state.src, state.pos
    if silent or state.linkLevel > 0 or not source.startswith("://", colon_offset):
        return False
    scheme = _HTTP_SCHEME_PATTERN.search(source, max(0, colon_offset - len("https")), colon_offset)
    match = _URL_AFTER_SCHEME.match(source, colon_offset, state.posMax)
    if not (scheme and match and state.pending.endswith(scheme[0])):
        return False
    remainder = _trim_url(match[0])
    # The URL is incomplete before a placeholder or a metavariable, as in https://a.example/{id}.
    is_template = source.startswith(("{", "\\", "&lt;"), colon_offset + len(remainder))
    if is_template or _OPEN_CODE_ELEMENT.search(source, max(0, colon_offset - 500), colon_offset):
        return False
    url = (scheme[0] + remainder).replace("&amp;", "&")
    state.pending = state.pending.removesuffix(scheme[0])
    opening = state.push("link_open", "a", 1)
    opening.attrs, opening.markup = {"href": state.md.normalizeLink(url)}, "autolink"
    state.push("text", "", 0).content = url
    state.push("link_close", "a", -1).markup = "autolink"
    state.pos += len(remainder)
    return True


def _trim_url(url: str) -> str:
    """Remove the trailing punctuation and unbalanced parentheses that belong to the sentence."""
    url = _URL_ENDING_ENTITY_PATTERN.split(url)[0].rstrip(_TRAILING_PUNCTUATION)
    while url.endswith(")") and url.count(")") > url.count("("):
        url = url[:-1].rstrip(_TRAILING_PUNCTUATION)
    return url


def parse_attribute_list(state: StateInline, silent: bool) -> bool:
    """Inline rule for `{ .class #id name=value }` directly after a link or an image.

    A list with an unsupported attribute stays text, which the lint reports.
    """
    if silent or state.src[state.pos] != "{" or state.pending or not state.tokens:
        return False
    match = _ATTRIBUTE_LIST.match(state.src, state.pos, state.posMax)
    if not match or state.tokens[-1].type not in ("image", "link_close"):
        return False
    target = next(
        token
        for token in reversed(state.tokens)
        if token.type == ("image" if state.tokens[-1].type == "image" else "link_open")
    )
    attribute_pairs = [
        ("class" if prefix == "." else "id", identifier) if prefix else (name, "".join(values))
        for prefix, identifier, name, *values in re.findall(_ATTRIBUTE_PATTERN, match[1])
    ]
    # The Content-Security-Policy blocks `style`, so convert a pixel size to `width` and `height`.
    if _PIXEL_SIZE_STYLE.fullmatch(style := dict(attribute_pairs).get("style", "")):
        attribute_pairs = [
            pair for pair in attribute_pairs if pair[0] != "style"
        ] + _PIXEL_SIZE.findall(style)
    if not all(_ALLOWED_ATTRIBUTES[target.type].fullmatch(name) for name, _ in attribute_pairs):
        return False
    for name, value in attribute_pairs:
        _set_attribute(target, name, value)
    state.pos = match.end()
    return True


def _set_attribute(token: Token, name: str, value: str) -> None:
    if name == "align":  # The `align` attribute is obsolete in HTML.
        token.attrJoin("class", f"align-{value}")
    elif name == "class":
        token.attrJoin("class", _CLASS_ALIASES.get(value, value))
    else:
        token.attrs[name] = value.removesuffix("px") if name in ("width", "height") else value
