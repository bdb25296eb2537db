"""A language that has only some pages and claims translated."""

import json

import pytest

from tests.factsite.i18n.test_translations import update_entries

CATALOG_FILE = "locales/pt-BR/LC_MESSAGES/messages.po"


@pytest.fixture
def site(tiny_site):
    """Two languages with no catalog, a page without a claim, and a page with one."""
    languages = "pt-BR: {name: Português, tag: pt-BR}\n  es-419: {name: Español, tag: es-419}"
    tiny_site.edit_file("data/facts.yaml", "fr: {name: Français, tag: fr}", languages)
    tiny_site.write_page("[Start](/start/)")
    tiny_site.write_page("[Status](/status/)", "start", "title: Start\ntranslate: yes")
    tiny_site.write_page("{{ claims.lid.status }}", "status", "title: Status\ntranslate: [pt-BR]")
    return tiny_site


def test_page_is_omitted_until_its_claims_are_translated(site):
    site.accept_all_passages()
    result = site.build_site()
    assert result.exit_code == 0, result.stdout
    (warning,) = result.filter_findings("omitted-translation")
    assert (warning["file"], warning["line"]) == ("content/status.md", 3)
    assert 'lang="es-419"' in site.read_file("dist/es-419/start/index.html")
    assert 'href="/status/"' in site.read_file("dist/pt-BR/start/index.html")
    assert not (site.dist / "pt-BR/status").exists()
    manifest = json.loads(next(site.dist.rglob("*facts.json")).read_text())
    assert list(manifest["claims"]["lid.status"]["text"]) == ["en"]

    assert site.run_command("translate").exit_code == 0
    assert 'msgid "Status"' in site.read_file(CATALOG_FILE)
    update_entries(
        site, lambda entry: entry.id == "The lid is planned.", CATALOG_FILE, string="Virá."
    )
    assert site.build_site().filter_findings("omitted-translation")
    update_entries(site, lambda entry: entry.id == "The lid is out.", CATALOG_FILE, string="Saiu.")
    site.build_reviewed_site()
    assert "Virá." in site.read_file("dist/pt-BR/status/index.html")
    assert 'href="/pt-BR/status/"' in site.read_file("dist/pt-BR/start/index.html")


def test_claim_in_title_omits_only_that_page(site):
    front_matter = 'title: "{{ claims.lid.status }}"\ntranslate: [pt-BR]'
    site.write_page("Text.", "status", front_matter)
    site.write_page("::pages /status/", "start", "title: Start\ntranslate: yes")
    site.build_reviewed_site()
    assert [path.name for path in (site.dist / "pt-BR").iterdir()] == ["start"]


def test_claim_on_every_page_omits_all_pages(site):
    site.edit_file("data/facts.yaml", "stated\n", "stated\n    surfaces: [everywhere]\n")
    site.edit_file("site/layouts/page.html", "<main>", "<p>{{ say(standing[0]) }}</p><main>")
    assert len(site.build_site().filter_findings("omitted-translation")) == 3


@pytest.mark.parametrize("requirement", ["surface", "each-language"])
def test_required_claim_fails_build(site, requirement):
    if requirement == "surface":
        site.edit_file("data/facts.yaml", "stated\n", "stated\n    surfaces: [/pt-BR/status/]\n")
    else:
        site.write_page("::: each-language\n{{ claims.lid.status }}\n:::")
    result = site.build_site()
    assert result.exit_code == 1
    assert CATALOG_FILE in "".join(
        finding["message"] for finding in result.filter_findings("missing-translation")
    )
