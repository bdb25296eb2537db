"""Atomic file replacement."""

import signal
import subprocess
import sys

import pytest

from factsite.core.filesystem import write_file
from tests.factsite.facts.helpers import capture_finding

# The script signals its own process between writing the temporary file and renaming it.
INTERRUPTED_WRITE_SCRIPT = """
import os, pathlib, signal, sys
from factsite.core.filesystem import write_file
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
os.fsync = lambda _: os.kill(os.getpid(), int(sys.argv[2]))
write_file(pathlib.Path(sys.argv[1]), "a", b"new")
"""


def test_write_error_names_file_and_removes_temporary_file(tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    assert capture_finding(write_file, tmp_path, "a", b"new").file == str(tmp_path / "a")
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize("signal_number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_signal_leaves_complete_file_and_no_permanent_temporary_file(tmp_path, signal_number):
    file = tmp_path / "a"
    file.write_bytes(b"old")
    command = [sys.executable, "-c", INTERRUPTED_WRITE_SCRIPT, tmp_path, str(signal_number.value)]
    assert subprocess.run(command, capture_output=True).returncode == -signal_number
    if signal_number == signal.SIGKILL:
        assert file.read_bytes() == b"old"
        write_file(tmp_path, "a", b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"new"}


def test_write_preserves_symlink_and_mode(tmp_path):
    (tmp_path / "real").touch(0o640)
    (tmp_path / "link").symlink_to("real")
    write_file(tmp_path, "link", b"new")
    assert (tmp_path / "real").read_bytes() == b"new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640
