"""`translate --import`: uncertain source-to-translation matches are marked fuzzy."""

import pytest

from factsite.i18n.catalogs import read_catalog
from tests.fixtures.site import read_directory

SOURCE_PAGE = """\
# Boiling

## Fill {#fill}

Pour the water.

Close the lid.

## Heat {#heat}

Run `boil`, as in [the guide](index.md#top).

Wait 3 minutes.

Never **touch** it.
"""
TRANSLATED_PAGE = """\
# 沸かす

## 注ぐ {#fill}

水を注ぎます。

ふたを閉めます。

## 加熱 {#heat}

[ガイド](./index#先頭)のとおり `boil` を実行します。

3 分待ちます。

決して**触れないで**ください。
"""


@pytest.fixture
def site(importer):
    importer.convert_page(SOURCE_PAGE)
    importer.site.edit_file("data/facts.yaml", "claims:", "  ja: {name: 日本語, tag: ja}\nclaims:")
    return importer.site


def import_translation(site, text, file="page.md"):
    """Return the published and the fuzzy translations, by source text."""
    site.write_file(f"../ja/{file}", text)
    result = site.run_command("translate", "--import", "ja", site.root.parent / "ja")
    assert result.exit_code == 0, result.stdout
    entries = [entry for entry in read_catalog(site.root, "ja")[1:] if entry.translation]
    return [
        {entry.key[1]: entry.translation for entry in entries if entry.fuzzy == is_fuzzy}
        for is_fuzzy in (False, True)
    ]


@pytest.mark.parametrize("file", ["page.md", "page.ja.md"])
def test_parallel_page_is_published(site, file):
    published, fuzzy = import_translation(site, TRANSLATED_PAGE, file)
    assert (len(published), fuzzy) == (8, {})
    assert site.build_site().exit_code == 0
    page = site.read_file("dist/ja/page/index.html")
    assert "<title>沸かす" in page
    assert '<a href="/docs/#top">ガイド</a>' in page
    assert not (site.dist / "ja/index.html").exists()


@pytest.mark.parametrize(
    ("old", "new", "uncertain_source"),
    [
        ("水を注ぎます。\n\n", "", "Pour the water."),
        ("3 分", "5 分", "Wait 3 minutes."),
        ("**触れないで**", "触れないで", "Never **touch** it."),
        ("水を", "Milk を", "Pour the water."),
        ("水を", "\ufffdを", "Pour the water."),
    ],
)
def test_uncertain_alignment_is_fuzzy(site, old, new, uncertain_source):
    published, fuzzy = import_translation(site, TRANSLATED_PAGE.replace(old, new))
    assert list(fuzzy) == [uncertain_source]
    assert published["Heat"] == "加熱"
    assert site.build_site().exit_code == 0
    assert fuzzy[uncertain_source] not in site.read_file("dist/ja/page/index.html")


@pytest.mark.parametrize(("number", "is_fuzzy"), [("1,000", 0), ("1000", 0), ("2,000", 1)])
def test_thousands_separator_is_ignored(site, number, is_fuzzy):
    site.edit_file("content/page.md", "3 minutes", "1,000 minutes")
    _, fuzzy = import_translation(site, TRANSLATED_PAGE.replace("3 分", f"{number} 分"))
    assert list(fuzzy) == ["Wait 1,000 minutes."] * is_fuzzy


def test_existing_translation_is_kept(site):
    import_translation(site, TRANSLATED_PAGE)
    published, _ = import_translation(site, TRANSLATED_PAGE.replace("水を", "お湯を"))
    assert published["Pour the water."] == "水を注ぎます。"
    assert site.read_file("content/page.md").count("translate") == 1


@pytest.mark.parametrize(("language", "directory"), [("de", "ja"), ("ja", "absent"), ("ja", "ja")])
def test_invalid_arguments_change_nothing(site, language, directory):
    site.write_file("../ja/unrelated.md", TRANSLATED_PAGE)
    files = read_directory(site.root / "content")
    result = site.run_command("translate", "--import", language, site.root.parent / directory)
    assert (result.exit_code, "bad-import" in result.stdout) == (1, True)
    assert read_directory(site.root / "content") == files
    assert not (site.root / "locales").exists()
