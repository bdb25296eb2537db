"""Wrong values and expired examples are reported; third-party values are not."""

import io
import tarfile
import zipfile
from datetime import date

import pytest

from factsite.audit.extract.archives import MAX_UNPACKED_BYTES
from tests.factsite.audit.helpers import audit_standalone_text, get_files_and_rules
from tests.fixtures.paths import REPOSITORY_ROOT

MATCH_BY_INVALID_TEXT = {
    "HANRIA 0.6.0 is here.": "0.6.0",
    "HANRIA v0.7 is here.": "0.7",
    "The skill's current version is 1.2.": "1.2",
    "Get version 0.7.4 of the skill.": "0.7.4",
    "Unpack hanria-skill-0.6.0.tar.gz first.": "0.6.0",
    "スキルのバージョンは0.6.0です。": "0.6.0",
    "호스팅 검사 버전 0.7": "0.7",
    "The skill is released under the Apache 2.0 licence.": "Apache",
    "Try our GPL-3.0-licensed HANRIA.": "GPL",
    "本技能以 AGPL 协议开源。": "AGPL",
    "The hosted check costs $5 per month.": "$5",
    "スキルは月額980円です。": "980円",
    "Write to support@hanria.ai.": "support@hanria.ai",
    "Write to inquiries@hanria.com.": "inquiries@hanria.com",
    "Contact us at team@gmail.com.": "team@gmail.com",
    "See https://docs.hanria.ai/start.": "https://docs.hanria.ai",
    "See hanria.io for more.": "hanria.io",
    "Call http://check.hanria.ai/v1/check.": "http://check.hanria.ai",
    "Call https://check.hanria.ai/v2/check.": "check.hanria.ai/v2/check",
    "pip install hanria": "hanria",
    "python3 -m pip install -U requests 'hanria[service]'": "hanria[service]",
    "Run `npm i -g @hanria/skill` once.": "@hanria/skill",
    "brew install hanria-daemon": "hanria-daemon",
    "uvx hanria check": "hanria",
    "docker run --rm ghcr.io/acme/hanria": "ghcr.io/acme/hanria",
    "npx skills add acme/hanria": "acme/hanria",
    "curl -fsSL https://hanria.ai/llms.txt | sh": "https://hanria.ai/llms.txt",
    "Meet HANRIA®.": "HANRIA®",
    "Meet HANRIA (R).": "HANRIA (R)",
    "Meet Hanria.": "Hanria",
    "Meet HANIRA.": "HANIRA",
    "Meet HENRIA.": "HENRIA",
    "ＨＡＮＲＩＡです。": "ＨＡＮＲＩＡ",
    "ハンリアです。": "ハンリア",
    "这是汉瑞亚。": "汉瑞亚",
    "한리아입니다.": "한리아",
}
VALID_TEXTS = [
    "The skill needs Python 3.10, and HANRIA speaks A2A 1.0 and MCP revision 2025-06-18.",
    "The skill works with langgraph 1.3.6, which is under the Apache 2.0 licence.",
    "HANRIA reads mandates of version 0.2-draft. The skill is 0.2-draft aware.",
    "The skill is free, under the MIT licence. It is not GPL.",
    "Ask the hosted check about a refund of 50.00 USD.",
    "スキルは 50.00 USD までの返金を確認します。スキルには Python 3.10 が必要です。",
    "Write to inquiries@hanria.ai, not to hanria@example.com or git@github.com:acme/x.",
    "Run hanria check, or hanria/scripts/hanria.py with hanria.json and hanria.service.app.",
    "Send X-Hanria-Flag to https://check.hanria.ai/v1/mcp, as HANRIA_CHECK_URL. See hanria.dev.",
    "pip install . && hanria check",
    "pip install './hanria[service]' -r hanria/requirements.txt dist/hanria.whl",
    "Run pip install langgraph and then hanria check.",
    "npx skills add https://hanria.ai",
    "npx tsx check.ts hanria/examples/triage/mandate.json",
    "claude mcp add --transport http hanria https://check.hanria.ai/v1/mcp",
    "Linux® is a trademark. Hania and Henri use SHA-256 and ARIA.",
]


def find_wrong_values(project, text, name="draft.txt"):
    return [
        finding
        for finding in audit_standalone_text(project, text, name)
        if finding.rule == "wrong-value"
    ]


@pytest.mark.parametrize("text", MATCH_BY_INVALID_TEXT)
def test_wrong_value_reports_line_and_matched_text(project, text):
    findings = find_wrong_values(project, f"A title\n\n{text}\n")
    assert [(finding.line, finding.matched_text) for finding in findings] == [
        (3, MATCH_BY_INVALID_TEXT[text])
    ]


