"""The theme's labels, and their model-written translations in locales/."""

from functools import cache

from factsite.i18n.catalogs import parse_translations
from factsite.theme import THEME_DIRECTORY

LABEL_CONTEXT = "theme"  # The `msgctxt` of a label in a site's catalog.
LABELS = (
    "Breadcrumbs",
    "Close",
    "Copied",
    "Copy",
    "Dark mode",
    "Description of a drawing:",
    "Did you mean:",
    "Edit this page",
    "Facts as of {{ facts.updated }}",
    "Home page",
    "Language",
    "Menu",
    "Next",
    "No page has all of those words. These have some.",
    "No page has those words. Try fewer, or others.",
    "Not copied. The text is selected.",
    "On this page",
    "Overview",
    "Page not found",
    "Pages",
    "Pages found:",
    "Previous",
    "Previous and next pages",
    "Search",
    "Search needs JavaScript.",
    "Search the pages of this site.",
    "Show more",
    "Showing results for:",
    "Site",
    "Skip to the content",
    "Source code",
    "The search could not load. Check your connection and try again.",
    "There is no page at this address.",
    "These pages may help:",
    "This page as Markdown",
    "This page may help:",
)
_CATALOG_DIRECTORY = THEME_DIRECTORY / "locales"
_TRADITIONAL_CHINESE_SUBTAGS = {"hant", "tw", "hk", "mo"}


@cache
def load_builtin_labels(language_tag: str) -> dict[str, str]:
    """Return the shipped text of each label in `language_tag`, or `{}` if there is no catalog."""
    catalog_name, *subtags = language_tag.lower().split("-")
    if catalog_name == "en":
        return {label: label for label in LABELS}
    if catalog_name == "zh" and "hans" not in subtags and _TRADITIONAL_CHINESE_SUBTAGS & {*subtags}:
        catalog_name = "zh-Hant"
    path = _CATALOG_DIRECTORY / f"{catalog_name}.po"
    translations = parse_translations(path.read_bytes(), path.name) if path.is_file() else {}
    return {label: text for (_, label), (text, _) in translations.items()}
