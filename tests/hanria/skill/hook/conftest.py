import pytest

from tests.fixtures.skill import SkillFixture
from tests.hanria.skill.hook.command_corpus import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture(scope="session")
def shared_project(tmp_path_factory):
    """A session-scoped project, for tests that don't modify it."""
    return Project(tmp_path_factory.mktemp("shared"))


@pytest.fixture
def skill(bundle, tmp_path):
    return SkillFixture(bundle, tmp_path)
