"""Atomic writes and the lock for read-modify-write."""

import os
import resource
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import pytest

from hanria.service import keys
from hanria.skill import filesystem


@pytest.fixture
def path(tmp_path):
    (file := tmp_path / "file").write_bytes(b"original")
    return file


@pytest.fixture
def slow_rename(monkeypatch):
    """Delay `os.replace`, so that an unlocked read-modify-write would lose an update."""
    rename = os.replace
    monkeypatch.setattr(os, "replace", lambda *paths: (time.sleep(0.05), rename(*paths)))


@contextmanager
def limit_file_size(byte_count):
    original_limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (byte_count, original_limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, original_limits)


def test_write_follows_symlink_and_keeps_mode(path, tmp_path):
    path.chmod(0o640)
    (link := tmp_path / "link").symlink_to(path)
    filesystem.write_file(link, b"new")
    assert link.is_symlink() and path.read_bytes() == b"new"
    assert path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("write", "name"), [(filesystem.write_file, "file"), (filesystem.create_file, "new")]
)
def test_failed_write_changes_nothing_and_names_the_file(path, tmp_path, write, name):
    with pytest.raises(OSError, match="too large") as error, limit_file_size(2**20):
        write(tmp_path / name, bytes(2**21))
    assert error.value.filename == str(tmp_path / name)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"original"]


@pytest.mark.parametrize("has_hard_links", [True, False])
def test_only_one_concurrent_create_succeeds(tmp_path, monkeypatch, slow_rename, has_hard_links):
    def reject_link(*_):
        raise PermissionError

    def try_create(data):
        with suppress(FileExistsError):
            filesystem.create_file(tmp_path / "new", data)
            return data

    if not has_hard_links:
        monkeypatch.setattr(os, "link", reject_link)
    with ThreadPoolExecutor(3) as pool:
        successful_writes = list(filter(None, pool.map(try_create, [b"a", b"b", b"c"])))
    assert len(successful_writes) == 1
    assert [file.read_bytes() for file in tmp_path.iterdir()] == successful_writes


def test_only_one_concurrent_replace_succeeds(path, tmp_path, slow_rename):
    def try_replace(data):
        with suppress(filesystem.ChangedError):
            filesystem.replace_file(path, data, expected=b"original")
            return data

    with ThreadPoolExecutor(3) as pool:
        successful_writes = list(filter(None, pool.map(try_replace, [b"a", b"b", b"c"])))
    assert [file.read_bytes() for file in tmp_path.iterdir()] == successful_writes


def test_lock_is_reentrant_and_times_out_for_another_thread(path, monkeypatch):
    monkeypatch.setattr(filesystem, "LOCK_TIMEOUT_SECONDS", 0.2)
    with filesystem.lock_for_update(path), ThreadPoolExecutor(1) as pool:
        filesystem.replace_file(path, b"new", expected=b"original")
        error = pool.submit(filesystem.replace_file, path, b"other", b"new").exception()
    assert isinstance(error, TimeoutError) and error.filename == str(path)


def test_concurrent_key_rotations_keep_every_key(tmp_path, slow_rename):
    keys.load_or_create_key_ring(key_path := tmp_path / "key.pem")
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(keys.rotate_key_ring, [key_path] * 3))
    assert len(keys.load_key_ring(key_path).public) == 4
