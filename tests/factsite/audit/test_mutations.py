"""Each kind of error, injected into each kind of source and output, is reported with its rule."""

import html
import json
import re

import pytest

from factsite.build.project import Project
from factsite.facts.loader import apply_changes, load_facts
from tests.factsite.audit.helpers import (
    TODAY,
    accept_all_passages,
    get_files_and_rules,
    list_open_passages,
)
from tests.fixtures.paths import REPOSITORY_ROOT
from tests.fixtures.site import FRONT_MATTER, read_directory

RULE_BY_INVALID_TEXT = {
    "The HANRIA runtime is released.": "stale-claim",
    "HANRIA 0.6.1 is here": "wrong-value",
    "pip install hanria-skill": "wrong-value",
    "Ask help@hanria.ai": "wrong-value",
    "Meet ハンリア": "wrong-value",
    "Meet 汉瑞亚": "wrong-value",
    "Meet 한리아": "wrong-value",
    "not_valid_after = 2027-01-01T00:00:00Z": "expired-example",
    "Read https://hanria.ai/gone/": "broken-link",
}
SERVICE_CARD_PATHS = (
    ".well-known/agent-card.json",
    ".well-known/mcp/server-card.json",
    "openapi.json",
)
SVG_TEMPLATE = '<svg xmlns="http://www.w3.org/2000/svg"><desc>A box.</desc><text>{}</text></svg>'


def build_inserter(marker, template, escape=html.escape):
    def inject(text, invalid_text):
        assert marker in text
        return text.replace(marker, template.format(escape(invalid_text)) + marker, 1)

    return inject


def append_text(text, invalid_text):
    return f"{text}\n{invalid_text}\n"


def prepend_to_description(text, invalid_text):
    return text.replace(
        '"description": "', f'"description": "{json.dumps(invalid_text)[1:-1]} \\n', 1
    )


SURFACES = {
    "text": ("carry/index.html", build_inserter("</main>", "<p>{}</p>")),
    "code": (
        "carry/index.html",
        build_inserter("</main>", "<pre>{}</pre>", lambda characters: "<i></i>".join(characters)),
    ),
    "title": ("carry/index.html", build_inserter("</title>", " · {}")),
    "meta": ("carry/index.html", build_inserter("</head>", '<meta name="keywords" content="{}">')),
    "open graph": (
        "ja/index.html",
        build_inserter("</head>", '<meta property="og:x" content="{}">'),
    ),
    "alt": ("carry/index.html", build_inserter("</main>", '<img src="/favicon.svg" alt="{}">')),
    "aria-label": ("carry/index.html", build_inserter("</main>", '<nav aria-label="{}"></nav>')),
    "inline svg": ("carry/index.html", build_inserter("</main>", SVG_TEMPLATE)),
    "json-ld": ("carry/index.html", build_inserter('"@context"', '"x": {}, ', json.dumps)),
    "svg": ("favicon.svg", build_inserter("</svg>", "<text>{}</text>")),
    "twin": ("zh/index.md", append_text),
    "llms": ("llms.txt", append_text),
    "llms-full": ("llms-full.txt", append_text),
    "skill": ("skill/SKILL.md", append_text),
    "zipped skill": ("skill/hanria-skill.zip!hanria/SKILL.md", append_text),
    "installed skill": (".well-known/agent-skills/hanria.zip!SKILL.md", append_text),
    "program": ("examples/go/main.go", lambda text, invalid_text: f"{text}\n// {invalid_text}\n"),
    "manifest": (".well-known/hanria.json", build_inserter('"base_url"', '"x": {}, ', json.dumps)),
    "card": (".well-known/agent-card.json", prepend_to_description),
    "openapi": ("openapi.json", prepend_to_description),
    "schema": ("skill/schema/mandate.schema.json", prepend_to_description),
}


@pytest.mark.parametrize("surface", SURFACES)
def test_each_error_is_reported_in_each_output(built_output, surface):
    path, inject = SURFACES[surface]
    for invalid_text, rule in RULE_BY_INVALID_TEXT.items():
        findings = get_files_and_rules(
            built_output.audit_with_changes(
                {path: inject(built_output.read_text(path), invalid_text)}
            )
        )
        assert (path, rule) in findings and {file for file, _ in findings} == {path}, invalid_text


