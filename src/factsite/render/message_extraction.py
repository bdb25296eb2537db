"""Collect the passages and messages of the facts and the layouts. These tasks write no file."""

from collections.abc import Iterator
from typing import Any

from factsite.content.blocks import Scope
from factsite.core.yaml_loader import KeyPath
from factsite.facts.model import FACTS_FILE, Facts
from factsite.facts.passage import Passage
from factsite.facts.schema import GENERATOR_KEYS
from factsite.facts.traversal import iterate_conditional_values, join_key_path
from factsite.render.context import Context
from factsite.render.placeholders import create_variant_scope, resolve_placeholder
from factsite.render.translate import resolve_translation


def extract_fact_messages(context: Context) -> dict[str, bytes]:
    """Record every text variant, so it is reviewed and translated before a fact selects it."""
    facts, passages = context.facts, context.render_result.passages
    context.report_findings(context.site.check_claim_translations())
    for variant in facts.text_variants:
        message, scope = variant.message, create_variant_scope(variant, facts)
        passage = scope.create_passage(message.text, message.line, facts.source_language)
        passages.append(passage._replace(claim=variant.claim))
        for language in facts.translated_languages if variant.claim else ():
            resolve_translation(
                message, context.copy_with_scope(scope).copy_with_language(language), variant.claim
            )
    passages.extend(_extract_value_passages(facts))
    # Record every status label for translation. A hidden scope suppresses `untranslated` warnings.
    hidden_context = context.copy_with_scope(context.scope._replace(is_visible=False))
    for language in facts.translated_languages:
        for status in facts.data["statuses"]:
            resolve_placeholder(
                f"facts.statuses.{status}", 1, hidden_context.copy_with_language(language)
            )
    return {}


def extract_layout_messages(context: Context) -> dict[str, bytes]:
    """Record the text of the site's templates and schemas for review."""
    language = context.facts.source_language
    for file, (static_text, literals) in context.site.get_templates().text_by_file.items():
        context.add_file_to_review(file, static_text.encode())
        context.render_result.passages.extend(
            Scope(file).create_passage(message.text, message.line, language)
            for message in literals
            if message.context or " " in message.text.strip()  # Skip identifiers and keys.
        )
    for file in context.files("schemas"):  # `::schema` and the manifest publish their descriptions.
        context.copy_with_scope(Scope(file, about=())).add_file_to_review(file, context.data(file))
    return {}


def _extract_value_passages(facts: Facts) -> Iterator[Passage]:
    """Yield the prose that is not a text variant: list items, and sentences in plain values."""
    excluded_paths = {variant.path for variant in facts.text_variants} | {"product.name"}
    for value_path, condition, value in iterate_conditional_values(facts.source.data):
        dotted_path = join_key_path(value_path)
        if value_path[0] in GENERATOR_KEYS or dotted_path in excluded_paths:
            continue
        scope = Scope(FACTS_FILE, heading_path=(dotted_path,)).add_condition(condition, facts)
        for key_path, text in _iterate_strings(value, value_path):
            is_prose = facts.facts_schema.get_subschema(key_path).get("title") == "prose"
            if is_prose or len(text.split()) > 2 or not text.isascii():
                line = facts.source.get_line(*key_path)
                yield scope.create_passage(text.strip(), line, facts.source_language)


def _iterate_strings(value: Any, key_path: KeyPath) -> Iterator[tuple[KeyPath, str]]:
    if isinstance(value, str):
        yield key_path, value
    else:
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _iterate_strings(child, (*key_path, key))
