"""Auditing files that are not part of the site, and extracting their passages."""

import pytest

from factsite.audit.extract.passages import extract_file_passages
from factsite.core.diagnostics import SourceError
from tests.factsite.audit.helpers import audit_standalone_text
from tests.factsite.review.review_fixture import SENSOR_STATUS_FACT, build_passage


def get_lines_and_rules(findings):
    return [(finding.line, finding.rule) for finding in findings]


@pytest.mark.parametrize(
    "encode", [str.encode, lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")]
)
def test_text_file_has_one_finding_per_line(project, encode):
    lines = [
        "The skill blocks bad actions.",
        "HANRIA: the basics",
        "Nothing to see here.",
        "The skill blocks bad actions.",
        "HANRIA® is here.",
        "ランタイムを使いましょう。",
        "Ask the hosted",
        "check about it.",
    ]
    assert get_lines_and_rules(audit_standalone_text(project, encode("\n".join(lines)))) == [
        (1, "suspect"),
        (2, "unreviewed"),
        (4, "suspect"),
        (5, "wrong-value"),
        (6, "unreviewed"),
        (7, "unreviewed"),
    ]


@pytest.mark.parametrize(
    "body",
    [
        """'{"mandate":{"not_valid_after":"2027-01-01T00:00:00Z"}}'""",
        r'"{\"mandate\": {\"not_valid_after\": \"2027-01-01T09:00:00+09:00\"}}"',
    ],
)
@pytest.mark.parametrize("name", ["a.txt", "a.md", "a.html"])
def test_expired_mandate_in_curl_command_is_reported(project, name, body):
    command = f"\ncurl https://example.com -d {body}"
    text = f"<pre>{command.replace(chr(34), '&quot;')}</pre>" if name == "a.html" else command
    assert get_lines_and_rules(audit_standalone_text(project, text, name)) == [
        (2, "expired-example")
    ]


def test_current_claims_pass_and_other_values_are_stale(project):
    current_sentences = [
        project.catalogs.render_claim_sentence(claim, language)
        for claim in project.facts.claims
        for language in ("en", "ja")
    ]
    assert audit_standalone_text(project, "\n".join(current_sentences)) == []
    stale_sentence = project.catalogs.render_claim_sentence("review.status", "zh", "released")
    assert get_lines_and_rules(
        audit_standalone_text(project, f"<p>Hello</p>\n<p>{stale_sentence}</p>", "a.html")
    ) == [(2, "stale-claim")]


def test_wrapped_markdown_paragraph_is_one_passage(project):
    text = "---\ntitle: The runtime is out\n---\n\nCarry is\nreleased.\n\nGet HANRIA\nv0.1.2 now.\n"
    assert get_lines_and_rules(audit_standalone_text(project, text, "a.md")) == [
        (2, "suspect"),
        (5, "stale-claim"),
        (9, "wrong-value"),
    ]


def test_text_reviewed_on_site_for_current_facts_passes(review_project):
    passages = [
        build_passage("Ask [{{ facts.product.name }}](/) about the **app**."),
        build_passage("Start the sensor.", when=f"{SENSOR_STATUS_FACT} = released"),
        build_passage("Get it today.", "App"),
    ]
    review_project.accept_passages(passages)
    page = "<p>Ask Kettle about the <b>app</b>.\n<p>Start the sensor.\n"
    page += "<h2>Sensor</h2>\n<p>Get it today."
    findings = audit_standalone_text(
        review_project.project, page, "a.html", review_project.build_review(passages)
    )
    assert [finding.line for finding in findings] == [2, 3, 4]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "## Sensor\n\nIt is released.\n\n## Tea\n\nSteep it."),
        ("a.md", "---\ntitle: Sensor\n---\n# Today\nIt is released."),
        ("a.md", "| Part | State |\n|-|-|\n| Sensor | Released |\n| Tea | Released |"),
        ("a.txt", "# Sensor\nIt is released."),
        ("a.html", "<h2>Sensor</h2><h3>Today</h3><p>It is released.<h2>Tea</h2><p>Steep it."),
        ("a.json", '{"sensor": {"status": "released"}}'),
        ("a.json", '[{"id": "sensor", "status": "Released"}, {"id": "tea"}]'),
        ("a.svg", "<svg><text>sensor</text><g><text>released</text></g></svg>"),
    ],
)
def test_text_is_checked_with_its_headings_or_keys(review_project, name, text):
    findings = audit_standalone_text(review_project.project, text, name)
    assert [finding.rule for finding in findings].count("suspect") == 1
    assert not any("Steep" in finding.text or "tea" in finding.text for finding in findings)


def test_each_svg_branch_is_one_passage(review_project):
    drawing = f'''<svg><desc>A pot.</desc><text>Probe</text>
        <g data-when="{SENSOR_STATUS_FACT} = released"><text>on</text><text>sale</text></g></svg>'''
    passages = extract_file_passages("a.svg", drawing.encode(), review_project.project.facts)
    assert [(passage.text, passage.heading_path, str(passage.when)) for passage in passages] == [
        ("A pot.", (), ""),
        ("Probe", (), ""),
        ("on · sale", ("Probe",), f"{SENSOR_STATUS_FACT} = released"),
    ]


def test_only_prose_is_extracted_from_code(review_project):
    code = (
        "cargo build --release\npip install one two three four\n# Runs the app.\nsay('It is out.')"
    )
    passages = extract_file_passages(
        "a.sh", code.encode(), review_project.project.facts, heading_path=("Title",)
    )
    assert [(passage.line, passage.about) for passage in passages] == [(3, None), (4, None)]


@pytest.mark.parametrize("name", ["a.txt", "a.json", "NOTES"])
@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "cp1252"])
def test_non_utf_8_encoding_is_rejected(review_project, name, encoding):
    with pytest.raises(SourceError, match="not UTF-8"):
        extract_file_passages(
            name, "The café is out.".encode(encoding), review_project.project.facts
        )


def test_utf_16_without_bom_is_rejected_and_image_is_skipped(review_project):
    assert extract_file_passages("a.png", b"\x89PNG\0", review_project.project.facts) == []
    with pytest.raises(SourceError, match="not UTF-8"):
        audit_standalone_text(review_project.project, "It is out.".encode("utf-16-le"))


def test_language_is_detected_from_script_and_lang(project):
    page = '<html lang="ja"><p>Plain English<p>強制実行<p>한국어 문장'
    passages = extract_file_passages("a.html", page.encode(), project.facts)
    assert [passage.language for passage in passages] == ["en", "ja", "ko"]


def test_audit_command_reports_draft(built_site, tmp_path):
    draft = tmp_path / "draft.md"
    draft.write_text("# News\n\nThe runtime is now available.\n")
    result = built_site.audit_site(draft)
    assert result.exit_code == 1
    assert [(finding["file"], finding["line"], finding["rule"]) for finding in result.findings] == [
        (str(draft), 3, "suspect")
    ]
