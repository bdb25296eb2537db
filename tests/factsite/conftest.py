"""Fixtures shared by the generator's tests."""

import pytest

from factsite.build.project import Project
from tests.factsite.audit.helpers import InMemoryOutput
from tests.factsite.review.review_fixture import ReviewFixture
from tests.fixtures.site import SiteFixture, read_directory


@pytest.fixture
def review_project(tmp_path, capsys):
    """A minimal project for an example product, with no pages or vocabulary."""
    return ReviewFixture(tmp_path / "kettle", capsys)


@pytest.fixture(scope="session")
def project(built_site):
    """The `Project` of the repository's own site."""
    return Project(built_site.root)


@pytest.fixture(scope="session")
def built_output(built_site, project):
    """The output of the repository's own site, scanned and held in memory."""
    return InMemoryOutput(project.auditor, read_directory(built_site.dist))


@pytest.fixture(scope="session")
def _site_with_required_translations(tmp_path_factory):
    site = SiteFixture.create_site(tmp_path_factory.mktemp("abridged") / "site")
    facts_text = site.read_file("data/facts.yaml")
    for path in (site.root / "content").rglob("*.md"):
        text = path.read_text()
        if "{language}" not in text and f"{{language}}/{path.stem}/" not in facts_text:
            path.write_text(text.replace("\ntranslate: yes\n", "\n"))
    return site.build_reviewed_site()


@pytest.fixture
def clean_site(_site_with_required_translations, tmp_path):
    """A built copy of the site with no open passage and only the required translations."""
    return _site_with_required_translations.copy_site(tmp_path / "site")
