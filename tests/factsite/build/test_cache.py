"""A cached build produces the same result as a cold build."""

import os
import shutil
import subprocess
import sys
from random import Random

import pytest

from factsite.build import builder
from tests.fixtures.paths import REPOSITORY_ROOT
from tests.fixtures.site import read_directory

FRENCH_CATALOG, JAPANESE_CATALOG = (
    f"locales/{language}/LC_MESSAGES/messages.po" for language in ("fr", "ja")
)


def toggle_text(site, file, first, second):
    """Toggle between `first` and `second`, preserving the mtime, which the cache must ignore."""
    original_stat = (site.root / file).stat()
    site.edit_file(file, *((second, first) if second in site.read_file(file) else (first, second)))
    os.utime(site.root / file, ns=(original_stat.st_atime_ns, original_stat.st_mtime_ns))


def toggle_file(site, file, text):
    (site.root / file).unlink() if (site.root / file).exists() else site.write_file(file, text)


def corrupt_file(file, rng):
    data = bytearray(file.read_bytes() if file.exists() else b"x")
    data[rng.randrange(len(data))] ^= 1
    file.write_bytes(data[: rng.choice([None, len(data) // 2])])


def toggle_suffix(site, file, marker, suffix):
    toggle_text(site, file, marker, marker + suffix)


COMMON_EDITS = [
    lambda site, _: toggle_suffix(site, "content/pages.md", "\n---\n", "\nSkim them.\n\n"),
    lambda site, _: toggle_suffix(site, "content/requires-human.md", "\ntitle: ", "So "),
    lambda site, _: toggle_suffix(site, "content/status.md", "\n## ", "So "),
    lambda site, _: toggle_suffix(site, "content/_parts/outcomes.md", "| ", "So "),
    lambda site, _: toggle_text(site, "content/_drawings/drift.svg", "</text>", " 2</text>"),
    lambda site, _: toggle_text(site, "data/examples/refunds/first.json", "45.00", "44.00"),
    lambda site, _: toggle_text(site, "site/layouts/page.html", "<h1>", '<h1 class="a">'),
    lambda site, _: toggle_file(site, "content/_late/part.md", "Late.\n"),
    lambda site, _: toggle_file(
        site, "content/late.md", "---\ntitle: A\ndescription: B\n---\n::include _late/part.md\n"
    ),
    lambda site, _: toggle_file(site, "content/notes.txt", "The runtime is out.\n"),
    lambda site, rng: corrupt_file(site.root / ".cache/build.pickle", rng),
    lambda site, rng: corrupt_file(site.dist / "index.html", rng),
    lambda site, _: (site.dist / "status/index.md").unlink(missing_ok=True),
]
REAL_SITE_EDITS = [
    *COMMON_EDITS,
    lambda site, _: toggle_text(
        site, "data/facts.yaml", "distribution: download", "distribution: withheld"
    ),
    lambda site, _: toggle_suffix(site, JAPANESE_CATALOG, 'msgid "Guides"\nmsgstr "', "2"),
]
TINY_SITE_EDITS = [
    *COMMON_EDITS,
    lambda site, _: toggle_suffix(site, "data/facts.yaml", "It boils", " over"),
    lambda site, _: toggle_suffix(site, FRENCH_CATALOG, "Le couvercle est prévu", " demain"),
]


def assert_warm_equals_cold(site, copy_directory, options):
    cold_site = site.copy_site(copy_directory)
    shutil.rmtree(cold_site.root / ".cache")
    shutil.rmtree(cold_site.dist)
    warm_result, cold_result = site.build_site(*options), cold_site.build_site(*options)
    assert (warm_result.exit_code, warm_result.stdout) == (
        cold_result.exit_code,
        cold_result.stdout,
    )
    assert warm_result.exit_code or read_directory(site.dist) == read_directory(cold_site.dist)


@pytest.mark.parametrize("seed", range(2))
def test_cached_build_equals_cold_build_after_random_edits(tiny_site, tmp_path, seed):
    """Add the files that `COMMON_EDITS` modify to the minimal site, then apply every edit."""
    tiny_site.edit_file("site/layouts/page.html", "<main>", "<h1>{{ page.title }}</h1><main>")
    tiny_site.write_page("::pages /requires-human/\n\n[A](/status/#how)", "pages")
    tiny_site.write_page(
        "::include _parts/outcomes.md\n\n::drawing _drawings/drift.svg", "requires-human"
    )
    tiny_site.write_page(
        "## How\n\n{{ claims.lid.status }}\n\n::include /data/examples/refunds/first.json",
        "status",
        "title: Status\ntranslate: yes",
    )
    tiny_site.write_file("content/_parts/outcomes.md", "| a |\n| - |\n| b |\n")
    tiny_site.write_file(
        "content/_drawings/drift.svg", "<svg><desc>A sum.</desc><text>1</text></svg>"
    )
    tiny_site.write_file("data/examples/refunds/first.json", '{"amount": "45.00"}')
    assert tiny_site.build_site("--no-audit").exit_code == 0
    rng = Random(seed)
    for step, edit in enumerate(rng.sample(TINY_SITE_EDITS, len(TINY_SITE_EDITS))):
        edit(tiny_site, rng)
        assert_warm_equals_cold(tiny_site, tmp_path / f"findings-{step}", [])
        assert_warm_equals_cold(tiny_site, tmp_path / f"bytes-{step}", ["--no-audit"])


@pytest.mark.full
@pytest.mark.parametrize("seed", range(3))
def test_cached_build_of_real_site_equals_cold_build(site, tmp_path, seed):
    rng = Random(seed)
    for step, edit in enumerate(Random(0).sample(REAL_SITE_EDITS, len(REAL_SITE_EDITS))[seed::3]):
        edit(site, rng)
        today_option = ["--today", rng.choice(["2027-01-02", "2098-12-30"])]
        options = (
            today_option if (step + seed) % 2 else ["--no-audit"]
        )  # Compare findings or output.
        assert_warm_equals_cold(site, tmp_path / f"cold-{step}", options)


def test_generator_code_change_invalidates_cache(small_site, tmp_path):
    small_site.write_page("| a |\n| - |\n| b |\n")
    package = shutil.copytree(REPOSITORY_ROOT / "src", tmp_path / "code") / "factsite"
    command = [sys.executable, "-c", "from factsite.cli.main import main; main()"]
    environment = os.environ | {"PYTHONPATH": str(package.parent)}
    subprocess.run(command, cwd=small_site.root, env=environment, check=True)
    writer = package / "render/writers/html.py"
    writer.write_text(writer.read_text().replace('class="table"', 'class="changed"'))
    subprocess.run(command, cwd=small_site.root, env=environment, check=True)
    assert 'class="changed"' in small_site.read_file("dist/sample/index.html")


def test_file_modified_during_build_does_not_corrupt_cache(small_site, monkeypatch):
    def edit_layout_then_create_tasks(site_inputs):
        small_site.edit_file("site/layouts/page.html", 'class="page"', 'class="saved"')
        return create_tasks(site_inputs)

    create_tasks = builder._create_tasks
    small_site.write_page("New.")
    small_site.copy_theme_layout("page.html")
    with monkeypatch.context() as patched:
        patched.setattr(builder, "_create_tasks", edit_layout_then_create_tasks)
        small_site.build_site()
    small_site.edit_file("site/layouts/page.html", 'class="saved"', 'class="page"')
    assert small_site.build_site().exit_code == 0
    assert 'class="page"' in small_site.read_file("dist/sample/index.html")
