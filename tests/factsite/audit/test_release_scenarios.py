"""End to end, on a site with no vocabulary: a false statement is not published without review."""

import json

import pytest

from factsite.review.ledger import LEDGER_FILE
from tests.factsite.audit.helpers import list_open_passages

PUMP_STATUS_FACT = "components.pump.status"
PAGE_FILE = "content/extra.md"


def write_page(site, body, front_matter=""):
    site.write_file(
        PAGE_FILE, f"---\ntitle: Extra\ndescription: More.\n{front_matter}---\n\n{body}\n"
    )
    site.write_file(
        "content/index.md", site.read_file("content/index.md") + "\n[`extra`](/extra/)\n"
    )


def release_pump(site):
    site.edit_file("data/facts.yaml", "status: in_development", "status: released")


def build_and_list_findings(site):
    result = site.build_site()
    assert result.exit_code == bool(result.findings)
    return {(finding["rule"], finding["text"]) for finding in result.findings}


@pytest.mark.parametrize(
    ("body", "text"),
    [
        ("## The pump\n\n{}", "It is released, and you can download it today."),
        ("## The pump\n\n{}", "{{ status.app }}"),
        ("| Part | State |\n| - | - |\n| Pump | {} |", "Released"),
    ],
)
@pytest.mark.parametrize("front_matter", ["", "about: []\n"])
def test_contradiction_that_depends_on_heading_path_is_suspect(
    small_site, body, text, front_matter
):
    write_page(small_site, body.format(text), front_matter)
    small_site.run_command("review", "--accept-all")
    assert build_and_list_findings(small_site) == {("suspect", text)}


def test_page_without_about_needs_review_except_for_commands(small_site):
    write_page(
        small_site, "Dry soil is a thing of the past.\n\n`cargo build`\n\n```sh\nnpm install\n```"
    )
    ledger = small_site.read_file(LEDGER_FILE)
    assert {text for _, text in build_and_list_findings(small_site)} == {
        "Extra",
        "More.",
        "Dry soil is a thing of the past.",
    }
    assert small_site.read_file(LEDGER_FILE) == ledger
    small_site.edit_file(PAGE_FILE, "title:", "about: []\ntitle:")
    assert build_and_list_findings(small_site) == set()


@pytest.mark.parametrize(
    ("name", "content", "rule"),
    [
        ("a.json", '{"pump": {"status": "released"}}', "suspect"),
        ("a.json", '{"note": "Dry soil is a thing of the past."}', "unreviewed"),
        ("a.svg", "<svg><text>pump</text><text>released</text></svg>", "suspect"),
        pytest.param("a.txt", "The pump is released.".encode("utf-16"), "bad-source", id="UTF-16"),
    ],
)
def test_static_file_is_reviewed(small_site, name, content, rule):
    small_site.write_file(f"site/static/{name}", content)
    assert [(finding["file"], finding["rule"]) for finding in small_site.build_site().findings] == [
        (f"site/static/{name}", rule)
    ]


def test_prose_in_facts_reopens_and_is_skipped_by_accept_all(small_site):
    small_site.edit_file(
        "data/facts.yaml", "else: Would water your plants", "else: Waters no plants"
    )
    small_site.edit_file("data/facts.yaml", "is for people", "has no machine for people")
    small_site.run_command("review", "--accept-all")
    assert build_and_list_findings(small_site) == set()
    release_pump(small_site)
    small_site.run_command("review", "--accept-all")
    assert any("has no machine" in text for _, text in build_and_list_findings(small_site))


def test_reviewed_scenario_publishes_after_one_fact_edit(small_site):
    branches = (
        f"::: when {PUMP_STATUS_FACT} = released\nBuy a pump.\n::: else\nNo pump is sold.\n:::"
    )
    write_page(small_site, f"Copy the file.\n\n{branches}")
    small_site.run_command("review", "--accept-all")
    result = small_site.run_command("build")
    assert result.exit_code == 0 and "for every scenario: " in result.stdout
    assert small_site.run_command("what-if").exit_code == 1
    ids = [item["id"] for item in list_open_passages(small_site, "--rehearsed")]
    assert small_site.run_command("review", "--rehearsed", "--accept", *ids).exit_code == 0
    assert (
        "for every scenario" not in small_site.run_command("build").stdout
        and small_site.run_command("what-if").exit_code == 0
    )
    release_pump(small_site)
    assert small_site.build_site(
        "--strict"
    ).exit_code == 0 and "Buy a pump." in small_site.read_file("dist/extra/index.md")


