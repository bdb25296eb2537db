"""`import`: URLs, settings, links and failures."""

import pytest

from tests.fixtures.site import read_directory

NAVIGATION_CONFIG = """\
nav:
  - index.md
  - Guides:
      - guides/README.md
      - Boiling water: guides/boil.md
      - Commands: reference/cli.md
plugins:
  - redirects:
      redirect_maps:
        old.md: guides/boil.md#a-b
        chat.md: https://chat.example/
        gone.md: reference/cli.md
  - unknown-plugin
"""


def test_pages_keep_urls_anchors_navigation_and_redirects(importer):
    importer.write_config(NAVIGATION_CONFIG)
    importer.source.write_file("docs/guides/README.md", "# Guides\n\n[Boil](boil.md#tips_1)\n")
    importer.source.write_file("docs/guides/boil.md", "## A & B\n\n## Tips\n\n## Tips\n\n## Café\n")
    importer.source.write_file("docs/_images/a.txt", "An asset.")
    source_files = read_directory(importer.source.root)
    report = importer.import_and_build()
    site = importer.site
    page = site.read_file("dist/guides/boil/index.html")
    for anchor in ("a-b", "tips", "tips_1", "cafe"):
        assert f'id="{anchor}"' in page
    assert "<title>Boiling water" in page
    assert 'href="https://kettle.example/docs/reference/cli/"' in page
    assert "/docs/guides/boil/#tips_1" in site.read_file("dist/guides/index.html")
    redirects = site.read_file("dist/_redirects")
    assert "/docs/old/ /docs/guides/boil/#a-b 301" in redirects
    assert "/docs/chat/ https://chat.example/ 301" in redirects
    assert site.read_file("dist/_images/a.txt") == "An asset."
    assert {("mkdocs.yml", 14, "not-imported"), ("mkdocs.yml", 15, "not-imported")} <= {*report}
    assert read_directory(importer.source.root) == source_files


def test_links_resolve_as_on_old_site(importer):
    importer.source.write_file("LICENSE", "MIT")
    importer.source.write_file("docs/img/a.png", b"\x89PNG")
    importer.source.write_file("docs/other.md", "# Other\n\n## Part\n")
    page = importer.convert_page(
        "[a](other.md#part) [b](../other/#part) [c](other.md#other) [d](other.md#gone)\n"
        "[e](cli.md#run) [f](../LICENSE) `[g](cli.md)` ![h](https://images.example/h.png)\n\n"
        '<img src="../img/a.png" alt="" style="color: red">\n',
        "repo_url: https://git.example/o/r\n",
    )
    assert page == (
        "[a](other.md#part) [b](../other/#part) [c](/other/) [d](/other/)\n"
        "[e](https://kettle.example/docs/cli/#run) [f](https://git.example/o/r/blob/HEAD/LICENSE) "
        "`[g](cli.md)` ![h](https://images.example/h.png)\n\n"
        '<img src="../img/a.png" alt="">\n'
    )
    assert [line for file, line, _ in importer.report if file == "page.md"] == [1, 2, 2, 4]
    assert "img-src 'self' https://images.example" in importer.site.read_file("dist/_headers")


@pytest.mark.parametrize(
    ("key", "body", "rule"),
    [
        ("external_paths", "[Commands](cli.md)", "broken-link"),
        ("allowed_spellings", "KETTLE is at https://kettle.dev.", "wrong-value"),
    ],
)
def test_build_fails_without_generated_exemptions(importer, key, body, rule):
    importer.convert_page(body)
    facts_text = importer.site.read_file("data/facts.yaml")
    importer.site.write_file("data/facts.yaml", facts_text.partition(f"{key}:")[0])
    assert importer.site.build_site().filter_findings(rule)


def test_unlabelled_section_and_wildcard_list_every_page(importer):
    for file in ("a.md", "b.md", "more/c.md", "more/d.md"):
        importer.source.write_file(f"docs/{file}", "# Title\n")
    importer.write_config('nav: [{"": [a.md, b.md]}, {More: more/*}]\n')
    importer.import_and_build()
    expected = "sidebar:\n- /a/\n- /b/\n- More:\n  - /more/c/\n  - /more/d/\n"
    assert importer.site.read_file("data/navigation.yaml") == expected


def test_unsupported_extension_is_reported(importer):
    importer.write_config("markdown_extensions: [admonition, pymdownx.critic]\n")
    findings = importer.run_import().filter_findings("not-imported")
    assert [(finding["line"], finding["text"]) for finding in findings] == [(3, "pymdownx.critic")]


def test_html_urls_become_aliases(importer):
    importer.convert_page("# Page\n", "use_directory_urls: false\n")
    assert "/docs/page.html /docs/page/ 301" in importer.site.read_file("dist/_redirects")


