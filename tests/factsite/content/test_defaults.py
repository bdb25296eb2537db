"""`_defaults.yaml`: front matter defaults for the pages below a directory."""

import json

import pytest

DEFAULTS_FILE = "content/docs/_defaults.yaml"


@pytest.fixture
def site(blank_site):
    blank_site.write_file("content/docs/a.md", "# A\n\nCopy the file.\n")
    blank_site.write_file("content/docs/deep/b.md", "# B\n\nCopy the file again.\n")
    return blank_site


def list_open_files(site):
    passages = json.loads(site.run_command("review", "--format", "json").stdout)["passages"]
    return {passage["file"].removeprefix("content/docs/") for passage in passages}


def test_nearest_default_applies_and_page_overrides_it(site):
    assert list_open_files(site) == {"a.md", "deep/b.md"}
    site.write_file(DEFAULTS_FILE, "about: []\n")
    assert list_open_files(site) == set()
    site.write_file("content/docs/deep/_defaults.yaml", "about: [pump]\n")
    assert list_open_files(site) == {"deep/b.md"}
    site.write_file("content/docs/deep/b.md", "---\nabout: []\n---\n# B\n\nCopy the file again.\n")
    assert list_open_files(site) == set()
    assert site.build_site().exit_code == 0
    assert not list(site.dist.rglob("_defaults*"))


@pytest.mark.parametrize(
    ("line", "expected_message"),
    [
        ("about: [pomp]", "Did you mean `pump`"),
        ("abuot: []", "abuot"),
        ("title: Same", "can't have a default"),
        ("draft: no", "Duplicate key"),
    ],
)
def test_invalid_default_is_reported_once_at_its_line(site, line, expected_message):
    site.write_file(DEFAULTS_FILE, f"draft: no\n{line}\n")
    (finding,) = site.build_site().findings
    assert (finding["file"], finding["line"]) == (DEFAULTS_FILE, 2)
    assert expected_message in finding["message"]