def test_new_language_needs_no_vocabulary_and_untranslated_message_warns(small_site):
    small_site.edit_file(
        "data/facts.yaml", "tag: en }\n", "tag: en }\n  de: { name: Deutsch, tag: de }\n"
    )
    body = (
        "Look: {{ claims.pump.status }}\n\n## So {{ claims.app.status }}\n\n{{ claims.app.price }}"
    )
    write_page(small_site, body, "translate: yes\n")
    small_site.run_command("translate")
    file = "locales/de/LC_MESSAGES/messages.po"
    entries = small_site.read_file(file).split("\n\n")
    for index, entry in enumerate(entries):
        if 'msgctxt "claim' in entry:
            quoted_msgid = entry.partition("\nmsgid ")[2].partition("\nmsgstr")[0]
            entries[index] = entry.replace(
                'msgstr ""', "msgstr " + quoted_msgid.replace("The", "Die")
            )
    small_site.write_file(file, "\n\n".join(entries))
    small_site.accept_all_passages()
    result = small_site.build_site()
    assert {finding["rule"] for finding in result.findings} == {
        "untranslated"
    } and result.exit_code == 0


def test_also_audit_files_get_review_and_value_rules(small_site):
    small_site.edit_file(
        "data/facts.yaml", "rehearse:", "also_audit: [NOTES.md, docs, a.toml]\nrehearse:"
    )
    assert "no file `NOTES.md`" in small_site.build_site().findings[0]["message"]
    small_site.write_file("NOTES.md", "Dry soil is over.\n\nThe Sprout app is released.\n")
    small_site.write_file("docs/a.md", "<!-- about: [] -->\nIndent by two.\n\nThe app costs $5.\n")
    small_site.write_file("a.toml", 'name = "a"\ndescription = "Ends drought"\n')
    locations = {
        (finding["file"], finding["line"], finding["rule"])
        for finding in small_site.build_site().findings
    }
    assert locations == {
        ("NOTES.md", 1, "unreviewed"),
        ("docs/a.md", 4, "wrong-value"),
        ("docs/a.md", 4, "unreviewed"),
        ("a.toml", 2, "unreviewed"),
    }
    small_site.edit_file("docs/a.md", "costs $5", "is small")
    small_site.run_command("review", "--accept-all")
    assert build_and_list_findings(small_site) == set()
    assert json.loads(small_site.audit_site(small_site.root / "NOTES.md").stdout) == {
        "findings": []
    }
    release_pump(small_site)
    assert ("unreviewed", "Dry soil is over.") in build_and_list_findings(small_site)


@pytest.mark.parametrize(
    "cell",
    [
        "✅",
        ":white_check_mark:",
        "2026",
        "_Shipped_",
        "<b>Shipped</b>",
        "Out<br/>now",
        "`released`",
        "`You can buy it.`",
    ],
)
def test_symbol_number_or_formatted_word_needs_review(small_site, cell):
    write_page(small_site, f"| Part | State |\n| - | - |\n| Pump | {cell} |", "about: []\n")
    assert cell in {text for _, text in build_and_list_findings(small_site)}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.yaml", "pump:\n  status: released"),
        ("a.toml", '[pump]\nstatus = "released"'),
        ("a.xml", "<pump><status>released</status></pump>"),
        ("a.css", '.pump::after { content: "Released" }'),
        ("a.html", '<input type="submit" value="Buy the pump">'),
    ],
)
def test_status_in_data_or_button_needs_review(small_site, name, content):
    small_site.write_file(f"site/static/{name}", content)
    assert [item["file"] for item in list_open_passages(small_site)] == [f"site/static/{name}"]


@pytest.mark.parametrize(
    ("schema", "value"),
    [
        ({"type": "string"}, "The pump is released."),
        ({"items": {"$ref": "#/$defs/prose"}}, "[The pump is released.]"),
        ({"type": "array"}, "[{answer: The pump is released.}]"),
    ],
)
def test_sentence_in_custom_fact_needs_review(small_site, schema, value):
    facts_schema = json.loads(small_site.read_file("schemas/facts.schema.json"))
    facts_schema["properties"]["note"] = schema
    small_site.write_file("schemas/facts.schema.json", json.dumps(facts_schema))
    small_site.edit_file("data/facts.yaml", "statuses:", f"note: {value}\nstatuses:")
    assert build_and_list_findings(small_site) == {("suspect", "The pump is released.")}


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        ("- App\n  - Out now\n- Pump", "- App\n- Pump\n  - Out now", "Out now"),
        ("- [ ] Ship the pump", "- [x] Ship the pump", "[x] Ship the pump"),
    ],
)
def test_moved_list_item_or_checked_task_reopens(small_site, before, after, text):
    write_page(small_site, before)
    small_site.build_reviewed_site().edit_file(PAGE_FILE, before, after)
    assert {finding_text for _, finding_text in build_and_list_findings(small_site)} == {text}


def test_incoherent_scenario_is_rejected(small_site):
    changes = [
        "--if",
        f"{PUMP_STATUS_FACT}=released",
        "--if",
        "components.app.status=in_development",
    ]
    result = small_site.run_command("review", *changes)
    assert (result.exit_code, "The app sets the pump's schedule." in result.stderr) == (2, True)