def inject_into_sources(site, invalid_text):
    """Insert `invalid_text` into one source of each kind, and return the affected output paths."""
    site.write_page(invalid_text, "body")
    site.write_page(f"```sh\n{invalid_text}\n```", "code")
    site.write_page(f"![{invalid_text}](/favicon.svg)", "alt")
    site.write_file(
        "content/front.md", FRONT_MATTER.replace("A sample page.", json.dumps(invalid_text))
    )
    site.write_file("content/_parts/planted.md", invalid_text)
    site.write_page("::include _parts/planted.md", "part")
    site.write_file("content/_drawings/planted.svg", SVG_TEMPLATE.format(invalid_text))
    site.write_page("::drawing _drawings/planted.svg", "drawn")
    site.edit_file(
        "site/layouts/landing.html", "{% endblock %}", f"<p>{invalid_text}</p>{{% endblock %}}"
    )
    site.edit_file("data/facts.yaml", "permit: Go ahead", f"permit: {invalid_text} Go ahead")
    site.edit_file(
        "locales/ko/LC_MESSAGES/messages.po",
        'msgid "For operators"\nmsgstr "',
        f'msgid "For operators"\nmsgstr "{invalid_text} ',
    )
    site.write_file(
        "schemas/receipt.schema.json",
        prepend_to_description(site.read_file("schemas/receipt.schema.json"), invalid_text),
    )
    pages = [
        f"{slug}/index.html" for slug in ("body", "code", "alt", "front", "part", "drawn", "ko")
    ]
    return {*pages, "index.html", "llms.txt", "schemas/receipt.schema.json"}


def test_each_error_is_reported_from_each_source(clean_site):
    files = inject_into_sources(clean_site, " | ".join(RULE_BY_INVALID_TEXT) + " |")
    assert clean_site.build_site().exit_code == 1
    assert clean_site.build_site("--no-audit").exit_code == 0
    findings = clean_site.audit_site().findings
    for path in files:
        rules = [
            finding["rule"]
            for finding in findings
            if finding["file"] == f"{clean_site.dist}/{path}"
        ]
        assert all(
            rules.count(rule) >= [*RULE_BY_INVALID_TEXT.values()].count(rule)
            for rule in RULE_BY_INVALID_TEXT.values()
        ), path


def test_contradiction_is_reported_at_its_source(clean_site):
    inject_into_sources(clean_site, "The skill blocks bad actions NUMBER.")
    modified_paths = set()
    for path, data in read_directory(clean_site.root).items():
        if b"NUMBER" in data and not path.startswith(("dist/", ".cache/")):
            modified_paths.add(path)
            # Number each copy, because the review merges identical texts into one passage.
            clean_site.edit_file(path, "NUMBER", str(len(modified_paths)))
    assert len(modified_paths) == 10
    modified_paths.add("/openapi.json")  # This output embeds the modified receipt schema.
    assert {
        finding["file"] for finding in clean_site.build_site().filter_findings("suspect")
    } == modified_paths


def test_claim_removed_from_layout_or_include_is_missing(clean_site):
    clean_site.edit_file("site/layouts/twin.md", "{{ say(claim) }}", "")
    clean_site.edit_file("content/_parts/status-in-brief.md", "{{ claims.skill.distribution }}", "")
    messages = " ".join(
        finding["message"] for finding in clean_site.build_site().filter_findings("missing-claim")
    )
    assert re.search(r"`skill.distribution`[^/]*/llms.txt", messages)
    assert re.search(r"`skill.advisory`[^/]*/carry/index.md", messages)


def test_translation_that_drops_negation_is_suspect(clean_site, project):
    reversed_claim_by_language = {
        "ja": "ランタイムは提供中です。",
        "zh": "运行时随时恭候。",
        "ko": "런타임이 출시되었습니다.",
    }
    for language, reversed_claim in reversed_claim_by_language.items():
        message = project.facts.claims["runtime.status"].sentences["in_development"]
        catalog_entry = project.catalogs.find_translation(language, message)
        clean_site.edit_file(
            catalog_entry.file, catalog_entry.text, "{{ facts.product.name }} " + reversed_claim
        )
    result = clean_site.build_site()
    assert sorted(
        finding["file"].split("/")[1] for finding in result.filter_findings("suspect")
    ) == sorted(reversed_claim_by_language)
    assert len(list_open_passages(clean_site, "--accept-all")) == 3


