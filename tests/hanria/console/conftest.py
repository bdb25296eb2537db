import pytest

from hanria.refund_template import build_refund_mandate
from tests.hanria.console.client import ConsoleClient


@pytest.fixture
def empty_console(tmp_path):
    """A console without a mandate or a log."""
    return ConsoleClient(tmp_path)


@pytest.fixture
def console(empty_console):
    """A console whose mandate permits refunds of up to 50 EUR each and 100 EUR per day."""
    empty_console.write_mandate(build_refund_mandate())
    return empty_console
