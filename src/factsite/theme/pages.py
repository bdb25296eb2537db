"""The pages that the theme adds to a site that lacks them: search, 404 and llms.txt."""

from dataclasses import replace

from factsite.content.page import FRONT_MATTER_KEYS, load_page
from factsite.content.page_index import PageIndex
from factsite.content.source_files import SourceFiles
from factsite.core.schema_validation import Schema
from factsite.core.urls import (
    CONTENT_DIRECTORY,
    STATIC_DIRECTORY,
    convert_source_to_url_path,
    get_output_path,
)
from factsite.facts.model import Facts
from factsite.theme.labels import LABEL_CONTEXT, LABELS

_PAGE_SOURCES_BY_NAME = {
    "search.md": "title: Search\ndescription: Search the pages of this site.\ntranslate: yes\n---",
    "404.md": "title: Page not found\ndescription: There is no page at this address.\n---",
    "llms.txt.md": (
        'title: "{{ facts.product.name }}"\ndescription: "{{ facts.product.summary }}"\n'
        "layout: llms.md\n---\n::navigation"
    ),
}


def add_theme_pages(page_index: PageIndex, sources: SourceFiles, facts: Facts) -> None:
    """Add each theme page to `page_index`, unless a site file has the same output path."""
    content_files = [*page_index.pages, *page_index.load_errors, *page_index.files]
    url_paths = [
        *map(convert_source_to_url_path, content_files),
        *(file.removeprefix(STATIC_DIRECTORY) for file in sources.list_files(STATIC_DIRECTORY)),
    ]
    output_paths = set(map(get_output_path, url_paths))
    schema = Schema({"properties": FRONT_MATTER_KEYS})
    for name, source_text in _PAGE_SOURCES_BY_NAME.items():
        file, text = f"{CONTENT_DIRECTORY}/{name}", f"---\nabout: []\n{source_text}\n"
        if get_output_path(convert_source_to_url_path(file)) in output_paths:
            continue
        sources.override_file(file, text.encode())
        page = load_page(text, file, schema, facts, ())
        text_variants = {
            key: [
                (
                    message._replace(context=LABEL_CONTEXT) if message.text in LABELS else message,
                    condition,
                )
                for message, condition in variants
            ]
            for key, variants in page.text_variants.items()
        }
        page_index.pages[file] = replace(page, text_variants=text_variants)
