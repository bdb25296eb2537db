"""Building or checking a cloned site runs none of its code and stays inside its directory."""

import json
import subprocess

import pytest

from factsite.build import cache
from tests.fixtures.site import BUILD_COMMAND

CACHE_FILE = ".cache/build.pickle"
CATALOG_FILE = "locales/fr/LC_MESSAGES/messages.po"


@pytest.fixture
def outside_directory(tmp_path):
    (tmp_path / "outside").mkdir()
    return tmp_path / "outside"


def list_unpickled_sizes(site, monkeypatch):
    """Open the site's cache, and return the size of each payload passed to `pickle.loads`."""
    from factsite.build.project import Project

    sizes, loads = [], cache.pickle.loads
    with monkeypatch.context() as patch:
        patch.setattr(cache.pickle, "loads", lambda data: sizes.append(len(data)) or loads(data))
        assert Project(site.root).cache
    return sizes


def test_cache_of_another_user_is_not_unpickled(tiny_site, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "author"))
    assert tiny_site.build_site("--no-audit").exit_code == 0
    assert list_unpickled_sizes(tiny_site, monkeypatch)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "reader"))
    assert list_unpickled_sizes(tiny_site, monkeypatch) == []
    assert tiny_site.build_site("--no-audit").exit_code == 0


def test_cache_key_inside_site_is_not_trusted(tiny_site, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tiny_site.root / ".cache"))
    assert tiny_site.build_site("--no-audit").exit_code == 0
    assert list_unpickled_sizes(tiny_site, monkeypatch) == []


def test_cache_key_with_checkout_permissions_is_not_trusted(tiny_site, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert tiny_site.build_site("--no-audit").exit_code == 0
    (tmp_path / "hanria-site/cache.key").chmod(0o644)
    assert list_unpickled_sizes(tiny_site, monkeypatch) == []


@pytest.mark.parametrize("target", ["../outside/notes.txt", "notes.txt"])
def test_symlinked_cache_file_overwrites_nothing(tiny_site, outside_directory, target):
    tiny_site.write_file(target, "original")
    (tiny_site.root / ".cache").mkdir()
    (tiny_site.root / CACHE_FILE).symlink_to(tiny_site.root / target)
    assert tiny_site.build_site("--no-audit").exit_code == 0
    assert (tiny_site.root / target).read_bytes() == b"original"


@pytest.mark.parametrize(
    "expression",
    [
        "cycler.__init__.__globals__.os.getpid()",
        "href.__wrapped__.__globals__",
        "(page | attr('__class__')).__name__",
        "'{0.__class__.__name__}'.format(page)",
        "[cycler] | map(attribute='__init__.__globals__') | join",
    ],
)
def test_layout_cannot_reach_python_internals(tiny_site, expression):
    tiny_site.write_file("site/layouts/page.html", f"<main>\n{{{{ {expression} }}}}</main>")
    assert tiny_site.collect_errors("--no-audit") == [("site/layouts/page.html", 2, "bad-template")]


def test_default_template_is_not_read_from_filesystem_root(tiny_site):
    tiny_site.write_file("site/layouts/page.html", '{% include "/robots.txt" %}')
    assert tiny_site.build_site("--no-audit").exit_code == 0
    assert "User-agent" in tiny_site.read_file("dist/index.html")


def test_schema_reference_to_external_file_is_rejected(tiny_site, outside_directory):
    (outside_directory / "schema.json").write_text('{"type": "string"}')
    reference = {"$ref": (outside_directory / "schema.json").as_uri()}
    tiny_site.write_file(
        "schemas/facts.schema.json", json.dumps({"properties": {"extra": reference}})
    )
    assert tiny_site.collect_errors("--no-audit") == [
        ("schemas/facts.schema.json", 1, "bad-source")
    ]


def test_yaml_python_tag_is_rejected(tiny_site):
    line = tiny_site.edit_file(
        "data/facts.yaml", "2027-01-02", "!!python/object/apply:os.getpid []"
    )
    assert tiny_site.collect_errors() == [("data/facts.yaml", line, "bad-yaml")]


def test_modules_in_working_directory_are_not_imported(tiny_site):
    for name in ("yaml", "local_extension"):
        tiny_site.write_file(f"{name}.py", "open('imported', 'w')")
    tiny_site.write_file("local-1.dist-info/METADATA", "Name: local\nVersion: 1\n")
    entry_point = "[factsite.extensions]\nlocal = local_extension:EXTENSION\n"
    tiny_site.write_file("local-1.dist-info/entry_points.txt", entry_point)
    tiny_site.edit_file("data/facts.yaml", "claims:", "extensions: [local]\nclaims:")
    result = subprocess.run(BUILD_COMMAND, cwd=tiny_site.root, capture_output=True, text=True)
    assert "No extension named `local`" in result.stdout
    assert not (tiny_site.root / "imported").exists()


def test_diff_ignores_committed_bare_repository(tiny_site):
    """A clone can contain a bare repository, whose `config` can name programs to run."""
    git_command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*git_command, *arguments], cwd=tiny_site.root, check=True)
    assert tiny_site.run_command("diff", "HEAD").exit_code == 0
    for path in list((tiny_site.root / ".git").iterdir()):
        path.rename(tiny_site.root / path.name)
    (tiny_site.root / ".git").rmdir()
    assert "a revision that git knows" in tiny_site.run_command("diff", "HEAD").stdout


