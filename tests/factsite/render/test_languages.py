"""Page languages, translation constraints, and catalogs saved by translation tools."""

import io
import json
import re

import pytest
from babel.messages.pofile import read_po, write_po

from tests.fixtures.paths import REPOSITORY_ROOT

FRENCH_CATALOG = "locales/fr/LC_MESSAGES/messages.po"
CASE_LINES = (REPOSITORY_ROOT / "tests/cases/translation-cases.jsonl").read_text().splitlines()


def add_language(site, code):
    """Add the language `code` with a copy of the French catalog, and return the copy's path."""
    site.edit_file("data/facts.yaml", "claims:", f"  {code}: {{name: Other, tag: {code}}}\nclaims:")
    site.write_file(FRENCH_CATALOG.replace("fr", code), site.read_file(FRENCH_CATALOG))
    return FRENCH_CATALOG.replace("fr", code)


def add_translation(site, source, translation, context="text"):
    entry = f'\nmsgctxt "{context}"\nmsgid {json.dumps(source)}\nmsgstr {json.dumps(translation)}\n'
    site.write_file(FRENCH_CATALOG, site.read_file(FRENCH_CATALOG) + entry)


@pytest.mark.parametrize("case", list(map(json.loads, CASE_LINES)), ids=lambda case: case["name"])
def test_translate_command_handles_catalog_case(tiny_site, case):
    file = add_language(tiny_site, case["language"])
    tiny_site.write_page(
        "A sentence that is long enough to be wrapped. " * 4, front="title: A\ntranslate: yes"
    )
    assert tiny_site.run_command("translate").exit_code == 0
    if "path" in case:
        tiny_site.write_file(f"content/{case['path']}", case["text"])
    for header in case.get("add_headers", ()):
        tiny_site.edit_file(file, '"MIME-Version', f'"{header}\\n"\n"MIME-Version')
    if "replace" in case:
        tiny_site.edit_file(file, *case["replace"])
    if "rewrap" in case:
        text, rewrapped = tiny_site.read_file(file), io.BytesIO()
        write_po(rewrapped, read_po(io.StringIO(text)), width=case["rewrap"])
        assert rewrapped.getvalue().decode() != text
        tiny_site.write_file(file, rewrapped.getvalue())
    before = tiny_site.read_file(file)
    assert tiny_site.run_command("translate").exit_code == 0
    assert [
        pattern
        for pattern in case.get("catalog_has", ())
        if not re.search(pattern, tiny_site.read_file(file))
    ] == []
    assert not case.get("unchanged") or tiny_site.read_file(file) == before


@pytest.mark.parametrize(
    ("translate_value", "expected_directories"),
    [
        ("[ja]", ["ja/a"]),
        ("[en, fr, ja]", ["fr/a", "ja/a"]),
        ("[en]", []),
        ("[]", []),
        ('["/{language}/b/", fr]', ["fr/b"]),
    ],
)
def test_page_is_built_and_extracted_only_for_selected_languages(
    tiny_site, translate_value, expected_directories
):
    add_language(tiny_site, "ja")
    tiny_site.write_page("Pour slowly.", "a", f"title: A\ntranslate: {translate_value}")
    assert tiny_site.run_command("translate").exit_code == 0
    tiny_site.build_markdown()
    actual_directories = sorted(
        path.parent.relative_to(tiny_site.dist).as_posix()
        for path in tiny_site.dist.glob("*/*/*.md")
    )
    assert actual_directories == expected_directories
    for code in ("fr", "ja"):
        assert ("Pour slowly." in tiny_site.read_file(FRENCH_CATALOG.replace("fr", code))) == (
            code in str(expected_directories)
        )


@pytest.mark.parametrize("translate_value", ["[de]", "[fr, /a/]", "fr", "{fr: yes}"])
def test_invalid_translate_value_is_rejected(tiny_site, translate_value):
    tiny_site.write_page("A.", "a", f"title: A\ntranslate: {translate_value}")
    assert tiny_site.collect_errors() == [("content/a.md", 3, "bad-front-matter")]


@pytest.mark.parametrize("link_template", ["See [it]({}).", 'See <a href="{}">it</a>.'])
@pytest.mark.parametrize(
    ("source", "translated", "accepted"),
    [
        ("https://en.example/tea", "https://fr.example/the", True),
        ("https://en.example/tea", "/", False),
        ("https://en.example/tea", "mailto:a@fr.example", False),
        ("/", "https://fr.example/the", False),
        ("https://kettle.example/", "https://fr.example/the", False),
    ],
)
def test_translation_may_change_only_external_link_targets(
    tiny_site, link_template, source, translated, accepted
):
    tiny_site.write_page(link_template.format(source), front="title: A\ntranslate: yes")
    add_translation(tiny_site, link_template.format(source), link_template.format(translated))
    assert [rule for _, _, rule in tiny_site.collect_errors("--no-audit")] == [
        "bad-translation"
    ] * (not accepted)
    assert not accepted or translated in tiny_site.read_file("dist/fr/index.html")


def test_untranslated_message_with_claim_reports_only_warning(tiny_site):
    tiny_site.write_page("Note this. {{ claims.lid.status }}", front="title: A\ntranslate: yes")
    tiny_site.write_page("[A](/fr/)", "a")
    tiny_site.accept_all_passages()
    result = tiny_site.build_site()
    assert result.exit_code == 0
    assert {finding["rule"] for finding in result.findings} - {"orphan-page"} == {"untranslated"}
    assert "Le couvercle est prévu." in tiny_site.read_file("dist/fr/index.html")


def test_schema_table_is_translated_with_source_language_fallback(tiny_site):
    fields = {"a": {"description": "The size."}, "b": {"description": "The colour."}}
    tiny_site.write_file("schemas/pot.json", json.dumps({"properties": fields}))
    tiny_site.write_file(
        "site/layouts/blocks/schema.md",
        (REPOSITORY_ROOT / "site/layouts/blocks/schema.md").read_text(),
    )
    tiny_site.write_page("::schema /schemas/pot.json", front="title: Pot\ntranslate: yes")
    catalog = "locales/fr/LC_MESSAGES/messages.po"
    entry = '\nmsgctxt "schema"\nmsgid "The size."\nmsgstr "La taille."\n'
    tiny_site.write_file(catalog, tiny_site.read_file(catalog) + entry)
    assert "La taille." in tiny_site.build_markdown("fr/")
    assert '<span lang="en">The colour.</span>' in tiny_site.read_file("dist/fr/index.html")
