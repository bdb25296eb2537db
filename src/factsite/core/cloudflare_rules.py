"""Parse and evaluate `_headers` and `_redirects` with Cloudflare's semantics."""

import re
from collections.abc import Iterator
from typing import NamedTuple, Self
from urllib.parse import quote

from factsite.core.urls import add_path_prefix

PATH_PARAMETER = re.compile(r":([A-Za-z]\w*)")
HEADERS_FILE, REDIRECTS_FILE = "_headers", "_redirects"
REWRITE_STATUS = "200"  # The host serves the target's file without changing the URL.
_REDIRECT_RULE = re.compile(r"(/\S*)\s+(/\S*|https?://\S+)(?:\s+(200|30[12378]))?(?:\s+#.*)?")


class Redirect(NamedTuple):
    """One rule of `_redirects`."""

    source: str
    target: str
    status: str = ""  # Empty means 302.

    @classmethod
    def parse_line(cls, line: str) -> Self | None:
        """Parse `line`, or return None if it is not a valid rule."""
        match = _REDIRECT_RULE.fullmatch(line.strip())
        return cls(*match.groups("")) if match else None

    def __str__(self) -> str:
        return " ".join(self).rstrip()

    @property
    def is_dynamic(self) -> bool:
        """Whether `source` contains a `*` or `:name` parameter."""
        return "*" in self.source or PATH_PARAMETER.search(self.source) is not None

    def resolve_target(self, path: str) -> str | None:
        """Return the target URL for the percent-decoded `path`, or None if it does not match."""
        parameters = _match_path(self.source, path)
        if parameters is None:
            return None
        return encode_url(
            PATH_PARAMETER.sub(lambda match: parameters.get(match[1], match[0]), self.target)
        )


def parse_redirects(text: str) -> Iterator[Redirect]:
    """Yield the rules in `text`, skipping invalid lines as the host does."""
    return filter(None, map(Redirect.parse_line, text.splitlines()))


def encode_url(url: str) -> str:
    """Percent-encode `url`, keeping delimiters, pattern syntax and existing escapes."""
    return quote(url, safe="/%*:?#&=@+,;")


def _split_rule_lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if not line.startswith("#")]


def prefix_header_rules(rules: str, prefix: str) -> str:
    """Prepend the base URL's path, `prefix`, to each path pattern in the text of `_headers`."""
    return re.sub(
        r"(?m)^([ \t]*)(/.*)", lambda match: match[1] + add_path_prefix(prefix, match[2]), rules
    )


def resolve_headers(rules: str, url_path: str) -> dict[str, str]:
    """Return the headers for `url_path`. Matching rules accumulate, and `! Name` removes one."""
    headers: dict[str, str] = {}
    is_matching_rule = False
    for line in _split_rule_lines(rules):
        name, colon, value = map(str.strip, line.partition(":"))
        name = name.lower()
        if line.startswith(("/", "https://")):
            is_matching_rule = _match_path(line, url_path) is not None
        elif is_matching_rule and name.startswith("!"):
            headers.pop(name[1:].strip(), None)
        elif is_matching_rule and colon:
            headers[name] = f"{headers[name]}, {value}" if name in headers else value
    return headers


def _match_path(pattern: str, path: str) -> dict[str, str] | None:
    """Return the values of `*` (as `splat`) and each `:name`, or None if `path` does not match."""
    encoded_pattern, path = quote(pattern, safe="/%*:"), quote(path, safe="/*:")
    if "*" not in encoded_pattern and ":" not in encoded_pattern:
        return {} if encoded_pattern == path else None
    names = [
        name or "splat" for name in re.findall(rf"\*|{PATH_PARAMETER.pattern}", encoded_pattern)
    ]
    regex = PATH_PARAMETER.sub("([^/]+)", re.escape(encoded_pattern).replace(r"\*", "(.*)"))
    match = re.fullmatch(regex, path)
    return dict(zip(names, match.groups(), strict=True)) if match else None
