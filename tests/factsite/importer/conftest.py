"""A source repository to import, and the site that the import creates."""

import pytest

from tests.fixtures.site import SiteFixture

BASE_MKDOCS_CONFIG = "site_name: Kettle\nsite_url: https://kettle.example/docs/\n"


class ImportFixture:
    """`source` is the old site's repository, and `site` is the import's output directory."""

    def __init__(self, directory):
        self.source = SiteFixture(directory / "source")
        self.site = SiteFixture(directory / "sites" / "site")
        self.source.write_file("docs/index.md", "# Home\n")
        self.write_config("")

    def write_config(self, settings):
        self.source.write_file("mkdocs.yml", BASE_MKDOCS_CONFIG + settings)

    def run_import(self, source="mkdocs.yml", *options):
        arguments = (source, self.site.root, "--format", "json", *options)
        return self.source.run_command("import", *arguments)

    def import_and_build(self, *arguments):
        """Return each report item's file name, line and rule. Both commands must succeed."""
        result = self.run_import(*arguments)
        assert result.exit_code == 0, result.stdout
        build_result = self.site.build_site()
        assert build_result.exit_code == 0, build_result.stdout
        return [
            (finding["file"].rpartition("/")[2], finding["line"], finding["rule"])
            for finding in result.findings
        ]

    def convert_page(self, body, settings=""):
        """Import `body` as the page /page/, and return its converted source."""
        self.write_config(settings)
        self.source.write_file("docs/page.md", body)
        self.report = self.import_and_build()
        return self.site.read_file("content/page.md")


@pytest.fixture
def importer(tmp_path):
    return ImportFixture(tmp_path)
