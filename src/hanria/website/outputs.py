"""Outputs that are not pages: the skill, its schemas and examples, and the service's cards."""

import json
import posixpath
from typing import Any

from factsite.content.blocks import Scope
from factsite.core.diagnostics import Finding, SourceError
from factsite.core.schema_validation import parse_json
from factsite.core.urls import CONTENT_DIRECTORY, get_output_path
from factsite.facts.conditions import parse_condition
from factsite.outputs.site_files import encode_json
from factsite.render.context import Context
from factsite.render.page import render_page
from factsite.render.page_references import create_page_reference
from hanria.service.descriptors.cards import build_service_documents
from hanria.website import bundle
from hanria.website.example_runner import (
    BUNDLE_DIRECTORY,
    EXAMPLES_DIRECTORY,
    TEMPLATES_DIRECTORY,
    render_example_text,
)
from hanria.website.service_facts import extract_service_facts

SKILL_URL_PATH = "/skill/SKILL.md"
_SKILL_SCHEMAS = ("mandate", "action-request", "action-outcome")
_CHECK_IS_RELEASED = parse_condition("components.check.status = released")


def build_skill_files(context: Context) -> dict[str, bytes]:
    """Return the examples, the schemas and, unless the skill is withheld, its archives."""
    for directory in (TEMPLATES_DIRECTORY, EXAMPLES_DIRECTORY):
        for file in context.files(directory):
            # `about=()` ties an example only to the facts that its text mentions.
            context.copy_with_scope(Scope(file, about=())).add_file_to_review(
                file, context.data(file)
            )
    examples = {
        file.removeprefix("data/"): render_example_text(context, file).encode()
        for file in context.files(EXAMPLES_DIRECTORY)
    }
    schemas = {
        f"schema/{name}.schema.json": encode_json(_load_schema(context, name, "skill/schema"))
        for name in _SKILL_SCHEMAS
    }
    files = examples | {f"skill/{path}": data for path, data in schemas.items()}
    if context.facts["components.skill.distribution"] == "download":
        files |= _build_skill_archives(context, examples | schemas)
    return files


def build_service_files(context: Context) -> dict[str, bytes]:
    """Return the receipt schema and, while the check is released, the cards with its endpoints."""
    root = context.site.get_directory_path("schemas").parent
    documents = build_service_documents(extract_service_facts(context.facts, root))
    cards = {path: encode_json(card) for path, card in documents.items()}
    scope = Scope(context.scope.file, about=()).add_condition(_CHECK_IS_RELEASED, context.facts)
    for path, data in cards.items():
        context.copy_with_scope(scope).add_file_to_review(
            f"/{path}", _remove_fact_sentences(context, data.decode()).encode()
        )
    receipt = encode_json(_load_schema(context, "receipt", "schemas"))
    return {"schemas/receipt.schema.json": receipt} | (cards if scope.is_visible else {})


def _load_schema(context: Context, name: str, directory: str) -> dict[str, Any]:
    file = f"schemas/{name}.schema.json"
    schema = parse_json(context.text(file), file)
    return {"$id": f"{context.facts['product.url']}/{directory}/{name}.schema.json", **schema}


def _build_skill_archives(context: Context, contents: dict[str, bytes]) -> dict[str, bytes]:
    page, source = context.page(SKILL_URL_PATH), CONTENT_DIRECTORY + SKILL_URL_PATH
    if not (page and page.exists):
        missing = Finding(
            source, 1, "bad-source", "", "The skill bundle requires this page. Restore it."
        )
        raise SourceError(*(context.site.get_load_errors(source) or [missing]))
    templates = {
        f"assets/templates/{posixpath.basename(file)}": context.text(file).encode()
        for file in context.files(TEMPLATES_DIRECTORY)
    }
    files = {
        "SKILL.md": render_page(page, context)[get_output_path(SKILL_URL_PATH)],
        "LICENSE": context.text("LICENSE").encode(),
        **bundle.collect_program_files(),
        **templates,
        **contents,
    }
    description = create_page_reference(page, context).description.text
    return bundle.build_archives(files, name=BUNDLE_DIRECTORY, description=description)


def _remove_fact_sentences(context: Context, card: str) -> str:
    """Return the text of `card` without the sentences that are reviewed in the facts file."""
    facts = context.facts
    sentences = [
        context.site.render_claim_sentence(claim, facts.source_language) for claim in facts.claims
    ]
    sentences += [facts[key] for key in facts.prose if facts[key].endswith(".")]
    replacements = dict.fromkeys(sentences, "") | {
        facts["product.name"]: "{{ facts.product.name }}"
    }
    for text, replacement in replacements.items():
        card = card.replace(json.dumps(text, ensure_ascii=False)[1:-1], replacement)
    return card
