"""Sites for tests. Use the smallest sufficient one.

By size: `tiny_site`, `blank_site` or `small_site`, `bare_site`, `site`.
A changed fact, layout or base URL rebuilds every page, which takes seconds on the real site.
"""

import zipfile

import pytest

from tests.fixtures.minimal_site import tiny_site  # noqa: F401
from tests.fixtures.site import SiteFixture
from tests.hanria.service.service_fixture import service  # noqa: F401


@pytest.fixture(scope="session")
def built_site(tmp_path_factory):
    """The real site, built once into its `dist`. Don't change it."""
    return SiteFixture.create_site(tmp_path_factory.mktemp("built") / "site").build_reviewed_site()


@pytest.fixture
def site(built_site, tmp_path):
    """A built copy of the real site, which the test may modify."""
    return built_site.copy_site(tmp_path / "site")


@pytest.fixture(scope="session")
def preview_url(built_site, tmp_path_factory):
    """The URL at which `serve` hosts the real site."""
    with built_site.copy_site(tmp_path_factory.mktemp("served") / "site").serve_site(
        "--no-reload"
    ) as url:
        yield url


@pytest.fixture(scope="session")
def bundle(built_site, tmp_path_factory):
    """The `hanria` directory of the published archive, unzipped."""
    directory = tmp_path_factory.mktemp("unzipped")
    with zipfile.ZipFile(built_site.dist / "skill/hanria-skill.zip") as archive:
        archive.extractall(directory)
    return directory / "hanria"


@pytest.fixture(scope="session")
def built_bare_site(tmp_path_factory):
    site = SiteFixture.create_site(tmp_path_factory.mktemp("bare") / "site")
    for path in (site.root / "content").rglob("*"):
        if path.is_file() and not path.relative_to(site.root / "content").parts[0].startswith("_"):
            path.unlink()
    for file in ("data/navigation.yaml", "data/search.yaml"):  # They name the deleted pages.
        (site.root / file).unlink()
    for name in ("index", "skill/SKILL"):
        site.write_page("Words.", name)
    result = site.build_site("--no-audit")
    assert result.exit_code == 0, result.stdout
    return site


@pytest.fixture
def bare_site(built_bare_site, tmp_path):
    """HANRIA's facts, layouts and extension, without its pages. Build it with `--no-audit`."""
    return built_bare_site.copy_site(tmp_path / "bare")


@pytest.fixture
def blank_site(tmp_path):
    """The sources that `new --blank` creates, not yet built."""
    return SiteFixture.create_site(tmp_path / "blank", "--blank")


@pytest.fixture(scope="session")
def built_blank_site(tmp_path_factory):
    """The blank site, built once. Don't change it."""
    return SiteFixture.create_site(
        tmp_path_factory.mktemp("blank") / "site", "--blank"
    ).build_reviewed_site()


@pytest.fixture
def small_site(built_blank_site, tmp_path):
    """A built copy of the blank site, which the test may modify."""
    return built_blank_site.copy_site(tmp_path / "small")
