"""Render a Jinja template with the layout API. Page bodies are never evaluated as templates."""

import re
from functools import cache
from traceback import extract_tb
from typing import Any

from markupsafe import Markup
lazy from babel import Locale, UnknownLocaleError

from factsite.content.blocks import Scope
from factsite.core.diagnostics import SourceError
from factsite.core.placeholders import PLACEHOLDER, is_reserved_placeholder
from factsite.facts.history import get_published_history
from factsite.facts.model import Message
from factsite.render.context import Context, RenderResult
from factsite.render.inline_text import InlineText
from factsite.render.page_references import localize_url_path
from factsite.render.placeholders import (
    check_placeholder,
    resolve_label,
    resolve_message,
    resolve_placeholder,
)
from factsite.render.templates import LAYOUTS_DIRECTORY, TemplateGlobals, create_template_error
from factsite.theme.labels import load_builtin_labels

# XML 1.0 forbids these, even as character references.
_INVALID_XML_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def render_template(name: str, context: Context, **variables: Any) -> str:
    """Render the template `name`, escaping `variables` for its format. Raise SourceError."""
    templates = context.site.get_templates()
    context = context._replace(scope=Scope(LAYOUTS_DIRECTORY, is_visible=context.scope.is_visible))
    try:
        if context.is_translating:
            template_globals = _create_globals(context)
            _record_template_messages(name, context)
        else:
            template_globals = templates.get_shared_globals(
                context.urls.base, lambda: _create_shared_globals(context)
            )
        text = templates.get_template(name).render(template_globals, **variables)
        return _INVALID_XML_CHARACTER.sub("", text) if name.endswith((".xml", ".svg")) else text
    except SourceError:
        raise
    except Exception as error:  # A template can raise any exception.
        for frame in reversed(extract_tb(error.__traceback__)):
            if frame.filename.startswith(LAYOUTS_DIRECTORY):
                raise create_template_error(frame.filename, frame.lineno or 1, error) from None
        raise create_template_error(f"{LAYOUTS_DIRECTORY}/{name}", 1, error) from None


def _create_globals(context: Context) -> TemplateGlobals:
    """Return the names that every template can use. docs/layouts.md lists them."""
    facts, templates = context.facts, context.site.get_templates()

    def validate_placeholder(name: str) -> str:
        if error := check_placeholder(name, facts):
            raise ValueError(error)
        return name

    def translate_text(text: str) -> InlineText:
        for name in filter(is_reserved_placeholder, PLACEHOLDER.findall(text)):
            validate_placeholder(name)
        message = templates.messages.get(text) if context.is_translating else None
        return resolve_message(message or Message("layout", text, LAYOUTS_DIRECTORY, 1), context)

    def build_href(url_path: str, translated: bool = True) -> str:
        if translated:
            url_path = localize_url_path(url_path, context)
        return context.urls.build_href(url_path)

    def render_partial(name: str, **variables: Any) -> Markup:
        return Markup(render_template(name, context, **variables).rstrip())

    return {
        "_": cache(translate_text),
        "label": cache(lambda text: resolve_label(text, context)),
        "say": cache(lambda name: resolve_placeholder(validate_placeholder(name), 1, context)),
        "shared": cache(render_partial),
        "href": cache(build_href),
        "url": cache(context.urls.build_absolute_url),
        "placeholder": lambda name: Markup(f"{{{{ {name} }}}}"),
        "standing": [f"claims.{claim.id}" for claim in facts.claims.values() if claim.everywhere],
        "has_changes": any(len(records) > 1 for records in get_published_history(facts).values()),
        "facts": facts.data,
        "theme": templates.theme,
        "direction": _get_text_direction(facts.languages[context.language].tag),
        "language": facts.languages[context.language],
    }


@cache
def _get_text_direction(language_tag: str) -> str:
    """Return `ltr` or `rtl`."""
    if load_builtin_labels(language_tag):  # Built-in languages are all `ltr`: skip Babel.
        return "ltr"
    try:
        return Locale.parse(language_tag, sep="-").text_direction
    except ValueError, UnknownLocaleError:
        return "ltr"


def _create_shared_globals(context: Context) -> TemplateGlobals:
    """Return source-language globals, whose memoized results all pages share.

    Their reads are untracked: they use only the facts and templates, on which the caller depends.
    """
    detached_site = context.site.create_detached_view({})
    return _create_globals(context._replace(site=detached_site, render_result=RenderResult()))


def _record_template_messages(name: str, context: Context) -> None:
    """Record all messages of the template for translation, including those in inactive branches."""
    hidden_context = context._replace(scope=Scope(LAYOUTS_DIRECTORY, is_visible=False))
    template_text = context.site.get_templates().text_by_file.get(f"{LAYOUTS_DIRECTORY}/{name}")
    for message in template_text.literals if template_text else ():
        if message.context:
            resolve_message(message, hidden_context)
