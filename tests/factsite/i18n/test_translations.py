"""Translated pages and the `translate` command."""

import re

import pytest
from babel.messages.pofile import read_po, write_po
from selectolax.lexbor import LexborHTMLParser

from tests.fixtures.site import read_directory

JAPANESE_CATALOG = "locales/ja/LC_MESSAGES/messages.po"
SOURCE_MESSAGE = "Read **the [list](/developers/#faq)** in `a.txt` by {{ facts.updated }}.[^n]"
VALID_TRANSLATION = (
    "{{ facts.updated }} までに `a.txt` の**「[一覧](/developers/#faq)」**を読む。[^n]"
)


def update_entries(site, predicate, file=JAPANESE_CATALOG, **attributes):
    """Set `attributes` on each catalog entry that satisfies `predicate`."""
    with open(site.root / file, "rb") as stream:
        catalog = read_po(stream)
    for entry in [entry for entry in catalog if entry.id and predicate(entry)]:
        for key, value in attributes.items():
            setattr(entry, key, value)
    with open(site.root / file, "wb") as stream:
        write_po(stream, catalog)


@pytest.fixture
def japanese_site(tiny_site):
    """The tiny site with Japanese as its second language, and one page translated."""
    tiny_site.edit_file(
        "data/facts.yaml", "fr: {name: Français, tag: fr}", "ja: {name: 日本語, tag: ja}"
    )
    (tiny_site.root / "locales/fr").rename(tiny_site.root / "locales/ja")
    tiny_site.edit_file("site/layouts/page.html", "<main>", "<h1>{{ page.title }}</h1><main>")
    body = "## FAQ\n\nSave both files, and ask:\n\n{{ claims.lid.status }}"
    tiny_site.write_page(body, "developers", "title: Developers\ntranslate: /{language}/")
    assert tiny_site.run_command("translate").exit_code == 0
    update_entries(tiny_site, lambda entry: not entry.string, string="訳")
    update_entries(
        tiny_site, lambda entry: entry.id.startswith("Save"), string="保存して、尋ねます。"
    )
    return tiny_site


@pytest.fixture
def translated_site(japanese_site):
    front_matter = "---\ntitle: Sample\ndescription: A sample.\ntranslate: yes\n---\n\n"
    japanese_site.write_file(
        "content/sample.md", f"{front_matter}## Shopping\n\n{SOURCE_MESSAGE}\n\n[^n]: Or later.\n"
    )
    assert japanese_site.run_command("translate").exit_code == 0
    return japanese_site


def test_catalogs_are_complete_and_translate_is_idempotent(site):
    site.run_command("translate")
    snapshot = read_directory(site.root / "locales")
    result = site.run_command("translate")
    assert re.findall(r"\((\d+)%\)", result.stdout) == ["100"] * 3
    assert read_directory(site.root / "locales") == snapshot


def test_translated_page_marks_untranslated_text_with_lang(translated_site):
    update_entries(
        translated_site, lambda entry: entry.id == SOURCE_MESSAGE, string=VALID_TRANSLATION
    )
    update_entries(translated_site, lambda entry: entry.id == "Shopping", string="買い物")
    result = translated_site.build_site("--no-audit")
    assert result.exit_code == 0
    assert "Or later." in [finding["text"] for finding in result.filter_findings("untranslated")]
    page = LexborHTMLParser(translated_site.read_file("dist/ja/sample/index.html"))
    assert page.css_first("h2#shopping").text() == "買い物"
    assert page.css_first("main strong a").attributes["href"] == "/ja/#faq"
    assert page.css_first("h1 [lang=en]").text() == "Sample"
    assert page.css_first(".footnotes [lang=en]").text() == "Or later."
    assert page.css_first(page.css_first(".footnote-ref a").attributes["href"].replace(".", "\\."))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("{{ facts.updated }}", "今日"),
        ("#faq", ""),
        ("`a.txt`", "a.txt"),
        ("**", ""),
        ("読む", "<b>読む</b>"),
    ],
)
def test_translation_with_changed_markup_is_rejected(translated_site, old, new):
    update_entries(
        translated_site,
        lambda entry: entry.id == SOURCE_MESSAGE,
        string=VALID_TRANSLATION.replace(old, new),
    )
    result = translated_site.build_site("--no-audit")
    (finding,) = result.filter_findings("bad-translation")
    assert (result.exit_code, finding["file"]) == (1, JAPANESE_CATALOG)
    assert "Read **the" in "".join(
        translated_site.read_file(JAPANESE_CATALOG).split("\n")[finding["line"] - 1 :][:2]
    )


