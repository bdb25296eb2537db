"""A documentation site that has no layouts, so it uses the default theme."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.fixtures.minimal_site import MinimalSite

FACTS_YAML = """\
updated: 2027-01-02
product: {name: Kettle, url: "https://kettle.example", summary: It boils.}
statuses: {released: Released}
components: {}
claims: {}
languages:
  en: {name: English, tag: en}
"""
PAGE_TITLES = {
    "index": "Home",
    "about": "About",
    "guides/index": "Guides",
    "guides/step-10": "Pour",
    "guides/step-2": "Fill",
    "api_reference/lid": "Lid",
}


class ThemedSite(MinimalSite):
    def add_language(self, code):
        facts = self.read_file("data/facts.yaml")
        self.write_file("data/facts.yaml", f"{facts}  {code}: {{name: {code}, tag: {code}}}\n")

    def build_page(self, url_path, *options):
        """Build without the audit, and return the parsed page at `url_path`."""
        result = self.build_site("--no-audit", *options)
        assert result.exit_code == 0, result.stdout + result.stderr
        return self.parse_page(url_path)

    def parse_page(self, url_path):
        return LexborHTMLParser(self.read_file(f"dist{url_path}index.html"))


@pytest.fixture(scope="session")
def _reviewed_site(tmp_path_factory):
    site = ThemedSite(tmp_path_factory.mktemp("themed"))
    site.write_file("data/facts.yaml", FACTS_YAML)
    for name, title in PAGE_TITLES.items():
        site.write_page("Text.", name, f"title: {title}")
    site.accept_all_passages()
    return site


@pytest.fixture
def themed_site(_reviewed_site, tmp_path):
    return ThemedSite(_reviewed_site.copy_site(tmp_path / "themed").root)
