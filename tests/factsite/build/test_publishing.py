"""The output directory always contains a complete site, and user-added files are preserved."""

import os
import signal
import subprocess
import sys

import pytest

from tests.fixtures.site import BUILD_COMMAND, SiteFixture, read_directory

# Arguments: EVENTS COUNT ARGS... Runs the CLI with ARGS, and sends SIGKILL to the build process
# at the COUNT-th audit event whose name is in EVENTS.
KILL_SCRIPT = """
import os, sys
from factsite.cli.main import main
events, remaining_count, build_pid = sys.argv[1].split(), int(sys.argv[2]), os.getpid()
def hook(event, _):
    global remaining_count
    if event in events and (remaining_count := remaining_count - 1) == 0:
        os.kill(build_pid, 9)
sys.addaudithook(hook)
main(sys.argv[3:])
"""


def test_output_is_reproducible(built_site, tmp_path):
    site = SiteFixture.create_site(tmp_path / "elsewhere")
    environment = os.environ | {"TZ": "Asia/Tokyo", "PYTHONHASHSEED": "5", "LC_ALL": "C"}
    command = [*BUILD_COMMAND, "--today", "2031-05-05", "--no-audit"]
    subprocess.run(command, cwd=site.root, env=environment, check=True, umask=0o077)
    assert read_directory(site.dist) == read_directory(built_site.dist)


@pytest.mark.parametrize("out", [".", "..", "content", "content/new", "site", "mine", "mine/a.txt"])
def test_output_directory_cannot_overlap_sources_or_foreign_files(small_site, out):
    small_site.write_file("mine/a.txt", "mine")
    before = read_directory(small_site.root)
    result = small_site.build_site("--out", small_site.root / out)
    assert [finding["rule"] for finding in result.findings] == ["bad-output"]
    assert read_directory(small_site.root) == before


def test_stale_outputs_are_removed_and_foreign_files_preserved(small_site):
    small_site.write_page("Short-lived.")
    assert small_site.build_site().exit_code == 0
    small_site.write_file("dist/CNAME", "example.com")
    small_site.write_file("dist/sample/.git/HEAD", "ref")
    (small_site.dist / "empty").mkdir()
    (small_site.dist / "link").symlink_to("CNAME")
    (small_site.root / "content/sample.md").unlink()
    assert small_site.build_site().exit_code == 0
    assert read_directory(small_site.dist / "sample") == {".git/HEAD": b"ref"}
    assert (small_site.dist / "empty").is_dir()
    assert (small_site.dist / "link").read_text() == "example.com"


def test_foreign_file_is_not_overwritten(small_site):
    small_site.write_file("dist/sample/index.html", "mine")
    small_site.write_page("Ours.")
    assert small_site.build_site().filter_findings("bad-output")
    assert small_site.read_file("dist/sample/index.html") == "mine"


@pytest.mark.parametrize(
    ("events", "count"),
    [
        ("os.mkdir", 1),
        ("os.link", 8),
        ("shutil.copymode", 1),
        ("shutil.rmtree", 2),
        ("os.remove", 8),
    ],
)
def test_killed_build_leaves_complete_output(small_site, events, count):
    previous_output = read_directory(small_site.dist)
    small_site.write_page("New.")
    command = [sys.executable, "-c", KILL_SCRIPT, events, str(count), "--root", small_site.root]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    interrupted_output = read_directory(small_site.dist)
    assert small_site.build_site().exit_code == 0
    assert interrupted_output in (previous_output, read_directory(small_site.dist))
    assert not list(small_site.root.glob(".dist*"))


@pytest.mark.skipif(os.cpu_count() == 1, reason="with one core there are no workers")
def test_workers_of_killed_build_release_lock(small_site):
    for number in range(60):  # Enough pages for the build to fork worker processes.
        small_site.write_page("Words.", f"p{number}")
    command = [sys.executable, "-c", KILL_SCRIPT, "os.fork", "2", "--root", small_site.root]
    assert subprocess.run(command).returncode == -signal.SIGKILL
    subprocess.run(BUILD_COMMAND, cwd=small_site.root, check=True, timeout=120)


def test_concurrent_builds_leave_one_complete_output(small_site, tmp_path):
    urls = ["https://a.example", "https://b.example"]
    builds = [
        subprocess.Popen([*BUILD_COMMAND, "--base-url", url], cwd=small_site.root) for url in urls
    ]
    assert [build.wait() for build in builds] == [0, 0]
    published_base_url = next(url for url in urls if url in small_site.read_file("dist/robots.txt"))
    assert (
        small_site.build_site(
            "--base-url", published_base_url, "--out", tmp_path / "alone"
        ).exit_code
        == 0
    )
    assert read_directory(small_site.dist) == read_directory(tmp_path / "alone")


def test_new_rejects_nonempty_directory(small_site):
    before = read_directory(small_site.root)
    assert small_site.run_command("new", "content").exit_code == 1
    assert read_directory(small_site.root) == before
