"""Requirements on HANRIA's published site."""

import gzip
import json
import re
import subprocess
import sys
import zipfile
from collections import Counter
from pathlib import Path

import jsonschema_rs
from selectolax.lexbor import LexborHTMLParser

from tests.fixtures.paths import REPOSITORY_ROOT
from tests.fixtures.site import SiteFixture, read_directory

EXPLAINER_SLUGS = """skill-checks-runtime-enforces what-is-an-agent-mandate how-to-write-a-mandate
authority-drift permit-deny-escalate mandate-templates decision-log-is-not-evidence
skill-vs-runtime-in-one-page fail-closed-mandates requires-human""".split()
PUBLIC_PAGES = """. how-it-works developers ja zh ko check runtime review carry assessment
governed-habitats operators boundaries status reference guides pages
guides/langgraph-pre-action-check guides/openai-agents-pre-action-check
guides/claude-agent-sdk-pre-action-check guides/write-and-validate-a-mandate""".split()
FILES = """llms.txt llms-full.txt .well-known/hanria.json .well-known/agent-card.json skill/SKILL.md
skill/schema/mandate.schema.json skill/schema/action-request.schema.json
skill/schema/action-outcome.schema.json examples/mcp-python/README.md examples/go/README.md
examples/mcp-typescript/README.md examples/rust/README.md examples/frameworks/README.md 404.html
sitemap.xml robots.txt _headers""".split()


def parse_page(site, page):
    return LexborHTMLParser(site.read_file(f"dist/{page}/index.html"))


def test_strict_build_has_no_findings(tmp_path):
    site = SiteFixture.create_site(tmp_path / "site")
    result = site.build_site("--strict")
    assert (result.exit_code, result.findings) == (0, [])
    assert site.audit_site("--strict").exit_code == 0


def test_every_public_path_exists(built_site):
    page_paths = [
        f"{page}/index.{kind}" for page in PUBLIC_PAGES + EXPLAINER_SLUGS for kind in ("html", "md")
    ]
    assert [path for path in page_paths + FILES if not (built_site.dist / path).is_file()] == []


def test_explainers_are_chained_with_computed_output_and_unique_paragraphs(built_site):
    pages = [parse_page(built_site, page) for page in EXPLAINER_SLUGS]
    next_paths = [page.css_first("[rel=next]").attributes["href"].strip("/") for page in pages]
    assert next_paths[:-1] == EXPLAINER_SLUGS[1:]
    assert all(page.css("[data-exit], [data-outcome]") for page in pages)
    paragraphs = Counter(node.text() for page in pages for node in page.css(".prose > p"))
    assert [text for text, count in paragraphs.items() if count > 1] == []


def test_size_budgets(built_site):
    home_page = parse_page(built_site, ".")
    asset_paths = [
        node.attributes.get("href") or node.attributes["src"]
        for node in home_page.css("link[rel=stylesheet], link[rel=icon], [src]")
    ]
    files = read_directory(built_site.dist)
    assert len(gzip.compress(files["index.html"])) <= 14_000
    assert len(files["index.html"]) + sum(len(files[path[1:]]) for path in asset_paths) <= 50_000
    assert len(files["llms.txt"]) < 8_000
    assert len(files["llms-full.txt"].decode()) < 50_000


def test_manifest_matches_published_schema(built_site):
    manifest = json.loads(built_site.read_file("dist/.well-known/hanria.json"))
    schema = json.loads(
        built_site.read_file("dist" + manifest["$schema"].removeprefix(manifest["base_url"]))
    )
    assert jsonschema_rs.is_valid(schema, manifest)
    assert not jsonschema_rs.is_valid(schema, manifest | {"legal": {}})
    assert list(manifest["claims"]["runtime.status"]["text"]) == ["en", "ja", "zh", "ko"]


def test_withholding_skill_takes_one_reversible_edit(site):
    original_files = read_directory(site.dist)
    site.edit_file("data/facts.yaml", "distribution: download", "distribution: withheld")
    assert site.build_site("--strict").findings == []
    files = read_directory(site.dist)
    download_pattern = re.compile(rb"hanria-skill\.|skills add|agent-skills")
    assert [
        path for path, data in files.items() if download_pattern.search(path.encode() + data)
    ] == []
    claim = json.loads(files[".well-known/hanria.json"])["claims"]["skill.distribution"]
    assert claim["value"] == "withheld"
    for path in ("index.md", "developers/index.md", "llms.txt", "llms-full.txt", "skill/SKILL.md"):
        assert claim["text"]["en"] in files[path].decode()
    for language in ("ja", "zh", "ko"):
        assert claim["text"][language] in parse_page(site, language).text()
    site.edit_file("data/facts.yaml", "distribution: withheld", "distribution: download")
    assert site.build_site().exit_code == 0
    assert read_directory(site.dist) == original_files


def test_base_url_changes_links_but_not_bundle(site):
    archive = site.dist / "skill/hanria-skill.zip"
    original_archive = archive.read_bytes()
    assert site.build_site("--strict", "--base-url", "https://example.org/a/b/").findings == []
    assert archive.read_bytes() == original_archive
    links = [node.attributes["href"] for node in parse_page(site, "developers").css("[href]")]
    allowed_prefixes = (
        "/a/b/",
        "https://example.org/a/b/",
        "https://hanria.dev",
        "index.md",
        "#",
        "mailto:",
    )
    assert [link for link in links if not link.startswith(allowed_prefixes)] == []


def test_bundle_contains_published_instructions_and_validates(built_site, bundle):
    assert (bundle / "SKILL.md").read_text() == built_site.read_file("dist/skill/SKILL.md")
    assert (bundle / "LICENSE").read_text() == (REPOSITORY_ROOT / "LICENSE").read_text()
    with zipfile.ZipFile(built_site.dist / "skill/hanria-skill.zip") as archive:
        assert {name.split("/")[0] for name in archive.namelist()} == {"hanria"}
    assert (
        len(json.loads(re.search("description: (.*)", (bundle / "SKILL.md").read_text())[1])) <= 200
    )
    subprocess.run([Path(sys.executable).with_name("agentskills"), "validate", bundle], check=True)


def test_linkchecker_reports_only_injected_broken_link(site, tmp_path):
    site.write_file(
        "content/reference.md", site.read_file("content/reference.md") + "\n[a](/status/#gone)\n"
    )
    settings = tmp_path / "linkcheckerrc"
    settings.write_text("[checking]\nmaxrequestspersecond=1000\nthreads=4\n[AnchorCheck]\n")
    program = Path(sys.executable).with_name("linkchecker")
    with site.serve_site("--no-reload") as url:
        command = [program, "--no-status", "-f", settings, url]
        process = subprocess.run(
            command, capture_output=True, text=True, env={"HOME": str(tmp_path)}
        )
    assert re.findall(r"(?m)^URL +`(.*)'", process.stdout) == ["/status/#gone"], process.stdout
    assert int(re.search(r"(\d+) links", process.stdout)[1]) > 200