def change_fact(site, project, path, value):
    lines = site.read_file("data/facts.yaml").split("\n")
    index = project.facts.source.get_line(*path.split(".")) - 1
    lines[index] = f"{lines[index].partition(':')[0]}: {value}"
    site.write_file("data/facts.yaml", "\n".join(lines))


def list_alternative_fact_values():
    facts = load_facts(REPOSITORY_ROOT)
    return [
        (path, value)
        for path, values in facts.choices.items()
        for value in values
        if value != facts[path]
    ]


@pytest.mark.full
@pytest.mark.parametrize(("path", "value"), list_alternative_fact_values())
def test_each_fact_value_is_rejected_reopens_review_or_is_published(site, project, path, value):
    changes = {path: value}
    if path == "components.skill.status":  # An unreleased skill cannot have a download.
        changes["components.skill.distribution"] = "withheld"
    for change in changes.items():
        change_fact(site, project, *change)
    original_output, result = read_directory(site.dist), site.build_site()
    rules = {finding["rule"] for finding in result.findings}
    if violated_rules := project.facts.find_violated_rules(changes):
        assert rules == {"incoherent-facts"}
        assert violated_rules[0].because in " ".join(
            finding["message"] for finding in result.findings
        )
    elif result.exit_code:
        assert rules & {"unreviewed", "suspect"}
    else:
        assert_output_states_value(site, project, path, value)
    assert (read_directory(site.dist) == original_output) == bool(result.exit_code)


def test_incoherent_value_is_rejected_with_reason(clean_site, project):
    change_fact(clean_site, project, "components.payment.status", "released")
    (rule,) = project.facts.find_violated_rules({"components.payment.status": "released"})
    result = clean_site.build_site()
    assert result.exit_code == 1 and [finding["rule"] for finding in result.findings] == [
        "incoherent-facts"
    ]
    assert rule.because in result.findings[0]["message"]


@pytest.mark.parametrize(
    ("path", "value"),
    [("components.runtime.status", "released"), ("legal.trademark", "registered")],
)
def test_changed_fact_is_published_after_review(clean_site, project, path, value):
    change_fact(clean_site, project, path, value)
    accept_all_passages(clean_site)
    assert clean_site.build_site().findings == []
    assert_output_states_value(clean_site, project, path, value)


def test_card_for_unreleased_check_is_reported(built_output, project):
    scenario_facts = apply_changes(project.facts, {"components.check.status": "in_development"})
    findings = Project(project.root, facts=scenario_facts).auditor.audit_scans(
        built_output.scans, TODAY
    )
    assert {(card, "wrong-value") for card in SERVICE_CARD_PATHS} <= get_files_and_rules(findings)


def assert_output_states_value(site, project, path, value):
    output_text = html.unescape(
        b"".join(read_directory(site.dist).values()).decode(errors="replace")
    )
    claims = [claim.id for claim in project.facts.claims.values() if claim.fact == path]
    for claim in claims:
        for language in project.facts.languages:
            assert project.catalogs.render_claim_sentence(claim, language, value) in output_text
            # The previous sentence may remain only as a history entry, after its recorded date.
            sentence = project.catalogs.render_claim_sentence(claim, language)
            history_entry = f"{project.facts.history[path][-1].date}: {sentence}"
            assert output_text.count(sentence) == output_text.count(history_entry)
    assert claims


def test_name_change_reopens_literal_name_but_url_and_date_changes_do_not(clean_site, project):
    clean_site.edit_file("content/carry.md", "\n---\n", "\n---\n\nHANRIA is typed here.\n")
    accept_all_passages(clean_site)
    change_fact(clean_site, project, "product.url", "https://www.hanria.ai")
    change_fact(clean_site, project, "updated", "2027-02-03")
    assert list_open_passages(clean_site) == []
    change_fact(clean_site, project, "product.name", "ACME")
    reopened_passages = list_open_passages(clean_site)
    assert "HANRIA is typed here." in [item["text"] for item in reopened_passages]
    assert all("HANRIA" in item["text"] + item["source"] for item in reopened_passages)
