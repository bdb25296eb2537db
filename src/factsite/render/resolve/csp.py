"""Report page content that the site's Content-Security-Policy would block."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote, urljoin

from markdown_it.token import Token

from factsite.content.page import Page
from factsite.core.cloudflare_rules import HEADERS_FILE, prefix_header_rules, resolve_headers
from factsite.markdown.html_tokens import Tag, iterate_tags
from factsite.markdown.link_placeholders import restore_placeholders
from factsite.render.context import Context
from factsite.render.layouts import render_template
from factsite.render.placeholders import fill_placeholders
from factsite.render.templates import LAYOUTS_DIRECTORY

_DIRECTIVE_BY_ATTRIBUTE = {
    ("img", "src"): "img-src",
    ("img", "srcset"): "img-src",
    ("source", "srcset"): "img-src",
    ("input", "src"): "img-src",
    ("video", "poster"): "img-src",
    ("image", "href"): "img-src",
    ("image", "xlink:href"): "img-src",
    **{(name, "src"): "media-src" for name in ("audio", "video", "source", "track")},
    ("iframe", "src"): "frame-src",
    ("embed", "src"): "object-src",
    ("object", "data"): "object-src",
    ("script", "src"): "script-src",
    ("form", "action"): "form-action",
    ("base", "href"): "base-uri",
}
_FALLBACK_DIRECTIVES = {
    "frame-src": ("child-src", "default-src"),
    "form-action": (),
    "base-uri": (),
}
_HINT_BY_DIRECTIVE = {
    "style-src": "Give the element a class, and style it in a file under site/static.",
    "script-src": "Put the script in a file under site/static.",
    "img-src": "Copy the image into the site.",
}
_EXECUTABLE_SCRIPT_TYPE = re.compile(r"(?i)|module|importmap|.*script")
_SRCSET_URL = re.compile(r"(?:^|,)\s*+([^\s,]++(?:,++[^\s,]++)*+)")
_INLINE_SOURCES = ("'unsafe-inline'", "'sha", "'nonce-")
_URL_PARTS_PATTERN = re.compile(
    r"(?i)(?:([a-z][a-z0-9+.-]*):(?=//|$|[^\d*]))?(?://)?([^/?#]*)([^?#]*)"
)


class CspRequirement(NamedTuple):
    """A resource or inline code that the policy must allow."""

    directive: str
    url: str  # Empty for inline scripts and styles.
    description: str


def find_csp_requirements(token: Token, line: int) -> dict[CspRequirement, int]:
    """Map each requirement of an `inline` or `html_block` token to its first line."""
    requirements: dict[CspRequirement, int] = {}
    for child in token.children or [token]:
        if child.type == "image":
            url = restore_placeholders(str(child.attrs["src"]))
            requirements.setdefault(CspRequirement("img-src", url, "this image"), line)
        elif child.type.startswith("html"):
            for tag in iterate_tags(child.content, line):
                for requirement in () if tag.is_end_tag else _find_tag_requirements(tag):
                    requirements.setdefault(requirement, tag.line)
            line += child.content.count("\n")
        line += child.type.endswith("break")
    return requirements


def _find_tag_requirements(tag: Tag) -> Iterator[CspRequirement]:
    name, attributes, description = tag.name, tag.attributes, f"this `{tag.source_text}`"
    if name == "style":
        yield CspRequirement("style-src", "", description)
    elif name == "script" and "src" not in attributes:
        if _EXECUTABLE_SCRIPT_TYPE.fullmatch(attributes.get("type", "")):
            yield CspRequirement("script-src", "", description)
    elif name == "link" and "stylesheet" in attributes.get("rel", "").lower():
        yield CspRequirement("style-src", attributes.get("href") or ".", description)
    elif name == "form" and not attributes.get("action") and attributes.get("method") != "dialog":
        yield CspRequirement("form-action", ".", description)
    for key, value in attributes.items():
        if key == "style" and value:
            yield CspRequirement("style-src", "", "the `style` attribute")
        elif key.startswith("on") or (key == "href" and value.lower().startswith("javascript:")):
            yield CspRequirement("script-src", "", f"the script in `{key}`")
        elif directive := _DIRECTIVE_BY_ATTRIBUTE.get((name, key)):
            urls = _SRCSET_URL.findall(value) if key == "srcset" else [value]
            yield from (
                CspRequirement(directive, url.strip(), description) for url in urls if url.strip()
            )


class ContentSecurityPolicy:
    """The policy of one page in one language. It is loaded on the first requirement."""

    def __init__(self, page: Page, context: Context) -> None:
        self._url_path = page.translations.get(context.language, page.url_path)
        self._context = context

    def check_requirements(self, requirements: dict[CspRequirement, int], context: Context) -> None:
        """Report each of `requirements` that the policy blocks, at its line."""
        for (directive, raw_url, description), line in requirements.items():
            url = fill_placeholders(raw_url, line, context)
            if not all(self._is_allowed(policy, directive, url) for policy in self._policies):
                hint = _HINT_BY_DIRECTIVE.get(directive, "Link to it instead.")
                message = (
                    f"The site's Content-Security-Policy would block {description}. {hint} "
                    f"Or allow it under `{directive}` in {LAYOUTS_DIRECTORY}/{HEADERS_FILE}."
                )
                context.report_finding(line, "blocked-by-policy", url[:200], message)

    @cached_property
    def _policies(self) -> list[dict[str, list[str]]]:
        """The source lists of each policy, by directive. A browser enforces all the policies."""
        context = self._context.copy_with_language(self._context.facts.source_language)
        is_html = self._url_path.endswith(("/", ".html"))
        if HEADERS_FILE not in context.site.get_templates() or not is_html:
            return []
        prefix = context.urls.prefix
        rules = prefix_header_rules(render_template(HEADERS_FILE, context), prefix)
        headers = resolve_headers(rules, unquote(prefix) + self._url_path)
        return [
            {terms[0]: terms[1:] for terms in map(str.split, reversed(policy.split(";"))) if terms}
            for policy in headers.get("content-security-policy", "").lower().split(",")
        ]

    def _is_allowed(self, policy: dict[str, list[str]], directive: str, url: str) -> bool:
        # The `-elem` and `-attr` directives are not evaluated: assume that they allow `url`.
        if f"{directive}-elem" in policy or f"{directive}-attr" in policy:
            return True
        names = (directive, *_FALLBACK_DIRECTIVES.get(directive, ("default-src",)))
        sources = next((policy[name] for name in names if name in policy), None)
        if sources is None:
            return True
        if not url:
            return any(source.startswith(_INLINE_SOURCES) for source in sources)
        base = self._context.urls.base
        if "'self'" in sources:
            origins = map(_split_url, (base, self._context.facts["product.url"]))
            sources = [*sources, *(f"{scheme}://{host}" for scheme, host, _ in origins)]
        if url.startswith("//"):
            url = f"https:{url}"
        elif not _split_url(url)[0]:
            url = urljoin(base, "/")
        return any(_matches_source(source, url) for source in sources if not source.startswith("'"))


def _split_url(url: str) -> tuple[str, ...]:
    """Return the scheme, the host with its port, and the path of `url`."""
    return _URL_PARTS_PATTERN.match(url.lower()).groups("")  # type: ignore[union-attr]


def _matches_source(source: str, url: str) -> bool:
    """Return whether the CSP source expression `source` matches `url`."""
    (scheme, host, path), (url_scheme, url_host, url_path) = _split_url(source), _split_url(url)
    if url_scheme not in ((scheme, f"{scheme}s") if scheme else ("http", "https")):
        return False
    if host and not any(
        fnmatchcase(url_host, pattern) for pattern in (host, host.removesuffix(":*"))
    ):
        return False
    return url_path.startswith(path) if path[-1:] in "/" else url_path == path or path == "/"
