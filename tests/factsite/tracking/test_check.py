"""`hanria-site check` and `init` in repositories that have no site."""

import json
import shutil
import subprocess
import sys

import pytest

from tests.factsite.tracking.repository_fixture import FACTS, RepositoryFixture

STALE_TEXT = "Install kettle 1.4.2.\n"


@pytest.fixture
def repository(tmp_path):
    return RepositoryFixture.create_stale_repository(tmp_path / "kettle")


def test_terminal_output_underlines_the_value(repository):
    repository.write_file("README.md", "\ufeff最新 \x1b kettle 1.4.2 です\n")
    result = repository.run_command("check")
    assert result.exit_code == 1
    assert result.stdout.splitlines()[:4] == [
        "README.md:1:13: error [stale-value] `1.4.2` near `kettle` is stale: "
        "`version` is now `1.5.0`.",
        "    | 最新 \\x1b kettle 1.4.2 です",
        "    |                  ^^^^^",
        "    Run `hanria-site check --fix`, or put `<!-- facts: ignore -->` above its block.",
    ]


def test_machine_formats_locate_the_value_from_the_repository_root(repository):
    nested_project = RepositoryFixture(repository.root / "my docs")
    shutil.copytree(repository.root, nested_project.root, ignore=shutil.ignore_patterns(".git"))
    (finding,) = nested_project.run_check().findings
    assert [finding[key] for key in ("line", "column", "found", "expected")] == [
        *(3, 26, "1.4.2", "1.5.0")
    ]
    annotations = nested_project.run_command("check", "--format", "github").stdout
    assert annotations.startswith("::error file=my docs/README.md,line=3,")
    (run,) = json.loads(nested_project.run_command("check", "--format", "sarif").stdout)["runs"]
    (result,) = run["results"]
    assert result["ruleId"] in [rule["id"] for rule in run["tool"]["driver"]["rules"]]
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "my%20docs/README.md"},
        "region": {"startLine": 3, "startColumn": 26, "endLine": 3, "endColumn": 31},
    }


def test_fix_changes_only_unambiguous_values(repository):
    template = "\ufeffé kettle@{}\r\n\r\n`kettle>=1.4.2,<1.5`\n\nSince kettle 1.4.2.\r\rkettle@{}"
    path = repository.root / "README.md"
    path.write_bytes(template.format("1.4.2", "1.4.2").encode())
    path.chmod(0o640)
    result = repository.run_check("--fix")
    assert path.read_bytes() == template.format("1.5.0", "1.5.0").encode()
    assert path.stat().st_mode & 0o777 == 0o640
    assert (result.exit_code, [finding["line"] for finding in result.findings]) == (1, [3])
    assert "2 fixed" in result.stderr


def test_baseline_covers_moved_line_but_not_new_duplicate(repository):
    repository.write_file("other.md", STALE_TEXT)
    assert repository.run_check("--update-baseline").exit_code == 0
    repository.write_file("other.md", f"A new paragraph.\n\n{STALE_TEXT}")
    assert repository.run_check("--fix").exit_code == 0
    assert STALE_TEXT in repository.read_file("other.md")
    repository.write_file("other.md", f"{STALE_TEXT}\n{STALE_TEXT}")
    assert repository.list_reported_files() == ["other.md"]
    repository.run_check("--update-baseline", repository.root / "other.md")
    assert repository.list_reported_files() == []


def test_invalid_baseline_names_its_line(repository):
    repository.write_file("facts.baseline", "\n<<<<<<< HEAD\n")
    (finding,) = repository.run_check().findings
    assert (finding["file"], finding["line"]) == ("facts.baseline", 2)


def test_unused_exemption_fails_only_under_strict(repository):
    repository.write_file("README.md", "<!-- facts: ignore -->\nkettle 1.5.0\n")
    result = repository.run_check()
    assert (result.exit_code, result.findings[0]["rule"]) == (0, "unused-exemption")
    assert repository.run_check("--strict").exit_code == 1


