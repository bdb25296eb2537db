"""Invalid sources fail the build with a location and a hint, and leave the output unchanged."""

import os

import pytest

from tests.fixtures.site import FRONT_MATTER, read_directory

FACTS_FILE = "data/facts.yaml"
CURL_FENCE = "```sh run\ncurl https://check.hanria.ai/v1/check -d '{}'\n```"
YAML_ALIAS_BOMB = "a: &a [x, x]\n" + "".join(f"a{n}: &a{n} [*a, *a]\n" for n in range(40))


def assert_build_fails(site, rule):
    """Assert that the build fails with `rule` and changes no output. Return the first finding."""
    snapshot = read_directory(site.dist)
    result = site.build_site()
    assert result.exit_code == 1
    assert read_directory(site.dist) == snapshot
    assert result.filter_findings(rule), result.stdout
    return result.filter_findings(rule)[0]


PAGE_ERRORS = [
    ("a\nb {{ facts.product.nmae }}", 7, "unknown-fact", "facts.product.name"),
    ("{{ fact.updated }}", 6, "unknown-fact", "facts.updated"),
    ("| a |\n| - |\n| {{ claims.skill.statsu }} |", 8, "unknown-fact", "claims.skill.status"),
    ("```sh facts\n\n{{ facts.x }}\n```", 8, "unknown-fact", "facts.x"),
    ("::: when legal.trademark = registered\n{{ facts.x }}\n:::", 7, "unknown-fact", "facts.x"),
    ("a\n\nb\n[c](/developer/)", 9, "broken-link", "/developers/"),
    ("[c](developers.md#fqa)", 6, "broken-link", "faq"),
    ("a\n\n[c](#nowhere)", 8, "broken-link", "nowhere"),
    ("![c](gone.png)", 6, "broken-link", "gone.png"),
    ('<a href="/gone/">c</a>', 6, "broken-link", "/gone/"),
    ("## A {#x}\n\n## B {#x}", 8, "duplicate-id", "Rename"),
    ("::inclde a.md", 6, "bad-directive", "include"),
    ("::include gone.md", 6, "bad-directive", "no such file"),
    ("::include SELF", 6, "bad-directive", "loop"),
    ("::include ../../outside.txt", 6, "bad-directive", "outside the project"),
    ("::: when legal.trademark = granted\n:::", 6, "bad-directive", "pending, registered"),
    ("::: box note\ntext", 6, "bad-directive", "never closed"),
    ("text\n:::", 7, "bad-directive", "closes nothing"),
    ("```sh run\nls\n```", 6, "bad-example", "can't compute"),
    ("```sh run\ncat ../secret\n```", 6, "bad-example", "outside"),
    ("```sh run\npython3 hanria/scripts/check_action.py\n```", 6, "bad-example", "exit=3"),
    (CURL_FENCE.format('{"mandate": 1, "mandate": 2, "action": 3}'), 6, "bad-example", "twice"),
    (CURL_FENCE.format('{"mandate": 1, "action": 2, "more": 3}'), 6, "bad-example", "nothing else"),
    ("{{ claims.runtime.status }", 6, "unknown-fact", "claims.runtime.status"),
    ("{{ product.name }}", 6, "unknown-fact", "facts.product.name"),
    ("::Include a.md", 6, "bad-directive", "include"),
    ("```sh runn\n```", 6, "bad-directive", "`run`"),
    (
        '```json\n"not_valid_after": "{{ facts.examples.expiry }}"\n```',
        6,
        "bad-directive",
        "unfilled",
    ),
    ("<details>\n::: box note\n:::\n</details>", 6, "bad-directive", "blank line"),
    ("| a | b |\n| - | - |\n| `x|y` | z |", 8, "bad-source", "more cells"),
    ("a[^n]\n\n[^n]: b\n\n[^n]: c", 10, "bad-footnote", "twice"),
    (
        "a[^n]\n\n::: when legal.trademark = registered\n[^n]: b\n:::",
        6,
        "bad-footnote",
        "branch",
    ),
    ('[a][r]\n\n[r]: /status/ "The runtime is now available."', 8, "suspect", "runtime"),
    (
        "Lodash version 0.1.0\n\n{{ facts.product.name }} version 0.1.0",
        8,
        "wrong-value",
        "0.1.0",
    ),
    ("> " * 5000 + "deep", 6, "bad-source", "nested"),
    ("::: box a\n" * 5000, 6, "bad-directive", "nested"),
    ("x" * (2 * 2**20), 1, "bad-source", "too large"),
]


