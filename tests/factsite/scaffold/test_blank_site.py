"""The blank site, and changes that need only data edits on it and on HANRIA's site."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from factsite.facts.loader import load_facts
from factsite.i18n.po import parse_po
from tests.fixtures.paths import REPOSITORY_ROOT
from tests.fixtures.site import SiteFixture, read_directory

FACTS_FILE, SCHEMA_FILE = "data/facts.yaml", "schemas/facts.schema.json"


def test_blank_site_builds_strictly_without_mentioning_hanria(blank_site):
    result = blank_site.run_command("build", "--strict")
    assert (result.exit_code, "rehearsed" in result.stdout) == (0, False)
    published_files = read_directory(blank_site.dist)
    assert {"index.html", "status/index.md", "llms.txt", ".well-known/facts.json"} <= {
        *published_files
    }
    assert b'data-claim="pump.status"' in published_files["index.html"]
    assert not [path for path, data in published_files.items() if b"hanria" in data.lower()]
    assert load_facts(blank_site.root).extensions == ()
    assert not (blank_site.root / "site/layouts").exists()
    assert (blank_site.root / ".github/workflows/site.yml").exists()


def test_one_edit_renames_product(blank_site):
    blank_site.edit_file(FACTS_FILE, "name: Sprout", "name: Fern & Co")
    assert blank_site.build_site("--strict").exit_code == 0
    assert not [path for path, data in read_directory(blank_site.dist).items() if b"Sprout" in data]


def test_new_copies_site_without_also_audit_files(tmp_path):
    assert SiteFixture(tmp_path).run_command("new", "copy").exit_code == 0
    original_facts, copied_facts = load_facts(REPOSITORY_ROOT), load_facts(tmp_path / "copy")
    assert copied_facts.source.data == {
        key: value for key, value in original_facts.source.data.items() if key != "also_audit"
    }
    assert not [file for file in original_facts.also_audit if (tmp_path / "copy" / file).exists()]
    assert "merge=union" in (tmp_path / "copy/.gitattributes").read_text()


@pytest.mark.parametrize(
    ("program", "root", "expected_command"),
    [
        ([sys.executable, "../build.py"], ".", "python ../build.py review"),
        (
            [Path(sys.executable).with_name("hanria-site")],
            "../a b",
            "hanria-site review --root '../a b'",
        ),
    ],
)
def test_hint_repeats_program_and_root(blank_site, tmp_path, program, root, expected_command):
    site = blank_site.copy_site(tmp_path / "a b")
    shutil.copy(REPOSITORY_ROOT / "build.py", tmp_path)
    site.edit_file("content/status.md", "::components", "Carry the water by hand.\n\n::components")
    command = [*program, "--root", root]
    process = subprocess.run(command, cwd=site.root, capture_output=True, text=True)
    assert f"`{expected_command}`" in process.stdout


@dataclass
class ProductFixture:
    site: SiteFixture
    priced_component: str
    manifest: str

    def translate_review_and_build(self):
        """Follow a maintainer's steps after an edit, and return the published manifest."""
        site = self.site
        if incomplete_catalogs := re.findall(
            r"(?m)^(locales/\S+?):\d+: ", site.run_command("translate").stdout
        ):
            for file in set(incomplete_catalogs):
                site.write_file(
                    file,
                    "\n\n".join(map(format_translated_entry, parse_po(site.read_file(file), file))),
                )
        site.accept_all_passages()
        result = site.build_site()
        assert [finding for finding in result.findings if finding["rule"] != "orphan-page"] == []
        return json.loads(site.read_file(f"dist/.well-known/{self.manifest}.json"))

    def add_claim(self, text):
        self.site.edit_file(FACTS_FILE, "\nclaims:\n", f"\nclaims:\n  {text}\n")


def format_translated_entry(entry):
    if entry.obsolete or (entry.translation and not entry.fuzzy):
        return str(entry)
    context, text = entry.key
    po_fields = {"msgctxt": context, "msgid": text, "msgstr": f"Voilà {text}"}
    return "\n".join(
        f"{key} {json.dumps(value, ensure_ascii=False)}" for key, value in po_fields.items()
    )


@pytest.fixture(params=["blank_site", pytest.param("site", marks=pytest.mark.full)])
def product(request):
    site = request.getfixturevalue(request.param)
    return ProductFixture(
        site, *(("app", "facts") if request.param == "blank_site" else ("check", "hanria"))
    )