@pytest.mark.parametrize("entry_attributes", [{"string": ""}, {"flags": {"fuzzy"}}])
def test_missing_or_fuzzy_claim_translation_fails_build(japanese_site, entry_attributes):
    japanese_site.edit_file("data/facts.yaml", "stated\n", "stated\n    surfaces: [/ja/]\n")
    update_entries(
        japanese_site,
        lambda entry: entry.context == "claim lid.status = planned",
        **entry_attributes,
    )
    result = japanese_site.build_site()
    (finding,) = result.filter_findings("missing-translation")
    assert result.exit_code == 1
    assert JAPANESE_CATALOG in finding["message"]
    assert (
        "lid is planned"
        in japanese_site.read_file(finding["file"]).split("\n")[finding["line"] - 1]
    )


def test_edited_source_keeps_translation_as_fuzzy(japanese_site):
    japanese_site.edit_file(
        "content/developers.md", "Save both files, and ask:", "Save the two files, and ask:"
    )
    result = japanese_site.run_command("translate")
    assert result.stdout.count("fuzzy: Save the two files") == 1
    with open(japanese_site.root / JAPANESE_CATALOG, "rb") as stream:
        entry = read_po(stream).get("Save the two files, and ask:", "text")
    assert entry.fuzzy
    assert "保存" in entry.string
    assert entry.locations[0][0] == "content/developers.md"


@pytest.mark.parametrize(
    "addition",
    ['msgid "unclosed\n', "<<<<<<< HEAD\n", 'msgid "FAQ"\nmsgstr "x"\n'],
)
def test_malformed_catalog_is_rejected_and_not_modified(japanese_site, addition):
    text = japanese_site.read_file(JAPANESE_CATALOG) + '\nmsgctxt "heading"\n'
    japanese_site.write_file(JAPANESE_CATALOG, text + addition)
    (finding,) = japanese_site.build_site().findings
    assert (finding["file"], finding["line"]) == (JAPANESE_CATALOG, text.count("\n") + 1)
    assert japanese_site.run_command("translate").exit_code == 1
    assert japanese_site.read_file(JAPANESE_CATALOG) == text + addition


def test_translations_survive_wrong_charset_and_obsolescence(japanese_site):
    assert japanese_site.build_site("--no-audit").exit_code == 0
    snapshot = read_directory(japanese_site.dist)
    japanese_site.edit_file(JAPANESE_CATALOG, "charset=utf-8", "charset=ISO-8859-1")
    japanese_site.edit_file("content/developers.md", "translate: /{language}/", "translate: no")
    assert japanese_site.run_command("translate").exit_code == 0
    japanese_site.edit_file("content/developers.md", "translate: no", "translate: /{language}/")
    assert re.findall(r"\((\d+)%\)", japanese_site.run_command("translate").stdout) == ["100"]
    assert japanese_site.build_site("--no-audit", "--strict").exit_code == 0
    assert read_directory(japanese_site.dist) == snapshot


def test_claim_translation_requires_placeholders_for_every_value(japanese_site):
    for file in ("data/facts.yaml", JAPANESE_CATALOG):
        quote = '"' * (file != JAPANESE_CATALOG)
        japanese_site.edit_file(
            file, "The lid is out.", f"{quote}{{{{ facts.product.name }}}} is out.{quote}"
        )
    result = japanese_site.build_site("--no-audit")
    assert result.exit_code == 1
    assert [(finding["rule"], finding["file"]) for finding in result.findings] == [
        ("bad-translation", JAPANESE_CATALOG)
    ]


def test_unrelated_edit_leaves_catalog_unchanged(translated_site):
    snapshot = read_directory(translated_site.root / "locales")
    translated_site.edit_file("content/sample.md", "## Shopping", "\n\n## Shopping")
    translated_site.edit_file(
        "data/facts.yaml", "claims:", "# A comment that shifts lines.\nclaims:"
    )
    assert translated_site.run_command("translate").exit_code == 0
    assert read_directory(translated_site.root / "locales") == snapshot


def test_translate_strips_line_numbers_from_stored_references(translated_site):
    snapshot = read_directory(translated_site.root / "locales")
    catalog_path = translated_site.root / JAPANESE_CATALOG
    catalog_path.write_text(re.sub(r"(?m)^#: .*", r"\g<0>:7", catalog_path.read_text()))
    assert translated_site.run_command("translate").exit_code == 0
    assert read_directory(translated_site.root / "locales") == snapshot


def test_catalogs_have_no_malformed_previous_message_comments(site):
    catalogs = read_directory(site.root / "locales")
    assert catalogs
    assert [path for path, data in catalogs.items() if b"\n# | " in data] == []