def test_documents_follow_git_include_and_exclude(repository):
    files = ["docs/a.rst", "docs/old/b.md", "docs/c.yaml", "docs/d.png", "out/e.md", "gone.md"]
    repository.commit_files(dict.fromkeys(files, STALE_TEXT) | {".gitignore": "out/\n"})
    (repository.root / "gone.md").unlink()
    (repository.root / "link.md").symlink_to("README.md")
    repository.write_file("new.txt", STALE_TEXT)
    assert repository.list_reported_files() == ["README.md", *files[:2], "new.txt"]
    assert repository.list_reported_files(repository.root / "docs") == files[:2]
    repository.write_file("facts.yaml", f"{FACTS}include: [docs, docs/*.yaml]\nexclude: [old/]")
    assert repository.list_reported_files() == ["docs/a.rst", "docs/c.yaml"]


def test_directory_without_git_is_walked(repository):
    shutil.rmtree(repository.root / ".git")
    repository.write_file(".venv/a.md", STALE_TEXT)
    repository.write_file("tests/examples/a.txt", STALE_TEXT)
    repository.write_file("LICENSES/MIT.txt", STALE_TEXT)
    repository.write_file("node_modules/a/README.md", STALE_TEXT)
    assert repository.list_reported_files() == ["README.md"]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-16", "utf-16-le"])
def test_non_utf8_document_is_reported_and_other_documents_are_checked(repository, encoding):
    repository.write_file("A.md", "café".encode(encoding))
    result = repository.run_check()
    assert [finding["rule"] for finding in result.findings] == ["stale-value", "bad-source"]
    assert "UTF-8" in result.findings[1]["message"]


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("project.version", "project.verison", 4, "Did you mean `version`?"),
        ("project.version", "project", 4, "not a string or a number"),
        ("pyproject.toml", "missing.toml", 4, "missing.toml"),
        ("pyproject.toml", "../outside.toml", 4, "outside the project"),
        ("version}", "version, pattern: 'x+'}", 4, "matches nothing"),
        ("version}", "version, pattern: '('}", 4, "not a valid regular expression"),
        ("kind: version", "kind: release", 3, "Unknown kind `release`"),
        ("kind: version", "value: 1", 2, "exactly one of"),
        ("names:", "name:", 5, "Did you mean `names`?"),
        ("[kettle]", "[kettle]\ninclude: [manual]", 1, "`manual` matches no document"),
        ("track:", "tracks:", 1, "Did you mean `track`?"),
        (FACTS, "", 1, "no facts"),
    ],
)
def test_invalid_facts_file_names_line_and_cause(repository, old, new, line, cause):
    repository.edit_file("facts.yaml", old, new)
    result = repository.run_check()
    (finding,) = result.findings
    assert (result.exit_code, finding["file"], finding["line"]) == (1, "facts.yaml", line)
    assert cause in finding["message"]


def test_missing_path_is_an_error(repository):
    result = repository.run_check("no-such-directory")
    assert (result.exit_code, result.findings[0]["file"]) == (1, "no-such-directory")


def test_check_does_not_import_generator_modules(repository):
    script = "import sys; from factsite.cli.main import main; main(['check']); print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=repository.root, text=True)
    modules = set(output.splitlines()[-1].split())
    assert "factsite.tracking.matcher" in modules
    assert not modules & {"factsite.render", "factsite.build", "jinja2", "markdown_it", "babel"}


@pytest.mark.parametrize(
    ("file", "template", "old", "new", "text"),
    [
        ("pyproject.toml", '[project]\nname="kettle"\nversion="@"', "1.4", "1.5", "kettle==@"),
        ("pyproject.toml", '[project]\nrequires-python="<4,>=@"', "3.9", "3.10", "Python @+"),
        ("src/kettle/__init__.py", '__version__ = "@"', "1.4", "1.5", "kettle @"),
        ("package.json", '{"engines": {"node": "^@ || >=24"}}', "20", "22", "Needs Node.js @."),
        ("package.json", '{"license": "@"}', "MIT", "Apache-2.0", "# License\n\n@"),
        ("Cargo.toml", '[workspace.package]\nrust-version="@"', "1.70", "1.80", "The MSRV is @."),
        ("crates/kettle/Cargo.toml", '[package]\nversion="@"', "1.4", "1.5", "kettle==@"),
        ("go.mod", "module kettle\n\ngo @.0\n", "1.21", "1.24", "Requires Go @."),
    ],
)
def test_init_finds_a_previous_value_from_git_history(tmp_path, file, template, old, new, text):
    files = {"pyproject.toml": '[project]\nname = "kettle"', "README.md": text.replace("@", old)}
    files[file] = template.replace("@", old)
    repository = RepositoryFixture.create_repository(tmp_path / "kettle", files)
    repository.commit_files({file: template.replace("@", new)})
    assert repository.run_command("init").exit_code == 1
    (finding,) = repository.run_check().findings
    assert (finding["found"], finding["expected"]) == (old, new)


