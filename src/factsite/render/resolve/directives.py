"""The built-in `::name` directives. docs/writing.md describes them."""

import fnmatch
import re
from collections.abc import Iterator
from typing import Any

from factsite.content.blocks import DirectiveError
from factsite.core.schema_validation import parse_json
from factsite.facts.history import list_history_entries
from factsite.facts.model import Facts, Message
from factsite.render.inline_text import InlineText
from factsite.render.page_references import (
    PageReference,
    create_page_reference,
    find_linked_page,
    resolve_page,
)
from factsite.render.placeholders import resolve_message, resolve_placeholder
from factsite.render.resolve.call import MAX_ARGUMENTS, Call, Directive, RenderExtension
from factsite.render.resolve.navigation_index import render_navigation_index
from factsite.render.resolve.svg import render_drawing

_RELEASED, _UNRELEASED = "released", "unreleased"


def collect_directives(facts: Facts) -> dict[str, Directive]:
    """Return the directives by name. An extension's directive overrides a built-in one."""
    directives = dict(_BUILTIN_DIRECTIVES)
    extensions: tuple[RenderExtension, ...] = facts.extensions
    for extension in extensions:
        directives.update(extension.directives)
    return directives


def _render_pages(call: Call, url_paths: list[str]) -> str:
    pages = [resolve_page(url_path, call.context) for url_path in url_paths]
    return _render_page_list(
        call, [create_page_reference(page, call.context) for page in pages if page and page.exists]
    )


def _render_translations(call: Call, url_paths: list[str]) -> str:
    page = resolve_page(url_paths[0], call.context)
    if not (page and page.exists):
        return ""
    return _render_page_list(
        call,
        [
            create_page_reference(page, call.context.copy_with_language(language))
            for language in page.translations
        ],
    )


def _render_thread(call: Call, url_paths: list[str]) -> str:
    """List the given page and its `next` successors, while they have the same `up`."""
    first_page = page = resolve_page(url_paths[0], call.context)
    while first_page and page and (page := find_linked_page(page, "next", call.context)):
        if page["up"] != first_page["up"] or page.url_path in url_paths:
            break
        url_paths.append(page.url_path)
    return _render_pages(call, url_paths)


def _render_posts(call: Call, arguments: list[str]) -> str:
    if arguments and not re.fullmatch(r"[1-9][0-9]{0,5}", arguments[0]):
        raise DirectiveError("Write this as `::posts`, or as `::posts 3` for the newest three.")
    posts = call.context.site.list_posts()[: int(arguments[0]) if arguments else None]
    return _render_page_list(
        call, [create_page_reference(post, call.context) for post in posts], "posts"
    )


def _render_page_list(call: Call, entries: list[PageReference], block: str = "pages") -> str:
    for_agents = not call.page.url_path.endswith(("/", ".html"))
    return call.block(block, entries=entries, for_agents=for_agents) if entries else ""


def _render_components(call: Call, arguments: list[str]) -> str:
    context, facts = call.context, call.context.facts
    release_filter = arguments.pop() if arguments[-1:] in ([_RELEASED], [_UNRELEASED]) else ""
    if len(arguments) > 1:
        raise DirectiveError(f"After the view, write `{_RELEASED}`, `{_UNRELEASED}` or nothing.")
    claim_ids = {claim.fact: claim.id for claim in reversed(facts.claims.values())}
    components = [
        {
            **component,
            "id": name,
            "name": resolve_placeholder(f"facts.components.{name}.name", call.line, context),
            "summary": resolve_placeholder(f"facts.components.{name}.summary", call.line, context),
            "released": component["status"] == _RELEASED,
            "claim": claim_ids.get(f"components.{name}.status"),
        }
        for status in facts.data["statuses"]
        for name, component in facts.data["components"].items()
        if component["status"] == status
    ]
    selected = [
        component
        for component in components
        if not release_filter or component["released"] == (release_filter == _RELEASED)
    ]
    # Render even an empty selection, so that an unknown view fails before the facts change.
    markdown = call.block("-".join(["components", *arguments]), components=selected)
    return markdown if selected else ""


