"""Concurrent and failed commands lose no data from the ledger, catalogs or cache."""

import json
import resource
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import pytest

from factsite.facts.model import Message
from factsite.i18n import catalog_update
from factsite.review.ledger import LEDGER_FILE, Ledger
from factsite.review.queue import ReviewQueue
from factsite.scaffold import upgrade
from tests.factsite.review.review_fixture import ReviewFixture, build_passage
from tests.fixtures.site import BUILD_COMMAND, read_directory


def run_concurrently(monkeypatch, owner, read_function, operations):
    """Run `operations` in threads that each pause after `read_function`, until all have read."""
    barrier, original_read = threading.Barrier(len(operations)), getattr(owner, read_function)

    def read_and_wait(*arguments):
        result = original_read(*arguments)
        with suppress(threading.BrokenBarrierError):  # Times out if a lock serializes the threads.
            barrier.wait(timeout=0.3)
        return result

    with monkeypatch.context() as patch, ThreadPoolExecutor(len(operations)) as pool:
        patch.setattr(owner, read_function, read_and_wait)
        for future in [pool.submit(operation) for operation in operations]:
            future.result()


def test_concurrent_accepts_keep_every_record(tmp_path, capsys, monkeypatch):
    review_fixture = ReviewFixture(tmp_path, capsys)
    passages = [build_passage(f"Step {number} is easy.") for number in range(4)]
    queues = [ReviewQueue(review_fixture.build_review(passages), [{}], [0]) for _ in passages]
    for index, queue in enumerate(queues):
        queue.accept_passage(queue.items[index].pending_review.key, [0])
    operations = [partial(queue.save_decisions, tmp_path, "test") for queue in queues]
    run_concurrently(monkeypatch, Ledger, "load_file", operations)
    assert review_fixture.list_open_texts(passages) == []


def test_concurrent_catalog_updates_are_serialized(tmp_path, capsys, monkeypatch):
    facts, entry_counts = ReviewFixture(tmp_path, capsys).project.facts, []
    read_catalog = catalog_update.read_catalog

    def read_and_count(*arguments):
        entries = read_catalog(*arguments)
        entry_counts.append(len(entries))
        return entries

    monkeypatch.setattr(catalog_update, "read_catalog", read_and_count)
    messages = [Message("text", "Hello.", "content/a.md", 1)]
    operation = partial(catalog_update.update_catalog, tmp_path, facts, "ja", messages)
    run_concurrently(monkeypatch, catalog_update, "read_catalog", [operation] * 2)
    assert entry_counts == [0, 2]


def test_concurrent_upgrades_read_each_others_writes(tiny_site, monkeypatch):
    tiny_site.write_file(LEDGER_FILE, "")
    monkeypatch.setattr(
        upgrade,
        "_collect_migrated_files",
        lambda _: {LEDGER_FILE: tiny_site.read_file(LEDGER_FILE) + "x"},
    )
    operation = partial(upgrade.upgrade_site, tiny_site.root)
    run_concurrently(monkeypatch, upgrade, "_collect_migrated_files", [operation] * 2)
    assert tiny_site.read_file(LEDGER_FILE) == "xx"


def run_with_file_size_limit(*arguments):
    set_size_limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (600, 600))
    command = [sys.executable, "-B", *BUILD_COMMAND[1:], *arguments]
    return subprocess.run(command, preexec_fn=set_size_limit, capture_output=True, text=True)


def test_failed_new_leaves_no_partial_site(tmp_path):
    assert run_with_file_size_limit("new", "--blank", tmp_path).returncode == 1
    assert list(tmp_path.iterdir()) == []


def test_failed_cache_write_keeps_previous_cache(tiny_site):
    assert tiny_site.build_site("--no-audit").exit_code == 0
    before = read_directory(tiny_site.root / ".cache")
    tiny_site.write_page("Edited.")
    run_with_file_size_limit("review", "--root", tiny_site.root)
    assert read_directory(tiny_site.root / ".cache") == before != {}


def test_output_directory_beside_cache_file_does_not_deadlock(tiny_site):
    command = [*BUILD_COMMAND, "--no-audit", "--out", ".cache/site"]
    subprocess.run(command, cwd=tiny_site.root, check=True, timeout=60)


@pytest.fixture
def site_without_page(tiny_site):
    """A reviewed site whose page `content/lid.md` was then moved to `lid.md`."""
    tiny_site.write_page("The lid has a hinge on one side.", "lid")
    tiny_site.accept_all_passages()
    (tiny_site.root / "content/lid.md").rename(tiny_site.root / "lid.md")
    return tiny_site


@pytest.mark.parametrize("arguments", [(), ("--in", "content/index.md"), ("--rehearsed",)])
def test_listing_does_not_write_ledger(site_without_page, arguments):
    before = site_without_page.read_file(LEDGER_FILE)
    assert "Dropped" not in site_without_page.run_command("review", *arguments).stdout
    assert site_without_page.read_file(LEDGER_FILE) == before


def test_accept_keeps_records_of_absent_page(site_without_page):
    site_without_page.write_page("The lid has a hinge on each side.")
    site_without_page.accept_all_passages()
    (site_without_page.root / "lid.md").rename(site_without_page.root / "content/lid.md")
    assert site_without_page.run_command("review").exit_code == 0


def test_prune_deletes_records_of_absent_passages_in_selected_paths(site_without_page):
    site_without_page.run_command("review", "--prune", "--in", "content/index.md")
    assert "hinge" in site_without_page.read_file(LEDGER_FILE)
    assert (
        "Dropped"
        in site_without_page.run_command("review", "--prune", "--in", "content/lid.md").stdout
    )
    assert "hinge" not in site_without_page.read_file(LEDGER_FILE)
    assert site_without_page.run_command("review").exit_code == 0


def test_unknown_in_path_is_usage_error(tiny_site):
    result = tiny_site.run_command("review", "--in", "no/such/file.md")
    assert result.exit_code == 2 and "no/such/file.md" in result.stderr


def test_absolute_in_path_selects_passages(tiny_site):
    tiny_site.write_page("The lid has a hinge on one side.")
    result = tiny_site.run_command(
        "review", "--format", "json", "--in", tiny_site.root / "content/index.md"
    )
    assert "hinge" in str(json.loads(result.stdout)["passages"])
