"""Each surface states its required claims, for the current value and in its language."""

import html
import json
import re

import pytest

from factsite.audit.scan import flatten_scans
from factsite.cli.claims_table import format_claims_table
from tests.factsite.audit.helpers import get_files_and_rules, replace_zip_member
from tests.fixtures.site import FRONT_MATTER

CORE_CLAIMS = (
    "skill.status",
    "skill.distribution",
    "skill.advisory",
    "check.status",
    "runtime.status",
    "review.status",
    "payment.status",
)
CLAIM_ELEMENT_PATTERN = r'<span data-claim="{}" [^>]*>[^<]*</span>'
ZIPPED_SKILL_PATH = "skill/hanria-skill.zip!hanria/SKILL.md"
MANIFEST_PATH = ".well-known/hanria.json"


def test_repository_site_has_no_findings(built_output):
    assert built_output.audit_with_changes({}) == []


def test_core_claims_are_required_on_main_surfaces(project):
    get_required_claims = project.auditor.required_claims.get_required_claims
    pages = [
        f"{prefix}index.{extension}"
        for prefix in ("", "developers/", "ja/", "zh/", "ko/")
        for extension in ("html", "md")
    ]
    for path in [*pages, "llms.txt", "llms-full.txt"]:
        assert set(CORE_CLAIMS) <= set(get_required_claims(path)), path
    for path in ("404.html", "guides/index.md", "skill/SKILL.md", ZIPPED_SKILL_PATH):
        assert {"skill.advisory", "runtime.status"} <= set(get_required_claims(path)), path


def test_removed_claim_is_reported_only_in_its_file(built_output, project):
    case_count = 0
    for path, scan in flatten_scans(built_output.scans).items():
        for claim in set(CORE_CLAIMS).intersection(
            project.auditor.required_claims.get_required_claims(path)
        ):
            sentence = project.catalogs.render_claim_sentence(claim, scan.language)
            text = (
                built_output.read_text(path)
                .replace(sentence, "")
                .replace(html.escape(sentence), "")
            )
            assert {finding.file for finding in built_output.audit_with_changes({path: text})} == {
                path
            }, claim
            case_count += 1
    assert case_count > 200


@pytest.mark.parametrize("path", ["index.html", "ja/index.html", "status/index.html"])
@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda markup: "", "missing-claim"),
        (lambda markup: f"<!-- {markup} -->", "missing-claim"),
        (lambda markup: f"<template>{markup}</template>", "missing-claim"),
        (lambda markup: f"<span hidden>{markup}</span>", "missing-claim"),
        (lambda markup: f'<b style="display: none">{markup}</b>', "missing-claim"),
        (lambda markup: f"<del>{markup}</del>", "missing-claim"),
        (lambda markup: markup.replace("HANRIA", "<i hidden>HANRIA</i>"), "missing-claim"),
        (lambda markup: markup.replace("in_development", "released"), "stale-claim"),
        (lambda markup: markup.replace("</span>", " Or is it?</span>"), "stale-claim"),
        (lambda markup: f'<span lang="ko">{markup}</span>', "stale-claim"),
    ],
)
def test_hidden_or_altered_claim_element_is_reported(built_output, path, change, rule):
    text = built_output.read_text(path)
    elements = list(re.finditer(CLAIM_ELEMENT_PATTERN.format("runtime.status"), text))
    assert len(elements) > 1
    for element in (elements[0], elements[-1]):
        findings = built_output.audit_with_changes(
            {path: text[: element.start()] + change(element[0]) + text[element.end() :]}
        )
        assert get_files_and_rules(findings) == {(path, rule)}


def test_claim_element_uses_nearest_lang_attribute(built_output, project):
    sentence = project.catalogs.render_claim_sentence("runtime.status", "zh")
    element = f'<p data-claim="runtime.status" data-value="in_development">{sentence}</p>'
    assert (
        built_output.audit_with_replacement(
            "404.html", "</main>", f'<div lang="zh-Hans">{element}</div></main>'
        )
        == []
    )
    findings = built_output.audit_with_replacement("404.html", "</main>", f"{element}</main>")
    assert get_files_and_rules(findings) == {("404.html", "stale-claim")}


@pytest.mark.parametrize("new", ["", "<!-- {} -->", "~~{}~~", "The runtime is nearly ready."])
def test_markdown_alternate_must_repeat_each_occurrence(built_output, project, new):
    sentence = project.catalogs.render_claim_sentence("runtime.status", "en")
    assert built_output.read_text("index.md").count(sentence) > 1
    findings = built_output.audit_with_replacement("index.md", sentence, new.format(sentence))
    assert get_files_and_rules(findings) == {("index.md", "missing-claim")}


@pytest.mark.parametrize(
    ("path", "language"),
    [("llms.txt", "en"), ("ko/index.md", "ko"), (ZIPPED_SKILL_PATH, "en"), ("openapi.json", "en")],
)
def test_sentence_for_other_value_is_stale_at_its_line(built_output, project, path, language):
    old, new = (
        project.catalogs.render_claim_sentence("runtime.status", language, value)
        for value in (None, "released")
    )
    line = built_output.read_text(path).partition(old)[0].count("\n") + 1
    findings = built_output.audit_with_replacement(path, old, new)
    assert [(finding.file, finding.line, finding.rule, finding.text) for finding in findings] == [
        (path, line, "stale-claim", new)
    ]