@pytest.mark.parametrize(
    ("file", "template"),
    [
        ("setup.py", "setup(name='kettle', version='@', python_requires='>=3.12')"),
        ("setup.cfg", "[metadata]\nname = kettle\nversion = @\npython_requires = >=3.12\n"),
    ],
)
def test_init_reads_setuptools_configuration(tmp_path, file, template):
    files = {file: template.replace("@", "1.1.0"), "README.md": "`pip install kettle==1.1.0`"}
    repository = RepositoryFixture.create_repository(tmp_path, files)
    repository.commit_files({file: template.replace("@", "1.2.0")})
    assert "tracks: version, python" in repository.run_command("init").stdout
    assert [finding["expected"] for finding in repository.run_check().findings] == ["1.2.0"]


def test_init_names_a_missing_version_and_a_shallow_history(tmp_path):
    files = {"go.mod": "module kettle\n\ngo 1.24\n", "README.md": "Kettle"}
    repository = RepositoryFixture.create_repository(tmp_path / "full", files)
    repository.commit_files({})
    repository.run_git("clone", "-q", "--depth=1", repository.root.as_uri(), tmp_path / "shallow")
    output = repository.run_command("init").stdout
    assert "No manifest has a published version" in output
    assert "history is shallow" not in output
    shallow_output = RepositoryFixture(tmp_path / "shallow").run_command("init").stdout
    assert "history is shallow" in shallow_output


def test_version_older_than_previous_release_is_not_fixed_after_init(tmp_path):
    files = {"README.md": "`npm i kettle@1.1.0`\n\n`npm i kettle@1.2.0`\n"}
    repository = RepositoryFixture.create_repository(tmp_path, files)
    for version in ("1.1.0", "1.2.0", "1.3.0"):
        manifest = json.dumps({"name": "kettle", "version": version})
        repository.commit_files({"package.json": manifest})
    repository.run_command("init")
    assert [finding["line"] for finding in repository.run_check("--fix").findings] == [1]
    assert repository.read_file("README.md") == files["README.md"].replace("1.2.0", "1.3.0")


def test_init_overwrites_nothing(repository):
    result = repository.run_command("init")
    assert (result.exit_code, repository.read_file("facts.yaml")) == (1, FACTS)
    assert "exists" in result.stdout


@pytest.mark.parametrize(
    ("files", "cause"), [({}, "by hand"), ({"package.json": "{,"}, "package.json can't be parsed")]
)
def test_init_without_a_usable_manifest_writes_nothing(tmp_path, files, cause):
    result = RepositoryFixture.create_repository(tmp_path, files).run_command("init")
    assert result.exit_code == 1
    assert cause in result.stdout
    assert not (tmp_path / "facts.yaml").exists()


def test_check_in_a_site_reads_its_facts_and_lock(small_site):
    tracked_fact = "track:\n  timeout: {value: 5 min, names: [lock timeout]}\n"
    small_site.write_file("data/facts.yaml", small_site.read_file("data/facts.yaml") + tracked_fact)
    small_site.write_file("NOTES.md", "The lock timeout is 5 min.")
    assert small_site.run_command("check", "--today", "2030-01-01").exit_code == 0
    small_site.edit_file("data/facts.yaml", "value: 5 min", "value: 10 min")
    result = small_site.run_command("check", "--today", "2030-01-02", "--format", "json")
    assert [finding["file"] for finding in result.findings] == ["NOTES.md"]
    assert "10 min" in small_site.read_file("data/facts.lock")