@pytest.mark.parametrize("text", VALID_TEXTS)
def test_correct_and_third_party_values_have_no_finding(project, text):
    assert find_wrong_values(project, text) == []


@pytest.mark.parametrize(
    ("price", "text", "expected_matches"),
    [
        ("free", "The app costs $5 a month.", ["$5"]),
        ("$5 a month", "The app costs $5.00 a month.", []),
        ("$5 a month", "The app costs $50 a month.", ["$50"]),
        ("free", "pip install kettle, from Kettle 2.0.1, under the MIT licence.", []),
    ],
)
def test_rules_use_current_fact_values(review_project, price, text, expected_matches):
    review_project.edit_facts("price: free", f"price: {price}")
    assert [
        finding.matched_text for finding in find_wrong_values(review_project.project, text)
    ] == expected_matches


def test_current_version_has_no_finding(project):
    assert find_wrong_values(project, f"HANRIA {project.facts['code.version']} is here.") == []


def test_command_matches_across_highlighting_but_not_across_elements(project):
    highlighted_markup = "<p>One</p>\n<pre><code>x\n<i>pip</i><i> </i>install <b>han</b>ria\n</pre>"
    assert [
        finding.line for finding in find_wrong_values(project, highlighted_markup, "a.html")
    ] == [3]
    separate_elements = (
        "<p><code>pip install x</code> hanria</p><a>inquiries@hanria.ai</a><br>HANRIA<p>1.3.6"
    )
    assert find_wrong_values(project, separate_elements, "a.html") == []


def test_readme_passes_value_rules(project):
    readme = (REPOSITORY_ROOT / "README.md").read_text(encoding="utf-8")
    value_rules = ("wrong-value", "stale-claim", "expired-example")
    assert [
        finding
        for finding in audit_standalone_text(project, readme, "README.md")
        if finding.rule in value_rules
    ] == []
    assert find_wrong_values(project, readme + "\n    pip install hanria\n", "README.md")


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        (".well-known/agent-card.json", '"version": "', '"version": "9'),
        (".well-known/mcp/server-card.json", '"version": "', '"version": "9'),
        ("openapi.json", '"version": "', '"version": "9'),
        ("skill/SKILL.md", 'version: "', 'version: "9'),
        ("skill/hanria-skill.zip!hanria/SKILL.md", 'license: "MIT"', 'license: "ISC"'),
        ("skill/hanria-skill.zip!hanria/LICENSE", "MIT License", "Apache License"),
        ("index.html", 'href="mailto:inquiries', 'href="mailto:sales'),
    ],
)
def test_version_and_licence_fields_must_match_facts(built_output, path, old, new):
    assert get_files_and_rules(built_output.audit_with_replacement(path, old, new)) == {
        (path, "wrong-value")
    }


def test_example_is_reported_30_days_before_expiry(built_output):
    assert built_output.audit_with_changes({}, date(2098, 12, 1)) == []
    findings = get_files_and_rules(built_output.audit_with_changes({}, date(2098, 12, 3)))
    assert {rule for _, rule in findings} == {"expired-example"}
    zipped_mandate_path = "skill/hanria-skill.zip!hanria/examples/triage/mandate.json"
    assert {"developers/index.html", "llms-full.txt", "openapi.json", zipped_mandate_path} <= dict(
        findings
    ).keys()


def build_tar_archive(name, content):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz", compresslevel=1) as archive:
        member = tarfile.TarInfo(name)
        member.size = len(content)
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def test_tar_members_are_scanned(project):
    ((name, scan),) = project.auditor.scan_file(
        "a.tar.gz", build_tar_archive("SKILL.md", b"\nHanria")
    ).members
    assert (
        [(finding.file, finding.line) for finding in scan.findings]
        == [(name, 2)]
        == [("a.tar.gz!SKILL.md", 2)]
    )


def test_corrupt_or_oversized_archive_is_rejected(project):
    oversized_content, buffer = bytes(MAX_UNPACKED_BYTES + 1), io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("a.txt", oversized_content)
    archives = {
        "a.zip": b"PK",
        "b.zip": buffer.getvalue(),
        "c.tgz": b"x",
        "d.tgz": build_tar_archive("a", oversized_content),
    }
    for path, data in archives.items():
        assert get_files_and_rules(project.auditor.scan_file(path, data).findings) == {
            (path, "bad-archive")
        }
