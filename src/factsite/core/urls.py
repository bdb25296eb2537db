"""Map source files and links to URL paths, and URL paths to output files."""

import posixpath
import re
import unicodedata
from urllib.parse import quote, unquote, urlsplit

CONTENT_DIRECTORY, STATIC_DIRECTORY = "content", "site/static"
_MARKDOWN_EXTENSIONS = (".md", ".markdown")
_NAMES_PUBLISHED_AS_MARKDOWN = ("README.md", "SKILL.md")
EXTERNAL_URL_PREFIX = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_PATH_AND_SUFFIX = re.compile(r"([^?#]*)(.*)", re.DOTALL)


class UrlBuilder:
    """Build URLs under `base_url` from URL paths that start at the site root."""

    def __init__(self, base_url: str) -> None:
        self.base = base_url.rstrip("/")
        self.prefix = urlsplit(self.base).path
        self.origin = self.base.removesuffix(self.prefix)

    def build_href(self, url_path: str) -> str:
        """Return the percent-encoded, root-relative URL of `url_path`."""
        return self.prefix + quote(url_path)

    def build_absolute_url(self, url_path: str) -> str:
        """Return the percent-encoded, absolute URL of `url_path`."""
        return self.origin + self.build_href(url_path)


def convert_source_to_url_path(file: str) -> str:
    """Return the URL path of `file`, a path under the content directory."""
    path = unicodedata.normalize("NFC", file.removeprefix(CONTENT_DIRECTORY))
    directory, name = posixpath.split(path)
    if not is_markdown(name) or name in _NAMES_PUBLISHED_AS_MARKDOWN:
        return path
    stem = name.rpartition(".")[0]
    if stem.endswith(".txt"):
        return posixpath.join(directory, stem)
    if stem == "404":
        return posixpath.join(directory, "404.html")
    return posixpath.join(directory, "" if stem in ("index", "_index") else f"{stem}/")


def is_markdown(file: str) -> bool:
    """Return whether `file` has a Markdown extension, in any case."""
    return file.lower().endswith(_MARKDOWN_EXTENSIONS)


def resolve_link_target(href: str, file: str) -> tuple[str, str] | None:
    """Resolve `href`, written in `file`, to a URL path and a query and fragment suffix.

    Returns None for an external URL or an empty path.
    """
    path, suffix = _PATH_AND_SUFFIX.fullmatch(href).groups()  # type: ignore[union-attr]
    if not path or EXTERNAL_URL_PREFIX.match(href):
        return None
    path = unquote(path)
    if path.startswith("/") and path.endswith("/index.md"):  # A link to the Markdown alternate.
        return path, suffix
    absolute_path = posixpath.normpath(
        posixpath.join(posixpath.dirname(file.removeprefix(CONTENT_DIRECTORY)), path)
    )
    if path.endswith("/"):
        absolute_path = posixpath.join(absolute_path, "")
    return convert_source_to_url_path(CONTENT_DIRECTORY + absolute_path), suffix


def add_path_prefix(prefix: str, url: str) -> str:
    """Prepend `prefix` to a root-relative `url`, unless the URL already starts with it."""
    is_unprefixed = url.startswith("/") and not url.startswith(("//", f"{prefix}/"))
    return prefix + url if is_unprefixed else url


HTML_INDEX_FILE, MARKDOWN_INDEX_FILE = "index.html", "index.md"
SITEMAP_FILE, FEED_FILE = "sitemap.xml", "feed.xml"
SEARCH_URL_PATH = "/search/"
SEARCH_INDEX_DIRECTORY = "search/index/"  # Its files only duplicate the pages' text.


def get_output_path(url_path: str) -> str:
    """Return the file served at `url_path`, relative to the output directory."""
    return url_path[1:] + (HTML_INDEX_FILE if url_path.endswith("/") else "")


def is_search_slice(path: str) -> bool:
    """Return whether the output `path` is a slice of the search index."""
    return path.startswith(SEARCH_INDEX_DIRECTORY) and path.endswith(".txt")


def get_markdown_alternate(url_path: str) -> str | None:
    """Return the URL path of a page's Markdown copy, or None unless `url_path` ends in `/`."""
    return url_path + MARKDOWN_INDEX_FILE if url_path.endswith("/") else None


def create_slug(text: str) -> str:
    """Create a heading id as GitHub does. It has no dot, so it can't collide with layout ids."""
    characters = (
        character
        for character in unicodedata.normalize("NFC", text.strip().lower()).replace(" ", "-")
        if character.isalnum() or character in "-_" or unicodedata.category(character)[0] == "M"
    )
    return "".join(characters) or "section"
