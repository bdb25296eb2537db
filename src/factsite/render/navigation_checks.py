"""Check the navigation entries, and detect cycles in `next` links. These tasks write no file."""

from factsite.content.blocks import Scope
from factsite.render.context import Context
from factsite.render.page_references import find_linked_page
from factsite.render.placeholders import resolve_message
from factsite.theme.settings import THEME_FILE

_MAX_LISTED_PAGES = 8


def check_navigation(context: Context) -> dict[str, bytes]:
    """Report invalid navigation entries, and record the labels for review and translation."""
    facts, passages = context.facts, context.render_result.passages
    labels, errors = context.site.get_navigation_diagnostics()
    context.report_findings(errors)
    for label in labels:
        scope = Scope(label.file, about=())
        passages.append(scope.create_passage(label.text, label.line, facts.source_language))
        resolve_message(label, context.copy_with_scope(scope))
        for language in facts.translated_languages:
            # A hidden scope suppresses `untranslated` warnings: label translations are optional.
            hidden_scope = scope._replace(is_visible=False)
            resolve_message(
                label, context.copy_with_scope(hidden_scope).copy_with_language(language)
            )
    theme = context.site.get_templates().theme
    for text in theme.labels.values() if theme else ():
        passages.append(Scope(THEME_FILE, about=()).create_passage(text, 1, facts.source_language))
    return {}


def check_next_cycles(context: Context) -> dict[str, bytes]:
    """Report one warning for each cycle, at the page that closes it."""
    visited: set[str] = set()
    for start_page in context.site.find_pages_with_key("next"):
        chain, page, last_page = [], context.page(start_page.url_path), start_page
        while page and page.url_path not in visited:
            visited.add(page.url_path)
            chain.append(page.url_path)
            last_page, page = page, find_linked_page(page, "next", context)
        if page and page.url_path in chain:
            cycle = chain[chain.index(page.url_path) :]
            if len(cycle) > _MAX_LISTED_PAGES:
                cycle = [*cycle[: _MAX_LISTED_PAGES - 2], "…", cycle[-1]]
            message = (
                f"The `next` links form a cycle: {' → '.join([*cycle, page.url_path])}. "
                "Remove `next` from the page that should be last."
            )
            line = last_page.front_matter.get_line("next")
            context.report_finding(
                line, "next-loop", "", message, file=last_page.file, warning=True
            )
    return {}