def _render_schema(call: Call, arguments: list[str]) -> str:
    """Render a table of the fields of the JSON Schema file in `arguments`."""
    file = call.path(arguments[0])
    source = call.includes.read_file(file)
    root = parse_json(source, file)

    def translate_description(schema: dict[str, Any]) -> InlineText | str:
        text = schema.get("description", "")
        if not (text and call.context.is_translating):
            return str(text)
        line = source.count("\n", 0, max(source.find(text[:40]), 0)) + 1
        return resolve_message(Message("schema", text, file, line), call.context)

    def expand_reference(schema: dict[str, Any]) -> dict[str, Any]:
        if "$ref" not in schema:
            return schema
        siblings = {key: value for key, value in schema.items() if key != "$ref"}
        return {**expand_reference(root["$defs"][schema["$ref"].rpartition("/")[2]]), **siblings}

    def iterate_fields(schema: dict[str, Any], prefix: str) -> Iterator[dict[str, Any]]:
        for key, child in schema.get("properties", {}).items():
            child = expand_reference(child)
            item = expand_reference(child.get("items", child))
            yield {
                "path": prefix + key,
                "required": key in schema.get("required", []),
                "description": translate_description(child),
                "values": item.get("enum") or ([item["const"]] if "const" in item else []),
            }
            yield from iterate_nested_fields(child, prefix + key)

    def iterate_nested_fields(schema: dict[str, Any], path: str) -> Iterator[dict[str, Any]]:
        """Yield the fields under `properties`, `items` and `additionalProperties`."""
        yield from iterate_fields(schema, f"{path}.")
        for keyword, path_suffix in (("items", "[]"), ("additionalProperties", ".*")):
            if isinstance(schema.get(keyword), dict):
                yield from iterate_nested_fields(
                    expand_reference(schema[keyword]), path + path_suffix
                )

    try:
        rows = list(iterate_fields(root, ""))
    except KeyError, AttributeError, TypeError, RecursionError:
        raise DirectiveError(f"{file} must be a schema whose `$ref`s point to `$defs`.") from None
    return call.block("schema", fields=rows)


def _render_claims(call: Call, arguments: list[str]) -> str:
    selected = [
        claim for claim in call.context.facts.claims.values() if claim.evidence == arguments[0]
    ]
    if not selected:
        raise DirectiveError(
            f"No claim has the evidence level `{arguments[0]}`. Use `tested` or `stated`."
        )
    return call.block("claims", claims=selected)


def _render_history(call: Call, arguments: list[str]) -> str:
    """List fact changes, or initial values with `first`. Other arguments are claim/fact globs."""
    context, is_first = call.context, arguments[:1] == ["first"]
    patterns = arguments[is_first:]
    names = [*context.facts.source.data["claims"], *context.facts.history]
    for pattern in patterns:
        if not fnmatch.filter(names, pattern):
            raise DirectiveError(f"No claim id or recorded fact matches `{pattern}`.")
    entries = [
        entry._asdict() | {"text": context.site.render_history_entry(entry, context.language)}
        for entry in list_history_entries(context.facts)
        if entry.is_first == is_first
        and any(fnmatch.filter((entry.claim, entry.fact), pattern) for pattern in patterns or ["*"])
    ]
    return call.block("history", entries=entries)


# `::include` is absent because the parser expands it.
_BUILTIN_DIRECTIVES = {
    "drawing": Directive(render_drawing, "FILE.svg…", range(1, MAX_ARGUMENTS)),
    "pages": Directive(_render_pages, "ADDRESS…", range(1, MAX_ARGUMENTS)),
    "navigation": Directive(render_navigation_index, "", range(1)),
    "posts": Directive(_render_posts, "[NUMBER]", range(2)),
    "thread": Directive(_render_thread, "ADDRESS", range(1, 2)),
    "translations": Directive(_render_translations, "ADDRESS", range(1, 2)),
    "components": Directive(_render_components, f"[VIEW] [{_RELEASED}|{_UNRELEASED}]", range(3)),
    "schema": Directive(_render_schema, "FILE", range(1, 2)),
    "claims": Directive(_render_claims, "tested|stated", range(1, 2)),
    "history": Directive(_render_history, "[first] [CLAIM…]", range(MAX_ARGUMENTS)),
    "never": Directive(lambda call, _: call.block("never"), "", range(1)),
}