@pytest.fixture(scope="module")
def page_findings(built_site, tmp_path_factory):
    """The findings of one build of the real site, with one page per case in `PAGE_ERRORS`."""
    site = built_site.copy_site(tmp_path_factory.mktemp("errors") / "site")
    for number, (body, *_) in enumerate(PAGE_ERRORS):
        site.write_page(body.replace("SELF", f"p{number}.md") + "\n", f"p{number}")
    result = site.build_site()
    assert result.exit_code == 1
    assert read_directory(site.dist) == read_directory(built_site.dist)
    return result.findings


@pytest.mark.parametrize(
    "number", range(len(PAGE_ERRORS)), ids=lambda index: PAGE_ERRORS[index][0][:24]
)
def test_page_error_has_line_and_message(page_findings, number):
    _, line, rule, expected_message = PAGE_ERRORS[number]
    matching_findings = [
        finding
        for finding in page_findings
        if (finding["file"], finding["rule"]) == (f"content/p{number}.md", rule)
    ]
    assert (matching_findings[0]["line"], matching_findings[0].get("warning", False)) == (
        line,
        False,
    )
    assert expected_message in matching_findings[0]["message"]


@pytest.mark.parametrize(
    ("text", "line", "expected_message"),
    [
        ("title: Sample\n---\n", 1, "Malformed front matter"),
        ("---\ntitle: Issue #12\ndescription: B\n---\n", 2, "quotes"),
        ("---\ntitle: !a b\ndescription: B\n---\n", 2, "quotes"),
        ("---\ntitle: A\ndescription: B\nlayout: post\n---\n", 4, "no such layout"),
        ("---\ntitle: A\ndescription: B\nabuot: [pump]\n---\n", 4, "`about`"),
        ("---\ntitle: A\ndescription: B\nabout: [pumpp]\n---\n", 4, "`pump`"),
        ("---\ntitle: {{ facts.updated }}\ndescription: B\n---\n", 2, "quotes"),
        ("---\ntitle: A\ndescription: B\nabout: []\nnext: /gone/\n---\n", 5, "/gone/"),
        (f"---\n{YAML_ALIAS_BOMB}---\n", 2, "aliases"),
        ("---\na: " + "[" * 100_000 + "\n---\n", 2, "nest"),
        (FRONT_MATTER.encode() + "café".encode("cp1252"), 6, "UTF-8"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_front_matter_error_has_line_and_message(small_site, text, line, expected_message):
    small_site.write_file("content/sample.md", text)
    errors = [
        finding for finding in small_site.build_site().findings if finding["rule"] != "orphan-page"
    ]
    assert [(finding["file"], finding["line"]) for finding in errors] == [
        ("content/sample.md", line)
    ]
    assert expected_message in errors[0]["message"]


@pytest.mark.parametrize(
    ("old", "new", "rule", "expected_message"),
    [
        ("    licence: MIT", "    license: MIT", "bad-fact", "Did you mean `licence`"),
        ("    status: internal_test", "    status: beta", "bad-fact", "released, internal_test"),
        ("  support: none", "  contact: a@example.com", "bad-yaml", "Duplicate key `contact`"),
        ("  url: https://hanria.ai", "  url: hanria.ai", "bad-fact", "https://example.com"),
        ("    fact: rules.faults", "    fact: rules.fault", "bad-fact", "mean `rules.faults`"),
        ("      withheld: The", "      witheld: The", "bad-fact", "witheld"),
        ("{{ facts.product.name }} lets", "{{ facts.product.nam }} lets", "unknown-fact", "name"),
    ],
)
def test_facts_error_has_line_and_message(site, old, new, rule, expected_message):
    line = site.edit_file(FACTS_FILE, old, new)
    assert_build_fails(site, rule)
    findings = [
        finding for finding in site.build_site().findings if expected_message in finding["message"]
    ]
    assert [finding["file"] for finding in findings] == [FACTS_FILE]
    assert line - findings[0]["line"] in (0, 1)  # A folded scalar starts on its key's line.


def test_unreleased_component_with_download_is_incoherent(site):
    site.edit_file(FACTS_FILE, "status: released", "status: design")
    assert "withheld" in assert_build_fails(site, "incoherent-facts")["message"]


def test_one_build_reports_all_errors(small_site):
    small_site.edit_file("content/index.md", "title: ", "title: Two: ")
    small_site.write_page("{{ facts.x }} [a](/) [b](/gone/)\n\nThe pump is now available.\n")
    rules = sorted(
        finding["rule"]
        for finding in small_site.build_site().findings
        if "llms" not in finding["file"]
    )
    assert rules == ["bad-yaml", "broken-link", "suspect", "unknown-fact"]


def test_template_error_has_file_and_line(small_site):
    small_site.copy_theme_layout("page.html")
    line = small_site.edit_file("site/layouts/page.html", "{{ body }}", "{{ bdy }}")
    finding = assert_build_fails(small_site, "bad-template")
    assert (finding["file"], finding["line"]) == ("site/layouts/page.html", line)


def test_broken_layout_link_is_reported_once_at_its_source(small_site):
    small_site.copy_theme_layout("footer.html")
    line = small_site.edit_file("site/layouts/footer.html", "/llms.txt", "/llms.text")
    findings = small_site.build_site().filter_findings("broken-link")
    assert [(finding["file"], finding["line"]) for finding in findings] == [
        ("site/layouts/footer.html", line)
    ]


@pytest.mark.parametrize(
    "conflicting_path", ["Status.md", "status/index.md", "status/index.html", "status"]
)
def test_duplicate_output_path_is_rejected(small_site, conflicting_path):
    small_site.write_file(f"content/{conflicting_path}", FRONT_MATTER)
    finding = assert_build_fails(small_site, "duplicate-path")
    assert conflicting_path in finding["file"] + finding["message"]


def test_paths_equal_after_unicode_normalization_are_rejected(small_site):
    small_site.write_page("a", "caf\u00e9")
    small_site.write_page("b", "cafe\u0301")
    assert_build_fails(small_site, "duplicate-path")


@pytest.mark.parametrize("target", ["secret.txt", ".", "small/content"])
def test_escaping_or_cyclic_symlink_is_rejected(small_site, tmp_path, target):
    (tmp_path / "secret.txt").write_text("secret")
    os.symlink(tmp_path / target, small_site.root / "content/link")
    assert assert_build_fails(small_site, "bad-source")["file"] == "content/link"


def test_exponential_includes_exceed_limit(small_site):
    for level in range(30):
        small_site.write_file(f"content/_n/{level}.md", f"::include {level + 1}.md\n" * 2)
    small_site.write_file("content/_n/30.md", "end\n")
    small_site.write_page("::include _n/0.md\n")
    assert (
        "exceeds the include limits" in assert_build_fails(small_site, "bad-directive")["message"]
    )


@pytest.mark.parametrize("arguments", [["--today", "soon"], ["--base-url", "x"], ["--nope"]])
def test_usage_errors_exit_2(small_site, arguments):
    assert small_site.run_command("build", *arguments).exit_code == 2


def test_warnings_fail_only_under_strict(small_site):
    small_site.write_file("data/navigation.yaml", "sidebar: [/how-it-works/, /status/, /news/]")
    small_site.write_page("Nothing links here.")
    assert small_site.build_site().exit_code == 0
    assert small_site.build_site("--strict").exit_code == 1


def test_page_text_cannot_inject_github_workflow_commands(small_site, tmp_path, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(tmp_path / "summary.md"))
    small_site.write_page("```\nThe pump is out, 100%\n::error::planted \x1b[2J\n```\n", "a,b")
    lines = small_site.run_command("build", "--format", "github").stdout.splitlines()
    (error,) = (line for line in lines if line.startswith("::error"))
    assert error.startswith("::error file=content/a%2Cb.md,line=7,")
    assert "100%25" in error
    assert "\x1b" not in error
    assert "pump.status" in (tmp_path / "summary.md").read_text()