def test_price_change_is_published(product):
    site, priced_component = product.site, product.priced_component
    lines = site.read_file(FACTS_FILE).split("\n")
    source = load_facts(site.root).source
    lines[source.get_line("components", priced_component, "price") - 1] = "    price: €4.20"
    if priced_component == "check":
        # HANRIA's schema allows only the price `free`, so the error names the property to edit.
        site.write_file(FACTS_FILE, "\n".join(lines))
        (finding,) = site.build_site().findings
        assert (
            f"`properties.components.properties.check.properties.price` in {SCHEMA_FILE}"
            in (finding["message"])
        )
        schema = json.loads(site.read_file(SCHEMA_FILE))
        schema["properties"]["components"]["properties"]["check"]["properties"]["price"] = {
            "type": "string"
        }
        site.write_file(SCHEMA_FILE, json.dumps(schema))
        sentence = "      else: The hosted check costs {{ facts.components.check.price }}."
        lines.insert(source.get_line("claims", "check.price", "text"), sentence)
    site.write_file(FACTS_FILE, "\n".join(lines))
    assert product.translate_review_and_build()["claims"][f"{priced_component}.price"]["text"][
        "en"
    ].endswith("costs €4.20.")
    published_text = b"".join(read_directory(site.dist).values()).decode(errors="replace")
    assert "costs €4.20." in site.read_file(
        "dist/check/index.md" if priced_component == "check" else "dist/index.md"
    )
    subject = "hosted check" if priced_component == "check" else priced_component
    assert f"{subject} is free" not in published_text


def test_new_component_is_listed(product):
    site = product.site
    unreleased_statuses = ", ".join(
        status for status in load_facts(site.root).data["statuses"] if status != "released"
    )
    site.write_page("::components\n\n## Later\n\n::components unreleased")
    entry = "kiosk: { status: in_development, name: Kiosk, summary: Would stand in a hall. }"
    site.edit_file(FACTS_FILE, "\ncomponents:\n", f"\ncomponents:\n  {entry}\n")
    assert "No claim states `components.kiosk.status`" in site.build_site().findings[0]["message"]
    text = f'{{ released: The kiosk is out., "{unreleased_statuses}": The kiosk is not out. }}'
    product.add_claim(
        f"kiosk.status: {{ fact: components.kiosk.status, evidence: stated, text: {text} }}"
    )
    assert product.translate_review_and_build()["components"]["kiosk"]["name"] == "Kiosk"
    assert site.read_file("dist/sample/index.md").count("Would stand in a hall.") == 2
    assert all(
        "kiosk" in site.read_file(f"dist/{path}").lower()
        for path in ("index.md", "status/index.md")
    )
    assert "kiosk" in site.read_file("dist/llms.txt").lower()
    if product.priced_component == "check":  # Components that have a page stay linked.
        assert '<a href="/gate/">Gate</a>' in site.read_file("dist/status/index.html")


def test_renamed_claim_keeps_translations(product):
    site, old_claim_id, new_claim_id = (
        product.site,
        f"{product.priced_component}.status",
        f"{product.priced_component}.state",
    )
    for directory in ("content", "locales", "site/layouts"):
        for path, data in read_directory(site.root / directory).items():
            renamed = data.replace(
                f"claims.{old_claim_id}".encode(), f"claims.{new_claim_id}".encode()
            )
            site.write_file(f"{directory}/{path}", renamed)
    site.edit_file(FACTS_FILE, f"\n  {old_claim_id}:", f"\n  {new_claim_id}:")
    assert not re.search(r"missing|fuzzy|error", site.run_command("translate").stdout)
    claims = product.translate_review_and_build()["claims"]
    assert (old_claim_id in claims, new_claim_id in claims) == (False, True)


def test_new_language_is_published(product):
    site = product.site
    site.edit_file(FACTS_FILE, "tag: en }\n", "tag: en }\n  fr: { name: Français, tag: fr }\n")
    rules = {finding["rule"] for finding in site.build_site().findings}
    assert "omitted-translation" in rules
    # HANRIA's site has a required surface that states its claims in every language.
    assert ("missing-translation" in rules) == (product.manifest == "hanria")
    assert rules <= {"omitted-translation", "untranslated", "missing-translation"}
    assert len(site.run_command("translate").stdout.splitlines()) < 20
    assert product.translate_review_and_build()["claims"][f"{product.priced_component}.status"][
        "text"
    ]["fr"].startswith("Voilà")
    page = LexborHTMLParser(site.read_file("dist/fr/index.html"))
    assert page.css_first("html").attributes["lang"] == "fr"
    assert page.css_first("link[hreflang=en]")
    assert 'hreflang="fr"' in site.read_file("dist/index.html")


def test_custom_front_matter_key_reaches_layout(product):
    site = product.site
    front_matter = "title: Sample\ndescription: A sample.\nlayout: signed.html\nauthor: A <b> Team"
    site.write_file("content/sample.md", f"---\n{front_matter}\n---\n")
    layout = '{% extends "base.html" %}{% block main %}<h1>{{ page.author }}</h1>{% endblock %}'
    site.write_file("site/layouts/signed.html", layout)
    (finding,) = site.build_site().filter_findings("bad-front-matter")
    file = re.search(r"schemas/\S+json", finding["message"])[0]
    schema = json.loads(site.read_file(file)) if (site.root / file).exists() else {"properties": {}}
    schema["properties"]["author"] = {"type": "string"}
    site.write_file(file, json.dumps(schema))
    product.translate_review_and_build()
    assert "<h1>A &lt;b&gt; Team</h1>" in site.read_file("dist/sample/index.html")
