import pytest

from tests.hanria.gate.gate_fixture import GateFixture


@pytest.fixture
def gate_fixture(tmp_path):
    """A `GateFixture` whose processes are stopped after the test."""
    with GateFixture(tmp_path) as fixture:
        yield fixture