def test_claim_in_wrong_language_is_missing(built_output, project):
    old, new = (
        project.catalogs.render_claim_sentence("check.status", language)
        for language in ("zh", "en")
    )
    assert ("zh/index.md", "missing-claim") in get_files_and_rules(
        built_output.audit_with_replacement("zh/index.md", old, new)
    )


def test_escapes_and_subordinate_clause_have_no_finding(built_output):
    text = built_output.read_text("llms.txt").replace("released.", r"released\.")
    assert (
        built_output.audit_with_changes({"llms.txt": text + "Wait until Carry is released.\n"})
        == []
    )


@pytest.mark.parametrize(
    ("change", "rule"),
    [
        (lambda manifest: manifest["claims"].pop("skill.status"), "missing-claim"),
        (lambda manifest: manifest["claims"]["skill.status"]["text"].pop("ko"), "missing-claim"),
        (lambda manifest: manifest["claims"]["skill.status"].update(value="design"), "stale-claim"),
        (
            lambda manifest: manifest["claims"]["skill.status"].update(evidence="tested"),
            "stale-claim",
        ),
        (lambda manifest: manifest["components"]["carry"].update(status="released"), "wrong-value"),
        (lambda manifest: manifest.update(customers=12), "wrong-value"),
    ],
)
def test_every_manifest_difference_is_reported(built_output, change, rule):
    manifest = json.loads(built_output.read_text(MANIFEST_PATH))
    change(manifest)
    (finding,) = built_output.audit_with_changes({MANIFEST_PATH: json.dumps(manifest, indent=2)})
    assert (finding.file, finding.rule) == (MANIFEST_PATH, rule) and finding.line > 1


@pytest.mark.parametrize("path", ["llms-full.txt", "ko/index.html", "ko/index.md", MANIFEST_PATH])
def test_missing_surface_is_reported(built_output, path):
    assert (path, "missing-claim") in get_files_and_rules(
        built_output.audit_with_changes({path: None})
    )


def test_archives_must_match_distribution_fact(built_output, clean_site):
    assert ("skill/", "wrong-value") in get_files_and_rules(
        built_output.audit_with_changes({"skill/hanria-skill.zip": None})
    )
    clean_site.edit_file("data/facts.yaml", "distribution: download", "distribution: withheld")
    files = {
        finding["file"].removeprefix(f"{clean_site.dist}/")
        for finding in clean_site.audit_site().filter_findings("wrong-value")
    }
    assert {"skill/hanria-skill.zip", ".well-known/agent-skills/hanria.zip"} <= files


def test_audit_command_reports_each_altered_surface(clean_site, project):
    assert clean_site.audit_site().exit_code == 0
    sentence = project.catalogs.render_claim_sentence("skill.distribution", "en")
    altered_sentence = sentence.replace("nowhere else", "most mirrors")
    paths = [
        "index.html",
        "developers/index.md",
        "llms.txt",
        "llms-full.txt",
        "skill/SKILL.md",
        MANIFEST_PATH,
    ]
    altered_skill_text = clean_site.read_file("dist/skill/SKILL.md").replace(
        sentence, altered_sentence
    )
    for path in paths:
        clean_site.edit_file(f"dist/{path}", sentence, altered_sentence.replace("most", path))
    archive = clean_site.dist / "skill/hanria-skill.zip"
    archive.write_bytes(
        replace_zip_member(archive.read_bytes(), "hanria/SKILL.md", altered_skill_text)
    )
    result = clean_site.audit_site()
    assert result.exit_code == 1
    assert {finding["file"] for finding in result.findings} == {
        f"{clean_site.dist}/{path}" for path in [*paths, ZIPPED_SKILL_PATH]
    }


@pytest.mark.parametrize("markdown", [False, True])
def test_table_marks_failing_claim_and_surface(built_output, project, markdown):
    def format_rows(changes):
        table = format_claims_table(
            project.auditor, built_output.scan_with_changes(changes), markdown=markdown
        )
        return table.splitlines()[:-1]

    assert not any("✗" in row for row in format_rows({}))
    assert markdown or max(map(len, format_rows({}))) <= 80
    text = built_output.read_text("ja/index.md").replace(
        project.catalogs.render_claim_sentence("check.status", "ja"), ""
    )
    (row,) = [row for row in format_rows({"ja/index.md": text}) if "✗" in row]
    column_names = re.findall(r"(?<!\w)/[\w*/.-]*", "\n".join(format_rows({})))
    assert "check.status" in row and row.count("✗") == 1
    assert column_names[re.findall("[✓✗·]", row).index("✗")] in ("/ja/", "/*/")


def test_altered_duplicate_claim_is_reported_without_markdown_alternate(clean_site, project):
    sentence = project.catalogs.render_claim_sentence("skill.advisory", "en")
    clean_site.write_file(
        "content/twice.txt.md", f"{FRONT_MATTER}{'{{ claims.skill.advisory }} ' * 2}"
    )
    clean_site.edit_file("content/twice.txt.md", "title:", "layout: llms.md\ntitle:")
    clean_site.accept_all_passages()
    assert clean_site.build_site().exit_code == 0
    clean_site.edit_file("dist/twice.txt", sentence, sentence.replace("cannot", "can"))
    assert {finding["file"] for finding in clean_site.audit_site().findings} == {
        f"{clean_site.dist}/twice.txt"
    }


def test_zipped_skill_must_repeat_published_claims(built_output, project):
    sentence = project.catalogs.render_claim_sentence("skill.distribution", "en")
    assert get_files_and_rules(
        built_output.audit_with_replacement(ZIPPED_SKILL_PATH, sentence, "")
    ) == {(ZIPPED_SKILL_PATH, "missing-claim")}