def test_yaml_tags_are_not_executed(importer, tmp_path, monkeypatch):
    monkeypatch.setenv("SUMMARY", "From the environment.")
    importer.source.write_file("base.yml", "site_description: !ENV [SUMMARY, It boils.]\n")
    importer.write_config(
        f"INHERIT: base.yml\nextra:\n  a: !!python/object/apply:os.mkdir [{tmp_path}/executed]\n"
    )
    importer.import_and_build()
    assert "summary: It boils." in importer.site.read_file("data/facts.yaml")
    assert not (tmp_path / "executed").exists()


def test_unpublished_and_private_files_are_not_copied(importer, tmp_path):
    (tmp_path / "outside.txt").write_text("PRIVATE")
    for file in ("docs/drafts/plan.md", "docs/theme/main.html", "docs/prod.env", "id_rsa"):
        importer.source.write_file(file, "PRIVATE")
    (importer.source.root / "docs/link.txt").symlink_to(tmp_path / "outside.txt")
    importer.convert_page(
        '--8<-- "../outside.txt"\n--8<-- "id_rsa"\n',
        "exclude_docs: drafts/\ntheme: {custom_dir: docs/theme}\n"
        "markdown_extensions: [pymdownx.snippets]\n",
    )
    assert not any(b"PRIVATE" in data for data in read_directory(importer.site.root).values())
    assert {"page.md", "prod.env", "link.txt"} <= {file for file, _, _ in importer.report}


@pytest.mark.parametrize("host", ["kettle.example", "docs.kettle.example"])
def test_cname_is_copied_only_for_its_host(importer, host):
    importer.source.write_file("docs/CNAME", "kettle.example\n")
    report = importer.import_and_build("mkdocs.yml", "--url", f"https://{host}")
    is_same_host = host == "kettle.example"
    assert (importer.site.dist / "CNAME").exists() == is_same_host
    assert any(rule == "not-imported" for _, _, rule in report) != is_same_host


def test_vitepress_directory_is_imported(importer):
    source = importer.source
    source.write_file("docs/.vitepress/config.ts", "")
    source.write_file("docs/public/a.txt", "An asset.")
    source.write_file("docs/code/a.js", "// #region one\nlet a\n// #endregion one\nlet b\n")
    source.write_file("docs/index.md", "---\nlayout: home\nhero: {name: Kettle, text: Hot}\n---\n")
    source.write_file(
        "docs/guide.md",
        "# Guide\n\n## 1. a.b\n\n[Home](./index) [A](/a.txt)\n\n<<< @/code/a.js#one\n\n<Demo />\n",
    )
    report = importer.import_and_build("docs", "--url", "https://kettle.example")
    page = importer.site.read_file("content/guide.md")
    assert "## 1. a.b {#_1-a-b}\n\n[Home](/) [A](/a.txt)\n\n```js [a.js]\nlet a\n```" in page
    assert ("guide.md", 9, "not-imported") in report
    assert importer.site.read_file("content/index.md") == "# Kettle\n\nHot\n"
    assert "name: Kettle" in importer.site.read_file("data/facts.yaml")


def test_second_import_is_rejected(importer):
    importer.import_and_build()
    files = read_directory(importer.site.root)
    result = importer.run_import()
    assert (result.exit_code, result.findings[0]["rule"]) == (1, "bad-output")
    assert read_directory(importer.site.root) == files


YAML_ALIAS_BOMB = "a0: &a0 [x]\n" + "".join(
    f"a{level + 1}: &a{level + 1} [{', '.join([f'*a{level}'] * 9)}]\n" for level in range(12)
)


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("mkdocs.yml", "site_name: [", "not valid YAML"),
        ("mkdocs.yml", "nav: []", "`site_name`"),
        ("mkdocs.yml", "site_name: A\ndocs_dir: ..", "`docs_dir`"),
        ("mkdocs.yml", "site_name: A\nINHERIT: mkdocs.yml", "loop"),
        ("mkdocs.yml", YAML_ALIAS_BOMB, "exceeds"),
        ("docs/z.md", "---\ndraft: true\ntitle: a: b\n---\n", "not valid YAML"),
        ("docs/z.md", b"caf\xe9", "not UTF-8"),
    ],
)
def test_failed_import_leaves_no_output_directory(importer, file, content, cause):
    importer.source.write_file(file, content)
    result = importer.run_import()
    assert result.exit_code == 1
    assert cause in result.findings[0]["message"]
    assert not importer.site.root.parent.exists()


def test_failed_write_leaves_no_output_directory(importer):
    # The import renames the directory `_part` to `part`, which collides with the file `part`.
    importer.source.write_file("docs/_part/a.md", "# A\n")
    importer.source.write_file("docs/part", "A file.")
    assert importer.run_import().exit_code == 1
    assert not importer.site.root.parent.exists()


def test_missing_anchor_warning_says_that_link_is_kept(importer):
    importer.write_config("")
    importer.source.write_file("docs/page.md", "[Top](#gone)\n")
    messages = [finding["message"] for finding in importer.run_import().findings]
    assert "There is no `#gone` on /page/, so the link now points to the page." in messages
