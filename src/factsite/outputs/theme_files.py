"""The theme's style sheets, script and icon. A site file with the same URL path overrides one."""

import re

from factsite.core.urls import CONTENT_DIRECTORY, STATIC_DIRECTORY
from factsite.render.context import Context
from factsite.theme import THEME_DIRECTORY
from factsite.theme.colors import build_accent_rule
from factsite.theme.settings import DEFAULT_FAVICON

# Comments and whitespace to strip. String literals are not skipped, so use only on theme files.
_CSS_MINIFY_PATTERN = re.compile(rb"/\*.*?\*/|(?<=[{};:,>])\s+|\s+(?=[{}>])", re.DOTALL)
_SCRIPT_MINIFY_PATTERN = re.compile(rb"(?m)^ *(?://.*\n|/\*\*.*\n|\n)?")
_FAVICON_TEMPLATE = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">'
    '<rect width="32" height="32" rx="8" fill="{accent}"/>'
    '<path d="M9 10h14M9 16h14M9 22h8" stroke="#fff" stroke-width="3" stroke-linecap="round"/>'
    "</svg>\n"
)


def build_theme_files(context: Context) -> dict[str, bytes]:
    """Return the files that the theme's layouts link to, if the site uses the theme."""
    if not (theme := context.site.get_templates().theme):
        return {}
    files = {
        "assets/theme.css": _bundle_styles("base", "content", "navigation")
        + build_accent_rule(theme.accent).encode(),
        "assets/theme-frame.css": _bundle_styles("layout"),
        "assets/theme.js": _SCRIPT_MINIFY_PATTERN.sub(
            b"", (THEME_DIRECTORY / "theme.js").read_bytes()
        ),
    }
    if theme.favicon == DEFAULT_FAVICON:
        files[DEFAULT_FAVICON[1:]] = _FAVICON_TEMPLATE.format(accent=theme.accent).encode()
    return {
        path: data
        for path, data in files.items()
        if not any(
            context.site.has_file(f"{root}/{path}")
            for root in (STATIC_DIRECTORY, CONTENT_DIRECTORY)
        )
    }


def _bundle_styles(*names: str) -> bytes:
    """Concatenate the style sheets `names` in cascade order, and minify them."""
    css = b"".join((THEME_DIRECTORY / f"styles/{name}.css").read_bytes() for name in names)
    return _CSS_MINIFY_PATTERN.sub(b"", css)
