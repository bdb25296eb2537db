"""Resolve `{{ name }}` placeholders, and plain-text messages such as titles and labels."""

import re
from collections.abc import Callable

from factsite.content.blocks import Scope
from factsite.core.diagnostics import format_suggestion
from factsite.core.placeholders import ESCAPABLE_PLACEHOLDER, is_reserved_placeholder
from factsite.facts.conditions import ELSE, Comparison, Condition
from factsite.facts.model import FACTS_FILE, Facts, Message, TextVariant
from factsite.render.context import Context, SourceLocation
from factsite.render.inline_text import InlineText
from factsite.render.translate import (
    get_fallback_attributes,
    requires_translation,
    resolve_translation,
)
from factsite.theme.labels import LABEL_CONTEXT, LABELS, load_builtin_labels
from factsite.theme.settings import THEME_FILE


def resolve_message(message: Message, context: Context) -> InlineText:
    """Translate the plain-text `message`, then fill in its placeholders."""
    if message.context == LABEL_CONTEXT:
        return resolve_label(message.text, context)
    needs_translation = requires_translation(context, message.text)
    translation = resolve_translation(message, context) if needs_translation else None
    source = translation or message
    if source.file != context.scope.file:
        context = context._replace(scope=context.scope._replace(file=source.file))
    text = fill_placeholders(source.text, source.line, context)
    if context.scope.is_visible:
        location = SourceLocation(source.file, source.line, text)
        context.render_result.source_locations.append(location)
    is_fallback = needs_translation and not translation
    return InlineText(text, get_fallback_attributes(context) if is_fallback else {})


def resolve_label(label: str, context: Context) -> InlineText:
    """Return the theme's `label` in the context's language. Raise ValueError if it is unknown.

    The site's text takes precedence over the shipped catalogs, and English is the fallback.
    """
    if label not in LABELS:
        raise ValueError(f"`{label}` is not a label of the theme. Translate other text with `_()`")
    text = load_builtin_labels(context.facts.languages[context.language].tag).get(label)
    message = Message(LABEL_CONTEXT, label, THEME_FILE, 1)
    if not context.is_translating:
        theme = context.site.get_templates().theme
        text = theme.labels.get(label, text) if theme else text
    elif not text or context.site.find_translation(context.language, message):
        # A hidden scope suppresses `untranslated` warnings: label translations are optional.
        scope = Scope(THEME_FILE, about=(), is_visible=False)
        translation = resolve_translation(message, context.copy_with_scope(scope))
        text = translation.text if translation else text
    return InlineText(fill_placeholders(text or label, 1, context), {} if text else {"lang": "en"})


def fill_placeholders(
    text: str, line: int, context: Context, format_value: Callable[[InlineText], str] = str
) -> str:
    """Replace the placeholders in `text`, which is not Markdown and starts on `line`."""
    if "{{" not in text:
        return text
    offset = 0

    def replace_match(match: re.Match[str]) -> str:
        nonlocal line, offset
        line, offset = line + text.count("\n", offset, match.start()), match.start()
        if not is_reserved_placeholder(match[1]):
            return match[0]
        if match[0].startswith("\\"):
            return match[0][1:]
        return format_value(resolve_placeholder(match[1], line, context))

    return ESCAPABLE_PLACEHOLDER.sub(replace_match, text)


def resolve_placeholder(name: str, line: int, context: Context) -> InlineText:
    """Return the value of `{{ name }}`. If undefined, report it at `line` and return `name`."""
    facts = context.facts
    if error := check_placeholder(name, facts):
        if context.scope.is_visible or name not in facts.placeholder_names:
            context.report_finding(line, "unknown-fact", name, error)
        _record_conditional_variants(name.removeprefix("facts."), context)
        return InlineText(name, {})
    namespace, _, key = name.partition(".")
    if namespace == "facts" and key in facts.prose:
        _record_conditional_variants(key, context)
        message = facts.prose[key]
        variant = next(variant for variant in facts.text_variants if variant.message is message)
        scope = create_variant_scope(variant, facts)._replace(is_visible=context.scope.is_visible)
        text, attributes = resolve_message(message, context.copy_with_scope(scope))
        return InlineText(text, _get_language_attributes(context) | attributes)
    if namespace == "facts":
        return InlineText(facts[key], {})
    if namespace == "claims":
        sentence = context.site.render_claim_sentence(key, context.language)
        attributes = {"data-claim": key, "data-value": facts.claims[key].value}
        return InlineText(sentence, attributes | _get_language_attributes(context))
    if namespace == "status":
        status = facts[f"components.{key}.status"]
        text, attributes = resolve_placeholder(f"facts.statuses.{status}", line, context)
        return InlineText(text, {"class": "status", "data-status": status, **attributes})
    return InlineText(context.urls.base, {})


def check_placeholder(name: str, facts: Facts) -> str:
    """Return an error message if `{{ name }}` has no value under `facts`, or an empty string."""
    if name not in facts.placeholder_names:
        hint = format_suggestion(name, facts.placeholder_names) or f" Use a key from {FACTS_FILE}."
        return f"There is no `{name}`.{hint} For literal braces, write `\\{{{{`."
    namespace, _, key = name.partition(".")
    values_by_namespace = {
        "facts": facts.values,
        "claims": facts.claims,
        "status": facts.data["components"],
    }
    if key not in values_by_namespace.get(namespace, [key]):
        return f"`{name}` is undefined for the current facts. Put this under the same `when`."
    return ""


def create_variant_scope(variant: TextVariant, facts: Facts) -> Scope:
    """Return the review scope of `variant`, which does not depend on the page that quotes it."""
    if not variant.claim:
        scope = Scope(FACTS_FILE, heading_path=(variant.path,))
        return scope.add_condition(variant.condition, facts)
    comparison = Comparison(variant.path, variant.values, negated=False)
    if ELSE in variant.values:
        explicit_values = dict.fromkeys(
            value
            for sibling in facts.text_variants
            if sibling.claim == variant.claim
            for value in sibling.values
            if value != ELSE
        )
        comparison = Comparison(variant.path, tuple(explicit_values), negated=True)
    condition = variant.condition & Condition((comparison,))
    return Scope(FACTS_FILE, about=()).add_condition(condition, facts)


def _get_language_attributes(context: Context) -> dict[str, str]:
    """Return the `lang` attribute that translated text needs inside an untranslated block."""
    if context.scope.is_untranslated and context.is_translating:
        return {"lang": context.facts.languages[context.language].tag}
    return {}


def _record_conditional_variants(fact_path: str, context: Context) -> None:
    """Record for translation the conditional variants under the top-level key of `fact_path`.

    A change of facts can select any of them on this page.
    """
    top_key = fact_path.partition(".")[0]

    def record_variants() -> None:
        for variant in context.facts.text_variants:
            if variant.condition and not variant.claim and variant.path.split(".")[0] == top_key:
                scope = create_variant_scope(variant, context.facts)._replace(is_visible=False)
                resolve_message(variant.message, context.copy_with_scope(scope))

    if context.is_translating:
        key = "variants", context.language, top_key
        context.render_result.compute_cached(key, record_variants)