def test_symlinked_output_directory_is_rejected(tiny_site, outside_directory):
    tiny_site.dist.symlink_to(outside_directory)
    assert tiny_site.build_site("--no-audit").filter_findings("bad-output")
    assert list(outside_directory.iterdir()) == []
    assert tiny_site.audit_site().filter_findings("bad-output")
    assert tiny_site.build_site("--no-audit", "--out", outside_directory).exit_code == 0


@pytest.mark.parametrize("link", [CATALOG_FILE, "locales/fr"])
@pytest.mark.parametrize("target", ["../outside/new", ".hidden/new"])
def test_translate_does_not_write_through_symlink(tiny_site, outside_directory, link, target):
    (tiny_site.root / link).rename(tiny_site.root / "previous")
    (tiny_site.root / link).symlink_to(tiny_site.root / target)
    assert tiny_site.run_command("translate").exit_code == 1
    assert not (tiny_site.root / target).exists()


@pytest.mark.parametrize("target", [".git/config", ".env"])
def test_symlink_to_hidden_file_is_not_published(tiny_site, target):
    tiny_site.write_file(target, "token")
    (tiny_site.root / "content/notes.txt").symlink_to(f"../{target}")
    tiny_site.write_page("[Notes](/notes.txt)")
    assert ("content/notes.txt", 1, "bad-source") in tiny_site.collect_errors("--no-audit")


def test_git_directory_cannot_be_included(tiny_site):
    tiny_site.write_file(".git/config", "token")
    tiny_site.write_page("::include /.git/config")
    assert tiny_site.collect_errors("--no-audit") == [("content/index.md", 6, "bad-directive")]


def test_audit_of_directory_does_not_follow_symlink_out_of_it(tiny_site, outside_directory):
    (outside_directory / "private.md").write_text("The lid is out and available now.")
    (tiny_site.root / "drafts").mkdir()
    (tiny_site.root / "drafts/a.md").symlink_to(outside_directory / "private.md")
    assert [item["rule"] for item in tiny_site.audit_site(tiny_site.root / "drafts").findings] == [
        "bad-source"
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        "hook install --help",
        "sign --help",
        "approvals decide --key key.pub --help",
        "approvals decide --k=key.pub --help",
    ],
)
def test_computed_example_cannot_use_host_settings_or_keys(bare_site, arguments):
    bare_site.write_page(f"```sh run\npython3 hanria/scripts/hanria.py {arguments}\n```\n")
    (finding,) = bare_site.build_site("--no-audit").filter_findings("bad-example")
    assert "outside the example's directory" in finding["message"]
