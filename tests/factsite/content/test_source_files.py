"""Source file selection, secret detection, includes and custom front matter."""

import json

import pytest

from factsite.content import source_files

PRIVATE_KEY = "-----BEGIN OPENSSH PRIVATE KEY-----\n" + "b3BlbnNz" * 8 + "\n"


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("content/id_rsa", "x"),
        ("content/secrets.env", "A=b"),
        ("content/a/Credentials.json", "{}"),
        ("site/static/server.p12", b"\0\1"),
        ("content/notes.txt", PRIVATE_KEY),
        ("site/static/account.json", json.dumps({"key": PRIVATE_KEY})),
        ("content/signing.json", json.dumps({"kty": "OKP", "d": "a" * 43})),
    ],
)
def test_secret_file_fails_build(tiny_site, file, content):
    tiny_site.write_file(file, content)
    assert tiny_site.collect_errors("--no-audit") == [(file, 1, "secret-file")]
    assert not tiny_site.dist.exists()


def test_secret_file_cannot_be_included(tiny_site):
    tiny_site.write_file(".env", "A=b")
    tiny_site.write_page("::include /.env")
    assert tiny_site.collect_errors("--no-audit") == [("content/index.md", 6, "bad-directive")]


def test_backup_files_are_ignored_and_similar_names_are_published(tiny_site):
    ignored_names = ["index.md.rej", "index.md.orig", "index_BACKUP_123.md", "index.md.swp"]
    published_names = ["id_rsa.pub", "read-secrets.json", "secrets.png", "fix.patch"]
    for name in ignored_names + published_names:
        tiny_site.write_file(f"content/{name}", "{}")
    tiny_site.write_page("A key starts with `-----BEGIN PRIVATE KEY-----`.", "secrets")
    tiny_site.build_markdown()
    assert [
        name for name in ignored_names + published_names if (tiny_site.dist / name).exists()
    ] == published_names


def test_invalid_front_matter_suppresses_broken_link_errors(tiny_site):
    tiny_site.write_page("::pages /a/\n\n[a](/a/#x) [b](/fr/a/)", front="title: Home\nnext: /a/")
    tiny_site.write_page("## X", "a", "title: One: two\ntranslate: yes")
    assert tiny_site.collect_errors() == [("content/a.md", 2, "bad-yaml")]


def test_custom_front_matter_key_is_passed_to_layout(tiny_site):
    tiny_site.write_page("", front="title: A\nauthor: <Ann>\nmotto: Drink {{ facts.product.name }}")
    assert "front-matter.schema.json" in tiny_site.build_site("--no-audit").findings[0]["message"]
    keys = {"author": {"type": "string"}, "motto": {"type": "string", "title": "prose"}}
    tiny_site.write_file("schemas/front-matter.schema.json", json.dumps({"properties": keys}))
    tiny_site.edit_file(
        "site/layouts/page.html", "<main>", "<main>{{ page.author }}, {{ page.motto }}"
    )
    tiny_site.build_markdown()
    assert "<main>&lt;Ann&gt;, Drink Kettle" in tiny_site.read_file("dist/index.html")


def test_included_file_is_read_once(tiny_site, monkeypatch):
    tiny_site.write_file("content/_a/a.py", "x = 1\n")
    tiny_site.write_page("::include _a/a.py\n" * 300, front="title: A\ntranslate: yes")
    read_files, read_bytes = [], source_files.read_bytes

    def record_read(root, file, *arguments, **options):
        read_files.append(file)
        return read_bytes(root, file, *arguments, **options)

    monkeypatch.setattr(source_files, "read_bytes", record_read)
    assert tiny_site.build_markdown().count("x = 1") == 300
    assert read_files.count("content/_a/a.py") == 1


def test_placeholder_is_filled_in_link_destinations_but_not_code(tiny_site):
    url = "{{ facts.product.url }}"
    tiny_site.write_page(
        f"[a]({url}/a+b) ![b]( {url}/b ) [c] `[d]({url})` [e]({url}\n\n[c]: {url}/c"
    )
    expected = "[a](U/a+b) ![b](U/b) [c](U/c) `[d]({{ facts.product.url }})` \\[e\\](U"
    assert tiny_site.build_markdown() == expected.replace("U", "https://kettle.example")


def test_html_image_alt_is_translatable(tiny_site):
    tiny_site.write_page(
        '<img src="https://a.example/a" alt="A can">', front="title: A\ntranslate: yes"
    )
    file, tag = "locales/fr/LC_MESSAGES/messages.po", '<img src="https://a.example/a" alt="{}">'
    source, target = (json.dumps(tag.format(alt)) for alt in ("A can", "Un bidon"))
    tiny_site.write_file(
        file, f'{tiny_site.read_file(file)}\nmsgctxt "html"\nmsgid {source}\nmsgstr {target}\n'
    )
    assert "Un bidon" in tiny_site.build_markdown("fr/")


def test_schema_directive_lists_fields_nested_in_arrays_and_maps(tiny_site):
    leaf = {"properties": {"max": {}}}
    schema = {"list": {"items": leaf}, "map": {"additionalProperties": {"items": leaf}}}
    tiny_site.write_file("schemas/a.json", json.dumps({"properties": schema}))
    tiny_site.write_file(
        "site/layouts/blocks/schema.md",
        "{{ fields | map(attribute='path') | map('code') | join(' ') | safe }}",
    )
    tiny_site.write_page("::schema /schemas/a.json")
    assert tiny_site.build_markdown() == "`list` `list[].max` `map` `map.*[].max`"
