"""The progress line of `check`."""

import io
from contextlib import redirect_stderr

from factsite.cli.main import main
from factsite.core import progress
from tests.factsite.tracking.repository_fixture import RepositoryFixture


def test_check_prints_progress_on_terminal(tmp_path, monkeypatch):
    repository = RepositoryFixture.create_stale_repository(tmp_path / "kettle")
    monkeypatch.setattr(progress, "_UPDATE_INTERVAL_SECONDS", -1)
    stderr = io.StringIO()
    stderr.isatty = lambda: True
    with redirect_stderr(stderr):
        main(["check", "--root", str(repository.root)])
    assert "Checked 1 of " in stderr.getvalue()
