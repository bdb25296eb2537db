import pytest

from tests.hanria.service.service_fixture import start_service


@pytest.fixture(scope="session")
def stopped_service(tmp_path_factory) -> str:
    """The URL of a check service that has been stopped."""
    with start_service(tmp_path_factory.mktemp("stopped")) as service:
        return service.url
