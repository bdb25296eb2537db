import pytest

from tests.fixtures.skill import SkillFixture


@pytest.fixture
def skill(bundle, tmp_path):
    return SkillFixture(bundle, tmp_path)
