import pytest

from hanria.website.bundle import collect_program_files
from tests.fixtures.skill import SkillFixture
from tests.hanria.skill.guard.guard_fixture import GuardFixture


@pytest.fixture(scope="session")
def scripts_directory(tmp_path_factory):
    """A directory with the bundle's programs, created without building the site."""
    directory = tmp_path_factory.mktemp("bundle")
    for name, content in collect_program_files().items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(content)
    return directory


@pytest.fixture
def skill(scripts_directory, tmp_path):
    return SkillFixture(scripts_directory, tmp_path)


@pytest.fixture
def guard_fixture(tmp_path):
    return GuardFixture(tmp_path)
